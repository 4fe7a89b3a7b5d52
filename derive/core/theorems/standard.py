"""The classical integrals and series. ``m`` and ``n`` count factors, such as logarithms."""

from __future__ import annotations

from derive.core.notation import (
    EULER_GAMMA,
    HALF,
    PI,
    Body,
    call,
    cos,
    derivative,
    equal,
    erf,
    exp,
    gamma,
    integral,
    log,
    sin,
    sqrt,
    summed,
    unequal,
)
from derive.core.terms import INFINITY, Term, Value, node
from derive.core.theorems import Integer, Real, Stated, theorem

_TRANSFORMS = "the transforms of the Gaussian and Cauchy densities"
_POWERS, _ZETA = "the standard power series", "the series of ζ and ψ"
_BINOMIAL = "the binomial theorem"


def _line(body: Body) -> Term:
    return integral(body, -INFINITY, INFINITY)


def _series(body: Body) -> Term:
    return summed(body, 0, INFINITY)


def _factorial(n: Value) -> Term:
    return call("factorial", n)


def _falling(k: Term, m: Term) -> Term:
    """``k (k − 1) ⋯``, with ``m`` factors."""
    return _factorial(m) * call("binomial", k, m)


@theorem("the Gaussian integral")
def gaussian(rate: Real, centre: Real, m: Integer) -> Stated:
    whole = _line(lambda x: (x - centre) ** m * exp(-rate * (x - centre) ** 2))
    even, half = (1 + (-1) ** m) / 2, (m + 1) / 2
    return [rate > 0, m >= 0], equal(whole, even * gamma(half) / rate**half)


def _against_bell(f: Body, mean: Body, rate: Term, centre: Term, m: Term) -> Stated:
    """``f`` has this mean under a bell at any centre. Each derivative of a tilt gives an x."""

    def tilted(t: Term) -> Term:
        return exp(t * centre + t**2 / (4 * rate)) * mean(centre + t / (2 * rate))

    whole = _line(lambda x: x**m * f(x) * exp(-rate * (x - centre) ** 2))
    return [rate > 0, m >= 0], equal(whole, sqrt(PI / rate) * derivative(tilted, 0, m))


@theorem(_TRANSFORMS)
def gaussian_wave(rate: Real, centre: Real, k: Real, c: Real, m: Integer) -> Stated:
    damping = exp(-(k**2) / (4 * rate))
    return _against_bell(
        lambda x: cos(k * x + c), lambda x: damping * cos(k * x + c), rate, centre, m
    )


@theorem(_TRANSFORMS)
def gaussian_erf(rate: Real, centre: Real, k: Real, c: Real, m: Integer) -> Stated:
    spread = sqrt(1 + k**2 / rate)
    return _against_bell(
        lambda x: erf(k * x + c), lambda x: erf((k * x + c) / spread), rate, centre, m
    )


@theorem(_TRANSFORMS)
def cauchy_wave(square: Real, centre: Real, k: Real, c: Real) -> Stated:
    whole = _line(lambda x: cos(k * x + c) / ((x - centre) ** 2 + square))
    value = PI / sqrt(square) * exp(-call("abs", k) * sqrt(square)) * cos(k * centre + c)
    return [square > 0], equal(whole, value)


@theorem("the Gamma integral")
def gamma_integral(a: Real, rate: Real, m: Integer) -> Stated:
    whole = integral(lambda x: x ** (a - 1) * exp(-rate * x) * log(x) ** m, 0, INFINITY)
    return [a > 0, rate > 0, m >= 0], equal(whole, derivative(lambda s: gamma(s) * rate**-s, a, m))


@theorem("the Beta integral")
def beta_integral(a: Real, b: Real, m: Integer, n: Integer) -> Stated:
    whole = integral(
        lambda x: x ** (a - 1) * (1 - x) ** (b - 1) * log(x) ** m * log(1 - x) ** n, 0, 1
    )
    value = derivative(lambda s: derivative(lambda t: call("beta", s, t), b, n), a, m)
    return [a > 0, b > 0, m >= 0, n >= 0], equal(whole, value)


@theorem(_POWERS)
def exponential(x: Real, m: Integer) -> Stated:
    return [m >= 0], equal(_series(lambda k: _falling(k, m) * x**k / _factorial(k)), x**m * exp(x))


@theorem(_POWERS)
def geometric(x: Real, m: Integer) -> Stated:
    value = _factorial(m) * x**m / (1 - x) ** (m + 1)
    return [x > -1, x < 1, m >= 0], equal(_series(lambda k: _falling(k, m) * x**k), value)


