"""A call of generated code. All that depends only on the arguments' shapes is worked out once."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from numeric.codegen.generate import Generated, Result
from numeric.codegen.layout import Array, Layout
from numeric.codegen.sizes import inferable, solve
from numeric.data import FLOAT, read

Shape = tuple[int, ...]


class ArrayFunction:
    """Results with sums or matrices in them, as a function of arrays.

    Args:
        names: The parameter for each argument, in order.
    """

    def __init__(
        self, results: Sequence[Result], layout: Layout, names: Mapping[sp.Basic, str], stable: bool
    ) -> None:
        self._results, self._layout, self._variables = results, layout, list(names)
        self._sizes = sizes = inferable(layout)
        self._entrywise = [
            k for k, v in enumerate(names) if not isinstance(v, Array) and v not in sizes
        ]
        self._passed = [k for k, variable in enumerate(names) if variable in sizes]
        self.code = lru_cache(
            lambda batched: Generated(results, layout, names, sizes, batched, stable)
        )
        self._call = lru_cache(maxsize=256)(self._prepare)
        # A part that has no code is an error now, and not at the first call.
        self.code(frozenset())

    def __call__(self, values: Sequence[Any], names: Sequence[str]) -> list[Any]:
        # On small arrays this is a good part of the call, so the usual case calls nothing.
        arrays: list[np.ndarray] = []
        shapes = []
        for value in values:
            if type(value) is float:
                value = np.array(value)
            elif type(value) is not np.ndarray or value.dtype is not FLOAT:
                return self(self._read(values, names), names)
            arrays.append(value)
            shapes.append(value.shape)
        passed = [tuple(arrays[k].ravel().tolist()) for k in self._passed] if self._passed else ()
        return self._call(tuple(shapes), tuple(names), *passed)(arrays)

    def _read(self, values: Sequence[Any], names: Sequence[str]) -> list[np.ndarray]:
        if len(self._entrywise) > 1:
            read({names[k]: values[k] for k in self._entrywise}, "broadcast", convert=False)
        return list(read(dict(zip(names, values, strict=True)), "free").values())

    def _prepare(
        self, shapes: tuple[Shape, ...], names: tuple[str, ...], *passed: tuple[float, ...]
    ) -> Callable[..., list]:
        shape_of = dict(zip(self._variables, shapes, strict=True))
        sizes = self._solve(shape_of, passed)
        spread = [k for k in self._entrywise if shapes[k]]
        batched = [self._variables[k] for k in spread]
        read({names[k]: np.broadcast_to(0.0, shapes[k]) for k in spread}, "broadcast")
        batch = np.broadcast_shapes(*(shapes[k] for k in spread))
        counts = [*sizes, math.prod(batch)] if batched else sizes
        run = np.errstate(all="ignore")(self.code(frozenset(batched)).run)
        matrices = {v: s for v, s in shape_of.items() if isinstance(v, sp.MatrixSymbol)}
        flat = any(len(shape) == 1 for shape in matrices.values())
        # Generated code takes and gives matrices without their axes of declared length 1.
        reshapes = [
            (self._variables.index(matrix), (-1,) * (2 - len(_unit_axes(matrix))))
            for matrix, shape in matrices.items()
            if len(shape) != 2 - len(_unit_axes(matrix))
        ]
        restored = [() if flat else _unit_axes(result.expr) for result in self._results]

        def call(values: list[np.ndarray]) -> list[Any]:
            for k, shape in reshapes:
                values[k] = values[k].reshape(shape)
            for k in spread:
                values[k] = np.broadcast_to(values[k], batch).ravel()
            outputs = run(*values, *counts)
            for k, output in enumerate(outputs):
                # A result is the caller's to change, so it must not be a view.
                if getattr(output, "base", True) is not None:
                    output = np.array(output)
                if spread:
                    output = output.reshape(*output.shape[:-1], *batch)
                if restored[k]:
                    output = np.expand_dims(output, restored[k])
                outputs[k] = output if output.ndim else output[()]
            return outputs

        return call

    def _solve(
        self, shapes: Mapping[sp.Basic, Shape], passed: Sequence[tuple[float, ...]]
    ) -> list[int]:
        dimensions, known = self._layout.dimensions, {}
        for k, values in zip(self._passed, passed, strict=True):
            if len(values) != 1 or values[0] % 1:
                got = values[0] if len(values) == 1 else f"{len(values)} values"
                raise ValueError(
                    f"the size {self._variables[k]} must be one whole number: got {got}"
                )
            known[self._variables[k]] = int(values[0])
        full = {
            array: _full_shape(array, shapes[array], len(dimensions[array])) for array in dimensions
        }
        sizes = solve(self._layout, full, known)
        return [sizes[size] for size in self._sizes]


def _unit_axes(expr: sp.Basic) -> tuple[int, ...]:
    shape = expr.shape if isinstance(expr, sp.MatrixExpr) else ()
    return tuple(axis for axis, length in enumerate(shape) if length == 1)


def _full_shape(array: Array, shape: Shape, rank: int) -> Shape:
    """``shape``, with the axes of length 1 that a vector or a 1×1 matrix may be passed without."""
    if isinstance(array, sp.MatrixSymbol) and len(shape) < 2:
        if array.cols == 1 and (shape or array.rows == 1):
            return (*shape, 1, 1)[:2]
        if array.rows == 1 and shape:
            return (1, *shape)
    if rank and len(shape) != rank:
        raise ValueError(f"{array} must be a {rank}-dimensional array, but has shape {shape}")
    return shape
