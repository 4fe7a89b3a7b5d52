"""Closed forms under a limit or a derivative, which need hold only near the point."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, partial

from derive.core import logic
from derive.core.domain import is_analytic
from derive.core.logic import tautology
from derive.core.notation import all_of, defined, equal, implies, same, unequal
from derive.core.series import rules
from derive.core.terms import TRUE, Term, abstract, fresh, node, substitute
from derive.core.theorem import Theorem, assumed
from derive.core.theorems import cite
from derive.core.theorems.equality import sides
from derive.tactics.limits.asking import by_rule
from derive.tactics.prover import Prover
from derive.tactics.splits import by_cases, throughout

NEAR = Fraction(1, 1024)
_FOLDS = ("sum", "product")
_OPEN = ("<", ">", "!=", "invertible")


def eventually(prover: Prover, statement: Term) -> Theorem | None:
    """That something holds near a point: by series, or since it holds within a fixed distance."""
    if statement.op != "eventually":
        return None
    with prover.attempt():
        new, sameness = with_closed_forms(prover, statement)
        return tautology((by_series(prover.requiring(*sameness), new), *sameness), statement)
    x = fresh(*statement.args[0].sort.arguments)
    guards, fact = _around(x, statement), statement.args[0](x)
    if (theorem := prover.assuming(*guards).prove(fact)) is None:
        return None
    plain = node("eventually", abstract([x], TRUE), statement.args[1], data=statement.data)
    alike = replaced(prover, statement, [x], guards, tautology((theorem,), same(fact, TRUE)))
    return tautology((by_series(prover, plain), alike), statement)


def by_series(prover: Prover, statement: Term) -> Theorem:
    found = by_cases(lambda case: by_rule(case, rules.eventually, statement), prover, statement)
    return throughout(found, prover, statement, lambda case, theorem: theorem)


def _around(x: Term, term: Term) -> list[Term]:
    """That ``x`` is near the point of a limit, on its side."""
    point = term.args[1]
    if point.op == "infinity":
        return [x > 1 / NEAR if point.data > 0 else x < -1 / NEAR]
    sided = {1: [x > point, x < point + NEAR], -1: [x < point, x > point - NEAR]}
    return sided.get(term.data) or [unequal(x, point), x < point + NEAR, x > point - NEAR]


def with_closed_forms(prover: Prover, old: Term) -> tuple[Term, tuple[Theorem, ...]]:
    """Like ``Prover.rewritten``, for the body of a limit, a derivative or an ``eventually``."""
    term = old.args[0] if old.op == "infinite" else old
    expanded = term.op in ("limit", "eventually")
    if not prover.has_work(term.args[0]) and not (expanded and _has_formula(term.args[0])):
        return old, ()
    variables = [fresh(sort) for sort in term.args[0].sort.arguments]
    body = term.args[0](*variables)
    if expanded:
        _, sameness = _computed(variables[0], prover.assuming(*_around(variables[0], term)), body)
    else:
        guards = _open_facts(prover, variables, term.args[1 : 1 + len(variables)])
        _, sameness = prover.assuming(*guards).rewritten(body)
    if not sameness:
        return old, ()
    # What a closed form needs of the variable is needed only near the point.
    moving = (fact for fact in assumed(sameness) if not fact.free.isdisjoint(variables))
    theorem = replaced(prover, old, variables, sorted(moving, key=repr), *sameness)
    return other_side(theorem), (theorem,)


def _is_computed(term: Term) -> bool:
    short = term.op == "call" and term.data == "binomial" and term.args[1].op == "number"
    return short or term.op in (*_FOLDS, "derivative", "trace", "entry")


@lru_cache(maxsize=1 << 12)
def _has_formula(term: Term) -> bool:
    return _is_computed(term) or any(map(_has_formula, term.args))


def _computed(x: Term, prover: Prover, term: Term) -> tuple[Term, tuple[Theorem, ...]]:
    """``Prover.rewritten``, and the normal form of each part that has no series as it stands."""
    new, sameness = prover.rewritten(term)
    if x not in new.free or not _has_formula(new) or is_analytic(new) or new.op == "mean":
        return new, sameness
    more: tuple[Theorem, ...] = ()
    prover, last = prover.requiring(*sameness), new
    with prover.attempt():
        if _is_computed(new) and any(x in part.free for part in new.args[new.op in _FOLDS :]):
            value = prover.normal(new)
            if value is not new and (equation := prover.prove(equal(new, value), 1)):
                last, more = value, (tautology((equation,), same(new, value)),)
        else:
            last, more = prover.inside(new, partial(_computed, x))
    return last, (both(*sameness, *more),) if sameness and more else sameness or more


def other_side(sameness: Theorem) -> Term:
    """``b``, from a theorem that says ``same(a, b)``."""
    first = sameness.statement.args[0 if sameness.statement.op == "and" else 1]
    return first.args[1]


def _open_facts(prover: Prover, variables: Sequence[Term], point: Sequence[Term]) -> list[Term]:
    """The strict facts about a point, which hold around it too, as facts about ``variables``."""
    pairs = list(zip(point, variables, strict=True))
    moved = {a: x for a, x in pairs if a.op == "variable" and not a.random}
    facts = [fact for fact in prover.known.stated if fact.op in _OPEN] if prover.known else []
    found = []
    for fact in sorted((f for f in facts if not f.free.isdisjoint(moved)), key=repr):
        with prover.attempt():
            near = substitute(fact, moved)
            if all(map(prover.sees, rules.around(near, variables, point))):
                found.append(near)
    numbers = ((a, x) for a, x in pairs if a.sort.kind == "number")
    signs = ((node(op, a, 0), node(op, x, 0)) for a, x in numbers for op in "<>")
    return found + [near for there, near in signs if prover.sees(there)]


def replaced(
    prover: Prover, old: Term, variables: Sequence[Term], guards: Sequence[Term], sameness: Theorem
) -> Theorem:
    """That ``old`` is the same with another body, given ``same`` of the bodies under ``guards``."""
    guard, general = all_of(guards), sameness
    for fact in guards:
        general = logic.discharge(fact, general)
    general = tautology((general,), implies(guard, sameness.statement))
    body = abstract(variables, other_side(sameness))
    step = rules.locally(old, body, abstract(variables, guard))
    needs = step.statement.args[0].args
    lemmas = [by_series(prover, need) for need in needs if need.op == "eventually"]
    return prover.detach(step, [logic.generalise(tuple(variables), general), *lemmas], require=True)


def both(first: Theorem, second: Theorem) -> Theorem:
    """From ``same(a, b)``: ``a == c`` if ``b == c``, and ``same(a, c)`` if ``same(b, c)``."""
    if first.statement.op == "and":
        return tautology((first, second), same(first.statement.args[0].args[0], other_side(second)))
    (a, b), equation = first.statement.args[1].args, second.statement.op == "=="
    c = second.statement.args[1] if equation else other_side(second)
    steps = [logic.congruence(equal(a, b), equal(a, c)), logic.congruence(defined(b), defined(c))]
    steps += [cite(sides.name, (b, c))] * equation
    return tautology((first, second, *steps), equal(a, c) if equation else same(a, c))
