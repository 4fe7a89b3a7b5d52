"""A symbolic model with its data: weighted residuals and their derived derivatives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from derive.methods.differentiation import differentiate
from derive.terms.binding import free_variables
from numeric.solvers.guarded import guarded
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


@lru_cache(maxsize=128)
def _bends(model: sp.Expr, parameters: tuple[sp.Basic, ...]) -> tuple[tuple[sp.Expr, ...], Array]:
    """The second derivatives that are not zero, and their rows and columns."""
    formulas = derivatives(model, parameters, 2)
    kept = [k for k, formula in enumerate(formulas) if formula != 0]
    return tuple(formulas[k] for k in kept), np.array(np.triu_indices(len(parameters)))[:, kept]


@dataclass(frozen=True)
class Curve:
    """Every array has one entry for each observation, and the known numbers have none.

    Attributes:
        weights: All above zero; ``None`` if they are all 1.
        careful: Whether the model is always computed in stable forms.
    """

    model: sp.Expr
    parameters: tuple[sp.Basic, ...]
    data: dict[sp.Basic, Array]
    target: Array
    weights: Array | None
    careful: bool = False
    # A search, its record and the steps that finish it ask about the same points.
    _last: dict[str, tuple[bytes, Array]] = field(default_factory=dict, init=False)

    @property
    def linear(self) -> bool:
        """Whether the model is linear in its parameters."""
        slopes = derivatives(self.model, self.parameters, 1)
        return all(free_variables(slope).isdisjoint(self.parameters) for slope in slopes)

    @cached_property
    def _roots(self) -> Array | None:
        return None if self.weights is None else np.sqrt(self.weights)

    def weighted(self, values: Array) -> Array:
        """``values`` times the roots of the weights."""
        return values if self._roots is None else values * self._roots

    def _values(self, formulas: tuple[sp.Expr, ...], point: Array) -> list[Array]:
        function = guarded((*self.parameters, *self.data), formulas)
        values = function(*point.tolist(), *self.data.values(), careful=self.careful)
        return [v if v.ndim else np.full(len(self.target), v) for v in values]

    def _remembered(self, compute: Callable[[Array], Array], point: Array) -> Array:
        name, key = compute.__name__, point.tobytes()
        if name not in self._last or self._last[name][0] != key:
            self._last[name] = key, self.weighted(compute(point))
        return self._last[name][1]

    def errors(self, point: Array) -> Array:
        """The model minus the target."""
        return self._values((self.model,), point)[0] - self.target

    def residuals(self, point: Array) -> Array:
        """The weighted errors."""
        return self._remembered(self.errors, point)

    def _slopes(self, point: Array) -> Array:
        slopes = np.array(self._values(derivatives(self.model, self.parameters, 1), point))
        for k in (~np.isfinite(slopes.sum(axis=1))).nonzero()[0]:
            # The formula may be singular where the model ignores a parameter, as x^b does b at 0.
            nudge = 1e-6 * (abs(point[k]) or 1.0) * np.eye(len(point))[k]
            ignored = self.errors(point + nudge) == self.errors(point - nudge)
            slopes[k, ignored & ~np.isfinite(slopes[k])] = 0
        return slopes

    def jacobian(self, point: Array) -> Array:
        """The slopes of the residuals, with one row for each parameter."""
        return self._remembered(self._slopes, point)

    def bending(self, point: Array, residuals: Array) -> Array:
        """The part of the Hessian of half the sum of squares that the Jacobian leaves out."""
        matrix = np.zeros((len(point), len(point)))
        formulas, (rows, columns) = _bends(self.model, self.parameters)
        if formulas:
            bends, factors = self._values(formulas, point), self.weighted(residuals)
            sums = [bend.dot(factors) for bend in bends]
            if np.isnan(sums).any():  # Singular only where the Jacobian found no dependence.
                sums = [np.nansum(bend * factors) for bend in bends]
            matrix[rows, columns] = matrix[columns, rows] = sums
        return matrix
