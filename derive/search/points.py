"""Points that meet a claim's hypotheses, and what its two sides come to there."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sympy as sp
from flint import arb, fmpq

from derive.evaluator import Matrix, NoValue, OutOfReach, Undecided, Undefined
from derive.evaluator.arrays import Array
from derive.evaluator.exact import closed_forms, keeping_closed_forms, plain
from derive.evaluator.linear import shape_of
from derive.evaluator.logic import Truth, compare, differences, extended_value
from derive.evaluator.matrices import as_matrix
from derive.evaluator.point import without_forms
from derive.evaluator.quantifiers import admits, declared
from derive.evaluator.scalars import Infinite, Scalar, TooClose
from derive.evaluator.scope import Run, Scope, Value
from derive.precision import working_precision
from derive.search.draws import DRAW_WORK, Draws, Style
from derive.search.moves import Point, frozen, places, read
from derive.search.repair import Repair, truth
from derive.search.space import Kink, Space
from derive.terms.claim import Claim
from derive.terms.logic import ForAll

PRECISION = 256
KINDS_TRIED = 12
FIND_WORK = 300_000
FIND_TRIALS = 150


@dataclass(frozen=True)
class Outcome:
    """The two sides at a point that meets the hypotheses.

    Attributes:
        holds: Whether the relation holds; ``None`` if the balls overlap.
        gaps: The entries of ``lhs − rhs``.
        estimated: Whether a value is a guess, which cannot refute.
    """

    point: Point
    lhs: Value
    rhs: Value
    gaps: list[Scalar]
    holds: Truth
    estimated: bool

    @property
    def scale(self) -> arb:
        """The size of the sides."""
        sides = (side for side in (self.lhs, self.rhs) if not isinstance(side, Infinite))
        return sum((abs(arb(plain(x))) for side in sides for x in as_matrix(side).entries), arb(0))

    @property
    def informative(self) -> bool:
        """Whether a slip of any ordinary size would have shown."""
        if self.holds is not None:
            return True
        allowed = max(self.scale.mid(), arb(1)) * 1e-5
        return all(arb(plain(gap)).rad() < allowed for gap in self.gaps)


class Points:
    """Draws the points of one claim and evaluates it there, within one budget."""

    def __init__(self, draws: Draws) -> None:
        self.draws, self.space, self.run = draws, draws.space, draws.run
        self.claim = self.space.claim
        self.repair = Repair(draws, self.space.counts)

    @classmethod
    def of(cls, claim: Claim, run: Run) -> Points:
        return cls(Draws(Space(claim), run))

    def draw(
        self,
        style: Style,
        largest: int,
        kinks: tuple[Kink, ...] = (),
        start: Mapping[Any, Value] | None = None,
    ) -> Point | None:
        """A point that meets the hypotheses, aimed at ``kinks`` and keeping close to ``start``."""
        space, draws, start = self.space, self.draws, start or {}
        self.run.work -= DRAW_WORK * (4 + len(space.domains))
        counts: Point = {}
        for v in draws.random.sample(space.integers, len(space.integers)):
            counts[v] = draws.count(space.domains[v], largest, list(counts.values()))
        counts |= {v: start[v] for v in space.integers if v in start}
        recount = Repair(draws, frozenset())
        for kink in kinks:
            if space.involved(sp.Tuple(kink.a, kink.b)) <= space.counts:
                counts = self._aim(kink, counts, recount)
        point = recount.meet_all(space.counting, counts)
        if point is None:
            return None
        point |= draws.reals(style)
        point |= {v: draws.array(space.domains[v], style) for v in space.arrays}
        point |= {v: draws.sequence(space.domains[v], style, largest) for v in space.endless}
        scope = Scope(point, self.run)
        point |= {v: self._matrix(v, style, scope) for v in space.matrices}
        for function, call in space.calls.items():
            shapes = tuple(shape_of(a, scope) if a.is_Matrix else None for a in call.args)
            scope.spend(DRAW_WORK * sum((s[0] * s[1] if s else 1) ** 3 for s in shapes))
            point[function] = draws.function(
                shapes, style, len(space.given) > 0 and space.quantified, declared(call)
            )
        for v, value in start.items():
            if isinstance(value, Array) and v in point:
                point[v].entries.update(value.entries)
            elif isinstance(value, Matrix):
                point[v] = value if value.shape == point[v].shape else point[v]
            elif v in space.reals and value in space.domains[v]:
                point[v] = value
        if space.quantified and space.arrays:
            # A hypothesis about every entry can be checked only once the entries are all chosen.
            self.read_entries(point)
            point = frozen(point)
        for kink in kinks:
            point = self._aim(kink, point, self.repair)
        return self.repair.meet_all(space.given, point)

    def _matrix(self, variable: sp.MatrixSymbol, style: Style, scope: Scope) -> Matrix:
        """A matrix; if it has equations of its own, one of a kind that meets them, with luck."""
        rows, columns = shape = shape_of(variable, scope)
        own = self.space.equations_of(variable)
        for _ in range(KINDS_TRIED if own and self.draws.chance(0.7) else 1):
            scope.spend(rows * columns + (rows == columns) * rows**3 / 20)
            matrix = self.draws.matrix(shape, self.space.stated(variable), style)
            if all(truth(fact, {**scope.values, variable: matrix}, self.run) for fact in own):
                break
        return matrix

    def read_entries(self, point: Point) -> None:
        """Make the arrays of ``point`` list every entry that the claim names."""
        for root in self.space.roots:
            with suppress(NoValue):
                if not root.has(ForAll):
                    Scope(point, self.run).value(root)

    def _aim(self, kink: Kink, point: Point, repair: Repair) -> Point:
        """``point``, moved onto a kink or to one side of it."""
        bound: Point = {}
        with suppress(NoValue):
            for index, *ends in kink.limits:
                low, high = map(Scope({**point, **bound}, self.run).integer, ends)
                bound[index] = fmpq(self.draws.random.randint(low, max(low, high)))
            relation = self.draws.random.choice(("==", "==", "<", ">"))
            return repair.reach(kink.a, kink.b, relation, point, bound) or point
        return point

    def is_declared(self, point: Point) -> bool:
        """Whether the values of ``point`` are what its variables are declared to be."""
        space = self.space
        for place in places(point, [*space.integers, *space.reals, *space.arrays]):
            value, domain = read(point, place), space.domains[place.variable]
            if not admits([*domain.facts, *["integer"] * domain.integer], value):
                return False
        return all(admits(space.domains[v].facts, point[v].rest) for v in space.arrays)

    def is_valid(self, point: Point) -> bool:
        """Whether ``point`` certainly meets the declarations and every hypothesis."""
        scope = Scope(point, self.run)
        fitting = (point[v].shape == shape_of(v, scope) for v in self.space.matrices)
        met = (truth(fact, point, self.run) for fact in self.space.given)
        return self.is_declared(point) and all(fitting) and all(met)

    def examine(self, point: Point) -> Outcome:
        """Evaluate both sides at ``point``."""
        try:
            return self._examine(point)
        except TooClose:
            with closed_forms():
                return self._examine(point)

    def _examine(self, point: Point) -> Outcome:
        self.run.estimated = False
        scope = Scope(point if keeping_closed_forms() else _plain(point), self.run)
        lhs, rhs = extended_value(self.claim.lhs, scope), extended_value(self.claim.rhs, scope)
        infinite = [side for side in (lhs, rhs) if isinstance(side, Infinite)]
        gaps = differences(lhs, rhs)
        holds = compare(gaps, self.claim.relation)
        # A side that diverges is undefined. So it is no witness, unless it diverges at every point
        # or the claim names infinity, which is the same at every point too.
        if infinite and not holds and all(self.space.involved(side.node) for side in infinite):
            raise infinite[0]
        self.run.work -= 30 + sum(len(point[v].entries) for v in self.space.arrays) / 2
        return Outcome(point, lhs, rhs, gaps, holds, self.run.estimated)


def _plain(point: Point) -> Point:
    """``point`` with balls for closed forms, on which arithmetic is much quicker."""
    return {
        variable: _plain_array(value) if isinstance(value, Array) else without_forms(value)
        for variable, value in point.items()
    }


def _plain_array(array: Array) -> Array:
    entries = {position: plain(x) for position, x in array.entries.items()}
    return Array(entries, plain(array.rest), array.fill and array.__getitem__)


def find_point(claim: Claim) -> bool:
    """Whether a point was found at which the hypotheses hold and both sides are defined."""
    run = Run(FIND_WORK, accuracy=0)
    styles = Style.PLAIN, Style.SHORT, Style.GENERIC, Style.PLAIN, Style.MIXED
    with working_precision(PRECISION), suppress(OutOfReach):
        points = Points.of(claim, run)
        for trial in range(FIND_TRIALS if points.space.domains else 1):
            with suppress(Undecided, Undefined):
                point = points.draw(styles[trial % len(styles)], 1 + min(3, (trial + 2) // 3))
                if point is not None and points.examine(point) and points.is_valid(point):
                    return True
    return False
