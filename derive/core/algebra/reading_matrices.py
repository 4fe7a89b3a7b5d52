"""From a term about matrices to its normal form."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from derive.core.algebra.blocks import assembled, embeddings
from derive.core.algebra.change import substitute
from derive.core.algebra.factors import MatrixVariable, tabulate
from derive.core.algebra.forms import NIL, ONE, Form, product
from derive.core.algebra.inverses import determinant, from_grid, matrix_power
from derive.core.algebra.matrices import Matrix, chained, entry, fits, identity, lone, trace
from derive.core.algebra.powers import power
from derive.core.budget import GaveUp
from derive.core.terms import Term, opened

if TYPE_CHECKING:
    from derive.core.algebra.reading import Reader
    from derive.core.algebra.scope import Scope


def fit(a: Form, b: Form, scope: Scope) -> None:
    if not fits(a, b, scope):
        raise GaveUp("the shapes of two matrices are not known to fit")


def same_shape(matrices: Sequence[Matrix], scope: Scope) -> None:
    for other in matrices[1:]:
        fit(matrices[0].rows, other.rows, scope)
        fit(matrices[0].columns, other.columns, scope)


def added(parts: Sequence[Matrix], scope: Scope) -> Matrix:
    same_shape(parts, scope)
    return reduce(Matrix.__add__, parts)


def _multiplied(parts: Sequence[Form | Matrix], scope: Scope) -> Matrix:
    values = [p if isinstance(p, Form) or p.scalar is None else p.scalar for p in parts]
    matrices = [value for value in values if isinstance(value, Matrix)] or [identity(ONE)]
    for left, right in pairwise(matrices):
        fit(left.columns, right.rows, scope)
    return chained(matrices, scope) * product(v for v in values if isinstance(v, Form))


def dimensions(reader: Reader, term: Term) -> tuple[Form, Form]:
    """The size as it is written, whatever the facts say of it."""
    if not reader.bound().keys().isdisjoint(v for size in term.sort.shape for v in size.free):
        raise GaveUp("the size of a matrix depends on a bound variable")
    rows, columns = map(reader.scope.bare.read, term.sort.shape)
    return rows, columns


def read(reader: Reader, term: Term) -> Form | Matrix:
    scope, args = reader.scope, term.args

    def square() -> Matrix:
        matrix = reader(args[0])
        fit(matrix.rows, matrix.columns, scope)
        return matrix

    match term.op:
        case "variable":
            atom = MatrixVariable.named(term, *dimensions(reader, term))
            return scope.reduce(lone(atom, scope.bare))
        case "add":
            return added([reader(arg) for arg in args], scope)
        case "multiply":
            return _multiplied([reader(arg) for arg in args], scope)
        case "transpose":
            return reader(args[0]).T
        case "power" if (scalar := reader(args[0]).scalar) is not None:
            return identity(ONE) * power(scalar, reader(args[1]), scope)
        case "power":
            return matrix_power(square(), reader(args[1]), scope)
        case "trace":
            return trace(square(), scope)
        case "determinant":
            return determinant(square(), scope)
        case "entry":
            return entry(reader(args[0]), reader(args[1]), reader(args[2]), scope)
        case "identity":
            return identity(dimensions(reader, term)[0])
        case "zeros":
            return Matrix(*dimensions(reader, term))
        case "grid":
            return from_grid(_rows(reader, term), scope)
        case "blocks":
            return _blocks(_rows(reader, term), scope)
        case "gradient" | "hessian":
            return _gradient(reader, term)
        case "table":
            indices, body = opened(args[0])

            def entries(i: Form, j: Form, inside: Scope) -> Form:
                return reader.under(inside, dict(zip(indices, (i, j), strict=True)))(body)

            return tabulate(*dimensions(reader, term), entries, scope)
    return reader.opaque(term)


def _rows(reader: Reader, term: Term) -> list[list[Any]]:
    cells, width = [reader(arg) for arg in term.args], term.data
    if len(cells) % width:
        raise GaveUp("the rows of a matrix differ in length")
    return [cells[start : start + width] for start in range(0, len(cells), width)]


def _blocks(grid: list[list[Matrix]], scope: Scope) -> Matrix:
    down = embeddings([row[0].rows for row in grid], scope)
    across = embeddings([block.columns for block in grid[0]], scope)
    for left, row in zip(down, grid, strict=True):
        for right, block in zip(across, row, strict=True):
            same_shape([Matrix(left.columns, right.columns), block], scope)
    return assembled(grid, down, across, scope)


def _gradient(reader: Reader, term: Term) -> Matrix:
    moving, variables, body, back = reader.varying(term)
    value, twice, scope = moving(body), term.op == "hessian", reader.scope
    if not variables[0].sort.shape:
        directions = [moving.direction(x) for x in variables]
        firsts = [along(value) for along in directions]
        grid = [[along(first) for along in directions] if twice else [first] for first in firsts]
        return substitute(from_grid(grid, scope), back, scope)
    if twice:
        fit(dimensions(reader, variables[0])[1], ONE, scope)

    def entries(i: Form, j: Form, inside: Scope) -> Form:
        places = [(i, NIL), (j, NIL)] if twice else [(i, j)]
        directions = (moving.direction(variables[0], *place).under(inside) for place in places)
        return reduce(lambda form, along: along(form), directions, value)

    return substitute(tabulate(*dimensions(reader, term), entries, scope), back, scope)
