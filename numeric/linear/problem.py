"""The objective of a fit: the mean loss of a linear predictor, plus penalties on its slopes."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numeric.linear.blocks import BROAD, Kernel, LossKernel, Precision, expansion, unit_gram
from numeric.linear.rows import Rows
from numeric.solvers.outcome import EPSILON, Array

if TYPE_CHECKING:
    from numeric.loss import Loss


class Expansion(NamedTuple):
    """The objective about a point.

    Attributes:
        value: With every penalty.
        gradient: Of the smooth part: the loss and the L2 penalty.
        hessian: Of the loss alone if it was asked for, and else ``None``.
        squares: The mean squared slope of the rows' losses.
        curvature: The mean size of their curvatures.
        concave: Whether any of those is negative.
    """

    point: Array
    value: float
    gradient: Array
    hessian: Any
    squares: float
    curvature: float
    concave: bool

    @property
    def defined(self) -> bool:
        return math.isfinite(self.value + self.gradient.dot(self.gradient))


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
    quadratic: bool = field(init=False)

    def __post_init__(self) -> None:
        self.quadratic = self.loss.quadratic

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
        inverse = np.linalg.pinv(self.basis / sizes[:, None], rcond=1e-18) / sizes
        point = inverse @ coefficients
        # A large intercept costs the slopes digits, which a second round gives back.
        return point + inverse @ (coefficients - self.basis @ point)

    def expand(self, point: Array, second: Precision | None = None) -> Expansion:
        """One pass over the rows, with the Hessian if ``second`` gives a precision for it."""
        mass = self.rows.mass
        visit = partial(expansion, self.kernel, self.inward(point), second)
        once = isinstance(self.kernel, LossKernel) and (not second or self.rows.width < BROAD)
        value, squares, curvature, concave, gradient, hessian = self.rows.total(visit, once=once)
        value, gradient = self.penalised(point, value / mass, self.outward(gradient))
        hessian = self.outward(hessian) if second else None
        return Expansion(
            point, value, gradient, hessian, float(squares) / mass, curvature / mass, concave > 0
        )

    def penalised(self, point: Array, value: float, gradient: Array) -> tuple[float, Array]:
        """From the loss's value and gradient to those of an ``Expansion``."""
        if self.l2:
            pull = self.ridge(point)
            value, gradient = value + float(pull.dot(point)) / 2, gradient + pull
        if self.l1:
            value += self.l1 * float(np.abs(point[: self.rows.width]).sum())
        return value, gradient

    def slope(self, origin: Array, here: Expansion, step: Array) -> float:
        """The slope at ``here`` along a step from ``origin``. Its chord bounds the L1 penalty."""
        slope = float(here.gradient.dot(step))
        if self.l1:
            before, move = origin[: self.rows.width], step[: self.rows.width]
            slope += self.l1 * float((np.abs(before + move) - np.abs(before)).sum())
        return slope

    def scales(
        self, here: Expansion, diagonal: Array, damping: float
    ) -> tuple[float, float, float]:
        """The dispersion, and the rounding errors of the decrement and of the value.

        Args:
            here: The point.
            diagonal: That of the Hessian.
            damping: The curvature that has been added to every row's.
        """
        size, value = abs(float(diagonal.dot(here.point * here.point))), abs(here.value)
        dispersion = here.squares / (here.curvature + damping or math.inf)
        if self.l2:
            # The curvature may be the penalty's alone, and the rows' ratio then says nothing.
            dispersion = min(dispersion, 10 * value)
        # Far outliers add to the value of a robust loss, but not to the error of its slopes.
        floor = (8 * EPSILON) ** 2 * (size + min(value, 1e12 * dispersion))
        return dispersion, floor, EPSILON * (1024 * value + 64 * math.sqrt(dispersion * size))

    def ridge(self, point: Array) -> Array:
        """The gradient of the L2 penalty."""
        width = self.rows.width
        if self.basis is not None:
            return self.l2 * (self.basis[:width] @ point) @ self.basis[:width]
        pull = self.l2 * point
        pull[width:] = 0
        return pull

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
