"""The search for a proof of a whole claim."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.claims import definedness
from derive.core.notation import defined
from derive.core.proof import Proof
from derive.core.terms import Term
from derive.core.theorem import Theorem, assumed
from derive.tactics.chaining import chained, usable
from derive.tactics.chance.laws import are_stated
from derive.tactics.definedness import defining
from derive.tactics.prover import Prover
from derive.tactics.totals.resolvers import divergence


def prove(
    prover: Prover, given: tuple[Term, ...], goal: Term, depth: int, lemmas: Sequence[Proof] = ()
) -> Proof | None:
    """A proof of the goal, by a prover that assumes ``given``. May raise ``GaveUp``."""
    steps = usable(lemmas, given)
    if steps and (theorem := chained(prover, goal, steps)):
        return Proof(given, (theorem,))
    prover, _ = defining(reduce(Prover.learning, steps, prover), definedness(goal))
    theorem = _with_guards_met(prover, given).prove_fully(goal, depth)
    if theorem is None:
        return None
    existing = (f.args[0] for f in theorem.assumptions if f.op == "defined")
    if any(_never_exists(prover, term) for term in sorted(existing, key=repr)):
        raise GaveUp("a limit, an integral, a series or a mean in it does not exist")
    return Proof(given, (theorem, *_necessary(prover, theorem)))


def _with_guards_met(prover: Prover, given: tuple[Term, ...]) -> Prover:
    """A hypothesis may speak of a term only where it has a value, as the claim's own terms have."""
    if not any({"forall", "defined"} <= fact.ops for fact in given):
        return prover
    return prover.knowing(*(fact for fact in prover.granted if fact.statement.op == "defined"))


def _never_exists(prover: Prover, term: Term) -> bool:
    """Whether the term has a value nowhere, so that anything at all would hold where it has."""
    if term.op != "limit" and not (term.op == "mean" and are_stated(prover)):
        return bool(divergence(prover, term))
    with prover.attempt():
        if theorem := prover.prove(~defined(term)):
            return theorem.assumptions <= assumed((*prover.facts, *prover.granted))
    return False


def _necessary(prover: Prover, theorem: Theorem) -> list[Theorem]:
    """That what a tactic required follows from the claim's being defined, where it does."""
    fair = assumed((*prover.facts, *prover.granted))
    required = sorted(theorem.assumptions - fair, key=repr)
    lemmas: list[Theorem] = []
    # One may have a meaning, or be provable, only once another holds.
    for fact in [*required, *required[:-1]]:
        if fact not in prover.stated and (lemma := _by_existence(prover, fact, fair)):
            prover, lemmas = prover.knowing(lemma), [*lemmas, lemma]
    return lemmas


def _by_existence(prover: Prover, fact: Term, fair: frozenset[Term]) -> Theorem | None:
    """The fact, since without it some limit, integral or series would have no value."""
    if (theorem := prover.prove(fact, 1)) and theorem.assumptions <= fair:
        return theorem
    otherwise = prover.assuming(~fact)
    for existing in (t for t in prover.granted if t.statement.op == "defined"):
        if absent := otherwise.prove(~existing.statement):
            theorem = logic.tautology((existing, logic.discharge(~fact, absent)), fact)
            if theorem.assumptions <= fair:
                return theorem
    return None
