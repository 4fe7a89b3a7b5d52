"""From entries and sums to matrix notation, and back for what acts entry by entry."""

from __future__ import annotations

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.methods.differentiation.names import Names
from derive.methods.differentiation.primitives import NoRule
from derive.methods.differentiation.products import Algebra, entrywise, plus, times
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import (
    SLOT,
    entry,
    is_matrix,
    mapped,
    parts,
    replaced,
    split,
)
from derive.terms.binding import apply, free_variables, fresh, peeled

# An index and how many values it takes. An axis of length 1 has no index.
Axis = tuple[sp.Symbol | None, sp.Expr]
_FLAT: Axis = (None, sp.S.One)
_ENTRYWISE = (ElementwiseApplyFunction, sp.HadamardProduct, sp.HadamardPower)
_transposed = Algebra().transposed


def in_matrix_notation(expr: sp.Expr, names: Names) -> sp.Expr:
    """``expr`` with each sum over the entries of matrices written as a product."""

    def rule(node: sp.Basic) -> sp.Basic | None:
        if isinstance(node, sp.Sum) and names.varies(node):
            return sp.Trace(_sum(node, _FLAT, _FLAT))
        return None

    return replaced(expr, rule)


def _lifted(expr: sp.Expr, row: Axis, column: Axis) -> sp.MatrixExpr:
    """The matrix whose entry at the two indices is ``expr``."""
    down, across = (index in free_variables(expr) for index, _ in (row, column))
    if not down and not across:
        return times(expr, _ones(row, column))
    if not down and row != _FLAT:
        return times(_ones(row, _FLAT), _lifted(expr, _FLAT, column))
    if not across and column != _FLAT:
        return times(_lifted(expr, row, _FLAT), _ones(_FLAT, column))
    if not down:
        return _transposed(_lifted(expr, column, _FLAT))
    if isinstance(expr, MatrixElement):
        return _matrix_of(expr, row, column)
    if isinstance(expr, sp.Add):
        return plus(*(_lifted(term, row, column) for term in expr.args))
    if isinstance(expr, sp.Mul):
        return _product(expr, row, column)
    if isinstance(expr, sp.Sum):
        return _sum(expr, row, column)
    return _mapped(expr, row, column)


def _ones(row: Axis, column: Axis) -> sp.MatrixExpr:
    return sp.Identity(1) if row == column == _FLAT else sp.OneMatrix(row[1], column[1])


def _matrix_of(element: MatrixElement, row: Axis, column: Axis) -> sp.MatrixExpr:
    matrix, *indices = element.args
    wanted = [(index or 0, length) for index, length in (row, column)]
    found = list(zip(indices, matrix.shape, strict=True))
    if wanted not in (found, found[::-1]):
        raise NoRule(f"{element} does not run over its whole matrix")
    return matrix if wanted == found else _transposed(matrix)


def _product(product: sp.Mul, row: Axis, column: Axis) -> sp.MatrixExpr:
    indices = {row[0], column[0]} - {None}
    full, rest = split(product, lambda factor: indices <= free_variables(factor))
    left, rest = split(rest, lambda factor: row[0] in free_variables(factor))
    right, scalar = split(rest, lambda factor: column[0] in free_variables(factor))
    if full == 1:
        return times(scalar, _lifted(left, row, _FLAT), _lifted(right, _FLAT, column))
    middle = entrywise(*(_lifted(factor, row, column) for factor in sp.Mul.make_args(full)))
    return times(scalar, _diagonal(left, row), middle, _diagonal(right, column))


def _diagonal(expr: sp.Expr, axis: Axis) -> sp.MatrixExpr:
    return sp.Identity(axis[1]) if expr == 1 else sp.DiagMatrix(_lifted(expr, axis, _FLAT))


def _sum(total: sp.Sum, row: Axis, column: Axis) -> sp.MatrixExpr:
    body, (index, low, high) = peeled(total)
    if low != 0 or {row[0], column[0]} & free_variables(high):
        raise NoRule(f"{total} does not run over a whole matrix")
    inner = (index, high + 1)
    return plus(*(_contraction(term, row, inner, column) for term in sp.Add.make_args(body)))


