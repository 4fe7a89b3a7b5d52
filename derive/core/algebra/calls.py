"""Calls of the functions in the table, of ``floor``, and of undefined functions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cache
from math import factorial, floor
from typing import TYPE_CHECKING, Any

import flint

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONZERO, POS, ZERO, flip
from derive.core.algebra.forms import (
    NIL,
    ONE,
    Atom,
    Box,
    Form,
    Number,
    Smooth,
    number,
    ratio,
    size_of,
    total,
)
from derive.core.algebra.leaves import Constant
from derive.core.algebra.powers import enclosure, log, power, root
from derive.core.algebra.quotients import apart, canonical, raised, reciprocal
from derive.core.budget import GaveUp
from derive.core.functions import FUNCTIONS, SINES
from derive.core.terms import Term, variable

if TYPE_CHECKING:
    from derive.core.algebra.change import Change, Direction
    from derive.core.algebra.scope import Scope

_PLACES = variable("n"), variable("u")
_MAX_SHIFT, _MAX_FACTORIAL = 64, 1000
MAX_MULTIPLE = 16


@cache
def _slope(function: str, arity: int) -> Term:
    return FUNCTIONS[function].derivative(*_PLACES[-arity:])


class Special(Atom):
    """A function from the table."""

    @property
    def settled(self) -> bool:  # type: ignore[override]
        return not FUNCTIONS[self.data].beyond

    @property
    def ceiling(self) -> int | None:  # type: ignore[override]
        return 2 if self.data == "cos" else None

    def carry(self, exponent: Number) -> Form:
        square = 1 - Special.of("sin", *self.args).form ** 2
        return square ** int(exponent // 2) * self.form ** int(exponent % 2)

    def remade(self, change: Change) -> Form:
        return special(self.data, [change(arg) for arg in self.args], change.scope)

    def slope(self, along: Direction) -> Form:
        if any(map(along, self.args[:-1])):
            raise GaveUp("the order of a function cannot be differentiated")
        places = dict(zip(_PLACES[-len(self.args) :], self.args, strict=True))
        return along.scope.read(_slope(self.data, len(self.args)), places) * along(self.args[-1])

    def _inside(self, scope: Scope, signs: int = POS) -> bool:
        low, high = FUNCTIONS[self.data].domain
        return all(scope.shows(gap, signs) for gap in _gaps(self.args[-1], low, high, scope))

    def sign(self, scope: Scope) -> int:
        facts, order = FUNCTIONS[self.data], self.args[0].constant
        if facts.monotone == 1 and facts.parity == -1:
            return scope.sign(self.args[-1])
        natural = isinstance(order, int) and order > 0
        if self.data == "polygamma" and natural and self._inside(scope):
            return POS if order % 2 else NEG
        return (
            POS
            if facts.values[0].op == "number" and facts.values[0].data == 0 and self._inside(scope)
            else ANY
        )

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        facts = FUNCTIONS[self.data]
        gaps = [] if facts.beyond else _gaps(self.form, *facts.values, scope)
        return [(gap, NONNEG if facts.attains else POS) for gap in gaps]

    def ball(self, box: Box) -> flint.arb | None:
        argument = enclosure(self.args[-1], box) if len(self.args) == 1 else None
        return None if argument is None else getattr(argument, self.data.lower())()

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        signs = NONNEG if FUNCTIONS[self.data].closed and not smooth else POS
        return self._inside(scope, signs) and super().defined(scope, moving, smooth)


class Lambert(Special):
    """The ``W`` with ``W·exp(W) = u``, on the principal branch."""

    settled = False

    def exponential(self, exponent: Number, scope: Scope) -> Form | None:
        u = self.args[0]
        return root(u * reciprocal(self.form), exponent, scope) if scope.shows(u, NONZERO) else None

    def logarithm(self, scope: Scope) -> Form:
        return log(self.args[0], scope) - self.form

    def sign(self, scope: Scope) -> int:
        return scope.sign(self.args[0])

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        return [(self.form + 1, POS if self._inside(scope) else NONNEG)]


def _gaps(u: Form, low: Term, high: Term, scope: Scope) -> list[Form]:
    """The distances from ``u`` to the finite ends of an interval."""
    ends = ((low, 1), (high, -1))
    return [(u - scope.read(end)) * side for end, side in ends if end.op != "infinity"]


def special(function: str, args: Sequence[Form], scope: Scope) -> Form:
    *orders, u = args
    if function in ("sin", "cos"):
        return _sine_and_cosine(u, scope)[function == "cos"]
    facts, u = FUNCTIONS[function], canonical(u)
    point: tuple[Any, ...] = tuple(arg.constant for arg in (*orders, u))
    if (value := facts.exact.get(point)) is not None:
        return scope.read(value)
    if function == "gamma" and isinstance(u.constant, int) and 0 < u.constant <= _MAX_FACTORIAL:
        return number(factorial(u.constant - 1))
    if function == "LambertW":
        return Lambert.of(function, u).form
    if facts.beyond and size_of(u.offset) < _MAX_SHIFT:
        # The argument's constant is brought to [0, 1), but never across a pole.
        if u.offset >= 1 and scope.shows(u - 1, POS):
            lower = special(function, [*orders, u - 1], scope)
            return _step(function, orders, u - 1, lower, 1) or Special.of(function, *orders, u).form
        if u.offset < 0:
            higher = special(function, [*orders, u + 1], scope)
            return _step(function, orders, u, higher, -1) or Special.of(function, *orders, u).form
    if facts.parity == -1 and (not u or u.primitive[0] < 0):
        return -special(function, [-u], scope) if u else NIL
    return Special.of(function, *orders, u).form


def _step(function: str, orders: list[Form], u: Form, value: Form, way: int) -> Form | None:
    """The recurrence between ``u`` and ``u + 1``, taken upward or downward from ``value``."""
    if function == "gamma":
        return value * raised(u, way)
    n = orders[0].constant
    if not isinstance(n, int) or not 0 <= n <= _MAX_SHIFT:
        return None
    return value + reciprocal(u) ** (n + 1) * (way * (-1) ** n * factorial(n))


def _sine_and_cosine(u: Form, scope: Scope) -> tuple[Form, Form]:
    """Both, by the addition formulas, over the terms of the angle."""
    angles = []
    for monomial, c in apart(u).key:
        angle = Form({monomial: 1})
        if angle == Constant.of("pi").form and (exact := _in_radicals(c, scope)):
            angles += exact
        elif (half_turns := angle * c * reciprocal(Constant.of("pi").form)).is_integer:
            angles.append((NIL, power(-ONE, half_turns, scope)))
        else:
            count = abs(c.numerator) if abs(c.numerator) <= MAX_MULTIPLE and monomial else 1
            sine, cosine = (
                Special.of(f, angle * ratio(size_of(c), count)).form for f in ("sin", "cos")
            )
            angles += [(sine if c > 0 else -sine, cosine)] * count
    return added_angles(angles)


def _in_radicals(half_turns: Number, scope: Scope) -> list[tuple[Form, Form]]:
    """Angles whose sines are known and that add up to this multiple of π, if there are any."""
    quarters, rest = divmod(half_turns, Fraction(1, 2))
    if rest and rest not in SINES:
        return []
    part = (
        (scope.read(SINES[rest]), scope.read(SINES[Fraction(1, 2) - rest])) if rest else (NIL, ONE)
    )
    return [part, *[(ONE, NIL)] * (quarters % 4)]


def added_angles(angles: Iterable[tuple[Form, Form]]) -> tuple[Form, Form]:
    """The sine and cosine of a sum, from those of its terms."""
    sine, cosine = NIL, ONE
    for s, c in angles:
        sine, cosine = sine * c + cosine * s, cosine * c - sine * s
    return sine, cosine


class Floor(Atom):
    """The greatest integer that is not above its argument."""

    def is_integer(self) -> bool:
        return True

    def remade(self, change: Change) -> Form:
        return floor_of(change(self.args[0]))

    def sign(self, scope: Scope) -> int:
        below_one = scope.sign(self.args[0] - 1) & NEG
        signs = scope.sign(self.args[0]) & NEG | (ZERO if below_one else 0)
        return signs | (POS if flip(scope.sign(self.args[0] - 1)) != POS else 0)

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        return [(self.args[0] - self.form, NONNEG), (self.form + 1 - self.args[0], POS)]

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        return smooth is not True and super().defined(scope, moving, smooth)


def floor_of(u: Form) -> Form:
    steps = {m: floor(c) for m, c in u.terms.items() if Form({m: 1}).is_integer and floor(c)}
    whole = Form(dict(steps))
    rest = u - whole
    return whole if rest.constant is not None else whole + Floor.of(None, canonical(rest)).form


class Call(Atom):
    """A partial derivative of an undefined function. The arguments come first, then the orders."""

    @property
    def arity(self) -> int:
        return len(self.args) // 2

    def own_slots(self) -> Iterable[tuple[Hashable, Form]]:
        places = enumerate(self.args[: self.arity])
        return [((self.data, place), arg) for place, arg in places if isinstance(arg, Form)]

    def value(self) -> Any:
        return self.form

    def remade(self, change: Change) -> Any:
        changed = [change(arg) for arg in self.args]
        args = (canonical(arg) if isinstance(arg, Form) else arg for arg in changed)
        return type(self).of(self.data, *args).value()

    def raised_order(self, place: int, count: Form = ONE) -> list[Any]:
        """The arguments of the call's derivative in one place."""
        args = list(self.args)
        args[self.arity + place] += count
        return args

    def slope(self, along: Direction) -> Any:
        if any(map(along, self.args[self.arity :])):
            raise GaveUp("the order of a derivative cannot be differentiated")
        return total(
            Call.of(self.data, *self.raised_order(place)).form * along(arg)
            if isinstance(arg, Form)
            else along.scope.chain_rule(self, place, along)
            for place, arg in enumerate(self.args[: self.arity])
            if along.variable in arg.inner
        )

    def sign(self, scope: Scope) -> int:
        return ANY if any(self.args[self.arity :]) else self.data.data.signs


def call(function: Term, args: Sequence[Any]) -> Form:
    plain = (canonical(arg) if isinstance(arg, Form) else arg for arg in args)
    return Call.of(function, *plain, *[number(0)] * len(args)).form
