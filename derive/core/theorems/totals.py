"""Integrals and sums, which together are called totals.

An integral is the gauge (Henstock–Kurzweil) integral of a function that has a value at all but
finitely many points of the range. So it is the Lebesgue or the improper Riemann integral wherever
one of those exists, and it is no principal value. It changes sign with its direction. Every
function of the language is measurable.

A series or an endless product is the limit of its partial sums or products, at each end alone.
A total diverges to ∞ if it has no value and is a finite sum of parts, each of which converges, has
a body that is not negative, or tends to ∞ as one end of its range is approached.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated

from derive.core.logic import reach
from derive.core.notation import (
    Body,
    all_of,
    any_of,
    call,
    defined,
    derivative,
    equal,
    exp,
    for_all,
    implies,
    inside,
    integral,
    log,
    same,
    summed,
    unequal,
)
from derive.core.sorts import INTEGER, REAL, Declared, function_sort
from derive.core.terms import FALSE, INFINITY, TRUE, Term, function, node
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

Surface = Annotated[Term, Declared("", function_sort(REAL, REAL))]
Family = Annotated[Term, *(Declared("", function_sort(INTEGER, x)) for x in (REAL, INTEGER))]
_CALCULUS, _COMPARISON = "the fundamental theorem of calculus", "the comparison test"


def total(f: Term, a: Term, b: Term, body: Body | None = None) -> Term:
    """The sum or the integral, by what ``f`` takes, of ``f`` or of another body."""
    x = f.sort.arguments[-1]
    return node("sum" if x.whole else "integral", function(body, x) if body else f, a, b)


def _throughout(f: Term, a: Term, b: Term, fact: Callable[[Term], Term]) -> Term:
    return for_all(lambda x: implies(inside(x, a, b), fact(x)), f.sort.arguments[-1])


def _ordered(a: Term, relation: str, b: Term) -> Term:
    if a is INFINITY or b is -INFINITY:
        return FALSE
    return TRUE if "infinity" in (a.op, b.op) else node(relation, a, b)


def _forward(f: Term, a: Term, b: Term) -> Term:
    """That an integral runs from left to right, or that a sum's ends are whole."""
    if not f.sort.arguments[-1].whole or a is INFINITY or b is -INFINITY:
        return _ordered(a, "<", b)
    return all_of(node("integer", end) for end in (a, b) if end.sort == REAL)


def _infinite(t: Term, sign: int) -> Term:
    return node("infinite", t, data=sign)


def _limit(body: Body, point: Term, side: int, like: Term) -> Term:
    return node("limit", function(body, like.sort.arguments[-1]), point, data=side)


def _tends(g: Term, point: Term, side: int, end: Term) -> Term:
    limit = _limit(g, point, side, g)
    return _infinite(limit, end.data) if end.op == "infinity" else equal(limit, end)


def _not_small(limit: Term, v: Term) -> Term:
    return any_of([equal(limit, v) & unequal(v, 0), _infinite(limit, 1), _infinite(limit, -1)])


def _alike(t: Term, other: Term, v: Term, sign: int = 1) -> Term:
    """That ``t`` fares as ``sign · other`` does, which may have the value ``v``."""
    diverging = (implies(_infinite(other, s), _infinite(t, sign * s)) for s in (1, -1))
    valued = implies(equal(other, v), equal(t, v if sign > 0 else -v))
    return all_of([valued, same(defined(t), defined(other)), *diverging])


def _added(t: Term, first: Term, second: Term, u: Term, v: Term, apart: bool = True) -> Term:
    """That ``t`` is the sum of two parts. Unless they lie ``apart``, infinities may cancel."""
    found = [implies(equal(first, u) & equal(second, v), equal(t, u + v))]
    both = defined(first) & defined(second)
    found.append(implies(defined(t), both if apart else same(defined(first), defined(second))))
    for s in (1, -1):
        each = all_of(defined(part) | _infinite(part, s) for part in (first, second))
        found.append(implies(each & ~both, _infinite(t, s)))
    return all_of(found)


