"""Each primitive rule refuses a wrong instance, and no altered record proves a false goal."""

import pickle
import signal
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from random import Random

import pytest

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONPOS, NONZERO, POS, ZERO
from derive.core.algebra.factors import MatrixVariable, Table
from derive.core.algebra.forms import NIL, ONE, Form, number
from derive.core.algebra.inverses import Inverse
from derive.core.algebra.leaves import Traits, Variable, bound_index, fresh, fresh_index
from derive.core.algebra.matrices import Matrix, identity
from derive.core.algebra.powers import Parity
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Sum
from derive.core.algebra.workspace import Workspace
from derive.core.budget import Budget, Refused
from derive.core.goals import (
    Exporter,
    Goal,
    Importer,
    Shown,
    apply,
    calculus,
    evidence,
    evident,
    limits,
    matrices,
    ranges,
    smt,
    steps,
)
from derive.core.hypotheses import known_from
from derive.core.notation import HALF, call, cos, equal, exp, for_all, log, sin, sqrt, summed
from derive.core.proof import working_in
from derive.core.sorts import INTEGER, REAL, Sort, function_sort, matrix_sort
from derive.core.terms import as_term, function, node, variable
from derive.tactics.rules.goal import Task
from derive.tactics.rules.order import search
from derive.tactics.rules.ranges import by_tangents
from derive.tactics.rules.slopes import by_monotonicity

x, y, z = map(variable, "xyz")
n, k = variable("n", INTEGER), variable("k", INTEGER)
a = variable("a", Sort("array", arguments=(INTEGER,)))
f = variable("f", function_sort(REAL))
A, B = (variable(name, matrix_sort(n, n)) for name in "AB")
v = variable("v", matrix_sort(n, as_term(1)))
read = lambda term: Scope().read(term)  # noqa: E731


def T(matrix):
    return node("transpose", matrix)


def tr(matrix):
    return node("trace", matrix)


def size(u):
    return call("abs", u)


def total(body):
    return summed(body, 1, n)


def goal(term, allowed, *facts):
    scope = known_from(facts).scope
    return Goal(scope.read(term), allowed, scope)


def workspace():
    return working_in(Workspace(Budget()))


@pytest.fixture(autouse=True)
def _in_a_workspace():
    with workspace():
        yield


def atom(term):
    value = read(term)
    return value.atom if isinstance(value, Form) else value.atoms[-1]


def over(top=n, index=None):
    return ((index or fresh_index(), ONE, read(top)),)


def new_matrix(like, symmetric=False):
    return MatrixVariable.named(like, read(like).rows, read(like).columns, symmetric, new=True)


def slope_from(start, term, *facts, t=None):
    return (
        calculus.mean_value,
        goal(term, NONNEG, *facts),
        atom(x),
        t or fresh(),
        read(start),
        ZERO,
        NONNEG,
    )


def spectral(rule, term, fact, choices):
    """The choices are made from the matrix variable that the fact leaves for ``A``."""
    asked = goal(term, NONNEG, fact)
    return rule, asked, *choices(asked.scope.read(A).atoms[0])


