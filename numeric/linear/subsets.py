"""The L0 penalty: which columns to keep when each one has a price."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from numeric.linear.conditioning import centred, check_entries, moments
from numeric.linear.problem import Problem
from numeric.linear.solver import Solver
from numeric.linear.thresholds import proximal_map
from numeric.solvers.curvature import Curvature
from numeric.solvers.outcome import Array, Ending, Status
from numeric.solvers.progress import Progress

EXACT_COLUMNS = 15
EXACT, THRESHOLDING = "best subset", "hard thresholding"
_CANDIDATES = 400  # columns that one round of thresholding considers adding
_SINGLE_MOVES = 6

Subset = frozenset[int]


class Subsets:
    """Fits on subsets of the columns, each made once."""

    def __init__(self, problem: Problem, progress: Progress) -> None:
        self._problem, self._progress = problem, progress
        self._fits: dict[Subset, Ending] = {}
        self._everything = frozenset(range(problem.rows.width))
        self.method = EXACT if problem.rows.width <= EXACT_COLUMNS else THRESHOLDING

    def best(self, l0: float, start: Subset = frozenset()) -> Ending:
        """The fit whose objective, with ``l0`` for each column, is the least that was found."""
        if self.method == EXACT:
            chosen = self._branch(frozenset(), self._everything, start, l0)
            reason = "no other subset of the columns has a lower objective"
        else:
            found = [self._threshold(start, l0)]
            if len(self._everything) <= min(_CANDIDATES, len(self._problem.rows) // 2):
                found.append(self._threshold(self._everything, l0))
            chosen = min(found, key=lambda subset: self._cost(subset, l0))
            reason = "a local minimum: hard thresholding finds no column to add, drop or swap"
        ending = self.fit(chosen)._replace(value=self._cost(chosen, l0), steps=len(self._fits))
        doubtful = [
            e for e in self._fits.values() if not e.status and e.status is not Status.UNBOUNDED
        ]
        if ending.status and doubtful and self.method == EXACT:
            return ending._replace(
                status=doubtful[0].status, reason=f"on one subset, {doubtful[0].reason}"
            )
        return ending._replace(reason=reason) if ending.status else ending

    def path(self, prices: Array) -> Iterator[Ending]:
        """The best fit at each price, searched for from the one before."""
        kept: Subset = frozenset()
        for price in prices.tolist():
            yield (ending := self.best(price, kept) if price else self.fit(self._everything))
            kept = frozenset(np.flatnonzero(ending.point[: len(self._everything)]).tolist())

    def fit(self, subset: Subset) -> Ending:
        """The fit on these columns alone, with zeros for the rest."""
        if not self._fits:
            check_entries(self._problem.rows)
        if subset not in self._fits:
            problem, kept = self._problem, self._kept(sorted(subset))
            part = replace(problem, rows=problem.rows.select(sorted(subset)))
            ending = Solver(part, self._progress).solve(problem.l2, problem.l1)
            point = np.zeros(problem.size)
            point[kept] = ending.point
            self._fits[subset] = ending._replace(point=point)
        return self._fits[subset]

    def _kept(self, columns: list[int]) -> list[int]:
        return columns + [self._problem.rows.width] * self._problem.rows.intercept

    def _cost(self, subset: Subset, l0: float) -> float:
        return self.fit(subset).value + l0 * len(subset)

    def _branch(self, required: Subset, allowed: Subset, best: Subset, l0: float) -> Subset:
        """Branch and bound over the subsets between ``required`` and ``allowed``.

        None of them fits better than ``allowed`` does, and each pays for ``required``.
        """
        best = min(best, allowed, required, key=lambda subset: self._cost(subset, l0))
        floor = self.fit(allowed).value + l0 * (len(required) + 1)
        if len(allowed - required) < 2 or floor >= self._cost(best, l0):
            return best
        # Leaving out the column that matters most is the branch most likely to be cut off.
        column = max(allowed - required, key=lambda k: self.fit(self._everything - {k}).value)
        best = self._branch(required | {column}, allowed, best, l0)
        return self._branch(required, allowed - {column}, best, l0)

    def _threshold(self, subset: Subset, l0: float) -> Subset:
        """Make the changes that the proximal map proposes, while one lowers the objective."""
        while True:
            columns, scores = self.scores(subset)
            inside = np.array([column in subset for column in columns.tolist()])
            wanted = proximal_map("l0")(scores, l0) != 0
            order = np.argsort(-np.abs(scores**2 / 2 - l0))
            changes = columns[order[(wanted != inside)[order]]].tolist()
            # The best few changes, at most doubling the subset; then single ones, and swaps.
            most = min(len(changes), max(1, len(subset)))
            moves = [changes[: most >> k] for k in range(most.bit_length())]
            moves += [[column] for column in changes[1:_SINGLE_MOVES]]
            ranked = np.argsort(np.abs(scores))
            weakest, strongest = ranked[inside[ranked]][:3], ranked[~inside[ranked]][:-4:-1]
            moves += [columns[[a, b]].tolist() for a in weakest for b in strongest]
            others = (subset ^ frozenset(move) for move in moves)
            cost = self._cost(subset, l0)
            better = next((other for other in others if self._cost(other, l0) < cost), None)
            if better is None:
                return subset
            subset = better

    def scores(self, subset: Subset) -> tuple[Array, Array]:
        """Columns, and their best coefficients in the quadratic model about the subset's fit.

        Each is in units in which its curvature is 1 once the subset's other coefficients adapt, so
        that half its square is what the column is worth.
        """
        problem, point = self._problem, self.fit(subset).point
        columns = np.arange(problem.rows.width)
        if len(columns) > _CANDIDATES + len(subset):
            pull = np.abs(problem.expand(point).gradient[: len(columns)]) / self._spreads
            pull[list(subset)] = np.inf
            columns = np.sort(np.argsort(-pull)[: _CANDIDATES + len(subset)])
        part = centred(replace(problem, rows=problem.rows.select(columns)))
        here = part.expand(part.locate(point[self._kept(columns.tolist())]), np.float64)
        hessian = here.hessian
        if problem.loss.kinked or here.concave or not here.curvature:
            # The loss has no curvature to go by: a parabola with its value and slope stands in.
            hessian = part.metric() * here.squares / (2 * abs(here.value) or 1.0)
        hessian = part.ridged(hessian)
        inside = np.append(np.isin(columns, list(subset)), [True] * problem.rows.intercept) > 0
        left, scores = hessian.diagonal().copy(), np.zeros(part.size)
        if inside.any():
            root = Curvature(hessian[inside][:, inside]).root
            left -= ((hessian[:, inside] @ root) ** 2).sum(axis=1)
            scores[inside] = here.point[inside] / np.linalg.norm(root, axis=1)
        new = ~inside & (left > 1e-12 * hessian.diagonal())
        pull = proximal_map("l1")(-here.gradient, problem.l1) if problem.l1 else -here.gradient
        scores[new] = pull[new] / np.sqrt(left[new])
        return columns, scores[: len(columns)]

    @cached_property
    def _spreads(self) -> Array:
        spreads = np.sqrt(moments(self._problem.rows)[1])
        return np.where(spreads > 0, spreads, np.inf)
