"""Calls of the functions in the table, of ``floor``, and of undefined functions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from math import factorial, floor
from typing import TYPE_CHECKING, Any

import flint
import sympy as sp

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONZERO, POS, ZERO, flip
from derive.core.algebra.forms import (
    NIL,
    ONE,
    Atom,
    Box,
    Form,
    Names,
    Number,
    number,
    ratio,
    size_of,
    total,
)
from derive.core.algebra.leaves import Constant
from derive.core.algebra.powers import enclosure, log, root
from derive.core.algebra.quotients import apart, canonical, raised, reciprocal
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp
from derive.core.functions import FUNCTIONS
from derive.terms import binding

if TYPE_CHECKING:
    from derive.core.algebra.change import Change, Direction
    from derive.core.algebra.scope import Scope

_PLACES = sp.Dummy("n", integer=True), sp.Dummy("u", real=True)
_MAX_SHIFT = 64
MAX_MULTIPLE = 16


@cache
def _slope(function: type, arity: int) -> sp.Expr:
    return FUNCTIONS[function].derivative(*_PLACES[-arity:])


class Special(Atom):
    """A function from the table."""

    @property
    def settled(self) -> bool:  # type: ignore[override]
        return not FUNCTIONS[self.data].beyond

    @property
    def ceiling(self) -> int | None:  # type: ignore[override]
        return 2 if self.data is sp.cos else None

    def carry(self, exponent: Number) -> Form:
        square = 1 - Special.of(sp.sin, *self.args).form ** 2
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
        if self.data is sp.polygamma and natural and self._inside(scope):
            return POS if order % 2 else NEG
        return POS if facts.values[0] == 0 and self._inside(scope) else ANY

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        facts = FUNCTIONS[self.data]
        gaps = [] if facts.beyond else _gaps(self.form, *facts.values, scope)
        return [(gap, NONNEG if facts.attains else POS) for gap in gaps]

    def ball(self, box: Box) -> flint.arb | None:
        argument = enclosure(self.args[-1], box) if len(self.args) == 1 else None
        return None if argument is None else getattr(argument, self.data.__name__.lower())()

    def defined(self, scope: Scope, moving: Atom | None, smooth: bool) -> bool:
        signs = NONNEG if FUNCTIONS[self.data].closed and not smooth else POS
        return self._inside(scope, signs) and super().defined(scope, moving, smooth)

    def express(self, names: Names) -> sp.Basic:
        return self.data(*(arg.express(names) for arg in self.args))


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

    def undecided(self, scope: Scope) -> Iterable[Form]:
        return self.args


def _gaps(u: Form, low: sp.Expr, high: sp.Expr, scope: Scope) -> list[Form]:
    """The distances from ``u`` to the finite ends of an interval."""
    ends = ((low, 1), (high, -1))
    return [(u - scope.read(end)) * side for end, side in ends if end not in (sp.oo, -sp.oo)]


def special(function: type, args: Sequence[Form], scope: Scope) -> Form:
    *orders, u = args
    if function in (sp.sin, sp.cos):
        return _sine_and_cosine(u, scope)[function is sp.cos]
    u = canonical(u)
    if all(arg.constant is not None and size_of(arg.constant) <= 1000 for arg in (*orders, u)):
        # SymPy's table of exact values: the one that it applied when the claim was typed.
        spend(1000)
        value = function(*(sp.Rational(arg.constant) for arg in (*orders, u)))
        if not value.has(function):
            return scope.read(value)
    if function is sp.LambertW:
        return Lambert.of(function, u).form if u else NIL
    if FUNCTIONS[function].beyond and size_of(u.offset) < _MAX_SHIFT:
        # The argument's constant is brought to [0, 1), but never across a pole.
        if u.offset >= 1 and scope.shows(u - 1, POS):
            lower = special(function, [*orders, u - 1], scope)
            return _step(function, orders, u - 1, lower, 1) or Special.of(function, *orders, u).form
        if u.offset < 0:
            higher = special(function, [*orders, u + 1], scope)
            return _step(function, orders, u, higher, -1) or Special.of(function, *orders, u).form
    if FUNCTIONS[function].parity and u.primitive[0] < 0:
        return Special.of(function, -u).form * FUNCTIONS[function].parity
    return Special.of(function, *orders, u).form


def _step(function: type, orders: list[Form], u: Form, value: Form, way: int) -> Form | None:
    """The recurrence between ``u`` and ``u + 1``, taken upward or downward from ``value``."""
    if function is sp.gamma:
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
        if angle == Constant.of(sp.pi).form and (2 * c).denominator == 1:
            angles += [(ONE, NIL)] * int(2 * c % 4)
        elif angle == Constant.of(sp.pi).form and (exact := _in_radicals(c)):
            angles.append((scope.read(exact[0]), scope.read(exact[1])))
        else:
            count = abs(c.numerator) if abs(c.numerator) <= MAX_MULTIPLE and monomial else 1
            sine, cosine = (
                Special.of(f, angle * ratio(size_of(c), count)).form for f in (sp.sin, sp.cos)
            )
            angles += [(sine if c > 0 else -sine, cosine)] * count
    return added_angles(angles)


def _in_radicals(half_turns: Number) -> tuple[sp.Expr, sp.Expr] | None:
    """The sine and cosine of this multiple of π, if SymPy's table has both."""
    spend(1000)
    angle = sp.pi * sp.Rational(half_turns % 2)
    values = sp.sin(angle), sp.cos(angle)
    return None if sp.Tuple(*values).has(sp.sin, sp.cos) else values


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

    def defined(self, scope: Scope, moving: Atom | None, smooth: bool) -> bool:
        return not smooth and super().defined(scope, moving, smooth)

    def express(self, names: Names) -> sp.Basic:
        return sp.floor(self.args[0].express(names))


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
        declared = self.data.default_assumptions
        if any(self.args[self.arity :]) or not declared.get("nonnegative"):
            return ANY
        return POS if declared.get("positive") else NONNEG

    def express(self, names: Names) -> sp.Basic:
        args = [arg.express(names) for arg in self.args]
        values, orders = args[: self.arity], args[self.arity :]
        places = list(values)
        for place, value in enumerate(values):
            others = binding.free_variables(sp.Tuple(*args[:place], *args[place + 1 :]))
            if orders[place] and (not value.is_Symbol or value in others):
                places[place] = sp.Dummy("u", real=True)
        call = self.data(*places)
        pairs = [(place, order) for place, order in zip(places, orders, strict=True) if order]
        call = sp.Derivative(call, *pairs) if pairs else call
        held = [
            (place, value) for place, value in zip(places, values, strict=True) if place != value
        ]
        return binding.at(call, *zip(*held, strict=True)) if held else call


def call(function: type, args: Sequence[Any]) -> Form:
    plain = (canonical(arg) if isinstance(arg, Form) else arg for arg in args)
    return Call.of(function, *plain, *[number(0)] * len(args)).form
