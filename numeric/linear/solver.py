"""Chooses the method that a problem needs, and keeps what a following problem can reuse."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np
import sympy as sp

from numeric.linear.blocks import Kernel, LossKernel, columns_of
from numeric.linear.conditioning import check_entries, conditioned
from numeric.linear.conjugate import ConjugateLasso, ConjugateRidge
from numeric.linear.easing import stretched, with_rounded_kinks
from numeric.linear.hessian import IllConditioned, WorkingHessian
from numeric.linear.interior import interior_start
from numeric.linear.newton import Newton
from numeric.linear.problem import Problem
from numeric.linear.quadratic import Quadratic
from numeric.linear.row_space import RowSpace
from numeric.linear.rows import DaskRows
from numeric.linear.starts import constant_start, sampled_start
from numeric.linear.thresholds import proximal_map
from numeric.loss import Loss
from numeric.solvers.outcome import EPSILON, Array, Ending, Status
from numeric.solvers.progress import Progress
from numeric.solvers.smoothing import vanish

MAX_HESSIAN = 6000  # columns; a Hessian and its factors then take about 1 GB
# For speed: beyond these, a working set of columns or conjugate gradients beat the full Hessian.
_WIDE_LASSO = 400
_WIDE_RIDGE, _WIDE_SPARSE = 1500, 200
_WIDE_PATH = 3000  # the same for a lasso, if one Hessian serves a whole path
_PATIENCE = 60  # steps; a loss that Newton's method suits needs far fewer
_INTERIOR_ROWS = 10**6  # the most for interior points, which keep about twenty numbers for each
_NEAR_SHARE = 1e-9  # of the widest rounding: far more than such a start is off by
_DECIDED = (Status.CONVERGED, Status.UNBOUNDED)


@lru_cache(maxsize=1)
def squared_error() -> Loss:
    """The loss (z − y)²/2."""
    z, y = sp.symbols("z y", real=True)
    return Loss((z - y) ** 2 / 2, z, y)


class _FewRows(Exception):
    """The fit is quicker in the span of the rows."""


class Solver:
    """Minimises a problem at given penalties. Points are coefficients on the user's columns."""

    def __init__(self, problem: Problem, progress: Progress) -> None:
        self._progress = progress
        # The problem on the user's columns, and in the coordinates that Newton's method needed.
        self._problem = self._working = problem
        self._hessian = WorkingHessian()
        self._reduced: tuple[RowSpace, Solver] | None = None

    @property
    def _most_for_a_hessian(self) -> int:
        return _WIDE_SPARSE if self._problem.rows.sparse else _WIDE_RIDGE

    @cached_property
    def _budget(self) -> float:
        """The products that conjugate gradients may take: what a direct method would cost."""
        rows = self._problem.rows
        if RowSpace.suits(rows) and len(rows) <= MAX_HESSIAN:
            work = len(rows) ** 2 * rows.width / 2
        elif rows.width <= MAX_HESSIAN:
            work = rows.entries**2 / len(rows) * (5 if rows.sparse else 0.5) + rows.width**3 / 5
        else:
            work = math.inf
        # The work is in entries of a product, which takes as long as 200,000 however few it has.
        return 1 + work / max(rows.entries, 200_000)

    def solve(self, l2: float, l1: float, start: Array | None = None) -> Ending:
        """The minimum, from ``start`` if one is known to be near."""
        if self._reduced and l2 and not l1:
            return self._in_row_space(l2, start)
        if (l2, l1) != (self._problem.l2, self._problem.l1):
            self._problem = replace(self._problem, l2=l2, l1=l1)
            if self._working.basis is None and bool(l1) == bool(self._working.l1):
                self._working = replace(self._working, l2=l2, l1=l1)
            else:
                self._working, self._hessian = self._problem, WorkingHessian()
        problem = self._problem
        try:
            ending = self._kinked(start) if problem.loss.kinked else self._unkinked(start)
        except _FewRows:
            return self._in_row_space(l2, start)
        if start is None and ending.status is Status.DIVERGED and not ending.steps:
            raise ValueError(
                "the loss or its slope is not finite at any constant prediction that was tried: "
                "check that the targets are in its domain, and not too large"
            )
        doubt = self._hessian.concave or ending.status is Status.STALLED
        if start is None and doubt and not problem.quadratic and 0 < problem.size <= _WIDE_RIDGE:
            return self._or_from_least_squares(ending)
        return ending

    def path(self, penalty: str, strengths: Array) -> Iterator[Ending]:
        """The minimum at each of some falling values of one penalty, each from the one before."""
        fixed = {"l2": self._problem.l2, "l1": self._problem.l1}
        endings = self._known_path(penalty, strengths[strengths > 0])
        yield from endings
        for strength in strengths[len(endings) :].tolist():
            start = endings[-1].point if endings and endings[-1].status else None
            endings = [self.solve(**fixed | {penalty: strength}, start=start)]
            yield endings[0]

    def _known_path(self, penalty: str, strengths: Array) -> list[Ending]:
        """The first part of a path, as far as it follows from a quadratic loss's one Hessian."""
        problem, rows = self._problem, self._problem.rows
        if not (problem.quadratic and rows.width and len(strengths)) or problem.l1:
            return []
        few_rows = len(rows) <= _WIDE_RIDGE and not rows.sparse and RowSpace.suits(rows)
        if penalty == "l2" and few_rows:
            return self._from_row_space(self._reduce()[1]._known_path(penalty, strengths))
        by_columns = penalty == "l1" and Quadratic.suits_columns(problem)
        if not by_columns and rows.width > (_WIDE_PATH if penalty == "l1" else _WIDE_RIDGE):
            return []
        quadratic = Quadratic(problem, by_columns=by_columns)
        if not quadratic.usable:
            return []
        return quadratic.lasso(strengths) if penalty == "l1" else quadratic.ridge(strengths)

    def _reduce(self) -> tuple[RowSpace, Solver]:
        if self._reduced is None:
            space = RowSpace(self._problem)
            self._reduced = space, Solver(space.problem, self._progress)
        return self._reduced

    def _from_row_space(self, endings: list[Ending]) -> list[Ending]:
        space = self._reduce()[0]
        points = space.coefficients(np.array([e.point for e in endings])) if endings else ()
        return [e._replace(point=point) for e, point in zip(endings, points, strict=True)]

    def _in_row_space(self, l2: float, start: Array | None) -> Ending:
        space, solver = self._reduce()
        ending = solver.solve(l2, 0.0, None if start is None else space.locate(start))
        return self._from_row_space([ending])[0]

    def _or_from_least_squares(self, ending: Ending) -> Ending:
        """A robust loss is flat far from the data, and has local minima there."""
        problem, loss = self._problem, squared_error()
        rows = problem.rows
        rows = rows if rows.y.ndim == 1 else replace(rows, y=rows.y[:, 0])
        squares = replace(problem, loss=loss, kernel=LossKernel(loss, len(rows)), rows=rows)
        guess = Solver(squares, self._progress).solve(problem.l2, 0.0).point
        if not np.isfinite(problem.expand(guess).value):
            return ending
        self._hessian = WorkingHessian(self._hessian.metric, concave=self._hessian.concave)
        other = self.solve(problem.l2, problem.l1, guess)
        # A minimum is worth more than a failure, unless the failure shows that there is none.
        return min(ending, other, key=lambda e: (e.status not in _DECIDED, e.value))

    def _unkinked(self, start: Array | None) -> Ending:
        """Newton's method, led in if the loss bends so sharply that it acts as if kinked."""
        problem, kernel = self._problem, self._problem.kernel
        ending = self._smooth(kernel, start, _PATIENCE)
        if ending.status is not Status.STEP_LIMIT or problem.max_steps <= _PATIENCE:
            return ending
        targets, point, factors = problem.rows.some(1024).y, ending.point, [1.0]
        peak = kernel(columns_of(targets)[0], targets)[2].mean()
        # Widen the bend until a good share of the rows are in it.
        while len(factors) < 16:
            here = replace(problem, kernel=partial(stretched, kernel, factors[0])).expand(point)
            if not here.curvature * factors[0] < 0.3 * peak:
                break
            factors.insert(0, 10 * factors[0])
        steps, drift = ending.steps, 0 * point
        for factor in factors:
            member = partial(stretched, kernel, factor) if factor > 1 else kernel
            ending = self._smooth(member, point + drift)
            # Each change of the factor is a tenth of the last, and so nearly is the minimum's.
            drift = (ending.point - point) / 10 * (factor < factors[0])
            point, steps = ending.point, steps + ending.steps
        return ending._replace(steps=steps)

    def _kinked(self, start: Array | None) -> Ending:
        problem, loss = self._problem, self._problem.loss
        formula = loss.expr, loss.z, loss.y, *loss.varying

        def solve(width: float, point: Array) -> Ending:
            # So narrow a rounding has little to add, and its steps may be lost in rounding error.
            limit = 2 * _PATIENCE if width < 1e-8 * widest else math.inf
            return self._smooth(partial(with_rounded_kinks, formula, width), point, limit)

        first = constant_start(problem) if start is None else start
        # A rounding that is narrower than the targets' own last digits cannot be followed.
        finest = 1e3 * EPSILON * float(np.median(np.abs(problem.rows.some_targets(1024))))
        widest = max(problem.rows.spread(), 1e3 * finest)
        follow = partial(vanish, solve, lambda point: problem.expand(point).value)
        near = interior_start(problem, first, self._progress) if self._suits_interior() else None
        share = max(_NEAR_SHARE, 100 * finest / widest)
        ending = None if near is None else follow(near, widest, finest, share)
        if ending is None or not ending.status:
            ending = follow(first, widest, finest)
        reason = "the limit of the minima as the rounded kinks are made sharp"
        return ending._replace(reason=reason) if ending.status else ending

    def _suits_interior(self) -> bool:
        problem, rows = self._problem, self._problem.rows
        small = len(rows) <= _INTERIOR_ROWS and 0 < rows.width <= _WIDE_RIDGE
        # With few rows, a ridge fit comes back here in their span.
        direct = not (problem.l2 and not problem.l1 and rows.width > max(300, 2 * len(rows)))
        in_memory = not isinstance(rows, DaskRows)
        return small and direct and in_memory and problem.max_steps >= _PATIENCE

    def _smooth(self, kernel: Kernel, start: Array | None, limit: float = math.inf) -> Ending:
        problem, rows = self._problem, self._problem.rows
        if kernel is not problem.kernel:
            problem = replace(problem, kernel=kernel)
        if not problem.size:
            return Ending(np.zeros(0), problem.expand(np.zeros(0)).value, Status.CONVERGED, "")
        first = constant_start(problem) if start is None else start
        if problem.l1 and rows.width > _WIDE_LASSO and rows.columns is None:
            return self._working_sets(problem, first)
        wide = rows.width > min(self._most_for_a_hessian, max(300, 2 * len(rows)))
        if wide and problem.l2 and not problem.l1:
            if self._budget > 0:
                method = ConjugateRidge(problem, self._budget)
                ending = method.run(problem.expand(first), self._progress)
                self._budget = method.budget
                if ending.status in _DECIDED or self._budget == math.inf:
                    return ending
            if RowSpace.suits(rows):
                raise _FewRows
        if rows.width > MAX_HESSIAN:
            raise ValueError(
                f"{rows.width} coefficients are free, and Newton's method takes at most "
                f"{MAX_HESSIAN}: pass l2 > 0 alone, or a larger l1"
            )
        if kernel is not self._working.kernel:
            self._working = replace(self._working, kernel=kernel)
            self._hessian = WorkingHessian(self._hessian.metric, concave=self._hessian.concave)
        try:
            return self._by_newton(first, limit, cold=start is None)
        except IllConditioned:
            curvature = problem.expand(first).curvature if problem.l2 else 1.0
            self._working = conditioned(problem, curvature or 1.0)[0]
            self._hessian = WorkingHessian()
            return self._by_newton(first, limit, cold=start is None)

    def _by_newton(self, start: Array, limit: float, *, cold: bool) -> Ending:
        problem, hessian = self._working, self._hessian
        if not problem.size:  # Every column is zero, and there is no intercept.
            value = self._problem.expand(0 * start).value
            return Ending(0 * start, value, Status.CONVERGED, "no coefficient has any effect")
        point = problem.locate(start)
        if cold:
            point = sampled_start(problem, hessian, point, self._progress)
        ending = Newton(problem, hessian).run(point, self._progress, limit)
        if ending.status is Status.DIVERGED:
            check_entries(self._problem.rows)
        if problem.conditioned:
            return ending._replace(point=problem.coefficients(ending.point))
        return ending

    def _working_sets(self, problem: Problem, point: Array) -> Ending:
        """Fit the columns that matter, and add those that the proximal map would move off zero.

        Once they are too many for a Hessian, conjugate gradients are tried on a smooth loss.
        """
        rows, steps = problem.rows, 0
        chosen = point[: rows.width] != 0
        ending, untried = None, problem.kernel is self._problem.kernel
        while True:
            here = problem.expand(point)
            if not np.isfinite(here.gradient).all():
                check_entries(rows)
            pull = np.abs(proximal_map("l1")(here.gradient[: rows.width], problem.l1))
            pull[chosen] = 0
            if ending is not None and not (ending.status and pull.any()):
                return ending._replace(point=point, steps=steps)
            (entrants,) = pull.nonzero()
            room = max(64, np.count_nonzero(point))
            # Sparse columns seldom overlap, so most of those that pull will be kept.
            wanted = np.count_nonzero(chosen) + len(entrants[: None if rows.sparse else room])
            if untried and wanted > self._most_for_a_hessian and not here.concave:
                ending, untried = ConjugateLasso(problem).run(here, self._progress), False
                if ending.status or np.count_nonzero(ending.point) > MAX_HESSIAN:
                    return ending
            chosen[entrants[np.argsort(-pull[entrants])[:room]]] = True
            kept = np.append(chosen, [True] * rows.intercept).astype(bool)
            part = replace(problem, rows=rows.select(np.flatnonzero(chosen)))
            ending = Solver(part, self._progress)._smooth(part.kernel, point[kept])
            point = np.zeros(problem.size)
            point[kept], steps = ending.point, steps + ending.steps
