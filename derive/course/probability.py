"""Probability: the normal law, sample means, their limits, and likelihood."""

from __future__ import annotations

import sympy as sp

from derive.course.entry import entry
from derive.derivation import Derivation
from derive.methods.integrate import integrate
from derive.methods.limit import limit
from derive.methods.limit_law import limit_law
from derive.methods.moments import expectation, law_moments, variance
from derive.terms.probability import IID, Distributed, E, Law, Var

N, n = sp.symbols("N n", integer=True, positive=True)
i, k = sp.symbols("i k", integer=True)
mu, u, p = sp.symbols("mu u p", real=True)
sigma = sp.Symbol("sigma", positive=True)
x = sp.IndexedBase("x", real=True)

sample = (IID(x), sp.Eq(E(x[i]), mu), sp.Eq(Var(x[i]), sigma**2))
mean = sp.Sum(x[i], (i, 1, N)) / N
cauchy = 1 / (sp.pi * (1 + u**2))
heads = sp.binomial(n, k) * p**k * (1 - p) ** (n - k)


@entry("normal-density", "The normal density has mass 1, mean μ and variance σ²")
def normal_density() -> Derivation:
    density = sp.exp(-((u - mu) ** 2) / (2 * sigma**2)) / (sigma * sp.sqrt(2 * sp.pi))
    return law_moments(Law(density, u))


@entry("sample-mean", "The sample mean is unbiased")
def sample_mean() -> Derivation:
    return expectation(mean, given=sample)


@entry("sample-mean-variance", "The variance of a sample mean is σ²/N")
def sample_mean_variance() -> Derivation:
    return variance(mean, given=sample)


@entry("large-numbers", "The sample mean tends to a constant")
def large_numbers() -> Derivation:
    return limit_law(mean, given=sample)


@entry("central-limit", "The central limit theorem")
def central_limit() -> Derivation:
    return limit_law(sp.sqrt(N) * (mean - mu) / sigma, given=sample)


@entry("cauchy-no-mean", "The Cauchy law has no mean")
def cauchy_no_mean() -> Derivation:
    reach = sp.Symbol("M", positive=True)
    half = integrate(u * cauchy, (u, 0, reach))
    return half.include(limit(half.result, reach, sp.oo))


@entry("cauchy-sample-mean", "The mean of Cauchy variables is as wide as one of them")
def cauchy_sample_mean() -> Derivation:
    return limit_law(mean, given=[IID(x), Distributed(x, Law(cauchy, u))])


@entry("coin-probability", "For a given coin, the chances of the outcomes sum to 1")
def coin_probability() -> Derivation:
    return law_moments(Law(heads, k, 0, n), given=[p > 0, p < 1])


@entry("coin-likelihood", "For a given outcome, the likelihood is no density")
def coin_likelihood() -> Derivation:
    return integrate(heads, (p, 0, 1), given=[k >= 0, k <= n])
