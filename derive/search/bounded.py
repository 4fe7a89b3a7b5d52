"""Ask SymPy for a candidate, and stop it after a counted amount of work."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TypeVar

from derive.kernel.analysis.cases import Case

Result = TypeVar("Result")
# Each counted event is a call or a return, and takes about as long as a unit of the budget.
_MOST_EVENTS = 1_200_000


class _Stopped(BaseException):
    """Not an ``Exception``, which SymPy would catch in order to try something else."""


def bounded(ask: Callable[[], Result], case: Case) -> Result | None:
    """The answer, or ``None`` if SymPy fails or works for too long."""
    events, previous = 0, sys.getprofile()

    def count(frame: object, event: str, argument: object) -> None:
        nonlocal events
        events += 1
        if events > _MOST_EVENTS:
            raise _Stopped

    try:
        sys.setprofile(count)
        answer = ask()
    except (_Stopped, Exception):  # SymPy reports failure by errors of every type.
        answer = None
    finally:
        sys.setprofile(previous if callable(previous) else None)
    # A flat charge, because the count depends on what SymPy has cached.
    case.context.spend(_MOST_EVENTS // (2 if answer is None else 20))
    return answer
