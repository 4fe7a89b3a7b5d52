"""True and false inequalities from machine learning and statistics. Model-labelled."""

import sympy as sp
from sympy import Derivative as D
from sympy import Determinant as det
from sympy import Eq, Inverse, Max, Min, Piecewise, Sum, Trace, exp, log, sign, sqrt

from derive import ForAll
from tests.claims.symbols import *

soft = sign(z) * Max(abs(z) - lam, 0)
hard = Piecewise((z, z**2 > 2 * lam), (0, True))
simplex = Eq(total(ps[i]), 1)


def count(value):
    return Piecewise((0, Eq(value, 0)), (1, True))


def norm(array):
    return sqrt(total(array**2))


TRUE = [
    claim(
        "Gaussian divergence",
        sp.Trace(S.I * P) + sp.log(sp.Determinant(S)),
        ">=",
        n + sp.log(sp.Determinant(P)),
        pd(P),
        pd(S),
    ),
    claim("floors add up to less", sp.floor(x) + sp.floor(y), "<=", sp.floor(x + y)),
    claim(
        "ridge with many outputs",
        sp.Trace(R.T * X.T * X * R) + b * sp.Trace(R.T * R),
        ">=",
        0,
        pd(X.T * X + b * Im),
    ),
    claim("a contraction", ps[T], "<=", q**T * ps[0], ps[r + 1] <= q * ps[r]),
    claim("a rising sequence", xs[N], ">=", xs[1], xs[r] <= xs[r + 1]),
    claim("sine over an interval", sp.sin(x), "<", 0, x >= 4, x <= 6),
    claim("sigmoid slope", sigmoid(x) * (1 - sigmoid(x)), "<=", sp.Rational(1, 4)),
    claim("softplus above ReLU", Max(x, 0), "<", log(1 + exp(x))),
    claim("softplus near ReLU", log(1 + exp(x)), "<=", Max(x, 0) + log(2)),
    claim("hinge above the error", Piecewise((1, x <= 0), (0, True)), "<=", Max(0, 1 - x)),
    claim("exponential above the hinge", Max(0, 1 - x), "<=", exp(-x)),
    claim(
        "log loss above the error",
        Piecewise((1, x <= 0), (0, True)),
        "<=",
        log(1 + exp(-x)) / log(2),
    ),
    claim("log-cosh below the square", log(sp.cosh(x)), "<=", x**2 / 2),
    claim("cosh is sub-Gaussian", sp.cosh(x), "<=", exp(x**2 / 2)),
    claim("tanh contracts", abs(sp.tanh(x)), "<=", abs(x)),
    claim("log from below", x / (1 + x), "<=", log(1 + x), x > -1),
    claim("log to second order", a - a**2 / 2, "<", log(1 + a)),
    claim("least of x log x", a * log(a), ">=", -exp(-1)),
    claim("binary entropy", -p * log(p) - (1 - p) * log(1 - p), "<=", log(2), p < 1),
    claim("Gaussian KL", log(s / a) + (a**2 + mu**2) / (2 * s**2) - half, ">=", 0),
    claim("Poisson deviance", a * log(a / s) - a + s, ">=", 0),
    claim("Fenchel for exp", x * a, "<=", exp(x) + a * log(a) - a),
    claim("Bernoulli's inequality", (1 + a) ** N, ">=", 1 + N * a),
    claim("missing every time", (1 - p) ** N, "<=", exp(-N * p), p < 1),
    claim("two means", sqrt(a * s), "<=", (a + s) / 2),
    claim("F1 below the mean", 2 * p * q / (p + q), "<=", sqrt(p * q)),
    claim("root is subadditive", sqrt(a + s), "<", sqrt(a) + sqrt(s)),
    claim("weighted means", a**p * s ** (1 - p), "<=", p * a + (1 - p) * s, p < 1),
    claim("three squares", x * y + y * z + z * x, "<=", x**2 + y**2 + z**2),
    claim("reverse triangle", abs(abs(x) - abs(y)), "<=", abs(x - y)),
    claim("ReLU is Lipschitz", abs(Max(x, 0) - Max(y, 0)), "<=", abs(x - y)),
    claim(
        "soft threshold is best",
        (soft - z) ** 2 / 2 + lam * abs(soft),
        "<=",
        (x - z) ** 2 / 2 + lam * abs(x),
    ),
    claim(
        "hard threshold is best",
        (hard - z) ** 2 / 2 + lam * count(hard),
        "<=",
        (x - z) ** 2 / 2 + lam * count(x),
    ),
    claim("Huber above its tangent", huber(y), ">=", huber(x) + Max(-d, Min(d, x)) * (y - x)),
    claim("a safe step", (1 - a * lam) ** 2, "<", 1, a < 2 / lam),
    claim("sine below its angle", sp.sin(a), "<=", a),
    claim("cosine from below", sp.cos(x), ">=", 1 - x**2 / 2),
    claim("a bound at every point", f(x + 1) + f(0), "<=", 2 * a, ForAll(t, f(t) <= a)),
    claim(
        "mean is the best constant", total((xs[i] - mean(xs)) ** 2), "<=", total((xs[i] - c) ** 2)
    ),
    claim("Cauchy-Schwarz", total(xs[i] * ys[i]) ** 2, "<=", total(xs[i] ** 2) * total(ys[i] ** 2)),
    claim("cosine similarity", total(xs[i] * ys[i]), "<=", norm(xs[i]) * norm(ys[i])),
    claim("triangle", norm(xs[i] + ys[i]), "<=", norm(xs[i]) + norm(ys[i])),
    claim("triangle for sums", abs(total(xs[i])), "<=", total(abs(xs[i]))),
    claim("L2 below L1", norm(xs[i]), "<=", total(abs(xs[i]))),
    claim("L1 below root N L2", total(abs(xs[i])), "<=", sqrt(N) * norm(xs[i])),
    claim("harmonic mean", N / total(1 / ps[i]), "<=", total(ps[i]) / N),
    claim(
        "variance is not negative",
        total(ps[i] * xs[i]) ** 2,
        "<=",
        total(ps[i] * xs[i] ** 2),
        simplex,
    ),
    claim("Jensen for exp", exp(total(ps[i] * xs[i])), "<=", total(ps[i] * exp(xs[i])), simplex),
    claim(
        "evidence lower bound", total(ps[i] * log(qs[i] / ps[i])), "<=", log(total(qs[i])), simplex
    ),
    claim("largest entropy", -total(ps[i] * log(ps[i])), "<=", log(N), simplex),
    claim("entropy is not negative", -total(ps[i] * log(ps[i])), ">=", 0, simplex),
    claim(
        "log sum",
        total(ps[i] * log(ps[i] / qs[i])),
        ">=",
        total(ps[i]) * log(total(ps[i]) / total(qs[i])),
    ),
    claim("Gini impurity", 1 - total(ps[i] ** 2), "<=", 1 - 1 / N, simplex),
    claim("log-sum-exp from above", log(total(exp(xs[i]))), "<=", c + log(N), xs[r] <= c),
    claim("softmax is a probability", softmax(k), "<=", 1, k <= K),
    claim("Markov", total(Piecewise((1, ps[i] >= a), (0, True))), "<=", total(ps[i]) / a),
    claim("Laplacian form", Sum(ps[i, j] * (xs[i] - xs[j]) ** 2, (i, 1, N), (j, 1, N)), ">=", 0),
    claim("inverse squares", total(1 / i**2), "<=", 2 - 1 / N),
    claim("inverse roots", total(1 / sqrt(i)), "<=", 2 * sqrt(N)),
    claim("geometric bound", Sum(p**i, (i, 0, N)), "<", 1 / (1 - p), p < 1),
    claim("log-sum-exp curves up", D(log(total(exp(t * xs[i]))), t, 2), ">=", 0),
    claim("Gram form", Trace(w.T * X.T * X * w), ">=", 0),
    claim("Young for vectors", 2 * Trace(u.T * v), "<=", Trace(u.T * u) + Trace(v.T * v)),
    claim("Cauchy-Schwarz for vectors", Trace(u.T * v) ** 2, "<=", Trace(u.T * u) * Trace(v.T * v)),
    claim(
        "least of a quadratic",
        Trace(u.T * S * u) / 2 - Trace(v.T * u),
        ">=",
        -Trace(v.T * Inverse(S) * v) / 2,
        pd(S),
    ),
    claim(
        "a projection shortens", Trace(u.T * X * Inverse(X.T * X) * X.T * u), "<=", Trace(u.T * u)
    ),
    claim("ridge is invertible", det(X.T * X + lam * Im), ">", 0),
    claim("full rank", det(X.T * X), ">", 0, sp.Q.fullrank(X), m <= n),
    claim("trace of two covariances", Trace(S * P), ">", 0, pd(S), pd(P)),
]

