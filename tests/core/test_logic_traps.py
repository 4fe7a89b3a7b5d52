"""False claims and misused rules that aim at the logic and the translation."""

import pytest
import sympy as sp

from derive import ArgMin, Constant, Convex, Cov, E, ForAll, Independent, Random, Var
from derive.core import logic
from derive.core.algebra.workspace import Workspace
from derive.core.budget import WORK, Budget, Refused
from derive.core.notation import HALF, call, sin
from derive.core.proof import working_in
from derive.core.sorts import INTEGER, REAL, Declared, matrix_sort
from derive.core.terms import FALSE, ONE, Term, function, node, variable
from derive.core.theorems import cite
from derive.search.proving import attempt
from derive.terms.claim import state
from derive.translation.claims import translator
from derive.translation.statements import exactly, statement

a, mu, t, u, w, x, y, X, Y = sp.symbols("a mu t u w x y X Y", real=True)
k = sp.Symbol("k", integer=True)
n = sp.Symbol("n", integer=True, positive=True)
c = sp.IndexedBase("c")
oo, D, Eq, Sum = sp.oo, sp.Derivative, sp.Eq, sp.Sum
IN_RANGE = sp.Contains(x, sp.Interval(0, sp.Piecewise((oo, y > 1), (1, True))))
FINITE_IF = sp.Piecewise((oo, a > 0), (0, True))
SQUARES, HALVES = Sum(c[k] ** 2, (k, 1, oo)), Sum(2**-k, (k, 1, oo))
BOUNDED_SPREAD = w**2 <= Var(X)
MASS = sp.Integral(sp.Function("p")(t, u), (t, -oo, oo))
POWER_SERIES, DECAY = Sum(c[k] * u**k, (k, 0, oo)), sp.Integral(sp.exp(-u * t), (t, 0, oo))

# Each is a false claim and a true one, as the arguments of ``check``.
PAIRS = {
    "a mean in a constraint": (
        (X, ArgMin(w, w), "in", [w >= E(X)]),
        (E(X), ArgMin(w, w), "in", [w >= E(X), Random(X)]),
    ),
    "a variance in a constraint": (
        (-(w**2), Convex(w), "is", [BOUNDED_SPREAD]),
        (-(w**2), Convex(w), "is", [BOUNDED_SPREAD, Constant(X)]),
    ),
    "a covariance in a constraint": (
        (0, ArgMin(w, w), "in", [w >= Cov(X, Y)]),
        (0, ArgMin(w, w), "in", [w >= Cov(X, Y), Constant(X, Y)]),
    ),
    "a constraint at every outcome": (
        (X, ArgMin(w + E(X), w), "in", [w >= X, Random(X)]),
        (X, ArgMin(w + E(X), w, w >= X), "in", [Random(X)]),
    ),
    "a parameter that a hypothesis binds": (
        (D(E(X), mu), 0, "==", [ForAll(mu, Eq(E(X), mu)), Random(X)]),
        (D(E(X), t), 0, "==", [Eq(E(X), mu), Random(X)]),
    ),
    "a parameter that is an index too": (
        (sp.Limit(Var(X) / n, n, oo) + n, n, "==", [Random(X), Eq(Var(X), n + c[n] ** 2)]),
        (sp.Limit(Var(X) / n, n, oo) + n, n, "==", [Random(X), Eq(Var(X), c[1] ** 2)]),
    ),
    "a declaration under a condition": (
        (E(X * Y), E(X) * Y, "==", [Random(X), sp.Implies(a > 0, Random(Y)), a > 0]),
        (E(X * Y), E(X) * Y, "==", [Random(X), a > 0]),
    ),
    "an end that is infinite in one case": (
        (y, 1, ">", [sp.Implies(IN_RANGE, y > 1), x > 2]),
        (x, 1, "<=", [IN_RANGE, y < 0]),
    ),
    "a constraint beyond the usual domain": (
        (1, ArgMin((w - 1) ** 2, w), "in", [ForAll(u, w * sp.gamma(u) >= 0)]),
        (1, ArgMin((w - 1) ** 2, w), "in", [ForAll(u, w * sp.sqrt(u) >= 0)]),
    ),
    "finite in one case": (
        (SQUARES, FINITE_IF, "<", [a > 0]),
        (HALVES, FINITE_IF, "<", [a > 0]),
    ),
    "finite under a root": (
        (sp.sqrt(SQUARES), oo, "<", []),
        (sp.sqrt(HALVES), oo, "<", []),
    ),
    "finite or infinite": (
        (sp.Integral(sp.sin(u), (u, 0, oo)), oo, "<=", []),
        (Sum(1 / k, (k, 1, oo)), oo, "<=", []),
    ),
    "an empty series": (
        (y, 0, ">", [Sum(sp.log(y), (k, 0, -oo)) >= 0]),
        (y, 0, ">", [Sum(sp.log(y) / 2**k, (k, 0, oo)) >= 0]),
    ),
    "finite or infinite, inside a function": (
        (sp.log(1 + Sum(c[k], (k, 1, oo)) ** 2), oo, "<=", []),
        (sp.log(1 + HALVES**2), oo, "<=", []),
    ),
    "the other infinity": (
        (Sum(c[k], (k, 1, oo)), -oo, ">", [sp.Ne(Sum(c[k], (k, 1, oo)), oo)]),
        (Sum(-1 / k, (k, 1, oo)), oo, "!=", []),
    ),
    "a hypothesis on a series, wherever that converges": (
        (POWER_SERIES.subs(u, 2), oo, "<", [ForAll(u, POWER_SERIES >= 0)]),
        (POWER_SERIES.subs(u, 2), 0, ">=", [ForAll(u, POWER_SERIES >= 0)]),
    ),
    "a hypothesis on an integral, wherever that converges": (
        (a, 0, ">", [ForAll(u, DECAY > 0)]),
        (DECAY.subs(u, a), oo, "<", [ForAll(u, oo > DECAY, u > 0), a > 0]),
    ),
    "a hypothesis that says that its integral converges": (
        (MASS, oo, "<", [ForAll(u, Eq(MASS, 1))]),
        (D(MASS, u), 0, "==", [ForAll(u, Eq(MASS, 1) & (oo > MASS))]),
    ),
    "a function that binds a variable": (
        (sp.LaplaceTransform(t, t, u), sp.LaplaceTransform(t**2, t, u), "==", [Eq(t, 1)]),
        (sp.besselj(t, u), sp.besselj(t**2, u), "==", [Eq(t, 1)]),
    ),
    "a delta with a range": (
        (sp.KroneckerDelta(k, n, (1, 3)), 1, "==", [Eq(k, n)]),
        (sp.KroneckerDelta(k, n, (1, 3)), 1, "==", [Eq(k, n), n <= 3]),
    ),
    "a parameter that is presumed random": (
        (D(E(X), mu), 0, "==", [Eq(E(X - mu), 0)]),
        (D(E(X), t), 0, "==", [Eq(E(X - mu), 0)]),
    ),
    "a symbol that is not real": (
        (sp.Symbol("z", real=False) ** 2, 0, ">=", []),
        (sp.Symbol("z") ** 2, 0, ">=", []),
    ),
    "a test that is settled early, beside an infinity": (
        (abs(a), sp.Piecewise((oo, (a > 0) & (sp.log(a) > 1)), (a, True)), "<=", []),
        (a, sp.Piecewise((oo, (a > 0) & (sp.log(a) > 1)), (abs(a), True)), "<=", []),
    ),
    "a constraint that holds in one case": (
        (w**3, Convex(w), "is", [sp.Implies(a > 0, w >= sp.log(a) ** 2)]),
        (w**3, Convex(w), "is", [w >= sp.log(a) ** 2]),
    ),
    "a constraint with an alternative": (
        (0, ArgMin(w, w, (a <= 0) | (w * sp.exp(sp.log(a) ** 2) >= 0)), "in", []),
        (0, ArgMin(w, w, (a <= 0) | (w * sp.exp(sp.log(a) ** 2) >= 0)), "in", [a > 0]),
    ),
}


