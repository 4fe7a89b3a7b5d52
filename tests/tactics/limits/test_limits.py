import pytest
import sympy as sp
from sympy import Abs, Derivative, Integral, Limit, Max, Sum, exp, factorial, log, oo, pi, sqrt

from derive import check
from tests.tactics.limits.formulas import formula, holds_for_random_cases, replayed, resolved, x

y, h, c = sp.symbols("y h c", real=True)
a, b, s = sp.symbols("a b s", positive=True)
n, N = sp.symbols("n N", integer=True, positive=True)
i = sp.Symbol("i", integer=True)
f, u = sp.Function("f"), sp.IndexedBase("u", positive=True)
REMOVABLE = sp.Piecewise((1, sp.Eq(x, 0)), ((exp(x) - 1) / x, True))
STUDENT = (
    sp.gamma((a + 1) / 2) / (sqrt(a * pi) * sp.gamma(a / 2)) * (1 + x**2 / a) ** (-(a + 1) / 2)
)

KNOWN = [
    (Limit((1 - sp.cos(x)) / x**2, x, 0, "+-"), sp.S.Half),
    (Limit(s * log(exp(a / s) + exp(b / s)), s, 0), Max(a, b)),
    (Limit(1 / (1 + exp(-x / s)), s, 0), sp.Heaviside(x)),
    (Limit((1 + x / n) ** n, n, oo), exp(x)),
    (Limit(x**x, x, 0), 1),
    (Limit(log(x) / x**a, x, oo), 0),
    (Limit(log(log(x)) / log(x), x, oo), 0),
    (Limit(sp.sin(x) / x, x, -oo), 0),
    (Limit((REMOVABLE - 1) / x, x, 0, "+-"), sp.S.Half),
    (Limit((f(x + h) + f(x - h) - 2 * f(x)) / h**2, h, 0, "+-"), Derivative(f(x), x, 2)),
    (Limit(Integral(f(y), (y, x, x + h)) / h, h, 0, "+-"), f(x)),
    (Limit(log(Sum(u[i] ** h, (i, 1, N)) / N) / h, h, 0), Sum(log(u[i]), (i, 1, N)) / N),
    (Limit(Sum(i**2, (i, 1, n)) / n**3, n, oo), sp.Rational(1, 3)),
    (Limit(factorial(n) * exp(n) / n ** (n + sp.S.Half), n, oo), sqrt(2 * pi)),
    (Limit(STUDENT, a, oo), exp(-(x**2) / 2) / sqrt(2 * pi)),
    (Limit(x * exp(x**2) * sp.erfc(x), x, oo), 1 / sqrt(pi)),
    (Limit(sp.harmonic(n) - log(n), n, oo), sp.EulerGamma),
    (Limit(x**2 * sp.polygamma(1, x) - x, x, oo), sp.S.Half),
    (Limit(sp.gamma(x) - 1 / x, x, 0, "+-"), -sp.EulerGamma),
    (Limit(sp.acos(1 - x) / sqrt(x), x, 0, "+-"), sqrt(2)),
    (Limit(sp.binomial(x, 2) / x, x, 0, "+-"), -sp.S.Half),
    (Limit(Derivative(log(x), x) / Derivative(1 / x, x), x, 0), 0),
    (Limit(Integral(exp(-h * y), (y, 0, 1)), h, 0, "+-"), 1),
    (Limit(Integral(f(y, h), (y, 0, 1)), h, 0), Integral(f(y, 0), (y, 0, 1))),
    (Limit(sp.Matrix([sp.sin(h) / h, h]), h, 0), sp.Matrix([1, 0])),
]


@pytest.mark.parametrize(("limit", "value"), KNOWN, ids=str)
def test_a_limit_has_its_value(limit, value):
    assert replayed(check(limit, value))


@pytest.mark.parametrize(("limit", "value"), KNOWN[:18:3], ids=str)
def test_a_value_that_is_slightly_off_is_refuted(limit, value):
    assert check(limit, value + sp.Rational(1, 1000)).status == "refuted"


def test_an_infinite_bound_does_not_make_a_formula_undefined():
    z = sp.Symbol("z")
    assert check(Limit(sp.Piecewise((z, z < oo), (0, True)), z, 1), 1).status != "refuted"


def test_a_variable_with_a_sign_approaches_zero_from_its_own_side():
    z = sp.Symbol("z", negative=True)
    assert check(Limit(1 / z, z, 0, "+-"), -oo)


