"""Stochastic gradient descent on an objective that adds up rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy as sp

from derive.terms.binding import free_variables, rebuild, substitute
from derive.terms.claim import walk
from numeric.solvers.objective import Objective
from numeric.solvers.outcome import Array
from numeric.solvers.rules import Rate, Rule, State

_BATCH = sp.Symbol("batch_size", integer=True, positive=True)
_NO_ROWS = (
    "method='sgd' needs an objective that is a multiple of Sum(loss, (i, 1, N)) over the rows of "
    "IndexedBase data, plus any terms without those rows"
)


class Batches:
    """Unbiased estimates of the gradient from batches of rows, in a seeded random order."""

    def __init__(self, objective: Objective, size: int | None, seed: int) -> None:
        self._axes, sums = _row_sums(objective)
        lengths = {objective.data[base].shape[axis] for base, axis in self._axes.items()}
        self.rows = lengths.pop()
        if size is not None and not (isinstance(size, int | np.integer) and size > 0):
            raise ValueError(f"batch_size must be a whole number above zero: got {size!r}")
        self.size = min(size or max(32, self.rows // 256), self.rows)
        self.per_epoch = self.rows // self.size
        counts: dict[sp.Basic, sp.Basic] = {}
        for _, low, high in sums.values():
            for count in free_variables(high):
                counts[count] = count + self.rows - (high - low + 1)
            if substitute(high - low + 1, counts) != self.rows:
                raise ValueError(f"{_NO_ROWS}; here a sum covers only some of the rows")
        expr = substitute(self._scaled(objective.expr, sums), counts)
        data = {symbol: value for symbol, value in objective.data.items() if symbol not in counts}
        self._whole = replace(objective, expr=expr, data=data)
        self._order = self._shuffled(np.random.default_rng(seed))

    def _scaled(self, expr: sp.Basic, sums: dict[sp.Basic, sp.Tuple]) -> sp.Basic:
        """``expr`` with each sum over the rows replaced by its estimate from a batch."""
        if free_variables(expr).isdisjoint(self._axes):
            return expr
        if expr in sums:
            index, low, _ = sums[expr]
            batch = sp.Tuple(index, low, low + _BATCH - 1)
            limits = [batch if limit == sums[expr] else limit for limit in expr.limits]
            return rebuild(expr, [expr.function, *limits]) * self.rows / _BATCH
        holders = [arg for arg in expr.args if not free_variables(arg).isdisjoint(self._axes)]
        # Only a linear function of an unbiased estimate is unbiased.
        if not (
            isinstance(expr, sp.Add | sp.Sum) or (isinstance(expr, sp.Mul) and len(holders) == 1)
        ):
            raise ValueError(f"{_NO_ROWS}; here the rows enter through {expr}")
        return rebuild(expr, [self._scaled(arg, sums) for arg in expr.args])

    def _shuffled(self, random: np.random.Generator) -> Iterator[Array]:
        while True:
            yield from random.permutation(self.rows)[: self.per_epoch * self.size].reshape(
                -1, self.size
            )

    def draw(self) -> Objective:
        """The objective as the next batch sees it."""
        rows, data = next(self._order), self._whole.data
        batch = {base: data[base].take(rows, axis) for base, axis in self._axes.items()}
        return replace(self._whole, data=data | batch)


def _row_sums(objective: Objective) -> tuple[dict[sp.Basic, int], dict[sp.Basic, sp.Tuple]]:
    """The axis along which each data array has its rows, and the sums that run over them."""
    axes: dict[sp.Basic, int] = {}
    sums: dict[sp.Basic, sp.Tuple] = {}
    for node in (node for node in walk(objective.expr) if isinstance(node, sp.Sum)):
        for limit in node.limits:
            entries = [e for e in node.function.atoms(sp.Indexed) if limit[0] in free_variables(e)]
            if not entries or any(entry.base not in objective.data for entry in entries):
                continue  # An index that reaches a parameter runs over columns.
            if limit[0] in free_variables(node.function.xreplace(dict.fromkeys(entries, _BATCH))):
                raise ValueError(f"{_NO_ROWS}; here a row's loss depends on its number {limit[0]}")
            for entry in entries:
                axis = entry.indices.index(limit[0]) if limit[0] in entry.indices else None
                if axis is None or axes.setdefault(entry.base, axis) != axis:
                    raise ValueError(f"{_NO_ROWS}; here {entry} ties different rows together")
            if any(other.has(node) or node.has(other) for other in sums):
                raise ValueError(f"{_NO_ROWS}; here one sum over rows is inside another")
            sums[node] = limit
    if not sums:
        raise ValueError(_NO_ROWS)
    return axes, sums


def plain(batches: Batches, rate: Rate, max_steps: int) -> Rule:
    """Go against each batch's gradient at the given rate. A long run reports once an epoch."""
    stride = 1 if max_steps <= 1000 else batches.per_epoch

    def advance(state: State) -> State:
        point, end = state.point, min(state.steps + stride, max_steps)
        for step in range(state.steps, end):
            point = point - rate(step) * state.function.along(batches.draw().slope(point)[1])
        return State(state.function, point, end)

    return advance


def variance_reduced(batches: Batches, max_steps: int) -> Rule:
    """Correct each batch's gradient by its error at the epoch's first point (SVRG).

    The noise then vanishes at the minimum, so the rate need not. It starts at the inverse of a
    batch's largest curvature, and an epoch that does not lower the objective is taken back.
    """
    rate = 0.0

    def advance(state: State) -> State:
        nonlocal rate
        if not rate:
            hessians = [np.nan_to_num(batches.draw().hessian(state.point)) for _ in range(4)]
            rate = 1 / (max(np.linalg.norm(hessian) for hessian in hessians) or state.norm or 1.0)
        point, end = state.point, min(state.steps + max(batches.per_epoch, 4), max_steps)
        for _ in range(state.steps, end):
            batch = batches.draw()
            change = batch.slope(point)[1] - batch.slope(state.point)[1]
            point = point - rate * (state.gradient + state.function.along(change))
        there = State(state.function, point, end)
        unseen = abs(there.value - state.value) <= 1e-14 * abs(state.value)
        lower = there.norm < state.norm if unseen else there.value < state.value
        rate *= 1.2 if there.defined and lower else 0.5
        return there if there.defined and lower else State(state.function, state.point, end)

    return advance
