"""The evaluator's values, against mpmath, NumPy and results that are known in closed form."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import arb, ctx, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Derivative, Eq, Piecewise, Q, Sum, exp, log, sqrt

from derive import ForAll, Gradient, Hessian, Semidefinite
from derive.evaluator import OutOfReach, Undecided, Undefined, evaluate
from derive.evaluator.arrays import Array

x, y, u = sp.symbols("x y u", real=True)
N, n, k, l = sp.symbols("N n k l", integer=True, positive=True)
i = sp.Symbol("i", integer=True)
w, f = sp.IndexedBase("w"), sp.Function("f")
A, B, v = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n), sp.MatrixSymbol("v", n, 1)
SMOOTH = """exp log sin cos tan cot sec csc sinc asin acos atan acot sinh cosh tanh coth sech csch
asinh atanh erf erfc erfi erfinv Ei gamma loggamma digamma factorial harmonic LambertW""".split()  # noqa: SIM905
FORMULAS = [getattr(sp, name)(x) for name in SMOOTH] + [
    sp.acosh(1 + x),
    sp.polygamma(2, x),
    sp.beta(x, 1 + x),
    sp.binomial(x, 3),
    sp.binomial(3, x),
    sp.uppergamma(sp.Rational(4, 3), x),
    sp.atan2(x, -1 - x),
    sp.RisingFactorial(x, x),
    x**x,
    sp.besseli(1, x),
    sp.besselk(sp.Rational(5, 3), x),
    sp.polylog(2, -x),
    sp.betainc(2, sp.Rational(1, 3), x / 2, x),
]


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
def test_values_and_derivatives_agree_with_mpmath(formula):
    function = sp.lambdify(x, formula, "mpmath")
    with mpmath.workdps(40):
        for order in range(4):
            true = float(mpmath.diff(function, mpmath.mpf(3) / 8, order))
            node = Derivative(formula, (x, order), evaluate=False)
            assert float(evaluate(node, {x: 0.375})) == pytest.approx(true, rel=1e-13, abs=1e-25)


def test_precision_rises_until_cancellation_is_overcome():
    value = evaluate(log(1 + exp(x)) - x, {x: 500})
    with ctx.workprec(2000):
        assert value.overlaps(arb(-500).exp().log1p())
    assert value.rel_accuracy_bits() >= 64


@pytest.mark.parametrize(
    ("term", "at", "value"),
    [
        (x**y, (0, 0), 1),
        (x**y, (-2, 3), -8),
        (x**y, (Fraction(8, 27), Fraction(2, 3)), fmpq(4, 9)),
        (Sum(i, (i, x, y)), (5, 2), 0),
        (sp.Product(i, (i, x, y)), (5, 2), 1),
        (Piecewise((log(x), x > 0), (y, True)), (-1, 7), 7),
        (sp.Mod(x, y) + sp.floor(x / y) + sp.Heaviside(x + 7), (-7, 2), fmpq(-5, 2)),
        (Derivative(x * abs(x), x), (0, 0), 0),
        (Derivative(sqrt(x**4), x, 2), (0, 0), 2),
        (Derivative(abs(x) ** sp.Rational(3, 2), x), (0, 0), 0),
        (Derivative(Piecewise((1, Eq(x, 0)), ((exp(x) - 1) / x, True)), x), (0, 0), fmpq(1, 2)),
        (Derivative(sp.Max(x, 0) + log(1 + exp(-abs(x))), x), (0, 0), fmpq(1, 2)),
        (Derivative(x**3 * y**2, x, y, x), (2, 3), 72),
    ],
    ids=str,
)
def test_conventions_and_smooth_joins_have_exact_values(term, at, value):
    assert evaluate(term, dict(zip((x, y), at, strict=True))) == value


@pytest.mark.parametrize(
    "term",
    [
        1 / x,
        x * log(x),
        (x - 1) ** sp.Rational(1, 3),
        sp.gamma(x - 2),
        Piecewise((1, x > 0)),
        Derivative(abs(x), x),
        Derivative(x * abs(x), x, 2),
        Derivative(sp.floor(x), x),
        Derivative(sqrt(x), x),
        Derivative(Piecewise((1, Eq(x, 0)), (x, True)), x),
    ],
    ids=str,
)
def test_a_term_without_a_value_is_certainly_undefined(term):
    with pytest.raises(Undefined):
        evaluate(term, {x: 0})


@pytest.mark.parametrize(
    "term",
    [
        x**x**x**x**x,
        Sum(1 / (i + x), (i, 1, 10**15)),
        Derivative(exp(x), (x, 10**6)),
        sp.Integral(x, x),
        sp.besselj(1, x),
    ],
    ids=str,
)
def test_a_term_out_of_reach_is_undecided_and_not_undefined(term):
    with pytest.raises((Undecided, OutOfReach)):
        evaluate(term, {x: 9})


def test_a_bound_index_is_not_the_free_one_of_the_same_name():
    point = {N: 3, k: 2, l: 2, w: {(1,): 1, (2,): 5, (3,): 7}}
    assert evaluate(Derivative(Sum(w[k] ** 2, (k, 1, N)), w[k]), point) == 10
    assert evaluate(Derivative(w[k] * w[l], w[k]), point) == 10
    assert evaluate(Derivative(w[k] * w[l], w[k]), point | {l: 3}) == 7


def test_undefined_functions_take_the_chain_rule():
    point = {x: 2, f: sp.Lambda(u, u**3)}
    assert evaluate(f(x**2).diff(x), point) == 192
    assert evaluate(sp.exp(f(x)).diff(f(x)) / sp.exp(8), point).overlaps(arb(1))


@settings(max_examples=8)
@given(st.sampled_from((1, 2, 3, 6)), st.integers(0, 99))
def test_matrix_expressions_agree_with_numpy(size, seed):
    a, b, c = np.random.default_rng(seed).integers(-4, 5, (3, size, size)) / 4
    a, c = a + 7 * np.eye(size), c[:, :1]
    inverse = np.linalg.inv(a)
    pairs = [
        (A**-2 * B.T, inverse @ inverse @ b.T),
        (sp.HadamardProduct(A, B) + sp.DiagMatrix(v), a * b + np.diagflat(c)),
        (A * (B * v).applyfunc(sp.tanh), a @ np.tanh(b @ c)),
        (B.applyfunc(sp.exp) * A, np.exp(b) @ a),
        (sp.KroneckerProduct(v, B), np.kron(c, b)),
        (sp.BlockMatrix([[A, v]]), np.hstack([a, c])),
        (Gradient(log(sp.Determinant(A)), A), inverse.T),
        (Derivative(sp.Trace(A.inv() * B), A), -(inverse @ b @ inverse).T),
        (Hessian(sp.Trace(v.T * B * v), v), b + b.T),
    ]
    for term, expected in pairs:
        value = evaluate(term, {n: size, A: a, B: b, v: c})
        np.testing.assert_allclose(value.map(float).rows, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("rows", "definite", "semidefinite"),
    [
        ([[2, 1], [1, 2]], True, True),
        ([[1, 1], [1, 1]], False, True),
        ([[0, 0], [0, -1]], False, False),
        ([[-1, 0], [0, -1]], False, False),
        ([[2, 1], [0, 2]], False, False),
    ],
)
def test_definiteness_includes_symmetry(rows, definite, semidefinite):
    assert evaluate(Q.positive_definite(A), {n: 2, A: rows}) is definite
    assert evaluate(Semidefinite(A), {n: 2, A: rows}) is semidefinite


def test_a_root_of_a_matrix_is_the_positive_one():
    root = evaluate(A ** sp.Rational(1, 2), {n: 2, A: [[5, 7], [7, 10]]})
    np.testing.assert_allclose(root.map(float).rows, np.array([[6, 7], [7, 11]]) / np.sqrt(17))


def test_a_hypothesis_on_all_reals_is_true_only_if_the_line_is_covered():
    positive = ForAll(u, f(u) > 0)
    assert evaluate(positive, {f: sp.Lambda(x, exp(-(x**2)))}) is True
    assert evaluate(positive, {f: sp.Lambda(x, x * (x + 1) + 1)}) is True
    assert evaluate(positive, {f: sp.Lambda(x, 5 - x)}) is False
    with pytest.raises((Undecided, OutOfReach)):
        evaluate(positive, {f: sp.Lambda(x, (3 * x - 10**30) ** 2)})


def test_a_hypothesis_on_all_indices_covers_the_unlisted_entries():
    listed = {(1,): fmpq(1), (2,): fmpq(3)}
    assert evaluate(ForAll(i, w[i] > 0), {w: Array(listed, fmpq(1))}) is True
    assert evaluate(ForAll(i, w[i] <= w[i + 1]), {w: Array(listed, fmpq(1))}) is False
    assert evaluate(ForAll(i, w[i] > 0, (i >= 1) & (i <= 2)), {w: Array(listed, fmpq(0))}) is True
    with pytest.raises(Undecided):
        evaluate(ForAll(i, w[i] > 0), {w: Array(listed, fmpq(0))})


def test_a_delta_is_zero_outside_its_range():
    row, column = sp.symbols("row column", integer=True)
    delta = sp.KroneckerDelta(row, column, (1, 3))
    values = [evaluate(delta, {row: place, column: place}) for place in range(5)]
    assert values == [0, 1, 1, 1, 0]
