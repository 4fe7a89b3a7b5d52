"""Agreement with statsmodels on the data sets that ship with it and with scikit-learn.

Longley's employment series (1967); Greene's credit card and Spector and Mazzeo's grade data; the
RAND Health Insurance Experiment; and the Wisconsin breast cancer data of Wolberg, Street and
Mangasarian.
"""

import numpy as np
import pytest
import statsmodels.api as sm
import sympy as sp
from scipy import sparse
from sklearn.datasets import load_breast_cancer

from numeric import Loss, fit
from tests.numeric.linear.cases import LOGISTIC, POISSON, SLOPES, SQUARED, r, sample, y, z

PHI = (1 + sp.erf(z / sp.sqrt(2))) / 2
PROBIT = Loss(-y * sp.log(PHI) - (1 - y) * sp.log(1 - PHI), z, y)
LOG = sm.families.links.Log()
GAMMA = Loss(z + y * sp.exp(-z), z, y)


def load(name):
    if name == "cancer":
        X, ys = load_breast_cancer(return_X_y=True)
        return X[:, :10], ys
    data = getattr(sm.datasets, name).load()
    return data.exog.to_numpy(float), data.endog.to_numpy(float)


def assert_agree(result, reference, kind=None):
    coefficients = np.append(result.intercept, result.coef)
    np.testing.assert_allclose(coefficients, reference.params, rtol=1e-6)
    errors = np.roll(np.sqrt(result.covariance(kind).diagonal()), 1)
    np.testing.assert_allclose(errors, reference.bse, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "loss", "model", "errors"),
    [
        ("longley", SQUARED, sm.OLS, "dispersion"),
        ("ccard", Loss(r**2, z, y), sm.OLS, "dispersion"),
        ("cancer", LOGISTIC, sm.Logit, "information"),
        ("spector", PROBIT, sm.Probit, "information"),
        ("randhie", POISSON, sm.Poisson, "information"),
    ],
)
def test_coefficients_and_errors_agree_with_statsmodels(name, loss, model, errors):
    X, ys = load(name)
    result = fit(loss, X, ys)
    reference = model(ys, sm.add_constant(X))
    options = {} if model is sm.OLS else {"disp": 0}
    assert result.errors == errors
    assert_agree(result, reference.fit(**options))
    assert_agree(result, reference.fit(**options, cov_type="HC0"), "sandwich")


def test_weights_agree_with_weighted_least_squares():
    X, ys = load("ccard")
    result = fit(SQUARED, X, ys, weights=1 / X[:, 1])
    reference = sm.WLS(ys, sm.add_constant(X), weights=1 / X[:, 1])
    assert_agree(result, reference.fit())
    assert_agree(result, reference.fit(cov_type="HC0"), "sandwich")
    assert result.intercept_stderr == pytest.approx(reference.fit().bse[0])
    assert f"{reference.fit().pvalues[1]:.6g}" in result.summary()


def test_a_loss_that_is_no_log_probability_gets_errors_that_ignore_its_scale():
    X, ys = sample("logistic")
    doubled = fit(Loss(2 * LOGISTIC.expr, z, y), X, ys)
    assert doubled.errors == "sandwich"
    np.testing.assert_allclose(doubled.covariance(), fit(LOGISTIC, X, ys).covariance("sandwich"))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("loss", "family"),
    [
        (GAMMA, sm.families.Gamma(LOG)),
        (Loss(y / z + sp.log(z), z, y), sm.families.Gamma(sm.families.links.Identity())),
        (Loss(2 * y * sp.exp(-z / 2) + 2 * sp.exp(z / 2), z, y), sm.families.Tweedie(LOG, 1.5)),
        (Loss((y - sp.exp(z)) ** 2, z, y), sm.families.Gaussian(LOG)),
    ],
)
@pytest.mark.filterwarnings("ignore:The Identity link")
def test_a_law_with_a_free_scale_has_the_errors_of_statsmodels(loss, family, weighted):
    X, _ = sample("squared", p=2)
    ys = np.random.default_rng(0).gamma(3, np.exp(X[:, 0] / 9))
    weights = 1.0 + np.arange(200) % 4 if weighted else None
    result = fit(loss, X, ys, weights=weights)
    model = sm.GLM(ys, sm.add_constant(X), family, var_weights=weights)
    assert result.errors == "dispersion"
    assert_agree(result, model.fit(tol=1e-14))
    if not weighted:
        newton = model.fit(model.fit().params, method="newton", cov_type="HC0")
        assert_agree(result, newton, "sandwich")


