"""Safeguarded proximal Newton steps on a linear predictor."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from numeric.linear import separation
from numeric.linear.blocks import BROAD
from numeric.linear.hessian import KEPT, WorkingHessian
from numeric.linear.lasso import lasso_step
from numeric.linear.problem import Expansion, Problem
from numeric.solvers.curvature import BENIGN, Curvature
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import MINIMUM, Array, Ending, Status
from numeric.solvers.progress import Progress

# By how much a direction's curvature must have faded for separation to be looked for: at the end,
# and on the way, where only a separation of all the rows can be seen.
_SOFT, _VERY_SOFT = 30, 1e9
# A last step with a new Hessian gives far more digits than were asked for. Below this many entries
# passes are quick, so steps with an old one go on until they have as many.
QUICK = 10**6
_MANY_ROWS = 5000
# Unpenalised coefficients are read digit by digit, and have half the digits of the objective. One
# more pass is made for them, unless the last step already leaves only this share of the goal.
_POLISHED = 1e-5
_NEAR = 100  # times the goal: the most that a last step may be trusted to gain


class Newton:
    """One run. A ``rough`` one is only a start for another, so its end is not examined."""

    def __init__(self, problem: Problem, hessian: WorkingHessian, *, rough: bool = False) -> None:
        self._problem, self._hessian, self._rough = problem, hessian, rough
        self._steps = 0

    def run(self, start: Array, progress: Progress, limit: float = math.inf) -> Ending:
        """Minimise from ``start``, in no more steps than ``limit`` and the problem allow."""
        problem, hessian = self._problem, self._hessian
        first = None if hessian.matrix.size else hessian.precision(problem)
        here = hessian.take(problem, problem.expand(start, first))
        previous, suspicious = math.inf, math.inf if self._rough else _VERY_SOFT
        polish = problem.rows.entries >= QUICK and not (self._rough or problem.l1 or problem.l2)
        narrow = polish and problem.rows.width < BROAD
        limit = int(min(limit, problem.max_steps))
        for self._steps in range(limit):
            if not math.isfinite(here.value + here.gradient.dot(here.gradient)):
                return self._failed(here, here.point, Status.DIVERGED, "the loss overflowed")
            while (model := hessian.factored(problem, here)) is None:
                here = hessian.renewed(problem, here.point)
            step = self._step(model, here)
            if step is None:
                return self._end(here, Status.STALLED, "the nonzero coefficients did not settle")
            if hessian.constant and (ending := self._in_one_step(here, model, step)):
                return ending
            decrement = -problem.slope(here.point, here, step)
            dispersion, floor, noise = problem.scales(
                here, model.matrix.diagonal(), hessian.damping
            )
            goal = problem.tolerance * dispersion + floor
            if here.hessian is None and problem.rows.entries < QUICK and not self._rough:
                goal = max(1e-6 * goal, floor)
            done = decrement <= goal or self._lands(here, model, decrement, previous, goal)
            if done and polish and here.hessian is None and self._steps + 1 < limit:
                polish = False
                done = decrement**2 / previous <= _POLISHED * goal or decrement <= floor
            if done:
                outcome = self._conclude(here, model, step, decrement)
                if isinstance(outcome, Ending):
                    return outcome
                here, previous = outcome, math.inf
                continue
            if self._steps > 8 and hessian.softness(model) > suspicious:
                suspicious *= 1e3
                if self._runs_away(here, step, 0.0):
                    return self._end(here, Status.UNBOUNDED, separation.REASON)
            # A new Hessian converges quadratically, and an old one as it did on the last step.
            rate = decrement / (previous if here.hessian is None else dispersion or decrement)
            renew = hessian.worth_renewing(problem, rate, goal / decrement)
            if narrow and not hessian.constant:
                # A Hessian costs one pass more, and in the last pass it gives all the digits.
                renew |= 0 < decrement * rate < _NEAR * goal
            trial = partial(
                problem.trial, here.point, step, hessian.precision(problem) if renew else None
            )
            found = backtrack(trial, here.value, -decrement, noise)
            if found is not None:
                here = hessian.follow(problem, here, found[1], found[0], decrement)
            elif here.hessian is None:
                here = hessian.renewed(problem, here.point)
            else:
                reason = "no step along the Newton direction lowers the objective"
                return self._failed(here, step, Status.STALLED, reason)
            previous = decrement
            progress.advance(here.value)
        self._steps = limit
        reason = f"{limit} steps were not enough"
        return self._failed(here, here.point - start, Status.STEP_LIMIT, reason)

    def _step(self, model: Curvature, here: Expansion) -> Array | None:
        problem = self._problem
        if not problem.l1:
            return -model.solve(here.gradient)
        matrix = model.matrix if model.falling is None else model.definite()
        return lasso_step(matrix, here.gradient, here.point, problem.l1, problem.rows.width)

    def _in_one_step(self, here: Expansion, model: Curvature, step: Array) -> Ending | None:
        """The minimum of a quadratic loss, if neither the step nor its value loses digits."""
        problem, hessian = self._problem, self._hessian
        if hessian.damping or hessian.precision(problem) is np.float32:
            return None
        if not model.inflation < BENIGN:
            return None
        decrement = -problem.slope(here.point, here, step)
        bend = float(step.dot(model.matrix).dot(step)) if problem.l1 else decrement
        value = here.value - decrement + bend / 2
        if not abs(value) >= 1e-4 * (here.value - value):
            return None
        return Ending(here.point + step, value, Status.CONVERGED, MINIMUM, self._steps + 1)

    def _lands(
        self, here: Expansion, model: Curvature, decrement: float, previous: float, goal: float
    ) -> bool:
        """Whether this step, at the rate that was seen, will end within the goal."""
        if self._hessian.damping or not decrement < previous < math.inf:
            return False
        rate = decrement / previous
        left = decrement * (rate if here.hessian is None else 1e6 * rate**2)
        if here.hessian is not None and self._watches_fading():
            left = decrement * (1 - KEPT) ** 2
        near = decrement < _NEAR * goal and left < goal
        return near and self._hessian.softness(model) < _SOFT

    def _conclude(
        self, here: Expansion, model: Curvature, step: Array, decrement: float
    ) -> Ending | Expansion:
        """Judge a point at which the model promises nothing more, or say where to look again."""
        problem, hessian = self._problem, self._hessian
        reason = "a local minimum of a loss that is not convex" if hessian.concave else MINIMUM
        value = here.value - decrement / 2
        ending = Ending(here.point + step, value, Status.CONVERGED, reason, self._steps + 1)
        if self._rough:
            return ending
        soft = hessian.softness(model) > _SOFT
        exact = here.hessian is not None or hessian.constant
        if not exact and (soft or not hessian.holds_at(problem, here.point)):
            return hessian.renewed(problem, here.point)
        if hessian.undamp():
            return here
        if soft and self._runs_away(here, step, 1e-9):
            return self._end(here, Status.UNBOUNDED, separation.REASON)
        if self._watches_fading() and hessian.fades(problem, here, step):
            return hessian.renewed(problem, ending.point)
        return self._if_singular(here, ending) if hessian.damping else ending

    def _watches_fading(self) -> bool:
        """Among many rows, a few that run away can gain less than the tolerance at each step."""
        problem = self._problem
        many = len(problem.rows) >= _MANY_ROWS
        return many and not self._hessian.concave and separation.can_fade(problem.loss)

    def _if_singular(self, here: Expansion, ending: Ending) -> Ending | Expansion:
        """Look at the curvature in the coefficients that are free to move."""
        problem = self._problem
        if separation.bottomless(problem, here):
            return self._end(here, Status.UNBOUNDED, separation.BOTTOMLESS)
        free = here.point != 0 if problem.l1 else np.ones(problem.size, bool)
        free[problem.rows.width :] = True
        if not free.any():
            return ending
        curvature = Curvature(problem.ridged(self._hessian.matrix)[free][:, free])
        if curvature.falling is not None:
            falling = np.zeros(problem.size)
            falling[free] = curvature.falling * math.sqrt(abs(here.value) or 1.0)
            for length in (sign * 4.0**-k for k in range(20) for sign in (1, -1)):
                if problem.expand(here.point + length * falling).value < here.value:
                    return self._hessian.renewed(problem, here.point + length * falling)
            return self._end(here, Status.NOT_A_MINIMUM, "the point is a saddle")
        if not curvature.flat.size:
            return ending
        if problem.quadratic or problem.loss.convex:
            return ending._replace(reason="a minimum, though other coefficients do as well")
        return self._end(here, Status.STALLED, "the loss is flat here, and not known to be convex")

    def _runs_away(self, here: Expansion, step: Array, slack: float) -> bool:
        problem, hessian = self._problem, self._hessian
        if not separation.can_fade(problem.loss):
            return False
        directions = [step]
        if not (problem.l1 or problem.l2):
            faded = separation.faded_directions(here.point, hessian.original, hessian.matrix)
            directions += [here.point, *faded]
        return any(separation.runs_away(problem, here.point, d, slack) for d in directions)

    def _failed(self, here: Expansion, heading: Array, status: Status, reason: str) -> Ending:
        if self._rough or math.isnan(here.value):
            return self._end(here, status, reason)
        if separation.bottomless(self._problem, here):
            return self._end(here, Status.UNBOUNDED, separation.BOTTOMLESS)
        if separation.runs_away(self._problem, here.point, heading, 1e-9):
            return self._end(here, Status.UNBOUNDED, separation.REASON)
        return self._end(here, status, reason)

    def _end(self, here: Expansion, status: Status, reason: str) -> Ending:
        return Ending(here.point, here.value, status, reason, self._steps)
