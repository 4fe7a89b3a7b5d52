"""Objectives in the real libraries."""

import pickle
import re
from functools import partial

import dask.array
import lightgbm
import numpy as np
import pytest
import sympy as sp
import xgboost
import xgboost.dask
from distributed import Client, LocalCluster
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


@pytest.mark.parametrize("scale", [1e-3, 1, 3])
@pytest.mark.parametrize("formula", [PINBALL, HUBER, sp.log(sp.cosh(r))], ids=str)
@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
def test_a_robust_loss_trains_at_moderate_scales(train, formula, scale):
    scores = train(Loss(formula, z, y).objective, scale * targets) / scale
    assert np.abs(scores - targets).mean() < 0.45 * np.abs(targets - np.median(targets)).mean()
    if formula is PINBALL:
        assert 0.58 < (targets <= scores).mean() < 0.88


def test_a_residual_loss_finds_its_quantile_even_if_it_is_least_beside_the_target():
    smooth_pinball = Loss(sp.log(1 + sp.exp(r)) - 0.8 * r, z, y)
    scores = lightgbm_native(smooth_pinball.objective, 100 * targets, rounds=200) / 100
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


GAMMA, POISSON = y * sp.exp(-z) + z, sp.exp(z) - y * z
mean, scale, flag = sp.symbols("mean scale flag")
NORMAL = Loss(scale + (y - mean) ** 2 / (2 * sp.exp(2 * scale)), [mean, scale], y)
each, j, K = sp.IndexedBase("z"), *sp.symbols("j K")
chance = sp.exp(each[y]) / sp.Sum(sp.exp(each[j]), (j, 0, K - 1))
SOFTMAX_FOCAL = Loss(-((1 - chance) ** 2) * sp.log(chance), each, y)
classes = np.digitize(signal, [0, 2])


@pytest.mark.parametrize(
    ("loss", "target", "outputs"),
    [
        *((Loss(f, z, y), targets, ()) for f in (PINBALL, HUBER, GAMMA, POISSON)),
        *((Loss(f, z, y), labels, ()) for f in (LOGISTIC, FOCAL, sp.Max(0, 1 - (2 * y - 1) * z))),
        (NORMAL, targets, (2,)),
        (SOFTMAX_FOCAL, classes, (3,)),
    ],
    ids=lambda value: str(value.expr)[:20] if isinstance(value, Loss) else "",
)
def test_a_row_has_its_own_true_gradient_and_positive_curvature(loss, target, outputs):
    scores = np.random.default_rng(1).normal(0, 3, (500, *outputs))
    objective = loss.objective
    gradient, hessian = objective(target, scores, weights)
    assert_allclose(gradient.T, loss.gradient(scores, target).T * weights)
    assert (hessian > 0).all()
    for row in (slice(k, k + 1) for k in range(0, 500, 25)):
        alone = objective(target[row], scores[row], weights[row])
        assert_allclose(alone, (gradient[row], hessian[row]), rtol=1e-11)


def test_a_row_without_weight_may_hold_anything():
    objective, present = Loss(GAMMA, z, y).objective, np.arange(500) % 3 > 0
    gradient, hessian = objective(np.where(present, targets, np.nan), signal, present)
    assert not np.any([gradient[~present], hessian[~present]])
    assert_allclose(
        [gradient[present], hessian[present]], objective(targets[present], signal[present])
    )


@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
def test_small_means_and_rare_labels_train(train):
    amounts = 0.003 * np.exp(X[:, 0] / 2)
    assert np.abs(train(Loss(GAMMA, z, y).objective, amounts) - np.log(amounts)).mean() < 0.2
    rare = signal >= np.sort(signal)[-2]
    assert train(Loss(LOGISTIC, z, y).objective, rare)[~rare].max() < 0


@pytest.mark.parametrize(
    ("train", "formula", "target", "cause"),
    [
        (lightgbm_native, GAMMA, 3e4 * targets, "from a start of"),
        (lightgbm_native, r**2, 1e6 + targets, "from a start of"),
        (lightgbm_estimator, sp.Max(-0.99 * r, 0.01 * r), targets, "ten times as steep"),
        (xgboost_estimator, sp.Max(-0.01 * r, 0.99 * r), targets, "ten times as steep"),
        (lightgbm_native, HUBER, 1e6 * targets, "makes no leaf"),
        (xgboost_native, PINBALL, 1e3 * targets, "makes no leaf"),
        (xgboost_native, PINBALL, 1e4 + targets, "makes no leaf"),
    ],
)
def test_what_would_train_badly_is_refused(train, formula, target, cause):
    with pytest.raises(ValueError, match=rf"{cause}.*BoostedModel"):
        train(Loss(formula, z, y).objective, target)


NEGATIVE_BINOMIAL = (y + 3) * sp.log(3 + sp.exp(z)) - y * z


def demand(level):
    return np.random.default_rng(1).negative_binomial(3, 3 / (3 + level * np.exp(X[:, 0] / 2)))


@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
@pytest.mark.parametrize("formula", [NEGATIVE_BINOMIAL, GAMMA], ids=["counts", "gamma"])
def test_a_slow_climb_is_refused_with_the_start_that_mends_it(train, formula):
    objective, target = Loss(formula, z, y).objective, demand(400)
    with pytest.raises(ValueError, match=r"init_score.*BoostedModel") as refusal:
        train(objective, target)
    start = float(re.search(r"about \[(.*?)\]", str(refusal.value))[1])
    assert start == pytest.approx(np.log(target.mean()), abs=1e-4)
    model = xgboost.XGBRegressor(objective=objective, base_score=start, n_estimators=20, n_jobs=1)
    assert np.exp(model.fit(X, target).predict(X)).mean() == pytest.approx(target.mean(), rel=0.07)


