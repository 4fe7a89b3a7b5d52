"""Losses as papers print them, against mpmath."""

import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal
from sympy import Max, Piecewise, exp, log, sqrt

from numeric import Loss

z, y, c = sp.symbols("z y c")
p, mean, r = 1 / (1 + exp(-z)), exp(z), z - y
LABELS, COUNTS, REALS = (0, 1), (0, 1, 7), (0, -2.5)


def entropy(chance):
    return -y * log(chance) - (1 - y) * log(1 - chance)


FOCAL = -y * (1 - p) ** c * log(p) - (1 - y) * p**c * log(1 - p)
HUBER = Piecewise((r**2 / 2, abs(r) <= c), (c * (abs(r) - c / 2), True))
PINBALL = Max(-c * r, (1 - c) * r)
# The formula, its targets, the value of c, and the largest |z| at which mpmath is quick enough.
LOSSES = {
    "logistic": (entropy(p), (0, 1, 0.5), None, 800),
    "focal": (FOCAL, LABELS, 0.5, 800),
    "Poisson": (mean - y * z, COUNTS, None, 800),
    "Tweedie": (mean ** (2 - c) / (2 - c) - y * mean ** (1 - c) / (1 - c), COUNTS, 1.5, 800),
    "negative binomial": (-y * log(mean / (mean + c)) - c * log(c / (mean + c)), COUNTS, 3, 800),
    "log-cosh": (log(sp.cosh(r)), REALS, None, 800),
    "Huber": (HUBER, (0.25, -2.5), 1.25, 800),
    "pseudo-Huber": (c**2 * (sqrt(1 + (r / c) ** 2) - 1), REALS, 1.25, 800),
    "pinball": (PINBALL, (0.25, -2.5), 0.75, 800),
    "Student-t": ((c + 1) / 2 * log(1 + r**2 / c), REALS, 4, 800),
    "probit": (entropy((1 + sp.erf(z / sqrt(2))) / 2), LABELS, None, 40),
    "cloglog": (entropy(1 - exp(-mean)), LABELS, None, 6),
    "linex": (exp(c * r) - c * r - 1, REALS, 0.5, 800),
}
SIZES = (1e-30, 3e-9, 0.002, 0.6, 2.8, 5.9, 20, 37, 300, 720, 800)


def truth(formula, target, scores):
    """The formula and three derivatives at each score."""
    real = sp.Symbol("z", real=True)
    forms = [formula.subs({y: sp.Rational(target), z: real})]
    for _ in range(3):
        forms.append(forms[-1].diff(real).replace(sp.DiracDelta, lambda *_: sp.S.Zero))
    function = sp.lambdify(real, forms, "mpmath", cse=not formula.has(Piecewise))
    with mpmath.workdps(900):
        return [list(map(mpmath.mpf, function(mpmath.mpf(score)))) for score in scores]


def compiled(loss, scores, targets):
    outputs = np.empty((3, len(scores)))
    loss.block(10**9)(scores, targets, *outputs)
    return outputs


@pytest.mark.parametrize("name", LOSSES)
def test_numpy_and_the_kernel_are_both_within_the_tolerance(name):
    formula, targets, setting, largest = LOSSES[name]
    loss = Loss(formula, z, y).bind({} if setting is None else {c: setting})
    sizes = [size for size in SIZES if size <= largest]
    scores = np.array([0.0, *sizes, *np.negative(sizes)])
    exact = [row for target in targets for row in truth(loss.expr, target, scores)]
    columns = np.tile(scores, len(targets)), np.repeat(np.array(targets, float), len(scores))
    for results in (loss(*columns), compiled(loss, *columns)):
        for order, values in enumerate(results):
            for score, target, value, row in zip(*columns, values, exact, strict=True):
                allowed = 1e-13 * (abs(row[order]) + abs(score * row[order + 1])) + 1e-320
                close = value == float(row[order]) or abs(value - row[order]) <= allowed
                assert close, (order, score, target, value, float(row[order]))


def test_the_far_tails_of_probit_and_cloglog_follow_their_asymptotes():
    value, gradient, hessian = Loss(LOSSES["probit"][0], z, y)([-800.0], [1])
    assert_allclose(value, 320_000 + np.log(800 * np.sqrt(2 * np.pi)) + 800.0**-2, rtol=1e-14)
    assert_allclose(gradient, -800 - 1 / 800 + 2 / 800**3, rtol=1e-14)
    assert_allclose(hessian, 1 - 800.0**-2 + 6 / 800**4, rtol=1e-14)
    results = Loss(LOSSES["cloglog"][0], z, y)([-800, -40, 800, 700], [1, 1, 1, 0])
    huge = np.exp(700)
    assert_allclose(results, [[800, 40, 0, huge], [-1, -1, 0, huge], [0, np.exp(-40) / 2, 0, huge]])


def test_the_known_failures_of_plain_code_are_right():
    assert_allclose(Loss(entropy(p), z, y).hessian(20, 1), 2.0611536e-9)
    assert_allclose(Loss(FOCAL, z, y).gradient(37, 0, c=2), 1)
    assert_allclose(Loss(FOCAL / 2, z, y).gradient(0, 1, c=2), -0.149143, atol=1e-6)
    assert_allclose(
        Loss(FOCAL, z, y).hessian(np.arange(-9, 0, 0.01), 1, c=2).min(), -0.047, atol=1e-3
    )
    assert_allclose(Loss(abs(r) / ((y + z) / 2), z, y).hessian(2, 1), -8 / 27)
    softplus = Loss(Max(z, 0) + log(1 + exp(-abs(z))), z, y)
    assert_allclose(softplus([0, 800], 0), [[np.log(2), 800], [0.5, 1], [0.25, 0]])


