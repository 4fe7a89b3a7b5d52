"""The rare rows that no form is sure of in float64: pairs of floats, intervals, then balls."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import permutations, product
from typing import Any

import flint
import numpy as np
import sympy as sp

from derive.evaluator import NoValue, Undefined, evaluate
from derive.precision import working_precision
from derive.terms.binding import free_variables
from derive.terms.claim import walk
from numeric.compiled.threads import BUILDING
from numeric.program.balls import balls
from numeric.program.bounds import NEGLIGIBLE, TOLERANCE
from numeric.program.cascade import Cascade, rows_of
from numeric.program.functions import textbook
from numeric.program.graph import Graph, Node
from numeric.program.intervals import Intervals
from numeric.program.listing import interpret

# One pass of interval arithmetic takes as long as this many rows do in ball arithmetic.
_ROWS_FOR_INTERVALS = 24
_BITS = 56
# The precisions of ball arithmetic. The second is enough for terms 1e300 times their sum, squared.
_PRECISIONS = 168, 2200
_BELOW_FLOATS = flint.arb(2) ** -1080
# A graph holds a ball for each node and row.
_ROWS_OF_BALLS = 512
# Compiling a formula in pairs of floats takes about as long as this many rows do without it,
# if a call counts as some more.
_ROWS_TO_DOUBLE, _ROWS_A_CALL = 2500, 300


@lru_cache(maxsize=4096)
def true_value(
    forms: tuple[sp.Basic, ...], symbols: tuple[sp.Symbol, ...], row: tuple[Any, ...]
) -> float | None:
    """A formula's value, rounded: NaN where it is undefined, and ``None`` if that is out of reach.

    The first form is the formula, and the others are tried if it cancels too badly.
    """
    for form in forms:
        # FLINT has one working precision for all threads.
        with BUILDING, working_precision(2 * _BITS):
            try:
                value = evaluate(textbook(form), dict(zip(symbols, row, strict=True)), bits=_BITS)
            except Undefined:
                if form is forms[0]:
                    return math.nan
            except NoValue:
                continue
            else:
                if not math.isnan(rounded := _rounded(flint.arb(value))):
                    return rounded
    return None


def _rounded(ball: flint.arb) -> float:
    """The float that a narrow ball stands for, and NaN for a wide one."""
    narrow = ball.rel_accuracy_bits() >= _BITS - 6 or ball.rad() < _BELOW_FLOATS
    return float(ball) + 0.0 if narrow and ball.is_finite() else math.nan


def out_of_range(node: Node, columns: Sequence[np.ndarray]) -> np.ndarray:
    """The rows at which ``node`` is certainly undefined, or too large for a float."""
    low, high = Intervals([(column, column) for column in columns])(node)
    return np.resize(
        ~((low <= sys.float_info.max) & (high >= -sys.float_info.max)), len(columns[0])
    )


class Precise:
    """The fallback for some formulas, given the forms that are proved equal to each."""

    def __init__(
        self,
        graph: Graph,
        exprs: Sequence[sp.Basic],
        forms: Sequence[Sequence[sp.Basic]],
        principals: Sequence[sp.Symbol | None],
    ) -> None:
        self._graph, self._symbols = graph, tuple(graph.inputs)
        self._forms = [
            tuple(dict.fromkeys((expr, *others))) for expr, others in zip(exprs, forms, strict=True)
        ]
        self._chosen, self._principals = forms, principals
        self._work = [0] * len(exprs)
        self._kernels: dict[int, Callable[..., int] | None] = {}

    def settle(
        self, wanted: Sequence[int], inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]
    ) -> int:
        """Replace the NaNs in ``outputs`` by true values, and count those that are out of reach."""
        unsure = 0
        for k, out in zip(wanted, outputs, strict=True):
            if (rows := self._in_pairs(k, inputs, out)).size:
                table = np.zeros((len(inputs), rows.size))
                for symbol in free_variables(self._forms[k][0]):
                    position = self._graph.inputs[symbol].detail
                    table[position] = rows_of([inputs[position]], rows)[0]
                with np.errstate(all="ignore"):
                    out[rows], doubted = self._values(self._forms[k], table)
                unsure += doubted
        return unsure

    def _in_pairs(self, k: int, inputs: Sequence[np.ndarray], out: np.ndarray) -> np.ndarray:
        """Mend what pairs of floats can, once their code is worth having. Return the rows left."""
        if not (rows := np.isnan(out).nonzero()[0]).size:
            return rows
        self._work[k] += rows.size + _ROWS_A_CALL
        if self._work[k] >= _ROWS_TO_DOUBLE and k not in self._kernels:
            from numeric.compiled.doubled import GAIN, compile_doubled

            with BUILDING:
                cascade = Cascade(self._graph, [self._principals[k]], [self._chosen[k]], GAIN)
                self._kernels[k] = compile_doubled(cascade)
        if not (kernel := self._kernels.get(k)):
            return rows
        found = np.empty(rows.size)
        kernel(*(v.take(rows) if v.ndim else np.full(rows.size, v) for v in inputs), found)
        out[rows] = found
        return rows[np.isnan(found)]

    def _values(self, forms: tuple[sp.Basic, ...], table: np.ndarray) -> tuple[np.ndarray, int]:
        """The value at each column of ``table``, and how many are NaN for want of bits."""
        with BUILDING:
            nodes = [self._graph.lower(form) for form in forms]
        finite = np.isfinite(table).all(axis=0)
        points, copies = _distinct(table[:, finite])
        found, unsure = np.full(points.shape[1], np.nan), np.zeros(points.shape[1], bool)
        meant: dict[int, list[Any]] = {}
        for symbol, number in _thresholds(forms[0]):
            place = self._symbols.index(symbol)
            for position in np.flatnonzero(points[place] == float(number)).tolist():
                meant.setdefault(position, points[:, position].tolist())[place] = number
        open_ = np.delete(np.arange(len(found)), list(meant))
        if not nodes[0].is_condition:
            open_ = _by_intervals(nodes, points, found, open_)
        for position in (*_by_balls(nodes[0], points, found, open_), *meant):
            row = tuple(meant.get(position) or points[:, position].tolist())
            value = true_value(forms, self._symbols, row)
            found[position], unsure[position] = math.nan if value is None else value, value is None
        values, doubted = np.full(len(finite), np.nan), np.zeros(len(finite), bool)
        values[finite], doubted[finite] = found[copies], unsure[copies]
        if np.isnan(values).any():
            # Infinite inputs and poles follow the rules of floating point, as in log(0) = −∞.
            written = interpret(nodes[:1], list(table))[0]
            pole = np.isnan(values) & np.isinf(written) & ~doubted
            values = np.where((~finite | pole) & ~np.isnan(table).any(axis=0), written, values)
        return values, int(doubted.sum())


@lru_cache(maxsize=256)
def _thresholds(expr: sp.Basic) -> set[tuple[sp.Symbol, sp.Rational]]:
    """The numbers that ``expr`` sets against each symbol, and that no float equals.

    A caller who passes 0.1 to ``x <= 0.1`` means that very number, and can write it no better.
    """
    found = set()
    for node in walk(expr):
        if isinstance(node, sp.Rel | sp.Add) and len(node.args) == 2:
            for number, other in permutations(node.args):
                if number.is_Rational and number.q & (number.q - 1):
                    alone = (s for s in free_variables(other) if other in (s, -s, abs(s), -abs(s)))
                    found |= set(product(alone, (number, -number)))
    return found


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


def _by_balls(node: Node, points: np.ndarray, found: np.ndarray, open_: np.ndarray) -> np.ndarray:
    """As ``_by_intervals``, in ball arithmetic."""
    for bits in _PRECISIONS:
        for start in range(0, open_.size, _ROWS_OF_BALLS):
            rows = open_[start : start + _ROWS_OF_BALLS]
            with BUILDING, working_precision(bits):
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
