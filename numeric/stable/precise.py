"""The rare rows that no form is sure of in float64: wider floats, and then ball arithmetic."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Sequence
from functools import lru_cache

import flint
import numpy as np
import sympy as sp

from derive.evaluator import Undecided, Undefined, evaluate
from numeric.compiled.threads import BUILDING
from numeric.program.balls import balls
from numeric.program.bounds import NEGLIGIBLE, TOLERANCE
from numeric.program.cascade import rows_of
from numeric.program.functions import textbook
from numeric.program.graph import Graph, Node
from numeric.program.intervals import Intervals
from numeric.program.listing import interpret

# One pass of interval arithmetic takes as long as this many rows do in ball arithmetic.
_ROWS_FOR_INTERVALS = 24
_BITS = 56
_BELOW_FLOATS = flint.arb(2) ** -1080
# A graph holds a ball for each node and row.
_ROWS_OF_BALLS = 512


@lru_cache(maxsize=4096)
def true_value(
    forms: tuple[sp.Basic, ...], symbols: tuple[sp.Symbol, ...], row: tuple[float, ...]
) -> float | None:
    """A formula's value, rounded: NaN where it is undefined, and ``None`` if that is out of reach.

    The first form is the formula, and the others are tried if it cancels too badly.
    """
    for form in forms:
        # FLINT has one working precision for all threads.
        with BUILDING, flint.ctx.workprec(2 * _BITS):
            try:
                value = evaluate(textbook(form), dict(zip(symbols, row, strict=True)), bits=_BITS)
            except Undefined:
                if form is forms[0]:
                    return math.nan
            except Undecided:
                continue
            else:
                if not math.isnan(rounded := _rounded(flint.arb(value))):
                    return rounded
    return None


def _rounded(ball: flint.arb) -> float:
    """The float that a narrow ball stands for, and NaN for a wide one."""
    narrow = ball.rel_accuracy_bits() >= _BITS - 6 or ball.rad() < _BELOW_FLOATS
    return float(ball) + 0.0 if narrow and ball.is_finite() else math.nan


def out_of_range(graph: Graph, expr: sp.Basic, columns: Sequence[np.ndarray]) -> np.ndarray:
    """The rows at which ``expr`` is certainly undefined, or too large for a float."""
    low, high = Intervals([(column, column) for column in columns])(graph.lower(expr))
    return ~((low <= sys.float_info.max) & (high >= -sys.float_info.max)) | np.zeros(
        len(columns[0]), bool
    )


class Precise:
    """The fallback for some formulas, given the forms that are proved equal to each."""

    def __init__(
        self,
        symbols: tuple[sp.Symbol, ...],
        exprs: Sequence[sp.Basic],
        forms: Sequence[Sequence[sp.Basic]],
    ) -> None:
        self._symbols, self._graph = symbols, Graph(symbols)
        self._forms = [
            tuple(dict.fromkeys((expr, *others))) for expr, others in zip(exprs, forms, strict=True)
        ]

    def settle(
        self,
        wanted: Sequence[int],
        inputs: Sequence[np.ndarray],
        outputs: Sequence[np.ndarray],
        last_resort: bool,
    ) -> bool:
        """Replace the NaNs in ``outputs`` by true values, and say whether all could be found.

        As a ``last_resort``, one that cannot be stays NaN, with a warning.
        """
        for k, out in zip(wanted, outputs, strict=True):
            rows = np.flatnonzero(np.isnan(out))
            if rows.size:
                columns = np.broadcast_arrays(*rows_of(inputs, rows), rows)[:-1]
                with np.errstate(all="ignore"):
                    values, unsure = self._values(
                        self._forms[k], np.reshape(columns, (-1, rows.size))
                    )
                if unsure and not last_resort:
                    return False
                if unsure:
                    message = f"{unsure} values are NaN, because no precision could settle them"
                    warnings.warn(message, RuntimeWarning, stacklevel=2)
                out[rows] = values
        return True

    def _values(self, forms: tuple[sp.Basic, ...], table: np.ndarray) -> tuple[np.ndarray, int]:
        """The value at each column of ``table``, and how many are NaN for want of bits."""
        with BUILDING:
            nodes = [self._graph.lower(form) for form in forms]
        used = np.array([forms[0].has(symbol) for symbol in self._symbols], bool)
        table = np.where(used[:, None], table, 0.0)
        finite = np.isfinite(table).all(axis=0)
        points, copies = _distinct(table[:, finite])
        found, open_ = np.full(points.shape[1], np.nan), np.arange(points.shape[1])
        numeric = [node for node in nodes if not node.is_condition]
        open_ = _by_balls(numeric, points, found, _by_intervals(numeric, points, found, open_))
        unsure = np.zeros(points.shape[1], bool)
        for position in open_:
            value = true_value(forms, self._symbols, tuple(points[:, position].tolist()))
            found[position], unsure[position] = math.nan if value is None else value, value is None
        values, doubted = np.full(len(finite), np.nan), np.zeros(len(finite), bool)
        values[finite], doubted[finite] = found[copies], unsure[copies]
        if np.isnan(values).any():
            # Infinite inputs and poles follow the rules of floating point, as in log(0) = −∞.
            written = interpret(nodes[:1], list(table))[0]
            pole = np.isnan(values) & np.isinf(written) & ~doubted
            values = np.where((~finite | pole) & ~np.isnan(table).any(axis=0), written, values)
        return values, int(doubted.sum())


def _by_intervals(
    nodes: Sequence[Node], points: np.ndarray, found: np.ndarray, open_: np.ndarray
) -> np.ndarray:
    """Enter in ``found`` what wide floats settle of the rows ``open_``, and return the others."""
    for node in nodes:
        if open_.size > _ROWS_FOR_INTERVALS:
            ends = Intervals([(column, column) for column in points[:, open_]])(node)
            low, high, _ = np.broadcast_arrays(*ends, open_)
            tight = high - low <= TOLERANCE / 2 * abs(low) + NEGLIGIBLE
            known = (tight & np.isfinite(low)) | (low.astype(float) == high.astype(float))
            found[open_[known]] = ((low + high) / 2)[known]
            open_ = open_[~(known | (np.isnan(low) & (node is nodes[0])))]
    return open_


def _by_balls(
    nodes: Sequence[Node], points: np.ndarray, found: np.ndarray, open_: np.ndarray
) -> np.ndarray:
    """As ``_by_intervals``, in ball arithmetic at one precision."""
    for node in nodes:
        for start in range(0, open_.size, _ROWS_OF_BALLS):
            rows = open_[start : start + _ROWS_OF_BALLS]
            with BUILDING, flint.ctx.workprec(3 * _BITS):
                found[rows] = list(map(_rounded, balls(node, points[:, rows])))
        open_ = open_[np.isnan(found[open_])]
    return open_


def _distinct(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns of ``table``, and which of them each column is."""
    order = np.lexsort(table) if len(table) else np.arange(table.shape[1])
    ordered, new = table[:, order], np.ones(len(order), bool)
    new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    copies = np.empty(len(order), np.intp)
    copies[order] = np.cumsum(new) - 1
    return ordered[:, new], copies