@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
@pytest.mark.parametrize(
    ("formula", "level"), [(NEGATIVE_BINOMIAL, 2), (NEGATIVE_BINOMIAL, 40), (POISSON, 0.05)]
)
def test_ordinary_counts_reach_their_total(train, formula, level):
    scores = train(Loss(formula, z, y).objective, demand(level))
    assert np.exp(scores).mean() == pytest.approx(demand(level).mean(), rel=0.1)


@pytest.mark.parametrize(
    ("formula", "target"),
    [(r**2, targets), (r**2, targets - targets.mean()), (HUBER, targets), (LOGISTIC, labels)],
    ids=["far", "centred", "Huber", "logistic"],
)
def test_weights_too_small_for_a_leaf_are_named_as_the_cause(formula, target):
    objective = Loss(formula, z, y).objective
    for train, total in ((xgboost_native, 1), (lightgbm_native, 1e-4)):
        with pytest.raises(ValueError, match=r"weights have a mean of.*BoostedModel"):
            train(objective, target, total * weights / weights.sum())
    assert np.corrcoef(xgboost_native(objective, target, weights / 2), signal)[0, 1] > 0.7


def test_several_outputs_train_in_both_libraries():
    for loss, target, count in ((NORMAL, targets - 10, 2), (SOFTMAX_FOCAL, classes, 3)):
        settings = {"objective": loss.objective, "n_estimators": 50, "n_jobs": 1}
        light = lightgbm.LGBMRegressor(num_class=count, metric="None", verbose=-1, **settings).fit(
            X, target
        )
        data, native = xgboost.DMatrix(X, target), {"base_score": 0, "nthread": 1}
        extreme = xgboost.train({"num_target": count, **native}, data, 20, obj=loss.objective)
        untrained = loss.value(np.zeros((500, count)), target).mean()
        for scores in (light.predict(X), extreme.predict(data)):
            assert loss.value(scores, target).mean() < 0.3 * untrained
    with pytest.raises(ValueError, match="num_class"):
        lightgbm_native(NORMAL.objective, targets)


def test_xgboost_fits_each_column_of_targets_with_the_rows_weights():
    both, settings = np.c_[targets, -signal], {"base_score": 0, "n_estimators": 5, "n_jobs": 1}
    ours, theirs = (
        xgboost.XGBRegressor(objective=objective, **settings).fit(X, both, sample_weight=weights)
        for objective in (Loss(r**2 / 2, z, y).objective, "reg:squarederror")
    )
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


def test_data_for_each_row_reaches_the_objective():
    shifted = Loss((r + flag) ** 2 / 2, z, y).bind(flag=signal)
    expected = lightgbm_native("l2", targets - signal)
    assert_allclose(lightgbm_native(shifted.objective, targets), expected, atol=1e-3)
    with pytest.raises(ValueError, match="flag must hold one number for each of the 2 rows"):
        shifted.objective([1, 2], [0, 0])


@pytest.mark.filterwarnings("ignore:Parameter n_jobs")
def test_a_dask_cluster_trains_the_model_that_one_machine_does():
    """The two workers' residuals differ in scale, so a curvature that pooled them would differ."""
    # Both workers have the same rows of X, from which the libraries then make the same bins.
    features = np.tile(X[:250].round(), (2, 1))
    target = np.tile(signal[:250], 2) + (targets - 10 - signal) * np.repeat([1, 20], 250)
    # Below the root, LightGBM's workers only estimate how many rows a leaf has.
    settings = {"objective": Loss(HUBER, z, y).objective, "n_estimators": 20, "max_depth": 1}
    light = {"verbose": -1, "min_data_in_bin": 1, "n_jobs": 1}
    tracker = {"coll_cfg": xgboost.collective.Config(tracker_host_ip="127.0.0.1")}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # Workers in threads still talk through sockets, and need not each import the libraries.
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, processes=False, protocol="tcp", **local
    )
    with cluster, Client(cluster) as client:
        workers = list(client.scheduler_info()["workers"])

        def shared(array):
            halves = zip(np.split(array, 2), workers, strict=True)
            parts = [(client.scatter(half, workers=[w]), half.shape) for half, w in halves]
            return dask.array.concatenate([dask.array.from_delayed(*p, float) for p in parts])

        data = [shared(array) for array in (features, target, weights)]
        for spread, single, own in [
            (lightgbm.DaskLGBMRegressor, lightgbm.LGBMRegressor, light),
            (
                partial(xgboost.dask.DaskXGBRegressor, **tracker),
                xgboost.XGBRegressor,
                {"base_score": 0, "n_jobs": 1},
            ),
        ]:
            model = spread(**settings, **own).fit(*data[:2], sample_weight=data[2])
            alone = single(**settings, **own).fit(features, target, sample_weight=weights)
            assert_allclose(model.predict(data[0]).compute(), alone.predict(features), atol=1e-4)
            assert np.corrcoef(alone.predict(features), np.tile(signal[:250], 2))[0, 1] > 0.7
