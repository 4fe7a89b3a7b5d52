"""The objective of a fit: the mean loss of a linear predictor, plus penalties on its slopes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numeric.linear.blocks import expansion, unit_gram
from numeric.linear.rows import DaskRows, Rows
from numeric.solvers.outcome import Array

if TYPE_CHECKING:
    from numeric.linear.blocks import Kernel
    from numeric.loss import Loss

_PASSES = 8  # in a usual fit


class Expansion(NamedTuple):
    """The objective about a point.

    Attributes:
        value: With every penalty.
        gradient: Of the smooth part: the loss and the L2 penalty.
        hessian: Of the loss alone, if it was asked for.
        squares: The mean squared slope of the rows' losses.
        curvature: The mean size of their curvatures.
        concave: Whether any of those is negative.
    """

    point: Array
    value: float
    gradient: Array
    hessian: Array | None
    squares: float
    curvature: float
    concave: bool


@dataclass(eq=False)
class Problem:
    """What to minimise. A point is the slopes and then the intercept, unless there is a basis.

    Attributes:
        kernel: Evaluates the loss, or a rounded version of it, on a block.
        tolerance: The decrease still to be had, relative to the dispersion, at which to stop.
        conditioned: Whether the design has been centred and, if it needed one, given a basis.
        basis: Its columns are the coefficients that a point's coordinates stand for.
    """

    loss: Loss
    kernel: Kernel
    rows: Rows
    l2: float
    l1: float
    tolerance: float
    max_steps: int
    conditioned: bool = False
    basis: Array | None = None

    @property
    def size(self) -> int:
        """The length of a point."""
        return self.rows.width + self.rows.intercept if self.basis is None else self.basis.shape[1]

    @property
    def _maps(self) -> Array | None:
        """The basis, where the blocks do not apply it themselves."""
        return self.basis if self.rows.transform is None else None

    def inward(self, point: Array) -> Array:
        """What the blocks are multiplied by."""
        return point if self._maps is None else self._maps @ point

    def outward(self, sums: Array) -> Array:
        """A gradient or Gram matrix that the blocks summed, as a mean in a point's coordinates."""
        basis, mean = self._maps, sums / self.rows.mass
        if basis is None:
            return mean
        return mean @ basis if mean.ndim == 1 else basis.T @ mean @ basis

    def slopes(self, point: Array) -> Array:
        """The penalised coefficients."""
        return (point if self.basis is None else self.basis @ point)[: self.rows.width]

    def coefficients(self, point: Array) -> Array:
        """The slopes and intercept on the user's own columns, for a point or a matrix of them."""
        coefficients = point.copy() if self.basis is None else self.basis @ point
        if self.rows.centre is not None:
            coefficients[-1] -= self.rows.centre @ coefficients[:-1]
        return coefficients

    def locate(self, coefficients: Array) -> Array:
        """The point that has these coefficients, or the nearest to them."""
        if self.rows.centre is not None:
            coefficients = coefficients.copy()
            coefficients[-1] += self.rows.centre @ coefficients[:-1]
        if self.basis is None:
            return coefficients
        sizes = np.linalg.norm(self.basis, axis=1) + np.finfo(float).tiny
        return np.linalg.lstsq(self.basis / sizes[:, None], coefficients / sizes, rcond=1e-18)[0]

    def expand(self, point: Array, second: bool = False) -> Expansion:
        """One pass over the rows."""
        mass = self.rows.mass
        visit = partial(expansion, self.kernel, self.inward(point), second)
        value, squares, curvature, concave, gradient, hessian = self.rows.total(visit)
        value, gradient = value / mass, self.outward(gradient)
        if self.l2:
            slopes = self.slopes(point)
            value += self.l2 / 2 * float(slopes.dot(slopes))
            if self.basis is None:
                gradient[: len(slopes)] += self.l2 * slopes
            else:
                gradient += self.l2 * slopes @ self.basis[: len(slopes)]
        value += self.sparsity(point)
        hessian = self.outward(hessian) if second else None
        return Expansion(
            point, value, gradient, hessian, float(squares) / mass, curvature / mass, concave > 0
        )

    def sparsity(self, point: Array) -> float:
        """The L1 penalty."""
        return self.l1 * float(np.abs(point[: self.rows.width]).sum()) if self.l1 else 0.0

    def ridged(self, hessian: Array) -> Array:
        """The Hessian of the loss, plus that of the L2 penalty."""
        if not self.l2:
            return hessian
        width = self.rows.width
        if self.basis is not None:
            return hessian + self.l2 * self.basis[:width].T @ self.basis[:width]
        hessian = hessian.copy()
        hessian.reshape(-1)[: width * (len(hessian) + 1) : len(hessian) + 1] += self.l2
        return hessian

    def metric(self) -> Array:
        """The matrix whose quadratic form is the mean squared change of the predictions."""
        return self.outward(self.rows.total(unit_gram)[0])


def kernel_for(loss: Loss, rows: Rows) -> Kernel:
    """The loss's block function; for Dask, one that each worker makes for itself."""
    if isinstance(rows, DaskRows):
        return partial(_on_worker, loss, _PASSES * len(rows))
    return loss.block(_PASSES * len(rows))


def _on_worker(loss: Loss, rows: int, *arrays: Any) -> None:
    loss.block(rows)(*arrays)
