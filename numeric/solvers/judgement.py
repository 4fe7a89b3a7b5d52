"""Whether a point is a minimum. Every method is judged by the same tests, whatever its steps.

A method's model says how much is left to gain. When that is negligible, the model is first asked
whether it still holds, and the objective is then probed along the directions in which the model
leaves doubt. That tells a minimum from a saddle, an inflection, a plateau and an endless slope.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Generic

import numpy as np

from numeric.solvers.method import Examined, Finding, Method, Point, Step
from numeric.solvers.outcome import HUGE, Array, Status

NEAR = 100  # times the goal: the most that a last, unchecked step may be trusted to gain
_LEVELS_OFF = "there is no minimum: the objective levels off as the parameters grow"


@lru_cache(maxsize=8)
def _probe_lengths(shortest: float) -> list[float]:
    return np.geomspace(shortest, 1e4, 10).tolist()


class Judge(Generic[Point]):
    """Follows one run of a method, from its first point."""

    def __init__(self, method: Method[Point], first: Point) -> None:
        self._method, self._first = method, first
        self._excess = math.inf

    def settled(self, step: Step, spent: bool) -> bool:
        """Whether nothing is left, or will be after this step, or only what cannot be had."""
        stuck, self._excess = step.excess > 0.9 * self._excess, step.excess
        if step.excess <= 1 or (step.tolerable and (stuck or spent)):
            return True
        lands = not step.shrink or (step.excess < NEAR and step.excess * step.shrink < 1)
        return lands and not spent

    def examine(self, here: Point, step: Step) -> Examined[Point]:
        """What a settled point is."""
        method, level = self._method, False
        if (again := method.reconsider(here, step)) is not None:
            self._excess = math.inf
            return Examined(lower=again)
        if finding := self.endless(here, step.move, Status.CONVERGED):
            return Examined(*finding)
        for direction, flat in method.doubts(here, step):
            rises = []
            for sign in (1, -1):
                lower, rose = self._probe(here, sign * direction, flat)
                if lower is not None:
                    return self._leaving(lower)
                rises.append(rose)
            if rises[0] != rises[1] and not method.attained:
                return Examined(Status.UNBOUNDED, _LEVELS_OFF)
            level |= not all(rises)
        outcome = method.conclude(here, step, level)
        return outcome if outcome.lower is None else self._leaving(outcome.lower)

    def _probe(self, here: Point, direction: Array, flat: bool) -> tuple[Point | None, bool]:
        """The first change beyond rounding error along a ray: a lower point, or a rise."""
        for length in _probe_lengths(self._method.shortest_probe):
            there, noise = self._method.probe(here, length * direction, flat)
            if there.defined and there.value < here.value - noise:
                return there, False
            if not there.value <= here.value + noise:
                return None, True
        return None, False

    def _leaving(self, lower: Point) -> Examined[Point]:
        self._excess = math.inf
        return Examined(lower=lower if self._method.safeguarded else None)

    def endless(self, here: Point, heading: Array, status: Status | None = None) -> Finding | None:
        """That there is no minimum, if the method can show it."""
        reason = self._method.endless(here, heading, status)
        return (Status.UNBOUNDED, reason) if reason else None

    def undefined(self, here: Point) -> Finding | None:
        """How a run ends that has no first point."""
        reason = "the objective or its gradient is not finite"
        return None if here.defined else self._failed(here, here.point, Status.DIVERGED, reason)

    def overflow(self, here: Point) -> Finding | None:
        """How a run ends whose objective has left all bounds."""
        if abs(here.value) <= HUGE * max(1, abs(self._first.value)):
            return None
        if here.value > 0:
            return self._risen(here)
        reason = "there is no minimum: the objective falls for ever"
        return self._failed(here, here.point, Status.UNBOUNDED, reason)

    def spent(self, here: Point, steps: int) -> Finding:
        """How a run ends that has taken all its steps."""
        if here.value > self._first.value and not self._method.safeguarded:
            return self._risen(here)
        reason = f"{steps} steps were not enough"
        return self._failed(here, here.point - self._first.point, Status.STEP_LIMIT, reason)

    def stalled(self, here: Point, step: Step) -> Finding:
        """How a run ends that has no way on."""
        reason = "no step along the direction lowers the objective"
        return self._failed(here, step.move, Status.STALLED, reason)

    def with_advice(self, reason: str) -> str:
        """Why a run diverged, and the remedy."""
        return reason if self._method.safeguarded else f"{reason}: use a smaller rate, or none"

    def _risen(self, here: Point) -> Finding:
        reason = f"the objective rose from {self._first.value:.6g} to {here.value:.6g}"
        return Status.DIVERGED, self.with_advice(reason)

    def _failed(self, here: Point, heading: Array, status: Status, reason: str) -> Finding:
        endless = None if math.isnan(here.value) else self.endless(here, heading, status)
        return endless or (status, reason)