@theorem(_POWERS)
def negative_binomial(x: Real, r: Real, m: Integer) -> Stated:
    whole = _series(lambda k: _falling(k, m) * gamma(k + r) / _factorial(k) * x**k)
    return [x > -1, x < 1, r > 0, m >= 0], equal(whole, gamma(r + m) * x**m * (1 - x) ** (-r - m))


@theorem(_POWERS)
def logarithmic(x: Real) -> Stated:
    return [x >= -1, x < 1], equal(_series(lambda k: x ** (k + 1) / (k + 1)), -log(1 - x))


@theorem(_POWERS)
def arctangent(x: Real) -> Stated:
    whole = _series(lambda k: (-1) ** k * x ** (2 * k + 1) / (2 * k + 1))
    return [x >= -1, x <= 1], equal(whole, call("atan", x))


@theorem(_POWERS)
def alternate(x: Real, odd: Integer, signed: Integer) -> Stated:
    """Every other term of the exponential series, with alternating signs or without."""
    whole = _series(lambda k: (1 - 2 * signed) ** k * x ** (2 * k + odd) / _factorial(2 * k + odd))
    waves, plain = (1 - odd) * cos(x) + odd * sin(x), (exp(x) + (1 - 2 * odd) * exp(-x)) / 2
    flags = [equal(flag, 0) | equal(flag, 1) for flag in (odd, signed)]
    return flags, equal(whole, signed * waves + (1 - signed) * plain)


def _powers(s: Value, a: Value) -> Term:
    return _series(lambda k: (k + a) ** -s)


@theorem(_ZETA)
def hurwitz(s: Real, a: Real) -> Stated:
    return [s > 1, a > 0], equal(_powers(s, a), node("foreign", s, a, data="zeta"))


@theorem(_ZETA)
def riemann(s: Real) -> Stated:
    return [s > 1], equal(_powers(s, 1), node("foreign", s, data="zeta"))


@theorem(_ZETA)
def even_zeta(n: Integer) -> Stated:
    tangent = derivative(lambda x: call("tan", x), 0, 2 * n - 1)
    value = PI ** (2 * n) * tangent / (2 * (4**n - 1) * _factorial(2 * n - 1))
    return [n >= 1], equal(_powers(2 * n, 1), value)


@theorem(_ZETA)
def odd_terms(s: Real) -> Stated:
    return [s > 1], equal(_powers(s, HALF), (2**s - 1) * _powers(s, 1))


@theorem(_ZETA)
def alternating_zeta(s: Real) -> Stated:
    whole = _series(lambda k: (-1) ** k * (k + 1) ** -s)
    return [s > 1], equal(whole, (1 - 2 ** (1 - s)) * _powers(s, 1))


@theorem(_ZETA)
def polygamma(n: Integer, a: Real) -> Stated:
    value = (-1) ** (n + 1) * call("polygamma", n, a) / _factorial(n)
    return [n >= 1, a > 0], equal(_powers(n + 1, a), value)


@theorem(_ZETA)
def digamma(a: Real) -> Stated:
    whole = _series(lambda k: 1 / (k + 1) - 1 / (k + a))
    return [a > 0], equal(whole, call("polygamma", 0, a) + EULER_GAMMA)


@theorem(_BINOMIAL)
def binomial(a: Real, b: Real, n: Integer, m: Integer) -> Stated:
    whole = summed(lambda k: _falling(k, m) * call("binomial", n, k) * a**k * b ** (n - k), 0, n)
    value = _falling(n, m) * a**m * (a + b) ** (n - m)
    return [n >= 0, m >= 0, (n >= m) | unequal(a + b, 0)], equal(whole, value)


@theorem(_BINOMIAL)
def beta_binomial(a: Real, b: Real, n: Integer, m: Integer) -> Stated:
    def body(k: Term) -> Term:
        return _falling(k, m) * call("binomial", n, k) * gamma(k + a) * gamma(n - k + b)

    value = _falling(n, m) * call("beta", a + m, b) * gamma(a + b + n)
    return [n >= 0, m >= 0, a > 0, b > 0], equal(summed(body, 0, n), value)


@theorem(_BINOMIAL)
def vandermonde(a: Real, b: Real, n: Integer, m: Integer) -> Stated:
    whole = summed(
        lambda k: _falling(k, m) * call("binomial", a, k) * call("binomial", b, n - k), 0, n
    )
    return [m >= 0], equal(whole, _falling(a, m) * call("binomial", a + b - m, n - m))
