"""Matrix factors that are symbols, tables of entries, or derivatives of undefined functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from derive.core.algebra.bits import NONZERO
from derive.core.algebra.calls import Call
from derive.core.algebra.change import Change, Direction
from derive.core.algebra.forms import NIL, ONE, Atom, Form, cached_property, term
from derive.core.algebra.kinks import Delta
from derive.core.algebra.leaves import fresh_index
from derive.core.algebra.matrices import (
    Entries,
    Factor,
    Matrix,
    Trace,
    between_units,
    entry,
    identity,
    lone,
    mirrored,
    span,
    spelled,
    trace,
)
from derive.core.algebra.sums import Binder, closed
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import GaveUp
from derive.core.terms import Term

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope


class MatrixVariable(Factor):
    """A matrix variable. Its datum is the variable, its size, its symmetry and a serial number."""

    @classmethod
    def named(
        cls, like: Term, rows: Form, columns: Form, symmetric: bool = False, new: bool = False
    ) -> Any:
        return cls.of((like, rows, columns, symmetric, len(WORKSPACE.get().atoms) if new else None))

    @cached_property
    def symbol(self) -> Term:
        return self.data[0]

    @cached_property
    def rows(self) -> Form:
        return self.data[1]

    @cached_property
    def columns(self) -> Form:
        return self.data[2]

    @cached_property
    def symmetric(self) -> bool:
        return self.data[3]

    def remade(self, change: Change) -> Matrix:
        return lone(self, change.scope)

    def slope(self, along: Direction) -> Matrix:
        return along.leaf(self, along.scope)


class Table(Binder, Factor):
    """A matrix given by a formula for its entries."""

    @cached_property
    def rows(self) -> Form:
        return self.args[2] + 1

    @cached_property
    def columns(self) -> Form:
        return self.args[4] + 1

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self.data

    def at(self, i: Form, j: Form, change: Change) -> Form:
        names: dict[Atom, Any] = {self.limits[0][0]: i, self.limits[1][0]: j}
        return change.under(change.scope, names)(self.args[0])

    def entry(self, i: Form, j: Form, scope: Scope) -> Form:
        return self.at(i, j, Change(scope, {}))

    def remade(self, change: Change) -> Matrix:
        def entries(i: Form, j: Form, inside: Scope) -> Form:
            return self.at(i, j, change.under(inside, {}))

        return tabulate(self.rows, self.columns, entries, change.scope)

    def slope(self, along: Direction) -> Matrix:
        def entries(i: Form, j: Form, inside: Scope) -> Form:
            return along.under(inside)(self.entry(i, j, inside))

        return tabulate(self.rows, self.columns, entries, along.scope)


def tabulate(rows: Form, columns: Form, entries: Entries, scope: Scope) -> Matrix:
    """The matrix with these entries, in words as far as possible."""
    limits = [(fresh_index(), NIL, length - 1) for length in (rows, columns)]
    indices = [NIL if high == NIL else index.form for index, _, high in limits]
    (i, _, _), (j, _, _) = limits
    result = Matrix(rows, columns)
    for monomial, c in entries(indices[0], indices[1], scope.within(limits)).terms.items():
        down, across = ({a: e for a, e in monomial if index in a.inner} for index in (i, j))
        if down.keys() & across.keys() or ONE in (rows, columns):
            matrix = _table(limits, term(1, down | across), scope)
        else:
            column = _table([limits[0], (j, NIL, NIL)], term(1, down), scope)
            row = _table([limits[1], (i, NIL, NIL)], term(1, across), scope)
            matrix = column.dot(row.T, scope)
        result += matrix * term(c, {a: e for a, e in monomial if a not in down | across})
    return result


def _table(limits: list[Any], body: Form, scope: Scope) -> Matrix:
    """The matrix whose entries are one monomial."""
    (i, _, _), (j, _, _) = limits
    rows, columns = (high + 1 for _, _, high in limits)
    if rows == ONE:
        return identity(ONE) if columns == ONE else _table(limits[::-1], body, scope).T
    wanted = i.form, NIL if columns == ONE else j.form
    if isinstance(body.atom, Trace) and body.atom.is_bracket:
        for word in (body.atom.word, mirrored(body.atom.word)):
            row, within, column = between_units(word)
            if columns == ONE and row == i.form:
                within, column = word[1:], NIL
            free = not any(index in factor.inner for factor, _ in within for index in (i, j))
            if (row, column) == wanted and free:
                source = spelled(within, scope)
                # A smaller table is only a corner of that matrix.
                if (source.rows, source.columns) == (rows, columns):
                    return source
    diagonal = rows == columns and Delta.of(None, (i.form - j.form).primitive[1]) in body.atoms
    if diagonal and body.atom:
        return identity(rows)
    plain, turned = (closed(Table, order, body, scope) for order in (limits, limits[::-1]))
    if diagonal or plain == turned:
        return lone(Table.of(True, *min(plain, turned, key=lambda t: t.args[0].key).args), scope)
    if columns != ONE and turned.args[0].key < plain.args[0].key:
        return lone(turned, scope).T
    return lone(plain, scope)


def diagonal_of(matrix: Matrix, scope: Scope) -> tuple[Any, Form] | None:
    """A limit and the diagonal entry over it, if the matrix is made of diagonal tables."""
    factors = [factor for word in matrix.terms for factor, _ in word]
    if not factors or not all(isinstance(factor, Table) and factor.symmetric for factor in factors):
        return None
    limits = span(matrix.rows, scope), span(matrix.rows, scope)
    i, j = (index.form for index, _, _ in limits)
    off = scope.within(limits).given(i - j, NONZERO).writing_out()
    if entry(matrix, i, j, off):
        return None
    return limits[0], entry(matrix, i, i, scope.within(limits[:1]).writing_out())


class Field(Call, Factor):
    """The gradient or the Hessian of an undefined function, in one matrix argument."""

    @cached_property
    def place(self) -> int:
        orders = zip(self.args[: self.arity], self.args[self.arity :], strict=True)
        return next(k for k, (arg, order) in enumerate(orders) if order and isinstance(arg, Matrix))

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self.args[self.arity + self.place] != ONE

    @property
    def rows(self) -> Form:  # type: ignore[override]
        return self.args[self.place].rows

    @property
    def columns(self) -> Form:  # type: ignore[override]
        return self.rows if self.symmetric else self.args[self.place].columns

    def value(self) -> Matrix:
        return Matrix(self.rows, self.columns, [(((self, False),), ONE)])

    def slope(self, along: Direction) -> Matrix:
        result = Matrix(self.rows, self.columns)
        for place, arg in enumerate(self.args):
            if along.variable not in arg.inner:
                continue
            if place < self.arity and isinstance(arg, Form):
                result += Field.of(self.data, *self.raised_order(place)).value() * along(arg)
            elif place == self.place and self.columns == ONE:
                hessian = Field.of(self.data, *self.raised_order(place)).value()
                result += hessian.dot(along(arg), along.scope)
            else:
                raise GaveUp("a derivative of an undefined function would need three indices")
        return result


def chain_rule(call: Call, place: int, along: Direction) -> Form:
    """The part of a call's derivative that comes through a matrix argument."""
    gradient = Field.of(call.data, *call.raised_order(place)).value()
    return trace(gradient.T.dot(along(call.args[place]), along.scope), along.scope)
