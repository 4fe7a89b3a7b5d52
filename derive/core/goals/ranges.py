"""The rules for sums of any length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive.core.algebra.bits import NONNEG, ZERO, plus
from derive.core.algebra.change import substitute
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.leaves import Variable
from derive.core.algebra.sums import Limit, Sum, is_filled
from derive.core.goals.conditions import (
    require_equal,
    require_ranges,
    require_values,
)
from derive.core.goals.evidence import primitive
from derive.core.goals.goal import Goal, require
from derive.core.goals.steps import require_replaceable, supposing


@primitive("comparing term by term")
def summed(goal: Goal, limits: Sequence[Limit], term: Form) -> Iterator[Goal]:
    """The sign of each term, where the form is the sum of the terms over the limits."""
    allowed, scope = goal.allowed, goal.scope
    require(plus(allowed, allowed) == allowed, "terms of both signs may cancel")
    require(allowed & ZERO or is_filled(limits, scope), "the sum may be empty")
    yield Goal(term, allowed, scope.within(limits))
    require_ranges(goal, limits)
    require_values(goal, term, limits=limits)
    require_equal(goal.form, Sum.over(limits, term, scope), scope)


@primitive("induction", theorems=("induction",))
def induction(goal: Goal, size: Atom, n: Variable, start: Form, by_steps: bool) -> Iterator[Goal]:
    """The goal with ``start`` for ``size``; and with ``n + 1``, given it with ``n``.

    If ``by_steps``, the second subgoal is instead the sign of the change from ``n`` to ``n + 1``.
    The facts stay about the size itself, so the form must have a value at all smaller sizes.
    """
    scope, limits = goal.scope, [(n, start, size.form)]
    require_replaceable(size)
    require_ranges(goal, limits)
    require(scope.shows(size.form - start, NONNEG), "the size may be below the start")
    general = substitute(goal.form, {size: n.form}, scope.within(limits))
    require_values(goal, general, limits=limits)
    yield Goal(substitute(general, {n: start}, scope), goal.allowed, scope)
    before = scope.within([(n, start, size.form - 1)])
    following = substitute(general, {n: n.form + 1}, before)
    if by_steps:
        require(plus(goal.allowed, goal.allowed | ZERO) == goal.allowed, "steps may cancel")
        yield Goal(following - general, goal.allowed | ZERO, before)
    else:
        for assumed in supposing(before, general, goal.allowed):
            yield Goal(following, goal.allowed, assumed)
