"""A Hessian, factored so that neither the units of the parameters nor its rank matter."""

from __future__ import annotations

import math

import numpy as np
from scipy.linalg import lapack

from numeric.solvers.outcome import Array

# A Cholesky inverse loses as many digits as the variance inflation has: this leaves eight.
_MAX_INFLATION = 1e8
# With a unit diagonal, an eigenvalue below this is rounding error.
_FLAT = 1e-13
# The curvature that a step assumes along a flat direction. It keeps the gradient's rounding error
# from moving the point, and a real slope still gives a long step.
_ASSUMED = 1e-10


class Curvature:
    """A symmetric matrix, and a positive definite one to step with in its place.

    Attributes:
        regular: Whether the matrix is positive definite and well conditioned.
        root: A matrix W for which W Wᵀ inverts the matrix, with its negative eigenvalues reflected
            and its zero ones raised.
        inflation: The sum of the variance inflation factors, which measures the conditioning.
        falling: The direction of most negative curvature, if there is one.
    """

    inflation = math.inf
    falling: Array | None = None

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        factor, failed = lapack.dpotrf(matrix)
        if not failed:
            self.root = root = lapack.dtrtri(factor, 0, 0, 1)[0]
            self.inflation = float(np.vdot(root.T * matrix.diagonal(), root.T))
        self.regular = self.inflation < _MAX_INFLATION
        if not self.regular:
            self._decompose()

    @property
    def flat(self) -> Array:
        """Columns that span the directions of no curvature."""
        return self.matrix[:, :0] if self.regular else self._flat

    def _decompose(self) -> None:
        diagonal = np.abs(self.matrix.diagonal())
        if (self.matrix**2 > 4 * np.outer(diagonal, diagonal)).any():
            # Far from definite, the diagonal says nothing of a parameter's units.
            diagonal = np.abs(self.matrix).max(axis=0)
        self._scale = np.sqrt(np.where(diagonal > 1e-290, diagonal, 1.0))[:, None]
        values, vectors = np.linalg.eigh(self.matrix / self._scale / self._scale.T)
        directions = vectors / self._scale
        size = max(values[-1], 1.0)
        flat = np.abs(values) <= _FLAT * size
        self._flat = directions[:, flat]
        if values[0] < 0 and not flat[0]:
            self.falling = directions[:, 0]
        self.root = directions / np.sqrt(np.where(flat, _ASSUMED * size, np.abs(values)))
        self._curved = ~flat

    def solve(self, gradient: Array) -> Array:
        """The inverse times ``gradient``; its negative is always a direction of descent."""
        return self.root.dot(gradient.dot(self.root))

    def definite(self) -> Array:
        """The positive definite matrix that ``solve`` inverts."""
        if self.regular:
            return self.matrix
        factor = self.root * self._scale**2 / ((self.root * self._scale) ** 2).sum(axis=0)
        return factor @ factor.T

    def inverse(self) -> Array:
        """The inverse on the curved directions alone."""
        root = self.root if self.regular else self.root[:, self._curved]
        return root @ root.T

    def undetermined(self) -> Array:
        """Which coordinates change along a flat direction."""
        if self.regular:
            return np.zeros(len(self.matrix), bool)
        return np.linalg.norm(self.flat * self._scale, axis=1) > 1e-6
