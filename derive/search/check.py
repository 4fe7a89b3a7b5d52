"""``check``: try to prove a claim, try to refute it, and say what came of both."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.core.budget import OUT_OF_WORK, WORK, GaveUp
from derive.render.formula import text
from derive.search import (
    approximation,
    lawful,
    laws,
    optima,
    referee,
    rounding,
    ties,
    universals,
)
from derive.search.hints import hint
from derive.search.hunt import hunt
from derive.search.premises import (
    about_chance,
    context_of,
    has_point,
    is_comparison,
    listed,
    without_points,
)
from derive.search.proving import Found, attempt
from derive.tactics.chance.laws import TAKEN_AS_LAW
from derive.tactics.context import Context
from derive.tactics.prover import DEPTH
from derive.terms.binding import length
from derive.terms.calculus import LittleO
from derive.terms.claim import MAX_NODES, Claim, TooLarge, as_stated, has_analytic, state
from derive.terms.logic import negation
from derive.terms.optimum import Convex, Optimum
from derive.terms.probability import Distributed
from derive.terms.stats import adopt
from derive.verdict import Status, Verdict

# Most claims are settled by a first, short look for a proof and for a counterexample.
_FIRST_DEPTH, _FIRST_WORK, _FIRST_EFFORT = 1, WORK // 8, 0.1
_NARROWED_EFFORT = 0.3
_LONG_WORK, _MANY_STEPS = 4 * WORK, 20
_MATRIX_ORDER = (
    "an order between matrices could be entrywise or by definiteness: "
    "compare entries, or quadratic forms"
)


def check(
    lhs: object,
    rhs: object,
    relation: str = "==",
    *,
    given: Iterable[Boolean] = (),
    order: LittleO | None = None,
    effort: float = 1.0,
) -> Verdict:
    """Decide whether ``lhs relation rhs`` holds, at all sizes and all real values.

    The claim is about every point that meets the symbols' assumptions and ``given``, and at which
    both sides are defined. Numbers are exact: ``0.1`` is 1/10.

    Args:
        lhs: A SymPy expression, a matrix expression or a number.
        rhs: Likewise.
        relation: ``"=="``, ``"<="``, ``"<"``, ``">="``, ``">"`` or ``"!="``; ``"~"`` with an
            ``order``; ``"in"`` an ``ArgMin``; ``"is"`` ``Convex``; or ``"->"`` a ``Law``.
        given: Hypotheses. One with an index that the claim lacks holds at every index.
        order: The order of an approximation, such as ``LittleO(h, 2)``.
        effort: Scales the work that may go into a proof and into the search for a witness.

    Returns:
        A verdict, which is truthy only if the claim is proved.

    Raises:
        ValueError: If the assumptions are contradictory.
        TypeError: If a side is not an expression. Text is never evaluated.
    """
    if not 0 < effort < math.inf:
        raise ValueError(f"effort must be a positive number: got {effort}")
    return check_step(lhs, rhs, relation, given, order, effort=effort, assuming=False)


def check_step(
    lhs: object,
    rhs: object,
    relation: str,
    given: Iterable[Boolean],
    order: LittleO | None,
    held: frozenset[sp.Basic] = frozenset(),
    rounded: Iterable[sp.Rational] = (),
    effort: float = 1.0,
    assuming: bool = False,
) -> Verdict:
    """``check``, after earlier steps that had the variables ``held`` and the floats ``rounded``."""

    def decided(lhs: object, rhs: object, *facts: Boolean, relation: str = relation) -> Verdict:
        left, right, adopted = adopt(lhs, rhs, facts)
        return decide(state(left, right, relation, adopted, order, held), effort, assuming)

    parts = lhs, rhs, *as_stated(given)
    try:
        verdict = rounding.allowed_for(decided(*parts), parts, rounded, decided)
    except TooLarge as limit:
        return Verdict(Status.UNKNOWN, str(limit))
    return hinted(verdict)


def proves(lhs: object, rhs: object, relation: str = "==", given: Iterable[Boolean] = ()) -> bool:
    """Whether the prover proves the claim wherever it is defined. No counterexample is sought."""
    return _is_proved(state(lhs, rhs, relation, given), WORK // 4)


def decide(claim: Claim, effort: float = 1.0, assuming: bool = False) -> Verdict:
    """The verdict on a claim, without a hint."""
    return replace(referee.upheld(_decide(claim, effort, assuming), claim), claim=claim)


def conclude(claim: Claim, lemmas: Sequence[Verdict], assuming: bool) -> Verdict:
    """The verdict on a claim that should follow from the proved steps ``lemmas``.

    Their conditions may become its own. If it does not follow from them, it is decided afresh.
    """
    if same := next((lemma for lemma in lemmas if lemma.claim == claim), None):
        return same
    proofs = [lemma.proof for lemma in lemmas if lemma.proof is not None]
    worthwhile = proofs or not is_comparison(claim)
    found, obstacle = attempt(claim, DEPTH, WORK, proofs) if worthwhile else (None, "")
    # It may have to do the work of several steps.
    if found is None and (obstacle == OUT_OF_WORK or len(proofs) > _MANY_STEPS):
        found, _ = attempt(claim, DEPTH, _LONG_WORK, proofs)
    if found is not None and (verdict := _accept(claim, found, WORK, assuming)):
        return replace(verdict, claim=claim)
    return hinted(decide(claim, assuming=assuming))


def hinted(verdict: Verdict) -> Verdict:
    """The verdict with a hint at how its claim is wrong, if one is certain."""
    claim = verdict.claim
    if (
        verdict.status is not Status.REFUTED
        or verdict.hint
        or not claim
        or not is_comparison(claim)
    ):
        return verdict
    return replace(verdict, hint=hint(claim, _is_proved))


def _decide(claim: Claim, effort: float, assuming: bool) -> Verdict:
    shapes = (side.shape for side in (claim.lhs, claim.rhs) if isinstance(side, sp.MatrixExpr))
    if claim.relation in ("<", "<=", ">", ">=") and any(shape != (1, 1) for shape in shapes):
        return Verdict(Status.UNKNOWN, _MATRIX_ORDER)
    work, advice = int(WORK * effort), None
    staged = is_comparison(claim) and not has_analytic(claim.lhs, claim.rhs)
    staged = staged and not any(isinstance(fact, Distributed) for fact in claim.given)
    first = (_FIRST_DEPTH, min(work, _FIRST_WORK)) if staged else (DEPTH, work)
    proof, obstacle = attempt(claim, *first)
    if proof is None and staged:
        if (found := _search(claim, min(effort, _FIRST_EFFORT))).status is Status.REFUTED:
            return found
        proof, obstacle = attempt(claim, DEPTH, work)
    if assuming and obstacle == OUT_OF_WORK and isinstance(claim.rhs, Optimum):
        proof, obstacle = attempt(claim, DEPTH, _LONG_WORK)  # A method's answer is likely right.
    if proof is not None:
        accepted = _accept(claim, proof, work, assuming)
        if accepted.status is not Status.UNKNOWN:
            return accepted
        obstacle, advice = accepted.reason, accepted.hint
    if (confirmed := _confirmed(universals.refute, claim, work)) is not None:
        return confirmed
    found = _search(claim, effort, work)
    if found.status is Status.REFUTED:
        return found
    if found.status is Status.TESTED and (tie := _confirmed(ties.refute, claim, work)) is not None:
        return tie
    if found.status is Status.UNKNOWN and (empty := without_points(claim, (), work)) is not None:
        return empty
    return replace(found, reason=f"{found.reason}; not proved: {obstacle}", hint=advice)


def _is_proved(claim: Claim, work: int = _FIRST_WORK) -> bool:
    found, _ = attempt(claim, 3, work)
    return found is not None and not found.narrowed and not found.further


def _accept(claim: Claim, found: Found, work: int, assuming: bool) -> Verdict:
    """A proof counts once the claim is known to be about something, and its conditions are fair."""
    needs = (*found.conditions, *found.further)
    if found.further and not assuming:
        hint = f"it is proved if you add the hypothesis {text(found.further)}"
        possible = has_point(claim, needs, plain=True)
        reason = "the proof needs more than that both sides are defined"
        return Verdict(Status.UNKNOWN, reason, hint=hint if possible else None)
    narrowed = found.narrowed and not found.further
    for wider in _left_out(claim, found.narrowed) if narrowed else ():
        if (search := _search(wider, _NARROWED_EFFORT)).status is Status.REFUTED:
            return search
    if (claim.given or needs) and not has_point(claim, needs):
        if (impossible := without_points(claim, needs, work)) is not None:
            # The prover's word that it is defined nowhere stands only if no point can be evaluated.
            search = _search(claim, _FIRST_EFFORT)
            return impossible if search.status is Status.UNKNOWN else search
        if needs and not has_point(claim, needs, plain=True):
            return Verdict(
                Status.UNKNOWN, f"it holds where {text(needs)}, but no such point was found"
            )
    if TAKEN_AS_LAW in found.rules and not lawful.can_hold(claim, needs):
        return Verdict(Status.UNKNOWN, "a stated density may be no law: it must not be negative")
    rules = [rule for rule in found.rules if rule != "signs"]
    plain = "signs of terms" if found.rules or claim.relation != "==" else "same normal form"
    return Verdict(
        Status.PROVED,
        ", ".join(rules) or plain,
        conditions=listed(claim, needs),
        theorems=found.theorems,
        oracles=found.oracles,
        proof=found.proof,
    )


def _left_out(claim: Claim, conditions: Sequence[Boolean]) -> Iterator[Claim]:
    """The claim, and then the claim at just those points that some comparisons leave out."""
    yield claim
    plain = [f for f in conditions if isinstance(f, Relational) and not f.lhs.is_Matrix]
    if plain and is_comparison(claim) and not has_analytic(claim.lhs, claim.rhs):
        outside = sp.Or(*map(negation, plain))
        if not about_chance(claim.lhs, claim.rhs, *claim.given) and outside is not sp.false:
            yield replace(claim, given=(*claim.given, outside))


def _search(claim: Claim, effort: float, work: int = WORK) -> Verdict:
    """The outcome of the search for a counterexample that suits the claim."""
    sides = claim.lhs, claim.rhs
    if sum(map(length, sides)) > MAX_NODES:
        return Verdict(
            Status.UNKNOWN, f"written out, it is over {MAX_NODES} nodes: too long to search"
        )
    found = None
    if any(isinstance(side, Optimum | Convex) for side in sides):
        found = optima.refute(laws.without_chance(claim), effort)
    elif claim.relation == "->" or about_chance(*sides, *claim.given):
        found = laws.refute(claim, effort)
    elif has_analytic(*sides) or not is_comparison(claim):
        if is_comparison(claim) and (quick := hunt(claim, _FIRST_EFFORT * effort)).counterexample:
            return quick
        found = _search_closed_forms(claim, effort, work)
    if found is None and is_comparison(claim):
        found = hunt(claim, effort)
    return Verdict(Status.UNKNOWN, "no point could be tried") if found is None else found


def _confirmed(
    refute: Callable[[Claim, Context], Verdict | None], claim: Claim, work: int
) -> Verdict | None:
    """The outcome of a search whose witnesses the prover has to confirm."""
    if is_comparison(claim) and not about_chance(claim.lhs, claim.rhs, *claim.given):
        with suppress(GaveUp, TooLarge):
            return refute(claim, context_of(replace(claim, given=()), work // 2))
    return None


def _search_closed_forms(claim: Claim, effort: float, work: int) -> Verdict | None:
    """Search with each limit and integral replaced by the value that the prover proves for it."""
    try:
        found = approximation.refute(claim, context_of(claim, work))
        if found is not None or not is_comparison(claim):
            return found
        (left, right), needed = context_of(claim, work).closed(claim.lhs, claim.rhs)
    except (GaveUp, TooLarge):
        return None
    if has_analytic(left, right):
        return None
    given = (*claim.given, *needed)
    found = hunt(replace(claim, lhs=left, rhs=right, given=given), effort)
    if needed and found.status is Status.TESTED and {left, right} & {sp.oo, -sp.oo}:
        # To search only where it converges is to assume what is claimed.
        return Verdict(Status.UNKNOWN, f"convergence is known only where {text(sp.And(*needed))}")
    return None if found.status is Status.UNKNOWN else found
