import pytest
import sympy as sp
from sympy import Derivative, Eq, Integral, Piecewise, Subs, Sum, cos, exp, oo, pi, sin

from derive import check
from tests.tactics.limits.formulas import replayed

x, y, t = sp.symbols("x y t", real=True)
n, k = sp.Symbol("n", integer=True, positive=True), sp.Symbol("k", integer=True)


def filled(formula, value):
    return Piecewise((value, Eq(x, 0)), (formula, True))


@pytest.mark.parametrize(
    ("function", "order", "value"),
    [
        (filled(x**2 * sin(1 / x), 0), 1, 0),
        (filled((exp(x) - 1) / x, 1), 2, sp.Rational(1, 3)),
        (filled(exp(-1 / x**2), 0), 3, 0),
    ],
    ids=str,
)
def test_a_derivative_at_an_isolated_point_is_a_limit_of_quotients(function, order, value):
    slope = Subs(Derivative(function, (x, order)), x, 0)
    assert replayed(check(slope, value))
    assert not check(slope, value + 1)


@pytest.mark.parametrize(
    ("function", "order"),
    [(filled(x * sin(1 / x), 0), 1), (filled(x**2, 1), 1), (filled(x**2 * sin(1 / x), 0), 2)],
    ids=str,
)
def test_a_derivative_that_does_not_exist_at_the_point_is_not_zero(function, order):
    assert not check(Derivative(function, (x, order)), 0, given=[Eq(x, 0)])


def test_the_isolated_point_is_not_left_out_by_a_condition():
    slope = Derivative(filled(sin(x) / x, 1), x)
    verdict = check(slope, filled(cos(x) / x - sin(x) / x**2, 0))
    assert replayed(verdict)
    assert not verdict.conditions
    assert not check(slope, filled(cos(x) / x - sin(x) / x**2, 1))


def test_mixed_derivatives_may_differ_at_a_point():
    f = Piecewise((0, Eq(x, 0) & Eq(y, 0)), (x * y * (x**2 - y**2) / (x**2 + y**2), True))
    origin = [Eq(x, 0), Eq(y, 0)]
    first_x, first_y = Derivative(Derivative(f, x), y), Derivative(Derivative(f, y), x)
    assert replayed(check(first_x, -1, given=origin))
    assert replayed(check(first_y, 1, given=origin))
    assert not check(first_x, 1, given=origin)


def test_a_closed_form_that_holds_only_at_integers_is_not_differentiated():
    slope = Derivative(Integral(cos(pi * n * t), (t, 0, 1)), n)
    assert replayed(check(slope, (-1) ** n / n))
    assert not check(slope, 0)


def test_a_closed_form_that_holds_only_at_the_point_is_not_differentiated():
    slope = Derivative(Integral(exp(x * t), (t, 0, 1)), x)
    assert not check(slope, 0, given=[Eq(x, 0)])


def test_a_closed_form_that_holds_around_the_point_is_differentiated():
    transform = Integral(exp(-(x - 1) * t), (t, 0, oo))
    assert replayed(check(Derivative(transform, (x, 2)), 2 / (x - 1) ** 3, given=[x > 1]))
    series = Derivative(Sum(x**k, (k, 0, oo)), x)
    assert replayed(check(series, 1 / (1 - x) ** 2, given=[x >= 0, x < 1]))
