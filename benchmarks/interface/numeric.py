"""``lambdify`` and ``Loss``."""

import pickle

import numpy as np
import sympy as sp

import numeric
from benchmarks.interface.case import case

x, y, z, rate = sp.symbols("x y z rate")
N, m, i, j, k = sp.symbols("N m i j k", integer=True)
Y, W = map(sp.IndexedBase, "YW")
random = np.random.default_rng(0)


def finite(results):
    if not np.isfinite(results).all():
        raise RuntimeError(f"expected finite numbers: {results}")


def mixture(size, variant):
    return sp.log(sum(sp.exp(-((x - k - variant) ** 2) / y) for k in range(size)))


def smoothed_focal(variant):
    p, share = 1 / (1 + sp.exp(-z)), sp.Rational(variant + 1, 5)
    return -share * y * (1 - p) ** rate * sp.log(p) - (1 - y) * p**rate * sp.log(1 - p)


def ordinal(size, variant):
    return sum(sp.log(1 + sp.exp(z - y - k - variant)) / (k + 1) for k in range(size))


def scored(size):
    return random.normal(0, 3, size), random.integers(0, 2, size)


@case("numeric.lambdify", "a mixture of {n} Gaussians, built and called on 1,000 rows", 5)
def entrywise(size, variant):
    formula, data = mixture(size, variant), random.uniform(0.5, 3, (2, 1000))
    return lambda: finite(numeric.lambdify([x, y], formula)(*data))


@case("numeric.lambdify", "a dense Jacobian of {n} entries, built and called on numbers", 100)
def jacobian(size, variant):
    symbols = sp.symbols(f"v:{round(size**0.5)}")
    matrix = sp.Matrix([[sp.exp(a * b) - variant * a for a in symbols] for b in symbols])
    point = random.normal(size=len(symbols))
    return lambda: finite(numeric.lambdify([symbols], matrix)(point))


@case("numeric.lambdify", "the gradient of Cox's likelihood, derived and called on {n} rows", 10**5)
def running_sums(size, variant):
    at_risk = sp.Sum(sp.exp(W[j] / (variant + 1)), (j, i, N))
    formula, data = sp.Sum(Y[i] * (sp.log(at_risk) - W[i]), (i, 1, N)), scored(size)
    return lambda: finite(numeric.lambdify([W, Y], sp.Derivative(formula, W[k]))(*data))


@case("numeric.lambdify", "a network of {n} layers, built and called", 3)
def matrices(size, variant):
    layers = [sp.MatrixSymbol(f"W{variant}_{k}", m, m) for k in range(size)]
    output = start = sp.MatrixSymbol("x", m, 1)
    for layer in layers:
        output = (layer * output).applyfunc(sp.tanh)
    data = *random.normal(size=(size, 30, 30)), np.ones(30)
    return lambda: finite(numeric.lambdify([*layers, start], output)(*data))


@case("numeric.lambdify(...).accuracy", "a mixture of {n} Gaussians, with its `source`", 2)
def report(size, variant):
    def call():
        function = numeric.lambdify([x, y], mixture(size, variant))
        if not (function.accuracy() and function.source):
            raise RuntimeError(function.accuracy())

    return call


@case("numeric.Loss", "a loss of {n} softplus terms, derived and called on 1,000 rows", 3)
def terms(size, variant):
    formula, data = ordinal(size, variant), scored(1000)
    return lambda: finite(numeric.Loss(formula, z, y)(*data))


@case("numeric.Loss", "a new focal loss, derived, compiled and called on {n} rows", 10**6)
def rows(size, variant):
    formula, data = smoothed_focal(variant), scored(size)
    return lambda: finite(numeric.Loss(formula, z, y)(*data, rate=1.5)[2])


@case("numeric.Loss.objective", "a new focal loss, pickled, for ten rounds of {n} rows", 10**5)
def objective(size, variant):
    scores, labels = scored(size)

    def call():
        loss = numeric.Loss(smoothed_focal(variant), z, y).bind(rate=2)
        copy = pickle.loads(pickle.dumps(loss.objective))
        for _ in range(10):
            finite(copy(labels, scores))

    return call


@case("numeric.Loss.accuracy", "{n} softplus terms, with `source`, `convex` and `kinked`", 1)
def properties(size, variant):
    def call():
        loss = numeric.Loss(ordinal(size, variant), z, y)
        if not (loss.accuracy() and loss.source and loss.convex) or loss.kinked:
            raise RuntimeError(loss.accuracy())

    return call
