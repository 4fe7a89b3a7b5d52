"""The value of a limit, or that it has none."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy as sp

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.logic import tautology
from derive.core.notation import defined, implies, opposite
from derive.core.series import rules
from derive.core.series.setting import NoValue
from derive.core.terms import ZERO, Term, node
from derive.core.theorem import Theorem, assumed
from derive.core.theorems import cite
from derive.core.theorems.limits import diverging
from derive.tactics.limits.asking import asker, setting_of, supplied
from derive.tactics.limits.nearby import both, with_closed_forms
from derive.tactics.limits.writing import formula, written
from derive.tactics.prover import Prover
from derive.tactics.splits import Cases, Excluded, Found, by_cases, joined, leaves, throughout

_NOTE = "the leading term of the series"


def outcome(prover: Prover, limit: Term) -> Theorem:
    """``limit == value``, ``infinite(limit)`` or ``~defined(limit)``. May raise ``Split``."""

    def work(case: Prover) -> Theorem:
        try:
            found = rules.limit_of(setting_of(case), limit)
        except NoValue:
            value = node("undefined")
        else:
            value = written(case, found)
        return logic.noted(rules.tends(case.facts, limit, value, asker(case)), _NOTE)

    return supplied(prover, work)


def outcomes(prover: Prover, limit: Term) -> Found:
    """``outcome``, in each case."""
    return by_cases(lambda case: outcome(case, limit), prover, limit)


def extended_value(prover: Prover, limit: Term) -> tuple[sp.Expr, list[Term]]:
    """The limit in SymPy, where it may be infinite, and what that needs. It is a proposal."""
    closed, sameness = with_closed_forms(prover, limit)
    inside = prover.requiring(*sameness)
    try:
        found = outcomes(inside, closed)
    except GaveUp:  # Another resolver may know it, as it does a limit of partial sums.
        closed, sameness = prover.rewritten(limit)
        if closed.op == "limit":
            raise
        return prover.session.write(closed), sorted(
            assumed(sameness) - assumed(prover.facts), key=repr
        )
    if (answer := _answer(found, inside, closed)) is None:
        failures = (leaf for leaf in leaves(found) if isinstance(leaf, Excluded))
        raise next(failures, Excluded("it has a value only for special values of its parameters"))
    return answer[0], sorted({*answer[1], *assumed(sameness)} - assumed(prover.facts), key=repr)


def _answer(found: Found, prover: Prover, limit: Term) -> tuple[sp.Expr, list[Term]] | None:
    """One formula for all the cases that have a value, finite or not, and what it needs."""
    theorems = (leaf for leaf in leaves(found) if isinstance(leaf, Theorem))
    if (infinite := next((t for t in theorems if t.statement.op == "infinite"), None)) is None:
        if (equation := joined(found, prover, limit, generic=True)) is None:
            return None
        needed = equation.assumptions - assumed(prover.facts)
        return prover.session.write(equation.statement.args[1]), [*needed]
    if not isinstance(found, Cases):
        return infinite.statement.data * sp.oo, [*infinite.assumptions - assumed(prover.facts)]
    branches, needs = [], []
    for fact, part in found.found.items():
        if (answer := _answer(part, prover.assuming(fact), limit)) is None:
            needs.append(opposite(fact))
        else:
            branches.append((answer[0], prover.session.write(fact)))
            needs += [implies(fact, need) for need in answer[1]]
    return sp.Piecewise(*branches[:-1], (branches[-1][0], True)), needs


def why_none(prover: Prover, limit: Term, show: Callable[[Any], str]) -> str | None:
    """Why a limit is neither a number nor infinite, if that is so in every case."""
    limit, sameness = with_closed_forms(prover, limit)
    reasons: list[str | None] = []

    def work(case: Prover) -> Any:
        try:
            rules.limit_of(setting_of(case), limit)
            reasons.append(None)
        except NoValue as missing:
            reason, *sides = missing.args
            values = [show(formula(case, value)) for value in sides]
            reasons.append(
                "the limit is {} from the right and {} from the left".format(*values)
                if sides
                else reason
            )

    found = by_cases(lambda case: supplied(case, work), prover, limit)
    required = assumed(sameness) - assumed((*prover.facts, *prover.granted))
    certain = not required and all(leaf is None for leaf in leaves(found)) and all(reasons)
    return reasons[0] if certain else None


def resolve(prover: Prover, limit: Term) -> Theorem | None:
    """The limit in one formula, unless it is infinite in some case."""
    new, sameness = with_closed_forms(prover, limit)
    prover = prover.requiring(*sameness)
    with prover.attempt():
        found = outcomes(prover, new)
        theorems = [leaf for leaf in leaves(found) if isinstance(leaf, Theorem)]
        finite = all(theorem.statement.op != "infinite" for theorem in theorems)
        if finite and (equation := joined(found, prover, new, generic=True)):
            return both(sameness[0], equation) if sameness else equation
    return next(iter(sameness), None)


def is_infinite(prover: Prover, statement: Term) -> Theorem | None:
    if statement.op != "infinite" or statement.args[0].op != "limit":
        return None
    new, sameness = with_closed_forms(prover, statement)
    prover = prover.requiring(*sameness)
    found = outcomes(prover, new.args[0])
    shown = throughout(found, prover, new, lambda _, t: t if t.statement is new else None)
    return tautology((shown, *sameness), statement)


def has_no_value(prover: Prover, statement: Term) -> Theorem | None:
    denied = statement.args[0] if statement.op == "not" else statement
    if denied is statement or denied.op != "defined" or denied.args[0].op != "limit":
        return None
    limit, sameness = with_closed_forms(prover, denied.args[0])
    prover, goal = prover.requiring(*sameness), ~defined(limit)

    def show(case: Prover, theorem: Theorem) -> Theorem | None:
        if theorem.statement.op == "infinite":
            return not_finite(theorem)
        return theorem if theorem.statement is goal else None

    shown = throughout(outcomes(prover, limit), prover, goal, show)
    return tautology((shown, *sameness, logic.congruence(denied, goal.args[0])), statement)


def not_finite(infinite: Theorem) -> Theorem:
    """``~defined(a)``, from ``infinite(a)``."""
    [a] = infinite.statement.args
    return tautology((infinite, cite(diverging.name, (a,))), ~defined(a))


def is_nonnegative(prover: Prover, statement: Term) -> Theorem | None:
    """That a limit which exists is not negative, since its body is not."""
    if statement.op not in (">=", "<="):
        return None
    limit, bound = statement.args if statement.op == ">=" else statement.args[::-1]
    if limit.op != "limit" or bound is not ZERO or prover.prove(~defined(limit)):
        return None
    theorem = prover.detach(rules.nonnegative(limit), [prover.exists(limit)])
    return prover.knowing(theorem).sees(statement)
