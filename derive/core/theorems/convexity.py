"""Rising and convex functions of one variable, and inequalities along a chord.

An interval is given by the property that its points have. A theorem holds in its weak form, and
in its strict form if its variable ``strict`` is true.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated

from derive.core.notation import (
    call,
    defined,
    derivative,
    equal,
    exp,
    for_all,
    implies,
    inside,
    log,
    summed,
    unequal,
)
from derive.core.sorts import INTEGER, REAL, TRUTH, Declared
from derive.core.terms import FALSE, INFINITY, TRUE, Term, function, node
from derive.core.theorems import Function, Integer, Property, Real, Stated, Terms, theorem

Truth = Annotated[Term, Declared("", TRUTH)]
Map = Callable[[Term], Term]
_PARTS, _SECOND_ORDER = "the calculus of convex functions", "the second-order test of convexity"


def mix(a: Term, b: Term, t: Term) -> Term:
    return (1 - t) * a + t * b


def share(t: Term) -> Term:
    return (t >= 0) & (t <= 1)


def _given(guards: list[Term], fact: Term) -> Term:
    return node("implies", node("and", *guards), fact)


def below(a: Term, b: Term, strict: Term) -> Term:
    return implies(~strict, a <= b) & implies(~~strict, a < b)


def under_chord(f: Map, a: Term, b: Term, t: Term, strict: Term) -> Term:
    value, chord = f(mix(a, b, t)), mix(f(a), f(b), t)
    return (value <= chord) & _given([strict, unequal(a, b), t > 0, t < 1], value < chord)


def on_segments(on: Map, fact: Callable[[Term, Term, Term], Term]) -> Term:
    """That the fact holds of any two points of a set, and a share of the way between them."""
    guarded = lambda a, b, t: _given([on(a), on(b), share(t)], fact(a, b, t))  # noqa: E731
    return for_all(guarded, REAL, REAL, REAL)


def is_interval(on: Map) -> Term:
    return on_segments(on, lambda a, b, t: on(mix(a, b, t)))


def is_convex(f: Map, on: Map, strict: Term = FALSE) -> Term:
    return on_segments(on, lambda a, b, t: under_chord(f, a, b, t, strict))


def rises(f: Map, on: Map, strict: Term = FALSE) -> Term:
    ordered = lambda a, b: _given([on(a), on(b), a < b], below(f(a), f(b), strict))  # noqa: E731
    return for_all(ordered, REAL, REAL)


def throughout(on: Map, fact: Map) -> Term:
    return for_all(lambda x: _given([on(x)], fact(x)))


def within(on: Map, fact: Map) -> Term:
    """That the fact holds at every point of an interval but its ends."""
    inner = lambda a, b, x: _given([on(x), on(a), on(b), a < x, x < b], fact(x))  # noqa: E731
    return for_all(inner, REAL, REAL, REAL)


def is_continuous(f: Term, on: Map) -> Term:
    steady = node("continuous", function(f))
    return throughout(on, lambda x: defined(derivative(f, x)) | (steady & defined(f(x))))


def _signed(f: Term, on: Map, order: int, strict: Term) -> list[Term]:
    positive = within(on, lambda x: below(0 * x, derivative(f, x, order), strict))
    return [is_interval(on), is_continuous(f, on), positive]


def halves(on: Map, cut: Term) -> tuple[Map, Map]:
    return (lambda x: on(x) & (x <= cut)), (lambda x: on(x) & (x >= cut))


def _pieces(f: Map, left: Map, right: Map, on: Map, cut: Term) -> list[Term]:
    pairs = zip((left, right), halves(on, cut), strict=True)
    return [throughout(half, lambda x, g=piece: equal(f(x), g(x))) for piece, half in pairs]  # type: ignore[misc]


@theorem("the mean value theorem")
def rising(f: Function, on: Property, strict: Truth) -> Stated:
    """A continuous function whose slope is positive inside an interval rises on it."""
    return _signed(f, on, 1, strict), rises(f, on, strict)


@theorem(_SECOND_ORDER)
def bending(f: Function, on: Property, strict: Truth) -> Stated:
    """A continuous function whose second derivative is positive inside an interval is convex."""
    return _signed(f, on, 2, strict), is_convex(f, on, strict)


@theorem("")
def half_intervals(on: Property, cut: Real) -> Stated:
    """What an interval has on each side of a point is an interval."""
    before, after = halves(on, cut)
    return [is_interval(on)], is_interval(before) & is_interval(after)


@theorem("")
def rising_in_pieces(
    f: Function, left: Function, right: Function, on: Property, cut: Real, strict: Truth
) -> Stated:
    """A function that rises up to a point, and from it, rises."""
    before, after = halves(on, cut)
    each = rises(left, before, strict), rises(right, after, strict)
    return [is_interval(on), *_pieces(f, left, right, on, cut), *each], rises(f, on, strict)


@theorem(_PARTS)
def convex_in_pieces(
    f: Function, left: Function, right: Function, on: Property, cut: Real
) -> Stated:
    """Two convex pieces make a convex function, if the slope does not drop where they meet."""
    before, after = halves(on, cut)
    slopes = lambda x: implies(equal(x, cut), derivative(left, x) <= derivative(right, x))  # noqa: E731
    each = is_convex(left, before), is_convex(right, after), within(on, slopes)
    return [is_interval(on), *_pieces(f, left, right, on, cut), *each], is_convex(f, on)


@theorem(_PARTS)
def composition(g: Function, on: Property, u: Real, a: Real, b: Real, t: Real) -> Stated:
    """A convex ``g`` keeps a value under the chord, if the value errs the way that ``g`` runs."""
    chord = mix(a, b, t)
    up, down = (u <= chord) & rises(g, on), (u >= chord) & rises(lambda x: -g(x), on)
    needs = is_interval(on), is_convex(g, on), on(u), on(a), on(b), share(t)
    return [*needs, equal(u, chord) | up | down], g(u) <= mix(g(a), g(b), t)


@theorem("")
def weighted_terms(
    u: Terms, a: Terms, b: Terms, low: Integer, high: Integer, alpha: Real, beta: Real
) -> Stated:
    """A bound on each term of a finite sum adds up."""
    each = lambda i: implies(inside(i, low, high), u(i) <= alpha * a(i) + beta * b(i))  # noqa: E731
    whole, first, last = (summed(terms, low, high) for terms in (u, a, b))
    return [for_all(each, INTEGER)], whole <= alpha * first + beta * last


def tilted_weights(rate: Term, t: Term) -> tuple[Term, Term]:
    return (1 - t) * exp(-rate * t), t * exp(rate * (1 - t))


@theorem(_PARTS)
def tilted_exponential(u: Real, a: Real, b: Real, t: Real, rate: Real) -> Stated:
    """The convexity of ``exp``, between ``a`` and ``b + rate``."""
    alpha, beta = tilted_weights(rate, t)
    return [u <= mix(a, b, t), share(t)], exp(u) <= alpha * exp(a) + beta * exp(b)


def norm_weights(a: Term, b: Term, t: Term, p: Term) -> tuple[Term, Term]:
    """The weights that make a chord of ``|x|ᵖ`` tight where its ends are in the ratio of a to b."""
    return (1 - t) * (mix(a, b, t) / a) ** (p - 1), t * (mix(a, b, t) / b) ** (p - 1)


@theorem(_PARTS)
def scaled_power(x: Real, y: Real, a: Real, b: Real, t: Real, p: Real) -> Stated:
    """The convexity of ``|x|ᵖ``, between ``x/a`` and ``y/b``."""
    alpha, beta = norm_weights(a, b, t, p)
    whole, first, last = (call("abs", u) ** p for u in (mix(x, y, t), x, y))
    return [p >= 1, a > 0, b > 0, share(t)], whole <= alpha * first + beta * last


@theorem(_PARTS)
def minkowski(u: Real, first: Real, last: Real, t: Real, p: Real) -> Stated:
    """What has that bound for all ``a`` and ``b`` has a root that lies under the roots' chord."""

    def bounded(a: Term, b: Term) -> Term:
        alpha, beta = norm_weights(a, b, t, p)
        return implies((a > 0) & (b > 0), u <= alpha * first + beta * last)

    needs = p >= 1, share(t), u >= 0, first >= 0, last >= 0, for_all(bounded, REAL, REAL)
    return needs, u ** (1 / p) <= mix(first ** (1 / p), last ** (1 / p), t)


