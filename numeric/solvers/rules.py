"""The ways in which ``minimize`` steps: each is a direction times a rule for its length."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from numeric.data import all_finite
from numeric.solvers.curvature import Curvature
from numeric.solvers.line_search import backtrack
from numeric.solvers.outcome import EPSILON, Array
from numeric.solvers.region import Confined


class State:
    """A point with its value and gradient, and its curvature once that is asked for."""

    def __init__(self, function: Confined, point: Array, steps: int = 0) -> None:
        self.function, self.point, self.steps = function, point, steps
        self.value, self.gradient = function.slope(point)
        self.norm = math.hypot(*self.gradient.tolist())
        self.defined = math.isfinite(self.value) and math.isfinite(self.norm)

    @property
    def noise(self) -> float:
        """The rounding error of the value, whose terms may be a thousand times its size."""
        return 4096 * EPSILON * abs(self.value)

    def moved(self, step: Array, count: int = 1) -> State:
        # However a step was projected, lengthening it has lengthened its rounding error too.
        return State(self.function, self.point + self.function.along(step), self.steps + count)

    @cached_property
    def curvature(self) -> Curvature:
        hessian = self.function.hessian(self.point)
        if not all_finite(hessian):
            # An infinite curvature, as of |x|^1.5 at 0, is left to the line search and the probes.
            hessian = np.nan_to_num(hessian, posinf=0, neginf=0)
        return Curvature(hessian)

    @cached_property
    def newton(self) -> Array:
        return -self.curvature.solve(self.gradient)

    @cached_property
    def ahead(self) -> State:
        """The end of Newton's step."""
        return self.moved(self.newton)

    @cached_property
    def stiffness(self) -> Array:
        """The size of the curvature in each parameter."""
        return np.abs(self.curvature.matrix.diagonal())

    @cached_property
    def bulk(self) -> float:
        """The squared length of the point, in the units of the objective."""
        return float(self.stiffness.dot(self.point * self.point))


Rule = Callable[[State], State | None]
Direction = Callable[[State], Array]
Rate = Callable[[int], float]


def steepest(state: State) -> Array:
    """Minus the gradient."""
    return -state.gradient


def safeguarded_newton(state: State) -> Array:
    """Newton's step, with negative curvature reflected so that it always leads downhill."""
    return state.newton


def pure_newton(state: State) -> Array:
    """The step to the stationary point of the quadratic model, which may be its maximum."""
    curvature = state.curvature
    if curvature.falling is None:
        return state.newton
    return -np.linalg.lstsq(curvature.matrix, state.gradient)[0]


def secant_scaled() -> Direction:
    """Minus the gradient, over the curvature seen on the last step (Barzilai and Borwein)."""
    last: State | None = None

    def direction(state: State) -> Array:
        nonlocal last
        rate = 1 / (state.norm or 1.0)
        if last is not None:
            move, change = state.point - last.point, state.gradient - last.gradient
            bend = float(move @ change)
            rate = (
                bend / float(change @ change)
                if min(bend, change @ change) > 0
                else rate * float(np.linalg.norm(move))
            )
        last = state
        return -rate * state.gradient

    return direction


def searched_first(newton: Rule) -> Rule:
    """SciPy's L-BFGS as the first step, for as long as a few Hessians would take.

    After it, a Hessian is kept over steps too short to change it.
    """

    def advance(state: State) -> State | None:
        if not state.steps and (near := _by_lbfgs(state)).value < state.value:
            return near
        there = newton(state)
        if there is not None and there.norm < 1e-3 * state.norm and state.curvature.regular:
            move = there.point - state.point
            if state.stiffness.dot(move * move) < 1e-8 * state.bulk:
                there.curvature = state.curvature
        return there

    return advance


def _by_lbfgs(state: State) -> State:
    from scipy import optimize

    best = state

    def slope(point: Array) -> tuple[float, Array]:
        nonlocal best
        there = state if (point == state.point).all() else State(state.function, point.copy(), 1)
        if not there.defined:
            raise StopIteration
        best = min(best, there, key=lambda visited: visited.value)
        return there.value, there.gradient

    options = {"maxfun": len(state.point), "ftol": 1e-9, "gtol": 0}
    with suppress(StopIteration):
        optimize.minimize(slope, state.point, jac=True, method="L-BFGS-B", options=options)
    return best


def fixed_rate(direction: Direction, rate: Rate) -> Rule:
    """Always go ``rate`` times the direction."""
    return lambda state: state.moved(rate(state.steps) * direction(state))


def line_search(direction: Direction) -> Rule:
    """Shorten a step until it lowers the objective; lengthen one that ends on a steep slope."""

    def advance(state: State) -> State | None:
        step = direction(state)
        slope = float(state.gradient @ step)

        def trial(length: float) -> tuple[float, float, State]:
            there = state.moved(length * step)
            return there.value, float(there.gradient @ step), there

        noise = state.noise + 64 * EPSILON * float(np.abs(state.gradient) @ np.abs(state.point))
        found = backtrack(trial, state.value, slope, noise) if slope < 0 else None
        if found is None or not np.count_nonzero(found[1].point - state.point):
            return None
        length, best = found
        while length >= 1 and best.gradient @ step < 0.25 * slope and best.value > -1e200:
            length *= max(2, length**0.25)
            longer = trial(length)[2]
            if not (longer.defined and longer.value < best.value):
                break
            best = longer
        return best

    return advance
