"""The kinds of matrix factor, and determinants."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.kernel.algebra.calls import Call
from derive.kernel.algebra.change import Change, Direction
from derive.kernel.algebra.forms import (
    ANY,
    NEG,
    NIL,
    NONZERO,
    ONE,
    WORKSPACE,
    Atom,
    Form,
    Names,
    Undefined,
    number,
    product,
    term,
    total,
)
from derive.kernel.algebra.kinks import Delta
from derive.kernel.algebra.leaves import fresh_index, lettered
from derive.kernel.algebra.matrices import (
    Entries,
    Factor,
    Letter,
    Matrix,
    Trace,
    Unit,
    Word,
    between_units,
    chained,
    entry,
    identity,
    lone,
    mirrored,
    rotations,
    size,
    span,
    spelled,
    trace,
    unit,
)
from derive.kernel.algebra.powers import power
from derive.kernel.algebra.quotients import canonical, reciprocal
from derive.kernel.algebra.sums import Binder, Product, closed
from derive.kernel.budget import GaveUp
from derive.terms import binding
from derive.terms.calculus import Gradient, Hessian

if TYPE_CHECKING:
    from derive.kernel.algebra.scope import Scope

_MAX_COFACTORS = 5


class MatrixVariable(Factor):
    """A matrix symbol. Its datum is the symbol, its size, its symmetry and a serial number."""

    @classmethod
    def named(
        cls, like: sp.Basic, rows: Form, columns: Form, symmetric: bool = False, new: bool = False
    ) -> Any:
        space = WORKSPACE.get()
        if like in space.variables and not symmetric and not new:
            return space.variables[like]
        atom = cls.of((like, rows, columns, symmetric, len(space.atoms) if new else None))
        atom.rows, atom.columns, atom.symmetric = rows, columns, symmetric
        return atom

    @cached_property
    def symbol(self) -> sp.Basic:
        like, serial = self.data[0], self.data[-1]
        if serial is None:
            return like
        symbol = sp.MatrixSymbol(f"{like.name}′{serial}", *like.shape)
        WORKSPACE.get().variables[symbol] = self
        return symbol

    def remade(self, change: Change) -> Matrix:
        return lone(self, change.scope)

    def slope(self, along: Direction) -> Matrix:
        return along.leaf(self, along.scope)

    def express(self, names: Names) -> sp.Basic:
        return self.symbol


class Table(Binder, Factor):
    """A matrix given by a formula for its entries."""

    @cached_property
    def rows(self) -> Form:  # type: ignore[override]
        return self.args[2] + 1

    @cached_property
    def columns(self) -> Form:  # type: ignore[override]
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

    def express(self, names: Names) -> sp.Basic:
        within = lettered(names, self.limits)
        indices = tuple(within.letters[index] for index, _, _ in self.limits)
        rule = sp.Lambda(indices, self.args[0].express(within))
        return sp.FunctionMatrix(self.rows.express(names), self.columns.express(names), rule)


def tabulate(rows: Form, columns: Form, entries: Entries, scope: Scope) -> Matrix:
    """The matrix with these entries, in words as far as possible."""
    limits = [(fresh_index(), NIL, length - 1) for length in (rows, columns)]
    indices = [NIL if high == NIL else index.form for index, _, high in limits]
    (i, _, _), (j, _, _) = limits
    result = Matrix(rows, columns)
    for monomial, c in entries(*indices, scope.within(limits)).terms.items():
        uses = {a: (i in a.inner, j in a.inner) for a, _ in monomial}
        part = lambda *kinds: {a: e for a, e in monomial if uses[a] in kinds}  # noqa: E731, B023
        if part((True, True)) or ONE in (rows, columns):
            matrix = _table(
                limits, term(1, part((True, True), (True, False), (False, True))), scope
            )
        else:
            column = _table([limits[0], (j, NIL, NIL)], term(1, part((True, False))), scope)
            row = _table([limits[1], (i, NIL, NIL)], term(1, part((False, True))), scope)
            matrix = column.dot(row.T, scope)
        result += matrix * term(c, part((False, False)))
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
                return spelled(within, scope)
    if isinstance(body.atom, Delta) and rows == columns:
        if body.atom.args[0] == (i.form - j.form).primitive[1]:
            return identity(rows)
    plain, turned = (closed(Table, order, body, scope) for order in (limits, limits[::-1]))
    if _diagonal_body(body, i, j) or plain == turned:
        return lone(Table.of(True, *min(plain, turned, key=lambda t: t.args[0].key).args), scope)
    if columns != ONE and turned.args[0].key < plain.args[0].key:
        return lone(turned, scope).T
    return lone(plain, scope)


def _diagonal_body(body: Form, i: Atom, j: Atom) -> bool:
    return Delta.of(None, (i.form - j.form).primitive[1]) in body.atoms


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
                result += (
                    Field.of(self.data, *self.raised_order(place))
                    .value()
                    .dot(along(arg), along.scope)
                )
            else:
                raise GaveUp("a derivative of an undefined function would need three indices")
        return result

    def express(self, names: Names) -> sp.Basic:
        args = [arg.express(names) for arg in self.args[: self.arity]]
        if sum(map(bool, self.args[self.arity :])) > 1:
            raise GaveUp("a mixed derivative in a matrix and a scalar has no notation")
        point = args[self.place]
        args[self.place] = place = binding.fresh(sp.MatrixSymbol("v", *point.shape), args)
        field = (Hessian if self.symmetric else Gradient)(self.data(*args), place)
        return binding.substitute(field, {place: point})


def chain_rule(call: Call, place: int, along: Direction) -> Form:
    """The part of a call's derivative that comes through a matrix argument."""
    gradient = Field.of(call.data, *call.raised_order(place)).value()
    return trace(gradient.T.dot(along(call.args[place]), along.scope), along.scope)


