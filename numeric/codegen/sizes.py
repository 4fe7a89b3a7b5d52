"""Sizes read from the shapes of arrays, and the error for an array of the wrong shape."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import sympy as sp

from derive.terms.binding import free_variables
from numeric.codegen.layout import Dimension, Layout

# An axis of an array, and an index that it must reach.
Reach = tuple[sp.Basic, int, sp.Expr]


def inferable(layout: Layout) -> list[sp.Symbol]:
    """The sizes that are arguments, or follow from the arguments."""
    passed = [size for size in layout.sizes if size in layout.arguments]
    solved = dict(_solving_order(layout, passed))
    return [size for size in layout.sizes if size in passed or size in solved]


def solve(
    layout: Layout, shapes: Mapping[sp.Basic, tuple[int, ...]], passed: Mapping[sp.Basic, int]
) -> dict[sp.Basic, int]:
    """The value of each size: the largest that every array allows."""
    values = {size: sp.Integer(value) for size, value in passed.items()}
    sources = dict.fromkeys(passed, "as passed")
    for size, reaches in _solving_order(layout, passed):
        options = []
        for array, axis, index in reaches:
            last = shapes[array][axis] - 1 + layout.dimensions[array][axis].origin
            spare = sp.expand((last - index).xreplace(values))
            room = spare.xreplace({size: sp.S.Zero}) / (-spare.coeff(size) or 1)
            options.append((sp.floor(room), f"from the shape of {array}"))
        values[size], sources[size] = min(options, key=lambda option: option[0])
    for array, dimensions in layout.dimensions.items():
        for axis, dimension in enumerate(dimensions):
            if (needed := _misfit(dimension, shapes[array][axis], values)) is not None:
                where = f" along axis {axis}" if len(dimensions) > 1 else ""
                start = f", the first with index {dimension.origin}" if dimension.origin else ""
                why = "".join(
                    f"; {s.name} is {values[s]} {sources[s]}" for s in values if needed.has(s)
                )
                raise ValueError(
                    f"{array} has shape {shapes[array]}, but the formula needs "
                    f"{needed.xreplace(values)} entries{where}{start}{why}"
                )
    return {size: int(value) for size, value in values.items()}


def _solving_order(
    layout: Layout, known: Collection[sp.Basic]
) -> list[tuple[sp.Symbol, list[Reach]]]:
    """Each size in turn, with the axes that give it. A stated length comes before a sum's end."""
    unknown = [size for size in layout.sizes if size not in known]
    stated: list[Reach] = []
    reached: list[Reach] = []
    for array, dimensions in layout.dimensions.items():
        for axis, dimension in enumerate(dimensions):
            stated += [(array, axis, dimension.last())] * (dimension.length is not None)
            reached += [(array, axis, index) for index in (*dimension.ends, *dimension.entries)]
    order: list[tuple[sp.Symbol, list[Reach]]] = []
    while True:
        options = (
            (size, [reach for reach in reaches if _gives(reach[2], size, unknown)])
            for reaches in (stated, reached)
            for size in unknown
        )
        if (step := next((option for option in options if option[1]), None)) is None:
            return order
        order.append(step)
        unknown.remove(step[0])


def _gives(index: sp.Expr, size: sp.Symbol, unknown: list[sp.Symbol]) -> bool:
    """Whether ``index`` grows linearly with ``size``, and has no other unknown."""
    alone = [symbol for symbol in unknown if index.has(symbol)] == [size]
    slope = sp.expand(index).coeff(size)
    return alone and not sp.expand(index - slope * size).has(size) and not slope.is_negative


def _misfit(dimension: Dimension, length: int, values: Mapping) -> sp.Expr | None:
    """The length that an axis should have, if it has the wrong one."""

    def known(indices: list[sp.Expr]) -> list[sp.Expr]:
        return [i - dimension.origin + 1 for i in indices if free_variables(i) <= values.keys()]

    stated = known([] if dimension.length is None else [dimension.last()])
    summed = known(dimension.ends)
    wrong = [needed for needed in stated if needed.xreplace(values) != length]
    wrong += [n for n in (*summed, *known(dimension.entries)) if n.xreplace(values) > length]
    # In a sum of x[i]·y[i − 1] up to N, the last of N values of y goes unread.
    fitting = [*stated, *summed, *(size for needed in summed for size in free_variables(needed))]
    if not any(needed.xreplace(values) == length for needed in fitting):
        wrong += summed
    return wrong[0] if wrong else None