def test_the_gradient_at_a_kink_is_a_subgradient():
    value, gradient, hessian = Loss(PINBALL, z, y)(1, 1, c=0.75)
    assert (value, hessian) == (0, 0)
    assert -0.75 <= gradient <= 0.25


def test_solvers_are_told_the_kind_of_loss():
    pinball, huber = Loss(PINBALL, z, y).bind(c=0.5), Loss(HUBER, z, y).bind(c=1)
    squared, student = Loss(r**2, z, y), Loss(log(1 + r**2), z, y)
    losses = pinball, huber, squared, student
    assert [loss.kinked for loss in losses] == [True, False, False, False]
    assert Loss(sqrt(r**2), z, y).kinked
    assert [loss.quadratic for loss in losses] == [False, False, True, False]
    assert [loss.convex for loss in losses] == [True, True, True, False]


def test_hyperparameters_are_bound_or_passed():
    loss = Loss(c * r**2, z, y)
    assert loss.parameters == (c,)
    assert loss.bind(c=3).value(2, 1) == loss.bind({c: 1}).value(2, 1, c=3) == 3
    assert_array_equal(loss.gradient([2, 2], 1, c=[1, 5]), [2, 10])
    with pytest.raises(ValueError, match="needs a value for c"):
        loss(1, 1)
    with pytest.raises(TypeError, match="no hyperparameter d: it has c"):
        loss(1, 1, d=1)
    with pytest.raises(ValueError, match="only for c > 0: got c = -1"):
        Loss(c * r**2, z, y, given=[c > 0]).bind(c=-1)


def test_columns_of_any_type_give_the_same_numbers():
    loss, scores = Loss(entropy(p), z, y), np.array([-30.0, 0.5, 0.0, 2.0])
    expected = loss(scores[::2].copy(), np.array([1.0, 0.0]))
    assert_allclose(loss(pd.Series(np.float32(scores[::2])), [True, False]), expected, rtol=1e-15)
    assert_allclose(loss(scores[::2], np.array([1, 0], np.int8)), expected, rtol=1e-15)
    assert np.shape(loss([], [])) == (3, 0)


def test_a_missing_or_undefined_value_is_nan():
    assert np.isnan(Loss(PINBALL, z, y)([1.0], [np.nan], c=0.5)[:2]).all()
    assert_array_equal(Loss(z - y * log(z), z, y).value([-1, 0, 1], 1), [np.nan, np.inf, 1])


def test_targets_outside_the_domain_are_refused():
    count = sp.Symbol("y", nonnegative=True)
    for loss, target, message in [
        (Loss(r**2, z, y), np.nan, "must be finite"),
        (Loss((z - log(y)) ** 2, z, y), -1, "undefined for the target -1"),
        (Loss(mean - count * z, z, count), -1, "declared nonnegative"),
        (Loss(entropy(p), z, y, given=[y <= 1]), 2, "only for y <= 1: got y = 2"),
    ]:
        loss.check_targets([0.5, 1])
        with pytest.raises(ValueError, match=message):
            loss.check_targets([1, target])


def test_a_loss_must_be_a_formula_in_its_prediction():
    with pytest.raises(ValueError, match="must depend on the prediction z"):
        Loss(y**2, z, y)
    with pytest.raises(ValueError, match="two different symbols are named y"):
        Loss(r**2, z, sp.Symbol("y", real=True))


def test_the_report_and_the_source_show_what_was_gained():
    loss = Loss(entropy(p), z, y)
    report = loss.accuracy()
    assert report
    assert all(m.points > 40 and m.error < 1e-13 < m.plain_error for m in report.measurements)
    assert "log1p" in loss.source


def test_a_compiled_loss_pickles_with_its_hyperparameters():
    loss, scores = Loss(FOCAL, z, y).bind(c=2), np.linspace(-3, 3, 11)
    expected = compiled(loss, scores, np.ones(11))
    assert_array_equal(pickle.loads(pickle.dumps(loss))(scores, np.ones(11)), expected)


def test_data_for_each_row_is_bound_copied_and_checked():
    offsets = pd.Series([0.0, 1.0, 2.0], index=[5, 6, 7])
    loss = Loss((r + c) ** 2 / 2, z, y, given=[c >= 0]).bind(c=offsets)
    offsets[5] = 9
    assert (loss.parameters, loss.varying) == ((), (c,))
    assert_array_equal(pickle.loads(pickle.dumps(loss)).gradient([1, 1, 1], 0), [1, 2, 3])
    assert_array_equal(loss.gradient([1, 1], 0, c=[3, 4]), [4, 5])
    outputs = np.empty((3, 2))
    loss.block(2)(np.ones(2), np.zeros(2), np.array([3.0, 4.0]), *outputs)
    assert_array_equal(outputs, [[8, 12.5], [4, 5], [1, 1]])
    with pytest.raises(ValueError, match="indices of y and c differ"):
        loss(0, pd.Series([1, 2, 3], index=[7, 6, 5]))
    with pytest.raises(ValueError, match=r"z has shape \(2,\), c has shape \(3,\)"):
        loss([1, 2], 0)
    with pytest.raises(ValueError, match="only for c >= 0: got c = -1"):
        loss.check_targets([1, 2], c=[1, -1])
    with pytest.raises(ValueError, match="z is a column and y is a vector"):
        loss.bind(c=1)(np.ones((3, 1)), np.ones(3))
