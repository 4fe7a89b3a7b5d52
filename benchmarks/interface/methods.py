"""Derivatives, steps, convexity, minima and proximal maps."""

from itertools import pairwise

import sympy as sp

import derive
from benchmarks.interface.case import case
from benchmarks.interface.checking import expect

x, y, z, rate = sp.symbols("x y z alpha")


def listed(letter, size, variant):
    return sp.symbols(f"{letter}{variant}_:{size}")


def logistic(size, variant):
    weights, features = listed("w", size, variant), listed("x", size, variant)
    score = sum(w * feature for w, feature in zip(weights, features, strict=True))
    return sp.log(1 + sp.exp(score)) - y * score, weights


def softplus_terms(size, variant):
    return sum(sp.log(1 + sp.exp(1 - a * x)) for a in listed("a", size, variant))


def springs(size, variant):
    points = listed("p", size, variant)
    anchors = sum((p - n - variant) ** 2 for n, p in enumerate(points))
    return anchors + sum((p - q) ** 2 for p, q in pairwise(points)), points


@case("derive.gradient", "a chain of {n} tanh layers", 2)
def layers(size, variant):
    output, weights = x, listed("a", size, variant)
    for a, b in zip(weights, listed("b", size, variant), strict=True):
        output = sp.tanh(a * output + b)
    return lambda: expect("proved", derive.gradient((output - y) ** 2, weights[0]))


@case("derive.gradient", "a linear network of {n} matrices", 3)
def matrix_product(size, variant):
    m = sp.Symbol("m", integer=True, positive=True)
    factors = [sp.MatrixSymbol(f"W{variant}_{n}", m, m) for n in range(size)]
    residual = sp.MatMul(*factors) - sp.MatrixSymbol("Y", m, m)
    loss = sp.Trace(residual.T * residual)
    return lambda: expect("proved", derive.gradient(loss, factors[size // 2]))


@case("derive.hessian", "a logistic loss in {n} weights", 3)
def logistic_hessian(size, variant):
    loss, weights = logistic(size, variant)
    return lambda: expect("proved", derive.hessian(loss, weights))


@case("derive.gradient_step", "a logistic loss in {n} weights", 3)
def descent(size, variant):
    loss, weights = logistic(size, variant)
    return lambda: expect("proved", derive.gradient_step(loss, weights, rate))


@case("derive.newton_step", "a sum of {n} softplus terms", 3)
def newton(size, variant):
    loss = softplus_terms(size, variant)
    return lambda: expect("proved", derive.newton_step(loss, x))


@case("derive.convexity", "a sum of {n} softplus terms", 5)
def convex_sum(size, variant):
    loss = softplus_terms(size, variant)
    return lambda: expect("proved", derive.convexity(loss, x))


@case("derive.minimizer", "a quadratic in {n} variables", 3)
def quadratic(size, variant):
    loss, points = springs(size, variant)
    return lambda: expect("proved", derive.minimizer(loss, points))


@case("derive.prox", "a penalty with {n} kinks", 1)
def kinks(size, variant):
    penalty = sum(sp.Abs(x - n - variant) for n in range(size))
    return lambda: expect("proved", derive.prox(penalty, x, z))
