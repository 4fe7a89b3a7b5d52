"""What an order of approximation, and Lagrange's form of a remainder, say."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from derive.core.budget import Refused
from derive.core.notation import all_of, equal, for_all, implies, inside
from derive.core.sorts import INTEGER
from derive.core.terms import ONE, ZERO, Term, node
from derive.core.theorems.limits import somewhere
from derive.terms.between import Between
from derive.terms.binding import substitute
from derive.terms.calculus import LittleO
from derive.terms.entries import ENTRIES, freed
from derive.translation.formulas import Translator
from derive.translation.matrices import matrix
from derive.translation.statements import declaration

_NARROW = ("positive", "negative", "zero", "integer", "rational")


def centre(translate: Translator, order: LittleO) -> list[Term]:
    """The point that the variables tend to. The number 0 stands for a zero matrix."""
    variables, point = [translate(x) for x in order.variables], []
    for x, a in zip(variables, order.at, strict=True):
        if not x.sort.shape:
            point.append(translate.number(a))
        else:
            point.append(node("zeros", *x.sort.shape) if a == 0 else matrix(translate, a))
    if any(x in part.free for part in (*point, translate(order.power)) for x in variables):
        raise Refused("the point and the power of an order must be free of its variables")
    return point


def approximation(
    translate: Translator, lhs: sp.Basic, rhs: sp.Basic, order: LittleO, given: Sequence[Term]
) -> Term:
    """That the sides differ by so little, at the nearby points that the hypotheses allow."""
    symbols, point = list(order.variables), centre(translate, order)
    for place, x in enumerate(symbols):
        if isinstance(x, ENTRIES):  # A symbol stands in for it, of which nothing is assumed.
            sides, named = freed(sp.Tuple(lhs, rhs), x)
            symbols[place] = sp.Dummy(named.name, real=True)
            lhs, rhs = substitute(sides, {named: symbols[place]})
    moving = {translate(x) for x in symbols}
    allowed = [fact for fact in given if not fact.free.isdisjoint(moving)]
    for symbol in (x for x in symbols if isinstance(x, sp.Symbol)):
        with suppress(Refused):  # To leave a restriction out only says more.
            allowed.append(declaration(translate, symbol))
    guard = translate.bind(symbols, all_of(allowed))

    def close(a: Term, b: Term) -> Term:
        error = translate.bind(symbols, a - b)
        return node("negligible", error, guard, translate.number(order.power), *point)

    if {translate(side).sort.shape for side in (lhs, rhs)} <= {(), (ONE, ONE)}:
        return close(translate.number(lhs), translate.number(rhs))
    a, b = matrix(translate, lhs), matrix(translate, rhs)
    if a.sort != b.sort:
        raise Refused("the two sides differ in shape")
    if a.op == b.op == "grid":
        return all_of(map(close, a.args, b.args))

    def entries(*place: Term) -> Term:
        ranges = (inside(i, ZERO, n - 1) for i, n in zip(place, a.sort.shape, strict=True))
        return implies(all_of(ranges), close(node("entry", a, *place), node("entry", b, *place)))

    return for_all(entries, INTEGER, INTEGER)


def between(translate: Translator, lhs: sp.Basic, values: Between) -> Term:
    """That the sides are equal for some intermediate point of the segment."""
    order, points = values.order, values.bound_symbols
    if any(not xi.is_Symbol or not xi.assumptions0.keys().isdisjoint(_NARROW) for xi in points):
        raise Refused("the intermediate point must be a symbol that may be any real number")
    ends = [*zip(centre(translate, order), map(translate.number, order.variables), strict=True)]
    value, over = translate.number(lhs), translate.bind(points, translate.number(values.expr))
    statement = somewhere(lambda s: equal(value, over(*(a + s * (x - a) for a, x in ends))))
    translate.sources[statement] = sp.Contains(lhs, values, evaluate=False)
    return statement
