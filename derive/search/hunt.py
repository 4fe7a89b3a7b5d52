"""The directed search for a counterexample. It chooses the points, and the evaluator judges."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count

import sympy as sp
from flint import ctx, fmpq

from derive.evaluator import NoValue, Undecided, Undefined, Unsupported
from derive.evaluator.exact import closed_forms
from derive.evaluator.point import values_of
from derive.evaluator.quantifiers import nowhere_defined
from derive.evaluator.scalars import Exhausted, Misshapen
from derive.evaluator.scope import Run, Scope
from derive.search.descent import Descent, room
from derive.search.draws import Style
from derive.search.moves import Point, frozen
from derive.search.points import PRECISION, Outcome, Points, find_point
from derive.search.space import Kink
from derive.search.witness import counterexample, shrink
from derive.terms.claim import COMPARISONS, Claim
from derive.verdict import Status, Verdict

__all__ = ["find_point", "hunt"]

# Budgets, in the evaluator's units of about a microsecond.
SURVEY_WORK = 70_000
LARGE_WORK = 60_000
DESCENT_WORK = 100_000
SHRINK_WORK = 80_000
# A costly claim may go past those, up to this, until it has been tried at a few points.
MOST_WORK = 1_200_000
CONFIRM_WORK = 1_500_000
FEW_POINTS = 8
HIGH_PRECISION = 4096
LARGE_SIZES = (6, 9, 13, 20, 33, 65, 130, 300, 1100, 5000, 10**6, 10**12, 10**30, 10**100)
SURVEY = (
    Style.SHORT,
    Style.GENERIC,
    Style.MIXED,
    Style.PLAIN,
    Style.OWN,
    Style.WIDE,
    Style.GENERIC,
)


def hunt(
    claim: Claim, effort: float = 1.0, suggestions: Iterable[Mapping[sp.Basic, sp.Basic]] = ()
) -> Verdict:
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
    with ctx.workprec(PRECISION):
        try:
            return Hunt(claim, effort).verdict(suggestions)
        except Unsupported as obstacle:
            return Verdict(Status.UNKNOWN, str(obstacle), claim)


class _Found(Exception):
    """Ends the search at a point where the claim certainly fails."""

    def __init__(self, point: Point) -> None:
        self.point = point


class Hunt:
    """One search: a survey of small points, then large sizes, then descents into dips."""

    def __init__(self, claim: Claim, effort: float) -> None:
        self.claim, self.effort = claim, effort
        self.run = Run(estimates=True, accuracy=20)
        self.points = Points.of(claim, self.run)
        self.outcomes: list[Outcome] = []
        self.obstacles: Counter[str] = Counter()
        self.valid = 0
        self.undefined_at: Point | None = None
        self.suspects = 0
        self.doubts = 0
        self.closer_looks = 0

    def verdict(self, suggestions: Iterable[Mapping[sp.Basic, sp.Basic]]) -> Verdict:
        try:
            self._survey(suggestions)
            if self.outcomes:
                self._look_closer()
                self._grow()
                self._descend()
        except _Found as found:
            return self._refuted(found.point)
        if self.doubts:
            reason = "numerical estimates of the sides differ, but no proved bound separates them"
            return Verdict(Status.UNKNOWN, reason, self.claim)
        if self.valid:
            tried = f"{self.valid} valid points" if self.valid > 1 else "the one valid point tried"
            return Verdict(Status.TESTED, f"no counterexample at {tried}", self.claim)
        return self._without_points()

    def _survey(self, suggestions: Iterable[Mapping[sp.Basic, sp.Basic]]) -> None:
        """Small sizes, with numbers of every style, aimed at the kinks in turn."""
        space, random = self.points.space, self.points.draws.random
        self.run.work = most = MOST_WORK * self.effort**0.5
        for suggestion in suggestions:
            with suppress(NoValue):
                self._trial(partial(self.points.draw, Style.SHORT, 2, (), values_of(suggestion)))
        kinks = space.kinks
        if self.claim.relation in ("<", ">", "!="):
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
        self.run.work = self.effort * SURVEY_WORK
        close = [o for o in self.outcomes if o.holds is None and not self.run.approximate]
        with ctx.workprec(HIGH_PRECISION):
            for outcome in close[:3] + close[3:][-2:]:
                self._trial(partial(dict, outcome.point), counts=False, cost=12)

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

    def _trial(
        self,
        draw: Callable[[], Point | None],
        counts: bool = True,
        keep: bool = True,
        cost: int = 1,
    ) -> Outcome | None:
        """Evaluate the claim at one point, and end the search if it fails there."""
        point, before = None, self.run.work
        try:
            if (point := draw()) is None:
                return None
            outcome = self.points.examine(point)
            if outcome.holds is None and "=" not in self.claim.relation.replace("!=", ""):
                outcome = self._exactly(outcome)
        except Misshapen:
            return None if point is None else self._suspect(point)
        except NoValue as obstacle:
            if point is not None or not isinstance(obstacle, Exhausted):
                self.obstacles[str(obstacle)] += 1
            if isinstance(obstacle, Undefined):
                self.undefined_at = self.undefined_at or point
            elif isinstance(obstacle, Unsupported):
                self.run.work -= MOST_WORK / 20 if not self.valid else 0
            return None
        finally:
            self.run.work -= (cost - 1) * (before - self.run.work)
        if outcome.holds is False:
            return self._suspect(point)
        self.valid += counts and outcome.informative
        if keep:
            self.outcomes.append(outcome)
        return outcome

    def _exactly(self, outcome: Outcome) -> Outcome:
        """Closed forms can show that the sides of a strict inequality are equal."""
        self.closer_looks += 1
        if self.closer_looks > 4 or outcome.estimated:
            return outcome
        with closed_forms(), suppress(Undecided):
            return self.points.examine(outcome.point)
        return outcome

    def _suspect(self, point: Point) -> None:
        """End the search if the claim certainly fails at ``point``."""
        if self.doubts >= 3:
            return
        left, self.run.work = self.run.work, CONFIRM_WORK / (1 + self.doubts) ** 2
        try:
            if self._certainly_fails(frozen(point)):
                raise _Found(frozen(point))
        except NoValue:
            self.doubts += self.run.estimated or self.run.approximate
        finally:
            self.run.work = left - 1000

    def _certainly_fails(self, point: Point) -> Outcome | Misshapen | None:
        """The one place where a refutation is decided: no estimates, and every hypothesis met."""
        self.run.estimates = False
        try:
            if not self.points.is_valid(point):
                return None
            for outcome in self._attempts(point):
                if outcome.holds is not None:
                    return None if outcome.holds else outcome
            if self.run.approximate and outcome.informative is False:
                raise Undecided("the bounds are too wide")
            return None
        except Misshapen as mismatch:
            return mismatch
        finally:
            self.run.estimates = True

    def _attempts(self, point: Point) -> Iterator[Outcome]:
        """Ever more careful evaluations."""
        accuracy = self.run.accuracy
        try:
            for self.run.accuracy in (accuracy, 2 * accuracy):
                yield self.points.examine(point)
                if not self.run.approximate:
                    break
            else:
                return
            with ctx.workprec(HIGH_PRECISION):
                outcome = self.points.examine(point)
            yield outcome
            with closed_forms():
                outcome = self.points.examine(point)
            yield outcome
        finally:
            self.run.accuracy = accuracy

    def _refuted(self, point: Point) -> Verdict:
        self.run.work = CONFIRM_WORK
        failure = self._certainly_fails(point)

        def fails(candidate: Point) -> Point | None:
            with suppress(NoValue):
                try:
                    if (moved := self._repaired(candidate)) is not None:
                        outcome = self.points.examine(moved)
                        return moved if outcome.holds is False and outcome.informative else None
                except Misshapen:
                    return moved if isinstance(failure, Misshapen) else None
            return None

        self.run.work = 2 * CONFIRM_WORK
        allowed = SHRINK_WORK * min(1, 10 * self.effort) ** 2
        smaller = shrink(self.points, point, fails, until=self.run.work - allowed)
        with suppress(NoValue):
            if (confirmed := self._certainly_fails(smaller)) is not None:
                point, failure = smaller, confirmed
        self.run.work = CONFIRM_WORK
        if not isinstance(failure, Outcome):
            witness = counterexample(self.points, point)
            reason = f"the shapes cannot fit: {failure}"
            return Verdict(Status.REFUTED, reason, self.claim, counterexample=witness)
        witness = counterexample(self.points, point, failure)
        reason = "the sides differ" if self.claim.relation == "==" else "the relation fails"
        where = " at this point" if witness else ""
        return Verdict(Status.REFUTED, reason + where, self.claim, counterexample=witness)

    def _without_points(self) -> Verdict:
        obstacle = self.obstacles.most_common(1)[0][0] if self.obstacles else None
        self.run.work, self.run.estimates = CONFIRM_WORK, False
        if self.undefined_at is not None:
            point = frozen(self.undefined_at)
            for name, side in (("left", self.claim.lhs), ("right", self.claim.rhs)):
                with suppress(NoValue):
                    scope = Scope({}, self.run)
                    if self.points.is_valid(point) and nowhere_defined(
                        side, self.claim.given, scope
                    ):
                        reason = f"the {name} side is undefined on the whole domain: {obstacle}"
                        witness = counterexample(self.points, point)
                        return Verdict(Status.REFUTED, reason, self.claim, counterexample=witness)
        if obstacle is not None:
            reason = f"the claim could not be evaluated at any point: {obstacle}"
        elif self.outcomes:
            reason = "the sides could not be evaluated accurately enough at any point"
        else:
            reason = "no point that certainly meets the hypotheses was found"
        return Verdict(Status.UNKNOWN, reason, self.claim)