@pytest.mark.parametrize("kind", SLOPES)
@pytest.mark.parametrize("cycle", [[1], [0, 1], [1, 2, 5]])
def test_errors_ignore_the_scale_of_the_weights(kind, cycle):
    X, ys = sample(kind)
    loss, weights = SLOPES[kind][0], np.resize(cycle, 200)
    expected = fit(loss, X, ys, weights=weights).stderr
    for scale in (1 / 200, 7, 1e9):
        np.testing.assert_allclose(fit(loss, X, ys, weights=scale * weights).stderr, expected)
    if max(cycle) == 1:
        np.testing.assert_allclose(fit(loss, X[weights > 0], ys[weights > 0]).stderr, expected)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n", [200, 5000])
def test_errors_ignore_later_edits_of_the_data(convert, n):
    X, ys = sample("logistic", n)
    design, weights = convert(X), np.ones(n)
    expected, result = fit(LOGISTIC, X, ys).stderr, fit(LOGISTIC, design, ys, weights=weights)
    design *= 3
    ys[:50], weights[:9] = 0, 4
    np.testing.assert_allclose(result.stderr, expected)


def test_an_edit_of_data_too_large_to_copy_is_noticed_even_in_a_column_of_no_effect():
    X, ys = sample("squared", 300_000)
    X[:, 0] = np.resize([1, -1, 0], len(X))
    result = fit(SQUARED, X, ys)
    X[:, 0] *= 1.5
    with pytest.raises(ValueError, match="changed since"):
        result.covariance()


def test_errors_are_refused_where_they_would_be_wrong():
    X, ys = sample("squared")
    with pytest.raises(ValueError, match="chose the columns"):
        fit(SQUARED, X, ys, l1=0.1).covariance()
    assert "kinks" in str(fit(Loss(abs(r), z, y), X, ys))


def test_a_loss_that_is_flat_far_from_its_target_is_no_log_probability():
    X, ys = sample("squared")
    welsch = Loss(1 - sp.exp(-(r**2) / 20), z, y)
    near, far = (fit(welsch, X, ys + offset) for offset in (0, 100))
    np.testing.assert_allclose(far.stderr, np.sqrt(near.covariance("sandwich").diagonal()[:-1]))


def test_weights_count_trials_only_when_the_information_is_asked_for():
    X, _ = sample("logistic")
    shares = np.random.default_rng(0).binomial(5, 1 / (1 + np.exp(-X[:, 0]))) / 5
    model = sm.GLM(shares, sm.add_constant(X), sm.families.Binomial())
    assert_agree(fit(LOGISTIC, X, shares), model.fit(cov_type="HC0"))
    model = sm.GLM(shares, sm.add_constant(X), sm.families.Binomial(), var_weights=np.full(200, 5))
    result = fit(LOGISTIC, X, shares, weights=np.full(200, 5))
    assert result.errors == "sandwich"
    assert_agree(result, model.fit(method="newton"), "information")


def test_errors_of_nearly_dependent_columns_do_not_depend_on_the_origin_of_the_targets():
    X, ys = sample("squared")
    X[:, 0] = X[:, 1] + 1e-6 * X[:, 0]
    near, far = (fit(SQUARED, X, ys + offset).covariance("sandwich") for offset in (0, 1e8))
    np.testing.assert_allclose(far.diagonal(), near.diagonal(), rtol=1e-6)


@pytest.mark.parametrize("each", [True, False], ids=["for each row", "one number"])
def test_binomial_counts_have_the_errors_of_their_likelihood(each):
    random, n = np.random.default_rng(0), sp.Symbol("n")
    X, trials = random.normal(size=(200, 2)), random.integers(1, 30, 200) if each else 12
    wins = random.binomial(trials, 1 / (1 + np.exp(-X[:, 0])))
    result = fit(Loss(n * sp.log(1 + sp.exp(z)) - y * z, z, y), X, wins, n=trials)
    model = sm.GLM(np.c_[wins, trials - wins], sm.add_constant(X), sm.families.Binomial())
    assert result.errors == "information"
    assert_agree(result, model.fit(tol=1e-13))
    doubled = Loss(2 * (n * sp.log(1 + sp.exp(z)) - y * z), z, y)
    assert fit(doubled, X, wins, n=trials).errors != "information"
