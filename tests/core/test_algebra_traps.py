"""False claims that each aim at one step of the normal form, with true ones beside them."""

from fractions import Fraction

import pytest
import sympy as sp
from sympy import Derivative, Eq, Q, Sum, exp, floor, sign, sin, sqrt

import derive
from derive.core import notation, terms
from derive.core.algebra import forms, sums
from derive.core.algebra.bits import ANY, NONNEG, POS, ZERO
from derive.core.algebra.forms import NIL, ONE
from derive.core.algebra.leaves import fresh_index
from derive.core.algebra.matrices import Trace, entry, identity
from derive.core.algebra.scope import Scope
from derive.core.algebra.workspace import Workspace
from derive.core.budget import Budget, GaveUp, Refused
from derive.core.goals import Goal, apply, evident, matrices, steps
from derive.core.goals.conditions import every_atom
from derive.core.hypotheses import known_from
from derive.core.logic import assume
from derive.core.proof import working_in
from derive.core.questions import Asker, algebra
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
PAIR = terms.variable("P", matrix_sort(terms.as_term(2), terms.as_term(2)))
HALF, SQUARE = sp.S.Half, x**2 + y**2


def where(test, then, otherwise=0):
    return sp.Piecewise((then, test), (otherwise, True), evaluate=False)


def at_zero(term):
    """The term at ``m = 0``, in a branch that would be dropped if it seemed to have no value."""
    return Sum(where(y > 0, term + 1 / y, 5), (m, 0, 0))


def slope_off_zero(formula):
    return Derivative(where(Eq(x, 0), 0, formula), x)


def slope_of_multiple(factor):
    """At 0 this is ``factor``, whose conditions are asked only elsewhere."""
    return slope_off_zero(x * factor)