def is_proved(*claim):
    found, _ = attempt(state(*claim), 2, WORK // 3)
    return found is not None and not found.further


@pytest.mark.parametrize(("false", "true"), PAIRS.values(), ids=PAIRS)
def test_only_the_true_neighbour_is_proved(false, true):
    assert not is_proved(*false)
    assert is_proved(*true)


@pytest.mark.parametrize("fact", [Independent(X, given=Y), ForAll(u, sp.gamma(u) > 0)], ids=str)
def test_a_fact_that_is_translated_weakly_can_only_be_assumed(fact):
    translate = translator([fact], frozenset())
    assert statement(translate, sp.Implies(a > 0, fact)).op == "implies"
    for read, denying in [(exactly, fact), (statement, sp.Implies(fact, a > 0))]:
        with pytest.raises(Refused, match="can only be assumed"):
            read(translate, denying)


def test_premises_that_can_be_read_only_once_are_refused():
    premises = (logic.assume(FALSE),)
    with working_in(Workspace(Budget(WORK))):
        assert logic.tautology(premises, FALSE).assumptions == {FALSE}
        with pytest.raises(Refused, match="may change"):
            logic.tautology(iter(premises), FALSE)


def test_a_theorem_cannot_capture_a_bound_variable():
    def family(place):
        return Term("function", (Term("bound", (), (place, INTEGER)),), (INTEGER, INTEGER))

    rest = function(lambda i: 1, INTEGER), ONE + ONE, ONE + ONE, ONE, ONE
    assert cite("totals.exchanged", (family(1), *rest)).statement.op == "implies"
    with pytest.raises(Refused, match="no binder"):
        cite("totals.exchanged", (family(2), *rest))


def test_a_bound_variable_has_the_sort_that_its_binder_gives():
    index = Term("bound", (), (0, INTEGER))
    assert Term("function", (index,), (INTEGER,)).sort.result == INTEGER
    with pytest.raises(Refused, match="sort"):
        Term("function", (index,), (REAL,))


def test_a_size_cannot_be_bound_behind_a_bound_matrix():
    size, other = variable("n", INTEGER), variable("m", INTEGER)
    matrix = variable("A", matrix_sort(size, size))
    fact = node("trace", matrix**0) >= size + other
    every = logic.generalise((matrix,), logic.discharge(fact, logic.assume(fact)))
    assert logic.generalise((other,), every).statement.free == {size}
    with pytest.raises(Refused, match="size of a matrix"):
        logic.generalise((size,), every)


def test_a_variable_has_some_sign():
    with pytest.raises(Refused, match="no real value"):
        Term("variable", (), Declared("z", REAL, signs=0))


def test_only_a_call_of_floor_is_whole():
    assert call("floor", HALF).sort == INTEGER
    assert node("add", HALF, data="floor").sort == REAL


def test_no_derivative_is_taken_in_a_whole_number():
    # On the integers sin(πk) is 0, so congruence would give it the slope of 0.
    def slope(sort):
        return node("gradient", function(lambda v, _: sin(call("pi") * v), sort, REAL), 0, 0)

    assert slope(REAL).sort.shape
    with pytest.raises(Refused, match="whole number"):
        slope(INTEGER)
