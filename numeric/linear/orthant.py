"""Lasso fits that use too many columns for a Hessian.

With the signs fixed the penalty is linear, so conjugate gradients give Newton's step. A coefficient
that the step would carry across zero stops there.
"""

from __future__ import annotations

from functools import partial
from itertools import islice

import numpy as np

from numeric.linear.problem import Expansion, Problem
from numeric.linear.products import hessian_times, iterates, levelled, scaled
from numeric.linear.thresholds import proximal_map
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress

_ROUNDS, _PRODUCTS = 4, 100  # for one step, and for each of its rounds
_MINIMUM = "every column's pull is balanced by the penalty"


def orthant_newton(problem: Problem, start: Array, progress: Progress) -> Ending:
    """Minimise a convex problem that has an L1 penalty, in memory proportional to its columns."""
    problem, means, variances = levelled(problem)
    here = problem.expand(problem.locate(start))
    status, reason = Status.STEP_LIMIT, f"{problem.max_steps} steps were not enough"
    damping, steps = 0.1, 0
    while steps < problem.max_steps:
        signs, pull = _pull(problem, here)
        # By convexity, a pull that is a small share of the penalty can gain only that share of it.
        # The rows' own pulls on a column bound what can be resolved, and what is small.
        usual = np.sqrt(variances * here.squares)
        excess = float(np.nanmax(np.abs(pull) / np.clip(problem.l1, 1e-4 * usual, usual)))
        if excess <= 10 * problem.tolerance + 1e-10 and not here.concave:
            status, reason = Status.CONVERGED, _MINIMUM
            break
        diagonal = here.curvature * variances + problem.l2
        step = _step(problem, here, pull, signs, means, diagonal, damping, excess)
        noise = problem.scales(here, diagonal, 0.0)[2]
        slope = float(pull @ step)
        trial = partial(_trial, problem, here.point, step, signs)
        found = backtrack(trial, here.value, slope, noise) if slope < 0 else None
        if found is None and damping > 1e3:
            status, reason = Status.STALLED, "conjugate gradients make no progress"
            break
        (length, here), steps = found or (0.0, here), steps + 1
        damping *= 0.2 if length == 1 else 10
        progress.advance(here.value)
    return Ending(problem.coefficients(here.point), here.value, status, reason, steps)


def _pull(problem: Problem, here: Expansion) -> tuple[Array, Array]:
    """The signs that the slopes have or are about to take, and the shortest subgradient."""
    width = problem.rows.width
    signs, pull = np.sign(here.point), here.gradient.copy()
    signs[width:] = 0
    (zeros,) = (here.point[:width] == 0).nonzero()
    pull += problem.l1 * signs
    pull[zeros] = proximal_map("l1")(pull[zeros], problem.l1)
    signs[zeros] = -np.sign(pull[zeros])
    return signs, pull


def _step(
    problem: Problem,
    here: Expansion,
    pull: Array,
    signs: Array,
    means: Array | None,
    diagonal: Array,
    damping: float,
    excess: float,
) -> Array:
    """Newton's step in the coefficients that are free, more exact as the ``excess`` falls."""
    free = signs != 0
    free[problem.rows.width :] = True
    diagonal = np.where(diagonal > 0, diagonal, 1.0)

    def times(vector: Array) -> Array:
        return free * hessian_times(problem, here.point, 0.0, vector) + damping * diagonal * vector

    enough = min(1e-2, excess) * (pull @ (pull / diagonal))
    step, left = 0 * pull, pull
    for _ in range(_ROUNDS):
        precondition = partial(scaled, diagonal, None if means is None else means * free)
        tries = islice(iterates(times, precondition, free * left), _PRODUCTS)
        for more, rest in tries:  # noqa: B007
            if rest @ (rest / diagonal) <= enough:
                break
        if step.any() and not pull @ (step + more) < 0:
            break
        step = step + more
        crossing = (here.point + step) * signs < 0
        if not crossing.any():
            break
        # The others were counting on these to move, so they step again without them.
        free &= ~crossing
        step[crossing] = -here.point[crossing]
        left = pull + times(step)
    return step


def _trial(
    problem: Problem, origin: Array, step: Array, signs: Array, length: float
) -> tuple[float, float, Expansion]:
    point = origin + length * step
    point[point * signs < 0] = 0
    there = problem.expand(point)
    slope = (there.gradient + problem.l1 * signs) @ (point - origin) / length
    return there.value, float(slope), there
