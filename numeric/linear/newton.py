"""Safeguarded proximal Newton steps, with the Hessian recomputed only when that pays.

A pass that forms the Hessian costs several that do not. Between exact Hessians the last one is
kept up to date from the gradients (BFGS), and it is replaced when the observed rate says that a new
one would save passes. A stale Hessian can certify the end only if no row has lost its curvature.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from numeric.linear import separation
from numeric.linear.blocks import softened_rows
from numeric.linear.lasso import lasso_step
from numeric.linear.problem import Expansion, Problem
from numeric.linear.rows import Rows
from numeric.solvers.curvature import Curvature
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import EPSILON, Array, Ending, Status
from numeric.solvers.progress import Progress
from numeric.solvers.smoothing import piecewise_polynomial

if TYPE_CHECKING:
    from numeric.linear.blocks import Kernel

# Below this many entries a pass costs its calls, not its arithmetic, so every Hessian is exact.
_CHEAP = 20_000
_MINIMUM = "the gradient vanishes and the curvature is positive"


class IllConditioned(Exception):
    """The Hessian cannot be trusted in these coordinates."""


class Newton:
    """One run, or several on problems that differ only in their penalties.

    Attributes:
        hessian: The working Hessian of the loss.
        anchor: The point at which it was last computed.
        source: The rows that it was computed from.
        original: The Hessians of the first points, against which fading curvature shows.
        concave: Whether a row of negative curvature has been met.
    """

    def __init__(self, problem: Problem, *, rough: bool = False) -> None:
        self.problem, self.rough = problem, rough
        self.hessian: Array | None = None
        self.anchor: Array | None = None
        self.source: Rows | None = None
        self.original: Array | float = 0.0
        self.concave = False
        self._damping = 0.0
        self._metric: Array | None = None
        self._patience = 1e9

    def successor(self, kernel: Kernel) -> Newton:
        """A run in the same coordinates, on another loss."""
        newton = Newton(replace(self.problem, kernel=kernel))
        newton._metric, newton.concave = self._metric, self.concave
        return newton

    def run(self, point: Array, progress: Progress) -> Ending:
        """Minimise from ``point``."""
        problem = self.problem
        here = self._accept(problem.expand(point, self.hessian is None))
        previous = math.inf
        for steps in range(problem.max_steps):
            if not math.isfinite(here.value + here.gradient.dot(here.gradient)):
                return self._failed(here, point, Status.DIVERGED, "the loss overflowed", steps)
            here, model = self._model(here)
            step = self._step(model, here)
            if step is None:
                reason = "the choice of nonzero coefficients did not settle"
                return Ending(here.point, here.value, Status.STALLED, reason, steps)
            decrement = -self._slope(here, here, step)
            dispersion = here.squares / (here.curvature + self._damping or math.inf)
            size = float(model.matrix.diagonal().dot(here.point * here.point))
            goal = problem.tolerance * dispersion + (8 * EPSILON) ** 2 * (size + abs(here.value))
            if self._solved_exactly(here, model, decrement):
                value = here.value + self._model_change(model, step, decrement)
                return Ending(here.point + step, value, Status.CONVERGED, _MINIMUM, steps + 1)
            if decrement <= goal:
                outcome = self._conclude(here, model, step)
                if isinstance(outcome, Ending):
                    return outcome._replace(steps=steps)
                here, previous = outcome, math.inf
                continue
            if self._softness(model) > self._patience and not self.rough:
                self._patience *= 1e3
                if self._runs_away(here, step, 0.0):
                    return Ending(
                        here.point, here.value, Status.UNBOUNDED, separation.REASON, steps
                    )
            rate = decrement / (dispersion or 1 if here.hessian is not None else previous)
            renew = self._pays(here, rate, goal / decrement)
            noise = 64 * EPSILON * (abs(here.value) + math.sqrt(dispersion * size))
            noise += 1e-9 * dispersion * (decrement < 1e-6 * dispersion)
            found = backtrack(
                partial(self._trial, here, step, renew), here.value, -decrement, noise
            )
            if found is None and here.hessian is not None:
                reason = "no step along the Newton direction lowers the objective"
                return self._failed(here, step, Status.STALLED, reason, steps)
            here = self._renewed(here) if found is None else self._moved(here, *found, decrement)
            previous = decrement
            progress.advance(here.value)
        reason = f"{problem.max_steps} steps were not enough"
        return self._failed(here, here.point - point, Status.STEP_LIMIT, reason, problem.max_steps)

    def _accept(self, here: Expansion) -> Expansion:
        self.concave |= here.concave
        if here.hessian is not None:
            if self.source is not self.problem.rows:
                self.original = self.original + here.hessian
            self.hessian, self.anchor, self.source = here.hessian, here.point, self.problem.rows
        return here

    def _renewed(self, here: Expansion) -> Expansion:
        return self._accept(self.problem.expand(here.point, True))

    def _model(self, here: Expansion) -> tuple[Expansion, Curvature]:
        """The factored Hessian of the smooth part, damped if it is singular or has misled."""
        matrix = self.problem.ridged(self.hessian)
        if not self._damping:
            model = Curvature(matrix)
            if model.regular:
                return here, model
            if here.hessian is None and not self._constant():
                return self._model(self._renewed(here))
            if not self.problem.conditioned:
                raise IllConditioned
            self._damping = self._least_damping(here)
        if self._metric is None:
            self._metric = self.problem.metric()
        return here, Curvature(matrix + self._damping * self._metric)

    def _least_damping(self, here: Expansion) -> float:
        targets = self.problem.rows.some_targets(256)
        usual = here.curvature or math.sqrt(here.squares) / (float(targets.std()) or 1.0)
        return 1e-12 * (usual or 1.0)

    def _constant(self) -> bool:
        """Whether the working Hessian is exact everywhere."""
        return self.source is self.problem.rows and self.problem.loss.quadratic

    def _step(self, model: Curvature, here: Expansion) -> Array | None:
        problem = self.problem
        if not problem.l1:
            return -model.solve(here.gradient)
        matrix = model.matrix if model.falling is None else model.definite()
        return lasso_step(matrix, here.gradient, here.point, problem.l1, problem.rows.width)

    def _slope(self, origin: Expansion, here: Expansion, step: Array) -> float:
        """The objective's slope along ``step``, with the L1 penalty bounded by its chord."""
        slope = float(here.gradient.dot(step))
        if self.problem.l1:
            width = self.problem.rows.width
            before, move = origin.point[:width], step[:width]
            slope += self.problem.l1 * float((np.abs(before + move) - np.abs(before)).sum())
        return slope

    def _model_change(self, model: Curvature, step: Array, decrement: float) -> float:
        return (
            float(step.dot(model.matrix).dot(step)) if self.problem.l1 else decrement
        ) / 2 - decrement

    def _solved_exactly(self, here: Expansion, model: Curvature, decrement: float) -> bool:
        """Whether the model is the objective, and neither its step nor its value loses digits."""
        return (
            self._constant()
            and not self._damping
            and model.inflation < 1e4
            and abs(here.value - decrement / 2) > 1e-4 * decrement
            and not (self.problem.l1 and abs(here.value - decrement) < 1e-4 * decrement)
        )

    def _pays(self, here: Expansion, rate: float, remaining: float) -> bool:
        """Whether the next pass should form the Hessian."""
        rows = self.problem.rows
        if self._constant():
            return False
        if rows.entries < _CHEAP or self._damping or self.concave or rate > 0.9:
            return True
        extra_passes = 1 + rows.entries / len(rows) / 30
        return rate ** (extra_passes + 3) > remaining

    def _trial(
        self, here: Expansion, step: Array, renew: bool, length: float
    ) -> tuple[float, float, Expansion]:
        there = self.problem.expand(here.point + length * step, renew and length == 1)
        return there.value, self._slope(here, there, step), there

    def _moved(
        self, here: Expansion, length: float, there: Expansion, decrement: float
    ) -> Expansion:
        move = there.point - here.point
        if length < 0.1:
            # The damping under which the step would have been about as long as it turned out.
            if self._metric is None:
                self._metric = self.problem.metric()
            self._damping = length * decrement / (float(move @ self._metric @ move) or math.inf)
        elif self._damping and length == 1:
            least = self._least_damping(there)
            self._damping = self._damping / 10 if self._damping > 1e6 * least else 0.0
        if there.hessian is not None or self._constant():
            return self._accept(there)
        if length < 1 or there.concave:
            return self._renewed(there)
        change = there.gradient - here.gradient
        if self.problem.l2:
            change -= self.problem.ridged(np.zeros_like(self.hessian)) @ move
        expected = self.hessian @ move
        seen, assumed = change.dot(move), expected.dot(move)
        if seen > 1e-3 * assumed > 0:
            update = np.outer(change, change / seen) - np.outer(expected, expected / assumed)
            self.hessian = self.hessian + update
        return there

    def _softness(self, model: Curvature) -> float:
        """About the most by which any direction's curvature has shrunk since the start."""
        return float(np.vdot(np.dot(self.original, model.root), model.root)) / len(model.root)

    def _conclude(self, here: Expansion, model: Curvature, step: Array) -> Ending | Expansion:
        """Judge a point at which the model promises nothing more, or say where to look again."""
        problem = self.problem
        if self.rough:
            return Ending(here.point + step, here.value, Status.CONVERGED, _MINIMUM)
        soft = self._softness(model) > 30
        if here.hessian is None and not self._constant():
            anchor, point = problem.inward(self.anchor), problem.inward(here.point)
            if soft or self.source.total(partial(softened_rows, problem.kernel, anchor, point))[0]:
                return self._renewed(here)
        if self._damping > 2 * self._least_damping(here) if self._damping else False:
            self._damping = 0.0
            return here
        if soft and self._runs_away(here, step, 1e-9):
            return Ending(here.point, here.value, Status.UNBOUNDED, separation.REASON)
        reason = "a local minimum of a loss that is not convex" if self.concave else _MINIMUM
        if self._damping:
            free = here.point != 0 if problem.l1 else np.ones(problem.size, bool)
            free[problem.rows.width :] = True
            exact = Curvature(problem.ridged(self.hessian)[free][:, free]) if free.any() else None
            if exact is not None and exact.falling is not None:
                falling = np.zeros(problem.size)
                falling[free] = exact.falling
                return self._escaped(here, falling)
            if exact is not None and exact.flat.size:
                if not (problem.loss.quadratic or problem.loss.convex):
                    reason = "the loss is flat at this point, and it is not known to be convex"
                    return Ending(here.point, here.value, Status.STALLED, reason)
                reason = "a minimum, though other coefficients reach the same objective"
        return Ending(here.point + step, here.value, Status.CONVERGED, reason)

    def _escaped(self, here: Expansion, falling: Array) -> Ending | Expansion:
        """Leave a saddle point along its direction of negative curvature."""
        unit = falling * math.sqrt(abs(here.value) or 1.0)
        for length in (sign * 4.0**-k for k in range(20) for sign in (1, -1)):
            there = self.problem.expand(here.point + length * unit)
            if there.value < here.value:
                return self._renewed(there)
        return Ending(here.point, here.value, Status.NOT_A_MINIMUM, "the point is a saddle")

    def _runs_away(self, here: Expansion, step: Array, slack: float) -> bool:
        problem = self.problem
        if piecewise_polynomial(problem.loss.expr, [problem.loss.z]):
            return False
        faded = separation.faded_directions(here.point, self.original, self.hessian)
        directions = [step] if problem.l1 or problem.l2 else [here.point, step, *faded]
        return any(separation.runs_away(problem, here.point, d, slack) for d in directions)

    def _failed(
        self, here: Expansion, heading: Array, status: Status, reason: str, steps: int
    ) -> Ending:
        if not self.rough and (
            here.value < -1e100 or separation.runs_away(self.problem, here.point, heading, 1e-9)
        ):
            status, reason = Status.UNBOUNDED, separation.REASON
        return Ending(here.point, here.value, status, reason, steps)