SYMMETRIC = node("symmetric", A)
NO_VALUE, NOT_NEW, NOT_SMOOTH = "no value", "not new", "not be smooth"
# The reason for which each must be refused; then the rule, a goal and the choices.
WRONG = {
    "a case left out": ("leave one", lambda: (steps.cases, goal(x**2, POS), read(x), (NEG, POS))),
    "cases on 1/x": (NO_VALUE, lambda: (steps.cases, goal(x**2, POS), read(x**-2), (POS,))),
    "cases on a branch": (
        NO_VALUE,
        lambda: (steps.cases, goal(node("if", x > 0, log(x), -1), POS), read(log(x)), (ANY,)),
    ),
    "cases on a term of no sum": (
        NO_VALUE,
        lambda: (steps.cases, goal(total(lambda i: exp(a(i) / x)), POS), read(1 / x), (ANY,)),
    ),
    "a lemma about a root": (
        NO_VALUE,
        lambda: (steps.lemmas, goal(x, NONNEG), ((read(sqrt(x) + x), NONNEG),)),
    ),
    "a lemma about a bound index": (
        "outside its sum",
        lambda: (apply, steps.lemmas, goal(x, NONNEG), ((bound_index(1, 0).form, ANY),)),
    ),
    "a strict sum": (
        "another sign",
        lambda: (steps.added, goal(x**2, POS), NONNEG, ((NIL, ZERO),)),
    ),
    "a part with no value": (
        NO_VALUE,
        lambda: (steps.added, goal(x, NONNEG), NONNEG, ((read(sqrt(x)), NONNEG),)),
    ),
    "an odd power": (
        "another sign",
        lambda: (steps.multiplied, goal(x, NONNEG), ((read(x), 1, ANY),)),
    ),
    "another product": ("equal", lambda: (steps.multiplied, goal(x, NONNEG), ((read(x), 2, ANY),))),
    "a factor that cancels": (
        NO_VALUE,
        lambda: (steps.multiplied, goal(x**2, POS), ((read(1 / x), -2, NONZERO),)),
    ),
    "a value that is none": (
        NO_VALUE,
        lambda: (steps.replaced, goal(size(x), POS), atom(size(x)), read(sqrt(x))),
    ),
    "two functions": (
        "not alike",
        lambda: (
            steps.equal_arguments,
            goal(sin(x) - cos(x), ZERO),
            atom(sin(x)),
            atom(cos(x)),
            (),
        ),
    ),
    "another goal": (
        "not about",
        lambda: (steps.equal_arguments, goal(z, ZERO), atom(f(x)), atom(f(y)), ()),
    ),
    "two ranges": (
        "ranges differ",
        lambda: (
            steps.equal_arguments,
            goal(total(a) - summed(a, 1, k), ZERO),
            *map(atom, (total(a), summed(a, 1, k))),
            (fresh_index(),),
        ),
    ),
    "a cut between numbers": ("not whole", lambda: (steps.split, goal(x, POS), (read(HALF),))),
    "an empty sum": ("empty", lambda: (ranges.summed, goal(size(n) + n, POS), over(), number(2))),
    "terms of both signs": ("cancel", lambda: (ranges.summed, goal(x, NONZERO), over(), ONE)),
    "another sum": ("equal", lambda: (ranges.summed, goal(total(a), NONNEG), over(), ONE)),
    "an index of the goal": (
        NOT_NEW,
        lambda: (ranges.summed, goal(k, NONNEG), over(index=atom(k)), read(k)),
    ),
    "one index twice": (NOT_NEW, lambda: (ranges.summed, goal(x, NONNEG), over() * 2, ONE)),
    "a term with a pole": (
        NO_VALUE,
        lambda: (ranges.summed, goal(x, NONNEG), (at := over()), read(sqrt(x)) * at[0][0].form),
    ),
    "a start too late": (
        "below the start",
        lambda: (
            ranges.induction,
            goal(n - 5, NONNEG, n >= 1),
            atom(n),
            fresh_index(),
            number(5),
            True,
        ),
    ),
    "induction on a real": (
        "not whole",
        lambda: (ranges.induction, goal(x, NONNEG, x >= 0), atom(x), fresh_index(), NIL, True),
    ),
    "induction past a pole": (
        NO_VALUE,
        lambda: (
            ranges.induction,
            goal(1 / (n - 3), NEG, n > 5),
            atom(n),
            fresh_index(),
            ONE,
            False,
        ),
    ),
    "terms that only smaller sizes have": (
        NO_VALUE,
        lambda: (
            ranges.induction,
            goal(summed(lambda i: sqrt(a(i)), n, k), NONNEG, n >= 1),
            *(atom(n), fresh_index(), ONE, False),
        ),
    ),
    "the log of a negative": (
        "positive",
        lambda: (calculus.logarithms, goal(x - 1, NONNEG), read(x)),
    ),
    "no logarithm": ("no logarithm", lambda: (calculus.exponentials, goal(x, POS))),
    "another tangent": ("equal", lambda: (calculus.tangent, goal(exp(x) - 2 - x, NONNEG), read(x))),
    "below a tangent": (
        "not that",
        lambda: (calculus.tangent, goal(exp(x) - 1 - x, NONPOS), read(x)),
    ),
    "a side with no value": (NO_VALUE, lambda: (calculus.squares, goal(x, NONNEG), read(sqrt(x)))),
    "no multiple": ("range", lambda: (calculus.multiple_angle, goal(sin(x), NONNEG), read(x), -1)),
    "a narrow dip": (
        "balls",
        lambda: (calculus.enclosed, goal((3 * x - 1) ** 2, POS), ((atom(x), NIL, ONE),)),
    ),
    "a side that moves": (
        "no such side",
        lambda: (calculus.enclosed, goal(x + 1, POS), ((atom(x), NIL, read(y)),)),
    ),
    "across a pole": (NOT_SMOOTH, lambda: slope_from(as_term(-1), -1 / x - 1, x > 0)),
    "across a jump": (NOT_SMOOTH, lambda: slope_from(as_term(0), -call("floor", x), x > 0)),
    "a jump inside a sum": (
        NOT_SMOOTH,
        lambda: slope_from(
            y,
            total(lambda i: call("sign", y - a(i)) - call("sign", x - a(i))),
            x >= y,
            for_all(lambda i: a(i) <= y, INTEGER),
        ),
    ),
    "a variable of the user's": (NOT_NEW, lambda: slope_from(y, x - y, t=atom(z))),
    "a variable with a sign": ("wrong sort", lambda: slope_from(y, x - y, t=fresh(signs=POS))),
    "a strict rise over no way": (
        "another sign",
        lambda: (calculus.mean_value, goal(x, POS, x >= 0), atom(x), fresh(), NIL, ZERO, POS),
    ),
    "another function's limit": (
        "equal",
        lambda: (limits.from_limit, goal(exp(-x) - 1, POS), atom(x), fresh(), 1, function(exp)),
    ),
    "a limit past a pole": (
        NOT_SMOOTH,
        lambda: (
            limits.from_limit,
            goal(1 / x, POS),
            atom(x),
            fresh(),
            1,
            function(lambda u: 1 / u),
        ),
    ),
    "an inverse that is none": (
        NO_VALUE,
        lambda: (matrices.relations, goal(tr(A), ZERO), (atom((A + B) ** -1),), (), ()),
    ),
    "a product that does not fit": (
        "fit",
        lambda: (
            matrices.relations,
            goal(tr(A), ZERO, equal(A * A, A)),
            *((), (((read(v), 0, False, read(A)),),), ()),
        ),
    ),
    "a matrix of any sign": (
        "semidefinite",
        lambda: (matrices.semidefinite, goal(tr(T(v) * A * v), NONNEG), read(A), read(v)),
    ),
    "a change that cannot be undone": (
        NO_VALUE,
        lambda: (
            matrices.changed_vector,
            goal(tr(T(v) * v), ZERO),
            *(atom(v), new_matrix(v), atom(A**-1), False),
        ),
    ),
    "no symmetry": (
        "symmetric",
        lambda: (matrices.eigenbasis, goal(tr(A * A), NONNEG), atom(A), fresh(a), ()),
    ),
    "positive eigenvalues": (
        "too narrow",
        lambda: spectral(matrices.eigenbasis, tr(A), SYMMETRIC, lambda S: (S, fresh(a, POS), ())),
    ),
    "an entry in another basis": (
        "the basis",
        lambda: spectral(
            matrices.eigenbasis, node("entry", A, 0, 1), SYMMETRIC, lambda S: (S, fresh(a), ())
        ),
    ),
    "a first matrix of any sign": (
        "positive definite",
        lambda: spectral(
            matrices.common_basis,
            tr(A),
            SYMMETRIC,
            lambda S: (S, new_matrix(B, symmetric=True), new_matrix(A), fresh(a)),
        ),
    ),
    "a false inequality": (
        "z3",
        lambda: (smt.arithmetic, goal(x**2 - x, NONNEG, x > 0), (0,), False),
    ),
    "a real taken as whole": (
        "z3",
        lambda: (smt.arithmetic, goal(x - 1, NONNEG, x > 0), (0,), True),
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_instance_is_refused_even_if_all_its_subgoals_are_granted(name):
    reason, instance = WRONG[name]
    rule, *arguments = instance()
    with pytest.raises(Refused, match=reason):
        list(rule(*arguments))


DEFINITE, UNIT = node("definite", A), node("identity", n)
MEAN = total(a) / n
# Each goal is true, and each is false once 1000 is taken from its form or its sign is turned.
TRUE = {
    "kinks": (size(x) + size(y) - size(x + y), NONNEG),
    "alternatives": (x**2 - x, ZERO, node("or", equal(x, 0), equal(x, 1))),
    "factors": ((exp(x) - 1 - x) * (y**2 + 1), NONNEG),
    "log tangent": (x - 1 - log(x), NONNEG, x > 0),
    "logarithms": (exp(x) + exp(y) - 2 * exp((x + y) / 2) + exp(z) - z - 1, NONNEG),
    "roots": (sqrt(x) + sqrt(y) - sqrt(x + y), NONNEG, x > 0, y > 0),
    "angles": (sin(x) - 2 * sin(x / 2) * cos(x / 2), ZERO),
    "balls": (cos(x) - x**2 / 3 - call("erf", x) / 9, POS, x >= 0, x <= 1),
    "slope": (x - sin(x), NONNEG, x >= 0),
    "tail": (exp(-(x**2)) / x / sqrt(call("pi")) + call("erf", x) - 1, POS, x > 0),
    "pairs": (n * total(lambda i: a(i) ** 2) - total(a) ** 2, NONNEG, n >= 1),
    "Jensen": (total(lambda i: exp(a(i))) / n - exp(MEAN), NONNEG, n >= 1),
    "one term": (total(lambda i: a(i) ** 2) - a(k) ** 2, NONNEG, k >= 1, k <= n),
    "induction": (2 - 1 / n - total(lambda i: i**-2), NONNEG, n >= 1),
    "split sums": (f(summed(a, 1, n + 1)) - f(total(a) + a(n + 1)), ZERO, n >= 1),
    "equal arguments": (
        f(total(lambda i: size(a(i)) * call("sign", a(i)))) - f(total(a)),
        ZERO,
    ),
    "z3": (x**4 + y**4 + 2 - 4 * x * y, NONNEG),
    "inverses": (tr(A * (A + B) ** -1 + B * (A + B) ** -1) - n, ZERO, n >= 1),
    "square": (tr(T(v) * (A + UNIT) ** -1 * v) - tr(T(v) * v), NONPOS, DEFINITE, n >= 1),
    "eigenvalues": (tr(A) - log(node("determinant", A)) - n, NONNEG, DEFINITE, n >= 1),
}


@cache
def recorded(name):
    with workspace():
        asked, exporter = goal(*TRUE[name]), Exporter()
        shown = next(filter(None, (search(asked, depth) for depth in range(1, 5))))
        return pickle.loads(pickle.dumps((exporter.record(shown), exporter.table()))), shown.names


def rerun(record, table, term, allowed, *facts):
    with workspace():
        importer = Importer(table)
        return importer.rerun(goal(term, allowed, *facts), record)


@pytest.mark.parametrize("name", TRUE)
def test_a_record_runs_again_in_a_new_workspace(name):
    data, names = recorded(name)
    assert rerun(*data, *TRUE[name]).names == names


def with_a_subgoal_skipped(record):
    rule, choices, premises = record
    for place, premise in enumerate(premises):
        before, after = premises[:place], premises[place + 1 :]
        yield rule, choices, (*before, *after)
        for shorter in with_a_subgoal_skipped(premise):
            yield rule, choices, (*before, shorter, *after)


@pytest.mark.parametrize("name", TRUE)
def test_a_record_that_skips_any_subgoal_is_refused(name):
    (record, table), _ = recorded(name)
    with workspace():
        importer = Importer(table)
        asked = goal(*TRUE[name])
        for shorter in with_a_subgoal_skipped(record):
            with pytest.raises(Refused):
                importer.rerun(asked, shorter)


def altered(data, random):
    """The data with one part dropped, repeated or changed."""
    if type(data) is tuple and data:
        place = random.randrange(len(data))
        part = data[place]
        new = random.choices([(altered(part, random),), (), (part, part)], [18, 1, 1])[0]
        return (*data[:place], *new, *data[place + 1 :])
    if isinstance(data, int | Fraction):
        return random.choice([data + 1, data - 1, -data, 0, ANY, Fraction(1, 2), 0.5, True])
    return random.choice([None, "zero", "signs", "Sum", "form", ()])


@pytest.mark.parametrize("name", TRUE)
def test_no_record_proves_a_false_goal_however_it_is_altered(name):
    (record, table), _ = recorded(name)
    term, allowed, *facts = TRUE[name]
    slip = 1000 if allowed & NEG else -1000
    random = Random(name)
    for trial in range(16):
        false = (term + slip, allowed) if trial % 2 else (term, ANY - allowed)
        data = (record, altered(table, random)) if trial < 4 else (altered(record, random), table)
        with pytest.raises(Refused):
            rerun(*data, *false, *facts)


def test_the_names_tell_theorems_and_z3_from_rules():
    assert recorded("z3")[1].oracles == ("z3",)
    assert recorded("Jensen")[1][1:] == (("the mean value theorem",), ())
    assert recorded("kinks")[1] == (("signs", "by cases"), (), ())


BROKEN = {
    "tangent at a kink": (
        total(lambda i: (a(i) - x) ** 2 - size(a(i) - x)),
        NONNEG,
        equal(total(a), n * x),
        n >= 100,
    ),
    "jump inside a sum": (
        exp(x) - exp(y) - total(lambda i: call("sign", x - a(i)) - call("sign", y - a(i))),
        NONNEG,
        x >= y,
        for_all(lambda i: a(i) <= y, INTEGER),
    ),
}


@pytest.mark.parametrize("name", BROKEN)
@pytest.mark.parametrize("tactic", [by_tangents, by_monotonicity])
def test_no_slope_is_followed_across_a_kink_or_a_jump(tactic, name):
    assert tactic(Task(goal(*BROKEN[name]), 2, search)) is None


def unsorted_product():
    return Form({((atom(y), 1), (atom(x), 1))[:: 1 if atom(y) > atom(x) else -1]: 1})


def unsymmetric_table():
    body, last = bound_index(1, 0).form - bound_index(1, 1).form ** 2, read(n) - 1
    table = Table.of(True, body, NIL, last, NIL, last)
    return Matrix(table.rows, table.columns, [(((table, False),), ONE)])


ILL_FORMED = {
    "unsorted product": unsorted_product,
    "half a power": lambda: Form({((atom(x), Fraction(1, 2)),): 1}),
    "inexact number": lambda: Form({(): 0.5}),
    "parity of a real": lambda: Parity.of(None, read(x)).form,
    "sum up to a real": lambda: Sum.of(None, atom(total(a)).args[0], ONE, read(x)).form,
    "variable with no values": lambda: fresh(signs=0).form,
    "serial yet to be given": lambda: Variable.of(Traits(x, ANY, False, 10**6)).form,
    "inverse with a scale": lambda: Inverse.of(None, read(2 * A)),
    "word that does not fit": lambda: Matrix(read(n), ONE, [(((atom(v), False),) * 2, ONE)]),
    "size that is no count": lambda: identity(read(k)),
    "unsymmetric table": unsymmetric_table,
}


@pytest.mark.parametrize("name", ILL_FORMED)
def test_what_the_algebra_could_not_have_built_is_not_imported(name):
    exporter = Exporter()
    data, table = exporter.plain(ILL_FORMED[name]()), exporter.table()
    with workspace(), pytest.raises(Refused):
        importer = Importer(table)
        importer.value(data, goal(tr(A), POS, n >= 1))


def test_evidence_comes_only_from_a_primitive_and_only_for_its_own_goal():
    true, false = goal(x**2, NONNEG), goal(x, NONNEG)
    shown = evident(true)
    with pytest.raises(Refused):
        Shown(false, evidence.signs, (), (), object())
    with pytest.raises((TypeError, ValueError)):
        replace(shown, goal=false)
    with pytest.raises(Refused):
        apply(lambda goal: (), false)
    with pytest.raises(Refused):
        evidence.primitive()(lambda goal: ())
    with pytest.raises(Refused):
        apply(evidence.simplified, false, then=[lambda _: shown])
    with pytest.raises(Refused):
        apply(evidence.simplified, false, then=[lambda _: True])
    with pytest.raises(Refused, match="could change"):
        apply(steps.lemmas, true, [])
    stronger = evident(goal(x, NONNEG, x > 0))
    with pytest.raises(Refused):
        apply(evidence.simplified, false, then=[lambda _: stronger])


def test_an_interrupt_inside_z3_arrives_afterwards(monkeypatch):
    def swallowing(text, linear):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return "unsat"

    monkeypatch.setattr(smt, "_answer", swallowing)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            apply(smt.arithmetic, goal(*TRUE["z3"]), (), False)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
