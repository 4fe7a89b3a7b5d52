"""A hint names the slip, and only when the corrected claim is proved."""

import pytest
import sympy as sp
from sympy import Derivative, Sum, Trace, exp

from derive import check
from derive.search.hints import hint
from derive.terms.claim import state

x, y = sp.symbols("x y", real=True)
N, n = sp.symbols("N n", integer=True, positive=True)
i, u = sp.Symbol("i", integer=True), sp.IndexedBase("u")
A, B = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n)
total = Sum(u[i], (i, 1, N))


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs", "words"),
    [
        (Derivative((x - y) ** 2, x), "==", x - y, "the left side is 2 times the right"),
        (Derivative(exp(-x), x), "==", exp(-x), "off by a sign"),
        (Derivative(x * total / N, x), "==", total, "the right side is N times the left"),
        (Derivative(Trace(A * B), A), "==", B, "transpose"),
        ((x - y) ** 2, "==", x**2 + 2 * x * y + y**2, "2xy on the right has the wrong sign"),
        ((x + 1) ** 2, "==", x * (x + 2), "the right plus 1"),
        (exp(x), "<=", 1 + x, "goes the other way"),
        (x**2 + y**2, ">", 2 * x * y, "holds with ≥"),
        (abs(x), "==", x, "holds where x > 0"),
        (Trace(A * B), "==", Trace(A.T * B), "A is symmetric"),
    ],
    ids=str,
)
def test_the_slip_is_named(lhs, relation, rhs, words):
    assert words in check(lhs, rhs, relation).hint


def test_values_alone_give_no_hint():
    assert hint(state(2 * x, x), lambda claim: False) is None
