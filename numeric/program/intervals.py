"""Interval arithmetic over a graph, in the widest floats that NumPy has.

Over all inputs at once, it tells which parts have a known sign or size. On single rows it tells an
overflow or an undefined value from a loss of digits. A condition is an interval within [0, 1], and
a value that is certainly undefined has NaN for both ends.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from numeric.program.asymptotic import Wide
from numeric.program.functions import POWER, Function
from numeric.program.graph import Node, in_order
from numeric.program.listing import operation

Interval = Sequence[Any]
_WIDE, _DOUBLE = np.finfo(Wide), np.finfo(float)


class Intervals:
    """Enclosures of a graph's nodes, given those of its inputs."""

    def __init__(self, inputs: Sequence[Interval]) -> None:
        self._inputs = [(Wide(low), Wide(high)) for low, high in inputs]
        self._known: dict[Node, Interval] = {}

    def __call__(self, root: Node) -> Interval:
        if root not in self._known:
            with np.errstate(all="ignore"):
                for node in in_order([root], self._known):
                    self._known[node] = self._enclose(node, *(self._known[a] for a in node.args))
        return self._known[root]

    def _enclose(self, node: Node, *args: Interval) -> Interval:
        match node.op, *args:
            case ("input",):
                return self._inputs[node.detail]
            case ("constant",):
                value = Wide(node.detail[0]) + node.detail[1]
                return _widen(value, value) if node.detail[1] or np.isinf(value) else (value, value)
            case ("true",):
                return True, True
            case "add", (a, b), (c, d):
                return _widen(a + c, b + d)
            case "sub", (a, b), (c, d):
                return _widen(a - d, b - c)
            case "neg", (a, b):
                return -b, -a
            case "abs", x:
                return _magnitude(x)
            case "mul", x, y:
                same = node.args[0] is node.args[1]
                return _product(_magnitude(x), _magnitude(x)) if same else _product(x, y)
            case "div", x, y:
                return _product(x, _reciprocal(y))
            case "max" | "or", (a, b), (c, d):
                return np.maximum(a, c), np.maximum(b, d)
            case "min" | "and", (a, b), (c, d):
                return np.minimum(a, c), np.minimum(b, d)
            case "not", (a, b):
                return np.logical_not(b), np.logical_not(a)
            case "lt", (a, b), (c, d):
                return b < c, ~(a >= d)
            case "le", (a, b), (c, d):
                return b <= c, ~(a > d)
            case "eq", (a, b), (c, d):
                return (a == d) & (b == c), ~((a > d) | (b < c))
            case "select", (surely, maybe), (a, b), (c, d):
                low = np.where(surely, a, np.where(maybe, np.fmin(a, c), c))
                return low, np.where(surely, b, np.where(maybe, np.fmax(b, d), d))
        return _power(*args) if node.detail is POWER else _call(node.detail, *args)


def _widen(low: Any, high: Any, error: Any = 2 * _WIDE.eps) -> Interval:
    """Allow for rounding. An end that overflowed inwards is only known to be huge."""
    low, high = np.minimum(low, _WIDE.max), np.maximum(high, -_WIDE.max)
    return low - abs(low) * error, high + abs(high) * error


def _magnitude(x: Interval) -> Interval:
    return np.maximum(np.maximum(x[0], -x[1]), 0), np.maximum(-x[0], x[1])


def _product(x: Interval, y: Interval) -> Interval:
    (a, b), (c, d) = x, y
    corners = a * c, a * d, b * c, b * d
    # A corner 0·∞ is NaN, and its neighbours enclose it. Only a factor of 0 makes all NaN.
    low, high = _widen(reduce(np.fmin, corners), reduce(np.fmax, corners))
    zero = ((a == 0) & (b == 0) & (c <= d)) | ((c == 0) & (d == 0) & (a <= b))
    if zero.any():
        low, high = np.where(zero, 0, low), np.where(zero, 0, high)
    # A product may underflow, but not to the wrong sign.
    below, above = (
        ((a < 0) & (d > 0)) | ((b > 0) & (c < 0)),
        ((a < 0) & (c < 0)) | ((b > 0) & (d > 0)),
    )
    return low - _WIDE.tiny * below, high + _WIDE.tiny * above


def _reciprocal(x: Interval) -> Interval:
    low, high = x
    across, pole = (low < 0) & (high > 0), np.where((low == 0) & (high == 0), np.nan, 0)
    least = np.where(across | (high == 0), -np.inf, 1 / high)
    return _widen(least + pole, np.where(across | (low == 0), np.inf, 1 / low) + pole)


def _power(base: Interval, exponent: Interval) -> Interval:
    corners = [np.power(a, b) for a in base for b in exponent]
    low, high = _widen(reduce(np.minimum, corners), reduce(np.maximum, corners), 8 * _WIDE.eps)
    whole = np.floor(exponent[1]) >= exponent[0]
    regular = (base[0] >= 0) | ((base[1] < 0) & (~whole | (exponent[0] == exponent[1])))
    regular |= np.isnan(base[0])
    low = np.where(regular, low, np.where(whole, -np.inf, 0))
    return low, np.where(regular, high + _WIDE.tiny, np.inf)


def _call(function: Function, *args: Interval) -> Interval:
    (start, stop), (least, most) = function.domain, function.image
    undefined = reduce(np.logical_or, (~((high >= start) & (low <= stop)) for low, high in args))
    if function.loose:
        return np.where(undefined, np.nan, Wide(least)), np.where(undefined, np.nan, Wide(most))
    ((x, y),) = args
    (a, b), (c, d) = (_near(function, np.clip(end, start, stop)) for end in (x, y))
    low, high = np.minimum(a, c), np.maximum(b, d)
    # On a very narrow interval any smooth function is monotone, or else flat.
    narrow = y - x <= 1e-14 * np.minimum(abs(x), 1e5)
    known = (narrow | bool(function.direction)) & (low <= high)
    low = np.where(known, np.maximum(low, least), least)
    high = np.where(known, np.minimum(high, most), most)
    # No function overflows within [−1, 1], so an infinity there is a pole.
    undefined |= (x == y) & np.isinf(b - a) & (abs(x) <= 1)
    return np.where(undefined, np.nan, low), np.where(undefined, np.nan, high)


def _near(function: Function, x: Any) -> Interval:
    """An enclosure of a function's value at one point."""
    if function.wide:
        value, size = function.wide(x)
        return value - 8 * _WIDE.eps * size, value + 8 * _WIDE.eps * size
    evaluate = operation(function.code, 1)
    floats: np.finfo = _WIDE if function.code.startswith("numpy") else _DOUBLE
    if floats is _WIDE:
        low = high = evaluate(x)
    else:
        ends = _widen(x, x, (4 if function.rough else 1) * floats.eps)
        low, high = np.sort([Wide(evaluate(end.astype(float))) for end in ends], axis=0)
    low, high = np.minimum(low, floats.max), np.maximum(high, -floats.max)
    low, high = _widen(low, high, function.error * floats.eps / 2)
    underflow = floats.tiny * (function.image[0] == 0 or function.rough)
    return low - underflow, high + underflow
