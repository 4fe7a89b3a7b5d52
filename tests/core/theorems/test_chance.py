"""Each theorem and rule of probability, held to the outcomes of small and of heavy-tailed laws."""

from itertools import product
from random import Random

import pytest

from derive.core import logic
from derive.core.algebra.workspace import Workspace
from derive.core.budget import Budget, Refused
from derive.core.chance import Cell, Cells, expand, formal, relabel, sampled, separate, surely
from derive.core.notation import HALF, always, call, mean, sqrt
from derive.core.proof import working_in
from derive.core.sorts import INTEGER
from derive.core.terms import INFINITY, ONE, TRUE, ZERO, as_term, function, node
from derive.core.theorems import TABLE, cite
from derive.core.theorems import chance as theorems
from tests.core.theorems.chances import SETTING, SIGN, G, U, X, holds, x

HEAVY = 2**G  # It has no mean, and its root has a mean but no variance.
FIRST_ONLY = SIGN * sqrt(HEAVY)
KINKED, HOLED = call("abs", X - 1), 1 / X


def terms(body):
    return function(body, INTEGER)


GEOMETRIC, DOUBLED = terms(lambda k: HALF**k), terms(lambda k: 2 * HALF**k)
SIGNED = terms(lambda k: 5 - 3 * k)  # Its values at 1 and 2 sum to 1.
OF_G = [[GEOMETRIC], [1], [INFINITY]]
IDENTITY, GROWING = function(lambda u: u), function(lambda u: 2**u)
ALTERNATING = function(lambda u: (-2) ** u / u)  # Its average converges, but not absolutely.
UNIFORM, BACKWARDS = [[function(lambda u: 1)], [0], [1]], [[function(lambda u: -1)], [1], [0]]
# The law of G, on a range that starts where it has no mass.
AT_A_HOLE = [
    [G],
    [function(lambda u: 1 / u)],
    [terms(lambda k: HALF**k - call("delta", k, 0))],
    [0],
    [INFINITY],
]
MIXED, TIED = function(lambda u: call("abs", u - X)), function(lambda u: u * U)
SHRINKING, ROOT, STEADY = (terms(lambda n, p=p: n**p) for p in (-ONE, -HALF, ZERO))
NOTHING = terms(lambda n: 0)

# For each theorem, the values to try: a list for each variable, or several such tables.
CASES = {
    "valued": [[[KINKED, HOLED, HEAVY]]],
    "constant": [[[3, HALF]]],
    "linear": [[[2, 0], [KINKED, HEAVY], [X, -HEAVY]]],
    "nonnegative": [[[KINKED, X**2, -KINKED, HEAVY]]],
    "positive": [[[KINKED, 0 * X, HEAVY]]],
    "dominated": [[[X, HOLED, HEAVY], [3, HEAVY]]],
    "lower_moment": [[[X, sqrt(HEAVY), HEAVY], [0, 2], [1], [-1, 1, 2], [1, 2]]],
    "cauchy_schwarz": [[[X, KINKED, FIRST_ONLY], [X + SIGN, sqrt(HEAVY)]]],
    "product": [[[X, HOLED], [SIGN + 2, KINKED, HEAVY]]],
    "centred_product": [[[SIGN, X], [SIGN, KINKED, G, HEAVY]]],
    "is_law": [
        [[G, G + 1], [GEOMETRIC, DOUBLED], [1], [INFINITY]],
        [[X], [SIGNED], [1], [2]],
        [[U], *UNIFORM],
        [[U], *BACKWARDS],
    ],
    "mass": [[[G], [GEOMETRIC, DOUBLED], [1], [INFINITY]], [[U], *UNIFORM]],
    "integrable": [
        [
            [G, 2 * G],
            [IDENTITY, GROWING, ALTERNATING, function(lambda u: sqrt(2**u))],
            *OF_G,
        ]
    ],
    "averaged": [
        [[G, 2 * G], [IDENTITY, ALTERNATING], *OF_G],
        [[U], [MIXED, TIED], *UNIFORM],
        AT_A_HOLE,
    ],
    "converges": [[[G, ONE], [IDENTITY, GROWING, ALTERNATING], *OF_G], AT_A_HOLE],
    "unbounded": [[[G, ONE], [IDENTITY, GROWING, function(lambda u: -(2**u))], *OF_G]],
    "real_power": [[[-2], [0, 1], [-1, 0, 3]]],
    "of_sum": [
        [[terms(x), terms(lambda k: x(1)), terms(lambda k: 1 / x(k))], [HALF], [1], [1], [-1, 3]]
    ],
    "first_order": [[[SIGN, X]]],
    "second_order": [[[SIGN, X - 3 / as_term(4), X, FIRST_ONLY]]],
    "first_order_limit": [
        [[X, HEAVY], [SHRINKING], [SHRINKING, STEADY]],
        [[SIGN], [ROOT], [NOTHING]],
    ],
    "second_order_limit": [
        [[SIGN, X, FIRST_ONLY], [SHRINKING, ROOT], [SHRINKING]],
        [[SIGN], [STEADY], [NOTHING]],
    ],
    "to_law": [
        [[terms(lambda n: G + 1 / n), terms(lambda n: G + 1)], *OF_G],
        [[terms(lambda n: U + X / n)], *UNIFORM],
        [[terms(lambda n: U)], *BACKWARDS],
    ],
    "to_constant": [[[terms(lambda n: 2 + X / n), terms(lambda n: X)], [2]]],
}


