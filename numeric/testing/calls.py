"""Ways to hand arrays to a function that may be written for NumPy, JAX, PyTorch or floats."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from numeric.testing.formula import Formula, Row, leaves


@dataclass(frozen=True)
class Caller:
    """One way to call the function under test.

    Attributes:
        convert: Makes the library's array from a NumPy one.
        stacked: Whether the rows go in together, as one array for each argument.
        flat: Whether a vector goes in with one axis.
    """

    function: Callable[..., Any]
    formula: Formula
    convert: Callable[[np.ndarray], Any]
    stacked: bool
    flat: bool

    def __call__(self, rows: Sequence[Row]) -> list[list[np.ndarray]]:
        """The results for each row."""
        if not self.stacked:
            return [self._results(row) for row in rows]
        results = self._results([np.array(column) for column in zip(*rows, strict=True)])
        for result in results:
            if result.shape[-1:] != (len(rows),):
                raise ValueError(f"it returned shape {result.shape} for {len(rows)} rows")
        return [[result[..., k] for result in results] for k in range(len(rows))]

    def _results(self, row: Row) -> list[np.ndarray]:
        values = map(self._argument, self.formula.variables, row)
        # An overflow on the way is no fault if the result is right.
        with _double_precision(), np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            returned = self.function(*self.formula.arguments(values))
            return [_numpy(result) for result in leaves(self.formula.structure, returned)]

    def _argument(self, variable: sp.Basic, array: np.ndarray) -> Any:
        if variable in self.formula.space.counts:
            return int(array)
        is_vector = isinstance(variable, sp.MatrixSymbol) and 1 in variable.shape
        # A copy, since the function may write to its arguments.
        return self.convert(array.flatten() if self.flat and is_vector else array.copy())


def callers(function: Callable[..., Any], formula: Formula) -> list[Caller]:
    """The ways in which ``function`` may expect its arguments, the likeliest first."""
    converters: list[Callable[[np.ndarray], Any]] = [lambda array: array[()]]
    # A function that is written for a library has imported it.
    if "jax" in sys.modules:
        converters.append(sys.modules["jax"].numpy.asarray)
    if "torch" in sys.modules:
        converters.append(sys.modules["torch"].from_numpy)
    has_vectors = any(1 in matrix.shape for matrix in formula.space.matrices)
    ways = product(
        (True, False)[not formula.entrywise :], converters, (False, True)[: 1 + has_vectors]
    )
    return [Caller(function, formula, convert, stacked, flat) for stacked, convert, flat in ways]


@contextmanager
def _double_precision() -> Iterator[None]:
    """JAX rounds its inputs to float32 unless it is told not to, which would hide small slips."""
    if (jax := sys.modules.get("jax")) is None:
        yield
        return
    with (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True):
        yield


def _numpy(result: Any) -> np.ndarray:
    if isinstance(result, list | tuple):
        return np.array(np.broadcast_arrays(*map(_numpy, result)))
    array = np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"it returned {result!r}, which is not an array of real numbers")
    return array if array.dtype.kind == "f" else array.astype(float)
