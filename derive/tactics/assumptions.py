"""Ridding a theorem of assumptions, by stating them or by proving them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from derive.core import logic
from derive.core.logic import tautology
from derive.core.notation import all_of, implies
from derive.core.terms import TRUE, Term
from derive.core.theorem import Theorem


def supposing(guard: Term, theorem: Theorem) -> Theorem:
    """That the guard implies the theorem, which no longer assumes it."""
    return theorem if guard is TRUE else logic.discharge(guard, theorem)


def supposing_all(facts: Sequence[Term], theorem: Theorem) -> Theorem:
    """That the facts together imply the theorem, which no longer assumes them."""
    steps = reduce(lambda step, fact: logic.discharge(fact, step), facts, theorem)
    return tautology((steps,), implies(all_of(facts), theorem.statement))


def cut(theorem: Theorem, *lemmas: Theorem) -> Theorem:
    """The theorem without the assumptions that the lemmas prove; the last lemma is used first."""
    for lemma in reversed(lemmas):
        if lemma.statement in theorem.assumptions - lemma.assumptions:
            theorem = tautology(
                (logic.discharge(lemma.statement, theorem), lemma), theorem.statement
            )
    return theorem
