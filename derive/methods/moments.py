"""Means, variances and biases, by linearity and independence or from a density."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Related, Statement, members
from derive.derivation import Derivation, by_method, chain, stating
from derive.methods.closed import closed_form, requiring
from derive.methods.estimation.averages import Lecturer
from derive.methods.estimation.signs import Signs
from derive.methods.integrate import evaluated
from derive.render.formula import text
from derive.search.check import check
from derive.search.moments import worked_out
from derive.search.premises import context_of
from derive.tactics.totals.proposals.case import INFINITIES
from derive.tactics.totals.proposals.moves import Span
from derive.terms.binding import fold, free_variables
from derive.terms.claim import hypotheses, is_analytic, state, term
from derive.terms.probability import Declaration, Distributed, E, Law, Moment, Var

Where = Mapping[sp.Basic, sp.Basic] | None


def expectation(expr: sp.Expr, *, given: Iterable[Boolean] = (), where: Where = None) -> Derivation:
    """Work out ``E[expr]``, as far as the hypotheses allow.

    Args:
        expr: A formula in random variables, such as an estimator or its squared error.
        given: What is random (``Random``, ``Independent``, ``IID``, ``Distributed``), and any
            known moments, such as ``Eq(Var(x[i]), sigma**2)``.
        where: Symbols that stand for parts, such as the sample mean. The steps keep them whole.
    """
    return _worked_out(E(term(expr)), given, where, "The mean")


def variance(expr: sp.Expr, *, given: Iterable[Boolean] = (), where: Where = None) -> Derivation:
    """Work out ``Var(expr)``; the arguments are those of ``expectation``."""
    return _worked_out(Var(term(expr)), given, where, "The variance")


def bias(
    estimator: sp.Expr, target: sp.Expr, *, given: Iterable[Boolean] = (), where: Where = None
) -> Derivation:
    """Work out ``E[estimator] − target``, by which the estimator misses on average."""
    miss = E(term(estimator, "estimator")) - term(target, "target")
    return _worked_out(miss, given, where, "The bias")


def law_moments(law: Law, *, given: Iterable[Boolean] = ()) -> Derivation:
    """Derive the total mass, the mean and the variance of a law; ``result`` holds the three.

    Args:
        law: A density and its range, such as ``Law(lam * exp(-lam * x), x, 0, oo)``.
            Each factor is taken to be positive. If the mass is not 1, the mean and the variance
            are those of the density divided by it.
        given: Hypotheses about its parameters.
    """
    if not isinstance(law, Law):
        raise TypeError(f"law must be a Law(density, x, low, high): got {law!r}")
    start = proper(by_method(Derivation(title="Moments of a law", given=hypotheses(given))), [law])
    start = _total(start, law, law.density, "The total mass")
    if (mass := start.result) in (0, *INFINITIES) or mass.is_negative:
        raise ValueError(f"{text(law.density)} is no density: its mass is {text(mass)}")
    x, density = law.variable, law.density / mass
    start = _total(start, law, x * density, "The mean")
    if (mean := start.result) in INFINITIES:
        raise ValueError(f"the mean of this law is {text(mean)}, so it has no variance")
    start = _total(start, law, (x - mean) ** 2 * density, "The variance")
    return stating(start, _Moments(law), sp.Tuple(mass, mean, start.result))


@dataclass(frozen=True)
class _Moments(Statement):
    """The result is the mass of a density, and its mean and variance once it is normalised."""

    law: Law

    def about(self, result: Any) -> Goal:
        mass, mean, spread = members(result, 3)
        x, density = self.law.variable, self.law.density
        if x in free_variables(sp.Tuple(mass, mean, spread)):
            raise TypeError(f"a moment cannot depend on {x}")
        bodies = density, x * (density / mass), (x - mean) ** 2 * (density / mass)
        totals = sp.Tuple(*(_over(self.law, body) for body in bodies))
        return Goal(totals, "==", sp.Tuple(mass, mean, spread))


def _over(law: Law, body: sp.Expr) -> sp.Expr:
    return fold(sp.Sum if law.variable.is_integer else sp.Integral, body, [law.args[1:]])


def proper(start: Derivation, laws: Iterable[Law] | None = None) -> Derivation:
    """``start``, with what the parameters must meet for each factor of a density to be positive.

    The laws are those of the hypotheses, unless others are listed.
    """
    stated = (fact.args[1] for fact in start.given if isinstance(fact, Distributed))
    for law in stated if laws is None else laws:
        density, x, low, high = law.args
        inside = Span(sp.Sum if x.is_integer else sp.Integral, density, x, low, high).facts
        if not free_variables(law) and check(density, 0, ">=", given=inside).counterexample:
            raise ValueError(f"{text(density)} is no density: it is negative in places")
        known = [f for f in (*start.given, *start.requires) if not f.has(Declaration, Moment, x)]
        signs = Signs([*known, *inside], [x])
        signs.logarithm(density)
        start = start.require(*(fact for fact in signs.assumed if x not in free_variables(fact)))
    return start


def _total(start: Derivation, law: Law, body: sp.Expr, heading: str) -> Derivation:
    """``start``, with the integral or the sum of ``body`` over the range of the law."""
    node = _over(law, body)
    start = start.then(node, heading)
    if isinstance(node, sp.Integral):
        return evaluated(start, node)
    facts = (*start.given, *start.requires)
    value = context_of(state(node, 0, given=facts)).normal(node)
    if is_analytic(node) or value.has(sp.Sum):
        start, value, _ = closed_form(start, node)
    return start.eq(Signs(facts).factored(value), "sum the series")


def _worked_out(expr: sp.Expr, given: Iterable[Boolean], where: Where, title: str) -> Derivation:
    start = proper(by_method(chain(expr, given=given, where=where, title=title)))
    derivation = _in_steps(start, expr)
    return stating(derivation, Related(start.unfold(expr)), derivation.result)


def _in_steps(start: Derivation, expr: sp.Expr) -> Derivation:
    if any(isinstance(fact, Distributed) for fact in start.given):
        start, value = by_laws(start, start.unfold(expr))
        if value in INFINITIES:
            return start.eq(value, "the average against the density diverges")
    derivation = Lecturer(start, expr).worked(start, expr)
    return derivation if derivation.steps else derivation.eq(expr, "the hypotheses say no more")


def by_laws(start: Derivation, expr: sp.Expr) -> tuple[Derivation, sp.Expr]:
    """``start`` with the conditions under which the moments in ``expr`` exist, and its value."""
    facts = [*start.given, *start.requires]
    context = context_of(state(expr, 0, given=facts))
    value, needs = worked_out(expr, context)
    if value is sp.nan:
        raise ValueError(f"{text(expr)} does not exist: its average does not converge absolutely")
    return requiring(start, needs), value
