"""Ridge fits with too many columns for a Hessian: Newton steps by conjugate gradients."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from numeric.linear import separation
from numeric.linear.blocks import Block, Kernel
from numeric.linear.problem import Problem
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress

_PRODUCTS = 1000  # for one step


def _factors(kernel: Kernel, point: Array, least: float, block: Block) -> Array:
    return block.weighted(np.maximum(kernel(block.times(point), block.y)[2], least))


def _product(
    kernel: Kernel, point: Array, least: float, vector: Array, block: Block
) -> tuple[Array]:
    return (block.transposed(_factors(kernel, point, least, block) * block.times(vector)),)


def _diagonal(kernel: Kernel, point: Array, least: float, block: Block) -> tuple[Array]:
    return (block._replace(X=block.X**2).transposed(_factors(kernel, point, least, block)),)


def conjugate_newton(problem: Problem, point: Array, progress: Progress) -> Ending:
    """Minimise a problem that has an L2 penalty, in memory proportional to its columns."""
    rows, shape = problem.rows, (problem.size, problem.size)
    ridge = np.where(np.arange(problem.size) < rows.width, problem.l2, 0.0)
    here = problem.expand(point)
    if separation.can_fade(problem.loss) and separation.runs_away(problem, point, point, 0.0):
        return Ending(point, here.value, Status.UNBOUNDED, separation.REASON)
    accuracy = 1e-8 if problem.loss.quadratic else 1e-2
    for steps in range(problem.max_steps):
        least = 1e-9 * (here.curvature or problem.l2)
        state = (problem.kernel, here.point, least)
        diagonal = problem.outward(rows.total(partial(_diagonal, *state))[0]) + ridge

        def times(vector: Array, state: tuple = state) -> Array:
            return (
                problem.outward(rows.total(partial(_product, *state, vector))[0]) + ridge * vector
            )

        scaling = LinearOperator(shape, diagonal.__rtruediv__, dtype=float)
        hessian = LinearOperator(shape, times, dtype=float)
        step, short = cg(hessian, -here.gradient, rtol=accuracy, maxiter=_PRODUCTS, M=scaling)
        decrement = -float(here.gradient @ step)
        dispersion, floor, noise = problem.scales(here, diagonal, least)
        # The penalty bounds the curvature from below, so this bounds what the solve left undone.
        left = hessian @ step + here.gradient
        unseen = float(left @ (left / np.where(ridge > 0, ridge, diagonal)))
        if decrement + unseen <= 1e-4 * problem.tolerance * dispersion + floor:
            if here.concave and not problem.loss.convex:
                reason = "the gradient vanishes, but with so many columns a saddle is not ruled out"
                return Ending(here.point, here.value, Status.STALLED, reason, steps)
            reason = "the gradient vanishes and the penalty makes the objective strongly convex"
            return Ending(here.point + step, here.value, Status.CONVERGED, reason, steps)
        found = backtrack(
            partial(problem.trial, here.point, step, False), here.value, -decrement, noise
        )
        if found is None or (short and steps > 20):
            reason = "conjugate gradients make no progress: scale the columns, or raise l2"
            return Ending(here.point, here.value, Status.STALLED, reason, steps)
        here = found[1]
        accuracy = min(accuracy, max(1e-8, math.sqrt(decrement / (dispersion or 1.0))))
        progress.advance(here.value)
    reason = f"{problem.max_steps} steps were not enough"
    return Ending(here.point, here.value, Status.STEP_LIMIT, reason, problem.max_steps)
