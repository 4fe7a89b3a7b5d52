"""A statement about all reals that is found true has no exception."""

from itertools import product
from random import Random

import pytest
import sympy as sp
from sympy import Abs, Eq, exp
from sympy import Derivative as D

from derive import ForAll
from derive.evaluator.quantifiers import _holds_by_algebra
from derive.evaluator.scope import Run, Scope

u, v = sp.symbols("u v", real=True)
LONG = 10**30 + 1
SIGMOID = 1 / (1 + exp(-u))


def holds(fact, guard=sp.true):
    return _holds_by_algebra(ForAll((u, v), fact, guard), Scope({}, Run()))


@pytest.mark.parametrize(
    ("true", "false", "guard"),
    [
        (u**2 + v**2 >= 2 * u * v, u**2 + v**2 > 2 * u * v, sp.true),
        (u**2 + 1 > u, u**2 + 1 > 3 * u, sp.true),
        (
            (u - LONG) ** 2 * (u - 2 * LONG) ** 2 >= 0,
            sp.expand((u - LONG) * (u - 2 * LONG)) >= 0,
            sp.true,
        ),
        (u**3 <= v**3, u**2 <= v**2, u <= v),
        (Abs(2 * u - 2 * v) <= 3 * Abs(v - u), Abs(4 * u - 4 * v) <= 3 * Abs(v - u), sp.true),
        (Eq(D(SIGMOID, u), SIGMOID * (1 - SIGMOID)), Eq(D(SIGMOID, u), SIGMOID**2), sp.true),
        (Eq((u**2 - 1) / (u - 1), u + 1), Eq((u**2 - 4) / (u - 2), u + 2), u > 1),
        (sp.sqrt(u - 1) >= 0, sp.sqrt(u - 2) >= 0, u >= 1),
    ],
)
def test_a_tight_statement_holds_and_its_neighbour_does_not(true, false, guard):
    assert holds(true, guard)
    assert not holds(false, guard)


def test_random_statements_that_hold_have_no_exception_on_a_grid():
    random, held = Random(0), 0
    parts = [u, v, u - v, u + 1, 2 - v, u * v, Abs(u - v), Abs(u), exp(u), exp(-u), 1 / (1 + u**2)]
    grid = [dict(zip((u, v), at, strict=True)) for at in product((-3, -1, 0, 1, 2), repeat=2)]
    for _ in range(250):
        terms = (sp.Mul(*random.choices(parts, k=2)) for _ in range(random.randint(1, 2)))
        gap, guard = sp.expand(sp.Add(*terms)), random.choice([sp.true, u >= v, u > 1, v <= 0])
        fact = sp.Rel(gap, 0, random.choice((">", ">=", "<=")), evaluate=False)
        if holds(fact, guard):
            held += 1
            inside = (at for at in grid if guard.subs(at))
            assert all(fact.func(gap.subs(at), 0) for at in inside), (fact, guard)
    assert held > 20
