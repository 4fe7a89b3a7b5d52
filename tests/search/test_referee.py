"""A witness meets every hypothesis and every declaration. Each true claim has a false twin."""

import pytest
import sympy as sp
from sympy import Eq, Integral, Ne, Rational, exp, oo, pi, sqrt

from derive import IID, ArgMin, Convex, Cov, Distributed, E, ForAll, Law, Random, Var
from derive.search import laws, optima, referee, ties
from derive.search.check import check
from derive.search.premises import context_of
from derive.terms.claim import state
from derive.verdict import Counterexample, Status, Verdict

X, Y, c, r, t, u, w = sp.symbols("X Y c r t u w", real=True)
P, s = sp.symbols("P s", positive=True)
i, j, k = sp.symbols("i j k", integer=True)
ODD = sp.Symbol("O", odd=True)
x, m = sp.IndexedBase("x", real=True), sp.IndexedBase("m", real=True)
f, q = sp.Function("f"), sp.Function("q", negative=True)
UNIFORM = Law(1, u, c, c + 1)
COIN = Law(c**k * (1 - c) ** (1 - k), k, 0, 1)
POISSON = Law(exp(-s) * s**k / sp.factorial(k), k, 0, oo)
TENT = sp.Piecewise((u, u < 1), (2 - u, True))
SHRINKING = ForAll(i, E(x[i]) ** 2 <= 1 / i, i >= 1)
CORRELATED = [Random(x), Eq(Var(x[i]), 1), ForAll((i, j), Eq(Cov(x[i], x[j]), r), Ne(i, j))]

# The left side, the relation, a right side that is true, one that is false, and the hypotheses.
CHANCE = {
    "every row": (E(x[2]), "==", 0, None, IID(x), SHRINKING),
    "some rows": (E(x[1]), "<=", 2, 0, IID(x), ForAll(i, E(x[i]) <= 1 / i, (i >= 1) & (i <= 1))),
    "every row, surely": (x[1], "<=", 0, None, IID(x), ForAll(i, x[i] <= 1 / i, i >= 1)),
    "every pair of rows": (Cov(x[1], x[2]), ">=", 0, 1, *CORRELATED),
    "a mean for each row": (E(x[1]), "==", m[1], m[2], Random(x), Eq(E(x[i]), m[i])),
    "one member's sign": (E(X), ">", 0, 1, IID(P, X)),
    "one member's sign, surely": (X, ">", 0, 1, IID(P, X)),
    "some rows, surely": (x[9], ">", 0, x[1], IID(x), ForAll(i, x[i] > 0, (i >= 1) & (i <= 3))),
    "rows with columns": (
        E(x[1, 1] * x[2, 2]),
        "==",
        0,
        E(x[1, 1] * x[1, 2]),
        IID(x),
        Eq(E(x[i, j]), 0),
    ),
    "a density in pieces": (E(X), "==", 1, 0, Distributed(X, Law(TENT, u, 0, 2))),
    "one row, surely": (x[2], ">", 0, 1, IID(x), x[1] > 0),
    "an odd variable": (E(ODD**2), ">=", 1, 2, Random(ODD)),
    "the mass of a law": (E(X), "==", Rational(2, 3), 1, Distributed(X, Law(c * u, u, 0, 1))),
    "the sign of a mass": (Var(X), ">=", 0, 1, Distributed(X, COIN)),
    "the sign of a density": (E(X), "<=", 1 / 2, 0, Distributed(X, Law(1 / 2 + c * u, u, -1, 1))),
    "a law of counts": (Var(X), "==", s, s**2, Distributed(X, POISSON)),
    "the support of a law": (E(P), ">", 0, 1, Distributed(P, UNIFORM)),
    "two laws": (
        E(X),
        "==",
        0,
        None,
        Distributed(X, Law(1, u, -0.5, 0.5)),
        Distributed(X, UNIFORM),
    ),
    "a side with no value for one law": (E(1 / (X - Y) ** 2), ">", 0, None, Random(X, Y)),
}


@pytest.mark.parametrize("name", CHANCE)
def test_a_law_is_held_to_all_that_is_said_of_it(name):
    lhs, relation, true, false, *given = CHANCE[name]
    assert laws.refute(state(lhs, true, relation, given), 0.1).status != "refuted"
    if false is not None:
        assert laws.refute(state(lhs, false, relation, given)).status == "refuted"


def test_a_function_under_an_integral_keeps_its_declared_sign():
    area = Integral(q(u), (u, c, t))
    assert check(area, 0, "<", given=[c < t], effort=0.2).status != "refuted"
    assert check(area, -1, "<", given=[c < t]).status == "refuted"


@pytest.mark.parametrize(
    ("function", "formula", "fact", "stands"),
    [
        (q, -exp(u), t > 0, True),
        (q, u - 1, t > 0, False),
        (f, sp.Abs(u), t > 0, False),
        (f, u**2, ForAll(u, f(u) >= 2 * u - t), True),
        (f, u**2, ForAll(u, f(u) >= 3 * u - t), False),
    ],
)
def test_a_formula_that_stands_for_a_function_is_held_to_the_claim(function, formula, fact, stands):
    witness = Counterexample({function: sp.Lambda(u, formula), t: sp.S.One})
    verdict = Verdict(Status.REFUTED, "", counterexample=witness)
    assert (referee.upheld(verdict, state(function(t), 0, given=[fact])) is verdict) == stands


def test_a_tie_at_an_irrational_point_must_meet_the_hypotheses():
    def tie(*given):
        return ties.refute(state(sp.sin(t), 1, "<", given), context_of(state(0, 0)))

    assert tie(t > 1).counterexample[t] == pi / 2
    assert tie(t > 2, t < 4) is None


def test_a_chord_that_leaves_the_domain_refutes_nothing():
    found = optima.refute(state(-sqrt(w * (Rational(1, 100) - w)), Convex(w), "is"), 0.2)
    assert found is None or found.status != "refuted"


def test_a_random_coefficient_stays_within_its_law():
    given = [Distributed(X, Law(1, u, 1, 2))]
    assert check(X * w**2, Convex(w), "is", given=given, effort=0.2).status != "refuted"
    assert check(-X * w**2, Convex(w), "is", given=given).status == "refuted"


@pytest.mark.parametrize("bowl", [(w - c) ** 2, exp(w) - w])
def test_two_sets_of_optima_differ_at_a_point_that_is_best_in_one(bowl):
    assert optima.refute(state(ArgMin(bowl, w), ArgMin(exp(w) - 2 * w, w))).status == "refuted"
    assert optima.refute(state(ArgMin(bowl, w), ArgMin(2 * bowl, w))) is None
