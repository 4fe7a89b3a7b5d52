"""Constraints on the parameters, from their assumptions and from ``given``."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.differentiation import differentiate
from derive.terms.binding import free_variables
from derive.terms.claim import hypotheses
from numeric.codegen import lambdify
from numeric.solvers.layout import Layout
from numeric.solvers.objective import Objective
from numeric.solvers.outcome import Array

_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}


class Region:
    """Linear equations, and inequalities that each have a margin: positive means it holds.

    Attributes:
        facts: The inequality behind each margin.
        projector: Onto the moves that keep the equations, if there are any.
    """

    def __init__(
        self, expr: sp.Expr, layout: Layout, data: dict[sp.Basic, Any], given: Iterable[Boolean]
    ) -> None:
        size = len(layout.start)
        walls: list[tuple[Boolean, Array]] = []
        equations: list[Array] = []
        curved: dict[Boolean, Objective] = {}
        for symbol, place in zip(layout.symbols, layout.places, strict=True):
            sign = next(
                (s for name, s in _SIGNS.items() if getattr(symbol, f"is_{name}", None)), None
            )
            if sign is None:
                continue
            for k in range(size)[place]:
                row = np.eye(1, size + 1, k)[0] * (1 if sign in (sp.Gt, sp.Ge) else -1)
                walls.append((sign(sp.Symbol(symbol.name), 0, evaluate=False), row))
        for fact in hypotheses(given):
            if free_variables(fact).isdisjoint(layout.symbols):
                continue
            if not isinstance(fact, sp.Eq | sp.Gt | sp.Ge | sp.Lt | sp.Le):
                raise ValueError(f"a constraint must be an inequality or a linear equation: {fact}")
            margin = fact.lhs - fact.rhs if isinstance(fact, sp.Eq) else fact.gts - fact.lts
            rows = _affine(margin, expr, layout, data)
            if isinstance(fact, sp.Eq) and rows is None:
                raise ValueError(f"{fact} is not linear: solve it for a parameter and substitute")
            if rows is None:
                curved[fact] = Objective(margin, layout, data)
            elif isinstance(fact, sp.Eq):
                equations += list(rows)
            else:
                walls += [(fact, row) for row in rows]
        self.facts = [*(fact for fact, _ in walls), *curved]
        self._curved = list(curved.values())
        self._walls = np.array([row for _, row in walls]).reshape(-1, size + 1)
        self._equations = np.array(equations).reshape(-1, size + 1)
        normals = self._equations[:, :-1]
        self.projector = np.eye(size) - np.linalg.pinv(normals) @ normals if equations else None

    def margins(self, point: Array) -> Array:
        flat = self._walls[:, :-1] @ point + self._walls[:, -1]
        return np.append(flat, [margin.slope(point)[0] for margin in self._curved])

    def normals(self, point: Array) -> Array:
        """The gradient of each margin."""
        return np.vstack([self._walls[:, :-1], *(m.slope(point)[1] for m in self._curved)])

    def barrier_hessian(self, point: Array) -> Array:
        """The Hessian of −Σ log margin."""
        margins = self.margins(point)
        scaled = self.normals(point) / margins[:, None]
        bends = zip(self._curved, margins[len(self._walls) :], strict=True)
        return scaled.T @ scaled - sum(curve.hessian(point) / margin for curve, margin in bends)

    def inside(self, start: Array) -> Array:
        """``start`` moved onto the equations, and just off any edge that it may lie on."""
        point = start
        if self.projector is not None:
            normals, offsets = self._equations[:, :-1], self._equations[:, -1]
            point = start - np.linalg.lstsq(normals, normals @ start + offsets)[0]
            if not np.allclose(normals @ point, -offsets, atol=1e-9 * np.abs(point).max()):
                raise ValueError("the equations in given contradict each other")
        margins = self.margins(point)
        touching = (margins == 0) & np.array(
            [isinstance(f, sp.Ge | sp.Le) for f in self.facts], bool
        )
        if touching.any():
            normals = self.normals(point)[touching]
            normals = normals if self.projector is None else normals @ self.projector
            inward = np.linalg.lstsq(normals, np.ones(len(normals)))[0]
            tries = (point + 10.0**-k * inward for k in range(3, 30, 3))
            point = next((other for other in tries if (self.margins(other) > 0).all()), point)
        for fact, margin in zip(self.facts, self.margins(point), strict=True):
            if not margin > 0:
                raise ValueError(f"start must lie inside the constraints, but it breaks {fact}")
        return point


def _affine(margin: sp.Expr, expr: sp.Expr, layout: Layout, data: dict) -> Array | None:
    """Rows of coefficients and then the constant, one for each index, if ``margin`` is affine."""
    present = [symbol for symbol in layout.symbols if symbol in free_variables(margin)]
    if any(not free_variables(differentiate(margin, s)).isdisjoint(present) for s in present):
        return None
    # The objective goes along, since its sums say where each array's index starts.
    function = lambdify([*layout.symbols, *data], [margin, expr], stable=False)
    size = len(layout.start)
    points = np.eye(size + 1, size)
    columns = np.array([np.ravel(function(*layout.split(p), *data.values())[0]) for p in points])
    columns[:-1] -= columns[-1]
    return columns.T


@dataclass
class Confined:
    """An objective that is infinite outside a region, with a log barrier of the given weight."""

    objective: Objective
    region: Region
    weight: float = 0.0

    def along(self, move: Array) -> Array:
        """The part of ``move`` that keeps the equations."""
        return move if self.region.projector is None else self.region.projector @ move

    def slope(self, point: Array) -> tuple[float, Array]:
        region = self.region
        margins = region.margins(point) if region.facts else np.ones(0)
        if not (margins > 0).all():
            return math.inf, np.zeros_like(point)
        value, gradient = self.objective.slope(point)
        if self.weight and region.facts:
            value -= self.weight * float(np.log(margins).sum())
            gradient = gradient - self.weight * (1 / margins) @ region.normals(point)
        return value, self.along(gradient)

    def hessian(self, point: Array) -> Array:
        hessian, projector = self.objective.hessian(point), self.region.projector
        if self.weight and self.region.facts:
            hessian = hessian + self.weight * self.region.barrier_hessian(point)
        if projector is None:
            return hessian
        # Across the equations the gradient is zero, so any positive curvature will do.
        across = float(np.median(np.abs(hessian.diagonal()))) or 1.0
        return projector @ hessian @ projector + across * (np.eye(len(point)) - projector)
