"""Truncated Laurent series in a positive infinitesimal ``t``.

A series describes a function for all small ``t > 0``, so its sign is that of its first term and
a kink resolves to one side. Coefficients may be series in an older infinitesimal, than which a
newer one is infinitely smaller: that is what nested derivatives mean.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from operator import add, mul

from flint import arb, arb_series, ctx, fmpq

from derive.evaluator.functions import Function, power
from derive.evaluator.scalars import (
    ONE,
    ZERO,
    Extended,
    Scalar,
    TooClose,
    Undecided,
    Undefined,
    bounded,
    floor,
    is_zero,
    reciprocal,
    sign,
    whole,
)

# Closed forms and ranges have the ranks below these.
next_rank = count(2).__next__
SHORT = 6


class Truncated(Undecided):
    """Every term that was kept is zero. More terms may help."""

    def __init__(self) -> None:
        super().__init__("a function is too flat at a kink to tell its side")


class Infinitesimal:
    """The variable of a series.

    Attributes:
        singular: Whether a step met a kink or a zero divisor at ``t = 0``. If none did, the series
            also holds at ``t = 0`` and for ``t < 0``.
    """

    def __init__(self) -> None:
        self.rank = next_rank()
        self.singular = False

    def near(self, point: Scalar, terms: int, direction: Scalar = ONE) -> Series:
        """``point + direction·t``, to ``terms`` terms."""
        return Series(self, [point, direction, *[ZERO] * (terms - 2)])

    def taylor(self, value: Scalar, terms: int) -> list[Scalar]:
        """The first coefficients of a scalar that stays bounded as ``t → 0``."""
        if not isinstance(value, Series) or value.variable is not self:
            return [value, *[ZERO] * (terms - 1)]
        if any(sign(c) for c in value.terms[: -value.low]):
            raise Undefined("it differentiates a function that is unbounded there")
        if len(value.terms) + value.low < terms:
            raise Truncated
        return value.terms[-value.low : terms - value.low]


class Series(Extended):
    """``Σ terms[k]·t^(low + k)``, with ``low ≤ 0``, plus terms of higher order."""

    def __init__(self, variable: Infinitesimal, terms: list[Scalar], low: int = 0) -> None:
        if low > 0:
            terms, low = [ZERO] * low + terms, 0
        self.variable, self.rank, self.terms, self.low = variable, variable.rank, terms, low

    def plus(self, other: Scalar) -> Series:
        if not isinstance(other, Series) or other.rank != self.rank:
            terms = self.terms.copy()
            if -self.low < len(terms):
                terms[-self.low] = terms[-self.low] + other
            return Series(self.variable, terms, self.low)
        low = min(self.low, other.low)
        a, b = ([ZERO] * (x.low - low) + x.terms for x in (self, other))
        return Series(self.variable, list(map(add, a, b)), low)

    def times(self, other: Scalar) -> Series:
        if not isinstance(other, Series) or other.rank != self.rank:
            return Series(self.variable, [c * other for c in self.terms], self.low)
        a, b = self.terms, other.terms
        length = min(len(a), len(b))
        if length > 2 and _are_balls(a, b):
            terms = _in_arb(mul, length, a, b)
        else:
            terms = [sum(map(mul, a, b[k::-1])) for k in range(length)]
        return Series(self.variable, terms, self.low + other.low)

    def reciprocal(self) -> Series:
        order, terms = self._leading()
        if len(terms) > 2 and _are_balls(terms):
            return Series(self.variable, _in_arb(arb_series.inv, len(terms), terms), -order)
        inverse = [reciprocal(terms[0])]
        for k in range(1, len(terms)):
            inverse.append(bounded(-inverse[0] * sum(map(mul, inverse, terms[k:0:-1]))))
        return Series(self.variable, inverse, -order)

    def signs(self) -> tuple[int, int]:
        side = sign(self._leading()[1][0])
        return side, side

    def absolute(self) -> Scalar:
        if all(map(is_zero, self.terms)):
            self.variable.singular = True
            return self
        return super().absolute()

    def bounded(self) -> Series:
        return Series(self.variable, list(map(bounded, self.terms)), self.low)

    def floor(self) -> Scalar:
        below = floor(self._regular()[0])
        if whole(below) is None:
            raise TooClose("a value is too close to an integer to tell its integer part")
        return below if sign(self - below) > 0 else below - 1

    def apply(self, function: Function) -> Scalar:
        if function.exponent is not None and self._leading()[0]:
            return self._root(function.exponent)
        head, *rest = terms = self._regular()
        try:
            result = [function(head)]
            # The slope of log at a ratio is a ratio, which is worth keeping in a short series.
            inexact = _are_balls(terms, result) if len(terms) > SHORT else _are_balls(terms)
            if function.series and len(rest) > 1 and inexact:
                result += _in_arb(function.series, len(terms), terms)[1:]
            elif len(rest) == 1:
                result.append(function.slope(head) * rest[0])
            elif rest:
                speed = Series(self.variable, [k * c for k, c in enumerate(rest, 1)])
                slope = function.slope(Series(self.variable, terms[:-1])) * speed
                terms = self.variable.taylor(slope, len(rest))
                result += [c * fmpq(1, k) for k, c in enumerate(terms, 1)]
        except Undefined as edge:
            self.variable.singular = True
            raise Undecided(f"{function.name} has no Taylor series there") from edge
        return Series(self.variable, result)

    def _root(self, exponent: fmpq) -> Series:
        order, terms = self._leading()
        shift = order * exponent
        if abs(shift) > 1000:
            raise Undecided("an exponent is too large")
        if shift.q == 1:
            unit = power(Series(self.variable, terms), exponent)
            return Series(self.variable, unit.terms, int(shift.p))
        if shift < 0:
            raise Undecided("a fractional power is unbounded there")
        # A fractional power of t has no series, but is smaller than the whole powers below it.
        return Series(self.variable, [], int(shift.ceil()))

    def _leading(self) -> tuple[int, list[Scalar]]:
        """The order of the first term that is not zero, and the terms from there on."""
        for k, c in enumerate(self.terms):
            if sign(c):
                return self.low + k, self.terms[k:]
            self.variable.singular = True
        raise Truncated

    def _regular(self) -> list[Scalar]:
        if not all(map(is_zero, self.terms[: -self.low])):
            raise Undecided("the argument of a function is unbounded there")
        if len(self.terms) <= -self.low:
            raise Truncated
        return self.terms[-self.low :]


def _are_balls(*series: list[Scalar]) -> bool:
    """Whether these are series of plain numbers, of which nothing exact would come."""
    inexact = any(type(terms[0]) is arb for terms in series)
    return inexact and all({fmpq, arb}.issuperset(map(type, terms)) for terms in series)


def _in_arb(operation: Callable[..., arb_series], length: int, *series: list[Scalar]) -> list[arb]:
    usual, ctx.cap = ctx.cap, length
    try:
        terms = operation(*(arb_series(terms, length) for terms in series)).coeffs()
    finally:
        ctx.cap = usual
    return terms + [arb(0)] * (length - len(terms))
