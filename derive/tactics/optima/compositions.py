"""``g(u)`` is convex if ``g`` is, and ``u`` is affine or bends the way that ``g`` runs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from derive.core.domain import conditions, is_total
from derive.core.logic import noted, tautology
from derive.core.notation import all_of, defined
from derive.core.terms import TRUE, Term, abstract, fresh, function, node
from derive.core.theorem import Theorem
from derive.core.theorems import cite
from derive.core.theorems import convexity as table
from derive.tactics.optima.intervals import Interval
from derive.tactics.optima.regions import Region, first
from derive.tactics.optima.segments import Segment
from derive.tactics.optima.sets import convex_part, interval
from derive.tactics.parts import flattened, joined, replaced, subterms


def by_composition(segment: Segment, term: Term) -> Theorem:
    found = list(outers(segment.region, term))
    straight = [pair for pair in found if segment.is_affine(pair[0])]
    curved = [pair for pair in found if pair not in straight]
    ways = (partial(through, segment, term, *pair) for pair in (*straight[:1], *curved))
    return noted(first(segment.prover, ways), "the rules of composition for convex functions")


def outers(region: Region, term: Term) -> Iterator[tuple[Term, Term]]:
    """Each part through which alone the term varies, larger ones first, and the outer function."""
    s = fresh()
    parts = (p for p in subterms(term) if p.sort.kind == "number" and region.varies(p))
    for inner in dict.fromkeys(_without_coefficient(part)[1] for part in parts):
        outer = (
            None if inner is _without_coefficient(term)[1] else in_terms_of(region, term, inner, s)
        )
        if outer is not None and region.prover.prove(defined(inner), 1):
            yield inner, abstract([s], outer)


def _without_coefficient(term: Term) -> tuple[Term, Term]:
    factors = flattened("multiply", term)
    numbers = [factor for factor in factors if factor.op == "number"]
    return joined("multiply", numbers), joined("multiply", [f for f in factors if f not in numbers])


def in_terms_of(region: Region, term: Term, inner: Term, s: Term) -> Term | None:
    """The term or statement with ``s`` for ``inner``, if it then no longer varies."""
    if not region.varies(outer := replaced(term, {inner: s})):
        return outer
    if inner.op not in ("add", "multiply"):
        return None
    # Solve for one part of a sum or a product, and let the rest cancel.
    part = next(arg for arg in inner.args if region.varies(arg))
    rest = joined(inner.op, [arg for arg in inner.args if arg is not part])
    scale, core = region.factors(part)[::-1]
    if inner.op == "multiply" or scale.op != "number":
        outer = _regrouped(outer, inner, s)
    else:
        outer = _tidied(region, replaced(outer, {core: (s - rest) / scale}), s)
    return None if region.varies(outer) else outer


def _regrouped(term: Term, inner: Term, s: Term) -> Term:
    """The term with ``s`` for the parts of ``inner``, wherever they all stand together."""
    if term.op == inner.op and set(inner.args) <= set(term.args):
        others = (_regrouped(arg, inner, s) for arg in term.args if arg not in inner.args)
        return node(term.op, s, *others)
    return Term(term.op, tuple(_regrouped(arg, inner, s) for arg in term.args), term.data)


def _tidied(region: Region, term: Term, s: Term) -> Term:
    """The term with each sum in which the variables cancel replaced by its normal form."""
    if not region.varies(term) or term.op == "function":
        return term
    if term.op in ("add", "multiply") and s in term.free and not term.sort.shape:
        plain = region.prover.normal(term) if is_total(term) or term.op == "add" else term
        if not region.varies(plain) and "call" not in term.ops:
            return plain
    return Term(term.op, tuple(_tidied(region, arg, s) for arg in term.args), term.data)


def values_of(segment: Segment, inner: Term, outer: Term) -> Interval:
    """An interval that holds the values of ``inner``, as narrow as is plain."""
    region, s = segment.region, fresh()
    stated = (in_terms_of(region, fact, inner, s) for fact in region.facts if fact.op != "defined")
    facts = [fact for fact in stated if fact is not None and s in fact.free]
    if sign := region.sign(inner, ">", ">=", "<", "<="):
        facts.append(node(sign.statement.op, s, 0))
    needs = (c for c in conditions(outer(s)) if s in c.fact.free and not region.outer.meets(c))
    facts += [fact for need in needs if need.exact for fact in need.usual or [need.fact]]
    true = (fact for fact in facts if region.prover.prove(abstract([s], fact)(inner), 1))
    line = Segment(
        Region(region.outer, (s,)).having(*true), (fresh(),), (fresh(),), fresh(), segment.rules
    )
    return interval(
        region.outer, abstract([s], all_of(convex_part(line).region.facts)), segment.rules
    )


def through(
    segment: Segment, term: Term, inner: Term, outer: Term, convex: Theorem | None = None
) -> Theorem:
    """That the term, which is ``outer(inner)``, lies under its chord.

    ``convex`` may say already that the outer function is convex on the whole line.
    """
    whole = interval(segment.region.outer, function(lambda s: TRUE), segment.rules)
    line = whole if convex else values_of(segment, inner, outer)
    using = [convex or line.convex(outer), line.is_interval]
    using += segment.everywhere(line.on(inner)) + segment.everywhere(defined(inner))
    errs = first(
        segment.prover,
        (partial(way, segment, inner, outer, line) for way in (_exactly, _under, _over)),
    )
    cited = cite(table.composition.name, (outer, line.on, *segment.values(inner), segment.t))
    premises = cited, *using, *errs, *segment.range, segment.prover.insist(defined(segment.t))
    return segment.restated(tautology(premises, segment.bound(outer(inner))), outer(inner), term)


def _exactly(segment: Segment, inner: Term, outer: Term, line: Interval) -> list[Theorem] | None:
    return [segment.on_chord(inner)] if segment.is_affine(inner) else None


def _under(segment: Segment, inner: Term, outer: Term, line: Interval) -> list[Theorem]:
    return [segment.chord(inner), line.rising(outer)]


def _over(segment: Segment, inner: Term, outer: Term, line: Interval) -> list[Theorem]:
    under, (value, start, end) = segment.chord(-inner), segment.values(inner)
    s = fresh()
    falling = line.rising(abstract([s], -outer(s)))
    return [segment.follows([under], value >= table.mix(start, end, segment.t), inner), falling]
