"""A ridge fit with more columns than rows, as one with as many columns as rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import qr

from numeric.linear.conditioning import check_entries
from numeric.linear.problem import Problem
from numeric.linear.rows import DaskRows, Rows
from numeric.solvers.curvature import BENIGN, Curvature
from numeric.solvers.outcome import Array

_DENSE = 1 << 26  # entries up to which a sparse design may be made dense: 0.5 GB


class RowSpace:
    """Ridge slopes lie in the span of the centred rows, so a fit needs only that many columns.

    Attributes:
        problem: The same problem on an orthonormal basis of that span.
    """

    def __init__(self, problem: Problem) -> None:
        rows = problem.rows
        X = rows.whole().X
        X = X.toarray() if rows.sparse else X
        shares = np.ones(len(X)) if rows.weights is None else rows.weights
        self._centre = shares @ X / rows.mass * rows.intercept
        centred = X - self._centre
        gram = centred @ centred.T
        # Centred rows are dependent. A constant column mends that, and gets no slope.
        gram += rows.intercept * gram.trace() / len(X) ** 2
        factored = Curvature(gram)
        if factored.inflation < BENIGN:
            # The basis is the product of these two, which is never formed.
            self._turn, self._span, reduced = factored.root.T, centred, gram @ factored.root
        else:
            check_entries(rows)
            # With the largest columns first, rounding errs in proportion to each one's own size.
            order = np.argsort(-np.abs(centred).max(axis=0))
            basis, triangle = qr(centred.take(order, 1).T, overwrite_a=True, mode="economic")
            self._turn, self._span, reduced = np.eye(len(X)), basis[np.argsort(order)].T, triangle.T
        self.problem = replace(problem, rows=replace(rows, X=reduced, columns=None))

    @staticmethod
    def suits(rows: Rows) -> bool:
        fits = not rows.sparse or len(rows) * rows.width <= _DENSE
        return len(rows) < rows.width and fits and not isinstance(rows, DaskRows)

    def locate(self, coefficients: Array) -> Array:
        slopes, intercept = np.split(coefficients, [len(self._centre)])
        return np.append(self._turn @ (self._span @ slopes), intercept + self._centre @ slopes)

    def coefficients(self, points: Array) -> Array:
        """For each row of ``points``."""
        slopes = points[:, : len(self._turn)] @ self._turn @ self._span
        return np.hstack([slopes, points[:, len(self._turn) :] - slopes @ self._centre[:, None]])
