"""Proofs about ``ArgMin`` and ``ArgMax``. A maximum is a minimum of the negative."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import sympy as sp

from derive.tactics.context import Context
from derive.tactics.convexity import convex_domain, requiring, survey
from derive.tactics.curvature import Curvature
from derive.tactics.shape import defined, evident_sign, implied, signed, surely
from derive.tactics.theorems import Theorem
from derive.terms.binding import free_variables
from derive.terms.calculus import KINKS
from derive.terms.claim import Claim
from derive.terms.optimum import Landscape, Optimum
from derive.translation.table import FUNCTIONS

Point = tuple[sp.Basic, ...]
_ZERO, _ONE = sp.S.Zero, sp.S.One


def establish(claim: Claim, context: Context) -> bool:
    """Whether a claim with an ``ArgMin`` or ``ArgMax`` side is established."""
    free = free_variables(claim.lhs) | free_variables(claim.rhs)
    optimum, other = claim.rhs, claim.lhs
    if claim.relation == "==" and not isinstance(optimum, Optimum):
        optimum, other = other, optimum
    if claim.relation not in ("==", "in") or not isinstance(optimum, Optimum):
        return False
    found = survey(optimum.sign * optimum.expr, optimum, claim, free, context)
    if found is None:
        return False
    land, outer = found
    if claim.relation == "==" and isinstance(other, Optimum):
        second = survey(other.sign * other.expr, other, claim, free, context)
        bound = {*optimum.variables, *other.variables} - free
        return second is not None and _same(
            land, second[0], outer.assuming(*second[1].given).varying(*bound)
        )
    unique = claim.relation == "=="
    if unique and not (isinstance(other, sp.FiniteSet) and len(other.args) == 1):
        return False
    point = land.coordinates(other.args[0] if unique else other)
    if point is None:
        return False
    values = sp.Tuple(*(value for value in point if not isinstance(value, sp.Lambda)))
    outer = requiring(outer, outer.domain(values, exact=True))
    return _least(land, point, unique, outer)


def _same(first: Landscape, second: Landscape, context: Context) -> bool:
    """Two functions on one set, each a strictly increasing map of the other, have one argmin."""
    if first.coordinates(sp.Tuple(*second.variables)) is None:
        return False
    first = first.copy([second.expr, *second.facts, *context.given])
    second = second.at(first.variables)
    for one, other in ((first, second), (second, first)):
        if not _admitted(other, context.assuming(*one.facts)):
            return False
    elsewhere = first.copy([second.expr, *second.facts, *context.given])
    both = context.assuming(*first.facts, *elsewhere.facts)
    shape = Curvature((*first.variables, *elsewhere.variables), both)
    rises = [
        [core.expr - core.at(elsewhere.variables).expr for core in _equivalents(land, context)]
        for land in (first, second)
    ]
    for a, b in product(*rises):
        scale = _ratio(a, b, shape)
        if surely(both, scale, ">", _ZERO) and both.equal(a, scale * b):
            context.note("a strictly monotone map keeps the optimum")
            return True
    return False


def _ratio(a: sp.Expr, b: sp.Expr, shape: Curvature) -> sp.Expr:
    """A guess at a constant ``c`` with ``a = c·b``, from a term that their normal forms share."""
    weights: list[dict[sp.Expr, sp.Expr]] = [{}, {}]
    for side, found in zip((a, b), weights, strict=True):
        for core, scale in map(shape.factors, sp.Add.make_args(shape.context.normal(side))):
            found[core] = found.get(core, _ZERO) + scale
    shared = (core for core, scale in weights[1].items() if scale != 0 and core in weights[0])
    return next((weights[0][core] / weights[1][core] for core in shared), _ONE)


def _admitted(land: Landscape, context: Context) -> bool:
    """Whether the facts hold, and the function is defined."""
    return all(implied(fact, context) for fact in land.facts) and defined(context, land.expr)


def _equivalents(land: Landscape, context: Context) -> Iterator[Landscape]:
    """The function, and some of which it is a strictly increasing map."""
    yield land
    shape = Curvature.of(land, context)
    varying = [term for term in sp.Add.make_args(land.expr) if shape.varies(term)]
    if len(varying) != 1:
        return
    core, scale = shape.factors(varying[0])
    sign = {">": 1, "<": -1}.get(evident_sign(shape.context, scale, ">", "<"), 0)
    function = FUNCTIONS.get(type(core))
    if sign and function and function.monotone and not function.beyond:
        yield from _equivalents(
            replace(land, expr=sign * function.monotone * core.args[0]), context
        )
    elif sign and core.is_Pow and not shape.varies(core.exp):
        for turn in (1, -1):
            compare = shape.context.compare
            if compare(turn * core.exp, ">", _ZERO) and compare(core.base, ">=", _ZERO):
                yield from _equivalents(replace(land, expr=sign * turn * core.base), context)
    elif sign and isinstance(core, sp.Mul | sp.Pow | sp.Product):
        positive = evident_sign(shape.context, core, ">")
        if positive or (core.has(sp.Product) and shape.context.compare(core, ">", _ZERO)):
            yield replace(land, expr=sign * sp.log(core, evaluate=False))


def _least(land: Landscape, point: Point, unique: bool, context: Context) -> bool:
    """Whether the function is least at ``point``; and nowhere else, if ``unique``."""
    if len(point) == 1 and isinstance(point[0], sp.Piecewise) and point[0].args[-1].cond == sp.true:
        for value, condition in point[0].args:
            if not _least(land, (value,), unique, context.assuming(condition)):
                return False
            context = context.assuming(sp.Not(condition))
        return True
    if not _admitted(land.at(point), context):
        return False
    forms = list(_equivalents(land, context)) if convex_domain(land, context) else []
    slopes, tangents = ([(form, rule) for form in forms[::-1]] for rule in (_by_slope, _by_tangent))
    direct = [(land, _in_turn), (land, _by_inequality)]
    # A formula in pieces seldom has a tangent, and is slow to show it.
    attempts = slopes + (direct + tangents if land.expr.has(*KINKS) else tangents + direct)
    return any(
        context.ledger.attempt(partial(rule, form, point, unique, context))
        for form, rule in attempts
    )


def _by_inequality(land: Landscape, point: Point, unique: bool, context: Context) -> bool:
    inside = context.assuming(*land.facts)
    if unique:
        if not all(isinstance(variable, sp.Symbol) for variable in land.variables):
            return False
        pairs = zip(land.variables, point, strict=True)
        inside = inside.assuming(sp.Or(*(sp.Ne(v, value, evaluate=False) for v, value in pairs)))
    if not inside.compare(land.expr, ">" if unique else ">=", land.at(point).expr):
        return False
    context.note("no other point is better")
    return True


def _by_tangent(land: Landscape, point: Point, unique: bool, context: Context) -> bool:
    """A convex function is least at a point from which it falls towards no other."""
    shape = Curvature.of(land, context)
    slope = shape.along(land, point, [(_ONE, land.variables), (-_ONE, point)], 1)
    if slope is None or not shape.context.compare(slope, ">=", _ZERO):
        return False
    if not (shape.strictly_convex if unique else shape.convex)(land.expr):
        return False
    context.cite(Theorem.FIRST_ORDER)
    context.note("a convex function is least where it is stationary")
    return True


def _by_slope(land: Landscape, point: Point, unique: bool, context: Context) -> bool:
    """A function on an interval that falls up to a point, and rises after it, is least there."""
    if len(point) > 1 or not isinstance(t := land.variables[0], sp.Symbol):
        return False
    inside = context.assuming(*land.facts)
    for sign, side, never in ((-1, sp.Le, ">="), (1, sp.Ge, "<=")):
        half = inside.assuming(side(t, point[0], evaluate=False))
        relation = ">" if unique else ">="
        at_end = evident_sign(inside, t - point[0], never)
        if not at_end and not signed(sign * land.expr, t, 1, relation, half):
            return False
    context.note("the derivative changes sign once")
    return True


def _in_turn(land: Landscape, point: Point, unique: bool, context: Context) -> bool:
    """One coordinate is best whatever the others are, and the others are best once it is set."""
    if len(point) == 1:
        return False
    for n, variable in enumerate(land.variables):
        own, shared = sp.sift(land.facts, lambda f, v=variable: v in free_variables(f), binary=True)
        alone = Landscape(land.expr, (variable,), tuple(own))
        if _least(alone, point[n : n + 1], unique, context.assuming(*shared)):
            others = (*land.variables[:n], *land.variables[n + 1 :])
            rest = Landscape(alone.at(point[n : n + 1]).expr, others, tuple(shared))
            if _least(rest, (*point[:n], *point[n + 1 :]), unique, context):
                return True
    return False
