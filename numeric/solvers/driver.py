"""The one loop behind every solver. A ``Method`` chooses the steps, and the ``Judge`` ends it."""

from __future__ import annotations

import numpy as np

from numeric.solvers.judgement import Judge
from numeric.solvers.method import Method, Point
from numeric.solvers.outcome import Ending, Status
from numeric.solvers.progress import Progress


def check_limits(tolerance: float, max_steps: int) -> None:
    """Refuse stopping rules that no run could follow."""
    if not 0 <= tolerance < 1:
        raise ValueError(f"tolerance must be at least 0 and below 1: got {tolerance}")
    if not isinstance(max_steps, int | np.integer) or max_steps < 0:
        raise ValueError(f"max_steps must be a whole number, zero or more: got {max_steps!r}")


def descend(method: Method[Point], here: Point, limit: float, progress: Progress) -> Ending:
    """Step from ``here`` until the judge says what was reached, or ``limit`` steps are taken."""
    judge, steps = Judge(method, here), 0
    finding = judge.undefined(here)
    while True:
        method.record(here, steps)
        progress.advance(here.value)
        if finding := finding or judge.overflow(here):
            break
        spent = steps >= limit
        here, step = method.propose(here, spent)
        settled, there = judge.settled(step, spent), None
        if not (settled or spent):
            if finding := judge.endless(here, step.move):
                break
            there = method.advance(here, step)
            if there is None:
                here, step = method.propose(here, True)
                settled = step.tolerable
        if settled:
            outcome = judge.examine(here, step)
            if outcome.lower is None:
                finding = outcome.status, outcome.reason
                last = method.finish(here, step) if outcome.status and not spent else None
                if last is not None:
                    return Ending(*last, *finding, steps + 1)
                break
            there = outcome.lower
        if spent:
            finding = judge.spent(here, steps)
            break
        if there is None:
            finding = judge.stalled(here, step)
            break
        steps += method.cost(here, there)
        if not there.defined:
            reason = f"step {steps} left the objective's domain, or overflowed"
            finding = Status.DIVERGED, judge.with_advice(reason)
            break
        here = there
    return Ending(here.point, here.value, *finding, steps)
