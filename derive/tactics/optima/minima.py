"""That a function is least at a point, or only there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from derive.core import logic
from derive.core.functions import KINKS
from derive.core.logic import assume, noted, tautology
from derive.core.notation import HALF, defined, derivative, equal
from derive.core.terms import FALSE, Term, abstract, fresh, node
from derive.core.theorem import Theorem, assumed
from derive.core.theorems import convexity as table
from derive.tactics.assumptions import cut, supposing_all
from derive.tactics.optima import chords
from derive.tactics.optima.curvature import along, curving
from derive.tactics.optima.equivalents import equivalents, have_one_optimum, outwards
from derive.tactics.optima.regions import (
    Point,
    Region,
    first,
    generally,
    instance,
    justified,
    property_of,
)
from derive.tactics.optima.segments import Segment
from derive.tactics.optima.sets import convex_whole, interval
from derive.tactics.parts import flattened, joined
from derive.tactics.prover import Prover
from derive.translation.optima import differs, least


def about_optima(prover: Prover, statement: Term) -> Theorem | None:
    """A statement that ``translation.optima`` made."""
    if statement.op != "about" or statement.data not in ("convex", "same", "least", "only"):
        return None
    body, objective, domain, *rest = statement.args
    if statement.data == "convex":
        theorem = chords.is_convex(prover, body, objective, domain)
    elif statement.data == "same":
        theorem = have_one_optimum(prover, body, objective, domain, *rest)
    else:
        theorem = _is_least(prover, body, objective, domain, tuple(rest), statement.data == "only")
    return tautology((theorem,), statement)


def _is_least(
    prover: Prover, statement: Term, objective: Term, domain: Term, point: Point, only: bool
) -> Theorem:
    region = Region.where(prover, domain)
    x = region.variables
    contest, member = Contest(region, objective(*x), point, only), domain(*x)
    inside = prover.assuming(member)
    better = justified(inside, contest.won(), region.facts)
    admitted, best = prover.insist(domain(*point)), least(objective, domain, point)
    if not only:
        return tautology((admitted, logic.generalise(x, logic.discharge(member, better))), best)
    apart, (mine, theirs) = differs(x, point), better.statement.args
    valued = [inside.knowing(admitted).insist(defined(side)) for side in (mine, theirs)]
    tie = inside.knowing(admitted).assuming(~apart).insist(mine <= theirs)
    cases = (apart, generally(prover, [better], mine <= theirs, valued)), (~apart, tie)
    weakly = tautology(tuple(logic.discharge(*case) for case in cases), mine <= theirs)
    # Another best point would be no worse than this one, and yet worse.
    rival = least(objective, domain, x)
    no_worse = prover.instance(tautology((assume(rival),), rival.args[1]), *point)
    absurd = generally(
        prover, [better, tautology((no_worse, admitted), theirs <= mine)], FALSE, valued
    )
    alone = tautology((supposing_all([member, apart], absurd), assume(rival)), ~apart)
    each = (
        logic.generalise(x, logic.discharge(*pair)) for pair in ((member, weakly), (rival, alone))
    )
    return tautology((admitted, *each), statement)


@dataclass(frozen=True, eq=False)
class Contest:
    """Between ``point`` and the general point of a region, which differs from it if ``strict``."""

    region: Region
    term: Term
    point: Point
    strict: bool

    @property
    def goal(self) -> Term:
        return node("<" if self.strict else "<=", self.region.at(self.term, self.point), self.term)

    @cached_property
    def prover(self) -> Prover:
        apart = [differs(self.region.variables, self.point)] if self.strict else []
        return self.region.prover.assuming(*apart)

    def under(self, outer: Prover) -> Contest:
        return replace(self, region=replace(self.region, outer=outer))

    def won(self) -> Theorem:
        """The goal. It assumes the region's facts of the general point only."""
        region, outer = self.region, self.region.outer
        if len(self.point) == 1 and self.point[0].op == "if":
            return self._by_branches(*self.point[0].args)
        admitted = []
        for fact in region.facts:
            admitted.append(outer.insist(region.at(fact, self.point)))
            outer = outer.knowing(admitted[-1])
        contest = self.under(outer)
        forms = list(equivalents(contest.region, self.term))[::-1]
        slopes, tangents = (
            [partial(contest._in_form, rule, *form) for form in forms]
            for rule in (_by_slope, _by_tangent)
        )
        direct = [partial(rule, contest) for rule in (_in_turn, _by_inequality)]
        # A formula in pieces seldom has a tangent, and is slow to show it.
        ways = slopes + (direct + tangents if _has_kinks(self.term) else tangents + direct)
        return cut(first(outer, ways), *admitted)

    def _in_form(
        self, rule: Callable[[Contest], Theorem | None], term: Term, links: Sequence
    ) -> Theorem | None:
        theorem = rule(replace(self, term=term))
        return theorem and outwards(self.region, links, theorem, self.point, self.region.variables)

    def _by_branches(self, test: Term, *values: Term) -> Theorem:
        branches = []
        for case, value in zip((test, ~test), values, strict=True):
            contest = replace(self.under(self.region.outer.assuming(case)), point=(value,))
            inside = replace(contest, point=self.point).prover
            if not (theorem := contest.region.outer.prove(FALSE, 1)):
                theorem = justified(
                    inside, contest.won(), [differs(self.region.variables, (value,))]
                )
                sides = self.goal.args[0], theorem.statement.args[0]
                valued = [inside.insist(defined(side)) for side in (*sides, self.term)]
                theorem = generally(
                    inside, [theorem, inside.insist(equal(*sides))], self.goal, valued
                )
            branches.append(logic.discharge(case, theorem))
        return tautology(tuple(branches), self.goal)


