import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import optimize

from numeric import curve_fit
from numeric.solvers import ConvergenceWarning

pytestmark = pytest.mark.filterwarnings("error")
x, a, b, c, d = sp.symbols("x a b c d")


def reference(model, xs, ys, near):
    """The minimum next to a point and its standard errors, by Gauss-Newton in 80 digits."""
    parameters = list(near)
    row = sp.lambdify([x, *parameters], [model, *(model.diff(p) for p in parameters)], "mpmath")
    with mpmath.workdps(80):
        point = mpmath.matrix(list(near.values()))
        for _ in range(12):
            rows = mpmath.matrix([row(mpmath.mpf(value), *point) for value in xs])
            J, residuals = rows[:, 1:], mpmath.matrix(ys.tolist()) - rows[:, 0]
            inverse = (J.T * J) ** -1
            point += inverse * (J.T * residuals)
        variance = (residuals.T * residuals)[0] / (len(xs) - len(near))
        errors = [mpmath.sqrt(variance * inverse[k, k]) for k in range(len(near))]
        return np.array(list(point), float), np.array(errors, float)


POWERS = sp.symbols("p:13")
CASES = [
    (sum(p * x**k for k, p in enumerate(POWERS)), (2, 5), [1] * 13, [0] * 13, 1e3),
    (a + b * x + c * x**2, (1e6, 1e6 + 9), [1, 2, 1e-3], [0, 0, 0], 1),
    (a * sp.exp(-b * x) + c * sp.exp(-d * x), (0, 4), [2, 1, 3, 1.5], [1, 0.3, 1, 4], 1e-6),
    (a * sp.exp(-b / x), (300, 330), [1e13, 9000], [1e10, 5000], 1e-3),
    (a + b / (1 + (x / c) ** d), (0.1, 50), [2, 90, 7, 1.4], [1, 1, 1, 1], 0.5),
    (a * sp.erf((x - b) / c), (-3, 6), [4e-9, 1, 2], [1, 0, 1], 1e-11),
]


@pytest.mark.parametrize(("model", "span", "truth", "start", "noise"), CASES)
def test_parameters_and_errors_have_nearly_all_their_digits(model, span, truth, start, noise):
    parameters = [p for p in (*POWERS, a, b, c, d) if model.has(p)]
    xs = np.linspace(*span, 25)
    ys = sp.lambdify([x, *parameters], model, "scipy")(xs, *truth)
    ys = ys + noise * np.random.default_rng(0).normal(size=25)
    result = curve_fit(model, {x: xs}, ys, dict(zip(parameters, start, strict=True)))
    point, errors = reference(model, xs, ys, result.params)
    assert result.converged and result.residual_sd < 2 * noise
    np.testing.assert_allclose(
        list(result.params.values()), point, rtol=1e-12 if start[0] else 1e-13
    )
    np.testing.assert_allclose(list(result.stderr.values()), errors, rtol=1e-9)


def test_weights_give_the_weighted_mean():
    result = curve_fit(a, {}, [1, 2, 6, 99], {a: 0}, weights=[3, 2, 1, 0])
    assert result.params[a] == pytest.approx(13 / 6)
    assert result.stderr[a] == pytest.approx(
        (np.array([3, 2, 1]) @ result.residuals[:3] ** 2 / 12) ** 0.5
    )


XS = np.linspace(0, 4, 21)


def test_redundant_parameters_fit_and_have_no_errors():
    result = curve_fit(a * b * x + c, {x: XS}, 6 * XS + np.cos(9 * XS), {a: 1, b: 1, c: 0})
    slope, intercept = np.polyfit(XS, 6 * XS + np.cos(9 * XS), 1)
    assert result.params[a] * result.params[b] == pytest.approx(slope)
    assert result.params[c] == pytest.approx(intercept)
    assert np.isnan(list(result.stderr.values())).tolist() == [True, True, False]


def test_a_start_with_no_slope_and_a_broken_line_are_fitted():
    assert curve_fit(
        a * sp.exp(b * x), {x: XS}, 2 * np.exp(-XS), {a: 0, b: 0}
    ).params == pytest.approx({a: 2, b: -1})
    assert abs(
        curve_fit(sp.cos(a * x), {x: XS}, np.cos(XS / 2), {a: 0}).params[a]
    ) == pytest.approx(0.5)
    broken = curve_fit(a * sp.Max(x - b, 0), {x: XS}, 3 * np.maximum(XS - 1.5, 0), {a: 1, b: 1})
    assert broken.params == pytest.approx({a: 3, b: 1.5})


