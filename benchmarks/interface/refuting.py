"""Checking claims that are false, and true ones that the prover cannot prove."""

import sympy as sp

import derive
from benchmarks.interface.case import case
from benchmarks.interface.checking import expect

n = sp.Symbol("n", integer=True, positive=True)


@case("derive.check", "a slip in the slope of a network {n} layers deep", 2)
def deep_slip(size, variant):
    x, w, b = sp.symbols(f"x{variant} w{variant} b{variant}", real=True)
    layer = x
    for _ in range(size):
        layer = sp.tanh(w * layer + b)
    slip = w**size * (1 - layer**2)
    return lambda: expect("refuted", derive.check(sp.Derivative(layer, x), slip))


@case("derive.check", "a slip in the gradient of a product of {n} matrices", 4)
def matrix_slip(size, variant):
    first, *others = (sp.MatrixSymbol(f"A{variant}_{k}", n, n) for k in range(size))
    gradient = derive.Gradient(sp.Trace(sp.MatMul(first, *others)), first)
    return lambda: expect("refuted", derive.check(gradient, sp.MatMul(*others)))


@case("derive.check", "a slip in the gradient of a layer with {n} inputs and outputs", 6)
def layer_slip(size, variant):
    W = sp.MatrixSymbol(f"W{variant}", size, size)
    x, y = (sp.MatrixSymbol(f"{name}{variant}", size, 1) for name in "xy")
    gradient = derive.Gradient(sp.Trace((W * x - y).T * (W * x - y)), W)
    return lambda: expect("refuted", derive.check(gradient, (W * x - y) * x.T))


@case("derive.check", "a slip in step {n} of a moving average", 5)
def recurrence_slip(size, variant):
    t, rate = sp.Symbol("t", integer=True), sp.Symbol(f"beta{variant}", positive=True)
    m = sp.IndexedBase(f"m{variant}")
    given = [sp.Eq(m[t + 1], rate * m[t] + 1 - rate), sp.Eq(m[0], 0)]
    return lambda: expect("refuted", derive.check(m[size], 1 - rate ** (size + 1), given=given))


@case("derive.check", "a true bound on a sum of {n} terms, which is only tested", 3)
def unproved_bound(size, variant):
    xs = sp.symbols(f"x{variant}_:{size}", real=True)
    pairs = zip(xs, xs[1:] + xs[:1], strict=True)
    total = sum(sp.sin(a * b) * sp.exp(-(a**2) - b**2) for a, b in pairs)
    return lambda: expect("tested", derive.check(total, sp.Rational(size, 5), "<="))
