"""What the release 05d7aef pickled opens whole, and gives right values."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy as sp
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import Lasso, LogisticRegression, QuantileRegressor, Ridge
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from tests.stored.data import LABELS, NAMES, TARGETS, WEIGHTS, X

FOLDER = Path(__file__).parent / "version1"
FRAME = pd.DataFrame(X, columns=NAMES)
WITH_ONES = np.column_stack([X, np.ones(len(X))])
SCORES = np.linspace(-3, 3, len(X))


def opened(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def focal(z):
    """The value, gradient and Hessian of focal loss with γ = 2, the last two by differences."""

    def value(z):
        p = np.where(LABELS, expit(z), expit(-z))
        return -((1 - p) ** 2) * np.log(p)

    h = 1e-4
    below, at, above = value(z - h), value(z), value(z + h)
    return at, (above - below) / (2 * h), (above - 2 * at + below) / h**2


def test_a_bound_loss():
    loss, expected = opened("loss_bound"), focal(SCORES)
    assert_allclose(loss(SCORES, LABELS), expected, atol=1e-6)
    assert_allclose(loss.derivatives(SCORES, LABELS), expected[1:], atol=1e-6)
    methods = loss.value, loss.gradient, loss.hessian
    for method, formula, values in zip(methods, loss.formulas, expected, strict=True):
        assert_allclose(method(SCORES, LABELS), values, atol=1e-6)
        assert_allclose(sp.lambdify([loss.z, loss.y], formula)(SCORES, LABELS), values, atol=1e-6)
    assert_allclose(loss.objective(LABELS, SCORES)[0], expected[1], atol=1e-6)
    assert (loss.parameters, loss.expr) == ((), loss.formulas[0])
    assert (loss.convex, loss.quadratic, loss.kinked) == (False, False, False)
    assert "def loss(" in loss.source


def test_a_loss_keeps_its_hyperparameters_and_hypotheses():
    loss = opened("loss_unbound")
    assert [p.name for p in loss.parameters] == ["tau"]
    assert_allclose(loss.gradient([0, 5], 1, tau=0.9), [-0.9, 0.1])
    assert_allclose(loss.bind(tau=0.25).value([0, 5], 1), [0.25, 3])
    assert (loss.convex, loss.quadratic, loss.kinked) == (True, False, True)
    assert loss.accuracy()
    with pytest.raises(ValueError, match="only for tau < 1"):
        loss.bind(tau=90)
    with pytest.raises(ValueError, match="finite"):
        loss.check_targets([np.nan])


def test_objectives():
    p = expit(SCORES)
    assert_allclose(
        opened("objective_new")(LABELS, SCORES, WEIGHTS),
        [WEIGHTS * (p - LABELS), WEIGHTS * p * (1 - p)],
    )
    gradient, hessian = opened("objective_used")(LABELS, SCORES)
    assert_allclose(gradient, focal(SCORES)[1], atol=1e-6)
    assert (hessian > 0).all()
    pinball = opened("objective_pinball").loss
    assert_allclose(pinball.gradient([0, 5], 1), [-0.9, 0.1])


@pytest.mark.parametrize("name", ["lightgbm", "lightgbm_native", "xgboost"])
def test_a_booster_predicts_and_keeps_its_objective(name):
    model = opened(name)
    scores = model.predict(X)
    assert roc_auc_score(LABELS, scores) > 0.85
    assert focal(scores)[0].mean() < 0.8 * focal(0 * scores)[0].mean()
    if name != "lightgbm_native":  # LightGBM's own Booster does not keep the objective.
        assert_allclose(model.objective(LABELS, SCORES)[0], focal(SCORES)[1], atol=1e-6)
        assert roc_auc_score(LABELS, clone(model).fit(X, LABELS).predict(X)) > 0.85


def test_scalar_functions():
    softplus = opened("function_scalar")
    assert_allclose(softplus([-40, 0, 800], a=2), 2 * np.logaddexp(0, [-40, 0, 800]))
    assert "log1p" in softplus.source
    assert softplus.accuracy()
    assert opened("function_plain")([2, 3]) == {"both": (5, 6)}
    assert opened("function_given")(3) == 1


def test_array_and_matrix_functions():
    w = np.array([1, 2, -1])
    residuals = X @ w - TARGETS
    assert_allclose(opened("function_array")(X, TARGETS, w), np.mean(residuals**2))
    gradient = opened("function_derivation")
    assert_allclose(gradient(X, TARGETS, w=w), 2 * X.T @ residuals / len(X))
    solve = opened("function_matrix")
    assert_allclose(X.T @ X @ solve(X.T @ X, w), w)
    assert "solve" in solve.source


def assert_fit(fit, point, objective, penalties=(0, 0, 0), method="Newton"):
    assert_allclose([*fit.coef, fit.intercept], point, atol=1e-6)
    assert_allclose(fit.predict(FRAME), WITH_ONES @ point, atol=1e-5)
    assert_allclose(fit.objective, objective, rtol=1e-6)
    assert (fit.l2, fit.l1, fit.l0, fit.method) == (*penalties, method)
    assert (fit.converged, str(fit.status), fit.steps > 0) == (True, "converged", True)
    assert fit.reason in fit.summary()
    assert all(name in str(fit) for name in fit.names)
    assert repr(fit).startswith("Fit(converged")


def half_mean_square(point):
    return np.mean((WITH_ONES @ point - TARGETS) ** 2) / 2


def test_a_logistic_fit():
    fit, model = opened("fit_logistic"), sm.Logit(LABELS, WITH_ONES)
    peer = model.fit(disp=0)
    assert_fit(fit, peer.params, -peer.llf / len(X))
    assert (fit.names, fit.errors) == (NAMES, "information")
    assert_allclose([*fit.stderr, fit.intercept_stderr], peer.bse, rtol=1e-6)
    assert_allclose(fit.covariance(), peer.cov_params(), atol=1e-7)
    robust = model.fit(disp=0, cov_type="HC0").cov_params()
    assert_allclose(fit.covariance("sandwich"), robust, atol=1e-7)
    with pytest.raises(ValueError, match="columns"):
        fit.predict(FRAME.iloc[:, ::-1])


def test_a_weighted_fit_that_was_stored_with_its_errors():
    fit, model = opened("fit_weighted"), sm.WLS(TARGETS, WITH_ONES, WEIGHTS)
    peer = model.fit()
    assert_fit(fit, peer.params, peer.ssr / WEIGHTS.sum() / 2)
    assert (fit.names, fit.errors) == (("x0", "x1", "x2"), "dispersion")
    assert_allclose([*fit.stderr, fit.intercept_stderr], peer.bse)
    assert_allclose(fit.covariance("sandwich"), model.fit(cov_type="HC0").cov_params())


def test_a_sparse_fit_without_an_intercept():
    fit, peer = opened("fit_sparse"), sm.OLS(TARGETS, X).fit()
    assert_fit(fit, [*peer.params, 0], peer.ssr / len(X) / 2)
    assert_allclose([*fit.stderr, fit.intercept_stderr], [*peer.bse, 0])


def point_of(peer):
    peer.fit(X, TARGETS)
    return np.append(peer.coef_, peer.intercept_)


def test_penalised_fits():
    ridge, point = opened("fit_ridge"), point_of(Ridge(0.1 * len(X)))
    assert_fit(ridge, point, half_mean_square(point) + 0.05 * point[:3] @ point[:3], (0.1, 0, 0))
    assert (ridge.stderr > 0).all()
    assert (ridge.stderr < 1.2 * sm.OLS(TARGETS, WITH_ONES).fit().bse[:3]).all()

    lasso, point = opened("fit_lasso"), point_of(Lasso(0.2, tol=1e-12))
    assert_fit(lasso, point, half_mean_square(point) + 0.2 * abs(point[:3]).sum(), (0, 0.2, 0))
    with pytest.raises(ValueError, match="no standard errors"):
        lasso.covariance()

    point = np.insert(sm.OLS(TARGETS, WITH_ONES[:, [0, 1, 3]]).fit().params, 2, 0)
    objective = half_mean_square(point) + 2 * 0.05
    assert_fit(opened("fit_subset"), point, objective, (0, 0, 0.05), "best subset")


def test_a_kinked_fit():
    point = point_of(QuantileRegressor(quantile=0.9, alpha=0))
    residuals = TARGETS - WITH_ONES @ point
    assert_fit(opened("fit_pinball"), point, np.maximum(0.9 * residuals, -0.1 * residuals).mean())


def test_a_path():
    path = opened("path")
    points = np.array([point_of(Lasso(strength, tol=1e-12)) for strength in path.strengths])
    assert_allclose(np.column_stack([path.coefs, path.intercepts]), points, atol=1e-6)
    assert (path.penalty, path.converged, path.names) == ("l1", True, ("x0", "x1", "x2"))
    assert [fit.l1 for fit in path.fits] == list(path.strengths)


def test_a_linear_model():
    model = opened("linear_model")
    peer = LogisticRegression(C=1 / (0.01 * len(X)), tol=1e-12).fit(X, LABELS)
    scores = peer.decision_function(X)
    for each in (model, clone(model).fit(FRAME, LABELS)):
        assert_allclose([*each.coef_, each.intercept_], [*peer.coef_[0], *peer.intercept_], 1e-5)
        assert_allclose(each.predict(FRAME), scores, atol=1e-5)
        assert_allclose(each.score(FRAME, LABELS), r2_score(LABELS, scores), 1e-5)
        assert_allclose(each.negative_loss(FRAME, LABELS), -log_loss(LABELS, expit(scores)), 1e-5)
        assert each.converged_
        assert tuple(each.feature_names_in_) == NAMES
        assert (each.l2, each.l1, each.l0, each.fit_intercept) == (0.01, 0, 0, True)
