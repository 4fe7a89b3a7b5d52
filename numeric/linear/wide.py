"""Ridge fits with too many columns for a Hessian: Newton steps by conjugate gradients."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from numeric.linear import separation
from numeric.linear.blocks import Block
from numeric.linear.problem import Expansion, Problem
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import EPSILON, Array, Ending, Status
from numeric.solvers.progress import Progress
from numeric.solvers.smoothing import piecewise_polynomial

if TYPE_CHECKING:
    from numeric.linear.blocks import Kernel

_PRODUCTS = 1000  # for one step


def _factors(kernel: Kernel, point: Array, least: float, block: Block) -> Array:
    return block.weighted(np.maximum(block.terms(kernel, point)[2], least))


def _product(
    kernel: Kernel, point: Array, least: float, vector: Array, block: Block
) -> tuple[Array]:
    return (block.transposed(_factors(kernel, point, least, block) * block.times(vector)),)


def _diagonal(kernel: Kernel, point: Array, least: float, block: Block) -> tuple[Array]:
    return (block._replace(X=block.X**2).transposed(_factors(kernel, point, least, block)),)


def _trial(
    problem: Problem, point: Array, step: Array, length: float
) -> tuple[float, float, Expansion]:
    there = problem.expand(point + length * step)
    return there.value, float(there.gradient @ step), there


def conjugate_newton(problem: Problem, point: Array, progress: Progress) -> Ending:
    """Minimise a problem that has an L2 penalty, in memory proportional to its columns."""
    rows, shape = problem.rows, (problem.size, problem.size)
    ridge = np.where(np.arange(problem.size) < rows.width, problem.l2, 0.0)
    here = problem.expand(point)
    fades = not piecewise_polynomial(problem.loss.expr, [problem.loss.z])
    if fades and separation.runs_away(problem, point, point, 0.0):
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
        dispersion = here.squares / (here.curvature + least)
        size = float(diagonal @ here.point**2) + abs(here.value)
        # The penalty bounds the curvature from below, so this bounds what the solve left undone.
        left = hessian @ step + here.gradient
        unseen = float(left @ (left / np.where(ridge > 0, ridge, diagonal)))
        if decrement + unseen <= problem.tolerance * dispersion + (8 * EPSILON) ** 2 * size:
            if here.concave and not problem.loss.convex:
                reason = "the gradient vanishes, but with so many columns a saddle is not ruled out"
                return Ending(here.point, here.value, Status.STALLED, reason, steps)
            reason = "the gradient vanishes and the penalty makes the objective strongly convex"
            return Ending(here.point + step, here.value, Status.CONVERGED, reason, steps)
        noise = 64 * EPSILON * (abs(here.value) + math.sqrt(dispersion * size))
        found = backtrack(partial(_trial, problem, here.point, step), here.value, -decrement, noise)
        if found is None or (short and steps > 20):
            reason = "conjugate gradients make no progress: scale the columns, or raise l2"
            return Ending(here.point, here.value, Status.STALLED, reason, steps)
        here = found[1]
        accuracy = min(accuracy, max(1e-8, math.sqrt(decrement / (dispersion or 1.0))))
        progress.advance(here.value)
    reason = f"{problem.max_steps} steps were not enough"
    return Ending(here.point, here.value, Status.STEP_LIMIT, reason, problem.max_steps)
