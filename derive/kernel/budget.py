"""Work is counted, not timed, so that one claim always gets one verdict."""

from __future__ import annotations

# A unit is about a microsecond.
WORK = 4_000_000


class GaveUp(Exception):
    """The prover cannot go on. The message says why, to the user."""


class OutOfWork(GaveUp):
    """The work budget is spent."""


class Budget:
    """The work that is left for one claim."""

    def __init__(self, work: int = WORK) -> None:
        self.left = work

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise OutOfWork("the proof search used up its work budget")
