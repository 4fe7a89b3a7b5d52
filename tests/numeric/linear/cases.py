"""Losses and data that the tests of fit share."""

import numpy as np
import sympy as sp
from scipy.special import expit

from numeric import Loss

z, y = sp.symbols("z y", real=True)
r = y - z
SQUARED = Loss(r**2 / 2, z, y)
LOGISTIC = Loss(sp.log(1 + sp.exp(z)) - y * z, z, y)
POISSON = Loss(sp.exp(z) - y * z, z, y)
HUBER = Loss(sp.Piecewise((r**2 / 2, abs(r) <= 1), (abs(r) - sp.S.Half, True)), z, y)

# The slopes of the smooth losses, written by hand as an independent reference.
SLOPES = {
    "squared": (SQUARED, lambda z, y: z - y),
    "logistic": (LOGISTIC, lambda z, y: expit(z) - y),
    "poisson": (POISSON, lambda z, y: np.exp(z) - y),
    "huber": (HUBER, lambda z, y: np.clip(z - y, -1, 1)),
}


def sample(kind, n=200, p=4, seed=0):
    """Correlated columns, and targets that suit the loss of that name."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p)) + 0.7 * random.normal(size=(n, 1))
    signal = X @ random.normal(size=p) / np.sqrt(2 * p) + 0.3
    if kind == "logistic":
        return X, (random.random(n) < 1 / (1 + np.exp(-signal))).astype(float)
    if kind == "poisson":
        return X, random.poisson(np.exp(signal)).astype(float)
    return X, signal + random.standard_t(4, n)


def violation(fit, slope, X, y, weights=None):
    """By how much a fit misses the optimality conditions of the elastic net."""
    weights = np.ones(len(y)) if weights is None else weights
    slopes = slope(X @ fit.coef + fit.intercept, y) * weights / weights.sum()
    gradient = X.T @ slopes + fit.l2 * fit.coef
    gaps = np.where(
        fit.coef != 0, abs(gradient + fit.l1 * np.sign(fit.coef)), abs(gradient) - fit.l1
    )
    return max(gaps.max(), abs(slopes.sum()))
