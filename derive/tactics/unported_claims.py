"""TEMPORARY: whole claims that go to the rules that the core does not check yet."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.tactics import unported
from derive.tactics.theorems import Theorem
from derive.terms.binding import mentions
from derive.terms.claim import COMPARISONS
from derive.terms.logic import comparison
from derive.terms.optimum import Convex, Optimum
from derive.terms.probability import Characteristic, Moment


def own_rule(claim):
    """The rule for a claim that is not a comparison of two real values."""
    sides = claim.lhs, claim.rhs
    if claim.relation == "->" or any(mentions(side, Characteristic) for side in sides):
        return lambda *_: False
    if any(isinstance(side, Optimum) for side in sides):
        return lambda *_: False
    if claim.relation == "is" and isinstance(claim.rhs, Convex):
        return lambda *_: False
    return None


def applies(claim) -> bool:
    if claim.relation in COMPARISONS and any(mentions(s, Moment) for s in (claim.lhs, claim.rhs)):
        return False
    return bool(own_rule(claim)) or unported._pending(sp.Tuple(claim.lhs, claim.rhs, *claim.given))


def prove(claim, context, depth):
    """(conditions, notes, theorems), or None."""
    defining = ()
    if rule := own_rule(claim):
        if not rule(claim, context):
            return None
    elif claim.relation in COMPARISONS:
        statement = comparison(claim.lhs, claim.relation, claim.rhs)
        defining = context.domain(statement)
        inside = context.extended(*defining)
        finite = not any(side in (sp.oo, -sp.oo) for side in statement.args)
        if not unported.holds(statement, inside, depth):
            return None
        if claim.relation != "==" and not finite and context.ledger.of_kind(Boolean):
            return None
    else:
        return None
    ledger = context.ledger
    listed = tuple(dict.fromkeys((*defining, *ledger.of_kind(Boolean))))
    return listed, ledger.of_kind(str), tuple(t.title for t in ledger.of_kind(Theorem))
