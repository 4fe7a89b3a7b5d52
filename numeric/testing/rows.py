"""Arguments that meet a formula's hypotheses, as arrays, and the fixed samples of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice, product
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from derive.evaluator import Matrix, NoValue
from derive.evaluator.arrays import Array
from derive.evaluator.scope import Run, Scope
from derive.precision import working_precision
from derive.search.draws import Draws, Style
from derive.search.moves import Point, midpoint
from derive.search.points import PRECISION, Points
from derive.search.repair import truth
from derive.search.space import Kink, kinks_in
from numeric.testing.formula import Formula, Row

DRAW_WORK = 200_000
ORDINARY, ORDINARY_SIZE = 24, 3
MAX_NEAR_KINKS = 72
DISTANCES = [sp.Rational(side, 10**power) for power in (2, 4, 7) for side in (1, -1)]
SHIFTS = (-700, -100, -30, -10, 10, 30, 100, 700)
SCALES = (1e-13, 1e-8, 1e-5, 1e-2, 100)
# Each small size, and then one more than each usual length of a block or a batch.
LARGER_SIZES = (5, 6, 7, 8, 9, 17, 33, 65, 129)


class Rows(Points):
    """Draws the points of a formula, as the arrays that stand for them."""

    def __init__(self, formula: Formula, draws: Draws) -> None:
        super().__init__(draws)
        self.formula = formula

    def row(
        self,
        style: Style,
        size: int,
        aims: tuple[Kink, ...] = (),
        start: Mapping[Any, Any] = MappingProxyType({}),
    ) -> Row | None:
        # A matrix costs the cube of its size to draw.
        self.run.work = DRAW_WORK + 4 * sum(
            int(start[n]) ** 3 for n in self.space.sizes & start.keys()
        )
        with working_precision(PRECISION), suppress(NoValue):
            if (point := self.draw(style, size, aims, start)) is not None:
                row = self._arrays(point)
                return row if self._survives_rounding(row, point) else None
        return None

    def read_entries(self, point: Point) -> None:
        """Choose every entry of the arguments. Those that are left out would all be equal."""
        super().read_entries(point)
        self._arrays(point)

    def _arrays(self, point: Point) -> Row:
        return [self._array(point, variable) for variable in self.formula.variables]

    def _array(self, point: Point, variable: sp.Basic) -> np.ndarray:
        value = point[variable]
        counts = variable in self.space.counts or isinstance(value, Array)
        whole = counts and self.space.domains[variable].integer

        def number(x: Any) -> float:
            return int(x) if whole else float(midpoint(x))

        if isinstance(value, Matrix):
            return np.array(value.map(number).rows)
        if not isinstance(value, Array):
            return np.array(number(value))
        scope, axes = Scope(point, Run()), []
        for axis in self.formula.layout.dimensions[variable]:
            lasts = [*axis.ends, *axis.entries] if axis.length is None else [axis.last()]
            axes.append(range(axis.origin, max([axis.origin, *map(scope.integer, lasts)]) + 1))
        return np.array([number(value[cell]) for cell in product(*axes)]).reshape([*map(len, axes)])

    def _survives_rounding(self, row: Row, exact: Point) -> bool:
        """Whether the arrays have the sizes that were drawn, and meet declarations and bounds."""
        try:
            rounded = self.formula.point(row)
        except ValueError:
            return False
        if any(rounded[size] != exact[size] for size in self.space.counts & rounded.keys()):
            return False
        for variable in rounded.keys() & self.space.arrays:
            rounded[variable].rest = exact[variable].rest
        facts = [fact for fact in self.space.given if not fact.has(sp.Eq, sp.Q.orthogonal)]
        point = exact | rounded
        return self.is_declared(point) and all(truth(fact, point, self.run) for fact in facts)


def ordinary_rows(formula: Formula) -> list[Row]:
    """Unremarkable arguments, on both sides of each kink."""
    source, kinks = _seeded(formula, 0), formula.space.kinks
    aims = ((kinks[n % len(kinks)],) if kinks and n % 3 == 2 else () for n in range(6 * ORDINARY))
    drawn = (source.row(Style.GENERIC, ORDINARY_SIZE, aim) for aim in aims)
    return list(islice((row for row in drawn if row is not None), ORDINARY))


def rows_near_kinks(formula: Formula, seed: int) -> Iterator[Row]:
    """Arguments at several short distances from each kink, where a misplaced threshold shows."""
    source, kinks = _seeded(formula, seed), dict.fromkeys(kinks_in(sp.Tuple(*formula.parts)))
    # A draw lands on its aim about half the time, and |r| = δ has two solutions.
    for _, distance, kink in islice(product(range(6), DISTANCES, kinks), MAX_NEAR_KINKS):
        if row := source.row(Style.GENERIC, ORDINARY_SIZE, (replace(kink, b=kink.b + distance),)):
            yield row


def rows_in_tails(formula: Formula, ordinary: Sequence[Row], largest: float) -> Iterator[Row]:
    """Ordinary arguments, with all the entries of one of them shifted or scaled together."""
    source = _seeded(formula, 0)
    moves = [*((1, shift) for shift in SHIFTS), *((scale, 0) for scale in SCALES)]
    places = [k for k, v in enumerate(formula.variables) if v not in formula.space.counts]
    for row, (k, (scale, shift)) in zip(cycle(ordinary), product(places, moves)):
        moved = row[k] * scale + shift
        domain = formula.space.domains[formula.variables[k]]
        moved = moved.round() if domain.integer else moved
        inside = all(fmpq(*float(x).as_integer_ratio()) in domain for x in moved.flat)
        if inside and abs(moved).max() <= largest and not domain.choices:
            start = formula.point([*row[:k], moved, *row[k + 1 :]])
            if found := source.row(Style.GENERIC, ORDINARY_SIZE, start=start):
                yield found


def larger_rows(formula: Formula, seed: int, max_size: int | None) -> Iterator[Row]:
    """Arguments with each size in turn made large: up to ``max_size``, or while that is cheap."""
    source = _seeded(formula, seed)
    lengths = [*(n for n in LARGER_SIZES if n < max_size), max_size] if max_size else LARGER_SIZES
    counts = (variable for variable in formula.variables if variable in formula.space.counts)
    for size in dict.fromkeys([*formula.layout.sizes, *counts]):
        for length in lengths:
            row = source.row(Style.GENERIC, 2, start={size: fmpq(length)})
            if row is None or not (max_size or formula.is_cheap(row)):
                break
            yield row


def _seeded(formula: Formula, seed: int) -> Rows:
    draws = Draws(formula.space, Run())
    draws.random.seed(seed)
    return Rows(formula, draws)