@theorem("")
def equal_bodies(f: FunctionOrTerms, g: FunctionOrTerms, a: End, b: End, v: Random) -> Stated:
    """A total depends only on its body's values inside the range."""
    alike = _throughout(f, a, b, lambda x: same(f(x), g(x)))
    return [_forward(f, a, b), alike], _alike(total(f, a, b), total(f, a, b, g), v)


@theorem("")
def vanishing(f: FunctionOrTerms, a: End, b: End) -> Stated:
    """A total is 0 if its body is, wherever that has a value."""
    whole = total(f, a, b)

    def zero(x: Term) -> Term:
        return implies(any_of(reach(whole, 0, (x,))), implies(defined(f(x)), equal(f(x), 0)))

    return [defined(whole), for_all(zero, *f.sort.arguments)], equal(whole, 0)


@theorem("")
def multiple(f: FunctionOrTerms, c: Real, a: End, b: End, v: Random) -> Stated:
    """A constant factor may be taken out."""
    return [equal(total(f, a, b), v)], equal(total(f, a, b, lambda x: c * f(x)), c * v)


@theorem("")
def added(f: FunctionOrTerms, g: FunctionOrTerms, a: End, b: End, u: Random, v: Random) -> Stated:
    """A sum of two bodies may be taken term by term."""
    whole, parts = total(f, a, b, lambda x: f(x) + g(x)), (total(f, a, b), total(f, a, b, g))
    return [], _added(whole, *parts, u, v, apart=False)


@theorem("")
def exchanged(f: Family, v: Terms, first: Integer, last: Integer, a: End, b: End) -> Stated:
    """So may a finite sum of bodies, over a range that has a total."""
    each = _throughout(v, first, last, lambda i: equal(total(f, a, b, lambda x: f(i, x)), v(i)))
    whole = total(f, a, b, lambda x: summed(lambda i: f(i, x), first, last))
    return [_forward(f, a, b), each], equal(whole, summed(v, first, last))


@theorem("")
def empty(f: Function, a: End, b: End) -> Stated:
    """An integral from a point to itself is 0."""
    meet = equal(a, b) if "infinity" not in (a.op, b.op) else TRUE if a is b else FALSE
    return [meet], equal(total(f, a, b), 0)


@theorem("")
def backwards(f: Function, a: End, b: End, v: Random) -> Stated:
    """An integral changes sign with its direction."""
    return [], _alike(total(f, a, b), total(f, b, a), v, -1)


@theorem("")
def cut(f: FunctionOrTerms, a: End, c: End, b: End, u: Random, v: Random) -> Stated:
    """A range may be cut at a point within it. A sum's second part begins there."""
    whole = f.sort.arguments[0].whole
    within = [_ordered(a, "<=", c), _ordered(c, "<=", b), _forward(f, c, b) if whole else TRUE]
    parts = total(f, a, c - 1 if whole else c), total(f, c, b)
    return [all_of(within)], _added(total(f, a, b), *parts, u, v)


@theorem("")
def chained(f: Function, a: End, c: End, b: End, u: Random, v: Random) -> Stated:
    """Integrals that meet end to end add up, in whatever order their ends lie."""
    return [equal(total(f, a, c), u), equal(total(f, c, b), v)], equal(total(f, a, b), u + v)


@theorem("")
def mirrored(f: Terms, b: Integer, v: Random) -> Stated:
    """A series towards −∞ is one towards ∞."""
    return [], _alike(total(f, -INFINITY, b), summed(lambda k: f(-k), -b, INFINITY), v)


@theorem("")
def shifted(f: Terms, a: Integer, c: Integer, v: Random) -> Stated:
    """The index of a series may be shifted."""
    return [], _alike(total(f, a, INFINITY), summed(lambda k: f(k + a - c), c, INFINITY), v)


@theorem("")
def trimmed(
    f: Terms, first: Integer, last: End, a: Integer, b: End, by: Integer, v: Random
) -> Stated:
    """A part of a sum, with its index shifted, is the whole less the terms that are left out."""
    endless = last is b is INFINITY
    top = TRUE if endless else node("integer", b) & (a <= b + 1) & (b + by <= last)
    left_out = summed(f, first, a + by - 1) + (0 if endless else summed(f, b + by + 1, last))
    hypotheses = [equal(total(f, first, last), v), first <= a + by, top]
    return hypotheses, equal(summed(lambda k: f(k + by), a, b), v - left_out)


