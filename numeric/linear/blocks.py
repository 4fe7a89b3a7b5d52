"""A block of rows small enough to stay in cache, and what one pass computes on it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numeric.linear.sweep import Swept, suits, sweep
from numeric.solvers.outcome import Array

if TYPE_CHECKING:
    from numeric.loss import Loss

# From predictions and targets to three rows: the losses, and their first and second derivatives.
# The targets are a vector, or a matrix whose later columns are the loss's data for each row.
Kernel = Callable[[Array, Array], Array]
Precision = type[np.floating]
_PASSES = 8  # in a usual fit
# From this many columns, BLAS forms a Gram matrix faster than the compiled pass does.
BROAD = 48
# A small fit is announced as this many rows, so that a loss that is fitted again gets compiled.
_LEAST_WORK = 200_000


def columns_of(targets: Array) -> list[Array]:
    """The targets proper, and then each kind of data that goes with them."""
    return [targets] if targets.ndim == 1 else list(map(np.ascontiguousarray, targets.T))


def with_targets(targets: Array, others: Array) -> Array:
    """Other targets with the same data."""
    return others if targets.ndim == 1 else np.column_stack([others, targets[:, 1:]])


class LossKernel:
    """A loss's block function, which a worker that is sent it makes anew for itself."""

    def __init__(self, loss: Loss, rows: int) -> None:
        self._arguments, self._fill = (loss, rows), loss.block(max(_PASSES * rows, _LEAST_WORK))

    def __reduce__(self) -> tuple[Any, ...]:
        return LossKernel, self._arguments

    def __call__(self, predictions: Array, targets: Array) -> Array:
        terms = np.empty((3, len(targets)))
        self._fill(predictions, *columns_of(targets), terms[0], terms[1], terms[2])
        return terms

    @cached_property
    def loop(self) -> tuple[int, list[Any]] | None:
        """The loss's machine code, for the compiled pass."""
        return self._arguments[0].loop()


class Block(NamedTuple):
    """Rows of the design. With ``intercept``, a last column of ones is implied.

    A tiny design also comes ``padded`` with that column, which saves calls in every pass. The
    ``place`` of a block that is in memory tells it from the others of its pass.
    """

    X: Any
    y: Array
    weights: Array | None
    intercept: bool
    padded: Array | None = None
    offset: Array | None = None
    place: tuple[int, int] | None = None

    def predict(self, point: Array) -> Array:
        """The predictions at a point."""
        product = self.times(point)
        return product if self.offset is None else product + self.offset

    def times(self, point: Array) -> Array:
        """The design times a vector or a matrix."""
        if self.padded is not None:
            return self.padded.dot(point)
        if not self.intercept:
            return _product(self.X, point)
        if point.ndim == 1 and not np.count_nonzero(point[:-1]):
            return np.full(len(self.y), point[-1])
        product = _product(self.X, point[:-1])
        product += point[-1]
        return product

    def transposed(self, vector: Array, total: float | None = None) -> Array:
        """The transposed design times ``vector``, whose entries add up to ``total``."""
        if self.padded is not None:
            return vector.dot(self.padded)
        product = _product(self.X.T, vector)
        if not self.intercept:
            return product
        return _extended(product, vector.sum() if total is None else total)

    def gram(self, factors: Array, lowest: float, precision: Precision = np.float64) -> Array:
        """Σ factor · row rowᵀ, where ``lowest`` is the smallest factor."""
        if self.padded is not None:
            return (self.padded.T * factors).dot(self.padded)
        X = self.X
        if not isinstance(X, np.ndarray):
            inner = (X.T @ X.multiply(factors[:, None]).tocsr()).toarray()
        elif lowest < 0:
            inner = (X.T * factors).dot(X)
        else:
            roots = np.sqrt(factors, dtype=precision)
            if not lowest and 2 * np.count_nonzero(roots) < len(roots):
                X, roots = X[roots != 0], roots[roots != 0]  # Most rows of a kinked loss are flat.
            # A matrix times its own transpose takes half the work of a general product.
            alike = lowest == factors.max()
            scaled = X.astype(precision, copy=False)
            if not alike:
                scaled = np.multiply(scaled, roots[:, None], out=None if scaled is X else scaled)
            inner = _product(scaled.T, scaled) * np.float64(lowest if alike else 1)
        return _bordered(inner, self.transposed(factors)) if self.intercept else inner

    def normal_product(self, factors: Array, vector: Array) -> Array:
        """Σ factor · row rowᵀ, times ``vector``."""
        swept = sweep(None, self.X, [factors], factors, None, vector, 1) if suits(self.X) else None
        if swept is None:
            return self.transposed(factors * self.times(vector))
        total = factors.dot(swept.terms[1])
        return _extended(swept.gradient, total) if self.intercept else swept.gradient

    def swept(self, kernel: Kernel, point: Array, order: int) -> Swept | None:
        """The compiled pass, if this block and this kernel allow it."""
        if self.padded is None and isinstance(kernel, LossKernel) and suits(self.X) and kernel.loop:
            targets = columns_of(self.y)
            return sweep(kernel.loop, self.X, targets, self.weights, self.offset, point, order)
        return None

    def weighted(self, terms: Array) -> Array:
        """``terms`` times the weights. A row of weight zero adds nothing, even an infinity."""
        if self.weights is None:
            return terms
        return np.where(self.weights > 0, terms * self.weights, 0.0)


