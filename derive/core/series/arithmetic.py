"""Arithmetic on asymptotic series as t → 0⁺, each with a proved bound on what it leaves out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import count, islice
from math import factorial, inf
from typing import Any, NamedTuple

from flint import fmpq, fmpq_poly

from derive.core.algebra import powers
from derive.core.algebra.bits import NONZERO, ZERO
from derive.core.algebra.forms import NIL, ONE, Form, number, total
from derive.core.algebra.quotients import reciprocal
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp
from derive.core.series.scales import (
    Exponent,
    Scale,
    as_exponent,
    as_large,
    exponent,
    times,
    weights,
)
from derive.core.series.setting import NoValue, Setting, Unsupported

_LARGEST_EXPANDED = 128


class Imprecise(GaveUp):
    """Too few terms were kept to answer."""

    def __init__(self) -> None:
        super().__init__("every term of the series that was tried cancels")


class Series(NamedTuple):
    """``Σ coefficient · t**exponent + O(t**error)``, with the exponents rising and below error.

    A coefficient may be zero without looking it.
    """

    terms: tuple[tuple[Exponent, Form], ...] = ()
    error: Exponent = inf

    @property
    def bound(self) -> Exponent:
        """The whole series is ``O(t**bound)``."""
        return self.terms[0][0] if self.terms else self.error


def constant(value: Form) -> Series:
    return Series(((0, value),) if value else ())


def scaled(series: Series, factor: Form, shift: Exponent = 0) -> Series:
    """The series times ``factor · t**shift``."""
    terms = tuple((order + shift, c * factor) for order, c in series.terms)
    return Series(terms, series.error + shift) if factor else Series()


class Arithmetic:
    """Operations that keep at most ``size`` terms."""

    def __init__(self, setting: Setting, size: int) -> None:
        self.setting, self.scope, self.size = setting, setting.scope, size

    def collect(self, terms: Iterable[tuple[Exponent, Form]], error: Exponent) -> Series:
        parts: dict[Exponent, list[Form]] = {}
        for order, coefficient in terms:
            parts.setdefault(order, []).append(coefficient)
        summed = {order: total(alike) if alike[1:] else alike[0] for order, alike in parts.items()}
        kept: list[tuple[Exponent, Form]] = []
        for order in sorted(order for order in summed if summed[order] and order < error):
            if kept and not kept[-1][0] < order:  # They are equal, though written differently.
                kept[-1] = (kept[-1][0], kept[-1][1] + summed[order])
            elif len(kept) == self.size:
                return Series(tuple(kept), order)
            else:
                kept.append((order, summed[order]))
        return Series(tuple(kept), error)

    def add(self, *parts: Series) -> Series:
        return self.collect((t for part in parts for t in part.terms), min(p.error for p in parts))

    def multiply(self, a: Series, b: Series, error: Exponent = inf) -> Series:
        if len(a.terms) == 1 and a.error == inf and (error == inf or len(b.terms) < 2):
            return scaled(b, a.terms[0][1], a.bound)
        error = min(error, a.error + b.bound, b.error + a.bound)
        spend(5 + 3 * len(a.terms) * len(b.terms))
        products = ((i + j, x * y) for i, x in a.terms for j, y in b.terms if i + j < error)
        return self.collect(products, error)

    def stripped(self, series: Series, below: Exponent = inf) -> Series:
        """``series`` without the leading terms, under ``t**below``, whose coefficient is zero."""
        terms, which = series.terms, self.setting.which
        while terms and terms[0][0] < below and which(terms[0][1], NONZERO, ZERO) == ZERO:
            terms = terms[1:]
        return Series(terms, series.error)

    def sign(self, series: Series) -> int:
        """The sign for all small enough t."""
        for _, coefficient in series.terms:
            if sign := self.setting.sign(coefficient):
                return sign
        if series.error != inf:
            raise Imprecise
        return 0

    def limit(self, series: Series) -> tuple[Any, Series]:
        """The limit, which is a form or ``±inf``, and the difference from it if it is finite."""
        series = self.stripped(series, below=0)
        if series.terms and series.bound < 0:
            return self.sign(series) * inf, series
        if not series.error > 0:
            raise Imprecise
        if series.bound > 0:
            return NIL, series
        return series.terms[0][1], Series(series.terms[1:], series.error)

    def factored(self, series: Series) -> tuple[Form, Exponent, Series]:
        """``c``, ``e`` and a small ``u`` for which the series is ``c · t**e · (1 + u)``."""
        terms, error = self.stripped(series)
        if not terms:
            raise Imprecise if error != inf else NoValue("0 has no inverse and no logarithm")
        order, lead = terms[0]
        return lead, order, scaled(Series(terms[1:], error), reciprocal(lead), -order)

    def compose(self, coefficients: Iterable[Form], small: Series) -> Series:
        """``Σ cₖ · smallᵏ``, for an asymptotic power series and an argument that tends to 0."""
        step = 1 if isinstance(small.bound, Scale) else max(small.bound, 1)
        reach = 1 if step == inf else max(-(-self.size // step), min(self.size, 4))
        kept = list(islice(coefficients, reach))
        error = times(small.bound, reach, self.setting)
        if small.terms and isinstance(error, int) and error <= 8 * self.size:
            inner, outer = _polynomial(small.terms, error), _polynomial(enumerate(kept), reach)
            if inner is not None and outer is not None:
                spend(reach * error)
                value = fmpq_poly()
                for coefficient in reversed(outer.coeffs()):
                    value = value.mul_low(inner, error) + coefficient
                found = (number(Fraction(int(c.p), int(c.q))) for c in value.coeffs())
                return self.collect(enumerate(found), min(error, small.error))
        power, parts = constant(ONE), []
        for coefficient in kept:
            parts.append(scaled(power, coefficient))
            power = self.multiply(power, small, error)
        return self.add(*parts, Series((), error))

    def _repeated(self, base: Series, count: int) -> Series:
        if count < 2:
            return base if count else constant(ONE)
        if len(base.terms) == 1 and base.error == inf:
            return Series(((times(base.bound, count, self.setting), base.terms[0][1] ** count),))
        square = self.multiply(half := self._repeated(base, count // 2), half)
        return self.multiply(square, base) if count % 2 else square

    def power(self, base: Series, power: Form) -> Series:
        if isinstance(power.constant, int) and 0 <= power.constant <= _LARGEST_EXPANDED:
            return self._repeated(base, power.constant)
        if not power.is_integer and self.sign(base) < 0:
            raise (Unsupported if power.constant is None else NoValue)("the base is negative")
        if self.stripped(base) == Series() and self.setting.sign(power) >= 0:
            return constant(NIL if self.setting.sign(power) else ONE)
        lead, order, small = self.factored(base)
        size = powers.power(lead, power, self.scope)
        return scaled(
            self.compose(_binomials(power), small), size, times(order, power, self.setting)
        )

    def log(self, series: Series) -> Series:
        if self.sign(series) < 0:
            raise NoValue("a negative number has no logarithm")
        lead, order, small = self.factored(series)
        large = [(as_exponent(k, self.setting), -weight) for k, weight in weights(order).items()]
        tail = self.compose((number(k and Fraction(-((-1) ** k), k)) for k in count()), small)
        return self.add(self.collect([*large, (0, powers.log(lead, self.scope))], inf), tail)

    def exp(self, series: Series) -> Series:
        logarithm = [(as_large(order), -c) for order, c in series.terms if order < 0]
        order = exponent(logarithm, self.setting)
        if series.error < 0:
            if self.sign(series) > 0:
                raise Imprecise
            # Half of the leading term outweighs all that is left out.
            return Series((), times(order, number(Fraction(1, 2)), self.setting))
        if not series.error > 0:
            return Series((), order)
        middle, small = self.limit(Series(series.terms[len(logarithm) :], series.error))
        tail = self.compose((number(Fraction(1, factorial(k))) for k in count()), small)
        return scaled(tail, powers.exp(middle, self.scope), order)


def _polynomial(terms: Iterable[tuple[Exponent, Form]], length: int) -> fmpq_poly | None:
    """The terms below a degree, if all exponents are whole and all coefficients rational."""
    found = {}
    for order, coefficient in terms:
        if not isinstance(order, int) or coefficient.constant is None:
            return None
        found[order] = fmpq(*coefficient.constant.as_integer_ratio())
    return fmpq_poly([found.get(order, 0) for order in range(length)])


def _binomials(power: Form) -> Iterator[Form]:
    coefficient = ONE
    for k in count():
        yield coefficient
        coefficient = coefficient * ((power - k) * Fraction(1, k + 1))
