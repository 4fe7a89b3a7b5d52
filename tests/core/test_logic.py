"""Each rule of logic and of algebra refuses what does not follow."""

from itertools import product
from random import Random

import pytest

from derive.core import logic
from derive.core.algebra.bits import POS
from derive.core.algebra.workspace import Workspace
from derive.core.budget import Budget, Refused
from derive.core.goals import Goal, evident
from derive.core.notation import call as named
from derive.core.notation import defined, derivative, equal, for_all, log, same, summed
from derive.core.proof import working_in
from derive.core.questions import Asker, algebra
from derive.core.sorts import INTEGER, REAL, Declared
from derive.core.terms import FALSE, Term, abstract, node, substitute, variable
from derive.core.theorem import Inference, Theorem, rule

x, y, n = variable("x"), variable("y"), variable("n", INTEGER)
noise = Term("variable", (), Declared("noise", REAL, random=True))


@pytest.fixture(autouse=True)
def workspace():
    with working_in(Workspace(Budget())):
        yield


def by_algebra(statement, *facts):
    return algebra(tuple(map(logic.assume, facts)), (), statement, Asker(evident))


def test_a_theorem_cannot_be_made_or_changed_by_hand():
    with pytest.raises(TypeError):
        Theorem()
    with pytest.raises(AttributeError):
        logic.assume(x > 0).statement = FALSE
    with pytest.raises(TypeError, match="outside the core"):
        rule(lambda: Inference(frozenset(), FALSE))
    with pytest.raises(Refused, match="no theorem"):
        logic.tautology((Inference(frozenset(), FALSE),), FALSE)


def test_a_binder_does_not_capture():
    inner = summed(lambda i: i * y, 1, n)
    index = variable("i", INTEGER)
    assert substitute(inner, {y: index}) is summed(lambda j: j * index, 1, n)
    assert substitute(inner, {y: index}) is not summed(lambda j: j * j, 1, n)


def test_a_function_that_replaces_a_variable_keeps_its_own_binders_apart():
    f = variable("f", abstract([n], x).sort)
    partial_sums = abstract([n], summed(lambda j: j * n, 1, n))
    expected = summed(lambda i: summed(lambda j: j * i, 1, i), 1, 3)
    assert substitute(summed(f, 1, 3), {f: partial_sums}) is expected


def test_an_ill_sorted_term_is_refused():
    for build in (lambda: (x > 0) + 1, lambda: node("sum", abstract([x], x), 1, n), lambda: x(1)):
        with pytest.raises(Refused):
            build()


def formula(random, depth):
    if not depth:
        return random.choice([x > 0, y > 0, n > 0])
    op = random.choice(["and", "or", "not", "implies"])
    count = {"not": 1, "implies": 2}.get(op, random.randrange(4))
    return node(op, *(formula(random, random.randrange(depth)) for _ in range(count)))


def value(statement, truths):
    if statement in truths:
        return truths[statement]
    parts = [value(part, truths) for part in statement.args]
    if statement.op in ("and", "or"):
        return {"and": all, "or": any}[statement.op](parts)
    return not parts[0] or (statement.op == "implies" and parts[1])


def test_the_tautologies_are_exactly_those_of_the_truth_table():
    random, found = Random(0), set()
    tables = [
        dict(zip([x > 0, y > 0, n > 0], row, strict=True)) for row in product([0, 1], repeat=3)
    ]
    for _ in range(300):
        premise, statement = formula(random, 3), formula(random, 3)
        follows = all(value(statement, t) for t in tables if value(premise, t))
        found.add(follows)
        if follows:
            assert logic.tautology((logic.assume(premise),), statement).assumptions == {premise}
        else:
            with pytest.raises(Refused):
                logic.tautology((logic.assume(premise),), statement)
    assert found == {True, False}


def test_only_a_variable_of_which_nothing_is_known_is_generalised():
    positive = Term("variable", (), Declared("p", REAL, POS))
    assert logic.generalise((x,), by_algebra(x**2 >= 0)).statement is for_all(lambda u: u**2 >= 0)
    with pytest.raises(Refused, match="assumed"):
        logic.generalise((x,), logic.assume(x > 0))
    for special in (positive, noise):
        with pytest.raises(Refused, match="no plain variable"):
            logic.generalise((special,), by_algebra(special**2 >= 0))


def test_an_instance_has_the_variable_s_sort_and_must_have_a_value():
    whole = logic.assume(for_all(lambda i: i**2 >= i, INTEGER))
    with pytest.raises(Refused, match="sort"):
        logic.instantiate(whole, (x,))
    instance = logic.instantiate(logic.assume(for_all(lambda u: equal(u, u))), (log(x),))
    assert instance.statement.args[0] is defined(log(x))


def test_a_random_value_does_not_stand_for_a_constant_in_a_mean():
    constant = logic.assume(for_all(lambda c: equal(node("mean", c, node("setting")), c)))
    with pytest.raises(Refused, match="random"):
        logic.instantiate(constant, (noise,))


def test_congruence_under_a_derivative_asks_for_more_than_the_point():
    old, new = derivative(lambda u: u**2, 0), derivative(lambda u: u, 0)
    assert logic.congruence(old, new).statement.args[0] is for_all(lambda u: same(u**2, u))


def test_algebra_proves_nothing_of_a_term_that_may_have_no_value():
    assert by_algebra(equal(x / x, 1), x > 0)
    for statement in (
        equal(x / x, 1),
        equal(log(x), log(x)),
        defined(node("mean", noise, node("setting"))),
    ):
        with pytest.raises(Refused, match="no value"):
            by_algebra(statement)


def test_a_derivative_at_a_kink_is_neither_proved_nor_read_by_its_branch():
    slope = derivative(lambda u: named("abs", u), x)
    assert by_algebra(equal(slope, 1), x > 0)
    with pytest.raises(Refused):
        by_algebra(equal(slope, 0), equal(x, 0))
    # Branch by branch this slope would be 0, and the true hypothesis a contradiction.
    filled = derivative(lambda u: node("if", equal(u, 0), 0, u), 0)
    with pytest.raises(Refused):
        by_algebra(FALSE, equal(filled, 1))


def test_evidence_for_another_goal_is_refused():
    def answer(goal):
        return evident(Goal(goal.form * goal.form + 1, POS, goal.scope))

    with pytest.raises(Refused, match="another goal"):
        algebra((), (), x > 0, Asker(answer))
