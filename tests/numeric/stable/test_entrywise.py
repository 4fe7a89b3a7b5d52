"""Accuracy for any entrywise formula, whichever stage supplies the value."""

import flint
import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from numeric import lambdify
from numeric.program.balls import balls
from numeric.program.functions import alike, cases, erfcx_remainder
from numeric.program.graph import Graph
from numeric.program.intervals import Intervals
from numeric.program.listing import interpret
from numeric.stable import plan, precise
from numeric.stable.entrywise import Entrywise
from numeric.stable.errors import relative_errors
from numeric.stable.proof import proved_equal
from numeric.testing import reals

x, y, z = sp.symbols("x y z", real=True)
UNARY = [
    *(sp.exp, sp.log, sp.sqrt, sp.tanh, sp.erf, sp.atan, sp.Abs),
    lambda u: 1 / (1 + sp.exp(-u)),
    lambda u: sp.log(1 + u),
    lambda u: 1 - u,
    lambda u: u**2,
    lambda u: sp.Piecewise((u, u > 1), (y, True)),
]
BINARY = [sp.Add, sp.Mul, lambda u, v: u - v, lambda u, v: u / v]
TERMS = st.recursive(
    st.sampled_from([x, x - y, -x, y, sp.Rational(3, 10)]),
    lambda terms: (
        st.builds(lambda f, u: f(u), st.sampled_from(UNARY), terms)
        | st.builds(lambda f, u, v: f(u, v), st.sampled_from(BINARY), terms, terms)
    ),
    max_leaves=3,
)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(TERMS, st.lists(reals(), min_size=12, max_size=12))
def test_random_formulas_are_within_the_tolerance(expr, values):
    assume(expr.has(x) and not expr.has(sp.I, sp.zoo, sp.nan) and sp.count_ops(expr) < 14)
    columns = [np.array(values, float), np.resize([0, 1, 2.5], 12)]
    function = Entrywise((x, y), (expr,), (x,))
    function.forms()
    singly = [function(*row)[0] for row in np.transpose(columns)]
    for results in (function(*columns)[0], singly):
        assert not (relative_errors((expr,), (x, y), x, columns, results, 1e-13) > 1e-13).any()


def test_the_measure_of_error_sees_a_wrong_value():
    columns, values = [np.array([1.0, 1.0, 1.0, -1.0])], np.array([1, 1 + 3e-12, np.nan, 0])
    errors = relative_errors((sp.sqrt(x),), (x,), x, columns, values, 0)
    assert_allclose(errors, [0, 2e-12, np.inf, np.nan], rtol=1e-3)


def test_a_form_is_used_only_if_it_is_proved(monkeypatch):
    formula = sp.log(1 + sp.exp(x))
    assert plan.choose_forms((x,), [formula], [x]) != [[formula]]
    monkeypatch.setattr(plan, "proved_equal", lambda *_: False)
    assert plan.choose_forms((x,), [formula], [x]) == [[formula]]
    function = Entrywise((x,), (formula,), (x,))
    assert function.forms() == [[formula]]
    assert_allclose(function([-700, 800])[0], [np.exp(-700), 800], rtol=1e-14)


def test_a_form_with_one_wrong_branch_is_not_proved():
    def split(first, second):
        return sp.Piecewise((first, x >= 0), (second, True))

    assert proved_equal(abs(x), cases(split(x, -x)))
    assert not proved_equal(abs(x), cases(split(x, x)))
    assert not proved_equal(x, alike(x, split(x, 2 * x)))
    assert not proved_equal(x * y, cases(sp.Piecewise((x, sp.Eq(y, 1)), (x, sp.Eq(y, 0)))))


@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        (sp.exp(x) - 1 - x, lambda t: mpmath.exp(t) - 1 - t),
        (x - sp.tanh(x), lambda t: t - mpmath.tanh(t)),
        ((1 - sp.cos(x)) / x**2, lambda t: (1 - mpmath.cos(t)) / t**2),
        (sp.sqrt(1 + x**2) - 1, lambda t: mpmath.sqrt(1 + t**2) - 1),
    ],
)
def test_cancellation_near_zero_is_rewritten_away(formula, exact):
    values, function = np.geomspace(1e-30, 1, 60), lambdify(x, formula)
    with mpmath.workdps(120):
        assert_allclose(function(values), [float(exact(mpmath.mpf(t))) for t in values], rtol=1e-13)
    assert function.accuracy().measurements[0].slow_points == 0


def test_rounding_does_not_choose_the_branch():
    assert 1.3 - 0.3 == 1
    assert lambdify([x, y], sp.Piecewise((1, x - y <= 1), (0, True)))(1.3, 0.3) == 0
    assert lambdify(x, sp.exp(x) > 1)(1e-30)


