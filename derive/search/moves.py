"""The coordinates of a point, and straight moves through it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from flint import arb, fmpq

from derive.evaluator.arrays import Array, Position
from derive.evaluator.exact import plain
from derive.evaluator.matrices import Matrix
from derive.evaluator.quantifiers import FAR
from derive.evaluator.scalars import Scalar
from derive.evaluator.scope import Value
from derive.evaluator.smooth import Smooth

Point: TypeAlias = dict[Any, Value]
REST: Position = (FAR,)


class Place(NamedTuple):
    """A scalar variable, or one entry or coefficient of a larger one."""

    variable: Any
    position: Position | None = None


def read(point: Point, place: Place) -> Scalar:
    value = point[place.variable]
    if place.position == REST:
        return value.rest
    return value if place.position is None else value[place.position]


def put(point: Point, changes: Mapping[Place, Scalar]) -> Point:
    """``point`` with these changes."""
    moved = dict(point)
    mirrored = {v for v in {place.variable for place in changes} if _is_mirrored(point[v])}
    for (variable, position), value in changes.items():
        old = moved[variable]
        if position is None:
            moved[variable] = value
        elif isinstance(old, Array):
            if old is point[variable]:
                old = moved[variable] = Array(dict(old.entries), old.rest, old.fill)
            if position == REST:
                old.rest = value
            else:
                old.entries[position] = value
        else:
            moved[variable] = old.replaced(position, value)
            if variable in mirrored:
                moved[variable] = moved[variable].replaced(position[::-1], value)
    return moved


def _is_mirrored(value: Value) -> bool:
    """Whether a matrix was built to be symmetric, so that its entries move in pairs."""
    if not isinstance(value, Matrix) or value.shape[0] != value.shape[1]:
        return False
    return all(row[j] is value.rows[j][i] for i, row in enumerate(value.rows) for j in range(i))


def places(point: Point, variables: Iterable[Any]) -> list[Place]:
    """Every coordinate of these variables."""
    found = []
    for variable in variables:
        value = point[variable]
        if isinstance(value, Matrix):
            cells = ((i, j) for i in range(value.shape[0]) for j in range(value.shape[1]))
            mirrored = _is_mirrored(value)
            found += [Place(variable, (i, j)) for i, j in cells if i <= j or not mirrored]
        elif isinstance(value, Array | Smooth):
            found += [Place(variable, position) for position in value.entries]
        else:
            found.append(Place(variable))
    return found


def watched(point: Point) -> Point:
    """A view of ``point`` whose arrays list only the entries that are read through it."""
    return {
        variable: Array({}, value.rest, value.__getitem__) if isinstance(value, Array) else value
        for variable, value in point.items()
    }


def frozen(point: Point) -> Point:
    """``point`` with arrays that list no further entries."""
    return {v: value.frozen() if isinstance(value, Array) else value for v, value in point.items()}


def line(point: Point, direction: Mapping[Place, Scalar]) -> Callable[[Scalar], Point]:
    """``t ↦ point + t·direction``."""
    start = {place: read(point, place) for place in direction}
    return lambda t: put(point, {p: start[p] + t * slope for p, slope in direction.items()})


def midpoint(x: Scalar) -> arb:
    """An exact ball near ``x``, for the search's own rough arithmetic."""
    return arb(plain(x)).mid()


def rounded(x: Scalar, denominator: int) -> fmpq | None:
    """The nearest ratio with at most this denominator, if ``x`` is of moderate size."""
    middle = midpoint(x)
    if not abs(middle) < 10**40:
        return None
    exact = middle.fmpq() if abs(middle) > 10**-60 else fmpq(0)
    near = Fraction(int(exact.p), int(exact.q)).limit_denominator(denominator)
    return fmpq(near.numerator, near.denominator)
