"""Means, laws and characteristic functions. Each speaks of one setting ``s`` of the laws."""

from __future__ import annotations

from typing import Annotated

from derive.core.chance import PRODUCT_RULE
from derive.core.notation import (
    always,
    call,
    defined,
    equal,
    mean,
    unequal,
)
from derive.core.sorts import INTEGER, REAL, SETTING, Declared, function_sort
from derive.core.terms import Term, node
from derive.core.theorems import Integer, Random, Real, Stated, theorem

Setting = Annotated[Term, Declared("", SETTING)]
RandomTerms = Annotated[Term, Declared("", function_sort(INTEGER), random=True)]
RandomFunction = Annotated[Term, Declared("", function_sort(REAL), random=True)]
Integrand = Annotated[RandomFunction, Declared("", function_sort(REAL))]
_LINEARITY = "the linearity of expectation"
_EXPANSION = "the expansion of a characteristic function"


def _exist(s: Term, *bodies: Term) -> list[Term]:
    return [defined(mean(body, s)) for body in bodies]


@theorem("")
def valued(x: Random, s: Setting) -> Stated:
    """What has a mean has a value, almost surely."""
    return _exist(s, x), always(defined(x), s)


@theorem("")
def constant(c: Real, s: Setting) -> Stated:
    """A constant is its own mean."""
    return [], equal(mean(c, s), c)


@theorem(_LINEARITY)
def linear(a: Real, x: Random, y: Random, s: Setting) -> Stated:
    """Means that exist combine linearly."""
    return _exist(s, x, y), equal(mean(a * x + y, s), a * mean(x, s) + mean(y, s))


@theorem(_LINEARITY)
def nonnegative(x: Random, s: Setting) -> Stated:
    """What is never negative has no negative mean."""
    return [*_exist(s, x), always(x >= 0, s)], mean(x, s) >= 0


@theorem(_LINEARITY)
def positive(x: Random, s: Setting) -> Stated:
    """What is always positive has a positive mean."""
    return [*_exist(s, x), always(x > 0, s)], mean(x, s) > 0


@theorem("")
def dominated(x: Random, bound: Random, s: Setting) -> Stated:
    """What is smaller in size than something with a mean has one."""
    return [*_exist(s, bound), always(call("abs", x) <= bound, s)], defined(mean(x, s))


@theorem("")
def lower_moment(x: Random, a: Real, b: Real, k: Integer, n: Integer, s: Setting) -> Stated:
    """A moment about any centre brings all lower moments with it."""
    return [*_exist(s, (a * x + b) ** n), unequal(a, 0), k >= 0, k <= n], defined(mean(x**k, s))


@theorem("the Cauchy–Schwarz inequality")
def cauchy_schwarz(x: Random, y: Random, s: Setting) -> Stated:
    """The mean of a product is bounded by the means of the squares."""
    return _exist(s, x**2, y**2), mean(x * y, s) ** 2 <= mean(x**2, s) * mean(y**2, s)


@theorem(PRODUCT_RULE)
def product(x: Random, y: Random, s: Setting) -> Stated:
    """The means of independent factors multiply."""
    apart = node("independent", x, y, s)
    return [apart, *_exist(s, x, y)], equal(mean(x * y, s), mean(x, s) * mean(y, s))


@theorem(PRODUCT_RULE)
def centred_product(x: Random, y: Random, s: Setting) -> Stated:
    """An independent factor of mean 0 leaves a product no other mean."""
    apart = node("independent", x, y, s)
    return [apart, equal(mean(x, s), 0), *_exist(s, x * y)], equal(mean(x * y, s), 0)
