"""The classical integrals and series that the kernel takes as given, with their hypotheses.

Each takes the variable and then its parameters. Counts are explicit whole numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp
from sympy import Expr, exp, factorial, log, oo, pi, sqrt
from sympy.logic.boolalg import Boolean

from derive.tactics.theorems import Theorem
from derive.terms.binding import substitute

_A, _B = sp.Dummy("a", real=True), sp.Dummy("b", positive=True)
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


def gaussian_transform(
    x: Expr, rate: Expr, centre: Expr, slope: Expr, phase: Expr, wave: bool, power: int
) -> Formula:
    """A cosine or an error function against a Gaussian; each derivative in ``tilt`` gives an x."""
    tilt = sp.Dummy("t", real=True)
    moved, spread = _A + tilt / (2 * _B), 1 / (4 * _B)
    k, c = sp.Dummy("k", real=True), sp.Dummy("c", real=True)
    mean = sp.erf((k * moved + c) / sqrt(1 + k**2 / _B))
    if wave:
        mean = exp(-(k**2) * spread) * sp.cos(k * moved + c)
    value = (sqrt(pi / _B) * exp(tilt * _A + tilt**2 * spread) * mean).diff(tilt, power)
    value = substitute(value, {tilt: _ZERO, _A: centre, _B: rate, k: slope, c: phase})
    body = (
        x**power * (sp.cos if wave else sp.erf)(slope * x + phase) * exp(-rate * (x - centre) ** 2)
    )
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


def alternating_zeta(k: Expr, s: Expr) -> Formula:
    value = (1 - 2 ** (1 - s)) * sp.zeta(s)
    return Formula((-1) ** k * (k + 1) ** -s, (_ZERO, oo), value, (_less(1, s),), Theorem.ZETA)


def digamma(k: Expr, a: Expr) -> Formula:
    value = sp.polygamma(0, a) + sp.EulerGamma
    return Formula(1 / (k + 1) - 1 / (k + a), (_ZERO, oo), value, _positive(a), Theorem.ZETA)


def binomial(k: Expr, a: Expr, b: Expr, n: Expr, moment: int) -> Formula:
    body = _falling(k, moment) * sp.binomial(n, k) * a**k * b ** (n - k)
    value = _falling(n, moment) * a**moment * (a + b) ** (n - moment)
    return Formula(body, (_ZERO, n), value, (~_less(n, 0),), Theorem.BINOMIAL)


def beta_binomial(k: Expr, a: Expr, b: Expr, n: Expr, moment: int) -> Formula:
    body = _falling(k, moment) * sp.binomial(n, k) * sp.gamma(k + a) * sp.gamma(n - k + b)
    value = _falling(n, moment) * sp.beta(a + moment, b) * sp.gamma(a + b + n)
    return Formula(body, (_ZERO, n), value, (~_less(n, 0), *_positive(a, b)), Theorem.BINOMIAL)


def hypergeometric(k: Expr, a: Expr, b: Expr, n: Expr, moment: int) -> Formula:
    body = _falling(k, moment) * sp.binomial(a, k) * sp.binomial(b, n - k)
    value = _falling(a, moment) * sp.binomial(a + b - moment, n - moment)
    hypotheses = (~_less(n, moment), ~_less(a, n), ~_less(b, n))
    return Formula(body, (_ZERO, n), value, hypotheses, Theorem.BINOMIAL)


FORMULAS: dict[type, list[Callable[..., Formula]]] = {
    sp.Integral: [gaussian, gaussian_transform, cauchy_wave, gamma, beta],
    sp.Sum: [
        *(exponential, geometric, negative_binomial, logarithmic, arctangent, alternate),
        *(zeta, alternating_zeta, digamma, binomial, beta_binomial, hypergeometric),
    ],
}
