"""Several ways to compute the same outputs, tried in turn until each row is accurate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from numeric.program.bounds import Bounds, quick_bounds
from numeric.program.graph import Graph, Node
from numeric.program.listing import Listing, define

# Temporaries of this many rows stay in the processor's cache.
_BLOCK = 8192


@dataclass(frozen=True)
class Attempt:
    """One way to compute an output, and the condition under which its value is accepted."""

    output: int
    value: Node
    accurate: Node


class Cascade:
    """Rounds of attempts. A row goes on to the next round only if some output still lacks a value.

    Args:
        symbols: The inputs.
        principal: The input whose conditioning the tolerance allows for.
        forms: For each output, equal formulas in the order to try them.
    """

    def __init__(
        self,
        symbols: Sequence[sp.Symbol],
        principal: sp.Symbol | None,
        forms: Sequence[Sequence[sp.Basic]],
    ) -> None:
        graph = Graph(symbols)
        quick, thorough = quick_bounds(graph), Bounds(graph, principal)
        self.inputs, self.outputs = list(graph.inputs.values()), len(forms)
        self.rounds: list[list[Attempt]] = [[] for _ in range(1 + max(map(len, forms)))]
        self._steps: dict[int, Callable[..., Any]] = {}
        for output, formulas in enumerate(forms):
            values = [graph.lower(formula) for formula in formulas]
            tries = [(values[0], quick), *((value, thorough) for value in values)]
            for position, (value, bounds) in enumerate(tries):
                accurate = bounds.accurate(value)
                number = value.choose(1, 0) if value.is_condition else value
                self.rounds[position].append(Attempt(output, number, accurate))

    def roots(self, position: int) -> list[Node]:
        return [node for one in self.rounds[position] for node in (one.value, one.accurate)]

    def run(self, inputs: Sequence[Any], outputs: Sequence[np.ndarray]) -> bool:
        """Fill ``outputs`` through NumPy, and say whether NaN was left for a doubtful value.

        An input is a float64 scalar, or an array as long as the outputs.
        """
        doubtful = False
        with np.errstate(all="ignore"):
            for start in range(0, len(outputs[0]), _BLOCK):
                block = slice(start, start + _BLOCK)
                doubtful |= self._run_block(rows_of(inputs, block), [out[block] for out in outputs])
        return doubtful

    def _run_block(self, inputs: Sequence[Any], outputs: Sequence[np.ndarray]) -> bool:
        results = self._step(0)(*inputs)
        passed = True
        for out, value, accurate in zip(outputs, results[::2], results[1::2], strict=True):
            out[...] = value
            if not np.all(accurate):
                passed = False
                np.copyto(out, np.nan, where=np.logical_not(accurate))
        if passed:
            return False
        rows = np.flatnonzero(np.isnan(outputs).any(axis=0))
        for position in range(1, len(self.rounds)):
            results = self._step(position)(*rows_of(inputs, rows))
            for one, value, accurate in zip(
                self.rounds[position], results[::2], results[1::2], strict=True
            ):
                current = outputs[one.output][rows]
                outputs[one.output][rows] = np.where(np.isnan(current) & accurate, value, current)
            rows = rows[np.isnan([out[rows] for out in outputs]).any(axis=0)]
            if not rows.size:
                return False
        return True

    def _step(self, position: int) -> Callable[..., Any]:
        if position not in self._steps:
            names = [f"arg{k}" for k in range(len(self.inputs))]
            self._steps[position] = define(numpy_source("step", self.roots(position), names))
        return self._steps[position]


def numpy_source(name: str, roots: Sequence[Node], inputs: Sequence[str]) -> str:
    """The source of a function from ``inputs`` to the values of ``roots``."""
    listing = Listing()
    return listing.function(name, inputs, f"({', '.join(listing.compute(roots, inputs))},)")


def rows_of(inputs: Sequence[Any], rows: slice | np.ndarray) -> list[Any]:
    """Some rows of the inputs. A scalar stands for all of its rows."""
    return [values[rows] if values.ndim else values for values in inputs]
