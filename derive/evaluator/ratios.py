"""Ratios of polynomials, for statements about every real value that hold with no room to spare.

No range can show ``(u − v)² ≥ 0`` when it is written out, or that a function solves an equation.
Here each variable is an unknown with a range, and so is each value of a function. What holds for
all values of the unknowns holds in particular for those that they stand for.
"""

from __future__ import annotations

from functools import reduce
from math import inf
from operator import add, mul
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from derive.evaluator.exact import plain
from derive.evaluator.functions import EXP, Function
from derive.evaluator.matrices import Matrix
from derive.evaluator.ranges import End, Range
from derive.evaluator.scalars import (
    ONE,
    ZERO,
    Extended,
    Scalar,
    Undecided,
    absolute,
    raised,
    reciprocal,
    sign,
    signs,
)
from derive.evaluator.scope import Scope

MAX_UNKNOWNS, MAX_TERMS, MAX_DEGREE = 10, 120, 16
OPERATION_WORK = 20
ANY = frozenset({-1, 0, 1})
_RING = fmpq_mpoly_ctx.get(("t", MAX_UNKNOWNS))
_UNIT = _RING.constant(1)


class Unknowns:
    """The unknowns of one statement, and what is assumed of them."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.ranges: list[Range] = []
        self.named: dict[Any, Ratio] = {}
        self.assumed: dict[str, frozenset[int]] = {}

    def unknown(self, name: Any, within: Scalar) -> Ratio:
        """The unknown with this name, whose value lies ``within`` a range."""
        if name not in self.named:
            if len(self.ranges) == MAX_UNKNOWNS:
                raise Undecided("a statement has too many unknowns")
            self.named[name] = Ratio(self, _RING.gen(len(self.ranges)), _UNIT)
            self.ranges.append(Range.of(within))
        return self.named[name]

    def assume(self, gap: Scalar, allowed: set[int]) -> None:
        """Consider only the values at which ``gap`` has one of these signs."""
        if not isinstance(gap, Ratio) or gap.bottom != 1:
            return
        lead = gap.top.leading_coefficient()
        monic, sides = gap.top / lead, frozenset(side * sign(lead) for side in allowed)
        self.assumed[str(monic)] = self.assumed.get(str(monic), ANY) & sides
        for place, generator in enumerate(_RING.gens()):
            if (edge := generator - monic).is_constant():
                low, high = self.ranges[place].ends
                at = Range.of(_constant(edge))
                if -1 not in sides and at.low.at >= low.at:
                    low = End(at.low.at, at.low.open or 0 not in sides)
                if 1 not in sides and at.high.at <= high.at:
                    high = End(at.high.at, at.high.open or 0 not in sides)
                self.ranges[place] = Range(low, high)

    def enclosure(self, polynomial: fmpq_mpoly) -> Scalar:
        self.scope.spend(OPERATION_WORK * 3 * len(polynomial))
        terms = (
            reduce(mul, (raised(x, int(n)) for x, n in zip(self.ranges, ns, strict=False) if n), c)
            for ns, c in polynomial.terms()
        )
        return reduce(add, terms, ZERO)

    def signs(self, polynomial: fmpq_mpoly) -> frozenset[int]:
        """The signs that a polynomial may have."""
        if len(whole := self._plain_signs(polynomial)) == 1:
            return whole
        content, factors = _factored(polynomial)
        found = {sign(content)}
        for factor, count in factors:
            sides = self._plain_signs(factor) & _definite_signs(factor)
            found = {a * b ** int(count) for a in found for b in sides}
        return whole & found

    def _plain_signs(self, polynomial: fmpq_mpoly) -> frozenset[int]:
        low, high = signs(self.enclosure(polynomial))
        lead = polynomial.leading_coefficient()
        assumed = {side * sign(lead) for side in self.assumed.get(str(polynomial / lead), ANY)}
        return frozenset(range(low, high + 1)) & assumed


class Ratio(Extended):
    """A ratio in lowest terms that is not constant. Its denominator is never zero."""

    rank = 1

    def __init__(self, unknowns: Unknowns, top: fmpq_mpoly, bottom: fmpq_mpoly) -> None:
        self.unknowns, self.top, self.bottom = unknowns, top, bottom

    def plus(self, other: Scalar) -> Scalar:
        top, bottom = self._parts(other)
        return self._reduced(self.top * bottom + top * self.bottom, self.bottom * bottom)

    def times(self, other: Scalar) -> Scalar:
        top, bottom = self._parts(other)
        return self._reduced(self.top * top, self.bottom * bottom)

    def reciprocal(self) -> Scalar:
        if 0 in self.unknowns.signs(self.top):
            raise Undecided("a divisor may be zero")
        return self._reduced(self.bottom, self.top)

    def signs(self) -> tuple[int, int]:
        tops, bottoms = map(self.unknowns.signs, (self.top, self.bottom))
        found = {a * b for a in tops for b in bottoms if b} or ANY
        return min(found), max(found)

    def absolute(self) -> Scalar:
        low, high = self.signs()
        if low >= 0 or high <= 0:
            return self if low >= 0 else -self
        content, factors = _factored(self.top)
        if factors[1:] or factors[0][1] > 1 or self.bottom != 1:
            parts = [(factor, int(count)) for factor, count in factors] + [(self.bottom, -1)]
            sizes = (raised(absolute(self._reduced(part, _UNIT)), n) for part, n in parts)
            return reduce(mul, sizes, abs(content))
        lead = self.top.leading_coefficient()
        size = Range(End(0.0, False), End(inf, True))
        return abs(lead) * self.unknowns.unknown(("abs", str(self.top / lead)), size)

    def apply(self, function: Function) -> Scalar:
        if function is EXP and self.bottom == 1:
            return reduce(mul, (self._exponential(*term) for term in self.top.terms()))
        top, bottom = map(self.unknowns.enclosure, (self.top, self.bottom))
        # A function of a range checks that the whole range lies in its domain.
        inside = Range.of(top * reciprocal(bottom))
        if function.exponent is not None and signs(inside)[0] < int(function.exponent < 0):
            raise Undecided("the base of a power may not be positive")
        return self.unknowns.unknown((function, str(self.top), str(self.bottom)), function(inside))

    def _exponential(self, powers: tuple[int, ...], rate: fmpq) -> Scalar:
        """The exponential of one term, as a whole power of an earlier one where it is such."""
        if not any(powers):
            return EXP(rate)
        for name, earlier in self.unknowns.named.items():
            if name[:2] == ("exp", powers) and (count := rate / name[2]).q == 1:
                return raised(earlier, int(count.p))
        within = EXP(self.unknowns.enclosure(_RING.from_dict({powers: rate})))
        return self.unknowns.unknown(("exp", powers, rate), within)

    def _parts(self, other: Scalar) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        if isinstance(other, fmpq | int):
            return _RING.constant(other), _UNIT
        if isinstance(other, Ratio) and other.unknowns is self.unknowns:
            return other.top, other.bottom
        if isinstance(plain(other), Extended):
            raise Undecided("one statement about all values lies inside another")
        # Two balls that look alike may hold different numbers, but a closed form is one number.
        name = ("constant", other if isinstance(other, Extended) else object())
        return self.unknowns.unknown(name, other).top, _UNIT

    def _reduced(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Scalar:
        self.unknowns.scope.spend(OPERATION_WORK + len(top) + len(bottom))
        if any(len(p) > MAX_TERMS or p.total_degree() > MAX_DEGREE for p in (top, bottom)):
            raise Undecided("a polynomial is too long")
        common = top.gcd(bottom) * bottom.leading_coefficient()
        top, bottom = top / common, bottom / common
        if top.is_constant() and bottom.is_constant():
            return _constant(top) / _constant(bottom)
        return Ratio(self.unknowns, top, bottom)


def _factored(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    try:
        return polynomial.factor()
    except OverflowError:  # python-flint cannot sort factors with long coefficients.
        return polynomial.factor_squarefree()


def _constant(polynomial: fmpq_mpoly) -> fmpq:
    return sum(polynomial.coeffs(), ZERO)


def _definite_signs(polynomial: fmpq_mpoly) -> frozenset[int]:
    """The signs of a quadratic, from those of its matrix; all signs for any other polynomial."""
    if polynomial.total_degree() != 2:
        return ANY
    used = [place for place, degree in enumerate(polynomial.degrees()) if degree]
    rows = [[ZERO] * (len(used) + 1) for _ in range(len(used) + 1)]
    for powers, coefficient in polynomial.terms():
        i, j, *_ = [k for k, place in enumerate(used) for _ in range(powers[place])] + [-1, -1]
        rows[i][j] += coefficient / 2
        rows[j][i] += coefficient / 2
    for side in (1, -1):
        form = Matrix(rows).scaled(side * ONE)
        if form.is_definite(0):
            return frozenset({side} if form.is_definite(1) else {0, side})
    return ANY
