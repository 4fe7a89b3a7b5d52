"""Arithmetic on asymptotic series as t → 0⁺, each with a proved bound on what it leaves out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count, islice
from math import factorial, inf
from typing import NamedTuple

import sympy as sp
from flint import fmpq, fmpq_poly

from derive.core.budget import GaveUp
from derive.tactics.analysis.cases import Case, Excluded, Undefined
from derive.tactics.analysis.coefficients import (
    LARGEST_EXPANDED,
    ONE,
    Coefficient,
    Constants,
    length,
)
from derive.tactics.analysis.scales import (
    Exponent,
    Scale,
    as_exponent,
    as_large,
    exponent,
    times,
    weights,
)


class Imprecise(GaveUp):
    """Too few terms were kept to answer."""

    def __init__(self) -> None:
        super().__init__("every term of the series that was tried cancels")


class Series(NamedTuple):
    """``Σ coefficient · t**exponent + O(t**error)``, with the exponents rising and below error."""

    terms: tuple[tuple[Exponent, Coefficient], ...] = ()
    error: Exponent = inf

    @property
    def bound(self) -> Exponent:
        """The whole series is ``O(t**bound)``."""
        return self.terms[0][0] if self.terms else self.error


UNIT = Series(((0, ONE),))


class Arithmetic:
    """Operations that keep at most ``size`` terms."""

    def __init__(self, case: Case, size: int, constants: Constants) -> None:
        self.case, self.size, self.constants = case, size, constants
        self.lift, self.value = constants.lift, constants.value

    def constant(self, value: sp.Expr) -> Series:
        coefficient = self.lift(value)
        return Series(((0, coefficient),) if coefficient else ())

    def collect(self, terms: Iterable[tuple[Exponent, Coefficient]], error: Exponent) -> Series:
        total: dict[Exponent, Coefficient] = {}
        for order, coefficient in terms:
            total[order] = total[order] + coefficient if order in total else coefficient
        kept: list[tuple[Exponent, Coefficient]] = []
        for order in sorted(order for order in total if total[order] and order < error):
            if kept and not kept[-1][0] < order:  # Equal in this case, though written differently.
                kept[-1] = (kept[-1][0], kept[-1][1] + total[order])
            elif len(kept) == self.size:
                return Series(tuple(kept), order)
            else:
                kept.append((order, total[order]))
        return Series(tuple(kept), error)

    def add(self, *parts: Series) -> Series:
        return self.collect((t for part in parts for t in part.terms), min(p.error for p in parts))

    def scale(self, series: Series, factor: Coefficient, shift: Exponent = 0) -> Series:
        if not factor:
            return Series()
        self.case.context.spend(length(factor) * _length(series))
        return Series(tuple((e + shift, c * factor) for e, c in series.terms), series.error + shift)

    def multiply(self, a: Series, b: Series, error: Exponent = inf) -> Series:
        error = min(error, a.error + b.bound, b.error + a.bound)
        self.case.context.spend(5 + _length(a) * _length(b))
        products = ((i + j, x * y) for i, x in a.terms for j, y in b.terms if i + j < error)
        return self.collect(products, error)

    def stripped(self, series: Series, below: Exponent = inf) -> Series:
        """``series`` without the leading terms, under ``t**below``, whose coefficient is zero."""
        terms = series.terms
        while terms and terms[0][0] < below and self.case.vanishes(self.value(terms[0][1])):
            terms = terms[1:]
        return Series(terms, series.error)

    def sign(self, series: Series) -> int:
        """The sign for all small enough t."""
        for _, coefficient in series.terms:
            if sign := self.case.sign(self.value(coefficient)):
                return sign
        if series.error != inf:
            raise Imprecise
        return 0

    def limit(self, series: Series) -> tuple[sp.Expr, Series]:
        """The limit, and the difference from it if it is finite."""
        series = self.stripped(series, below=0)
        if series.terms and series.bound < 0:
            return self.sign(series) * sp.oo, series
        if not series.error > 0:
            raise Imprecise
        if series.bound > 0:
            return sp.S.Zero, series
        return self.value(series.terms[0][1]), Series(series.terms[1:], series.error)

    def factored(self, series: Series) -> tuple[sp.Expr, Exponent, Series]:
        """``c``, ``e`` and a small ``u`` for which the series is ``c · t**e · (1 + u)``."""
        terms, error = self.stripped(series)
        if not terms:
            raise Imprecise if error != inf else Undefined("0 has no inverse and no logarithm")
        order, lead = terms[0][0], self.value(terms[0][1])
        return lead, order, self.scale(Series(terms[1:], error), self.lift(1 / lead), -order)

    def reach(self, small: Series) -> int:
        """How many powers of ``small`` are worth taking."""
        if isinstance(small.bound, Scale):
            return self.size
        return max(-int(-self.size // max(small.bound, 1)), min(self.size, 4))

    def compose(self, coefficients: Iterable[Coefficient], small: Series) -> Series:
        """``Σ cₖ · smallᵏ``, for an asymptotic power series and an argument that tends to 0."""
        kept = list(islice(coefficients, self.reach(small)))
        error = times(small.bound, len(kept), self.case)
        plain = all(isinstance(e, int) and isinstance(c, fmpq) for e, c in small.terms)
        dense = small.terms and isinstance(error, int) and error <= 8 * self.size
        if plain and dense and all(isinstance(c, fmpq) for c in kept):
            self.case.context.spend(len(kept) * error)
            terms, total = dict(small.terms), fmpq_poly()
            inner = fmpq_poly([terms.get(e, 0) for e in range(error)])
            for coefficient in reversed(kept):
                total = total.mul_low(inner, error) + coefficient
            return self.collect(enumerate(total.coeffs()), min(error, small.error))
        power, parts = UNIT, []
        for coefficient in kept:
            parts.append(self.scale(power, coefficient))
            power = self.multiply(power, small, error)
        return self.add(*parts, Series((), error))

    def repeated(self, base: Series, count: int) -> Series:
        if count < 2:
            return base if count else UNIT
        if base.terms == ((1, ONE),) and base.error == inf:
            return Series(((count, ONE),))
        square = self.multiply(half := self.repeated(base, count // 2), half)
        return self.multiply(square, base) if count % 2 else square

    def power(self, base: Series, power: sp.Expr) -> Series:
        if power.is_Integer and 0 <= power.p <= LARGEST_EXPANDED:
            return self.repeated(base, power.p)
        whole = (
            power.is_Integer if power.is_Rational else self.case.context.sees(sp.Q.integer(power))
        )
        if not whole and self.sign(base) < 0:
            raise (Undefined if power.is_Rational else Excluded)("the base is negative")
        if self.stripped(base) == Series() and self.case.sign(power) >= 0:
            return Series() if self.case.sign(power) else UNIT
        lead, order, small = self.factored(base)
        if power.is_Rational and abs(lead) != 1:
            self.case.context.spend(int(abs(power) * len(str(lead))))  # The digits of lead**power.
        factor = self.compose(_binomials(self.lift(power)), small)
        return self.scale(factor, self.lift(lead**power), times(order, power, self.case))

    def log(self, series: Series) -> Series:
        if self.sign(series) < 0:
            raise Undefined("a negative number has no logarithm")
        lead, order, small = self.factored(series)
        large = [(as_exponent(k, self.case), -self.lift(w)) for k, w in weights(order).items()]
        tail = self.compose((ONE * (-1) ** (k + 1) / k if k else 0 * ONE for k in count()), small)
        return self.add(self.collect([*large, (0, self.lift(sp.log(lead)))], inf), tail)

    def exp(self, series: Series) -> Series:
        large = [(order, self.value(c)) for order, c in series.terms if order < 0]
        logarithm = [(as_large(order), -weight) for order, weight in large]
        if series.error < 0:
            if self.sign(series) > 0:
                raise Imprecise
            # Half of the leading term outweighs all that is left out.
            return Series((), exponent(((k, w / 2) for k, w in logarithm), self.case))
        order = exponent(logarithm, self.case)
        if not series.error > 0:
            return Series((), order)
        middle, small = self.limit(Series(series.terms[len(large) :], series.error))
        tail = self.compose((ONE / factorial(k) for k in count()), small)
        return self.scale(tail, self.lift(sp.exp(middle)), order)


def _binomials(power: Coefficient) -> Iterator[Coefficient]:
    coefficient = ONE
    for k in count():
        yield coefficient
        coefficient = coefficient * (power - k) / (k + 1)


def _length(series: Series) -> int:
    return sum([length(coefficient) for _, coefficient in series.terms])
