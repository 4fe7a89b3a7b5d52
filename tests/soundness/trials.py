"""Claims that the prover is likely to prove, each then held against the evaluator."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from derive.core.budget import GaveUp
from derive.search import laws, universals
from derive.search.hunt import hunt
from derive.search.premises import context_of
from derive.search.proving import attempt
from derive.terms.binding import substitute
from derive.terms.claim import Claim, state
from derive.terms.logic import ForAll
from derive.terms.probability import Declaration
from derive.verdict import Verdict
from tests.soundness.mutations import changed, parts, planted, rewrites, slips
from tests.soundness.terms import Terms, family_of

PROOF_WORK = 250_000
EFFORT = 0.25
# SymPy refuses many random terms as it builds them, and in many ways.
ILL_FORMED = (
    TypeError,
    ValueError,
    ArithmeticError,
    AttributeError,
    LookupError,
    NotImplementedError,
)
NOT_REAL = (sp.I, sp.nan, sp.zoo, sp.AccumBounds)
# What SymPy would do. Several of these are wrong on sums, kinks and signs, which is their use.
SYMPY = (
    lambda e: e.doit(),
    lambda e: sp.expand(e, force=True),
    lambda e: sp.logcombine(sp.powsimp(e, force=True), force=True),
    lambda e: sp.powdenest(e, force=True),
    sp.together,
    sp.piecewise_fold,
)


class Trial(NamedTuple):
    """A proved claim, and what the hunt made of it."""

    seed: int
    claim: Claim
    verdict: Verdict

    @property
    def disagrees(self) -> bool:
        witness = self.verdict.counterexample
        return witness is not None and witness.lhs is not None


def claims(seed: int) -> Iterator[Claim]:
    """A few claims about one random term."""
    random = Random(seed)
    terms = Terms(random, family_of(seed))
    try:
        term = terms.term()
        given = terms.hypotheses()
        if sp.Tuple(term, *given).has(*NOT_REAL):
            return
        context = context_of(state(term, term, "==", given), PROOF_WORK)
    except (*ILL_FORMED, GaveUp):
        return
    normal = term
    with suppress(GaveUp):
        normal = context.normal(term)

    def other(source):
        if terms.family == "analysis":
            return random.choice((sp.S.Zero, sp.S.One, changed(normal, slips, random)))
        return changed(source, rewrites, random)

    makers = [
        lambda: (term, normal, "==", given),
        lambda: (term, normal, "==", given[1:]),
        lambda: (term, changed(normal, slips, random), "==", given),
        lambda: (term, other(term), "==", given),
        lambda: (term, other(other(normal)), "==", given),
        lambda: (
            term,
            random.choice(SYMPY[terms.family in ("analysis", "binders") :])(term),
            "==",
            given,
        ),
    ]
    if not term.is_Matrix:
        relations = ("<=", ">=", "<", ">", "!=")
        makers += [
            lambda: (
                term,
                random.choice((0, 0, 1, terms.leaf(()))),
                random.choice(relations),
                given,
            ),
            lambda: (term, changed(term, slips, random), random.choice(relations), given),
            lambda: (term, other(term), random.choice(relations[:4]), given),
        ]
    if given and terms.family != "moments":
        makers += [lambda: (*_consequence(random.choice(given), terms), given)] * 3
    seen = set()
    for make in makers:
        try:
            claim = state(*make())
        except ILL_FORMED:
            continue
        if claim.lhs != claim.rhs and not claim.rhs.has(*NOT_REAL) and claim not in seen:
            seen.add(claim)
            yield claim


def _consequence(fact, terms: Terms) -> tuple:
    """A comparison that a careless reading might draw from a hypothesis."""
    if isinstance(fact, ForAll):
        indices = isinstance(fact.bound_symbols[0].is_integer, bool)
        places = {v: terms.index(()) if indices else terms.pick(terms.reals) for v in fact.args[0]}
        fact = substitute(fact.fact, places)
    relation = terms.pick(sorted(fact.atoms(Relational), key=str))
    if terms.chance(0.5) or relation.lhs.is_Matrix:
        return relation.lhs, relation.rhs, relation.rel_op
    return terms.pick(list(parts(relation)))[1], 0, terms.pick((">", ">=", "!="))


def hunted_if_proved(claim: Claim, effort: float = EFFORT) -> Verdict | None:
    """The hunt's verdict on what the kernel proves, under the conditions that it needs."""
    try:
        proof, _ = attempt(claim, 3, PROOF_WORK)
    except ValueError:
        return None
    if proof is None:
        return None
    needed = (*proof.conditions, *proof.further) if proof.narrowed or proof.further else ()
    narrowed = replace(claim, given=(*claim.given, *needed))
    if any(isinstance(fact, Declaration) for fact in claim.given):
        return laws.refute(narrowed, effort / 8)
    with suppress(GaveUp):
        if (found := universals.refute(narrowed, context_of(state(0, 0)))) is not None:
            return found
    return hunt(narrowed, effort)


def trials(seed: int) -> Iterator[Trial | None]:
    """For each claim of this seed, its trial if it was proved."""
    for claim in claims(seed):
        verdict = hunted_if_proved(claim)
        yield None if verdict is None else Trial(seed, claim, verdict)


def shrunk(trial: Trial) -> Trial:
    """A smaller disagreement."""
    for candidate in _smaller(trial.claim):
        verdict = hunted_if_proved(candidate)
        if verdict is not None and (found := Trial(trial.seed, candidate, verdict)).disagrees:
            return shrunk(found)
    return trial


def _smaller(claim: Claim) -> Iterator[Claim]:
    for fact in claim.given:
        yield replace(claim, given=tuple(other for other in claim.given if other != fact))
    sides = sp.Tuple(claim.lhs, claim.rhs)
    for path, node in parts(sides):
        simpler = [sp.Symbol("z", real=True), sp.S.One] if node.args and not node.is_Matrix else []
        for new in [*simpler, *(part for way, part in parts(node) if len(way) == 1)]:
            for change in (lambda: sides.xreplace({node: new}), lambda: planted(sides, path, new)):  # noqa: B023
                with suppress(*ILL_FORMED):
                    smaller = change()
                    if len(list(parts(smaller))) < len(list(parts(sides))):
                        yield state(*smaller, claim.relation, claim.given)


def describe(trial: Trial) -> str:
    claim, witness = trial.claim, trial.verdict.counterexample
    return (
        f"seed {trial.seed}: proved {claim.lhs} {claim.relation} {claim.rhs} given {claim.given}, "
        f"but at {dict(witness)} the sides are {witness.lhs} and {witness.rhs}"
    )