def test_a_power_law_may_include_zero():
    result = curve_fit(a * x**b, {x: XS}, 2 * XS**1.5, {a: 1, b: 1})
    assert result.params == pytest.approx({a: 2, b: 1.5}, rel=1e-12)


def test_a_declared_sign_is_kept():
    slope = sp.Symbol("slope", nonnegative=True)
    result = curve_fit(slope * x + c, {x: XS}, -XS, {slope: 1, c: 0})
    assert result.params == pytest.approx({slope: 0, c: -2}, abs=1e-9)
    assert np.isnan(result.stderr[slope])


def test_an_observation_of_no_weight_may_be_outside_the_model():
    result = curve_fit(a * sp.log(x), {x: XS}, np.log(np.fmax(XS, 0.1) ** 2), {a: 1}, weights=XS)
    assert result.params[a] == pytest.approx(2)


def test_parameters_that_run_away_together_are_not_called_converged():
    xs = np.linspace(0, 10, 60)
    with pytest.warns(ConvergenceWarning):
        curve_fit(a * sp.exp(-b * x) + c, {x: xs}, 1 + xs - 0.02 * xs * xs, {a: 1, b: -0.1, c: 1})


def test_a_best_fit_at_infinity_is_not_called_converged():
    with pytest.warns(ConvergenceWarning):
        assert not curve_fit(
            a * (1 - sp.exp(-b * x)), {x: XS[1:]}, 5 - XS[1:] / 9, {a: 1, b: 1}
        ).converged


@pytest.mark.parametrize(
    ("data", "target", "start", "message"),
    [
        ({x: XS}, XS[1:], {a: 1}, "shape"),
        ({x: XS}, XS * np.nan, {a: 1}, "target must be finite"),
        ({x: XS[:0]}, XS[:0], {a: 1}, "empty"),
        ({}, XS, {a: 1}, "neither start nor data"),
        ({x: XS}, XS, {a: -1}, "not finite for observation 0"),
    ],
)
def test_bad_input_is_refused_by_name(data, target, start, message):
    with pytest.raises(ValueError, match=message):
        curve_fit(sp.log(x + a), data, target, start)


@pytest.mark.parametrize("count", [60, 3000, 40_000])
def test_dummies_that_add_up_to_a_constant_have_no_errors_however_many_the_rows(count):
    group, u = np.arange(count) % 2 * 1.0, np.cos(np.arange(count))
    target = 2 + group + u + np.random.default_rng(0).normal(size=count)
    y, v = sp.symbols("y v")
    data, start = {x: group, y: 1 - group, v: u}, {a: 1, b: 1, c: 0, d: 0}
    result = curve_fit(a * x + b * y + c + d * v, data, target, start)
    reduced = curve_fit(a * x + c + d * v, data, target, {a: 1, c: 0, d: 0})
    assert np.abs(list(result.params.values())).max() < 10
    expected = [np.nan] * 3 + [reduced.stderr[d]]
    np.testing.assert_allclose(list(result.stderr.values()), expected)


@pytest.mark.parametrize("width", [0.2, 1e-4])
def test_many_observations_give_the_fit_of_them_all_even_if_few_show_the_peak(width):
    xs, weights = np.linspace(0, 1, 50_000), 1.0 + np.arange(50_000) % 3

    def by_hand(xs, a, b, c, d):
        return a * np.exp(-(((xs - b) / c) ** 2)) + d

    ys = by_hand(xs, 3, 0.5, width, 1) + 0.1 * np.random.default_rng(0).normal(size=len(xs))
    start = {a: 2, b: 0.5 + width / 3, c: 1.3 * width, d: 0.5}
    model = a * sp.exp(-(((x - b) / c) ** 2)) + d
    point, covariance = optimize.curve_fit(
        by_hand, xs, ys, list(start.values()), sigma=weights**-0.5, method="trf", x_scale="jac",
        ftol=1e-15, xtol=1e-15, gtol=1e-15, jac="cs",
    )  # fmt: skip
    for _ in range(3):  # The last is on compiled code.
        result = curve_fit(model, {x: xs}, ys, start, weights=weights)
        np.testing.assert_allclose(list(result.params.values()), point, rtol=1e-8)
        np.testing.assert_allclose(result.covariance.diagonal(), covariance.diagonal(), rtol=1e-5)
    first = weights @ (by_hand(xs, *start.values()) - ys) ** 2
    assert result.trace.values[[0, -1]] == pytest.approx([first, weights @ result.residuals**2])
