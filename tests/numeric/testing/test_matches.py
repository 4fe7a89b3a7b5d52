"""``assert_matches`` accepts right code, and catches and names slips."""

import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from scipy.special import expit, logsumexp
from sympy import Derivative as D
from sympy import Eq, Sum, exp, log

import derive
from numeric.testing import assert_matches, inputs, reals, reference

z, y, r = sp.symbols("z y r", real=True)
d = sp.Symbol("d", positive=True)
N, m = sp.symbols("N m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
X, w, t = map(sp.IndexedBase, "Xwt")
K, v = sp.MatrixSymbol("K", m, m), sp.MatrixSymbol("v", m, 1)
p, softplus = 1 / (1 + exp(-z)), log(1 + exp(z))
huber = sp.Piecewise((r**2 / 2, abs(r) <= d), (d * (abs(r) - d / 2), True))
mse = Sum((Sum(X[i, j] * w[j], (j, 1, m)) - t[i]) ** 2, (i, 1, N)) / N
lse = log(Sum(exp(w[j]), (j, 1, m)))
direction = Sum(w[j] * t[j], (j, 1, m)) / sp.sqrt(Sum(w[j] ** 2, (j, 1, m)))
n = sp.Symbol("n", integer=True, positive=True)


def direction_slope(w, t):
    length = np.linalg.norm(w)
    return t / length - (w @ t) * w / length**3


def entropy_slope(w):
    logs = w - logsumexp(w)
    return np.exp(logs) * (np.exp(logs) @ logs - logs)


whole = sp.Symbol("whole", integer=True)
RIGHT = {
    "terms that cancel at one size": (direction_slope, [w, t], D(direction, w[k])),
    # The line is at a whole number: just beside it, this code does lose its digits.
    "zero on a line": (
        lambda z, whole: 1 / (z + whole) - z / (z + whole) ** 2,
        [z, whole],
        D(z / (z + whole), z),
    ),
    "zero by symmetry": (entropy_slope, w, D(lse - Sum(w[i] * exp(w[i] - lse), (i, 1, m)), w[k])),
    "float32 at tiny inputs": (lambda d: np.float32(d) ** 3 / np.float32(d) ** 2, d, d),
    "tail that rounds to zero": (lambda z: expit(z) * (1 - expit(z)), z, D(p, z)),
    "harmless overflow": (lambda z: 1 / (1 + np.exp(-z)), z, p),
    "ill conditioned": (lambda z, y: z * z - 2 * z * y + y * y, [z, y], (z - y) ** 2),
    "join": (lambda r, d: np.clip(r, -d, d), [r, d], D(huber, r)),
    "free index": (lambda X, w, t: 2 * X.T @ (X @ w - t) / len(t), [X, w, t], D(mse, w[k])),
    "array": (logsumexp, w, lse),
    "flat vector": (lambda v: np.dot(v, v), v, v.T * v),
    "solver": (np.linalg.solve, [K, v], K.inv() * v),
    "plain floats": (math.tanh, z, sp.tanh(z)),
    "float32": (lambda z: np.tanh(z.astype(np.float32)), z, sp.tanh(z)),
    "several results": (lambda z: (z * z, 2 * z, 2.0), z, (z**2, D(z**2, z), D(z**2, z, 2))),
}
WRONG = {
    "1.000001 times": (lambda z: 1e-20 * np.tanh(z) * (1 + 1e-6), z, sp.tanh(z) / 10**20),
    "slip: overflow": (lambda z: np.log(1 + np.exp(z)), z, softplus),
    "OverflowError": (lambda z: math.log(1 + math.exp(z)), z, softplus),
    "wrong sign": (lambda z, y: y - expit(z), [z, y], D(softplus - y * z, z)),
    "sum for a mean": (np.sum, w, Sum(w[j], (j, 1, m)) / m),
    "chain rule: the derivative of z²": (lambda z: np.cos(z**2), z, D(sp.sin(z**2), z)),
    "missing chain rule": (lambda z: np.cos(z**2), z, 2 * z * sp.cos(z**2)),
    "one branch: it takes r²/2": (lambda r, d: r, [r, d], D(huber, r)),
    "one branch: it fails where": (lambda r, d: np.where(abs(r) <= d, r, 0), [r, d], D(huber, r)),
    "0/0": (lambda z: np.sin(z) / z, z, sp.sinc(z)),
    "other entries": (lambda z: z + (z - z[0]) / 10, z, z),
    "fails where m is 33": (lambda w: w[:32].sum(), w, Sum(w[j], (j, 1, m))),
    "a few digits": (lambda z: z + 3.14159 * z**2, z, z + sp.pi * z**2),
    "only at the kink z = 2": (lambda z: z > 2, z, sp.Piecewise((1, z >= 2), (0, True))),
    "returned shape": (lambda K: K.sum(), K, K * sp.OneMatrix(m, 1)),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_code_passes(name):
    assert_matches(*RIGHT[name], examples=20)


@pytest.mark.parametrize("words", WRONG)
def test_the_slip_is_caught_and_named(words):
    with pytest.raises(AssertionError, match=words):
        assert_matches(*WRONG[words])


@pytest.mark.parametrize(
    "slip",
    [
        (lambda z: np.where(z < 2.9999, 2 * z - 6, 0), z, D(sp.Min(z - 3, 0) ** 2, z)),
        (lambda w: logsumexp(w) if w.max() > -90 or len(w) < 2 else w.max(), w, lse),
        (lambda n: min(n, 20), n, n),
        (lambda z, y: max(abs(y) * np.exp(-z) + expit(z), 1e-6), [z, y], abs(y) * exp(-z) + p),
    ],
    ids=["beside a kink", "whole array in a tail", "large integer", "floor where a term is off"],
)
def test_a_slip_in_a_narrow_place_is_caught(slip):
    with pytest.raises(AssertionError):
        assert_matches(*slip, largest=200)


@pytest.mark.parametrize("index", [i, k])
def test_a_hypothesis_on_every_entry_leaves_the_entries_varied(index):
    slope = D(Sum(abs(t[j]) * w[j] ** 2, (j, 1, m)), w[k])
    assert_matches(lambda w, t: 2 * t * w, [w, t], slope, given=[t[index] >= 0], examples=20)
    with pytest.raises(AssertionError):
        assert_matches(lambda w, t: 2 * t[0] * w, [w, t], slope, given=[t[index] >= 0], examples=1)


def test_without_an_absolute_tolerance_the_tails_must_be_accurate():
    with pytest.raises(AssertionError, match="loss of accuracy"):
        assert_matches(lambda z: 1 - expit(z), z, 1 - p, atol=0)
    assert_matches(lambda z: expit(-z), z, 1 - p, atol=0, rtol=1e-13, examples=30)


def test_hypotheses_and_a_derivation_are_used():
    assert_matches(lambda z, y: y * z, [z, y], y**2 * z, given=[Eq(y * (1 - y), 0)], examples=20)
    assert_matches(expit, z, derive.gradient(softplus, z), examples=20)


def test_a_test_that_compares_nothing_does_not_pass():
    with pytest.raises(ValueError, match="no input"):
        assert_matches(np.log, z, log(z), given=[z < 0], examples=5)
    with pytest.raises(ValueError, match="has y"):
        assert_matches(np.log, z, z + y)


@settings(max_examples=25)
@given(
    inputs(
        [K, v, w],
        sp.Trace(v.T * K.inv() * v) + Sum(log(w[j]), (j, 1, N)),
        given=[sp.Q.positive_definite(K), Eq(Sum(w[j], (j, 1, N)), 1)],
    )
)
def test_inputs_fit_the_shapes_and_meet_the_hypotheses(arguments):
    matrix, vector, weights = arguments
    assert vector.shape == (len(matrix), 1)
    assert (matrix == matrix.T).all() and np.linalg.eigvalsh(matrix).min() > 0
    assert weights.min() > 0 and weights.sum() == pytest.approx(1)


def test_reals_reach_zero_and_both_tails():
    seen = []
    given(reals())(lambda x: seen.append(x))()
    assert 0 in seen and min(seen) < -710 and max(seen) > 710
    assert any(0 < abs(x) < 1e-16 for x in seen)


def test_the_reference_is_correctly_rounded_and_nan_where_undefined():
    assert reference(z, D(softplus, z, 2))(40) == pytest.approx(math.exp(-40), rel=1e-15)
    assert np.isnan(reference(z, log(z))(-1))
    with pytest.raises(ValueError, match="cannot be evaluated"):
        reference(n, Sum(sp.sin(k), (k, 1, n)))(10**9)
    assert reference([X, w, t], D(mse, w[k]))([[1, 2]], [1, 1], [0]).tolist() == [6, 12]
