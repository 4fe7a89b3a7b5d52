"""Ridge fits with too many columns for a Hessian: Newton steps by conjugate gradients."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from numeric.linear import separation
from numeric.linear.blocks import Block, Kernel
from numeric.linear.newton import QUICK
from numeric.linear.problem import Problem
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress

Factors = Callable[[Block], Array]
_PRODUCTS = 1000  # for one step


def _factors(kernel: Kernel, point: Array, least: float, block: Block) -> Array:
    return block.weighted(np.maximum(kernel(block.times(point), block.y)[2], least))


def _product(factors: Factors, vector: Array, block: Block) -> tuple[Array]:
    return (block.transposed(factors(block) * block.times(vector)),)


def _times(problem: Problem, factors: Factors, vector: Array) -> Array:
    """The Hessian times ``vector``."""
    (sums,) = problem.rows.total(partial(_product, factors, vector))
    return problem.outward(sums) + problem.ridge(vector)


def conjugate_newton(problem: Problem, point: Array, squares: Array, progress: Progress) -> Ending:
    """Minimise a problem that has an L2 penalty, in memory proportional to its columns.

    ``squares`` are roughly the mean squares of the columns, for scaling.
    """
    rows, shape = problem.rows, (problem.size, problem.size)
    ridge = np.where(np.arange(problem.size) < rows.width, problem.l2, 0.0)
    here = problem.expand(point)
    if not np.isfinite(here.gradient).all():
        return Ending(point, here.value, Status.DIVERGED, "the loss overflowed")
    if separation.can_fade(problem.loss) and separation.runs_away(problem, point, point, 0.0):
        return Ending(point, here.value, Status.UNBOUNDED, separation.REASON)
    # Columns of like size are scaled alike, which keeps the iteration within the span of the rows.
    usual = float(np.median(squares)) or 1.0
    squares = usual * 16.0 ** np.round(np.log2(np.maximum(squares / usual, 1e-300)) / 4)
    squares = np.append(squares, [1.0] * rows.intercept)
    tolerance = problem.tolerance * (1e-6 if rows.entries < QUICK else 1)
    accuracy = 0.3 * math.sqrt(tolerance) + 1e-14 if problem.quadratic else 1e-2
    for steps in range(problem.max_steps):
        least = 1e-9 * (here.curvature or problem.l2)
        # Predictions from zero cost nothing, and a quadratic loss curves alike everywhere.
        about = 0 * point if problem.quadratic else here.point
        factors = partial(_factors, problem.kernel, about, least)
        diagonal = (here.curvature + least) * squares + ridge
        times = partial(_times, problem, factors)
        scaling = LinearOperator(shape, diagonal.__rtruediv__, dtype=float)
        hessian = LinearOperator(shape, times, dtype=float)
        step, short = cg(hessian, -here.gradient, rtol=accuracy, maxiter=_PRODUCTS, M=scaling)
        decrement = -float(here.gradient @ step)
        dispersion, floor, noise = problem.scales(here, diagonal, least)
        # The penalty bounds the curvature from below, so this bounds what the solve left undone.
        goal = tolerance * dispersion + floor
        left = times(step) + here.gradient if decrement <= goal or problem.quadratic else step
        unseen = float(left @ (left / np.where(ridge > 0, ridge, diagonal)))
        if unseen <= goal and (decrement <= goal or problem.quadratic):
            if here.concave and not problem.loss.convex:
                reason = "the gradient vanishes, but with so many columns a saddle is not ruled out"
                return Ending(here.point, here.value, Status.STALLED, reason, steps)
            reason = "the gradient vanishes and the penalty makes the objective strongly convex"
            return Ending(
                here.point + step, here.value - decrement / 2, Status.CONVERGED, reason, steps
            )
        found = backtrack(
            partial(problem.trial, here.point, step, None), here.value, -decrement, noise
        )
        if found is None or (short and steps > 20):
            reason = "conjugate gradients make no progress: scale the columns, or raise l2"
            return Ending(here.point, here.value, Status.STALLED, reason, steps)
        here = found[1]
        accuracy = min(accuracy, max(1e-8, math.sqrt(decrement / (dispersion or 1.0))))
        progress.advance(here.value)
    reason = f"{problem.max_steps} steps were not enough"
    return Ending(here.point, here.value, Status.STEP_LIMIT, reason, problem.max_steps)
