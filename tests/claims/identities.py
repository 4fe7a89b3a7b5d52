"""True and false equalities from machine learning and statistics. Model-labelled."""

import sympy as sp
from sympy import Derivative as D
from sympy import Determinant as det
from sympy import (
    Eq,
    Inverse,
    KroneckerDelta,
    Max,
    Min,
    Piecewise,
    Product,
    Sum,
    Trace,
    exp,
    log,
    sign,
    sqrt,
)

from derive import Gradient, Hessian
from tests.claims.symbols import *

fit = total(ws[j] * Xs[i, j], j, m)
hat = X * Inverse(X.T * X) * X.T
soft = sign(z) * Max(abs(z) - lam, 0)
variance = total((xs[j] - mean(xs)) ** 2, j) / N
logit = sp.Lambda(t, sigmoid(t))
simplex = Eq(total(ps[i]), 1)

blocks = sp.BlockMatrix([[A, X], [Z.T, R]])
schur = R - Z.T * A.I * X
bordered = sp.BlockMatrix([[A, u], [v.T, sp.Identity(1) * a]])
TRUE = [
    claim(
        "Schur determinant", sp.Determinant(blocks), "==", sp.Determinant(A) * sp.Determinant(schur)
    ),
    claim(
        "bordered determinant",
        sp.Determinant(bordered),
        "==",
        sp.Determinant(A) * (a - sp.Trace(v.T * A.I * u)),
    ),
    claim(
        "corner of a block inverse",
        sp.MatrixSlice(sp.Inverse(blocks), (n, n + m), (n, n + m)),
        "==",
        schur.I,
    ),
    claim("halving rounds up", sp.floor((n - 1) / 2) + 1, "==", sp.ceiling(n / 2)),
    claim("Lambert's equation", sp.LambertW(x) * sp.exp(sp.LambertW(x)), "==", x),
    claim("slope of W", sp.Derivative(sp.LambertW(a), a), "==", 1 / (a + a / sp.LambertW(a))),
    claim("tanh from sigmoid", sp.tanh(x), "==", 2 * sigmoid(2 * x) - 1),
    claim("softplus reflection", log(1 + exp(x)) - log(1 + exp(-x)), "==", x),
    claim(
        "swish slope",
        D(x * sigmoid(b * x), x),
        "==",
        sigmoid(b * x) * (1 + b * x * (1 - sigmoid(b * x))),
    ),
    claim(
        "mish", sp.tanh(log(1 + exp(x))), "==", ((1 + exp(x)) ** 2 - 1) / ((1 + exp(x)) ** 2 + 1)
    ),
    claim(
        "gelu slope",
        D(x * (1 + sp.erf(x / sqrt(2))) / 2, x),
        "==",
        sp.erfc(-x / sqrt(2)) / 2 + x * exp(-(x**2) / 2) / sqrt(2 * sp.pi),
    ),
    claim("logit inverts sigmoid", log(sigmoid(x) / (1 - sigmoid(x))), "==", x),
    claim("Jaakkola's lambda", sp.tanh(x / 2) / (4 * x), "==", (sigmoid(x) - half) / (2 * x)),
    claim("atanh inverts tanh", sp.atanh((exp(2 * x) - 1) / (exp(2 * x) + 1)), "==", x),
    claim("asinh is odd", log(x + sqrt(x**2 + 1)), "==", -log(sqrt(x**2 + 1) - x)),
    claim("half exponent", log(exp(a) - 1), "==", a / 2 + log(2 * sp.sinh(a / 2))),
    claim("Box-Cox slope", D((a**t - 1) / t, t), "==", (t * a**t * log(a) - a**t + 1) / t**2),
    claim(
        "Weibull hazard",
        D(1 - exp(-((a / s) ** p)), a) / exp(-((a / s) ** p)),
        "==",
        p / s * (a / s) ** (p - 1),
    ),
    claim(
        "rotation keeps length",
        (x * sp.cos(t) - y * sp.sin(t)) ** 2 + (x * sp.sin(t) + y * sp.cos(t)) ** 2,
        "==",
        x**2 + y**2,
    ),
    claim("cosine schedule", (1 + sp.cos(sp.pi * t)) / 2, "==", sp.cos(sp.pi * t / 2) ** 2),
    claim("beta recurrence", sp.beta(a + 1, s), "==", sp.beta(a, s) * a / (a + s)),
    claim(
        "Pascal's rule",
        sp.binomial(n + 1, k),
        "==",
        sp.binomial(n, k) + sp.binomial(n, k - 1),
        k <= n,
    ),
    claim("trigamma step", sp.polygamma(1, a + 1), "==", sp.polygamma(1, a) - 1 / a**2),
    claim(
        "product of Gaussians",
        (x - b) ** 2 / a + (x - c) ** 2 / s,
        "==",
        (x - (b * s + c * a) / (a + s)) ** 2 * (1 / a + 1 / s) + (b - c) ** 2 / (a + s),
    ),
    claim("diffusion variance", (sqrt(p) * sqrt(1 - q)) ** 2 + 1 - p, "==", 1 - p * q, q < 1),
    claim("ReLU pair", Max(x, 0) - Max(-x, 0), "==", x),
    claim("soft threshold", soft, "==", Max(z - lam, 0) + Min(z + lam, 0)),
    claim("Moreau decomposition", soft + Max(-lam, Min(lam, z)), "==", z),
    claim("Huber's slope", D(huber(x), x), "==", Max(-d, Min(d, x))),
    claim("Huber by Min", huber(x), "==", Min(abs(x), d) * (abs(x) - Min(abs(x), d) / 2)),
    claim("squared hinge slope", D(Max(0, 1 - y * z) ** 2, z), "==", -2 * y * Max(0, 1 - y * z)),
    claim("ELU slope", D(Piecewise((x, x > 0), (exp(x) - 1, True)), x), "==", exp(Min(x, 0))),
    claim(
        "stable log loss",
        Max(z, 0) - z * y + log(1 + exp(-abs(z))),
        "==",
        -y * log(sigmoid(z)) - (1 - y) * log(1 - sigmoid(z)),
    ),
    claim("stable softplus slope", D(Max(z, 0) + log(1 + exp(-abs(z))), z), "==", sigmoid(z)),
    claim(
        "median of three",
        x + y + z - Max(x, y, z) - Min(x, y, z),
        "==",
        Max(Min(x, y), Min(Max(x, y), z)),
    ),
    claim("cube of a size", D(abs(x) ** 3, x, 2), "==", 6 * abs(x)),
    claim(
        "value at a filled hole",
        sp.Subs(D(Piecewise((1, Eq(x, 0)), ((exp(x) - 1) / x, True)), x), x, 0),
        "==",
        half,
    ),
    claim(
        "labels are idempotent",
        y * log(p) + (1 - y) * log(q),
        "==",
        log(y * p + (1 - y) * q),
        sp.Or(Eq(y, 0), Eq(y, 1)),
    ),
    claim("margins", (y - z) ** 2, "==", (1 - y * z) ** 2, Eq(y**2, 1)),
    claim("deviations cancel", total(xs[i] - mean(xs)), "==", 0),
    claim(
        "covariance shortcut",
        total((xs[i] - mean(xs)) * (ys[i] - mean(ys))),
        "==",
        total(xs[i] * ys[i]) - N * mean(xs) * mean(ys),
    ),
    claim(
        "running mean",
        total(xs[i], i, N + 1) / (N + 1),
        "==",
        mean(xs) + (xs[N + 1] - mean(xs)) / (N + 1),
    ),
    claim(
        "Welford's update",
        total((xs[i] - total(xs[j], j, N + 1) / (N + 1)) ** 2, i, N + 1),
        "==",
        N * variance + N * (xs[N + 1] - mean(xs)) ** 2 / (N + 1),
    ),
    claim(
        "split at a point",
        total(xs[i]),
        "==",
        total(xs[i], i, k) + Sum(xs[i], (i, k + 1, N)),
        k <= N,
    ),
    claim("reversal", total(xs[i] * ys[N + 1 - i]), "==", total(xs[N + 1 - i] * ys[i])),
    claim("cubes", total(i**3), "==", total(i) ** 2),
    claim("telescoping fractions", total(1 / (i * (i + 1))), "==", N / (N + 1)),
    claim(
        "discounted return",
        Sum(p**i * xs[i], (i, 0, T)),
        "==",
        xs[0] + p * Sum(p**i * xs[i + 1], (i, 0, T - 1)),
    ),
    claim(
        "moving average",
        Sum(p ** (T + 1 - i) * xs[i], (i, 1, T + 1)),
        "==",
        p * Sum(p ** (T - i) * xs[i], (i, 1, T)) + xs[T + 1],
    ),
    claim("geometric at any ratio", (1 - x) * Sum(x**i, (i, 0, N - 1)), "==", 1 - x**N),
    claim(
        "arithmetico-geometric",
        total(i * p**i),
        "==",
        p * (1 - (N + 1) * p**N + N * p ** (N + 1)) / (1 - p) ** 2,
    ),
    claim(
        "pairs above the diagonal",
        Sum(xs[i] * xs[j], (j, i + 1, N), (i, 1, N)),
        "==",
        (total(xs[i]) ** 2 - total(xs[i] ** 2)) / 2,
    ),
    claim("cumulative sums", Sum(xs[j], (j, 1, i), (i, 1, N)), "==", total((N - i + 1) * xs[i])),
    claim(
        "Lagrange's identity",
        total(xs[i] ** 2) * total(ys[i] ** 2) - total(xs[i] * ys[i]) ** 2,
        "==",
        Sum((xs[i] * ys[j] - xs[j] * ys[i]) ** 2, (j, 1, i - 1), (i, 1, N)),
    ),
    claim("softmax sums to one", total(softmax(i), i, K), "==", 1),
    claim(
        "softmax Jacobian",
        D(softmax(k), zs[l]),
        "==",
        softmax(k) * (KroneckerDelta(k, l) - softmax(l)),
        k <= K,
        l <= K,
    ),
    claim("log-sum-exp shift", log(total(exp(xs[i]))), "==", c + log(total(exp(xs[i] - c)))),
    claim("entropy slope", D(-total(ps[i] * log(ps[i])), ps[k]), "==", -log(ps[k]) - 1, k <= N),
    claim(
        "logistic Hessian",
        D(total(log(1 + exp(fit)) - ys[i] * fit), ws[k], ws[l]),
        "==",
        total(sigmoid(fit) * (1 - sigmoid(fit)) * Xs[i, k] * Xs[i, l]),
        k <= m,
        l <= m,
    ),
    claim(
        "batch norm",
        D((xs[k] - mean(xs)) / sqrt(variance + s), xs[l]),
        "==",
        (KroneckerDelta(k, l) - 1 / N) / sqrt(variance + s)
        - (xs[k] - mean(xs)) * (xs[l] - mean(xs)) / (N * (variance + s) ** sp.Rational(3, 2)),
        k <= N,
        l <= N,
    ),
    claim(
        "norm slope",
        D(sqrt(total(xs[i] ** 2)), xs[k]),
        "==",
        xs[k] / sqrt(total(xs[i] ** 2)),
        k <= N,
    ),
    claim(
        "p-norm slope",
        D(total(ps[i] ** a) ** (1 / a), ps[k]),
        "==",
        (ps[k] / total(ps[i] ** a) ** (1 / a)) ** (a - 1),
        k <= N,
    ),
    claim("lasso slope", D(total(abs(ws[i])), ws[k]), "==", sign(ws[k]), k <= N),
    claim(
        "mean Huber slope", D(total(huber(xs[i] - b)), b), "==", -total(Max(-d, Min(d, xs[i] - b)))
    ),
    claim(
        "smoothness penalty",
        D(total((xs[i + 1] - xs[i]) ** 2, i, N - 1), xs[k]),
        "==",
        4 * xs[k] - 2 * xs[k - 1] - 2 * xs[k + 1],
        k >= 2,
        k <= N - 1,
    ),
    claim(
        "its boundary",
        D(total((xs[i + 1] - xs[i]) ** 2, i, N - 1), xs[N]),
        "==",
        2 * (xs[N] - xs[N - 1]),
        N >= 2,
    ),
    claim(
        "quadratic form by entries",
        D(Sum(Ws[i, j] * xs[i] * xs[j], (i, 1, N), (j, 1, N)), xs[k]),
        "==",
        total((Ws[k, i] + Ws[i, k]) * xs[i]),
        k <= N,
    ),
    claim(
        "symmetric weights",
        D(Sum(Ws[i, j] * xs[i] * xs[j], (i, 1, N), (j, 1, N)), xs[k]),
        "==",
        2 * total(Ws[k, i] * xs[i]),
        k <= N,
        Eq(Ws[i, j], Ws[j, i]),
    ),
    claim(
        "weighted variance",
        total(ps[i] * (xs[i] - total(ps[j] * xs[j], j)) ** 2),
        "==",
        total(ps[i] * xs[i] ** 2) - total(ps[i] * xs[i]) ** 2,
        simplex,
    ),
    claim(
        "rows that sum to one",
        Sum(Ws[i, j] * xs[i], (i, 1, N), (j, 1, K)),
        "==",
        total(xs[i]),
        Eq(total(Ws[r, j], j, K), 1),
    ),
    claim(
        "mixture responsibility",
        D(log(total(ps[i] * exp(-((x - ws[i]) ** 2) / 2))), ws[k]),
        "==",
        ps[k]
        * exp(-((x - ws[k]) ** 2) / 2)
        * (x - ws[k])
        / total(ps[i] * exp(-((x - ws[i]) ** 2) / 2)),
        k <= N,
    ),
    claim(
        "odds in two ways",
        total(ys[i] / (ps[i] * (1 - ps[i])) - 1 / (1 - ps[i])),
        "==",
        total(ys[i] / ps[i]) - total((1 - ys[i]) / (1 - ps[i])),
    ),
    claim(
        "all but one", total((1 - KroneckerDelta(i, k)) * xs[i]), "==", total(xs[i]) - xs[k], k <= N
    ),
    claim("a power series at zero", sp.Subs(D(Sum(ws[i] * x**i, (i, 0, N)), x), x, 0), "==", ws[1]),
    claim(
        "Poisson likelihood",
        log(Product(lam ** ps[i] * exp(-lam) / sp.factorial(ps[i]), (i, 1, N))),
        "==",
        log(lam) * total(ps[i]) - N * lam - total(sp.loggamma(ps[i] + 1)),
    ),
    claim("factorial", Product(i, (i, 1, N)), "==", sp.factorial(N)),
    claim("rising factorial", Product(a + i, (i, 0, N - 1)), "==", sp.gamma(a + N) / sp.gamma(a)),
    claim(
        "product of any signs",
        Product(xs[i] * ys[i], (i, 1, N + 1)),
        "==",
        Product(xs[i], (i, 1, N)) * Product(ys[i], (i, 1, N + 1)) * xs[N + 1],
    ),
    claim("telescoping product", Product(1 + 1 / i, (i, 1, N)), "==", N + 1),
    claim("hat matrix", hat * hat, "==", hat),
    claim("residuals are orthogonal", X.T * (u - hat * u), "==", sp.ZeroMatrix(m, 1)),
    claim("resolvent", Inverse(A) - Inverse(B), "==", Inverse(A) * (B - A) * Inverse(B)),
    claim(
        "harmonic sum", Inverse(Inverse(S) + Inverse(P)), "==", S * Inverse(S + P) * P, pd(S), pd(P)
    ),
    claim(
        "Kalman gain",
        R * X.T * Inverse(X * R * X.T + S),
        "==",
        Inverse(Inverse(R) + X.T * Inverse(S) * X) * X.T * Inverse(S),
        pd(R),
        pd(S),
    ),
    claim("determinant lemma", det(A + u * v.T), "==", (1 + Trace(v.T * Inverse(A) * u)) * det(A)),
    claim("Sylvester", det(In + X * Z.T), "==", det(Im + Z.T * X)),
    claim(
        "determinant of a low-rank update",
        det(S + X * R * X.T),
        "==",
        det(Inverse(R) + X.T * Inverse(S) * X) * det(R) * det(S),
        pd(R),
        pd(S),
    ),
    claim(
        "leverage",
        Trace(u.T * Inverse(S + u * u.T) * u),
        "==",
        Trace(u.T * Inverse(S) * u) / (1 + Trace(u.T * Inverse(S) * u)),
        pd(S),
    ),
    claim(
        "ridge degrees of freedom",
        Trace(X * Inverse(X.T * X + lam * Im) * X.T),
        "==",
        m - lam * Trace(Inverse(X.T * X + lam * Im)),
    ),
    claim(
        "completing the square",
        (u - Inverse(S) * v).T * S * (u - Inverse(S) * v),
        "==",
        u.T * S * u - 2 * v.T * u + v.T * Inverse(S) * v,
        pd(S),
    ),
    claim(
        "inverse in a trace",
        D(Trace(B * Inverse(A) * C), A),
        "==",
        -(Inverse(A) * C * B * Inverse(A)).T,
    ),
    claim("log det of a Gram matrix", D(log(det(X.T * X)), X), "==", 2 * X * Inverse(X.T * X)),
    claim(
        "Rayleigh quotient",
        Gradient(Trace(u.T * S * u) / Trace(u.T * u), u),
        "==",
        2 * (S * u - Trace(u.T * S * u) / Trace(u.T * u) * u) / Trace(u.T * u),
        sp.Q.symmetric(S),
    ),
    claim(
        "least-squares Hessian", Hessian(Trace((X * w - u).T * (X * w - u)), w), "==", 2 * X.T * X
    ),
    claim(
        "matrix logistic gradient",
        Gradient(
            Trace(
                sp.OneMatrix(1, n) * (X * w).applyfunc(sp.Lambda(t, log(1 + exp(t)))) - u.T * X * w
            ),
            w,
        ),
        "==",
        X.T * ((X * w).applyfunc(logit) - u),
    ),
    claim("Frobenius norm", Trace(X.T * X), "==", Sum(X[i, j] ** 2, (i, 0, n - 1), (j, 0, m - 1))),
    claim(
        "Hadamard in a trace",
        Trace(u.T * sp.HadamardProduct(A, B) * v),
        "==",
        Trace(sp.DiagMatrix(u) * A * sp.DiagMatrix(v) * B.T),
    ),
    claim("orthonormal columns", Trace((X * w).T * (X * w)), "==", Trace(w.T * w), Eq(X.T * X, Im)),
    claim("eigenvector", u.T * A * A * u, "==", lam**2 * u.T * u, Eq(A * u, lam * u)),
    claim("centring matrix", (In - sp.OneMatrix(n, n) / n) ** 2, "==", In - sp.OneMatrix(n, n) / n),
    claim(
        "two by two inverse",
        Inverse(sp.ImmutableMatrix([[1, x], [x, 1]])),
        "==",
        sp.ImmutableMatrix([[1, -x], [-x, 1]]) / (1 - x**2),
    ),
    claim(
        "quotient rule",
        D(f(x) / g(x), x),
        "==",
        (D(f(x), x) * g(x) - f(x) * D(g(x), x)) / g(x) ** 2,
    ),
    claim("score identity", D(f(x), x), "==", f(x) * D(log(f(x)), x)),
    claim("mixed partials", D(f(x, y), x, y), "==", D(f(x, y), y, x)),
    claim("a value is not a function", D(x**2, x), "==", 2, Eq(x, 1)),
]

