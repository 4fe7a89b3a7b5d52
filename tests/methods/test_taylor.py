import mpmath
import pytest
import sympy as sp
from sympy import Abs, exp, log

import derive
from tests.tactics.limits.formulas import NUMBERS, SMOOTH, formula, holds_for_random_cases, x

y, h, a, t = sp.symbols("y h a t")
f = sp.Function("f")


def has_a_wrong_coefficient(random):
    expr, point, order = (
        formula(random, SMOOTH, 2),
        random.choice([0, 0, *NUMBERS]),
        random.randint(0, 6),
    )
    expansion = derive.taylor(expr, x, at=point, order=order)
    with mpmath.workdps(40):
        wanted = mpmath.taylor(sp.lambdify(x, expr, "mpmath"), float(point), order)
        found = mpmath.taylor(sp.lambdify(x, expansion.result, "mpmath"), float(point), order)
    changed = expansion.result + (x - point) ** random.randint(0, order) / 1000
    right = (
        expansion.status == "proved"
        and [*map(float, found)] == pytest.approx([*map(float, wanted)], rel=1e-9, abs=1e-12)
        and derive.check(expr, changed, "~", order=expansion.remainder).status == "refuted"
    )
    return not right and (expr, point, order)


def test_coefficients_are_the_numerical_derivatives_and_no_others_pass():
    assert holds_for_random_cases(has_a_wrong_coefficient, 10) >= 8


def test_the_argument_of_a_function_is_not_ignored():
    assert derive.taylor(exp(y + h), h).result == exp(y) + h * exp(y) + h**2 * exp(y) / 2
    logarithm = derive.taylor(log(y + h), h, order=1)
    assert logarithm
    assert logarithm.result == log(y) + h / y
    assert logarithm.conditions == (y > 0,)


@pytest.mark.parametrize("order", [2, 5])
def test_an_undefined_function_of_two_arguments_has_its_mixed_derivatives(order):
    expansion = derive.taylor(f(x + t * h, y + t * a), t, order=order)
    assert expansion
    concrete = expansion.result.replace(f, lambda u, v: u * v).doit()
    assert sp.expand(concrete - (x + t * h) * (y + t * a)) == 0


def test_a_shifted_derivative_keeps_its_point():
    expansion = derive.taylor(h * f(x + h).diff(h), h)
    assert expansion
    assert expansion.result == h * f(x).diff(x) + h**2 * f(x).diff(x, 2)


@pytest.mark.parametrize("order", [2, 4])
def test_several_variables_are_expanded_together(order):
    expansion = derive.taylor(exp(x + y), [x, y], order=order)
    assert expansion
    assert (
        sp.expand(expansion.result - sum((x + y) ** k / sp.factorial(k) for k in range(order + 1)))
        == 0
    )


def test_a_quadratic_in_a_vector_is_its_own_expansion():
    n = sp.Symbol("n", integer=True, positive=True)
    w, start, A = sp.MatrixSymbol("w", n, 1), sp.MatrixSymbol("v", n, 1), sp.MatrixSymbol("A", n, n)
    expansion = derive.taylor(w.T * A * w, w, at=start)
    assert expansion
    assert derive.check(expansion.result, w.T * A * w)


@pytest.mark.parametrize(
    "expr", [(exp(x) - 1) / x, sp.Piecewise((1, sp.Eq(x, 0)), ((exp(x) - 1) / x, True))]
)
def test_a_removable_singularity_is_removed(expr):
    expansion = derive.taylor(expr, x)
    assert expansion
    assert expansion.result == 1 + x / 2 + x**2 / 6


@pytest.mark.parametrize(
    "expr", [(1 + x) ** a, exp(x) * (a + y), x * sp.erf(x / sp.sqrt(2))], ids=str
)
def test_the_result_is_as_sympy_would_build_it(expr):
    result = derive.taylor(expr, x, order=5).result
    assert result == sp.Add(*(sp.Mul(*sp.Mul.make_args(term)) for term in result.args))


def test_a_high_order_gives_the_bernoulli_numbers():
    expansion = derive.taylor(x / (exp(x) - 1), x, order=60)
    assert expansion
    assert expansion.result.coeff(x, 60) == sp.bernoulli(60) / sp.factorial(60)


def test_an_undefined_function_is_expanded_in_many_variables():
    variables = sp.symbols("v:11")
    expansion = derive.taylor(f(*variables), variables)
    assert expansion
    assert len(expansion.result.args) == sp.binomial(13, 2)


def test_terms_are_shown_in_rising_order():
    shown = derive.taylor(log(x), x, at=1, order=6).steps[-1].rhs
    assert [sp.degree(term, x) for term in shown.args[-5:]] == [2, 3, 4, 5, 6]


def test_lagranges_form_gives_the_error_at_a_point_in_between():
    expansion = derive.taylor(log(1 + x), x)
    form = expansion.lagrange
    assert form
    assert form.conditions == (x + 1 > 0,)
    (xi,) = form.result.free_symbols - {x}
    assert 0 < sp.nsolve((log(1 + x) - expansion.result - form.result).subs(x, 1), xi, 0.5) < 1


@pytest.mark.parametrize(
    ("expr", "options", "cause"),
    [
        (Abs(x), {}, "kink"),
        (1 / x, {}, "term 1/t"),
        (log(x), {}, "log"),
        (sp.sqrt(x), {}, "term √t"),
        (log(x), {"at": -1}, "not defined"),
        (exp(x), {"order": -1}, "order must"),
        (exp(x), {"order": 1.5}, "order must"),
        (exp(x), {"order": 10**6}, "order must"),
        (exp(x), {"at": x + 1}, "must not contain"),
        (exp(x), {"at": sp.oo}, "finite"),
        (exp(x), {"at": [1, 2]}, "coordinates"),
    ],
)
def test_where_there_is_no_polynomial_the_error_says_why(expr, options, cause):
    with pytest.raises(ValueError, match=cause):
        derive.taylor(expr, x, **options)


@pytest.mark.parametrize("order", [6, 7])
@pytest.mark.parametrize("function", [sp.erf, sp.atan, sp.asin])
def test_an_odd_function_is_expanded_at_odd_and_even_orders(function, order):
    formula = x * function(x)
    found = derive.taylor(formula, x, order=order)
    assert found
    assert found.result == sp.series(formula, x, 0, order + 1).removeO()


@pytest.mark.parametrize("angle", [sp.pi / 3, -5 * sp.pi / 4, sp.pi / 5])
def test_a_sine_is_expanded_at_a_special_angle(angle):
    expansion = derive.taylor(sp.sin(x), x, at=angle, order=1)
    assert expansion
    assert sp.expand(expansion.result - sp.sin(angle) - sp.cos(angle) * (x - angle)) == 0


def test_a_point_with_too_few_coordinates_is_refused():
    with pytest.raises(ValueError, match="1 coordinates for 2"):
        derive.taylor(exp(x * y), [x, y], at=[1])
