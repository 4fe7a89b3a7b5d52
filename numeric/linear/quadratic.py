"""A quadratic loss is known everywhere from one pass, so a path of its fits needs no others."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from numeric.linear.lasso import lasso_step, sparse_product
from numeric.linear.problem import Problem
from numeric.solvers.curvature import BENIGN, Curvature
from numeric.solvers.outcome import MINIMUM, Array, Ending, Status

_FEW = 400  # columns whose Hessian is quicker to factor once than in parts at each strength


class Quadratic:
    """The loss of a problem on the user's own columns, expanded about a constant prediction."""

    def __init__(self, problem: Problem) -> None:
        self._width, point = problem.rows.width, np.zeros(problem.size)
        point[self._width :] = problem.rows.some_targets(64).mean()
        self._origin = replace(problem, l2=0.0, l1=0.0).expand(point, np.float64)

    def minimum(self, problem: Problem, start: Array | None) -> Ending | None:
        """The fit under the problem's penalties, unless rounding could cost it or its value many
        digits."""
        origin = self._origin
        if (
            origin.concave
            or not origin.curvature
            or not np.isfinite(origin.hessian.trace() + origin.value)
        ):
            return None
        start = origin.point if start is None else start
        gradient = self._at(problem, start)[1]
        step = (
            self._lasso(problem, start, gradient) if problem.l1 else self._ridge(problem, gradient)
        )
        if step is None:
            return None
        value = self._at(problem, start + step)[0]
        if not abs(value) >= 1e-4 * (origin.value - value):
            return None
        return Ending(start + step, value, Status.CONVERGED, MINIMUM, 1)

    def _at(self, problem: Problem, point: Array) -> tuple[float, Array]:
        origin = self._origin
        move = point - origin.point
        change = sparse_product(origin.hessian, move)
        loss = origin.value + float((origin.gradient + change / 2).dot(move))
        return problem.penalised(point, loss, origin.gradient + change)

    def _lasso(self, problem: Problem, start: Array, gradient: Array) -> Array | None:
        hessian = problem.ridged(self._origin.hessian)
        step = lasso_step(hessian, gradient, start, problem.l1, self._width)
        if step is None or self._benign:
            return step
        # Only the columns in use need to be well conditioned.
        used = start + step != 0
        used[self._width :] = True
        face = hessian.compress(used, 0).compress(used, 1)
        return step if not used.any() or Curvature(face).inflation < BENIGN else None

    @cached_property
    def _benign(self) -> bool:
        hessian = self._origin.hessian
        return len(hessian) <= _FEW and Curvature(hessian).inflation < BENIGN

    @cached_property
    def _spectrum(self) -> tuple[Array, Array, Array, float]:
        """How the intercept follows the slopes; the eigenvalues and eigenvectors of the Hessian
        in the slopes once it does; and the size of what those were computed from."""
        hessian, width = self._origin.hessian, self._width
        follows = hessian[width:, :width] / hessian[width:, width:].sum()
        values, vectors = np.linalg.eigh(
            hessian[:width, :width] - hessian[:width, width:] @ follows
        )
        return follows, values, vectors, max(values[-1], hessian.diagonal()[:width].max())

    def _ridge(self, problem: Problem, gradient: Array) -> Array | None:
        follows, values, vectors, size = self._spectrum
        if not size < BENIGN * (values[0] + problem.l2):
            return None
        pull, own = gradient[: self._width], gradient[self._width :]
        slopes = -vectors.dot((pull - own.dot(follows)).dot(vectors) / (values + problem.l2))
        curvature = self._origin.hessian[-1, -1]
        return np.append(slopes, -own / curvature - follows.dot(slopes))
