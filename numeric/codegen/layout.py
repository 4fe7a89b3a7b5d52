"""How arrays line up with a formula's indices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import free_variables

Limits = tuple[tuple[sp.Symbol, sp.Expr, sp.Expr], ...]
Array: TypeAlias = sp.IndexedBase | sp.MatrixSymbol


@dataclass
class Dimension:
    """One axis of an argument.

    Attributes:
        origin: The index of its first entry.
        length: Its length, where the formula fixes that.
        ends: The last index of each sum over it. It must reach all, and end with one.
        entries: Further indices that it must reach.
    """

    origin: int = 0
    length: sp.Expr | None = None
    ends: list[sp.Expr] = field(default_factory=list)
    entries: list[sp.Expr] = field(default_factory=list)

    def last(self) -> sp.Expr:
        """The last index of every array that is accepted, or NaN if they differ."""
        if self.length is not None:
            return self.length + self.origin - 1
        single = len(self.ends) == 1 and self.ends[0] - self.origin + 1
        return self.ends[0] if single and single.is_Atom else sp.nan

    def covers(self, low: sp.Expr, high: sp.Expr) -> bool:
        """Whether every array that is accepted has these indices."""
        reached = (self.last(), *self.ends, *self.entries)
        return at_least(low, self.origin) and any(at_least(end, high) for end in reached)


@dataclass(frozen=True)
class _Use:
    """An index into one axis. It is ``guarded`` if a condition may keep it from being read."""

    array: sp.Basic
    axis: int
    index: sp.Expr
    limits: Limits
    guarded: bool


def at_least(a: sp.Expr, b: sp.Expr | int) -> bool:
    difference = sp.expand(a - b)
    return bool(difference.is_Rational and difference >= 0)


def reach(index: sp.Expr, limits: Limits) -> tuple[sp.Expr, sp.Expr] | None:
    """The least and greatest values of a linear index, over limits listed outermost first."""
    ends = [index, index]
    for variable, *bounds in reversed(limits):
        for side in (0, 1):
            slope = sp.expand(ends[side]).coeff(variable)
            if not slope.is_number or sp.expand(ends[side] - slope * variable).has(variable):
                return None
            ends[side] = ends[side].xreplace({variable: bounds[side if slope > 0 else 1 - side]})
    return ends[0], ends[1]


def _uses(expr: sp.Basic, limits: Limits = (), guarded: bool = False) -> Iterator[_Use]:
    if isinstance(expr, ExprWithLimits) and all(len(limit) == 3 for limit in expr.limits):
        for limit in reversed(expr.limits):
            yield from _uses(limit[1:], limits, guarded)
            limits = (*limits, tuple(limit))
        inside = list(_uses(expr.function, limits, guarded))
        yield from inside
        # An index that a delta ties to one of this sum's runs over the same entries.
        for delta in sorted(expr.function.atoms(sp.KroneckerDelta), key=str):
            for own, tied in (delta.args, delta.args[::-1]):
                if own in expr.variables and tied in free_variables(expr):
                    yield from (
                        _Use(u.array, u.axis, tied, (), True) for u in inside if u.index == own
                    )
    elif isinstance(expr, sp.FunctionMatrix):
        inner = zip(expr.lamda.variables, expr.shape, strict=True)
        yield from _uses(
            expr.lamda.expr, (*limits, *((v, sp.S.Zero, n - 1) for v, n in inner)), guarded
        )
    elif isinstance(expr, sp.Piecewise):
        yield from _uses(expr.args[0].cond, limits, guarded)
        yield from _uses(sp.Tuple(*expr.args), limits, True)
    else:
        if isinstance(expr, sp.Indexed | MatrixElement):
            for axis, index in enumerate(expr.args[1:]):
                yield _Use(expr.args[0], axis, index, limits, guarded)
        guarded |= expr.is_Mul and any(isinstance(arg, sp.KroneckerDelta) for arg in expr.args)
        for arg in expr.args:
            yield from _uses(arg, limits, guarded)


class Layout:
    """The conventions that one formula sets for its arguments.

    Args:
        formula: The results, together.
        source: What they were derived from. It settles what they leave open.

    Attributes:
        dimensions: The axes of each array argument.
        sizes: The symbols whose values come from shapes, or are checked against them.
        indices: The first and last value of each free index that is not an argument.
    """

    def __init__(self, arguments: Sequence[sp.Basic], formula: sp.Basic, source: sp.Basic) -> None:
        both = sp.Tuple(formula, source)
        self.arguments = set(arguments)
        own = list(dict.fromkeys(_uses(formula)))
        uses = [*own, *dict.fromkeys(_uses(source))]
        self.dimensions = {a: _declared(a, uses) for a in arguments if isinstance(a, Array)}
        self._find_sizes(both)
        starts = [
            limit[1] for node in both.atoms(ExprWithLimits) for limit in node.limits if limit[1:]
        ]
        default = int(min((int(start) for start in starts if start.is_Integer), default=0) >= 1)
        settled = set()
        for array, dimensions in self.dimensions.items():
            for axis, dimension in enumerate(dimensions):
                here = [use for use in uses if (use.array, use.axis) == (array, axis)]
                if self._settle(dimension, here, [use for use in here if use in own], default):
                    settled.add((array, axis))
        loose = {v for use in uses for v in free_variables(use.index)} & free_variables(both)
        loose = {v for v in loose - set(self.sizes) if isinstance(v, sp.Symbol)}
        self.indices: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = {}
        for index in sorted(loose, key=str):
            here = [u for u in uses if u.index.has(index) and all(index != v for v, *_ in u.limits)]
            self._share_origin(here, settled)
            if index not in self.arguments:
                self._free_index(index, [use for use in here if not use.guarded] or here)

    def _find_sizes(self, both: sp.Basic) -> None:
        shapes = [d.length for dimensions in self.dimensions.values() for d in dimensions]
        shapes += [n for matrix in both.atoms(sp.MatrixExpr) for n in matrix.shape]
        tops = [
            limit[-1] for node in both.atoms(ExprWithLimits) for limit in node.limits if limit[1:]
        ]
        wrt = (v for node in both.atoms(sp.Derivative) for v, _ in node.variable_count)
        indices = {i for v in wrt if isinstance(v, sp.Indexed | MatrixElement) for i in v.args[1:]}
        entries = {v for node in both.atoms(sp.Indexed) for v in node.indices} & self.arguments
        counted = free_variables(sp.Tuple(*tops)) & free_variables(both) - indices - entries
        if not self.dimensions:
            # With no shape to fit, a limit is an argument like any other, and may be an array.
            counted = frozenset()
        found = counted | free_variables(sp.Tuple(*(n for n in shapes if n is not None)))
        self.sizes = sorted((v for v in found if isinstance(v, sp.Symbol)), key=str)

    def _static(self, expr: sp.Expr) -> bool:
        return free_variables(expr) <= set(self.sizes)

    def _settle(
        self, dimension: Dimension, uses: list[_Use], own: list[_Use], default: int
    ) -> bool:
        """Fill in a dimension, and say whether a sum or a declaration fixed its origin."""
        origins, starts = [], []
        for use in [use for use in uses if not use.guarded] or uses:
            over = [limit for limit in use.limits if use.index.has(limit[0])]
            index = over[-1][0] if use.guarded and over else use.index
            if (ends := reach(index, use.limits)) is None or index.has(sp.Indexed, MatrixElement):
                continue
            lows = [int(low) for low in (ends[0], *(limit[1] for limit in over)) if low.is_Integer]
            origins += lows
            starts += [1, *lows] if over else []
            if self._static(ends[1]):
                if over and not any(at_least(end, ends[1]) for end in dimension.ends):
                    dimension.ends = [end for end in dimension.ends if not at_least(ends[1], end)]
                    dimension.ends.append(ends[1])
                elif not over and use in own:
                    dimension.entries.append(ends[1])
        if uses and isinstance(uses[0].array, sp.IndexedBase):
            dimension.origin = min([1 if starts else default, *origins])
            if dimension.origin < min([0, *starts]):
                raise ValueError(
                    f"the formula reads {uses[0].array} at index {dimension.origin}, but indices "
                    "do not count from the end: write the last one with a size, such as N"
                )
            dimension.ends = [
                max(
                    [end, *(e for e in dimension.entries if at_least(e, end))],
                    key=lambda e: e - end,
                )
                for end in dimension.ends
            ]
            return bool(starts) or dimension.origin < default
        dimension.entries += dimension.ends
        dimension.ends = []
        return True

    def _dimension(self, use: _Use) -> Dimension | None:
        if use.array in self.dimensions:
            return self.dimensions[use.array][use.axis]
        is_matrix = isinstance(use.array, sp.MatrixExpr)
        return Dimension(0, use.array.shape[use.axis]) if is_matrix else None

    def _share_origin(self, uses: list[_Use], settled: set[tuple[sp.Basic, int]]) -> None:
        """An axis that no sum reaches starts where the others under the same index do."""
        found = [
            (d, (u.array, u.axis) in settled or u.array.is_Matrix)
            for u in uses
            if (d := self._dimension(u))
        ]
        origins = [dimension.origin for dimension, fixed in found if fixed]
        for dimension, fixed in found:
            if origins and not fixed:
                dimension.origin = min(max(origins), 1)

    def _free_index(self, index: sp.Symbol, uses: list[_Use]) -> None:
        """Let the index run as far as every array that it reads allows."""
        shifts = []
        for use in uses:
            ends, dimension = reach(use.index, use.limits), self._dimension(use)
            low, high = (sp.expand(end - index) for end in ends or (index.func("other"),) * 2)
            if dimension is not None and self._static(low) and self._static(high):
                shifts.append((dimension, *((sp.S.Zero,) * 2 if use.guarded else (low, high))))
        if not shifts:
            return
        first = sp.Max(*(dimension.origin - low for dimension, low, _ in shifts))
        plain = all(low == high == 0 for _, low, high in shifts)
        known = [d.ends[0] for d, *_ in shifts if len(d.ends) == 1]
        known += [d.length + d.origin - 1 for d, *_ in shifts if d.length is not None]
        if plain and known:
            last = known[0]
        else:
            last = sp.Dummy(f"the last {index}", integer=True)
            self.sizes.append(last)
        for dimension, _, high in shifts:
            dimension.entries.append(last + high)
            if plain and dimension.length is None:
                dimension.length = last - dimension.origin + 1
        self.indices[index] = first, last


def _declared(array: Array, uses: list[_Use]) -> list[Dimension]:
    if array.shape is not None:
        return [Dimension(0, length) for length in array.shape]
    rank = max((use.axis + 1 for use in uses if use.array == array), default=0)
    return [Dimension() for _ in range(rank)]