@theorem(_CALCULUS)
def fundamental(f: Function, g: Function, a: End, b: End, u: Random, v: Random) -> Stated:
    """The integral of a derivative is the difference of the limits at the ends."""
    slope = _throughout(f, a, b, lambda x: equal(derivative(g, x), f(x)))
    ends = _limit(g, b, -1, f), _limit(lambda x: -g(x), a, 1, f)
    return [_forward(f, a, b), slope], _added(total(f, a, b), *ends, u, v)


@theorem("")
def telescoping(f: Terms, g: Terms, a: Integer, u: Random) -> Stated:
    """The sum of the differences of a sequence is its limit less its first term."""
    steps = _throughout(f, a, INFINITY, lambda k: equal(g(k + 1) - g(k), f(k)))
    return [steps], _alike(total(f, a, INFINITY), _limit(lambda k: g(k) - g(a), INFINITY, -1, f), u)


@theorem("integration by substitution")
def substitution(
    f: Function, a: End, b: End, g: Function, c: End, d: End, s: Real, v: Random
) -> Stated:
    """Put x = g(u), where g runs from one end to the other, rising if s is 1 or falling if −1."""
    ways = (
        all_of([equal(s, way), _tends(g, c, 1, start), _tends(g, d, -1, end)])
        for way, start, end in ((1, a, b), (-1, b, a))
    )
    monotone = _throughout(g, c, d, lambda u: s * derivative(g, u) > 0)
    changed = integral(lambda u: f(g(u)) * s * derivative(g, u), c, d)
    return [_forward(g, c, d), monotone, any_of(ways)], _alike(total(f, a, b), changed, v)


@theorem("")
def partial_sums(f: Terms, a: Integer, v: Random) -> Stated:
    """A series is the limit of its partial sums."""
    limit = _limit(lambda n: total(f, a, n), INFINITY, -1, f)
    return [], _alike(limit, total(f, a, INFINITY), v)


@theorem("")
def partial_integrals(f: Function, a: End, v: Random) -> Stated:
    """An integral up to ∞ is the limit of those up to a point."""
    limit = _limit(lambda x: total(f, a, x), INFINITY, -1, f)
    return [_forward(f, a, INFINITY), equal(total(f, a, INFINITY), v)], equal(limit, v)


@theorem("")
def product(f: Terms, a: Integer, v: Random) -> Stated:
    """A product of positive factors is the exponential of the sum of their logarithms."""
    whole, logs = node("product", f, a, INFINITY), summed(lambda k: log(f(k)), a, INFINITY)
    outcomes = [equal(logs, v), _infinite(logs, -1), _infinite(logs, 1)]
    return [], all_of(
        map(implies, outcomes, [equal(whole, exp(v)), equal(whole, 0), _infinite(whole, 1)])
    )


@theorem(_COMPARISON)
def one_signed(f: FunctionOrTerms, a: End, b: End, s: Real) -> Stated:
    """A body that keeps to the side of 0 that s is on has a total, or else diverges that way."""
    whole, signs = total(f, a, b), _throughout(f, a, b, lambda x: s * f(x) >= 0)
    ways = (
        implies(s > 0 if way > 0 else s < 0, defined(whole) | _infinite(whole, way))
        for way in (1, -1)
    )
    return [_forward(f, a, b), signs], all_of(ways)


@theorem(_COMPARISON)
def nonnegative(f: FunctionOrTerms, a: End, b: End) -> Stated:
    """A total from left to right is not negative if its body is not."""
    signs = _throughout(f, a, b, lambda x: implies(defined(f(x)), f(x) >= 0))
    return [_ordered(a, "<=", b), signs, defined(total(f, a, b))], total(f, a, b) >= 0


@theorem(_COMPARISON)
def positive(f: FunctionOrTerms, a: End, b: End) -> Stated:
    """It is positive if its body is, and its ends differ."""
    signs = _throughout(f, a, b, lambda x: implies(defined(f(x)), f(x) > 0))
    return [_ordered(a, "<", b), signs, defined(total(f, a, b))], total(f, a, b) > 0


