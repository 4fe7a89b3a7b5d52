"""Arrays with named axes, and the lines of code that make them.

A formula on its way to code is a SymPy expression in *values*: symbols that each stand for an
array, entry by entry. Nothing is computed until a sum or a result needs it, so an entrywise part
reaches the stable evaluator whole.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import sympy as sp

from numeric.codegen.scaling import rescaled
from numeric.program.functions import KINKS
from numeric.program.graph import Graph
from numeric.program.listing import Listing
from numeric.stable.entrywise import Entrywise, entrywise

Axes = tuple[sp.Symbol, ...]
_ARITHMETIC = (*KINKS, sp.KroneckerDelta, sp.re)


@dataclass(frozen=True)
class Value:
    """A variable of the generated code, and what each of its axes runs over."""

    code: str
    axes: Axes


def transcendental(expr: sp.Basic) -> bool:
    """Whether ``expr`` has a part that may overflow or lose digits where arithmetic would not."""
    if expr.is_number:
        return False
    if expr.is_Pow and not expr.exp.is_Integer:
        return True
    if isinstance(expr, sp.Function) and not isinstance(expr, _ARITHMETIC):
        return True
    return any(map(transcendental, expr.args))


class Values:
    """The values of one generated function.

    Attributes:
        parts: The entrywise functions that the code calls, by name.
        ranges: The first and last index of each axis, in terms of whole-number values.
        peaks: The values that are the largest exponent in a sum of exponentials.
        unchecked_reads: How many reads give NaN for an index that is out of range.
    """

    def __init__(self, stable: bool) -> None:
        self.listing = Listing()
        self.parts: dict[Entrywise, str] = {}
        self.ranges: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = {}
        self.peaks: set[sp.Symbol] = set()
        self.unchecked_reads = 0
        self._stable = stable
        self._values: dict[sp.Symbol, Value] = {}
        self._symbols: dict[Value, sp.Symbol] = {}
        self._whole: dict[sp.Symbol, sp.Symbol] = {}
        self._numbers = count()

    def __getitem__(self, symbol: sp.Symbol) -> Value:
        return self._values[symbol]

    def add(self, code: str, axes: Sequence[sp.Symbol] = ()) -> sp.Symbol:
        value = Value(self.listing.add(code), tuple(axes))
        if value not in self._symbols:
            self._symbols[value] = self._register(value, real=True)
        return self._symbols[value]

    def whole(self, code: str) -> sp.Symbol:
        """A Python integer, which can bound a slice as well as take part in arithmetic."""
        name = self.listing.add(code)
        value = Value(self.listing.add(f"numpy.float64({name})"), ())
        if value not in self._symbols:
            self._symbols[value] = self._register(value, integer=True)
            self._whole[self._symbols[value]] = sp.Symbol(name, integer=True)
        return self._symbols[value]

    def axis(self, low: sp.Expr, high: sp.Expr) -> sp.Symbol:
        """A new axis. As a value, it is its own index."""
        code = f"numpy.arange({self.integer(low)}, {self.integer(high + 1)}, dtype=float)"
        axis = self._register(Value("", ()), integer=True)
        self._values[axis], self.ranges[axis] = Value(self.listing.add(code), (axis,)), (low, high)
        return axis

    def _register(self, value: Value, **assumptions: bool) -> sp.Symbol:
        symbol = sp.Symbol(f"value{next(self._numbers):05}", **assumptions)
        self._values[symbol] = value
        return symbol

    def static(self, expr: sp.Expr) -> bool:
        """Whether ``expr`` is a whole number made from sizes alone."""
        return expr.free_symbols <= self._whole.keys() and bool(expr.is_integer)

    def integer(self, expr: sp.Expr) -> str:
        code = sp.pycode(expr.xreplace(self._whole))
        return f"round({code})" if "/" in code else code

    def length(self, axis: sp.Symbol) -> str:
        low, high = self.ranges[axis]
        return self._count(high - low + 1)

    def _count(self, expr: sp.Expr) -> str:
        code = self.integer(expr)
        return code if "-" not in code else f"max({code}, 0)"

    def within(self, expr: sp.Basic) -> list[sp.Symbol]:
        """The values in ``expr``, oldest first."""
        return sorted(expr.free_symbols, key=str)

    def axes(self, expr: sp.Basic) -> Axes:
        """The axes of ``expr``, in the order of its largest array."""
        widest = sorted((self[v].axes for v in self.within(expr)), key=len, reverse=True)
        return tuple(dict.fromkeys(axis for axes in widest for axis in axes))

    def aligned(self, symbol: sp.Symbol, axes: Axes) -> str:
        """Code for a value with its axes in the places that they have in ``axes``."""
        code, own = self[symbol].code, self[symbol].axes
        order = [own.index(axis) for axis in axes if axis in own]
        if order != sorted(order):
            code = self.listing.add(f"{code}.T" if len(own) == 2 else f"{code}.transpose({order})")
        spread = [":" if axis in own else "None" for axis in axes]
        spread = spread[spread.index(":") :] if own else []
        return self.listing.add(f"{code}[{', '.join(spread)}]") if "None" in spread else code

    def computed(self, expr: sp.Basic) -> sp.Symbol:
        """``expr`` as one value."""
        expr = rescaled(expr, self.peaks, self.computed)
        if expr.is_Symbol:
            return expr
        if expr.is_Mul and not transcendental(expr):
            # The factors that are single numbers are multiplied first.
            single = [factor for factor in expr.args if not self.axes(factor)]
            if 1 < len(single) < len(expr.args):
                rest = (factor for factor in expr.args if factor not in single)
                expr = sp.Mul(self.computed(sp.Mul(*single)), *rest)
        inputs, axes = self.within(expr), self.axes(expr)
        names = [self.aligned(symbol, axes) for symbol in inputs]
        if self._stable and transcendental(expr):
            part = entrywise(inputs, [expr])
            name = self.parts.setdefault(part, f"part{len(self.parts)}")
            return self.add(f"{name}({', '.join(names)})[0]", axes)
        return self.add(self.listing.compute([Graph(inputs).lower(expr)], names)[0], axes)

    def full(self, expr: sp.Basic, axes: Axes) -> str:
        """Code for ``expr`` with exactly ``axes``, even those that it does not depend on."""
        symbol = self.computed(expr)
        code = self.aligned(symbol, axes)
        if len(self[symbol].axes) == len(axes):
            return code
        shape = "".join(f"{self.length(axis)}, " for axis in axes)
        return self.listing.add(f"numpy.broadcast_to({code}, ({shape}))")

    def span(self, index: sp.Expr) -> tuple[sp.Symbol | None, sp.Expr, sp.Expr] | None:
        """For an index that can be a slice or an integer: its axis, if any, and its range."""
        if self.static(index):
            return None, index, index
        axis = next((v for v in index.free_symbols if v in self.ranges), None)
        if axis is None or not self.static(index - axis):
            return None
        return axis, *(end + index - axis for end in self.ranges[axis])

    def entry(
        self,
        code: str,
        indices: Sequence[sp.Expr],
        ranges: Sequence[tuple[sp.Expr, sp.Expr]],
        covers: Callable[[int, sp.Expr, sp.Expr], bool],
        name: str | None,
    ) -> sp.Symbol:
        """The entries of an array at ``indices``: a view if possible, and else a checked copy.

        Args:
            ranges: For each axis of the array, its first index, and its last or NaN.
            covers: Whether an axis, by position, surely has a range of indices.
            name: Code for the array's name, to blame for a missing entry; ``None`` gives NaN.
        """
        spans = [
            span for k, i in enumerate(indices) if (span := self.span(i)) and covers(k, *span[1:])
        ]
        axes = [axis for axis, *_ in spans if axis is not None]
        if len(spans) == len(indices) and len(set(axes)) == len(axes):
            slices = []
            for (axis, low, high), (first, last) in zip(spans, ranges, strict=True):
                start = self.integer(low - first)
                stop = "" if high == last else self._count(high - first + 1)
                slices.append(start if axis is None else f"{'' if low == first else start}:{stop}")
            return self.add(f"{code}[{', '.join(slices)}]" if set(slices) - {":"} else code, axes)
        self.unchecked_reads += name is None
        over = self.axes(sp.Tuple(*indices))
        positions = ", ".join(self.aligned(self.computed(index), over) for index in indices)
        origins = ", ".join(self.integer(first) for first, _ in ranges)
        return self.add(f"arrays.take({code}, [{positions}], [{origins}], {name})", over)
