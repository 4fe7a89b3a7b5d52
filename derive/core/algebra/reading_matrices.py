"""From a SymPy matrix expression to its normal form."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.algebra.blocks import assembled, embeddings
from derive.core.algebra.change import substitute
from derive.core.algebra.factors import MatrixVariable, tabulate
from derive.core.algebra.forms import NIL, ONE, Form, product
from derive.core.algebra.inverses import determinant, from_grid, matrix_power
from derive.core.algebra.kinks import delta
from derive.core.algebra.leaves import Variable
from derive.core.algebra.matrices import Matrix, chained, entry, identity, lone, trace
from derive.core.algebra.powers import power
from derive.core.budget import GaveUp
from derive.terms.binding import MatrixSubs, differentiated
from derive.terms.calculus import Gradient, Hessian

if TYPE_CHECKING:
    from derive.core.algebra.reading import Reader
    from derive.core.algebra.scope import Scope


def as_matrix(value: Form | Matrix) -> Matrix:
    return value if isinstance(value, Matrix) else identity(ONE) * value


def fit(a: Form, b: Form, scope: Scope) -> None:
    if a != b and scope.reduce(a - b):
        raise GaveUp("the shapes of two matrices are not known to fit")


def same_shape(matrices: Sequence[Matrix], scope: Scope) -> None:
    for other in matrices[1:]:
        fit(matrices[0].rows, other.rows, scope)
        fit(matrices[0].columns, other.columns, scope)


def combine(parts: Sequence[Form | Matrix], adding: bool, scope: Scope) -> Matrix:
    """The sum or the product of matrices and scalars."""
    if adding:
        terms = [as_matrix(part) for part in parts]
        same_shape(terms, scope)
        return reduce(Matrix.__add__, terms)
    values = [
        part if isinstance(part, Form) or part.scalar is None else part.scalar for part in parts
    ]
    matrices = [value for value in values if isinstance(value, Matrix)] or [identity(ONE)]
    for left, right in pairwise(matrices):
        fit(left.columns, right.rows, scope)
    return chained(matrices, scope) * product(v for v in values if isinstance(v, Form))


def dimensions(reader: Reader, expr: sp.MatrixExpr) -> tuple[Form, Form]:
    """The size as it is written, whatever the facts say of it."""
    rows, columns = (reader.under(reader.scope.bare, {}).scalar(n) for n in sp.Tuple(*expr.shape))
    if any(isinstance(a, Variable) and a.data.serial for a in rows.inner | columns.inner):
        raise GaveUp("the size of a matrix depends on a bound variable")
    return rows, columns


def read(reader: Reader, expr: Any) -> Form | Matrix:
    scope = reader.scope

    def matrix(part: sp.Basic, square: bool = False) -> Matrix:
        value = as_matrix(reader(part))
        if square:
            fit(value.rows, value.columns, scope)
        return value

    match expr:
        case sp.MatrixSymbol():
            return scope.reduce(
                lone(MatrixVariable.named(expr, *dimensions(reader, expr)), scope.bare)
            )
        case sp.MatAdd() | sp.MatMul():
            return combine([reader(arg) for arg in expr.args], isinstance(expr, sp.MatAdd), scope)
        case sp.Transpose() | sp.Adjoint():
            return matrix(expr.arg).T
        case sp.MatPow():
            if (scalar := matrix(expr.base).scalar) is not None:
                return as_matrix(power(scalar, reader.scalar(expr.exp), scope))
            return matrix_power(matrix(expr.base, square=True), reader.scalar(expr.exp), scope)
        case sp.Trace():
            return trace(matrix(expr.arg, square=True), scope)
        case sp.Determinant():
            return determinant(matrix(expr.arg, square=True), scope)
        case MatrixElement():
            return entry(matrix(expr.parent), reader.scalar(expr.i), reader.scalar(expr.j), scope)
        case sp.Identity():
            return identity(dimensions(reader, expr)[0])
        case sp.ZeroMatrix():
            return Matrix(*dimensions(reader, expr))
        case sp.BlockMatrix():
            return _blocks(reader, expr)
        case sp.MatrixBase() if all(expr.shape):
            return from_grid([[reader.scalar(c) for c in row] for row in expr.tolist()], scope)
        case MatrixSubs():
            return reader(expr.args[0])
        case Gradient() | Hessian():
            return _gradient(reader, expr)
    parts = [matrix(arg) for arg in expr.args if isinstance(arg, sp.MatrixExpr)]
    if isinstance(expr, sp.HadamardProduct | sp.HadamardPower):
        same_shape(parts, scope)

    def entries(i: Form, j: Form, inside: Scope) -> Form:
        return _entry(reader.under(inside, {}), expr, parts, i, j)

    return tabulate(*dimensions(reader, expr), entries, scope)


def _entry(reader: Reader, expr: Any, parts: list[Matrix], i: Form, j: Form) -> Form:
    """One entry of a matrix that is defined entry by entry."""
    scope = reader.scope

    def applied(function: sp.Lambda, *args: Form) -> Form:
        return reader.under(scope, dict(zip(function.variables, args, strict=True))).scalar(
            function.expr
        )

    match expr:
        case sp.OneMatrix():
            return ONE
        case ElementwiseApplyFunction():
            return applied(expr.function, entry(parts[0], i, j, scope))
        case sp.FunctionMatrix():
            return applied(expr.lamda, i, j)
        case sp.HadamardProduct():
            return product(entry(part, i, j, scope) for part in parts)
        case sp.HadamardPower():
            values = (reader(arg) for arg in expr.args)
            base, exponent = (v if isinstance(v, Form) else entry(v, i, j, scope) for v in values)
            return power(base, exponent, scope)
        case sp.DiagMatrix():
            vector = parts[0] if parts[0].columns == ONE else parts[0].T
            return delta(i - j, scope) * entry(vector, i, NIL, scope)
        case sp.DiagonalMatrix() | sp.DiagonalOf():
            fit(parts[0].rows, parts[0].columns, scope)
            on = delta(i - j, scope) if isinstance(expr, sp.DiagonalMatrix) else ONE
            return on * entry(parts[0], i, i, scope)
        case sp.MatrixSlice():
            slices = zip((i, j), (expr.rowslice, expr.colslice), strict=True)
            row, column = (reader.scalar(s[0]) + k * reader.scalar(s[2]) for k, s in slices)
            return entry(parts[0], row, column, scope)
    raise GaveUp(f"the kernel has no rule for {type(expr).__name__}")


def _blocks(reader: Reader, expr: sp.BlockMatrix) -> Matrix:
    scope = reader.scope
    grid = [[as_matrix(reader(block)) for block in row] for row in expr.blocks.tolist()]
    down = embeddings([row[0].rows for row in grid], scope)
    across = embeddings([block.columns for block in grid[0]], scope)
    for left, row in zip(down, grid, strict=True):
        for right, block in zip(across, row, strict=True):
            same_shape([Matrix(left.columns, right.columns), block], scope)
    return assembled(grid, down, across, scope)


def derivative(reader: Reader, expr: sp.Derivative) -> Matrix:
    """A derivative in a matrix, where only one layout makes sense: of a scalar, once or twice."""
    [(wrt, count), *others] = expr.variable_count
    if others or count not in (1, 2) or not isinstance(wrt, sp.MatrixSymbol):
        raise GaveUp("a mixed or high derivative in a matrix has no agreed layout")
    return _gradient(reader, (Gradient if count == 1 else Hessian)(expr.expr, wrt))


def _gradient(reader: Reader, expr: Gradient | Hessian) -> Matrix:
    moving, back = reader.varying(differentiated(expr))
    value, twice = moving.scalar(expr.expr), isinstance(expr, Hessian)
    if isinstance(expr.wrt, sp.Tuple):
        directions = [moving.direction(wrt) for wrt in expr.wrt]
        firsts = [along(value) for along in directions]
        grid = [[along(first) for along in directions] if twice else [first] for first in firsts]
        return substitute(from_grid(grid, reader.scope), back, reader.scope)

    def entries(i: Form, j: Form, inside: Scope) -> Form:
        places = [(i, NIL), (j, NIL)] if twice else [(i, j)]
        directions = (moving.direction(expr.wrt, *place).under(inside) for place in places)
        return reduce(lambda form, along: along(form), directions, value)

    return substitute(
        tabulate(*dimensions(reader, expr), entries, reader.scope), back, reader.scope
    )
