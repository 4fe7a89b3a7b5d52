"""From near a least-squares minimum to its last digits, with the proof that it is one.

A search that compares sums of squares stops at half of a float's digits. Newton's steps need only
slopes, so they go on to the rounding error of the residuals and, if that is too much, past it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from derive.evaluator import NoValue
from numeric.curves.curve import Curve
from numeric.curves.extended import extended_step
from numeric.solvers.curvature import BENIGN, Curvature
from numeric.solvers.guarded import confirmable
from numeric.solvers.outcome import EPSILON, Array

_STEPS = 30
# The relative rounding error of a parameter that calls for extended precision. It costs about
# 10 µs an entry of the Jacobian, so past _FEW entries only a greater error is worth it. A linear
# model needs one such step, and another model several.
_FEW, _ERROR_IF_LINEAR, _ERROR_IF_FEW, _ERROR_IF_MANY = 20_000, 2e-14, 1e-12, 1e-10


class Linearisation:
    """The residuals at a point, and their Jacobian J, factored.

    Attributes:
        root: W for which W Wᵀ inverts JᵀJ. It has a column for each direction that the data fix.
        undetermined: Which parameters change along any other direction.
    """

    def __init__(self, curve: Curve, point: Array) -> None:
        self.curve, self.point = curve, point
        self.jacobian, self.residuals = curve.jacobian(point), curve.residuals(point)
        gram, self.squares = self.jacobian @ self.jacobian.T, self.residuals.dot(self.residuals)
        self.defined = bool(np.isfinite(gram.trace() + self.squares))
        normal = Curvature(gram)
        if normal.inflation < BENIGN:
            self.root, self.undetermined = normal.root, np.zeros(len(point), bool)
            self._basis = None
            return
        scale = np.sqrt(gram.diagonal())[:, None]
        scale[~(scale > 0) | ~np.isfinite(scale)] = 1
        left, values, right = np.linalg.svd(np.nan_to_num(self.jacobian / scale), False)
        kept = values > 4 * EPSILON * values[0]
        self.root, self._basis = left[:, kept] / scale / values[kept], right[kept]
        self.undetermined = (left[:, kept] ** 2).sum(axis=1) < 1 - 1e-12

    @property
    def rank(self) -> int:
        return self.root.shape[1]

    def projected(self, residuals: Array) -> Array:
        """The part of ``residuals`` that the parameters can change, in the units of ``root``."""
        if self._basis is None:
            return self.jacobian.dot(residuals).dot(self.root)
        return self._basis.dot(residuals)

    def terms(self) -> Array:
        """The size of what each residual is the difference of."""
        return np.abs(self.curve.weighted(self.curve.target)) + np.abs(self.point).dot(
            np.abs(self.jacobian)
        )

    def noise(self, terms: Array) -> Array:
        """How far rounding the residuals and the Jacobian may move each parameter."""
        inverse = self.root @ self.root.T
        influence = inverse @ self.jacobian if self._basis is None else self.root @ self._basis
        by_residuals = np.sqrt(np.square(influence, out=influence).dot(terms * terms))
        slopes = np.sqrt(np.square(self.jacobian).dot(self.residuals * self.residuals))
        return EPSILON * (by_residuals + np.abs(inverse).dot(slopes))


class Visit(NamedTuple):
    """A point, with the sum of squares there and the length of its gradient."""

    point: Array
    value: float
    slope: float

    @classmethod
    def at(cls, point: Array, residuals: Array, jacobian: Array) -> Visit:
        gradient = jacobian.dot(residuals)
        return cls(point, float(residuals.dot(residuals)), 2 * float(gradient.dot(gradient)) ** 0.5)


class Polished(NamedTuple):
    """The points visited, the last of which is the minimum; there, (JᵀJ)⁻¹ and the residuals."""

    visits: list[Visit]
    inverse: Array
    residuals: Array


def polish(curve: Curve, point: Array) -> Polished | None:
    """The strict local minimum next to ``point``, or ``None`` if Newton's steps show none."""
    visits, ceiling, moved = [], np.inf, True
    for count in range(_STEPS):
        local = Linearisation(curve, point)
        if not local.defined or local.rank < len(point) or local.squares > ceiling:
            return None
        visits += [Visit.at(point, local.residuals, local.jacobian)] * (count > 0)
        if moved:
            terms = local.terms()
            noise, bending = local.noise(terms), curve.bending(point, local.residuals)
        ceiling = 1.001 * local.squares + (100 * EPSILON) ** 2 * terms.dot(terms)
        hessian = np.eye(len(point)) + local.root.T @ bending @ local.root
        if not np.isfinite(hessian).all() or np.linalg.eigvalsh(hessian)[0] < 1e-6:
            return None
        change = np.linalg.solve(hessian, local.projected(local.residuals))
        step = -local.root.dot(change)
        point, moved = point + step, change.dot(change) > 1e-8 * local.squares
        if (np.abs(step) <= 100 * noise + 1e-11 * np.abs(point)).all():
            break
    else:
        return None
    if (np.abs(step) > 1e-11 * np.abs(point)).any():
        # A step may be within the noise and yet long, as on the way to a best fit at infinity.
        turned = local.root.T @ (curve.jacobian(point) - local.jacobian)
        if not np.abs(turned).max() < 0.01:
            return None
    residuals = local.residuals + step.dot(local.jacobian)
    visits.append(Visit.at(point, residuals, local.jacobian))
    plain = Polished(visits, local.root @ local.root.T, residuals)
    if not curve.careful and confirmable([curve.target]):
        # The model as written may lose more digits than the size of its terms suggests.
        lost = replace(curve, careful=True).residuals(local.point) - local.residuals
        noise = noise + np.abs(local.root.dot(local.projected(lost)))
    if (noise <= _wanted(curve, plain)).all():
        return plain
    try:
        return _extend(curve, plain, np.abs(point) + noise, ceiling)
    except NoValue:
        # The model is singular at an observation, and its float form gives the limit there.
        return plain if (noise <= 1e-6 * np.abs(point)).all() else None


def _wanted(curve: Curve, fit: Polished) -> Array:
    """The rounding error that each parameter may have."""
    point, squares, _ = fit.visits[-1]
    if len(point) * len(curve.target) <= _FEW:
        return (_ERROR_IF_LINEAR if curve.linear else _ERROR_IF_FEW) * np.abs(point)
    spread = np.sqrt(fit.inverse.diagonal() * squares / len(curve.target))
    return _ERROR_IF_MANY * np.maximum(np.abs(point), spread)


def _extend(curve: Curve, plain: Polished, sizes: Array, ceiling: float) -> Polished | None:
    visits, residuals = plain.visits, plain.residuals
    for _ in range(_STEPS):
        point = visits[-1].point
        step, inverse, residuals = extended_step(curve, point, curve.bending(point, residuals))
        if not residuals.dot(residuals) <= ceiling:
            return None
        residuals = residuals + step.dot(curve.jacobian(point))
        visits = [*visits, Visit.at(point + step, residuals, curve.jacobian(point))]
        if curve.linear or (np.abs(step) <= 1e-11 * sizes).all():
            return Polished(visits, inverse, residuals)
    return None
