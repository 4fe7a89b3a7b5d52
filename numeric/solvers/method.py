"""What a descent method gives the driver and the judge: steps, and evidence about its points."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import MINIMUM, Array, Status


class Evaluated(Protocol):
    """A point, with the objective there and whether it and its gradient are finite."""

    @property
    def point(self) -> Array: ...
    @property
    def value(self) -> float: ...
    @property
    def defined(self) -> bool: ...


Point = TypeVar("Point", bound=Evaluated)
Finding = tuple[Status, str]
_SADDLE = "the gradient vanishes, but there are lower points next to this one"


class Step(NamedTuple):
    """The move to the minimum of a method's model, and how far from done that shows it to be.

    Attributes:
        decrement: Minus the objective's slope along the whole move.
        noise: A change of the objective that may be rounding error.
        excess: What is left to gain, as a multiple of what the method aims to leave.
        tolerable: Whether it is little enough to stop at, should no more be gained.
        shrink: The share of the excess that the move should leave, or 0 if the model is exact.
    """

    move: Array
    decrement: float = 0.0
    noise: float = 0.0
    excess: float = math.inf
    tolerable: bool = False
    shrink: float = 1.0


class Examined(NamedTuple, Generic[Point]):
    """What a point is, unless there is a lower one to go on from."""

    status: Status = Status.NOT_A_MINIMUM
    reason: str = _SADDLE
    lower: Point | None = None


class Method(ABC, Generic[Point]):
    """One run's choice of steps.

    Attributes:
        safeguarded: Whether it may leave a saddle by a probe, or must report it.
        attained: Whether the objective is known to reach any lower bound that it has.
        shortest_probe: As a share of a doubtful direction.
    """

    safeguarded = True
    attained = False
    shortest_probe = 1e-9

    @abstractmethod
    def propose(self, here: Point, last: bool) -> tuple[Point, Step]:
        """The point with whatever more was learnt of it, and the step. ``last`` says that no other
        will follow, so the step must be measured even if that is costly."""

    def trial(self, here: Point, step: Step, length: float) -> tuple[float, float, Point]:
        """The value, the slope and the point, at a length along a step."""
        raise NotImplementedError

    def search(self, here: Point, step: Step) -> tuple[float, Point] | None:
        """The length at which the step lowers the objective enough, and the point there."""
        if not step.decrement > 0:
            return None
        return backtrack(partial(self.trial, here, step), here.value, -step.decrement, step.noise)

    def advance(self, here: Point, step: Step) -> Point | None:
        """The next point, or ``None`` if there is no way on."""
        found = self.search(here, step)
        return found[1] if found else None

    def cost(self, here: Point, there: Point) -> int:
        """How many steps lie between two points that follow each other."""
        return 1

    def record(self, here: Point, steps: int) -> None:
        """Note a point on the way."""

    def reconsider(self, here: Point, step: Step) -> Point | None:
        """Where to look again, if the model may be wrong that nothing is left."""
        return None

    def endless(self, here: Point, heading: Array, status: Status | None) -> str | None:
        """Why there is no minimum, if that shows. ``status`` is how the run is about to end."""
        return None

    def doubts(self, here: Point, step: Step) -> Iterable[tuple[Array, bool]]:
        """The directions in which the model does not rule out lower points, each as long as the
        parameters are large, and whether it is flat."""
        return ()

    def probe(self, here: Point, move: Array, flat: bool) -> tuple[Point, float]:
        """A point along a doubtful direction, and the rounding error of the change of value."""
        raise NotImplementedError

    def conclude(self, here: Point, step: Step, level: bool) -> Examined[Point]:
        """What a point with nothing lower next to it is. ``level`` says that a probe never rose."""
        return Examined(Status.CONVERGED, MINIMUM)

    def finish(self, here: Point, step: Step) -> tuple[Array, float] | None:
        """The point and the value after a last, unchecked step, if that is worth taking."""
        return here.point + step.move, here.value - step.decrement / 2
