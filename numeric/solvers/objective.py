"""A symbolic objective as a function of one vector, with its derived gradient and Hessian."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.methods.differentiation import differentiate
from derive.terms.binding import free_variables
from numeric.solvers.guarded import Guarded
from numeric.solvers.layout import Layout
from numeric.solvers.outcome import Array
from numeric.solvers.smoothing import piecewise_polynomial, rounded, written_out

# Times an entry, it gives a derivative all of that entry's axes even where it is constant.
_ZERO = sp.Symbol("axis_marker", real=True)
_MAX_ENTRIES = 10**8  # of the Hessians of one family of constraints
_BLOCK = 8192  # rows whose intermediate results stay in cache
Shapes = tuple[tuple[int, ...], ...]


def _entry(symbol: sp.Basic, shape: tuple[int, ...], order: int) -> sp.Expr:
    """A general entry. The indices of a result's axes sort by ``order``, then by position."""
    indices = [sp.Symbol(f"axis_{order}_{k}", integer=True) for k in range(len(shape))]
    if isinstance(symbol, sp.MatrixSymbol):
        return symbol[indices[0], indices[1] if len(shape) > 1 and shape[1] > 1 else 0]
    return symbol[tuple(indices)] if shape else symbol


def _marked(derivative: sp.Expr, *entries: sp.Expr) -> sp.Expr:
    indexed = (entry for entry in entries if entry.has(sp.Indexed, MatrixElement))
    return derivative + _ZERO * sp.Add(*indexed)


@lru_cache(maxsize=256)
def _derived(
    expr: sp.Expr, beside: sp.Expr | None, symbols: tuple, shapes: Shapes, known: tuple, order: int
) -> tuple[Guarded, bool]:
    """The value and the blocks of the first or second derivative, as one function, and whether
    that derivative is constant."""
    firsts, seconds = ([_entry(*p, k) for p in zip(symbols, shapes, strict=True)] for k in (1, 2))
    slopes = [differentiate(expr, entry) for entry in firsts]
    if order == 1:
        blocks: list[tuple] = list(zip(slopes, firsts, strict=True))
    else:
        pairs = combinations_with_replacement(range(len(symbols)), 2)
        blocks = [(differentiate(slopes[a], seconds[b]), firsts[a], seconds[b]) for a, b in pairs]
    constant = all(free_variables(block[0]).isdisjoint(symbols) for block in blocks)
    # The value goes along in both, since its sums say where each array's index starts.
    if beside is None:
        formulas = [expr, *(_marked(*block) for block in blocks)]
    else:
        formulas = [expr, *(_marked(*block, expr) for block in blocks), beside]
    return Guarded((_ZERO, *symbols, *known), tuple(map(written_out, formulas))), constant


@dataclass
class Formula:
    """A formula of the parameters, with its data.

    Attributes:
        careful: Whether it is always computed in stable forms.
        beside: Another formula, whose sums say where each array's index starts.
    """

    expr: sp.Expr
    layout: Layout
    data: dict[sp.Basic, Any]
    careful: bool = False
    beside: sp.Expr | None = None

    def _derived(self, order: int) -> tuple[Guarded, bool]:
        layout = self.layout
        known = tuple(self.data)
        return _derived(self.expr, self.beside, layout.symbols, layout.shapes, known, order)

    @cached_property
    def _first(self) -> Guarded:
        return self._derived(1)[0]

    @cached_property
    def _curved(self) -> tuple[Guarded, bool]:
        return self._derived(2)

    def _blocks(self, function: Guarded, point: Array) -> list[Any]:
        values = *self.layout.split(point), *self.data.values()
        return function(0.0, *values, careful=self.careful)

    def _second(self, point: Array) -> Array:
        """A Hessian for each entry of the value."""
        value, *blocks = self._blocks(self._curved[0], point)
        count = value.size
        hessians = np.empty((count, len(point), len(point)))
        pairs = combinations_with_replacement(self.layout.places, 2)
        for (a, b), block in zip(pairs, blocks, strict=False):
            hessians[:, a, b] = block = block.reshape(count, a.stop - a.start, b.stop - b.start)
            hessians[:, b, a] = block.mT
        return hessians