class Inverse(Factor):
    """The inverse of a matrix that is not a product of square ones."""

    @property
    def rows(self) -> Form:  # type: ignore[override]
        return self.args[0].rows

    columns = rows  # type: ignore[assignment]

    @cached_property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self.args[0] == self.args[0].T

    def undoes(self, transposed: bool) -> Letter | None:
        [word, *others] = (self.args[0].T if transposed else self.args[0]).terms
        return word[0] if len(word) == 1 and not others else None

    def remade(self, change: Change) -> Matrix:
        return inverse(change(self.args[0]), change.scope)

    def slope(self, along: Direction) -> Matrix:
        own = lone(self, along.scope)
        return chained([own, along(self.args[0]), own], along.scope) * -ONE

    def defined(self, scope: Scope, moving: Atom | None, smooth: bool) -> bool:
        return invertible(self.args[0], scope) and super().defined(scope, moving, smooth)

    def express(self, names: Names) -> sp.Basic:
        return sp.Inverse(self.args[0].express(names))


def invertible(matrix: Matrix, scope: Scope) -> bool:
    return _square(matrix.rows, matrix.columns, scope) and scope.shows(
        determinant(matrix, scope), NONZERO
    )


def _square(rows: Form, columns: Form, scope: Scope) -> bool:
    return rows == columns or not scope.reduce(rows - columns)


def _square_letters(word: Word, scope: Scope) -> bool:
    return all(_square(*size(letter), scope) for letter in word)


def _grid(matrix: Matrix, scope: Scope) -> list[list[Form]] | None:
    """The entries, if the matrix is small and either written out already or wanted so."""
    n = scope.reduce(matrix.rows).constant
    written = all(isinstance(factor, Unit) for word in matrix.terms for factor, _ in word)
    if n is None or n > _MAX_COFACTORS or not (n == 1 or written or scope.explicit):
        return None
    places = [number(k) for k in range(int(n))]
    return [[entry(matrix, i, j, scope) for j in places] for i in places]


def _cofactor(grid: list[list[Form]], i: int, j: int) -> Form:
    minor = [row[:j] + row[j + 1 :] for row in grid[:i] + grid[i + 1 :]]
    return _expanded(minor) * (-1) ** (i + j)


def _expanded(grid: list[list[Form]]) -> Form:
    return total(c * _cofactor(grid, 0, j) for j, c in enumerate(grid[0]) if c) if grid else ONE


def from_grid(grid: list[list[Form]], scope: Scope) -> Matrix:
    rows, columns = number(len(grid)), number(len(grid[0]))
    cells = ((i, j, c) for i, row in enumerate(grid) for j, c in enumerate(row))
    parts = (unit(number(i), rows).dot(unit(number(j), columns).T, scope) * c for i, j, c in cells)
    return Matrix(rows, columns, (item for part in parts for item in part.terms.items()))


