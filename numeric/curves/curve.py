"""A symbolic model with its data: weighted residuals and their derived derivatives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp

from derive.methods.differentiation import differentiate
from derive.terms.binding import free_variables
from numeric.solvers.guarded import Guarded
from numeric.solvers.outcome import Array

BLOCK = 8192  # observations whose intermediate results stay in cache


class Model:
    """A formula and its derivatives, each list as a function of the parameters and the data.

    Args:
        known: Each symbol of the data, and whether it has a value for each observation.

    Attributes:
        formulas: The first derivatives, and last the model.
        linear: Whether it is linear in its parameters.
        low: The least values that the parameters' declared signs allow.
        high: The greatest.
    """

    def __init__(self, expr: sp.Expr, parameters: tuple, known: tuple) -> None:
        self.expr, self.parameters = expr, parameters
        self._symbols = (*parameters, *(symbol for symbol, _ in known))
        slopes = tuple(differentiate(expr, p) for p in parameters)
        self.formulas = (*slopes, expr)
        self.linear = all(free_variables(slope).isdisjoint(parameters) for slope in slopes)
        self.low = np.array([0.0 if p.is_nonnegative else -np.inf for p in parameters])
        self.high = np.array([0.0 if p.is_nonpositive else np.inf for p in parameters])
        self.value = Guarded(self._symbols, (expr,))
        self.first = Guarded(self._symbols, self.formulas)

    @cached_property
    def second(self) -> tuple[Guarded, Array]:
        """The second derivatives that are not zero, and their rows and columns."""
        pairs = [
            (a, b)
            for a, b in combinations_with_replacement(range(len(self.parameters)), 2)
            if self.parameters[b] in free_variables(self.formulas[a])
        ]
        formulas = tuple(differentiate(self.formulas[a], self.parameters[b]) for a, b in pairs)
        return Guarded(self._symbols, formulas), np.array(pairs).T


model_of = lru_cache(maxsize=128)(Model)


@dataclass
class Curve:
    """Every array has one entry for each observation, and the known numbers have none.

    Attributes:
        weights: All above zero; ``None`` if they are all 1.
        careful: Whether the model is always computed in stable forms.
        finite: Whether the model gave only finite numbers for the last ``table``.
    """

    model: Model
    data: dict[sp.Basic, Array]
    target: Array
    weights: Array | None
    careful: bool = False

    def __post_init__(self) -> None:
        self._roots = None if self.weights is None else np.sqrt(self.weights)
        # A search, its record and the steps that finish it ask about the same points.
        self._last: tuple[bytes, Array] = b"", self.target

    def part(self, rows: Any) -> Curve:
        """Some of the observations."""
        data = {symbol: v[rows] if v.ndim else v for symbol, v in self.data.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Curve(self.model, data, self.target[rows], weights, self.careful)

    def blocks(self) -> Iterator[Curve]:
        """All the observations, a few at a time."""
        if len(self.target) <= BLOCK:
            return iter([self])
        return (self.part(slice(k, k + BLOCK)) for k in range(0, len(self.target), BLOCK))

    def weighted(self, values: Array) -> Array:
        """``values`` times the roots of the weights."""
        return values if self._roots is None else values * self._roots

    def _stacked(self, function: Guarded, point: Array) -> tuple[Array, bool]:
        return function.stacked(len(self.target), (*point, *self.data.values()), self.careful)

    def errors(self, point: Array) -> Array:
        """The model minus the target."""
        parts = [part._stacked(self.model.value, point)[0][0] for part in self.blocks()]
        errors = np.concatenate(parts)
        errors -= self.target
        return errors

    def table(self, point: Array) -> Array:
        """The slopes of the weighted errors, a row for each parameter, and last those errors."""
        if (key := point.tobytes()) != self._last[0]:
            table, self.finite = self._stacked(self.model.first, point)
            table[-1] -= self.target
            if not self.finite:
                self._mend(table[:-1], point)
            self._last = key, self.weighted(table)
        return self._last[1]

    def _mend(self, slopes: Array, point: Array) -> None:
        for k in (~np.isfinite(slopes.sum(axis=1))).nonzero()[0]:
            # The formula may be singular where the model ignores a parameter, as x^b does b at 0.
            nudge = 1e-6 * (abs(point[k]) or 1.0) * np.eye(len(point))[k]
            ignored = self.errors(point + nudge) == self.errors(point - nudge)
            slopes[k, ignored & ~np.isfinite(slopes[k])] = 0

    def bending(self, point: Array, residuals: Array) -> Array:
        """The part of the Hessian of half the sum of squares that the Jacobian leaves out."""
        matrix = np.zeros((len(point), len(point)))
        if not self.model.linear:
            function, (rows, columns) = self.model.second
            (bends, finite), factors = self._stacked(function, point), self.weighted(residuals)
            # They are singular only where the Jacobian found no dependence.
            sums = bends.dot(factors) if finite else np.nansum(bends * factors, axis=1)
            matrix[rows, columns] = matrix[columns, rows] = sums
        return matrix
