import numpy as np
import pytest
import statsmodels.api as sm
import sympy as sp
from scipy import special, stats

from numeric import maximum_likelihood
from numeric.solvers import ConvergenceWarning, Status

pytestmark = pytest.mark.filterwarnings("error")
x, mu, p = sp.symbols("x mu p")
a, s = sp.symbols("a s", positive=True)
NORMAL = sp.exp(-((x - mu) ** 2) / (2 * s**2)) / (s * sp.sqrt(2 * sp.pi))
BERNOULLI = p**x * (1 - p) ** (1 - x)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_normal_estimates_and_errors_are_the_closed_forms(scale):
    xs = scale * np.random.default_rng(0).normal(50, 2, 100)
    result = maximum_likelihood(NORMAL, {x: xs}, {mu: 0, s: 1})
    assert result.params == pytest.approx({mu: xs.mean(), s: xs.std()}, rel=1e-10, abs=0)
    assert result.stderr == pytest.approx(
        {mu: xs.std() / 10, s: xs.std() / 200**0.5}, abs=0, rel=1e-8
    )
    assert result.log_likelihood == pytest.approx(stats.norm.logpdf(xs, xs.mean(), xs.std()).sum())


@pytest.mark.parametrize("shape", [0.3, 400])
def test_the_gamma_estimates_solve_the_score_equations(shape):
    xs = np.random.default_rng(0).gamma(shape, 2, 300)
    density = x ** (a - 1) * sp.exp(-x / s) / (sp.gamma(a) * s**a)
    result = maximum_likelihood(density, {x: xs}, {a: 1, s: 1})
    k, scale = result.params.values()
    assert k * scale == pytest.approx(xs.mean())
    assert special.digamma(k) + np.log(scale) == pytest.approx(np.log(xs).mean())
    information = 300 * np.array([[special.polygamma(1, k), 1 / scale], [1 / scale, k / scale**2]])
    np.testing.assert_allclose(result.covariance, np.linalg.inv(information), rtol=1e-7)


def test_negative_binomial_regression_agrees_with_statsmodels():
    """On doctor visits in the RAND Health Insurance Experiment, which ship with statsmodels."""
    data = sm.datasets.randhie.load()
    design, visits = (
        sm.add_constant(data.exog.to_numpy()[::20, [0, 5]]),
        data.endog.to_numpy()[::20],
    )
    j, m = sp.symbols("j m", integer=True)
    w, u = sp.IndexedBase("w"), sp.IndexedBase("u")
    mean = sp.exp(sp.Sum(w[j] * u[j], (j, 1, m)))
    density = sp.binomial(x + 1 / a - 1, x) * (a * mean) ** x / (1 + a * mean) ** (x + 1 / a)
    result = maximum_likelihood(density, {x: visits, u: design}, {w: np.zeros(3), a: 1})
    reference = sm.NegativeBinomial(visits, design).fit(disp=0, gtol=1e-9, maxiter=200)
    np.testing.assert_allclose(np.append(*result.params.values()), reference.params, rtol=1e-5)
    np.testing.assert_allclose(np.append(*result.stderr.values()), reference.bse, rtol=1e-5)


def test_a_beta_prior_gives_the_smoothed_frequency():
    flips = [1, 0, 0, 1, 1, 1, 1]
    result = maximum_likelihood(BERNOULLI, {x: flips}, {p: 0.5}, prior=p**2 * (1 - p) ** 2)
    assert result.params[p] == pytest.approx((5 + 2) / (7 + 4))


def test_an_estimate_on_an_edge_or_a_kink_has_no_error():
    result = maximum_likelihood(BERNOULLI, {x: [1, 1, 1]}, {p: 0.5}, given=[p >= 0, p <= 1])
    assert result.params[p] == pytest.approx(1) and np.isnan(result.stderr[p])
    laplace = sp.exp(-abs(x - mu) / s) / (2 * s)
    result = maximum_likelihood(laplace, {x: [1, 2, 4, 8, 16]}, {mu: 0, s: 1})
    assert result.params == pytest.approx({mu: 4, s: 4.2}) and np.isnan(result.stderr[mu])


def test_a_likelihood_without_a_maximum_is_reported():
    with pytest.warns(ConvergenceWarning, match="s > 0"):
        result = maximum_likelihood(NORMAL, {x: [3, 3, 3]}, {mu: 0, s: 1})
    assert result.status is Status.BOUNDARY


def test_observations_outside_the_support_are_refused():
    exponential = sp.Piecewise((a * sp.exp(-a * x), x >= 0), (0, True))
    assert maximum_likelihood(exponential, {x: [1, 3]}, {a: 1}).params[a] == pytest.approx(0.5)
    with pytest.raises(ValueError, match="index 1"):
        maximum_likelihood(exponential, {x: [1, -3]}, {a: 1})
    with pytest.raises(ValueError, match="x has 2, mu has 3"):
        maximum_likelihood(NORMAL, {x: [1, 2], mu: [1, 2, 3]}, {s: 1})


XS = 1 + np.random.default_rng(0).exponential(size=30)
INDEX = 1 / np.log(XS / XS.min()).mean()


@pytest.mark.parametrize(
    ("density", "start", "given", "estimate"),
    [
        (sp.Piecewise((1 / s, (x > 0) & (x < s)), (0, True)), {s: 50}, [], [XS.max()]),
        (1 / s, {s: 50}, [x <= s], [XS.max()]),
        (sp.Piecewise((0, x < s), (a * s**a / x ** (a + 1), True)), {s: 0.1, a: 1}, [],
         [XS.min(), INDEX]),
        (sp.exp((mu - x) / s) / s * sp.Heaviside(x - mu), {mu: 0, s: 9}, [],
         [XS.min(), XS.mean() - XS.min()]),
    ],
)  # fmt: skip
def test_a_support_that_moves_with_the_parameters_is_a_constraint(density, start, given, estimate):
    result = maximum_likelihood(density, {x: XS}, start, given=given)
    np.testing.assert_allclose(list(result.params.values()), estimate, rtol=1e-8)


def test_the_curvature_between_two_kinks_gives_no_error():
    laplace, prior = sp.exp(-abs(x - mu)), sp.exp(-((mu - 3) ** 2) / 200)
    result = maximum_likelihood(laplace, {x: [1, 2, 4, 8]}, {mu: 0}, prior=prior)
    assert result.params[mu] == pytest.approx(3) and np.isnan(result.stderr[mu])


def test_a_prior_counts_once_however_many_rows_there_are():
    flips = np.arange(20_000) % 4 == 0
    result = maximum_likelihood(BERNOULLI, {x: flips}, {p: 0.5}, prior=p**5000)
    assert result.params[p] == pytest.approx(0.4)
    assert result.log_likelihood == pytest.approx(stats.bernoulli.logpmf(flips, 0.4).sum())
