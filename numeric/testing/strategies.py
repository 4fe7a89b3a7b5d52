"""Hypothesis strategies for the arguments of a formula."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp
from flint import ctx, fmpq
from hypothesis import assume
from hypothesis import strategies as st
from sympy.logic.boolalg import Boolean

from derive.evaluator import Matrix, NoValue
from derive.evaluator.arrays import Array
from derive.evaluator.scope import Run, Scope
from derive.search.draws import Draws, Style
from derive.search.moves import Point, midpoint
from derive.search.points import PRECISION, Points
from derive.search.repair import truth
from derive.search.space import Domain, Kink
from numeric.testing.formula import Formula, Row

# Past exp's overflow at 710, and its underflow at −746.
LARGEST = 800
SMALLEST_EXPONENT = -30
MAX_SIZE = 4
DRAW_WORK = 200_000

_ORDINARY = st.one_of(
    st.integers(-3, 3).map(float), st.integers(-4000, 4000).map(lambda n: n / 1000)
)


def reals(largest: float = LARGEST) -> st.SearchStrategy[float]:
    """Floats that are zero, ordinary, tiny, or far out in a tail. They shrink to small integers.

    Args:
        largest: The greatest magnitude.
    """
    whole = max(int(largest), 1)
    tiny = st.builds(
        lambda digit, exponent: float(f"{digit}e-{exponent}"),
        st.integers(-9, 9),
        st.integers(1, -SMALLEST_EXPONENT),
    )
    far = st.builds(
        lambda side, share: side * float(round(share * largest / 100)),
        st.sampled_from((1, -1)),
        st.integers(90, 100),
    )
    middling = st.integers(-500, 500).map(lambda n: n / 10)
    every = st.one_of(st.integers(-whole, whole).map(float), _ORDINARY, middling, tiny, far)
    return every.map(lambda x: min(max(x, -largest), largest))


def inputs(
    args: Any,
    expr: Any,
    *,
    given: Iterable[Boolean] = (),
    max_size: int = MAX_SIZE,
    largest: float = LARGEST,
) -> st.SearchStrategy[tuple[Any, ...]]:
    """Tuples of arguments at which a formula is defined, aimed at its tails, kinks and zeros.

    The values meet the symbols' assumptions and ``given``; an equation among these, such as
    ``Σp = 1``, holds to rounding. Arrays have shapes that fit the formula.

    Args:
        args: The arguments, as for ``numeric.lambdify``.
        expr: A formula or a ``Derivation``, or a list, tuple or dict of them.
        given: Hypotheses on the arguments.
        max_size: The usual bound on a size such as ``N``.
        largest: The usual bound on a number's magnitude.
    """
    formula = Formula(args, expr, given)

    def defined(row: Row) -> bool:
        return all(np.isfinite(value).all() for value in formula.values(row))

    drawn = rows(formula, max_size, largest).filter(defined)
    return drawn.map(lambda row: formula.arguments(x if x.ndim else x.item() for x in row))


class _Drawn(Draws):
    """Takes its numbers from Hypothesis, so that they shrink."""

    def __init__(
        self, formula: Formula, draw: st.DrawFn, numbers: st.SearchStrategy[float]
    ) -> None:
        super().__init__(formula.space, Run(DRAW_WORK))
        self.draw, self.numbers = draw, numbers
        self.random.seed(draw(st.integers(0, 999)))

    def number(self, style: Style) -> fmpq:
        return fmpq(
            *self.draw(self.numbers if style is Style.WIDE else _ORDINARY).as_integer_ratio()
        )

    def count(self, domain: Domain, largest: int, others: list[fmpq]) -> fmpq:
        least = -largest if domain.low is None else int(domain.low.ceil())
        return fmpq(self.draw(st.integers(least, max(least, 1) + largest - 1)))

    def matrix(self, shape: tuple[int, int], stated: set[str], style: Style) -> Matrix:
        # No float algorithm can invert a matrix whose entries are thirty orders apart.
        ordinary = super().matrix(shape, stated, style if 1 in shape else Style.GENERIC)
        scaled = style is Style.WIDE and 1 not in shape and not stated
        return ordinary.scaled(self.number(style)) if scaled else ordinary


def rows(formula: Formula, max_size: int, largest: float) -> st.SearchStrategy[Row]:
    """The flattened arguments, at points that meet the hypotheses."""
    numbers, kinks = reals(largest), formula.space.kinks
    styles = st.sampled_from((Style.WIDE, Style.GENERIC, Style.WIDE))
    aims = st.lists(st.sampled_from(kinks), max_size=1) if kinks else st.just([])

    @st.composite
    def row(draw: st.DrawFn) -> Row | None:
        points = Points(_Drawn(formula, draw, numbers))
        found = _row(formula, points, draw(styles), max_size, tuple(draw(aims)))
        assume(found is not None)
        return found

    return row()  # type: ignore[return-value]


def ordinary_rows(formula: Formula, count: int) -> Iterator[Row]:
    """A fixed sample of unremarkable arguments, on both sides of each kink."""
    points, kinks = Points(Draws(formula.space, Run())), formula.space.kinks
    for trial in range(6 * count):
        points.run.work = DRAW_WORK
        aims = (kinks[trial % len(kinks)],) if kinks and trial % 3 == 2 else ()
        if (row := _row(formula, points, Style.GENERIC, 3, aims)) is not None:
            yield row
            if (count := count - 1) == 0:
                return


def _row(
    formula: Formula, points: Points, style: Style, size: int, aims: tuple[Kink, ...]
) -> Row | None:
    with ctx.workprec(PRECISION), suppress(NoValue):
        if (point := points.draw(style, size, aims)) is None:
            return None
        row = [_array(formula, point, variable) for variable in formula.variables]
        return row if _is_valid(formula, row, point, points.run) else None
    return None


def _array(formula: Formula, point: Point, variable: sp.Basic) -> np.ndarray:
    value = point[variable]
    counts = variable in formula.space.counts or isinstance(value, Array)
    whole = counts and formula.space.domains[variable].integer
    number: Callable[[Any], Any] = int if whole else lambda x: float(midpoint(x))
    if isinstance(value, Matrix):
        return np.array(value.map(number).rows)
    if not isinstance(value, Array):
        return np.array(number(value))
    scope, axes = Scope(point, Run()), []
    for axis in formula.layout.dimensions[variable]:
        lasts = [*axis.ends, *axis.entries] if axis.length is None else [axis.last()]
        axes.append(range(axis.origin, max([axis.origin, *map(scope.integer, lasts)]) + 1))
    shape = tuple(map(len, axes))
    cells = (tuple(axis[k] for axis, k in zip(axes, at, strict=True)) for at in np.ndindex(shape))
    return np.array([number(value[cell]) for cell in cells]).reshape(shape)


def _is_valid(formula: Formula, row: Row, exact: Point, run: Run) -> bool:
    """Whether the rounded arrays have the sizes that were drawn, and meet the inequalities."""
    if not all(np.isfinite(array).all() for array in row):
        return False
    try:
        rounded = formula.point(row)
    except ValueError:
        return False
    if any(rounded[size] != exact[size] for size in formula.space.counts & rounded.keys()):
        return False
    for variable in formula.space.arrays:
        if variable in rounded:
            rounded[variable].rest = exact[variable].rest
    facts = [fact for fact in formula.space.given if not fact.has(sp.Eq, sp.Q.orthogonal)]
    return all(truth(fact, exact | rounded, run) for fact in facts)