@theorem(_COMPARISON)
def dominated(f: FunctionOrTerms, g: FunctionOrTerms, a: End, b: End) -> Stated:
    """A total converges, absolutely, if its body is no larger than one whose total converges."""
    smaller = _throughout(f, a, b, lambda x: call("abs", f(x)) <= g(x))
    both = defined(total(f, a, b)) & defined(total(f, a, b, lambda x: call("abs", f(x))))
    return [_forward(f, a, b), smaller, defined(total(f, a, b, g))], both


@theorem(_COMPARISON)
def heavy_end(f: Function, a: End, b: End, u: Random) -> Stated:
    """An integral has no value if its body is like 1/x at one of its ends, or larger."""

    def size(end: Term, side: int) -> Term:
        return _limit(lambda x: (x if end.op == "infinity" else x - end) * f(x), end, side, f)

    heavy = _not_small(size(b, -1), u) | _not_small(size(a, 1), u)
    return [_forward(f, a, b)], implies(heavy, ~defined(total(f, a, b)))


@theorem(_COMPARISON)
def heavy_tail(f: Terms, a: Integer, u: Random) -> Stated:
    """A series diverges to an infinity if its terms are like 1/k, or larger."""
    whole, size = total(f, a, INFINITY), _limit(lambda k: k * f(k), INFINITY, -1, f)
    signs = {1: equal(size, u) & (u > 0), -1: equal(size, u) & (u < 0)}
    ways = (implies(signs[s] | _infinite(size, s), _infinite(whole, s)) for s in signs)
    return [_throughout(f, a, INFINITY, lambda k: defined(f(k)))], all_of(ways)


@theorem(_COMPARISON)
def small_terms(f: Terms, g: Terms, a: Integer, u: Random) -> Stated:
    """A series has no value if its terms are, up to their signs, those of g, which stay large."""
    alike = _throughout(f, a, INFINITY, lambda k: equal(f(k) ** 2, g(k) ** 2))
    size = _limit(g, INFINITY, -1, f)
    return [alike], implies(_not_small(size, u), ~defined(total(f, a, INFINITY)))


def _between(a: Term, b: Term, fact: Callable[[Term], Term]) -> Term:
    return for_all(lambda x: implies(((a <= x) & (x <= b)) | ((b <= x) & (x <= a)), fact(x)))


@theorem("")
def continuous(f: Function, a: Real, b: Real) -> Stated:
    """A function that has a derivative on a closed interval has an integral over it."""
    return [_between(a, b, lambda x: defined(derivative(f, x)))], defined(total(f, a, b))


@theorem(_CALCULUS)
def moving_end(f: Function, a: End, b: Function, t: Real) -> Stated:
    """An integral changes, with one of its ends, at the rate that its body has there."""
    rate = f(b(t)) * derivative(b, t)
    up, down = (
        derivative(lambda s: total(f, a, b(s)), t),
        derivative(lambda s: total(f, b(s), a), t),
    )
    smooth = [defined(derivative(b, t)), defined(derivative(f, b(t)))]
    return [defined(total(f, a, b(t))), *smooth], equal(up, rate) & equal(down, -rate)


@theorem("Leibniz's integral rule")
def leibniz(f: Surface, a: Function, b: Function, t: Real) -> Stated:
    """A body that is twice differentiable all along a closed range may be differentiated there."""
    smooth = _between(a(t), b(t), lambda x: defined(node("hessian", f, t, x)))
    whole = derivative(lambda s: integral(lambda x: f(s, x), a(s), b(s)), t)
    within = integral(lambda x: derivative(lambda s: f(s, x), t), a(t), b(t))
    ends = f(t, b(t)) * derivative(b, t) - f(t, a(t)) * derivative(a, t)
    hypotheses = [defined(derivative(a, t)), defined(derivative(b, t)), smooth]
    return hypotheses, equal(whole, within + ends)


@theorem("")
def antiderivative(f: Function, t: Real) -> Stated:
    """An antiderivative is some function whose derivative is f wherever it has one."""
    slope = derivative(lambda s: node("antiderivative", f, s), t)
    return [defined(slope)], equal(slope, f(t))
