"""Gradients and Hessians as matrix expressions, and the order of an approximation."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import TypeAlias

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

Variables: TypeAlias = sp.Basic | Sequence[sp.Basic]
# The functions that pass from one smooth branch to another.
KINKS = (sp.Abs, sp.sign, sp.Max, sp.Min, sp.Heaviside, sp.Piecewise)


def as_tuple(variables: Variables) -> sp.Tuple:
    """One variable or value, or several."""
    several = isinstance(variables, list | tuple | sp.Tuple | sp.MatrixBase)
    parts = list(variables) if several else [variables]
    if not all(isinstance(part, sp.Basic | Real) for part in parts):
        raise TypeError(f"expected SymPy symbols or values, one or a list: got {variables!r}")
    return sp.Tuple(*parts)


class _MatrixDerivative(sp.MatrixExpr):
    """An unevaluated derivative of a scalar, in a matrix symbol or in several scalars."""

    def __new__(cls, expr: sp.Expr, wrt: Variables) -> _MatrixDerivative:
        variable = wrt if isinstance(wrt, sp.MatrixSymbol) else as_tuple(wrt)
        return sp.Basic.__new__(cls, sp.sympify(expr, strict=True), variable)

    @property
    def expr(self) -> sp.Expr:
        return self.args[0]

    @property
    def wrt(self) -> sp.MatrixSymbol | sp.Tuple:
        return self.args[1]

    @property
    def _wrt_shape(self) -> tuple[sp.Expr, sp.Expr]:
        if isinstance(self.wrt, sp.MatrixSymbol):
            return self.wrt.shape
        return sp.Integer(len(self.wrt)), sp.S.One

    def _entry(self, i: sp.Expr, j: sp.Expr, **hints: object) -> sp.Expr:
        return MatrixElement(self, i, j)

    def doit(self, **hints: object) -> _MatrixDerivative:
        """Stay unevaluated: SymPy's matrix derivatives cannot be trusted."""
        return self


class Gradient(_MatrixDerivative):
    """``∇ expr``, in the shape of the matrix ``wrt``, or a column for several scalars."""

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self._wrt_shape


class Hessian(_MatrixDerivative):
    """``∇² expr``, in a column vector or in several scalars."""

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        rows, columns = self._wrt_shape
        if columns != 1:
            raise ValueError(f"a Hessian needs a column vector, and {self.wrt} is {rows}×{columns}")
        return rows, rows


class LittleO(sp.Expr):
    """The order ``o(‖x − at‖ⁿ)`` of an approximation, as the variables ``x`` tend to ``at``.

    ``LittleO(h, 2)`` is ``o(h²)`` as ``h → 0``. The variables are one symbol, several, or one
    matrix symbol.
    """

    is_commutative = True

    def __new__(cls, variables: Variables, power: int | sp.Expr, at: Variables = 0) -> LittleO:
        listed, point = as_tuple(variables), as_tuple(at)
        if len(point) == 1:
            point = sp.Tuple(*[point[0]] * len(listed))
        if len(point) != len(listed):
            raise ValueError(f"at has {len(point)} coordinates for {len(listed)} variables")
        return sp.Expr.__new__(cls, listed, sp.sympify(power, strict=True), point)

    @property
    def variables(self) -> sp.Tuple:
        return self.args[0]

    @property
    def power(self) -> sp.Expr:
        return self.args[1]

    @property
    def at(self) -> sp.Tuple:
        return self.args[2]

    @property
    def point(self) -> dict[sp.Basic, sp.Basic]:
        """What each variable tends to."""
        return {
            x: sp.ZeroMatrix(*x.shape) if x.is_Matrix and a == 0 else a
            for x, a in zip(self.variables, self.at, strict=True)
        }
