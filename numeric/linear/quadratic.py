"""A quadratic loss is known everywhere from one pass, so a path of its fits needs no others."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from numeric.linear.homotopy import lasso_path
from numeric.linear.problem import Problem
from numeric.linear.rows import DaskRows
from numeric.solvers.curvature import BENIGN
from numeric.solvers.outcome import MINIMUM, Array, Ending, Status


class Quadratic:
    """The loss as a function of the slopes alone, with the intercept at its best for each.

    Its paths stop short at the first strength at which rounding could cost many digits.
    """

    def __init__(self, problem: Problem, *, by_columns: bool = False) -> None:
        """With ``by_columns``, only those columns of the Hessian are formed that are asked for."""
        rows, point = problem.rows, np.zeros(problem.size)
        self._problem, self._width, width = problem, rows.width, rows.width
        point[width:] = rows.some_targets(64).mean()
        plain = replace(problem, l2=0.0, l1=0.0)
        origin = plain.expand(point, None if by_columns else np.float64)
        if by_columns:
            self._block = block = rows.whole()
            self._factors = block.weighted(problem.kernel(np.zeros(len(rows)), block.y)[2])
            self._factors /= rows.mass
            border = block.transposed(self._factors)[None][: rows.intercept]
        else:
            border = origin.hessian[width:]
        own = border[:, width:].sum() or 1.0
        # How the intercept follows the slopes, and where it is when they are zero.
        self._follows, pull = border[:, :width] / own, origin.gradient[width:]
        self._constant = point[width:] - pull / own
        self._gradient = origin.gradient[:width] - pull.dot(self._follows)
        self._value = origin.value - float(pull.dot(pull)) / own / 2
        self._size = max(origin.value, self._value)
        # What the Hessian's diagonal loses when the intercept follows, and with it digits.
        self._lost = own * (self._follows**2).sum(axis=0)
        self._hessian = None
        if not by_columns:
            self._hessian = origin.hessian[:width, :width] - border[:, :width].T.dot(self._follows)
        self.usable = origin.defined and origin.curvature > 0 and not origin.concave

    @staticmethod
    def suits_columns(problem: Problem) -> bool:
        """Whether a lasso path will need few of the Hessian's columns, each quickly formed."""
        rows = problem.rows
        dense = not (rows.sparse or isinstance(rows, DaskRows))
        return dense and rows.width > max(2 * len(rows), 100)

    def _column(self, k: int) -> Array:
        if self._hessian is None:
            centred = self._block.X[:, k] - self._follows[:, k].sum()
            return (self._factors * centred) @ self._block.X
        return self._hessian[k]

    def lasso(self, strengths: Array) -> list[Ending]:
        """The fits at falling L1 penalties, with the problem's own L2 penalty."""
        l2, rows = self._problem.l2, self._problem.rows
        most = rows.width if l2 and self._hessian is not None else min(rows.width, 4 * len(rows))
        slopes, gradients = lasso_path(
            self._column, self._gradient, l2, self._lost, strengths, most
        )
        penalties = strengths[: len(slopes)] * np.abs(slopes).sum(axis=1)
        return self._endings(slopes, np.vecdot(gradients + self._gradient, slopes) / 2 + penalties)

    def ridge(self, strengths: Array) -> list[Ending]:
        """The fits at falling L2 penalties."""
        values, vectors, failed = lapack.dsyevd(self._hessian)
        if failed:
            return []
        size = values[-1] + self._lost.max()
        strengths = strengths[size < BENIGN * (values[0] + strengths), None]
        slopes = -(self._gradient.dot(vectors) / (values + strengths)).dot(vectors.T)
        return self._endings(slopes, slopes.dot(self._gradient) / 2)

    def _endings(self, slopes: Array, changes: Array) -> list[Ending]:
        points = np.hstack([slopes, self._constant - slopes.dot(self._follows.T)])
        values = self._value + changes
        sound = np.logical_and.accumulate(np.abs(values) >= 1e-4 * (self._size - values))
        pairs = zip(points, values[sound].tolist(), strict=False)
        return [Ending(point, value, Status.CONVERGED, MINIMUM, 1) for point, value in pairs]
