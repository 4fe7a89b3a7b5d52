"""The one statement that a derivation makes about its result, and the verdict on it.

A statement is kept apart from the result, and makes its claim from whatever the result is. So a
result cannot change without its claim changing too.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from derive.core.budget import WORK
from derive.render.formula import text
from derive.search.check import check_step, conclude
from derive.search.premises import has_point, without_points
from derive.terms.binding import free_variables, unfold
from derive.terms.calculus import LittleO
from derive.terms.claim import COMPARISONS, Claim, TooLarge, state, term
from derive.terms.stats import adopt
from derive.verdict import Status, Verdict, weakest

_NOT_ESTABLISHED = "the steps do not establish this result"


@dataclass(frozen=True)
class Goal:
    """``lhs relation rhs``, to be proved under a derivation's hypotheses.

    Attributes:
        case: Further hypotheses, which the derivation lists among its conditions.
        known: Hypotheses that are no conditions, since ``needs`` or a step shows them.
        held: Variables that are the claim's own, though its sides may lack them.
        provided: Conditions that the proof does not use, but without which the result has no value.
        example: Facts that narrow the search for a point that meets the conditions.
        route: The verdicts that lead to it. By default they are sought among the steps.
        needs: Goals without which the result is not the one that the steps reached.
        lemmas: Goals that make its proof shorter, and that no reader needs to see.
    """

    lhs: sp.Basic
    relation: str
    rhs: sp.Basic
    order: LittleO | None = None
    case: tuple[Boolean, ...] = ()
    known: tuple[Boolean, ...] = ()
    held: frozenset[sp.Basic] = frozenset()
    provided: tuple[Boolean, ...] = ()
    example: tuple[Boolean, ...] = ()
    route: tuple[Verdict, ...] | None = None
    needs: tuple[Goal, ...] = ()
    lemmas: tuple[Goal, ...] = ()


class Statement(ABC):
    """What a result is said to be."""

    @abstractmethod
    def about(self, result: Any) -> Goal:
        """The claim that ``result`` is that. Raises ``TypeError`` if it has the wrong form."""


@dataclass(frozen=True)
class Related(Statement):
    """``subject relation result``: by default, the result is the value of ``subject``."""

    subject: sp.Basic
    relation: str = "=="

    def about(self, result: Any) -> Goal:
        return Goal(self.subject, self.relation, term(result, "the result"))


@dataclass(frozen=True)
class Named(Statement):
    """``goal`` holds when ``name``, a symbol or a call such as ``f(x)``, stands for the result."""

    name: sp.Basic
    goal: Goal

    def about(self, result: Any) -> Goal:
        meaning = {self.name: term(result, "the result")}
        lhs, rhs = (unfold(term(side), meaning) for side in (self.goal.lhs, self.goal.rhs))
        return replace(self.goal, lhs=lhs, rhs=rhs)


def members(result: Any, count: int) -> list[sp.Basic]:
    """The parts of a result that must be a sequence or a column of ``count`` formulas."""
    column = isinstance(result, sp.MatrixBase) and result.cols == 1
    if not (column or isinstance(result, list | tuple | sp.Tuple)) or len(result) != count:
        raise TypeError(f"it must be a sequence of {count} formulas")
    return [term(part, "the result") for part in result]


def verdict_on(
    statement: Statement,
    result: Any,
    given: Sequence[Boolean],
    added: Sequence[Boolean],
    steps: Sequence[Verdict],
    *,
    assuming: bool,
) -> Verdict:
    """The verdict on a result. One that makes no claim at all is ``unknown``, with the cause."""
    try:
        return _judged(statement.about(result), given, added, steps, assuming=assuming)
    except (TypeError, ValueError, TooLarge) as cause:
        return Verdict(Status.UNKNOWN, f"{_NOT_ESTABLISHED}: {cause}")


def _judged(
    goal: Goal,
    given: Sequence[Boolean],
    added: Sequence[Boolean],
    steps: Sequence[Verdict],
    *,
    assuming: bool,
) -> Verdict:
    """The verdict on a goal, under the hypotheses ``given`` and the conditions ``added``."""
    stated = (*given, *added, *goal.case)
    facts = (*stated, *goal.known)
    left, right, adopted = adopt(goal.lhs, goal.rhs, facts)
    claim = state(left, right, goal.relation, adopted, goal.order, goal.held)
    links = [_decided(need, stated, goal.held, assuming=False) for need in goal.needs]
    for link in links:
        if not link:
            status = Status.REFUTED if link.status is Status.REFUTED else Status.UNKNOWN
            return replace(link, status=status, reason=f"{_NOT_ESTABLISHED}: {link.reason}")
    route = list(goal.route or ())
    if goal.route is None:
        for start, end in _pairs(claim):
            path = _path(start, end, claim, steps)
            reached = path[-1].claim.rhs if path and path[-1].claim else end
            route += path
            if reached != end and claim.relation in (*COMPARISONS, "~"):
                rest = Goal(reached, "==", end)
                links.append(_decided(rest, facts, _variables(path), assuming=assuming))
    if not all(route) and all(links):
        return _inherited(claim, route)
    hidden = (_decided(lemma, facts, goal.held, assuming=assuming) for lemma in goal.lemmas)
    lemmas = [*route, *links, *hidden]
    if not lemmas and claim.relation not in COMPARISONS:
        lemmas = list(steps)
    verdict = conclude(claim, [lemma for lemma in lemmas if lemma], assuming)
    conditions = tuple(dict.fromkeys((*goal.case, *goal.provided, *verdict.conditions)))
    if verdict and (added or goal.case or goal.provided):
        failure = _unsatisfied(claim, goal, tuple(dict.fromkeys((*added, *conditions))))
        verdict = verdict if failure is None else replace(failure, claim=claim)
    return verdict if conditions == verdict.conditions else replace(verdict, conditions=conditions)


def _decided(
    goal: Goal, given: Sequence[Boolean], held: frozenset[sp.Basic], *, assuming: bool
) -> Verdict:
    """The verdict on a goal that no step shows."""
    facts, held = (*given, *goal.case), held | goal.held
    parts = goal.lhs, goal.rhs, goal.relation, facts, goal.order, held
    if not goal.lemmas:
        return check_step(*parts, assuming=assuming)
    lemmas = (_decided(lemma, facts, held, assuming=assuming) for lemma in goal.lemmas)
    return conclude(state(*parts), [lemma for lemma in lemmas if lemma], assuming)


def _pairs(claim: Claim) -> Iterator[tuple[sp.Basic, sp.Basic]]:
    if isinstance(claim.lhs, sp.Tuple) and claim.relation == "==":
        if not isinstance(claim.rhs, sp.Tuple) or len(claim.rhs) != len(claim.lhs):
            raise TypeError(f"it must be a Tuple of {len(claim.lhs)} formulas")
        yield from zip(claim.lhs, claim.rhs, strict=True)
    else:
        yield claim.lhs, claim.rhs


def _path(start: sp.Basic, end: sp.Basic, goal: Claim, steps: Sequence[Verdict]) -> list[Verdict]:
    """The steps that lead from ``start`` towards ``end``, each from where the last one ended."""
    path: list[Verdict] = []
    for step in steps:
        claim = step.claim
        if claim is None or claim.lhs != start or claim.relation not in ("==", goal.relation):
            continue
        if {*claim.given} - {*claim.implied} <= {*goal.given}:
            path, start = [*path, step], claim.rhs
            if start == end:
                break
    return path


def _variables(path: Sequence[Verdict]) -> frozenset[sp.Basic]:
    return frozenset().union(*(free_variables(step.claim.lhs) for step in path if step.claim))


def _inherited(claim: Claim, route: Sequence[Verdict]) -> Verdict:
    """A false step leaves the conclusion open: two errors may cancel."""
    tested = weakest(step.status for step in route) is Status.TESTED
    conditions = tuple(dict.fromkeys(fact for step in route for fact in step.conditions))
    status = Status.TESTED if tested else Status.UNKNOWN
    return Verdict(status, "it rests on a step that is not proved", claim, conditions)


def _linked_to(facts: Sequence[Boolean], conditions: Sequence[Boolean]) -> tuple[Boolean, ...]:
    """The facts that can clash with the conditions, through a chain of shared variables."""

    def names(fact: Boolean) -> set[Any]:
        return {*free_variables(fact), *(call.func for call in fact.atoms(AppliedUndef))}

    reached, size = set().union(*map(names, conditions)), -1
    while size < len(reached):
        size = len(reached)
        reached = reached.union(*(own for own in map(names, facts) if own & reached))
    return tuple(fact for fact in facts if names(fact) & reached or fact in conditions)


def _unsatisfied(claim: Claim, goal: Goal, conditions: tuple[Boolean, ...]) -> Verdict | None:
    """Why a proof does not count, unless some point meets its hypotheses and conditions together.

    To the prover most of these conditions were hypotheses, for which it does not demand a point.
    """
    further = tuple(fact for fact in conditions if fact not in claim.given)
    linked = _linked_to(claim.given, conditions)
    if has_point(replace(claim, given=linked), (*goal.example, *further)):
        return None
    if not goal.provided:
        if (impossible := without_points(claim, further, WORK)) is not None:
            return impossible
        if has_point(claim, further, plain=True):
            return None
    return Verdict(Status.UNKNOWN, f"it needs {text(conditions)}, and no such point was found")
