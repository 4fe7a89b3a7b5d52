"""A Hessian, factored so that neither the units of the parameters nor its rank matter."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from numeric.solvers.outcome import Array

# A Cholesky inverse loses as many digits as the variance inflation has: this leaves eight.
_MAX_INFLATION = 1e8
BENIGN = 1e5  # an inflation that leaves eleven digits, and two in single precision
# With a unit diagonal, an eigenvalue below this is rounding error.
_FLAT = 1e-13
# The curvature that a step assumes along a flat direction. It keeps the gradient's rounding error
# from moving the point, and a real slope still gives a long step.
_ASSUMED = 1e-10


class _Spectrum(NamedTuple):
    """The eigenvalues in units of ``scale``, their directions, and which of them are zero."""

    scale: Array
    values: Array
    directions: Array
    flat: Array


class Curvature:
    """A symmetric matrix, and a positive definite one to step with in its place.

    Attributes:
        regular: Whether the matrix is positive definite and well conditioned.
        inflation: The sum of the variance inflation factors, which measures the conditioning.
    """

    inflation = math.inf

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        factor, self._indefinite = lapack.dpotrf(matrix)
        if not self._indefinite:
            root = lapack.dtrtri(factor, 0, 0, 1)[0]
            self.inflation = float(np.vdot(root.T * matrix.diagonal(), root.T))
        self.regular = self.inflation < _MAX_INFLATION
        if self.regular:
            self.root = root

    @cached_property
    def _spectrum(self) -> _Spectrum:
        diagonal = np.abs(self.matrix.diagonal())
        if (self.matrix**2 > 4 * np.outer(diagonal, diagonal)).any():
            # Far from definite, the diagonal says nothing of a parameter's units.
            diagonal = np.abs(self.matrix).max(axis=0)
        scale = np.sqrt(np.where(diagonal > 1e-290, diagonal, 1.0))[:, None]
        values, vectors = np.linalg.eigh(self.matrix / scale / scale.T)
        size = max(values[-1], 1.0)
        flat = np.abs(values) <= _FLAT * size
        return _Spectrum(scale, np.where(flat, _ASSUMED * size, values), vectors / scale, flat)

    @cached_property
    def root(self) -> Array:
        """W for which W Wᵀ is the inverse, with negative eigenvalues reflected and zeros raised."""
        return self._spectrum.directions / np.sqrt(np.abs(self._spectrum.values))

    @property
    def falling(self) -> Array | None:
        """The direction of most negative curvature, if there is one."""
        negative = self._indefinite and self._spectrum.values[0] < 0
        return self._spectrum.directions[:, 0] if negative else None

    @property
    def flat(self) -> Array:
        """Columns that span the directions of no curvature."""
        if self.regular:
            return self.matrix[:, :0]
        return self._spectrum.directions[:, self._spectrum.flat]

    def solve(self, gradient: Array) -> Array:
        """The inverse times ``gradient``; its negative is always a direction of descent."""
        return self.root.dot(gradient.dot(self.root))

    def definite(self) -> Array:
        """The positive definite matrix that ``solve`` inverts."""
        if self.regular:
            return self.matrix
        scale, values, directions, _ = self._spectrum
        factor = directions * scale**2 * np.sqrt(np.abs(values))
        return factor @ factor.T

    def inverse(self) -> Array:
        """The inverse on the curved directions alone."""
        root = self.root if self.regular else self.root[:, ~self._spectrum.flat]
        return root @ root.T

    def undetermined(self) -> Array:
        """Which coordinates change along a flat direction."""
        if self.regular:
            return np.zeros(len(self.matrix), bool)
        return np.linalg.norm(self.flat * self._spectrum.scale, axis=1) > 1e-6
