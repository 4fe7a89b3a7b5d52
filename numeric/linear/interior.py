"""A start for a convex loss of straight pieces, by Mehrotra's interior-point method.

Newton's steps on rounded kinks find the rows that end on a kink a few at a time, and there are as
many of those as columns. These steps move all rows together, and need about twenty Hessians.

The loss and the L1 penalty are a linear part plus ramps max(u, 0). Each u is split into
``above − below``, and has a slope in (0, 1) that tends to 1 where it is above and to 0 where below.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from numeric.linear.blocks import BROAD, Block, Precision
from numeric.linear.conditioning import moments
from numeric.linear.easing import kinks_of
from numeric.linear.problem import Problem
from numeric.solvers.driver import descend
from numeric.solvers.method import Method, Step
from numeric.solvers.outcome import Array
from numeric.solvers.progress import Progress

_GAP = 1e-14  # as a share of the first
_STEPS = 80
_INDEPENDENT = 1e-8
_INSIDE = 0.9995  # the share of the way to an edge that a step may go


class _Iterate(NamedTuple):
    """Its rows of ``parts`` are above and below; of ``slopes``, one minus the slope, and it."""

    point: Array
    parts: Array
    slopes: Array
    value: float  # the duality gap

    @property
    def defined(self) -> bool:
        return math.isfinite(self.value)


def _rows_of(block: Block) -> slice:
    return slice(*block.place or (None,))


def _fill(point: Array, out: Array, block: Block) -> tuple[()]:
    out[_rows_of(block)] = block.times(point)
    return ()


def _transposed(vector: Array, block: Block) -> tuple[Array]:
    return (block.transposed(vector[_rows_of(block)]),)


def _gram(precision: Precision, factors: Array, block: Block) -> tuple[Array]:
    return (block.gram(factors[_rows_of(block)], 0.0, precision),)


class _Interior(Method[_Iterate]):
    """The ramps are those of each kink in turn for all the rows, and then the penalty's."""

    def __init__(self, problem: Problem, jumps: Array, first_slopes: Array) -> None:
        self._problem, self._jumps = problem, jumps
        self._penalised = problem.rows.width if problem.l1 else 0
        self._precision: Precision = np.float32 if problem.rows.width >= BROAD else np.float64
        (self._linear,) = problem.rows.total(partial(_transposed, first_slopes))
        self._linear[: self._penalised] -= problem.l1

    def run(self, start: Array, shifts: Array, slope: float, progress: Progress) -> Array | None:
        """From a point, given each ramp's value at zero and a usual slope."""
        ramps = self._ramps(start) + np.append(shifts, np.zeros(self._penalised))
        if not ramps.any():
            return None
        parts = np.maximum([ramps, -ramps], 0) + np.median(np.abs(ramps[ramps != 0]))
        slopes = np.append(np.full(shifts.size, slope), np.full(self._penalised, 0.5))
        self._goal = _GAP * parts.min() * len(ramps)
        self._first = self._iterate(start, parts, np.array([1 - slopes, slopes]))
        ending = descend(self, self._first, _STEPS, progress)
        return ending.point if ending.value < 1e4 * self._goal else None

    def _iterate(self, point: Array, parts: Array, slopes: Array) -> _Iterate:
        return _Iterate(point, parts, slopes, float(np.vdot(parts, slopes)))

    def _ramps(self, point: Array) -> Array:
        predictions = np.empty(len(self._problem.rows))
        self._problem.rows.total(partial(_fill, point, predictions))
        return np.append(self._jumps * predictions, 2 * self._problem.l1 * point[: self._penalised])

    def _summed(self, visit: Callable, values: Array, power: int) -> tuple[Array, Array]:
        """A sum over the rows' ramps, and the penalty's terms, with their factors to a power."""
        by_row = (self._jumps**power * values[: self._jumps.size].reshape(self._jumps.shape)).sum(0)
        (total,) = self._problem.rows.total(partial(visit, by_row))
        return total, (2 * self._problem.l1) ** power * values[self._jumps.size :]

    def propose(self, here: _Iterate, last: bool) -> tuple[_Iterate, Step]:
        return here, Step(0 * here.point, excess=here.value / self._goal)

    def _factored(self, stiffness: Array, first: bool) -> Array | None:
        """The Cholesky factor of the Hessian, in single precision while that is enough."""
        matrix, own = self._summed(partial(_gram, self._precision), stiffness, 2)
        matrix = self._problem.ridged(matrix)
        diagonal = np.einsum("ii->i", matrix)
        diagonal[: self._penalised] += own
        diagonal *= 1 + 1e-14
        factor, failed = lapack.dpotrf(matrix)
        # The least share of a column's curvature that the others do not account for.
        least = 0.0 if failed else (factor.diagonal() ** 2 / diagonal).min()
        if self._precision is np.float32 and not least > 0.01:
            self._precision = np.float64
            return self._factored(stiffness, first)
        # With dependent columns, or nearly, the steps would wander by their rounding errors.
        return factor if least > _INDEPENDENT * first else None

    def advance(self, here: _Iterate, step: Step) -> _Iterate | None:
        problem, (point, parts, slopes, gap) = self._problem, here
        stiffness = 1 / (parts / slopes).sum(axis=0)
        if (factor := self._factored(stiffness, here is self._first)) is None:
            return None

        def towards(products: Array | float, inside: float) -> tuple[_Iterate, Array]:
            """Newton's step to given products of parts and slopes, and its second-order error."""
            changes = products / slopes - parts
            pull = stiffness * (changes[0] - changes[1])
            gradient, own = self._summed(_transposed, slopes[1] - pull, 1)
            gradient[: self._penalised] += own
            move = -lapack.dpotrs(factor, gradient + self._linear + problem.ridge(point))[0]
            turn = stiffness * self._ramps(move) - pull
            turns = np.array([-turn, turn])
            changes -= parts * turns / slopes
            primal = inside / max(inside, -(changes / parts).min())
            dual = inside / max(inside, -(turns / slopes).min())
            if problem.l2:
                primal = dual = min(primal, dual)
            moved = point + primal * move, parts + primal * changes, slopes + dual * turns
            return self._iterate(*moved), changes * turns

        bold, error = towards(0.0, 1.0)
        return towards((bold.value / gap) ** 3 * gap / parts.size - error, _INSIDE)[0]