def _extended(vector: Array, last: float) -> Array:
    longer = np.empty(len(vector) + 1)
    longer[:-1], longer[-1] = vector, last
    return longer


def _bordered(inner: Array, border: Array) -> Array:
    matrix = np.empty((len(border), len(border)))
    matrix[:-1, :-1] = inner
    matrix[-1] = matrix[:, -1] = border
    return matrix


def _product(left: Any, right: Array) -> Array:
    # dot releases the interpreter lock whatever the size of its result, but copies a strided view.
    whole = not isinstance(left, np.ndarray) or left.flags.forc
    return left.dot(right) if whole else left @ right


def expansion(
    kernel: Kernel, point: Array, second: Precision | None, block: Block
) -> tuple[Any, ...]:
    """The sums of the loss, the squared slope and the size of the curvature; whether any row is
    concave; the gradient; and the Hessian, if ``second`` gives a precision for it."""
    swept = block.swept(kernel, point, 2 if second and block.X.shape[1] < BROAD else 1)
    plain = swept.terms if swept else kernel(block.predict(point), block.y)
    terms = block.weighted(plain)
    value, slope, curvature = np.add.reduce(terms, 1).tolist()
    slopes, curvatures = terms[1], terms[2]
    lowest = curvatures.item(curvatures.argmin())
    squares = slopes.dot(slopes if block.weights is None else np.nan_to_num(plain[1]))
    if swept is None:
        gradient = block.transposed(slopes, slope)
    else:
        gradient = _extended(swept.gradient, slope) if block.intercept else swept.gradient
    if swept is None or swept.gram is None:
        hessian = block.gram(curvatures, lowest, second) if second else 0.0
    else:
        inner, border = swept.gram
        hessian = _bordered(inner, _extended(border, curvature)) if block.intercept else inner
    if lowest < 0:
        curvature = float(np.abs(curvatures).sum())
    return value, squares, curvature, int(lowest < 0), gradient, hessian


def unit_gram(block: Block) -> tuple[Array]:
    """The Gram matrix of the design under the sample weights alone."""
    factors = block.weighted(np.ones(len(block.y)))
    return (block.gram(factors, factors.min()),)


def terms_at(kernel: Kernel, point: Array, block: Block) -> Array:
    """The rows' losses, slopes and curvatures."""
    swept = block.swept(kernel, point, 0)
    return swept.terms if swept else kernel(block.predict(point), block.y)


def moved_rows(step: Array, distance: float, block: Block) -> tuple[int]:
    """How many predictions a step changes by more than ``distance``."""
    return (int(np.count_nonzero(~(np.abs(block.times(step)) <= distance))),)


def softened_rows(
    kernel: Kernel, before: Array, after: Array, share: float, block: Block
) -> tuple[int]:
    """How many rows keep less than ``share`` of their curvature from one point to another."""
    old, new = (block.weighted(terms_at(kernel, point, block)[2]) for point in (before, after))
    return (int(np.count_nonzero(new < share * old)),)
