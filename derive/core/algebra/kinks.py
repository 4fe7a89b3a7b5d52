"""Atoms that branch on the sign of their first argument."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import TYPE_CHECKING

from derive.core.algebra.bits import NEG, NONNEG, NONPOS, NONZERO, POS, ZERO
from derive.core.algebra.forms import (
    NIL,
    ONE,
    Atom,
    Form,
    Number,
    Smooth,
    number,
    product,
    ratio,
    size_of,
    term,
)
from derive.core.algebra.quotients import Exponential, Radical, canonical, factor

if TYPE_CHECKING:
    from derive.core.algebra.change import Change, Direction
    from derive.core.algebra.scope import Scope

STATES = (NEG, ZERO, POS)
Branch = Callable[[], Form]


class Kink(Atom):
    """A function with one smooth branch for each sign of its first argument."""

    settled = False

    def branches(self) -> tuple[Form, ...]:
        raise NotImplementedError

    def slope(self, along: Direction) -> Form:
        along(self.args[0])  # An argument with no derivative may jump to another branch.
        return case(self.args[0], [partial(along, b) for b in self.branches()], along.scope)

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        return smooth is not True and super().defined(scope, moving, smooth)


class Absolute(Kink):
    """``|u|``."""

    ceiling = 2

    def branches(self) -> tuple[Form, ...]:
        return -self.args[0], NIL, self.args[0]

    def carry(self, exponent: Number) -> Form:
        return self.args[0] ** int(exponent - exponent % 2) * self.form ** int(exponent % 2)

    def remade(self, change: Change) -> Form:
        return absolute(change(self.args[0]), change.scope)

    def slope(self, along: Direction) -> Form:
        return signum(self.args[0], along.scope) * along(self.args[0])

    def sign(self, scope: Scope) -> int:
        return scope.sign(self.args[0]) & ZERO | POS

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        return [(self.form - self.args[0], NONNEG), (self.form + self.args[0], NONNEG)]


class Sign(Kink):
    """``sign(u)``."""

    ceiling = 2

    def branches(self) -> tuple[Form, ...]:
        return number(-1), NIL, ONE

    def is_integer(self) -> bool:
        return True

    def carry(self, exponent: Number) -> Form:
        return self.form if exponent % 2 else 1 - Delta.of(None, self.args[0]).form

    def remade(self, change: Change) -> Form:
        return signum(change(self.args[0]), change.scope)

    def sign(self, scope: Scope) -> int:
        return scope.sign(self.args[0])

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        apart = 1 - delta(self.args[0], scope)
        return [(apart - self.form, NONNEG), (apart + self.form, NONNEG)]


class Delta(Kink):
    """1 where ``u = 0``, and 0 elsewhere."""

    ceiling = 2

    def branches(self) -> tuple[Form, ...]:
        return NIL, ONE, NIL

    def is_integer(self) -> bool:
        return True

    def carry(self, exponent: Number) -> Form:
        return self.form

    def remade(self, change: Change) -> Form:
        return delta(change(self.args[0]), change.scope)

    def sign(self, scope: Scope) -> int:
        return NONNEG

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        return [(1 - self.form, NONNEG)]


class Case(Kink):
    """Three branches, of which some may be undefined where they are not chosen."""

    def branches(self) -> tuple[Form, ...]:
        return self.args[1:]

    def remade(self, change: Change) -> Form:
        branches = [partial(cache(change), branch) for branch in self.branches()]
        return case(change(self.args[0]), branches, change.scope)


def absolute(u: Form, scope: Scope) -> Form:
    if scope.shows(u, NONNEG):
        return u
    if scope.shows(u, NONPOS):
        return -u
    content, powers = factor(u)
    sizes = [number(size_of(content))]
    for atom, exponent in powers.items():
        signs = POS if isinstance(atom, Exponential | Radical) else scope.sign(atom.base())
        if exponent % 2 == 0 or not signs & NEG:
            sizes.append(term(1, {atom: exponent}))
        elif not signs & POS:
            sizes.append(term(-1, {atom: exponent}))
        else:
            sizes.append(term(1, {atom: exponent - 1, Absolute.of(None, atom.base()): 1}))
    return product(sizes)


def signum(u: Form, scope: Scope) -> Form:
    signs = scope.sign(u)
    if signs != NEG | ZERO | POS and signs != NONZERO:
        return (1 - delta(u, scope)) * (1 if signs & POS else -1)
    content, powers = factor(u)
    parts = [number(1 if content > 0 else -1)]
    for atom, exponent in powers.items():
        base = atom.base()
        if exponent % 2 != 1:
            parts.append(1 - delta(base, scope) if exponent > 0 else ONE)
        elif len(powers) > 1 or exponent != 1:
            parts.append(signum(base, scope))
        else:
            parts.append(Sign.of(None, base).form)
    return product(parts)


def delta(u: Form, scope: Scope) -> Form:
    signs = scope.sign(u)
    if signs == ZERO or not signs & ZERO:
        return ONE if signs == ZERO else NIL
    zeros = (atom for atom, exponent in factor(u)[1].items() if exponent > 0)
    bases = (atom.args[0] if isinstance(atom, Absolute) else atom.base() for atom in zeros)
    possible = (base.primitive[1] for base in bases if scope.sign(base) & ZERO)
    return 1 - product(1 - Delta.of(None, base).form for base in possible)


def maximum(a: Form, b: Form, scope: Scope) -> Form:
    return (a + b + absolute(a - b, scope)) * ratio(1, 2)


def is_harmless(form: Form, scope: Scope) -> bool:
    """Whether it may be evaluated where a term does not evaluate it, and differentiated there."""
    return scope.defined(form, smooth="piecewise")


def case(u: Form, branches: Iterable[Branch], scope: Scope) -> Form:
    """The branch for the sign of ``u``. The branches are for ``NEG``, ``ZERO`` and ``POS``."""
    signs = scope.sign(u)
    pairs = zip(STATES, branches, strict=True)
    values = {state: branch() for state, branch in pairs if signs & state}
    some = next(iter(values.values()))
    below, at, above = (values.get(state, some) for state in STATES)
    if below == at == above:
        return at
    if all(is_harmless(value, scope) for value in values.values()):
        mean = (above + below) * ratio(1, 2)
        jump = (above - mean) * signum(u, scope) if above != below else NIL
        return mean + jump + (at - mean) * delta(u, scope)
    content, u = canonical(u).primitive
    if content < 0:
        below, above = above, below
    return Case.of(None, u, canonical(below), canonical(at), canonical(above)).form


def when(u: Form, signs: int, then: Branch, otherwise: Branch, scope: Scope) -> Form:
    """``then`` where ``u`` has one of the signs, and ``otherwise`` elsewhere."""
    then, otherwise = cache(then), cache(otherwise)
    return case(u, [then if signs & state else otherwise for state in STATES], scope)
