"""Bayesian estimation: the posterior, its mean and its mode."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.methods.estimation.families import Family, recognise
from derive.methods.estimation.model import INEQUALITIES, Model, Variables
from derive.methods.estimation.peak import Climb, Estimate
from derive.methods.estimation.signs import positive
from derive.methods.estimation.sufficient import Entangled, Statistics
from derive.terms.binding import free_variables, substitute
from derive.terms.claim import term
from derive.terms.probability import over


@dataclass(frozen=True, repr=False, kw_only=True)
class Posterior(Derivation):
    """A derivation of a posterior law.

    Attributes:
        result: The posterior density.
        family: ``"Beta"``, ``"Gamma"``, ``"inverse Gamma"`` or ``"normal"``; else ``None``, and
            the density keeps its integral.
        parameters: The family's parameters by name, in terms of the sample.
        mean: The posterior mean, which is the Bayes estimate under squared loss.
        sample: The array of observations ``x[1], …, x[N]``; a tuple of them for several variables.
        size: The sample size ``N``.
    """

    family: str | None = None
    parameters: dict[str, sp.Expr] = field(default_factory=dict)
    mean: sp.Expr | None = None
    sample: Any = None
    size: sp.Symbol | None = None


def map_estimate(
    density: sp.Expr,
    x: Variables,
    parameters: Variables,
    prior: sp.Expr,
    *,
    given: Iterable[Boolean] = (),
) -> Estimate:
    """Derive the mode of the posterior: ``mle``, with the likelihood multiplied by ``prior``.

    Args:
        density: The density, or probability mass, of one observation.
        x: The observed variable. Of several, the density is that of the first given the others.
        parameters: A symbol or several.
        prior: A density in the parameters. It need not be normalised.
        given: Hypotheses about the observation, the parameters and any known constants.
    """
    model = Model(density, x, parameters, given, term(prior, "prior"))
    return Climb(model).estimate("Maximum a posteriori")


def posterior(
    density: sp.Expr,
    x: Variables,
    parameter: sp.Symbol,
    prior: sp.Expr,
    *,
    given: Iterable[Boolean] = (),
) -> Posterior:
    """Derive the posterior density of one parameter, and its mean.

    Args:
        density: The density, or probability mass, of one observation.
        x: The observed variable. Of several, the density is that of the first given the others.
        parameter: The unknown. It ranges over the values that make each factor of ``density`` and
            ``prior`` positive.
        prior: A density in the parameter. It need not be normalised.
        given: Hypotheses about the observation, the parameter and any known constants.
    """
    if not isinstance(parameter, sp.Symbol):
        raise TypeError(f"posterior takes one symbol as its parameter: got {parameter!r}")
    model = Model(density, x, parameter, given, term(prior, "prior"))
    start = Posterior(**vars(model.begin("The posterior")), sample=model.sample, size=model.size)
    product = model.joint.product * model.prior
    start = start.then(model.joint * model.prior, "Likelihood times prior")
    start = start.eq(product, "the observations are independent")
    span = sp.Tuple(parameter, *_span(model, parameter))
    statistics = Statistics(model)
    try:
        logarithm = statistics.total(model.logarithm) + model.log_prior
    except Entangled:
        logarithm = None
    found = None if logarithm is None else recognise(logarithm, span, model.names)
    if found is None:
        result = substitute(product / over(sp.Integral, product, span), model.extremes)
        return start.conclude(result)
    return _conjugate(start, model, statistics, span, *found)


def _span(model: Model, parameter: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The interval that the hypotheses leave to the parameter."""
    lows = [sp.S.Zero if parameter.is_nonnegative else -sp.oo]
    highs = [sp.S.Zero if parameter.is_nonpositive else sp.oo]
    for fact in (*model.signs.known, *model.signs.assumed):
        if parameter in free_variables(fact) and not isinstance(fact, sp.Ne):
            gap = fact.gts - fact.lts if isinstance(fact, INEQUALITIES) else sp.S.Zero
            slope = gap.diff(parameter)
            if model.observes(fact) or not slope.is_number or slope == 0 or parameter.is_integer:
                raise ValueError(f"{parameter} must range over an interval, and {fact} is not one")
            (lows if slope > 0 else highs).append(sp.expand(parameter - gap / slope))
    return sp.Max(*lows), sp.Min(*highs)


def _conjugate(
    start: Posterior,
    model: Model,
    statistics: Statistics,
    span: sp.Tuple,
    family: Family,
    values: dict[sp.Symbol, sp.Expr],
    remainder: sp.Expr,
) -> Posterior:
    parameter, constant = span[0], sp.Symbol(model.names.take("C K"), positive=True)
    kernel, mass, mean = family.kernel, family.mass, family.mean
    start = start.define({**statistics.definitions, **values, constant: sp.exp(remainder)})
    for gap in family.positive:
        fact = positive(substitute(gap, values))
        if not model.shows(start.unfold(fact)):
            start = start.require(fact)
    density = kernel / mass
    start = (
        start.eq(constant * kernel, f"gather the factors; {constant} is free of the parameter")
        .then(over(sp.Integral, constant * kernel, span), "The evidence")
        .eq(constant * mass, f"the {family.name} integral")
        .then(constant * kernel / over(sp.Integral, constant * kernel, span), "Bayes' rule")
        .eq(density, f"{constant} cancels, and leaves a {family.name} density")
    )
    if not model.shows(start.unfold(family.has_mean)):
        start = start.require(family.has_mean)
    explicit = sp.factor_terms(sp.cancel(substitute(mean, values)))
    start = start.then(over(sp.Integral, parameter * density, span), "The posterior mean")
    start = start.eq(mean, f"the {family.name} integral again").eq(explicit, "in terms of the data")
    named = dict(zip(family.words, map(start.unfold, values), strict=True))
    finished = start.conclude(density)
    return replace(finished, family=family.name, parameters=named, mean=start.result)
