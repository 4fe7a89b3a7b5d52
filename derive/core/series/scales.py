"""Orders of magnitude as t → 0⁺, each written as a power of t.

Most exponents are rational numbers. ``log(1/t)`` and ``exp(−c/t)`` are powers of t too, with an
exponent that is infinitesimal or infinite: a ``Scale``. Exponents add and are totally ordered,
and that is all that series arithmetic asks of them.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf
from typing import Any

from derive.core.algebra.forms import NIL, ONE, Form, number, total
from derive.core.algebra.workspace import spend
from derive.core.series.setting import Setting

# An int, a Fraction, a Scale, or inf for the magnitude 0.
Exponent = Any
# A quantity that tends to ∞: a depth d ≥ 1 for log(…log(1/t)), or an exponent e < 0 for t**e.
Large = Any


@dataclass(frozen=True)
class Scale:
    """The exponent of the magnitude ``exp(−Σ weight · large)``."""

    weights: dict[Large, Form]
    setting: Setting = field(compare=False)

    def __hash__(self) -> int:
        return hash(frozenset(self.weights.items()))

    def __add__(self, other: Exponent) -> Exponent:
        if other == inf:
            return inf
        return exponent([*self.weights.items(), *weights(other).items()], self.setting)

    __radd__ = __add__

    def __neg__(self) -> Exponent:
        return times(self, -1, self.setting)

    def __lt__(self, other: Exponent) -> bool:
        return other == inf or _sign(self + -other, self.setting) < 0

    def __gt__(self, other: Exponent) -> bool:
        return other != inf and _sign(self + -other, self.setting) > 0


def weights(order: Exponent) -> dict[Large, Form]:
    if isinstance(order, Scale):
        return order.weights
    return {1: number(order)} if order else {}


def exponent(weighted: Iterable[tuple[Large, Form]], setting: Setting) -> Exponent:
    summed: dict[Large, Form] = {}
    for large, weight in weighted:
        summed[large] = summed.get(large, NIL) + weight
    summed = {large: weight for large, weight in summed.items() if weight}
    power = summed.get(1, NIL).constant
    spend(50)
    return power if summed.keys() <= {1} and power is not None else Scale(summed, setting)


def times(order: Exponent, factor: Form | int, setting: Setting) -> Exponent:
    if isinstance(factor, int) and isinstance(order, int | float):
        return order * factor
    return exponent(((large, weight * factor) for large, weight in weights(order).items()), setting)


def is_depth(large: Large) -> bool:
    return isinstance(large, int) and large > 0


def as_exponent(large: Large, setting: Setting) -> Exponent:
    return Scale({large + 1: -ONE}, setting) if is_depth(large) else large


def as_large(order: Exponent) -> Large:
    """The inverse of ``as_exponent``."""
    (large, weight), *others = weights(order).items()
    return large - 1 if not others and is_depth(large) and large > 1 and weight == -ONE else order


def _outgrows(first: Large, second: Large, setting: Setting) -> bool:
    if is_depth(first) and is_depth(second):
        return first < second
    return first != second and as_exponent(first, setting) < as_exponent(second, setting)


def _sign(order: Exponent, setting: Setting) -> int:
    """The sign of the weight of the fastest-growing quantity that does not cancel."""
    left = dict(weights(order))
    while left:
        top = [k for k in left if not any(_outgrows(other, k, setting) for other in left)]
        if sign := setting.sign(total(left.pop(large) for large in top)):
            return sign
    return 0
