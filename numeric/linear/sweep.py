"""A pass over dense rows as one compiled loop, which reads each row from memory once.

BLAS would read a block twice, and leave the memory idle while the loss is evaluated. Here a tile of
a few rows is multiplied by the slopes, handed to the loss's own compiled loop, and added into the
gradient while the next tile is being fetched.

A row is read in chunks of four columns. The last chunk ends at the last column, so it may overlap
the one before; slopes and sums are laid out by chunks, and nothing is read beyond a row.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from numeric.compiled.vectors import LANES as GROUP  # rows that are read together
from numeric.solvers.outcome import Array

_CHUNK = 4
_VECTOR = f"<{_CHUNK} x double>"
_TILE_ENTRIES = 1 << 10  # two tiles fit the smallest cache
_LEAST_ENTRIES = 1 << 14  # below which the call costs more than it saves
_SIZES = ("rows", "width", "stride", "chunks", "tile", "weighted", "shifted", "order")
_ARRAYS = ("X", "y", "weights", "offset", "slopes", "z", "terms", "sums")
_ONES, _ZEROS = np.ones(1), np.zeros(_CHUNK)


class Swept(NamedTuple):
    """The rows' terms, and the weighted sums of slope · row and of curvature · row · (row, 1)."""

    terms: Array
    gradient: Array
    gram: Any


def suits(X: Any) -> bool:
    """Whether ``sweep`` can read this block, and is worth calling for it."""
    return (
        isinstance(X, np.ndarray)
        and X.size >= _LEAST_ENTRIES
        and X.shape[1] >= _CHUNK
        and len(X) % GROUP == 0
        and X.dtype == float
        and X.strides[1] == X.itemsize
        and X.flags.aligned
    )


