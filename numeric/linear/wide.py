"""Ridge fits with too many columns for a Hessian: Newton steps by conjugate gradients."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from numeric.linear import separation
from numeric.linear.blocks import Block, Kernel
from numeric.linear.newton import QUICK
from numeric.linear.problem import Problem
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress

Factors = Callable[[Block], Array]
_PRODUCTS = 1000  # for one step
_FEW_PRODUCTS = 20  # over more, the running gradient may drift from the true one


def _factors(kernel: Kernel, point: Array, least: float, block: Block) -> Array:
    return block.weighted(np.maximum(kernel(block.times(point), block.y)[2], least))


def _product(factors: Factors, vector: Array, block: Block) -> tuple[Array]:
    return (block.normal_product(factors(block), vector),)


def _times(problem: Problem, factors: Factors, vector: Array) -> Array:
    """The Hessian times ``vector``."""
    (sums,) = problem.rows.total(partial(_product, factors, vector), once=True)
    return problem.outward(sums) + problem.ridge(vector)


def _solve(
    times: Callable[[Array], Array],
    scaled: Callable[[Array], Array],
    gradient: Array,
    enough: Callable[[Array], bool],
) -> tuple[Array, Array, int]:
    """Preconditioned conjugate gradients: a step, the gradient after it, and the products used."""
    step, left, direction, previous = 0 * gradient, gradient.copy(), 0 * gradient, 1.0
    for products in range(_PRODUCTS):
        pull = scaled(left)
        size = float(left @ pull)
        if not size > 0 or (products and enough(left)):
            return step, left, products
        direction, previous = size / previous * direction - pull, size
        change = times(direction)
        length = size / (direction @ change)
        step += length * direction
        left += length * change
    return step, left, _PRODUCTS


def _scaled(diagonal: Array, means: Array | None, gradient: Array) -> Array:
    """The step that would be exact if the centred columns were uncorrelated."""
    if means is None:
        return gradient / diagonal
    step = (gradient - gradient[-1] * means) / diagonal
    step[-1] -= step @ means
    return step


def _settled(weights: Array, limit: float, left: Array) -> bool:
    return float(left @ (weights * left)) <= limit


def conjugate_newton(
    problem: Problem, point: Array, means: Array, squares: Array, progress: Progress
) -> Ending:
    """Minimise a problem that has an L2 penalty, in memory proportional to its columns.

    ``means`` and ``squares`` are roughly the columns' means and variances, for scaling.
    """
    rows = problem.rows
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
    offsets = np.append(means, 0.0) if rows.intercept else None
    tolerance = problem.tolerance * (1e-6 if rows.entries < QUICK else 1)
    accuracy = 1e-14 if problem.quadratic else 1e-2
    for steps in range(problem.max_steps):
        least = 1e-9 * (here.curvature or problem.l2)
        # Predictions from zero cost nothing, and a quadratic loss curves alike everywhere.
        about = 0 * point if problem.quadratic else here.point
        factors = partial(_factors, problem.kernel, about, least)
        diagonal = (here.curvature + least) * squares + ridge
        times = partial(_times, problem, factors)
        dispersion, floor, noise = problem.scales(here, diagonal, least)
        goal = tolerance * dispersion + floor
        # The penalty bounds the curvature from below, so these bound what a solve leaves undone.
        bounds = 1 / np.where(ridge > 0, ridge, diagonal)
        limit = max(goal / 2, accuracy**2 * float(here.gradient @ (bounds * here.gradient)))
        scaled, enough = partial(_scaled, diagonal, offsets), partial(_settled, bounds, limit)
        step, left, products = _solve(times, scaled, here.gradient, enough)
        decrement = -float(here.gradient @ step)
        if products > _FEW_PRODUCTS and (decrement <= goal or problem.quadratic):
            left = times(step) + here.gradient
        unseen = float(left @ (bounds * left))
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
        if found is None or (products == _PRODUCTS and steps > 20):
            reason = "conjugate gradients make no progress: scale the columns, or raise l2"
            return Ending(here.point, here.value, Status.STALLED, reason, steps)
        here = found[1]
        accuracy = min(accuracy, max(1e-8, math.sqrt(decrement / (dispersion or 1.0))))
        progress.advance(here.value)
    reason = f"{problem.max_steps} steps were not enough"
    return Ending(here.point, here.value, Status.STEP_LIMIT, reason, problem.max_steps)
