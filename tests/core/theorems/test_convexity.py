"""The theorems of convexity on random instances, judged in floating point on a grid."""

import operator
import random
from functools import reduce

import numpy as np
import pytest

from derive.core.terms import opened
from derive.core.theorems import Classical, convexity

GRID = np.array([-2, -1, -0.5, 0, 0.125, 0.5, 1, 2])
STEP, SLACK, AXES = 1e-4, 1e-6, 4
FUNCTIONS = [
    np.exp,
    np.abs,
    np.square,
    np.sign,
    np.sqrt,
    np.positive,
    np.negative,
    lambda x: -(x**2),
    lambda x: -np.abs(x),
    lambda x: x**3 + x,
    lambda x: -1 / x,
    lambda x: 1 / (1 + np.exp(-x)),
    lambda x: np.exp(x) - 0.1,
    lambda x: np.exp(x) + 2 / (1 + np.exp(-8 * x)),
    lambda x: np.where(x == 0, 3, x),
    lambda x: np.where(x == 0, 3, -x),
]
SETS = [np.isfinite, np.isfinite, lambda x: x >= 0, lambda x: x <= 0, lambda x: np.abs(x) > 0.75]
NUMBERS = [-1, -0.5, 0, 0, 0.5, 0.5, 1, 1, 2]
CALLS = {"exp": np.exp, "log": np.log, "abs": np.abs}
ORDERS = {
    "<": lambda gap: gap < -SLACK,
    "<=": lambda gap: gap <= SLACK,
    ">": lambda gap: gap > SLACK,
    ">=": lambda gap: gap >= -SLACK,
    "==": lambda gap: np.abs(gap) <= SLACK,
    "!=": lambda gap: np.abs(gap) > SLACK,
}
FOLDS = {"add": operator.add, "multiply": operator.mul, "and": np.logical_and, "or": np.logical_or}


def meaning(term, values, axis=0):
    """A value, with NaN for none; a truth; or a function. Each quantifier has an axis."""
    op, args = term.op, term.args
    if op == "variable":
        return values[term]
    if op == "number":
        return np.float64(term.data)
    if op == "function":
        variables, body = opened(term)
        return lambda *at, axis=axis: meaning(
            body, {**values, **dict(zip(variables, at, strict=True))}, axis
        )
    if op == "forall":
        axes = range(axis, axis + len(args[0].sort.arguments))
        grid = GRID[GRID % 1 == 0] if args[0].sort.arguments[0].whole else GRID
        points = [np.moveaxis(grid.reshape(-1, *[1] * (AXES - 1)), 0, k) for k in axes]
        truths = meaning(args[0], values)(*points, axis=axes.stop)
        return np.all(truths + np.zeros([1] * AXES), axis=tuple(axes), keepdims=True)
    if op == "limit":
        return meaning(args[0], values)(np.float64(-40))
    found = operation(term, *(meaning(arg, values, axis) for arg in args))
    return found if term.sort.kind == "truth" else np.where(np.isfinite(found), found, np.nan)


def operation(term, *args):
    op = term.op
    if op in FOLDS:
        return reduce(FOLDS[op], args, {"add": 0, "or": False}.get(op, 1))
    if op in ORDERS:
        return ORDERS[op](args[0] - args[1])
    if op == "derivative":
        f, x, order = args
        left, here, right = f(x - STEP), f(x), f(x + STEP)
        bend = (right - 2 * here + left) / STEP**2
        slope = (right - left) / 2 / STEP
        return np.where(np.abs(bend) + np.abs(slope) < 1000, slope if order == 1 else bend, np.nan)
    if op == "continuous":
        gaps = (np.abs(args[0](GRID + h) - args[0](GRID)) for h in (1e-9, -1e-9))
        return not any((gap > 1e-3).any() for gap in gaps)
    return {
        "not": np.logical_not,
        "implies": lambda p, q: np.logical_or(np.logical_not(p), q),
        "defined": np.isfinite,
        "power": np.power,
        "call": CALLS.get(term.data),
        "apply": lambda f, x: f(x),
        "sum": lambda f, low, high: sum(f(np.float64(k)) for k in range(int(low), int(high) + 1)),
    }[op](*args)


def drawn(variable, draw):
    sort = variable.sort
    if sort.kind == "truth":
        return draw.random() < 0.5
    if sort.kind == "number":
        return np.float64(draw.randint(-1, 2) if sort.whole else draw.choice(NUMBERS))
    pool = SETS if variable.data.name == "on" else FUNCTIONS
    return draw.choice(pool[:3] + pool[5:10] if sort.arguments[0].whole else pool)


def instances(entry, count):
    """Instances that lack at most one hypothesis: its place or None, and the conclusion's truth."""
    draw, (hypotheses, conclusion) = random.Random(0), entry.stated
    for _ in range(count):
        values = {variable: drawn(variable, draw) for variable in entry.variables}
        named = {variable.data.name: variable for variable in values}
        for piece in ("left", "right") if "left" in named else ():  # Most pieces should fit.
            values[named[piece]] = draw.choice([values[named[piece]], *[values[named["f"]]] * 2])
        lacking = []
        for place, hypothesis in enumerate(hypotheses):
            lacking += [] if meaning(hypothesis, values).all() else [place]
            if len(lacking) > 1:
                break
        else:
            yield (lacking[0] if lacking else None), meaning(conclusion, values).all(), values


THEOREMS = [entry for entry in vars(convexity).values() if isinstance(entry, Classical)]


@pytest.mark.parametrize("entry", THEOREMS, ids=lambda entry: entry.name)
def test_a_theorem_holds_with_its_hypotheses_and_can_fail_for_lack_of_one(entry):
    with np.errstate(all="ignore"):
        found = list(instances(entry, 500))
    met = [(true, values) for lacking, true, values in found if lacking is None]
    assert len(met) >= 5
    assert [values for true, values in met if not true] == []
    assert any(not true for _, true, _ in found)
