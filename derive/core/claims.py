"""What a proof states, and which conditions it may have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from derive.core.domain import Condition, conditions
from derive.core.notation import implies, opposite
from derive.core.sorts import CONNECTIVES
from derive.core.terms import TRUE, Term, abstract, node, opened
from derive.core.theorem import Theorem, assumed, check

# An endless sum or product shows by its end.
_TOTALS = ("limit", "integral", "antiderivative", "mean", "infinity")


class Statement(NamedTuple):
    """That ``claim`` is true wherever ``given``, ``conditions`` and ``further`` all are.

    Attributes:
        conditions: Conditions of definedness: the claim's own, or shown to follow from those.
        further: Any other hypotheses that the proof needs. ``check`` accepts none.
    """

    claim: Term
    given: tuple[Term, ...]
    conditions: tuple[Term, ...]
    further: tuple[Term, ...]

    def in_sympy(self) -> Any:
        """The statement as one SymPy implication. This loads more than the core."""
        return import_module("derive.translation.expressions").statement_in_sympy(self)

    def __repr__(self) -> str:
        hypotheses = ", ".join(map(repr, (*self.given, *self.conditions, *self.further)))
        return f"{hypotheses} ⊢ {self.claim!r}".strip()


def definedness(claim: Term) -> tuple[Condition, ...]:
    """The conditions under which the terms of a claim have values, innermost first.

    What depends on a bound variable is part of the claim, and cannot be a condition. Nor can it be
    one that a limit, an integral or a mean exists, if that is what is claimed.
    """
    return tuple(dict.fromkeys(_by_case(claim)))


def _by_case(claim: Term) -> Iterator[Condition]:
    """What is claimed in one of two cases need have a value only in that case."""
    cases = [part.args for part in claim.args if claim.op == "and" and part.op == "implies"]
    if not len(cases) == len(claim.args) == 2 or cases[1][0] is not opposite(cases[0][0]):
        yield from _conditions(claim)
        return
    yield from _conditions(cases[0][0])
    first, second = ([*_by_case(statement)] for _, statement in cases)
    for (case, _), own, other in zip(cases, (first, second), (second, first), strict=True):
        yield from (c if c in other else c.changed(partial(implies, case)) for c in own)


def _conditions(term: Term) -> Iterator[Condition]:
    if term.op == "function":
        variables, body = opened(term)
        yield from (c for c in _conditions(body) if c.exact and c.fact.free.isdisjoint(variables))
    elif term.op == "about":
        yield from (c for subject in term.args[1:] for c in _conditions(_required(subject)))
        yield from _means_throughout(term.args[1]) if term.args[1:] else ()
    elif term.op == "or" and term.args and term.args[0].op == "defined":
        # "Finite or infinite" may assume no more than "finite" may.
        yield from _conditions(term.args[0])
    elif term.op == "negligible":
        yield from (c for part in term.args for c in _conditions(_required(part)))
    elif term.op in (*CONNECTIVES, "forall", "eventually", "in_law", "infinite"):
        own = conditions(term.args[0])[-1:] if term.op == "infinite" else ()
        parts = (part for part in term.args if part.op != "infinity")
        yield from (c for part in parts for c in _conditions(part) if c not in own)
    elif term.op == "defined":
        # To compare a total with anything is to say that it has a value.
        yield from (c for c in conditions(term) if not c.opaque and c.fact.ops.isdisjoint(_TOTALS))
    elif term.op != "always":
        yield from conditions(term)


def _required(subject: Term) -> Term:
    """What every member of a set must meet. One of several alternatives need have no value."""
    if subject.op in ("function", "and"):
        return Term(subject.op, tuple(map(_required, subject.args)), subject.data)
    return TRUE if subject.op in CONNECTIVES else subject


def _means_throughout(objective: Term) -> Iterator[Condition]:
    """A mean in an objective is taken to exist at every point, if its body always has a value."""
    if objective.op == "function" and "mean" in objective.ops:
        variables, body = opened(objective)
        for fact in filter(_is_plain_mean, (c.fact for c in conditions(body))):
            yield Condition(node("forall", abstract(variables, fact)), opaque=True)


def _is_plain_mean(fact: Term) -> bool:
    """Whether it says that a mean exists, whose body needs only that other such means do."""
    if fact.op != "defined" or fact.args[0].op != "mean":
        return False
    return all(_is_plain_mean(c.fact) for c in conditions(fact.args[0].args[0]))


def concluded(given: Sequence[Term], theorem: Theorem, *lemmas: Theorem) -> Statement:
    """What a theorem states, where the lemmas derive some of its assumptions from definedness."""
    check(all(type(fact) is Term for fact in given), "a hypothesis is not a term")
    own = [fact for c in definedness(theorem.statement) for fact in (*c.usual, c.fact)]
    fair = [lemma.statement for lemma in lemmas if assumed([lemma]) <= {*given, *own}]
    needed = assumed([theorem]) - {*given}
    listed = tuple(fact for fact in dict.fromkeys((*own, *fair)) if fact in needed)
    further = tuple(sorted(needed - {*listed}, key=repr))
    return Statement(theorem.statement, tuple(given), listed, further)
