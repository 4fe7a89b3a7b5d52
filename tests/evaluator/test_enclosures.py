"""Balls around limits, integrals and series must hold the true value, and be narrow."""

from contextlib import suppress

import pytest
import sympy as sp
from flint import arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Integral, Limit, Product, Rational, Sum, exp, factorial, log, oo, pi, sin, sqrt

from derive.evaluator import NoValue, OutOfReach, Undecided, Undefined, evaluate
from derive.evaluator.germs import Far
from derive.evaluator.ranges import End, Range
from derive.evaluator.scope import Run, Scope

x, y = sp.symbols("x y", real=True)
n = sp.Symbol("n", integer=True, positive=True)
k = sp.Symbol("k", integer=True)

KNOWN = [
    (Limit((3**x - 1) / x, x, 0, "+-"), log(3)),
    (Limit((exp(1 + x) - exp(1 - x)) / x, x, 0, "+-"), 2 * sp.E),
    (Limit((1 - 2 / n) ** n, n, oo), exp(-2)),
    (Limit((2**n + 5**n) ** (1 / n), n, oo), 5),
    (Limit(x**x + x * sin(1 / x), x, 0), 1),
    (Limit(factorial(n) * exp(n) / n ** (n + Rational(1, 2)), n, oo), sqrt(2 * pi)),
    (Limit(x * sp.erfc(x) * exp(x**2), x, oo), 1 / sqrt(pi)),
    (Limit(sp.harmonic(n) - log(n), n, oo), sp.EulerGamma),
    (Limit(Sum(3**-k, (k, 0, n)), n, oo), Rational(3, 2)),
    (Integral(exp(-((x - 1) ** 2)), (x, -oo, oo)), sqrt(pi)),
    (Integral(log(x) * exp(-x), (x, 0, oo)), -sp.EulerGamma),
    (Integral(1 / (4 + x**2), (x, oo, -oo)), -pi / 2),
    (Integral(1 / sqrt(x * (1 - x)), (x, 0, 1)), pi),
    (Integral(abs(x - Rational(1, 3)), (x, 0, 1)), Rational(5, 18)),
    (Integral(x * exp(-x - exp(-x)), (x, -oo, oo)), sp.EulerGamma),
    (Integral(x * y, (y, 0, x), (x, 0, 1)), Rational(1, 8)),
    (sp.Subs(sp.Derivative(Integral(exp(-(x**2)), (x, -oo, y)), y), y, 1), exp(-1)),
    (Sum(1 / n**2, (n, 1, oo)), pi**2 / 6),
    (Sum(k * 3**k / factorial(k), (k, 0, oo)), 3 * exp(3)),
    (Sum((-1) ** (n + 1) / n, (n, 1, oo)), log(2)),
    (Sum(2 ** -abs(k), (k, -oo, oo)), 3),
    (Product(1 - 1 / (4 * n**2), (n, 1, oo)), 2 / pi),
]


@pytest.mark.parametrize(("term", "closed"), KNOWN, ids=str)
def test_the_ball_is_narrow_and_holds_the_closed_form(term, closed):
    ball = arb(evaluate(term, bits=18))
    assert ball.overlaps(arb(str(sp.N(closed, 30)), 1e-25))
    assert ball.rad() < 1e-3


@pytest.mark.parametrize(
    "term",
    [
        Limit(abs(x) / x, x, 0, "+-"),
        Limit(log(x), x, 0),
        Integral(1 / x, (x, 0, 1)),
        Integral(x / (1 + x**2), (x, -oo, oo)),
        Integral(1 / x, (x, -1, 1)),
        Integral(sqrt(x), (x, -1, 1)),
        Sum(1 / (n * log(n + 1)), (n, 1, oo)),
        Limit(sin(1 / x), x, 0),
        Limit(x * sin(pi * x), x, oo),
        Limit(sp.cos(pi * n / 2), n, oo),
        Limit((-1) ** n * n / (n + 1), n, oo),
        Sum((-1) ** k, (k, 0, oo)),
        Sum((-1) ** k * k, (k, 0, oo)),
    ],
    ids=str,
)
def test_what_diverges_is_undefined(term):
    with pytest.raises(Undefined):
        evaluate(term, bits=8)


@pytest.mark.parametrize(
    "term",
    [
        Limit(sin(x**2), x, oo),
        Integral(sin(x), (x, 0, oo)),
        Integral(1 / (3 * x - 1) ** 2, (x, 0, 1)),
    ],
    ids=str,
)
@pytest.mark.parametrize("estimates", [False, True])
def test_what_has_no_limit_gets_no_value(term, estimates):
    with pytest.raises(NoValue):
        evaluate(term, bits=8, estimates=estimates, work=200_000)


@pytest.mark.parametrize(
    "term",
    [
        Limit(sin(x) ** 2 + sp.cos(x) ** 2, x, oo),
        Limit(sin(2 * x) - 2 * sin(x) * sp.cos(x), x, oo),
        Limit(x * (sin(x + 1 / x) - sin(x)) ** 2, x, oo),
        Limit((-1) ** n * sp.cos(pi * n + 1 / n), n, oo),
        Limit(n * sin(2 * pi * sqrt(n**2 + 1)), n, oo),
        Sum(1 + 2 * (-1) ** k, (k, 0, oo)) > 0,
        Product(sp.Max(0, 1 - n / 5), (n, 1, oo)),
    ],
    ids=str,
)
def test_what_may_have_a_limit_is_not_called_undefined(term):
    with suppress(Undecided, OutOfReach):
        evaluate(term, bits=8)


FUNCTIONS = (exp, log, sqrt, sin, sp.tanh, sp.atan, sp.erfc, sp.loggamma, sp.digamma, sp.floor, abs)
TERMS = st.recursive(
    st.sampled_from([x, x, 1 / x, x - 2, 1 / (x + 1), sp.S(2), -sp.S.Half]),
    lambda parts: st.one_of(
        st.builds(lambda f, a: f(a), st.sampled_from(FUNCTIONS), parts),
        st.builds(lambda a, b: a - b, parts, parts),
        st.builds(lambda a, b, p: a * b**p, parts, parts, st.sampled_from((1, -1, 2))),
    ),
    max_leaves=5,
)


def value_of(term, at):
    return Scope({x: at}, Run()).value(term)


@settings(max_examples=150)
@given(TERMS, st.sampled_from((2, 4)))
def test_a_germ_encloses_its_function_from_its_start_on(term, terms):
    far = Far(8, terms)
    try:
        germ = far.germ(value_of(term, far.x))
    except (Undecided, Undefined):
        return
    for at in map(arb, (8, 8.5, 13, 200)):
        enclosure = arb(0)
        for rate, coefficient in germ.terms:
            parts = rate.parts.items()
            logs = (
                c * (at**p * at.log() ** b if p or b else at.log().log()) for (p, b), c in parts
            )
            enclosure += coefficient * sum(logs, arb(0)).exp()
        assert enclosure.overlaps(arb(value_of(term, at.fmpq())))


@settings(max_examples=150)
@given(TERMS, st.integers(-3, 3), st.sampled_from((0.25, 3, float("inf"))))
def test_a_range_encloses_its_function(term, low, width):
    try:
        values = Range.of(value_of(term, Range(End(float(low), True), End(low + width, False))))
    except (Undecided, Undefined):
        return
    for step in (fmpq(1, 1000), fmpq(1, 7), fmpq(1, 4)):
        value = arb(value_of(term, low + step))
        assert not value < values.low.at and not value > values.high.at
