"""The hunt refutes false claims with sound, small witnesses, and never a true one."""

import pytest
import sympy as sp
from sympy import Derivative as D
from sympy import Eq, Integral, Limit, Piecewise, Q, Rational, Sum, Trace, exp, log, oo, sqrt

from derive import ForAll, Gradient, Semidefinite, Status
from derive.evaluator import evaluate
from derive.search.hunt import hunt
from derive.search.points import find_point
from derive.terms.claim import state

x, y, t, c = sp.symbols("x y t c", real=True)
a, L = sp.symbols("a L", positive=True)
N, n, m = sp.symbols("N n m", integer=True, positive=True)
i = sp.Symbol("i", integer=True)
u, v, p = sp.IndexedBase("u"), sp.IndexedBase("v"), sp.IndexedBase("p", positive=True)
f = sp.Function("f")
A, B, X = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n), sp.MatrixSymbol("X", n, m)
w, z = sp.MatrixSymbol("w", m, 1), sp.MatrixSymbol("z", n, 1)
sigmoid = 1 / (1 + exp(-x))
step = f(x - D(f(x), x) / L) - f(x)
many = sp.symbols("v:30", real=True)
squares = sum(value**2 for value in many)
tiny = Rational(1, 10**12)


def total(term):
    return Sum(term, (i, 1, N))


def indicator(condition):
    return Piecewise((1, condition), (0, True))


# The left side, the relation, a right side that is true, one that is false, and the hypotheses.
PAIRS = {
    "thin dip": ((x - Rational(17, 13)) ** 2 + (y - 3 * x) ** 2, ">=", 0, tiny),
    "dip at an irrational": (exp(x) - 3 * x, ">=", 3 - 3 * log(3), 3 - 3 * log(3) + tiny),
    "crossing": (log(sum(map(exp, many)) / 30), "<=", sum(many) / 30 + squares, squares),
    "narrow window": (indicator((x > 37) & (x < Rational(37001, 1000))), "<=", 1, 0),
    "one size": (indicator(Eq(N, 77)), "<=", 1, 0),
    "large size": (total(abs(u[i])), "<=", sqrt(N * total(u[i] ** 2)), 6 * sqrt(total(u[i] ** 2))),
    "huge integer": (log(N), "<=", N, 40),
    "tiny difference": (sp.sin(x) ** 2, "==", 1 - sp.cos(x) ** 2, sp.sin(x) ** 2 + exp(-900)),
    "join": (D(sp.Max(x, 0) + log(1 + exp(-abs(x))), x), "==", sigmoid, sigmoid * sp.sign(x) ** 2),
    "labels": (total(v[i] ** 2), "==", N, total(v[i]), Eq(v[i] ** 2, 1)),
    "simplex": (total(p[i] ** 2), ">=", 1 / N, 1 / (N + 1) + 1 / N**3, Eq(total(p[i]), 1)),
    "standardised": (
        *(total((u[i] - c) ** 2), "==", N + N * c**2, N + c**2),
        *(Eq(total(u[i]), 0), Eq(total(u[i] ** 2), N)),
    ),
    "defined entries": (total(v[i]), "==", c * total(u[i]), c * N, Eq(v[i], c * u[i])),
    "irrational root": (x**4, "==", 4, 2, Eq(x**2, 2)),
    "root with no formula": (abs(x), "<", 1, Rational(9, 10), Eq(x, sp.tanh(2 * x))),
    "two equations": (x, "==", 2, 1, Eq(x + y, 3), Eq(x - y, 1)),
    "orthonormal": (Trace(X * X.T), "==", m, n, Eq(X.T * X, sp.Identity(m))),
    "normal equations": (z.T * X * w, "==", w.T * X.T * X * w, z.T * z, Eq(X.T * X * w, X.T * z)),
    "semidefinite": (Trace(A * B), ">=", 0, Trace(A), Semidefinite(A), Q.positive_definite(B)),
    "ordered": (
        *(0, "<=", Trace(A * A - B * B), Trace(z.T * (A * A - B * B) * z)),
        *(Q.positive_definite(B), Semidefinite(A - B)),
    ),
    "stationary": (D(f(x) ** 2, x, 2), "==", 2 * f(x) * D(f(x), x, 2), 0, Eq(D(f(x), x), 0)),
    "smooth": (
        *(step, "<=", -(D(f(x), x) ** 2) / (2 * L), -(D(f(x), x) ** 2) / L),
        ForAll(t, D(f(t), t, 2) <= L),
    ),
    "limit": (Limit((1 + x / n) ** n, n, oo), "==", exp(x), 1 + x),
    "infinite limit": (Limit(log(x), x, 0), "==", -oo, oo),
    "improper integral": (Integral(x * exp(-a * x), (x, 0, oo)), "==", 1 / a**2, 1 / a),
    "multiple of infinity": (1 - 2 * Sum(1 / n, (n, 1, oo)), "==", -oo, oo),
    "discounted": (Sum(u[i] / 2**i, (i, 0, oo)) - u[0], "==", Sum(u[i] / 2**i, (i, 1, oo)), 0),
    "series": (Sum(i * a**i / sp.factorial(i), (i, 0, oo)), "==", a * exp(a), exp(a)),
}


