"""A symbolic objective as a function of one vector, with its derived gradient and Hessian."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp

from derive.methods.differentiation import differentiate
from numeric.solvers.guarded import Guarded
from numeric.solvers.layout import Layout
from numeric.solvers.outcome import Array
from numeric.solvers.smoothing import written_out

# Times an entry, it gives a derivative all of that entry's axes even where it is constant.
_ZERO = sp.Symbol("axis_marker", real=True)
Shapes = tuple[tuple[int, ...], ...]


def _entry(symbol: sp.Basic, shape: tuple[int, ...], order: int) -> sp.Expr:
    """A general entry. The indices of a result's axes sort by ``order``, then by position."""
    indices = [sp.Symbol(f"axis_{order}_{k}", integer=True) for k in range(len(shape))]
    if isinstance(symbol, sp.MatrixSymbol):
        return symbol[indices[0], indices[1] if len(shape) > 1 and shape[1] > 1 else 0]
    return symbol[tuple(indices)] if shape else symbol


def _marked(derivative: sp.Expr, *entries: sp.Expr) -> sp.Expr:
    return derivative + _ZERO * sp.Add(*(entry for entry in entries if entry.args))


@lru_cache(maxsize=128)
def _derived(expr: sp.Expr, symbols: tuple, shapes: Shapes, known: tuple, order: int) -> Guarded:
    """The value and the blocks of the first or second derivative, as one function."""
    firsts, seconds = ([_entry(*p, k) for p in zip(symbols, shapes, strict=True)] for k in (1, 2))
    slopes = [differentiate(expr, entry) for entry in firsts]
    if order == 1:
        blocks = list(map(_marked, slopes, firsts))
    else:
        pairs = combinations_with_replacement(range(len(symbols)), 2)
        blocks = [
            _marked(differentiate(slopes[a], seconds[b]), firsts[a], seconds[b]) for a, b in pairs
        ]
    # The value goes along in both, since its sums say where each array's index starts.
    return Guarded([_ZERO, *symbols, *known], [written_out(e) for e in (expr, *blocks)])


@dataclass
class Objective:
    """A scalar formula with its data. If ``careful``, it is always computed in stable forms."""

    expr: sp.Expr
    layout: Layout
    data: dict[sp.Basic, Any]
    careful: bool = False

    def _blocks(self, point: Array, order: int) -> list[Any]:
        layout = self.layout
        function = _derived(self.expr, layout.symbols, layout.shapes, tuple(self.data), order)
        return function(0.0, *layout.split(point), *self.data.values(), careful=self.careful)

    def slope(self, point: Array) -> tuple[float, Array]:
        value, *blocks = self._blocks(point, 1)
        if np.size(value) != 1:
            raise ValueError(
                f"the objective must be one number, but it has shape {np.shape(value)}: "
                "add up the rows with a Sum over IndexedBase data"
            )
        return np.asarray(value).item(), np.concatenate(blocks, axis=None)

    def hessian(self, point: Array) -> Array:
        hessian = np.empty((len(point), len(point)))
        pairs = combinations_with_replacement(self.layout.places, 2)
        for (a, b), block in zip(pairs, self._blocks(point, 2)[1:], strict=True):
            hessian[a, b] = block = np.reshape(block, (a.stop - a.start, b.stop - b.start))
            hessian[b, a] = block.T
        return hessian
