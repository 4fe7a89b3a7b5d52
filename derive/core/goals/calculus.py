"""The rules for exponentials, squares and angles, enclosures, and the mean value theorem."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive.core.algebra.bits import NONNEG, NONZERO, POS, ZERO, plus
from derive.core.algebra.calls import MAX_MULTIPLE, Special, added_angles
from derive.core.algebra.change import derivative, substitute
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.leaves import Variable
from derive.core.algebra.powers import enclosure, exp, log
from derive.core.algebra.signs import unlogged
from derive.core.algebra.workspace import spend
from derive.core.budget import Refused
from derive.core.goals.conditions import (
    require_equal,
    require_new_number,
    require_smooth,
    require_values,
)
from derive.core.goals.evidence import primitive
from derive.core.goals.goal import Goal, require
from derive.core.goals.steps import require_replaceable, supposing

MEAN_VALUE = "the mean value theorem"
_MAX_BOXES = 300


@primitive("monotonicity of log")
def logarithms(goal: Goal, a: Form) -> Iterator[Goal]:
    """Where the form is ``a − b`` and both are positive, ``log a − log b``."""
    scope, b = goal.scope, a - goal.form
    require(scope.shows(a, POS) and scope.shows(b, POS), "a side may not be positive")
    yield Goal(log(a, scope) - log(b, scope), goal.allowed, scope)
    require_values(goal, a)


@primitive("monotonicity of exp")
def exponentials(goal: Goal) -> Iterator[Goal]:
    """The form with its logarithms undone."""
    form = unlogged(goal.form, goal.scope)
    if form is None:
        raise Refused("there is no logarithm to undo")
    yield Goal(form, goal.allowed, goal.scope)


@primitive("the tangent to exp")
def tangent(goal: Goal, u: Form) -> Iterator[Goal]:
    """``exp u − 1 − u`` is positive, or else 0 where ``exp u`` is 1."""
    rise = exp(u, goal.scope) - 1
    require(goal.allowed & POS, "the sign is not that of the gap above a tangent")
    require_equal(goal.form, rise - u, goal.scope)
    require_values(goal, u)
    if not goal.allowed & ZERO:
        yield Goal(rise, NONZERO, goal.scope)


@primitive("squaring")
def squares(goal: Goal, a: Form) -> Iterator[Goal]:
    """Where the form is ``a − b``, that ``a`` is not negative, and ``a² − b²``."""
    b = a - goal.form
    yield Goal(a, NONNEG, goal.scope)
    if goal.allowed not in (POS, NONNEG):
        yield Goal(b, NONNEG, goal.scope)
    yield Goal(a * a - b * b, goal.allowed, goal.scope)
    require_values(goal, a)


@primitive("multiple angles")
def multiple_angle(goal: Goal, angle: Form, count: int) -> Iterator[Goal]:
    """The goal, with the sine and cosine of ``count · angle`` written in those of the angle."""
    require(type(count) is int and 1 < count <= MAX_MULTIPLE, "the multiple is out of range")
    sine, cosine = (Special.of(f, angle).form for f in ("sin", "cos"))
    wholes = (Special.of(f, angle * count) for f in ("sin", "cos"))
    values = dict(zip(wholes, added_angles([(sine, cosine)] * count), strict=True))
    yield Goal(substitute(goal.form, values, goal.scope), goal.allowed, goal.scope)


@primitive("interval arithmetic")
def enclosed(goal: Goal, sides: Sequence[tuple[Variable, Form, Form]]) -> Iterator[Goal]:
    """That each variable lies between two numbers, where balls show the form to be positive."""
    require(goal.allowed & POS, "balls show only that a form is positive")
    box = {}
    for variable, low, high in sides:
        ends = [end for end in map(enclosure, (low, high)) if end is not None and end.is_finite()]
        require(len(ends) == 2 and not variable.args, "the box has no such side")
        box[variable] = ends[0].union(ends[1])
        yield Goal(variable.form - low, NONNEG, goal.scope)
        yield Goal(high - variable.form, NONNEG, goal.scope)
    waiting = [box]
    for _ in range(_MAX_BOXES):
        spend(100 * len(goal.form.inner))
        box = waiting.pop()
        value = enclosure(goal.form, box)
        if value is None or value < 0:
            break
        if not value > 0:
            widest, side = max(box.items(), key=lambda item: item[1].rad())
            waiting += [box | {widest: side.mid().union(e)} for e in (side.lower(), side.upper())]
        if not waiting:
            return
    raise Refused("balls do not show the sign")


def curve_of(goal: Goal, x: Atom, t: Variable, *others: Form) -> Form:
    """The form as a function of the new variable ``t``, which stands for the atom ``x``."""
    require_replaceable(x)
    require_new_number(t, goal, x.form, *others)
    require_values(goal, x.form, *others)
    return substitute(goal.form, {x: t.form}, goal.scope)


@primitive("the sign of a derivative", theorems=(MEAN_VALUE,))
def mean_value(goal: Goal, x: Atom, t: Variable, a: Form, start: int, rise: int) -> Iterator[Goal]:
    """The signs ``start`` of the form at ``x = a``, and ``rise`` of its slope away from there."""
    scope, curve = goal.scope, curve_of(goal, x, t, a)
    change = rise | (scope.sign(x.form - a) & ZERO)
    require(not plus(start, change) & ~goal.allowed, "the form may end with another sign")
    first = scope.reduce(substitute(curve, {t: a}, scope))
    yield Goal(first, start, scope)
    require_values(goal, first)
    for side in (1, -1):
        for ordered in supposing(scope, (x.form - a) * side, POS):
            gaps = (t.form - a) * side, (x.form - t.form) * side
            closed, opened = (ordered.given(gaps[0], s).given(gaps[1], s) for s in (NONNEG, POS))
            piece = closed.reduce(curve)
            require_smooth(piece, t, closed, opened)
            yield Goal(derivative(piece, t, opened) * side, rise, opened)
            require_equal(first, substitute(piece, {t: a}, ordered), ordered)
