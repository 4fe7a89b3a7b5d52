"""A loss whose scores are the entries of an array, as softmax's are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import free_variables, substitute
from numeric.codegen.function import Lambdified
from numeric.codegen.layout import Layout
from numeric.compiled.threads import BUILDING, in_threads
from numeric.loss.derived import ALL, Derived, derivative
from numeric.loss.margin import Margin, margin_of
from numeric.stable.report import Accuracy

# The temporaries for this many scores stay in the processor's cache.
_CHUNK = 40_000


class ArrayScores(Derived):
    """The derivatives are derived for one entry ``z[k]``, and so for any number of outputs."""

    def __init__(
        self, value: sp.Expr, z: sp.IndexedBase, y: sp.Basic, given: tuple[Boolean, ...]
    ) -> None:
        arrays = [v for v in free_variables(value) if isinstance(v, sp.IndexedBase)]
        if any(len(entry.indices) != 1 for entry in value.atoms(sp.Indexed)):
            raise ValueError(f"the loss is for one row, so write {z}[k], with one index")
        self._z, self._k = z, _unused("k", value)
        count = None
        if z in arrays:
            (axis,) = Layout(arrays, value, value).dimensions[z]
            self._first, self._last = sp.Integer(axis.origin), axis.last()
            count = self._last - self._first + 1
            if not (count.is_Integer or count.is_Symbol):
                raise ValueError(
                    f"the loss must show how many entries {z} has, by a sum over all of them or "
                    "by its shape; for a few outputs, pass a list of symbols"
                )
            self.outputs, self.size = (int(count), None) if count.is_Integer else (None, count)
        super().__init__(value, (z,), y, given)
        self._facts = (*given, self._k >= self._first, self._k <= self._last)
        indices = sp.Tuple(*(entry.indices[0] for entry in value.atoms(sp.Indexed)))
        if stray := [p for p in self.parameters if p in indices]:
            raise ValueError(f"no sum runs over the index {stray[0]}, and it is not the target {y}")
        deltas = sp.Tuple(*value.atoms(sp.KroneckerDelta, sp.Eq, sp.Ne))
        if y.is_Symbol and (indices.has(y) or deltas.has(y)):
            self.first_label = int(self._first)
            self._facts += (y >= self._first, y <= self._last)
        self._function = cache(self._lambdified)

    @cached_property
    def formulas(self) -> tuple[sp.Expr, ...]:  # type: ignore[override]
        gradient = derivative(self.value, self._z[self._k], self._facts)
        return self.value, gradient, derivative(gradient, self._z[self._k], self._facts)

    @cached_property
    def _margin(self) -> Margin | None:
        """The loss as a function of the margin: for labels, or for one-hot rows of targets."""
        value, label = self.value, self.y
        if not label.is_Symbol:
            label = sp.Dummy(label.name, integer=True)
            one_hot = sp.Lambda(self._k, sp.KroneckerDelta(self._k, label))
            value = substitute(value, {self.y: one_hot})
        return margin_of(value, self._z, label, (self._first, self._last), self.given)

    def evaluate(
        self, wanted: tuple[int, ...], z: np.ndarray, y: np.ndarray, settings: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        rows, count = z.shape
        values = dict(zip(self.parameters, settings, strict=True))
        if self._margin and count > 1:
            sized = {self.size: np.array(float(count))} if self.size else {}
            if y.ndim == 1:
                return self._margin.evaluate(wanted, z, y, values | sized)
            if np.count_nonzero(y) == rows == np.count_nonzero(y.max(axis=1) == 1):
                labels = y @ (np.arange(count) + float(self._first))
                return self._margin.evaluate(wanted, z, labels, values | sized)
        varying = tuple(p for p, v in values.items() if p.is_Symbol and v.ndim)
        with BUILDING:
            function, axes = self._function(wanted, varying, count)
        results = [np.empty((rows, count if k else 1)) for k in wanted]
        step = 1 + _CHUNK // count

        def chunk(start: int) -> None:
            part = slice(start, start + step)
            inputs = (v[part] if p in varying else v for p, v in values.items())
            found = function(z[part], y[part], *inputs)[-len(wanted) :]
            for out, array, missing in zip(results, found, axes, strict=True):
                out[part] = np.expand_dims(array, missing)

        in_threads(chunk, range(0, rows, step))
        return [out if k else out[:, 0] for k, out in zip(wanted, results, strict=True)]

    def _lambdified(
        self, wanted: tuple[int, ...], varying: tuple[sp.Symbol, ...], count: int | None = None
    ) -> tuple[Lambdified, list[tuple[int, ...]]]:
        """The results for many rows, and which of the two axes each is the same along."""
        # Free indices become axes in the order of their names.
        row, output = (sp.Dummy(name, integer=True) for name in ("i", "k"))
        tables = {v: sp.IndexedBase(sp.Dummy(v.name)) for v in (self._z, self.y, *varying)}
        # The value comes first in any case, since its sums say how the arrays are indexed.
        formulas = [self.formulas[k] if k else self.value for k in sorted({0, *wanted})]
        entries = {
            v: table[row] if v.is_Symbol else sp.Lambda(output, table[row, output])
            for v, table in tables.items()
        }
        entries[self._k] = output
        if self.size and count:
            # A label is compared with a number exactly, but with `size − 1` only to a rounding.
            entries[self.size] = sp.Integer(count)
        results = [substitute(formula, entries) for formula in formulas]
        axes = [
            tuple(n for n, index in enumerate((row, output)) if index not in free_variables(result))
            for result in results[-len(wanted) :]
        ]
        arguments = [tables.get(v, v) for v in self.symbols]
        return Lambdified(arguments, results, (), stable=True), axes

    def source(self) -> str:
        return self._margin.loss.source() if self._margin else self._function(ALL, ())[0].source

    def accuracy(self) -> Accuracy:
        return (self._margin.loss if self._margin else self._function(ALL, ())[0]).accuracy()


def _unused(name: str, expr: sp.Basic) -> sp.Symbol:
    while any(symbol.name == name for symbol in expr.atoms(sp.Symbol)):
        name += "′"
    return sp.Symbol(name, integer=True)
