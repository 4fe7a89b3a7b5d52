"""Witnesses against a claim of convexity or of optimality: a low chord, or a better point."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.render.formula import text
from derive.search.hunt import hunt
from derive.terms.binding import free_variables
from derive.terms.claim import Claim, integers, walk
from derive.terms.optimum import Convex, Landscape, Optimum, landscape
from derive.verdict import Status, Verdict

# A comparison that the claim implies, its hypotheses, and what its failure shows.
Consequence = tuple[sp.Expr, str, sp.Expr, Iterable[Boolean], str]
_SHORT = sp.Rational(1, 64)


def refute(claim: Claim) -> Verdict | None:
    """The outcome of a search for a witness, or ``None`` if no point could be one."""
    verdicts = []
    for lhs, relation, rhs, given, meaning in _consequences(claim):
        facts = tuple(fact for fact in given if fact != sp.true)
        if sp.false in facts:
            continue
        whole = integers(walk(lhs, rhs, *facts))
        verdict = hunt(Claim(lhs, relation, rhs, facts, None, whole, claim.implied))
        if verdict.status is Status.REFUTED and verdict.counterexample is not None:
            return replace(verdict, claim=claim, reason=meaning, hint=None)
        verdicts.append(verdict)
    if not verdicts or verdicts[0].status is Status.REFUTED:
        return None
    return replace(verdicts[0], claim=claim, conditions=())


def _consequences(claim: Claim) -> Iterator[Consequence]:
    if isinstance(claim.rhs, Convex):
        if found := landscape(claim.lhs, claim.rhs, claim.given, frozenset()):
            yield from _chords(found[0].at(claim.rhs.variables), found[1])
        return
    optimum, other = claim.rhs, claim.lhs
    if claim.relation == "==" and isinstance(other, Optimum):
        optimum, other = other, optimum
    listed = claim.relation == "==" and isinstance(other, sp.FiniteSet)
    if not isinstance(optimum, Optimum) or not (listed or claim.relation == "in"):
        return
    free = free_variables(claim.lhs) | free_variables(claim.rhs)
    if found := landscape(optimum.expr, optimum, claim.given, free):
        land, given = found
        land = land.at(optimum.variables) if free.isdisjoint(optimum.variables) else land
        points = [land.coordinates(point) for point in (other.args if listed else [other])]
        if None not in points:
            yield from _rivals(land, given, points, optimum.sign, listed)


def _chords(land: Landscape, given: tuple[Boolean, ...]) -> Iterator[Consequence]:
    """Any chord; and in one variable a short one, which finds a narrow bump."""
    others = [land.copy(given, "′")]
    if len(land.variables) == 1 and isinstance(land.variables[0], sp.Symbol):
        others.append(land.at([land.variables[0] + _SHORT]))
    for other in others:
        middle = land.mixed((sp.S.Half, land.variables), (sp.S.Half, other.variables))
        ends = " and ".join(_named(end) for end in (land, other))
        facts = (*given, *land.facts, *other.facts, *middle.facts)
        meaning = f"the graph (left) is above its chord (right), midway between {ends}"
        yield middle.expr, "<=", (land.expr + other.expr) / 2, facts, meaning


def _named(land: Landscape) -> str:
    return text(land.variables if len(land.variables) > 1 else land.variables[0])


def _rivals(
    land: Landscape, given: tuple[Boolean, ...], points: list, sign: int, listed: bool
) -> Iterator[Consequence]:
    rival, facts = _named(land), (*given, *land.facts)
    weak, strict = ("<=", "<") if sign > 0 else (">=", ">")
    for point in points:
        there = land.at(point)
        yield there.expr, weak, land.expr, facts, f"the point {rival} is better"
        for fact in there.facts:
            if isinstance(fact, Relational):
                yield fact.lhs, fact.rel_op, fact.rhs, given, "the point is outside the domain"
    if listed and all(isinstance(variable, sp.Symbol) for variable in land.variables):
        apart = (sp.Or(*map(sp.Ne, land.variables, point)) for point in points)
        best = land.at(points[0]).expr
        yield best, strict, land.expr, (*facts, *apart), f"the point {rival} is as good"
