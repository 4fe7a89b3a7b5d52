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
from numeric.linear.blocks import Block, columns_of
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
        offset: What is added to each row's prediction.
        witness: A ``glance`` at the time of the fit, if the arrays are still the user's own.
    """

    X: Any
    y: Any
    weights: Any
    intercept: bool
    mass: float
    columns: Any = None
    centre: Array | None = None
    transform: Array | None = None
    offset: Any = None
    witness: Array | None = None
    _kept: dict[tuple[int, int], Block] = field(default_factory=dict, init=False)
    placed = True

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

    def narrowed(self, columns: Array) -> Rows:
        """A copy of some of a sparse design's centred columns, for many products with them."""
        X = self._by_columns[:, columns]
        rows = Rows(X, self.y, self.weights, self.intercept, self.mass, offset=self.offset)
        rows._only = rows._block(X, self.y, self.weights, self.offset, (0, len(self)))
        return rows

    @cached_property
    def _by_columns(self) -> Any:
        return self.whole().X.tocsc()

    def every(self, stride: int, first: int = 0) -> Self | None:
        """One row in ``stride``, if reading those alone is cheap and they carry any weight."""
        X, y, weights, offset = self._sliced(slice(first, None, stride))
        mass = len(y) if weights is None else float(weights.sum())
        y = np.asfortranarray(y)
        return replace(self, X=X, y=y, weights=weights, offset=offset, mass=mass) if mass else None

    def whole(self) -> Block:
        """All the rows as one block, whose matrix may be the user's own."""
        return self._block(self.X, self.y, self.weights, self.offset)

    def some(self, count: int) -> Block:
        """The targets and offsets of about ``count`` rows from all over the data."""
        part = slice(None, None, max(1, len(self) // count))
        offset = None if self.offset is None else np.asarray(self.offset[part])
        return Block(None, np.asarray(self.y[part], order="F"), None, False, None, offset)

    def some_targets(self, count: int) -> Array:
        """What the slopes and the intercept are to predict, in about ``count`` rows."""
        some = self.some(count)
        return columns_of(some.y)[0] - (0.0 if some.offset is None else some.offset)

    def spread(self) -> float:
        """How far the targets usually lie from their median, or some size that is not zero."""
        targets = self.some_targets(1024)
        distances = np.abs(targets - np.median(targets))
        return float(np.median(distances) or distances.mean() or abs(targets[0]) or 1.0)

    def glance(self) -> Array:
        """A copy of a few entries of each column, in which a change of units or order shows."""
        if self.sparse:
            return self.X.data[:: 1 + self.X.nnz // _TINY].copy()
        return self.X[:: 1 + len(self) // 16].copy()

    def total(self, visit: Visitor, combine: Combiner = add, *, once: bool = False) -> Sums:
        """One pass: ``visit`` on every block, combined part by part in a fixed order.

        ``once`` says that the visitor reads a dense block once and copies none of it, so that the
        blocks need not fit the cache.
        """
        if self._only is not None:
            return visit(self._only)
        count = self._block_count()
        if (count == 1 and self.entries < _BLOCK_ENTRIES // 16) or (self.sparse and self._unsplit):
            return visit(self._part(slice(None)))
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
        stack.callback(vars(self).pop, "_by_columns", None)
        stack.enter_context(_blas().limit(limits=1))
        return stack

    @cached_property
    def _only(self) -> Block | None:
        """The whole design as one block, if it is so tiny that calls cost more than a copy."""
        if self.entries > _TINY or not isinstance(self.X, np.ndarray):
            return None
        block = self.whole()
        rows, width = block.X.shape
        padded = np.empty((width + block.intercept, rows)).T
        padded[:, :width], padded[:, width:] = block.X, 1.0
        return Block(
            padded[:, :width], block.y, block.weights, block.intercept, padded, self.offset
        )

    @property
    def _unsplit(self) -> bool:
        """Whether slicing a sparse design for the threads would cost more than it saves."""
        return self.transform is None and (worker_count() == 1 or self.entries < 4 * _BLOCK_ENTRIES)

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
        X, y, weights, offset = self._sliced(rows)
        block = self._block(X, y, weights, offset, key if self.placed else None)
        if self.sparse and self.transform is None:
            self._kept[key] = block  # Slicing a sparse matrix takes longer than a product with it.
        return block

    def _sliced(self, rows: slice) -> list[Any]:
        arrays = [self.X, self.y, self.weights, self.offset]
        return [a if a is None or rows == slice(None) else a[rows] for a in arrays]

    def _block(self, X: Any, y: Array, weights: Any, offset: Any, place: Any = None) -> Block:
        if self.columns is not None:
            X = X[:, self.columns]
        if isinstance(X, np.ndarray) and X.itemsize not in X.strides:
            X = np.ascontiguousarray(X, float)  # BLAS needs adjacent entries one way or the other.
        X = X.astype(float, copy=False)
        if self.centre is not None and isinstance(X, np.ndarray):
            X = X - self.centre
        elif self.centre is not None:
            X = type(X)((X.data - self.centre[X.indices], X.indices, X.indptr), shape=X.shape)
        block = Block(X, y, weights, self.intercept, None, offset, place)
        if self.transform is None:
            return block
        return block._replace(X=block.times(self.transform), intercept=False)


class DaskRows(Rows):
    """A design in Dask arrays with matching row chunks. Only sums come back from the workers."""

    def every(self, stride: int, first: int = 0) -> None:
        return None

    def threads(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def total(self, visit: Visitor, combine: Combiner = add, *, once: bool = False) -> Sums:
        import dask

        shape = self.columns, self.centre, self.transform
        template = _Chunk(None, None, None, self.intercept, self.mass, *shape)
        task = dask.delayed(partial(_on_chunk, template, visit, combine))
        pieces = [
            [None] * self.X.numblocks[0] if array is None else array.to_delayed().ravel()
            for array in (self.X, self.y, self.weights, self.offset)
        ]
        parts = [
            task(*chunk) for size, *chunk in zip(self.X.chunks[0], *pieces, strict=True) if size
        ]
        while len(parts) > 1:
            groups = (parts[k : k + 8] for k in range(0, len(parts), 8))
            parts = [dask.delayed(_combined)(group, combine) for group in groups]
        return parts[0].compute()


class _Chunk(Rows):
    """One chunk of a Dask array, whose blocks cannot be told from another chunk's."""

    placed = False


def _on_chunk(template: Rows, visit: Visitor, combine: Combiner, *chunk: Any) -> Sums:
    X, y, weights, offset = chunk
    rows = replace(template, X=X, y=np.asfortranarray(y, float), weights=weights, offset=offset)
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
