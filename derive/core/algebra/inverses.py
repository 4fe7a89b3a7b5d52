"""Inverses, powers and determinants of matrices."""

from __future__ import annotations

from itertools import product as choices
from typing import TYPE_CHECKING

import flint

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONZERO, plus, times
from derive.core.algebra.blocks import Grid, assembled, quartered
from derive.core.algebra.change import Change, Direction
from derive.core.algebra.factors import diagonal_of, tabulate
from derive.core.algebra.forms import (
    NIL,
    ONE,
    Atom,
    Form,
    Smooth,
    Undefined,
    cached_property,
    number,
    product,
    ratio,
    size_of,
    total,
)
from derive.core.algebra.kinks import Delta
from derive.core.algebra.matrices import (
    Factor,
    Letter,
    Matrix,
    Unit,
    Word,
    chained,
    eigenvalue_signs,
    entry,
    fits,
    identity,
    lone,
    mirrored,
    rotations,
    size,
    spelled,
    trace,
    unit,
)
from derive.core.algebra.powers import power
from derive.core.algebra.quotients import canonical, reciprocal
from derive.core.algebra.sums import Product
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope

_MAX_COFACTORS, _MAX_RATIONAL, _MAX_POWER = 5, 100, 64


class OfSquare(Factor):
    """A function of a square matrix, which has its size and its symmetry."""

    @property
    def rows(self) -> Form:  # type: ignore[override]
        return self.args[0].rows

    columns = rows
    settled = False

    @cached_property
    def symmetric(self) -> bool:
        return self.args[0] == self.args[0].T


class Inverse(OfSquare):
    """The inverse of a matrix that is not a product of square ones."""

    def undoes(self, transposed: bool) -> Letter | None:
        [word, *others] = (self.args[0].T if transposed else self.args[0]).terms
        return word[0] if len(word) == 1 and not others else None

    def remade(self, change: Change) -> Matrix:
        return inverse(change(self.args[0]), change.scope)

    def slope(self, along: Direction) -> Matrix:
        own = lone(self, along.scope)
        return chained([own, along(self.args[0]), own], along.scope) * -ONE

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        return invertible(self.args[0], scope) and super().defined(scope, moving, smooth)


def invertible(matrix: Matrix, scope: Scope) -> bool:
    square = fits(matrix.rows, matrix.columns, scope)
    return square and scope.shows(determinant(matrix, scope), NONZERO)


def _square_letters(word: Word, scope: Scope) -> bool:
    return all(fits(*size(letter), scope) for letter in word)


def _grid(matrix: Matrix, scope: Scope) -> list[list[Form]] | None:
    """The entries, if the matrix is small and either written out already or wanted so."""
    n = scope.reduce(matrix.rows).constant
    written = all(isinstance(factor, Unit) for word in matrix.terms for factor, _ in word)
    if n is None or n > _MAX_COFACTORS or not (n == 1 or written or scope.explicit):
        return None
    places = [number(k) for k in range(int(n))]
    return [[entry(matrix, i, j, scope) for j in places] for i in places]


def rational(matrix: Matrix) -> flint.fmpq_mat | None:
    """The matrix, if it is written out in rational numbers."""
    n = matrix.rows.constant
    if n is None or matrix.columns != matrix.rows or not 1 < n <= _MAX_RATIONAL:
        return None
    if not any(matrix.terms):
        return None  # A multiple of the identity is simpler as it is.
    entries, places = flint.fmpq_mat(int(n), int(n)), set(range(int(n)))
    for word, c in matrix.terms.items():
        units = [factor.args[0].constant for factor, _ in word if isinstance(factor, Unit)]
        if c.constant is None or len(units) < len(word) or not places.issuperset(units):
            return None
        for place in [tuple(units)] if word else ((k, k) for k in places):
            entries[place] += flint.fmpq(*c.constant.as_integer_ratio())
    spend(int(n) ** 3)
    return entries


def _cofactor(grid: list[list[Form]], i: int, j: int) -> Form:
    minor = [row[:j] + row[j + 1 :] for row in grid[:i] + grid[i + 1 :]]
    return _expanded(minor) * (-1) ** (i + j)


def _number(value: flint.fmpq) -> Form:
    return number(ratio(int(value.p), int(value.q)))


def _expanded(grid: list[list[Form]]) -> Form:
    return total(c * _cofactor(grid, 0, j) for j, c in enumerate(grid[0]) if c) if grid else ONE


def from_grid(grid: list[list[Form]], scope: Scope) -> Matrix:
    rows, columns = number(len(grid)), number(len(grid[0]))
    cells = ((i, j, c) for i, row in enumerate(grid) for j, c in enumerate(row))
    parts = (unit(number(i), rows).dot(unit(number(j), columns).T, scope) * c for i, j, c in cells)
    return Matrix(rows, columns, (item for part in parts for item in part.terms.items()))


