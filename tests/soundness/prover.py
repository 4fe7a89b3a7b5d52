"""The prover alone: no search for a witness before it, and no sampling inside it."""

import pickle
from contextlib import suppress
from typing import NamedTuple
from unittest.mock import patch

from derive.core.budget import GaveUp
from derive.core.claims import definedness
from derive.core.proof import Proof, replay
from derive.search.premises import context_of
from derive.search.proving import attempt
from derive.tactics.rules import order
from derive.terms.claim import TooLarge
from tests.soundness.cases import Case

DEPTH, WORK = 3, 250_000


class Proved(NamedTuple):
    """What a proof promises.

    Attributes:
        hypotheses: What it needs that may leave out points at which both sides have values.
        necessary: The conditions without which, it says, a side has no value.
        total: Whether it says that both sides have values wherever all of those hold.
    """

    hypotheses: tuple
    necessary: tuple
    total: bool
    proof: Proof


def proved(case: Case) -> Proved | None:
    # Sampling drops a false goal before any rule sees it, and so would hide that rule's faults.
    with patch.object(order, "is_hopeless", lambda goal: False):
        try:
            found, _ = attempt(case.claim, DEPTH, WORK)
        except ValueError:
            return None
    if found is None:
        return None
    needs = (*found.conditions, *found.further)
    statement = found.proof.statement
    total = not any("defined" in fact.ops for fact in (*statement.conditions, *statement.further))
    own = definedness(statement.claim)
    # Being off a kink, or having a positive base, is known to ask for more than a value.
    narrowing = {fact for c in own for fact in (c.usual if c.exact else (*c.usual, c.fact))}
    if found.further or not narrowing.isdisjoint(statement.conditions):
        return Proved(needs, (), total, found.proof)
    return Proved((), needs, total, found.proof)


def replays(proof: Proof) -> bool:
    """Whether the pickled proof is one of the same statement."""
    with suppress(ValueError):
        return replay(pickle.loads(pickle.dumps(proof))) == proof.statement
    return False


def value(term, given=()):
    """What the prover takes a term to be, which is where its own faults show."""
    with suppress(GaveUp, TooLarge, ValueError):
        claim = Case(term, "==", term, tuple(given)).claim
        return context_of(claim, WORK).normal(claim.lhs)
    return term
