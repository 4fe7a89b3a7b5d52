"""Convex functions of several parts: maxima, norms, log-sum-exp, and the logarithm of a mass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.logic import noted, tautology
from derive.core.notation import defined, derivative, equal, exp, log, summed
from derive.core.terms import ONE, TRUE, Term, abstract, as_term, fresh, function, node
from derive.core.theorem import Theorem
from derive.core.theorems import convexity as table
from derive.tactics.optima.compositions import outers, through
from derive.tactics.optima.regions import generally
from derive.tactics.optima.segments import Segment
from derive.tactics.optima.sets import interval
from derive.tactics.parts import flattened, joined, subterms


def by_form(segment: Segment, term: Term) -> Theorem | None:
    core, sign = segment.region.factors(term)
    name, theorem = core.data if core.op == "call" else core.op, None
    if (name, sign) in (("max", ONE), ("min", -ONE)):
        theorem = _greatest(segment, term, core)
    elif name == "log" and sign is ONE:
        theorem = _log_of_sum(segment, term, core.args[0])
    elif name == "log" and sign is -ONE:
        inner = core.args[0]
        reciprocal = inner.op == "power" and inner.args[1] is -ONE
        theorem = (
            _log_of_sum(segment, term, inner.args[0])
            if reciprocal
            else _log_of_mass(segment, term, inner)
        )
    elif name == "power" and sign is ONE:
        theorem = _norm_power(segment, term, *core.args)
    return theorem and noted(theorem, "the rules of composition for convex functions")


def _greatest(segment: Segment, term: Term, core: Term) -> Theorem:
    region, (value, *ends) = segment.region, segment.values(term)
    top, general = (
        table.mix(ends[0], ends[1], segment.t),
        [region.prover.insist(defined(a)) for a in core.args],
    )
    below = []
    for part in core.args if core.data == "max" else [-arg for arg in core.args]:
        under = region.carried(
            generally(region.prover, [], part <= term, general), *segment.points[1:]
        )
        premises = [segment.chord(part), *under]
        below.append(segment.averaged(premises, segment.values(part)[0] <= top, term, part))
    valued = [region.carried(theorem, segment.points[0])[0] for theorem in general]
    return generally(
        segment.prover, below, value <= top, [*valued, *segment.everywhere(defined(term))[1:]]
    )


def _log_of_sum(segment: Segment, term: Term, total: Term) -> Theorem:
    """A logarithm is convex if its argument times every ``exp(λt)`` is."""
    rate = fresh()
    tilted = replace(segment, tilt=table.tilted_weights(rate, segment.t))
    general = logic.generalise((rate,), _exponentials(tilted, total, rate))
    signs, (_, start, end) = segment.everywhere(total > 0), segment.values(total)
    best = log(start) - log(end)
    instance = logic.instantiate(general, (best,))
    tight = tautology(
        (instance, segment.follows(signs, defined(best), total)), instance.statement.args[1]
    )
    theorem = segment.follows([*signs, tight], segment.bound(log(total)), total)
    return segment.restated(theorem, log(total), term)


def _exponentials(segment: Segment, term: Term, rate: Term) -> Theorem:
    """The tilted bound on a sum of exponentials of convex parts."""
    core, scale = segment.region.factors(term)
    parts = [] if core is ONE else flattened("multiply", core)
    if any(part.data != "exp" for part in parts):
        return segment.by_parts(term, partial(_exponentials, rate=rate))
    power = joined("add", [part.args[0] for part in parts])
    using = [segment.chord(power), *segment.everywhere(defined(power))]
    values = (*segment.values(power), segment.t, rate)
    theorem = segment.prover.by(table.tilted_exponential, *values, using=using)
    return segment.restated(segment.scaled(theorem, exp(power), scale), scale * exp(power), term)


def _norm_power(segment: Segment, term: Term, total: Term, exponent: Term) -> Theorem | None:
    """A p-norm of affine parts, to a power of at least 1."""
    region, t = segment.region, segment.t
    if region.varies(exponent) or exponent.sort.whole:
        return None
    p = next(_exponents(segment, total), as_term(2))
    outer = region.outer.normal(p * exponent)
    using = [region.outer.insist(p >= 1), region.outer.insist(outer >= 1)]
    a, b = fresh(), fresh()
    guard = (a > 0) & (b > 0)
    weighted = replace(segment.supposing(guard), tilt=table.norm_weights(a, b, t, p))
    using.append(
        logic.generalise((a, b), logic.discharge(guard, _powers(weighted, total, a, b, p)))
    )
    using += segment.everywhere(total >= 0) + segment.everywhere(defined(total))
    norm, under = (
        total ** (1 / p),
        segment.prover.by(table.minkowski, *segment.values(total), t, p, using=using),
    )
    if outer is ONE:
        return segment.restated(under, norm, term)
    segment.remember(norm, under)
    return through(segment, term, norm, function(lambda s: s**outer))


def _exponents(segment: Segment, term: Term) -> Iterator[Term]:
    if term.op == "power" and segment.region.varies(term.args[0]) and not term.args[1].loose:
        yield term.args[1]
    for arg in term.args:
        yield from _exponents(segment, arg)


def _powers(segment: Segment, term: Term, a: Term, b: Term, p: Term) -> Theorem:
    """The bound of Minkowski's inequality on a sum of p-th powers of affine parts."""
    core, scale = segment.region.factors(term)
    leaf = partial(_powers, a=a, b=b, p=p)
    if core.op == "trace" and core.args[0].op == "multiply" and scale is ONE:
        factors = core.args[0].args
        half = joined("multiply", factors[len(factors) // 2 :])
        rows, columns = (size - 1 for size in half.sort.shape)
        row = lambda i: summed(lambda j: node("entry", half, i, j) ** 2, 0, columns)  # noqa: E731
        return segment.restated(leaf(segment, squares := summed(row, 0, rows)), squares, term)
    if core is not ONE and (core.op != "power" or scale is not ONE):
        return segment.by_parts(term, leaf)
    base = (
        ONE if core is ONE else core.args[0].args[0] if core.args[0].data == "abs" else core.args[0]
    )
    if not segment.is_affine(base):
        raise GaveUp("a part of a norm is not affine")
    theorem = segment.prover.by(table.scaled_power, *segment.values(base)[1:], a, b, segment.t, p)
    return segment.restated(
        segment.scaled(segment.matched(theorem, core), core, scale), scale * core, term
    )


def _log_of_mass(segment: Segment, term: Term, mass: Term) -> Theorem | None:
    """``−log(F(b) − F(a))``, for a log-concave ``F′`` and affine ends, of which ``a`` may be −∞."""
    region, outer = segment.region, segment.region.outer
    core, scale = region.factors(mass)
    parts = flattened("add", core)
    straight = (
        (pair for pair in outers(region, p) if segment.is_affine(pair[0]))
        for p in parts
        if region.varies(p)
    )
    ends = [end for pairs in straight for end in [next(pairs, None)]]
    if len(ends) > 2 or None in ends or ends[0] is None:
        return None
    (high, varying), fixed, s = (
        ends[0],
        joined("add", [p for p in parts if not region.varies(p)]),
        fresh(),
    )
    slope = outer.normal(derivative(lambda u: scale * varying(u), s))
    names = [{part.data for part in subterms(u) if part.op == "call"} for u in (varying(s), slope)]
    if len(ends) == 1 and names[0] <= names[1]:
        return None  # The second derivative serves as well, unless the density is the simpler.
    way = ONE if outer.prove(slope > 0, 1) else -ONE
    high, cumulative = way * high, function(lambda u: scale * (varying(way * u) + fixed))
    line = interval(outer, abstract([s], TRUE), segment.rules)
    using = [line.convex(function(lambda u: -log(derivative(cumulative, u))))]
    if len(ends) == 1:
        g = function(lambda u: -log(cumulative(u)))
        return through(segment, term, high, g, outer.by(table.mass_below, cumulative, using=using))
    lows = (sign * ends[1][0] for sign in (ONE, -ONE))  # type: ignore[index]
    low = next(
        (a for a in lows if region.prover.prove(equal(mass, cumulative(high) - cumulative(a)), 1)),
        None,
    )
    if low is None:
        return None
    (_, a, c), (_, b, d) = segment.values(low), segment.values(high)
    return segment.matched(
        segment.here.by(table.mass_between, cumulative, a, b, c, d, segment.t, using=using), term
    )
