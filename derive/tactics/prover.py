"""The kernel's entry point, and the only place where a proof is made.

What is trusted for a proof is this package, ``derive.terms``, python-flint, z3, and the
simplification that SymPy does as it builds an expression. In reading order:

- ``functions.py`` and ``theorems.py``: what is taken as given.
- ``algebra/``: the normal form, in which most identities are simply equal. Begin with ``forms.py``,
  ``reading.py`` and ``scope.py``; each other file holds one kind of atom.
- ``context.py``, ``hypotheses.py`` and ``questions.py``: from statements to facts and goals.
- ``domain.py`` and ``joins.py``: where a claim is defined.
- ``rules/``: what to do with a goal that the normal form does not settle. Each rule stands alone,
  and ``sampling.py`` need not be trusted.
- ``analysis/``, ``probability/``, ``optimum.py``, ``convexity.py`` with ``curvature.py`` and
  ``shape.py``: statements of other kinds, which they reduce to questions for a ``Context``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.core.functions import is_other_branch
from derive.tactics import analysis, convexity, optimum, probability
from derive.tactics.context import DEPTH, Context
from derive.tactics.domain import Need
from derive.tactics.resolution import has_analytic, is_analytic
from derive.tactics.theorems import Theorem
from derive.terms.between import Between
from derive.terms.binding import mentions
from derive.terms.claim import COMPARISONS, Claim, walk
from derive.terms.logic import comparison
from derive.terms.optimum import Convex, Optimum
from derive.terms.probability import Characteristic, Moment


@dataclass(frozen=True)
class Proof:
    """That a claim holds wherever its hypotheses and ``conditions`` do.

    ``narrowed`` says that the conditions may leave out points at which both sides have values.
    """

    conditions: tuple[Boolean, ...]
    narrowed: bool
    rules: tuple[str, ...]
    theorems: tuple[Theorem, ...]


def own_rule(claim: Claim) -> Callable[[Claim, Context], bool] | None:
    """The rule for a claim that is not a comparison of two real values."""
    sides = claim.lhs, claim.rhs
    if claim.relation == "->" or any(mentions(side, Characteristic) for side in sides):
        return probability.converges
    if claim.relation == "~":
        return analysis.approximates
    if any(isinstance(side, Optimum) for side in sides):
        return optimum.establish
    if claim.relation == "is" and isinstance(claim.rhs, Convex):
        return convexity.convex
    if claim.relation == "in" and isinstance(claim.rhs, Between):
        return analysis.lagrange
    return None


def prove(claim: Claim, context: Context, depth: int = DEPTH) -> Proof | None:
    """A proof of the claim, in a context that holds its hypotheses. May raise ``GaveUp``."""
    parts = sp.Tuple(claim.lhs, claim.rhs, *claim.given)
    if mentions(parts, sp.LambertW) and any(map(is_other_branch, walk(parts))):
        raise GaveUp("the kernel knows only the principal branch of LambertW")
    return context.ledger.attempt(lambda: _prove(claim, context, depth))


def _prove(claim: Claim, context: Context, depth: int) -> Proof | None:
    defining: list[Boolean] = []
    narrowed = False
    if rule := own_rule(claim):
        if not rule(claim, context):
            return None
    elif claim.relation in COMPARISONS:
        statement = comparison(claim.lhs, claim.relation, claim.rhs)
        finite = not any(side in (sp.oo, -sp.oo) for side in statement.args)
        fact, inside, conditions = context.prepared(statement, helpful=True)
        if not inside.establishes(fact, depth):
            moments = claim.relation != "==" and depth == DEPTH and mentions(statement, Moment)
            if not (moments and finite and probability.bounded(claim, inside)):
                return None
        if claim.relation != "==" and not finite and context.ledger.of_kind(Boolean):
            return None  # To assume what makes it converge would be to assume the claim.
        unsolved = [node for node in _outermost(fact) if node not in walk(*claim.given)]
        defining = [*(condition.fact for condition in conditions), *map(sp.Q.finite, unsolved)]
        narrowed = bool(unsolved) or any(c.need is not Need.EXACT for c in conditions)
    else:
        return None
    ledger = context.ledger
    required = ledger.of_kind(Boolean)
    listed = tuple(dict.fromkeys((*defining, *required)))
    return Proof(listed, narrowed or bool(required), ledger.of_kind(str), ledger.of_kind(Theorem))


def _outermost(expr: sp.Basic) -> list[sp.Basic]:
    """The limits, series and improper integrals that may fail to exist, for all that is known."""
    if is_analytic(expr):
        return [expr] if isinstance(expr, sp.Limit) or expr.has(sp.oo, -sp.oo) else []
    if not has_analytic(expr) or hasattr(expr, "bound_symbols"):
        return []
    return [node for arg in expr.args for node in _outermost(arg)]
