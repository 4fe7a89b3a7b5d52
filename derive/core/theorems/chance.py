"""Means, laws and characteristic functions. Each speaks of one setting ``s`` of the laws."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Annotated

from derive.core.chance import LINEARITY, PRODUCT_RULE
from derive.core.notation import (
    Body,
    all_of,
    always,
    call,
    cos,
    defined,
    equal,
    exp,
    for_all,
    implies,
    inside,
    mean,
    sin,
    summed,
    unequal,
)
from derive.core.sorts import INTEGER, REAL, SETTING, Declared, function_sort
from derive.core.terms import FALSE, INFINITY, ONE, TRUE, ZERO, Term, Value, function, node
from derive.core.theorems import (
    End,
    Function,
    FunctionOrTerms,
    Integer,
    Random,
    Real,
    Stated,
    Terms,
    theorem,
)
from derive.core.theorems.totals import total

Setting = Annotated[Term, Declared("", SETTING)]
RandomTerms = Annotated[Term, Declared("", function_sort(INTEGER), random=True)]
RandomFunction = Annotated[Term, Declared("", function_sort(REAL), random=True)]
Density = FunctionOrTerms
Integrand = Annotated[RandomFunction, Declared("", function_sort(REAL))]
_LEVY = "Lévy's continuity theorem"
_EXPANSION = "the expansion of a characteristic function"
IF_A_LAW = "if it is one"  # The datum of a law that holds only if its density is one.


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


@theorem(LINEARITY)
def linear(a: Real, x: Random, y: Random, s: Setting) -> Stated:
    """Means that exist combine linearly."""
    return _exist(s, x, y), equal(mean(a * x + y, s), a * mean(x, s) + mean(y, s))


@theorem(LINEARITY)
def nonnegative(x: Random, s: Setting) -> Stated:
    """What is never negative has no negative mean."""
    return [*_exist(s, x), always(x >= 0, s)], mean(x, s) >= 0


@theorem(LINEARITY)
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


def weighted(body: Body, p: Term, low: Term, high: Term) -> Term:
    """The integral of a body against a density, or its sum against a probability mass."""
    return total(p, low, high, lambda u: body(u) * p(u))


def average(g: Term, p: Term, low: Term, high: Term, s: Term, size: bool = False) -> Term:
    """That of ``g`` or of its size. Whatever else is random in ``g`` is averaged first."""
    outer = partial(call, "abs") if size else lambda value: value
    if g.random:
        return weighted(lambda u: mean(outer(g(u)), s), p, low, high)
    return total(p, low, high, lambda u: outer(g(u) * p(u)))


def _on_range(fact: Callable[[Term], Term], p: Term, low: Term, high: Term) -> Term:
    return for_all(lambda u: implies(inside(u, low, high), fact(u)), *p.sort.arguments)


def nonnegative_on(p: Term, low: Term, high: Term) -> list[Term]:
    """That a density is nowhere negative, on a range that does not run backwards."""
    ordered = TRUE if low is -INFINITY or high is INFINITY else FALSE
    ordered = ordered if "infinity" in (low.op, high.op) else low <= high
    return [ordered, _on_range(lambda u: p(u) >= 0, p, low, high)]


def _law(x: Term, g: Term, p: Term, low: Term, high: Term, s: Term) -> list[Term]:
    return [node("law", x, p, low, high, s), *[node("independent", x, g, s)] * g.random]


@theorem("")
def is_law(x: Random, p: Density, low: End, high: End, s: Setting) -> Stated:
    """A density is never negative, and has mass 1."""
    stated = node("law", x, p, low, high, s, data=IF_A_LAW)
    needs = [stated, *nonnegative_on(p, low, high), equal(total(p, low, high), 1)]
    return needs, node("law", x, p, low, high, s)


@theorem("")
def mass(x: Random, p: Density, low: End, high: End, s: Setting) -> Stated:
    """A law has mass 1."""
    return [node("law", x, p, low, high, s)], equal(total(p, low, high), 1)


@theorem("")
def integrable(x: Random, g: Integrand, p: Density, low: End, high: End, s: Setting) -> Stated:
    """A mean exists if the average converges absolutely."""
    converges = defined(average(g, p, low, high, s, size=True))
    return [*_law(x, g, p, low, high, s), converges], defined(mean(g(x), s))


@theorem("")
def averaged(x: Random, g: Integrand, p: Density, low: End, high: End, s: Setting) -> Stated:
    """A mean that exists is the average against the law."""
    value = average(g, p, low, high, s)
    needs = [*_law(x, g, p, low, high, s), *_exist(s, g(x)), defined(value)]
    return needs, equal(mean(g(x), s), value)


@theorem("")
def converges(x: Random, g: Function, p: Density, low: End, high: End, s: Setting) -> Stated:
    """A mean exists only if the average converges absolutely."""
    values = _on_range(lambda u: defined(g(u) * p(u)), p, low, high)
    totals = (defined(average(g, p, low, high, s, size)) for size in (False, True))
    return [*_law(x, g, p, low, high, s), values, *_exist(s, g(x))], all_of(totals)


@theorem("")
def unbounded(x: Random, g: Function, p: Density, low: End, high: End, s: Setting) -> Stated:
    """The mean of what keeps one sign is infinite if its average is."""

    def towards(sign: int) -> Term:
        signed = _on_range(lambda u: sign * g(u) >= 0, p, low, high)
        diverges = node("infinite", average(g, p, low, high, s), data=sign)
        return implies(signed & diverges, node("infinite", mean(g(x), s), data=sign))

    return _law(x, g, p, low, high, s), towards(1) & towards(-1)


WAVES = cos, sin  # The real and the imaginary part of exp(i·angle).


def powered(angle: Term, n: Term, s: Term) -> list[Term]:
    """The two parts of ``E[exp(i·angle)] ** n``."""
    parts = [mean(wave(angle), s) for wave in WAVES]
    return [node("complex_power", *parts, n, data=part) for part in (0, 1)]


def _limit(terms: Body) -> Term:
    return node("limit", function(terms, INTEGER), INFINITY, data=-1)


@theorem("")
def real_power(a: Real, b: Real, n: Integer) -> Stated:
    """A real number has real powers."""
    real, imaginary = (node("complex_power", a, b, n, data=part) for part in (0, 1))
    return [equal(b, 0), n >= 0], equal(real, a**n) & equal(imaginary, 0)


@theorem(PRODUCT_RULE)
def of_sum(x: RandomTerms, a: Real, b: Real, low: Integer, high: Integer, s: Setting) -> Stated:
    """The characteristic function of the sum of a sample is a power of that of one term."""
    n, angle = high - low + 1, a * summed(x, low, high) + b
    parts = zip(WAVES, powered(a * x(1) + b / n, n, s), strict=True)
    needs = [node("sample", x, s), always(defined(x(1)), s), n >= 1]
    return needs, all_of(equal(mean(wave(angle), s), power) for wave, power in parts)


def _expansion(x: Term, order: int, s: Term) -> Stated:
    def negligible(error: Body) -> Term:
        return node("negligible", function(error), function(lambda t: TRUE), order, ZERO)

    spread = mean(x**2, s) if order == 2 else ZERO
    real = negligible(lambda t: mean(cos(t * x), s) - (1 - spread * t**2 / 2))
    needs = [equal(mean(x, s), 0), *_exist(s, x**2) * (order == 2)]
    return needs, real & negligible(lambda t: mean(sin(t * x), s))


@theorem(_EXPANSION)
def first_order(x: Random, s: Setting) -> Stated:
    """With mean 0, the characteristic function is 1 + o(t)."""
    return _expansion(x, 1, s)


@theorem(_EXPANSION)
def second_order(x: Random, s: Setting) -> Stated:
    """With a finite variance too, it is 1 − t² Var/2 + o(t²)."""
    return _expansion(x, 2, s)


def _tends(x: Term, a: Term, b: Term, size: Term, s: Term) -> Stated:
    """If |z|, |w| ≤ 1 then |zⁿ − wⁿ| ≤ n |z − w|, so each factor may give way to its expansion."""
    centre = _limit(lambda n: n * (a(n) * mean(x, s) + b(n)))

    def part(k: int) -> Term:
        limit = _limit(lambda n: powered(a(n) * x + b(n), n, s)[k])
        return equal(limit, size * WAVES[k](centre))

    return [defined(centre)], part(0) & part(1)


@theorem(_EXPANSION)
def first_order_limit(x: Random, a: Terms, b: Terms, s: Setting) -> Stated:
    """Where the scale shrinks like 1/n, only the mean is left in the n-th power."""
    needs, limits = _tends(x, a, b, ONE, s)
    return [defined(_limit(lambda n: n * a(n))), *needs], limits


@theorem(_EXPANSION)
def second_order_limit(x: Random, a: Terms, b: Terms, s: Setting) -> Stated:
    """Where it shrinks like 1/√n, the variance is left too."""
    weight = _limit(lambda n: n * a(n) ** 2)
    needs, limits = _tends(x, a, b, exp(weight * (mean(x, s) ** 2 - mean(x**2, s)) / 2), s)
    return [*_exist(s, x**2), defined(weight), *needs], limits


def _transforms(x: Term, target: Callable[[Body], Value], s: Term) -> Term:
    def agree(wave: Body, t: Term) -> Term:
        return equal(_limit(lambda n: mean(wave(t * x(n)), s)), target(lambda u: wave(t * u)))

    return for_all(lambda t: all_of(agree(wave, t) for wave in WAVES))


@theorem(_LEVY)
def to_law(x: RandomTerms, p: Density, low: End, high: End, s: Setting) -> Stated:
    """Laws converge if their characteristic functions tend to that of a density."""
    agree = _transforms(x, lambda wave: weighted(wave, p, low, high), s)
    return [*nonnegative_on(p, low, high), agree], node("in_law", x, p, low, high, s)


@theorem(_LEVY)
def to_constant(x: RandomTerms, c: Real, s: Setting) -> Stated:
    """Likewise for a law with one value."""
    return [_transforms(x, lambda wave: wave(c), s)], node("in_law", x, c, s)
