"""False claims that each aim at one step of the normal form, with true ones beside them."""

import pytest
import sympy as sp
from sympy import Derivative, Eq, Q, Sum, exp, floor, sign, sin, sqrt

from derive.core import notation, terms
from derive.core.algebra.bits import ZERO
from derive.core.algebra.forms import NIL
from derive.core.algebra.matrices import Trace
from derive.core.algebra.workspace import Workspace
from derive.core.budget import Budget, Refused
from derive.core.goals import Goal, apply, matrices
from derive.core.goals.conditions import every_atom
from derive.core.hypotheses import known_from
from derive.core.proof import working_in
from derive.core.sorts import INTEGER, matrix_sort
from derive.search.proving import attempt
from derive.terms.claim import state

x, y, z = sp.symbols("x y z", real=True)
p = sp.Symbol("p", nonnegative=True)
i, j, m = sp.symbols("i j m", integer=True)
n, k = sp.symbols("n k", integer=True, positive=True)
N = sp.Symbol("N", integer=True, nonnegative=True)
a = sp.IndexedBase("a", real=True)
A, C = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("C", n, k)
column, row = sp.MatrixSymbol("v", n, 1), sp.MatrixSymbol("r", 1, n)
HALF, SQUARE = sp.S.Half, x**2 + y**2


def where(test, then, otherwise=0):
    return sp.Piecewise((then, test), (otherwise, True), evaluate=False)


def at_zero(term):
    """The term at ``m = 0``, in a branch that would be dropped if it seemed to have no value."""
    return Sum(where(y > 0, term + 1 / y, 5), (m, 0, 0))


def slope_off_zero(formula):
    return Derivative(where(Eq(x, 0), 0, formula), x)


FALSE = {
    "a power of 0 in a branch": (
        Sum(where(p > 0, p ** (-i / 2)), (i, 2, 2)),
        ">=",
        where(Eq(p, 0), 1),
    ),
    "the ratio of no terms": (at_zero(Sum(exp(i / m**2), (i, 1, m))), "==", 5),
    "an end in no terms": (at_zero(Sum(a[i, j], (j, 1, floor(1 / m)), (i, 1, m))), "==", 5),
    "a delta in no terms": (
        at_zero(Sum(a[i] * sp.KroneckerDelta(i, floor(1 / m)), (i, 1, m))),
        "==",
        5,
    ),
    "a shift in no terms": (at_zero(Sum(a[i + floor(1 / m)], (i, 1, m))), "==", 5),
    "a cusp in another branch": (
        Derivative(where(z > 1, sqrt(SQUARE)), x) ** 2,
        ">=",
        where(Eq(SQUARE, 0), 1),
    ),
    "a cusp in no terms": (
        Derivative(Sum(sqrt(SQUARE) * a[i], (i, 1, N)), x) ** 2,
        ">=",
        where(Eq(SQUARE, 0), 1),
    ),
    "a jump in a kink's argument": (
        Derivative(x * sign(floor(-(x**2)) + HALF), x),
        "==",
        sign(floor(-(x**2)) + HALF),
    ),
    "a pole at a join": (slope_off_zero(sin(x) ** 2 * x**-n), "==", 0, Eq(x, 0)),
    "an inverse of size 1": (A.I + A, "==", A.I, Eq(n, 1)),
    "a product through size 1": (column.T * C * row * column, "==", sp.ZeroMatrix(1, 1), Eq(k, 1)),
    "a sum with size 1": (C + column, "==", C, Eq(k, 1)),
    "a row has no inverse": (row[0, 0], "==", 0, ~Q.invertible(row)),
}
TRUE = {
    "a power of 0 in a branch": (Sum(where(p > 0, p ** (-i / 2)), (i, 2, 2)), ">=", 0),
    "the ratio of some terms": (
        Sum(exp(i / x**2), (i, 1, n)) * (1 - exp(-(x**-2))),
        "==",
        exp(n / x**2) - 1,
    ),
    "a geometric sum": (Sum(2**i, (i, 1, N)), "==", 2 ** (N + 1) - 2),
    "a shift": (Sum(a[i + k], (i, 1, N)), "==", Sum(a[i], (i, k + 1, N + k))),
    "a cusp in another branch": (
        Derivative(where(z > 1, sqrt(SQUARE)), x),
        "==",
        where(z > 1, x / sqrt(SQUARE)),
    ),
    "a smooth argument": (Derivative(x * sign(sin(x) + HALF), x), "==", sign(sin(x) + HALF)),
    "no pole at a join": (slope_off_zero(sin(x) ** 2 * x**n), "==", 0, Eq(x, 0)),
    "an inverse of size 1": ((A.I + A)[0, 0], "==", 1 / A[0, 0] + A[0, 0], Eq(n, 1)),
    "a singular matrix": (sp.Determinant(A), "==", 0, ~Q.invertible(A)),
}


def proof(lhs, relation, rhs, *given):
    return attempt(state(lhs, rhs, relation, given), 2, 500_000)[0]


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_not_proved(name):
    assert proof(*FALSE[name]) is None


@pytest.mark.parametrize("name", TRUE)
def test_its_true_neighbour_is_proved(name):
    found = proof(*TRUE[name])
    assert found is not None and not found.further


def test_no_rule_takes_an_index_out_of_its_sum():
    size = terms.variable("n", INTEGER)
    matrix = terms.variable("A", matrix_sort(size, size))

    def total(power):
        def term(index):
            cell = terms.node("entry", matrix, index, 0)
            return notation.exp(terms.node("trace", matrix) * cell) ** power

        return notation.summed(term, 0, size - 1)

    with working_in(Workspace(Budget())):
        scope = known_from([terms.node("invertible", matrix)]).scope
        goal = Goal(scope.read(total(1) ** 2 - size * total(2)), ZERO, scope)
        traces = (atom for atom in every_atom([goal.form]) if isinstance(atom, Trace))
        rewrites = tuple((atom, NIL, 0) for atom in traces)
        with pytest.raises(Refused, match="outside its sum"):
            apply(matrices.relations, goal, tuple(scope.read(matrix**-1).atoms), (), (rewrites,))
