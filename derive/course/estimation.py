"""Estimation: maximum likelihood, priors, their links with risk, and bias against variance."""

from __future__ import annotations

import sympy as sp

from derive.conclusion import Goal, Named
from derive.course.entry import entry
from derive.derivation import Derivation, stating
from derive.methods.bayes import map_estimate, posterior
from derive.methods.likelihood import mle
from derive.methods.moments import bias, expectation
from derive.methods.risk import empirical_risk
from derive.terms.probability import IID, E, Independent, Random, Var

N, K, m = sp.symbols("N K m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
x, y, p, mu, theta = sp.symbols("x y p mu theta", real=True)
a, b, s, lam, sigma, tau = sp.symbols("a b s lambda sigma tau", positive=True)
features, w = sp.IndexedBase("x", real=True), sp.IndexedBase("w", real=True)

bernoulli = p**x * (1 - p) ** (1 - x)
flips = [x >= 0, x <= 1]
poisson = lam**x * sp.exp(-lam) / sp.factorial(x)
conditional = sp.Function("p")(y, x, theta)


def normal(value: sp.Expr, mean: sp.Expr, deviation: sp.Expr) -> sp.Expr:
    return sp.exp(-((value - mean) ** 2) / (2 * deviation**2)) / (deviation * sp.sqrt(2 * sp.pi))


def beta(first: sp.Expr, second: sp.Expr) -> sp.Expr:
    return p ** (first - 1) * (1 - p) ** (second - 1) / sp.beta(first, second)


def gamma(value: sp.Expr) -> sp.Expr:
    return b**a * value ** (a - 1) * sp.exp(-b * value) / sp.gamma(a)


linear_model = normal(y, sp.Sum(w[j] * features[j], (j, 1, m)), sigma)


@entry("bernoulli-mle", "Maximum likelihood for a coin")
def bernoulli_mle() -> Derivation:
    return mle(bernoulli, x, p)


@entry("gaussian-mle", "Maximum likelihood for a normal law")
def gaussian_mle() -> Derivation:
    return mle(normal(x, mu, sigma), x, [mu, sigma])


@entry("poisson-mle", "Maximum likelihood for a Poisson rate")
def poisson_mle() -> Derivation:
    return mle(poisson, x, lam, given=[x >= 0])


@entry("exponential-mle", "Maximum likelihood for an exponential rate")
def exponential_mle() -> Derivation:
    return mle(lam * sp.exp(-lam * x), x, lam, given=[x > 0])


@entry("categorical-mle", "Maximum likelihood for K categories, by a Lagrange multiplier")
def categorical_mle() -> Derivation:
    chances, face = sp.IndexedBase("p", positive=True), sp.Symbol("x", integer=True)
    return mle(chances[face], face, chances, given=[sp.Eq(sp.Sum(chances[k], (k, 1, K)), 1)])


@entry("gamma-score", "No closed form: the score equations of the Gamma law")
def gamma_score() -> Derivation:
    return mle(gamma(x), x, [a, b], given=[x > 0])


@entry("beta-posterior", "A Beta prior on a coin gives a Beta posterior")
def beta_posterior() -> Derivation:
    return posterior(bernoulli, x, p, beta(a, b), given=flips)


@entry("gamma-posterior", "A Gamma prior on a Poisson rate gives a Gamma posterior")
def gamma_posterior() -> Derivation:
    return posterior(poisson, x, lam, gamma(lam), given=[x >= 0])


@entry("normal-posterior", "A normal prior on a normal mean gives a normal posterior")
def normal_posterior() -> Derivation:
    return posterior(normal(x, mu, sigma), x, mu, normal(mu, 0, tau))


@entry("smoothing-mean", "Smoothing by λ is the posterior mean under Beta(λ, λ)")
def smoothing_mean() -> Derivation:
    derivation = posterior(bernoulli, x, p, beta(lam, lam), given=flips)
    tails = derivation.parameters["b"]
    average = sp.Integral(p * derivation.result, (p, 0, 1))
    mean = Goal(average, "==", mu, known=(tails > 0,), needs=(Goal(tails, ">", sp.S.Zero),))
    return stating(derivation, Named(mu, mean), derivation.mean)


@entry("smoothing-map", "Smoothing by λ is the MAP estimate under Beta(λ + 1, λ + 1)")
def smoothing_map() -> Derivation:
    return map_estimate(bernoulli, x, p, beta(lam + 1, lam + 1), given=flips)


@entry("erm-mle", "Under log loss, empirical risk minimisation is maximum likelihood")
def erm_mle() -> Derivation:
    return empirical_risk(conditional, [y, x], theta)


@entry("least-squares-mle", "Least squares is maximum likelihood under normal noise")
def least_squares_mle() -> Derivation:
    return empirical_risk(normal(y, sp.Function("f")(x, theta), sigma), [y, x], theta)


@entry("cross-entropy-mle", "Cross-entropy is maximum likelihood for yes-or-no labels")
def cross_entropy_mle() -> Derivation:
    q = sp.Function("q")(x, theta)
    return empirical_risk(q**y * (1 - q) ** (1 - y), [y, x], theta)


@entry("map-srm", "MAP is structural risk minimisation, with the log prior as its penalty")
def map_srm() -> Derivation:
    return empirical_risk(conditional, [y, x], theta, sp.Function("P")(theta))


@entry("ridge-map", "Ridge is MAP under a normal prior")
def ridge_map() -> Derivation:
    return empirical_risk(
        linear_model, [y, features], w, sp.Product(normal(w[j], 0, tau), (j, 1, m))
    )


@entry("lasso-map", "The lasso is MAP under a Laplace prior")
def lasso_map() -> Derivation:
    laplace = sp.exp(-sp.Abs(w[j]) / s) / (2 * s)
    return empirical_risk(linear_model, [y, features], w, sp.Product(laplace, (j, 1, m)))


@entry("variance-bias", "The maximum-likelihood variance is too small on average")
def variance_bias() -> Derivation:
    data, mean = features, sp.Symbol("xbar", real=True)
    sample = [IID(data), sp.Eq(E(data[i]), mu), sp.Eq(Var(data[i]), sigma**2)]
    estimate = sp.Sum((data[i] - mean) ** 2, (i, 1, N)) / N
    return bias(estimate, sigma**2, given=sample, where={mean: sp.Sum(data[j], (j, 1, N)) / N})


@entry("bias-variance", "Mean squared error is variance plus squared bias")
def bias_variance() -> Derivation:
    estimate = sp.Symbol("theta_hat", real=True)
    return expectation((estimate - theta) ** 2, given=[Random(estimate)])


@entry("prediction-error", "Prediction error is noise, variance and squared bias")
def prediction_error() -> Derivation:
    truth, fit, noise = sp.symbols("f f_hat epsilon", real=True)
    given = [Independent(fit, noise), sp.Eq(E(noise), 0), sp.Eq(Var(noise), sigma**2)]
    return expectation((truth + noise - fit) ** 2, given=given)
