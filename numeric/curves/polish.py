"""From near a least-squares minimum to its last digits, with the proof that it is one.

A search that compares sums of squares stops at half of a float's digits. Newton's steps need only
slopes, so they go on to the rounding error of the residuals and, if that is too much, past it.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.linalg import lapack

from derive.evaluator import NoValue
from numeric.curves.curve import BLOCK, Curve
from numeric.curves.extended import extended_step
from numeric.solvers.curvature import BENIGN, Curvature
from numeric.solvers.guarded import confirmable
from numeric.solvers.method import Examined, Method, Step
from numeric.solvers.outcome import EPSILON, Array, Status, Visit

# The relative rounding error of a parameter that calls for extended precision. It costs about
# 10 µs an entry of the Jacobian, so past _FEW entries only a greater error is worth it. A linear
# model needs one such step, and another model several.
_FEW, _ERROR_IF_LINEAR, _ERROR_IF_FEW, _ERROR_IF_MANY = 20_000, 2e-14, 1e-12, 1e-10
_LEAST_CURVATURE = 1e-6  # as a share of what the Jacobian alone gives
_MINIMUM = "the residuals are orthogonal to the Jacobian and the curvature is positive"


class Linearisation:
    """One pass over the observations: their residuals r and Jacobian J, summed and factored.

    Attributes:
        gram: That of the columns of J, and last r.
        value: The sum of squares.
        bending: What the Hessian has beside JᵀJ, if the pass was ``full``.
        largest: Then also the greatest size in each of those columns.
    """

    def __init__(self, curve: Curve, point: Array, full: bool = False) -> None:
        self.curve, self.point = curve, point
        self.gram = self.bending = self.largest = np.zeros(())
        for block in curve.blocks():
            table = block.table(point)
            self.gram = self.gram + table.dot(table.T)
            if full:
                self.bending = self.bending + block.bending(point, table[-1])
                self.largest = np.maximum(self.largest, np.abs(table).max(axis=1))
        self.value = self.gram.item(-1)
        self.defined = math.isfinite(sum(self.gram.diagonal().tolist()))

    def visit(self, steps: int) -> Visit:
        """What the trace keeps of it."""
        return Visit(steps, self.point, self.value, 2 * math.hypot(*self.gram[-1, :-1].tolist()))

    @cached_property
    def factored(self) -> tuple[Array, Array, Array]:
        """W for which W Wᵀ inverts JᵀJ, with a column for each direction that the data fix; the
        part of r that those can change, in their units; and which parameters another one moves."""
        size = len(self.point)
        normal = Curvature(self.gram[:-1, :-1])
        if normal.inflation < BENIGN:
            return normal.root, self.gram[-1, :-1].dot(normal.root), np.zeros(size, bool)
        triangle: Any = np.zeros((size + 1, size + 1))
        for block in self.curve.blocks():
            rows = np.nan_to_num(block.table(self.point).T)
            triangle = np.linalg.qr(np.vstack([rows, triangle]), mode="r")
        scale = np.sqrt(self.gram.diagonal()[:-1])
        scale[~(scale > 0) | ~np.isfinite(scale)] = 1
        left, values, right = np.linalg.svd(np.nan_to_num(triangle[:-1, :-1] / scale))
        # Rounding errors add up along a column whose entries repeat, as a dummy's do.
        kept = values > EPSILON * max(4, min(len(self.curve.target), BLOCK) / 8) * values[0]
        root = right[kept].T / scale[:, None] / values[kept]
        return root, triangle[:-1, -1] @ left[:, kept], (right[kept] ** 2).sum(axis=0) < 1 - 1e-12

    def terms(self) -> float:
        """The length of what the residuals are the differences of."""
        lengths = np.sqrt(self.gram.diagonal())
        return float(np.linalg.norm(self.curve.weighted(self.curve.target))) + float(
            np.abs(self.point).dot(lengths[:-1])
        )


@lru_cache(maxsize=16)
def _diagonals(size: int) -> tuple[Array, Array]:
    return np.eye(size), (1 - _LEAST_CURVATURE) * np.eye(size)


class Polish(Method[Linearisation]):
    """Whole Newton steps, which either show a strict local minimum near the start or give up.

    Attributes:
        visits: The points after the first.
        inverse: At the end, that of JᵀJ.
        residuals: And the weighted errors, if floats cannot give them.
    """

    def __init__(self) -> None:
        self.visits: list[Visit] = []
        self.residuals: Array | None = None
        self._extended, self._excess = False, math.inf
        self._first: tuple[Array, Array, Array] | None = None

    def propose(self, here: Linearisation, last: bool) -> tuple[Linearisation, Step]:
        root, projected, _ = here.factored
        hopeless, size = (here, Step(here.point)), len(here.point)
        if last or root.shape[1] < size:
            return hopeless
        if here.bending.ndim:
            self._measure(here, root)
        if self._extended:
            return self._in_extended(here) or hopeless
        bent, (unit, lowered) = root.T.dot(self._bending).dot(root), _diagonals(size)
        if lapack.dpotrf(lowered + bent)[1]:
            return hopeless
        change = lapack.dposv(unit + bent, projected)[1]
        move, self.inverse = -root.dot(change), root.dot(root.T)
        self._goal = 1e-11 * np.abs(here.point)
        if size * len(here.curve.target) > _FEW:
            # Each pass is costly, and this step leaves far less than it takes.
            self._goal += np.minimum(1e-4 * self._spread(here), 1e-6 * np.abs(here.point))
        excess = float((np.abs(move) / (self._goal + 100 * self._noise + 1e-300)).max())
        return here, Step(move, 2 * float(change.dot(projected)), excess=excess)

    def _measure(self, here: Linearisation, root: Array) -> None:
        """Bound how far rounding the residuals and the Jacobian may move each parameter."""
        curve, inverse, largest = here.curve, np.abs(root.dot(root.T)), here.largest
        terms = np.abs(curve.weighted(curve.target)).max() + np.abs(here.point).dot(largest[:-1])
        slopes = largest[-1] * np.sqrt(here.gram.diagonal()[:-1])
        self._noise = EPSILON * (terms * np.sqrt(inverse.diagonal()) + inverse.dot(slopes))
        self._bending, self._floor = here.bending, (100 * EPSILON * terms) ** 2 * len(curve.target)

    def _spread(self, here: Linearisation) -> Array:
        return np.sqrt(self.inverse.diagonal() * (here.value / len(here.curve.target)))

    def _in_extended(self, here: Linearisation) -> tuple[Linearisation, Step] | None:
        found, self._first = self._first, None
        move, self.inverse, residuals = found or extended_step(
            here.curve, here.point, self._bending
        )
        if not residuals.dot(residuals) <= 1.001 * here.value + self._floor:
            return None
        self.residuals = residuals + move.dot(here.curve.table(here.point)[:-1])
        excess = (np.abs(move) / (1e-11 * (np.abs(here.point) + self._noise) + 1e-300)).max()
        if not excess < self._excess / 2:
            return None  # These steps are costly, and next to a minimum each is far shorter.
        self._excess = excess
        return here, Step(move, math.inf, excess=excess, shrink=float(not here.curve.model.linear))

    def advance(self, here: Linearisation, step: Step) -> Linearisation | None:
        if not step.decrement > 0:
            return None
        # Second derivatives are taken again only after a step that may have changed them.
        few = len(here.point) * len(here.curve.target) <= _FEW
        moved = step.decrement > (1e-8 if few else 1e-1) * here.value
        there = Linearisation(here.curve, here.point + step.move, moved)
        self.visits.append(there.visit(0))
        return there if there.value <= 1.001 * here.value + self._floor else None

    def reconsider(self, here: Linearisation, step: Step) -> Linearisation | None:
        """The next point in extended precision, if rounding costs a parameter too many digits."""
        self._trusted = self._extended or not self._turns(here, step)
        if self._extended or not self._trusted or self._has_its_digits(here):
            return None
        there = Linearisation(here.curve, here.point + step.move)
        try:
            self._first = extended_step(there.curve, there.point, self._bending)
        except NoValue:
            # The model is singular at an observation, and its float form gives the limit there.
            self._trusted = bool((self._noise <= 1e-6 * np.abs(here.point)).all())
            return None
        self._extended = True
        return there

    def _turns(self, here: Linearisation, step: Step) -> bool:
        """A step may be within the noise and yet long, as on the way to a best fit at infinity."""
        if (np.abs(step.move) <= self._goal).all():
            return False
        there, root = here.point + step.move, here.factored[0]
        changes = (block.table(here.point) - block.table(there) for block in here.curve.blocks())
        return not all(np.abs(root.T @ change[:-1]).max() < 0.01 for change in changes)

    def _has_its_digits(self, here: Linearisation) -> bool:
        curve, point = here.curve, here.point
        if not curve.careful and confirmable([curve.target]):
            # The model as written may lose more digits than the size of its terms suggests.
            table, root = curve.table(point), here.factored[0]
            lost = curve.weighted(replace(curve, careful=True).errors(point)) - table[-1]
            self._noise = self._noise + np.abs(root.dot(root.T.dot(table[:-1]).dot(lost)))
        if len(point) * len(curve.target) <= _FEW:
            wanted = (_ERROR_IF_LINEAR if curve.model.linear else _ERROR_IF_FEW) * np.abs(point)
        else:
            wanted = _ERROR_IF_MANY * np.maximum(np.abs(point), self._spread(here))
        return bool((self._noise <= wanted).all())

    def finish(self, here: Linearisation, step: Step) -> tuple[Array, float]:
        slopes = 2 * (here.gram[-1, :-1] + here.gram[:-1, :-1].dot(step.move))
        self.visits.append(Visit(0, here.point + step.move, here.value, math.hypot(*slopes)))
        return self.visits[-1].point, here.value

    def conclude(self, here: Linearisation, step: Step, level: bool) -> Examined[Linearisation]:
        return Examined(Status.CONVERGED, _MINIMUM) if self._trusted else Examined()
