"""Makes a counterexample small, and puts it in SymPy's terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from math import ceil, log10
from typing import Any

import sympy as sp
from flint import arb, fmpq

from derive.evaluator import Matrix, NoValue
from derive.evaluator.arrays import Array
from derive.evaluator.exact import Exact, closed_form, plain
from derive.evaluator.linear import shape_of
from derive.evaluator.quantifiers import FAR
from derive.evaluator.scalars import HALF, ONE, ZERO, Infinite, Scalar
from derive.evaluator.scope import Scope, Value
from derive.evaluator.smooth import Smooth
from derive.search.moves import Point, midpoint, places, put, read, rounded, watched
from derive.search.points import Outcome, Points
from derive.search.recurrences import Slack
from derive.search.referee import Witness

# The point that a candidate becomes once it meets the hypotheses, if the claim still fails there.
Fails = Callable[[Point], Point | None]
DIGITS = 6
MAX_EXACT_BITS = 40


def shrink(points: Points, point: Point, fails: Fails, until: float) -> Point:
    """A point with smaller sizes and shorter numbers at which the claim still fails."""
    for _ in range(3):
        start = point = in_use(points, point)
        for variable in points.space.integers:
            for count in _fewer(point[variable]):
                if points.run.work < until:
                    return point
                with suppress(NoValue):
                    if (smaller := fails(_resized(points, point, variable, count))) is not None:
                        point = (
                            in_use(points, smaller)
                            if _total(smaller, points) < _total(point, points)
                            else point
                        )
                        break
        groups = [places(point, [v]) for v in point if v not in points.space.integers]
        singles = [[place] for group in groups for place in group]
        for group in [g for g in groups if len(g) > 4] + singles:
            for value in _shorter(read(point, group[0]), every=len(group) > 1):
                if points.run.work < until:
                    return point
                shorter = fails(put(point, dict.fromkeys(group, value)))
                if shorter is not None and _length(shorter) < _length(point):
                    point = shorter
                    break
        if point is start:
            break
    return point


def in_use(points: Points, point: Point) -> Point:
    """``point`` without the entries that the claim does not read."""
    if points.space.quantified or points.space.endless or not points.space.arrays:
        return point
    view = _read_through(points, point)
    return {v: x.frozen() if isinstance(x, Array) else x for v, x in view.items()}


def _read_through(points: Points, point: Point) -> Point:
    view = watched(point)
    points.read_entries(view)
    return view


def _total(point: Point, points: Points) -> fmpq:
    return sum((abs(point[v]) for v in points.space.integers), ZERO)


def _fewer(count: fmpq) -> Iterator[fmpq]:
    size, side = abs(count), 1 if count > 0 else -1
    halves = (size - fmpq((size / 2**k).floor()) for k in range(1, min(size.height_bits(), 40) + 1))
    steps = dict.fromkeys([ZERO, ONE, fmpq(2), *halves])
    return (side * step for step in steps if step < size)


def _resized(points: Points, point: Point, variable: sp.Symbol, count: fmpq) -> Point:
    """``point`` with another size, and its matrices cut to fit."""
    resized = {**point, variable: count}
    scope = Scope(resized, points.run)
    for matrix in points.space.matrices:
        rows, columns = shape_of(matrix, scope)
        resized[matrix] = Matrix(
            [[point[matrix][i, j] for j in range(columns)] for i in range(rows)]
        )
    return resized


def _cost(x: Scalar) -> float:
    """How long a number is to read."""
    if not isinstance(x, fmpq):
        return 40.0
    return log10(1 + int(abs(x.p))) + 1.5 * log10(int(x.q)) + 0.01 * (x < 0)


def _length(point: Point) -> float:
    return sum(_cost(read(point, place)) for place in places(point, point))


def _shorter(x: Scalar, every: bool) -> list[fmpq]:
    near = [rounded(x, limit) for limit in (1, 2, 4, 10, 100, 10**4, 10**8)]
    options = {
        ZERO,
        ONE,
        -ONE,
        fmpq(2),
        HALF,
        fmpq(3),
        fmpq(1, 3),
        fmpq(2, 3),
        *(y for y in near if y is not None),
    }
    if 10 < abs(midpoint(x)) < 1e40:
        options |= {side * fmpq(10) ** k for k in range(1, 4) for side in (1, -1)}
    options = {ZERO, ONE} if every else {y for y in options if _cost(y) < _cost(x)}
    return sorted(options, key=lambda y: (_cost(y), y))


def counterexample(points: Points, point: Point, outcome: Outcome | None = None) -> Witness:
    """The witness for users, with the values of the sides if they have any."""
    points.run.followed.clear()
    view = _read_through(points, point) if points.space.arrays else point
    shown: dict[Any, sp.Basic] = {}
    for variable in [*points.space.integers, *points.space.domains]:
        value = view[variable]
        if isinstance(value, Array):
            shown |= _entries(points, variable, point[variable], value)
        elif isinstance(value, Smooth):
            shown[variable] = value.form()
        else:
            shown[variable] = _shown(value, _coordinate)
    held = frozenset(points.space.domains)
    if outcome is None:
        return Witness(shown, held=held)
    gap = max(abs(midpoint(gap)) for gap in outcome.gaps)
    digits = DIGITS
    if gap > 0 and outcome.scale > gap:
        digits = max(DIGITS, 2 + ceil(float((outcome.scale / gap).log_base(10))))
    sides = (_shown(side, lambda x: _number(x, digits)) for side in (outcome.lhs, outcome.rhs))
    return Witness(shown, next(sides), next(sides), held)


def _entries(points: Points, base: sp.IndexedBase, array: Array, view: Array) -> dict:
    """The entries that were read through ``view``, and those that a hypothesis may rest on."""
    if isinstance(base.label, Slack):
        return {}
    entries = array.entries if points.space.quantified else {}
    entries = array.entries if base in points.space.endless else entries | view.entries
    shown = {place: _coordinate(x) for place, x in entries.items() if max(place) < FAR // 2}
    later = points.run.followed.items()
    shown |= {place: _number(x, 2 * DIGITS) for (owner, place), x in later if owner == base}
    others = {base[sp.Symbol("…")]: closed_form(array.rest)} if base in points.space.endless else {}
    return {base[place]: shown[place] for place in sorted(shown)} | others


def _shown(value: Value, convert: Callable[[Scalar], sp.Expr]) -> sp.Basic:
    if isinstance(value, Infinite):
        return value.direction * sp.oo
    if isinstance(value, Matrix):
        return sp.ImmutableMatrix(value.map(convert).rows)
    return convert(value)


def _coordinate(x: Scalar) -> sp.Expr:
    return _number(x, 2 * DIGITS) if isinstance(x, arb) else closed_form(x)


def _number(x: Scalar, digits: int) -> sp.Expr:
    if isinstance(x, arb) and x.is_integer() and abs(x) < 2**MAX_EXACT_BITS:
        x = x.fmpq()
    if isinstance(x, fmpq) and x.height_bits() <= MAX_EXACT_BITS:
        return closed_form(x)
    if isinstance(x, Exact) and sp.count_ops(x.form) <= 3:
        return x.form
    ball = arb(plain(x))
    if 0 in ball:
        return sp.Float(0)
    digits = max(2, min(digits, int(ball.rel_accuracy_bits() * log10(2))))
    mantissa, exponent = ball.mid().man_exp()
    return sp.Float((int(mantissa < 0), int(abs(mantissa)), int(exponent)), digits)