class Objective(Formula):
    """A formula that is one number."""

    @cached_property
    def _numbers(self) -> list[float] | None:
        """The data, if they and the parameters are all single numbers and may be taken as such."""
        arrays = any(self.layout.shapes) or any(map(np.ndim, self.data.values()))
        return None if arrays or self.careful else list(map(float, self.data.values()))

    def _at(self, function: Guarded, point: Array) -> Sequence[float] | None:
        return (
            None if self._numbers is None else function.at([0.0, *point.tolist(), *self._numbers])
        )

    def slope(self, point: Array) -> tuple[float, Array]:
        if found := self._at(self._first, point):
            return found[0], np.array(found[1:], float)
        value, *blocks = self._blocks(self._first, point)
        if value.size != 1:
            raise ValueError(
                f"the objective must be one number, but it has shape {value.shape}: "
                "add up the rows with a Sum over IndexedBase data"
            )
        return value.item(), np.concatenate(blocks, axis=None)

    def hessian(self, point: Array) -> Array:
        if found := self._at(self._curved[0], point):
            return np.array(found, float)[_triangle(len(point))]
        return self._second(point)[0] if self._constant is None else self._constant

    @cached_property
    def _constant(self) -> Array | None:
        return self._second(self.layout.start)[0] if self._curved[1] else None


@lru_cache(maxsize=16)
def _triangle(size: int) -> Array:
    """Where each entry of a Hessian stands in a list of the value and the upper triangle."""
    places = np.zeros((size, size), int)
    places[np.triu_indices(size)] = range(1, 1 + size * (size + 1) // 2)
    return np.maximum(places, places.T)


@dataclass
class RowSum(Objective):
    """An objective whose value on all the rows of ``arrays`` is the sum of its values on parts."""

    arrays: tuple[sp.Basic, ...] = ()

    @cached_property
    def _parts(self) -> list[dict[sp.Basic, Any]]:
        return [
            self.data | {array: self.data[array][k : k + _BLOCK] for array in self.arrays}
            for k in range(0, len(self.data[self.arrays[0]]), _BLOCK)
        ]

    def _blocks(self, function: Guarded, point: Array) -> list[Any]:
        values = self.layout.split(point)
        parts = [function(0.0, *values, *d.values(), careful=self.careful) for d in self._parts]
        return [sum(terms[1:], terms[0]) for terms in zip(*parts, strict=True)]


class Margins(Formula):
    """A formula with an entry for each value of its free indices, which are named by ``row``."""

    @staticmethod
    def row(number: int) -> sp.Symbol:
        """An index whose axis comes before those of the derivatives."""
        return sp.Symbol(f"axis_0_{number}", integer=True)

    @property
    def affine(self) -> bool:
        symbols = self.layout.symbols
        plain = (
            piecewise_polynomial(self.expr, symbols) and rounded(self.expr, symbols) == self.expr
        )
        return plain and self._derived(1)[1]

    def slopes(self, point: Array) -> tuple[Array, Array]:
        """The entries, and the gradient of each."""
        values, *blocks, _ = self._blocks(self._first, point)
        return values.ravel(), np.hstack([block.reshape(values.size, -1) for block in blocks])

    def bending(self, point: Array, factors: Array) -> Array:
        """The sum of the entries' Hessians, each times its factor."""
        if len(factors) * len(point) ** 2 > _MAX_ENTRIES:
            raise ValueError(
                f"{len(factors)} constraints that are not linear, on {len(point)} parameters, are "
                "too many: write them as linear ones"
            )
        return np.tensordot(factors, self._second(point), 1)