def _standard(matrix: Matrix, scope: Scope) -> tuple[Form, Matrix, bool]:
    """The matrix as a scale, times a standard matrix, perhaps transposed."""
    options = []
    for transposed, version in ((False, matrix), (True, matrix.T)):
        lead = next(iter(version.terms.values()))
        scale = lead if len(version.terms) == 1 or scope.shows(lead, NONZERO) else ONE
        terms = ((word, canonical(c * reciprocal(scale))) for word, c in version.terms.items())
        options.append((scale, Matrix(version.rows, version.columns, terms), transposed))
    return min(options, key=lambda option: option[1].key)


def inverse(matrix: Matrix, scope: Scope) -> Matrix:
    if not matrix:
        raise Undefined("it inverts a zero matrix")
    if grid := _grid(matrix, scope):
        places = range(len(grid))
        adjugate = from_grid([[_cofactor(grid, j, i) for j in places] for i in places], scope)
        return adjugate * reciprocal(_expanded(grid))
    if diagonal := diagonal_of(matrix, scope):
        (index, _, _), value = diagonal

        def entries(i: Form, j: Form, inside: Scope) -> Form:
            on = Delta.of(None, (i - j).primitive[1]).form
            return on * reciprocal(Change(inside, {index: i})(value))

        return tabulate(matrix.rows, matrix.rows, entries, scope)
    scale, standard, transposed = _standard(matrix, scope)
    [word, *others] = standard.terms
    if others or not _square_letters(word, scope):
        result = lone(Inverse.of(None, standard), scope)
    elif len(word) != 1:
        parts = [inverse(spelled((letter,), scope), scope) for letter in reversed(word)]
        result = chained([identity(matrix.rows), *parts], scope)
    else:
        factor = word[0][0]
        result = (
            factor.args[0]
            if isinstance(factor, Inverse)
            else lone(Inverse.of(None, standard), scope)
        )
    return (result.T if transposed else result) * reciprocal(scale)


class Determinant(Atom):
    """The determinant of a matrix that is not a product of square ones."""

    settled = False

    def remade(self, change: Change) -> Form:
        return determinant(change(self.args[0]), change.scope)

    def slope(self, along: Direction) -> Form:
        rate = inverse(self.args[0], along.scope).dot(along(self.args[0]), along.scope)
        return self.form * trace(rate, along.scope)

    def sign(self, scope: Scope) -> int:
        signs = scope.definite(self.args[0])
        return ANY if signs & NEG else signs

    def defined(self, scope: Scope, moving: Atom | None, smooth: bool) -> bool:
        fine = not smooth or scope.shows(self.form, NONZERO)
        return fine and super().defined(scope, moving, smooth)

    def express(self, names: Names) -> sp.Basic:
        return sp.Determinant(self.args[0].express(names))


def determinant(matrix: Matrix, scope: Scope) -> Form:
    if not matrix:
        return NIL
    if grid := _grid(matrix, scope):
        return _expanded(grid)
    if diagonal := diagonal_of(matrix, scope):
        return Product.over([diagonal[0]], diagonal[1], scope)
    scale, standard, _ = _standard(matrix, scope)
    return power(scale, scope.reduce(matrix.rows), scope) * _determinant(standard, scope)


def _determinant(matrix: Matrix, scope: Scope) -> Form:
    words = sorted(matrix.terms, key=len)
    if len(words) == 1 and _square_letters(words[0], scope):
        return product(
            reciprocal(determinant(factor.args[0], scope))
            if isinstance(factor, Inverse)
            else Determinant.of(None, lone(factor, scope)).form
            for factor, _ in words[0]
        )
    if len(words) == 2 and matrix.terms[min(words)] == ONE:
        first = Matrix(matrix.rows, matrix.rows, [(words[0], matrix.terms[words[0]])])
        if words[0] and invertible(first, scope):
            rest = inverse(first, scope).dot(matrix, scope)
            if () in rest.terms and len(rest.terms) <= 2:
                return determinant(first, scope) * determinant(rest, scope)
        elif not words[0]:
            return _identity_plus(words[1], matrix.terms[words[1]], scope)
    return Determinant.of(None, matrix).form


def _identity_plus(word: Word, c: Form, scope: Scope) -> Form:
    """``det(I + c·word)``, which is the same for every rotation of the word."""
    turns = [spelled(w, scope) for w in (*rotations(word), *rotations(mirrored(word)))]
    options = [identity(turn.rows) + turn * c for turn in turns]
    shortest = min(max(map(len, option.terms), default=0) for option in options)
    if shortest < len(word):
        return determinant(
            next(o for o in options if max(map(len, o.terms), default=0) == shortest), scope
        )
    return Determinant.of(None, min(options, key=lambda option: option.key)).form