def test_a_cold_softmax_picks_the_larger_score():
    share = Limit(exp(a / s) / (exp(a / s) + exp(b / s)), s, 0)
    assert check(share, 1, given=[a > b])
    assert check(share, 0, given=[a < b])
    assert check(share, 1, given=[a >= b]).status == "refuted"


@pytest.mark.parametrize("body", [Abs(x) / x, 1 / x, exp(1 / x), Max(0, x) / x], ids=str)
def test_a_limit_whose_sides_differ_does_not_exist(body):
    right, _ = resolved(Limit(body, x, 0, "+"))
    verdict = check(Limit(body, x, 0, "+-"), right)
    assert verdict.status == "refuted"
    assert "from the left" in verdict.reason


@pytest.mark.parametrize("body", [sp.sin(x), (-1) ** x, f(x), x * sp.cos(x)], ids=str)
def test_nothing_is_claimed_of_what_may_oscillate(body):
    assert resolved(Limit(body, x, oo))[0] is None


def test_powers_of_a_negative_ratio_tend_to_zero_with_no_further_condition():
    verdict = check(Limit(c**n, n, oo), 0, given=[Abs(c) < 1])
    assert verdict
    assert not verdict.conditions


def test_a_limit_is_infinite_in_the_cases_where_it_is():
    slope = Limit((sqrt(x) - sqrt(c)) / (x - c), x, c, "+-")
    verdict = check(slope, sp.Piecewise((1 / (2 * sqrt(c)), c > 0), (oo, True)))
    assert replayed(verdict)
    assert verdict.conditions == (c >= 0,)
    assert not check(slope, sp.Piecewise((1 / (2 * sqrt(c)), c > 0), (-oo, True)))


def test_a_limit_that_exists_has_the_sign_of_its_body():
    assert replayed(check(Limit(f(x) ** 2, x, oo), 0, ">="))
    assert not check(Limit(f(x) ** 2, x, oo), 0, ">")


FALSE = {
    "a base that may be 0": (Limit(y**x, x, 0), 1),
    "a side with gaps is not left out": (Limit(sp.sign(x) * (-1) ** (1 / x), x, 0, "+-"), 1),
    "terms of a sum at their kinks": (
        Limit(Sum(Abs(u[i] - 1 + h) - Abs(u[i] - 1), (i, 1, N)) / h, h, 0),
        Sum(sp.sign(u[i] - 1), (i, 1, N)),
    ),
    "mass that escapes to an end": (Limit(Integral(h / (h**2 + y**2), (y, 0, 1)), h, 0), 0),
    "mass that escapes to infinity": (Limit(Integral(h * exp(-h * y), (y, 0, oo)), h, 0), 0),
    "an integrand that jumps at the end": (
        Limit(Integral(sp.sign(y) * f(y), (y, 0, h)) / h, h, 0),
        0,
    ),
    "a floor at a whole parameter": (Limit(sp.floor(c - x), x, 0), sp.floor(c)),
    "a leading coefficient that may vanish": (Limit((c + x) / (c + 2 * x), x, 0), 1),
    "exponents that may be equal": (Limit(x**a / (x**a + x**b), x, oo), sp.Heaviside(a - b, 0)),
    "a sum that may be empty": (Limit(Sum(1 + x, (i, 2, N)) / (Sum(1, (i, 2, N)) + x), x, 0), 1),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_limit_that_is_wrong_in_one_case_is_not_proved(name):
    assert not check(*FALSE[name], effort=0.2)


def disagrees_at_a_value(random):
    """Whether solving for all c at once differs from putting a number in first."""
    functions = [exp, Abs, log, sp.atan, lambda v: 1 / v, lambda v: c * v, lambda v: v + c]
    functions += [lambda v: Abs(x) ** c * v, lambda v: exp(c / x) + v, lambda v: Max(v, c)]
    body, point = formula(random, functions, 3), random.choice([0, oo])
    general, conditions = resolved(Limit(body, x, point))
    if general is None or not body.has(c):
        return None
    for value in map(sp.Rational, ["-2", "-1", "0", "1/2", "1", "3"]):
        if not body.subs(c, value).has(sp.zoo, sp.nan) and all(
            k.subs(c, value) for k in conditions
        ):
            found, wanted = (
                general.subs(c, value),
                resolved(Limit(body.subs(c, value), x, point))[0],
            )
            if wanted is not None and found != wanted and not abs((found - wanted).n(30)) < 1e-20:
                return body, point, value
    return False


def test_the_cases_of_a_limit_agree_with_the_limit_at_each_value():
    assert holds_for_random_cases(disagrees_at_a_value, 20) > 5
