"""Losses that hold for only some predictions."""

import lightgbm
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

from numeric import BoostedModel, Loss, fit, fit_path

z, y, trials = sp.symbols("z y trials")
LOG_BINOMIAL = -y * z - (1 - y) * sp.log(1 - sp.exp(z))
PIECES = sp.Piecewise((-z, y > 0.5), (-sp.log(1 - sp.exp(z)), True))
# With one dummy, the fit gives each group its own mean.
X = np.repeat([[0.0], [1.0]], 100, axis=0)
ill = np.r_[np.arange(100) < 20, np.arange(100) < 30] * 1.0


@pytest.mark.parametrize(
    ("formula", "given", "link"),
    [
        (LOG_BINOMIAL, [], np.log),
        (LOG_BINOMIAL, [z < 0], np.log),
        (PIECES, [z < 0], np.log),
        (-y * sp.log(z) - (1 - y) * sp.log(1 - z), [], np.array),
        (z - y * sp.log(z), [], np.array),
    ],
)
def test_a_restricted_loss_is_fitted_within_its_range(formula, given, link):
    result = fit(Loss(formula, z, y, given=given), X, ill)
    assert_allclose(result.predict([[0], [1]]), link([0.2, 0.3]), rtol=1e-6)


def test_the_range_is_found_with_data_for_each_row():
    loss = Loss(-y * z - (trials - y) * sp.log(1 - sp.exp(z)), z, y)
    result = fit(loss, X, 2 * ill, trials=np.full(200, 2))
    assert_allclose(result.predict([[0], [1]]), np.log([0.2, 0.3]), rtol=1e-6)


@pytest.mark.parametrize("target", [-1, 2])
def test_a_target_without_a_lower_bound_in_the_range_is_still_refused(target):
    with pytest.raises(ValueError, match=f"no lower bound for the target {target}"):
        Loss(LOG_BINOMIAL, z, y).check_targets([0, target])


@pytest.mark.parametrize("loss", [Loss(LOG_BINOMIAL, z, y), Loss(PIECES, z, y, given=[z < 0])])
def test_a_fit_that_leaves_the_range_is_refused(loss):
    far, targets = np.r_[X, [[9.0]]], np.r_[ill, 1]
    with pytest.raises(ValueError, match="leaves the range of z"):
        fit(loss, far, targets)
    with pytest.raises(ValueError, match="leaves the range of z"):
        fit_path(loss, far, targets, penalty="l2", strengths=[1e-6])
    result = fit(loss, far, targets, weights=far[:, 0] < 9)
    assert_allclose(result.coef, np.log(1.5), rtol=1e-6)


def test_boosting_keeps_to_the_range_or_says_so():
    trees = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1)
    model = BoostedModel(Loss(LOG_BINOMIAL, z, y), trees)
    assert_allclose(np.exp(model.fit(X, ill).predict([[0], [1]])), [0.2, 0.3], rtol=1e-2)
    with pytest.raises(ValueError, match="leaves the range of z"):
        model.fit(X, np.maximum(ill, X[:, 0]))
