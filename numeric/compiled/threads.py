"""One pool of threads for row-wise work, which a forked process replaces with its own."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# Held while code is planned or compiled. A fork waits for it, so no child starts halfway through.
BUILDING = threading.RLock()


def worker_count() -> int:
    """The cores that this process may use, or ``OMP_NUM_THREADS`` if that is fewer."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """``work`` applied to each task, in order, by this thread and the pool's together."""
    if len(tasks) < 2:
        return list(map(work, tasks))
    results: dict[int, Result] = {}
    waiting: Iterator[int] = iter(range(len(tasks)))
    turn = threading.Lock()

    def serve() -> None:
        while True:
            with turn:
                position = next(waiting, None)
            if position is None:
                return
            results[position] = work(tasks[position])

    helpers = [_pool().submit(serve) for _ in range(min(worker_count(), len(tasks)) - 1)]
    try:
        serve()
    finally:
        waiting = iter(())
        # A helper that has not started may be queued behind this very thread.
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[position] for position in range(len(tasks))]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="numeric")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(
        before=BUILDING.acquire, after_in_parent=BUILDING.release, after_in_child=BUILDING.release
    )
