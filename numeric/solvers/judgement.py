"""Whether a point is a minimum. Every method is judged by the same tests, whatever its steps.

Newton's step estimates the distance to the stationary point in each parameter's own units. When
that is small the objective is probed along the directions in which the curvature leaves doubt,
which tells a minimum from a saddle, an inflection, a plateau and the foot of an endless slope.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from numeric.solvers.methods import State
from numeric.solvers.outcome import EPSILON, Array, Status

Finding = tuple[Status, str]
_PROBES = 6  # of each kind


def _random_directions(size: int) -> Array:
    return np.random.default_rng(0).normal(size=(_PROBES, size))


@lru_cache(maxsize=8)
def _probe_lengths(tolerance: float) -> list[float]:
    return np.geomspace(min(1e3 * tolerance, 0.1) or 1e-9, 1e4, 10).tolist()


class Judge:
    """Follows one run.

    Args:
        start: Its first state.
        tolerance: How far from the minimum a parameter may be, relative to its size.
        attained: Whether the objective is known to reach any lower bound that it has.
        joined: Whether it has kinks, at which a zero gradient proves nothing.
    """

    def __init__(self, start: State, tolerance: float, attained: bool, joined: bool) -> None:
        self._start, self._tolerance = start, tolerance
        self._attained, self._joined = attained, joined
        self._distance = math.inf

    def _units(self, state: State) -> Array:
        """A size for each parameter, which is not zero where the parameter is."""
        sizes = np.abs(state.point)
        stiffness = np.sqrt(np.abs(state.curvature.matrix.diagonal()))
        beside = np.fmin(np.linalg.norm(stiffness * sizes) / stiffness, 1.0)
        first = np.abs(self._start.point)
        return np.maximum(
            np.maximum(sizes, beside), 1e-4 * np.where(first > 0, np.fmin(first, 1), 1)
        )

    def near(self, state: State, *, quickly: bool) -> bool:
        """Whether Newton's step is negligible. A method that gains digits ``quickly`` goes on
        until each parameter has them, or there are no more to gain."""
        step = np.abs(state.newton)
        size = np.abs(state.curvature.matrix.diagonal()).dot(state.point * state.point)
        rounding = 1e-20 * abs(state.value) + (100 * EPSILON) ** 2 * size
        invisible = bool(-state.gradient.dot(state.newton) <= rounding)
        longest = self._tolerance**2 * (state.point.dot(state.point) + len(step))
        if not invisible and step.dot(step) > longest:
            self._distance = math.inf
            return False  # For speed: most steps are too long in any units.
        distance = float((step / self._units(state)).max())
        stuck, self._distance = distance > 0.9 * self._distance, distance
        if distance <= self._tolerance:
            own = bool((step <= self._tolerance * np.abs(state.point)).all())
            small = not quickly or own or stuck or distance <= 1e-8 * self._tolerance
        else:
            small = stuck and invisible
        if not small:
            return False
        # Next to a pole even a tiny step gains much, so the gain must be small too.
        scale = max(abs(state.value), min(self._start.value - state.value, 1.0))
        ahead = (state.moved(length * state.newton).value for length in (0.5, 1))
        return not any(value < state.value - self._tolerance * scale for value in ahead)

    def examine(self, state: State) -> Finding | State:
        """What a point with a negligible step is, or else a lower point next to it."""
        level = False
        for direction, flat in self._doubtful(state):
            sides = [self._probe(state, sign * direction, flat) for sign in (1, -1)]
            for side in sides:
                if isinstance(side, State):
                    return side
            if sides.count("level") == 1 and not self._attained:
                return Status.UNBOUNDED, (
                    "there is no minimum: the objective levels off as the parameters grow"
                )
            level |= "level" in sides
        if not level:
            shape = "curvature is positive" if state.curvature.regular else "objective rises nearby"
            return Status.CONVERGED, f"the gradient vanishes and the {shape}"
        return self._on_level_ground(state)

    def _doubtful(self, state: State) -> Iterator[tuple[Array, bool]]:
        """Directions, each as long as the parameters are large, and whether they are flat."""
        curvature, units = state.curvature, self._units(state)
        curved = [state.newton, state.point - self._start.point]
        if curvature.falling is not None:
            curved.insert(0, curvature.falling)
        if self._joined:
            curved += [*np.eye(len(units)), *_random_directions(len(units)) * units]
        flat = list(curvature.flat.T[:_PROBES])
        if len(flat) > 1:
            flat += list(_random_directions(curvature.flat.shape[1]) @ curvature.flat.T)
        for k, direction in enumerate(curved + flat):
            allowed = state.function.along(direction)
            if np.abs(allowed).max() > 1e-12 * np.abs(direction).max():
                yield allowed / np.abs(allowed / units).max(), k >= len(curved)

    def _probe(self, state: State, direction: Array, flat: bool) -> State | str:
        """The first change beyond rounding error along a ray: a lower point, or what happened."""
        stiffness = np.abs(state.curvature.matrix.diagonal())
        for length in _probe_lengths(self._tolerance):
            there = state.moved(length * direction)
            for _ in range(2 * flat):
                # A valley may bend, so go back to its floor.
                lower = there.moved(-state.curvature.inverse() @ there.gradient, 0)
                there = lower if lower.value < there.value else there
            size = np.nansum(stiffness * (state.point**2 + there.point**2))
            noise = state.noise + (64 * EPSILON) ** 2 * size
            if there.defined and there.value < state.value - noise:
                return there
            if not there.value <= state.value + noise:
                return "rises"
        return "level"

    def _on_level_ground(self, state: State) -> Finding | State:
        """Tell a parameter that never matters from a plateau, by looking elsewhere."""
        random = np.random.default_rng(0)
        lower = state.value - 1e-9 * abs(state.value) - 1e-20 * abs(self._start.value)
        flats = []
        for share in np.linspace(0, 1, _PROBES):
            target = share * self._start.point + random.uniform(-1, 2, len(state.point))
            other = state.moved(state.function.along(target - state.point))
            if other.defined and other.value < lower:
                return other
            if other.defined:
                flats.append(other.curvature.flat.shape[1])
        redundant = flats and min(flats) >= state.curvature.flat.shape[1] > 0
        if self._attained or (redundant and state.curvature.matrix.diagonal().all()):
            return Status.CONVERGED, "a minimum, though other points reach the same value"
        return Status.STALLED, "the objective is flat here, to within rounding: try another start"
