"""How far right code may stray from a formula, given the precision and the conditioning."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from numeric.testing.formula import Formula, Row

# The default tolerance is this power of the result's machine epsilon: in float64, 1e-9.
POWER = 0.575
# Stable code errs by a modest multiple of epsilon, times the condition number.
GROWTH = 100
USUAL_CONDITION = 100
EXACT = np.arange(-8, 9) / 2
# A change of this many times its cause is taken for a jump.
STEEPEST = 1000
DIRECTIONS = 2
MAX_NUDGED_ALONE = 8
# A result that is this much smaller at one size than at another is made of terms that cancel.
CANCELLED = 0.01


@dataclass(frozen=True)
class Comparison:
    """One result at one row.

    Attributes:
        wrong: Which entries are out of tolerance.
    """

    row: Row
    part: int
    got: np.ndarray
    want: np.ndarray
    wrong: np.ndarray

    @property
    def failed(self) -> bool:
        return bool(self.wrong.any())


@dataclass(frozen=True)
class Tolerance:
    """Accepts an error up to ``rtol·(|f| + Σ|x·∂f/∂x|) + atol``."""

    formula: Formula
    ordinary: Sequence[Row]
    rtol: float | None
    atol: float | None

    def compare(self, row: Row, results: Sequence[np.ndarray]) -> Iterator[Comparison]:
        """The comparison of each result for which the formula has a value."""
        for part, got in enumerate(results):
            want, precision = self.formula.known(row, part), np.finfo(got.dtype)
            judged = (abs(want) < precision.max / 2) & self.is_fair(row, precision)
            if not judged.any():
                continue
            if np.squeeze(got).shape != np.squeeze(want).shape:
                raise ValueError(
                    f"it returned shape {got.shape} where the formula has {want.shape}"
                )
            got = got.reshape(want.shape)
            wrong = judged
            with np.errstate(all="ignore"):
                error, allowed = abs(got - want), np.zeros(want.shape)
                # Each allowance costs more evaluations, so it is found only if it is needed.
                for allowance in self._allowances(row, part, want, precision):
                    allowed = allowed + np.nan_to_num(allowance)
                    wrong = judged & ~(np.isfinite(got) & (error <= allowed))
                    if not (wrong & np.isfinite(got)).any():
                        break
            yield Comparison(row, part, got, want, wrong)

    def is_fair(self, row: Row, precision: np.finfo) -> bool:
        """Whether no input is so small that its powers vanish, and no matrix nearly singular."""
        solvable = self.formula.condition(row) * precision.eps * GROWTH < 1
        return bool(solvable and magnitudes(row)[0] ** 4 > float(precision.tiny))

    def _allowances(self, row: Row, part: int, want: np.ndarray, precision: np.finfo) -> Iterator:
        epsilon = float(precision.eps)
        rtol = epsilon**POWER if self.rtol is None else self.rtol
        yield rtol * abs(want) + float(precision.tiny) / epsilon + (self.atol or 0)
        yield GROWTH * epsilon * self.formula.condition(row) * size_of(want)
        if self.atol is None:
            yield rtol * size_of(want)
        step = max(rtol, epsilon)
        # On small whole numbers and halves, code settles a tie exactly, so a jump is no excuse.
        exact = self.formula.space.kinks and all(np.isin(array, EXACT).all() for array in row)
        jump = STEEPEST * step * (1 + size_of(want)) if exact else np.inf
        for nudged in self._nudged(row, step):
            change = abs(self.formula.known(nudged, part) - want)
            change = np.where(change > jump, 0, change)
            yield size_of(change) if self.atol is None else change
        if self.atol is None:
            # Rounding at the result's usual size: 1 − σ(40) may come out as 0.
            for usual in self._usual(row):
                yield rtol * size_of(self.formula.known(usual, part))
            terms, vanishes = self._terms(row, part)
            yield terms * (rtol if vanishes else 0 if want.any() else GROWTH * epsilon)

    def _terms(self, row: Row, part: int) -> tuple[float, bool]:
        """A bound on the terms of a result, and whether they cancel throughout this shape.

        The gradient of a cosine is 0 for vectors of one entry, however that entry moves, while
        code finds it as the difference of two terms that grow as the entry shrinks.
        """
        sizes = self._sizes_by_axis[part]
        usual = max(sizes.values(), default=0)
        vanishes = any(sizes.get(axis, np.inf) <= CANCELLED * usual for axis in _axes(row))
        least, greatest = magnitudes(row)
        return (usual or 1) * greatest / least, vanishes

    @cached_property
    def _sizes_by_axis(self) -> list[dict[tuple[int, int], float]]:
        """For each result, its median size at the ordinary rows in which an axis has one length."""
        medians = []
        for part in range(len(self.formula.parts)):
            found: dict[tuple[int, int], list[float]] = {}
            for row in self.ordinary:
                size = size_of(self.formula.known(row, part))
                for axis in _axes(row):
                    found.setdefault(axis, []).extend([size] * (size > 0))
            medians.append({axis: float(np.median(sizes or 0)) for axis, sizes in found.items()})
        return medians

    def _movable(self, row: Row) -> list[int]:
        domains = map(self.formula.space.domains.get, self.formula.variables)
        return [k for k, domain in enumerate(domains) if domain and not domain.integer]

    def _nudged(self, row: Row, step: float) -> Iterator[Row]:
        """The row with each number, or each of many at once, changed by a relative ``step``."""
        movable, random = self._movable(row), np.random.default_rng(0)
        if sum(row[k].size for k in movable) > MAX_NUDGED_ALONE:
            for _ in range(DIRECTIONS):
                steps = {k: random.uniform(-2 * step, 2 * step, row[k].shape) for k in movable}
                # In both directions, so that a kink within reach is crossed.
                for side in (1, -1):
                    yield [
                        a * (1 + side * steps[k]) if k in steps else a for k, a in enumerate(row)
                    ]
            return
        for k in movable:
            for at in np.ndindex(row[k].shape):
                for factor in (1 + step / 2, 1 - step / 2) if row[k][at] else ():
                    moved = row[k].copy()
                    moved[at] *= factor
                    yield [*row[:k], moved, *row[k + 1 :]]

    def _usual(self, row: Row) -> Iterator[Row]:
        """The row with each argument in turn, and then all of them, brought to a usual size."""
        movable = self._movable(row)
        for chosen in [*([k] for k in movable), movable]:
            for size in (0.5, -1.5):
                moved = list(row)
                for k in chosen:
                    # Alone, a zero stays: it may be switching off a term that is huge.
                    small = (abs(row[k]) < 0.01) & ((row[k] != 0) | (chosen is movable))
                    # Equal entries are a special point, at which many gradients vanish.
                    sizes = size * 0.9**k * np.linspace(1, 0.5, row[k].size).reshape(row[k].shape)
                    moved[k] = np.where(small, 1, np.clip(row[k], -1, 1)) * sizes
                if self.formula.condition(moved) < USUAL_CONDITION:
                    yield moved


def size_of(values: np.ndarray) -> float:
    """The greatest finite magnitude."""
    return float(np.max(abs(values), initial=0, where=np.isfinite(values)))


def magnitudes(row: Row) -> tuple[float, float]:
    """The least and the greatest magnitude among 1 and the entries that are not 0."""
    sizes = [1.0, *(abs(x) for array in row for x in array.ravel().tolist() if x)]
    return min(sizes), max(sizes)


def _axes(row: Row) -> list[tuple[int, int]]:
    """Each axis with its length, after one that all rows have."""
    return list(enumerate([0, *(length for array in row for length in array.shape)]))
