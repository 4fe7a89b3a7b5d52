"""The directed search for a counterexample. It chooses the points, and the evaluator judges."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count, product

import sympy as sp
from flint import fmpq

from derive.evaluator import NoValue, Undecided, Undefined, Unsupported
from derive.evaluator.exact import closed_forms
from derive.evaluator.logic import has_sign
from derive.evaluator.point import values_of
from derive.evaluator.scalars import ONE, ZERO, Exhausted, Misshapen
from derive.evaluator.scope import Run
from derive.precision import working_precision
from derive.search.descent import Descent, room
from derive.search.draws import Style
from derive.search.entries import single_entries
from derive.search.moves import Point, frozen, line, places
from derive.search.points import PRECISION, Outcome, Points
from derive.search.recurrences import followed
from derive.search.referee import (
    ACCURACIES,
    CONFIRM_WORK,
    HIGH_PRECISION,
    Failure,
    failure_at,
    undefined_side,
)
from derive.search.space import Kink
from derive.search.witness import counterexample, shrink
from derive.terms.claim import COMPARISONS, Claim
from derive.verdict import Status, Verdict

Suggestions = Iterable[Mapping[sp.Basic, sp.Basic]]
# Budgets, in the evaluator's units of about a microsecond.
SURVEY_WORK = 70_000
LARGE_WORK = 60_000
DESCENT_WORK = 100_000
SHRINK_WORK = 80_000
# A costly claim may go past those, up to this, until it has been tried at a few points.
MOST_WORK = 1_200_000
FEW_POINTS = 8
EXACT_LOOKS = 4
# Points at which an estimate fails and no bound can tell. Each is tried with less work.
MAX_DOUBTS = 3
SHRINK_EFFORT = 0.1  # A quicker look only asks whether there is a witness.
NUDGES = [fmpq(side, 10**digits) for digits in (2, 6) for side in (1, -1)]
STRICT = ("<", ">", "!=")
LARGE_SIZES = (6, 9, 13, 20, 33, 65, 130, 300, 1100, 5000, 10**6, 10**12, 10**30, 10**100)
FAR_DIGITS = (30, -30, 100, -100, 300, -300, 1000, -1000)
SURVEY = (
    Style.SHORT,
    Style.GENERIC,
    Style.MIXED,
    Style.PLAIN,
    Style.OWN,
    Style.WIDE,
    Style.GENERIC,
)


def hunt(claim: Claim, effort: float = 1.0, suggestions: Suggestions = ()) -> Verdict:
    """Look for a point at which a comparison fails.

    Args:
        claim: A claim whose relation is a comparison.
        effort: The share of the full budget to spend.
        suggestions: Points to try first. What they leave out is drawn at random.

    Returns:
        A verdict that is ``refuted``, ``tested`` or ``unknown``.
    """
    if claim.relation not in COMPARISONS:
        return Verdict(Status.UNKNOWN, f"no point can test the relation '{claim.relation}'", claim)
    # Each witness of these easier claims is one of the claim itself.
    easier = [(entry, effort / 4, place) for place, entry in single_entries(claim)]
    if (solved := followed(claim)) is not None:
        easier.append((solved, effort, ""))
    tested = None
    for variant, share, place in easier:
        found = _hunted(variant, share, ())
        found = replace(found, claim=claim, reason=found.reason + place)
        if found.counterexample is not None and found.counterexample.lhs is not None:
            return found
        tested = found if found.status is Status.TESTED else tested
    found = _hunted(claim, effort if tested is None else effort / 4, suggestions)
    # Without following its recurrences, a claim is tested on constant sequences at best.
    weak = found.status is Status.UNKNOWN or (solved is not None and found.status is Status.TESTED)
    return tested if tested is not None and weak else found


def refutation_at(claim: Claim, values: Mapping[sp.Basic, sp.Basic]) -> Verdict | None:
    """The refutation of a comparison at exact values for all its variables, if it fails there."""
    with working_precision(PRECISION), suppress(NoValue):
        points, point = Points.of(claim, Run(CONFIRM_WORK)), values_of(values)
        if isinstance(failure := failure_at(points.space, point, CONFIRM_WORK), Outcome):
            witness = counterexample(points, point, failure)
            return Verdict(Status.REFUTED, "the relation fails at this point", claim, (), witness)
    return None


def _hunted(claim: Claim, effort: float, suggestions: Suggestions) -> Verdict:
    with working_precision(PRECISION):
        try:
            return Hunt(claim, effort).verdict(suggestions)
        except Unsupported as obstacle:
            return Verdict(Status.UNKNOWN, str(obstacle), claim)


class _Found(Exception):
    """Ends the search at a point where the claim certainly fails."""

    def __init__(self, point: Point, failure: Failure) -> None:
        self.point, self.failure = point, failure


class Hunt:
    """One search: a survey of small points, then large sizes, then descents into dips.

    Attributes:
        valid: The number of points that were a real test of the claim.
        obstacles: Why other points gave no values.
        doubts: The number of points at which only an estimate fails.
    """

    def __init__(self, claim: Claim, effort: float) -> None:
        self.claim, self.effort = claim, effort
        self.run = Run(estimates=True, accuracy=ACCURACIES[0])
        self.points = Points.of(claim, self.run)
        self.outcomes: list[Outcome] = []
        self.obstacles: Counter[str] = Counter()
        self.valid = 0
        self.undefined_at: Point | None = None
        self.doubts = 0
        self.exact_looks = EXACT_LOOKS

    def verdict(self, suggestions: Suggestions) -> Verdict:
        try:
            self._survey(suggestions)
            if self.outcomes:
                self._look_closer()
                self._grow()
                self._reach()
                self._nudge()
                self._descend()
        except _Found as found:
            return self._refuted(found.point, found.failure)
        # An estimate can miss a narrow peak, so an odd one out says little.
        if 4 * self.doubts > self.valid:
            reason = "numerical estimates of the sides differ, but no proved bound separates them"
            return Verdict(Status.UNKNOWN, reason, self.claim)
        if self.valid:
            tried = f"{self.valid} valid points" if self.valid > 1 else "the one valid point tried"
            return Verdict(Status.TESTED, f"no counterexample at {tried}", self.claim)
        return self._without_points()

    def _survey(self, suggestions: Suggestions) -> None:
        """Small sizes, with numbers of every style, aimed at the kinks in turn."""
        space, random = self.points.space, self.points.draws.random
        self.run.work = most = MOST_WORK * self.effort**0.5
        for suggestion in suggestions:
            with suppress(NoValue):
                self._trial(partial(self.points.draw, Style.SHORT, 2, (), values_of(suggestion)))
        kinks = space.kinks
        if self.claim.relation in STRICT:
            kinks = [*kinks, Kink(self.claim.lhs, self.claim.rhs)]
        breadth = min(1 + len(kinks) / 3, 4) if self.claim.relation == "==" else 4
        trials = self.effort * 60 * breadth if space.domains else 1
        budget = self.effort * SURVEY_WORK * breadth**0.5
        for trial in count():
            spent, enough = most - self.run.work, self.valid >= FEW_POINTS * self.effort
            if spent >= most or (enough and (spent > budget or trial >= trials)):
                return
            if trial >= (max(4 * trials, 200 * self.effort) if space.domains else 1):
                return
            aims = [kinks[trial // 2 % len(kinks)]] if kinks and trial % 2 and trial > 2 else []
            if aims and len(kinks) > 1 and trial % 4 == 3:
                aims += random.sample(kinks, 1)
            largest = 1 + trial // 2 if trial < 6 else random.choice((2, 3, 3, 4, 5))
            self._trial(
                partial(self.points.draw, SURVEY[trial % len(SURVEY)], largest, tuple(aims))
            )

    def _look_closer(self) -> None:
        """Differences too small for the working precision."""
        # An operation on so many digits costs about ten of the usual ones.
        self.run.work, valid = self.effort * SURVEY_WORK / 10, self.valid
        close = [o for o in self.outcomes if o.holds is None and not self.run.approximate]
        with working_precision(HIGH_PRECISION):
            for outcome in close[:3] + close[3:][-2:]:
                self._trial(outcome.point.copy, keep=False)
        self.valid = valid

    def _grow(self) -> None:
        """Large sizes, for as long as they are cheap enough."""
        space, draws = self.points.space, self.points.draws
        if not space.integers:
            return
        own = {int(c.ceil()) + step for c in space.constants if 4 < c < 10**6 for step in (0, 1, 2)}
        self.run.work = self.effort * LARGE_WORK * (1 if self.claim.relation == "==" else 3)
        own_sizes = sorted(own)[:9]
        for size in sorted({*LARGE_SIZES, *own_sizes}):
            for style in (Style.SHORT, Style.GENERIC, Style.MIXED)[: 3 if size < 70 else 1]:
                several = draws.random.randint(1, len(space.integers))
                large = dict.fromkeys(draws.random.sample(space.integers, several), fmpq(size))
                self._trial(partial(self.points.draw, style, 3, (), large))
                if self.run.work <= 0:
                    return

    def _reach(self) -> None:
        """Very large and very small values, where slow functions such as log overtake bounds."""
        space = self.points.space
        self.run.work = self.effort * SURVEY_WORK / 4
        for digits, v, side in product(FAR_DIGITS, space.reals, (1, -1)):
            if self.run.work <= 0 or self.claim.relation == "==":
                return
            start = {v: side * fmpq(10) ** digits}
            self._trial(partial(self.points.draw, Style.SHORT, 2, (), start), keep=False)

    def _nudge(self) -> None:
        """Small steps from where the sides of an inequality touch, in case they cross there."""
        if self.claim.relation == "==":
            return
        space, random = self.points.space, self.points.draws.random
        self.run.work = self.effort * SURVEY_WORK / 2
        for level in (ZERO, ONE) if space.reals else ():
            start = dict.fromkeys(space.reals, level)
            self._trial(partial(self.points.draw, Style.SHORT, 2, (), start))
        touching = [o for o in self.outcomes if has_sign(o.gaps[0], "!=") is not True]
        for outcome, step in product(touching[::-1][:FEW_POINTS], NUDGES):
            every = places(outcome.point, space.continuous)
            if self.run.work <= 0 or not every:
                return
            chosen = random.sample(every, random.randint(1, len(every)))
            self._visit(line(outcome.point, dict.fromkeys(chosen, ONE))(step))

    def _descend(self) -> None:
        """Local minimisation from the points where an inequality is tightest."""
        if self.claim.relation == "==" or not self.points.space.domains:
            return
        budget = self.run.work = self.effort * DESCENT_WORK
        starts = [o for o in self.outcomes if o.holds and len(o.gaps) == 1]
        starts = [o for o in starts if room(o, self.claim.relation, True) > 0]
        tight = sorted(starts, key=lambda o: float(room(o, self.claim.relation, True)))
        self.points.draws.random.shuffle(starts)
        for turn in range(min(len(starts), 12)):
            if self.run.work <= 0:
                return
            start = (starts if turn % 3 == 1 else tight)[turn]
            descent = Descent(self.points, self._visit, start, relative=turn % 2 == 1)
            with suppress(NoValue):
                descent.run(until=max(0, self.run.work - budget / 6))

    def _visit(self, point: Point) -> Outcome | None:
        return self._trial(partial(self._repaired, point), keep=False)

    def _repaired(self, point: Point) -> Point | None:
        if not self.points.is_declared(point):
            return None
        return self.points.repair.meet_all(self.points.space.given, point)

    def _trial(self, draw: Callable[[], Point | None], keep: bool = True) -> Outcome | None:
        """Evaluate the claim at one point, and end the search if it fails there."""
        point = outcome = None
        try:
            if (point := draw()) is None:
                return None
            with suppress(Misshapen):
                outcome = self._examine(point)
        except NoValue as obstacle:
            self._note(obstacle, point)
            return None
        if outcome is None or outcome.holds is False:
            self._suspect(frozen(point))
            return None
        self.valid += outcome.informative
        if keep:
            self.outcomes.append(outcome)
        return outcome

    def _examine(self, point: Point) -> Outcome:
        outcome = self.points.examine(point)
        strict = self.claim.relation in STRICT
        if strict and outcome.holds is None and not outcome.estimated and self.exact_looks:
            # Closed forms can show that the sides are equal.
            self.exact_looks -= 1
            with closed_forms(), suppress(Undecided, Exhausted):
                return self.points.examine(point)
        return outcome

    def _note(self, obstacle: NoValue, point: Point | None) -> None:
        if point is not None or not isinstance(obstacle, Exhausted):
            self.obstacles[str(obstacle)] += 1
        if isinstance(obstacle, Undefined) and self.undefined_at is None:
            self.undefined_at = point
        if isinstance(obstacle, Unsupported) and not self.valid:
            # Another point helps only if it takes another branch.
            self.run.work -= MOST_WORK / 20

    def _suspect(self, point: Point) -> None:
        """End the search if the claim certainly fails at ``point``."""
        self.run.work -= 1000
        if self.doubts >= MAX_DOUBTS:
            self.doubts += 1
            return
        try:
            failure = failure_at(self.points.space, point, CONFIRM_WORK / (1 + self.doubts) ** 2)
        except NoValue:
            self.doubts += self.run.approximate
            return
        if failure is not None:
            raise _Found(point, failure)

    def _refuted(self, point: Point, failure: Failure) -> Verdict:
        def fails(candidate: Point) -> Point | None:
            with suppress(NoValue):
                if (moved := self._repaired(candidate)) is not None:
                    try:
                        return moved if self.points.examine(moved).holds is False else None
                    except Misshapen:
                        return moved if isinstance(failure, Misshapen) else None
            return None

        self.run.work = CONFIRM_WORK
        if self.effort >= SHRINK_EFFORT:
            with suppress(NoValue):
                smaller = shrink(self.points, point, fails, until=self.run.work - SHRINK_WORK)
                if (confirmed := failure_at(self.points.space, smaller, CONFIRM_WORK)) is not None:
                    point, failure = smaller, confirmed
        if isinstance(failure, Misshapen):
            return self._witnessed(f"the shapes cannot fit: {failure}", point)
        reason = "the sides differ" if self.claim.relation == "==" else "the relation fails"
        return self._witnessed(reason + " at this point" * bool(point), point, failure)

    def _witnessed(self, reason: str, point: Point, outcome: Outcome | None = None) -> Verdict:
        self.run.work = CONFIRM_WORK
        witness = counterexample(self.points, point, outcome)
        return Verdict(Status.REFUTED, reason, self.claim, counterexample=witness)

    def _without_points(self) -> Verdict:
        obstacle = self.obstacles.most_common(1)[0][0] if self.obstacles else None
        if self.undefined_at is not None:
            point = frozen(self.undefined_at)
            if side := undefined_side(self.points.space, point, CONFIRM_WORK):
                reason = f"the {side} side is undefined on the whole domain: {obstacle}"
                return self._witnessed(reason, point)
        if obstacle is not None:
            reason = f"the claim could not be evaluated at any point: {obstacle}"
        elif self.outcomes:
            reason = "the sides could not be evaluated accurately enough at any point"
        else:
            reason = "no point that certainly meets the hypotheses was found"
        return Verdict(Status.UNKNOWN, reason, self.claim)
