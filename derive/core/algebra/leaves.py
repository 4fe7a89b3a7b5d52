"""Atoms with nothing to simplify: variables, entries, constants, and what cannot be read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy as sp
from flint import arb

from derive.core.algebra.bits import ANY, NEG, NONNEG, POS, ZERO
from derive.core.algebra.forms import Atom, Box, Form, Names, cached_property
from derive.core.algebra.workspace import WORKSPACE, spend
from derive.core.budget import GaveUp
from derive.terms import binding

if TYPE_CHECKING:
    from derive.core.algebra.change import Change, Direction
    from derive.core.algebra.scope import Scope

_INDEX, _NUMBER = sp.Symbol("i", integer=True), sp.Symbol("t", real=True)


class Sort(NamedTuple):
    """A variable's identity. ``serial`` tells those that the kernel made from the user's own."""

    like: sp.Basic
    signs: int
    integer: bool
    serial: Hashable = None


class Variable(Atom):
    """A scalar variable, or a whole array; then its sort describes the entries."""

    data: Sort

    @cached_property
    def symbol(self) -> sp.Basic:
        like = self.data.like
        if self.data.serial is None:
            return like
        kind = {"integer" if self.data.integer else "real": True}
        dummy = sp.Dummy(like.name, **kind)
        symbol = sp.IndexedBase(dummy, **kind) if self.is_array else dummy
        WORKSPACE.get().variables[symbol] = self
        return symbol

    @property
    def is_array(self) -> bool:
        return isinstance(self.data.like, sp.IndexedBase)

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

    def express(self, names: Names) -> sp.Basic:
        return names.letters.get(self, self.symbol)


def variable(symbol: sp.Basic) -> Any:
    """The atom for one of the user's symbols or arrays."""
    space = WORKSPACE.get()
    if symbol not in space.variables:
        declared = symbol.assumptions0
        real = declared.get("extended_real", not declared.get("complex"))
        if not real or declared.get("commutative") is False:
            raise GaveUp(f"{symbol} is not declared real, and the checker works with real values")
        excluded = (("negative", NEG), ("zero", ZERO), ("positive", POS))
        signs = ANY - sum(bit for name, bit in excluded if declared.get(name) is False)
        integer = bool(declared.get("integer")) or symbol in space.integers
        space.variables[symbol] = Variable.of(Sort(symbol, signs, integer))
    return space.variables[symbol]


def fresh(like: sp.Basic = _NUMBER, signs: int = ANY) -> Variable:
    """A new real variable, or array, that no fact mentions."""
    return Variable.of(Sort(like, signs, False, len(WORKSPACE.get().atoms)))


def fresh_index() -> Variable:
    return Variable.of(Sort(_INDEX, ANY, True, len(WORKSPACE.get().atoms)))


def bound_index(height: int, position: int) -> Variable:
    """The standard name of a bound index. Binders within have lower heights, so cannot capture."""
    return Variable.of(Sort(_INDEX, ANY, True, (height, position)))


def is_bound(atom: Atom) -> bool:
    return isinstance(atom, Variable) and isinstance(atom.data.serial, tuple)


def lettered(names: Names, limits: Iterable[tuple[Variable, Form, Form]]) -> Names:
    """``names`` inside a binder, with a letter for each index that no free variable has."""
    limits, letters = list(limits), dict(names.letters)
    taken = [v for v in WORKSPACE.get().variables if not isinstance(v, sp.Dummy)]
    for index, _, _ in limits:
        letters[index] = binding.fresh(_INDEX, [*taken, *letters.values()])
    return Names(names.scope.within(limits), letters)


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
        if self.array != along.variable:
            raise GaveUp("an index cannot be differentiated")
        return along.leaf(self, along.scope)

    def sign(self, scope: Scope) -> int:
        return self.array.sign(scope)

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        return [(self.form - 1, NONNEG)] if list(self.array.bounds(scope)) else []

    def express(self, names: Names) -> sp.Basic:
        return sp.Indexed(*(arg.express(names) for arg in self.args))


class Constant(Atom):
    """A named positive number."""

    BALLS: dict[sp.Basic, Callable[[], arb]] = {  # noqa: RUF012
        sp.pi: arb.pi,
        sp.EulerGamma: arb.const_euler,
        sp.Catalan: arb.const_catalan,
    }

    def sign(self, scope: Scope) -> int:
        return POS

    def ball(self, box: Box) -> arb:
        return self.BALLS[self.data]()

    def express(self, names: Names) -> sp.Basic:
        return self.data


class Opaque(Atom):
    """An expression that the algebra cannot see into, such as an integral with no closed form.

    The arguments are its free variables. Facts are never used inside: an expectation, for one,
    is not affected by the value that its random variable takes outside.
    """

    def label(self) -> Hashable:
        return type(self.data).__name__

    def own_slots(self) -> Iterable[tuple[Hashable, Form]]:
        return [("opaque", arg) for arg in self.args if isinstance(arg, Form) and arg.is_integer]

    def remade(self, change: Change) -> Form:
        variables = (atom for arg in self.args for atom in arg.atoms)
        moved = (v for v in variables if v in change.values)
        values = {v.symbol: change.values[v].express(Names(change.scope)) for v in moved}
        return change.scope.read(binding.substitute(self.data, values)) if values else self.form

    def defined(self, scope: Scope, moving: Atom | None, smooth: bool) -> bool:
        # No rule depends on its value, so it may be given any where it has none.
        return not smooth

    def express(self, names: Names) -> sp.Basic:
        return binding.substitute(self.data, {v.symbol: n for v, n in names.letters.items()})


def opaque(expr: sp.Basic, scope: Scope) -> Form:
    unreal = expr.has(sp.I, sp.zoo, sp.nan) or (expr.is_Function and expr.is_real is False)
    if unreal or not isinstance(expr, sp.Expr) or expr.is_infinite:
        raise GaveUp(f"{expr} is not a real number")
    spend(500)
    variables = sorted(binding.free_variables(expr), key=sp.default_sort_key)
    return Opaque.of(binding.anonymous(expr), *map(scope.bare.read, variables)).form
