"""One attempt at a proof, and what a verdict shows of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sympy.logic.boolalg import Boolean

from derive.core.budget import OUT_OF_WORK, GaveUp
from derive.core.claims import definedness
from derive.core.logic import noted
from derive.core.proof import Proof, within, working_in
from derive.core.questions import Asker
from derive.core.theorem import RULES, check
from derive.search.premises import context_of
from derive.tactics.claims import prove
from derive.tactics.context import Context
from derive.tactics.definedness import goes_without_saying, worded
from derive.terms.claim import Claim, TooLarge
from derive.translation.claims import goal_of, hypotheses_of, outer_hypotheses

_WORDING_WORK = 500_000


class Found(NamedTuple):
    """A proof, in the user's terms.

    Attributes:
        conditions: Its conditions of definedness.
        further: Any other hypotheses that it needs.
        narrowed: Those conditions that may leave out points at which both sides have values.
    """

    proof: Proof
    conditions: tuple[Boolean, ...]
    further: tuple[Boolean, ...]
    narrowed: tuple[Boolean, ...]
    rules: tuple[str, ...]
    theorems: tuple[str, ...]
    oracles: tuple[str, ...]


def attempt(
    claim: Claim, depth: int, work: int, lemmas: Sequence[Proof] = ()
) -> tuple[Found | None, str]:
    """A proof, or what stood in its way."""
    try:
        stated = outer_hypotheses(claim)
        context = context_of(replace(claim, given=stated), work)
        goal, given = goal_of(context.translate, claim), hypotheses_of(context.translate, stated)
        with working_in(context.prover.session.workspace):
            if (proof := prove(context.prover, given, goal, depth, lemmas)) is not None:
                # Whatever the tactics did, only the core's own account of this claim counts.
                proof = Proof(given, tuple(proof.theorems))
                check(proof.statement.claim is goal, "the tactics proved another claim")
                return _described(proof, context, lemmas), ""
    except (GaveUp, TooLarge) as obstacle:
        return None, str(obstacle)
    except RecursionError:
        return None, "the formula is nested too deeply"
    spent = OUT_OF_WORK if context.budget.ran_out else ""
    return None, spent or context.obstacle or "no rule of the prover applies"


def _described(proof: Proof, context: Context, lemmas: Sequence[Proof]) -> Found:
    statement, write = proof.statement, context.write
    # A step's conditions of definedness are the chain's too.
    inherited = {fact for lemma in lemmas for fact in lemma.statement.conditions}
    defining = (*statement.conditions, *(fact for fact in statement.further if fact in inherited))
    further = [fact for fact in statement.further if fact not in inherited]
    shown = [fact for fact in defining if not goes_without_saying(fact, write)]
    exact = (
        {c.fact for c in definedness(statement.claim) if c.exact and not c.opaque} if shown else ()
    )
    context.budget.left += _WORDING_WORK
    words = {fact: write(worded(context.prover, fact)) for fact in (*shown, *further)}
    strict = (fact for fact in shown if fact not in exact and fact not in inherited)
    conditions, hypotheses, narrowed = (
        tuple(dict.fromkeys(words[fact] for fact in facts)) for facts in (shown, further, strict)
    )
    return Found(proof, conditions, hypotheses, narrowed, *_names(proof))


def _names(proof: Proof) -> list[tuple[str, ...]]:
    """The rules, last first, and the theorems and the oracles that a proof used."""
    rules: list[str] = []
    theorems: list[str] = []
    oracles: list[str] = []
    for step in proof.steps:
        theorems += step.cited
        rules += step.arguments[1:] if RULES[step.rule] is noted else ()
        for asker in within(step.arguments, Asker):
            for names in (shown.names for shown in asker.evidence):
                # That a condition has its sign is not how the claim was proved.
                rules += [
                    rule for rule in names.rules if rule != "signs" or step is proof.theorems[0]
                ]
                theorems += names.theorems
                oracles += names.oracles
    return [tuple(dict.fromkeys(kind)) for kind in (rules[::-1], theorems, oracles)]
