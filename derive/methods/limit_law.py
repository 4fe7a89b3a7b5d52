"""The law that a scaled sum tends to, derived from its characteristic function."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.kernel.probability.moments import Averager, resolved
from derive.methods.estimation.model import Names
from derive.methods.moments import expectation, variance
from derive.search.check import context_of
from derive.terms.binding import free_variables, substitute
from derive.terms.calculus import LittleO
from derive.terms.claim import hypotheses, state, term
from derive.terms.probability import (
    Characteristic,
    Distributed,
    E,
    Law,
    Moment,
    Var,
    declared,
    unbound,
)


def limit_law(statistic: sp.Expr, *, given: Iterable[Boolean] = ()) -> Derivation:
    """Derive the law that ``statistic`` tends to as the sample grows.

    Args:
        statistic: A sum over the sample, shifted and scaled, such as ``sqrt(N) * (mean - mu)``.
        given: ``IID(x)``, with the mean and variance of a term, or else with ``Distributed``.

    Returns:
        A derivation whose ``result`` is a ``Law``, or the constant that the statistic tends to.
    """
    statistic, facts = term(statistic, "statistic"), hypotheses(given)
    averager = Averager(context_of(state(statistic, 0, given=facts)), declared(facts))
    scale, shift, total = averager.affine(statistic)
    if not averager.fixed_length(total, sp.Sum) or not total.limits[-1][2].is_Symbol:
        raise ValueError(f"{statistic} must be a sum of N random terms, shifted and scaled")
    body, (index, low, size) = unbound(total)
    if low != 1:
        raise ValueError(f"the sum must run from 1 to the sample size: it starts at {low}")
    names = Names(statistic, *facts)
    t, s, name = names.real("t u"), names.real("s u"), names.real("Z T")
    member = substitute(body, {index: 1})
    start = Derivation(title="The limit in law", given=facts).define({name: statistic})
    if any(isinstance(fact, Distributed) for fact in facts):
        context = averager.context
        mean, spread = (context.normal(resolved(kind(member), context)) for kind in (E, Var))
    else:
        mean, spread = (method(member, given=facts).result for method in (expectation, variance))
    unknown = (Moment, sp.Integral, sp.Sum, sp.oo, sp.nan)
    if mean.has(*unknown) or spread.has(*unknown):
        return _stable(start, name, member, size * scale, shift, size, t)
    centre = sp.cancel(size * scale * mean + shift)
    width = sp.limit(sp.cancel(size * scale**2) * spread, size, sp.oo)
    if size in free_variables(centre) or width.has(sp.oo, sp.Limit):
        raise ValueError(
            f"{statistic} has mean {centre} and variance {size * scale**2 * spread}: "
            f"subtract the mean and divide by the standard deviation, so that it can settle"
        )
    own = names.real("Y W")
    power = Characteristic(own, scale * t) ** size
    plain = (1 - sp.cancel(scale**2 * spread) * t**2 / 2) ** size
    value = sp.exp(-width * t**2 / 2)
    start = (
        start.define({own: member - mean})
        .then(E(own), "One term, centred")
        .eq(0, "expectation is linear")
        .then(Var(own))
        .eq(spread, "a shift changes no variance")
        .then(Characteristic(own, s))
        .approx(1 - spread * s**2 / 2, LittleO(s, 2), "only the first two moments enter")
        .then(Characteristic(name - centre, t), "The characteristic function of the sum")
        .eq(power, "independent terms multiply, and all have one law")
        .then(sp.Limit(power, size, sp.oo), "Its limit")
        .eq(sp.Limit(plain, size, sp.oo), "each factor's error is o(1/N), so all N of them vanish")
        .eq(value, "(1 + a/N)ᴺ tends to eᵃ" + ", and here a tends to 0" * (width == 0))
    )
    if width == 0:
        start = start.then(name, "So the laws converge")
        return start.step("->", centre, "1 is the characteristic function of no error at all")
    z = names.real("z u")
    density = sp.exp(-(z**2) / (2 * width)) / sp.sqrt(2 * sp.pi * width)
    line = (z, -sp.oo, sp.oo)
    return (
        start.then(sp.Integral(sp.cos(t * z) * density, line), "The normal law has that function")
        .eq(value, "the real part")
        .then(sp.Integral(sp.sin(t * z) * density, line))
        .eq(0, "the imaginary part, of an odd function")
        .then(name, "So the laws converge")
        .step("->", Law(substitute(density, {z: z - centre}), z), "whatever the law of the terms")
    )


def _stable(
    start: Derivation,
    name: sp.Symbol,
    member: sp.Expr,
    weight: sp.Expr,
    shift: sp.Expr,
    size: sp.Symbol,
    t: sp.Symbol,
) -> Derivation:
    """Without a finite variance: the sample mean of a law that averaging leaves as it is."""
    laws = [f.args[1] for f in start.given if isinstance(f, Distributed) and member.has(f.args[0])]
    if not laws or not isinstance(member, sp.Indexed) or weight != 1 or shift != 0:
        raise ValueError(
            f"no finite mean and variance of {member} follow from the hypotheses: state them, "
            f"as in Eq(E({member}), mu) and Eq(Var({member}), sigma**2)"
        )
    cosine = laws[0].average(sp.cos(t * member), member)
    value = context_of(state(cosine, 0, given=start.given)).normal(cosine)
    return (
        start.then(Characteristic(member, t), "The characteristic function of one term")
        .eq(cosine, "the density is even, so the sine contributes nothing")
        .eq(value, "a classical integral")
        .then(Characteristic(name, t), "That of the sample mean")
        .eq(Characteristic(member, t / size) ** size, "independent terms multiply")
        .eq(value, "N cancels: this is the function of one term")
        .then(name, "So averaging changes nothing")
        .step("->", laws[0], "the mean of any number of terms has the law of one")
    )
