"""Solving ``H x = b`` readably, and asking whether ``H`` is positive definite."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.methods.differentiation.names import Names
from derive.methods.differentiation.products import Algebra, times
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import is_matrix
from derive.search.check import check
from derive.verdict import Status

# Cramer's rule is unreadable beyond this many unknowns.
_MOST_WRITTEN_OUT = 3


def solution(matrix: sp.Expr, target: sp.Expr, names: Names) -> sp.Expr:
    """The ``x`` with ``matrix · x = target``, for scalars too."""
    if isinstance(matrix, sp.MatrixBase) and matrix.rows <= _MOST_WRITTEN_OUT:
        general = sp.Matrix(*matrix.shape, lambda *_: sp.Dummy())
        values = dict(zip(general, matrix, strict=True))
        determinant = tidy(general.det().xreplace(values), names)
        above = general.adjugate().xreplace(values) * target.as_explicit()
        return sp.ImmutableMatrix([solution(determinant, entry, names) for entry in above])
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


def _scalar_and_core(matrix: sp.MatrixExpr) -> tuple[sp.Expr, sp.MatrixExpr]:
    """``matrix`` as a scalar times a matrix whose longest term has no factor in front."""
    terms = matrix.args if matrix.is_MatAdd else [matrix]
    longest = max(terms, key=lambda term: len(term.as_coeff_mmul()[1].args))
    scalar = longest.as_coeff_mmul()[0]
    scalar = scalar if len(terms) == 1 else scalar.as_coeff_Mul()[0]
    return scalar, Algebra().collected(times(1 / scalar, matrix))


def positive(curvature: sp.Expr) -> Boolean:
    """The fact ``h > 0``, or ``H ≻ 0``."""
    if is_matrix(curvature):
        return sp.Q.positive_definite(curvature)
    return sp.Gt(curvature, 0, evaluate=False)


def follows(derivation: Derivation, fact: Boolean) -> bool:
    """Whether the checker proves a comparison from what ``derivation`` assumes."""
    if not fact.is_Relational:
        return fact in derivation.given
    facts = [derivation.unfold(known) for known in (*derivation.given, *derivation.requires)]
    plain = derivation.unfold(fact)
    return check(plain.lhs, plain.rhs, plain.rel_op, given=facts).status is Status.PROVED


def assuming(derivation: Derivation, *facts: Boolean) -> Derivation:
    """``derivation`` with those of ``facts`` among its conditions that do not follow already."""
    for fact in facts:
        if fact != sp.true and not follows(derivation, fact):
            derivation = derivation.require(derivation.unfold(fact))
    return derivation
