"""The classical integrals and series that the kernel takes as given, with their hypotheses.

Each takes the variable and then its parameters. Counts are explicit whole numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp
from sympy import Expr, exp, factorial, log, oo, pi, sqrt
from sympy.logic.boolalg import Boolean

from derive.kernel.theorems import Theorem
from derive.terms.binding import substitute

_A, _B = sp.Dummy("a", positive=True), sp.Dummy("b", positive=True)
_ZERO, _ONE = sp.S.Zero, sp.S.One


class Formula(NamedTuple):
    """The integral or sum of ``body`` over ``span`` is ``value``."""

    body: Expr
    span: tuple[Expr, Expr]
    value: Expr
    hypotheses: tuple[Boolean, ...]
    theorem: Theorem


def _less(a: Expr | int, b: Expr | int) -> Boolean:
    return sp.Gt(b, a, evaluate=False) if isinstance(a, int) else sp.Lt(a, b, evaluate=False)


def _positive(*values: Expr) -> tuple[Boolean, ...]:
    return tuple(_less(0, value) for value in values)


def gaussian(x: Expr, rate: Expr, centre: Expr, power: int) -> Formula:
    half = sp.Rational(power + 1, 2)
    value = _ZERO if power % 2 else sp.gamma(half) / rate**half
    body = (x - centre) ** power * exp(-rate * (x - centre) ** 2)
    return Formula(body, (-oo, oo), value, _positive(rate), Theorem.GAUSSIAN_INTEGRAL)


def gaussian_wave(x: Expr, rate: Expr, centre: Expr, slope: Expr, phase: Expr) -> Formula:
    body = sp.cos(slope * x + phase) * exp(-rate * (x - centre) ** 2)
    value = sqrt(pi / rate) * exp(-(slope**2) / (4 * rate)) * sp.cos(slope * centre + phase)
    return Formula(body, (-oo, oo), value, _positive(rate), Theorem.TRANSFORMS)


def gaussian_erf(x: Expr, rate: Expr, centre: Expr, slope: Expr, phase: Expr) -> Formula:
    body = sp.erf(slope * x + phase) * exp(-rate * (x - centre) ** 2)
    value = sqrt(pi / rate) * sp.erf((slope * centre + phase) / sqrt(1 + slope**2 / rate))
    return Formula(body, (-oo, oo), value, _positive(rate), Theorem.TRANSFORMS)


def cauchy_wave(x: Expr, square: Expr, centre: Expr, slope: Expr, phase: Expr) -> Formula:
    body = sp.cos(slope * x + phase) / ((x - centre) ** 2 + square)
    value = pi / sqrt(square) * exp(-abs(slope) * sqrt(square)) * sp.cos(slope * centre + phase)
    return Formula(body, (-oo, oo), value, _positive(square), Theorem.TRANSFORMS)


def gamma(x: Expr, a: Expr, rate: Expr, logs: int) -> Formula:
    body = x ** (a - 1) * exp(-rate * x) * log(x) ** logs
    value = substitute(sp.diff(sp.gamma(_A) * _B**-_A, _A, logs), {_A: a, _B: rate})
    return Formula(body, (_ZERO, oo), value, _positive(a, rate), Theorem.GAMMA_INTEGRAL)


def beta(x: Expr, a: Expr, b: Expr, logs: int, right_logs: int) -> Formula:
    body = x ** (a - 1) * (1 - x) ** (b - 1) * log(x) ** logs * log(1 - x) ** right_logs
    total = sp.gamma(_A) * sp.gamma(_B) / sp.gamma(_A + _B)
    value = substitute(total.diff(_A, logs).diff(_B, right_logs), {_A: a, _B: b})
    return Formula(body, (_ZERO, _ONE), value, _positive(a, b), Theorem.BETA_INTEGRAL)


def _falling(n: Expr, count: int) -> Expr:
    return sp.Mul(*(n - step for step in range(count)))


def _power_series(body: Expr, value: Expr, *hypotheses: Boolean) -> Formula:
    return Formula(body, (_ZERO, oo), value, hypotheses, Theorem.POWER_SERIES)


def exponential(k: Expr, x: Expr, moment: int) -> Formula:
    return _power_series(_falling(k, moment) * x**k / factorial(k), x**moment * exp(x))


def geometric(k: Expr, x: Expr, moment: int) -> Formula:
    value = factorial(moment) * x**moment / (1 - x) ** (moment + 1)
    return _power_series(_falling(k, moment) * x**k, value, _less(-1, x), _less(x, 1))


def negative_binomial(k: Expr, x: Expr, r: Expr, moment: int) -> Formula:
    body = _falling(k, moment) * sp.gamma(k + r) / factorial(k) * x**k
    value = sp.gamma(r + moment) * x**moment * (1 - x) ** (-r - moment)
    return _power_series(body, value, _less(-1, x), _less(x, 1), *_positive(r))


def logarithmic(k: Expr, x: Expr) -> Formula:
    return _power_series(x ** (k + 1) / (k + 1), -log(1 - x), ~_less(x, -1), _less(x, 1))


def arctangent(k: Expr, x: Expr) -> Formula:
    return _power_series(
        (-1) ** k * x ** (2 * k + 1) / (2 * k + 1), sp.atan(x), ~_less(x, -1), ~_less(1, x)
    )


def alternate(k: Expr, x: Expr, odd: bool, signed: bool) -> Formula:
    """Every other term of the exponential series."""
    function = [[sp.cosh, sp.sinh], [sp.cos, sp.sin]][signed][odd]
    power = 2 * k + int(odd)
    return _power_series((-1 if signed else 1) ** k * x**power / factorial(power), function(x))


def zeta(k: Expr, s: Expr, a: Expr) -> Formula:
    value = sp.zeta(s) if a == 1 else sp.zeta(s, a)
    if s.is_Integer and s > 1 and a != 1:
        value = (-1) ** s * sp.polygamma(s - 1, a) / factorial(s - 1)
    return Formula((k + a) ** -s, (_ZERO, oo), value, (_less(1, s), *_positive(a)), Theorem.ZETA)


def digamma(k: Expr, a: Expr) -> Formula:
    value = sp.polygamma(0, a) + sp.EulerGamma
    return Formula(1 / (k + 1) - 1 / (k + a), (_ZERO, oo), value, _positive(a), Theorem.ZETA)


def binomial(k: Expr, a: Expr, b: Expr, n: Expr, moment: int) -> Formula:
    body = _falling(k, moment) * sp.binomial(n, k) * a**k * b ** (n - k)
    value = _falling(n, moment) * a**moment * (a + b) ** (n - moment)
    return Formula(body, (_ZERO, n), value, (~_less(n, 0),), Theorem.BINOMIAL)


FORMULAS: dict[type, list[Callable[..., Formula]]] = {
    sp.Integral: [gaussian, gaussian_wave, gaussian_erf, cauchy_wave, gamma, beta],
    sp.Sum: [
        *(exponential, geometric, negative_binomial, logarithmic, arctangent, alternate),
        *(zeta, digamma, binomial),
    ],
}
