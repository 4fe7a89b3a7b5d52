"""An outcome is a theorem that a term equals a value, is infinite, or has no value."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from derive.core.budget import GaveUp, Refused, obstacles_ignored
from derive.core.domain import conditions
from derive.core.logic import tautology
from derive.core.notation import defined, equal
from derive.core.terms import TRUE, Term, Value, as_term, node
from derive.core.theorem import Theorem
from derive.core.theorems import Classical, cite, totals
from derive.tactics.limits.values import not_finite
from derive.tactics.prover import SIDE_DEPTH, Prover
from derive.tactics.splits import continued, need, sides_defined, value_of

_NO_VALUE = node("undefined")


def is_total(term: Term) -> bool:
    """Whether the term is an integral, or a sum or a product without end."""
    endless = term.op in ("sum", "product") and any(end.op == "infinity" for end in term.args)
    return endless or term.op == "integral"


def parts_of(statement: Term) -> tuple[Term, ...]:
    return statement.args if statement.op == "and" else (statement,)


def value(outcome: Theorem) -> Term:
    """The outcome's value, as a theorem takes it."""
    return value_of(outcome) or _NO_VALUE


def consequences(prover: Prover, outcome: Theorem) -> list[Theorem]:
    """The outcome, and whether its term therefore has a value."""
    statement = outcome.statement
    if statement.op == "==":
        return [outcome, sides_defined(prover, outcome)[0]]
    if statement.op != "infinite":
        return [outcome]
    return [outcome, not_finite(outcome)]


def outcome_of(prover: Prover, term: Term, law: Theorem, *parts: Theorem) -> Theorem:
    """The outcome for ``term`` that a theorem gives, from the outcomes of its parts."""
    premises = (*(fact for part in parts for fact in consequences(prover, part)), law)
    infinities = (node("infinite", term, data=sign) for sign in (1, -1))
    values = (c for c in _conclusions(law.statement) if c.op == "==" and c.args[0] is term)
    for statement in (*values, *infinities, ~defined(term)):
        with suppress(Refused):
            return tautology(premises, statement)
    raise GaveUp("the parts diverge, and may cancel")


def _conclusions(statement: Term) -> list[Term]:
    if statement.op == "implies":
        return _conclusions(statement.args[1])
    if statement.op == "and":
        return [found for part in statement.args for found in _conclusions(part)]
    return [statement]


def need_values(prover: Prover, *terms: Term, apart_from: Term = TRUE) -> None:
    """Go on only where the terms have values, as far as that does not depend on one variable."""
    for term in terms:
        for condition in conditions(term) if term.op != "infinity" else ():
            if condition.opaque or apart_from in condition.fact.free or prover.meets(condition):
                continue
            if not prover.condition(condition, 1):
                need(prover, *condition.usual or [condition.fact])


def everywhere(prover: Prover, statement: Term, x: Term) -> Theorem:
    """A statement about all values, with more of the work than a side question gets."""
    body = statement.args[0](x)
    guard, fact = body.args if body.op == "implies" else (TRUE, body)
    theorem = None
    with prover.budget.share(0.5):
        theorem = prover.assuming(guard).prove_fully(fact, SIDE_DEPTH)
    if theorem is None or any(x in fact.free for fact in theorem.assumptions - {guard}):
        raise GaveUp("a hypothesis of a theorem could not be shown throughout the range")
    return prover.every([x], guard, theorem)


def applied(
    prover: Prover, x: Term, entry: Classical, *values: Value, using: Sequence[Theorem] = ()
) -> Theorem:
    """``prover.by``, where what must hold throughout a range is proved of the variable ``x``."""
    implication = cite(entry.name, tuple(map(as_term, values)))
    given = {theorem.statement for theorem in using}
    needs = (need for need in parts_of(implication.statement.args[0]) if need not in given)
    general = [everywhere(prover, need, x) for need in needs if need.op == "forall"]
    return prover.detach(implication, [*using, *general])


def scaled(prover: Prover, equation: Theorem, weight: Term) -> Theorem:
    """The total of a multiple of a body, from the total of the body."""
    whole, found = equation.statement.args
    if weight is as_term(1):
        return equation
    f, low, high = whole.args
    return prover.by(totals.multiple, f, weight, low, high, found, using=[equation])


def added(prover: Prover, outcomes: Sequence[Theorem]) -> Theorem:
    """The outcome for the sum of some bodies over one range."""
    result, *others = outcomes
    for other in others:
        (f, low, high), g = subject(result).args, subject(other).args[0]
        law = prover.by(totals.added, f, g, low, high, value(result), value(other))
        result = outcome_of(prover, _conclusions(law.statement)[0].args[0], law, result, other)
    return result


def subject(outcome: Theorem) -> Term:
    """The term that an outcome is about."""
    term = outcome.statement.args[0]
    return term.args[0] if term.op == "defined" else term


def simplified(prover: Prover, equation: Theorem) -> Theorem:
    """The equation with its right side worked out, if that can be done."""
    found = value(equation)
    with obstacles_ignored():
        if prover.has_work(found):
            valued = prover.granting(sides_defined(prover, equation)[1])
            equation = continued(equation, valued.resolved(found)[1])
            found = value(equation)
        if not prover.has_work(found) and (
            plain := prover.prove(equal(found, prover.normal(found)), 0)
        ):
            return continued(equation, plain)
    return equation