# True claims that a careless reading of one node would refute.
TRAPS = {
    "Dirac's delta": (Integral(sp.DiracDelta(x) * exp(x), (x, -1, 1)), "==", 1),
    "a Jacobian": (D(X * w, w), "==", X),
    "a finite side": (log(tiny - (x**5 + x - sp.pi) ** 2), "<", oo),
    "over infinity": (1 / Limit(1 / x, x, 0), "==", 0),
    "an infinite branch": (Piecewise((0, x >= 0), (oo, True)), "==", oo, x < 0),
    "a call under a Lambda": (D(Trace(A.applyfunc(sp.Lambda(t, t * f(x)))), f(x)), "==", Trace(A)),
    "a matrix in a branch": (u[N], ">", 0, ForAll(i, (u[i] > 0) | (A[i, 0] ** 2 < 0))),
    "a jump over zero": (x, ">", 9, Eq(sp.floor(x**3 + x) + x / 100, Rational(1, 2))),
    "two near roots": (x, ">", 9, Eq(x**3 + x, 1), Eq(x**3 + x, 1 + tiny**2)),
    "no prime": (sp.Symbol("k", integer=True, prime=False), "!=", 2),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_not_refuted(name):
    lhs, relation, rhs, *given = TRAPS[name]
    assert hunt(state(lhs, rhs, relation, given), 0.1).status is not Status.REFUTED


@pytest.mark.parametrize("name", PAIRS)
def test_a_false_claim_is_refuted(name):
    lhs, relation, _, rhs, *given = PAIRS[name]
    verdict = hunt(state(lhs, rhs, relation, given))
    assert verdict.status is Status.REFUTED
    assert verdict.counterexample.lhs is not None


@pytest.mark.parametrize("name", PAIRS)
def test_a_true_claim_is_tested_and_has_a_point(name):
    lhs, relation, rhs, _, *given = PAIRS[name]
    claim = state(lhs, rhs, relation, given)
    assert hunt(claim, 0.1).status is Status.TESTED
    assert find_point(claim)


def test_the_witness_is_small_and_plain_sympy_agrees_with_it():
    lhs, rhs = total(u[i]) ** 2, total(u[i] ** 2)
    witness = hunt(state(lhs, rhs)).counterexample
    assert dict(witness) == {N: 2, u[1]: 1, u[2]: 1}
    values = [side.subs(N, 2).doit().subs(dict(witness)) for side in (lhs, rhs)]
    assert values == [witness.lhs, witness.rhs]


def test_a_witness_meets_the_hypotheses_and_shows_enough_digits():
    given = [Eq(x * y, 7), x > 50]
    witness = hunt(state(log(1 + exp(x)), x * x * y / 7, "==", given)).counterexample
    assert all(evaluate(fact, witness) for fact in given)
    assert witness.lhs > witness.rhs


def test_a_large_gradient_is_refuted_at_one_entry_and_never_at_a_kink():
    W, column = sp.MatrixSymbol("W", 40, 40), sp.MatrixSymbol("column", 40, 1)
    slope = Gradient(Trace(column.T * W.T * W * column), W)
    assert "in entry" in hunt(state(slope, W * column * column.T)).reason
    xs = sp.symbols("x:50", real=True)
    kinked = Gradient(sum(xs[1:]) + abs(xs[0]), xs)
    slopes = sp.ImmutableMatrix([sp.sign(xs[0]), *[sp.sign(xs[0]) ** 2] * 49])
    assert hunt(state(kinked, slopes), 0.3).status is Status.TESTED


def test_a_suggestion_is_tried_and_judged():
    claim = state(indicator(Eq(x**5 + x, 123**5 + 123)) * y, 0)
    assert hunt(claim, 0.01, [{x: 123, y: 1}]).counterexample[x] == 123
    assert hunt(state(abs(x), x, "==", [x > 0]), 0.05, [{x: -1}]).status is Status.TESTED


def test_shapes_that_cannot_fit_are_refuted_unless_the_sizes_are_equal():
    assert "shapes cannot fit" in hunt(state(X.T * z, z.T * X)).reason
    assert hunt(state(X + X.T, X.T + X + 0 * X, "==", [Eq(m, n)]), 0.05).status is Status.TESTED


def test_a_side_is_called_undefined_only_if_it_is_so_everywhere():
    assert "undefined on the whole" in hunt(state(sqrt(x - 1), 0, ">=", [x < 0]), 0.1).reason
    assert "oscillates" in hunt(state(Limit(sp.cos(sp.pi * n / 2), n, oo), 0)).reason
    rare = log(tiny - (x**5 + x - sp.pi) ** 2)
    assert hunt(state(rare, 0, "<="), 0.1).status is not Status.REFUTED


def test_an_estimate_never_refutes():
    verdict = hunt(state(Limit(Sum(i, (i, 1, n)) / n**2, n, oo), 1))
    assert verdict.status is Status.UNKNOWN
    assert "estimates" in verdict.reason


def test_without_a_point_the_verdict_is_unknown_and_says_why():
    claim = state(x, 0, "==", [x > y, y > x])
    assert not find_point(claim)
    assert "hypotheses" in hunt(claim, 0.05).reason
    assert "besselj" in hunt(state(sp.besselj(0, x), 1), 0.05).reason
