"""Fits with too many columns for a Hessian: Newton's steps by conjugate gradients.

They need memory only in proportion to the columns and rows. With a lasso penalty the signs are held
fixed, which makes it linear, and a coefficient that a step would carry across zero stops there.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from numeric.linear import separation
from numeric.linear.blocks import Block, Kernel
from numeric.linear.conditioning import centred, moments
from numeric.linear.newton import QUICK
from numeric.linear.problem import Expansion, Problem
from numeric.linear.thresholds import proximal_map
from numeric.solvers.driver import descend
from numeric.solvers.method import Examined, Method, Step
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress

Operator = Callable[[Array], Array]
_PRODUCTS = 1000  # for one step of a ridge fit
_FEW_PRODUCTS = 20  # over more, the running gradient may drift from the true one
_ROUNDS, _ROUND_PRODUCTS = 4, 100  # for one step of a lasso fit, and for each of its rounds
_SADDLE = "the gradient vanishes, but with so many columns a saddle is not ruled out"


class _Curvatures:
    """The rows' weighted curvatures at a point, kept for the blocks that are in memory."""

    def __init__(self, kernel: Kernel, point: Array, least: float) -> None:
        self._kernel, self._point, self._least = kernel, point, least
        self._kept: dict[object, Array] = {}

    def product(self, vector: Array, block: Block) -> tuple[Array]:
        factors = self._kept.get(block.place)
        if factors is None:
            curvatures = self._kernel(block.predict(self._point), block.y)[2]
            factors = block.weighted(np.maximum(curvatures, self._least))
            if block.place is not None:
                self._kept[block.place] = factors
        return (block.normal_product(factors, vector),)


def _hessian(problem: Problem, point: Array, least: float) -> Operator:
    """Products with the Hessian at ``point``, with no row's curvature below ``least``."""
    # Predictions from zero cost nothing, and a quadratic loss curves alike everywhere.
    curvatures = _Curvatures(problem.kernel, 0 * point if problem.quadratic else point, least)

    def times(vector: Array) -> Array:
        (sums,) = problem.rows.total(partial(curvatures.product, vector), once=True)
        return problem.outward(sums) + problem.ridge(vector)

    return times


def _iterates(
    times: Operator, diagonal: Array, means: Array | None, gradient: Array
) -> Iterator[tuple[Array, Array]]:
    """Each step from zero on, and the gradient after it. The preconditioner would be exact if the
    centred columns were uncorrelated."""
    step, left, direction, previous = 0 * gradient, gradient, 0 * gradient, 1.0
    while True:
        yield step, left
        if means is None:
            pull = left / diagonal
        else:
            pull = (left - left[-1] * means) / diagonal
            pull[-1] -= pull @ means
        if not (size := float(left @ pull)) > 0:
            return
        direction, previous = size / previous * direction - pull, size
        change = times(direction)
        length = size / (direction @ change)
        step, left = step + length * direction, left + length * change


class _Conjugate(Method[Expansion]):
    """One run, on the problem centred if it needs to be."""

    def __init__(self, problem: Problem) -> None:
        means, variances = moments(problem.rows)
        if not (means**2 <= variances).all():
            problem = centred(problem)
        if problem.rows.centre is not None:
            means = means - problem.rows.centre
        intercept = problem.rows.intercept
        self._problem, self._means = problem, np.append(means, 0.0) if intercept else None
        self._variances = np.append(variances, [1.0] * intercept)

    def run(self, here: Expansion, progress: Progress) -> Ending:
        """Minimise from a point of the problem on the user's own columns."""
        problem = self._problem
        if problem.rows.centre is not None:
            here = problem.expand(problem.locate(here.point))
        ending = descend(self, here, problem.max_steps, progress)
        return ending._replace(point=problem.coefficients(ending.point))

    def endless(self, here: Expansion, heading: Array, status: Status | None) -> str | None:
        problem = self._problem
        if status is None or (status and problem.quadratic):
            return None
        if separation.bottomless(problem, here):
            return separation.BOTTOMLESS
        fades = separation.can_fade(problem.loss)
        runs = fades and separation.runs_away(problem, here.point, heading, 0.0)
        return separation.REASON if runs else None


