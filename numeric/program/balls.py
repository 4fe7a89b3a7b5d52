"""A graph in ball arithmetic, on many rows at once.

The evaluator walks a formula's tree, and so repeats each shared part. Here it supplies only the
functions that have no rule of their own. A condition is 0 or 1, and whatever is undefined or in
doubt is NaN.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial

import numpy as np
from flint import arb

from derive.evaluator import NoValue
from derive.evaluator.scope import Run, Scope
from numeric.program.functions import Function, slot, textbook
from numeric.program.graph import Node, in_order

_NO, _YES, _UNKNOWN = arb(0), arb(1), arb("nan")
_RULES: dict[str, Callable[..., arb]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "abs": abs,
    "max": arb.max,
    "min": arb.min,
    "lt": lambda a, b: _YES if a < b else _NO if a >= b else _UNKNOWN,
    "le": lambda a, b: _YES if a <= b else _NO if a > b else _UNKNOWN,
    "eq": lambda a, b: _YES if a == b else _NO if a < b or a > b else _UNKNOWN,
    "and": operator.mul,
    "or": arb.max,
    "not": lambda a: _YES - a,
    "select": lambda c, a, b: a if c == _YES else b if c == _NO else _UNKNOWN,
}


def balls(root: Node, columns: np.ndarray) -> list[arb]:
    """A ball around the value of ``root`` in each row, at FLINT's working precision."""
    known: dict[Node, list[arb]] = {}
    for node in in_order([root]):
        if node.op == "input":
            known[node] = list(map(arb, columns[node.detail].tolist()))
        elif node.args:
            rule = partial(_call, node.detail) if node.op == "call" else _RULES[node.op]
            known[node] = list(map(rule, *(known[arg] for arg in node.args)))
        else:
            nearest, rest = node.detail if node.op == "constant" else (1, 0)
            known[node] = [nearest + arb(rest, rest and math.ulp(rest))] * columns.shape[1]
    return known[root]


def _call(function: Function, *args: arb) -> arb:
    if not all(map(arb.is_finite, args)):
        return _UNKNOWN
    if function.ball is not None:
        return function.ball(*args)
    scope = Scope({slot(k): arg for k, arg in enumerate(args)}, Run())
    try:
        return arb(scope.scalar(textbook(function.formula)))
    except NoValue:
        return _UNKNOWN
