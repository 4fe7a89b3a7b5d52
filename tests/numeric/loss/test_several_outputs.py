"""Losses with several outputs, against mpmath on the formula written out."""

import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal
from sympy import KroneckerDelta, Sum, exp, log, loggamma

import numeric
from numeric import Loss

z, t, weight = map(sp.IndexedBase, ("z", "t", "weight"))
y, j, k, K = sp.symbols("y j k K")
a, b, c = sp.symbols("a b c")
J, EACH = (j, 0, K - 1), (k, 0, K - 1)


def p(index):
    return exp(z[index]) / Sum(exp(z[j]), J)


FOCAL = -((1 - p(y)) ** c) * log(p(y))
SOFTMAXES = {
    "cross-entropy": log(Sum(exp(z[j]), J)) - z[y],
    "differences": log(Sum(exp(z[j] - z[y]), J)),
    "focal": FOCAL,
    "by deltas": -Sum(KroneckerDelta(k, y) * (1 - p(k)) ** c * log(p(k)), EACH),
    "class weights": weight[y] * FOCAL,
    "smoothed": -0.9 * log(p(y)) - 0.1 / K * Sum(log(p(k)), EACH),
    "temperature": log(Sum(exp(z[j] / c), J)) - z[y] / c,
    "Brier": Sum((p(k) - KroneckerDelta(k, y)) ** 2, EACH),
    "z-loss": -log(p(y)) + log(Sum(exp(z[j]), J)) ** 2 / 100,
}
WEIGHTS = [0.5, 2, 1.25]


def truth(formula, symbols, row, digits=60):
    """The value, gradient and Hessian's diagonal at one row of scores."""
    forms = [formula, *(formula.diff(s, order) for order in (1, 2) for s in symbols)]
    with mpmath.workdps(digits):
        found = sp.lambdify(symbols, forms, "mpmath", cse=True)(*map(mpmath.mpf, row))
    found = np.array(found, float)
    return found[0], found[1 : 1 + len(row)], found[1 + len(row) :]


def written_out(formula, values):
    symbols = sp.symbols("z0:3", real=True)
    entries = {z[n]: symbol for n, symbol in enumerate(symbols)}
    entries |= {weight[n]: sp.Rational(value) for n, value in enumerate(WEIGHTS)}
    return formula.subs({K: 3, c: sp.Rational(3, 2), **values}).doit().xreplace(entries), symbols


def bound(formula, target=y):
    loss = Loss(formula, z, target)
    return loss.bind({s: WEIGHTS if s == weight else 1.5 for s in loss.parameters})


@pytest.mark.parametrize("name", SOFTMAXES)
def test_losses_of_a_label_are_right(name):
    scores, labels = np.array([[0.3, -1.2, 2.0], [1, 1, 1], [9, -4, 0.5]]), [1, 0, 0]
    results = bound(SOFTMAXES[name])(scores, labels)
    for row, label in enumerate(labels):
        expected = truth(*written_out(SOFTMAXES[name], {y: label}), scores[row])
        for ours, theirs in zip(results, expected, strict=True):
            assert_allclose(ours[row], theirs, rtol=1e-10, atol=1e-14)


def test_focal_loss_keeps_its_digits_in_every_tail():
    scores = np.array([[50, 0, 1], [0, 50, -3], [-700, 0, 0], [1e6, 1e6 + 40, 1e6], [0, 300, 260]])
    results = bound(FOCAL)(scores, 0)
    for row, at in enumerate(scores):
        expected = truth(*written_out(FOCAL, {y: 0}), at, digits=500)
        for ours, theirs in zip(results, expected, strict=True):
            assert_allclose(ours[row], theirs, rtol=1e-12)


@pytest.mark.parametrize("shape", [(0, 4), (1, 2), (9, 3), (20_003, 10), (11, 30_000)])
def test_any_shape_and_memory_order_give_softmax(shape):
    random = np.random.default_rng(0)
    scores, labels = random.normal(size=shape), random.integers(0, shape[1], shape[0])
    chances = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    picked, powers = labels[:, None] == np.arange(shape[1]), random.uniform(1, 2, shape[0])
    loss = Loss(-c * log(p(y)), z, y)
    for layout in (scores, np.asfortranarray(scores), np.repeat(scores, 2, axis=0)[::2]):
        value, gradient, hessian = loss(layout, labels, c=powers)
        assert_allclose(value, -powers * np.log(chances[picked]))
        assert_allclose(gradient, powers[:, None] * (chances - picked))
        assert_allclose(hessian, powers[:, None] * chances * (1 - chances))


