"""Witnesses against a claim of convexity or of optimality: a low chord, or a better point."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.render.formula import text
from derive.search.candidates import Point, candidates
from derive.search.hunt import hunt
from derive.terms.binding import at, free_variables, unfold
from derive.terms.claim import Claim, integers, walk
from derive.terms.logic import ForAll, comparison
from derive.terms.optimum import Convex, Landscape, Optimum, landscape
from derive.verdict import Status, Verdict

# A comparison that the claim implies, its hypotheses, and what its failure shows.
Consequence = tuple[sp.Expr, str, sp.Expr, Iterable[Boolean], str]
_SHORT = sp.Rational(1, 64)
_MOST_MEMBERS = 4
_REAL = set(sp.Function("f", real=True).default_assumptions.items())


def refute(claim: Claim, effort: float = 1.0) -> Verdict | None:
    """The outcome of a search for a witness, or ``None`` if no point could be one."""
    if claim.relation == "==" and all(isinstance(side, Optimum) for side in (claim.lhs, claim.rhs)):
        return _differ(claim)
    verdicts = []
    for lhs, relation, rhs, given, meaning in _consequences(claim):
        facts = tuple(fact for fact in given if fact != sp.true)
        if sp.false in facts:
            continue
        whole = integers(walk(lhs, rhs, *facts))
        verdict = hunt(Claim(lhs, relation, rhs, facts, None, whole, claim.implied), effort)
        if (witness := verdict.counterexample) is not None:
            # That a rival or a chord has no value says nothing against the claim.
            if witness.lhs is None and (isinstance(claim.rhs, Convex) or relation in ("<", ">")):
                continue
            return replace(verdict, claim=claim, reason=meaning, hint=None)
        verdicts.append(verdict)
    if not verdicts or verdicts[0].status is Status.REFUTED:
        return None
    return replace(verdicts[0], claim=claim, conditions=())


def _differ(claim: Claim) -> Verdict | None:
    """A point that is in one set of optima and not in the other."""
    free = free_variables(claim.lhs) | free_variables(claim.rhs)
    if not free.isdisjoint((*claim.lhs.variables, *claim.rhs.variables)):
        return None
    for functions in _examples(claim):
        shown = {call.func: sp.Lambda(call.args, body) for call, body in functions.items()}
        sides = [unfold(side, functions) for side in (claim.lhs, claim.rhs)]
        for one, other in (sides, sides[::-1]):
            for inside in _members(replace(claim, relation="in", rhs=one), free):
                found = refute(replace(inside, rhs=other))
                if found is not None and (witness := found.counterexample) is not None:
                    place = "left" if one is sides[0] else "right"
                    reason = f"{text(inside.lhs)} is only in the {place} set: in the other, "
                    witness = replace(witness, point={**shown, **witness})
                    return replace(
                        found, claim=claim, reason=reason + found.reason, counterexample=witness
                    )
    return None


def _examples(claim: Claim) -> Iterator[dict[sp.Basic, sp.Basic]]:
    """Bowls, and then domes, for the undefined functions, if nothing is assumed of them."""
    calls = (node for node in walk(claim.lhs, claim.rhs) if isinstance(node, AppliedUndef))
    functions = {call.func: call for call in sorted(calls, key=str)}
    if not functions:
        yield {}
    elif not any(fact.has(AppliedUndef) for fact in claim.given) and all(
        set(kind.default_assumptions.items()) <= _REAL and not call.has(sp.MatrixExpr)
        for kind, call in functions.items()
    ):
        places = {kind: sp.symbols(f"u1:{len(call.args) + 1}") for kind, call in functions.items()}
        for sign in (1, -1):
            yield {
                kind(*args): sign * sum((u - centre) ** 2 for u in args)
                for centre, (kind, args) in enumerate(places.items(), 1)
            }


def _members(claim: Claim, free: frozenset[sp.Basic]) -> Iterator[Claim]:
    """``claim`` with each likely point on its left, and the hypotheses that make it true."""
    optimum = claim.rhs
    found = landscape(optimum.expr, optimum, claim.given, free)
    if found is None or not all(isinstance(v, sp.Symbol) for v in optimum.variables):
        return
    land = found[0]
    for point in candidates(land.expr, land.variables, land.facts)[:_MOST_MEMBERS]:
        inside = replace(claim, lhs=sp.Tuple(*point) if point[1:] else point[0])
        for best in _ways_to_be_best(land, point, optimum.sign):
            yield replace(inside, given=(*claim.given, *land.at(point).facts, *best))


def _ways_to_be_best(land: Landscape, point: Point, sign: int) -> Iterator[list[Boolean]]:
    """No point is better; or it is flat, on a graph that bends one way over an interval."""
    relation, domain = ">=" if sign > 0 else "<=", sp.And(*land.facts)
    yield [ForAll(land.variables, comparison(land.expr, relation, land.at(point).expr), domain)]
    (w, *others), orders = land.variables, (sp.Lt, sp.Le, sp.Gt, sp.Ge)
    if not others and all(
        isinstance(fact, orders) and [side for side in fact.args if side.has(w)] == [w]
        for fact in land.facts
    ):
        slope = at(sp.Derivative(land.expr, w), [w], point)
        bend = comparison(sp.Derivative(land.expr, (w, 2)), relation)
        yield [comparison(slope, "=="), ForAll(w, bend, domain)]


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