def test_an_underflow_or_overflow_on_the_way_does_not_show():
    assert_allclose(
        lambdify([x, y], sp.exp(x) * y)(-800, 1e300), np.exp(-400) * 1e300 * np.exp(-400)
    )
    assert_allclose(
        lambdify([x, y], sp.sqrt(x**2 + y**2))([3e200, 3e-200], [4e200, 4e-200]), [5e200, 5e-200]
    )
    total = lambdify([x, y, z], sp.log(sp.exp(x) + sp.exp(y) + sp.exp(z)))
    assert_allclose(total([900, -900], [900, -900], [0, -900]), [900 + np.log(2), np.log(3) - 900])


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs extended precision")
def test_many_hard_rows_do_not_need_ball_arithmetic(monkeypatch):
    density = (y - 1) * sp.log(x) - x - sp.loggamma(y)
    functions = [lambdify([x, y], f) for f in (sp.exp(x) - y, sp.log(y - x), density)]
    assert all(function.source for function in functions)
    monkeypatch.setattr(precise, "true_value", None)
    monkeypatch.setattr(precise, "balls", None)
    values = np.linspace(800, 850, 200)
    assert_array_equal(functions[0](values, 1), np.inf)
    assert np.isnan(functions[1](values, 1)).all()
    with mpmath.workdps(40):
        exact = [float(819 * mpmath.log(t) - t - mpmath.loggamma(820)) for t in values]
    assert_allclose(functions[2](values, 820), exact, rtol=1e-13)


def test_a_value_that_cannot_be_vouched_for_is_nan_and_not_silent():
    with pytest.warns(RuntimeWarning, match="no precision could settle"):
        assert np.isnan(lambdify([x, y], sp.sin(x**900 * sp.log(1 + y)))(1e300, 1))


def test_a_far_normal_tail_needs_no_higher_precision(monkeypatch):
    def ratio(t):
        return mpmath.exp(-t * t) / mpmath.erfc(t) / mpmath.sqrt(mpmath.pi) - t

    function = Entrywise((x,), (sp.exp(-(x**2)) / sp.erfc(x) / sp.sqrt(sp.pi) - x,), (x,))
    function.forms()
    monkeypatch.setattr(precise.Precise, "settle", None)
    values = [4.0, 4.5, 9.0, 30.0, 800.0]
    with mpmath.workdps(40):
        exact = [float(ratio(mpmath.mpf(t))) for t in values]
    fraction = Graph([x]).lower(erfcx_remainder(x))
    assert_allclose(function(values)[0], exact, rtol=1e-13)
    assert_allclose(interpret([fraction], [np.array(values)])[0], exact, rtol=1e-15)


def test_balls_enclose_the_value_and_leave_a_doubtful_case_open():
    formula = sp.Piecewise((sp.log(x) - sp.Rational(1, 3), x * x > sp.exp(y)), (sp.Max(x, y), True))
    tie = sp.Piecewise((1, sp.log(sp.exp(x) + y) > x), (0, True))
    graph, columns = Graph([x, y]), np.array([[2.0, -2.0, 0.5], [0.0, 0.0, 3.0]])
    with flint.ctx.workprec(168):
        first, undefined, second = balls(graph.lower(formula), columns)
        assert first.contains(flint.arb(2).log() - flint.fmpq(1, 3))
        assert first.rel_accuracy_bits() > 100
        assert not undefined.is_finite()
        assert second == 3
        assert [ball.is_finite() for ball in balls(graph.lower(tie), columns)] == [0, 0, 1]


def test_kinks_are_taken_as_one_unknown_only_if_they_are_equal():
    kink = sp.Max(0, 1 / (1 + sp.exp(-x)) - y)
    assert proved_equal(kink**2, sp.Max(0, sp.exp(x) / (1 + sp.exp(x)) - y) ** 2)
    assert not proved_equal(kink**2, sp.Max(0, 1 / (1 + sp.exp(x)) - y) ** 2)
    assert not proved_equal(sp.Max(x, y), sp.Min(x, y))


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(
    ("formula", "point"),
    [
        (x**200 / sp.factorial(200), 30),
        (sp.exp(-800) * x, 10**300),
        (sp.exp(800) / x, 10**300),
        (x / (3 * sp.Integer(10) ** 320), 10**300),
    ],
)
def test_a_constant_need_not_fit_a_float(formula, point, rows):
    values = float(point) * (1 + np.arange(rows) / 1024)
    exact = [float(formula.subs(x, sp.Rational(value))) for value in values]
    assert_allclose(lambdify(x, formula)(values), exact, rtol=1e-13)


