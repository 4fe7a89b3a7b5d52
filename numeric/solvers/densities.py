"""A density as it is printed, read as a logarithm and a support."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import fold, free_variables, substitute
from numeric.solvers.guarded import guarded
from numeric.solvers.layout import Values


def value_of(expr: sp.Expr, known: Values, *beside: sp.Expr) -> Any:
    """The formula's value. Sums ``beside`` it say where its indices start."""
    return guarded(tuple(known), (expr, *beside))(*known.values(), careful=False)[0]


def supported(density: sp.Expr, parameters: tuple[sp.Basic, ...]) -> tuple[sp.Expr, list[Boolean]]:
    """The density on its support, and the edges of that support that the parameters move.

    The edges are closed, since a density's values on them are a matter of convention.
    """
    factors, edges = [], []
    for factor in sp.Mul.make_args(density):
        value, inside = _on_support(factor)
        facts = sp.And.make_args(inside)
        moving = [fact for fact in facts if not free_variables(fact).isdisjoint(parameters)]
        if moving and all(isinstance(fact, sp.Gt | sp.Ge | sp.Lt | sp.Le) for fact in moving):
            factor, inner = supported(value, parameters)
            edges += [*inner, *(sp.Ge(fact.gts, fact.lts, evaluate=False) for fact in moving)]
        factors.append(factor)
    return (sp.Mul(*factors) if edges else density), edges


def _on_support(factor: sp.Expr) -> tuple[sp.Expr, Boolean]:
    """What a factor is where it is not cut to zero, and where that is."""
    if isinstance(factor, sp.Heaviside):
        return sp.S.One, sp.Ge(factor.args[0], 0, evaluate=False)
    cases = factor.args if isinstance(factor, sp.Piecewise) else ()
    live = [k for k, (value, _) in enumerate(cases) if value != 0]
    if len(live) != 1:
        return factor, sp.true
    value, condition = cases[live[0]]
    before = (sp.Not(fact) for _, case in cases[: live[0]] for fact in sp.Or.make_args(case))
    return value, sp.And(condition, *before)


def logarithm(density: sp.Expr, known: Values) -> sp.Expr:
    """log density as a sum of logarithms, which neither overflows nor underflows with it."""
    if isinstance(density, sp.Piecewise):
        branches = [
            (logarithm(value, known) if value != 0 else sp.nan, case)
            for value, case in density.args
        ]
        kept = [branch for branch in branches if branch[0] is not sp.nan]
        return sp.Piecewise(*(kept if kept == branches[: len(kept)] else branches), evaluate=False)
    if isinstance(density, sp.Product):
        return fold(sp.Sum, logarithm(density.function, known), density.limits)
    if isinstance(density, sp.factorial | sp.binomial | sp.beta | sp.RisingFactorial):
        return logarithm(_as_gammas(density), known)
    if isinstance(density, sp.gamma):
        return sp.loggamma(density.args[0])
    if isinstance(density, sp.exp):
        return density.exp
    if isinstance(density, sp.Mul):
        factors = [_magnitude(factor, known) for factor in density.args]
        if sum(new is not old for new, old in zip(factors, density.args, strict=True)) % 2 == 0:
            return sp.Add(*(logarithm(factor, known) for factor in factors))
    if isinstance(density, sp.Pow) and not (
        density.exp.is_even and _sign(density.base, known) <= 0
    ):
        product = density.exp * logarithm(density.base, known)
        # 0⁰ is 1, so a factor whose exponent is zero adds nothing whatever its base.
        if density.exp.is_nonzero or _sign(density.base, known):
            return product
        vanishes = np.any(value_of(density.exp, known) == 0)
        return sp.Piecewise((0, sp.Eq(density.exp, 0)), (product, True)) if vanishes else product
    return sp.log(density)


def _as_gammas(expr: sp.Expr) -> sp.Expr:
    """The general formula, free of SymPy's special cases for these arguments."""
    general = [sp.Dummy(positive=True) for _ in expr.args]
    return substitute(
        expr.func(*general).rewrite(sp.gamma), dict(zip(general, expr.args, strict=True))
    )


def _sign(expr: sp.Expr, known: Values) -> int:
    """1 or −1 if ``expr`` has that sign at the start for every observation, and else 0."""
    if expr.is_positive or expr.is_negative:
        return 1 if expr.is_positive else -1
    whole = expr.base if isinstance(expr, sp.Indexed) else expr
    values = known[whole] if whole in known else value_of(expr, known)
    return int(np.all(values > 0)) - int(np.all(values < 0))


def _magnitude(factor: sp.Expr, known: Values) -> sp.Expr:
    base, exponent = factor.as_base_exp()
    return (-base) ** exponent if exponent.is_odd and _sign(base, known) < 0 else factor