class ConjugateRidge(_Conjugate):
    """For an L2 penalty alone, which bounds the curvature from below and so what is left undone.

    Attributes:
        budget: How many more products with the Hessian it may take.
    """

    def __init__(self, problem: Problem, budget: float) -> None:
        super().__init__(problem)
        rows, self.budget = problem.rows, budget
        # Columns of like size are scaled alike, which keeps the steps within the span of the rows.
        usual = float(np.median(self._variances)) or 1.0
        sizes = np.log2(np.maximum(self._variances / usual, 1e-300))
        self._squares = usual * 16.0 ** np.round(sizes / 4)
        self._squares[rows.width :] = 1
        self._ridge = np.where(np.arange(problem.size) < rows.width, problem.l2, 0.0)
        self._tolerance = problem.tolerance * (1e-6 if rows.entries < QUICK else 1)
        self._accuracy, self._exhausted = 1e-14 if problem.quadratic else 1e-2, 0

    def propose(self, here: Expansion, last: bool) -> tuple[Expansion, Step]:
        problem, gradient = self._problem, here.gradient
        if self.budget <= 0 or self._exhausted > 20:
            return here, Step(0 * gradient)
        least = 1e-9 * (here.curvature or problem.l2)
        times = _hessian(problem, here.point, least)
        diagonal = (here.curvature + least) * self._squares + self._ridge
        dispersion, floor, noise = problem.scales(here, diagonal, least)
        bounds = 1 / np.where(self._ridge > 0, self._ridge, diagonal)
        rough = self._accuracy**2 * float(gradient @ (bounds * gradient))
        for products, (move, left) in enumerate(_iterates(times, diagonal, self._means, gradient)):
            # The goal follows the objective down, which may be by many orders in one step.
            value = here.value + float((gradient + left) @ move) / 2
            goal = self._tolerance * min(dispersion, 10 * abs(value)) + floor or 1e-300
            settled = products and left @ (bounds * left) <= max(goal / 2, rough)
            if settled or products >= min(_PRODUCTS, self.budget):
                break
        self.budget -= products
        self._exhausted += products == _PRODUCTS
        decrement = -float(gradient @ move)
        self._accuracy = min(self._accuracy, math.sqrt(max(1e-16, decrement / (dispersion or 1))))
        exact = problem.quadratic and abs(value) > 1e-4 * decrement and not last
        if (exact or decrement <= goal) and products > _FEW_PRODUCTS:
            left = times(move) + gradient
        undone = float(left @ (bounds * left)) / goal
        shrink = 0.0 if exact and undone <= 1 else 1.0
        return here, Step(move, decrement, noise, max(decrement / goal, undone), shrink=shrink)

    def trial(self, here: Expansion, step: Step, length: float) -> tuple[float, float, Expansion]:
        there = self._problem.expand(here.point + length * step.move)
        return there.value, float(there.gradient @ step.move), there

    def conclude(self, here: Expansion, step: Step, level: bool) -> Examined[Expansion]:
        if here.concave and not self._problem.loss.convex:
            return Examined(Status.STALLED, _SADDLE)
        reason = "the gradient vanishes and the penalty makes the objective strongly convex"
        return Examined(Status.CONVERGED, reason)


class ConjugateLasso(_Conjugate):
    """For a convex problem with an L1 penalty."""

    _damping = 0.1

    def propose(self, here: Expansion, last: bool) -> tuple[Expansion, Step]:
        problem, width = self._problem, self._problem.rows.width
        # The signs that the slopes have or are about to take, and the shortest subgradient.
        self._signs = signs = np.sign(here.point)
        signs[width:] = 0
        pull = here.gradient + problem.l1 * signs
        (zeros,) = (here.point[:width] == 0).nonzero()
        pull[zeros] = proximal_map("l1")(pull[zeros], problem.l1)
        signs[zeros] = -np.sign(pull[zeros])
        # By convexity, a pull that is a small share of the penalty can gain only that share of it.
        # The rows' own pulls on a column bound what can be resolved, and what is small.
        usual = np.sqrt(self._variances * here.squares)
        share = float(np.nanmax(np.abs(pull) / np.clip(problem.l1, 1e-4 * usual, usual)))
        excess = share / (10 * problem.tolerance + 1e-10)
        if excess <= 1 or last:
            return here, Step(0 * pull, excess=excess)
        diagonal = here.curvature * self._variances + problem.l2
        move = self._move(here, pull, np.where(diagonal > 0, diagonal, 1.0), share)
        return here, Step(move, -float(pull @ move), problem.scales(here, diagonal, 0.0)[2], excess)

    def _move(self, here: Expansion, pull: Array, diagonal: Array, share: float) -> Array:
        """Newton's step in the coefficients that are free, more exact as the pulls' share falls."""
        problem, whole = self._problem, 0 * pull
        free = self._signs != 0
        free[problem.rows.width :] = True
        used: Any = slice(None)
        if problem.rows.sparse:
            (used,) = free.nonzero()
            problem = replace(problem, rows=problem.rows.narrowed(used[used < problem.rows.width]))
        point, signs, pull, diagonal, free = (
            vector[used] for vector in (here.point, self._signs, pull, diagonal, free)
        )
        hessian = _hessian(problem, point, 0.0)

        def times(vector: Array) -> Array:
            return free * hessian(vector) + self._damping * diagonal * vector

        enough = min(1e-2, share) * (pull @ (pull / diagonal))
        move, left = 0 * pull, pull
        for _ in range(_ROUNDS):
            means = None if self._means is None else self._means[used] * free
            tries = islice(_iterates(times, diagonal, means, free * left), _ROUND_PRODUCTS)
            for more, rest in tries:  # noqa: B007
                if rest @ (rest / diagonal) <= enough:
                    break
            if move.any() and not pull @ (move + more) < 0:
                break
            move = move + more
            crossing = (point + move) * signs < 0
            if not crossing.any():
                break
            # The others were counting on these to move, so they step again without them.
            free &= ~crossing
            move[crossing] = -point[crossing]
            left = pull + times(move)
        whole[used] = move
        return whole

    def trial(self, here: Expansion, step: Step, length: float) -> tuple[float, float, Expansion]:
        point = here.point + length * step.move
        point[point * self._signs < 0] = 0
        there = self._problem.expand(point)
        slope = (there.gradient + self._problem.l1 * self._signs) @ (point - here.point) / length
        return there.value, float(slope), there

    def advance(self, here: Expansion, step: Step) -> Expansion | None:
        found = self.search(here, step)
        if found is None and self._damping > 1e3:
            return None
        length, there = found or (0.0, here)
        self._damping *= 0.2 if length == 1 else 10
        return there

    def conclude(self, here: Expansion, step: Step, level: bool) -> Examined[Expansion]:
        if here.concave:
            return Examined(Status.STALLED, _SADDLE)
        return Examined(Status.CONVERGED, "every column's pull is balanced by the penalty")
