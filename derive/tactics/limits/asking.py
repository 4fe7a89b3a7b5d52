"""Runs the core's series under a prover, and turns what it lacks into proofs or case splits."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from derive.core.algebra.reading import SIGNS
from derive.core.budget import obstacles_ignored
from derive.core.domain import Condition
from derive.core.goals import Goal, Shown
from derive.core.notation import equal, opposite
from derive.core.questions import Asker
from derive.core.series.rules import Excess
from derive.core.series.setting import Setting, Undecided, Unmet, Unsupported
from derive.core.sorts import COMPARISONS
from derive.core.terms import Term, node
from derive.core.theorem import Theorem
from derive.tactics.expression import Expression
from derive.tactics.prover import DEPTH, SIDE_DEPTH, Prover
from derive.tactics.rules.order import search
from derive.tactics.splits import Excluded, Split

Answer = TypeVar("Answer")
_RELATIONS = {signs: relation for relation, signs in SIGNS.items()}


def asker(prover: Prover) -> Asker:
    """Searches for evidence, but not twice in vain."""
    failed = prover.session.memo.setdefault(asker, set())

    def answer(goal: Goal) -> Shown | None:
        if (key := (goal.form, goal.allowed, goal.scope)) not in failed:
            with prover.budget.share(0.2), obstacles_ignored():
                if shown := search(goal, 1) or search(goal, SIDE_DEPTH):
                    return shown
            failed.add(key)
        return None

    return Asker(answer)


def setting_of(prover: Prover) -> Setting:
    if prover.known is None:
        raise Excluded("the case is impossible")
    return Setting(prover.known, asker(prover))


def supplied(prover: Prover, work: Callable[[Prover], Answer]) -> Answer:
    """What ``work`` gives once its conditions are met. Raises ``Split`` or ``Excluded``."""
    while True:
        try:
            return work(prover)
        except Unmet as unmet:
            wider = prover.knowing(*_meeting(prover, unmet.condition))
            if wider is prover:
                raise
            prover = wider
        except Excess as excess:
            # Only the prover can tell that integrals and the like cancel.
            zero = equal(Expression(prover.scope)(excess.coefficient), 0)
            if (
                zero in prover.stated
                or not prover.has_work(zero)
                or not (shown := prover.prove(zero, DEPTH))
            ):
                raise
            prover = prover.knowing(shown)
        except Unsupported as failure:
            raise Excluded(str(failure)) from None
        except Undecided as undecided:
            value = Expression(prover.scope)(undecided.form)
            facts = [node(_RELATIONS[signs], value, 0) for signs in undecided.options]
            if any(fact in prover.stated for fact in facts):
                raise
            possible = [fact for fact in facts if not prover.prove(opposite(fact), 2)]
            if len(possible) != 1 or not (shown := prover.prove(possible[0])):
                raise Split(*possible or facts) from None
            prover = prover.knowing(shown)


def _meeting(prover: Prover, condition: Condition) -> list[Theorem]:
    if theorem := prover.condition(condition, SIDE_DEPTH):
        return [theorem]
    if condition.opaque and condition.fact.op == "defined" and not condition.usual:
        return [prover.exists(condition.fact.args[0])]
    facts = condition.usual or [condition.fact]
    for fact in (fact for fact in facts if fact.op in COMPARISONS and not prover.prove(fact)):
        if prover.prove(opposite(fact)):
            raise Excluded("a part of the formula has no value, or is not smooth")
        raise Split(fact, opposite(fact), needed=True)
    return [prover.require(fact) for fact in facts]


def by_rule(prover: Prover, rule: Callable[..., Theorem], *arguments: Term) -> Theorem:
    """One of the rules of ``core.series``, in one case."""
    return supplied(prover, lambda case: rule(case.facts, *arguments, asker(case)))