def _has_kinks(term: Term) -> bool:
    return (
        term.op == "if"
        or (term.op == "call" and term.data in KINKS)
        or any(map(_has_kinks, term.args))
    )


def _by_inequality(contest: Contest) -> Theorem:
    return noted(contest.prover.insist(contest.goal, 4), "no other point is better")


def _by_slope(contest: Contest) -> Theorem | None:
    """A function on an interval that falls up to a point, and rises after it, is least there."""
    region, (p, *others) = contest.region, contest.point
    if others or p.sort.kind != "number":
        return None
    [x], term, prover = region.variables, contest.term, contest.prover
    facts = [fact for fact in region.facts if fact.op != "defined" and region.varies(fact)]
    valued = [prover.insist(defined(side)) for side in contest.goal.args]
    branches = []
    before, after = interval(region.outer, property_of([x], facts), chords.rules).halves(p)
    for case, line, f, ends in ((x < p, before, -term, (x, p)), (x > p, after, term, (p, x))):
        inside = prover.assuming(case)
        if not (theorem := inside.prove(FALSE, 1)):
            rises = instance(region.outer, line.rising(abstract([x], f), contest.strict), *ends)
            order = tautology((rises,), rises.statement.args[contest.strict].args[1])
            order = justified(inside, order, order.assumptions - assumed(prover.facts) - {case})
            theorem = generally(prover, [order], contest.goal, valued)
        branches.append(logic.discharge(case, theorem))
    branches.append(
        logic.discharge(equal(x, p), _at_the_point(prover.assuming(equal(x, p)), contest))
    )
    everywhere = region.outer.insist((x < p) | (x > p) | equal(x, p))
    return noted(
        tautology((everywhere, *branches), contest.goal), "the derivative changes sign once"
    )


def _at_the_point(prover: Prover, contest: Contest) -> Theorem:
    return prover.insist(FALSE if contest.strict else contest.goal)


