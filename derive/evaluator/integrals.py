"""The meaning of a definite integral, proper or not.

Gauss's rule, with its error bounded by a power series on a ball, covers the middle. An end that
is infinite or singular is moved to infinity, where the integrand's germ bounds the tail.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from heapq import heappop, heappush
from math import factorial
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx, fmpq

from derive.evaluator.derivatives import series_cost
from derive.evaluator.exact import plain
from derive.evaluator.functions import EXP
from derive.evaluator.germs import Far
from derive.evaluator.scalars import (
    HALF,
    ONE,
    ZERO,
    Scalar,
    Undecided,
    Undefined,
    Unsupported,
    is_zero,
    reciprocal,
)
from derive.evaluator.scope import Scope, remembered, rule
from derive.evaluator.series import Infinitesimal, Series
from derive.evaluator.tails import Term, guess, joined, narrowest, size, tail
from derive.terms.binding import mentions, over_symbols

NODES = 4
# The error of Gauss's rule on a unit interval, per Taylor coefficient of order 2·NODES.
GAUSS_ERROR = fmpq(factorial(NODES) ** 4, (2 * NODES + 1) * factorial(2 * NODES) ** 2)
MAX_PANELS = 400
MAX_DEPTH = 60
# A part of the range that is this many halvings narrow, and still has no bound, is singular.
SINGULAR_DEPTH = 16
TAIL_OCTAVES = (3, 5, 8, 14, 28, 64, 160)
TAIL_TERMS = 6
LEVELS = range(2, 7)


@rule(sp.Integral)
@remembered
def _integral(node: sp.Integral, scope: Scope) -> Scalar:
    if mentions(node, sp.DiracDelta):
        raise Unsupported("Dirac's delta has a mass that its values do not show")
    if any(isinstance(limit[0], sp.Indexed) and limit[1:] for limit in node.limits):
        return scope.value(over_symbols(node))
    scope.run.approximate = True
    return _over(node, node.args[1:], scope)


def _over(node: sp.Integral, limits: Sequence[sp.Tuple], scope: Scope) -> Scalar:
    if not limits:
        return scope.scalar(node.args[0])
    if len(limits[-1]) != 3:
        raise Unsupported("an indefinite integral has no one value")
    variable, *ends = limits[-1]

    def integrand(x: Scalar, cost: float) -> Scalar:
        return _over(node, limits[:-1], scope.binding({variable: x}, cost))

    pieces = list(_pieces(integrand, ends, scope))
    if not pieces:
        try:
            integrand(scope.scalar(ends[0]), 1)
        except Undefined:
            raise Undecided("the range is one point, at which the integrand has no value") from None
    if scope.run.estimates:
        with suppress(_Unsettled):
            return sum((_estimate(*piece, scope) for piece in pieces), ZERO)
    outermost = node if len(limits) == len(node.limits) else None
    return joined((part for piece in pieces for part in _parts(*piece, scope)), outermost)


def _pieces(f: Term, ends: list[sp.Expr], scope: Scope) -> Iterator[tuple[Term, bool]]:
    """Integrands on ``[0, 1]``, or if unbounded on ``[0, ∞)``, that together make the integral."""

    def mapped(origin: Scalar, stretch: Scalar, weight: Scalar) -> Term:
        return lambda u, cost: f(origin + stretch * u, cost) * weight

    ways = [{sp.oo: 1, -sp.oo: -1}.get(end, 0) for end in ends]
    a, b = (ZERO if way else scope.scalar(end) for way, end in zip(ways, ends, strict=True))
    # A tail starts from a fixed number, so that a moving end moves a proper integral only.
    if ways[0]:
        a = _fixed(b)
        yield mapped(a, ways[0], -ways[0]), True
    if ways[1]:
        b = _fixed(a)
        yield mapped(b, ways[1], ways[1]), True
    # Formulas are most often singular at zero, which is best kept at an end.
    crosses = isinstance(a, fmpq) and isinstance(b, fmpq) and a * b < 0
    for low, high in [(a, ZERO), (ZERO, b)] if crosses else [(a, b)]:
        if low is not high and not is_zero(high - low):
            yield mapped(low, high - low, high - low), False


def _fixed(end: Scalar) -> Scalar:
    return _fixed(end.terms[-end.low]) if isinstance(end, Series) and end.terms[-end.low :] else end


def _parts(f: Term, unbounded: bool, scope: Scope) -> list[partial]:
    """Enclosures that add up to the integral of one piece."""
    if unbounded:
        return [*_parts(f, False, scope), partial(_to_infinity, f, scope)]

    def near(end: Scalar, x: Scalar, cost: float) -> Scalar:
        inverse = reciprocal(x)
        return f(end + (HALF - end) * inverse, cost) * inverse * inverse * HALF

    ends = [(ZERO, ZERO, HALF), (ONE, HALF, ONE)]
    return [
        partial(_proper, f, low, high, scope)
        if _is_regular(f, end)
        else partial(_to_infinity, partial(near, end), scope)
        for end, low, high in ends
    ]


def _is_regular(f: Term, end: fmpq) -> bool:
    try:
        return size(f(arb(end, 2.0**-40), 1)).is_finite()
    except (Undecided, Undefined):
        return False


def _to_infinity(f: Term, scope: Scope) -> Scalar:
    """The integral over ``[1, ∞)``."""

    def logarithmic(u: Scalar, cost: float) -> Scalar:
        x = EXP(u * arb.const_log2())
        return f(x, cost) * x * arb.const_log2()

    def from_(octaves: int) -> tuple[arb, int]:
        far = Far(2**octaves, TAIL_TERMS)
        return tail(far.germ(f(far.x, far.cost))), octaves

    first = _proper(logarithmic, ZERO, fmpq(TAIL_OCTAVES[0]), scope)
    tolerance = max(size(first), arb(2.0**-20)) * 2.0**-scope.run.accuracy
    rest, octaves = narrowest((partial(from_, octaves) for octaves in TAIL_OCTAVES), tolerance)
    if octaves > TAIL_OCTAVES[0]:
        rest += _proper(logarithmic, fmpq(TAIL_OCTAVES[0]), fmpq(octaves), scope, tolerance)
    return first + rest


class _Panel(NamedTuple):
    """A part of the range. The one with the greatest error sorts first."""

    priority: float
    low: fmpq
    high: fmpq
    depth: int
    value: Scalar
    error: arb


def _proper(f: Term, low: fmpq, high: fmpq, scope: Scope, tolerance: arb | int = 0) -> Scalar:
    """The integral of a bounded function, by halving the part with the greatest error."""
    panels = [_panel(f, low, high, 0)]
    while True:
        worst = panels[0]
        if worst.error.is_finite():
            error = sum((panel.error for panel in panels), arb(0))
            scale = sum((size(panel.value) for panel in panels), arb(0)) - 2 * error
            accurate = error <= tolerance or error <= scale * 2.0**-scope.run.accuracy
            if (
                accurate
                or not scope.run.accuracy
                or len(panels) > MAX_PANELS
                or worst.depth > MAX_DEPTH
            ):
                return sum((panel.value for panel in panels), ZERO)
            scope.run.work -= len(panels)
        elif worst.depth > SINGULAR_DEPTH or len(panels) > MAX_PANELS:
            raise Undecided("an integrand cannot be bounded inside its range")
        heappop(panels)
        middle = (worst.low + worst.high) / 2
        heappush(panels, _panel(f, worst.low, middle, worst.depth + 1))
        heappush(panels, _panel(f, middle, worst.high, worst.depth + 1))


def _panel(f: Term, low: fmpq, high: fmpq, depth: int) -> _Panel:
    width, ball = high - low, arb(low).union(arb(high))
    value, error = ZERO, arb("inf")
    try:
        value = plain(f(ball, 1)) * width
        error = arb(value).rad() if isinstance(value, arb | fmpq) else size(value)
        error = error if size(value).is_finite() else arb("inf")
        step, terms = Infinitesimal(), 2 * NODES + 1
        highest = step.taylor(f(step.near(ball, terms), series_cost(terms) / 2), terms)[-1]
        remainder = plain(highest) * (GAUSS_ERROR * width**terms)
        if size(remainder) < error and not step.singular:
            samples = (plain(f(low + width * x, 1)) * weight for x, weight in _gauss(ctx.prec))
            value, error = sum(samples, ZERO) * width + remainder, size(remainder)
    except Undecided:
        pass
    # Among parts with no bound the narrowest goes first, which finds a singular point quickly.
    priority = -float(error.log()) if error.is_finite() else -1e300 * (1 + depth / 100)
    return _Panel(priority if error != 0 else 1e300, low, high, depth, value, error)


@lru_cache(maxsize=8)
def _gauss(precision: int) -> list[tuple[arb, arb]]:
    """The nodes and weights of Gauss's rule on ``[0, 1]``."""
    pairs = (arb.legendre_p_root(NODES, k, weight=True) for k in range(NODES))
    return [((x + 1) / 2, weight / 2) for x, weight in pairs]