def log_concave_slope(f: Term) -> Term:
    return is_convex(lambda x: -log(derivative(f, x)), lambda x: TRUE)


@theorem("Prékopa's theorem")
def mass_between(f: Function, a: Real, b: Real, c: Real, d: Real, t: Real) -> Stated:
    """The mass of a log-concave density between two ends is log-concave in them."""
    whole, first, last = (
        -log(f(high) - f(low)) for low, high in ((mix(a, c, t), mix(b, d, t)), (a, b), (c, d))
    )
    return [log_concave_slope(f), share(t), defined(first), defined(last)], whole <= mix(
        first, last, t
    )


@theorem("Prékopa's theorem")
def mass_below(f: Function) -> Stated:
    """So is the mass below one end."""
    vanishes = equal(node("limit", function(f), -INFINITY, data=1), 0)
    return [log_concave_slope(f), vanishes], is_convex(lambda x: -log(f(x)), lambda x: TRUE)


@theorem("the first-order test of a minimum")
def first_order(f: Function, a: Real, b: Real) -> Stated:
    """A function that lies under its chord, and does not fall at first, ends no lower."""
    under = throughout(share, lambda t: f(t) <= mix(a, b, t))
    return [under, equal(f(0), a), derivative(f, 0) >= 0], a <= b
