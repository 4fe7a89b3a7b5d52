"""Objectives in the real libraries."""

import pickle

import lightgbm
import numpy as np
import pytest
import sympy as sp
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

from numeric import Loss

z, y = sp.symbols("z y")
p, r = 1 / (1 + sp.exp(-z)), z - y
LOGISTIC = -y * sp.log(p) - (1 - y) * sp.log(1 - p)
FOCAL = -y * (1 - p) ** 2 * sp.log(p) - (1 - y) * p**2 * sp.log(1 - p)
PINBALL = sp.Max(-0.8 * r, 0.2 * r)
HUBER = sp.Piecewise((r**2 / 2, abs(r) <= 1), (abs(r) - sp.S.Half, True))
random = np.random.default_rng(0)
X, weights = random.normal(size=(500, 3)), random.uniform(0.2, 3, 500)
signal = 2 * X[:, 0] + X[:, 1] ** 2
labels = (signal + random.logistic(size=500) > 1).astype(int)
targets = 10 + signal + random.normal(0, 0.5, 500)
ROUNDS = 60


def lightgbm_native(objective, target, weight=None, rounds=ROUNDS):
    settings = {
        "objective": objective,
        "boost_from_average": False,
        "verbose": -1,
        "num_threads": 1,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(X, target, weight=weight), rounds)
    return booster.predict(X, raw_score=True)


def lightgbm_estimator(objective, target, weight=None):
    settings = {"n_estimators": ROUNDS, "boost_from_average": False, "verbose": -1, "n_jobs": 1}
    model = lightgbm.LGBMRegressor(objective=objective, **settings).fit(X, target, weight)
    return model.booster_.predict(X, raw_score=True)


def xgboost_native(objective, target, weight=None, rounds=ROUNDS):
    data, builtin = xgboost.DMatrix(X, target, weight=weight), isinstance(objective, str)
    settings = {"objective": objective, "base_score": 0.5} if builtin else {"base_score": 0}
    custom = None if builtin else objective
    booster = xgboost.train({**settings, "nthread": 1}, data, rounds, obj=custom)
    return booster.predict(data, output_margin=True)


def xgboost_estimator(objective, target, weight=None):
    start = 0.5 if isinstance(objective, str) else 0
    model = xgboost.XGBRegressor(
        objective=objective, n_estimators=ROUNDS, base_score=start, n_jobs=1
    )
    return model.fit(X, target, sample_weight=weight).predict(X, output_margin=True)


TRAINERS = [lightgbm_native, lightgbm_estimator, xgboost_native, xgboost_estimator]


@pytest.mark.parametrize("weight", [None, weights], ids=["plain", "weighted"])
@pytest.mark.parametrize("train", TRAINERS)
def test_logistic_matches_the_builtin_objective(train, weight):
    builtin = "binary" if "lightgbm" in train.__name__ else "binary:logistic"
    ours = train(Loss(LOGISTIC, z, y).objective, labels, weight)
    assert_allclose(ours, train(builtin, labels, weight), atol=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e5])
@pytest.mark.parametrize("formula", [PINBALL, HUBER, sp.log(sp.cosh(r))], ids=str)
@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
def test_a_robust_loss_trains_at_any_scale(train, formula, scale):
    scores = train(Loss(formula, z, y).objective, scale * targets) / scale
    assert np.abs(scores - targets).mean() < 0.45 * np.abs(targets - np.median(targets)).mean()
    if formula is PINBALL:
        assert 0.72 < (targets <= scores).mean() < 0.88


@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
def test_a_residual_loss_finds_its_quantile_even_if_it_is_least_beside_the_target(train):
    smooth_pinball = Loss(sp.log(1 + sp.exp(r)) - 0.8 * r, z, y)
    scores = train(smooth_pinball.objective, 100 * targets, rounds=200) / 100
    assert np.abs(scores - targets).mean() < 0.8
    assert abs((targets <= scores).mean() - 0.8) < 0.03


@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
def test_focal_loss_and_large_counts_train(train):
    focal = Loss(FOCAL, z, y)
    trained = focal.value(train(focal.objective, labels), labels).mean()
    assert trained < 0.5 * focal.value(0, labels).mean()
    counts = np.round(500 * np.exp(X[:, 0] / 2))
    scores = train(Loss(sp.exp(z) - y * z, z, y).objective, counts)
    assert np.abs(scores - np.log(counts)).mean() < 0.1


@pytest.mark.parametrize("formula", [FOCAL, PINBALL, sp.Max(0, 1 - y * z), abs(r) / (y + z + 20)])
def test_the_objective_is_positive_where_the_true_hessian_is_not(formula):
    loss, scores, ones = Loss(formula, z, y), np.linspace(-6, 6, 25), np.ones(25)
    gradient, hessian = loss.objective(ones, scores)
    assert loss.hessian(scores, ones).min() <= 0 < hessian.min()
    assert_array_equal(gradient, loss.gradient(scores, ones))
    assert_array_equal(loss.objective(ones, 200 * scores)[0], loss.gradient(200 * scores, ones))


@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
def test_only_steps_that_run_up_an_exponential_are_cut(train):
    counts = np.round(np.exp(0.5 + 1.6 * X[:, 0])) + 1
    truncated = Loss(sp.exp(z) - y * z + sp.log(1 - sp.exp(-sp.exp(z))), z, y)
    assert np.abs(train(truncated.objective, counts) - np.log(counts))[counts > 5].mean() < 0.2
    scores = train(Loss((z - 1000 * y) ** 2, z, y).objective, targets)
    assert np.abs(scores / 1000 - targets).mean() < 0.5


def test_a_gradient_that_is_not_finite_raises():
    objective = Loss(sp.exp(z) - y * z, z, y).objective
    for score in (np.nan, 100, 800):
        with pytest.raises(ValueError, match=r"gradient is not finite.*row 1"):
            objective([1, 1], [0, score])
    with pytest.raises(ValueError, match="targets must be finite"):
        objective([1, np.nan], [0, 0])
    with pytest.raises(ValueError, match="undefined for the target 1, with a = 0"):
        Loss(r**2 / sp.Symbol("a"), z, y).bind(a=0).objective([1], [0])
    with pytest.raises(ValueError, match="multiclass"):
        objective([1, 0], np.zeros((2, 3)))


@pytest.mark.parametrize("kind", [lightgbm.LGBMRegressor, xgboost.XGBRegressor])
def test_a_model_pickles_with_its_objective(kind):
    model = kind(objective=Loss(HUBER, z, y).objective, n_estimators=3, n_jobs=1, verbosity=0)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.fit(X, targets).predict(X), model.fit(X, targets).predict(X))