FALSE = [
    claim("tanh from sigmoid", sp.tanh(x), "==", 2 * sigmoid(x) - 1),
    claim("root of a square", sqrt(x**2 * y**2), "==", x * y),
    claim("power of a square", (x**2) ** y, "==", x ** (2 * y)),
    claim("Huber's slope", D(huber(x), x), "==", Min(d, x)),
    claim("a slope at a smooth join", D(Max(x, 0) - Max(-x, 0), x), "==", sign(x) ** 2),
    claim("a hidden smooth join", D(abs(x) * sign(exp(x) - 1), x), "==", sign(x) ** 2),
    claim(
        "value at a filled hole",
        sp.Subs(D(Piecewise((1, Eq(x, 0)), ((exp(x) - 1) / x, True)), x), x, 0),
        "==",
        0,
    ),
    claim("a value is not a function", D(x**2, x), "==", 0, Eq(x, 1)),
    claim("a constraint is not an identity", D(total(ps[i]), ps[k]), "==", 0, simplex, k <= N),
    claim("an index out of range", D(total(ws[i] ** 2), ws[k]), "==", 2 * ws[k]),
    claim(
        "split beyond the end", total(xs[i]), "==", total(xs[i], i, k) + Sum(xs[i], (i, k + 1, N))
    ),
    claim("a reversed range", Sum(i, (i, k, N)), "==", (N + k) * (N - k + 1) / 2),
    claim(
        "the boundary as an inner point",
        D(total((xs[i + 1] - xs[i]) ** 2, i, N - 1), xs[k]),
        "==",
        4 * xs[k] - 2 * xs[k - 1] - 2 * xs[k + 1],
        k <= N,
    ),
    claim(
        "the boundary of one point",
        D(total((xs[i + 1] - xs[i]) ** 2, i, N - 1), xs[N]),
        "==",
        2 * (xs[N] - xs[N - 1]),
    ),
    claim(
        "softmax off the diagonal",
        D(softmax(k), zs[l]),
        "==",
        -softmax(k) * softmax(l),
        k <= K,
        l <= K,
    ),
    claim(
        "weights that are not symmetric",
        D(Sum(Ws[i, j] * xs[i] * xs[j], (i, 1, N), (j, 1, N)), xs[k]),
        "==",
        2 * total(Ws[k, i] * xs[i]),
        k <= N,
    ),
    claim(
        "pairs with the diagonal",
        Sum(xs[i] * xs[j], (j, i, N), (i, 1, N)),
        "==",
        total(xs[i]) ** 2 / 2,
    ),
    claim(
        "a free index beside a sum",
        total(xs[i]) + xs[i] * total(ys[i]),
        "==",
        total((ys[i] + 1) * xs[i]),
    ),
    claim("resolvent", Inverse(A) - Inverse(B), "==", Inverse(A) * (A - B) * Inverse(B)),
    claim("symmetric matrices commute", (S * P).T, "==", S * P, pd(S), pd(P)),
    claim("orthonormal rows", X * X.T, "==", In, Eq(X.T * X, Im)),
    claim("determinant of a sum", det(A + B), "==", det(A) + det(B)),
    claim("gradient of an unsymmetric form", Gradient(Trace(u.T * A * u), u), "==", 2 * A * u),
    claim(
        "labels between 0 and 1",
        y * log(p) + (1 - y) * log(q),
        "==",
        log(y * p + (1 - y) * q),
        y >= 0,
        y <= 1,
    ),
]
