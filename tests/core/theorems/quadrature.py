"""The meaning of terms in floating point, by means that share nothing with the core's rules.

A term with no value is NaN, and a limit, integral or series may be ±∞. Kinks and poles must lie
at −1, 0 or 1, and "for all" is tried at a few points.
"""

import math
import operator
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import special

from derive.core.terms import Term

TOLERANCE = 1e-4
_NODES, _WEIGHTS = (part.tolist() for part in np.polynomial.legendre.leggauss(12))
_POINTS = {False: [-3, -1, -0.6, 0, 0.3, 0.7, 1, 1.6, 3], True: range(-3, 9)}
_PLAIN = ("exp", "log", "sin", "cos", "tan", "atan", "erf", "gamma")
_CALLS = {name: getattr(math, name) for name in _PLAIN}
_CALLS |= {
    "abs": abs,
    "sign": lambda u: (u > 0) - (u < 0),
    "pi": lambda: math.pi,
    "euler_gamma": lambda: np.euler_gamma,
    "factorial": lambda n: math.gamma(n + 1),
    "beta": lambda a, b: math.gamma(a) * math.gamma(b) / math.gamma(a + b),
    "binomial": lambda n, k: math.prod((n - j) / (j + 1) for j in range(int(k))) * (k >= 0),
    "polygamma": lambda n, u: float(special.polygamma(int(n), u)),
    "zeta": lambda s, a=1: float(special.zeta(s, a)),
}


def close(a, b):
    return abs(a - b) <= TOLERANCE * (1 + abs(b))


def true(statement: Term, bound=()):
    op, args = statement.op, statement.args
    if op in ("and", "or"):
        return (all if op == "and" else any)(true(part, bound) for part in args)
    if op == "not":
        return not true(args[0], bound)
    if op == "implies":
        return not true(args[0], bound) or true(args[1], bound)
    if op == "forall":
        return all(true(args[0].args[0], (x, *bound)) for x in _POINTS[args[0].data[0].whole])
    if op == "infinite":
        return extended(args[0], bound) == statement.data * math.inf
    a, *others = values = [number(arg, bound) for arg in args]
    if any(map(math.isnan, values)) or not others:
        return not any(map(math.isnan, values)) and (op == "defined" or a == round(a))
    gap = 0 if close(a, others[0]) and op not in "<>" else a - others[0]
    relations = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
    return getattr(operator, relations[op])(gap, 0)


def number(term, bound=()):
    value = extended(term, bound)
    return value if math.isfinite(value) else math.nan


def extended(term, bound=()):
    try:
        return _value(term, bound) if term.loose else _constant(term)
    except (ArithmeticError, ValueError):
        return math.nan


@cache
def _constant(term):
    return _value(term, ())


def _value(term, bound):
    op, args = term.op, term.args
    if op in ("number", "infinity", "undefined"):
        return math.nan if op == "undefined" else term.data * (1.0 if op == "number" else math.inf)
    if op == "bound":
        return bound[term.data[0]]
    if op == "if":
        return number(args[1] if true(args[0], bound) else args[2], bound)
    if args and args[0].op == "function":
        ends = [
            extended(arg, bound) if arg.op == "infinity" else number(arg, bound) for arg in args[1:]
        ]
        if any(map(math.isnan, ends)):
            return math.nan
        return _BINDERS[op](lambda *at: number(args[0].args[0], (*at, *bound)), *ends, term)
    values = [number(arg, bound) for arg in args]
    if any(map(math.isnan, values)):
        return math.nan
    plain = {"add": lambda *v: sum(v), "multiply": lambda *v: math.prod(v), "power": math.pow}
    return (plain.get(op) or _CALLS[term.data])(*values)


def _settled(steps):
    """The sum of a series whose terms end up nearly geometric."""
    if any(map(math.isnan, steps)):
        return math.nan
    before, last = steps[-2:]
    if abs(last) < 1e-9 or abs(last) < 0.9 * abs(before):
        return sum(steps) + (last * last / (before - last) if abs(last) >= 1e-9 else 0)
    one_signed = all(step * last > 0 for step in steps[-5:])
    return math.copysign(math.inf, last) if one_signed else math.nan


def _gauss(f, a, b):
    half = (b - a) / 2
    return half * sum(w * f(a + half * (1 + x)) for x, w in zip(_NODES, _WEIGHTS, strict=True))


def _towards(start, end):
    if math.isinf(end):
        return [start + math.copysign(2**j - 1, end) for j in range(9)]
    return [end + (start - end) / 4**j for j in range(10)]


def _integral(f, a, b, term=None):
    if a >= b:
        return 0 if a == b else -_integral(f, b, a)
    total = 0
    for low, high in pairwise([a, *(c for c in (-1, 0, 1, 4, 16, 64) if a < c < b), b]):
        middle = high - 1 if math.isinf(low) else low + 1 if math.isinf(high) else (low + high) / 2
        for end, sign in ((low, -1), (high, 1)):
            total += sign * _settled([_gauss(f, *ends) for ends in pairwise(_towards(middle, end))])
    return total


def _sum(f, a, b, term=None):
    if any(math.isfinite(end) and end != round(end) for end in (a, b)):
        return math.nan
    if a == -math.inf:
        top = min(b, -1)
        return _sum(lambda k: f(-k), -top, math.inf) + _sum(f, top + 1, b)
    if b < math.inf:
        return sum(map(f, range(int(a), int(b) + 1)))
    terms = [f(k) for k in range(int(a), int(a) + 63)]
    total = _settled([sum(terms[2**j - 1 : 2 ** (j + 1) - 1]) for j in range(6)])
    return math.nan if math.isfinite(total) and abs(terms[-1]) > 0.5 else total


def _product(f, a, b, term):
    logs = _sum(lambda k: math.log(f(k)), a, b)
    return math.exp(logs) if logs < math.inf else logs


def _limit(f, point, term):
    if term.args[0].data[0].whole:
        places = [2**j + j % 2 for j in range(1, 8)]
    else:
        places = _towards(0 if math.isinf(point) else point + term.data / 4, point)[1:]
    values = [*map(f, places)]
    return values[0] + _settled([b - a for a, b in pairwise(values)])


def _derivative(f, x, order, term=None, h=1e-3):
    if order <= 0:
        return f(x) if order == 0 else math.nan
    values = [_derivative(f, x + step * h, order - 1) for step in (-1, 0, 1, 2)]
    left, right, further = ((b - a) / h for a, b in pairwise(values))
    slope = (left + right) / 2
    smooth = all(abs(right - other) < 0.1 * (1 + abs(slope)) for other in (left, further))
    return slope if smooth else math.nan


_BINDERS = {
    "integral": _integral,
    "sum": _sum,
    "product": _product,
    "limit": _limit,
    "derivative": _derivative,
    "antiderivative": lambda f, x, term: _integral(f, 1, x),
    "hessian": lambda f, s, x, term: (
        _derivative(lambda u: f(u, x), s, 2) + _derivative(lambda u: f(s, u), x, 2)
    ),
}
