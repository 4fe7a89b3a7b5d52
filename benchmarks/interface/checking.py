"""Checking claims and chains."""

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
