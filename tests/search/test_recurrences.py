"""A witness under a recurrence is a whole solution of it."""

import pytest
import sympy as sp
from sympy import Derivative, Eq, Sum, sqrt, tanh

from derive import ForAll, Status
from derive.search.hunt import hunt
from derive.terms.claim import state

c, rate = sp.symbols("c rate", real=True)
a = sp.Symbol("a", positive=True)
T = sp.Symbol("T", integer=True, positive=True)
t, i = sp.symbols("t i", integer=True)
s, k = sp.symbols("s k", integer=True, nonnegative=True)
w, v, g = (sp.IndexedBase(name) for name in "wvg")
p = sp.IndexedBase("p", positive=True)
f = sp.Function("f")
momentum = Eq(v[t + 1], c * v[t] + w[t]), Eq(w[t + 1], w[t] - rate * v[t + 1])

# The left side, the relation, a right side that is true, one that is false, and the hypotheses.
PAIRS = {
    "decay": (w[T], "==", c**T * w[0], c ** (T - 1) * w[0], Eq(w[t + 1], c * w[t])),
    "difference": (w[T] - w[0], "==", T * c * a, T * c, Eq((w[t + 1] - w[t]) / a, c)),
    "mean": (
        *(v[T], "==", Sum(g[i], (i, 1, T)) / T, Sum(g[i], (i, 1, T)) / (T + 1)),
        Eq(v[s + 1], v[s] + (g[s + 1] - v[s]) / (s + 1)),
    ),
    "momentum": (
        *(w[k + 2] - w[k + 1] - c * (w[k + 1] - w[k]), "==", -rate * w[k + 1], -rate * w[k]),
        *momentum,
    ),
    "return": (v[0] - g[0], "==", a * g[1] + a**2 * v[2], a * g[1], Eq(v[s], g[s] + a * v[s + 1])),
    "squashed": (abs(w[T]), "<=", abs(w[0]), abs(w[0]) / 2, Eq(w[s + 1], tanh(w[s]))),
    "Heron": (p[T], ">=", sqrt(a), a, Eq(p[s + 1], (p[s] + a / p[s]) / 2)),
    "descent": (
        *((w[1] - w[0]) * Derivative(f(w[0]), w[0]), "<=", 0, -1),
        Eq(w[s + 1], w[s] - a * Derivative(f(w[s]), w[s])),
    ),
    "each weight": (
        *(w[T, k], "==", p[k] ** T * w[0, k], p[k] * w[0, k]),
        Eq(w[s + 1, i], p[i] * w[s, i]),
    ),
    "rising": (w[T] - w[0], ">", 0, T * (w[1] - w[0]) / 2, w[t + 1] > w[t]),
}
# Each is true only because no other first entries extend to a whole solution.
UNEXTENDABLE = {
    "no past": (w[0], ">=", 0, Eq(w[t + 1], w[t] ** 2)),
    "a bounded past": (w[0], "==", 0, Eq(w[t + 1], sp.sin(w[t]) / 2)),
    "a lost past": (w[0], "==", 1, Eq(w[t + 1], c * w[t] + 1), Eq(c, 0)),
    "no positive past": (p[0], ">=", 2, Eq(p[t + 1], p[t] / 2 + 1)),
    "no future": (w[0], ">=", 1, Eq(w[s + 1], sqrt(w[s]) + sp.log(w[s]))),
    "no positive future": (p[0], ">=", 1, Eq(p[s + 1], 2 * p[s] - 1)),
    "a circle": (
        w[0],
        "==",
        -2 * v[0],
        Eq(w[s + 1], v[s + 1] + w[s]),
        Eq(v[s + 1], w[s + 1] + 2 * v[s]),
    ),
    "two rules": (w[0], "==", 0, Eq(w[s + 1], 2 * w[s]), Eq(w[s + 1], 3 * w[s])),
    "a bound": (w[0], "<=", 0, Eq(w[s + 1], 2 * w[s]), w[k] < 10**9),
    "one fixed column": (w[0, 0], "==", 0, Eq(w[t + 1, i], i * w[t, i])),
    "a delay": (w[0], "==", 0, Eq(w[t + 1], w[t] - g[t + 1]), Eq(g[t + 1], w[t])),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_slip_is_refuted_and_the_true_claim_is_not(name):
    lhs, relation, true, false, *given = PAIRS[name]
    assert hunt(state(lhs, false, relation, given)).status is Status.REFUTED
    assert hunt(state(lhs, true, relation, given), 0.02).status is Status.TESTED


@pytest.mark.parametrize("name", UNEXTENDABLE)
def test_first_entries_that_do_not_extend_are_no_witness(name):
    lhs, relation, rhs, *given = UNEXTENDABLE[name]
    assert hunt(state(lhs, rhs, relation, given), 0.02).status is not Status.REFUTED


def test_the_witness_lists_entries_that_meet_the_recurrence():
    witness = hunt(state(w[3], 3 * w[1], "==", [Eq(w[s + 1], 2 * w[s] + 1)])).counterexample
    assert [witness[w[n + 1]] for n in range(3)] == [2 * witness[w[n]] + 1 for n in range(3)]


def test_a_recurrence_is_not_assumed_past_its_range():
    given = [ForAll(t, Eq(w[t + 1], w[t]), (t >= 0) & (t < T))]
    assert hunt(state(w[T + 1], w[0], "==", given)).status is Status.REFUTED