@pytest.mark.parametrize(("first", "slack"), [([0.25, 0.75, 0], 1e-20), ([0, 1, 0], 0)])
def test_targets_may_be_an_array_and_data_may_vary_by_row(first, slack):
    formula = -Sum(t[k] * (1 - p(k)) ** c * log(p(k)), EACH)
    scores, targets = np.array([[0.3, -1.2, 2], [40, 0, 1]]), np.array([first, [1, 0, 0]])
    results = Loss(formula, z, t)(scores, targets, c=[1.5, 1.5])
    for row, at in enumerate(scores):
        whole, symbols = written_out(formula, {})
        whole = whole.xreplace({t[n]: sp.Rational(v) for n, v in enumerate(targets[row])})
        for ours, theirs in zip(results, truth(whole, symbols, at), strict=True):
            assert_allclose(ours[row], theirs, rtol=1e-10, atol=slack)
    squares = Loss(Sum((z[k] - t[k]) ** 2, EACH), z, t)
    assert_array_equal(squares.hessian(scores, targets), np.full((2, 3), 2))


def test_labels_count_as_the_sums_do():
    from_one = Loss(log(Sum(exp(z[j]), (j, 1, 3))) - z[y], z, y)
    assert (from_one.outputs, from_one.first_label) == (3, 1)
    assert_allclose(from_one.gradient([0, 0, 0], 3), [1 / 3, 1 / 3, -2 / 3])
    for label in (0, 4, 1.5, np.nan):
        with pytest.raises(ValueError, match="whole number from 1 to 3"):
            from_one([[0, 0, 0]], [label])


def test_shapes_and_indices_that_disagree_are_refused():
    loss, frame = bound(FOCAL), pd.DataFrame(np.eye(2), index=[1, 0])
    for call, message in [
        (lambda: loss(np.eye(2), [0, 1, 1]), "each of the 2 rows"),
        (lambda: loss(np.eye(2), np.eye(2)), r"y must have the shape \(2,\)"),
        (lambda: loss(frame, pd.Series([0, 1])), "indices"),
        (lambda: loss(np.eye(2), [0, 1], K=3), r"shape \(rows, 3\)"),
        (lambda: bound(weight[y] * FOCAL)(np.eye(2), 0), r"shape \(rows, 3\)"),
        (lambda: numeric.fit(loss, np.eye(2), [0, 1]), "one output"),
        (lambda: Loss(z[0] - z[y], z, y), "how many entries"),
        (lambda: Loss(-log(p(k)), z, y), "no sum runs over the index k"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


size, mean = exp(b), exp(a)
NORMAL = b + (y - a) ** 2 / (2 * exp(2 * b))
NEGATIVE_BINOMIAL = (
    loggamma(size)
    + loggamma(y + 1)
    - loggamma(y + size)
    - size * log(size / (size + mean))
    - y * log(mean / (size + mean))
)


@pytest.mark.parametrize("formula", [NORMAL, NEGATIVE_BINOMIAL], ids=["normal", "counts"])
def test_a_list_of_outputs_is_right(formula):
    scores = np.array([[0.3, -1.2], [2, 1], [1.5, 14], [-30, 0.5]])
    loss = pickle.loads(pickle.dumps(Loss(formula, [a, b], y)))
    for target in (0, 7):
        results = loss(scores, target)
        for row, at in enumerate(scores):
            expected = truth(formula.subs(y, target), [a, b], at)
            for ours, theirs in zip(results, expected, strict=True):
                assert_allclose(ours[row], theirs, rtol=1e-11)
    assert sp.simplify(loss.formulas[1][0] - formula.diff(a)) == 0
    assert "def loss(a, b, y)" in loss.source


def test_an_array_loss_pickles_and_shows_its_work():
    loss = bound(weight[y] * FOCAL)
    scores = np.array([[0.3, -1.2, 2.0]])
    assert_array_equal(pickle.loads(pickle.dumps(loss)).hessian(scores, 1), loss.hessian(scores, 1))
    slope, symbols = written_out(loss.formulas[1], {y: 1, sp.Symbol("k", integer=True): 2})
    at = dict(zip(symbols, scores[0], strict=True))
    assert_allclose(float(slope.subs(at)), loss.gradient(scores, 1)[0, 2])
    assert loss.accuracy()
    assert "log1p" in loss.source
