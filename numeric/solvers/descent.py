"""``minimize``'s method: any rule for the steps, with Newton's step as the measure of them all.

Newton's step estimates the distance to the stationary point in each parameter's own units.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from numeric.solvers.driver import descend
from numeric.solvers.method import Examined, Method, Step
from numeric.solvers.outcome import EPSILON, Array, Ending, Status, Visit
from numeric.solvers.progress import Progress
from numeric.solvers.region import Confined
from numeric.solvers.rules import Rule, State

_PROBES = 6  # of each kind


@lru_cache(maxsize=16)
def _random_directions(size: int) -> Array:
    return np.random.default_rng(0).normal(size=(_PROBES, size))


def least_units(start: Array) -> Array:
    """The size of a parameter that ends at zero, with nothing beside it to go by."""
    return 1e-4 * (np.fmin(np.abs(start), 1) + (start == 0))


def units(point: Array, stiffness: Array, least: Array) -> Array:
    """A size for each parameter, which is not zero where the parameter is."""
    beside = np.fmin(np.sqrt(stiffness.dot(point * point) / stiffness), 1.0)
    return np.maximum(np.maximum(np.abs(point), beside), least)


@dataclass
class Descent(Method[State]):
    """A rule with its tolerance, and the record of where it has been over all its runs.

    Attributes:
        tolerance: How far from the minimum a parameter may be, relative to its size.
        newton: Whether the rule has the Hessian anyway, so that each point can be measured.
        joined: Whether the objective has kinks, at which a zero gradient proves nothing.
        searched: Whether the rule's first step is a search that needs no Hessian.
    """

    rule: Rule
    max_steps: int
    tolerance: float
    newton: bool
    joined: bool
    progress: Progress
    safeguarded: bool = True
    attained: bool = False
    searched: bool = False
    visits: list[Visit] = field(default_factory=list)
    last: list[State] = field(default_factory=list)  # A list, so that copies share it.

    def run(self, function: Confined, start: Array) -> Ending:
        """Descend from ``start``."""
        self._before = self.visits[-1].steps if self.visits else 0
        self._start, self._measured = State(function, start), math.inf
        self._least = least_units(start)
        self.shortest_probe = min(1e3 * self.tolerance, 0.1) or 1e-9
        return descend(self, self._start, self.max_steps, self.progress)

    def state_at(self, function: Confined, point: Array) -> State:
        """The last state if it is this one, since its Hessian may be known."""
        known = (last for last in self.last if last.function is function and last.point is point)
        return next(known, None) or State(function, point)

    def record(self, here: State, steps: int) -> None:
        self.last[:] = [here]
        self.visits.append(Visit(self._before + here.steps, here.point, here.value, here.norm))

    def cost(self, here: State, there: State) -> int:
        return there.steps - here.steps

    def advance(self, here: State, step: Step) -> State | None:
        return self.rule(here)

    def _units(self, here: State) -> Array:
        return units(here.point, here.stiffness, self._least)

    def propose(self, here: State, last: bool) -> tuple[State, Step]:
        if self.searched and not (here.steps or last):
            return here, Step(here.point)
        due = self.tolerance and (self.newton or here.norm <= self._measured / 4)
        if not (due or (last and (self.tolerance or here.steps < self.max_steps))):
            return here, Step(here.point)
        self._measured, move, tolerance = here.norm, here.newton, self.tolerance
        rounding = 1e-20 * abs(here.value) + (100 * EPSILON) ** 2 * here.bulk
        invisible = bool(-here.gradient.dot(move) <= rounding)
        longest = tolerance**2 * (here.point.dot(here.point) + len(move))
        if not invisible and move.dot(move) > longest:
            return here, Step(move)  # For speed: most steps are too long in any units.
        lengths = np.abs(move)
        excess = float((lengths / self._units(here)).max()) / (tolerance or 1e-300)
        tolerable = invisible or excess <= 1
        if self.newton and not last and not (lengths <= tolerance * np.abs(here.point)).all():
            excess *= 1e8  # Digits come quickly, so each parameter is to have them.
        if tolerable and self._gains_ahead(here):
            return here, Step(move)
        return here, Step(move, excess=excess, tolerable=tolerable)

    def _gains_ahead(self, here: State) -> bool:
        """Next to a pole even a tiny step gains much."""
        scale = max(abs(here.value), min(self._start.value - here.value, 1.0))
        least = here.value - self.tolerance * scale
        return here.ahead.value < least or here.moved(here.newton / 2).value < least

    def doubts(self, here: State, step: Step) -> Iterator[tuple[Array, bool]]:
        curvature, sizes = here.curvature, self._units(here)
        curved = [here.newton, here.point - self._start.point]
        if curvature.falling is not None:
            curved.insert(0, curvature.falling)
        # A parameter that has lost its curvature, as at an inflection, hides in the others' rise.
        bends = here.stiffness * sizes**2
        for k in np.flatnonzero(bends < 1e-5 * max(bends.max(), abs(here.value)))[:_PROBES]:
            curved.append(np.eye(1, len(sizes), k)[0])
        if self.joined:
            curved += [*np.eye(len(sizes)), *_random_directions(len(sizes)) * sizes]
        flat = list(curvature.flat.T[:_PROBES])
        if len(flat) > 1:
            flat += list(_random_directions(curvature.flat.shape[1]) @ curvature.flat.T)
        for k, direction in enumerate(curved + flat):
            allowed = here.function.along(direction)
            length = np.abs(allowed / sizes).max()
            if length > (0 if allowed is direction else 1e-12 * np.abs(direction / sizes).max()):
                yield allowed / length, k >= len(curved)

    def probe(self, here: State, move: Array, flat: bool) -> tuple[State, float]:
        there = here.moved(move)
        for _ in range(2 * flat):
            # A valley may bend, so go back to its floor.
            lower = there.moved(-here.curvature.inverse() @ there.gradient, 0)
            there = lower if lower.value < there.value else there
        bulk = here.bulk + here.stiffness.dot(there.point**2)
        return there, here.noise + (64 * EPSILON) ** 2 * (0.0 if math.isnan(bulk) else bulk)

    def conclude(self, here: State, step: Step, level: bool) -> Examined[State]:
        if not level:
            shape = "curvature is positive" if here.curvature.regular else "objective rises nearby"
            return Examined(Status.CONVERGED, f"the gradient vanishes and the {shape}")
        # Tell a parameter that never matters from a plateau, by looking elsewhere.
        random = np.random.default_rng(0)
        lower = here.value - 1e-9 * abs(here.value) - 1e-20 * abs(self._start.value)
        flats = []
        for share in np.linspace(0, 1, _PROBES):
            target = share * self._start.point + random.uniform(-1, 2, len(here.point))
            other = here.moved(here.function.along(target - here.point))
            if other.defined and other.value < lower:
                return Examined(lower=other)
            if other.defined:
                flats.append(other.curvature.flat.shape[1])
        redundant = flats and min(flats) >= here.curvature.flat.shape[1] > 0
        if self.attained or (redundant and here.stiffness.all()):
            return Examined(Status.CONVERGED, "a minimum, though other points reach the same value")
        return Examined(
            Status.STALLED, "the objective is flat here, to within rounding: try another start"
        )

    def finish(self, here: State, step: Step) -> tuple[Array, float] | None:
        if not (self.newton and self.safeguarded and step.move.any()):
            return None
        last = here.ahead
        if not (last.defined and last.norm < here.norm):
            return None
        last.curvature = here.curvature  # The step is too short to change it.
        self.record(last, last.steps)
        return last.point, last.value
