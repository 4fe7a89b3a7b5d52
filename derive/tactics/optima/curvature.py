"""A function is convex if its second derivative is not negative in any direction."""

from __future__ import annotations

from collections.abc import Sequence

from derive.core import logic
from derive.core.logic import assume, tautology
from derive.core.notation import any_of, defined, derivative, equal, unequal
from derive.core.terms import FALSE, ONE, TRUE, ZERO, Term, abstract, fresh, function, node
from derive.core.theorem import Theorem
from derive.core.theorems import convexity as table
from derive.tactics.assumptions import cut, supposing_all
from derive.tactics.optima.compositions import through
from derive.tactics.optima.regions import Point, Region, for_every, generally, instance, justified
from derive.tactics.optima.segments import Segment
from derive.tactics.optima.sets import interval
from derive.tactics.parts import joined
from derive.tactics.prover import Prover
from derive.translation.optima import mixed

_SYMMETRIC = ("symmetric", "definite", "semidefinite")


def by_curvature(segment: Segment, term: Term) -> Theorem:
    used = [x for x in segment.region.variables if x in term.free]
    if len(used) == 1 and used[0].sort.kind == "number":
        return through(segment, term, used[0], abstract(used, term))
    return curving(segment, term, strict=False)


def along(segment: Segment, term: Term) -> Term:
    """The term as a function of the share of the way."""
    return function(lambda s: segment.region.at(term, mixed(segment.start, segment.end, s)))


def _moved(point: Point, direction: Point, by: Term) -> Point:
    def one(a: Term, d: Term) -> Term:
        if a.sort.arguments:
            return function(lambda *at: a(*at) + by * d(*at), *a.sort.arguments)
        return a + by * d

    return tuple(map(one, point, direction))


def _nonzero(direction: Sequence[Term]) -> Term:
    zeros = (node("zeros", *d.sort.shape) if d.sort.shape else ZERO for d in direction)
    return any_of(map(unequal, direction, zeros))


def _bends(segment: Segment, term: Term, strict: bool) -> Theorem:
    """That the second derivative at the point, along the segment, has its sign.

    It is shown at a general point in a general direction, where the formulas are short.
    """
    region = segment.region
    direction = tuple(fresh(x.sort) for x in region.variables)
    pairs = zip(region.variables, direction, strict=True)
    kept = [d for x, d in pairs if any(f.op in _SYMMETRIC and f.args[0] is x for f in region.facts)]
    guards = [*(node("symmetric", d) for d in kept), *([_nonzero(direction)] if strict else [])]
    wider = Region(region.outer, (*region.variables, *direction), (*region.facts, *guards))
    prover = wider.prover
    if strict and direction[1:]:
        sizes = (
            node("trace", node("transpose", d) * d) if d.sort.shape else d**2 for d in direction
        )
        prover = prover.knowing(prover.insist(joined("add", [*sizes]) > 0))
    bend = derivative(lambda s: region.at(term, _moved(region.variables, direction, s)), 0, 2)
    general = prover.insist(bend > 0 if strict else bend >= 0, 4)
    there = (*segment.points[0], *_moved(segment.end, segment.start, -ONE))
    return cut(
        wider.carried(general, there)[0], *(segment.here.insist(wider.at(g, there)) for g in guards)
    )


def curving(segment: Segment, term: Term, strict: bool) -> Theorem:
    """The bound on the term. If ``strict``, the ends are known to differ, and ``t`` is assumed
    to lie strictly between 0 and 1."""
    t, here, outer = segment.t, segment.here, segment.region.outer
    curve, flag, unit = along(segment, term), TRUE if strict else FALSE, function(table.share)
    bends, bend = _bends(segment, term, strict), derivative(curve, t, 2)
    general = bends.statement.args[0]
    valued = [here.insist(defined(part)) for part in (bend, general)]
    sign = node("<" if strict else "<=", 0 * t, bend)
    signed = generally(here, [bends, here.insist(equal(bend, general))], sign, valued)
    smooth = here.insist(defined(derivative(curve, t)))
    both = cut(tautology((signed, smooth), signed.statement & smooth.statement), *segment.stays)
    lemma = logic.generalise((t,), supposing_all([t >= 0, t <= 1], both))

    def within(prover: Prover, a: Term, b: Term, x: Term) -> Theorem:
        return tautology(
            (instance(outer, lemma, x),), table.below(0 * x, derivative(curve, x, 2), flag)
        )

    def continuous(prover: Prover, x: Term) -> Theorem:
        return tautology((instance(outer, lemma, x),), defined(derivative(curve, x)))

    line = interval(outer, unit, segment.rules)
    signs = table.within(unit, lambda x: table.below(0 * x, derivative(curve, x, 2), flag))
    using = [for_every(outer, signs, within), line.is_interval]
    using.append(for_every(outer, table.is_continuous(curve, unit), continuous))
    under = instance(outer, outer.by(table.bending, curve, unit, flag, using=using), ZERO, ONE, t)
    numbers = [ZERO >= 0, ZERO <= 1, ONE >= 0, ONE <= 1, unequal(0, 1)]
    weak, apart = under.statement.args
    premises = (under, *map(assume, [unequal(0, 1), t > 0, t < 1])) if strict else (under,)
    theorem = tautology(premises, apart.args[1] if strict else weak)
    return segment.matched(justified(outer, theorem, numbers), term)
