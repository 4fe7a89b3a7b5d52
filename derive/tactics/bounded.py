"""Stop SymPy after a counted amount of work.

The count is taken by a profile hook, in a thread of its own, so that the caller's profiler,
debugger and depth of recursion play no part. What SymPy may remember from an earlier question
is left out of the count, whether it is remembered or not, and so is an import.
"""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from functools import cache
from inspect import CO_GENERATOR
from threading import Event, Thread
from types import FrameType
from typing import TypeVar

from derive.core.budget import Budget, GaveUp

Result = TypeVar("Result")
# An event takes about as long as a unit of the budget.
MOST_EVENTS = 1_200_000
_EVENTS_PER_CALL = 7
# One remembered step, such as an expansion, can be endless. So all calls together have a limit too.
_ALL_CALLS_PER_EVENT = 1.5

# Whether these run, or what they run, depends on what is cached and on which objects are shared.
_COMPARING = frozenset({"__hash__", "__eq__", "__ne__", "compare", "_hashable_content"})
_FILLED_ON_FIRST_USE = frozenset(
    {"_symbols", "special_function_rule", "BesselTable.__init__", "_create_lookup_table"}
)
_UNSTEADY_FILES = re.compile(
    r"sympy/core/(cache|assumptions|intfunc|parameters)\.py|sympy/multipledispatch/|/mpmath/"
    r"|/functools\.py|<frozen abc>"
)
_PACKAGE = __file__.replace("\\", "/").rpartition("tactics/")[0]
_COUNTED = (_PACKAGE + "search/", _PACKAGE + "tactics/totals/proposals/")
_IMPORT = "<frozen importlib"

_INTERRUPTED: ContextVar[Event] = ContextVar("interrupted")


class _Stopped(BaseException):
    """Not an ``Exception``, which SymPy would catch in order to try something else."""


class _Meter:
    """A profile hook that counts calls."""

    def __init__(self, most: int, interrupted: Event) -> None:
        self.steady_left = most // _EVENTS_PER_CALL
        self.all_left = most * _ALL_CALLS_PER_EVENT
        self.interrupted = interrupted
        self.unsteady: FrameType | None = None
        self.importing: FrameType | None = None

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "return":
            if frame is self.unsteady:
                self.unsteady = None
            elif frame is self.importing:
                self.importing = None
        elif event == "call" and self.importing is None:
            code = frame.f_code
            if code.co_filename.startswith(_IMPORT):
                self.importing = frame
                return
            self.all_left -= 1
            if self.unsteady is None:
                named = code.co_name in _COMPARING or code.co_qualname in _FILLED_ON_FIRST_USE
                if named or _is_unsteady(code.co_filename):
                    self.unsteady = frame
                else:
                    self.steady_left -= 1
            spent = self.steady_left < 0 or self.all_left < 0 or self.interrupted.is_set()
            # Python ignores an exception in a generator that is being closed, and stops the count.
            if spent and not code.co_flags & CO_GENERATOR:
                raise _Stopped


@cache
def _is_unsteady(file: str) -> bool:
    path = file.replace("\\", "/")
    # The rest of this package keeps a budget of its own, and has its own caches.
    ours = path.startswith(_PACKAGE) and not path.startswith(_COUNTED)
    return ours or _UNSTEADY_FILES.search(path) is not None


def counted(ask: Callable[[], Result], most: int, budget: Budget | None = None) -> Result:
    """The answer, unless it takes more events than ``most``, which the budget then pays."""
    interrupted = _INTERRUPTED.get(None) or Event()
    answer: Future[Result] = Future()

    def work() -> None:
        _INTERRUPTED.set(interrupted)
        try:
            try:
                sys.setprofile(_Meter(most, interrupted))
                result = ask()
            finally:
                sys.setprofile(None)
        except BaseException as error:
            answer.set_exception(error)
        else:
            answer.set_result(result)

    worker = Thread(target=copy_context().run, args=(work,), daemon=True)
    try:
        worker.start()
        failure = answer.exception()
    except BaseException:  # Ctrl-C, which must not leave SymPy at work.
        interrupted.set()
        if worker.is_alive():
            worker.join()
        raise
    if failure is not None:
        _forget_unfinished_integrals()
    if isinstance(failure, _Stopped) and not interrupted.is_set():
        if budget:
            budget.spend(most // 2)
        raise GaveUp("the search for a closed form took too much work")
    return answer.result()


def _forget_unfinished_integrals() -> None:
    """SymPy marks the integrals that it is working on, and would refuse them from then on."""
    module = importlib.import_module("sympy.integrals.manualintegrate")
    for name in ("_integral_cache", "_parts_u_cache"):
        getattr(module, name, {}).clear()


def bounded(ask: Callable[[], Result], budget: Budget | None = None) -> Result | None:
    """SymPy's answer, or ``None`` if it fails or works for too long."""
    if budget:
        budget.spend(MOST_EVENTS // 20)
    try:
        return counted(ask, MOST_EVENTS, budget)
    except Exception:  # SymPy reports failure by errors of every type.
        return None
