"""Closed forms, and divergence, in all cases of the parameters."""

from __future__ import annotations

from functools import lru_cache

from derive.core.budget import GaveUp, OutOfWork, obstacles_ignored
from derive.core.infinities import extended
from derive.core.logic import discharge, noted, tautology
from derive.core.notation import defined
from derive.core.terms import Term, node
from derive.core.theorem import Theorem, assumed
from derive.tactics.prover import Prover
from derive.tactics.splits import Found, by_cases, joined, leaves, throughout, value_of
from derive.tactics.totals.evaluation import evaluated
from derive.tactics.totals.outcomes import consequences, is_total
from derive.tactics.totals.slopes import as_limit, endless

_LISTED = 8  # The algebra writes out a sum of no more terms than this.


def in_one_case(prover: Prover, term: Term) -> Theorem:
    """The outcome for a total, or for a limit of partial totals. May raise ``Split``."""
    whole = endless(term) if term.op == "limit" else term
    if whole is None:
        raise GaveUp("it is no limit of partial sums")
    outcome = noted(evaluated(prover, whole), f"evaluating the {whole.op}")
    return outcome if whole is term else as_limit(prover, term, outcome)


def found_for(prover: Prover, term: Term) -> Found:
    """The outcome in each case. What was found from the same facts about it is used again."""
    relevant = frozenset(t for t in prover.facts if not t.statement.free.isdisjoint(term.free))
    earlier = prover.session.memo.setdefault(("totals", term), [])
    allowed = assumed((*prover.facts, *prover.granted))
    found = next((f for facts, needs, f in earlier if facts == relevant and needs <= allowed), None)
    if found is None:
        try:
            found = by_cases(lambda case: in_one_case(case, term), prover, term)
        except OutOfWork:
            raise
        except GaveUp as failure:
            earlier.append((relevant, frozenset(), failure))
            raise
        earlier.append((relevant, assumed(prover.facts), found))
    if isinstance(found, GaveUp):
        raise GaveUp(*found.args)
    return found


def closed_form(prover: Prover, term: Term) -> Theorem | None:
    """``term == value``, where it converges."""
    if not (term.op == "sum" or is_total(term) or (term.op == "limit" and endless(term))):
        return None
    equation = joined(found_for(prover, term), prover, term)
    return equation and _as_given(prover, equation)


def _as_given(prover: Prover, equation: Theorem) -> Theorem:
    """The equation without the conditions that follow from a hypothesis about the total."""
    term = equation.statement.args[0]
    required = sorted(equation.assumptions - assumed((*prover.facts, *prover.granted)), key=repr)
    if not required or defined(term) in (exists := prover.exists(term)).assumptions:
        return equation
    for fact in required:
        lemma = prover.knowing(exists).prove(fact, 1)
        if not lemma and (absent := prover.assuming(~fact).prove(~exists.statement)):
            lemma = tautology((exists, discharge(~fact, absent)), fact)
        if lemma:
            equation = tautology((lemma, discharge(fact, equation)), equation.statement)
    return equation


def divergence(prover: Prover, term: Term) -> set[int]:
    """How a total diverges in each case: to ∞, to −∞, or (0) in some way. Empty unless it does."""
    with prover.budget.share(0.5), obstacles_ignored():
        found = list(leaves(found_for(prover, term))) if is_total(term) else []
        if all(isinstance(leaf, Theorem) and not value_of(leaf) for leaf in found):
            return {leaf.statement.data or 0 for leaf in found}  # type: ignore[union-attr]
    return set()


def infinity_of(prover: Prover, term: Term) -> int:
    """The sign of the infinity that a term surely diverges to, or else 0."""
    for sign in (1, -1) if term.sort.kind == "number" and prover.has_work(term) else ():
        theorem = prover.prove(node("infinite", term, data=sign))
        if theorem and theorem.assumptions <= assumed(prover.facts):
            return sign
    return 0


@lru_cache(maxsize=1 << 12)
def counts(term: Term) -> bool:
    """Whether the term has a sum of binomial coefficients or factorials."""
    if "sum" not in term.ops or "call" not in term.ops:
        return False
    return (term.op == "sum" and _has_factorial(term.args[0])) or any(map(counts, term.args))


def _has_factorial(term: Term) -> bool:
    own = term.op == "call" and term.data in ("binomial", "factorial") and term.loose
    return bool(own) or ("call" in term.ops and any(map(_has_factorial, term.args)))


def finite_sum(prover: Prover, term: Term) -> Theorem | None:
    if term.sort.shape or not _has_factorial(term.args[0]):
        return None
    length = prover.scope.read(term.args[2] - term.args[1] + 1).constant
    return closed_form(prover, term) if length is None or length > _LISTED else None


def diverging(prover: Prover, statement: Term) -> Theorem | None:
    """That a total is infinite, or has no value."""
    about = statement.args[0] if statement.op == "not" else statement
    if about.op != ("defined" if statement.op == "not" else "infinite"):
        return None
    term = about.args[0]
    if statement.op == "infinite" and term.op in ("add", "multiply"):
        return _with_infinite_part(prover, statement)
    if not (is_total(term) or (term.op == "limit" and endless(term))):
        return None

    def show(case: Prover, outcome: Theorem) -> Theorem | None:
        return next((t for t in consequences(case, outcome) if t.statement is statement), None)

    # The cases that gave it a closed form may already cover this one.
    for _, needed, found in prover.session.memo.get(("totals", term), ()):
        if needed <= assumed(prover.facts):
            with obstacles_ignored():
                return throughout(found, prover, statement, show)
    return throughout(found_for(prover, term), prover, statement, show)


def _with_infinite_part(prover: Prover, statement: Term) -> Theorem | None:
    for place, part in enumerate(statement.args[0].args):
        for sign in (1, -1) if prover.has_work(part) else ():
            if infinite := prover.prove(node("infinite", part, data=sign)):
                return prover.detach(extended(statement, place, sign), [infinite])
    return None