def sweep(
    loop: tuple[int, Sequence[Array | None]] | None,
    X: Array,
    targets: Sequence[Array],
    weights: Array | None,
    offset: Array | None,
    point: Array,
    order: int,
) -> Swept | None:
    """One pass, or ``None`` if some row needs more care than the compiled loop gives.

    Args:
        loop: As ``Loss.loop`` gives it. With none, a row's slope is its prediction.
        X: A block that ``suits``.
        targets: Its targets, and the data for each of the loss's parameters that varies.
        weights: Its weights.
        offset: What is added to its predictions.
        point: The slopes, and the intercept if there is one.
        order: 0 for the terms alone, 1 for the gradient too, and 2 for the Gram matrix as well.
    """
    rows, width = X.shape
    address, settings = loop or (0, ())
    places, size = _layout(width)
    slopes = np.zeros(size + 1)
    slopes[places], slopes[-1] = point[:width], point[-1] if len(point) > width else 0.0
    tile = GROUP * max(1, _TILE_ENTRIES // (GROUP * width))
    # The rows of the sums: the gradient, the column sums under the curvatures, and the Gram matrix.
    terms, sums = np.empty((3, rows)), np.zeros((2 + size * (order == 2), size + _CHUNK))
    y, *data = targets
    vectors = [_ONES if weights is None else weights, _ZEROS if offset is None else offset]
    arrays = [X, *map(np.ascontiguousarray, (y, *vectors)), slopes, np.empty(tile), terms, sums]
    arrays += [data.pop(0) if setting is None else setting for setting in settings]
    flags = weights is not None, offset is not None, order
    sizes = rows, width, X.strides[0] // X.itemsize, size // _CHUNK, tile, *flags
    compiled = _compiled(tuple(setting is None for setting in settings))
    doubtful = compiled(address, *sizes, *map(_address, arrays))
    if doubtful or not np.isfinite(sums[:2]).all():
        return None
    if order < 2:
        return Swept(terms, sums[0, places], None)
    lower = sums[2:].take(places, 0).take(places, 1)
    gram = np.where(np.tri(width, dtype=bool), lower, lower.T)
    return Swept(terms, sums[0, places], (gram, sums[1, places]))


def _address(array: Array) -> int:
    # NumPy's C interface puts it first in an array. ``array.ctypes`` takes five times as long.
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


@lru_cache(maxsize=64)
def _layout(width: int) -> tuple[Any, int]:
    """Where each column lies among the chunks, and their total length."""
    places, overlap = np.arange(width), -width % _CHUNK
    places[width + overlap - _CHUNK :] += overlap
    return places, width + overlap


@cache
def _compiled(varying: tuple[bool, ...]) -> Callable[..., int]:
    from numeric.compiled.kernel import compile_source

    types = [ctypes.c_void_p, *[ctypes.c_int64] * len(_SIZES)]
    types += [ctypes.c_void_p] * (len(_ARRAYS) + len(varying))
    return compile_source(_Source(varying).text, types)


class _Source:
    """The LLVM function behind ``sweep``, for a loss whose parameters vary by row or not."""

    def __init__(self, varying: tuple[bool, ...]) -> None:
        self._names, self._block = count(), "entry"
        extra = [f"ptr %setting{k}" for k in range(len(varying))]
        arguments = [*(f"i64 %{n}" for n in _SIZES), *(f"ptr %{n}" for n in _ARRAYS), *extra]
        self._lines = [
            "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)",
            f"define i32 @kernel(ptr %loop, {', '.join(arguments)}) {{",
            "entry:",
            f"%size = mul i64 %chunks, {_CHUNK}",
            f"%pitch = add i64 %size, {_CHUNK}",
            f"%last = sub i64 %width, {_CHUNK}",
            "%lead = mul i64 %tile, %stride",
            "%lossless = icmp eq ptr %loop, null",
            "%sloped = icmp sge i64 %order, 1",
            "%curved = icmp sge i64 %order, 2",
        ]
        with self._range(0, "%rows", "%tile") as (first, _):
            end = self._least(self._index("add", first, "%tile"), "%rows")
            slopes, curvatures = self._at("%terms", "%rows"), self._at("%terms", "%rows", "%rows")
            z = self._value(f"select i1 %lossless, ptr {self._at(slopes, first)}, ptr %z")
            self._predict(first, end, z)
            pointers = [f"ptr {self._at(p, first)}" for p in ("%y", "%terms", slopes, curvatures)]
            places = [self._at(f"%setting{k}", first if v else 0) for k, v in enumerate(varying)]
            settings = [f"ptr {place}" for place in places]
            listed = ", ".join([f"ptr {z}", pointers[0], *settings, *pointers[1:]])
            length = self._index("sub", end, first)
            self._branch("%lossless", "gradient", "loss")
            doubtful = self._value(f"call i1 %loop({listed}, i64 {length})")
            self._branch(doubtful, "doubt", "sure")
            self._branch("%sloped", "gradient", "onward", at="gradient")
            self._accumulate(first, end, slopes, "%sums")
            self._branch("%curved", "hessian", "onward", at="hessian")
            self._accumulate(first, end, curvatures, self._at("%sums", "%pitch"))
            self._gram(first, end, curvatures)
            self._branch("true", "onward", "onward")
        self.text = "\n".join([*self._lines, "ret i32 0", "doubt:", "ret i32 1", "}"])

    def _predict(self, first: str, end: str, z: str) -> None:
        intercept = self._value(f"load double, ptr {self._at('%slopes', '%size')}")
        with self._range(first, end, GROUP) as (row, _):
            starts = [self._row(self._index("add", row, k)) for k in range(GROUP)]
            with self._range(0, "%size", _CHUNK, GROUP) as (place, totals):
                slopes = self._load(self._at("%slopes", place))
                for k, entries in enumerate(self._chunks(starts, place, range(0, GROUP, 2))):
                    totals[k] = self._add_product(totals[k], entries, slopes)
            for k in range(0, GROUP, _CHUNK):
                a, b, c, d = totals[k : k + _CHUNK]
                pairs = [self._fold(*two, (0, 4, 2, 6), (1, 5, 3, 7)) for two in ((a, b), (c, d))]
                products = self._fold(pairs[0], pairs[1], (0, 1, 4, 5), (2, 3, 6, 7))
                shift = self._index("mul", self._index("add", row, k), "%shifted")
                offset = self._load(self._at("%offset", shift))
                constant = self._value(f"fadd {_VECTOR} {offset}, {self._spread(intercept)}")
                predictions = self._value(f"fadd {_VECTOR} {products}, {constant}")
                self._store(predictions, self._at(z, self._index("sub", row, first), k))

    def _accumulate(self, first: str, end: str, terms: str, sums: str) -> None:
        with self._range(first, end, GROUP) as (row, _):
            rows = [self._index("add", row, k) for k in range(GROUP)]
            starts, factors = list(map(self._row, rows)), [self._factor(terms, r) for r in rows]
            with self._range(0, "%size", _CHUNK) as (place, _):
                target = self._at(sums, place)
                total = self._load(target)
                chunks = self._chunks(starts, place, range(1, GROUP, 2))
                for entries, factor in zip(chunks, factors, strict=True):
                    total = self._add_product(total, entries, factor)
                self._store(total, target)

    def _gram(self, first: str, end: str, curvatures: str) -> None:
        """The lower triangle, in pieces of one chunk by two, which stay in registers."""
        with (
            self._range(0, "%size", _CHUNK) as (down, _),
            self._range(0, self._index("add", down, 1), 2 * _CHUNK) as (across, _),
        ):
            places = down, across, self._index("add", across, _CHUNK)
            own, *others = [self._least(place, "%last") for place in places]
            with self._range(first, end, 1, 2 * _CHUNK) as (row, totals):
                start, factor = self._row(row), self._factor(curvatures, row)
                loaded = [self._load(self._at(start, column)) for column in others]
                scaled = [self._value(f"fmul {_VECTOR} {part}, {factor}") for part in loaded]
                for k in range(_CHUNK):
                    entry = self._spread(self._value(f"load double, ptr {self._at(start, own, k)}"))
                    for n, part in enumerate(scaled, 2 * k):
                        totals[n] = self._add_product(totals[n], entry, part)
            for n, total in enumerate(totals):
                line = self._index("mul", self._index("add", down, 2 + n // 2), "%pitch")
                target = self._at("%sums", line, places[1 + n % 2])
                self._store(self._value(f"fadd {_VECTOR} {self._load(target)}, {total}"), target)

    def _chunks(self, starts: list[str], place: str, fetched: range) -> Iterator[str]:
        """One chunk of each row. For some rows, the same chunk of the next tile is asked for."""
        column = self._least(place, "%last")
        for k, start in enumerate(starts):
            if k in fetched:
                later = self._at(start, column, "%lead")
                self._lines.append(f"call void @llvm.prefetch.p0(ptr {later}, i32 0, i32 3, i32 1)")
            yield self._load(self._at(start, column))

    def _factor(self, terms: str, row: str) -> str:
        places = self._at(terms, row), self._at("%weights", self._index("mul", row, "%weighted"))
        term, weight = (self._value(f"load double, ptr {place}") for place in places)
        return self._spread(self._value(f"fmul double {term}, {weight}"))

    @contextmanager
    def _range(
        self, start: str | int, stop: str, step: str | int, carried: int = 0
    ) -> Iterator[tuple[str, list[str]]]:
        """A loop that runs at least once. It gives the index, and vectors that begin at zero and
        that the body replaces."""
        before, label = self._block, f"b{next(self._names)}"
        self._branch("true", label, label)
        index, *names = (f"%v{next(self._names)}" for _ in range(1 + carried))
        head, totals = len(self._lines), list(names)
        yield index, totals
        following = self._index("add", index, step)
        self._lines[head:head] = [
            f"{index} = phi i64 [{start}, %{before}], [{following}, %{self._block}]",
            *(
                f"{name} = phi {_VECTOR} [zeroinitializer, %{before}], [{total}, %{self._block}]"
                for name, total in zip(names, totals, strict=True)
            ),
        ]
        self._branch(self._value(f"icmp slt i64 {following}, {stop}"), label, f"{label}.end")

    def _branch(self, condition: str, yes: str, no: str, at: str | None = None) -> None:
        """End the block, and go on writing at ``no`` unless told otherwise."""
        jump = f"label %{yes}" if yes == no else f"i1 {condition}, label %{yes}, label %{no}"
        self._block = at or no
        self._lines += [f"br {jump}", f"{self._block}:"]

    def _value(self, instruction: str) -> str:
        name = f"%v{next(self._names)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def _index(self, op: str, a: str, b: str | int) -> str:
        return self._value(f"{op} i64 {a}, {b}")

    def _least(self, a: str, b: str) -> str:
        return self._value(f"select i1 {self._index('icmp slt', a, b)}, i64 {a}, i64 {b}")

    def _at(self, pointer: str, *offsets: str | int) -> str:
        for offset in offsets:
            pointer = self._value(f"getelementptr double, ptr {pointer}, i64 {offset}")
        return pointer

    def _row(self, row: str) -> str:
        return self._at("%X", self._index("mul", row, "%stride"))

    def _load(self, pointer: str) -> str:
        return self._value(f"load {_VECTOR}, ptr {pointer}, align 8")

    def _store(self, vector: str, pointer: str) -> None:
        self._lines.append(f"store {_VECTOR} {vector}, ptr {pointer}, align 8")

    def _add_product(self, total: str, a: str, b: str) -> str:
        product = self._value(f"fmul contract {_VECTOR} {a}, {b}")
        return self._value(f"fadd contract {_VECTOR} {total}, {product}")

    def _shuffle(self, a: str, b: str, lanes: Sequence[int]) -> str:
        mask = f"<{_CHUNK} x i32> <{', '.join(f'i32 {lane}' for lane in lanes)}>"
        return self._value(f"shufflevector {_VECTOR} {a}, {_VECTOR} {b}, {mask}")

    def _fold(self, a: str, b: str, left: Sequence[int], right: Sequence[int]) -> str:
        """The sum of two selections from the lanes of ``a`` and ``b``."""
        halves = self._shuffle(a, b, left), self._shuffle(a, b, right)
        return self._value(f"fadd {_VECTOR} {halves[0]}, {halves[1]}")

    def _spread(self, number: str) -> str:
        first = self._value(f"insertelement {_VECTOR} poison, double {number}, i32 0")
        return self._shuffle(first, first, [0] * _CHUNK)
