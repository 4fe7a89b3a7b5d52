"""A symbolic model with its data: weighted residuals and their derived derivatives."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from derive.methods.differentiation import differentiate
from derive.terms.binding import free_variables
from numeric.solvers.guarded import Guarded
from numeric.solvers.outcome import Array


@lru_cache(maxsize=128)
def derivatives(
    model: sp.Expr, parameters: tuple[sp.Basic, ...], order: int
) -> tuple[sp.Expr, ...]:
    """The model, its first derivatives, or the upper triangle of its second ones."""
    if order < 2:
        return tuple(differentiate(model, p) for p in parameters) if order else (model,)
    first = derivatives(model, parameters, 1)
    pairs = combinations_with_replacement(range(len(parameters)), 2)
    return tuple(
        differentiate(first[a], parameters[b])
        if parameters[b] in free_variables(first[a])
        else sp.S.Zero
        for a, b in pairs
    )


_function = lru_cache(maxsize=128)(Guarded)


@dataclass(frozen=True)
class Curve:
    """Every array has one entry for each observation, and the known numbers have none.

    If ``careful``, the model is always computed in stable forms.
    """

    model: sp.Expr
    parameters: tuple[sp.Basic, ...]
    data: dict[sp.Basic, Array]
    target: Array
    weights: Array
    careful: bool = False

    @property
    def linear(self) -> bool:
        """Whether the model is linear in its parameters."""
        slopes = derivatives(self.model, self.parameters, 1)
        return free_variables(sp.Tuple(*slopes)).isdisjoint(self.parameters)

    def _columns(self, formulas: tuple[sp.Expr, ...], point: Array) -> Array:
        function = _function((*self.parameters, *self.data), formulas)
        values = function(*point.tolist(), *self.data.values(), careful=self.careful)
        columns = np.empty((len(formulas), len(self.target)))
        for column, value in zip(columns, values, strict=True):
            column[:] = value
        return columns.T

    def errors(self, point: Array) -> Array:
        """The model minus the target."""
        return self._columns((self.model,), point)[:, 0] - self.target

    def residuals(self, point: Array) -> Array:
        """The errors, times the roots of the weights."""
        return self.errors(point) * np.sqrt(self.weights)

    def slopes(self, point: Array) -> Array:
        """The Jacobian of the errors."""
        slopes = self._columns(derivatives(self.model, self.parameters, 1), point)
        for k in np.flatnonzero(~np.isfinite(slopes.sum(axis=0))):
            # The formula may be singular where the model ignores a parameter, as x^b does b at 0.
            nudge = 1e-6 * (abs(point[k]) or 1.0) * np.eye(len(point))[k]
            ignored = self.errors(point + nudge) == self.errors(point - nudge)
            slopes[ignored & ~np.isfinite(slopes[:, k]), k] = 0
        return slopes

    def jacobian(self, point: Array) -> Array:
        """The Jacobian of the residuals."""
        return self.slopes(point) * np.sqrt(self.weights)[:, None]

    def bending(self, point: Array, residuals: Array) -> Array:
        """The part of the Hessian of half the sum of squares that JᵀJ leaves out."""
        matrix = np.zeros((len(point), len(point)))
        if not self.linear:
            formulas = derivatives(self.model, self.parameters, 2)
            kept = [k for k, formula in enumerate(formulas) if formula != 0] or [0]
            columns = self._columns(tuple(formulas[k] for k in kept), point)
            columns[np.isnan(columns)] = 0  # Singular only where ``slopes`` found no dependence.
            rows, across = (index[kept] for index in np.triu_indices(len(point)))
            matrix[rows, across] = matrix[across, rows] = (
                residuals * np.sqrt(self.weights)
            ) @ columns
        return matrix
