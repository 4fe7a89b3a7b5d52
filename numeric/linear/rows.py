"""The data of a fit, read in passes: block by block, on threads or on Dask's workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import pairwise
from operator import add
from typing import Any, Self

import numpy as np

from numeric.compiled.threads import in_threads, worker_count
from numeric.linear.blocks import LONGEST_SWEPT, Block
from numeric.linear.sweep import GROUP, suits
from numeric.solvers.outcome import Array

Sums = tuple[Any, ...]
Visitor = Callable[[Block], Sums]
Combiner = Callable[[Any, Any], Any]

# A block is read two or three times in a pass, so it should stay in cache: 2 MB.
_BLOCK_ENTRIES = 1 << 18
_BLOCK_ROWS = 1 << 14
_TINY = 1 << 13


@dataclass(eq=False)
class Rows:
    """A design in memory, with its targets and weights. It is never written to.

    Attributes:
        mass: The sum of the weights.
        columns: The columns that each block keeps, if not all.
        centre: What is then subtracted from them. A sparse design centres only full columns.
        transform: What the centred block, with its intercept, is then multiplied by.
    """

    X: Any
    y: Any
    weights: Any
    intercept: bool
    mass: float
    columns: Any = None
    centre: Array | None = None
    transform: Array | None = None
    _kept: dict[tuple[int, int], Block] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.X.shape[0]

    @property
    def width(self) -> int:
        """The number of columns, without the intercept."""
        return self.X.shape[1] if self.columns is None else len(self.columns)

    @property
    def entries(self) -> int:
        """How many numbers a pass reads."""
        return self.X.size

    @property
    def sparse(self) -> bool:
        return hasattr(self.X, "nnz")

    def select(self, columns: Any) -> Self:
        """The same rows with only some of the original columns."""
        return replace(self, columns=np.asarray(columns, int))

    def every(self, stride: int, offset: int = 0) -> Self | None:
        """One row in ``stride``, if reading those alone is cheap and they carry any weight."""
        part = slice(offset, None, stride)
        X, y = self.X[part], np.ascontiguousarray(self.y[part])
        weights = None if self.weights is None else self.weights[part]
        mass = len(y) if weights is None else float(weights.sum())
        return replace(self, X=X, y=y, weights=weights, mass=mass) if mass else None

    def whole(self) -> Any:
        """All the rows as one matrix, which may be the user's own."""
        return self._block(self.X, self.y, self.weights).X

    def some_targets(self, count: int) -> Array:
        """About ``count`` targets from all over the data."""
        return np.ascontiguousarray(self.y[:: max(1, len(self) // count)], dtype=float)

    def spread(self) -> float:
        """How far the targets usually lie from their median, or some size that is not zero."""
        targets = self.some_targets(1024)
        distances = np.abs(targets - np.median(targets))
        return float(np.median(distances) or distances.mean() or abs(targets[0]) or 1.0)

    def total(self, visit: Visitor, combine: Combiner = add, *, once: bool = False) -> Sums:
        """One pass: ``visit`` on every block, combined part by part in a fixed order.

        ``once`` says that the visitor reads a dense block once and copies none of it, so that the
        blocks need not fit the cache.
        """
        if self._only is not None:
            return visit(self._only)
        count = self._block_count()
        if count == 1 and self.entries < _BLOCK_ENTRIES // 16:
            return visit(self._part(slice(None)))
        if once and self._in_place and self.width > LONGEST_SWEPT and len(self) <= _BLOCK_ROWS:
            # Products with so few rows are too short for our threads to pay, but not for BLAS's.
            with _blas().limit(limits=worker_count()):
                return visit(self._block(self.X, self.y, self.weights))
        if once and self._in_place:
            count = max(min(count, worker_count()), -(-len(self) // _BLOCK_ROWS))
        shares = min(count, 4 * worker_count())
        count += -count % shares
        # The compiled pass takes whole groups of rows, so the last few make a block of their own.
        group = GROUP if len(self) >= GROUP * count else 1
        edges = [len(self) // group * k // count * group for k in range(count + 1)]
        slices = [slice(a, b) for a, b in pairwise([*edges, len(self)]) if a < b]
        parts = [slices[k::shares] for k in range(min(shares, len(slices)))]
        return _combined(in_threads(partial(self._over, visit, combine), parts), combine)

    def threads(self) -> AbstractContextManager[Any]:
        """Holds BLAS to one thread while the blocks are on ours, and keeps them only that long."""
        if self.entries <= _BLOCK_ENTRIES and not self.sparse:
            return nullcontext()
        stack = ExitStack()
        stack.callback(self._kept.clear)
        stack.enter_context(_blas().limit(limits=1))
        return stack

    @cached_property
    def _only(self) -> Block | None:
        """The whole design as one block, if it is so tiny that calls cost more than a copy."""
        if self.entries > _TINY or not isinstance(self.X, np.ndarray):
            return None
        block = self._block(self.X, self.y, self.weights)
        rows, width = block.X.shape
        padded = np.empty((width + block.intercept, rows)).T
        padded[:, :width], padded[:, width:] = block.X, 1.0
        return Block(padded[:, :width], block.y, block.weights, block.intercept, padded)

    @cached_property
    def _in_place(self) -> bool:
        """Whether the compiled pass reads the blocks where they lie."""
        plain = self.columns is None and self.centre is None and self.transform is None
        return plain and suits(self.X[: len(self) // GROUP * GROUP])

    def _block_count(self) -> int:
        rows = self.X.shape[0]
        entries = self.entries if self.transform is None else rows * self.width
        if entries <= _BLOCK_ENTRIES and rows <= _BLOCK_ROWS:
            return 1
        # Each block may give a Gram matrix, which should not be the larger of the two.
        by_size = min(-(-entries // _BLOCK_ENTRIES), max(1, 2 * entries // (self.width + 1) ** 2))
        return max(by_size, -(-rows // _BLOCK_ROWS))

    def _over(self, visit: Visitor, combine: Combiner, slices: list[slice]) -> Sums:
        with np.errstate(all="ignore"):
            return _combined((visit(self._part(rows)) for rows in slices), combine)

    def _part(self, rows: slice) -> Block:
        if (key := (rows.start, rows.stop)) in self._kept:
            return self._kept[key]
        weights = None if self.weights is None else self.weights[rows]
        block = self._block(self.X[rows], self.y[rows], weights)._replace(place=key)
        if self.sparse and self.transform is None:
            self._kept[key] = block  # Slicing a sparse matrix takes longer than a product with it.
        return block

    def _block(self, X: Any, y: Array, weights: Array | None) -> Block:
        if self.columns is not None:
            X = X[:, self.columns]
        if isinstance(X, np.ndarray) and X.itemsize not in X.strides:
            X = np.ascontiguousarray(X, float)  # BLAS needs adjacent entries one way or the other.
        X = X.astype(float, copy=False)
        if self.centre is not None and isinstance(X, np.ndarray):
            X = X - self.centre
        elif self.centre is not None:
            X = type(X)((X.data - self.centre[X.indices], X.indices, X.indptr), shape=X.shape)
        block = Block(X, y, weights, self.intercept)
        if self.transform is None:
            return block
        return Block(block.times(self.transform), y, weights, False)


class DaskRows(Rows):
    """A design in Dask arrays with matching row chunks. Only sums come back from the workers."""

    def every(self, stride: int, offset: int = 0) -> None:
        return None

    def threads(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def total(self, visit: Visitor, combine: Combiner = add, *, once: bool = False) -> Sums:
        import dask

        template = Rows(None, None, None, self.intercept, self.mass, self.columns, self.centre)
        task = dask.delayed(partial(_on_chunk, replace(template, transform=self.transform), visit))
        arrays = [array for array in (self.X, self.y, self.weights) if array is not None]
        chunks = zip(self.X.chunks[0], *(a.to_delayed().ravel() for a in arrays), strict=True)
        parts = [task(combine, *chunk) for size, *chunk in chunks if size]
        while len(parts) > 1:
            groups = (parts[k : k + 8] for k in range(0, len(parts), 8))
            parts = [dask.delayed(_combined)(group, combine) for group in groups]
        return parts[0].compute()


def _on_chunk(
    template: Rows, visit: Visitor, combine: Combiner, X: Any, y: Any, weights: Any = None
) -> Sums:
    rows = replace(template, X=X, y=np.ascontiguousarray(y, dtype=float), weights=weights)
    size = -(-len(rows) // rows._block_count())
    return rows._over(visit, combine, [slice(k, k + size) for k in range(0, len(rows), size)])


def _combined(parts: Iterable[Sums], combine: Combiner) -> Sums:
    parts = iter(parts)
    total = next(parts)
    for part in parts:
        total = tuple(map(combine, total, part))
    return total


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