def _contraction(term: sp.Expr, row: Axis, inner: Axis, column: Axis) -> sp.MatrixExpr:
    """The sum of ``term`` over the ``inner`` index, as a product of two matrices."""
    left, rest = split(term, lambda factor: row[0] in free_variables(factor))
    if column[0] in free_variables(left):
        raise NoRule(f"{term} has three indices")
    scalar, right = split(rest, lambda f: not {inner[0], column[0]} & free_variables(f))
    if row == column == _FLAT:
        base, power = right.as_base_exp()
        first, *others = (base, base) if power == 2 else sp.Mul.make_args(right)
        if others:
            left, right = first, sp.Mul(*others)
    return times(scalar, _lifted(left, row, inner), _lifted(right, inner, column))


def _mapped(expr: sp.Expr, row: Axis, column: Axis) -> sp.MatrixExpr:
    """A function of one part that carries the indices, applied to each entry of that part."""
    indices, slot = {row[0], column[0]}, fresh(SLOT, [expr])
    bodies = {
        part: body
        for part in parts(expr, (sp.Sum, MatrixElement))
        if isinstance(part, sp.Expr) and part != expr and indices & free_variables(part)
        if not indices & free_variables(body := replaced(expr, {part: slot}.get))
    }
    if not bodies:
        raise NoRule(f"{expr} is not a function of one matrix")
    # The innermost part keeps a function such as log(1 + exp(u)) in one piece.
    part = list(bodies)[-1]
    return mapped(slot, bodies[part], _lifted(part, row, column))


def entrywise_tidied(matrix: sp.MatrixExpr, names: Names) -> sp.MatrixExpr:
    """``matrix`` with each part that acts entry by entry tidied as a scalar would be."""

    def rule(node: sp.Basic) -> sp.Basic | None:
        if not isinstance(node, (*_ENTRYWISE, sp.MatAdd)) or not node.has(*_ENTRYWISE):
            return None
        row, column = ((sp.Dummy(integer=True), n) if n != 1 else _FLAT for n in node.shape)
        if row == column:
            return None
        value = _entry(node, row[0] or sp.S.Zero, column[0] or sp.S.Zero, names)
        try:
            return _lifted(tidy(value, names), row, column)
        except NoRule:  # It now holds two matrices inside one function.
            return None

    return replaced(matrix, rule)


def _entry(matrix: sp.MatrixExpr, row: sp.Expr, column: sp.Expr, names: Names) -> sp.Expr:
    """An entry of ``matrix``, opened up as far as that needs no sum."""

    def of(part: sp.MatrixExpr, i: sp.Expr = row, j: sp.Expr = column) -> sp.Expr:
        return _entry(part, i, j, names)

    if isinstance(matrix, sp.MatAdd | sp.HadamardProduct):
        return (sp.Add if matrix.is_MatAdd else sp.Mul)(*map(of, matrix.args))
    if isinstance(matrix, sp.HadamardPower):
        return sp.Pow(*(of(arg) if is_matrix(arg) else arg for arg in matrix.args))
    if isinstance(matrix, ElementwiseApplyFunction):
        return apply(matrix.function, [of(matrix.expr)])
    if isinstance(matrix, sp.OneMatrix):
        return sp.S.One
    if isinstance(matrix, sp.Transpose):
        return of(matrix.arg, column, row)
    if not isinstance(matrix, sp.MatMul):
        return entry(matrix, row, column)
    scalar, (first, *others) = matrix.as_coeff_matrices()
    if not others:
        return scalar * of(first)
    if isinstance(first, sp.DiagMatrix) and first.args[0].cols == 1:
        return scalar * of(first.args[0], row, sp.S.Zero) * of(times(*others))
    if first.cols == 1:
        return scalar * of(first, row, sp.S.Zero) * of(times(*others), sp.S.Zero, column)
    factors = (entrywise_tidied(factor, names) for factor in (first, *others))
    return scalar * entry(times(*factors), row, column)
