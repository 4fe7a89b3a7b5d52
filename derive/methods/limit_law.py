"""The law that a scaled sum tends to, derived from its characteristic function."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Related
from derive.derivation import Derivation, by_method, stating
from derive.methods.estimation.model import Names
from derive.methods.estimation.signs import Signs
from derive.methods.moments import by_laws, expectation, proper, variance
from derive.render.formula import text
from derive.search.premises import context_of
from derive.tactics.totals.proposals.case import INFINITIES
from derive.terms.binding import free_variables, substitute
from derive.terms.calculus import LittleO
from derive.terms.claim import hypotheses, state, term
from derive.terms.probability import (
    Characteristic,
    Declaration,
    Distributed,
    E,
    Law,
    Moment,
    Var,
    declared,
    unbound,
)
from derive.terms.randomness import Randomness


def limit_law(statistic: sp.Expr, *, given: Iterable[Boolean] = ()) -> Derivation:
    """Derive the law that ``statistic`` tends to as the sample grows.

    Args:
        statistic: A sum over the sample, shifted and scaled, such as ``sqrt(N) * (mean - mu)``.
        given: ``IID(x)``, with the mean and variance of a term, or else with ``Distributed``. A
            statistic that tends to a constant needs the mean alone.

    Returns:
        A derivation whose ``result`` is a ``Law``, or the constant that the statistic tends to.
    """
    statistic, facts = term(statistic, "statistic"), hypotheses(given)
    statistic, *stated = _with_whole_sizes(sp.Tuple(statistic, *facts))
    start = proper(by_method(Derivation(title="The limit in law", given=tuple(stated))))
    derivation = _in_steps(start, statistic)
    return stating(derivation, Related(statistic, "->"), derivation.result)


def _in_steps(start: Derivation, statistic: sp.Expr) -> Derivation:
    stated = start.given
    random, known = declared(stated), context_of(state(statistic, 0, given=stated))
    scale, shift, total = Randomness(random).affine(statistic)
    body, (index, low, high) = unbound(total) if isinstance(total, sp.Sum) else (total, (0, 0, 0))
    if not isinstance(size := high - low + 1, sp.Symbol):
        raise ValueError(f"{text(statistic)} must be a sum of N random terms, shifted and scaled")
    names = Names(statistic, *stated)
    t, s, name, own = map(names.real, ("t u", "s u", "Z T", "Y W"))
    member, start = substitute(body, {index: 1}), start.define({name: statistic})

    def limit(expr: sp.Expr) -> sp.Expr:
        # A hypothesis on a moment could put the moment back in place of its value.
        context = known.without(*random).assuming(*start.requires)
        return context.normal(sp.Limit(expr, size, sp.oo))

    start, mean = _moment(start, E(member))
    if mean is None:
        return _stable(start, name, member, size * scale, shift, size, t)
    # The weight of a term must shrink like 1/N for the mean alone to matter.
    order = 2 if limit(size * scale).has(*INFINITIES) else 1
    start, spread = _moment(start, Var(member)) if order == 2 else (start, sp.S.Zero)
    if spread is None:
        raise _unknown(member)
    drift = sp.cancel(size * scale * mean + shift)
    centre, width = limit(drift), limit(size * scale**2) * spread
    if sp.Tuple(centre, width).has(sp.Limit, sp.nan, *INFINITIES):
        raise ValueError(
            f"{text(statistic)} has mean {text(drift)} and variance "
            f"{text(size * scale**2 * spread)}: subtract the mean and divide by the standard "
            "deviation, so that it can settle"
        )
    power = Characteristic(own, scale * t) ** size
    plain = (1 - scale**2 * spread * t**2 / 2) ** size
    value = sp.exp(-width * t**2 / 2)
    start = start.define({own: member - mean}).then(E(own), "One term, centred")
    start = start.eq(0, "expectation is linear")
    if order == 2:
        start = start.then(Var(own)).eq(spread, "a shift changes no variance")
    entering = "only the mean enters" if order == 1 else "only the first two moments enter"
    start = (
        start.then(Characteristic(own, s))
        .approx(1 - spread * s**2 / 2, LittleO(s, order), entering)
        .then(Characteristic(name - drift, t), "The characteristic function of the sum")
        .eq(power, "independent terms multiply, and all have one law")
        .then(sp.Limit(power, size, sp.oo), "Its limit")
    )
    vanish = "each factor's error is o(1/N), so all N of them vanish"
    if plain == 1:
        start = start.eq(1, vanish)
    else:
        start = start.eq(sp.Limit(plain, size, sp.oo), vanish).eq(value, "(1 + a/N)ᴺ tends to eᵃ")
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


def _with_whole_sizes(parts: sp.Tuple) -> sp.Tuple:
    """The statistic and the hypotheses, with the sample size declared as what it is."""
    ends = free_variables(sp.Tuple(*(total.limits[-1][2] for total in parts[0].atoms(sp.Sum))))
    return substitute(parts, {n: sp.Symbol(n.name, integer=True, positive=True) for n in ends})


def _moment(start: Derivation, moment: Moment) -> tuple[Derivation, sp.Expr | None]:
    """The conditions for a moment of one term, and its value if it is known to be finite."""
    if any(isinstance(fact, Distributed) for fact in start.given):
        try:
            start, value = by_laws(start, moment)
        except ValueError:
            return start, None
    else:
        method = expectation if isinstance(moment, E) else variance
        value = method(moment.args[0], given=start.given).result
    if value.has(Moment, sp.Integral, sp.Sum, *INFINITIES):
        return start, None
    plain = (fact for fact in (*start.given, *start.requires) if not fact.has(Moment, Declaration))
    return start, Signs(plain).factored(value)


def _unknown(member: sp.Expr) -> ValueError:
    return ValueError(
        f"no finite mean and variance of {text(member)} follow from the hypotheses: state them, "
        f"as in Eq(E({member}), mu) and Eq(Var({member}), sigma**2)"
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
    """Without a mean: the sample mean of a law that averaging leaves as it is."""
    laws = [f.args[1] for f in start.given if isinstance(f, Distributed) and member.has(f.args[0])]
    if not laws or not isinstance(member, sp.Indexed) or weight != 1 or shift != 0:
        raise _unknown(member)
    cosine = laws[0].average(sp.cos(t * member), member)
    value = context_of(state(cosine, 0, given=(*start.given, *start.requires))).normal(cosine)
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
