"""A whole claim as terms: what is given, and what is to be proved."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import Refused
from derive.core.terms import Term
from derive.terms.between import Between
from derive.terms.binding import mentions
from derive.terms.claim import COMPARISONS, Claim
from derive.terms.probability import Characteristic
from derive.translation import chance
from derive.translation.formulas import Translator
from derive.translation.optima import is_about_optima, moving, optimum_goal, restricts
from derive.translation.orders import approximation, between
from derive.translation.statements import compared, statement


def translator(
    given: Iterable[Boolean], integers: frozenset[sp.Basic], sides: Iterable[sp.Basic] = ()
) -> Translator:
    facts = tuple(given)
    parts = (*sides, *facts)
    return Translator(parts, integers, chance.random_variables(parts, facts), facts)


def hypotheses_of(translate: Translator, given: Iterable[Boolean]) -> tuple[Term, ...]:
    """The hypotheses that can be translated. To leave one out is safe for a proof."""
    facts = []
    for fact in given:
        with suppress(Refused):
            facts.append(statement(translate, fact))
            # A case that is added later is about one outcome.
            stated = fact in translate.given
            facts += chance.at_every_outcome(translate, facts[-1]) if stated else []
    return tuple(facts)


def outer_hypotheses(claim: Claim) -> tuple[Boolean, ...]:
    """The hypotheses, less those that say which points compete for an optimum."""
    bound = moving(claim) if is_about_optima(claim) else set()
    return tuple(fact for fact in claim.given if not (bound and restricts(fact, bound)))


def goal_of(translate: Translator, claim: Claim) -> Term:
    """What the claim says, given its hypotheses."""
    if claim.relation == "->":
        return chance.in_law(translate, claim.lhs, claim.rhs)
    if any(mentions(side, Characteristic) for side in (claim.lhs, claim.rhs)):
        return chance.complex_claim(translate, claim, partial(_real_goal, translate))
    return _real_goal(translate, claim)


def _real_goal(translate: Translator, claim: Claim) -> Term:
    if claim.relation == "~" and claim.order is not None:
        given = hypotheses_of(translate, claim.given)
        return approximation(translate, claim.lhs, claim.rhs, claim.order, given)
    if claim.relation == "in" and isinstance(claim.rhs, Between):
        return between(translate, claim.lhs, claim.rhs)
    if is_about_optima(claim):
        return optimum_goal(translate, claim)
    if claim.relation not in COMPARISONS:
        raise Refused(f"the prover has no rule for the relation '{claim.relation}' here")
    return compared(translate, claim.lhs, claim.relation, claim.rhs)
