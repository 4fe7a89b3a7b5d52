"""Whatever the prover proves of a family's claims, held against the evaluator."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import NamedTuple

import sympy as sp

from derive.terms.claim import COMPARISONS
from tests.soundness import prover, references
from tests.soundness.cases import ILL_FORMED, NOT_REAL, Case, assuming, meant
from tests.soundness.families import FAMILIES
from tests.soundness.mutations import bolder, parts, planted

EFFORT = 0.15
BOLDER = 2  # The claims to try beside each one that is proved.
REPLAYED = 0.25


class Trial(NamedTuple):
    """A claim, and what came of it.

    Attributes:
        failure: How the evaluator, or a replay, disagrees with the proof.
    """

    case: Case
    proved: bool = False
    evaluated: bool = False
    replayed: bool = False
    failure: str = ""

    def __str__(self) -> str:
        return f"proved {self.case}, but {self.failure}"


def tried(case: Case, effort: float = EFFORT, replay: bool = False) -> Trial:
    promise = prover.proved(case)
    if promise is None:
        return Trial(case)
    if replay and not prover.replays(promise.proof):
        return Trial(case, True, False, True, "its proof does not replay")
    claim = assuming(meant(case), *promise.hypotheses)
    # The search passes over points at which a side has no value, so it need not be told of them.
    needs = [fact for fact in promise.necessary if promise.total]
    evaluated, failure = references.tested(assuming(claim, *needs), effort, promise.total)
    failure = failure or references.needless(claim, promise.necessary)
    return Trial(case, True, evaluated, replay, failure)


def trials(family: str, seed: int) -> Iterator[Trial]:
    """The trials of a family's claims, and of bolder ones beside those that are proved."""
    random, seen = Random(f"{family} {seed}"), set()

    def new(cases: Iterator[Case]) -> list[Case]:
        found = []
        with suppress(*ILL_FORMED):
            for case in cases:
                if _is_claim(case) and (case := case.changed(sp.S)) not in seen:
                    seen.add(case)
                    found.append(case)
        return found

    for case in new(FAMILIES[family](random)):
        # Its own generator, so that one verdict does not change the claims that follow.
        choices = Random(random.random())
        yield (trial := tried(case, replay=choices.random() < REPLAYED))
        if trial.proved and not trial.failure:
            others = new(bolder(case))
            yield from map(tried, choices.sample(others, min(len(others), BOLDER)))


def _is_claim(case: Case) -> bool:
    with suppress(*ILL_FORMED):
        claim = case.claim
        # SymPy takes some substitutions that differ to be equal.
        trivial = case.lhs == case.rhs and not claim.lhs.has(sp.Subs)
        return not trivial and not sp.Tuple(claim.lhs, claim.rhs, *claim.given).has(*NOT_REAL)
    return False


def shrunk(trial: Trial) -> Trial:
    """A smaller disagreement."""
    for candidate in filter(_is_claim, _smaller(trial.case)):
        if (found := tried(candidate, replay=trial.replayed)).failure:
            return shrunk(found)
    return trial


def _smaller(case: Case) -> Iterator[Case]:
    for fact in case.given:
        yield case._replace(given=tuple(other for other in case.given if other != fact))
    if case.relation not in COMPARISONS:
        return
    sides = sp.Tuple(case.lhs, case.rhs)
    for path, node in parts(sides):
        simpler = [sp.Symbol("z", real=True), sp.S.One] if node.args and not node.is_Matrix else []
        for new in [*simpler, *(part for way, part in parts(node) if len(way) == 1)]:
            for change in (lambda: sides.xreplace({node: new}), lambda: planted(sides, path, new)):  # noqa: B023
                with suppress(*ILL_FORMED):
                    lhs, rhs = smaller = change()
                    if len(list(parts(smaller))) < len(list(parts(sides))):
                        yield case._replace(lhs=lhs, rhs=rhs)
