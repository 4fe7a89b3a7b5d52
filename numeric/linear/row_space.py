"""A ridge fit with more columns than rows, as one with as many columns as rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import qr

from numeric.linear.problem import Problem
from numeric.linear.rows import DaskRows, Rows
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
        self._centre = np.average(X, 0, rows.weights) * rows.intercept
        # With the largest columns first, rounding errs in proportion to each column's own size.
        order = np.argsort(-np.ptp(X, axis=0) if rows.intercept else -np.abs(X).max(axis=0))
        X = X.take(order, 1)
        X -= self._centre[order]
        basis, triangle = qr(X.T, overwrite_a=True, mode="economic", check_finite=False)
        self._basis = basis[np.argsort(order)]
        reduced = replace(rows, X=triangle.T, columns=None)
        self.problem = replace(problem, rows=reduced)

    @staticmethod
    def suits(rows: Rows) -> bool:
        fits = not rows.sparse or len(rows) * rows.width <= _DENSE
        return len(rows) < rows.width and fits and not isinstance(rows, DaskRows)

    def locate(self, coefficients: Array) -> Array:
        slopes, intercept = np.split(coefficients, [len(self._basis)])
        return np.append(slopes @ self._basis, intercept + self._centre @ slopes)

    def coefficients(self, point: Array) -> Array:
        slopes = self._basis @ point[: self._basis.shape[1]]
        return np.append(slopes, point[self._basis.shape[1] :] - self._centre @ slopes)
