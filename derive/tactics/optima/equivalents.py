"""Functions of which another is a strictly increasing map, so that they have the same optima."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.domain import conditions
from derive.core.functions import FUNCTIONS
from derive.core.logic import assume, noted, tautology
from derive.core.notation import equal, log, same
from derive.core.terms import ONE, ZERO, Term, fresh, node
from derive.core.theorem import Theorem
from derive.tactics.optima.regions import Point, Region, justified
from derive.tactics.parts import conjuncts, flattened, joined
from derive.tactics.prover import Prover
from derive.translation.optima import least


class Link(NamedTuple):
    """That two terms rise together, given ``facts``, whatever numbers their ``parts`` are."""

    outer: Term
    inner: Term
    facts: tuple[Term, ...]
    parts: tuple[Term, ...]


def equivalents(
    region: Region, term: Term, links: tuple[Link, ...] = ()
) -> Iterator[tuple[Term, tuple[Link, ...]]]:
    """The term, and some of which it is a strictly increasing map, with the way to each."""
    yield term, links
    parts = flattened("add", term)
    varying = [part for part in parts if region.varies(part)]
    if len(varying) != 1:
        return
    core, scale = region.factors(varying[0])
    if (sign := region.sign(scale, ">", "<")) is None:
        return
    way = 1 if sign.statement.op == ">" else -1
    fixed, signed = (
        joined("add", [part for part in parts if part is not varying[0]]),
        _times(way, core),
    )
    if signed is not term:
        scaling = equal(term, scale * core + fixed), sign.statement
        links += (Link(term, signed, scaling, (term, core, scale, fixed)),)
    if core.op == "add":
        spread = joined("add", [_times(way, part) for part in core.args])
        yield from equivalents(region, spread, (*links, Link(signed, spread, (), core.args)))
    elif (inside := _inside(region, core)) is not None:
        turn, inner, facts, opaque = inside
        link = Link(signed, _times(way * turn, inner), facts, opaque)
        again = inner.data != "log" or inner.args[0] is not core
        yield from (
            equivalents(region, link.inner, (*links, link))
            if again
            else [(link.inner, (*links, link))]
        )


def _times(way: int, term: Term) -> Term:
    return term if way > 0 else -term


def _inside(
    region: Region, core: Term
) -> tuple[int, Term, tuple[Term, ...], tuple[Term, ...]] | None:
    """Which way the core runs with an inner term, that term, and a link's facts and parts."""
    facts = FUNCTIONS.get(core.data) if core.op == "call" else None
    if facts and facts.monotone and not facts.beyond:
        [inner] = core.args
        own = [c.fact for c in conditions(core) if c not in conditions(inner)]
        return facts.monotone, inner, tuple(own), (inner,)
    if core.op == "power" and not region.varies(core.args[1]):
        base, exponent = core.args
        sign, size = (
            region.sign(exponent, ">", "<"),
            region.prover.prove(base > 0, 1) or region.prover.prove(base >= 0),
        )
        if sign and size:
            return (
                1 if sign.statement.op == ">" else -1,
                base,
                (sign.statement, size.statement),
                (base, exponent),
            )
    elif core.op in ("multiply", "product") and region.prover.prove(
        core > 0, 3 if "product" in core.ops else 1
    ):
        return 1, log(core), (core > 0,), (core,)
    return None


def outwards(region: Region, links: Sequence[Link], order: Theorem, a: Point, b: Point) -> Theorem:
    """The order of the outermost term at two points, from that of the innermost."""
    for link in reversed(links):
        order = _across(region, link, link.outer, order, a, b)
    return order


def _across(region: Region, link: Link, term: Term, order: Theorem, a: Point, b: Point) -> Theorem:
    facts = [t for fact in link.facts for t in region.carried(region.prover.insist(fact), a, b)]
    goal = node(order.statement.op, region.at(term, a), region.at(term, b))
    return region.follows([order, *facts], goal, link.parts, (a, b))


def have_one_optimum(
    prover: Prover, statement: Term, f: Term, on: Term, g: Term, also_on: Term
) -> Theorem:
    """Two functions on one set, each a strictly increasing map of the other, have one argmin."""
    region = Region.where(prover, on)
    w, x, y = (region.variables, *(tuple(fresh(v.sort) for v in region.variables) for _ in "xy"))
    into, back = (
        prover.insist(node("implies", p(*w), q(*w))) for p, q in ((on, also_on), (also_on, on))
    )
    alike = logic.generalise(w, tautology((into, back), same(on(*w), also_on(*w))))
    region = region.having(*conjuncts(also_on(*w)))
    routes = _routes(region, f(*w), g(*w))
    directions = []
    for (objective, domain), (other, other_domain), (down, up) in (
        ((f, on), (g, also_on), routes),
        ((g, also_on), (f, on), routes[::-1]),
    ):
        best = least(objective, domain, x)
        at_x, at_y = (prover.instance(alike, *point) for point in (x, y))
        held = assume(best), assume(other_domain(*y)), at_x, at_y
        each = prover.instance(tautology(held[:1], best.args[1]), *y)
        order = tautology((*held, each), objective(*x) <= objective(*y))
        for link in down:
            order = _across(region, link, link.inner, order, x, y)
        order = outwards(region, up, order, x, y)
        members = [tautology(held, p(*point)) for p in (on, also_on) for point in (x, y)]
        facts = [region.at(fact, point) for fact in region.facts for point in (x, y)]
        order = justified(prover.knowing(*members), order, facts)
        every = logic.generalise(y, logic.discharge(other_domain(*y), order))
        directions.append(
            logic.discharge(best, tautology((every, held[0], at_x), least(other, other_domain, x)))
        )
    theorem = logic.generalise(x, tautology(tuple(directions), statement.args[0](*x)))
    return noted(theorem, "a strictly monotone map keeps the optimum")


def _routes(region: Region, f: Term, g: Term) -> tuple[tuple[Link, ...], tuple[Link, ...]]:
    """The ways from two terms to one innermost term."""
    prover = region.prover
    for (a, to_a), (b, to_b) in product(equivalents(region, f), equivalents(region, g)):
        if a is b:
            return to_a, to_b
        with prover.attempt():
            scale = _ratio(region, a, b)
            shift = _constant(region, a - scale * b)
            facts = scale > 0, equal(a, scale * b + shift)
            if all(map(prover.prove, facts)):
                return (*to_a, Link(a, b, facts, (a, b, scale, shift))), to_b
    raise GaveUp("neither objective is shown to be an increasing map of the other")


def _constant(region: Region, term: Term) -> Term:
    """The terms of a normal form that do not vary: a guess at the whole, if that is constant."""
    normal = region.prover.normal(region.prover.rewritten(term)[0])
    return joined("add", [part for part in flattened("add", normal) if not region.varies(part)])


def _ratio(region: Region, a: Term, b: Term) -> Term:
    """A guess at a constant ``c`` with ``a − c·b`` constant, from a term that both have."""
    weights: list[dict[Term, Term]] = [{}, {}]
    for side, found in zip((a, b), weights, strict=True):
        normal = region.prover.normal(region.prover.rewritten(side)[0])
        for core, scale in map(region.factors, flattened("add", normal)):
            found[core] = found.get(core, ZERO) + scale
    shared = (core for core in weights[1] if core is not ONE and core in weights[0])
    return next((region.prover.normal(weights[0][core] / weights[1][core]) for core in shared), ONE)
