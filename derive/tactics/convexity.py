"""Claims of convexity: the points that compete, and that they form a convex set."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.tactics.context import Context
from derive.tactics.curvature import Curvature
from derive.tactics.shape import defined, implied
from derive.tactics.unported import has_analytic, is_analytic, resolved
from derive.terms.binding import (
    free_variables,
)
from derive.terms.claim import Claim, walk
from derive.terms.optimum import Convex, Landscape, Optimum, landscape


def convex(claim: Claim, context: Context) -> bool:
    """Whether the claim ``expr is Convex(variables, domain)`` is established."""
    if not isinstance(claim.rhs, Convex) or not isinstance(claim.lhs, sp.Expr):
        return False
    found = survey(claim.lhs, claim.rhs, claim, frozenset(), context)
    if found is None:
        return False
    land, outer = found
    if not (convex_domain(land, outer) and Curvature.of(land, outer).convex(land.expr)):
        return False
    if Curvature.of(land, outer).affine(land.expr):
        context.note("an affine function is convex")
    requiring(context, context.assuming(claim.rhs.domain).domain(claim.lhs, exact=True))
    return True


def survey(
    expr: sp.Expr, over: Optimum | Convex, claim: Claim, free: frozenset, context: Context
) -> tuple[Landscape, Context] | None:
    """``expr`` on the points where it is defined, and the context that is not about them."""
    found = landscape(expr, over, claim.given, free)
    if found is None or claim.integers & set(over.variables):
        return None
    land = found[0]
    outer = context.varying(*(set(over.variables) - free), *land.variables)
    # One alternative can hold where another is undefined.
    plain = (fact for fact in land.facts if not fact.has(sp.Or, sp.Implies, sp.Not))
    needed = outer.domain(sp.Tuple(*plain, land.expr), exact=True)
    outer = requiring(outer, (f for f in needed if free_variables(f).isdisjoint(land.variables)))
    parts = (part for fact in (*land.facts, *needed) for part in sp.And.make_args(fact))
    facts = tuple(dict.fromkeys(parts))
    value = resolved(land.expr, outer.assuming(*facts)) if has_analytic(land.expr) else land.expr
    if value.has(sp.oo, -sp.oo) or any(_may_diverge(n, outer) for n in walk(value, *facts)):
        return None
    return Landscape(value, land.variables, facts), outer


def _may_diverge(node: sp.Basic, context: Context) -> bool:
    """Whether the node may lack a value, though it has no condition of definedness."""
    if isinstance(node, sp.Integral) and not node.has(sp.oo, -sp.oo):
        return bool(context.varying(*node.variables).domain(node.function))
    return is_analytic(node)


def requiring(context: Context, conditions: Iterable[Boolean]) -> Context:
    """The context with ``conditions``, which the verdict will list."""
    for condition in conditions:
        context.require(condition)
        context = context.assuming(condition)
    return context


def convex_domain(land: Landscape, context: Context) -> bool:
    """Whether the facts describe a convex set, on all of which the function is defined."""
    # Each fact, in some order, must cut a convex piece out of what the earlier ones left.
    shape, pending = Curvature(land.variables, context), list(land.facts)
    while pending:
        fact = next(filter(shape.convex_fact, pending), None)
        if fact is None:
            fact = next((f for f in pending if implied(f, shape.context)), None)
        if fact is None:
            return False
        pending.remove(fact)
        shape = shape.assuming(fact)
    return defined(shape.context, land.expr)
