"""The rules about the points near one, used as no tactic would use them."""

import pytest

from derive.core.algebra.workspace import Workspace
from derive.core.budget import Budget, GaveUp
from derive.core.goals import evident
from derive.core.logic import assume
from derive.core.notation import PI, call, equal, exp, log, sin, sqrt, summed, unequal
from derive.core.proof import working_in
from derive.core.questions import Asker
from derive.core.series import rules
from derive.core.sorts import INTEGER, REAL
from derive.core.terms import INFINITY, ONE, TRUE, ZERO, function, node, variable

c, n, UNDEFINED = variable("c"), variable("n", INTEGER), node("undefined")


@pytest.fixture(autouse=True)
def workspace():
    with working_in(Workspace(Budget())):
        yield


def limit(body, point=ZERO, side=1, sort=REAL):
    return node("limit", function(body, sort), point, data=side)


def near(body, point=ZERO, side=1):
    return node("eventually", function(body), point, data=side)


def small(error, power, *point, guard=lambda *_: TRUE):
    sorts = [REAL] * len(point)
    return node("negligible", function(error, *sorts), function(guard, *sorts), power, *point)


def use(rule, *arguments, given=()):
    return rule(tuple(map(assume, given)), *arguments, Asker(evident))


def size(u):
    return call("abs", u)


# For each, a use that must be refused, and a neighbour that must not.
USES = {
    "another value": (rules.tends, (limit(exp), ZERO), (limit(exp), ONE)),
    "the other infinity": (rules.tends, (limit(log), INFINITY), (limit(log), -INFINITY)),
    "a value that is undefined": (rules.tends, (limit(sin), 0 * log(c)), (limit(sin), 0 * c)),
    "a point that is undefined": (
        rules.tends,
        (limit(lambda x: ONE, 1 / c), ONE),
        (limit(lambda x: ONE, c), ONE),
    ),
    "a body that is undefined": (
        rules.tends,
        (limit(lambda x: 0 * log(-x)), ZERO),
        (limit(lambda x: 0 * log(x)), ZERO),
    ),
    "a test that is undefined": (
        rules.tends,
        (limit(lambda x: node("if", (x > 0) | (log(-x) > 0), 1, 0)), ONE),
        (limit(lambda x: node("if", (x > 0) | (log(x) > 0), 1, 0)), ONE),
    ),
    "no value, where there is one": (
        rules.tends,
        (limit(sqrt, side=0), UNDEFINED),
        (limit(sqrt, side=-1), UNDEFINED),
    ),
    "no value, for a sum that may be empty": (
        rules.tends,
        (limit(lambda x: summed(lambda i: log(-x), 1, n)), UNDEFINED),
        (limit(lambda x: log(-x)), UNDEFINED),
    ),
    "no value, for what only seems to oscillate": (
        rules.tends,
        (limit(lambda k: sin(PI * k), INFINITY, sort=INTEGER), UNDEFINED),
        (limit(lambda k: sin(PI * k) / k, INFINITY, sort=INTEGER), ZERO),
    ),
    "a sequence at a finite point": (
        rules.tends,
        (limit(lambda k: k, sort=INTEGER), ZERO),
        (limit(lambda x: x), ZERO),
    ),
    "real powers of a negative base": (
        rules.tends,
        (limit(lambda x: (-ONE / 2) ** x, INFINITY), ZERO),
        (limit(lambda k: (-ONE / 2) ** k, INFINITY, sort=INTEGER), ZERO),
    ),
    "a parameter with the name of the rule's own variable": (
        rules.tends,
        (limit(lambda x: x + variable("_near0")), ZERO),
        (limit(lambda x: x + variable("_near0")), variable("_near0")),
    ),
    "one side for both": (
        rules.eventually,
        (near(lambda x: x > 0, side=0),),
        (near(lambda x: x > 0),),
    ),
    "a comparison with no value": (
        rules.eventually,
        (near(lambda x: sqrt(-x) >= 0),),
        (near(lambda x: ~(sqrt(-x) >= 0)),),
    ),
    "zeros that pile up": (
        rules.eventually,
        (near(lambda x: unequal(x * sin(1 / x), 0)),),
        (near(lambda x: x * sin(1 / x) < 1),),
    ),
    "an error of that very order": (
        rules.negligible,
        (small(sin, 1, ZERO),),
        (small(sin, 0, ZERO),),
    ),
    "a kink on the left": (
        rules.negligible,
        (small(lambda x: size(x) - x, 1, ZERO),),
        (small(lambda x: size(x) - x, 1, ZERO, guard=lambda x: x >= 0),),
    ),
    "a side that may be allowed": (
        rules.negligible,
        (small(lambda x: size(x) - x, 1, ZERO, guard=lambda x: x >= c),),
        (small(lambda x: size(x) * x, 1, ZERO, guard=lambda x: x >= c),),
    ),
    "every ray, but not smooth": (
        rules.negligible,
        (small(lambda x, y: x**2 * y / (x**4 + y**2), 0, ZERO, ZERO),),
        (small(lambda x, y: x**2 * y / (x**4 + y**2 + 1), 0, ZERO, ZERO),),
    ),
    "the diagonal alone": (
        rules.negligible,
        (small(lambda x, y: x - y, 1, ZERO, ZERO),),
        (small(lambda x, y: x * y, 1, ZERO, ZERO),),
    ),
}


@pytest.mark.parametrize("name", USES)
def test_a_rule_refuses_what_is_false_and_accepts_its_neighbour(name):
    rule, wrong, right = USES[name]
    with pytest.raises(GaveUp):
        use(rule, *wrong)
    assert not use(rule, *right).assumptions


def test_a_fact_about_another_variable_does_not_reach_a_direction():
    given = [equal(variable(f"_near{k}"), 0) for k in range(4)]
    with pytest.raises(GaveUp):
        use(rules.negligible, small(lambda x, y: x + y, 1, ZERO, ZERO), given=given)


def test_an_error_that_is_not_smooth_must_still_be_shown_to_vanish_at_the_point():
    statement = small(lambda x: node("if", equal(x, 0), 1, 0), 1, ZERO)
    assert use(rules.negligible, statement).statement.op == "implies"


@pytest.mark.parametrize(
    "guard", [lambda x: x >= 0, lambda x: equal(x, 0), lambda x: call("floor", x) > -1]
)
def test_a_derivative_may_change_only_under_a_fact_that_holds_around_the_point(guard):
    slope = node("derivative", function(size), 0, 1)
    with pytest.raises(GaveUp):
        rules.locally(slope, function(lambda x: x), function(guard))


def test_a_strict_fact_with_a_jump_must_be_shown_to_be_away_from_it():
    slope, guard = node("derivative", function(size), 0, 1), lambda x: call("sign", x) > -1
    needs = rules.locally(slope, function(lambda x: x), function(guard)).statement.args[0]
    assert unequal(0, 0) in needs.args
