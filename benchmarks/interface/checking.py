"""Checking claims and chains."""

from functools import reduce

import sympy as sp

import derive
from benchmarks.interface.case import case

x = sp.Symbol("x", real=True)


def expect(status, verdict):
    if verdict.status != status:
        raise RuntimeError(f"expected {status}: {verdict}")


@case("derive.check", "the derivative of a sum of {n} softplus terms", 5)
def true_derivative(size, variant):
    slopes = sp.symbols(f"a{variant}_:{size}", real=True)
    loss = sum(sp.log(1 + sp.exp(a * x)) for a in slopes)
    slope = sum(a / (1 + sp.exp(-a * x)) for a in slopes)
    return lambda: expect("proved", derive.check(sp.Derivative(loss, x), slope))


@case("derive.check", "a slip in the derivative of a sum of {n} softplus terms", 5)
def false_derivative(size, variant):
    slopes = sp.symbols(f"a{variant}_:{size}", real=True)
    loss = sum(sp.log(1 + sp.exp(a * x)) for a in slopes)
    slope = sum(a / (1 + sp.exp(a * x)) for a in slopes)
    return lambda: expect("refuted", derive.check(sp.Derivative(loss, x), slope))


@case("derive.check", "the gradient of a product of {n} matrices", 4)
def matrix_product(size, variant):
    n = sp.Symbol("n", integer=True, positive=True)
    first, *others = (sp.MatrixSymbol(f"W{variant}_{k}", n, n) for k in range(size))
    trace, gradient = sp.Trace(sp.MatMul(first, *others)), sp.MatMul(*others).T
    return lambda: expect("proved", derive.check(derive.Gradient(trace, first), gradient))


@case("derive.check", "an inequality in {n} exponentials", 3)
def inequality(size, variant):
    terms = sp.symbols(f"z{variant}_:{size}", real=True)
    return lambda: expect("proved", derive.check(sum(map(sp.exp, terms)), size + sum(terms), ">="))


@case("derive.chain", "{n} steps about a sum", 5)
def long_chain(size, variant):
    i, n = sp.symbols("i n", integer=True, positive=True)
    y = sp.IndexedBase(f"y{variant}", real=True)

    def about(c):
        squares, total = (sp.Sum((y[i] - c) ** k, (i, 1, n)) for k in (2, 1))
        return squares + 2 * (c - x) * total + n * (c - x) ** 2

    lines = [about(c) for c in range(size + 1)]
    return lambda: expect("proved", reduce(derive.Derivation.eq, lines[1:], derive.chain(lines[0])))


@case("derive.substitute", "a formula of {n} sums that would capture an index", 5)
def substitution(size, variant):
    i, n = sp.symbols("i n", integer=True, positive=True)
    y = sp.IndexedBase(f"y{variant}", real=True)
    formula = sum(sp.Sum((y[i] - x) ** k, (i, 1, n)) for k in range(1, size + 1))
    return lambda: derive.substitute(formula, {x: y[i]})
