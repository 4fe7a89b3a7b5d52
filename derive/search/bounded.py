"""Stop SymPy after a counted amount of work."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import CO_GENERATOR
from types import FrameType
from typing import TypeVar

from derive.core.budget import GaveUp
from derive.tactics.analysis.cases import Case

Result = TypeVar("Result")
# An event is a call or a return, and takes about as long as a unit of the budget.
MOST_EVENTS = 1_200_000


class _Stopped(BaseException):
    """Not an ``Exception``, which SymPy would catch in order to try something else."""


@contextmanager
def counted(most: int, case: Case | None = None) -> Iterator[None]:
    """Give up after this many events, and charge them to the case's budget."""
    events, previous = 0, sys.getprofile()

    def count(frame: FrameType, event: str, argument: object) -> None:
        nonlocal events
        events += 1
        # Python ignores an exception in a generator that is being closed, and stops the count.
        if events > most and not frame.f_code.co_flags & CO_GENERATOR:
            raise _Stopped

    try:
        sys.setprofile(count)
        yield
    except _Stopped:
        if case:
            case.context.spend(most // 2)
        raise GaveUp("the search for a closed form took too much work") from None
    finally:
        sys.setprofile(previous if callable(previous) else None)


def bounded(ask: Callable[[], Result], case: Case | None = None) -> Result | None:
    """SymPy's answer, or ``None`` if it fails or works for too long."""
    if case:  # A flat charge, as the count depends on SymPy's cache.
        case.context.spend(MOST_EVENTS // 20)
    try:
        with counted(MOST_EVENTS, case):
            return ask()
    except Exception:  # SymPy reports failure by errors of every type.
        return None
