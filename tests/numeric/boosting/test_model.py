"""`BoostedModel` against the libraries' own objectives, and against the laws that made the data."""

import pickle
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sympy as sp
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.model_selection import GridSearchCV
from sympy import exp, log, loggamma

from benchmarks.boosting import CASES, features
from numeric import BoostedModel, Loss

z, y, a, b, c = sp.symbols("z y a b c")
LIGHT = partial(lightgbm.LGBMRegressor, n_jobs=1, verbose=-1, n_estimators=40, num_leaves=12)
EXTREME = partial(xgboost.XGBRegressor, n_jobs=1, n_estimators=20, max_depth=3)
both = pytest.mark.parametrize("make", [LIGHT, EXTREME], ids=["lightgbm", "xgboost"])
random = np.random.default_rng(0)
X, signal = features(random, 6000)
TRAIN, TEST = slice(2000), slice(2000, None)
targets = signal[0] + random.normal(size=6000)
PINBALL, POISSON = CASES["quantile 0.9"].loss, CASES["Poisson"].loss
NORMAL = Loss(b + (y - a) ** 2 / (2 * exp(2 * b)), [a, b], y)


def predicted(loss, booster, target, **more):
    return BoostedModel(loss, booster).fit(X[TRAIN], target[TRAIN], **more).predict(X[TEST])


@pytest.mark.parametrize("name", [name for name in CASES if name[-3:] not in ("0.1", "0.5")])
def test_held_out_loss_is_as_good_as_the_builtin_objectives(name):
    case = CASES[name]
    drawn = case.draw(np.random.default_rng(1), signal)
    for make, own, raw in (
        (LIGHT, case.lightgbm, "raw_score"),
        (EXTREME, case.xgboost, "output_margin"),
    ):
        for scale, shift in dict.fromkeys([case.units[0], case.units[-1]]) if own else ():
            target = scale * drawn + shift
            theirs = make(**own).fit(X[TRAIN], target[TRAIN]).predict(X[TEST], **{raw: True})
            ours, theirs = (
                np.mean(case.loss.value(scores, target[TEST]) - case.perfect(target[TEST]))
                for scores in (predicted(case.loss, make(), target), theirs)
            )
            assert ours < 1.03 * theirs, (raw, scale, shift)


@both
def test_a_quantile_model_follows_its_targets_units(make):
    plain = predicted(PINBALL, make(), targets)
    assert 0.86 < np.mean(targets[TEST] < plain) < 0.92
    for scale, shift in ((1e-3, 0), (1e6, 0), (1, 1e9)):
        moved = (predicted(PINBALL, make(), scale * targets + shift) - shift) / scale
        losses = (PINBALL.value(scores, targets[TEST]).mean() for scores in (moved, plain))
        assert next(losses) == pytest.approx(next(losses), rel=0.02)


@both
@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_a_mean_and_a_scale_come_near_the_truth(make, unit):
    truth = np.column_stack([unit * signal[0], np.log(unit) + X[:, 0] / 2])
    target = np.random.default_rng(2).normal(truth[:, 0], np.exp(truth[:, 1]))
    ours, best = (
        NORMAL.value(scores, target[TEST]).mean()
        for scores in (predicted(NORMAL, make(), target), truth[TEST])
    )
    assert ours < best + 0.25


def test_a_scale_does_not_collapse_when_the_trees_overfit():
    booster = EXTREME(max_depth=6, n_estimators=60)
    losses = [
        -BoostedModel(NORMAL, booster, **more)
        .fit(X[TRAIN], targets[TRAIN])
        .score(X[TEST], targets[TEST])
        for more in ({}, {"validation_fraction": 0})
    ]
    assert losses[0] < 0.75 < 3 < losses[1]  # The true law loses 0.5.


