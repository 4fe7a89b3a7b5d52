"""A block of rows small enough to stay in cache, and what one pass computes on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numeric.solvers.outcome import Array

if TYPE_CHECKING:
    from collections.abc import Callable

    Kernel = Callable[[Array, Array, Array, Array, Array], None]


class Block(NamedTuple):
    """Rows of the design. With ``intercept``, a last column of ones is implied."""

    X: Any
    y: Array
    weights: Array | None
    intercept: bool

    def times(self, point: Array) -> Array:
        """The design times a vector or a matrix."""
        if not self.intercept:
            return _product(self.X, point)
        product = _product(self.X, point[:-1])
        product += point[-1]
        return product

    def transposed(self, vector: Array, total: float | None = None) -> Array:
        """The transposed design times ``vector``, whose entries add up to ``total``."""
        product = _product(self.X.T, vector)
        if not self.intercept:
            return product
        longer = np.empty(len(product) + 1)
        longer[:-1], longer[-1] = product, vector.sum() if total is None else total
        return longer

    def gram(self, factors: Array, lowest: float) -> Array:
        """Σ factor · row rowᵀ, where ``lowest`` is the smallest factor."""
        X = self.X
        if not isinstance(X, np.ndarray):
            inner = (X.T @ X.multiply(factors[:, None]).tocsr()).toarray()
        elif lowest < 0 or X.size < _SMALL:
            inner = (X.T * factors).dot(X)
        elif lowest == factors.max():
            inner = lowest * _product(X.T, X)
        else:
            # A matrix times its own transpose takes half the work of a general product.
            scaled = X * np.sqrt(factors)[:, None]
            inner = scaled.T.dot(scaled)
        if not self.intercept:
            return inner
        gram = np.empty((len(inner) + 1, len(inner) + 1))
        gram[:-1, :-1] = inner
        gram[-1] = gram[:, -1] = self.transposed(factors)
        return gram

    def terms(self, kernel: Kernel, point: Array) -> Array:
        """Three rows: each observation's loss, and its first and second derivatives."""
        terms = np.empty((3, len(self.y)))
        kernel(self.times(point), self.y, terms[0], terms[1], terms[2])
        return terms

    def weighted(self, terms: Array) -> Array:
        """``terms`` times the weights. A row of weight zero adds nothing, even an infinity."""
        if self.weights is None:
            return terms
        return np.where(self.weights > 0, terms * self.weights, 0.0)


_SMALL = 4096  # entries; below this, the number of calls costs more than the arithmetic


def _product(left: Any, right: Array) -> Array:
    # dot releases the interpreter lock whatever the size of its result, but copies a strided view.
    whole = not isinstance(left, np.ndarray) or left.flags.forc
    return left.dot(right) if whole else left @ right


def expansion(kernel: Kernel, point: Array, second: bool, block: Block) -> tuple[Any, ...]:
    """The sums of the loss, the squared slope and the size of the curvature; whether any row is
    concave; the gradient; and the Hessian, if ``second``."""
    plain = block.terms(kernel, point)
    terms = block.weighted(plain)
    value, slope, curvature = terms.sum(axis=1).tolist()
    lowest = float(terms[2].min())
    if lowest < 0:
        curvature = float(np.abs(terms[2]).sum())
    squares = terms[1].dot(plain[1] if block.weights is None else np.nan_to_num(plain[1]))
    hessian = block.gram(terms[2], lowest) if second else 0.0
    return value, squares, curvature, int(lowest < 0), block.transposed(terms[1], slope), hessian


def unit_gram(block: Block) -> tuple[Array]:
    """The Gram matrix of the design under the sample weights alone."""
    factors = block.weighted(np.ones(len(block.y)))
    return (block.gram(factors, factors.min()),)


def softened_rows(kernel: Kernel, before: Array, after: Array, block: Block) -> tuple[int]:
    """How many rows have lost nearly all of their curvature between two points."""
    old, new = (block.weighted(block.terms(kernel, point)[2]) for point in (before, after))
    return (int(np.count_nonzero(new < 0.02 * old)),)
