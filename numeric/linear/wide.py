"""Ridge fits with too many columns for a Hessian: Newton steps by conjugate gradients."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from numeric.linear import separation
from numeric.linear.newton import QUICK
from numeric.linear.problem import Problem
from numeric.linear.products import hessian_times, iterates, levelled, scaled
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress

_PRODUCTS = 1000  # for one step
_FEW_PRODUCTS = 20  # over more, the running gradient may drift from the true one
_MINIMUM = "the gradient vanishes and the penalty makes the objective strongly convex"
_SADDLE = "the gradient vanishes, but with so many columns a saddle is not ruled out"


class ConjugateNewton:
    """Minimises problems that have an L2 penalty, in memory proportional to their columns.

    Attributes:
        budget: How many more products with the Hessian all its runs may take.
    """

    def __init__(self, budget: float, progress: Progress) -> None:
        self.budget, self._progress = budget, progress

    def run(self, problem: Problem, start: Array) -> Ending:
        """Minimise from ``start``."""
        problem, means, variances = levelled(problem)
        # Columns of like size are scaled alike, which keeps the steps within the span of the rows.
        usual = float(np.median(variances)) or 1.0
        squares = usual * 16.0 ** np.round(np.log2(np.maximum(variances / usual, 1e-300)) / 4)
        squares[problem.rows.width :] = 1
        ending = self._descend(problem, problem.locate(start), means, squares)
        return ending._replace(point=problem.coefficients(ending.point))

    def _descend(
        self, problem: Problem, point: Array, means: Array | None, squares: Array
    ) -> Ending:
        rows = problem.rows
        ridge = np.where(np.arange(problem.size) < rows.width, problem.l2, 0.0)
        here = problem.expand(point)
        if not np.isfinite(here.gradient).all():
            return Ending(point, here.value, Status.DIVERGED, "the loss overflowed")
        if separation.can_fade(problem.loss) and separation.runs_away(problem, point, point, 0.0):
            return Ending(point, here.value, Status.UNBOUNDED, separation.REASON)
        tolerance = problem.tolerance * (1e-6 if rows.entries < QUICK else 1)
        accuracy = 1e-14 if problem.quadratic else 1e-2
        for steps in range(problem.max_steps):
            least = 1e-9 * (here.curvature or problem.l2)
            times = partial(hessian_times, problem, here.point, least)
            diagonal = (here.curvature + least) * squares + ridge
            dispersion, floor, noise = problem.scales(here, diagonal, least)
            # The penalty bounds the curvature from below, so these bound what is left undone.
            bounds = 1 / np.where(ridge > 0, ridge, diagonal)
            rough = accuracy**2 * float(here.gradient @ (bounds * here.gradient))
            tries = iterates(times, partial(scaled, diagonal, means), here.gradient)
            for products, (step, left) in enumerate(tries):
                # The goal follows the objective down, which may be by many orders in one step.
                value = here.value + float((here.gradient + left) @ step) / 2
                goal = tolerance * min(dispersion, 10 * abs(value)) + floor
                settled = products and left @ (bounds * left) <= max(goal / 2, rough)
                if settled or products >= min(_PRODUCTS, self.budget):
                    break
            self.budget -= products
            decrement = -float(here.gradient @ step)
            last = decrement <= goal or (problem.quadratic and abs(value) > 1e-4 * decrement)
            if last and products > _FEW_PRODUCTS:
                left = times(step) + here.gradient
            if last and left @ (bounds * left) <= goal:
                if not problem.quadratic and separation.bottomless(problem, here):
                    return Ending(here.point, value, Status.UNBOUNDED, separation.BOTTOMLESS, steps)
                if here.concave and not problem.loss.convex:
                    return Ending(here.point, here.value, Status.STALLED, _SADDLE, steps)
                return Ending(here.point + step, value, Status.CONVERGED, _MINIMUM, steps)
            found = backtrack(
                partial(problem.trial, here.point, step, None), here.value, -decrement, noise
            )
            if found is None or self.budget <= 0 or (products == _PRODUCTS and steps > 20):
                reason = "conjugate gradients make no progress: scale the columns, or raise l2"
                return Ending(here.point, here.value, Status.STALLED, reason, steps)
            here = found[1]
            accuracy = min(accuracy, max(1e-8, math.sqrt(decrement / (dispersion or 1.0))))
            self._progress.advance(here.value)
        reason = f"{problem.max_steps} steps were not enough"
        return Ending(here.point, here.value, Status.STEP_LIMIT, reason, problem.max_steps)