FALSE = [
    claim("touching at an irrational point", a * log(a), ">", -exp(-1)),
    claim("touching at a root", a + 2 / a, ">", 2 * sqrt(2)),
    claim("failing only far away", log(log(a + 3)), "<", 5),
    claim("sigmoid slope", sigmoid(x) * (1 - sigmoid(x)), "<", sp.Rational(1, 4)),
    claim("log loss in nats", Piecewise((1, x <= 0), (0, True)), "<=", log(1 + exp(-x))),
    claim("log to second order", x - x**2 / 2, "<=", log(1 + x)),
    claim("a step at the limit", (1 - a * lam) ** 2, "<", 1, a <= 2 / lam),
    claim("across a pole", 1 / x, "<=", 1, x <= 1),
    claim("a bound at one point", f(x + 1), "<=", a, f(x) <= a),
    claim("L1 below L2", total(abs(xs[i])), "<=", norm(xs[i])),
    claim(
        "weights that do not sum to one", total(ps[i] * xs[i]) ** 2, "<=", total(ps[i] * xs[i] ** 2)
    ),
    claim("softmax of a class out of range", softmax(k), "<=", 1),
    claim("an empty sum is not positive", Sum(ps[i], (i, 2, N)), ">", 0),
    claim("any quadratic form", Trace(u.T * S * u), ">=", 0, sp.Q.symmetric(S)),
    claim("a zero vector", Trace(u.T * S * u), ">", 0, pd(S)),
    claim("a wide Gram matrix", det(X.T * X), ">", 0),
    claim("a product of covariances", Trace(u.T * S * P * u), ">=", 0, pd(S), pd(P)),
]
