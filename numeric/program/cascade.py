"""Several ways to compute the same outputs, tried in turn until each row is accurate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from numeric.program.bounds import Bounds
from numeric.program.graph import Graph, Node
from numeric.program.listing import Listing, define, for_floats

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
        principals: For each output, the input whose conditioning its tolerance allows for.
        forms: For each output, equal formulas in the order to try them.
        gain: For arithmetic with more digits than floats, how many times smaller its errors are.
    """

    def __init__(
        self,
        graph: Graph,
        principals: Sequence[sp.Symbol | None],
        forms: Sequence[Sequence[sp.Basic]],
        gain: float = 1,
    ) -> None:
        quick, thorough = Bounds(graph, quick=True), Bounds(graph, gain=gain)
        self.inputs, self.outputs = list(graph.inputs.values()), len(forms)
        self.rounds: list[list[Attempt]] = [[] for _ in range((gain == 1) + max(map(len, forms)))]
        self._source = cache(self._write)
        self._step = cache(lambda position: define(self._source(position)))
        self._float_step = cache(lambda position: for_floats(self._source(position)))
        for output, (principal, formulas) in enumerate(zip(principals, forms, strict=True)):
            values = [graph.lower(formula) for formula in formulas]
            # Most rows are of ordinary size, and pass without a derivative.
            tries = [(values[0], quick.accurate(values[0]))] if gain == 1 else []
            tries += [(value, thorough.accurate(value, principal)) for value in values]
            for position, (value, accurate) in enumerate(tries):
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

    def at(self, point: Sequence[float]) -> Sequence[float] | None:
        """The outputs at one point, in Python's own floats; ``None`` if one is in doubt."""
        found: dict[int, float] = {}
        for position, attempts in enumerate(self.rounds):
            try:
                results = self._float_step(position)(*point)
            except (ArithmeticError, ValueError):
                return None
            if not position and all(results[1::2]):
                return results[::2]
            for one, value, accurate in zip(attempts, results[::2], results[1::2], strict=True):
                if accurate:
                    found.setdefault(one.output, value)
            if len(found) == self.outputs:
                return [found[k] for k in range(self.outputs)]
        return None

    def _write(self, position: int) -> str:
        names = [f"arg{k}" for k in range(len(self.inputs))]
        return numpy_source("step", self.roots(position), names)


def numpy_source(name: str, roots: Sequence[Node], inputs: Sequence[str]) -> str:
    """The source of a function from ``inputs`` to the values of ``roots``."""
    listing = Listing()
    return listing.function(name, inputs, f"({', '.join(listing.compute(roots, inputs))},)")


def rows_of(inputs: Sequence[Any], rows: Any) -> list[Any]:
    """Some rows of the inputs. A scalar stands for all of its rows."""
    return [values[rows] if values.ndim else values for values in inputs]
