"""The meaning of a term whose arrays follow recurrences."""

from __future__ import annotations

import sympy as sp

from derive.evaluator.algebra import index
from derive.evaluator.arrays import Array, Position
from derive.evaluator.scalars import Scalar, Undecided, bounded
from derive.evaluator.scope import Scope, Value, rule


class Following(sp.Expr):
    """The first argument, with the later entries of some arrays worked out from earlier ones.

    Each other argument is ``(x, step, shift, first, earliest)``. From the index ``first`` on,
    ``x[t + shift, …]`` is ``step(t, …)``. Before that ``x`` is as the point has it, except that the
    entries below ``earliest`` are not known.
    """

    is_commutative = True


@rule(Following)
def _following(node: Following, scope: Scope) -> Value:
    body, *recurrences = node.args
    inner = scope.binding({})
    for recurrence in recurrences:
        inner.values[recurrence[0]] = _sequence(recurrence, scope.value(recurrence[0]), inner)
    return inner.value(body)


def _sequence(recurrence: sp.Tuple, start: Value, scope: Scope) -> Array:
    base, step = recurrence[0], scope.value(recurrence[1])
    shift, first, earliest = map(int, recurrence[2:])
    columns: dict[Position, list[Scalar]] = {}

    def entry(position: Position) -> Scalar:
        time, column = position[0], position[1:]
        if not earliest <= time < scope.run.work / scope.weight:
            raise Undecided("an entry is too far from the start of its recurrence")
        if time < first:
            return start(scope, *map(index, position)) if callable(start) else start[position]
        later = columns.setdefault(column, [])
        while (place := first + len(later)) <= time:
            later.append(bounded(step(scope, *map(index, (place - shift, *column)))))
            scope.run.followed[base, (place, *column)] = later[-1]
        return later[time - first]

    return Array({}, fill=entry)
