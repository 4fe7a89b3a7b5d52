"""Gradients in a matrix, by passing a weight back through each operation, and Jacobians."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.methods.differentiation.lifting import entrywise_tidied
from derive.methods.differentiation.names import Names
from derive.methods.differentiation.primitives import NoRule, repeated
from derive.methods.differentiation.products import Algebra, entrywise, plus, times
from derive.methods.differentiation.rules import Pending, Rules, entrywise_slope, shown
from derive.methods.differentiation.trees import SLOT, is_matrix, mapped, split
from derive.render.formula import text
from derive.terms.binding import fresh
from derive.terms.calculus import Gradient, Hessian


class _Matrix(sp.Expr):
    """A gradient that stands in a scalar formula, which is linear in such nodes."""

    is_commutative = True


class MatrixRules(Rules):
    """Differentiation of a scalar in a matrix symbol."""

    def __init__(self, wrt: sp.MatrixSymbol, names: Names, given: Iterable[Boolean]) -> None:
        super().__init__(wrt, names)
        self.algebra = Algebra(given, names)

    def as_matrix(self, expr: sp.Expr) -> sp.MatrixExpr:
        """The matrix that a partly taken derivative stands for."""
        if isinstance(expr, sp.Add):
            return plus(*map(self.as_matrix, expr.args))
        if expr == 0:
            return sp.ZeroMatrix(*self.wrt.shape)
        expr = shown(expr, lambda scalar: _Matrix(Gradient(scalar, self.wrt)))
        inner, scalar = split(expr, lambda factor: factor.has(_Matrix))
        return times(scalar, inner.args[0] if isinstance(inner, _Matrix) else self.as_matrix(inner))

    def tidied(self, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        collected = self.algebra.collected
        return collected(entrywise_tidied(collected(matrix), self.names))

    def _variable(self, expr: sp.Expr) -> sp.Expr:
        return Pending(expr)

    def _sum(self, total: sp.Expr) -> sp.Expr:
        raise NoRule(f"{total} has no matrix notation")

    def _smooth(self, expr: sp.Expr) -> sp.Expr:
        return (
            self._sum(expr) if isinstance(expr, sp.Product | sp.Integral) else super()._smooth(expr)
        )

    def _undefined(self, expr: sp.Expr) -> sp.Expr:
        if isinstance(expr, AppliedUndef) and self.wrt in expr.args:
            return _Matrix(Gradient(expr, self.wrt))
        return super()._undefined(expr)

    def _of_matrix(self, scalar: sp.Expr) -> sp.Expr:
        matrix = scalar.args[0]
        if isinstance(scalar, MatrixElement) and matrix.shape != (1, 1):
            raise NoRule(f"{scalar} has no matrix notation")
        if isinstance(scalar, sp.Determinant):
            self.used.append("∇ det A = det A · A⁻ᵀ")
            inverse = matrix.arg if isinstance(matrix, sp.Inverse) else sp.Inverse(matrix)
            return scalar * _Matrix(self._back(matrix, self.algebra.transposed(inverse)))
        if matrix.is_MatMul and matrix.args == (
            self.algebra.transposed(last := matrix.args[-1]),
            last,
        ):
            self.used.append("∇‖u‖² = 2u")
            return _Matrix(self._back(last, times(sp.Integer(2), last)))
        name = text(self.wrt)
        self.used.append(f"∇ aᵀ{name} = a" if self.wrt.cols == 1 else f"∇ tr(Aᵀ{name}) = A")
        return _Matrix(self._back(matrix, sp.Identity(matrix.rows)))

    def _gradient(self, scalar: sp.Expr) -> sp.MatrixExpr:
        return self.as_matrix(self.whole(scalar))

    def _back(self, matrix: sp.MatrixExpr, weight: sp.MatrixExpr) -> sp.MatrixExpr:
        """The gradient of ``tr(weightᵀ · matrix)``, with the weight held fixed."""
        transposed = self.algebra.transposed
        if not self.varies(matrix):
            return sp.ZeroMatrix(*self.wrt.shape)
        if matrix == self.wrt:
            return weight
        if (meaning := self.names.meaning(matrix)) is not None:
            self.used.append(f"the chain rule through {text(matrix)}")
            return self._back(meaning, weight)
        if isinstance(matrix, sp.MatAdd):
            return plus(*(self._back(term, weight) for term in matrix.args))
        if isinstance(matrix, sp.Transpose):
            return self._back(matrix.arg, transposed(weight))
        if isinstance(matrix, sp.Inverse):
            self.used.append("d(A⁻¹) = −A⁻¹ dA A⁻¹")
            outer = transposed(matrix)
            return self._back(matrix.arg, times(sp.S.NegativeOne, outer, weight, outer))
        if isinstance(matrix, sp.MatPow):
            return self._back(repeated(matrix), weight)
        if isinstance(matrix, sp.MatMul):
            return self._back_through_product(matrix, weight)
        if isinstance(matrix, sp.DiagMatrix) and matrix.args[0].cols == 1:
            diagonal = sp.HadamardProduct(weight, sp.Identity(matrix.rows))
            return self._back(matrix.args[0], times(diagonal, sp.OneMatrix(matrix.rows, 1)))
        pairs = self._entrywise(matrix)
        return plus(*(self._back(part, entrywise(weight, s)) for part, s in pairs))

    def _back_through_product(self, product: sp.MatMul, weight: sp.MatrixExpr) -> sp.MatrixExpr:
        transposed = self.algebra.transposed
        scalar, factors = product.as_coeff_matrices()
        if sum(map(self.varies, product.args)) > 1:
            self.used.append("the product rule")
        terms = []
        for n, factor in enumerate(factors):
            before, after = (
                map(transposed, side[::-1]) for side in (factors[:n], factors[n + 1 :])
            )
            terms.append(self._back(factor, times(scalar, *before, weight, *after)))
        if self.varies(scalar):
            terms.append(
                times(sp.Trace(times(transposed(weight), *factors)), self._gradient(scalar))
            )
        return plus(*terms)

    def _entrywise(self, matrix: sp.MatrixExpr) -> list[tuple[sp.MatrixExpr, sp.MatrixExpr]]:
        """The parts of a matrix that is built entry by entry, each with its slopes."""
        self.used.append("the chain rule, entry by entry")
        if isinstance(matrix, sp.HadamardPower) and not is_matrix(matrix.exp):
            slot = fresh(SLOT, [matrix.exp])
            matrix = mapped(slot, slot**matrix.exp, matrix.base)
        if isinstance(matrix, ElementwiseApplyFunction) and not self.varies(matrix.function):
            return [(matrix.expr, entrywise_slope(matrix, self.names))]
        if isinstance(matrix, sp.HadamardProduct):
            args, ones = matrix.args, sp.OneMatrix(*matrix.shape)
            others = [entrywise(ones, *args[:n], *args[n + 1 :]) for n in range(len(args))]
            return list(zip(args, others, strict=True))
        raise NoRule(f"there is no rule for the derivative of {matrix} in {self.wrt}")

    def jacobian(self, column: sp.MatrixExpr) -> sp.MatrixExpr:
        """The matrix of the derivatives of each entry of ``column`` in each entry of ``wrt``."""
        if not self.varies(column):
            return sp.ZeroMatrix(column.rows, self.wrt.rows)
        if column == self.wrt:
            return sp.Identity(column.rows)
        if isinstance(column, Gradient) and column.wrt == self.wrt:
            return Hessian(column.expr, self.wrt)
        if column.rows == 1:
            return self.algebra.transposed(self._gradient(sp.Trace(column)))
        if (meaning := self.names.meaning(column)) is not None:
            return self.jacobian(meaning)
        if isinstance(column, sp.MatAdd):
            return plus(*map(self.jacobian, column.args))
        if isinstance(column, sp.MatMul):
            return self._jacobian_of_product(column)
        pairs = self._entrywise(column)
        return plus(*(times(sp.DiagMatrix(slope), self.jacobian(part)) for part, slope in pairs))

    def _jacobian_of_product(self, column: sp.MatMul) -> sp.MatrixExpr:
        scalar, factors = column.as_coeff_matrices()
        end = next(n for n, factor in enumerate(factors) if factor.cols == 1) + 1
        if factors[end:]:
            scalar *= sp.Trace(times(*factors[end:]))
        first, *others = factors[:end]
        if not others:
            inner = self.jacobian(first)
        elif not self.varies(first):
            inner = times(first, self.jacobian(times(*others)))
        elif isinstance(first, sp.DiagMatrix):
            inner = self.jacobian(sp.HadamardProduct(first.args[0], times(*others)))
        else:
            raise NoRule(f"the Jacobian of {column} has no matrix notation")
        outer = times(*factors[:end], self.algebra.transposed(self._gradient(scalar)))
        return plus(times(scalar, inner), outer)