def _by_tangent(contest: Contest) -> Theorem:
    """A convex function is least at a point from which it falls towards no other."""
    region, term, t = contest.region, contest.term, fresh()
    others = tuple(fresh(x.sort) for x in region.variables)
    twin = Region(region.outer, others, tuple(region.at(fact, others) for fact in region.facts))
    segment = Segment(twin, contest.point, region.variables, t, chords.rules)
    moving = region.at(term, others)
    curve = along(segment, moving)
    using = [region.prover.insist(derivative(curve, 0) >= 0)]
    segment = convex_whole(segment)
    apart = segment.supposing(differs(region.variables, contest.point)) if contest.strict else None
    strict = apart and _strictly_under(apart, moving)
    under = cut(segment.chord(moving), *segment.stays)
    stated = table.throughout(table.share, abstract([t], under.statement))
    under = logic.generalise(
        (t,), tautology((supposing_all([t >= 0, t <= 1], under),), stated.args[0](t))
    )
    theorem = region.prover.by(table.first_order, curve, *contest.goal.args, using=[*using, under])
    theorem = _only_there(contest, segment, moving, theorem, strict) if strict else theorem
    return noted(theorem, "a convex function is least where it is stationary")


def _strictly_under(segment: Segment, term: Term) -> Theorem:
    """The term, or a part of it beside a convex rest, curves in every direction."""
    parts = flattened("add", term)

    def strictly(part: Term) -> Theorem:
        bent = curving(segment, part, strict=True)
        if part is term:
            return bent
        rest = joined("add", [other for other in parts if other is not part])
        premises = [bent, segment.chord(rest), *segment.everywhere(equal(term, part + rest))]
        return segment.follows(premises, node("<", *segment.bound(term).args), term, part, rest)

    varying = (part for part in dict.fromkeys([term, *parts]) if not segment.is_affine(part))
    return first(segment.prover, (partial(strictly, part) for part in varying))


def _only_there(
    contest: Contest, segment: Segment, term: Term, best: Theorem, strict: Theorem
) -> Theorem:
    """A second best point would make the midpoint better still."""
    region, t = contest.region, segment.t
    [between] = region.carried(best, segment.points[0])
    theorem = segment.follows([strict, between, assume(t > 0)], contest.goal, term)
    guards = [t >= 0, t <= 1, t > 0, t < 1]
    general = logic.generalise((t,), supposing_all(guards, cut(theorem, *segment.stays)))
    return region.outer.detach(region.outer.instance(general, HALF))


def _in_turn(contest: Contest) -> Theorem | None:
    """One coordinate is best whatever the others are, and the others are best once it is set."""
    count = len(contest.point)
    return (
        first(contest.prover, (partial(_first, contest, n) for n in range(count)))
        if count > 1
        else None
    )


def _first(contest: Contest, n: int) -> Theorem:
    region, point = contest.region, contest.point
    x, others = region.variables[n], (*region.variables[:n], *region.variables[n + 1 :])
    own = tuple(fact for fact in region.facts if x in fact.free)
    shared = tuple(fact for fact in region.facts if fact not in own)
    alone = Contest(
        Region(region.outer.assuming(*shared), (x,), own),
        contest.term,
        point[n : n + 1],
        contest.strict,
    )
    first_step = alone.won()
    halfway = alone.goal.args[0]
    rest = Region(region.outer, others, shared)
    second = Contest(rest, halfway, (*point[:n], *point[n + 1 :]), contest.strict)
    steps, prover = [first_step, second.won()], contest.prover
    valued = [prover.insist(defined(side)) for side in (*contest.goal.args, halfway)]
    if not contest.strict:
        return generally(prover, steps, contest.goal, valued)
    apart = [differs(part.region.variables, part.point) for part in (alone, second)]
    ties = [
        prover.assuming(~fact).insist(equal(*step.statement.args))
        for fact, step in zip(apart, steps, strict=True)
    ]
    branches = []
    for chosen in ((steps[0], steps[1]), (steps[0], ties[1]), (ties[0], steps[1])):
        theorem = generally(prover, chosen, contest.goal, valued)
        branches.append(
            supposing_all(
                [f for f in (*apart, *(~a for a in apart)) if f in theorem.assumptions], theorem
            )
        )
    return tautology((assume(differs(region.variables, point)), *branches), contest.goal)
