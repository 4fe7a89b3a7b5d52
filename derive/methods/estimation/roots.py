"""Proposals for the zeros of a score. The prover judges whether they are peaks."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import sympy as sp


class Root(NamedTuple):
    """A zero, and what must be positive for it to be one."""

    point: sp.Expr
    positive: tuple[sp.Expr, ...] = ()


@lru_cache(maxsize=1024)
def slope(expr: sp.Expr, parameter: sp.Symbol) -> sp.Expr:
    """The derivative, term by term and with every symbol taken to be real."""
    real = {s: sp.Dummy(real=True) for s in expr.free_symbols if s.is_Symbol and not s.is_real}
    derivative = expr.xreplace(real).diff(real.get(parameter, parameter))
    derivative = derivative.xreplace({dummy: symbol for symbol, dummy in real.items()})
    return sp.Add(*map(sp.factor_terms, sp.Add.make_args(derivative)))


def roots(score: sp.Expr, parameter: sp.Symbol) -> list[Root]:
    """The zeros of a score that is a short polynomial in the parameter, or in one function of it.

    Those that are positive for positive data come first.
    """
    positives = {s: sp.Dummy(s.name, positive=True) for s in sorted(score.free_symbols, key=str)}
    variable, back = positives.get(parameter), {dummy: s for s, dummy in positives.items()}
    score = score.rewrite([sp.sinh, sp.cosh, sp.tanh], sp.exp)
    numerator = sp.numer(sp.together(sp.expand(score.xreplace(positives))))
    found = []
    for factor in sp.Mul.make_args(sp.factor(numerator)):
        base = factor.base if factor.is_Pow and factor.exp.is_Integer else factor
        if base.is_Add and base.has(variable):
            found += _zeros(base, variable)
    found.sort(key=lambda root: not root.point.xreplace(dict.fromkeys(back, sp.S.One)).is_positive)
    return [Root(p.xreplace(back), tuple(sp.Tuple(*rest).xreplace(back))) for p, rest in found]


def _zeros(expr: sp.Expr, variable: sp.Dummy) -> list[Root]:
    powers = [p.exp.q for p in expr.atoms(sp.Pow) if p.base == variable and p.exp.is_Rational]
    if (order := sp.ilcm(1, 1, *powers)) > 1:
        inner = _zeros(expr.xreplace({variable: variable**order}), variable)
        return [Root(point**order, (*rest, point)) for point, rest in inner]
    generators = [generator for generator in sp.Poly(expr).gens if generator.has(variable)]
    if len(generators) != 1:
        return []
    (generator,) = generators
    (step,), polynomial = sp.Poly(expr, generator).terms_gcd()[1].deflate()
    generator **= step
    if polynomial.degree() == 1:
        high, low = polynomial.all_coeffs()
        values = [Root(sp.factor_terms(sp.cancel(-low / high)))]
    elif polynomial.degree() == 2:
        a, b, c = (-polynomial if polynomial.LC().is_negative else polynomial).all_coeffs()
        square = sp.expand(b**2 - 4 * a * c)
        # The sign of a surd is a poor condition. That of the outer coefficients usually settles it.
        values = [Root((sign * sp.sqrt(square) - b) / (2 * a), (a, -c)) for sign in (1, -1)]
    else:
        return []
    return [root for value in values if (root := _inverted(generator, variable, value))]


def _inverted(function: sp.Expr, variable: sp.Dummy, value: Root) -> Root | None:
    """The variable at which a nest of monotone functions of it has this value."""
    if function == variable:
        return value
    moving, (target, positive) = [arg for arg in function.args if arg.has(variable)], value
    if len(moving) != 1:
        return None
    if function.is_Add or function.is_Mul:
        rest = function.as_independent(variable)[0]
        inner = Root(target - rest if function.is_Add else target / rest, positive)
    elif isinstance(function, sp.log):
        inner = Root(sp.exp(target), positive)
    elif isinstance(function, sp.Pow | sp.exp):
        base, exponent = function.as_base_exp()
        point = target ** (1 / exponent) if base == moving[0] else sp.log(target) / sp.log(base)
        inner = Root(point, (*positive, target))
    else:
        return None
    return _inverted(moving[0], variable, inner)


def under_one_root(expr: sp.Expr) -> sp.Expr:
    """``√T/√N`` as ``√(T/N)``, which SymPy would part again if it were evaluated."""
    parts = [factor.as_base_exp() for factor in sp.Mul.make_args(expr)]
    orders = {exponent.q for base, exponent in parts if exponent.is_Rational and not base.is_number}
    if len(parts) < 2 or len(orders) != 1 or 1 in orders:
        return expr
    (order,) = orders
    inside = sp.Mul(*(base ** (exponent * order) for base, exponent in parts))
    negative = expr.could_extract_minus_sign()
    return expr if negative else sp.Pow(inside, sp.Rational(1, order), evaluate=False)
