"""From near a least-squares minimum to its last digits, with the proof that it is one.

A search that compares sums of squares stops at half of a float's digits. Newton's steps need only
slopes, so they go on to the rounding error of the residuals and, if that is too much, past it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from derive.evaluator import NoValue
from numeric.curves.curve import Curve
from numeric.curves.extended import extended_step
from numeric.solvers.outcome import EPSILON, Array

_STEPS = 30
# The relative rounding error of a parameter that calls for extended precision. It costs about
# 10 µs an entry of the Jacobian, so past _FEW entries only a greater error is worth it.
_FEW, _ERROR_IF_FEW, _ERROR_IF_MANY = 20_000, 2e-14, 1e-10


class Linearisation:
    """The Jacobian at a point, by the singular values of its columns scaled to unit length."""

    def __init__(self, curve: Curve, point: Array) -> None:
        self.jacobian, self.residuals = curve.jacobian(point), curve.residuals(point)
        scale = np.linalg.norm(self.jacobian, axis=0)
        self.defined = bool(np.isfinite(scale).all() and np.isfinite(self.residuals).all())
        scale[~(scale > 0) | ~np.isfinite(scale)] = 1
        left, values, right = np.linalg.svd(
            np.nan_to_num(self.jacobian / scale), full_matrices=False
        )
        kept = values > 4 * EPSILON * values[0]
        self.rank = int(kept.sum())
        self.left, self.root = left[:, kept], (right[kept] / scale).T / values[kept]
        self.undetermined = (right[kept] ** 2).sum(axis=0) < 1 - 1e-12

    def noise(self, curve: Curve, point: Array) -> Array:
        """How far rounding the residuals and the Jacobian may move each parameter."""
        terms = np.abs(curve.target) * np.sqrt(curve.weights) + np.abs(self.jacobian) @ np.abs(
            point
        )
        by_residuals = np.linalg.norm(self.root @ (self.left.T * terms), axis=1)
        slopes = np.linalg.norm(self.jacobian * self.residuals[:, None], axis=0)
        return EPSILON * (by_residuals + np.abs(self.root @ self.root.T) @ slopes)


class Polished(NamedTuple):
    """The points visited, the last of which is the minimum; there, (JᵀJ)⁻¹ and the errors."""

    points: list[Array]
    inverse: Array
    errors: Array


def polish(curve: Curve, point: Array) -> Polished | None:
    """The strict local minimum next to ``point``, or ``None`` if Newton's steps show none."""
    points, ceiling = [], np.inf
    for _ in range(_STEPS):
        local = Linearisation(curve, point)
        squares = local.residuals @ local.residuals
        if not local.defined or local.rank < len(point) or squares > ceiling:
            return None
        noise = local.noise(curve, point)
        terms = np.abs(local.jacobian) @ np.abs(point)
        ceiling = 1.001 * squares + (100 * EPSILON) ** 2 * terms @ terms
        bending = curve.bending(point, local.residuals)
        hessian = np.eye(len(point)) + local.root.T @ bending @ local.root
        if not np.isfinite(hessian).all() or np.linalg.eigvalsh(hessian)[0] < 1e-6:
            return None
        step = -local.root @ np.linalg.solve(hessian, local.left.T @ local.residuals)
        points.append(point := point + step)
        if (np.abs(step) <= 100 * noise + 1e-11 * np.abs(point)).all():
            break
    else:
        return None
    inverse = local.root @ local.root.T
    if local.jacobian.size <= _FEW:
        wanted = _ERROR_IF_FEW * np.abs(point)
    else:
        spread = np.sqrt(inverse.diagonal() * squares / len(curve.target))
        wanted = _ERROR_IF_MANY * np.maximum(np.abs(point), spread)
    plain = Polished(points, inverse, curve.errors(point))
    if (noise <= wanted).all():
        return plain
    try:
        return _extend(curve, points, np.abs(point) + noise)
    except NoValue:
        # The model is singular at an observation, and its float form gives the limit there.
        return plain if (noise <= 1e-6 * np.abs(point)).all() else None


def _extend(curve: Curve, points: list[Array], sizes: Array) -> Polished | None:
    point, errors = points[-1], curve.errors(points[-1])
    for _ in range(_STEPS):
        bending = curve.bending(point, errors * np.sqrt(curve.weights))
        step, inverse, errors = extended_step(curve, point, bending)
        errors = errors + curve.slopes(point) @ step
        points = [*points, point := point + step]
        if curve.linear or (np.abs(step) <= 1e-11 * sizes).all():
            return Polished(points, inverse, errors)
    return None
