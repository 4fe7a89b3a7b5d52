"""The paths of quadratic losses, which are followed in closed form, and of kinked ones."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from numeric import Loss, fit, fit_path
from numeric.linear.homotopy import lasso_path
from tests.numeric.linear.cases import SLOPES, SQUARED, r, sample, violation, y, z
from tests.numeric.linear.test_hard_data import PINBALLS, least_pinball

pytestmark = pytest.mark.filterwarnings("error")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from([(60, 8), (30, 28), (20, 45), (20, 120)]),
    st.sampled_from([{}, {"l2": 0.1}, {"penalty": "l2"}]),
    st.sampled_from(["plain", "twins", "ties", "far", "sparse"]),
    st.integers(0, 999),
)
def test_a_least_squares_path_meets_the_optimality_conditions(shape, options, kind, seed):
    X, ys = sample("squared", *shape, seed)
    if kind == "twins":
        X[:, 1], X[:, 2] = X[:, 0], 5
    X, ys = (X.round(), ys.round()) if kind in ("ties", "sparse") else (X, ys)
    X += 100 * (kind == "far")
    weights = np.arange(len(ys)) % 3 if seed % 2 else None
    design = sparse.csr_array(X) if kind == "sparse" else X
    for member in fit_path(SQUARED, design, ys, count=9, weights=weights, **options).fits:
        assert violation(member, SLOPES["squared"][1], X, ys, weights) < 1e-7
        mean = np.average((member.predict(X) - ys) ** 2, weights=weights) / 2
        penalty = member.l2 / 2 * member.coef @ member.coef + member.l1 * abs(member.coef).sum()
        assert member.objective == pytest.approx(mean + penalty, rel=1e-8)


def test_the_homotopy_goes_on_through_columns_that_fall_out_of_use():
    X, ys = sample("squared", 30, 60)
    gram, strengths = X.T @ X, np.geomspace(50, 0.05, 200)
    slopes, _ = lasso_path(gram.__getitem__, -ys @ X, 0.0, np.zeros(60), strengths, 60)
    assert len(slopes) == 200 and ((slopes[:-1] != 0) & (slopes[1:] == 0)).any()


def test_each_fit_of_a_ridge_path_has_its_own_errors():
    X, ys = sample("squared")
    for member in fit_path(SQUARED, X, ys, penalty="l2", strengths=[2, 0.1, 0]).fits:
        np.testing.assert_allclose(member.stderr, fit(SQUARED, X, ys, l2=member.l2).stderr)


def test_a_pinball_path_on_many_columns_reaches_its_linear_programmes_in_few_steps():
    X, ys = sample("squared", 300, 60)
    for member in fit_path(Loss(PINBALLS[0], z, y), X, ys, strengths=[0.05, 5e-3, 1e-4]).fits:
        assert member.objective == pytest.approx(least_pinball(X, ys, 0.8, member.l1), rel=1e-10)
        assert member.steps < 30


def test_a_loss_with_a_flat_bottom_is_the_mean_of_two_shifted_absolute_losses():
    X, ys = sample("squared")
    tube = fit(Loss(sp.Max(abs(r) - 1, 0), z, y), X, ys)
    doubled = least_pinball(np.vstack([X, X]), np.r_[ys - 1, ys + 1], 0.5, 0)
    assert tube.objective == pytest.approx(2 * doubled - 1, rel=1e-10)


@pytest.mark.parametrize("p", [3, 55])
def test_a_kinked_loss_takes_dependent_columns_and_constant_targets(p):
    X, ys = sample("squared", 300, p)
    X[:, 0], pinball = 3, Loss(PINBALLS[0], z, y)
    assert fit(pinball, X, ys).objective == pytest.approx(least_pinball(X, ys, 0.8, 0), rel=1e-10)
    assert fit(pinball, X[:, 1:], np.full(300, 2.0)).objective < 1e-12
