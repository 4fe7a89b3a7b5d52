"""How a solver ends, and the record of the way there."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
EPSILON = float(np.finfo(float).eps)
MINIMUM = "the gradient vanishes and the curvature is positive"
HUGE = 1e100  # an objective that grows or falls by this factor has no bound


class Status(StrEnum):
    """Why a solver stopped. Only ``converged`` is truthy."""

    CONVERGED = "converged"
    STEP_LIMIT = "step limit"
    DIVERGED = "diverged"
    UNBOUNDED = "unbounded"
    STALLED = "stalled"
    NOT_A_MINIMUM = "not a minimum"
    BOUNDARY = "boundary"

    def __bool__(self) -> bool:
        return self is Status.CONVERGED


class ConvergenceWarning(RuntimeWarning):
    """A solver stopped at a point that it could not show to be a solution."""


class Ending(NamedTuple):
    """Where a run stopped, and why."""

    point: Array
    value: float
    status: Status
    reason: str
    steps: int = 0

    def announce(self, solver: str) -> None:
        """Warn the caller of the public function ``solver``, unless the run converged."""
        if not self.status:
            message = f"{solver} did not converge ({self.status}): {self.reason}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outcome:
    """What every solver's result has.

    Attributes:
        status: Why the solver stopped.
        reason: The same, in a sentence.
    """

    status: Status
    reason: str

    @property
    def converged(self) -> bool:
        """Whether the point was shown to be a minimum."""
        return bool(self.status)


class Visit(NamedTuple):
    """A point on the way, the steps taken so far, the objective and the length of its gradient."""

    steps: int
    point: Array
    value: float
    slope: float


@dataclass(frozen=True, eq=False)
class Trace:
    """The points that a solver visited, from the start on.

    Attributes:
        names: One name for each column of ``points``.
        steps: How many steps had been taken at each point.
        points: One row for each point.
        values: The objective at each point.
        gradient_norms: The length of the gradient at each point.
    """

    names: tuple[str, ...]
    steps: Array
    points: Array
    values: Array
    gradient_norms: Array

    @classmethod
    def of(cls, names: tuple[str, ...], visits: list[Visit]) -> Trace:
        return cls(names, *map(np.array, zip(*visits, strict=True)))
