"""Theorems about what a function does near a point.

From one side, a limit exists only if the body has a value at all points near enough. A limit from
both sides is their common limit, but a side on which the body has no value at all is left out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from math import floor, inf
from typing import Any

from derive.core.algebra.bits import NONZERO, ZERO
from derive.core.algebra.forms import Form
from derive.core.budget import GaveUp, obstacles_ignored
from derive.core.domain import conditions, smoothness
from derive.core.hypotheses import known_from
from derive.core.logic import fits
from derive.core.notation import all_of, defined, equal, implies, same
from derive.core.questions import Asker
from derive.core.series.arithmetic import Imprecise
from derive.core.series.expansion import TAYLOR, Answer, Expansion, refining
from derive.core.series.scales import Exponent, Scale, exponent
from derive.core.series.setting import NoValue, Setting
from derive.core.sorts import DERIVATIVES, INTEGER, REAL
from derive.core.terms import TRUE, Term, abstract, as_term, node, opened
from derive.core.theorem import Inference, Theorem, assumed, check, rule

MAX_ORDER = 100
COMPARISON = "the comparison test"


class Excess(GaveUp):
    """Along ``path``, the error of an approximation has a term that is not shown to vanish."""

    def __init__(self, coefficient: Form, order: Exponent, t: Term, path: list[Term]) -> None:
        super().__init__("the error is not shown to be of that order")
        self.coefficient, self.order, self.t, self.path = coefficient, order, t, path


def _setting(facts: tuple[Theorem, ...], ask: Asker) -> Setting:
    check(type(ask) is Asker, "only evidence can answer a goal")
    if (known := known_from([fact.statement for fact in facts])) is None:
        raise GaveUp("the case is impossible")
    return Setting(known, ask)


def _found(facts: tuple[Theorem, ...], statement: Term, setting: Setting) -> Inference:
    return Inference(assumed(facts), statement, tuple(sorted(setting.cited)))


def _sides(term: Term) -> tuple[int, ...]:
    """The sides from which a ``limit`` or an ``eventually`` comes to its point."""
    check(term.data in (-1, 0, 1), "there is no such side")
    return (term.data,) if term.data or term.args[1].op == "infinity" else (1, -1)


def approach(
    read: Callable[[Expansion, Term], Answer],
    setting: Setting,
    function: Term,
    point: Term,
    side: int,
) -> Answer:
    """What ``read`` makes of the body of a function, as its variable tends to the point."""
    endless, (sort, *others) = point.op == "infinity", function.sort.arguments
    check(not others and sort.kind == "number", "the variable must be one number")
    check(endless or not sort.whole, "a whole number can tend only to infinity")
    if not endless:
        setting.value(point)
    x = setting.unused(sort, function, point)
    body = function(point.data * x if endless else point + side * x)
    return refining(lambda series: read(series, body), setting, x, endless)


def limit_of(setting: Setting, limit: Term) -> Any:
    """The value of a limit, as a form or ``±inf``. Raises ``NoValue`` if it has none."""
    values, (function, point) = [], limit.args
    for side in _sides(limit):
        with suppress(NoValue):
            values.append(
                approach(lambda s, u: s.limit(s.of(u))[0], setting, function, point, side)
            )
    if not values:
        raise NoValue("the formula is not defined near the point")
    right, left = values[0], values[-1]
    finite = isinstance(right, Form) and isinstance(left, Form)
    if right != left and not (finite and setting.which(right - left, NONZERO, ZERO) == ZERO):
        raise NoValue("the limit from the right is not that from the left", right, left)
    return right


@rule
def tends(facts: tuple[Theorem, ...], limit: Term, value: Term, ask: Asker) -> Inference:
    """That a limit is a number or an infinity, or has no finite value if that is ``undefined``."""
    check(limit.op == "limit" and value.sort.kind in ("number", "infinity"), "it is no limit")
    setting, found = _setting(facts, ask), None
    with suppress(NoValue):
        found = limit_of(setting, limit)
    if value.op == "undefined":
        check(not isinstance(found, Form), "the limit has a value")
        return _found(facts, ~defined(limit), setting)
    if value.op == "infinity":
        check(found == value.data * inf, "the limit is not that infinity")
        return _found(facts, node("infinite", limit, data=value.data), setting)
    agrees = isinstance(found, Form) and setting.shows(found - setting.value(value), ZERO)
    check(agrees, "the limit is not shown to have that value")
    return _found(facts, equal(limit, value), setting)


@rule
def eventually(facts: tuple[Theorem, ...], statement: Term, ask: Asker) -> Inference:
    """That comparisons, or their combination, hold at all points near enough to one."""
    check(statement.op == "eventually", "it is not about the points near one")
    setting, (fact, point) = _setting(facts, ask), statement.args
    holds = (approach(Expansion.true, setting, fact, point, side) for side in _sides(statement))
    check(all(holds), "it is false near the point")
    return _found(facts, statement, setting)


def rays(setting: Setting, statement: Term) -> tuple[Term, list[list[Term]], bool]:
    """For a ``negligible``: a variable t, the paths in it that settle it, and whether it is smooth.

    A smooth error is of some order if it is so along every ray from the point.
    """
    error, guard, _, *point = statement.args
    t = setting.unused(REAL, statement)
    if error.sort.arguments != (REAL,):
        setting.need(smoothness(error, point))
        setting.cited.add(TAYLOR)
        directions: list[Term] = []
        for sort in error.sort.arguments:
            directions.append(setting.unused(sort, statement, t, *directions))
        return t, [[a + t * d for a, d in zip(point, directions, strict=True)]], True
    right, left = t if point[0] is as_term(0) else point[0] + t, point[0] - t
    with obstacles_ignored():
        setting.need(smoothness(error, point))
        return t, [[right]], True
    return t, [[x] for x in (right, left) if not _is_barred(setting, t, guard(x))], False


def _is_barred(setting: Setting, t: Term, guard: Term) -> bool:
    for fact in guard.args if guard.op == "and" else [guard]:
        with obstacles_ignored():
            if not refining(partial(Expansion.true, fact=fact), setting, t):
                return True
    return False


def small(setting: Setting, t: Term, path: list[Term], error: Term, power: Term) -> None:
    """Return only if the error is ``o(t**power)`` along the path."""
    order = exponent([(1, setting.value(power))], setting)
    size = 1 if isinstance(order, Scale) else max(floor(order), 0) + 1
    check(size <= MAX_ORDER + 1, f"orders above {MAX_ORDER} are not checked")

    def read(series: Expansion) -> None:
        found = series.of(error(*path))
        for degree, coefficient in found.terms:
            if degree > order:
                return
            if not setting.shows(coefficient, ZERO):
                raise Excess(coefficient, degree, t, path)
        if not found.error > order:
            raise Imprecise

    refining(read, setting, t, sizes=(size, size + 2, 2 * size + 6))


@rule
def negligible(facts: tuple[Theorem, ...], statement: Term, ask: Asker) -> Inference:
    """That an error is of some order, provided that it vanishes at the point itself."""
    check(statement.op == "negligible", "it is no order of approximation")
    (error, guard, power, *point), setting = statement.args, _setting(facts, ask)
    sorts = error.sort.arguments
    check(sorts == guard.sort.arguments and len(sorts) == len(point), "the variables differ")
    check(all(map(fits, point, sorts)) and INTEGER not in sorts, "a coordinate has the wrong sort")
    setting.need(condition for a in point for condition in conditions(a))
    (t, paths, smooth), valued = rays(setting, statement), False
    for path in paths:
        with suppress(NoValue):
            small(setting, t, path, error, power)
            valued = True
    if not valued:
        raise NoValue("the two sides are not both defined near the point")
    there = (
        TRUE if smooth else implies(guard(*point) & defined(error(*point)), equal(error(*point), 0))
    )
    return _found(facts, implies(there, statement), setting)


@rule
def locally(old: Term, function: Term, near: Term) -> Inference:
    """A limit, a derivative or an ``eventually`` looks at its function only near the point.

    So it may have another ``function``, that is the same where ``near`` holds. The same goes for a
    limit's being infinite.
    """
    term = old.args[0] if old.op == "infinite" else old
    check(term.op in ("limit", "eventually", *DERIVATIVES), "it is not about the points near one")
    own, *rest = term.args
    check(own.sort.arguments == function.sort.arguments == near.sort.arguments, "the sorts differ")
    new = Term(term.op, (function, *rest), term.data)
    new = Term(old.op, (new,), old.data) if old is not term else new
    variables, guard = opened(near, old, function)
    alike = implies(guard, same(own(*variables), function(*variables)))
    needs = [node("forall", abstract(variables, alike))]
    if term.op in DERIVATIVES:
        needs += around(guard, variables, rest[: len(variables)])
    else:
        needs.append(node("eventually", near, rest[0], data=term.data))
    return Inference(frozenset(), node("implies", all_of(needs), same(old, new)))


def around(guard: Term, variables: Sequence[Term], point: Sequence[Term]) -> Iterator[Term]:
    """A strict comparison of smooth terms that holds at a point holds around it."""
    for fact in guard.args if guard.op == "and" else [guard]:
        check(fact.op in ("<", ">", "!=", "invertible"), "it may hold at the point alone")
        for side in fact.args:
            needed = smoothness(abstract(variables, side), point)
            yield from (all_of(condition.usual or [condition.fact]) for condition in needed)
        yield abstract(variables, fact)(*point)


@rule
def nonnegative(limit: Term) -> Inference:
    """A limit of values that are not negative is not negative."""
    check(limit.op == "limit", "it is no limit")
    variables, body = opened(limit.args[0])
    near = abstract(variables, implies(defined(body), body >= 0))
    needs = defined(limit) & node("eventually", near, limit.args[1], data=limit.data)
    return Inference(frozenset(), node("implies", needs, limit >= 0), (COMPARISON,))
