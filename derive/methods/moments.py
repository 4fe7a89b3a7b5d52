"""Means, variances and biases, by linearity and independence or from a density."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation, chain
from derive.methods.closed import closed_form
from derive.methods.estimation.averages import Lecturer
from derive.methods.estimation.signs import Signs
from derive.methods.integrate import integrate
from derive.terms.claim import hypotheses, term
from derive.terms.probability import E, Law, Var, over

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
        given: Hypotheses about its parameters.
    """
    if not isinstance(law, Law):
        raise TypeError(f"law must be a Law(density, x, low, high): got {law!r}")
    facts, x = hypotheses(given), law.variable
    values: list[sp.Expr] = []
    total = _summed if x.is_integer else integrate
    derivation = Derivation(title="Moments of a law", given=facts)
    for power, heading in enumerate(["The total mass", "The mean", "The variance"]):
        weight = (x - values[1]) ** 2 if power == 2 else x**power
        part = total(weight * law.density, law.args[1:], given=facts)
        derivation = derivation.include(part, heading)
        values.append(part.result)
    return derivation.conclude(sp.Tuple(*values))


def _summed(body: sp.Expr, limit: tuple, *, given: Iterable[Boolean]) -> Derivation:
    series = over(sp.Sum, body, limit)
    derivation, value, _ = closed_form(chain(series, given=given), series)
    return derivation.eq(Signs(given).factored(value), "sum the series")


def _worked_out(expr: sp.Expr, given: Iterable[Boolean], where: Where, title: str) -> Derivation:
    start = chain(expr, given=given, where=where, title=title)
    derivation = Lecturer(start, expr).worked(start, expr)
    return derivation if derivation.steps else derivation.eq(expr, "the hypotheses say no more")
