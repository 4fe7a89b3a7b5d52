"""Entrywise formulas as one function of arrays, accurate in every row.

A row takes the first of a formula's forms whose error bound passes. The few that pass none are
computed in higher precision. Work starts in NumPy, and moves to a compiled kernel once enough has
been done, or asked for, to repay the compiler.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from derive.terms.binding import rebuild
from numeric.compiled.threads import BUILDING, in_threads
from numeric.program.cascade import Cascade, numpy_source, rows_of
from numeric.program.graph import Graph
from numeric.stable.plan import choose_forms
from numeric.stable.precise import Precise

# NumPy takes about as long as the compiler over this many rows, if a call counts as some more.
_ROWS_TO_COMPILE = 400_000
_ROWS_A_CALL = 2_000
# Rewriting costs about as much as evaluating this many rows precisely.
_ROWS_TO_REWRITE = 40
# Long enough to hide the cost of a thread's turn, and short enough to keep copies small.
_CHUNK = 1 << 16
_FLOAT = np.dtype(float)


def numbers(value: Any, name: str) -> np.ndarray:
    """``value`` as an array of real numbers, not yet converted to float64."""
    if type(value) is np.ndarray and value.dtype is _FLOAT:
        return value
    if isinstance(value, float):
        return np.array(value)
    try:
        array = (
            np.ma.filled(value.astype(float), np.nan) if np.ma.isMA(value) else np.asarray(value)
        )
        if array.dtype.kind == "O" and not hasattr(value, "toarray"):
            array = np.asarray(value, float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a number or a rectangular array of them: {error}"
        ) from None
    if array.dtype.kind not in "biuf":
        kind = type(value).__name__ if array.dtype.kind == "O" else f"values of type {array.dtype}"
        raise TypeError(f"{name} must be real numbers in a dense array: got {kind}")
    return array


def common_shape(shapes: Sequence[tuple[int, ...]], names: Sequence[str]) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    distinct = set(shapes) - {()}
    try:
        return np.broadcast_shapes(*distinct) if len(distinct) > 1 else next(iter(distinct), ())
    except ValueError:
        listed = (f"{n} has shape {shape}" for n, shape in zip(names, shapes, strict=True) if shape)
        raise ValueError(f"the arguments do not broadcast together: {', '.join(listed)}") from None


def entrywise(
    symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Basic], principal: sp.Symbol | None = None
) -> Entrywise:
    """The evaluator of ``exprs``, which all formulas that differ only in their symbols share.

    Args:
        principal: The symbol whose conditioning the tolerance allows for. If it is given, forms are
            chosen at once; if not, it is the most deeply nested, and they are chosen when needed.
    """
    # Assumptions are dropped, since nothing holds the values to them.
    plain = {symbol: sp.Symbol(f"x{k}", real=True) for k, symbol in enumerate(symbols)}

    def renamed(expr: sp.Basic) -> sp.Basic:
        return plain[expr] if expr in plain else rebuild(expr, [renamed(arg) for arg in expr.args])

    return _shared(tuple(plain.values()), tuple(map(renamed, exprs)), plain.get(principal))


class Entrywise:
    """Formulas in the same symbols.

    Attributes:
        forms: For each formula, the equal forms that are tried, in order.
        every: The positions of all the formulas.
    """

    def __init__(
        self,
        symbols: tuple[sp.Symbol, ...],
        exprs: tuple[sp.Basic, ...],
        principal: sp.Symbol | None,
    ) -> None:
        self.symbols, self.exprs = symbols, exprs
        self.principal = principal or max(
            symbols, key=lambda s: _depth(sp.Tuple(*exprs), s), default=None
        )
        graph = Graph(symbols)
        self._conditions = [graph.lower(expr).is_condition for expr in exprs]
        self._any_condition = any(self._conditions)
        self.every = tuple(range(len(exprs)))
        self._patience = 0 if principal else _ROWS_TO_REWRITE
        self._work = 0
        self._adopt([[expr] for expr in exprs])
        self._planned = False

    def _adopt(self, forms: list[list[sp.Basic]]) -> None:
        self._forms, self._precise = forms, Precise(self.symbols, self.exprs, forms)
        self._cascades: dict[tuple, Cascade] = {}
        self._kernels: dict[tuple, Callable[..., int] | None] = {}

    @property
    def forms(self) -> list[list[sp.Basic]]:
        with BUILDING:
            if not self._planned:
                self._adopt(choose_forms(self.symbols, self.exprs, self.principal))
                self._planned = True
        return self._forms

    def source(
        self, name: str, inputs: Sequence[str] | None = None, labels: Sequence[str] = ()
    ) -> str:
        """NumPy source for each round of forms, without the code that bounds their errors."""
        graph, names = Graph(self.symbols), inputs or [symbol.name for symbol in self.symbols]
        functions = [numpy_source(name, [graph.lower(forms[0]) for forms in self.forms], names)]
        for k, forms in enumerate(self.forms):
            label = labels[k] if labels else f"result{k}"
            for turn, form in enumerate(forms[1:], 2):
                code = numpy_source(f"{name}_{label}_form{turn}", [graph.lower(form)], names)
                functions.append(
                    f"# For rows where the error bound of the form before fails.\n{code}"
                )
        return "\n\n".join(functions)

    def __call__(self, *values: Any) -> list[Any]:
        """All the formulas, at arrays that broadcast."""
        return self.evaluate(self.every, values, [""] * len(values))

    def evaluate(
        self, wanted: tuple[int, ...], values: Sequence[Any], names: Sequence[str]
    ) -> list[Any]:
        """The formulas at the positions ``wanted``. An error calls the values by ``names``."""
        rows, varying = _ready(values)
        if 0 < rows <= _CHUNK and not self._any_condition:
            self._work += rows + _ROWS_A_CALL
            outputs = list(map(np.empty, (rows,) * len(wanted)))
            self.fill(wanted, varying, values, outputs)
            return outputs
        arrays = list(map(numbers, values, names))
        shape = common_shape([array.shape for array in arrays], names)
        inputs = [_flat(array, shape) for array in arrays]
        varying, rows = tuple([array.ndim > 0 for array in inputs]), math.prod(shape)
        # In one piece: the allocator hands several large ones back to the system after each call.
        table = np.empty((len(wanted), rows))
        self.expect(rows)

        def chunk(start: int) -> None:
            part = slice(start, start + _CHUNK)
            ready = [np.asarray(array, float, "C") for array in rows_of(inputs, part)]
            self.fill(wanted, varying, ready, list(table[:, part]))

        in_threads(chunk, range(0, rows, _CHUNK))
        typed = (
            row == 1 if self._conditions[k] else row for k, row in zip(wanted, table, strict=True)
        )
        return [row.reshape(shape)[()] for row in typed]

    def expect(self, rows: int) -> None:
        """Count rows that are about to be evaluated."""
        self._work += rows + _ROWS_A_CALL

    def fill(
        self,
        wanted: tuple[int, ...],
        varying: tuple[bool, ...],
        inputs: Sequence[np.ndarray],
        outputs: Sequence[np.ndarray],
    ) -> None:
        """Write the formulas into ``outputs``, in this thread, without checking anything.

        All arrays are contiguous float64, and as long as each other; those not ``varying`` are 0-d.
        """
        kernel = self._kernels.get((wanted, varying)) or self._kernel(wanted, varying)
        planned = self._patience <= 0
        if not (
            kernel(*inputs, *outputs) if kernel else self._cascade(wanted).run(inputs, outputs)
        ):
            return
        self._patience -= int(np.isnan(outputs).sum())
        worthwhile = planned or self._patience > 0
        if not (worthwhile and self._precise.settle(wanted, inputs, outputs, last_resort=planned)):
            self._patience = 0
            self.fill(wanted, varying, inputs, outputs)

    def loop(self, varying: tuple[bool, ...]) -> int | None:
        """The address of the compiled ``loop`` for all the formulas, once it is worth having."""
        kernel: Any = self._kernel(self.every, varying)
        return kernel and kernel.engine.get_function_address("loop")

    def _cascade(self, wanted: tuple[int, ...]) -> Cascade:
        with BUILDING:
            forms = self.forms if self._patience <= 0 else self._forms
            if wanted not in self._cascades:
                self._cascades[wanted] = Cascade(
                    self.symbols, self.principal, [forms[k] for k in wanted]
                )
            return self._cascades[wanted]

    def _kernel(
        self, wanted: tuple[int, ...], varying: tuple[bool, ...]
    ) -> Callable[..., int] | None:
        if self._work < _ROWS_TO_COMPILE:
            return None
        with BUILDING:
            self._patience = 0
            cascade = self._cascade(wanted)
            if (wanted, varying) not in self._kernels:
                from numeric.compiled.kernel import compile_cascade

                self._kernels[wanted, varying] = compile_cascade(cascade, varying)
            return self._kernels[wanted, varying]


_shared = lru_cache(maxsize=256)(Entrywise)


def _ready(values: Sequence[Any]) -> tuple[int, tuple[bool, ...]]:
    """The number of rows and which values vary, if ``fill`` can take them as they are; else 0."""
    rows, varying = 0, []
    for value in values:
        if type(value) is not np.ndarray or value.dtype is not _FLOAT:
            return 0, ()
        strides = value.strides
        if strides:
            if strides != (8,) or (len(value) != rows and True in varying):
                return 0, ()
            rows = len(value)
        varying.append(strides != ())
    return rows, tuple(varying)


def _flat(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if array.size == 1 and (array.shape != shape or not shape):
        return array.reshape(())
    return (array if array.shape == shape else np.broadcast_to(array, shape)).reshape(-1)


def _depth(expr: sp.Basic, symbol: sp.Symbol) -> int:
    """How many functions and powers ``symbol`` lies within, at most; −1 if it is absent."""
    if expr == symbol:
        return 0
    inner = max(
        (_depth(arg, symbol) for arg in (expr.args[:1] if expr.is_Pow else expr.args)), default=-1
    )
    if expr.is_Pow and inner < 0:
        return min(_depth(expr.exp, symbol), 1)
    weight = 2 if isinstance(expr, sp.exp) else int(expr.is_Function or expr.is_Pow)
    return inner + weight if inner >= 0 else -1