JUMPING = a[floor(-(a[0] ** 2))]
UNIT_SLOPE = Derivative(y * sign(y) ** 2, y)
AT_ZERO = sp.KroneckerDelta(x, 0)
ZEROS = Sum(sp.KroneckerDelta(sin(x * a[i]), 0), (i, 1, n))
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
    "a logarithm in no terms": (at_zero(Sum(exp(i * sp.log(m**2)), (i, 1, m))), "==", 5),
    "a sign over no terms": (
        where(y > 0, Sum(sign(i - n + 1) * Sum(sin(j / (i - n)), (j, 1, N)), (i, 0, n)) + 1 / y, 5),
        "==",
        5,
    ),
    "an index that jumps": (Derivative(JUMPING, a[0]), "==", 1, Eq(a[0], 0), Eq(a[-1], 0)),
    "a power in a kink": (slope_of_multiple(1 - sign(p ** (x**2) - HALF)), "==", 0, Eq(x, 0)),
    "a sum of kinks in a kink": (slope_of_multiple(1 - sign(ZEROS - n + HALF)), "==", 0, Eq(x, 0)),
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
    "a logarithm in some terms": (Sum(exp(i * sp.log(3)), (i, 1, N)), "==", (3 ** (N + 1) - 3) / 2),
    "a branch with no value": (sp.Piecewise((x**2, x > 1)), ">", 1),
    "an index that stays": (Derivative(a[floor(x)], a[0]), "==", sp.KroneckerDelta(floor(x), 0)),
    "a kink in a kink": (Derivative(x * abs(x) * sign(abs(x) - 1), x), "==", 0, Eq(x, 0)),
}
# Each is false at x = y = 0 or has no value there, and beside it is a derivative that is 0 there.
NEIGHBOURS = {
    "a derivative at its kink": (slope_of_multiple(UNIT_SLOPE), slope_of_multiple(x * y)),
    "a range that grows": (
        Derivative(Sum(x * UNIT_SLOPE, (i, 1, sign(x) ** 2)), x),
        Derivative(Sum(x * sign(x) ** 2 * y, (i, 1, n)), x),
    ),
    "a root on one side": (
        slope_off_zero(x ** (3 * HALF)),
        Derivative(where(x > 0, x ** (3 * HALF)), x),
    ),
    "a branch on one side": (
        Derivative(sp.Piecewise((x**2, x >= 0)), x),
        Derivative(where(x >= 0, x**2), x),
    ),
    "logarithms that cancel": (
        slope_off_zero(x**2 * (sp.log(2 * x) - sp.log(x))),
        Derivative(where(x < 0, x * sp.log(1 + x)), x),
    ),
    "an argument that jumps out of the domain": (
        Derivative(x**2 * sp.log(sign(x) + HALF), x),
        Derivative(x**2 * sp.log(sign(x) + 2), x),
    ),
    "a branch out of the domain": (
        Derivative(x**2 * sp.log(where(x < 0, -1, 2)), x),
        Derivative(x**2 * sp.log(where(x < 0, 1 + x, 1)), x),
    ),
    "a point that jumps to a kink": (
        Derivative(x * (sp.Subs(UNIT_SLOPE, y, AT_ZERO) - AT_ZERO), x),
        Derivative(x**2 * sp.Subs(Derivative(y**3, y), y, AT_ZERO), x),
    ),
    "a point that jumps between kinks": (
        Derivative(
            x * sp.Subs(Derivative((y - 1) ** 3 * y * sign(y**2 - y) ** 2, y), y, AT_ZERO), x
        ),
        Derivative(x * sp.Subs(Derivative(abs(y) ** 3, y), y, x), x),
    ),
    "a mixed derivative along a kink": (
        Derivative(x**3 * abs(y), y, x),
        Derivative(x * y * abs(y) ** 3, y, x),
    ),
    "an inner derivative along a kink": (
        Derivative(x * sign(Derivative(x**3 * y * sign(y) ** 2, y)) ** 2, x),
        Derivative(x * Derivative(x * abs(y) ** 3, y), x),
    ),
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


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_a_branch_next_to_the_point_must_meet_its_conditions(name):
    wrong, right = (derive.check(d, 0, given=[Eq(x, 0), Eq(y, 0)]) for d in NEIGHBOURS[name])
    assert wrong.status != "proved"
    assert right.status == "proved" and not right.conditions
    derive.replay(right.proof)


@pytest.fixture
def workspace():
    with working_in(Workspace(Budget())):
        yield


def test_a_guard_with_no_value_does_not_simplify_what_it_guards(workspace):
    u, v, w, size = map(terms.variable, "uvws")
    guard = terms.node("if", w > 0, notation.log(v - notation.sqrt(u)), 1) > 0
    fact = terms.node("implies", guard, notation.equal(size, notation.call("abs", v)))
    scope = known_from([fact]).scope
    gap = scope.read(size - notation.call("abs", v))
    unchosen = [c for c in scope.clauses if (scope.read(w), POS) in c.literals]
    assert unchosen and all(c.literals[-1] == (gap, ZERO) for c in unchosen)


def test_a_choice_cannot_come_from_another_claim(workspace):
    scope = Scope()
    goal = Goal(scope.read(terms.variable("x")), POS, scope)
    with working_in(Workspace(Budget())):
        pi = Scope().read(notation.PI)
    with pytest.raises(Refused, match="another claim"):
        apply(steps.added, goal, ZERO, ((pi, POS),))


def test_a_choice_cannot_be_half_of_a_variable(workspace):
    scope = Scope()
    goal = Goal(scope.read(terms.variable("x")), NONNEG, scope)
    with pytest.raises(Refused, match="ill-formed"):
        apply(steps.multiplied, goal, ((forms.term(1, {goal.form.atom: Fraction(1, 2)}), 2, ANY),))


def test_a_choice_cannot_be_a_product_that_does_not_fit(workspace):
    scope = known_from([notation.equal(PAIR * PAIR, terms.node("identity", 2))]).scope
    trace = scope.read(terms.node("trace", PAIR * PAIR))
    side = identity(ONE).dot(identity(forms.number(2)), scope)
    choices = (), (((side, 0, False, side.T),),), (((trace.atom, ONE, 1),),)
    with pytest.raises(Refused, match="do not fit"):
        apply(matrices.relations, Goal(trace - 1, ZERO, scope), *choices)


def test_only_whole_indices_and_ends_give_values(workspace):
    scope, index = Scope(), fresh_index()
    term = scope.read(notation.sin(terms.variable("x")), {terms.variable("x"): index.form})
    for place, valued in ((forms.number(Fraction(1, 2)), False), (ONE, True)):
        assert scope.defined(entry(scope.read(PAIR), place, place, scope)) == valued
        assert scope.defined(sums.Sum.over([(index, place, ONE * 20)], term, scope)) == valued


def test_a_matrix_is_tried_on_a_vector_of_its_size(workspace):
    facts = terms.node("symmetric", PAIR), terms.node("trace", PAIR) > 0
    scaled = terms.node("blocks", terms.node("identity", 1), data=1) * PAIR
    with pytest.raises(GaveUp, match="not known to fit"):
        algebra(tuple(map(assume, facts)), (), terms.node("semidefinite", scaled), Asker(evident))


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
