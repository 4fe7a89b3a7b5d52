"""How far right code may stray from a formula, given the precision and the conditioning."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from numeric.testing.formula import Formula, Row

# The default tolerance is this power of the result's machine epsilon: in float64, 1e-9.
POWER = 0.575
# A stable solver errs by a modest multiple of epsilon times the condition number.
SOLVER_GROWTH = 100
SIGN_PATTERNS = 4
MAX_NUDGED_ALONE = 8


@dataclass(frozen=True)
class Comparison:
    """One result at one row.

    Attributes:
        wrong: Which entries are out of tolerance.
        judged: Whether the formula has a value to compare with.
    """

    part: int
    got: np.ndarray
    want: np.ndarray
    wrong: np.ndarray
    judged: bool


@dataclass(frozen=True)
class Tolerance:
    """Accepts an error up to ``rtol·(|f| + Σ|x·∂f/∂x|) + atol``."""

    formula: Formula
    rtol: float | None
    atol: float | None

    def compare(self, row: Row, results: Sequence[np.ndarray]) -> Iterator[Comparison]:
        for part, (got, want) in enumerate(zip(results, self.formula.values(row), strict=True)):
            precision = np.finfo(got.dtype)
            judged = (abs(want) < precision.max / 2) & self.is_solvable(row, float(precision.eps))
            if not judged.any():
                yield Comparison(part, got, want, judged, False)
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
            yield Comparison(part, got, want, wrong, True)

    def is_solvable(self, row: Row, epsilon: float = sys.float_info.epsilon) -> bool:
        """Whether no matrix is so near singular that a sound solver may fail on it."""
        return self.formula.condition(row) * epsilon * SOLVER_GROWTH < 1

    def _allowances(self, row: Row, part: int, want: np.ndarray, precision: np.finfo) -> Iterator:
        epsilon = float(precision.eps)
        rtol = epsilon**POWER if self.rtol is None else self.rtol
        yield rtol * abs(want) + float(precision.tiny) / epsilon + (self.atol or 0)
        largest = np.max(abs(want), initial=0, where=np.isfinite(want))
        yield SOLVER_GROWTH * epsilon * self.formula.condition(row) * largest
        for nudged in self._nudged(row, max(rtol, epsilon)):
            yield abs(self.formula.values(nudged)[part] - want)
        if self.atol is None:
            # Rounding at the result's usual size: 1 − σ(40) may come out as 0.
            yield rtol * largest
            for usual in self._usual(row):
                size = abs(self.formula.values(usual)[part])
                yield rtol * np.max(size, initial=0, where=np.isfinite(size))

    def _movable(self, row: Row) -> list[int]:
        domains = map(self.formula.space.domains.get, self.formula.variables)
        return [k for k, domain in enumerate(domains) if domain and not domain.integer]

    def _nudged(self, row: Row, step: float) -> Iterator[Row]:
        """The row with each number, or each of many at once, changed by a relative ``step``."""
        movable, random = self._movable(row), np.random.default_rng(0)
        if sum(row[k].size for k in movable) > MAX_NUDGED_ALONE:
            for _ in range(SIGN_PATTERNS):
                factors = {k: 1 + step * random.choice((-1, 1), row[k].shape) for k in movable}
                yield [array * factors[k] if k in factors else array for k, array in enumerate(row)]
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
                yield [
                    np.where(abs(array) < 0.01, size, np.clip(array, -1, 1) * size)
                    if k in chosen
                    else array
                    for k, array in enumerate(row)
                ]
