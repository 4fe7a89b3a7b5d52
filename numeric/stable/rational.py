"""Rational functions of arbitrary subexpressions, on FLINT's polynomials."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import flint
import sympy as sp

Polynomial = Any
_ATOMS = 40
# A form of more terms or nodes than this would be slower than evaluating its rare rows precisely.
_MOST_TERMS, LONGEST = 600, 10_000
_HIGHEST_POWER = 64
_CONTEXT = flint.fmpq_mpoly_ctx.get(("x", _ATOMS))
GENERATORS = _CONTEXT.gens()
ONE = _CONTEXT.constant(1)


class Unwieldy(Exception):
    """A rewriting has grown too large to be of use, or divides by zero."""


@dataclass(frozen=True)
class Ratio:
    """A quotient of polynomials without a common factor."""

    above: Polynomial
    below: Polynomial

    @staticmethod
    def of(above: Polynomial, below: Polynomial = ONE) -> Ratio:
        if below.is_zero() or len(above) + len(below) > _MOST_TERMS:
            raise Unwieldy
        common = above.gcd(below)
        return Ratio(above / common, below / common)

    @staticmethod
    def number(value: sp.Rational | int) -> Ratio:
        return Ratio(ONE * flint.fmpq(int(value.numerator), int(value.denominator)), ONE)

    def __add__(self, other: Ratio) -> Ratio:
        return Ratio.of(
            self.above * other.below + other.above * self.below, self.below * other.below
        )

    def __neg__(self) -> Ratio:
        return Ratio(-self.above, self.below)

    def __sub__(self, other: Ratio) -> Ratio:
        return self + -other

    def __mul__(self, other: Ratio) -> Ratio:
        return Ratio.of(self.above * other.above, self.below * other.below)

    def __pow__(self, power: int) -> Ratio:
        if abs(power) > _HIGHEST_POWER:
            raise Unwieldy
        step = self if power >= 0 else Ratio.of(self.below, self.above)
        result = Ratio(ONE, ONE)
        for _ in range(abs(power)):
            result *= step
        return result

    def factors(self) -> tuple[sp.Rational, list[tuple[Polynomial, int]]]:
        """A coefficient, and irreducible polynomials with their powers."""
        (top, above), (bottom, below) = self.above.factor(), self.below.factor()
        powers = [(f, int(k)) for f, k in above] + [(f, -int(k)) for f, k in below]
        return rational(top / bottom), powers


class Atoms:
    """The expressions that the generators stand for."""

    def __init__(self) -> None:
        self.exprs: list[sp.Expr] = []

    def __call__(self, expr: sp.Expr) -> Ratio:
        if expr not in self.exprs:
            if len(self.exprs) == _ATOMS:
                raise Unwieldy
            self.exprs.append(expr)
        return Ratio(GENERATORS[self.exprs.index(expr)], ONE)

    def within(self, polynomial: Polynomial) -> list[int]:
        """The positions of the atoms that ``polynomial`` holds."""
        return [position for position, degree in enumerate(polynomial.degrees()) if degree > 0]

    def expanded(self, polynomial: Polynomial) -> sp.Expr:
        return sp.Add(
            *(
                rational(c) * sp.Mul(*(self.exprs[j] ** int(k) for j, k in enumerate(powers) if k))
                for powers, c in polynomial.terms()
            )
        )


def rational(value: flint.fmpq) -> sp.Rational:
    return sp.Rational(int(value.p), int(value.q))


def monomials(polynomial: Polynomial) -> list[Polynomial]:
    return [_CONTEXT.from_dict({powers: c}) for powers, c in polynomial.terms()]


def coefficients(polynomial: Polynomial, position: int) -> dict[int, Polynomial]:
    """``polynomial`` collected by the powers of one atom."""
    groups: dict[int, dict] = {}
    for powers, coefficient in polynomial.terms():
        rest = (*powers[:position], 0, *powers[position + 1 :])
        groups.setdefault(int(powers[position]), {})[rest] = coefficient
    return {power: _CONTEXT.from_dict(terms) for power, terms in sorted(groups.items())}
