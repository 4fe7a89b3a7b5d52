"""Orders of magnitude as t → 0⁺, each written as a power of t.

Most exponents are rational numbers. ``log(1/t)`` and ``exp(−c/t)`` are powers of t too, with an
exponent that is infinitesimal or infinite: a ``Scale``. Exponents add and are totally ordered,
and that is all that series arithmetic asks of them.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from math import inf
from typing import Any

import sympy as sp

from derive.tactics.analysis.cases import Case

# An int, a Fraction, a Scale, or inf for the magnitude 0.
Exponent = Any
# A quantity that tends to ∞: a depth d ≥ 1 for log(…log(1/t)), or an exponent e < 0 for t**e.
Large = Any


class Scale:
    """The exponent of the magnitude ``exp(−Σ weight · large)``."""

    def __init__(self, weights: dict[Large, sp.Expr], case: Case) -> None:
        self.weights, self.case = weights, case

    def __hash__(self) -> int:
        return hash(frozenset(self.weights.items()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scale) and self.weights == other.weights

    def __add__(self, other: Exponent) -> Exponent:
        if other == inf:
            return inf
        return exponent([*self.weights.items(), *weights(other).items()], self.case)

    __radd__ = __add__

    def __neg__(self) -> Exponent:
        return times(self, -1, self.case)

    def __lt__(self, other: Exponent) -> bool:
        return other == inf or _sign(self + -other, self.case) < 0

    def __gt__(self, other: Exponent) -> bool:
        return other != inf and _sign(self + -other, self.case) > 0


def weights(order: Exponent) -> dict[Large, sp.Expr]:
    if isinstance(order, Scale):
        return order.weights
    return {1: sp.Rational(order.numerator, order.denominator)} if order else {}


def exponent(weighted: Iterable[tuple[Large, sp.Expr]], case: Case) -> Exponent:
    total: dict[Large, sp.Expr] = {}
    for large, weight in weighted:
        total[large] = total.get(large, sp.S.Zero) + weight
    total = {large: weight for large, weight in total.items() if weight != 0}
    power = total.get(1, sp.S.Zero)
    if total.keys() <= {1} and power.is_Rational:
        return power.p if power.q == 1 else Fraction(power.p, power.q)
    case.context.spend(50)
    return Scale(total, case)


def times(order: Exponent, factor: sp.Expr | int, case: Case) -> Exponent:
    if isinstance(factor, int) and isinstance(order, int | float):
        return order * factor
    return exponent(((large, weight * factor) for large, weight in weights(order).items()), case)


def as_exponent(large: Large, case: Case) -> Exponent:
    return Scale({large + 1: sp.S.NegativeOne}, case) if _is_depth(large) else large


def as_large(order: Exponent) -> Large:
    """The inverse of ``as_exponent``."""
    (large, weight), *others = weights(order).items()
    return large - 1 if not others and _is_depth(large) and large > 1 and weight == -1 else order


def _is_depth(large: Large) -> bool:
    return isinstance(large, int) and large > 0


def _outgrows(first: Large, second: Large, case: Case) -> bool:
    if _is_depth(first) and _is_depth(second):
        return first < second
    return first != second and as_exponent(first, case) < as_exponent(second, case)


def _sign(order: Exponent, case: Case) -> int:
    """The sign of the weight of the fastest-growing quantity that does not cancel."""
    left = dict(weights(order))
    while left:
        top = [large for large in left if not any(_outgrows(other, large, case) for other in left)]
        if sign := case.sign(sp.Add(*(left.pop(large) for large in top))):
            return sign
    return 0
