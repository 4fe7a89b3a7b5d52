"""Chooses the conditions of definedness that a proof assumes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from derive.core import logic
from derive.core.domain import Condition, is_analytic
from derive.core.notation import all_of, opposite
from derive.core.sorts import COMPARISONS, REAL
from derive.core.terms import TRUE, Term, abstract, node, opened, substitute
from derive.core.theorem import Theorem, assumed
from derive.tactics.prover import Prover

_MAX_JOINS = 6


def defining(prover: Prover, needed: Iterable[Condition]) -> tuple[Prover, list[Term]]:
    """The prover that meets the conditions, and what it had to assume for them.

    That a limit, an integral or a mean exists is only granted, since its closed form may show it.
    """
    facts: list[Term] = []
    for condition in needed:
        if prover.meets(condition):
            continue
        if condition.opaque:
            prover = prover.granting(logic.assume(condition.fact))
        elif theorem := _shown(prover, condition):
            prover = prover.learning(theorem)
        else:
            chosen = _least(prover, condition)
            if not condition.exact and _is_resolved(prover, condition.fact, chosen):
                continue
            facts += chosen
            prover = prover.assuming(*chosen)
            if not prover.meets(condition):
                prover = prover.knowing(prover.insist(condition.fact, 1))
    return prover, facts


def _is_resolved(prover: Prover, joined: Term, apart: Iterable[Term]) -> bool:
    """Whether a derivative at a join is left to a resolver, which takes it as a limit."""
    if joined.op != "joined" or not prover.has_work(joined):
        return False
    if any(fact.op == "!=" and prover.sees(opposite(fact)) for fact in apart):
        return True
    if joined.args[0].sort.arguments != (REAL,):
        return False
    value, sameness = prover.rewritten(node("derivative", *joined.args, joined.data))
    return "derivative" not in value.ops and assumed(sameness) <= assumed(prover.facts)


def _shown(prover: Prover, condition: Condition) -> Theorem | None:
    with prover.budget.share(0.1 if condition.exact else 0.3):
        return prover.condition(condition, 0 if condition.exact else 1)
    return None


def _least(prover: Prover, condition: Condition) -> list[Term]:
    """The plainest statements that meet a condition, and that do not rule the point out."""
    usual = [fact for fact in condition.usual if not prover.sees(fact)]
    barred = (fact for fact in usual if fact.op in COMPARISONS and prover.sees(opposite(fact)))
    if not usual or (condition.exact and any(barred)):
        return [condition.fact]
    for join in list(usual) if not condition.exact and 1 < len(usual) <= _MAX_JOINS else ():
        others = [other for other in usual if other is not join]
        if others and prover.assuming(*others).prove(condition.fact, 1):
            usual = others
    return usual


def worded(prover: Prover, fact: Term) -> Term:
    """A condition without the guards that plainly hold. It implies the condition."""
    if fact.op == "implies":
        guard, rest = fact.args
        parts = guard.args if guard.op == "and" else [guard]
        left = all_of(part for part in parts if not prover.sees(part))
        return worded(prover, rest) if left is TRUE else node("implies", left, worded(prover, rest))
    if fact.op == "forall":
        variables, body = opened(fact.args[0], *prover.stated)
        if body.op == "implies":
            if (end := _at_an_end(prover, fact, variables, *body.args)) is not None:
                return end
            inner = worded(prover.assuming(body.args[0]), body.args[1])
            return node("forall", abstract(variables, node("implies", body.args[0], inner)))
    return fact


def _at_an_end(
    prover: Prover, fact: Term, indices: Sequence[Term], guard: Term, bound: Term
) -> Term | None:
    """A bound on an index throughout its range, as the bound at one end of the range."""
    if len(indices) > 1 or bound.op not in ("<", ">=") or not all(a.sort.whole for a in bound.args):
        return None
    for limit in guard.args if guard.op == "and" else ():
        if limit.op in COMPARISONS and limit.args[0] is indices[0]:
            low, high = (substitute(side, {indices[0]: limit.args[1]}) for side in bound.args)
            there = low + 1 <= high if bound.op == "<" else low >= high
            if prover.assuming(there).sees(fact):
                return there
    return None


def _subject(fact: Term) -> Term | None:
    """The term that a condition, under its guards, says to have a value."""
    while fact.op in ("implies", "forall"):
        fact = fact.args[1] if fact.op == "implies" else opened(fact.args[0])[1]
    return fact.args[0] if fact.op == "defined" else None


def is_unknown_function(fact: Term, write: Callable[[Term], Any]) -> bool:
    """Whether it says that a function which may have poles, such as ``zeta``, has a value."""
    term = _subject(fact)
    if term is None or term.op != "foreign" or term.data == "median":
        return False
    return all(arg.op != "function" for arg in term.args) and not write(term).is_real


def goes_without_saying(fact: Term, write: Callable[[Term], Any]) -> bool:
    """Whether a condition only says that a mean, or a proper integral, or the like exists."""
    term = _subject(fact)
    if term is None or is_unknown_function(fact, write):
        return False
    endless = term.op == "limit" or (is_analytic(term) and "infinity" in term.ops)
    return not endless and term.data not in ("gamma", "polygamma")