@both
def test_a_negative_binomial_finds_its_dispersion(make):
    size, mean = exp(b), exp(a)
    chances = size * log(size / (size + mean)) + y * log(mean / (size + mean))
    loss = Loss(loggamma(size) - loggamma(y + size) - chances, [a, b], y)
    means, sizes = np.exp(2 + X[:, 0] / 2), np.exp(np.sign(X[:, 1]))
    counts = np.random.default_rng(3).negative_binomial(sizes, sizes / (sizes + means))
    errors = predicted(loss, make(), counts) - np.log([means, sizes]).T[TEST]
    assert (np.abs(errors).mean(axis=0) < [0.2, 0.35]).all()


@both
def test_a_censoring_flag_undoes_the_bias_of_censoring(make):
    survival = Loss(y * exp(-z) + c * z, z, y)
    times = np.random.default_rng(4).exponential(np.exp(X[:, 0] / 2))
    seen, ended = np.minimum(times, 1), (times < 1)[TRAIN]
    scores = predicted(survival, make(), seen, c=ended)
    assert abs(np.mean(scores - X[TEST, 0] / 2)) < 0.1
    assert_array_equal(predicted(survival.bind(c=ended), make(), seen), scores)


@both
def test_an_offset_is_added_to_the_scores(make):
    exposure = np.random.default_rng(5).uniform(0, 4, 6000)
    counts = np.random.default_rng(6).poisson(np.exp(X[:, 0] / 2 + exposure))
    model = BoostedModel(POISSON, make()).fit(X[TRAIN], counts[TRAIN], offset=exposure[TRAIN])
    assert np.abs(model.predict(X) - X[:, 0] / 2).mean() < 0.12
    scores = model.predict(X, offset=exposure)
    assert_allclose(scores, model.predict(X) + exposure)
    assert_allclose(model.score(X, counts, offset=exposure), -POISSON.value(scores, counts).mean())


@both
@pytest.mark.parametrize(
    "loss", [PINBALL, NORMAL, CASES["Huber"].loss], ids=["pinball", "normal", "Huber"]
)
def test_early_stopping_follows_the_true_loss_of_the_final_model(make, loss):
    target, booster = (
        1e-4 * targets,
        make(n_estimators=500, learning_rate=0.5, early_stopping_rounds=3),
    )
    shares = np.linspace(0, 2, 4000)
    held_out = X[TEST], target[TEST], {"sample_weight": shares}
    model = BoostedModel(loss, booster).fit(X[TRAIN], target[TRAIN], eval_set=[held_out])
    (history,) = (log["loss"] for log in model.evals_result_.values())
    assert model.n_estimators_ == np.argmin(history) + 1 == len(history) - 3
    assert_allclose(-model.score(*held_out[:2], shares), min(history), rtol=1e-5)


def test_the_libraries_callbacks_work():
    for make, callbacks in [
        (LIGHT, [lightgbm.reset_parameter(learning_rate=lambda turn: 1e-9 if turn else 0.5)]),
        (EXTREME, [xgboost.callback.LearningRateScheduler(lambda turn: 1e-9)]),
    ]:
        once = predicted(PINBALL, make(learning_rate=0.5, n_estimators=1), targets)
        frozen = predicted(PINBALL, make(learning_rate=0.5), targets, callbacks=callbacks)
        assert_allclose(frozen, once, atol=1e-5)


@both
def test_weights_count_rows_and_a_weight_of_zero_drops_one(make):
    kept = np.arange(2000) % 4 > 0
    spoiled = predicted(
        PINBALL, make(), np.where(np.resize(kept, 6000), targets, np.nan), sample_weight=kept
    )
    dropped = BoostedModel(PINBALL, make()).fit(X[TRAIN][kept], targets[TRAIN][kept])
    assert_allclose(spoiled, dropped.predict(X[TEST]), atol=1e-6)
    counts = np.random.default_rng(7).integers(1, 5, 6000)
    model = BoostedModel(PINBALL, make(n_estimators=1)).fit(X, targets, counts)
    assert model.start_ == pytest.approx(np.quantile(np.repeat(targets, counts), 0.9), abs=5e-3)