# A density whose transform is that of a law can be negative only on a set of no length.
UNSHOWN = {"to_law": {("forall", 0)}}


def _instances(name):
    """For each case: its hypotheses, those that fail, and whether the conclusion holds."""
    entry = getattr(theorems, name)
    for values in (values for table in CASES[name] for values in product(*table)):
        values = (*map(as_term, values), SETTING)[: len(entry.choices)]
        assert cite(entry.name, values)
        hypotheses, conclusion = entry.written(*values)
        ops = [fact.op for fact in hypotheses]
        named = {(f.op, ops[:k].count(f.op)): f for k, f in enumerate(hypotheses) if f is not TRUE}
        failing = [label for label, fact in named.items() if not holds(fact, {})]
        yield {*named}, failing, holds(conclusion, {})


def test_every_theorem_has_cases():
    assert {name for name in TABLE if name.startswith("chance.")} == {f"chance.{n}" for n in CASES}


@pytest.mark.parametrize("name", CASES)
def test_a_theorem_holds_and_fails_without_each_hypothesis(name):
    found = list(_instances(name))
    assert all(true for _, failing, true in found if not failing)
    assert any(not failing for _, failing, _ in found)
    needed = {k for _, failing, true in found if not true and len(failing) == 1 for k in failing}
    needed |= UNSHOWN.get(name, set())
    assert needed == set().union(*(named for named, _, _ in found))


SAMPLE = node("cells", data=Cells(((x,),), alike=True))
APART = node("cells", data=Cells(((X,), (SIGN,), (x,))))


def _formula(draw, depth, rows=(1, 2, 3)):
    if not depth:
        return draw.choice([X, SIGN, as_term(3), *(x(row) for row in rows), x(rows[-1])])

    def part():
        return _formula(draw, depth - 1, rows)

    def fold(op):
        return node(
            op, terms(lambda k: _formula(draw, depth - 1, (*rows, k))), 1, draw.randrange(4)
        )

    ways = [lambda: part() + part(), lambda: part() * part(), lambda: part() ** 2]
    ways += [lambda: call("abs", part() - 1), lambda: mean(part(), SETTING)]
    return draw.choice([*ways, lambda: fold("sum"), lambda: fold("sum"), lambda: fold("product")])()


@pytest.mark.parametrize("seed", range(25))
def test_multiplying_out_keeps_the_value_of_a_mean(seed):
    draw = Random(seed)
    term = mean(_formula(draw, 2) * _formula(draw, seed % 2), SETTING)
    for fact, samples in ((APART, ()), (APART, (SAMPLE,)), (SAMPLE, (SAMPLE,))):
        with working_in(Workspace(Budget())):
            needs, equation = expand(term, fact, samples).statement.args
        assert holds(needs, {})
        assert holds(equation, {})


def test_a_formal_mean_is_the_mean_only_where_that_exists():
    assert not holds(formal(APART, HEAVY, SETTING).statement.args[0], {})


def test_what_is_assumed_of_one_outcome_must_hold_at_all():
    assert surely(logic.assume(X > 0), SETTING).assumptions == {always(X > 0, SETTING)}


def _rows(*pairs):
    return tuple((Cell((x,), as_term(a)), Cell((x,), as_term(b))) for a, b in pairs)


PAIR = mean(x(1) * x(2), SETTING)
PICKED = x(call("abs", SIGN + 2))  # A row that is itself random.
MISUSES = {
    "a shared row": lambda: separate(APART, x(1), x(1) + X, SETTING),
    "a variable outside the hypothesis": lambda: separate(SAMPLE, x(1), X, SETTING),
    "a random row": lambda: separate(APART, PICKED, x(1), SETTING),
    "a sum over the rows": lambda: separate(APART, node("sum", terms(x), 1, 3), x(2), SETTING),
    "two rows into one": lambda: relabel(SAMPLE, PAIR, _rows((1, 3), (2, 3))),
    "a row with no place": lambda: relabel(SAMPLE, PAIR, _rows((1, 2))),
    "rows that are not alike": lambda: relabel(APART, PAIR, _rows((1, 2), (2, 3))),
    "a random place": lambda: relabel(SAMPLE, mean(x(1), SETTING), _rows((1, PICKED.args[1]))),
    "a term outside a mean": lambda: relabel(SAMPLE, x(1) + 0, _rows((1, 2))),
    "terms with weights": lambda: sampled(SAMPLE, terms(lambda k: k * x(k)), SETTING),
    "terms that overlap": lambda: sampled(SAMPLE, terms(lambda k: x(k) + x(k + 1)), SETTING),
    "one row for all terms": lambda: sampled(SAMPLE, terms(lambda k: x(1)), SETTING),
    "terms that are not alike": lambda: sampled(APART, terms(x), SETTING),
    "random laws": lambda: surely(logic.assume(X > 0), node("setting", X)),
}


@pytest.mark.parametrize("misuse", MISUSES)
def test_a_misused_rule_refuses_or_asks_for_something_false(misuse):
    try:
        needs = MISUSES[misuse]().statement.args[0]
    except Refused:
        return
    assert not holds(needs, {})
