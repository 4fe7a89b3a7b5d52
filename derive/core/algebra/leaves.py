"""Atoms with nothing to simplify: variables, entries, constants, and what cannot be read."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from flint import arb

from derive.core import terms
from derive.core.algebra.bits import ANY, NONNEG, POS
from derive.core.algebra.forms import Atom, Box, Form, Smooth
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import GaveUp
from derive.core.sorts import INTEGER
from derive.core.terms import Term

if TYPE_CHECKING:
    from derive.core.algebra.change import Change, Direction
    from derive.core.algebra.scope import Scope

_INDEX, _NUMBER = terms.variable("i", INTEGER), terms.variable("t")
_BALLS = {"pi": arb.pi, "euler_gamma": arb.const_euler, "catalan": arb.const_catalan}


class Traits(NamedTuple):
    """A variable's identity. ``serial`` tells those that the algebra made from a term's own."""

    like: Term
    signs: int
    integer: bool
    serial: Hashable = None


class Variable(Atom):
    """A scalar variable, or a whole array; then its traits describe the entries."""

    data: Traits

    @property
    def is_array(self) -> bool:
        return self.data.like.sort.kind == "array"

    def label(self) -> Hashable:
        return self.data if self.data.serial is None else self.data.like

    def is_integer(self) -> bool:
        return self.data.integer

    def slope(self, along: Direction) -> Form:
        return along.leaf(self, along.scope)

    def sign(self, scope: Scope) -> int:
        return self.data.signs

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        return [(self.form - 1, NONNEG)] if self.data.integer and self.data.signs == POS else []


def variable(term: Term) -> Variable:
    """The atom for a variable of the language."""
    return Variable.of(Traits(term, term.data.signs, term.sort.whole))


def fresh(like: Term = _NUMBER, signs: int = ANY) -> Variable:
    """A new real variable, or array, that no fact mentions."""
    return Variable.of(Traits(like, signs, False, len(WORKSPACE.get().atoms)))


def fresh_index() -> Variable:
    return Variable.of(Traits(_INDEX, ANY, True, len(WORKSPACE.get().atoms)))


def bound_index(height: int, position: int) -> Variable:
    """The standard name of a bound index. Binders within have lower heights, so cannot capture."""
    return Variable.of(Traits(_INDEX, ANY, True, (height, position)))


def is_bound(atom: Atom) -> bool:
    return isinstance(atom, Variable) and isinstance(atom.data.serial, tuple)


class Entry(Atom):
    """An entry of an array. The arguments are the array, then the indices."""

    @property
    def array(self) -> Any:
        return self.args[0].atom

    def own_slots(self) -> Iterable[tuple[Hashable, Form]]:
        return [((self.array.shape, axis), index) for axis, index in enumerate(self.args[1:])]

    def is_integer(self) -> bool:
        return self.array.is_integer()

    def remade(self, change: Change) -> Form:
        return Entry.of(None, *map(change, self.args)).form

    def slope(self, along: Direction) -> Form:
        if self.array != along.variable or any(map(along, self.args[1:])):
            raise GaveUp("an index cannot be differentiated")
        return along.leaf(self, along.scope)

    def sign(self, scope: Scope) -> int:
        return self.array.sign(scope)

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        return [(self.form - 1, NONNEG)] if list(self.array.bounds(scope)) else []


class Constant(Atom):
    """A named positive number."""

    def sign(self, scope: Scope) -> int:
        return POS

    def ball(self, box: Box) -> arb:
        return _BALLS[self.data]()


class Opaque(Atom):
    """A function that the algebra cannot see into, such as an integral with no closed form.

    Its datum is that function, and facts reach only its arguments. So an expectation, whose random
    variables stay in the datum, is not affected by the values that they take outside. For a
    statement it is positive exactly where that is true.
    """

    def own_slots(self) -> Iterable[tuple[Hashable, Form]]:
        places = enumerate(self.args)
        return [((self.data, place), arg) for place, arg in places if isinstance(arg, Form)]

    def remade(self, change: Change) -> Form:
        return Opaque.of(self.data, *map(change, self.args)).form

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        # No rule depends on its value, so it may be given any where it has none.
        return smooth is not True and super().defined(scope, moving, smooth)