@both
@pytest.mark.parametrize("loss", [PINBALL, CASES["Huber"].loss], ids=["pinball", "Huber"])
def test_the_l1_penalty_is_on_the_true_gradient_in_any_unit(make, loss):
    """No leaf of these losses has |Σg| over its rows."""
    assert np.ptp(predicted(loss, make(reg_alpha=2000), 1e5 * targets)) == 0
    assert np.ptp(predicted(loss, make(reg_alpha=20), 1e5 * targets)) > 1e5


def test_it_is_a_scikit_learn_estimator_that_searches_by_its_loss():
    logistic, labels = CASES["logistic"].loss, targets[TRAIN] > 0
    search = GridSearchCV(BoostedModel(logistic, LIGHT()), {"booster__n_estimators": [1, 30]}, cv=2)
    best = search.fit(X[TRAIN], labels).best_estimator_
    assert best.n_estimators_ == 30
    assert_array_equal(pickle.loads(pickle.dumps(best)).predict(X), best.predict(X))


@pytest.mark.parametrize("booster", [LIGHT(), EXTREME(enable_categorical=True)], ids=["l", "x"])
def test_frames_and_sparse_matrices_go_to_the_library(booster):
    groups = np.arange(6000) % 3
    frame = pd.DataFrame({"group": pd.Categorical.from_codes(groups, list("abc")), "x": X[:, 0]})
    frame.loc[::7, "x"] = np.nan
    for table in (frame, sparse.csr_array(np.eye(3)[groups])):
        model = BoostedModel(PINBALL, booster).fit(table, 10 * (groups == 1) + X[:, 1])
        scores = pickle.loads(pickle.dumps(model)).predict(table)
        assert np.abs(scores - 10 * (groups == 1) - 1.28).mean() < 0.3
    with pytest.raises(ValueError, match="feature names"):
        model.fit(frame, targets).predict(frame[["x", "group"]])
    with pytest.raises(ValueError, match="indices"):
        model.fit(frame, pd.Series(targets).sort_values())


@pytest.mark.parametrize(
    ("loss", "booster", "target", "message"),
    [
        (CASES["logistic"].loss, LIGHT(), np.sign(targets), "no lower bound"),
        (Loss(z - y, z, y), LIGHT(), targets, "no lower bound"),
        (PINBALL, LIGHT(), np.c_[targets, targets], "one number in each row"),
        (PINBALL, LIGHT(), targets[1:], "each of the 6000 rows"),
        (PINBALL, LIGHT(objective="l1"), targets, "leave out objective"),
        (PINBALL, EXTREME(eval_metric="mae"), targets, "leave out eval_metric"),
        (PINBALL, LIGHT(boosting_type="dart"), targets, "dart"),
        (PINBALL, LIGHT(monotone_constraints=[1] * 10), targets, "monotone_constraints"),
        (PINBALL, EXTREME(num_parallel_tree=2), targets, "num_parallel_tree"),
        (Loss(c * (z - y) ** 2, z, y), LIGHT(), targets, "needs a value for c"),
    ],
)
def test_what_cannot_be_trained_is_refused(loss, booster, target, message):
    with pytest.raises(ValueError, match=message):
        BoostedModel(loss, booster).fit(X, target)


@both
def test_tiny_residuals_train_as_ordinary_ones_do(make):
    squared = Loss((z - y) ** 2, z, y)
    tiny, plain = (predicted(squared, make(), unit * targets) / unit for unit in (1e-7, 1))
    assert np.std(tiny - signal[0, TEST]) < 1.03 * np.std(plain - signal[0, TEST])


@both
def test_training_stays_where_the_loss_is_defined(make):
    """The gradient has a value for a scale below zero, though the loss has none."""
    direct = Loss(log(b) + (y - a) ** 2 / (2 * b**2), [a, b], y)
    scales = BoostedModel(direct, make()).fit(X, 1e4 * targets).predict(X)[:, 1] / 1e4
    assert 0 < scales.min() < np.median(scales) < 1.3
    assert np.median(scales) > 0.8


