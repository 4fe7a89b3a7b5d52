"""Inequalities between moments, all from one fact: what is never negative has no negative mean."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.tactics.probability.moments import resolved
from derive.tactics.theorems import Theorem
from derive.terms.binding import substitute
from derive.terms.claim import Claim
from derive.terms.probability import Cov, E, Moment, Var, declared, exposed, renamed, undeclared

if TYPE_CHECKING:
    from derive.tactics.context import Context

_MOST_PAIRS = 10


def bounded(claim: Claim, context: Context) -> bool:
    """Whether the inequality ``claim``, as its author wrote it, holds between means."""
    if claim.relation not in ("<=", "<", ">=", ">"):
        return False
    gap = claim.rhs - claim.lhs if claim.relation[0] == "<" else claim.lhs - claim.rhs
    relation = claim.relation.replace("<", ">")
    written, gap = _outermost(gap), resolved(gap, context)
    signs = [fact for atom in _outermost(gap) for fact in _signs(atom, context)]
    spreads = [resolved(node, context) >= 0 for node in written if isinstance(node, Var)]
    context = context.assuming(*signs, *spreads)
    if context.compare(gap, relation, sp.S.Zero):
        return True
    tangent = _linearised(gap)
    # Only a constant is the mean of its tangent.
    constant = not exposed(gap) & frozenset().union(
        declared(context.given), *(undeclared(atom, context.given) for atom in _outermost(gap))
    )
    if constant and not context.domain(tangent) and context.compare(tangent, relation, sp.S.Zero):
        context.note("the mean of what is never negative")
        return True
    if context.assuming(*_products(written, context)).compare(gap, relation, sp.S.Zero):
        context.cite(Theorem.CAUCHY_SCHWARZ)
        return True
    return False


def _outermost(expr: sp.Basic) -> list[Moment]:
    """The moments of ``expr`` that lie under no binder."""
    if isinstance(expr, Moment):
        return [expr]
    if not isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.core.function.Application):
        return []
    # A branch's moments need not exist where another branch is chosen.
    parts = () if isinstance(expr, sp.Piecewise) else expr.args
    return list(dict.fromkeys(moment for part in parts for moment in _outermost(part)))


def _signs(atom: Moment, context: Context) -> list[Boolean]:
    for relation in (">", "<", ">=", "<="):
        if context.compare(atom.args[0], relation, sp.S.Zero):
            return [sp.Rel(atom, 0, relation, evaluate=False)]
    return []


def _linearised(gap: sp.Expr) -> sp.Expr:
    """A random variable whose mean is ``gap``: its tangent in the atoms, as in Jensen's proof.

    Each ``g − E[g]`` has mean 0, so any slopes are sound, and SymPy may propose them.
    """
    slots = {atom: sp.Dummy(real=True) for atom in _outermost(gap)}
    shape, back = renamed(gap, slots), {slot: atom for atom, slot in slots.items()}
    slopes = {atom: substitute(shape.diff(slot), back) for atom, slot in slots.items()}
    return gap + sp.Add(*(slope * (atom.args[0] - atom) for atom, slope in slopes.items()))


def _products(written: list[Moment], context: Context) -> list[Boolean]:
    """Cauchy–Schwarz for the variables whose second moments the claim mentions."""
    spread = [node.args[0] for node in written if isinstance(node, Var)]
    squares = [node.args[0] for node in written if isinstance(node, E)]
    roots = [square.base for square in squares if square.is_Pow and square.exp == 2]
    gaps = [Var(a) * Var(b) - Cov(a, b) ** 2 for a, b in combinations(spread, 2)]
    gaps += [E(a**2) * E(b**2) - E(a * b) ** 2 for a, b in combinations([*roots, sp.S.One], 2)]
    return [resolved(gap, context) >= 0 for gap in gaps[:_MOST_PAIRS]]
