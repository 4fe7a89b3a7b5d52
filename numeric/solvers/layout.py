"""Parameters and data by symbol, and the parameters laid end to end in one vector."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import sympy as sp

from derive.terms.binding import VARIABLES, free_variables
from derive.terms.claim import term, walk
from numeric.data import Pairing, read
from numeric.solvers.outcome import Array

Values = dict[sp.Basic, Any]
_BREAKS: dict[str, Callable[[Array], Array]] = {
    "positive": lambda x: x < 0,
    "nonnegative": lambda x: x < 0,
    "negative": lambda x: x > 0,
    "nonpositive": lambda x: x > 0,
    "integer": lambda x: x != np.floor(x),
}


def read_values(
    values: Mapping[sp.Basic, Any], name: str, pairing: Pairing = "free", **beside: Any
) -> dict[Any, Array]:
    """A mapping from symbols to finite arrays that are not empty, then the arrays ``beside`` it."""
    if not isinstance(values, Mapping):
        raise TypeError(f"{name} must map symbols to values, not be a {type(values).__name__}")
    named: dict[str, Any] = {}
    for symbol, value in values.items():
        if not isinstance(symbol, VARIABLES):
            raise TypeError(f"the keys of {name} must be SymPy symbols: got {symbol!r}")
        label = f"{name}[{symbol.name}]"
        named[f"{label} (entry {len(named) + 1})" if label in named else label] = value
    arrays = read(named | beside, pairing, finite=True)
    for label, array in arrays.items():
        if not array.size:
            raise ValueError(f"{label} is empty")
    return dict(zip([*values, *beside], arrays.values(), strict=True))


def read_data(
    data: Mapping[sp.Basic, Any], pairing: Pairing = "free", **beside: Any
) -> dict[Any, Array]:
    """The same, for values that must meet their symbols' assumptions."""
    arrays = read_values(data, "data", pairing, **beside)
    for symbol, array in zip(data, arrays.values(), strict=False):
        # Zero may stand for the limit of a positive symbol, as the first of some times does.
        for name, broken in _BREAKS.items():
            if getattr(symbol, f"is_{name}", None) and (wrong := array[broken(array)]).size:
                raise ValueError(f"{symbol} is declared {name}, but its data hold {wrong[0]:g}")
    return arrays


def exact(formula: object, name: str) -> sp.Basic:
    """``term``, remembered, since reading a formula takes as long as a small fit."""
    return (_term if isinstance(formula, sp.Basic) else term)(formula, name)


_term = lru_cache(maxsize=256)(term)


@lru_cache(maxsize=256)
def sizes(expr: sp.Basic) -> frozenset[sp.Basic]:
    """The symbols that the arrays' shapes give values to."""
    found: set[sp.Basic] = set()
    for node in walk(expr):
        if isinstance(node, sp.MatrixSymbol):
            found |= free_variables(sp.Tuple(*node.shape))
        elif isinstance(node, sp.Sum | sp.Product):
            found |= free_variables(sp.Tuple(*(top for *_, top in node.limits)))
    return frozenset(found)


class Layout:
    """The parameters of a formula, in the order of the user's ``start``."""

    def __init__(self, start: Mapping[sp.Basic, Any]) -> None:
        arrays = read_values(start, "start")
        if not arrays:
            raise ValueError("start is empty: give a first value for each parameter")
        for symbol, array in arrays.items():
            if isinstance(symbol, sp.Symbol) == bool(array.ndim):
                kind = "one number; for an array use an IndexedBase" if array.ndim else "an array"
                raise ValueError(f"start[{symbol}] must be {kind}")
            if symbol.is_integer:
                raise ValueError(f"{symbol} is an integer, and parameters must be continuous")
        self.symbols = tuple(arrays)
        self.shapes = tuple(array.shape for array in arrays.values())
        self.start = np.concatenate(list(arrays.values()), axis=None)
        ends = list(accumulate(array.size for array in arrays.values()))
        self.places = tuple(map(slice, [0, *ends], ends))

    def check(self, expr: sp.Basic, data: Collection[sp.Basic], name: str) -> None:
        """Refuse a formula whose symbols are not exactly accounted for."""
        free = free_variables(expr)
        for symbol in self.symbols:
            if symbol in data:
                raise ValueError(f"{symbol} is in both start and data")
        known = {*self.symbols, *data}
        for symbol in sorted(free - known - sizes(expr), key=str):
            twin = any(other.name == symbol.name for other in known)
            hint = ": the one given has that name, but other assumptions" if twin else ""
            raise ValueError(f"the {name} holds {symbol}, which is in neither start nor data{hint}")
        for symbol in self.symbols:
            if symbol not in free:
                raise ValueError(f"{symbol} is in start, but the {name} does not depend on it")

    def split(self, point: Array) -> list[Any]:
        """One value for each symbol."""
        parts = zip(self.places, self.shapes, strict=True)
        return [
            point[at].reshape(shape) if shape else float(point[at.start]) for at, shape in parts
        ]

    def by_symbol(self, point: Array) -> Values:
        return dict(zip(self.symbols, self.split(point.copy()), strict=True))

    def names(self, expr: sp.Basic) -> tuple[str, ...]:
        """A name for each entry, counted from 1 where the sums of ``expr`` are."""
        return _names(self.symbols, self.shapes, expr)


@lru_cache(maxsize=64)
def _names(symbols: tuple, shapes: tuple, expr: sp.Basic) -> tuple[str, ...]:
    lows = [limit[1] for node in expr.atoms(sp.Sum) for limit in node.limits]
    names = []
    for symbol, shape in zip(symbols, shapes, strict=True):
        first = int(isinstance(symbol, sp.IndexedBase) and 1 in lows and 0 not in lows)
        for index in np.ndindex(shape):
            place = ", ".join(str(k + first) for k in index)
            names.append(f"{symbol.name}[{place}]" if shape else symbol.name)
    return tuple(names)
