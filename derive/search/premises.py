"""A claim's hypotheses and conditions: whether any point meets them, and which to show."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.core.budget import WORK, Budget, GaveUp
from derive.render.formula import text
from derive.search.points import find_point
from derive.tactics.context import Context
from derive.terms.binding import free_variables, mentions
from derive.terms.claim import COMPARISONS, Claim, TooLarge, bound_indices, has_analytic, integers
from derive.terms.logic import ForAll, negation
from derive.terms.optimum import Optimum
from derive.terms.probability import NODES, Characteristic, Declaration
from derive.translation.vocabulary import NAMES
from derive.verdict import Status, Verdict

_MAX_PRUNED = 6
_CONTRADICTORY = "the assumptions are contradictory: no values meet all of "


def context_of(claim: Claim, work: int = WORK) -> Context:
    """The prover's context for a claim's hypotheses."""
    parts = claim.lhs, claim.rhs, *claim.given
    whole = claim.integers.difference(*map(bound_indices, parts)) | integers(parts)
    context = Context(claim.given, integers=whole, sides=parts[:2], budget=Budget(work))
    if claim.given and context.contradictory:
        raise ValueError(_CONTRADICTORY + text(claim.given))
    return context


def is_comparison(claim: Claim) -> bool:
    """Whether the claim compares two real values."""
    sides = claim.lhs, claim.rhs
    special = any(isinstance(s, Optimum) or mentions(s, Characteristic) for s in sides)
    return claim.relation in COMPARISONS and not special


def about_chance(*parts: sp.Basic) -> bool:
    return any(mentions(part, (*NODES, Declaration)) for part in parts)


def listed(claim: Claim, conditions: tuple[Boolean, ...]) -> tuple[Boolean, ...]:
    """What a verdict shows as the conditions of a proof."""
    return *_unstated(claim), *_fewest(claim, conditions)


def _unstated(claim: Claim) -> tuple[Boolean, ...]:
    """The lower bounds on sizes that convention added, and that the hypotheses do not imply."""
    stated = [
        f for f in claim.given if f not in claim.implied and free_variables(f) <= claim.integers
    ]
    if not stated:
        return claim.implied
    context = Context(integers=claim.integers).extended(*stated)
    return tuple(fact for fact in claim.implied if not context.sees(fact))


def _fewest(claim: Claim, conditions: tuple[Boolean, ...]) -> list[Boolean]:
    """The conditions, less those that plainly follow from later ones."""
    kept = list(conditions)
    if 1 < len(kept) <= _MAX_PRUNED:
        with suppress(GaveUp, TooLarge):
            context = context_of(claim, WORK // 8)
            for place, condition in enumerate(conditions[:-1], 1):
                # A later condition that is defined only because of this one must not displace it.
                later = [other for other in conditions[place:] if not context.domain(other)]
                if later and context.extended(*later).sees(condition):
                    kept.remove(condition)
    return kept


def has_point(claim: Claim, conditions: tuple[Boolean, ...], plain: bool = False) -> bool:
    """Whether a point meets the hypotheses; if ``plain``, those that a point can be held to."""
    facts = (*claim.given, *conditions)
    kept = tuple(
        fact for fact in facts if not about_chance(fact) and not (plain and _intangible(fact))
    )
    return not kept or find_point(Claim(sp.S.Zero, "==", sp.S.Zero, kept, None, claim.integers))


def _intangible(fact: Boolean) -> bool:
    every_real = isinstance(fact, ForAll) and fact.has(sp.core.function.AppliedUndef)
    return every_real or has_analytic(fact) or _is_unknown_domain(fact)


def _is_unknown_domain(fact: Boolean) -> bool:
    """Whether it only says that a function of which the prover knows nothing has a value."""
    finite = getattr(fact, "function", None) == sp.Q.finite
    return finite and type(fact.arguments[0]) not in NAMES


def without_points(claim: Claim, conditions: tuple[Boolean, ...], work: int) -> Verdict | None:
    """The verdict on a claim that is shown to be about no point at all."""
    with suppress(GaveUp, TooLarge):
        context = context_of(claim, work // 2)
        if _impossible(context.given, context_of(replace(claim, given=()), work // 4)):
            raise ValueError(_CONTRADICTORY + text(claim.given))
        if is_comparison(claim):
            needed = context.domain(sp.Tuple(claim.lhs, claim.rhs), exact=True)
            if _impossible(needed, context):
                return Verdict(Status.REFUTED, f"it is defined nowhere: it needs {text(needed)}")
        if _impossible(conditions, context):
            return Verdict(Status.UNKNOWN, f"the proof needs {text(conditions)}, which cannot hold")
    return None


def _impossible(facts: tuple[Boolean, ...], context: Context) -> bool:
    """Whether the facts cannot hold together, or one is ruled out by those before it."""
    if facts and context.extended(*facts).evidently(sp.false, 2):
        return True
    return any(
        context.extended(*facts[:place]).evidently(negation(fact), 2)
        for place, fact in enumerate(facts)
        if isinstance(fact, Relational) and not any(side.is_Matrix for side in fact.args)
    )
