"""Bounds on the tail of an integral or a series, and what the two share besides."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from flint import arb, fmpq

from derive.evaluator.exact import plain
from derive.evaluator.germs import Germ
from derive.evaluator.growth import Growth
from derive.evaluator.scalars import (
    HALF,
    ONE,
    Infinite,
    Scalar,
    TooClose,
    Undecided,
    Undefined,
    is_zero,
    sign,
    signs,
)
from derive.evaluator.scope import Scope
from derive.evaluator.series import Series

# A function of one scalar, on which an operation takes the given multiple of the usual work.
Term = Callable[[Scalar, float], Scalar]
SLOWEST_DIVERGENT = Growth.of(-ONE, -ONE)
# The least relative accuracy, in bits, at which an estimate is of any use.
ESTIMATE_BITS = 24


class Diverges(Exception):
    """A tail is certainly infinite."""

    def __init__(self, direction: int) -> None:
        self.direction = direction


def tail(germ: Germ) -> arb:
    """The integral of ``germ`` from its start on; if its variable is an integer, the sum."""
    start = arb(germ.far.start)

    def of_power(p: arb) -> arb:
        return p.zeta(start) if germ.far.integer else start ** (1 - p) / (p - 1)

    if germ.terms and not germ.terms[0][0] < SLOWEST_DIVERGENT:
        raise Diverges(sign(germ))
    total = arb(0)
    for rate, c in germ.terms:
        power, logs = rate.powers or (-3 * ONE, ONE)
        if signs(power + 1)[1] >= 0:
            raise Undecided("a tail falls too slowly to bound")
        # A rate with other factors lies under a multiple of a slower power.
        p = -power if is_zero(logs) else (1 - power) * HALF
        share = ONE if is_zero(logs) else (rate * Growth.of(p)).beyond(germ.far.start)
        total += plain(c) * share * of_power(arb(plain(p)))
    return total


def narrowest(bounds: Iterable[Callable[[], tuple[arb, int]]], tolerance: arb) -> tuple[arb, int]:
    """The first of ``bounds`` whose ball is within ``tolerance``, or else the narrowest."""
    found, failures = [], []
    for bound in bounds:
        try:
            found.append(bound())
        except Undecided as failure:
            failures.append(failure)
            continue
        if found[-1][0].rad() <= tolerance:
            break
    found = [pair for pair in found if pair[0].is_finite()]
    if not found:
        raise failures[-1] if failures else TooClose("a tail is too large to bound")
    return min(found, key=lambda pair: pair[0].rad())


def joined(parts: Iterable[Callable[[], Scalar]], node: object) -> Scalar:
    """The sum of the parts of an integral or a series, of which some may diverge."""
    total, directions = fmpq(0), set()
    for part in parts:
        try:
            total += part()
        except Diverges as divergence:
            directions.add(divergence.direction)
    if len(directions) > 1:
        raise Undefined("it diverges both upward and downward")
    if directions:
        raise Infinite(directions.pop(), node)
    return total


def size(x: Scalar) -> arb:
    """A bound on ``|x|``; for a series, on each of its coefficients."""
    if isinstance(x, Series):
        return sum(map(size, x.terms), arb(0)).upper()
    if not isinstance(x := plain(x), fmpq | arb):
        raise Undecided("an integral or a series depends on a variable that has no one value")
    return arb(x).abs_upper() if arb(x).is_finite() else arb("inf")


def guess(value: Scalar, previous: Scalar, scale: arb, scope: Scope) -> Scalar | None:
    """An estimate with a likely error, if the last two approximations agree."""
    if not size(value - previous) <= scale * 2.0**-ESTIMATE_BITS or not scale.is_finite():
        return None
    scope.run.estimated = True
    return _blurred(value, 4 * size(value - previous) + scale * 2.0 ** -(ESTIMATE_BITS + 10))


def _blurred(x: Scalar, error: arb) -> Scalar:
    if isinstance(x, Series):
        return Series(x.variable, [_blurred(c, error) for c in x.terms], x.low)
    return plain(x) + error * arb(0, 1)


def bounded_or_guessed(
    bound: Callable[[], Scalar], estimate: Callable[[], Scalar], scope: Scope
) -> Scalar:
    """An enclosure or, where there is none and estimates are allowed, an estimate."""
    scope.run.approximate = True
    try:
        return bound()
    except Undecided:
        if scope.run.estimates:
            with suppress(Undecided):
                return estimate()
        raise
