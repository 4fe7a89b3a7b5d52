"""Walks over formulas that visit a shared part once, however often the tree repeats it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from derive.terms.binding import rebuild


def replaced(expr: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """``expr`` with whole parts replaced, whether or not their symbols are bound."""

    @cache
    def visit(part: sp.Basic) -> sp.Basic:
        return values[part] if part in values else rebuild(part, [visit(a) for a in part.args])

    return visit(expr) if values else expr


@lru_cache(maxsize=1 << 14)
def length(expr: sp.Basic) -> int:
    """The number of nodes in ``expr``, were it written out in full."""
    return 1 + sum(map(length, expr.args))


def deepest(expr: sp.Basic, symbols: Sequence[sp.Symbol]) -> sp.Symbol | None:
    """The first of the symbols that lie within the most functions and powers."""
    found = depths(expr)
    return max((s for s in symbols if s in found), key=found.__getitem__, default=None)


@lru_cache(maxsize=1 << 14)
def depths(expr: sp.Basic) -> dict[sp.Basic, int]:
    """How many functions and powers each symbol lies within, at most. An exponential counts two."""
    if expr.is_Symbol:
        return {expr: 0}
    weight = (
        2 if isinstance(expr, sp.exp | HyperbolicFunction) else int(expr.is_Function or expr.is_Pow)
    )
    found: dict[sp.Basic, int] = {}
    for position, arg in enumerate(expr.args):
        for symbol, depth in depths(arg).items():
            # An exponent is most often a parameter.
            depth = min(depth, 1) if expr.is_Pow and position else depth + weight
            found[symbol] = max(depth, found.get(symbol, 0))
    return found
