"""The working precision of python-flint, which is one setting for the whole process."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flint import ctx

_turn = threading.Lock()
# Not a reentrant lock, since a thread that works for the holder, in its context, shares its turn.
_HOLDING = ContextVar("holding_the_precision", default=False)


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Compute with this many bits. Other threads that need a precision wait for the block's end."""
    if _HOLDING.get():
        with ctx.workprec(bits):
            yield
        return
    with _turn, ctx.workprec(bits):
        token = _HOLDING.set(True)
        try:
            yield
        finally:
            _HOLDING.reset(token)


def _renew() -> None:
    """The thread that held the turn does not exist in a forked child."""
    global _turn
    _turn = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew)
