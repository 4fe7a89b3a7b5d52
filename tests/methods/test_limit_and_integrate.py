import pytest
import sympy as sp
from sympy import Abs, exp, log, oo, pi, sqrt

import derive

x, y, n, c = sp.symbols("x y n c")
s = sp.Symbol("s", positive=True)


@pytest.mark.parametrize(
    ("arguments", "value", "steps"),
    [
        (((1 - sp.cos(x)) / (x * sp.sin(x)), x, 0), sp.S.Half, 3),
        (((1 + x / n) ** n, n, oo), exp(x), 4),
        ((n - sqrt(n**2 + x * n), n, oo), -x / 2, 3),
        ((s * log(exp(x / s) + exp(y / s)), s, 0, "+"), sp.Max(x, y), 1),
        ((1 / x, x, 0, "-"), -oo, 1),
    ],
)
def test_a_limit_is_derived_in_proved_steps(arguments, value, steps):
    derivation = derive.limit(*arguments)
    assert derivation
    assert derivation.result == value
    assert len(derivation.steps) == steps


def test_a_base_of_no_stated_sign_is_taken_positive():
    derivation = derive.limit((y**x - 1) / x, x, 0)
    assert (derivation.status, derivation.result, derivation.conditions) == (
        "proved",
        log(y),
        (y > 0,),
    )


def test_an_integral_is_derived_by_named_moves():
    derivation = derive.integrate(x**2 * exp(-x) / (1 + exp(-x)) ** 2, (x, -oo, oo))
    assert derivation
    assert derivation.result == pi**2 / 3
    assert derivation.steps[0].note.startswith("substitute x =")
    assert "the Beta integral" in derivation.theorems


@pytest.mark.parametrize(
    ("body", "low", "value", "condition"),
    [
        (x * exp(-c * x), 0, 1 / c**2, c > 0),
        (x**3 * exp(-(x**2) / c) / c, 0, c / 2, c > 0),
        (c / x**c, 1, c / (c - 1), c > 1),
    ],
)
def test_an_integral_says_where_it_converges(body, low, value, condition):
    derivation = derive.integrate(body, (x, low, oo))
    assert derivation
    assert (derivation.result, derivation.conditions) == (value, (condition,))


def test_several_integrals_are_taken_innermost_first():
    assert derive.integrate(x * y, (y, 0, x), (x, 0, 1)).result == sp.Rational(1, 8)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: derive.limit(Abs(x) / x, x, 0), ValueError, "does not exist"),
        (lambda: derive.limit(sp.sin(x), x, oo), ValueError, "cannot evaluate"),
        (lambda: derive.limit(x, x, 0, "up"), ValueError, "side must"),
        (lambda: derive.limit("x", x, 0), TypeError, "expr must"),
        (lambda: derive.integrate(1 / x, (x, -1, 1)), ValueError, "does not exist"),
        (lambda: derive.integrate(sqrt(x), (x, -2, -1)), ValueError, "cannot evaluate"),
        (lambda: derive.integrate(x, x), TypeError, "symbol, low, high"),
    ],
)
def test_the_error_names_the_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
