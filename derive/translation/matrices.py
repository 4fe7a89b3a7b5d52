"""From SymPy's matrix expressions to terms. What is defined entry by entry becomes a table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.budget import Refused
from derive.core.notation import call
from derive.core.sorts import INTEGER
from derive.core.terms import ONE, ZERO, Term, function, node
from derive.terms.binding import MatrixSubs
from derive.terms.calculus import Gradient, Hessian
from derive.translation.formulas import Translator, partial_derivative, translates

_OF_ONE_MATRIX = {
    sp.Transpose: "transpose",
    sp.Adjoint: "transpose",
    sp.Trace: "trace",
    sp.Determinant: "determinant",
}


def matrix(translate: Translator, expr: sp.Basic) -> Term:
    """The term for an expression that must be a matrix. A number is a 1×1 one."""
    term = translate(expr)
    return term if term.sort.shape else node("grid", translate.number(expr), data=1)


def _size(translate: Translator, expr: sp.MatrixExpr) -> list[Term]:
    return [translate.number(sp.sympify(length, strict=True)) for length in expr.shape]


def _table(translate: Translator, expr: sp.MatrixExpr, entry: Callable[..., Term]) -> Term:
    """The matrix of the same size with these entries. The one index of a single row is 0."""
    size = _size(translate, expr)

    def entries(*indices: Term) -> Term:
        return entry(*(ZERO if n is ONE else i for i, n in zip(indices, size, strict=True)))

    return node("table", function(entries, INTEGER, INTEGER), *size)


def _alike(translate: Translator, expr: sp.MatrixExpr) -> list[Term]:
    """The arguments of an operation that pairs entries."""
    if len({arg.shape for arg in expr.args if arg.is_Matrix}) > 1:
        raise Refused("the shapes of two matrices are not known to fit")
    return [matrix(translate, a) if a.is_Matrix else translate.number(a) for a in expr.args]


def _at(part: Term, i: Term, j: Term) -> Term:
    return node("entry", part, i, j) if part.sort.shape else part


@translates(*_OF_ONE_MATRIX)
def _of_one_matrix(translate: Translator, expr: Any) -> Term:
    return node(_OF_ONE_MATRIX[type(expr)], matrix(translate, expr.arg))


@translates(sp.MatAdd)
def _sum(translate: Translator, expr: sp.MatAdd) -> Term:
    return node("add", *(matrix(translate, arg) for arg in expr.args))


@translates(sp.MatMul)
def _product(translate: Translator, expr: sp.MatMul) -> Term:
    return node("multiply", *map(translate, expr.args))


@translates(sp.MatPow)
def _power(translate: Translator, expr: sp.MatPow) -> Term:
    return matrix(translate, expr.base) ** translate.number(expr.exp)


@translates(MatrixElement)
def _element(translate: Translator, expr: MatrixElement) -> Term:
    return node("entry", matrix(translate, expr.parent), *map(translate.number, expr.args[1:]))


@translates(sp.Identity)
def _identity(translate: Translator, expr: sp.Identity) -> Term:
    return node("identity", _size(translate, expr)[0])


@translates(sp.ZeroMatrix)
def _zeros(translate: Translator, expr: sp.ZeroMatrix) -> Term:
    return node("zeros", *_size(translate, expr))


@translates(sp.OneMatrix)
def _ones(translate: Translator, expr: sp.OneMatrix) -> Term:
    return _table(translate, expr, lambda i, j: ONE)


@translates(sp.MatrixBase)
def _grid(translate: Translator, expr: sp.MatrixBase) -> Term:
    if not all(expr.shape):
        raise Refused("a matrix has no entries")
    return node("grid", *map(translate.number, expr), data=expr.cols)


@translates(sp.BlockMatrix)
def _blocks(translate: Translator, expr: sp.BlockMatrix) -> Term:
    return node("blocks", *(matrix(translate, b) for b in expr.blocks), data=expr.blocks.cols)


@translates(MatrixSubs)
def _subs(translate: Translator, expr: MatrixSubs) -> Term:
    return translate(expr.args[0])


@translates(Gradient, Hessian)
def _gradient(translate: Translator, expr: Gradient | Hessian) -> Term:
    body, twice = translate.number(expr.expr), isinstance(expr, Hessian)
    listed = list(expr.wrt) if isinstance(expr.wrt, sp.Tuple) else [expr.wrt]
    if any(wrt.is_Matrix for wrt in listed) and isinstance(expr.wrt, sp.Tuple):
        raise Refused("a gradient is in one matrix, or in several numbers")
    if all(isinstance(wrt, sp.Symbol | sp.MatrixSymbol) for wrt in listed):
        over = translate.bind(listed, body)
        return node("hessian" if twice else "gradient", over, *map(translate, listed))
    cells = [partial_derivative(translate, body, wrt, ONE) for wrt in listed]
    if twice:
        cells = [partial_derivative(translate, c, wrt, ONE) for c in cells for wrt in listed]
    return node("grid", *cells, data=len(listed) if twice else 1)


@translates(ElementwiseApplyFunction)
def _mapped(translate: Translator, expr: ElementwiseApplyFunction) -> Term:
    mapping = translate.bind(expr.function.variables, translate.number(expr.function.expr))
    source = matrix(translate, expr.expr)
    return _table(translate, expr, lambda i, j: mapping(_at(source, i, j)))


@translates(sp.FunctionMatrix)
def _function_matrix(translate: Translator, expr: sp.FunctionMatrix) -> Term:
    body = translate.number(expr.lamda.expr)
    return _table(translate, expr, translate.bind(expr.lamda.variables, body, [INTEGER] * 2))


@translates(sp.HadamardProduct, sp.HadamardPower)
def _hadamard(translate: Translator, expr: sp.MatrixExpr) -> Term:
    op, parts = (
        "power" if isinstance(expr, sp.HadamardPower) else "multiply",
        _alike(translate, expr),
    )
    return _table(translate, expr, lambda i, j: node(op, *(_at(part, i, j) for part in parts)))


@translates(sp.DiagMatrix)
def _from_vector(translate: Translator, expr: sp.DiagMatrix) -> Term:
    vector = matrix(translate, expr.args[0])
    column = vector if vector.sort.shape[1] is ONE else node("transpose", vector)
    if column.sort.shape[1] is not ONE:
        raise Refused(f"{expr.args[0]} is not a vector")
    return _table(translate, expr, lambda i, j: call("delta", i, j) * _at(column, i, ZERO))


@translates(sp.DiagonalMatrix, sp.DiagonalOf)
def _diagonal(translate: Translator, expr: sp.MatrixExpr) -> Term:
    if expr.args[0].rows != expr.args[0].cols:
        raise Refused(f"{expr.args[0]} is not known to be square")
    source = matrix(translate, expr.args[0])
    if isinstance(expr, sp.DiagonalOf):
        return _table(translate, expr, lambda i, j: _at(source, i, i))
    return _table(translate, expr, lambda i, j: call("delta", i, j) * _at(source, i, i))


@translates(sp.MatrixSlice)
def _slice(translate: Translator, expr: sp.MatrixSlice) -> Term:
    source = matrix(translate, expr.parent)
    (top, _, down), (left, _, across) = (map(translate.number, s) for s in expr.args[1:])
    return _table(translate, expr, lambda i, j: _at(source, top + i * down, left + j * across))
