"""Standard results, as textbooks and papers state them. Model-labelled."""

import sympy as sp
from sympy import Derivative as D
from sympy import Determinant as det
from sympy import (
    Eq,
    Inverse,
    Max,
    Min,
    Ne,
    Piecewise,
    Product,
    Rational,
    Sum,
    Trace,
    exp,
    log,
    pi,
    sqrt,
)

from derive import Hessian
from tests.claims.symbols import *

px, py, pb, pN, pi_, pk, ps_, pg = sp.symbols("px py pb pN pi_ pk ps pg")
V = sp.IndexedBase("V")
U = sp.IndexedBase("U")
Phi = lambda e: (1 + sp.erf(e / sqrt(2))) / 2
phi = lambda e: exp(-(e**2) / 2) / sqrt(2 * pi)
sl = total((xs[i] - mean(xs)) * (ys[i] - mean(ys))) / total((xs[i] - mean(xs)) ** 2)
W = sp.MatrixSymbol("W", m, k)
Y = sp.MatrixSymbol("Y", n, k)
sm = lambda c_: (
    exp(total(Ws[c_, j] * xs[j], j, m)) / total(exp(total(Ws[r, j] * xs[j], j, m)), r, K)
)
rho = sp.Symbol("rho", real=True)
Sig = sp.ImmutableMatrix([[a**2, rho * a * s], [rho * a * s, s**2]])
e_ = sp.MatrixSymbol("e", 2, 1)
M2 = sp.MatrixSymbol("M2", 2, 2)
M3 = sp.MatrixSymbol("M3", 3, 3)
sg = sp.Lambda(t, sigmoid(t))
CLAIMS = [
    claim(
        "plain mse",
        D(Sum((px * V[pi_] + pb - U[pi_]) ** 2, (pi_, 1, pN)) / pN, pb),
        "==",
        2 * px * Sum(V[pi_], (pi_, 1, pN)) / pN + 2 * pb - 2 * Sum(U[pi_], (pi_, 1, pN)) / pN,
    ),
    claim(
        "plain gaussian",
        log(exp(-((px - py) ** 2) / (2 * ps_**2)) / (ps_ * sqrt(2 * pi))),
        "==",
        -log(ps_) - log(2 * pi) / 2 - (px - py) ** 2 / (2 * ps_**2),
    ),
    claim("plain power", D(px**pg, px), "==", pg * px ** (pg - 1)),
    claim("plain logs", log(px * py), "==", log(px) + log(py)),
    claim("plain sqrt", sqrt(px) * sqrt(py), "==", sqrt(px * py)),
    claim("floats", 0.1 * x + 0.2 * x, "<=", 0.31 * x, x >= 0),
    claim("probit hess", D(-log(Phi(z)), z, 2), "==", phi(z) / Phi(z) * (z + phi(z) / Phi(z))),
    claim("EI slope", D(z * Phi(z) + phi(z), z), "==", Phi(z)),
    claim("cloglog", D(log(1 - exp(-exp(z))), z), "==", exp(z) / (exp(exp(z)) - 1)),
    claim(
        "gumbel", D(exp(-exp(-(x - mu) / s)), x), "==", exp(-(x - mu) / s - exp(-(x - mu) / s)) / s
    ),
    claim(
        "barron",
        D(abs(b - 2) / b * (((x / s) ** 2 / abs(b - 2) + 1) ** (b / 2) - 1), x),
        "==",
        x / s**2 * ((x / s) ** 2 / abs(b - 2) + 1) ** (b / 2 - 1),
    ),
    claim("sac squash", log(1 - sp.tanh(x) ** 2), "==", 2 * (log(2) - x - log(1 + exp(-2 * x)))),
    claim(
        "dpo", D(-log(sigmoid(a * (log(p) - log(q)))), p), "==", -a / p * sigmoid(a * log(q / p))
    ),
    claim("gan opt", sp.Subs(D(p * log(t) + q * log(1 - t), t), t, p / (p + q)), "==", 0),
    claim("atan pair", sp.atan(a) + sp.atan(1 / a), "==", pi / 2),
    claim("asin atan", sp.asin(x / sqrt(1 + x**2)), "==", sp.atan(x)),
    claim("log base", log(a, 2), "==", log(a, 10) * log(10, 2)),
    claim("dup", sp.gamma(N + half) / sp.gamma(N - half), "==", N - half),
    claim(
        "beta-binomial",
        sp.beta(a + k, s + n - k + 1) / sp.beta(a + k, s + n - k),
        "==",
        (s + n - k) / (a + s + n),
        k <= n,
    ),
    claim("absorb", k * sp.binomial(n, k), "==", n * sp.binomial(n - 1, k - 1), k <= n),
    claim(
        "dirichlet",
        D(sp.loggamma(total(ps[i])) - total(sp.loggamma(ps[i])), ps[k]),
        "==",
        sp.digamma(total(ps[i])) - sp.digamma(ps[k]),
        k <= N,
    ),
    claim("harmonic", sp.digamma(N + 1) + sp.EulerGamma, "==", total(1 / i)),
    claim("leaky", Max(x, p * x), "==", Max(x, 0) + p * Min(x, 0), p < 1),
    claim("ppo", Min(a * x, Max(1 - d, Min(a, 1 + d)) * x), "==", Min(a, 1 + d) * x, x > 0),
    claim(
        "pinball", Max(p * x, (p - 1) * x), "==", x * (p - Piecewise((1, x < 0), (0, True))), p < 1
    ),
    claim("heaviside", D(Max(x, 0), x), "==", sp.Heaviside(x)),
    claim(
        "tukey",
        D(Piecewise((d**2 / 6 * (1 - (1 - (x / d) ** 2) ** 3), abs(x) <= d), (d**2 / 6, True)), x),
        "==",
        Piecewise((x * (1 - (x / d) ** 2) ** 2, abs(x) <= d), (0, True)),
    ),
    claim(
        "tukey2",
        D(
            Piecewise((d**2 / 6 * (1 - (1 - (x / d) ** 2) ** 3), abs(x) <= d), (d**2 / 6, True)),
            x,
            2,
        ),
        "==",
        Piecewise(((1 - (x / d) ** 2) * (1 - 5 * (x / d) ** 2), abs(x) <= d), (0, True)),
    ),
    claim("ols resid", total(xs[i] * (ys[i] - mean(ys) - sl * (xs[i] - mean(xs)))), "==", 0),
    claim(
        "anova",
        total((ys[i] - mean(ys)) ** 2),
        "==",
        total((ys[i] - mean(ys) - sl * (xs[i] - mean(xs))) ** 2)
        + sl**2 * total((xs[i] - mean(xs)) ** 2),
    ),
    claim(
        "groups",
        Sum((Xs[i, j] - c) ** 2, (j, 1, M), (i, 1, N)),
        "==",
        Sum((Xs[i, j] - total(Xs[i, r], r, M) / M) ** 2, (j, 1, M), (i, 1, N))
        + M * total((total(Xs[i, r], r, M) / M - c) ** 2),
    ),
    claim(
        "softmax regression",
        D(-total(ys[i] * log(sm(i)), i, K), Ws[k, l]),
        "==",
        (sm(k) - ys[k]) * xs[l],
        k <= K,
        l <= m,
        Eq(total(ys[i], i, K), 1),
    ),
    claim(
        "matrix factorisation",
        D(Sum((Xs[i, j] - total(Ws[i, r] * zs[r, j], r, K)) ** 2, (i, 1, N), (j, 1, M)), Ws[k, l]),
        "==",
        -2 * total((Xs[k, j] - total(Ws[k, r] * zs[r, j], r, K)) * zs[l, j], j, M),
        k <= N,
        l <= K,
    ),
    claim(
        "two layer",
        D(total(ws[j] * sp.tanh(total(Ws[j, i] * xs[i])), j, M), Ws[k, l]),
        "==",
        ws[k] * (1 - sp.tanh(total(Ws[k, i] * xs[i])) ** 2) * xs[l],
        k <= M,
        l <= N,
    ),
    claim("conv", D(Sum(ws[j] * xs[k - j], (j, 0, M)), ws[l]), "==", xs[k - l], l <= M),
    claim(
        "conv2", D(Sum(ws[j] * xs[k - j], (j, 0, M)), xs[l]), "==", ws[k - l], l <= k, k - l <= M
    ),
    claim(
        "gae",
        Sum(p**i * (ys[i] + p * xs[i + 1] - xs[i]), (i, 0, T - 1)),
        "==",
        Sum(p**i * ys[i], (i, 0, T - 1)) + p**T * xs[T] - xs[0],
    ),
    claim(
        "reward to go",
        Sum(xs[i] * ys[j], (j, i, T), (i, 1, T)),
        "==",
        total(ys[j] * Sum(xs[i], (i, 1, j)), j, T),
    ),
    claim("odd even", total(xs[i], i, 2 * N), "==", total(xs[2 * i] + xs[2 * i - 1])),
    claim("alternating", total((-1) ** i, i, 2 * N), "==", 0),
    claim("pair counts", Sum(1, (j, 1, i - 1), (i, 1, N)), "==", N * (N - 1) / 2),
    claim("min kernel", Sum(Min(i, j), (i, 1, N), (j, 1, N)), "==", N * (N + 1) * (2 * N + 1) / 6),
    claim(
        "off diagonal",
        Sum(Piecewise((xs[i] * xs[j], Ne(i, j)), (0, True)), (i, 1, N), (j, 1, N)),
        "==",
        total(xs[i]) ** 2 - total(xs[i] ** 2),
    ),
    claim(
        "lower tri",
        Sum(Piecewise((xs[i] * xs[j], j < i), (0, True)), (i, 1, N), (j, 1, N)),
        "==",
        (total(xs[i]) ** 2 - total(xs[i] ** 2)) / 2,
    ),
    claim(
        "stick",
        total(xs[i] * Product(1 - xs[j], (j, 1, i - 1))),
        "==",
        1 - Product(1 - xs[j], (j, 1, N)),
    ),
    claim(
        "double prod",
        Product(ps[i] ** Ws[i, j], (i, 1, K), (j, 1, N)),
        "==",
        Product(ps[i] ** total(Ws[i, j], j), (i, 1, K)),
    ),
    claim(
        "prod exp",
        Product(exp(-(xs[i] ** 2) / (2 * s**2)) / (s * sqrt(2 * pi)), (i, 1, N)),
        "==",
        (2 * pi * s**2) ** (-N / 2) * exp(-total(xs[i] ** 2) / (2 * s**2)),
    ),
    claim("prod sign", Product(-xs[i], (i, 1, N)), "==", (-1) ** N * Product(xs[i], (i, 1, N))),
    claim("prod powers", Product(a**i, (i, 1, N)), "==", a ** (N * (N + 1) / 2)),
    claim("prod abs", abs(Product(xs[i], (i, 1, N))), "==", Product(abs(xs[i]), (i, 1, N))),
    claim(
        "cox",
        D(total(b * xs[i] - log(Sum(exp(b * xs[j]), (j, i, N)))), b),
        "==",
        total(xs[i] - Sum(xs[j] * exp(b * xs[j]), (j, i, N)) / Sum(exp(b * xs[j]), (j, i, N))),
    ),
    claim(
        "cosine grad",
        D(total(xs[i] * ys[i]) / sqrt(total(xs[i] ** 2) * total(ys[i] ** 2)), xs[k]),
        "==",
        ys[k] / sqrt(total(xs[i] ** 2)) / sqrt(total(ys[i] ** 2))
        - total(xs[i] * ys[i])
        * xs[k]
        / (total(xs[i] ** 2) ** Rational(3, 2) * sqrt(total(ys[i] ** 2))),
        k <= N,
    ),
    claim(
        "kl chain",
        Sum(ps[i] * qs[j] * log(ps[i] * qs[j]), (i, 1, N), (j, 1, M)),
        "==",
        total(ps[i] * log(ps[i])) + total(qs[j] * log(qs[j]), j, M),
        Eq(total(ps[i]), 1),
        Eq(total(qs[j], j, M), 1),
    ),
    claim(
        "hinge sum",
        D(total(Max(0, 1 - ys[i] * b * xs[i])), b),
        "==",
        -total(Piecewise((ys[i] * xs[i], ys[i] * b * xs[i] < 1), (0, True))),
    ),
    claim("binary y", total(ys[i] ** 2), "==", total(ys[i]), Eq(ys[r] * (1 - ys[r]), 0)),
    claim("multi ols", D(Trace((X * W - Y).T * (X * W - Y)), W), "==", 2 * X.T * (X * W - Y)),
    claim(
        "gauss cov",
        D(-log(det(A)) / 2 - Trace(u.T * Inverse(A) * u) / 2, A),
        "==",
        (-Inverse(A).T + Inverse(A).T * u * u.T * Inverse(A).T) / 2,
    ),
    claim(
        "inv scalar deriv",
        D(Inverse(A + t * B), t),
        "==",
        -Inverse(A + t * B) * B * Inverse(A + t * B),
    ),
    claim("det deriv", D(det(A), A), "==", det(A) * Inverse(A).T),
    claim("tr cube", D(Trace(A**3), A), "==", 3 * (A**2).T),
    claim("searle", Inverse(In + A * B), "==", In - A * Inverse(In + B * A) * B),
    claim("searle2", A - A * Inverse(A + B) * A, "==", B - B * Inverse(A + B) * B),
    claim("searle3", Inverse(In + Inverse(A)), "==", A * Inverse(A + In)),
    claim(
        "joseph",
        (In - S * Inverse(S + P)) * S * (In - S * Inverse(S + P)).T
        + S * Inverse(S + P) * P * (S * Inverse(S + P)).T,
        "==",
        (In - S * Inverse(S + P)) * S,
        pd(S),
        pd(P),
    ),
    claim(
        "ridge bias",
        Inverse(X.T * X + lam * Im) * X.T * X - Im,
        "==",
        -lam * Inverse(X.T * X + lam * Im),
    ),
    claim(
        "ridge commutes",
        Inverse(X.T * X + lam * Im) * X.T * X,
        "==",
        X.T * X * Inverse(X.T * X + lam * Im),
    ),
    claim(
        "ridge scale",
        Inverse(X.T * X / s**2 + Im / a**2) * X.T * u / s**2,
        "==",
        Inverse(X.T * X + s**2 / a**2 * Im) * X.T * u,
    ),
    claim(
        "gls",
        Inverse(X.T * Inverse(S) * X)
        * X.T
        * Inverse(S)
        * S
        * (Inverse(X.T * Inverse(S) * X) * X.T * Inverse(S)).T,
        "==",
        Inverse(X.T * Inverse(S) * X),
        pd(S),
    ),
    claim(
        "rss",
        Trace((u - X * Inverse(X.T * X) * X.T * u).T * (u - X * Inverse(X.T * X) * X.T * u)),
        "==",
        Trace(u.T * u) - Trace(u.T * X * Inverse(X.T * X) * X.T * u),
    ),
    claim("householder", (In - 2 * u * u.T / Trace(u.T * u)) ** 2, "==", In),
    claim(
        "bfgs",
        (S + v * v.T / Trace(v.T * u) - S * u * u.T * S / Trace(u.T * S * u)) * u,
        "==",
        v,
        pd(S),
    ),
    claim("similar det", det(Inverse(B) * A * B - t * In), "==", det(A - t * In)),
    claim("orth det", det(A) ** 2, "==", 1, Eq(A.T * A, In)),
    claim("orth inv", Inverse(A), "==", A.T, Eq(A.T * A, In)),
    claim("orth both", A * A.T, "==", In, Eq(A.T * A, In)),
    claim(
        "det gp", log(det(X * X.T + s * In)), "==", log(det(X.T * X + s * Im)) + (n - m) * log(s)
    ),
    claim(
        "det prec", det(Inverse(S) + Inverse(P)), "==", det(S + P) / (det(S) * det(P)), pd(S), pd(P)
    ),
    claim("equicorr", det(In + a * sp.OneMatrix(n, n)), "==", 1 + a * n),
    claim(
        "bivariate",
        Trace(e_.T * Inverse(Sig) * e_),
        "==",
        (e_[0, 0] ** 2 / a**2 - 2 * rho * e_[0, 0] * e_[1, 0] / (a * s) + e_[1, 0] ** 2 / s**2)
        / (1 - rho**2),
    ),
    claim("cayley", M2**2 - Trace(M2) * M2 + det(M2) * sp.Identity(2), "==", sp.ZeroMatrix(2, 2)),
    claim(
        "det3",
        det(M3),
        "==",
        (Trace(M3) ** 3 - 3 * Trace(M3) * Trace(M3**2) + 2 * Trace(M3**3)) / 6,
    ),
    claim("entry deriv", D(Trace(A * B), A[k, l]), "==", B[l, k]),
    claim(
        "logistic hess",
        Hessian(Trace(sp.OneMatrix(1, n) * (X * w).applyfunc(sp.Lambda(t, log(1 + exp(t))))), w),
        "==",
        X.T * sp.DiagMatrix((X * w).applyfunc(sp.Lambda(t, sigmoid(t) * (1 - sigmoid(t))))) * X,
    ),
    claim(
        "diag logdet",
        log(det(sp.DiagMatrix(u.applyfunc(exp)))),
        "==",
        Trace(sp.OneMatrix(1, n) * u),
    ),
    claim("newton inv", In - A * (2 * B - B * A * B), "==", (In - A * B) ** 2),
    claim("mat pow", A**k * A, "==", A ** (k + 1)),
    claim("inverse fn", sp.Subs(D(f(t), t), t, g(x)) * D(g(x), x), "==", D(f(g(x)), x)),
    claim(
        "leibniz3",
        D(f(x) * g(x), x, 3),
        "==",
        D(f(x), x, 3) * g(x)
        + 3 * D(f(x), x, 2) * D(g(x), x)
        + 3 * D(f(x), x) * D(g(x), x, 2)
        + f(x) * D(g(x), x, 3),
    ),
    claim("wave", D(f(x - c * t), t, 2), "==", c**2 * D(f(x - c * t), x, 2)),
    claim(
        "sum f", D(total(f(b * xs[i])), b), "==", total(xs[i] * sp.Subs(D(f(t), t), t, b * xs[i]))
    ),
    claim(
        "f of sum",
        D(f(total(ws[i] * xs[i])), ws[k]),
        "==",
        xs[k] * sp.Subs(D(f(t), t), t, total(ws[i] * xs[i])),
        k <= N,
    ),
    claim(
        "power tower",
        D(f(x) ** g(x), x),
        "==",
        f(x) ** g(x) * (D(g(x), x) * log(f(x)) + g(x) * D(f(x), x) / f(x)),
        f(x) > 0,
    ),
    claim("sig lip", abs(sigmoid(x) - sigmoid(y)), "<=", abs(x - y) / 4),
    claim(
        "bohning", log(1 + exp(x)), "<=", log(1 + exp(y)) + sigmoid(y) * (x - y) + (x - y) ** 2 / 8
    ),
    claim("softplus tangent", log(1 + exp(x)), ">=", log(1 + exp(y)) + sigmoid(y) * (x - y)),
    claim("exp quad", exp(-a), "<=", 1 - a + a**2 / 2),
    claim("exp quad2", exp(x), "<=", 1 + x + x**2, x <= 1),
    claim("log mean", sqrt(a * s), "<=", (a - s) / (log(a) - log(s))),
    claim("log pade", 2 * a / (2 + a), "<=", log(1 + a)),
    claim("e bound", (1 + 1 / N) ** N, "<", sp.E),
    claim("adaboost", 2 * sqrt(p * (1 - p)), "<=", exp(-2 * (half - p) ** 2), p < 1),
    claim("bennett", (1 + a) * log(1 + a) - a, ">=", a**2 / (2 + 2 * a / 3)),
    claim("kl bern", p * log(p / q) + (1 - p) * log((1 - p) / (1 - q)), ">=", 0, p < 1, q < 1),
    claim(
        "kl chi",
        p * log(p / q) + (1 - p) * log((1 - p) / (1 - q)),
        "<=",
        (p - q) ** 2 / (q * (1 - q)),
        p < 1,
        q < 1,
    ),
    claim("gini ent", 2 * p * (1 - p), "<=", -p * log(p) - (1 - p) * log(1 - p), p < 1),
    claim("focal below", -((1 - p) ** a) * log(p), "<=", -log(p), p < 1),
    claim("pseudo huber", d**2 * (sqrt(1 + (x / d) ** 2) - 1), "<=", x**2 / 2),
    claim("huber le", huber(x), "<=", d * abs(x)),
    claim("mills", 1 - Phi(a), "<=", phi(a) / a),
    claim("chernoff", 1 - Phi(a), "<=", exp(-(a**2) / 2) / 2),
    claim("young p", a * s, "<=", a**3 / 3 + 2 * s ** Rational(3, 2) / 3),
    claim("lse2", log(exp(x) + exp(y)), "<=", Max(x, y) + log(2)),
    claim("lse mid", log(exp(x) + exp(y)), ">=", (x + y) / 2 + log(2)),
    claim("amgm3", 3 * a * s * d, "<=", a**3 + s**3 + d**3),
    claim(
        "kl chi sum",
        total(ps[i] * log(ps[i] / qs[i])),
        "<=",
        total(ps[i] ** 2 / qs[i]) - 1,
        Eq(total(ps[i]), 1),
    ),
    claim("bhatt", total(sqrt(ps[i] * qs[i])), "<=", 1, Eq(total(ps[i]), 1), Eq(total(qs[i]), 1)),
    claim("tv", total(abs(ps[i] - qs[i])), "<=", 2, Eq(total(ps[i]), 1), Eq(total(qs[i]), 1)),
    claim("ess", 1 / total(ps[i] ** 2), "<=", N, Eq(total(ps[i]), 1)),
    claim("ess2", total(ps[i] ** 2), "<=", 1, Eq(total(ps[i]), 1)),
    claim("holder inf", abs(total(xs[i] * ys[i])), "<=", a * total(abs(xs[i])), abs(ys[r]) <= a),
    claim("lse mean", log(total(exp(xs[i]))), ">=", mean(xs) + log(N)),
    claim(
        "donsker",
        total(ps[i] * xs[i]) - total(ps[i] * log(ps[i])),
        "<=",
        log(total(exp(xs[i]))),
        Eq(total(ps[i]), 1),
    ),
    claim("union", Product(1 - ps[i], (i, 1, N)), ">=", 1 - total(ps[i]), ps[r] < 1),
    claim("prod exp ineq", Product(1 + ps[i], (i, 1, N)), "<=", exp(total(ps[i]))),
    claim("titu", total(xs[i]) ** 2 / total(ps[i]), "<=", total(xs[i] ** 2 / ps[i])),
    claim(
        "popoviciu",
        total((xs[i] - mean(xs)) ** 2) / N,
        "<=",
        Rational(1, 4),
        xs[r] >= 0,
        xs[r] <= 1,
    ),
    claim("harm lower", total(1 / i), ">=", log(N + 1)),
    claim("ridge psd", Trace(w.T * (X.T * X + lam * Im) * w), ">=", lam * Trace(w.T * w)),
    claim(
        "ols opt",
        Trace((X * w - u).T * (X * w - u)),
        ">=",
        Trace(u.T * u) - Trace(u.T * X * Inverse(X.T * X) * X.T * u),
    ),
    claim("tr sq", Trace(A) ** 2, "<=", n * Trace(A.T * A)),
    claim("tr AA", Trace(A * A), "<=", Trace(A.T * A)),
    claim(
        "gp var", Trace(u.T * Inverse(S + P) * u), "<=", Trace(u.T * Inverse(S) * u), pd(S), pd(P)
    ),
    claim("frob", Trace((X * w).T * X * w), "<=", Trace(X.T * X) * Trace(w.T * w)),
    claim("logdet tr", log(det(S)), "<=", Trace(S) - n, pd(S)),
    claim(
        "gen cs", Trace(u.T * v) ** 2, "<=", Trace(u.T * S * u) * Trace(v.T * Inverse(S) * v), pd(S)
    ),
    claim("floor", sp.floor(x) + sp.floor(y), "<=", sp.floor(x + y)),
]

# True, but past the prover's rules: these are only tested.
BEYOND = {"asin atan", "popoviciu"}
TRUE = [case for case in CLAIMS if case.name not in BEYOND]
TESTED = [case for case in CLAIMS if case.name in BEYOND]