def test_a_float_stands_for_the_threshold_that_it_is_nearest_to():
    formulas = [x <= 0.1, sp.Eq(x, 0.1), abs(x) >= 0.3, sp.Heaviside(x - 0.1)]
    assert lambdify(x, formulas)(0.1) == [True, True, False, 0.5]
    assert lambdify(x, formulas)(-0.3) == [True, False, True, 0]
    assert not lambdify(x, formulas[0])(np.nextafter(0.1, 1))
    assert lambdify(x, sp.Piecewise((sp.sqrt(x - 0.3), x >= 0.3), (-1, True)))(0.3) == 0


def test_rounding_does_not_carry_a_remainder_over_its_jump():
    point = 123456789.123
    assert_allclose(lambdify(x, sp.Mod(x**2, 1))(point), float(sp.Rational(point) ** 2 % 1))
    assert_allclose(lambdify(x, sp.frac(x / 3))(1e17), 1 / 3)


@pytest.mark.parametrize(
    ("formula", "first", "second"),
    [
        (sp.log(sp.besseli(y, x)), [1e-9, 1000], 0),
        (sp.besselk(y, x) / sp.besselk(0, x), [0.5, 900], 1),
        (sp.besselj(y, x) + sp.bessely(y, x) / 10**300, [0.01, 50], 130),
        (sp.uppergamma(y, x), [1100, 3], 100),
        (sp.rf(x, y), [3178.25, 1e7], 0.375),
        (sp.beta(x, y), [504.5, 1e6], 0.25),
        (sp.LambertW(sp.exp(x)), [-800, 800], 0),
        (sp.LambertW(x, -1), [-0.25, -1e-200], 0),
        (sp.erfinv(x) + sp.erfi(x) + sp.zeta(x), [-0.5, 0.75], 0),
        (sp.acoth(x) + sp.acsch(x), [-1e9, 1e12], 0),
        (sp.atan2(x, y), [1e-20, -3], -2),
        (sp.polygamma(2, x), [-2.25, 7], 0),
        (sp.harmonic(x), [1e-12, 40.5], 0),
        (sp.polygamma(1, x) - sp.polygamma(1, x + y), [-2.5, 0.25, 1e5], 2**-20),
    ],
    ids=str,
)
def test_special_functions_keep_their_digits_where_scipy_alone_would_not(formula, first, second):
    points = ({x: sp.Float(value, 80), y: sp.Rational(second)} for value in first)
    exact = [float(sp.re(formula.subs(point).evalf(80))) for point in points]
    assert_allclose(lambdify([x, y], formula)(first, second), exact, rtol=2e-13)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs extended precision")
@pytest.mark.parametrize("order", [-1, 0, 1, 2])
def test_the_gamma_family_has_narrow_and_true_intervals(order):
    call = sp.loggamma(x) if order < 0 else sp.polygamma(order, x)
    values = np.geomspace(1e-3, 1e4, 30)
    ends = Intervals([(values, values)])(Graph([x]).lower(call))
    for value, *pair in zip(values, *ends, strict=True):
        low, high = (sp.Rational(*end.as_integer_ratio()) for end in pair)
        exact = call.subs(x, sp.Float(value, 40)).evalf(40)
        assert low < exact < high < low + 3e-16 * max(abs(exact), int(order < 1))


def test_trigamma_is_reflected_far_below_zero():
    assert_allclose(lambdify(x, sp.polygamma(1, x))(-1e12 - 0.5), np.pi**2 - 1e-12, rtol=1e-14)


def test_single_numbers_may_be_large_and_whole():
    assert lambdify(x, sp.erf(sp.floor(x)) + sp.ceiling(x / 10**31))(1e30) == 2


def test_each_formula_of_a_list_is_held_to_its_own_variable(monkeypatch):
    function = lambdify([x, y], [sp.exp(x), y**3 - 2 * y - 5])
    monkeypatch.setattr(precise.Precise, "settle", None)
    assert abs(function(0, [2.0945514815423265])[1]) < 1e-14


def test_a_formula_with_shared_parts_costs_what_its_graph_does():
    u, v = sp.symbols("u v")
    first, second, numbers = u, v, np.array([0.5, 2.0])
    for _ in range(16):
        first, second = sp.sin(first + second), sp.cos(first - second / 2)
        numbers = np.array([np.sin(numbers.sum()), np.cos(numbers[0] - numbers[1] / 2)])
    assert_allclose(lambdify([u, v], first)(0.5, 2), numbers[0], rtol=1e-13)


def test_forms_are_chosen_for_the_rows_that_failed(monkeypatch):
    function, small = lambdify([x, y, z], sp.exp(z) / (1 + y) - x), np.geomspace(1e-12, 1e-4, 50)
    monkeypatch.setattr(precise.Precise, "settle", None)
    assert_allclose(function(1, small, 0), -small / (1 + small), rtol=1e-14)
