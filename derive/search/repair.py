"""Moves a point until it meets a hypothesis or reaches a kink. The evaluator checks the outcome."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from types import MappingProxyType
from typing import Any

import sympy as sp
from flint import arb, fmpq
from sympy.core.relational import Relational

from derive.evaluator import NoValue
from derive.evaluator.arrays import Array
from derive.evaluator.exact import Exact, closed_form, closed_forms
from derive.evaluator.functions import power
from derive.evaluator.linear import shape_of
from derive.evaluator.logic import Truth, compare, differences
from derive.evaluator.quantifiers import FAR, admits, instances
from derive.evaluator.roots import Root, is_solved
from derive.evaluator.scalars import (
    HALF,
    ONE,
    ZERO,
    Scalar,
    TooClose,
    Undecided,
    Undefined,
    is_zero,
    reciprocal,
    sign,
)
from derive.evaluator.scope import Run, Scope
from derive.search.draws import Draws, Style
from derive.search.moves import (
    REST,
    Place,
    Point,
    line,
    midpoint,
    places,
    put,
    read,
    rounded,
    watched,
)
from derive.search.space import property_of
from derive.terms.binding import mentions
from derive.terms.logic import ForAll

Residual = Callable[[Point], list[Scalar]]
Bindings = Mapping[Any, Scalar]
Facts = Sequence[sp.Basic]
UNBOUND: Bindings = MappingProxyType({})
INVERSES = {sp.exp: sp.log, sp.log: sp.exp, sp.tanh: sp.atanh, sp.erf: sp.erfinv}
CLOSED_FORM_WORK = 3000
ROUNDS = 4
MOVES = 5
MAX_UNKNOWNS = 40
SECANT_STEPS = 24
ROOT_RADIUS = 1e-20


def truth(fact: sp.Basic, point: Point, run: Run) -> Truth:
    """Whether ``fact`` holds at ``point``; ``None`` if it has no value, or that is not certain."""
    try:
        with suppress(TooClose):
            verdict = Scope(point, run).value(fact)
            if verdict is not None or (isinstance(fact, ForAll) and not fact.has(sp.Eq)):
                return verdict
            if is_solved(fact, Scope(point, run)):
                return True
        with closed_forms():
            return Scope(point, run).value(fact)
    except (Undecided, Undefined):
        return None


class Repair:
    """Solves for some coordinates of a point, leaving the ``fixed`` variables as they are."""

    def __init__(self, draws: Draws, fixed: frozenset[Any]) -> None:
        self.draws, self.space, self.run, self.fixed = draws, draws.space, draws.run, fixed

    def meet_all(self, facts: Facts, point: Point, bound: Bindings = UNBOUND) -> Point | None:
        """A point near ``point`` at which all of ``facts`` certainly hold."""
        for _ in range(ROUNDS):
            start = point
            for place, fact in enumerate(facts):
                if not truth(fact, {**point, **bound}, self.run):
                    moved = self._meet(fact, point, bound, facts[:place], facts[place + 1 :])
                    if moved is None:
                        return None
                    point = moved
            if point is start:
                return point
        return None

    def _meet(
        self, fact: sp.Basic, point: Point, bound: Bindings, met: Facts, later: Facts
    ) -> Point | None:
        if isinstance(fact, Relational):
            equations = [other for other in (*met, *later) if isinstance(other, sp.Eq)]
            taken = set().union(*map(self.space.involved, met))
            moved = self.reach(fact.lhs, fact.rhs, fact.rel_op, point, bound, equations, taken)
            return self._bracket(fact, point) if moved is None and not bound else moved
        if isinstance(fact, sp.And):
            return self.meet_all(fact.args, point, bound)
        if isinstance(fact, sp.Or):
            return self.meet_all([self.draws.random.choice(fact.args)], point, bound)
        if isinstance(fact, sp.Implies):
            return self.meet_all(fact.args[1:], point, bound)
        if not isinstance(fact, ForAll):
            return self._shape(fact, point, bound)
        with suppress(NoValue):
            start = point
            for case in instances(fact, Scope({**point, **bound}, self.run)) or ():
                inner = {**bound, **case}
                if FAR in case.values() or truth(fact.guard, {**point, **inner}, self.run):
                    moved = self.meet_all([fact.fact], point, inner)
                    if moved is None:
                        return None
                    point = moved
            return None if point is start else point
        return None

    def _shape(self, fact: sp.Basic, point: Point, bound: Bindings) -> Point | None:
        """Give a matrix expression a property, by equating it to a matrix that is built so."""
        name, matrix = property_of(fact)
        if name is None or not matrix.is_Matrix or matrix.is_symbol:
            return None
        with suppress(Undecided, Undefined):
            shape = shape_of(matrix, Scope({**point, **bound}, self.run))
            built = self.draws.matrix(shape, {name}, Style.SHORT).map(closed_form)
            return self.reach(matrix, sp.ImmutableMatrix(built.rows), "==", point, bound)
        return None

    def _bracket(self, fact: Relational, point: Point) -> Point | None:
        """The point with a narrow ball around a root of an equation, for one of its symbols."""
        symbols = [v for v in self.space.reals if v in self.space.involved(fact)]
        if not isinstance(fact, sp.Eq) or not symbols or mentions(fact, sp.MatrixExpr):
            return None
        variable = self.draws.random.choice(symbols)
        start = midpoint(point[variable])

        def gap(t: Scalar) -> Scalar:
            scope = Scope({**point, variable: start + t}, self.run)
            return scope.scalar(fact.lhs) - scope.scalar(fact.rhs)

        with suppress(TooClose, Undefined):
            if (step := _secant(gap)) is not None:
                root = Root((start + step).mid(), ROOT_RADIUS)
                root.equation = fact
                moved = {**point, variable: root}
                return moved if admits(self.space.domains[variable].facts, root) else None
        return None

    def reach(
        self,
        a: sp.Basic,
        b: sp.Basic,
        relation: str,
        point: Point,
        bound: Bindings = UNBOUND,
        equations: Sequence[sp.Eq] = (),
        taken: Container[Any] = (),
    ) -> Point | None:
        """A point at which ``a relation b``, found by moving what ``a`` and ``b`` read.

        It may solve other ``equations`` along with this one, and moves what is ``taken`` last.
        """
        if relation == "==" and a.func in INVERSES and not b.is_symbol:
            a, b = a.args[0], INVERSES[a.func](b, evaluate=False)

        def gaps(at: Point, pairs: Sequence[Sequence[sp.Basic]] = ((a, b),)) -> list[Scalar]:
            scope = Scope({**at, **bound}, self.run)
            return [gap for x, y in pairs for gap in differences(scope.value(x), scope.value(y))]

        view, size = watched(point), 1
        with suppress(NoValue):
            size = len(gaps(view))
        involved = self.space.involved(a) | self.space.involved(b)
        movable = [v for v in point if v in involved and v not in self.fixed and v not in bound]
        groups = [group for v in movable if (group := _read_places(view, v))]
        if not groups:
            return None
        self.draws.random.shuffle(groups)
        # A variable that stands alone on one side is defined by the other.
        alone = {side.args[0] if isinstance(side, sp.Indexed) else side for side in (a, b)}
        if self.draws.chance(0.7):
            groups.sort(key=lambda group: group[0].variable not in alone)
        if self.draws.chance(0.7) or len(self.space.given) > MOVES:
            groups.sort(key=lambda group: group[0].variable in taken)
        pairs = [(a, b), *(e.args for e in equations if self.space.involved(e) & {*movable})]
        for attempt in range(MOVES):
            group = groups[attempt % len(groups)]
            try:
                if relation == "==" and (size > 1 or (len(pairs) > 1 and self.draws.chance(0.4))):
                    jointly = attempt >= len(groups) or len(group) < len(pairs)
                    unknowns = [p for g in groups for p in g] if jointly else group
                    candidates = self._linear(lambda at: gaps(at, pairs), point, unknowns)
                else:
                    candidates = self._along(gaps, relation, point, group)
                for moved in candidates:
                    inside = (self._admitted(moved, place) for g in groups for place in g)
                    if all(inside) and self._exactly(gaps, moved, relation):
                        return moved
            except (Undecided, Undefined):
                continue
        return None

    def _admitted(self, point: Point, place: Place) -> bool:
        value = read(point, place)
        return not isinstance(value, arb) and value in self.space.domains[place.variable]

    def _exactly(self, gaps: Residual, point: Point, relation: str) -> Truth:
        verdict = compare(gaps(point), relation)
        if verdict is not None:
            return verdict
        with closed_forms():
            return compare(gaps(point), relation)

    def _along(
        self, gaps: Residual, relation: str, point: Point, group: list[Place]
    ) -> Iterator[Point]:
        """Candidates on a line that moves one entry, or scales or shifts a whole variable."""
        draws = self.draws
        self.run.work -= 30 + 6 * len(group)
        domain = self.space.domains[group[0].variable]
        direction: dict[Place, Scalar] = {draws.random.choice(group): ONE}
        if len(group) > 1 and not domain.integer and draws.chance(0.7):
            scaled = domain.low is not None or draws.chance(0.6)
            direction = {place: read(point, place) if scaled else ONE for place in group}
        path = line(point, direction)
        if relation == "!=":
            yield path(draws.number(Style.SHORT))
            return
        margin = ZERO
        if relation != "==" and ("=" not in relation or draws.chance(0.7)):
            margin = fmpq(draws.random.choice((1, 1, 2))) if domain.integer else draws.slack()
            margin *= 1 if ">" in relation else -1
        with suppress(NoValue):
            for root in _roots(lambda t: gaps(path(t))[0] - margin, relation == "=="):
                self.run.work -= CLOSED_FORM_WORK if isinstance(root, Exact) else 20
                yield path(root)
        if relation != "==":
            for _ in range(3):
                yield put(point, {place: draws.within(domain, Style.MIXED) for place in direction})

    def _linear(self, gaps: Residual, point: Point, unknowns: list[Place]) -> Iterator[Point]:
        """The solution of the equations, if they are linear in the unknowns."""
        unknowns = self.draws.random.sample(unknowns, min(len(unknowns), MAX_UNKNOWNS))
        with closed_forms() if _is_inexact(gaps(point)) else nullcontext():
            start = gaps(point)
            columns = [gaps(line(point, {place: ONE})(ONE)) for place in unknowns]
            rows = [[*(column[i] - gap for column in columns), -gap] for i, gap in enumerate(start)]
            self.run.work -= len(rows) ** 2 * len(unknowns) / 3
            steps = _eliminate(rows)
        yield line(point, {unknowns[k]: step for k, step in steps.items()})(ONE)


def _read_places(view: Point, variable: Any) -> list[Place]:
    found = places(view, [variable])
    if not isinstance(view[variable], Array):
        return found
    far = (Place(variable, REST) if max(p.position or ()) > FAR // 2 else p for p in found)
    return list(dict.fromkeys(far))


def _is_inexact(values: Sequence[Scalar]) -> bool:
    return any(isinstance(value, arb) for value in values)


def _eliminate(rows: list[list[Scalar]]) -> dict[int, Scalar]:
    """A solution of the augmented system, in as few unknowns as it takes."""
    pivots: dict[int, int] = {}
    for i in range(len(rows)):
        column = next((k for k, x in enumerate(rows[i][:-1]) if sign(x)), None)
        if column is not None:
            scale = reciprocal(rows[i][column])
            rows[i] = pivot = [x * scale for x in rows[i]]
            pivots[column] = i
            for j, row in enumerate(rows):
                if j != i and not is_zero(row[column]):
                    rows[j] = [x - row[column] * y for x, y in zip(row, pivot, strict=True)]
    return {column: rows[i][-1] for column, i in pivots.items()}


def _roots(gap: Callable[[Scalar], Scalar], exactly: bool) -> Iterator[Scalar]:
    """Guesses at a root: exact for a line, a parabola or a ratio of lines, and else rounded."""
    values = [gap(fmpq(t)) for t in range(2)]
    if exactly and _is_inexact(values):
        with closed_forms():
            values = [gap(fmpq(t)) for t in range(2)]
    if not sign(values[1] - values[0]):
        values.append(gap(fmpq(2)))
        if not sign(values[2] - values[0]):
            return
    else:
        root = values[0] * reciprocal(values[0] - values[1])
        yield root if exactly or isinstance(root, fmpq) else rounded(root, 10**6) or ONE
        with closed_forms() if exactly and not isinstance(root, fmpq) else nullcontext():
            values.append(gap(fmpq(2)))
    g0, g1, g2 = values
    bend = (g0 + g2) * HALF - g1
    slope = g1 - g0 - bend
    if exactly:
        with suppress(NoValue):
            with closed_forms():
                spread = power(slope * slope - 4 * bend * g0, HALF)
            yield from ((side * spread - slope) * reciprocal(2 * bend) for side in (1, -1))
        with suppress(NoValue):
            yield 2 * g0 * (g2 - g1) * reciprocal(g0 * g2 - 2 * g0 * g1 + g1 * g2)
    if (near := _secant(gap)) is not None:
        guesses = dict.fromkeys(rounded(near, limit) for limit in (100, 10**6, 10**18))
        yield from (guess for guess in guesses if guess is not None)


def _secant(gap: Callable[[Scalar], Scalar]) -> arb | None:
    """An approximate root. A step that leaves the domain is halved."""
    t0, g0, t1 = arb(0), midpoint(gap(ZERO)), arb(HALF)
    for _ in range(SECANT_STEPS):
        try:
            g1 = midpoint(gap(t1))
        except (Undecided, Undefined):
            t1 = ((t0 + t1) / 2).mid()
            continue
        step = (g1 * (t1 - t0) / (g0 - g1)).mid()
        if g1.is_zero() or abs(step) < 1e-25:
            return t1
        if not abs(step) < 1e30:
            return None
        t0, g0, t1 = t1, g1, (t1 + step).mid()
    return None
