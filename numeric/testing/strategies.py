"""Hypothesis strategies for the arguments of a formula."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from flint import fmpq
from hypothesis import strategies as st
from sympy.logic.boolalg import Boolean

from derive.evaluator import Matrix
from derive.evaluator.scope import Run
from derive.search.draws import Draws, Style
from derive.search.space import Domain
from numeric.testing.formula import Formula, Row
from numeric.testing.rows import Rows

# Past exp's overflow at 710, and its underflow at −746.
LARGEST = 800
SMALLEST_EXPONENT = -30
MAX_SIZE = 4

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
    drawn = rows(formula, max_size, largest).filter(formula.is_defined)
    return drawn.map(lambda row: formula.arguments(x if x.ndim else x.item() for x in row))


class _Drawn(Draws):
    """Takes its numbers from Hypothesis, so that they shrink."""

    def __init__(
        self, formula: Formula, draw: st.DrawFn, numbers: st.SearchStrategy[float]
    ) -> None:
        super().__init__(formula.space, Run())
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
    def row(draw: st.DrawFn) -> Any:
        source = Rows(formula, _Drawn(formula, draw, numbers))
        return source.row(draw(styles), max_size, tuple(draw(aims)))

    return row().filter(lambda found: found is not None)