def _schur(
    parts: list[Matrix], grid: Grid, scope: Scope, regular: bool = False
) -> tuple[list[Matrix], Matrix, Matrix, Matrix, Matrix] | None:
    """The embeddings, ``A``, ``A⁻¹B``, ``CA⁻¹`` and ``D − CA⁻¹B``, for an invertible corner ``A``.

    If the matrix is ``regular`` and triangular, then so is each corner.
    """
    (a, b), (c, d) = grid
    for order, first, across, down, last in ((parts, a, b, c, d), (parts[::-1], d, c, b, a)):
        if (regular and not (b and c)) or (first and invertible(first, scope)):
            undone = inverse(first, scope)
            right = undone.dot(across, scope)
            return order, first, right, down.dot(undone, scope), last - down.dot(right, scope)
    return None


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
        # Its size may be 1 by a fact only, and must then stay as it is written.
        return (adjugate if grid[1:] else identity(matrix.rows)) * reciprocal(_expanded(grid))
    if (numbers := rational(matrix)) is not None and numbers.det():
        return from_grid([[_number(c) for c in row] for row in numbers.inv().tolist()], scope)
    quarters = quartered(matrix, scope)
    if quarters and (split := _schur(*quarters, scope, regular=True)):
        parts, first, across, down, complement = split
        last = inverse(complement, scope)
        right, below = across.dot(last, scope) * -ONE, last.dot(down, scope) * -ONE
        corner = inverse(first, scope) - across.dot(below, scope)
        return assembled([[corner, right], [below, last]], parts, parts, scope)
    if diagonal := diagonal_of(matrix, scope):
        (index, _, _), value = diagonal

        def entries(i: Form, j: Form, inside: Scope) -> Form:
            on = Delta.of(None, (i - j).primitive[1]).form
            return on * reciprocal(Change(inside, {index: i})(value))

        return tabulate(matrix.rows, matrix.rows, entries, scope)
    scale, standard, transposed = _standard(matrix, scope)
    [word, *others] = standard.terms
    splits = not others and _square_letters(word, scope)
    if splits and len(word) != 1:
        parts = [inverse(spelled((letter,), scope), scope) for letter in reversed(word)]
        result = chained([identity(matrix.rows), *parts], scope)
    elif splits and isinstance(word[0][0], Inverse):
        result = word[0][0].args[0]
    else:
        result = lone(Inverse.of(None, standard), scope)
    return (result.T if transposed else result) * reciprocal(scale)


class Repeated(OfSquare):
    """A square matrix to a whole power that is not negative."""

    def remade(self, change: Change) -> Matrix:
        return matrix_power(change(self.args[0]), change(self.args[1]), change.scope)

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        return scope.shows(self.args[1], NONNEG) and super().defined(scope, moving, smooth)


def matrix_power(matrix: Matrix, count: Form, scope: Scope) -> Matrix:
    if not count.is_integer or size_of(count.offset) > _MAX_POWER:
        raise GaveUp("a power of a matrix is not a small whole number")
    if count.constant is not None:
        base = inverse(matrix, scope) if count.offset < 0 else matrix
        return chained([identity(matrix.rows), *[base] * abs(int(count.offset))], scope)
    if not scope.shows(count, NONNEG):
        raise GaveUp("a power of a matrix may be negative")
    if count.offset >= 0 and scope.shows(count - 1, NONNEG):
        return matrix.dot(matrix_power(matrix, count - 1, scope), scope)
    turned = matrix.T.key < matrix.key
    result = lone(Repeated.of(None, matrix.T if turned else matrix, count), scope)
    return result.T if turned else result


class Determinant(Atom):
    """The determinant of a matrix that is not a product of square ones."""

    settled = False

    def remade(self, change: Change) -> Form:
        return determinant(change(self.args[0]), change.scope)

    def slope(self, along: Direction) -> Form:
        rate = inverse(self.args[0], along.scope).dot(along(self.args[0]), along.scope)
        return self.form * trace(rate, along.scope)

    def sign(self, scope: Scope) -> int:
        signs, terms = scope.definite(self.args[0]), self.args[0].terms
        if len(terms) == 2 and () in terms:
            shift, scale = (scope.sign(c) for c in terms.values())
            found = plus(shift, times(scale, eigenvalue_signs(max(terms), scope)))
            signs = signs if found & NEG else found
        return ANY if signs & NEG else signs

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        fine = not smooth or scope.shows(self.form, NONZERO)
        return fine and super().defined(scope, moving, smooth)


def determinant(matrix: Matrix, scope: Scope) -> Form:
    if not matrix:
        return NIL
    if grid := _grid(matrix, scope):
        return _expanded(grid)
    if (entries := rational(matrix)) is not None:
        return _number(entries.det())
    if quarters := quartered(matrix, scope):
        (a, b), (c, d) = quarters[1]
        if not (b and c):
            return determinant(a, scope) * determinant(d, scope)
        if split := _schur(*quarters, scope):
            return determinant(split[1], scope) * determinant(split[-1], scope)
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
    if len(words) > 1 and words[-1]:
        # Invertible factors at the ends of the longest word come out, if that leaves less.
        ends = (spelled((letter,), scope) for letter in (words[-1][0], words[-1][-1]))
        one = identity(matrix.rows)
        left, right = ([one, end] if invertible(end, scope) else [one] for end in ends)
        for a, b in choices(left, right):
            rest = chained([inverse(a, scope), matrix, inverse(b, scope)], scope)
            if sum(map(len, rest.terms)) < sum(map(len, words)):
                return product(determinant(part, scope) for part in (a, rest, b))
    return Determinant.of(None, matrix).form


def _identity_plus(word: Word, c: Form, scope: Scope) -> Form:
    """``det(I + c·word)``, which is the same for every rotation of the word."""
    turns = [spelled(w, scope) for w in (*rotations(word), *rotations(mirrored(word)))]
    options = [identity(turn.rows) + turn * c for turn in turns]
    for option in options:
        if all(len(shorter) < len(word) for shorter in option.terms):
            return determinant(option, scope)
    return Determinant.of(None, min(options, key=lambda option: option.key)).form
