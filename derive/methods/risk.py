"""A likelihood as a loss, and a prior as a penalty."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Statement
from derive.derivation import stating
from derive.methods.estimation.model import Model, Sampled
from derive.methods.estimation.signs import positive
from derive.terms.binding import over
from derive.terms.calculus import Variables
from derive.terms.claim import term
from derive.terms.optimum import ArgMax, ArgMin


@dataclass(frozen=True, repr=False, kw_only=True)
class Risk(Sampled):
    """A derivation of what maximum likelihood, or MAP, minimises.

    Attributes:
        result: The objective: the mean of ``loss`` over the sample, plus ``strength * penalty``.
        loss: The loss of one observation.
        strength: The weight λ of the penalty; 0 without a prior.
        penalty: The penalty J.
    """

    loss: sp.Expr = sp.S.Zero
    strength: sp.Expr = sp.S.Zero
    penalty: sp.Expr = sp.S.Zero


def empirical_risk(
    density: sp.Expr,
    observed: Variables,
    parameters: Variables,
    prior: sp.Expr | None = None,
    *,
    given: Iterable[Boolean] = (),
) -> Risk:
    """Derive the mean loss whose minimisers are exactly the maximum-likelihood estimates.

    With a prior, the mean loss gains a penalty, and its minimisers are the MAP estimates.

    Args:
        density: The density of one target given its inputs; it may be an undefined function.
        observed: The target, then any inputs: symbols, or an ``IndexedBase`` for a feature vector.
        parameters: Symbols, arrays or matrix symbols.
        prior: A density in the parameters.
        given: Hypotheses about the observation, the parameters and any known constants.
    """
    model = Model(
        density, observed, parameters, given, term(1 if prior is None else prior, "prior")
    )
    log_prior, size, unknowns = model.log_prior, model.size, model.parameters
    start = model.begin(Risk, "Likelihood as risk")
    # Long formulas keep a name until their logarithms are written out.
    each, belief = model.at_index(model.formula), model.prior
    if not isinstance(each, AppliedUndef):
        each = sp.IndexedBase(model.names.take("p d"))[model.index]
        start = start.define({each: model.at_index(model.formula)})
    if not isinstance(belief, AppliedUndef | sp.Number):
        belief = model.names.function("P Q")(*unknowns)
        start = start.define({belief: model.prior})
    product = over(sp.Product, each, model.limit) * belief
    logs = over(sp.Sum, sp.log(each), model.limit) + sp.log(belief)
    if prior is None:
        start = start.then(ArgMax(model.joint, unknowns), "Maximum likelihood")
    else:
        evidence = sp.Symbol(model.names.take("Z C"), positive=True)
        posterior = ArgMax(model.joint * belief / evidence, unknowns)
        start = start.then(posterior, "The mode of the posterior, by Bayes' rule")
        note = f"the evidence {evidence} is the same for all parameters"
        start = start.eq(ArgMax(model.joint * belief, unknowns), note)
    start = (
        start.eq(ArgMax(product, unknowns), "the observations are independent")
        .eq(ArgMax(sp.log(product, evaluate=False), unknowns), "log is strictly increasing")
        .eq(ArgMax(logs, unknowns), "the log of a product is the sum of the logs")
    )

    def risk(loss: sp.Expr, penalty: sp.Expr) -> sp.Expr:
        scale, summand = _constant_factor(loss, model)
        return scale / size * model.total(summand) + sp.Add(
            *(part / size for part in sp.Add.make_args(penalty))
        )

    loss, penalty = _moving(-model.logarithm, model), _moving(-log_prior, model)
    scale, loss = _constant_factor(loss, model)
    weight, penalty = _constant_factor(penalty, model)
    strength = weight / (scale * size) if penalty != 0 else sp.S.Zero
    log_loss = over(sp.Sum, -sp.log(each), model.limit) / size - sp.log(belief) / size
    written = "write out the logarithms"
    if weight * penalty != -log_prior:
        written += ", and drop the prior's constant"
    lines = [
        (-logs, "a change of sign turns the largest into the least"),
        (log_loss, "a positive factor moves no minimiser: this is the mean log loss"),
        (risk(-model.logarithm, weight * penalty), written),
        (risk(scale * loss, weight * penalty), "drop the terms that are free of the parameters"),
        (risk(loss, 0) + strength * penalty, "multiply by a positive constant"),
    ]
    likeliest = start.unfold(ArgMax(model.joint * belief, unknowns))
    shown: set[sp.Expr] = set()
    for objective, note in lines:
        if objective not in shown:
            start, shown = start.eq(ArgMin(objective, unknowns), note), shown | {objective}
    start = model.finish(stating(start, _SameOptima(likeliest), lines[-1][0]))
    return replace(start, loss=loss, strength=strength, penalty=penalty)


@dataclass(frozen=True)
class _SameOptima(Statement):
    """The result is least exactly at the points of ``likeliest``."""

    likeliest: ArgMax

    def about(self, result: Any) -> Goal:
        least = ArgMin(term(result, "the result"), self.likeliest.variables)
        return Goal(self.likeliest, "==", least)


def _moving(expr: sp.Expr, model: Model) -> sp.Expr:
    return sp.Add(*filter(model.involves, sp.Add.make_args(expr)))


def _constant_factor(expr: sp.Expr, model: Model) -> tuple[sp.Expr, sp.Expr]:
    """A positive factor that is free of the data and the parameters, and the rest."""
    scale, rest = expr.as_independent(*model.parameters, *model.observed, as_Add=False)
    if scale.could_extract_minus_sign():
        scale, rest = -scale, -rest
    return (scale, rest) if model.signs.shows(positive(scale)) else (sp.S.One, expr)
