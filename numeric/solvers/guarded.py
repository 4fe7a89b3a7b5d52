"""Formulas for a solver: as written while that serves, and in their stable forms where not."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from derive.terms.binding import DERIVATIVES, mentions
from numeric.codegen import lambdify
from numeric.data import all_finite
from numeric.program.cascade import Attempt, Cascade, numpy_source
from numeric.program.graph import Graph
from numeric.program.listing import define, for_floats, identifiers
from numeric.solvers.outcome import Array

# Every term of a stable result has full relative accuracy, which a sum over rows does not need, and
# which can take 0.1 ms a row. Up to this many numbers of data, an answer is confirmed with it.
_CONFIRMED = 20_000
# For speed: the work after which compiling has paid for itself, and the size up to which it does.
_ROWS_TO_COMPILE, _ROWS_A_CALL, _MOST_ARRAYS = 400_000, 2_000, 200
_NOT_ENTRYWISE = (*DERIVATIVES, ExprWithLimits, sp.Limit, sp.Subs, sp.MatrixExpr, sp.Indexed)


def confirmable(data: Iterable[Any]) -> bool:
    """Whether the data are few enough for stable forms to be used without need."""
    return sum(map(np.size, data)) <= _CONFIRMED


class _AsWritten(Cascade):
    """Entrywise formulas with no bounds on their errors, compiled once they have been much used."""

    def __init__(self, symbols: Sequence[sp.Symbol], formulas: Sequence[sp.Expr]) -> None:
        graph = Graph(symbols)
        nodes, names = list(map(graph.lower, formulas)), identifiers("" for _ in symbols)
        self.inputs, self.outputs = list(graph.inputs.values()), len(nodes)
        self.rounds = [[Attempt(k, node, graph.true) for k, node in enumerate(nodes)]]
        source = numpy_source("formulas", nodes, names)
        self._function, self.on_floats = define(source), for_floats(source)
        self._kernel: Any = None
        self._unpaid = _ROWS_TO_COMPILE if len(symbols) + len(nodes) <= _MOST_ARRAYS else math.inf

    def fill(self, values: Sequence[Any], matrix: Array) -> None:
        if self._kernel:
            self._kernel(*map(np.ascontiguousarray, values), *matrix)
            return
        for k, result in enumerate(self._function(*values)):
            matrix[k] = result
        self._unpaid -= matrix.shape[1] + _ROWS_A_CALL
        if self._unpaid < 0:
            from numeric.compiled.kernel import compile_cascade

            self._unpaid = math.inf
            self._kernel = compile_cascade(self, [value.ndim > 0 for value in values])


class Guarded:
    """A list of formulas as one function."""

    def __init__(self, symbols: tuple[sp.Basic, ...], formulas: tuple[sp.Expr, ...]) -> None:
        self._recipe = list(symbols), list(formulas)

    @cached_property
    def _plain(self) -> Any:
        return lambdify(*self._recipe, stable=False)

    @cached_property
    def _stable(self) -> Any:
        return lambdify(*self._recipe)

    @cached_property
    def _written(self) -> _AsWritten | None:
        symbols, formulas = self._recipe
        entrywise = not mentions(sp.Tuple(*formulas), _NOT_ENTRYWISE)
        return _AsWritten(symbols, formulas) if entrywise else None

    def __call__(self, *values: Any, careful: bool) -> list[Any]:
        """The stable forms are used if ``careful``, or if a plain result is not finite."""
        if not careful:
            results = self._plain(*values)
            if all(map(_finite, results)):
                return results
        return self._stable(*values)

    def at(self, point: Sequence[float]) -> Sequence[float] | None:
        """The formulas as written in Python's own floats, if they are entrywise and finite."""
        try:
            results = self._written.on_floats(*point) if self._written else (math.nan,)
        except (ArithmeticError, ValueError):
            return None
        return results if math.isfinite(sum(results)) else None

    def stacked(self, rows: int, values: Sequence[Any], careful: bool) -> tuple[Array, bool]:
        """The same as a matrix, and whether it is finite.

        The values are not checked, which is most of a call on few rows. Each is a float64 scalar in
        every call, or in every call a vector of that many ``rows``.
        """
        matrix = np.empty((len(self._recipe[1]), rows))
        if not careful and self._written:
            self._written.fill(values, matrix)
            if all_finite(matrix):
                return matrix, True
        results = self(*values, careful=careful or bool(self._written))
        for row, result in zip(matrix, results, strict=True):
            row[:] = result
        return matrix, all_finite(matrix)


guarded = lru_cache(maxsize=256)(Guarded)


def _finite(result: Any) -> bool:
    return math.isfinite(result) if isinstance(result, float) else all_finite(result)
