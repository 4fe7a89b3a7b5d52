"""The rules of logic and of arithmetic."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_

from derive.core.algebra.bits import NONZERO, POS, ZERO, plus, times
from derive.core.algebra.change import Change, substitute
from derive.core.algebra.clauses import Literal
from derive.core.algebra.forms import Atom, Form, product, total
from derive.core.algebra.leaves import Variable
from derive.core.algebra.matrices import Factor
from derive.core.algebra.quotients import Exponential, Polynomial, Radical, raised
from derive.core.algebra.scope import Contradiction, Scope
from derive.core.algebra.sums import Binder
from derive.core.goals.conditions import require_equal, require_ranges, require_values
from derive.core.goals.evidence import primitive
from derive.core.goals.goal import Goal, require


def supposing(scope: Scope, form: Form, signs: int, refresh: bool = False) -> Iterator[Scope]:
    """The scope with one more fact, unless no point can meet them all."""
    try:
        narrower = scope.assuming(form, signs)
        narrower = narrower.refreshed() if refresh else narrower
    except Contradiction:
        return
    yield narrower


def _in_each(goal: Goal, literals: Iterable[Literal]) -> Iterator[Goal]:
    for form, signs in literals:
        for scope in supposing(goal.scope, form, signs, refresh=True):
            yield Goal(goal.form, goal.allowed, scope)


@primitive("by cases")
def cases(goal: Goal, form: Form, signs: Sequence[int]) -> Iterator[Goal]:
    """The goal, for each of some sets of signs that a form may have."""
    require(goal.scope.shows(form, reduce(or_, signs, 0)), "the cases leave one out")
    require_values(goal, form)
    yield from _in_each(goal, ((form, case) for case in signs))


@primitive("a hypothesis")
def instance(goal: Goal, place: int) -> Iterator[Goal]:
    """The goal, under each alternative of one instance of a hypothesis that bears on it."""
    yield from _in_each(goal, goal.scope.instances(goal.form)[place])


@primitive()
def lemmas(goal: Goal, literals: Sequence[Literal]) -> Iterator[Goal]:
    """Each lemma, and then the goal given them all."""
    yield from (Goal(form, signs, goal.scope) for form, signs in literals)
    require_values(goal, *(form for form, _ in literals))
    scopes = [goal.scope]
    for literal in literals:
        scopes = [narrower for scope in scopes for narrower in supposing(scope, *literal)]
    yield from (Goal(goal.form, goal.allowed, scope) for scope in scopes)


@primitive()
def added(goal: Goal, rest_signs: int, parts: Sequence[Literal]) -> Iterator[Goal]:
    """The sign of the form less some parts, and then that of each part."""
    possible = reduce(plus, (signs for _, signs in parts), rest_signs)
    require(not possible & ~goal.allowed, "the sum may have another sign")
    yield Goal(goal.form - total(form for form, _ in parts), rest_signs, goal.scope)
    yield from (Goal(form, signs, goal.scope) for form, signs in parts)
    require_values(goal, *(form for form, _ in parts))


@primitive()
def multiplied(goal: Goal, factors: Sequence[tuple[Form, int, int]]) -> Iterator[Goal]:
    """The sign of each base, where the form is a product of ``(base, whole exponent, signs)``."""
    found = POS
    for base, exponent, signs in factors:
        require(type(exponent) is int and exponent, "an exponent is 0 or not whole")
        yield Goal(base, signs, goal.scope)
        possible = signs if exponent > 0 else signs & NONZERO
        found = times(found, possible if exponent % 2 else possible & ZERO | POS)
    require(not found & ~goal.allowed, "the product may have another sign")
    powers = [raised(base, exponent) for base, exponent, _ in factors]
    require_equal(goal.form, product(powers), goal.scope)
    require_values(goal, *powers, *(base for base, _, _ in factors))


def require_replaceable(atom: Atom) -> None:
    """The atom stands for one number, and has only whole powers."""
    other = isinstance(atom, Factor | Exponential | Radical | Polynomial)
    array = isinstance(atom, Variable) and atom.is_array
    require(isinstance(atom, Atom) and not other and not array, "the atom cannot be replaced")


@primitive()
def replaced(goal: Goal, atom: Atom, value: Form) -> Iterator[Goal]:
    """That an atom has a value, and the goal with that value in its place."""
    require_replaceable(atom)
    yield Goal(atom.form - value, ZERO, goal.scope)
    require_values(goal, atom.form, value)
    yield Goal(substitute(goal.form, {atom: value}, goal.scope), goal.allowed, goal.scope)


@primitive("equal arguments")
def equal_arguments(goal: Goal, a: Atom, b: Atom, indices: Sequence[Variable]) -> Iterator[Goal]:
    """``a − b`` is 0 if the two have equal arguments; or equal terms, at new indices."""
    alike = (type(a), a.data, len(a.args)) == (type(b), b.data, len(b.args))
    require(alike and a != b and goal.allowed & ZERO, "the atoms are not alike")
    require(goal.form == a.form - b.form, "the goal is not about these atoms")
    if not (isinstance(a, Binder) and isinstance(b, Binder)):
        yield from (Goal(x - y, ZERO, goal.scope) for x, y in zip(a.args, b.args, strict=True))
        return
    require(a.args[1:] == b.args[1:], "the ranges differ")
    limits = [(index, *limit[1:]) for index, limit in zip(indices, a.limits, strict=True)]
    require_ranges(goal, limits)
    same = Change(goal.scope, {})
    yield Goal(a.body(limits, same) - b.body(limits, same), ZERO, goal.scope.within(limits))


@primitive("writing out entries")
def in_entries(goal: Goal) -> Iterator[Goal]:
    """The goal, with matrices written in entries and sums of known length in terms."""
    yield Goal(goal.form, goal.allowed, goal.scope.reworked(explicit=True))


@primitive("splitting ranges")
def split(goal: Goal, cuts: tuple[Form, ...]) -> Iterator[Goal]:
    """The goal and its facts, with every range split at the cuts that lie in it."""
    require(all(cut.is_integer for cut in cuts), "a cut is not whole")
    require_values(goal, *cuts)
    scope = goal.scope.reworked(cuts=cuts)
    yield Goal(scope.reduce(scope.reduce(goal.form)), goal.allowed, scope.having(cuts=()))
