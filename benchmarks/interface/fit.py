"""Fitting linear predictors, formulas, densities and curves."""

import numpy as np
import sympy as sp

import numeric
from benchmarks.interface.case import case

x, y, z = sp.symbols("x y z", real=True)
shape, scale = sp.symbols("shape scale", positive=True)
N, m, i, j = sp.symbols("N m i j", integer=True, positive=True)
LOG_LOSS = sp.log(1 + sp.exp(z)) - y * z


def converged(result):
    if not result.converged:
        raise RuntimeError(f"the fit did not converge: {result!r}")
    return result


def labelled(rows, columns, variant):
    """Correlated columns, of which the first five decide the labels."""
    random = np.random.default_rng(variant)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    return X, 1.0 * (X[:, :5] @ random.normal(size=5) > random.logistic(size=rows))


@case("numeric.fit", "logistic loss on {n} rows of 20 columns, with the summary", 50_000)
def dense(size, variant):
    X, labels = labelled(size, 20, variant)
    return lambda: converged(numeric.fit(numeric.Loss(LOG_LOSS, z, y), X, labels)).summary()


@case("numeric.fit", "L1 logistic loss on 30,000 sparse rows of {n} columns", 3_000)
def sparse_lasso(size, variant):
    from scipy import sparse

    random = np.random.default_rng(variant)
    X = sparse.random(30_000, size, 20 / size, "csr", random_state=random)
    labels = 1.0 * (X @ random.normal(size=size) > random.logistic(size=30_000))
    return lambda: converged(numeric.fit(numeric.Loss(LOG_LOSS, z, y), X, labels, l1=6e-5))


@case("numeric.fit", "pinball loss on {n} rows of 10 columns", 10_000)
def pinball(size, variant):
    X = labelled(size, 11, variant)[0]
    loss = sp.Max(0.9 * (y - z), 0.1 * (z - y))
    return lambda: converged(numeric.fit(numeric.Loss(loss, z, y), X[:, 1:], X[:, 0]))


@case("numeric.fit_path", "50 L1 pinball fits on 5,000 rows of {n} columns", 20)
def pinball_path(size, variant):
    X = labelled(5_000, size + 1, variant)[0]
    loss = sp.Max(0.9 * (y - z), 0.1 * (z - y))
    return lambda: converged(numeric.fit_path(numeric.Loss(loss, z, y), X[:, 1:], X[:, 0]))


@case("numeric.fit_path", "50 L1 logistic fits on 5,000 rows of {n} columns", 20)
def path(size, variant):
    X, labels = labelled(5_000, size, variant)
    return lambda: converged(numeric.fit_path(numeric.Loss(LOG_LOSS, z, y), X, labels))


@case("numeric.LinearModel", "ridge on {n} rows of 20 columns, fitted and scored", 50_000)
def estimator(size, variant):
    X, labels = labelled(size, 20, variant)
    return lambda: numeric.LinearModel(l2=0.01).fit(X, labels).score(X, labels)


@case("numeric.minimize", "a written-out logistic loss on 5,000 rows, with {n} parameters", 20)
def written_out(size, variant):
    X, Y, w = (sp.IndexedBase(f"{name}{variant}") for name in "XYw")
    score = sp.Sum(X[i, j] * w[j], (j, 1, m))
    mean = sp.Sum(sp.log(1 + sp.exp(score)) - Y[i] * score, (i, 1, N)) / N
    data = dict(zip((X, Y), labelled(5_000, size, variant), strict=True))
    return lambda: converged(numeric.minimize(mean, {w: np.zeros(size)}, data))


@case("numeric.maximum_likelihood", "a Weibull density on {n} observations", 10_000)
def weibull(size, variant):
    t = sp.Symbol(f"t{variant}")
    density = shape / scale * (t / scale) ** (shape - 1) * sp.exp(-((t / scale) ** shape))
    data = {t: 2 * np.random.default_rng(variant).weibull(1.7, size)}
    return lambda: converged(numeric.maximum_likelihood(density, data, {shape: 1, scale: 1}))


@case("numeric.curve_fit", "{n} Gaussian peaks, with 300 points for each", 2)
def peaks(size, variant):
    parameters = np.reshape(sp.symbols(f"p{variant}_:{3 * size}"), (size, 3))
    truth = np.array([[1 + k % 3, k + 0.5, 0.2] for k in range(size)])
    xs = np.linspace(0, size, 300 * size)
    model = sum(a * sp.exp(-(((x - b) / c) ** 2)) for a, b, c in parameters)
    ys = sum(a * np.exp(-(((xs - b) / c) ** 2)) for a, b, c in truth)
    ys += 0.05 * np.random.default_rng(variant).normal(size=len(xs))
    start = dict(zip(parameters.flat, truth.ravel() + 0.04, strict=True))
    return lambda: converged(numeric.curve_fit(model, {x: xs}, ys, start))
