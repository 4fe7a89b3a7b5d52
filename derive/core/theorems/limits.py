"""Derivatives as limits, and Taylor's theorem."""

from __future__ import annotations

from derive.core.notation import (
    Body,
    call,
    defined,
    derivative,
    equal,
    for_all,
    implies,
    same,
    summed,
)
from derive.core.terms import INFINITY, TRUE, ZERO, Term, function, node
from derive.core.theorems import Function, Integer, Property, Random, Real, Stated, Terms, theorem

TAYLOR = "Taylor's theorem"


def throughout(fact: Body) -> Term:
    """That the statement holds at every number from 0 to 1."""
    return for_all(lambda s: node("implies", (s >= 0) & (s <= 1), fact(s)))


def somewhere(fact: Body) -> Term:
    """That it holds at one of them at least."""
    return ~throughout(lambda s: node("not", fact(s)))


def _negligible(error: Body, n: Term, a: Term) -> Term:
    return node("negligible", function(error), function(lambda x: TRUE), n, a)


def _term(f: Term, at: Term, step: Term, k: Term) -> Term:
    return derivative(f, at, k) * step**k / call("factorial", k)


@theorem("")
def diverging(a: Random) -> Stated:
    """What diverges to infinity has no value."""
    return [node("infinite", a, data=1) | node("infinite", a, data=-1)], ~defined(a)


@theorem("")
def quotient(f: Function, a: Real, x: Real, slope: Real) -> Stated:
    """The derivative is the limit of the difference quotients, from both sides."""
    chords = function(lambda h: (f(a + h) - f(a)) / h)
    limits = [equal(node("limit", chords, ZERO, data=side), slope) for side in (1, -1)]
    return [equal(x, a), *limits], equal(derivative(f, x), slope)


@theorem("")
def successive(f: Function, x: Real, n: Integer, m: Integer) -> Stated:
    """A higher derivative is a derivative of the first."""
    slope = derivative(lambda u: derivative(f, u), x, m)
    return [m >= 0, equal(n, m + 1)], same(derivative(f, x, n), slope)


@theorem("")
def same_error(f: Function, g: Function, p: Property, n: Real, a: Real) -> Stated:
    """An order carries over to an error that is equal wherever it counts."""
    alike = for_all(lambda x: implies(p(x) & defined(g(x)), equal(g(x), f(x))))
    return [_negligible(f, n, a), alike], node("negligible", function(g), function(p), n, a)


@theorem(TAYLOR)
def taylor(f: Function, c: Real, a: Real, n: Integer) -> Stated:
    """At a step x − a from c, a function differs from its Taylor polynomial by o(|x − a|ⁿ)."""
    error = function(lambda x: f(c + (x - a)) - summed(lambda k: _term(f, c, x - a, k), 0, n))
    return [n >= 0, defined(derivative(f, c, n + 1))], _negligible(error, n, a)


@theorem(TAYLOR)
def power_series(f: Function, c: Terms, low: Integer, a: Real, r: Real, n: Integer) -> Stated:
    """A power series that converges to a function starts with its Taylor polynomials."""

    def up_to(high: Term, x: Term) -> Term:
        return summed(lambda k: c(k) * (x - a) ** k, low, high)

    near = for_all(lambda x: implies((x > a - r) & (x < a + r), equal(f(x), up_to(INFINITY, x))))
    return [r > 0, near], _negligible(lambda x: f(x) - up_to(n, x), n, a)


@theorem(TAYLOR)
def lagrange(f: Function, a: Real, x: Real, n: Integer, value: Real, g: Function) -> Stated:
    """The error of a Taylor polynomial is its next term, taken at some point on the way."""
    polynomial = summed(lambda k: _term(f, a, x - a, k), 0, n)
    form = throughout(lambda s: equal(g(s), polynomial + _term(f, a + s * (x - a), x - a, n + 1)))
    return [equal(value, f(x)), form], somewhere(lambda s: equal(value, g(s)))


@theorem(TAYLOR)
def remainder(error: Function, n: Integer, value: Real, g: Function) -> Stated:
    """The same from 0 to 1, for an error whose own Taylor polynomial is 0."""

    def next_term(s: Term) -> Term:
        return derivative(error, s, n + 1) / call("factorial", n + 1)

    form = throughout(lambda s: equal(g(s), value - error(1) + next_term(s)))
    return [_negligible(error, n, ZERO), form], somewhere(lambda s: equal(value, g(s)))
