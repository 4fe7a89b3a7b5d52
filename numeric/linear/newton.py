"""Safeguarded proximal Newton steps on a linear predictor."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from numeric.linear import separation
from numeric.linear.blocks import BROAD, Precision
from numeric.linear.hessian import KEPT, WorkingHessian
from numeric.linear.lasso import lasso_step
from numeric.linear.problem import Expansion, Problem
from numeric.solvers.curvature import BENIGN, Curvature
from numeric.solvers.driver import descend
from numeric.solvers.judgement import NEAR
from numeric.solvers.method import Examined, Method, Step
from numeric.solvers.outcome import EPSILON, MINIMUM, Array, Ending, Status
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


class Newton(Method[Expansion]):
    """One run. A ``rough`` one is only a start for another, so its end is not examined."""

    attained = True  # Rows that run away are found one by one, and not by probes.

    def __init__(self, problem: Problem, hessian: WorkingHessian, *, rough: bool = False) -> None:
        self._problem, self._hessian, self._rough = problem, hessian, rough
        self._quick = problem.rows.entries < QUICK
        self._polish = not (self._quick or rough or problem.l1 or problem.l2)
        self._narrow = self._polish and problem.rows.width < BROAD
        self._previous, self._suspicious, self._steps = math.inf, _VERY_SOFT, 0
        self._second: Precision | None = None

    def run(self, start: Array, progress: Progress, limit: float = math.inf) -> Ending:
        """Minimise from ``start``, in no more steps than ``limit`` and the problem allow."""
        problem, hessian = self._problem, self._hessian
        first = None if hessian.matrix.size else hessian.precision(problem)
        here = hessian.take(problem, problem.expand(start, first))
        return descend(self, here, min(limit, problem.max_steps), progress)

    def propose(self, here: Expansion, last: bool) -> tuple[Expansion, Step]:
        problem, hessian = self._problem, self._hessian
        while (model := hessian.factored(problem, here)) is None:
            here = hessian.renewed(problem, here.point)
        self._model, move = model, self._move(model, here)
        if move is None:
            return here, Step(0 * here.point)
        decrement = -problem.slope(here.point, here, move)
        if hessian.constant and not last and self._is_exact(here, move, decrement):
            return here, Step(move, decrement, shrink=0.0)
        dispersion, floor, noise = problem.scales(here, model.matrix.diagonal(), hessian.damping)
        goal = asked = self._allowed(here, move, decrement, dispersion) + floor or 1e-300
        old, rate = here.hessian is None, decrement / self._previous
        if old and self._quick and not self._rough:
            goal = max(1e-6 * goal, floor) or 1e-300
        excess = decrement / goal
        shrink = self._shrink(here, rate) if 1 < excess < NEAR else 1.0
        if self._polish and old and excess * shrink <= 1:
            self._polish = False
            if excess * rate > _POLISHED and decrement > floor:
                excess, shrink = NEAR, 1.0
        # A new Hessian converges quadratically, and an old one as it did on the last step.
        rate = rate if old else decrement / (dispersion or decrement or 1.0)
        renew = excess > 1 and hessian.worth_renewing(problem, rate, 1 / excess)
        if self._narrow and not hessian.constant:
            # A Hessian costs one pass more, and in the last pass it gives all the digits.
            renew |= 0 < decrement * rate < NEAR * goal
        self._second = hessian.precision(problem) if renew else None
        return here, Step(move, decrement, noise, excess, decrement <= asked, shrink)

    def _allowed(self, here: Expansion, move: Array, decrement: float, dispersion: float) -> float:
        """The decrement that the tolerance allows."""
        return self._problem.tolerance * dispersion

    def _move(self, model: Curvature, here: Expansion) -> Array | None:
        problem = self._problem
        if not problem.l1:
            return -model.solve(here.gradient)
        matrix = model.matrix if model.falling is None else model.definite()
        return lasso_step(matrix, here.gradient, here.point, problem.l1, problem.rows.width)

    def _gain(self, move: Array, decrement: float) -> float:
        """By how much the model falls over a move."""
        bend = float(move.dot(self._model.matrix).dot(move)) if self._problem.l1 else decrement
        return decrement - bend / 2

    def _is_exact(self, here: Expansion, move: Array, decrement: float) -> bool:
        """Whether neither the step to a quadratic loss's minimum nor its value loses digits."""
        if self._hessian.damping or self._hessian.precision(self._problem) is np.float32:
            return False
        gain = self._gain(move, decrement)
        return self._model.inflation < BENIGN and abs(here.value - gain) >= 1e-4 * gain

    def _shrink(self, here: Expansion, rate: float) -> float:
        """The share of the decrement that a step will leave, if the last one left ``rate``."""
        if self._hessian.damping or not 0 < rate < 1 or self._soft():
            return 1.0
        if here.hessian is None:
            return rate
        return (1 - KEPT) ** 2 if self._watches_fading() else max(1e6 * rate**2, EPSILON)

    def _soft(self) -> bool:
        return self._hessian.softness(self._model) > _SOFT

    def _watches_fading(self) -> bool:
        """Among many rows, a few that run away can gain less than the tolerance at each step."""
        problem = self._problem
        many = len(problem.rows) >= _MANY_ROWS
        return many and not self._hessian.concave and separation.can_fade(problem.loss)

    def trial(self, here: Expansion, step: Step, length: float) -> tuple[float, float, Expansion]:
        # Only the whole step, which usually stands, gets a Hessian.
        second = self._second if length == 1 else None
        there = self._problem.expand(here.point + length * step.move, second)
        return there.value, self._problem.slope(here.point, there, step.move), there

    def advance(self, here: Expansion, step: Step) -> Expansion | None:
        problem, hessian = self._problem, self._hessian
        self._previous, self._steps = step.decrement or math.inf, self._steps + 1
        if found := self.search(here, step):
            return hessian.follow(problem, here, found[1], found[0], step.decrement)
        return hessian.renewed(problem, here.point) if here.hessian is None else None

    def reconsider(self, here: Expansion, step: Step) -> Expansion | None:
        problem, hessian, self._previous = self._problem, self._hessian, math.inf
        if self._rough or not step.shrink:
            return None
        exact = here.hessian is not None or hessian.constant
        if not exact and (self._soft() or not hessian.holds_at(problem, here.point)):
            return hessian.renewed(problem, here.point)
        if hessian.undamp():
            return here
        fades = self._watches_fading() and hessian.fades(problem, here, step.move)
        if fades and not self.endless(here, step.move, Status.CONVERGED):
            return hessian.renewed(problem, here.point + step.move)
        return None

    def endless(self, here: Expansion, heading: Array, status: Status | None) -> str | None:
        problem, hessian = self._problem, self._hessian
        if self._rough or (status and hessian.constant and not hessian.damping):
            return None
        if status is None:
            if self._steps <= 8 or not hessian.softness(self._model) > self._suspicious:
                return None
            self._suspicious *= 1e3
            return self._separated(here, heading, 0.0)
        if (not status or hessian.damping) and separation.bottomless(problem, here):
            return separation.BOTTOMLESS
        if not status:
            runs = separation.runs_away(problem, here.point, heading, 1e-9)
            return separation.REASON if runs else None
        return self._separated(here, heading, 1e-9) if self._soft() else None

    def _separated(self, here: Expansion, heading: Array, slack: float) -> str | None:
        problem, hessian = self._problem, self._hessian
        if not separation.can_fade(problem.loss):
            return None
        directions = [heading]
        if not (problem.l1 or problem.l2):
            faded = separation.faded_directions(here.point, hessian.original, hessian.matrix)
            directions += [here.point, *faded]
        runs = any(separation.runs_away(problem, here.point, d, slack) for d in directions)
        return separation.REASON if runs else None

    def _singular(self, here: Expansion) -> tuple[Array, Curvature] | None:
        """If the Hessian needed damping: the coefficients that are free, and its part in them."""
        problem = self._problem
        if self._rough or not self._hessian.damping:
            return None
        free = here.point != 0 if problem.l1 else np.ones(problem.size, bool)
        free[problem.rows.width :] = True
        matrix = problem.ridged(self._hessian.matrix)[free][:, free]
        return (free, Curvature(matrix)) if free.any() else None

    def doubts(self, here: Expansion, step: Step) -> Iterator[tuple[Array, bool]]:
        if (singular := self._singular(here)) and singular[1].falling is not None:
            falling = np.zeros(len(here.point))
            falling[singular[0]] = singular[1].falling * math.sqrt(abs(here.value) or 1.0)
            yield falling, False

    def probe(self, here: Expansion, move: Array, flat: bool) -> tuple[Expansion, float]:
        return self._problem.expand(here.point + move), 1024 * EPSILON * abs(here.value)

    def conclude(self, here: Expansion, step: Step, level: bool) -> Examined[Expansion]:
        problem, singular = self._problem, self._singular(here)
        if singular and singular[1].falling is not None:
            return Examined(Status.NOT_A_MINIMUM, "the point is a saddle")
        if singular and singular[1].flat.size:
            if problem.quadratic or problem.loss.convex:
                return Examined(Status.CONVERGED, "a minimum, though other coefficients do as well")
            return Examined(Status.STALLED, "the loss is flat here, and not known to be convex")
        local = "a local minimum of a loss that is not convex"
        return Examined(Status.CONVERGED, local if self._hessian.concave else MINIMUM)

    def finish(self, here: Expansion, step: Step) -> tuple[Array, float]:
        return here.point + step.move, here.value - self._gain(step.move, step.decrement)