class _Unsettled(Exception):
    """Estimates of an integral do not agree."""


def _estimate(f: Term, unbounded: bool, scope: Scope) -> Scalar:
    """The double-exponential rule, whose step halves until two results agree."""
    total, mass, previous = ZERO, arb(0), None
    for level in LEVELS:
        first = level == LEVELS[0]
        for side in (1, -1):
            for k in range(0 if first and side > 0 else 1, 9 * 2**level // 2, 1 if first else 2):
                x, weight = _node(fmpq(side * k, 2**level), unbounded, ctx.prec)
                scope.spend(8)
                try:
                    term = plain(f(x, 1)) * weight
                except Undefined as error:
                    raise _Unsettled from error
                total, mass = total + term, mass + size(term)
                if k >= 2 ** (level + 1) and size(term) <= mass * 1e-15:
                    break
            else:
                raise _Unsettled
        value = total * fmpq(1, 2**level)
        found = None if previous is None else guess(value, previous, mass / 2**level, scope)
        if found is not None:
            return found
        previous = value
    raise _Unsettled


@lru_cache(maxsize=4096)
def _node(t: fmpq, unbounded: bool, precision: int) -> tuple[arb, arb]:
    stretch = arb.pi() / 2 if unbounded else arb.pi()
    grown, speed = (stretch * arb(t).sinh()).exp(), stretch * arb(t).cosh()
    if unbounded:
        return grown.mid(), grown * speed
    return (grown / (1 + grown)).mid(), speed * grown / (1 + grown) ** 2
