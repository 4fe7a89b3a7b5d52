"""That the points which meet some facts form a convex set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.logic import assume, tautology
from derive.core.notation import defined
from derive.core.terms import TRUE, Term, fresh, node
from derive.core.theorem import Theorem
from derive.core.theorems.convexity import is_interval
from derive.tactics.assumptions import cut, supposing
from derive.tactics.optima.intervals import Interval
from derive.tactics.optima.regions import Region, first, for_every, justified
from derive.tactics.optima.segments import Rules, Segment
from derive.tactics.prover import Prover


def convex_part(segment: Segment) -> Segment:
    """The segment in the region of those facts that are shown to hold between its ends.

    Each, in some order, must cut a convex piece out of what the earlier ones left.
    """
    pending = list(segment.region.facts)
    part = replace(segment, region=replace(segment.region, facts=()))
    while found := _next_fact(part, pending):
        pending.remove(found[0])
        part = replace(part, region=part.region.having(found[0]), stays=(*part.stays, found[1]))
    return part


def _next_fact(segment: Segment, pending: Sequence[Term]) -> tuple[Term, Theorem] | None:
    for rule in (partial(_implied, depth=0), _convex_fact, _implied):
        for fact in pending:
            with segment.prover.attempt():
                return fact, rule(segment, fact)
    return None


def convex_whole(segment: Segment) -> Segment:
    """The segment, with every fact of its region shown to hold between its ends."""
    part = convex_part(segment)
    if len(part.stays) < len(segment.region.facts):
        raise GaveUp("the points are not shown to form a convex set")
    return part


def interval(outer: Prover, on: Term, rules: Rules) -> Interval:
    """The points of the line that have a property. Raises ``GaveUp`` if it is no interval."""

    def shown(inside: Prover, a: Term, b: Term, t: Term) -> Theorem:
        segment = convex_whole(Segment(Region.where(outer, on), (a,), (b,), t, rules))
        theorem = cut(tautology(segment.stays, on(*segment.points[0])), *segment.stays)
        return justified(inside, theorem, segment.ends)

    key = "interval", outer.facts, on
    if key not in outer.session.memo:
        outer.session.memo[key] = for_every(outer, is_interval(on), shown)
    return Interval(outer, on, outer.session.memo[key])


def _implied(segment: Segment, fact: Term, depth: int = 3) -> Theorem:
    region = segment.region
    theorem = region.prover.insist(fact, depth)
    if any(map(region.varies, theorem.assumptions - {*region.facts})):
        raise GaveUp("a fact follows only where the point meets some other")
    return region.carried(theorem, segment.points[0])[0]


def _convex_fact(segment: Segment, fact: Term) -> Theorem:
    """The fact at the point, from its holding at both ends."""
    goal, *outside = segment.values(fact)
    at_ends, t = [assume(end) for end in outside], segment.t
    if not segment.region.varies(fact):
        return at_ends[0]
    if fact.op in ("and", "implies", "forall"):
        return _compound_fact(segment, fact, at_ends)
    linear = all(map(segment.is_affine, fact.args))
    if fact.op in ("==", "symmetric", "definite", "semidefinite") and linear:
        known = segment.prover.knowing(*at_ends)
        by_cases = partial(known.cases, [t > 0, t <= 0], lambda case: case.insist(goal))
        return first(known, [partial(known.prove, goal, 1), by_cases])
    if fact.op not in ("<", "<=", ">", ">="):
        raise GaveUp("a fact does not describe a convex set")
    low, high = fact.args if "<" in fact.op else fact.args[::-1]
    segment.region.prover.insist(defined(low - high))
    under, gap = segment.chord(low - high), low - high
    signs = [node(fact.op.replace(">", "<"), value, 0) for value in segment.values(gap)]
    ends = [
        segment.follows([end], sign, low, high)
        for end, sign in zip(at_ends, signs[1:], strict=True)
    ]
    return segment.follows([segment.averaged([under, *ends], signs[0], gap)], goal, low, high)


def _compound_fact(segment: Segment, fact: Term, at_ends: Sequence[Theorem]) -> Theorem:
    goal = segment.values(fact)[0]
    if fact.op == "forall":
        indices = tuple(fresh(sort) for sort in fact.args[0].sort.arguments)
        there = (segment.prover.instance(end, *indices) for end in at_ends)
        return logic.generalise(indices, cut(_convex_fact(segment, fact.args[0](*indices)), *there))
    guard, parts = (fact.args[0], fact.args[1:]) if fact.op == "implies" else (TRUE, fact.args)
    if segment.region.varies(guard):
        raise GaveUp("a fact does not describe a convex set")
    shown = [_convex_fact(segment.supposing(guard), part) for part in parts]
    premises = (*at_ends, assume(guard)) if guard is not TRUE else tuple(at_ends)
    ends = [tautology(premises, end) for part in parts for end in segment.values(part)[1:]]
    return tautology(tuple(supposing(guard, cut(theorem, *ends)) for theorem in shown), goal)
