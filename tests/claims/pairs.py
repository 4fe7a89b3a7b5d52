"""True claims, each beside a slip that a person might make in it. Model-labelled."""

import sympy as sp
from sympy import Derivative as D
from sympy import Determinant as det
from sympy import (
    Eq,
    Integral,
    Inverse,
    Limit,
    Max,
    Min,
    Product,
    Rational,
    Subs,
    Sum,
    Trace,
    digamma,
    exp,
    factorial,
    log,
    oo,
    pi,
    sqrt,
    tanh,
)
from sympy import Piecewise as PW

from tests.claims.symbols import *

TRUE = []
FALSE = []


def pair(name, lhs, rel, right, wrong, *given):
    TRUE.append(claim(name, lhs, rel, right, *given))
    FALSE.append(claim(name, lhs, rel, wrong, *given))


nrm = exp(-((x - mu) ** 2) / (2 * s**2)) / (s * sqrt(2 * pi))
W = sp.MatrixSymbol("W", m, k)
pair("softsign slope", D(x / (1 + abs(x)), x), "==", 1 / (1 + abs(x)) ** 2, 1 / (1 + x) ** 2)
pair(
    "Cauchy loss curvature",
    D(log(1 + (x / s) ** 2), x, 2),
    "==",
    2 * (s**2 - x**2) / (s**2 + x**2) ** 2,
    2 * (s**2 + x**2) / (s**2 - x**2) ** 2,
)
pair(
    "Welsch slope",
    D(1 - exp(-(x**2) / (2 * s**2)), x),
    "==",
    x * exp(-(x**2) / (2 * s**2)) / s**2,
    x * exp(-(x**2) / (2 * s**2)) / s,
)
pair(
    "gamma deviance",
    D(2 * (log(exp(z) / a) + a * exp(-z) - 1), z, 2),
    "==",
    2 * a * exp(-z),
    2 * a * exp(z),
)
pair(
    "LINEX",
    D(exp(c * (z - y)) - c * (z - y) - 1, z),
    "==",
    c * (exp(c * (z - y)) - 1),
    c * exp(c * (z - y)) - 1,
)
pair(
    "zero-inflated Poisson",
    D(log(p + (1 - p) * exp(-lam)), lam),
    "==",
    -(1 - p) / (p * exp(lam) + 1 - p),
    -(1 - p) / (p * exp(lam) + 1),
    p < 1,
)
pair(
    "beta regression",
    D(sp.loggamma(p * s) + sp.loggamma((1 - p) * s), p),
    "==",
    s * (digamma(p * s) - digamma(s - p * s)),
    s * (digamma(p * s) + digamma(s - p * s)),
    p < 1,
)
pair(
    "expectile",
    D(abs(p - PW((1, x < 0), (0, True))) * x**2, x),
    "==",
    2 * p * Max(x, 0) + 2 * (1 - p) * Min(x, 0),
    2 * p * Max(x, 0) - 2 * (1 - p) * Min(x, 0),
    p < 1,
)
pair(
    "generalised cross-entropy",
    D((1 - sigmoid(z) ** q) / q, z),
    "==",
    -(sigmoid(z) ** q) * sigmoid(-z),
    -(sigmoid(z) ** (q - 1)) * sigmoid(-z),
)
pair(
    "Kumaraswamy",
    D(1 - (1 - p**a) ** s, p),
    "==",
    a * s * p ** (a - 1) * (1 - p**a) ** (s - 1),
    a * s * p**a * (1 - p**a) ** (s - 1),
    p < 1,
)
pair(
    "hard swish",
    x * Min(Max(x + 3, 0), 6) / 6,
    "==",
    PW((0, x <= -3), (x, x >= 3), (x * (x + 3) / 6, True)),
    PW((0, x <= 0), (x, x >= 3), (x * (x + 3) / 6, True)),
)
pair(
    "tanh addition",
    tanh(x + y),
    "==",
    (tanh(x) + tanh(y)) / (1 + tanh(x) * tanh(y)),
    (tanh(x) + tanh(y)) / (1 - tanh(x) * tanh(y)),
)
pair(
    "leave one out mean",
    (total(xs[i]) - xs[k]) / (N - 1) - xs[k],
    "==",
    N * (mean(xs) - xs[k]) / (N - 1),
    (mean(xs) - xs[k]),
    N >= 2,
)
pair(
    "pooled mean",
    total(xs[i], i, N + M),
    "==",
    total(xs[i]) + total(xs[N + i], i, M),
    total(xs[i]) + total(xs[N + i - 1], i, M),
)
pair(
    "k-means centre",
    D(total(Ws[i, k] * (xs[i] - mu) ** 2), mu),
    "==",
    2 * mu * total(Ws[i, k]) - 2 * total(Ws[i, k] * xs[i]),
    2 * mu * N - 2 * total(Ws[i, k] * xs[i]),
)
pair(
    "InfoNCE temperature",
    D(log(total(exp(xs[i] / s))) - xs[k] / s, s),
    "==",
    (xs[k] - total(xs[i] * exp(xs[i] / s)) / total(exp(xs[j] / s), j)) / s**2,
    (xs[k] - total(xs[i] * exp(xs[i] / s)) / total(exp(xs[j] / s), j)) / s,
)
pair(
    "RMS norm",
    D(xs[k] / sqrt(total(xs[i] ** 2) / N), xs[k]),
    "==",
    (1 - xs[k] ** 2 / total(xs[i] ** 2)) / sqrt(total(xs[i] ** 2) / N),
    (1 - xs[k] / total(xs[i] ** 2)) / sqrt(total(xs[i] ** 2) / N),
    k <= N,
)
pair(
    "SVM dual",
    D(
        total(ps[i]) - Sum(ps[i] * ps[j] * ys[i] * ys[j] * xs[i] * xs[j], (i, 1, N), (j, 1, N)) / 2,
        ps[k],
    ),
    "==",
    1 - ys[k] * xs[k] * total(ps[i] * ys[i] * xs[i]),
    1 - ys[k] * xs[k] * total(ps[i] * ys[i] * xs[i]) / 2,
    k <= N,
)
pair(
    "Abel",
    Sum(i * (xs[i] - xs[i + 1]), (i, 1, N)),
    "==",
    total(xs[i]) - N * xs[N + 1],
    total(xs[i]) - (N + 1) * xs[N + 1],
)
pair(
    "AR variance",
    Sum(c ** (2 * i), (i, 0, T - 1)) * (1 - c**2),
    "==",
    1 - c ** (2 * T),
    1 - c ** (2 * T - 2),
)
pair(
    "autocovariance count",
    Sum(p ** abs(i - j), (i, 1, N), (j, 1, N)),
    "==",
    N + 2 * Sum((N - i) * p**i, (i, 1, N - 1)),
    N + Sum((N - i) * p**i, (i, 1, N - 1)),
    p < 1,
)
pair("rank variance", total((i - (N + 1) / 2) ** 2), "==", N * (N**2 - 1) / 12, N * (N**2 + 1) / 12)
pair(
    "Dice",
    D(2 * total(ps[i] * qs[i]) / (total(ps[i]) + total(qs[i])), ps[k]),
    "==",
    2 * (qs[k] * total(ps[i] + qs[i]) - total(ps[i] * qs[i])) / total(ps[i] + qs[i]) ** 2,
    2 * qs[k] / total(ps[i] + qs[i]),
    k <= N,
)
pair(
    "Cauchy product",
    Sum(xs[j] * ys[i - j], (j, 0, i), (i, 0, N)),
    "==",
    Sum(xs[j] * ys[i], (i, 0, N - j), (j, 0, N)),
    Sum(xs[j] * ys[i], (i, 0, N), (j, 0, N)),
)
pair(
    "Pareto likelihood",
    log(Product(a * s**a / ps[i] ** (a + 1), (i, 1, N))),
    "==",
    N * log(a) + N * a * log(s) - (a + 1) * total(log(ps[i])),
    N * log(a) + a * log(s) - (a + 1) * total(log(ps[i])),
)
pair(
    "Laplace likelihood",
    D(log(Product(exp(-abs(xs[i] - mu) / s) / (2 * s), (i, 1, N))), s),
    "==",
    -N / s + total(abs(xs[i] - mu)) / s**2,
    -N / (2 * s) + total(abs(xs[i] - mu)) / s**2,
)
pair(
    "noisy or",
    D(1 - Product(1 - ps[i], (i, 1, N)), ps[k]),
    "==",
    Product(1 - ps[i], (i, 1, N)) / (1 - ps[k]),
    -Product(1 - ps[i], (i, 1, N)) / (1 - ps[k]),
    k <= N,
    ps[r] < 1,
)
pair(
    "cumulative alpha",
    Product(ps[i], (i, 1, T)) / Product(ps[i], (i, 1, T - 1)),
    "==",
    ps[T],
    ps[T - 1],
)
pair("Wallis", Product(1 - 1 / i**2, (i, 2, N)), "==", (N + 1) / (2 * N), (N - 1) / (2 * N))
pair(
    "double factorial",
    Product(2 * i - 1, (i, 1, N)),
    "==",
    factorial(2 * N) / (2**N * factorial(N)),
    factorial(2 * N) / factorial(N),
)
pair(
    "birthday",
    Product(1 - i / M, (i, 0, k - 1)),
    "==",
    factorial(M) / (factorial(M - k) * M**k),
    factorial(M) / (factorial(k) * M**k),
    k <= M,
)
pair(
    "autoencoder",
    D(Trace((X - X * W * W.T).T * (X - X * W * W.T)), W),
    "==",
    -4 * X.T * X * W + 2 * X.T * X * W * W.T * W + 2 * W * W.T * X.T * X * W,
    -4 * X.T * X * W + 4 * X.T * X * W * W.T * W,
)
pair(
    "orthogonality penalty",
    D(Trace((X.T * X - Im) ** 2), X),
    "==",
    4 * X * (X.T * X - Im),
    2 * X * (X.T * X - Im),
)
pair(
    "LDA",
    D(Trace(Inverse(X.T * S * X) * X.T * P * X), X),
    "==",
    2 * P * X * Inverse(X.T * S * X)
    - 2 * S * X * Inverse(X.T * S * X) * X.T * P * X * Inverse(X.T * S * X),
    2 * P * X * Inverse(X.T * S * X),
    pd(S),
    pd(P),
)
pair(
    "GP hyperparameter",
    D(Trace(u.T * Inverse(S + s**2 * In) * u), s),
    "==",
    -2 * s * Trace(u.T * Inverse(S + s**2 * In) ** 2 * u),
    -Trace(u.T * Inverse(S + s**2 * In) ** 2 * u),
    pd(S),
)
pair(
    "GP mean",
    S * Inverse(S + lam * In) * u,
    "==",
    u - lam * Inverse(S + lam * In) * u,
    u - Inverse(S + lam * In) * u,
    pd(S),
)
pair(
    "downdate",
    Inverse(S - u * u.T),
    "==",
    Inverse(S) + Inverse(S) * u * u.T * Inverse(S) / (1 - Trace(u.T * Inverse(S) * u)),
    Inverse(S) + Inverse(S) * u * u.T * Inverse(S) / (1 + Trace(u.T * Inverse(S) * u)),
    pd(S),
)
pair("flow determinant", det(A * S * A.T), "==", det(A) ** 2 * det(S), det(A) * det(S), pd(S))
pair(
    "second inverse derivative",
    D(log(det(S + t * P)), t, 2),
    "==",
    -Trace((Inverse(S + t * P) * P) ** 2),
    -Trace(Inverse(S + t * P) ** 2 * P**2),
    pd(S),
    pd(P),
    t > 0,
)
pair(
    "Gaussian product mean",
    Inverse(Inverse(S) + Inverse(P)) * (Inverse(S) * u + Inverse(P) * v),
    "==",
    P * Inverse(S + P) * u + S * Inverse(S + P) * v,
    S * Inverse(S + P) * u + P * Inverse(S + P) * v,
    pd(S),
    pd(P),
)
pair(
    "half-normal mean",
    Integral(abs(x - mu) * nrm, (x, -oo, oo)),
    "==",
    s * sqrt(2 / pi),
    s / sqrt(2 * pi),
)
pair(
    "log-normal mean",
    Integral(exp(x) * nrm, (x, -oo, oo)),
    "==",
    exp(mu + s**2 / 2),
    exp(mu + s**2),
)
pair(
    "exponential entropy",
    Integral(-lam * exp(-lam * x) * (log(lam) - lam * x), (x, 0, oo)),
    "==",
    1 - log(lam),
    1 + log(lam),
)
pair(
    "Poisson second moment",
    Sum(i**2 * lam**i * exp(-lam) / factorial(i), (i, 0, oo)),
    "==",
    lam**2 + lam,
    lam**2,
)
pair(
    "discounted horizon", Sum(i * p**i, (i, 1, oo)), "==", p / (1 - p) ** 2, 1 / (1 - p) ** 2, p < 1
)
pair(
    "Student to normal",
    Limit((1 + x**2 / a) ** (-(a + 1) / 2), a, oo),
    "==",
    exp(-(x**2) / 2),
    exp(-(x**2)),
)
pair(
    "Renyi limit",
    Limit(log(p**t + (1 - p) ** t) / (1 - t), t, 1),
    "==",
    -p * log(p) - (1 - p) * log(1 - p),
    p * log(p) + (1 - p) * log(1 - p),
    p < 1,
)
pair(
    "mish Taylor",
    Subs(D(x * tanh(log(1 + exp(x))), x, 2), x, 0),
    "==",
    Rational(16, 25),
    Rational(8, 25),
)
pair(
    "Bregman slope",
    D(f(x) - f(y) - D(f(y), y) * (x - y), y),
    "==",
    -D(f(y), y, 2) * (x - y),
    D(f(y), y, 2) * (x - y),
)
pair("reparameterise", D(f(mu + s * z), s), "==", z * D(f(mu + s * z), mu), D(f(mu + s * z), mu))
pair(
    "Gauss-Newton",
    D((f(x) - y) ** 2 / 2, x, 2),
    "==",
    D(f(x), x) ** 2 + (f(x) - y) * D(f(x), x, 2),
    D(f(x), x) ** 2,
)
pair(
    "Newton map",
    D(x - f(x) / D(f(x), x), x),
    "==",
    f(x) * D(f(x), x, 2) / D(f(x), x) ** 2,
    f(x) * D(f(x), x, 2) / D(f(x), x),
)
pair(
    "Richardson",
    Limit((4 * f(x + h) - f(x + 2 * h) - 3 * f(x)) / (2 * h), h, 0, "+-"),
    "==",
    D(f(x), x),
    2 * D(f(x), x),
)
pair(
    "moving limit", D(Integral(f(t), (t, x, x**2)), x), "==", 2 * x * f(x**2) - f(x), f(x**2) - f(x)
)
pair("softplus smooth max", log(1 + exp(a * x)) / a - Max(x, 0), "<=", log(2) / a, 1 / (2 * a))
pair("sigmoid below its tangent", sigmoid(a), "<=", half + a / 4, half + a / 5)
pair(
    "Hellinger below KL",
    2 * (sqrt(a) - sqrt(s)) ** 2 / 2,
    "<=",
    a * log(a / s) - a + s,
    (a * log(a / s) - a + s) / 2,
)
pair("log below root", log(1 + a), "<=", a / sqrt(1 + a), a / (1 + a))
pair(
    "relaxed triangle",
    (x + y) ** 2,
    "<=",
    (1 + a) * x**2 + (1 + 1 / a) * y**2,
    (1 + a) * x**2 + y**2 / a,
)
pair("multiplicative weights", 1 - p * q, "<=", exp(-p * q), exp(-2 * p * q), p < 1, q < 1)
pair("Hedge", exp(-p * a), "<=", 1 - (1 - exp(-a)) * p, 1 - a * p, p < 1)
pair("clip contracts", abs(Max(-d, Min(d, x)) - Max(-d, Min(d, y))), "<=", abs(x - y), d)
pair("power means", total(ps[i]) ** 3, "<=", N**2 * total(ps[i] ** 3), N * total(ps[i] ** 3))
pair("Jeffreys", total((ps[i] - qs[i]) * log(ps[i] / qs[i])), ">=", 0, total(abs(ps[i] - qs[i])))
pair(
    "cross-entropy",
    -total(ps[i] * log(qs[i])),
    ">=",
    -total(ps[i] * log(ps[i])),
    log(N),
    Eq(total(ps[i]), 1),
    Eq(total(qs[i]), 1),
)
pair(
    "AdaGrad lemma",
    total(ps[i] / sqrt(Sum(ps[j], (j, 1, i)))),
    "<=",
    2 * sqrt(total(ps[i])),
    sqrt(total(ps[i])),
)
pair("mean absolute deviation", total(abs(xs[i] - c)) / N, ">=", abs(mean(xs) - c), abs(xs[1] - c))
pair("shrinkage", Trace(Inverse(S + lam * In) * S), "<", n, n / 2, pd(S))
pair("inverse trace", Trace(S) * Trace(Inverse(S)), ">=", n**2, n**3, pd(S))
pair("ReLU of ReLU", Max(Max(x, 0) - a, 0), "==", Max(x - a, 0), Max(x - a, -a))
pair("far tail", sp.erfc(x), ">", 0, Rational(1, 10**60))
pair("late factorial", 2**N, "<=", 2 * factorial(N), factorial(N) + 1)
pair(
    "nearly integer",
    exp(pi * sqrt(163)),
    "<",
    262537412640768744,
    262537412640768743 + Rational(999999999999, 10**12),
)
