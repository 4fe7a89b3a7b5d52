"""Seeded values for variables: short, generic, extreme, or taken from the claim itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import combinations_with_replacement
from random import Random
from typing import Any

import sympy as sp
from flint import fmpq

from derive.evaluator.arrays import Array
from derive.evaluator.matrices import Matrix
from derive.evaluator.scalars import HALF, ONE, ZERO
from derive.evaluator.scope import Run
from derive.evaluator.smooth import INNER, Smooth
from derive.search.space import Domain, Space

SHORT = [fmpq(*ratio) for ratio in [(1, 1), (2, 1), (0, 1), (-1, 1), (1, 2), (3, 1), (-2, 1)]]
MAX_MONOMIALS = 24
POOL = 400  # A larger matrix repeats this many numbers.
FEW_SYMBOLS = 5
# What drawing a number costs, in the evaluator's units of work.
DRAW_WORK = 6
KINDS = (
    *("symmetric", "positive_definite", "semidefinite", "orthogonal", "diagonal", "singular"),
    *("projection", "stochastic", "upper_triangular", "lower_triangular", "skew", "identity"),
)


class Style(Enum):
    """The sort of number that a trial draws."""

    PLAIN = auto()  # small and positive, so that most terms are defined
    SHORT = auto()  # 0, ±1, 2 and the like, which makes ties common
    GENERIC = auto()
    WIDE = auto()  # from very near zero to very far from it
    OWN = auto()  # at or near the claim's own constants
    MIXED = auto()


class Draws:
    """A seeded source of values for the variables of a space."""

    def __init__(self, space: Space, run: Run) -> None:
        self.space, self.run, self.random = space, run, Random(0)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def number(self, style: Style) -> fmpq:
        random = self.random
        self.run.work -= DRAW_WORK
        if style is Style.MIXED:
            style = random.choice(
                [Style.SHORT, Style.GENERIC, Style.GENERIC, Style.WIDE, Style.OWN]
            )
        if style is Style.PLAIN:
            return fmpq(random.randint(1, 7), 4)
        if style is Style.SHORT:
            # A copy, since two entries that are one object mark a matrix as symmetric.
            return fmpq(random.choice(SHORT))
        side = random.choice((1, -1))
        if style is Style.OWN and self.space.constants:
            own = random.choice(self.space.constants)
            if self.chance(0.5):
                return side * own
            near = [own + 1, own * 2, own * HALF, own * own, own + self.slack(), own - self.slack()]
            return side * random.choice([*near, 1 / own] if own else near)
        if style is Style.WIDE:
            reach = random.choice((1, 2, 2, 3, 6, 12))
            return side * random.randint(1, 9) * fmpq(10) ** random.randint(-reach, reach)
        return side * fmpq(random.randint(1, 40), random.choice((7, 8, 10, 13, 16)))

    def slack(self) -> fmpq:
        """A positive distance to keep from a boundary."""
        return fmpq(10) ** -self.random.choice((0, 0, 1, 1, 2, 3, 6, 12, 30))

    def within(self, domain: Domain, style: Style) -> fmpq:
        """A number of this style, folded into the domain."""
        if domain.choices:
            return self.random.choice(domain.choices)
        for attempt in range(12):
            value = self.number(style if attempt < 4 else Style.MIXED)
            if domain.integer:
                value = fmpq(value.ceil() if attempt % 2 == 0 else (3 * value).floor())
            if value in domain or (value := _folded(value, domain)) in domain:
                break
        return value

    def count(self, domain: Domain, largest: int, others: list[fmpq]) -> fmpq:
        """A size or an index, which is often at, or next to, one of the ``others``."""
        if domain.choices:
            return self.random.choice(domain.choices)
        for _ in range(12):
            if others and self.chance(0.25):
                value = self.random.choice(others) + self.random.choice((0, 0, 0, 1, -1))
            elif domain.low is None or domain.low < 0:
                value = fmpq(self.random.randint(-largest if self.chance(0.3) else 0, largest))
            else:
                value = fmpq(domain.low.ceil() + self.random.randrange(largest + (domain.low == 0)))
            if value in domain:
                return value
        return self.within(domain, Style.MIXED)

    def reals(self, style: Style) -> dict[sp.Basic, fmpq]:
        """The real symbols: unrelated or, if they are many, sometimes equal or mostly equal."""
        domains = {v: self.space.domains[v] for v in self.space.reals}
        values = {v: self.within(domain, style) for v, domain in domains.items()}
        if len(values) > FEW_SYMBOLS and (share := self._share(style)):
            usual = self.number(style)
            fitting = (v for v, domain in domains.items() if usual in domain and not domain.choices)
            values |= {v: usual for v in fitting if self.chance(share)}
        return values

    def _share(self, style: Style) -> float:
        """The chance that each of many values is one and the same."""
        return 0.0 if style in (Style.PLAIN, Style.GENERIC) else self.random.choice((0, 0, 0.8, 1))

    def array(self, domain: Domain, style: Style) -> Array:
        """Entries that are drawn as they are read: unrelated, all equal, or mostly equal."""
        usual = self.within(domain, style)
        share = self._share(style)
        rest = ZERO if ZERO in domain and not domain.choices else usual
        return Array(
            {}, rest, lambda _: usual if self.chance(share) else self.within(domain, style)
        )

    def sequence(self, domain: Domain, style: Style, last: int) -> Array:
        """Entries up to the index ``last``, and one value for all the others."""
        array = self.array(domain, style)
        rest = self.within(domain, style) if self.chance(0.5) else array.rest
        return Array({(k,): array[k,] for k in range(last + 1)}, rest)

    def matrix(self, shape: tuple[int, int], stated: set[str], style: Style) -> Matrix:
        """A matrix that is built to have the ``stated`` properties, as far as they are known."""
        kind = next((kind for kind in _STRICTEST_FIRST if kind in stated), None)
        loose = "constrained" in stated or (kind is None and style is Style.MIXED)
        if loose and self.chance(0.7) and (kind is None or self.chance(0.5)):
            kind = self.random.choice(KINDS)
        rows, columns = shape
        if style is Style.PLAIN:
            style = Style.GENERIC if rows * columns > 1 else style

        def general(shape: tuple[int, int]) -> Matrix:
            if shape[0] * shape[1] <= POOL:
                return Matrix.build(shape, lambda i, j: self.number(style))
            numbers = [self.number(style) for _ in range(POOL)]
            return Matrix([self.random.choices(numbers, k=shape[1]) for _ in range(shape[0])])

        matrix = general(shape)
        if kind == "orthogonal":
            return self._orthogonal(shape, general)
        if kind == "stochastic":
            weights = matrix.map(lambda x: abs(x) + HALF)
            shares = Matrix([[x / sum(row) for x in row] for row in weights.rows])
            total = sum(weights.entries)
            return shares if columns > 1 else weights.map(lambda x: x / total)
        if kind is None or rows != columns:
            return matrix
        if kind in _PATTERNS:
            positive = "positive_definite" in stated or "semidefinite" in stated
            pattern = _PATTERNS[kind]
            matrix = matrix.map(lambda x: abs(x) + HALF) if positive else matrix
            return Matrix.build(shape, lambda i, j: pattern(matrix, i, j))
        thin = rows, self.random.randint(1, max(1, rows - (kind == "singular")))
        if kind == "singular":
            return general(thin) * general(thin).transposed() if rows > 1 else Matrix([[ZERO]])
        factor = self._orthogonal(thin, general) if kind == "projection" else general(thin)
        gram = factor * factor.transposed()
        if kind == "positive_definite":
            gram += Matrix.build(shape, lambda i, j: abs(matrix[i, j]) or ONE if i == j else ZERO)
        return Matrix.build(shape, lambda i, j: _PATTERNS["symmetric"](gram, i, j))

    def _orthogonal(self, shape: tuple[int, int], general: Callable[..., Matrix]) -> Matrix:
        """Part of a product of reflections, which keeps the entries rational."""
        tall = max(shape), min(shape)
        product = Matrix.build(tall, lambda i, j: ONE if i == j else ZERO)
        for _ in range(self.random.randint(1, 3)):
            normal = general((tall[0], 1))
            if length := sum(x * x for x in normal.entries):
                product += normal.scaled(-2 / length) * (normal.transposed() * product)
        return product if shape == tall else product.transposed()

    def function(
        self, shapes: tuple[Any, ...], style: Style, constrained: bool, facts: Sequence[str] = ()
    ) -> Smooth:
        """A smooth function; often a simple one, if hypotheses speak of all its values."""
        random = self.random
        arity = sum(shape[0] * shape[1] if shape else 1 for shape in shapes)
        outer, degree = INNER, random.choice((2, 3, 4) if style is Style.SHORT else (3, 4, 5, 7))
        if self.chance(0.6 if constrained else 0.0 if style in (Style.SHORT, Style.PLAIN) else 0.3):
            outer, degree = random.choice(_outer_functions()), random.choice((1, 1, 2))
        elif constrained:
            degree = random.choice((0, 1, 2, 2, 2, 3, 4))
        if (side := ("nonnegative" in facts) - ("nonpositive" in facts)) and self.chance(0.7):
            outer = side * random.choice([1 + INNER**2, sp.exp(INNER), 1 / (1 + INNER**2)])
            degree = min(degree, 2)
        monomials = [
            tuple(factors.count(axis) for axis in range(arity))
            for total in range(min(degree, 3 if arity > 3 else degree) + 1)
            for factors in combinations_with_replacement(range(arity), total)
        ]
        if len(monomials) > MAX_MONOMIALS:
            monomials = [*monomials[: arity + 1], *random.sample(monomials, MAX_MONOMIALS)]
        sparse = constrained and self.chance(0.5)
        style = style if style in (Style.SHORT, Style.PLAIN) else Style.GENERIC
        entries = {
            powers: ZERO if sparse and any(p % 2 for p in powers) else self.number(style)
            for powers in monomials
        }
        return Smooth(outer, entries, shapes)


def _outer_functions() -> list[sp.Expr]:
    grown = sp.exp(INNER)
    return [grown, sp.sin(INNER), 1 / (1 + grown), sp.log(1 + grown), 1 + INNER**2]


def _folded(value: fmpq, domain: Domain) -> fmpq:
    size = abs(value)
    if domain.low is None or domain.high is None:
        if domain.low is None:
            return value if domain.high is None else domain.high - size
        return domain.low + size
    inside = domain.low + (domain.high - domain.low) * size / (1 + size)
    return fmpq(inside.round()) if domain.integer else inside


_PATTERNS: dict[str, Callable[[Matrix, int, int], fmpq]] = {
    "symmetric": lambda a, i, j: a[min(i, j), max(i, j)],
    "skew": lambda a, i, j: a[i, j] - a[j, i],
    "diagonal": lambda a, i, j: a[i, j] if i == j else ZERO,
    "identity": lambda a, i, j: ONE if i == j else ZERO,
    "upper_triangular": lambda a, i, j: a[i, j] if i <= j else ZERO,
    "lower_triangular": lambda a, i, j: a[i, j] if i >= j else ZERO,
}
_STRICTEST_FIRST = (
    *("diagonal", "orthogonal", "positive_definite", "semidefinite", "symmetric"),
    *("upper_triangular", "lower_triangular", "singular"),
)
