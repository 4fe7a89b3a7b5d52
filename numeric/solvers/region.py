"""Constraints on the parameters, from their assumptions and from ``given``."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import free_variables, substitute
from derive.terms.claim import hypotheses, walk
from numeric.solvers.layout import Layout, sizes
from numeric.solvers.objective import Margins, Objective
from numeric.solvers.outcome import Array
from numeric.solvers.smoothing import WIDTH, rounded

_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}


def constrain(
    expr: sp.Expr, layout: Layout, data: dict[sp.Basic, Any], given: Iterable[Boolean]
) -> Region:
    """The region that the parameters' assumptions and ``given`` leave to the objective ``expr``."""
    size = len(layout.start)
    flat: list[Boolean] = []
    bent: list[Boolean] = []
    walls, equations, curves = [np.empty((0, size + 1))], [], []
    for symbol, place in zip(layout.symbols, layout.places, strict=True):
        signs = (sign for name, sign in _SIGNS.items() if getattr(symbol, f"is_{name}", None))
        if sign := next(signs, None):
            side, count = 1 if sign in (sp.Gt, sp.Ge) else -1, place.stop - place.start
            walls.append(side * np.eye(count, size + 1, place.start))
            flat += [sign(sp.Symbol(symbol.name), 0, evaluate=False)] * count
    for fact in hypotheses(given):
        if free_variables(fact).isdisjoint(layout.symbols):
            continue
        margins = _margins(fact, expr, layout, data)
        if margins.affine:
            offsets, normals = margins.slopes(np.zeros(size))
            rows = np.column_stack([normals, offsets])
            if isinstance(fact, sp.Eq):
                equations.append(rows / np.fmax(np.abs(normals).max(1, keepdims=True), 1e-300))
            else:
                walls.append(rows)
                flat += [fact] * len(rows)
        elif isinstance(fact, sp.Eq):
            raise ValueError(f"{fact} is not linear: solve it for a parameter and substitute")
        else:
            curves.append(margins)
            bent += [fact] * len(margins.slopes(layout.start)[0])
    if not equations:
        return Region(flat + bent, np.vstack(walls), curves)
    rows = np.vstack(equations)
    projector = np.eye(size) - np.linalg.pinv(rows[:, :-1]) @ rows[:, :-1]
    return Region(flat + bent, np.vstack(walls), curves, rows, projector)


def _margins(fact: Boolean, expr: sp.Expr, layout: Layout, data: dict[sp.Basic, Any]) -> Margins:
    """By how much ``fact`` holds, at each value of its free indices and each entry of its data."""
    if not isinstance(fact, sp.Eq | sp.Gt | sp.Ge | sp.Lt | sp.Le):
        raise ValueError(f"a constraint must be an inequality or a linear equation: {fact}")
    margin = fact.lhs - fact.rhs if isinstance(fact, sp.Eq) else fact.gts - fact.lts
    both = sp.Tuple(margin, expr)
    data = {symbol: value for symbol, value in data.items() if symbol in free_variables(both)}
    loose = free_variables(margin) - {*layout.symbols, *data} - sizes(both)
    indices = free_variables(sp.Tuple(*(k for part in walk(margin) for k in _indices(part))))
    for symbol in sorted(loose - indices, key=str):
        raise ValueError(
            f"the constraint {fact} holds {symbol}, which is in neither start nor data"
        )
    renamed = {index: Margins.row(k) for k, index in enumerate(sorted(loose, key=str))}
    for symbol in [s for s in data if isinstance(s, sp.Symbol) and data[s].ndim]:
        base = sp.IndexedBase(symbol.name, real=True)
        renamed[symbol], data[base] = base[Margins.row(len(loose))], data.pop(symbol).ravel()
    return Margins(substitute(margin, renamed), layout, data, beside=expr)


def _indices(part: sp.Basic) -> tuple[sp.Basic, ...]:
    return part.args[1:] if isinstance(part, sp.Indexed | MatrixElement) else ()


@dataclass(frozen=True)
class Region:
    """Linear equations, and inequalities that each have a margin: positive means it holds.

    Attributes:
        facts: The inequality behind each margin.
        walls: The linear margins, as rows of coefficients and then a constant.
        curves: The other margins.
        equations: Rows like the walls', if there are any.
        projector: Onto the moves that keep the equations.
    """

    facts: list[Boolean]
    walls: Array
    curves: list[Margins]
    equations: Array | None = None
    projector: Array | None = None

    def rounded(self, width: float) -> Region:
        """The region with its corners rounded over ``width``."""
        curves = [
            replace(c, expr=rounded(c.expr, c.layout.symbols), data=c.data | {WIDTH: width})
            for c in self.curves
        ]
        return replace(self, curves=curves)

    def margins(self, point: Array) -> Array:
        flat = self.walls[:, :-1] @ point + self.walls[:, -1]
        return (
            np.hstack([flat, *(c.slopes(point)[0] for c in self.curves)]) if self.curves else flat
        )

    def normals(self, point: Array) -> Array:
        """The gradient of each margin."""
        flat = self.walls[:, :-1]
        return (
            np.vstack([flat, *(c.slopes(point)[1] for c in self.curves)]) if self.curves else flat
        )

    def barrier_hessian(self, point: Array) -> Array:
        """The Hessian of −Σ log margin."""
        scaled = self.normals(point) / self.margins(point)[:, None]
        bends = (curve.bending(point, 1 / curve.slopes(point)[0]) for curve in self.curves)
        return scaled.T @ scaled - sum(bends)

    def inside(self, start: Array) -> Array:
        """``start`` moved onto the equations, and just off any edge that it may lie on."""
        point = start
        if self.equations is not None:
            normals, offsets = self.equations[:, :-1], self.equations[:, -1]
            point = start - np.linalg.lstsq(normals, normals @ start + offsets)[0]
            if not np.allclose(normals @ point, -offsets, atol=1e-9 * np.abs(point).max()):
                raise ValueError("the equations in given contradict each other")
        margins = self.margins(point)
        touching = [k for k in np.flatnonzero(margins == 0) if not strict(self.facts[k])]
        if touching:
            normals = self.normals(point)[touching]
            normals = normals if self.projector is None else normals @ self.projector
            inward = np.linalg.lstsq(normals, np.ones(len(normals)))[0]
            reach = max(1.0, float((np.abs(normals) @ np.abs(point)).max()))
            tries = (point + 10.0**-k * reach * inward for k in range(3, 30, 3))
            point = next((other for other in tries if (self.margins(other) > 0).all()), point)
        for k in np.flatnonzero(~(self.margins(point) > 0)):
            raise ValueError(
                f"start must lie inside the constraints, but it breaks {self.facts[k]}"
            )
        return point


def strict(fact: Boolean) -> bool:
    """Whether an inequality excludes its edge."""
    return isinstance(fact, sp.Gt | sp.Lt)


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
        if region.facts and not (margins := region.margins(point)).min() > 0:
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
