"""Exponentials, logarithms and powers.

The logarithm here is ``log|u|``, which turns any product into a sum with no thought of signs.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import comb, floor
from typing import TYPE_CHECKING

import flint

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONZERO, POS, ZERO
from derive.core.algebra.forms import (
    NIL,
    ONE,
    Atom,
    Box,
    Form,
    Number,
    Smooth,
    Undefined,
    number,
    product,
    ratio,
    size_of,
    term,
    total,
)
from derive.core.algebra.kinks import Absolute, absolute, delta, when
from derive.core.algebra.quotients import (
    Exponential,
    Radical,
    apart,
    canonical,
    factor,
    raised,
    reciprocal,
)
from derive.core.algebra.workspace import spend

if TYPE_CHECKING:
    from derive.core.algebra.change import Change, Direction
    from derive.core.algebra.scope import Scope

_MAX_TERMS = 20_000  # A power that would have more is not multiplied out.


class Exp(Exponential):
    """The exponential of one monomial."""

    def remade_power(self, change: Change, exponent: Number) -> Form:
        return exp(change(self.args[0]) * exponent, change.scope)

    def power_slope(self, along: Direction, exponent: Number) -> Form:
        return term(exponent, {self: exponent}) * along(self.args[0])

    def sign(self, scope: Scope) -> int:
        return POS

    def ball(self, box: Box) -> flint.arb | None:
        argument = enclosure(self.args[0], box)
        return None if argument is None else argument.exp()


class Log(Atom):
    """``log|u|``, for a ``u`` that does not factor."""

    def remade(self, change: Change) -> Form:
        return log(change(self.args[0]), change.scope)

    def exponential(self, exponent: Number, scope: Scope) -> Form:
        return root(absolute(self.args[0], scope), exponent, scope)

    def slope(self, along: Direction) -> Form:
        return along(self.args[0]) * reciprocal(self.args[0])

    def sign(self, scope: Scope) -> int:
        return scope.sign(absolute(self.args[0], scope) - 1)

    def ball(self, box: Box) -> flint.arb | None:
        argument = enclosure(self.args[0], box)
        return None if argument is None else abs(argument).log()

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        return scope.shows(self.args[0], NONZERO) and super().defined(scope, moving, smooth)


class Root(Radical):
    """The base of a fractional power."""

    def remade_power(self, change: Change, exponent: Number) -> Form:
        return root(change(self.args[0]), exponent, change.scope)

    def power_slope(self, along: Direction, exponent: Number) -> Form:
        return term(exponent, {self: exponent}) * along(self.args[0]) * reciprocal(self.args[0])

    def sign(self, scope: Scope) -> int:
        return scope.sign(self.args[0]) & ZERO | POS

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        allowed = POS if smooth else NONNEG
        return scope.shows(self.args[0], allowed) and super().defined(scope, moving, smooth)


class Power(Atom):
    """``u ** g``, if it is too long to multiply out, or ``u`` may be 0 or of either sign.

    It is 0 where ``u = 0`` and ``g < 0``.
    """

    settled = False

    def remade(self, change: Change) -> Form:
        (base, exponent), scope = map(change, self.args), change.scope
        if exponent.constant is not None and exponent.constant < 0:
            return when(base, NONZERO, lambda: power(base, exponent, scope), lambda: NIL, scope)
        return power(base, exponent, scope)

    def slope(self, along: Direction) -> Form:
        base, exponent = self.args
        slope = exponent * power(base, exponent - 1, along.scope) * along(base)
        growth = along(exponent)
        return slope + self.form * log(base, along.scope) * growth if growth else slope

    def sign(self, scope: Scope) -> int:
        even = (self.args[1] * ratio(1, 2)).is_integer
        return NONNEG if even or scope.shows(self.args[0], NONNEG) else ANY

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        base, exponent = self.args
        if exponent.is_integer:
            fine = scope.shows(exponent, NONNEG)
        else:
            fine = not smooth and scope.shows(base, NONNEG)
        return fine and super().defined(scope, moving, smooth)


class Parity(Atom):
    """``(−1) ** n``, for a whole monomial ``n``."""

    ceiling = 2

    def carry(self, exponent: Number) -> Form:
        return self.form if exponent % 2 else ONE

    def remade(self, change: Change) -> Form:
        return power(number(-1), change(self.args[0]), change.scope)

    def sign(self, scope: Scope) -> int:
        return NONZERO

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        return [(1 - self.form, NONNEG), (self.form + 1, NONNEG)]


def exp(argument: Form, scope: Scope) -> Form:
    factors = []
    for monomial, c in apart(argument).terms.items():
        part = Form({monomial: 1})
        known = part.atom.exponential(c, scope) if part.atom else None
        factors.append(known or term(1, {Exp.of(None, part): c}))
    return product(factors)


def log(argument: Form, scope: Scope) -> Form:
    content, powers = factor(argument)
    if not content:
        raise Undefined("it takes the logarithm of zero")
    primes = (Log.of(None, number(p)).form * e for p, e in _primes(size_of(content)).items())
    return total((*primes, *(_log_of(atom, scope) * e for atom, e in powers.items())))


def _log_of(atom: Atom, scope: Scope) -> Form:
    if isinstance(atom, Exp):
        return atom.args[0]
    if isinstance(atom, Root | Absolute):
        return log(atom.args[0], scope)
    return atom.logarithm(scope) or Log.of(None, atom.base()).form


def power(base: Form, exponent: Form, scope: Scope) -> Form:
    if exponent.constant is not None:
        return root(base, exponent.constant, scope)
    signs = scope.sign(base)
    if signs == ZERO:
        return delta(exponent, scope)
    if signs == POS:
        return exp(exponent * log(base, scope), scope)
    if signs == NEG and exponent.is_integer:
        odd = (m for m, c in exponent.terms.items() if c % 2)
        turns = (Parity.of(None, Form({m: 1})).form if m else number(-1) for m in odd)
        return product((*turns, power(-base, exponent, scope)))
    return Power.of(None, canonical(base), canonical(exponent)).form


def root(base: Form, exponent: Number, scope: Scope) -> Form:
    """A rational power. For a fraction the base is not negative, so it equals its size."""
    if exponent.denominator == 1:
        if exponent > 1 and comb(int(exponent) + len(base.terms) - 1, int(exponent)) > _MAX_TERMS:
            return Power.of(None, base, number(exponent)).form
        return raised(base, int(exponent))
    content, powers = factor(base)
    if not content:
        if exponent < 0:
            raise Undefined("it divides by zero")
        return number(0)
    parts = [_rooted(number(p), e * exponent) for p, e in _primes(size_of(content)).items()]
    for atom, e in powers.items():
        if isinstance(atom, Exp):
            parts.append(term(1, {atom: e * exponent}))
        elif isinstance(atom, Root):
            parts.append(_rooted(atom.base(), e * exponent))
        elif len(powers) == 1 and e % 2:
            parts.append(_rooted(atom.base() * (1 if content > 0 else -1), e * exponent))
        else:
            parts.append(_rooted(absolute(atom.base(), scope), e * exponent))
    return product(parts)


def _rooted(size: Form, exponent: Number) -> Form:
    fraction = term(1, {Root.of(None, size): exponent % 1}) if exponent % 1 else ONE
    return raised(size, floor(exponent)) * fraction


def _primes(value: Number) -> dict[int, int]:
    """The factors of a positive fraction. A large one may be left composite."""
    found: dict[int, int] = {}
    for part, side in ((value.numerator, 1), (value.denominator, -1)):
        for p, count in flint.fmpz(part).factor_smooth(12) if part > 1 else ():
            found[int(p)] = found.get(int(p), 0) + side * int(count)
    return found


def enclosure(form: Form, box: Box | None = None) -> flint.arb | None:
    """A ball around the form's values over the box, if it depends on nothing else."""
    spend(len(form.terms))
    result = flint.arb(0)
    for monomial, c in form.terms.items():
        value = flint.arb(flint.fmpq(c.numerator, c.denominator))
        for atom, e in monomial:
            ball = atom.ball(box or {}) if atom.base() is atom.form else enclosure(atom.base(), box)
            if ball is None:
                return None
            value *= (
                ball ** int(e) if e.denominator == 1 else ball ** flint.fmpq(*e.as_integer_ratio())
            )
        result += value
    return result
