"""Short ways to write terms and statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial

from derive.core.sorts import INTEGER, Sort
from derive.core.terms import FALSE, INFINITY, TRUE, Term, Value, as_term, function, node

Body = Callable[[Term], Value]
_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def call(name: str, *args: Value) -> Term:
    """A function from the table in ``functions.py``."""
    return node("call", *args, data=name)


exp, log, sin, cos, erf, gamma = (
    partial(call, name) for name in ("exp", "log", "sin", "cos", "erf", "gamma")
)
equal, unequal, defined = (partial(node, op) for op in ("==", "!=", "defined"))
mean, always = partial(node, "mean"), partial(node, "always")
PI, EULER_GAMMA, HALF = call("pi"), call("euler_gamma"), as_term(Fraction(1, 2))


def sqrt(u: Value) -> Term:
    return u**HALF


def summed(body: Body, low: Value, high: Value) -> Term:
    return node("sum", function(body, INTEGER), low, high)


def integral(body: Body, low: Value, high: Value) -> Term:
    return node("integral", function(body), low, high)


def derivative(body: Body, at: Value, order: Value = 1) -> Term:
    return node("derivative", function(body), at, order)


def for_all(body: Callable[..., Term], *sorts: Sort) -> Term:
    """That the statement holds at every value, of one real number unless said otherwise."""
    return node("forall", function(body, *sorts))


def all_of(statements: Iterable[Term]) -> Term:
    parts = tuple(dict.fromkeys(part for part in statements if part is not TRUE))
    return parts[0] if len(parts) == 1 else Term("and", parts)


def any_of(statements: Iterable[Term]) -> Term:
    parts = tuple(dict.fromkeys(part for part in statements if part is not FALSE))
    return parts[0] if len(parts) == 1 else Term("or", parts)


def implies(guard: Term, statement: Term) -> Term:
    return statement if guard is TRUE else node("implies", guard, statement)


def opposite(test: Term) -> Term:
    """The negation of a statement, wherever all that it compares has a value."""
    if test.op in _OPPOSITE:
        return Term(_OPPOSITE[test.op], test.args)
    if test.op in ("and", "or"):
        return (any_of if test.op == "and" else all_of)(map(opposite, test.args))
    return test.args[0] if test.op == "not" else ~test


def inside(x: Term, low: Term, high: Term) -> Term:
    """That ``x`` lies in a range: with its ends if ``x`` is whole, and else without them."""
    if low is INFINITY or high is -INFINITY:
        return FALSE
    relations = (">=", "<=") if x.sort.whole else (">", "<")
    ends = zip(relations, (low, high), strict=True)
    return all_of(node(relation, x, end) for relation, end in ends if end.op != "infinity")


def same(a: Term, b: Term) -> Term:
    """That two statements are equivalent, or that two terms are equal if either has a value."""
    if a.sort.kind == "truth":
        return node("implies", a, b) & node("implies", b, a)
    return implies(defined(a) | defined(b), equal(a, b))
