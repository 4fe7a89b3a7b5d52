"""Bayesian estimation: the posterior, its mean and its mode."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Statement
from derive.derivation import stating
from derive.methods.estimation.families import Family, recognise
from derive.methods.estimation.model import Model, Sampled, is_even
from derive.methods.estimation.peak import Climb, Estimate, secured
from derive.methods.estimation.signs import bounds
from derive.methods.estimation.statements import as_goal
from derive.methods.estimation.sufficient import Entangled, Statistics
from derive.tactics.totals.proposals.moves import Span
from derive.terms.binding import free_variables, over, substitute, unfold
from derive.terms.calculus import Variables
from derive.terms.claim import hypotheses, term


@dataclass(frozen=True, repr=False, kw_only=True)
class Posterior(Sampled):
    """A derivation of a posterior law.

    Attributes:
        result: The posterior density.
        family: ``"Beta"``, ``"Gamma"``, ``"inverse Gamma"``, ``"normal"`` or ``"Pareto"``; else
            ``None``, and the density keeps its integral.
        parameters: The family's parameters by name, in terms of the sample.
        mean: The posterior mean, which is the Bayes estimate under squared loss.
    """

    family: str | None = None
    parameters: dict[str, sp.Expr] = field(default_factory=dict)
    mean: sp.Expr | None = None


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
    facts, belief = hypotheses(given), term(prior, "prior")
    model = Model(density, x, parameter, facts, belief)
    span, statistics = _span(model, parameter), Statistics(model)
    try:
        height, rest = statistics.parted(model.logarithm, parameter)
        logarithm = height + rest + sp.expand(model.log_prior, log=False)
    except Entangled:
        logarithm = None
    found = None if logarithm is None else recognise(logarithm, span, model.names)
    # A family's kernel has no finite mass past 0, and an even product cannot tell the two signs
    # apart. In any other case, to take the parameter for a scale would cut off part of its law.
    if found is None and not is_even(model.formula * model.prior, parameter):
        model = Model(density, x, parameter, facts, belief, scales=False)
        span = _span(model, parameter)
    product = model.joint.product * model.prior
    evidence = over(sp.Integral, product, span)
    start = model.begin(Posterior, "The posterior")
    start = start.then(model.joint * model.prior, "Likelihood times prior")
    start = start.eq(product, "the observations are independent")
    if found is None:
        statement = _Quotient(product, evidence, model.size)
        return model.finish(stating(start, statement, product / evidence))
    return _conjugate(start, model, statistics, span, *found)


@dataclass(frozen=True)
class _Quotient(Statement):
    """The result times the ``evidence`` is ``product``, and some sample makes that finite."""

    product: sp.Expr
    evidence: sp.Integral
    size: sp.Symbol

    def about(self, result: Any) -> Goal:
        weighted = term(result, "the result") * self.evidence
        finite, one = sp.Q.finite(self.evidence), sp.Eq(self.size, 1)
        return Goal(weighted, "==", self.product, provided=(finite,), example=(one,))


@dataclass(frozen=True)
class _Normalised(Statement):
    """The result has mass 1 on the ``span``, and times the ``evidence`` it is ``product``.

    Attributes:
        evidence: A closed form that is free of the parameter.
        needs: What makes the mass finite. Each is a condition, or follows from the hypotheses.
        named: The density if it holds an extreme of the sample, and the same with that one's name.
    """

    product: sp.Expr
    evidence: sp.Expr
    span: sp.Tuple
    needs: tuple[Boolean, ...]
    named: Mapping[sp.Expr, sp.Expr]

    def about(self, result: Any) -> Goal:
        density = term(result, "the result")
        density = self.named.get(density, density)
        if self.span[0] in free_variables(self.evidence):
            raise ValueError(f"the evidence depends on {self.span[0]}")
        sides = sp.Tuple(density * self.evidence, over(sp.Integral, density, self.span))
        parts = sp.Tuple(self.product, 1)
        return Goal(
            sides,
            "==",
            parts,
            known=self.needs,
            needs=tuple(map(as_goal, self.needs)),
            lemmas=tuple(Goal(a, "==", b) for a, b in zip(sides, parts, strict=True)),
        )


def _span(model: Model, parameter: sp.Symbol) -> sp.Tuple:
    """The parameter, and the interval that the hypotheses leave to it."""
    facts = (*model.signs.known, *model.signs.assumed)
    own = [f for f in facts if parameter in free_variables(f) and not isinstance(f, sp.Ne)]
    lows, highs = bounds(parameter, own)
    if len(lows + highs) < len(own) or any(map(model.observes, own)) or parameter.is_integer:
        raise ValueError(f"{parameter} must range over an interval: it is held to {own}")
    lows.append(sp.S.Zero if parameter.is_nonnegative else -sp.oo)
    highs.append(sp.S.Zero if parameter.is_nonpositive else sp.oo)
    return sp.Tuple(parameter, sp.Max(*lows), sp.Min(*highs))


def _conjugate(
    start: Posterior,
    model: Model,
    statistics: Statistics,
    span: sp.Tuple,
    family: Family,
    values: dict[sp.Symbol, sp.Expr],
    remainder: sp.Expr,
) -> Posterior:
    parameter, constant = span[0], model.names.real("C K")
    kernel, mass, mean = family.kernel, family.mass, family.mean
    start = start.define(
        {
            **statistics.definitions(sp.Tuple(remainder, *values.values())),
            **values,
            constant: sp.exp(remainder),
        }
    )
    start = start.eq(constant * kernel, f"gather the factors; {constant} is free of the parameter")
    for need in family.needs:
        start = secured(start, need, "The new parameters")
    # The integrals hold for any values of the two parameters that meet the needs.
    density, evidence = kernel / mass, model.names.real("Z Y")
    names = {evidence: constant * mass}
    inside = Span(sp.Integral, kernel, *span).facts
    lemma = (
        replace(start, given=(*family.needs, constant > 0), requires=(), where=names)
        .then(over(sp.Integral, constant * kernel, span), "Bayes' rule")
        .eq(constant * mass, f"the {family.name} integral")
        .eq(evidence, "this is the evidence")
        .then(constant * kernel / evidence, case=inside)
        .eq(density, f"{constant} cancels, and leaves the {family.name} density")
        .then(over(sp.Integral, sp.powsimp(parameter * kernel) / mass, span), "The posterior mean")
        .eq(mean, f"the {family.name} integral again")
    )
    explicit = sp.factor_terms(sp.cancel(substitute(mean, values)))
    start = replace(start.define(names), steps=lemma.steps, _line=lemma._line)
    start = start.eq(explicit, "in terms of the data")
    short = start.unfold(density)
    result = unfold(short, model.extremes)
    needs = tuple(map(start.unfold, family.needs))
    product = model.joint.product * model.prior
    statement = _Normalised(product, start.unfold(evidence), span, needs, {result: short})
    start = model.finish(stating(start, statement, result))
    named = dict(zip(family.words, map(start.unfold, values), strict=True))
    mean = start.unfold(explicit)
    return replace(start, family=family.name, parameters=named, mean=mean)
