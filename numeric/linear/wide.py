"""Ridge fits with many columns: Newton steps by conjugate gradients, or in the rows' own span."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import qr

from numeric.linear import separation
from numeric.linear.blocks import Block, Kernel
from numeric.linear.conditioning import centred, moments
from numeric.linear.newton import QUICK
from numeric.linear.problem import Problem
from numeric.linear.rows import DaskRows, Rows
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress

Factors = Callable[[Block], Array]
_PRODUCTS = 1000  # for one step
_FEW_PRODUCTS = 20  # over more, the running gradient may drift from the true one
_DENSE = 1 << 26  # entries up to which a sparse design may be made dense: 0.5 GB
_MINIMUM = "the gradient vanishes and the penalty makes the objective strongly convex"
_SADDLE = "the gradient vanishes, but with so many columns a saddle is not ruled out"


class RowSpace:
    """Ridge slopes lie in the span of the centred rows, so a fit needs only that many columns.

    Attributes:
        problem: The same problem on an orthonormal basis of that span.
    """

    def __init__(self, problem: Problem) -> None:
        rows = problem.rows
        X = rows.whole()
        X = X if isinstance(X, np.ndarray) else X.toarray()
        self._centre = np.average(X, 0, rows.weights) * rows.intercept
        # With the largest columns first, rounding errs in proportion to each column's own size.
        order = np.argsort(-np.ptp(X, axis=0) if rows.intercept else -np.abs(X).max(axis=0))
        X = X.take(order, 1)
        X -= self._centre[order]
        basis, triangle = qr(X.T, overwrite_a=True, mode="economic", check_finite=False)
        self._basis = basis[np.argsort(order)]
        reduced = Rows(triangle.T, rows.y, rows.weights, rows.intercept, rows.mass)
        self.problem = replace(problem, rows=reduced)

    @staticmethod
    def suits(rows: Rows) -> bool:
        fits = isinstance(rows.X, np.ndarray) or len(rows) * rows.width <= _DENSE
        return len(rows) < rows.width and fits and not isinstance(rows, DaskRows)

    def locate(self, coefficients: Array) -> Array:
        slopes, intercept = np.split(coefficients, [len(self._basis)])
        return np.append(slopes @ self._basis, intercept + self._centre @ slopes)

    def coefficients(self, point: Array) -> Array:
        slopes = self._basis @ point[: self._basis.shape[1]]
        return np.append(slopes, point[self._basis.shape[1] :] - self._centre @ slopes)


def _factors(kernel: Kernel, point: Array, least: float, block: Block) -> Array:
    return block.weighted(np.maximum(kernel(block.times(point), block.y)[2], least))


def _product(factors: Factors, vector: Array, block: Block) -> tuple[Array]:
    return (block.normal_product(factors(block), vector),)


def _times(problem: Problem, factors: Factors, vector: Array) -> Array:
    """The Hessian times ``vector``."""
    (sums,) = problem.rows.total(partial(_product, factors, vector), once=True)
    return problem.outward(sums) + problem.ridge(vector)


def _scaled(diagonal: Array, means: Array | None, gradient: Array) -> Array:
    """The step that would be exact if the centred columns were uncorrelated."""
    if means is None:
        return gradient / diagonal
    step = (gradient - gradient[-1] * means) / diagonal
    step[-1] -= step @ means
    return step


class ConjugateNewton:
    """Minimises problems that have an L2 penalty, in memory proportional to their columns.

    Attributes:
        budget: How many more products with the Hessian all its runs may take.
    """

    def __init__(self, budget: float, progress: Progress) -> None:
        self.budget, self._progress = budget, progress

    def run(self, problem: Problem, start: Array) -> Ending:
        """Minimise from ``start``."""
        means, variances = moments(problem.rows)
        if not (means**2 <= variances).all():
            problem = centred(problem)
        if problem.rows.centre is not None:
            means = means - problem.rows.centre
        # Columns of like size are scaled alike, which keeps the steps within the span of the rows.
        usual = float(np.median(variances)) or 1.0
        squares = usual * 16.0 ** np.round(np.log2(np.maximum(variances / usual, 1e-300)) / 4)
        ending = self._descend(problem, problem.locate(start), means, squares)
        return ending._replace(point=problem.coefficients(ending.point))

    def _descend(self, problem: Problem, point: Array, means: Array, squares: Array) -> Ending:
        rows = problem.rows
        ridge = np.where(np.arange(problem.size) < rows.width, problem.l2, 0.0)
        here = problem.expand(point)
        if not np.isfinite(here.gradient).all():
            return Ending(point, here.value, Status.DIVERGED, "the loss overflowed")
        if separation.can_fade(problem.loss) and separation.runs_away(problem, point, point, 0.0):
            return Ending(point, here.value, Status.UNBOUNDED, separation.REASON)
        squares = np.append(squares, [1.0] * rows.intercept)
        offsets = np.append(means, 0.0) if rows.intercept else None
        tolerance = problem.tolerance * (1e-6 if rows.entries < QUICK else 1)
        accuracy = 1e-14 if problem.quadratic else 1e-2
        for steps in range(problem.max_steps):
            least = 1e-9 * (here.curvature or problem.l2)
            # Predictions from zero cost nothing, and a quadratic loss curves alike everywhere.
            about = 0 * point if problem.quadratic else here.point
            times = partial(_times, problem, partial(_factors, problem.kernel, about, least))
            diagonal = (here.curvature + least) * squares + ridge
            dispersion, floor, noise = problem.scales(here, diagonal, least)
            # The penalty bounds the curvature from below, so these bound what is left undone.
            bounds = 1 / np.where(ridge > 0, ridge, diagonal)
            rough = accuracy**2 * float(here.gradient @ (bounds * here.gradient))
            iterates = _iterates(times, partial(_scaled, diagonal, offsets), here.gradient)
            for products, (step, left) in enumerate(iterates):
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


def _iterates(
    times: Callable[[Array], Array], scaled: Callable[[Array], Array], gradient: Array
) -> Iterator[tuple[Array, Array]]:
    """Preconditioned conjugate gradients: each step from zero on, and the gradient after it."""
    step, left, direction, previous = 0 * gradient, gradient, 0 * gradient, 1.0
    yield step, left
    while (size := float(left @ (pull := scaled(left)))) > 0:
        direction, previous = size / previous * direction - pull, size
        change = times(direction)
        length = size / (direction @ change)
        step, left = step + length * direction, left + length * change
        yield step, left
