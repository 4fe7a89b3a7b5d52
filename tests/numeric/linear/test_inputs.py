"""Data for each row, offsets, and data that must not be misread by any way of fitting."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy as sp
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats

from numeric import LinearModel, Loss, curve_fit, fit, fit_path, maximum_likelihood, minimize
from tests.numeric.linear.cases import LOGISTIC, POISSON, SLOPES, SQUARED, r, sample, y, z

pytestmark = pytest.mark.filterwarnings("error")
c, a = sp.symbols("c a", real=True)
SHIFTED = Loss(a * sp.exp(z + c) - y * (z + c), z, y).bind(a=1)


@pytest.mark.parametrize(
    ("n", "convert"),
    [
        (200, pd.DataFrame),
        (200, sparse.csr_array),
        (200, lambda X: da.from_array(X, chunks=(70, 2))),
        (20_003, np.asarray),
    ],
)
def test_an_offset_gives_the_fit_of_statsmodels_however_it_is_passed(n, convert):
    X, _ = sample("poisson", n, 5)
    offset = 40 + np.cos(np.arange(n))
    ys = np.random.default_rng(0).poisson(np.exp(X[:, 0] / 3 + offset - 40))
    expected = sm.Poisson(ys, sm.add_constant(X), offset=offset - 40).fit(disp=0)
    with dask.config.set(scheduler="sync"):
        results = [
            fit(POISSON, convert(X), ys, offset=offset),
            fit(SHIFTED, convert(X), ys, c=offset),
            fit(SHIFTED.bind(c=offset - 3), convert(X), ys, offset=3),
        ]
        for result in results:
            assert_allclose([result.intercept + 40, *result.coef], expected.params, atol=1e-7)
            assert_allclose(result.stderr, expected.bse[1:], rtol=1e-6)
    assert_allclose(results[0].predict(X, offset=offset), np.log(expected.predict()), atol=1e-7)


@pytest.mark.parametrize("loss", [SQUARED, SLOPES["huber"][0], Loss(abs(r), z, y)])
@pytest.mark.parametrize(
    ("p", "penalties"), [(4, {}), (4, {"l0": 0.01}), (500, {"l1": 0.1}), (500, {"l2": 1})]
)
def test_an_offset_is_a_shift_of_the_targets_in_a_loss_of_residuals(loss, p, penalties):
    X, ys = sample("squared", 41, p)
    offset = 100 * np.sin(np.arange(41))
    result = fit(loss, X, ys + offset, offset=offset, **penalties)
    assert_allclose(result.coef, fit(loss, X, ys, **penalties).coef, atol=1e-7)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("p", [4, 90])
def test_a_path_takes_an_offset_and_data_for_each_row(penalty, p):
    X, ys = sample("squared", 40, p)
    offset, scales = np.sin(np.arange(40)), 0.5 + np.arange(40) % 2
    scaled, options = Loss(c * r**2 / 2, z, y), {"penalty": penalty, "strengths": [1, 0.1, 0.02]}
    path = fit_path(scaled, X, ys + offset, offset=offset, c=scales, **options)
    assert_allclose(path.coefs, fit_path(SQUARED, X, ys, weights=scales, **options).coefs, 0, 1e-8)


def test_censored_rows_give_the_maximum_of_their_likelihood():
    X, ys = sample("squared", p=2)
    censored, seen = ys > 1, np.minimum(ys, 1)
    tobit = Loss((1 - c) * r**2 / 2 - c * sp.log(sp.erfc(r / sp.sqrt(2)) / 2), z, y)

    def by_hand(point):
        residuals = seen - X @ point[:2] - point[2]
        return np.where(censored, -stats.norm.logsf(residuals), residuals**2 / 2).mean()

    result = fit(tobit, X, seen, c=censored)
    expected = optimize.minimize(by_hand, np.zeros(3), tol=1e-9).x
    assert_allclose([*result.coef, result.intercept], expected, atol=1e-6)


def test_a_kinked_loss_takes_the_ends_of_intervals():
    X, _ = sample("squared", p=2)
    truth = X @ [2, -1] + 3
    outside = Loss(sp.Max(y - z, 0) + sp.Max(z - c, 0), z, y)
    result = fit(outside, X, np.floor(truth), c=np.floor(truth) + 1)
    assert result.objective < 1e-10
    assert_allclose(result.coef, [2, -1], atol=0.05)


X, YS = sample("logistic", 20, 1)
COLUMN, TARGETS = pd.Series(X[:, 0]), pd.Series(YS)
i, n = sp.symbols("i n", integer=True)
U, V = sp.IndexedBase("U"), sp.IndexedBase("V")
CALLS = {
    "fit": lambda u, v: fit(SQUARED, u.to_frame(), v),
    "weights": lambda u, v: fit(SQUARED, u.to_frame(), YS, weights=v),
    "offset": lambda u, v: fit_path(SQUARED, u.to_frame(), YS, offset=v),
    "row data": lambda u, v: fit(SHIFTED, u.to_frame(), YS, c=v),
    "predict": lambda u, v: fit(SQUARED, X, YS).predict(u.to_frame(), offset=v),
    "estimator": lambda u, v: LinearModel().fit(u.to_frame(), v),
    "score": lambda u, v: LinearModel().fit(X, YS).score(u.to_frame(), v),
    "negative_loss": lambda u, v: LinearModel().fit(X, YS).negative_loss(u.to_frame(), v),
    "curve_fit": lambda u, v: curve_fit(a * z, {z: u}, v, {a: 1}),
    "likelihood": lambda u, v: maximum_likelihood(
        sp.exp(-((y - a * z) ** 2)), {z: u, y: v}, {a: 1}
    ),
    "minimize": lambda u, v: minimize(
        sp.Sum((V[i] - a * U[i]) ** 2, (i, 1, n)), {a: 1}, {U: u, V: v}
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("spoiled", "cause"),
    [
        (TARGETS[::-1], "indices"),
        (pd.Series(pd.date_range("2020", periods=20)), "dates"),
        ((5 * TARGETS).astype("category"), "categories"),
    ],
)
def test_every_entry_point_refuses_data_that_it_would_misread(call, spoiled, cause):
    call(COLUMN, TARGETS)
    with pytest.raises(ValueError, match=cause):
        call(COLUMN, spoiled)


@pytest.mark.parametrize("convert", [np.ma.array, lambda a: da.from_array(a, 7, asarray=False)])
def test_masked_entries_are_refused(convert):
    masked = convert(np.ma.masked_greater(X, 1))
    with dask.config.set(scheduler="sync"):
        for call in (lambda: fit(LOGISTIC, masked, YS), lambda: LinearModel().fit(masked, YS)):
            with pytest.raises(ValueError, match="masked"):
                call()


def test_a_column_of_targets_is_scored_row_by_row():
    model = LinearModel().fit(X, YS)
    assert model.negative_loss(X, YS[:, None]) == pytest.approx(
        -np.mean((model.predict(X) - YS) ** 2) / 2
    )


def test_a_missing_or_unknown_parameter_is_named():
    with pytest.raises(ValueError, match="needs a value for c"):
        fit(SHIFTED, X, YS)
    with pytest.raises(ValueError, match="20 rows"):
        fit(SHIFTED, X, YS, c=YS[1:])
    with pytest.raises(TypeError, match="weight"):
        fit(POISSON, X, YS, weight=YS)
