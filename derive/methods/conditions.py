"""The conditions that a method adds to a derivation: only those that do not follow already."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import WORK, GaveUp
from derive.derivation import Derivation
from derive.search.check import check
from derive.search.premises import context_of
from derive.tactics.context import Context
from derive.terms.claim import state

# A side condition that takes longer than this to prove is simply listed.
_SIDE_WORK = WORK // 4


def _facts(derivation: Derivation) -> list[Boolean]:
    return [derivation.unfold(known) for known in (*derivation.given, *derivation.requires)]


def _context(derivation: Derivation, subject: sp.Basic) -> Context:
    return context_of(state(sp.Tuple(subject), 0, given=_facts(derivation)), _SIDE_WORK)


def follows(derivation: Derivation, fact: Boolean) -> bool:
    """Whether the prover proves ``fact`` from what ``derivation`` assumes."""
    plain = derivation.unfold(fact)
    try:
        return _context(derivation, plain).holds(plain)
    except GaveUp:
        return False


def possible(derivation: Derivation, fact: Boolean) -> bool:
    """Whether ``fact`` is not found to contradict what ``derivation`` assumes."""
    try:
        check(0, 0, given=[*_facts(derivation), derivation.unfold(fact)])
    except ValueError:
        return False
    return True


def assuming(derivation: Derivation, *facts: Boolean) -> Derivation:
    """``derivation`` with those of ``facts`` among its conditions that do not follow already."""
    for fact in dict.fromkeys(facts):
        if fact != sp.true and not follows(derivation, fact):
            derivation = derivation.require(derivation.unfold(fact))
    return derivation


def off_the_joins(derivation: Derivation, derivative: sp.Basic) -> Derivation:
    """``derivation``, with the conditions under which no two pieces of ``derivative`` meet."""
    plain = derivation.unfold(derivative)
    try:
        return derivation.require(*_context(derivation, plain).domain(plain))
    except GaveUp:
        return derivation
