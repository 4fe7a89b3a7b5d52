"""Sums and matrices, against the ball evaluator and plain NumPy."""

import tracemalloc

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, logsumexp, softmax
from sympy import KroneckerDelta, Piecewise, Product, Sum, exp, log

import derive
from numeric import lambdify
from numeric.testing import inputs, reference

N, m = sp.symbols("N m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
X, Y, W, Z = (sp.IndexedBase(name, real=True) for name in "XYWZ")
b = sp.Symbol("b", real=True)
A, w, v = sp.MatrixSymbol("A", N, m), sp.MatrixSymbol("w", m, 1), sp.MatrixSymbol("v", N, 1)
MSE = Sum((Sum(W[j] * X[i, j], (j, 1, m)) + b - Y[i]) ** 2, (i, 1, N)) / N
GRAM = A.T * A + sp.Identity(m)
FORMULAS = {
    "mean squared error": ([X, Y, W, b], MSE),
    "its gradient": ([X, Y, W, b], sp.Derivative(MSE, W[k])),
    "from zero": ([Y, b], Sum((Y[i] - b) ** 2 + exp(Y[i] - b), (i, 0, N - 1))),
    "lagged": ([Y, Z], Sum(Y[i] * Z[i - 1] + Y[i - 1] * Z[i], (i, 2, N))),
    "triangular": ([Y], Sum(Y[i] * Y[j] * j, (j, 1, i), (i, 1, N))),
    "above the diagonal": ([Y], Sum(abs(Y[i] - Y[j]), (j, i + 1, N), (i, 1, N))),
    "tails": ([Y], Sum(Y[i] * Sum(Y[j], (j, i, N)), (i, 1, N))),
    "reversed": ([Y], Sum(i * Y[N + 1 - i], (i, 1, N))),
    "window": ([Y], Sum(Sum(Y[j], (j, i - 1, i)) ** 2, (i, 2, N))),
    "guarded": ([Y], Sum(Y[i] * Piecewise((Y[i - 1], i > 1), (2, True)), (i, 1, N))),
    "cut below": ([Y, b], Sum(Y[j] * Piecewise((j, j > b), (0, True)), (j, 1, N))),
    "cut above": ([Y], Sum(Piecewise((Y[i] * Y[j], j < i - 1), (0, True)), (j, 1, N), (i, 1, N))),
    "delta": ([Y], Sum(KroneckerDelta(i, j + 1) * Y[i] * Y[j] ** 2, (i, 1, N), (j, 1, N))),
    "constant term": ([Y], Sum(Y[i] + 1, (i, 1, N), (j, 1, 3))),
    "product": ([Y], Product(1 + Y[i] ** 2, (i, 1, N))),
    "log of a product": ([Y], log(Product(exp(-(Y[i] ** 2)) / 3, (i, 1, N)))),
    "diagonal": ([X], Sum(X[i, i] * X[i, j], (i, 1, N), (j, 1, N))),
    "distances": ([X], Sum(exp(-Sum((X[i, j] - X[k, j]) ** 2, (j, 1, m))), (i, 1, N), (k, 1, N))),
    "ridge": ([A, v], GRAM.inv() * A.T * v),
    "weighted": ([A, v], A.T * (sp.DiagMatrix(v) - v * v.T) * A),
    "trace": ([A], sp.Trace(GRAM**-2 * A.T * A)),
    "determinants": ([A], log(sp.Determinant(GRAM)) + sp.Determinant(2 * sp.Identity(m))),
    "entry": ([A, w], Sum(sp.MatMul(A, w)[i, 0] * i, (i, 0, N - 1))),
    "entrywise": ([A, w, v], A.T * sp.HadamardProduct(v, (A * w).applyfunc(sp.tanh))),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_code_agrees_with_the_evaluator(name):
    args, expr = FORMULAS[name]
    function, truth = lambdify(args, expr), reference(args, expr)

    @settings(max_examples=8, derandomize=True, deadline=None)
    @given(inputs(args, expr, largest=3))
    def agrees(values):
        assert_allclose(function(*values), truth(*values), rtol=1e-11, atol=1e-11, strict=True)

    agrees()


def test_a_free_index_is_an_axis_or_an_argument():
    gradient = derive.gradient(Sum(W[j] ** 3, (j, 1, m)), W[k])
    assert_array_equal(lambdify([W], gradient)([1, 2]), [3, 12])
    assert lambdify([W, k], gradient)([1, 2], 1) == 3
    with pytest.raises(ValueError, match=r"reads W at index 0.*from 1 to 2"):
        lambdify([W, k], gradient)([1, 2], 0)
    assert_array_equal(lambdify([Y], Y[k + 1] - Y[k])([1, 4, 9]), [3, 5])
    assert_array_equal(lambdify([Y, W], Y[k] * W[j])([1, 2, 3], [1, 10]), [[1, 2, 3], [10, 20, 30]])


def test_an_index_that_only_a_delta_has_is_an_axis_too():
    pinned = Sum(2 * W[j] * KroneckerDelta(j, k), (j, 1, m))
    assert_array_equal(lambdify([W], pinned)([1, 3]), [2, 6])


def test_an_intercept_may_come_before_a_sum_from_one():
    assert lambdify([W, Z], W[0] + Sum(W[j] * Z[j], (j, 1, m)))([100, 1, 2], [3, 4]) == 111


def test_a_sum_without_terms_is_zero():
    assert_array_equal(lambdify([k], Sum(i, (i, 5, k)))([2, 5, 6]), [0, 5, 11])


def test_a_condition_stays_inside_its_sum():
    huber = Piecewise((W[i] ** 2 / 2, abs(W[i]) <= 1), (abs(W[i]) - sp.S.Half, True))
    assert lambdify([W], Sum(huber, (i, 1, N)) / N)([0, 3]) == 1.25


def test_a_scalar_may_be_an_array_of_settings():
    data, target, strengths = np.arange(6.0).reshape(3, 2), np.ones(3), [[0.1, 1.0, 10.0]]
    path = lambdify([A, v, b], (A.T * A + b * sp.Identity(m)).inv() * A.T * v)
    each = [np.linalg.solve(data.T @ data + s * np.eye(2), data.T @ target) for s in strengths[0]]
    assert_allclose(path(data, target, strengths), np.transpose(each)[:, None], strict=True)


def test_columns_come_back_as_they_were_passed():
    f = lambdify([A, w], [A * w, w.T * w])
    assert [np.shape(r) for r in f(np.ones((3, 2)), np.ones(2))] == [(3,), ()]
    assert [np.shape(r) for r in f(np.ones((3, 2)), np.ones((2, 1)))] == [(3, 1), (1, 1)]


def test_structured_matrices_are_read_entry_by_entry():
    S, square = sp.MatrixSymbol("S", 2, 2), np.array([[2.0, 1.0], [1.0, 3.0]])
    blocks = sp.BlockMatrix([[S, sp.Identity(2)], [sp.ZeroMatrix(2, 2), 2 * S]])
    formulas = [blocks, sp.KroneckerProduct(S, S), S[:1, :], S * sp.ImmutableMatrix([b, 1]), S**0.5]
    block, kronecker, row, column, root = lambdify([S, b], formulas)(square, 5)
    assert_array_equal(block, np.block([[square, np.eye(2)], [0 * square, 2 * square]]))
    assert_array_equal(kronecker, np.kron(square, square))
    assert_array_equal(row, square[:1])
    assert_array_equal(column, [[11], [8]])
    assert_allclose(root @ root, square)


def test_an_inverse_is_a_solve_and_a_log_determinant_does_not_overflow():
    assert "inv" not in lambdify([A, v], GRAM.inv() * A.T * v).source
    assert_allclose(lambdify([A], log(sp.Determinant(A.T * A)))(1e9 * np.eye(40)), 720 * np.log(10))


@pytest.mark.parametrize(
    ("args", "expr"),
    [
        ([A, v], A.T * sp.DiagMatrix(v) * A),
        ([A, v], A.T * sp.DiagMatrix(v).inv() * v),
        ([X, Y], Sum(X[i, k] * Sum(Y[j], (j, 1, i)), (i, 1, N))),
        ([X, Y], sp.Derivative(Sum(X[i, 1] * log(Sum(exp(Y[j]), (j, i, N))), (i, 1, N)), Y[k])),
    ],
)
def test_no_array_is_as_large_as_rows_squared(args, expr):
    function, rows = lambdify(args, expr), 3000
    tracemalloc.start()
    function(np.ones((rows, 2)), np.ones(rows))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * rows


def test_softmax_keeps_its_digits_at_any_scale():
    total, scores = Sum(exp(Z[j]), (j, 1, m)), np.array([1000.0, 950.0, -1000.0])
    assert_allclose(lambdify([Z], exp(Z[k]) / total)(scores), softmax(scores), rtol=1e-14)
    assert_allclose(lambdify([Z], log(total) - Z[k])(scores), [np.exp(-50), 50, 2000], rtol=1e-14)
    hessian = lambdify([Z], derive.hessian(log(total), Z))(scores)
    assert_allclose(hessian[:2, :2], np.exp(-50) * np.array([[1, -1], [-1, 1]]), rtol=1e-14)
    assert lambdify([Z, W], log(Sum(W[j] * exp(Z[j]), (j, 1, m))))(scores, [0, 0, 1]) == -1000


def test_softmax_regression_is_stable_in_both_notations():
    random = np.random.default_rng(0)
    data, weights = random.normal(size=(5, 2)), random.normal(0, 900, (2, 3))
    labels = np.array([0, 2, 1, 1, 0])
    entropy = log(Sum(exp(Z[i, j]), (j, 0, m - 1))) - Z[i, Y[i]]
    loss = lambdify([Z, Y], Sum(entropy, (i, 0, N - 1)))(data @ weights, labels)
    assert_allclose(loss, -log_softmax(data @ weights, 1)[range(5), labels].sum())
    B = sp.MatrixSymbol("B", m, 3)
    totals = ((A * B).applyfunc(exp) * sp.OneMatrix(3, 1)).applyfunc(log)
    gradient = lambdify([A, B], derive.gradient(sp.OneMatrix(1, N) * totals, B))
    assert_allclose(gradient(data, weights), data.T @ softmax(data @ weights, 1))


SPREAD = np.array([[0.5, -1.0, 2.0, 1.5], [900.0, -1000.0, 0.0, 901.0], [-900, -1e3, -2e3, 40]])


@pytest.mark.parametrize("scores", SPREAD, ids=["mild", "high", "low"])
def test_any_sum_of_exponentials_may_stand_in_a_log(scores):
    tails = [logsumexp(scores[start:]) for start in range(4)]
    ranking = Sum(log(Sum(exp(Z[j]), (j, i, N))) - Z[i], (i, 1, N))
    assert_allclose(lambdify([Z], ranking)(scores), sum(tails - scores), rtol=1e-13)
    slopes = sum(np.append(np.zeros(start), softmax(scores[start:])) for start in range(4)) - 1
    gradient = lambdify([Z], sp.Derivative(ranking, Z[k]))
    assert_allclose(gradient(scores), slopes, rtol=1e-12, atol=1e-13)
    at_risk = Sum(Piecewise((exp(Z[j]), Y[j] >= Y[k]), (0, True)), (j, 1, N))
    assert_allclose(lambdify([Z, Y], log(at_risk))(scores, range(4)), tails, rtol=1e-14)
    pairs = log(Sum(exp(Z[i] - Z[j]), (i, 1, N), (j, 1, N)))
    assert_allclose(lambdify([Z], pairs)(scores), logsumexp(scores[:, None] - scores), rtol=1e-14)
    both = log(Sum(exp(Z[i]) + exp(-Z[i]), (i, 1, N)))
    assert_allclose(lambdify([Z], both)(scores), logsumexp([scores, -scores]), rtol=1e-14)


def test_a_small_sum_of_exponentials_is_not_lost_beside_one():
    function = lambdify([Z], log(1 + Sum(exp(Z[j]), (j, 1, m))))
    assert_allclose([function([-50, -50]), function([900, 0])], [2 * np.exp(-50), 900], rtol=1e-14)


def test_a_root_of_a_product_or_determinant_does_not_underflow():
    assert_allclose(lambdify([Y], Product(Y[i], (i, 1, N)) ** (1 / N))([1e-3] * 200), 1e-3)
    assert_allclose(lambdify([A], 1 / sp.sqrt(sp.Determinant(A.T * A)))(np.eye(40) / 1e5), 1e200)


def test_a_missing_value_has_no_sign():
    for step in (sp.sign, sp.Heaviside):
        assert np.isnan(lambdify([Y], Sum(step(Y[i]), (i, 1, N)))([1, np.nan]))


def test_a_term_that_is_left_out_does_not_swamp_the_others():
    others = log(Sum((1 - KroneckerDelta(j, k)) * exp(Z[j]), (j, 1, m)))
    assert_allclose(lambdify([Z], others)([900, 1]), [1, 900], rtol=1e-14)


def test_powers_and_products_in_a_normalising_sum_do_not_underflow():
    sharpened = Y[k] ** b / Sum(Y[j] ** b, (j, 1, m))
    assert_allclose(lambdify([Y, b], sharpened)([0, 1e-3, 2e-3], 200), [0, 2.0**-200, 1], 1e-12)
    assert_array_equal(lambdify([Y, b], sharpened)([0, -1], [0, 3]), [[0.5, 0], [0.5, 1]])
    mixture = log(Sum(W[j] * Product(X[j, i], (i, 1, N)), (j, 1, m)))
    assert_allclose(
        lambdify([W, X], mixture)([1, 2], np.full((2, 900), 0.1)), np.log(3) - 900 * np.log(10)
    )


def test_an_empty_sum_is_zero_even_if_its_terms_are_undefined():
    assert lambdify([Y], Sum(Y[i] / (N - 1), (i, 2, N)))([5]) == 0


def test_a_diagonal_matrix_may_be_rectangular():
    assert_array_equal(lambdify([A], sp.DiagonalMatrix(A))(np.ones((3, 2))), np.eye(3, 2))


def test_a_negative_index_does_not_count_from_the_end():
    with pytest.raises(ValueError, match="do not count from the end"):
        lambdify([Y], Y[0] - Y[-1])
    assert lambdify([Y], Y[-1] + Sum(Y[i], (i, -1, 1)))([1, 10, 100]) == 112
