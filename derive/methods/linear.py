"""Solving ``H x = b`` readably, and asking whether ``H`` is positive definite."""

from __future__ import annotations

from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.exceptions import NonInvertibleMatrixError

from derive.derivation import Derivation
from derive.methods.conditions import follows, possible
from derive.methods.differentiation.names import Names
from derive.methods.differentiation.products import Algebra, plus, times
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import cases, is_matrix
from derive.terms.binding import free_variables
from derive.terms.logic import comparison
from derive.terms.matrices import Semidefinite

# Cramer's rule is unreadable beyond this many unknowns.
_MOST_WRITTEN_OUT = 3


def solution(matrix: sp.Expr, target: sp.Expr, names: Names) -> sp.Expr:
    """The ``x`` with ``matrix · x = target``, for scalars too."""
    if isinstance(matrix, sp.MatrixBase) and matrix.rows <= _MOST_WRITTEN_OUT:
        determinant, adjugate = _cramer(matrix)
        determinant, above = tidy(determinant, names), adjugate * target.as_explicit()
        return sp.ImmutableMatrix([solution(determinant, entry, names) for entry in above])
    if isinstance(matrix, sp.MatrixBase) and not free_variables(matrix):
        with suppress(NonInvertibleMatrixError):
            return (matrix.inv() * target).applyfunc(lambda entry: tidy(entry, names))
        matrix = sp.S.Zero
    if isinstance(matrix, sp.Piecewise):
        # There is no solution on a branch where the coefficient is 0.
        *earlier, (last, _) = (branch for branch in matrix.args if branch.expr != 0)
        matrix = cases(*earlier, (last, sp.true))
    if matrix == 0 or getattr(matrix, "is_ZeroMatrix", False):
        raise ValueError("the Hessian is singular, so the quadratic has no single stationary point")
    if not is_matrix(matrix):
        return tidy(target / matrix, names)
    if isinstance(matrix, sp.MatrixBase):
        return times(sp.Inverse(matrix), target)
    scalar, core = _scalar_and_core(matrix)
    inverse = core if core.is_Identity else core.arg if core.is_Inverse else sp.Inverse(core)
    factor, rest = _scalar_and_core(target)
    return Algebra().collected(times(factor / scalar, inverse, rest))


def left_factor(matrix: sp.MatrixExpr, unknown: sp.MatrixExpr) -> sp.MatrixExpr | None:
    """The ``A`` for which ``matrix`` is ``A · unknown`` plus a constant, if it has that form."""
    if matrix == unknown:
        return sp.Identity(unknown.rows)
    if not matrix.has(*unknown.atoms(sp.MatrixSymbol)):
        return sp.ZeroMatrix(matrix.rows, unknown.rows)
    if matrix.is_MatAdd:
        factors = [left_factor(term, unknown) for term in matrix.args]
        return None if None in factors else plus(*factors)
    if matrix.is_MatMul:
        *front, last = matrix.args
        if not sp.Tuple(*front).has(*unknown.atoms(sp.MatrixSymbol)):
            factor = left_factor(last, unknown)
            return None if factor is None else times(*front, factor)
    return None


def _cramer(matrix: sp.MatrixBase) -> tuple[sp.Expr, sp.MatrixBase]:
    """The determinant and the adjugate, with the entries kept whole."""
    general = sp.Matrix(*matrix.shape, lambda *_: sp.Dummy())
    values = dict(zip(general, matrix, strict=True))
    return general.det().xreplace(values), general.adjugate().xreplace(values)


def _scalar_and_core(matrix: sp.MatrixExpr) -> tuple[sp.Expr, sp.MatrixExpr]:
    """``matrix`` as a scalar times a matrix whose longest term has no factor in front."""
    terms = matrix.args if matrix.is_MatAdd else [matrix]
    longest = max(terms, key=lambda term: len(term.as_coeff_mmul()[1].args))
    scalar = longest.as_coeff_mmul()[0]
    scalar = scalar if len(terms) == 1 else scalar.as_coeff_Mul()[0]
    return scalar, Algebra().collected(times(1 / scalar, matrix))


def positive(curvature: sp.Expr) -> Boolean:
    """The fact ``h > 0``, or ``H ≻ 0``."""
    if isinstance(curvature, sp.MatMul | sp.MatAdd):
        scalar, core = _scalar_and_core(curvature)
        curvature = core if scalar.is_positive else curvature
    if is_matrix(curvature):
        return sp.Q.positive_definite(curvature)
    number, core = curvature.as_coeff_Mul()
    return (
        sp.Gt(curvature, 0)
        if core.is_number
        else (sp.Gt if number > 0 else sp.Lt)(core, 0, evaluate=False)
    )


def bend(derivation: Derivation, curvature: sp.Expr) -> int:
    """1 if ``H`` may be positive definite, −1 if it is never above 0, and otherwise 0."""
    flat = Semidefinite(-curvature) if is_matrix(curvature) else comparison(curvature, "<=")
    sign = -1 if follows(derivation, flat) else 1
    return sign if possible(derivation, positive(scaled(sp.S(sign), curvature))) else 0


def scaled(scalar: sp.Expr, value: sp.Expr) -> sp.Expr:
    """The tidy multiple of a scalar or a matrix."""
    if isinstance(value, sp.MatrixBase):
        return (value * scalar).applyfunc(tidy)
    if is_matrix(value):
        return Algebra().collected(times(scalar, value))
    return tidy(Algebra().scalar(scalar * value))
