"""Local minimisation of the room that an inequality has left, to find thin dips."""

from __future__ import annotations

from collections.abc import Callable

from flint import arb, fmpq

from derive.evaluator.scalars import ONE, Scalar
from derive.search.moves import Place, Point, line, midpoint, places, put, read, rounded
from derive.search.points import Outcome, Points

Visit = Callable[[Point], Outcome | None]
MAX_COORDINATES = 10
SWEEPS = 30


def room(outcome: Outcome, relation: str, relative: bool) -> arb:
    """How far the claim is from failing at a point."""
    gap = midpoint(outcome.gaps[0])
    gap = abs(gap) if relation == "!=" else gap if ">" in relation else -gap
    return (gap / (outcome.scale + 1e-300)).mid() if relative else gap


class Descent:
    """Powell's method: line searches along the coordinates, then along their net move.

    ``visit`` evaluates the claim, and is expected to end the search at a counterexample.
    """

    def __init__(self, points: Points, visit: Visit, start: Outcome, relative: bool) -> None:
        self.points, self.visit, self.best, self.relative = points, visit, start, relative
        self.step_work = 20 + 4 * len(places(start.point, points.space.continuous))
        self.reach: dict[object, fmpq] = {}

    def run(self, until: float) -> None:
        """Descend until the work that is left falls to ``until``, or nothing improves."""
        free, random = self.points.space.continuous, self.points.draws.random
        idle = 0
        for _ in range(SWEEPS):
            start, before = self.best.point, self._room(self.best)
            every = places(start, free)
            chosen = random.sample(every, min(len(every), MAX_COORDINATES))
            for place in chosen:
                if self.points.run.work < until:
                    return self._round(every)
                self._search(place, {place: ONE}, _short(abs(midpoint(read(start, place))) + 0.125))
            if len(every) > 1:
                moved = {p: read(self.best.point, p) - read(start, p) for p in chosen}
                self.reach.pop("net", None)
                self._search("net", moved, fmpq(2))
                self._search("scale", {p: read(self.best.point, p) for p in every}, ONE)
            idle = 0 if self._room(self.best) < before else idle + 1
            if idle > 1:
                break
        return self._round(places(self.best.point, free))

    def _room(self, outcome: Outcome | None) -> arb:
        if outcome is None:
            return arb("inf")
        return room(outcome, self.points.claim.relation, self.relative)

    def _try(self, point: Point) -> arb:
        self.points.run.work -= self.step_work
        outcome = self.visit(point)
        height = self._room(outcome)
        if outcome is not None and height < self._room(self.best):
            self.best = outcome
        return height

    def _search(self, key: object, direction: dict[Place, Scalar], size: fmpq) -> None:
        """Probe both ways, then go to the lowest point of the parabola, or on downhill."""
        path, here = line(self.best.point, direction), self._room(self.best)
        step = self.reach.get(key, size / 2)
        ahead, behind = self._try(path(step)), self._try(path(-step))
        bend = ahead + behind - 2 * here
        self.reach[key] = step / 4
        if bend.is_finite() and bend > 0:
            lowest = _short(step * (behind - ahead) / (2 * bend))
            if lowest and self._try(path(lowest)) < here:
                self.reach[key] = abs(lowest)
                return
        if min(ahead, behind) < here:
            step, height = (step, ahead) if ahead < behind else (-step, behind)
            for _ in range(6):
                further = self._try(path(3 * step))
                if not further < height:
                    break
                step, height = 3 * step, further
            self.reach[key] = abs(step)

    def _round(self, every: list[Place]) -> None:
        """Try the short ratios nearby, where the sides of a strict inequality may touch."""
        point = self.best.point
        for denominator in (1, 12, 1000):
            near = {place: rounded(read(point, place), denominator) for place in every}
            self.visit(put(point, {place: x for place, x in near.items() if x is not None}))


def _short(x: arb) -> fmpq:
    """``x`` as a float, so that the coordinates of a point stay short."""
    return fmpq(*float(x).as_integer_ratio()) if 1e-100 < abs(x) < 1e100 else fmpq(0)
