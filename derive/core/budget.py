"""Work is counted, not timed, so that one claim always gets one verdict."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

# A unit is about a microsecond.
WORK = 3_000_000
OUT_OF_WORK = "the proof search used up its work budget"


class GaveUp(Exception):
    """The prover cannot go on. The message says why, to the user."""


class OutOfWork(GaveUp):
    """The work budget is spent."""


class Refused(GaveUp):
    """A step of a proof is not an instance of its rule."""


class Budget:
    """The work that is left for one claim."""

    def __init__(self, work: int = WORK) -> None:
        self.left = work
        self.ran_out = False

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            self.ran_out = True
            raise OutOfWork(OUT_OF_WORK)

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Let a block use part of what is left. If it runs out, carry on after it."""
        held = int(self.left * (1 - fraction))
        self.left -= held
        try:
            with suppress(OutOfWork):
                yield
        finally:
            self.left += held


@contextmanager
def obstacles_ignored() -> Iterator[None]:
    """Carry on after a block that gives up, unless it is for want of work."""
    try:
        yield
    except OutOfWork:
        raise
    except GaveUp:
        pass
