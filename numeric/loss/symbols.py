"""A loss whose scores are symbols: one, or a few, such as a mean and a scale."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.logic.boolalg import Boolean

import derive
from numeric.loss.derived import RESULTS, Derived, derivative
from numeric.program.functions import KINKS
from numeric.program.listing import identifiers
from numeric.stable.entrywise import entrywise
from numeric.stable.report import Accuracy, measure


class SymbolScores(Derived):
    """One entrywise function gives the value, then each slope, then each curvature."""

    outputs: int

    def __init__(
        self,
        value: sp.Expr,
        scores: tuple[sp.Symbol, ...],
        y: sp.Symbol,
        given: tuple[Boolean, ...],
    ) -> None:
        if value.has(sp.Indexed, sp.MatrixExpr, ExprWithLimits):
            raise ValueError(
                "the loss must be a scalar formula for one row: it may have sums and arrays only "
                "if z is an IndexedBase"
            )
        super().__init__(value, scores, y, given)
        self.outputs = len(scores)
        slopes = [derivative(value, z, given) for z in scores]
        curvatures = [derivative(g, z, given) for g, z in zip(slopes, scores, strict=True)]
        self.formulas = value, sp.Tuple(*slopes), sp.Tuple(*curvatures)
        self.function = entrywise(
            self.symbols, [value, *slopes, *curvatures], [scores[0], *scores, *scores]
        )
        self._labels = [RESULTS[0], *(f"{name}_{z}" for name in RESULTS[1:] for z in scores)]

    def evaluate(
        self, wanted: tuple[int, ...], z: np.ndarray, y: np.ndarray, settings: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        count = self.outputs
        places = [range(1), range(1, 1 + count), range(1 + count, 1 + 2 * count)]
        positions = tuple(position for k in wanted for position in places[k])
        columns = np.ascontiguousarray(z.T)
        results = iter(self.function.evaluate(positions, (*columns, y, *settings), self.names))
        return [
            np.array([next(results) for _ in places[k]]).T if k else next(results) for k in wanted
        ]

    def source(self) -> str:
        return self.function.source("loss", identifiers(self.names), identifiers(self._labels))

    def accuracy(self) -> Accuracy:
        return Accuracy(tuple(measure(self.function, self._labels)))


class OneScore(SymbolScores):
    """The usual kind, with what solvers need to know of its shape."""

    def __init__(
        self, value: sp.Expr, z: sp.Symbol, y: sp.Symbol, given: tuple[Boolean, ...]
    ) -> None:
        super().__init__(value, (z,), y, given)
        self.formulas = value, *self.formulas[1], *self.formulas[2]
        self._labels = list(RESULTS)
        # In real symbols, SymPy also shows the kink in sqrt(z²).
        kinks = self.function.exprs[0].atoms(*KINKS)
        self._smooth = not any(kink.has(self.function.symbols[0]) for kink in kinks)
        self.quadratic = self._smooth and not self.formulas[2].has(z)

    @cached_property
    def kinked(self) -> bool:
        z, value = self.symbols[0], self.value
        if self._smooth:
            return False
        defined = derive.check(value, value, given=self.given).conditions
        first = derive.gradient(value, z, given=self.given)
        return not first or any(c.has(z) and c not in defined for c in first.conditions)