def interior_start(problem: Problem, start: Array, progress: Progress) -> Array | None:
    """A point very near the minimum, if the loss is of this kind and the method gets there."""
    rows, loss = problem.rows, problem.loss
    kinks = kinks_of(loss, rows.y)
    if kinks is None:
        return None
    reach = rows.spread() + np.abs(kinks).max(axis=0)
    between = [kinks[0] - reach, *(kinks[1:] + kinks[:-1]) / 2, kinks[-1] + reach]
    _, slopes, curvatures = np.stack([problem.kernel(z, rows.y) for z in between], 1)
    slopes *= (1.0 if rows.weights is None else rows.weights) / rows.mass
    jumps = np.diff(slopes, axis=0)
    if curvatures.any() or not (jumps.min() >= 0 and jumps.any()):
        return None
    used = jumps.any(axis=1)
    shifts = jumps * ((0.0 if rows.offset is None else rows.offset) - kinks)
    # The slope at which the intercept would be at rest.
    level = float(np.clip(-slopes[0].sum() / jumps.sum(), 0.02, 0.98))
    method = _Interior(problem, jumps[used], slopes[0])
    point = method.run(start, shifts[used], level, progress)
    if point is not None and problem.l1:
        effects = np.abs(point[: rows.width]) * np.sqrt(moments(rows)[1])
        point[: rows.width][effects < 1e-10 * rows.spread()] = 0
    return point
