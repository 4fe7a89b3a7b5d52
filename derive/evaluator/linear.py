"""The meaning of matrix expressions."""

from __future__ import annotations

from functools import reduce
from operator import mul

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.diagonal import DiagMatrix, DiagonalMatrix, DiagonalOf
from sympy.matrices.expressions.hadamard import HadamardPower
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.evaluator.algebra import index
from derive.evaluator.functions import power
from derive.evaluator.matrices import Matrix, as_matrix
from derive.evaluator.scalars import (
    ONE,
    ZERO,
    Extended,
    Misshapen,
    Scalar,
    Undecided,
    by_squaring,
    whole,
)
from derive.evaluator.scope import Scope, Value, remembered, rule


def shape_of(node: sp.MatrixExpr, scope: Scope) -> tuple[int, int]:
    """The shape that a matrix declares, once the work of filling it is paid."""
    rows, columns = map(scope.integer, node.shape)
    if min(rows, columns) < 1:
        raise Undecided("a matrix has no entries")
    scope.spend(rows * columns / 4)
    return rows, columns


def square(node: sp.Basic, scope: Scope) -> Matrix:
    """The value of a matrix, once the work of eliminating it is paid."""
    matrix = scope.matrix(node)
    size = matrix.shape[0]
    plain = not any(isinstance(x, Extended) for x in matrix.entries)
    scope.spend(15 + (size**2 + size**3 / 4 if plain else size**4 / 2))
    return matrix


@rule(sp.MatrixBase)
def _explicit(node: sp.MatrixBase, scope: Scope) -> Matrix:
    shape_of(node, scope)
    return Matrix([list(map(scope.scalar, row)) for row in node.tolist()])


@rule(sp.Identity)
def _identity(node: sp.Identity, scope: Scope) -> Matrix:
    return Matrix.identity(shape_of(node, scope)[0])


@rule(sp.ZeroMatrix, sp.OneMatrix)
def _constant(node: sp.MatrixExpr, scope: Scope) -> Matrix:
    entry = ONE if isinstance(node, sp.OneMatrix) else ZERO
    return Matrix.build(shape_of(node, scope), lambda i, j: entry)


@rule(sp.FunctionMatrix)
def _tabulated(node: sp.FunctionMatrix, scope: Scope) -> Matrix:
    entry = scope.value(node.lamda)
    return Matrix.build(shape_of(node, scope), lambda i, j: entry(scope, index(i), index(j)))


@rule(MatrixElement)
def _element(node: MatrixElement, scope: Scope) -> Scalar:
    parent, *indices = node.args
    matrix = scope.value(parent) if parent.is_symbol else _whole_matrix(parent, scope)
    return matrix[tuple(map(scope.integer, indices))]


@remembered
def _whole_matrix(node: sp.Basic, scope: Scope) -> Matrix:
    return scope.matrix(node)


@rule(sp.MatrixSlice)
def _slice(node: sp.MatrixSlice, scope: Scope) -> Matrix:
    parent = scope.matrix(node.parent)
    rows, columns = (range(*map(scope.integer, part)) for part in (node.rowslice, node.colslice))
    if not rows or not columns:
        raise Undecided("a matrix has no entries")
    return Matrix([[parent[i, j] for j in columns] for i in rows])


@rule(sp.BlockMatrix, sp.BlockDiagMatrix)
def _blocks(node: sp.BlockMatrix, scope: Scope) -> Matrix:
    rows = []
    for band in node.blocks.tolist():
        blocks = list(map(scope.matrix, band))
        if len({block.shape[0] for block in blocks}) > 1:
            raise Misshapen("the blocks in one row differ in height")
        rows += [[x for b in blocks for x in b.rows[i]] for i in range(blocks[0].shape[0])]
    if len(set(map(len, rows))) > 1:
        raise Misshapen("the rows of blocks differ in width")
    return Matrix(rows)


@rule(sp.Transpose, sp.Adjoint, sp.transpose, sp.adjoint)
def _transpose(node: sp.Expr, scope: Scope) -> Matrix:
    return scope.matrix(node.args[0]).transposed()


@rule(sp.Trace)
def _trace(node: sp.Trace, scope: Scope) -> Scalar:
    return scope.matrix(node.arg).trace()


@rule(sp.Determinant)
@remembered
def _determinant(node: sp.Determinant, scope: Scope) -> Scalar:
    return square(node.arg, scope).determinant()


@rule(sp.Inverse)
@remembered
def _inverse(node: sp.Inverse, scope: Scope) -> Matrix:
    return square(node.arg, scope).inverse()


@rule(sp.MatPow)
@remembered
def _power(node: sp.MatPow, scope: Scope) -> Value:
    matrix, exponent = square(node.base, scope), scope.scalar(node.exp)
    size, count = matrix.order("power"), whole(exponent)
    if size == 1:
        return matrix.map(lambda x: power(x, exponent))
    if count is None:
        scope.spend(60 * size**3)
        return matrix.principal_power(exponent)
    if count.bit_length() > 64:
        raise Undecided("an exponent is too large")
    scope.spend(size**3 * count.bit_length())
    if count == 0:
        return Matrix.identity(size)
    return by_squaring(matrix if count > 0 else matrix.inverse(), abs(count))


@rule(sp.HadamardProduct)
def _hadamard_product(node: sp.HadamardProduct, scope: Scope) -> Matrix:
    return reduce(lambda a, b: a.entrywise(mul, b), map(scope.matrix, node.args))


@rule(HadamardPower)
def _hadamard_power(node: HadamardPower, scope: Scope) -> Matrix:
    base, exponent = map(scope.value, node.args)
    if not isinstance(exponent, Matrix):
        return as_matrix(base).map(lambda x: power(x, exponent))
    if not isinstance(base, Matrix):
        return exponent.map(lambda x: power(base, x))
    return base.entrywise(power, exponent)


@rule(ElementwiseApplyFunction)
def _entrywise(node: ElementwiseApplyFunction, scope: Scope) -> Matrix:
    function = scope.value(node.function)
    return scope.matrix(node.expr).map(lambda x: as_matrix(function(scope, x))[0, 0])


@rule(sp.KroneckerProduct)
def _kronecker(node: sp.KroneckerProduct, scope: Scope) -> Matrix:
    def product(a: Matrix, b: Matrix) -> Matrix:
        return Matrix([[x * y for x in top for y in row] for top in a.rows for row in b.rows])

    shape_of(node, scope)
    return reduce(product, map(scope.matrix, node.args))


@rule(DiagMatrix)
def _from_diagonal(node: DiagMatrix, scope: Scope) -> Matrix:
    vector = scope.matrix(node.args[0])
    if 1 not in vector.shape:
        raise Misshapen(f"it makes a diagonal of a {vector.outline} matrix")
    diagonal = vector.entries
    return Matrix.build(shape_of(node, scope), lambda i, j: diagonal[i] if i == j else ZERO)


@rule(DiagonalMatrix)
def _only_diagonal(node: DiagonalMatrix, scope: Scope) -> Matrix:
    matrix = scope.matrix(node.arg)
    return Matrix.build(matrix.shape, lambda i, j: matrix[i, j] if i == j else ZERO)


@rule(DiagonalOf)
def _diagonal(node: DiagonalOf, scope: Scope) -> Matrix:
    matrix = scope.matrix(node.arg)
    return Matrix([[matrix[i, i]] for i in range(min(matrix.shape))])


@rule(sp.DotProduct)
def _dot(node: sp.DotProduct, scope: Scope) -> Scalar:
    a, b = (Matrix([scope.matrix(arg).entries]) for arg in node.args)
    return sum(a.entrywise(mul, b).entries)
