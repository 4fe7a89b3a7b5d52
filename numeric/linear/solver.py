"""Chooses the method that a problem needs, and keeps what a following problem can reuse."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from numeric.linear.conditioning import centred, check_entries, conditioned
from numeric.linear.newton import IllConditioned, Newton
from numeric.linear.problem import Problem, kernel_for
from numeric.linear.starts import constant_start, sampled_start
from numeric.linear.thresholds import proximal_map
from numeric.loss import Loss
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress
from numeric.solvers.smoothing import WIDTH, rounded, vanish

if TYPE_CHECKING:
    from numeric.linear.blocks import Kernel

MAX_HESSIAN = 6000  # columns; a Hessian and its factors then take about 1 GB
# For speed: beyond these, a working set of columns or conjugate gradients beat the full Hessian.
_WIDE_LASSO = 400
_WIDE_RIDGE = 1500


@lru_cache(maxsize=64)
def _rounded_loss(expr: sp.Expr, z: sp.Symbol, y: sp.Symbol, given: tuple) -> Loss:
    return Loss(rounded(expr, [z]), z, y, given=given)


@lru_cache(maxsize=1)
def squared_error() -> Loss:
    """The loss (z − y)²/2."""
    z, y = sp.symbols("z y", real=True)
    return Loss((z - y) ** 2 / 2, z, y)


class Solver:
    """Minimises a problem at given penalties. Points are coefficients on the user's columns."""

    def __init__(self, problem: Problem, progress: Progress) -> None:
        self.problem, self._progress = problem, progress
        self._newton = Newton(problem)

    def solve(self, l2: float, l1: float, start: Array | None = None) -> Ending:
        """The minimum, from ``start`` if one is known to be near."""
        if (l2, l1) != (self.problem.l2, self.problem.l1):
            self.problem = replace(self.problem, l2=l2, l1=l1)
            if self._newton.problem.basis is None and bool(l1) == bool(self._newton.problem.l1):
                self._newton.problem = replace(self._newton.problem, l2=l2, l1=l1)
            else:
                self._newton = Newton(self.problem)
        if not self.problem.size:
            nothing = np.zeros(0)
            return Ending(nothing, self.problem.expand(nothing).value, Status.CONVERGED, "")
        ending = self._from(start)
        if start is None and self._misled(ending):
            # A robust loss is flat far from the data, and has local minima there.
            loss = squared_error()
            problem = replace(self.problem, loss=loss, kernel=kernel_for(loss, self.problem.rows))
            guess = Solver(problem, self._progress).solve(l2, 0.0).point
            if np.isfinite(self.problem.expand(guess).value):
                self._newton = Newton(self.problem)
                other = self._from(guess)
                ending = min(ending, other, key=lambda end: (not end.status, end.value))
        return ending

    def _misled(self, ending: Ending) -> bool:
        doubt = self._newton.concave or ending.status is Status.STALLED
        return doubt and ending.status is not Status.UNBOUNDED and self.problem.size <= _WIDE_RIDGE

    def _from(self, start: Array | None) -> Ending:
        problem, loss = self.problem, self.problem.loss
        if not loss.kinked:
            return self._smooth(problem.kernel, start)
        family = _rounded_loss(loss.formulas[0], loss.z, loss.y, tuple(loss.given))

        def solve(width: float, point: Array) -> Ending:
            member = family.bind({WIDTH: width}) if WIDTH in family.parameters else family
            return self._smooth(kernel_for(member, problem.rows), point)

        targets = problem.rows.some_targets(2048)
        spread = float(np.abs(targets - np.median(targets)).mean()) or abs(targets[0]) or 1.0
        first = constant_start(problem) if start is None else start
        ending = vanish(solve, lambda point: problem.expand(point).value, first, spread)
        if ending.status:
            ending = ending._replace(reason="the limit of the minima as the kinks are made sharp")
        return ending

    def _smooth(self, kernel: Kernel, start: Array | None) -> Ending:
        problem = (
            self.problem if kernel is self.problem.kernel else replace(self.problem, kernel=kernel)
        )
        rows = problem.rows
        if problem.l1 and rows.width > _WIDE_LASSO and rows.columns is None:
            return self._working_sets(problem, constant_start(problem) if start is None else start)
        wide = rows.width > _WIDE_RIDGE or rows.width > max(300, 2 * len(rows))
        if wide and problem.l2 and not problem.l1:
            from numeric.linear.wide import conjugate_newton

            level = centred(problem)
            point = level.locate(constant_start(problem) if start is None else start)
            ending = conjugate_newton(level, point, self._progress)
            if ending.status or rows.width > MAX_HESSIAN:
                return ending._replace(point=level.coefficients(ending.point))
        if rows.width > MAX_HESSIAN:
            raise ValueError(
                f"{rows.width} coefficients are free, and Newton's method takes at most "
                f"{MAX_HESSIAN}: pass l2 > 0 alone, or a larger l1"
            )
        if kernel is not self._newton.problem.kernel:
            self._newton = self._newton.successor(kernel)
        return self._by_newton(problem, start)

    def _by_newton(self, problem: Problem, start: Array | None) -> Ending:
        newton = self._newton
        point = newton.problem.locate(constant_start(problem) if start is None else start)
        try:
            ending = newton.run(
                sampled_start(newton, point) if start is None else point, self._progress
            )
        except IllConditioned:
            curvature = problem.expand(point).curvature if problem.l2 else 1.0
            self._newton = Newton(conditioned(problem, curvature or 1.0)[0])
            return self._by_newton(problem, start)
        if ending.status is Status.DIVERGED:
            check_entries(problem.rows)
            if not ending.steps:
                raise ValueError(
                    "the loss or its slope is not finite at any constant prediction that was "
                    "tried: check that the targets are in its domain, and not too large"
                )
        return ending._replace(point=newton.problem.coefficients(ending.point))

    def _working_sets(self, problem: Problem, point: Array) -> Ending:
        """Fit the columns that matter, and add those that the proximal map would move off zero."""
        rows, steps = problem.rows, 0
        chosen = point[: rows.width] != 0
        ending = None
        while True:
            here = problem.expand(point)
            if not np.isfinite(here.gradient).all():
                check_entries(rows)
            pull = np.abs(proximal_map("l1")(here.gradient[: rows.width], problem.l1))
            pull[chosen] = 0
            if ending is not None and not (ending.status and pull.any()):
                return ending._replace(point=point, steps=steps)
            room = min(np.count_nonzero(pull), max(64, np.count_nonzero(point)))
            chosen[np.argsort(-pull)[:room]] = True
            kept = np.append(chosen, [True] * rows.intercept).astype(bool)
            part = replace(problem, rows=rows.select(np.flatnonzero(chosen)))
            solver = Solver(part, self._progress)
            if part.size:
                ending = solver._smooth(part.kernel, point[kept])
            else:
                ending = solver.solve(part.l2, part.l1)
            point = np.zeros(problem.size)
            point[kept], steps = ending.point, steps + ending.steps
