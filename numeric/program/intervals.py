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
import sympy as sp

from numeric.program.functions import POWER, Function
from numeric.program.graph import Node, in_order
from numeric.program.listing import operation

Interval = Sequence[Any]
Wide = np.longdouble
_WIDE, _DOUBLE = np.finfo(Wide), np.finfo(float)
# From here on, the first term that is left out of Stirling's series is under 1e-20.
_STIRLING_FROM = 24
_STIRLING = [sp.bernoulli(n) / (n * (n - 1)) for n in range(2, 14, 2)]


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
                return _widen(value, value) if node.detail[1] else (value, value)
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
        if node.detail.native == "scipy.gammaln":
            ends = _widen(_stirling(args[0][0]), _stirling(args[0][1]), 8 * _WIDE.eps)
            large = (args[0][0] >= _STIRLING_FROM) & (args[0][1] < np.inf)
            return tuple(np.where(large, ends, _call(node.detail, *args)))
        return _power(*args) if node.detail is POWER else _call(node.detail, *args)


def _stirling(x: Any) -> Any:
    """``log Γ(x)`` in wide floats, which SciPy lacks. Likelihoods cancel most of its digits."""
    series = sum(Wide(b.p) / b.q / x ** (2 * k + 1) for k, b in enumerate(_STIRLING))
    return (x - 0.5) * np.log(x) - x + np.log(8 * np.arctan(Wide(1))) / 2 + series


def _widen(low: Any, high: Any, error: Any = 2 * _WIDE.eps) -> Interval:
    """Allow for rounding. An end that overflowed inwards is only known to be huge."""
    low, high = np.minimum(low, _WIDE.max), np.maximum(high, -_WIDE.max)
    return low - abs(low) * error, high + abs(high) * error


def _magnitude(x: Interval) -> Interval:
    return np.maximum(np.maximum(x[0], -x[1]), 0), np.maximum(-x[0], x[1])


def _product(x: Interval, y: Interval) -> Interval:
    lows, highs = [], []
    for a in x:
        for b in y:
            sign = np.sign(a) * np.sign(b)
            corner = np.where(sign == 0, 0, a * b)
            underflow = abs(corner) < _WIDE.tiny
            lows.append(np.where(underflow, np.minimum(sign, 0) * _WIDE.tiny, corner))
            highs.append(np.where(underflow, np.maximum(sign, 0) * _WIDE.tiny, corner))
    return _widen(reduce(np.minimum, lows), reduce(np.maximum, highs))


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
    floats = _WIDE if function.code.startswith("numpy") else _DOUBLE
    start, stop = function.domain
    undefined = reduce(np.logical_or, (~((high >= start) & (low <= stop)) for low, high in args))
    if floats is _DOUBLE:
        args = tuple(_widen(x[0], x[1], (4 if function.rough else 1) * _DOUBLE.eps) for x in args)
    evaluate = operation(function.code, len(args))
    a, b = (
        evaluate(*(np.clip(x[end], start, stop).astype(floats.dtype) for x in args))
        for end in (0, 1)
    )
    low, high = np.minimum(np.minimum(a, b), floats.max), np.maximum(np.maximum(a, b), -floats.max)
    low, high = _widen(Wide(low), Wide(high), function.error * floats.eps / 2)
    if function.image[0] == 0:
        high = high + floats.tiny
    # On a very narrow interval any smooth function is monotone, or else flat.
    narrow = (x[1] - x[0] <= 1e-14 * np.minimum(abs(x[0]), 1e5) for x in args)
    known = (reduce(np.logical_and, narrow) | bool(function.direction)) & (low <= high)
    least, most = function.image
    low = np.where(known, np.maximum(low, least), least)
    high = np.where(known, np.minimum(high, most), most)
    undefined |= (args[0][0] == args[0][1]) & np.isinf(a) & (abs(args[0][0]) <= 1)
    return np.where(undefined, np.nan, low), np.where(undefined, np.nan, high)