SALES = 3e7 * np.exp(0.6 * signal[0] + 0.2 * (targets - signal[0]))
COSTS = 1e-7 * np.exp(X[:, 1] / 2) * (np.arange(6000) % 9 > 0)
LOGISTIC, HINGE = CASES["logistic"].loss.expr, sp.Max(0, 1 - y * z)


@both
@pytest.mark.parametrize(
    ("scaled", "plain", "target", "weights"),
    [
        (abs((y - z) / y), abs(y - z), SALES, 1 / SALES),
        (sp.Max(9 * (1 - z / y), z / y - 1), sp.Max(9 * (y - z), z - y), SALES, 1 / SALES),
        ((1 - z / y) ** 2, (y - z) ** 2, SALES, SALES**-2),
        (c * HINGE, HINGE, np.sign(targets), COSTS),
        (c * LOGISTIC, LOGISTIC, targets > 0, COSTS),
    ],
    ids=["percentage", "pinball", "squared", "hinge", "logistic"],
)
def test_a_scale_that_differs_by_row_trains_as_a_weight(make, scaled, plain, target, weights):
    data = {"c": weights[TRAIN]} if scaled.has(c) else {}
    plain = Loss(plain, z, y)
    ours, weighted = (
        weights[TEST] @ plain.value(scores, target[TEST])
        for scores in (
            predicted(Loss(scaled, z, y), make(), target, **data),
            predicted(plain, make(), target, sample_weight=weights[TRAIN]),
        )
    )
    assert ours == pytest.approx(weighted, rel=0.05)


def test_a_percentage_error_is_as_good_as_lightgbms_own():
    theirs = LIGHT(objective="mape").fit(X[TRAIN], SALES[TRAIN]).predict(X[TEST])
    ours = predicted(Loss(abs((y - z) / y), z, y), LIGHT(), SALES)
    assert np.abs(ours / SALES[TEST] - 1).mean() < 1.03 * np.abs(theirs / SALES[TEST] - 1).mean()


def test_a_loss_that_its_targets_make_faint_still_trains():
    inverse_gaussian = Loss((y * exp(-z) - 1) ** 2 / y, z, y)
    amounts = np.random.default_rng(8).wald(1e6 * np.exp(X[:, 0] / 2), 1e7)
    scores = predicted(inverse_gaussian, EXTREME(), amounts)
    assert np.abs(scores - np.log(1e6) - X[TEST, 0] / 2).mean() < 0.1


@both
@pytest.mark.parametrize("name", ["quantile 0.9", "logistic", "Huber"])
def test_the_scale_of_the_weights_changes_nothing(make, name):
    loss, target = CASES[name].loss, CASES[name].draw(np.random.default_rng(1), signal)
    plain, *others = (
        predicted(loss, make(reg_lambda=3), target, sample_weight=unit * np.exp(X[TRAIN, 1]))
        for unit in (1, 2.0**-200, 2.0**1015)
    )
    assert np.ptp(plain) > 1
    assert_array_equal(others, [plain, plain])


@pytest.mark.filterwarnings("error")
def test_a_censored_normal_in_large_units_starts_at_its_best_constant():
    t = (y - a) / exp(b)
    tobit = Loss((1 - c) * (b + t**2 / 2) - c * log(sp.erfc(t / sp.sqrt(2)) / 2), [a, b], y)
    wages = 2e5 + 3e4 * targets[:300]
    seen, capped = np.minimum(wages, 2.3e5), wages > 2.3e5
    model = BoostedModel(tobit, EXTREME(n_estimators=2)).fit(X[:300], seen, c=capped)
    mean, scale = stats.norm.fit(stats.CensoredData.right_censored(seen / 1e5, capped))
    assert_allclose(model.start_, [1e5 * mean, np.log(1e5 * scale)], rtol=1e-3)
