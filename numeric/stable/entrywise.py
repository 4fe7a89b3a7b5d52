"""Entrywise formulas as one function of arrays, accurate in every row.

A row takes the first of a formula's forms whose error bound passes. The few that pass none are
computed in higher precision. Work starts in NumPy, and moves to a compiled kernel once enough has
been done, or asked for, to repay the compiler.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from numeric.compiled.threads import BUILDING, in_threads
from numeric.data import FLOAT, Pairing, read
from numeric.program.cascade import Cascade, numpy_source, rows_of
from numeric.program.graph import Graph
from numeric.program.listing import readable
from numeric.stable.plan import choose_forms
from numeric.stable.precise import Precise
from numeric.stable.rational import LONGEST
from numeric.stable.samples import Point
from numeric.stable.trees import deepest, length, replaced

# NumPy takes about as long as the compiler over this many rows, if a call counts as some more.
_ROWS_TO_COMPILE = 400_000
_ROWS_A_CALL = 2_000
_ROWS_A_FAILURE = 100
# Rewriting costs about as much as evaluating this many rows precisely.
_ROWS_TO_REWRITE = 40
# Long enough to hide the cost of a thread's turn, and short enough to keep copies small.
_CHUNK = 1 << 16
_SCALARS = {float, int, np.float64}
_PROBING = ContextVar("probing", default=False)


@contextmanager
def probing() -> Iterator[None]:
    """Give no warnings in this thread: the points are not the user's, and may be out of reach."""
    token = _PROBING.set(True)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _PROBING.reset(token)


def entrywise(
    symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Basic], principals: Sequence[sp.Symbol] = ()
) -> Entrywise:
    """The evaluator of ``exprs``, which all formulas that differ only in their symbols share.

    Args:
        principals: For each formula, the symbol whose conditioning the tolerance allows for; by
            default, its most deeply nested. If they are given, forms are chosen before the first
            kernel is compiled, so that no kernel is ever replaced. If not, they wait for failures.
    """
    if max(map(length, exprs)) > LONGEST:
        # Only rewriting needs new symbols, and SymPy may take very long to put them in.
        return Entrywise(tuple(symbols), tuple(exprs), tuple(principals))
    # Assumptions are dropped, since nothing holds the values to them.
    plain = {symbol: sp.Symbol(f"x{k}", real=True) for k, symbol in enumerate(symbols)}
    renamed = replaced(sp.Tuple(*exprs), plain).args
    return _shared(tuple(plain.values()), renamed, tuple(map(plain.get, principals)))


