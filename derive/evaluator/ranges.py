"""Interval arithmetic with open and infinite ends, for statements about whole regions.

A ball cannot say ``u² ≥ 0`` or ``exp(u) > 0`` for every real ``u``; a range can.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce
from math import inf, isinf, nextafter
from typing import NamedTuple

from flint import arb, fmpq

from derive.evaluator.exact import plain
from derive.evaluator.functions import Function
from derive.evaluator.scalars import (
    ZERO,
    Extended,
    Scalar,
    TooClose,
    Undefined,
    floor,
    is_zero,
)

LARGEST = Fraction(sys.float_info.max)
# Bounds on the limits of each monotone function at the two ends of its domain.
MONOTONE = {
    "exp": (0.0, inf),
    "log": (-inf, inf),
    "asinh": (-inf, inf),
    "atan": (-1.5708, 1.5708),
    "tanh": (-1.0, 1.0),
    "erf": (-1.0, 1.0),
    "erfc": (2.0, 0.0),
}


class End(NamedTuple):
    """An end of a range, and whether the range stays strictly short of it."""

    at: float | Fraction
    open: bool


class Range(Extended):
    """Some real number between two ends."""

    rank = 1

    def __init__(self, *ends: End) -> None:
        """The least range with float ends that covers ``ends``."""
        low, high = min(ends), max(ends, key=lambda end: (end.at, not end.open))
        self.low, self.high = _outward(low, -inf), _outward(high, inf)

    @classmethod
    def of(cls, x: Scalar) -> Range:
        x = plain(x)
        if isinstance(x, Range):
            return x
        if isinstance(x, arb) and x.is_exact() and x.is_finite() and 2**-1000 < abs(x) < 2**1000:
            x = x.fmpq()
        if isinstance(x, Extended):
            raise TooClose("one statement about all values lies inside another")
        if not isinstance(x, arb):
            return cls(End(Fraction(int(x.numerator), int(x.denominator)), False))
        if not x.is_finite():
            return cls(End(-inf, True), End(inf, True))
        low, high = float(x.lower()), float(x.upper())
        below = End(0.0, not x.lower().is_zero()) if x >= 0 and low == 0 else _beyond(low, -inf)
        above = End(0.0, not x.upper().is_zero()) if x <= 0 and high == 0 else _beyond(high, inf)
        return cls(below, above)

    def plus(self, other: Scalar) -> Range:
        that = Range.of(other)
        return Range(_sum(self.low, that.low), _sum(self.high, that.high))

    def times(self, other: Scalar) -> Scalar:
        if is_zero(other):
            return ZERO
        that = Range.of(other)
        return Range(*(_product(a, b) for a in self.ends for b in that.ends))

    def reciprocal(self) -> Range:
        low, high = self.signs()
        if low != high:
            raise TooClose("a divisor may be zero")
        if low == 0:
            raise Undefined("it divides by zero")
        finite = (End(1 / Fraction(at), o) for at, o in self.ends if at and not isinf(at))
        vanishing = (End(0.0, True) for at, _ in self.ends if isinf(at))
        return Range(*finite, *vanishing, *(End(low * inf, True) for at, _ in self.ends if not at))

    def signs(self) -> tuple[int, int]:
        (low, low_open), (high, high_open) = self.ends
        return (low > 0) - (low < 0) or int(low_open), (high > 0) - (high < 0) or -int(high_open)

    def absolute(self) -> Range:
        inside = [End(0.0, False)] if self.signs() == (-1, 1) else []
        return Range(*inside, *(End(max(end.at, -end.at), end.open) for end in self.ends))

    def raised(self, count: int) -> Range:
        if count > 64:
            raise TooClose("an exponent is too large for a range")
        ends = (self if count % 2 else self.absolute()).ends
        return Range(*(reduce(_product, [end] * count) for end in ends))

    def floor(self) -> Scalar:
        return floor(self._ball())

    def apply(self, function: Function) -> Range:
        limits = MONOTONE.get(function.name)
        if function.exponent is not None:
            limits = (0.0, inf) if function.exponent > 0 else (inf, 0.0)
        if limits is None:
            values = Range.of(function.ball(self._ball()))
            if function.name not in ("sin", "cos"):
                return values
            return Range(End(max(values.low.at, -1), False), End(min(values.high.at, 1), False))
        ends = []
        for (at, is_open), limit in zip(self.ends, limits, strict=True):
            if isinf(at) or (at == 0 and (function.name == "log" or function.exponent)):
                ends.append(End(limit, is_open))
            else:
                value = Range.of(function(fmpq(*at.as_integer_ratio())))
                ends += [End(end.at, end.open or is_open) for end in value.ends]
        # Rounding must not carry a value to its limit, which a monotone function never reaches.
        least, most = sorted(limits)
        inside = function.exponent is not None
        return Range(
            *(
                end if inside or least < end.at < most else End(min(max(end.at, least), most), True)
                for end in ends
            )
        )

    @property
    def ends(self) -> tuple[End, End]:
        return self.low, self.high

    def middle(self) -> float:
        """A short number inside the range; for a half line, one that is twice as far out."""
        low, high = float(self.low.at), float(self.high.at)
        if low < 0 < high:
            return 0.0
        return 2 * low + 1 if isinf(high) else 2 * high - 1 if isinf(low) else (low + high) / 2

    def _ball(self) -> arb:
        bounded = not any(isinf(end.at) for end in self.ends)
        return arb(self.low.at).union(arb(self.high.at)) if bounded else arb(0, inf)


def _outward(end: End, direction: float) -> End:
    near = end.at if not isinstance(end.at, Fraction) else float(_clamped(end.at))
    if near == end.at and near != -direction:
        return End(near, end.open or isinf(near))
    return _beyond(near, direction)


def _clamped(at: Fraction) -> Fraction:
    return min(max(at, -LARGEST), LARGEST)


def _beyond(at: float, direction: float) -> End:
    return End(nextafter(at, direction), True)


def _sum(a: End, b: End) -> End:
    total = a.at + b.at if isinf(a.at) or isinf(b.at) else Fraction(a.at) + Fraction(b.at)
    return End(total, a.open or b.open)


def _product(a: End, b: End) -> End:
    if a.at == 0 or b.at == 0:
        return End(0.0, End(0.0, False) not in (a, b))
    endless = inf in (abs(a.at), abs(b.at))
    product = a.at * b.at if endless else Fraction(a.at) * Fraction(b.at)
    return End(product, a.open or b.open)


Box = Mapping[object, Range]


def cover(
    box: Box, settle: Callable[[Mapping[object, Scalar]], bool | None], most: int
) -> bool | None:
    """Whether ``settle`` is true on all of ``box``, by bisecting it into at most ``most`` parts.

    ``settle`` takes ranges or numbers, and returns ``None`` where it cannot tell.
    """
    pending = [(box, 0)]
    for _ in range(most):
        if not pending:
            return True
        box, depth = pending.pop(0)
        if settle(box):
            continue
        middles = {key: part.middle() for key, part in box.items()}
        if settle({key: fmpq(*at.as_integer_ratio()) for key, at in middles.items()}) is False:
            return False
        if not box:
            return None
        key = list(box)[depth % len(box)]
        cut = End(middles[key], False)
        pending += [({**box, key: Range(end, cut)}, depth + 1) for end in box[key].ends]
    return None if pending else True
