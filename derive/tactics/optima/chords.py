"""That a function on a convex set lies under its chords: the rules, in the order they are tried."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from derive.core.logic import noted, tautology
from derive.core.terms import Term
from derive.core.theorem import Theorem
from derive.tactics.assumptions import cut
from derive.tactics.expression import Expression
from derive.tactics.optima.compositions import by_composition
from derive.tactics.optima.curvature import by_curvature
from derive.tactics.optima.forms import by_form
from derive.tactics.optima.regions import Region, for_every, justified
from derive.tactics.optima.segments import Segment
from derive.tactics.optima.sets import convex_whole
from derive.tactics.prover import Prover


def is_convex(prover: Prover, statement: Term, objective: Term, domain: Term) -> Theorem:
    """The statement that ``translation.optima.convex`` makes."""
    region = Region.where(prover, domain)
    count, term = len(region.variables), objective(*region.variables)

    def shown(inside: Prover, *values: Term) -> Theorem:
        segment = convex_whole(Segment(region, values[:count], values[count:-1], values[-1], rules))
        under = segment.chord(term)
        both = tautology((*segment.stays, under), domain(*segment.points[0]) & under.statement)
        theorem = justified(inside, cut(both, *segment.stays), segment.ends)
        affine = segment.is_affine(term)
        return noted(theorem, "an affine function is convex") if affine else theorem

    return for_every(prover, statement, shown)


def rules(segment: Segment, term: Term) -> Iterator[Callable[[Segment, Term], Theorem | None]]:
    if segment.is_affine(term):
        yield _affine
        return
    core = segment.region.factors(term)[0]
    yield from (_by_closed_forms, _by_parts, by_form)
    yield from [] if core.op == "add" else [by_composition]
    yield from (_by_normal_form, by_curvature)
    yield from [by_composition] if core.op == "add" else []


def _affine(segment: Segment, term: Term) -> Theorem:
    return segment.region.outer.insist(segment.bound(term), 1)


def _by_closed_forms(segment: Segment, term: Term) -> Theorem | None:
    closed = segment.region.prover.rewritten(term)[0]
    return None if closed is term else segment.restated(segment.chord(closed), closed, term)


def _by_parts(segment: Segment, term: Term) -> Theorem:
    theorem = segment.by_parts(term, Segment.chord)
    return noted(theorem, "the rules of composition for convex functions")


def _by_normal_form(segment: Segment, term: Term) -> Theorem | None:
    """The logarithm of a product is a sum, and so is a trace with an entrywise map in it."""
    core, scope = segment.region.factors(term)[0], segment.region.prover.scope
    if core.op in ("trace", "entry") and "table" in core.ops:
        scope = scope.writing_out()
    elif core.data != "log" or core.args[0].op not in ("multiply", "power", "product"):
        return None
    written = Expression(scope)(scope.reduce(scope.read(term)))
    return segment.restated(segment.chord(written), written, term)