class Entrywise:
    """Formulas in the same symbols.

    Attributes:
        principals: For each formula, the symbol whose conditioning its tolerance allows for.
        every: The positions of all the formulas.
    """

    def __init__(
        self,
        symbols: tuple[sp.Symbol, ...],
        exprs: tuple[sp.Basic, ...],
        principals: tuple[sp.Symbol, ...],
    ) -> None:
        self.symbols, self.exprs = symbols, exprs
        self.principals = principals or [deepest(expr, symbols) for expr in exprs]
        self._lasting = bool(principals)
        self.every = tuple(range(len(exprs)))
        self.graph = Graph(symbols)
        self._conditions = {k for k in self.every if self.graph.lower(exprs[k]).is_condition}
        self._work, self._planned = 0, False
        self._missed: list[Point] = []
        self._adopt([[expr] for expr in exprs])

    def _adopt(self, forms: list[list[sp.Basic]]) -> None:
        self._forms, self._precise = forms, Precise(self.graph, self.exprs, forms, self.principals)
        self._cascades: dict[tuple, Cascade] = {}
        self._kernels: dict[tuple, Callable[..., int] | None] = {}

    def forms(self) -> list[list[sp.Basic]]:
        """For each formula, the equal forms that are tried, in order. The first call finds them."""
        with BUILDING:
            if not self._planned:
                met = [p for p in self._missed[::3] if all(map(math.isfinite, p.values()))]
                forms = choose_forms(self.symbols, self.exprs, self.principals, met)
                if forms != self._forms:
                    self._adopt(forms)
                self._planned = True
        return self._forms

    def source(
        self, name: str, inputs: Sequence[str] | None = None, labels: Sequence[str] = ()
    ) -> str:
        """NumPy source for each round of forms, without the code that bounds their errors."""
        graph, names = self.graph, inputs or [symbol.name for symbol in self.symbols]
        first = [graph.lower(forms[0]) for forms in self.forms()]
        functions = [readable(numpy_source(name, first, names))]
        for k, forms in enumerate(self.forms()):
            label = labels[k] if labels else f"result{k}"
            for turn, form in enumerate(forms[1:], 2):
                code = numpy_source(f"{name}_{label}_form{turn}", [graph.lower(form)], names)
                functions.append(
                    f"# For rows where the error bound of the form before fails.\n{readable(code)}"
                )
        return "\n\n".join(functions)

    def __call__(self, *values: Any) -> list[Any]:
        """All the formulas, at arrays that broadcast."""
        return self.evaluate(self.every, values, [f"argument {k}" for k in range(len(values))])

    def evaluate(
        self,
        wanted: tuple[int, ...],
        values: Sequence[Any],
        names: Sequence[str],
        pairing: Pairing = "broadcast",
    ) -> list[Any]:
        """The formulas at the positions ``wanted``. Errors use the ``names``, which all differ."""
        if not self._conditions:
            rows, varying = _ready(values)
            if 0 < rows <= _CHUNK:
                self._work += rows + _ROWS_A_CALL
                outputs = list(map(np.empty, (rows,) * len(wanted)))
                self.fill(wanted, varying, values, outputs)
                return outputs
            if _SCALARS.issuperset(map(type, values)):
                cascade = self._cascades.get(wanted) or self.cascade(wanted)
                if found := cascade.at(list(map(float, values))):
                    return list(map(np.float64, found))
        arrays = read(dict(zip(names, values, strict=True)), pairing, convert=False).values()
        shape = np.broadcast_shapes(*{array.shape for array in arrays})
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
            row == 1 if k in self._conditions else row for k, row in zip(wanted, table, strict=True)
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
        planned = self._planned
        kernel = self._kernels.get((wanted, varying)) or self._kernel(wanted, varying)
        if not (kernel(*inputs, *outputs) if kernel else self.cascade(wanted).run(inputs, outputs)):
            return
        if planned:
            # A formula that fails is a long one, whose later rounds are slow in NumPy too.
            self._work += 0 if kernel else _ROWS_A_FAILURE * int(np.isnan(outputs).sum())
            unsure = self._precise.settle(wanted, inputs, outputs)
            if unsure and not _PROBING.get():
                message = f"{unsure} values are NaN, because no precision could settle them"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            return
        for row in np.flatnonzero(np.isnan(outputs).any(axis=0))[:_ROWS_TO_REWRITE]:
            point = map(float, rows_of(inputs, row))
            self._missed.append(dict(zip(self.symbols, point, strict=True)))
        if len(self._missed) < _ROWS_TO_REWRITE:
            self._precise.settle(wanted, inputs, outputs)
        # A form may have a value where its formula has none, and it must do so from the first call.
        if np.isnan(outputs).any():
            self.forms()
            self.fill(wanted, varying, inputs, outputs)

    def loop(self, varying: tuple[bool, ...]) -> int | None:
        """The address of the compiled ``loop`` for all the formulas, once it is worth having."""
        kernel: Any = self._kernel(self.every, varying)
        return kernel and kernel.engine.get_function_address("loop")

    def cascade(self, wanted: tuple[int, ...]) -> Cascade:
        """The float code for some of the formulas, in the forms that are known so far."""
        with BUILDING:
            if wanted not in self._cascades:
                principals = [self.principals[k] for k in wanted]
                forms = [self._forms[k] for k in wanted]
                self._cascades[wanted] = Cascade(self.graph, principals, forms)
            return self._cascades[wanted]

    def _kernel(
        self, wanted: tuple[int, ...], varying: tuple[bool, ...]
    ) -> Callable[..., int] | None:
        if self._work < _ROWS_TO_COMPILE:
            return None
        with BUILDING:
            if (wanted, varying) not in self._kernels:
                from numeric.compiled.kernel import compile_cascade

                if self._lasting:
                    self.forms()
                self._kernels[wanted, varying] = compile_cascade(self.cascade(wanted), varying)
            return self._kernels[wanted, varying]


_shared = lru_cache(maxsize=256)(Entrywise)


def _ready(values: Sequence[Any]) -> tuple[int, tuple[bool, ...]]:
    """The number of rows and which values vary, if ``fill`` can take them as they are; else 0."""
    rows, varying = 0, []
    for value in values:
        if type(value) is not np.ndarray or value.dtype is not FLOAT:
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
