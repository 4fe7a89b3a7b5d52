"""A claim means what its author wrote: binders, declarations and hypotheses. Model-labelled."""

import pytest
import sympy as sp
from sympy import Derivative, Eq, Function, Idx, IndexedBase, Piecewise, Subs, Sum, log, sqrt

from derive import ForAll, check
from derive.search.proving import attempt
from derive.tactics.prover import DEPTH
from derive.terms.claim import state

s, t, u = sp.symbols("s t u", real=True)
loose = sp.Symbol("loose")
i, j = sp.symbols("i j", integer=True)
n = sp.Symbol("n", integer=True, positive=True)
z, w = IndexedBase("z", real=True), IndexedBase("w", real=True)
g = Function("g")
v, M = sp.MatrixSymbol("v", n, 1), sp.MatrixSymbol("M", n, n)
first = Idx("r", n)
increasing = [v[i, 0] < v[i + 1, 0], v[i, 0] <= 1]


def slope_at_one(wrt):
    return Subs(Derivative(3 * s + t**2, wrt), (s, t), (1, 1))


# Each is a false claim, and the true one that it resembles.
PAIRS = {
    "an entry as the index of a sum": (
        (Sum(z[1], (z[1], 1, 3)), 3 * z[1]),
        (Sum(z[1] * z[2], (z[1], 1, 3)), 6 * z[2]),
    ),
    "an entry that may be the one replaced": (
        (Subs(z[1] + z[j], z[1], 0), z[j]),
        (Subs(z[1] + z[2], z[1], 0), z[2]),
    ),
    "a hypothesis on entries, past the last row": (
        (v[n - 1, 0], 1, "<", increasing),
        (v[0, 0], 1, "<", [*increasing, n >= 2]),
    ),
    "a guard that is undefined": (
        (g(-4), 1, "==", [ForAll(u, Eq(g(u), 1), sqrt(u) >= 0)]),
        (g(4), 1, "==", [ForAll(u, Eq(g(u), 1), sqrt(u) >= 0)]),
    ),
    "a fact that is undefined": (
        (g(-2), 0, ">", [ForAll(u, g(u) >= log(u))]),
        (g(2), 0, ">", [ForAll(u, g(u) >= log(u))]),
    ),
    "a premise that is undefined": (
        (t, 0, ">", [sp.Implies(log(s) > 0, t > 0), s < -2]),
        (t, 0, ">", [sp.Implies(log(s) > 0, t > 0), s > 2]),
    ),
    "the range of an Idx": (
        (z[n], 0, "<", [z[first] < 0]),
        (Sum(z[j], (j, 0, n - 1)), 0, "<", [z[first] < 0]),
    ),
    "the range of a quantified Idx": (
        (z[-1], 0, "<", [ForAll(first, z[first] < 0)]),
        (z[0], 0, "<", [ForAll(first, z[first] < 0)]),
    ),
    "a real symbol that a sum also binds": (
        (t**2 + Sum(t, (t, 0, 1)), t + 1, ">="),
        (j**2 + Sum(j, (j, 0, 1)), j + 1, ">="),
    ),
    "an undeclared symbol that a sum also binds": (
        (loose * (loose - 1) + Sum(loose, (loose, 0, 1)), 1, ">="),
        (loose**2 + Sum(loose, (loose, 0, 1)), 1, ">="),
    ),
    "a real symbol that is half an index": (
        (t**2 + z[2 * t], t + z[2 * t], ">="),
        (j**2 + z[2 * j], j + z[2 * j], ">="),
    ),
    "a real symbol that is an index in one branch": (
        (Piecewise((w[t] ** 2, t > 5), (t**2 - t, True)), 0, ">="),
        (Piecewise((w[j] ** 2, j > 5), (j**2 - j, True)), 0, ">="),
    ),
    "two variables that take one value": (
        (slope_at_one(s) - slope_at_one(t), 0),
        (slope_at_one(s) - slope_at_one(t), 1),
    ),
    "a root of a power of a matrix": (((M**4) ** sp.S.Half, M**2), ((M**2) ** 3, M**6)),
}


def claim(lhs, rhs, relation="==", given=()):
    return state(lhs, rhs, relation, given)


@pytest.mark.parametrize("name", PAIRS)
def test_the_prover_alone_tells_the_false_claim_from_the_true(name):
    false, true = (attempt(claim(*parts), DEPTH, 500_000)[0] for parts in PAIRS[name])
    assert true is not None and not true.further
    assert false is None


@pytest.mark.parametrize("name", PAIRS)
def test_the_true_claim_is_proved_and_the_false_one_is_not(name):
    false, true = (
        check(*parts[:3], given=parts[3] if parts[3:] else (), effort=0.2) for parts in PAIRS[name]
    )
    assert true and not false


@pytest.mark.parametrize(
    ("lhs", "reason"),
    [
        (sp.Symbol("c", imaginary=True), "not declared real"),
        (Derivative(g(t) ** 2, g(t)), "cannot vary"),
        (z[1] + z[1, 1], "different numbers of indices"),
        (sp.Trace(sp.KroneckerProduct(M, M)), "no rule for KroneckerProduct"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_reason(lhs, reason):
    found, obstacle = attempt(claim(lhs, lhs), DEPTH, 100_000)
    assert found is None
    assert reason in obstacle


@pytest.mark.parametrize(
    ("total", "value"),
    [
        (sp.Integral(z[1] * z[2], (z[1], 0, 1), (z[2], 0, 1)), sp.Rational(1, 4)),
        (sp.Integral(z[j] ** 2, (z[j], 0, 3)), 9),
        (sp.Integral(M[0, 0] * t, (M[0, 0], 0, 2)), 2 * t),
        (sp.Limit(sp.sin(z[1]) / z[1], z[1], 0), 1),
    ],
)
def test_an_entry_that_is_bound_varies(total, value):
    assert check(total, value)
    assert check(total, value + 1).status == "refuted"


def test_the_evaluator_does_not_take_a_bound_entry_for_a_constant():
    below_one = sp.Integral(sp.gamma(z[1] + 1), (z[1], 0, 1))
    assert check(below_one, 1, "<", effort=0.2).status != "refuted"


def test_a_part_of_a_test_settles_it_where_another_has_no_value():
    a = sp.Symbol("a", real=True)
    merged = sp.Piecewise((1, a <= 0), (1, sp.log(a) > 1), (0, True))
    assert check(merged, 1, given=[a < 0])
    guarded = sp.Piecewise((1, (a > 0) & (sp.log(a) > 1)), (sp.sign(a), True))
    assert check(guarded, 1).status == "refuted"


def test_the_points_that_a_usual_condition_leaves_out_are_searched():
    a = sp.Symbol("a", real=True)
    assert check(sp.gamma(a + 1), 0, ">", given=[a > -2]).status == "refuted"
    assert check(sp.gamma(a + 1), a * sp.gamma(a), given=[a > -2])
