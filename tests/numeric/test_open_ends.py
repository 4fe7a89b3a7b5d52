"""Infinite data for a row, against the same loss with its limit written out."""

import lightgbm
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import optimize, stats

from numeric import BoostedModel, Loss, fit

z, y, upper = sp.symbols("z y upper")
INTERVAL = Loss(
    -sp.log((sp.erf((upper - z) / sp.sqrt(2)) - sp.erf((y - z) / sp.sqrt(2))) / 2), z, y
)
random = np.random.default_rng(0)
X = random.normal(size=(200, 1))
low = np.minimum(np.floor(X[:, 0] + random.normal(size=200)), 1)
high = np.where(low < 1, low + 1, np.inf)


def surprise(scores):
    return -np.log(stats.norm.cdf(high - scores) - stats.norm.cdf(low - scores))


@pytest.mark.filterwarnings("error")
def test_an_open_interval_is_fitted_at_its_limit():
    best = optimize.minimize(lambda w: surprise(w[0] * X[:, 0] + w[1]).mean(), [1, 0], tol=1e-9).x
    result = fit(INTERVAL, X, low, upper=high)
    assert_allclose([*result.coef, result.intercept], best, atol=1e-5)


def test_an_open_interval_is_boosted_at_its_limit():
    trees = lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1)
    model = BoostedModel(INTERVAL, trees).fit(X, low, upper=high)
    assert model.start_ == pytest.approx(
        optimize.fmin(lambda s: surprise(s).sum(), 0.1)[0], abs=1e-3
    )
    assert_allclose(-model.score(X, low, upper=high), surprise(model.predict(X)).mean())
    _, hessian = INTERVAL.bind(upper=high).objective(low, X[:, 0])
    above, here, below = (surprise(X[:, 0] + step) for step in (1e-3, 0, -1e-3))
    assert_allclose(hessian, (above - 2 * here + below) / 1e-6, rtol=1e-4)


@pytest.mark.parametrize("formula", [(z - y - upper) ** 2, (z - y) ** 2 + z * sp.log(1 + upper**2)])
def test_an_infinity_without_a_limit_is_refused(formula):
    with pytest.raises(ValueError, match=r"upper is infinite.*Piecewise"):
        fit(Loss(formula, z, y), X, low, upper=high)


def test_an_open_end_may_be_under_a_logarithm():
    logged = Loss(INTERVAL.expr.subs({y: sp.log(y), upper: sp.log(upper)}), z, y)
    result = fit(logged, X, 100 * np.exp(low), upper=100 * np.exp(high))
    assert_allclose(result.coef, fit(INTERVAL, X, low, upper=high).coef, rtol=1e-6)


def test_a_direct_call_gives_the_limit_at_an_open_end():
    gap = low - X[:, 0]
    hazard = stats.norm.pdf(gap) / stats.norm.sf(gap)
    expected = -stats.norm.logsf(gap), -hazard, hazard * (hazard - gap)
    assert_allclose(INTERVAL(X[:, 0], low, upper=np.inf), expected)
    assert_allclose(INTERVAL.bind(upper=np.inf).hessian(X[0, 0], low[0]), expected[2][0])
    assert_allclose(INTERVAL.hessian(X[:, 0], low, upper=high)[low == 1], expected[2][low == 1])
    assert np.isnan(Loss(z * sp.sin(upper) + y, z, y).value(1, 1, upper=np.inf))
