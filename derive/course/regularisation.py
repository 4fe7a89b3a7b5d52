"""Penalties: the L0, L1 and L2 measures of size, ridge regression, and thresholding."""

import sympy as sp

from derive.conclusion import Goal, Named
from derive.course.entry import entry
from derive.course.linear_model import N, i, j, m, squared_error, w, weights
from derive.derivation import Derivation, chain, stating
from derive.methods.convexity import convexity
from derive.methods.minimizer import minimizer
from derive.methods.prox import prox
from derive.terms.binding import fold
from derive.terms.optimum import ArgMin

x, z, c, size = sp.symbols("x z c s", real=True)
strength = sp.Symbol("lambda", positive=True)
v = sp.IndexedBase("v", real=True)


def _l1(entry: sp.Expr) -> sp.Expr:
    return sp.Sum(sp.Abs(entry), (j, 1, m))


def _l2(entry: sp.Expr) -> sp.Expr:
    return sp.sqrt(sp.Sum(entry**2, (j, 1, m)))


def _nonzero(entry: sp.Expr) -> sp.Expr:
    return sp.Piecewise((0, sp.Eq(entry, 0)), (1, True))


@entry("l1-norm", "L1 is a norm")
def l1_norm() -> Derivation:
    termwise = sp.Sum(sp.Abs(v[j]) + sp.Abs(w[j]), (j, 1, m))
    steps = (
        Derivation()
        .then(_l1(c * w[j]), "It scales with the vector")
        .eq(sp.Abs(c) * _l1(w[j]))
        .then(_l1(v[j] + w[j]), "The triangle inequality")
        .le(termwise, "in each entry")
        .eq(_l1(v[j]) + _l1(w[j]))
        .then(_l1(w[j]), "Only the zero vector has size 0", case=[i >= 1, i <= m])
        .ge(sp.Abs(w[i]), "the sum is at least any one of its terms")
    )
    return stating(steps, Named(size, Goal(_l1(c * w[j]), "==", sp.Abs(c) * size)), _l1(w[j]))


@entry("l2-norm", "L2 is a norm")
def l2_norm() -> Derivation:
    a, b = _l2(v[j]), _l2(w[j])
    inner = sp.Sum(v[j] * w[j], (j, 1, m))
    steps = (
        Derivation()
        .then(_l2(c * w[j]), "It scales with the vector")
        .eq(sp.Abs(c) * b)
        .then(_l2(v[j] + w[j]) ** 2, "The triangle inequality, squared")
        .eq(a**2 + 2 * inner + b**2, "multiply out")
        .le(a**2 + 2 * a * b + b**2, "the Cauchy–Schwarz inequality")
        .eq((a + b) ** 2)
        .then(b**2, "Only the zero vector has size 0", case=[i >= 1, i <= m])
        .ge(w[i] ** 2, "the sum is at least any one of its terms")
    )
    return stating(steps, Named(size, Goal(_l2(c * w[j]), "==", sp.Abs(c) * size)), b)


@entry("l0-not-a-norm", "L0 is not a norm")
def l0_not_a_norm() -> Derivation:
    count = sp.Function("n", real=True)
    total = fold(sp.Sum, count(w[j]), [(j, 1, m)])
    return (
        Derivation()
        .define({count(x): _nonzero(x)})
        .then(fold(sp.Sum, count(2 * w[j]), [(j, 1, m)]), "Doubling a vector changes nothing")
        .eq(total, "the same entries are not 0")
        .then(count(2), "A norm would double: a witness with one entry")
        .step("!=", 2 * count(1), "1 against 2")
        .then(count(1), "It is not convex either")
        .gt((count(0) + count(2)) / 2, "the graph is above its chord")
        .conclude(total)
    )


@entry("ridge", "Ridge regression in closed form")
def ridge() -> Derivation:
    return minimizer(squared_error + strength * weights.T * weights, weights)


@entry("lasso-convex", "The lasso's objective is convex")
def lasso_convex() -> Derivation:
    features, y = sp.IndexedBase("x", real=True), sp.IndexedBase("y", real=True)
    residual = sp.Sum(w[j] * features[i, j], (j, 1, m)) - y[i]
    return convexity(sp.Sum(residual**2, (i, 1, N)) / N + strength * _l1(w[j]), w)


@entry("l2-shrinks", "L2 shrinks a weight and never removes it")
def l2_shrinks() -> Derivation:
    derived = prox(strength * x**2 / 2, x, z)
    never_zero = derived.then(derived.result, case=[sp.Ne(z, 0)]).step("!=", 0)
    return never_zero.conclude(derived.result)


@entry("soft-threshold", "L1 gives soft thresholding")
def soft_threshold() -> Derivation:
    derived = prox(strength * sp.Abs(x), x, z)
    short = sp.sign(z) * sp.Max(sp.Abs(z) - strength, 0)
    return derived.then(derived.result, "In one formula").eq(short)


@entry("hard-threshold", "L0 gives hard thresholding")
def hard_threshold() -> Derivation:
    derived = prox(strength * _nonzero(x), x, z)
    short = sp.Piecewise((z, z**2 > 2 * strength), (0, True))
    return derived.then(derived.result, "In one formula").eq(short)


@entry("elastic-net", "The elastic net thresholds and then shrinks")
def elastic_net() -> Derivation:
    mu = sp.Symbol("mu", positive=True)
    return prox(strength * sp.Abs(x) + mu * x**2 / 2, x, z)


@entry("l1-zeros", "Why L1 gives zeros")
def l1_zeros() -> Derivation:
    g, h = sp.Symbol("g", real=True), sp.Symbol("h", positive=True)
    change = g * x + h * x**2 / 2 + strength * sp.Abs(x)
    return (
        chain(change, given=[sp.Abs(g) <= strength])
        .ge(g * x + strength * sp.Abs(x), "the curvature only adds")
        .ge((strength - sp.Abs(g)) * sp.Abs(x), "the loss falls by at most |g| for each unit moved")
        .ge(0, "and the penalty rises by λ")
        .then(ArgMin(change, x))
        .eq(sp.FiniteSet(0), "so the weight stays at exactly 0")
    )
