import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import derive

x, y, z, a = sp.symbols("x y z a")
N, m = sp.symbols("N m", integer=True, positive=True)
i, j = sp.symbols("i j", integer=True)
ws, xs, ys = (sp.IndexedBase(name) for name in "wxy")
w, A = sp.MatrixSymbol("w", m, 1), sp.MatrixSymbol("A", m, m)
score = sp.Sum(ws[j] * xs[i, j], (j, 1, m))
sigmoid = 1 / (1 + sp.exp(-z))
v, ones = sp.MatrixSymbol("v", m, 1), sp.OneMatrix(1, m)
hinges = (A * w).applyfunc(sp.Lambda(z, sp.Max(0, 1 - z)))


def normal(u):
    return (1 + sp.erf(u / sp.sqrt(2))) / 2


CONVEX = [
    (x**4 - x, x, []),
    (x * sp.log(x), x, []),
    (1 / x**2, x, [x > 0]),
    (-sp.sqrt(x), x, []),
    (sp.Abs(x) ** sp.Rational(3, 2), x, []),
    (x**3 - 3 * x**2, x, [x >= 1]),
    (sp.Max(0, 1 - y * z) ** 2, z, []),
    (sp.Piecewise((x**2, x < 1), (3 * x - 2, True)), x, []),
    (sp.Max(x, 0) + sp.log(1 + sp.exp(-sp.Abs(x))), x, []),
    (-y * sp.log(sigmoid) - (1 - y) * sp.log(1 - sigmoid), z, []),
    (x**2 + x * y + y**2, [x, y], []),
    (x**2 / y, [x, y], [y > 0]),
    (sp.log(sp.exp(x) + sp.exp(y)), [x, y], []),
    (sp.sqrt(x**2 + y**2), [x, y], []),
    (sp.Sum(sp.Max(0, 1 - ys[i] * score), (i, 1, N)), ws, []),
    (sp.Sum(ws[j] * sp.log(ws[j]), (j, 1, m)), ws, []),
    (w.T * A * w, w, [sp.Q.positive_definite(A)]),
    (-sp.log(sp.Determinant(A)), A, [sp.Q.positive_definite(A)]),
    (ones * hinges + w.T * w, w, []),
    (-sp.log(normal(z)) - sp.log(1 - normal(z)), z, []),
    (-sp.log(normal(y - z) - normal(x - z)), z, [x < y]),
]
NOT_CONVEX = [
    (sp.Piecewise((0, sp.Eq(x, 0)), (1, True)), x, []),
    (sp.Piecewise((1, x < 0), (0, True)), x, []),
    (sp.Piecewise((x**2, x < 1), (1, True)), x, []),
    (sp.Piecewise((x, x < 1), (1, True)), x, []),
    (sp.sin(x), x, [x >= 7, x <= 9]),
    (1 / x**2, x, []),
    (sp.sqrt(sp.Abs(x)), x, []),
    (a * x**2, x, []),
    (sp.log(1 + x**2), x, []),
    (-((1 - sigmoid) ** 2) * sp.log(sigmoid), z, []),
    ((sp.Abs(x) - 1) ** 2, x, []),
    (x * y, [x, y], []),
    (x**2 * y**2, [x, y], []),
    (w.T * A * w, w, []),
    (sp.Sum(ys[j] * ws[j] ** 2, (j, 1, m)), ws, []),
    (v.T * hinges, w, []),
    # None of these is the whole mass of a log-concave density on an interval.
    (-sp.log(2 + sp.erf(z)), z, []),
    (-sp.log(1 + sp.erf(z**3)), z, []),
    (-sp.log(sp.pi / 2 + sp.atan(z)), z, []),
    (-sp.log(sp.atan(z + 1) - sp.atan(z)), z, []),
    (-sp.log(2 * normal(z + 1) - normal(z)), z, []),
]


@pytest.mark.parametrize(("expr", "wrt", "facts"), CONVEX, ids=str)
def test_convex_functions_are_proved(expr, wrt, facts):
    derivation = derive.convexity(expr, wrt, given=facts)
    assert derivation.status == "proved", derivation.first_failure
    assert derivation.result is sp.true


@pytest.mark.parametrize(("expr", "wrt", "facts"), NOT_CONVEX, ids=str)
def test_other_functions_get_a_witness(expr, wrt, facts):
    derivation = derive.convexity(expr, wrt, given=facts)
    assert derivation.status == "refuted"
    assert derivation.counterexample.lhs > derivation.counterexample.rhs


@settings(max_examples=10, deadline=None)
@given(
    bends=st.tuples(*[st.integers(-1, 2)] * 2),
    kink=st.integers(-1, 2),
    jump=st.sampled_from([0, 0, 0, 1, -1]),
)
def test_the_verdict_on_two_parabolas_is_the_exact_one(bends, kink, jump):
    u = x - 2
    expr = sp.Piecewise((bends[0] * u**2, x < 2), (bends[1] * u**2 + kink * u + jump, True))
    derivation = derive.convexity(expr, x)
    convex = min(*bends, kink) >= 0 and jump == 0
    assert derivation.status == ("proved" if convex else "refuted")
    if not convex:
        p, q = derivation.counterexample.values()
        assert expr.subs(x, (p + q) / 2) > (expr.subs(x, p) + expr.subs(x, q)) / 2


def test_the_domain_of_definition_is_a_condition():
    assert derive.convexity(-sp.log(x), x).conditions == (x > 0,)
