"""Each theorem on instances, judged by the evaluator, and each hypothesis shown to be needed."""

from fractions import Fraction
from itertools import pairwise

import pytest
from flint import arb

from derive.core.notation import call, equal, exp, log, sin
from derive.core.sorts import INTEGER
from derive.core.terms import TRUE, ZERO, as_term, function, node, substitute
from derive.core.theorems import TABLE, limits
from derive.evaluator import Undefined, evaluate
from derive.translation.expressions import Writer
from derive.translation.formulas import Translator

GRID = [Fraction(k, 4) for k in range(-5, 6)]
STEP = Fraction(1, 2**26)


def value(term):
    """The value as a ball, or None if there is none."""
    if term.op == "derivative" and term.args[2].op == "number" and term.args[2].data < 0:
        return None
    try:
        found = evaluate(Writer(Translator())(term), bits=200, estimates=True)
    except Undefined:
        return None
    return found if isinstance(found, arb) else arb(found)


def gap(a, b):
    left, right = value(a), value(b)
    if left is None or right is None:
        return None
    return 0 if abs(left - right) < 1e-9 else float(left - right)


def holds(fact):
    """The truth of a statement. All values are those of a grid, and 'near' is a tiny step away."""
    op, args = fact.op, fact.args
    if op in ("and", "or"):
        return (all if op == "and" else any)(map(holds, args))
    if op == "not" and args[0].op == "forall":  # An equation holds where its gap changes sign.
        sides = (args[0].args[0](s).args[1].args[0].args for s in GRID if 0 <= s <= 1)
        gaps = [gap(*pair) for pair in sides]
        return 0 in gaps or any(a * b < 0 for a, b in pairwise(gaps) if None not in (a, b))
    if op in ("not", "implies"):
        return not holds(args[0]) or any(map(holds, args[1:]))
    if op == "forall":
        return all(holds(args[0](x)) for x in GRID)
    if op == "negligible":
        error, allowed, n, a = args
        steps = [h for h in (STEP, -STEP, 0) if (h or n.data >= 0) and holds(allowed(a + h))]
        errors = [(value(error(a + h)), abs(h) ** n.data / 1000) for h in steps]
        return all(e is None or abs(float(e)) <= max(bound, 1e-50) for e, bound in errors)
    if op == "infinite":
        body = args[0].args[0](STEP) if args[0].op == "limit" else args[0]
        return fact.data * value(body) > 1e6
    if op == "defined":
        return (found := value(args[0])) is not None and found.is_finite()
    difference = gap(*args)
    signs = {"==": [0], ">": [1], "<": [-1], ">=": [0, 1], "<=": [-1, 0]}[op]
    return difference is not None and (difference > 0) - (difference < 0) in signs


def power(n):
    return function(lambda x: x**n)


def constant(c):
    return function(lambda x: c)


SIZE, SIGN = (function(lambda x, name=name: call(name, x)) for name in ("abs", "sign"))
ONCE = function(lambda x: x * call("abs", x))
SPIKE = function(lambda x: node("if", equal(x, 0), 0, x**-2))
EXP, POLE, ALL = function(exp), function(lambda x: 1 / (1 - x)), function(lambda x: TRUE)
RIGHT = function(lambda x: x >= 0)
ONES, NOUGHTS = (function(lambda k, c=c: c, INTEGER) for c in (1, 0))
HALF = Fraction(1, 2)

# For each theorem: instances that meet its hypotheses, then for each hypothesis one that lacks it.
CASES = {
    limits.diverging: ([(node("limit", power(-1), ZERO, data=1),)], [(1,)]),
    limits.quotient: (
        [(ONCE, 0, 0, 0), (function(log), 2, 2, HALF)],
        [(power(2), 1, 2, 2), (SIZE, 0, 0, -1), (SIZE, 0, 0, 1)],
    ),
    limits.successive: (
        [(function(sin), 1, 3, 2), (ONCE, 0, 2, 1), (ONCE, 0, 1, 0)],
        [(EXP, 0, 0, -1), (power(3), 1, 1, 1)],
    ),
    limits.same_error: (
        [(constant(0), function(lambda x: SIZE(x) - x), RIGHT, 1, 0)],
        [(SIZE, SIZE, ALL, 1, 0), (constant(0), SIZE, ALL, 1, 0)],
    ),
    limits.taylor: (
        [(EXP, 1, 0, 3), (ONCE, 0, 1, 0), (function(lambda x: x**2 * SIZE(x)), 0, 0, 1)],
        [(SPIKE, 0, 0, -1), (SIGN, 0, 0, 0)],
    ),
    limits.power_series: (
        [(POLE, ONES, 0, 0, HALF, 3), (function(lambda x: POLE(x - 1) - 1), ONES, 1, 1, HALF, 2)],
        [(POLE, NOUGHTS, 0, 0, 0, 1), (function(lambda x: POLE(SIZE(x))), ONES, 0, 0, HALF, 1)],
    ),
    limits.lagrange: (
        [
            (EXP, 1, -1, 1, exp(-1), function(lambda s: -exp(1) + 2 * exp(1 - 2 * s))),
            (ONCE, -1, 1, 0, 1, function(lambda s: -1 + 4 * SIZE(2 * s - 1))),
        ],
        [
            (EXP, 0, 1, 0, 9, function(lambda s: 1 + exp(s))),
            (POLE, 0, 2, 0, -1, function(lambda s: 1 + 2 / (1 - 2 * s) ** 2)),
        ],
    ),
    limits.remainder: (
        [(power(3), 1, 5, function(lambda s: 4 + 3 * s))],
        [
            (function(lambda s: 1 + s), 0, 5, constant(4)),
            (
                function(lambda s: SIZE(s - HALF) - HALF),
                0,
                0,
                function(lambda s: SIGN(s - HALF) + 2),
            ),
        ],
    ),
}


def judged(entry, values):
    chosen = dict(zip(entry.variables, map(as_term, values), strict=True))
    hypotheses, conclusion = entry.stated
    return [holds(substitute(h, chosen)) for h in hypotheses], holds(substitute(conclusion, chosen))


def test_every_theorem_and_every_hypothesis_has_a_case():
    assert {*CASES} == {entry for name, entry in TABLE.items() if name.startswith("limits.")}
    assert all(met and len(lacking) == len(e.stated[0]) for e, (met, lacking) in CASES.items())


@pytest.mark.parametrize("entry", CASES, ids=lambda entry: entry.name)
def test_a_theorem_holds_where_its_hypotheses_do(entry):
    for values in CASES[entry][0]:
        hypotheses, conclusion = judged(entry, values)
        assert all(hypotheses)
        assert conclusion


@pytest.mark.parametrize("entry", CASES, ids=lambda entry: entry.name)
def test_a_theorem_fails_without_any_one_hypothesis(entry):
    for place, values in enumerate(CASES[entry][1]):
        hypotheses, conclusion = judged(entry, values)
        assert hypotheses == [k != place for k in range(len(hypotheses))]
        assert not conclusion
