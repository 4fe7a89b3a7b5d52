"""A fact about matrices that SymPy has no predicate for."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean


class Semidefinite(Boolean):
    """``A ⪰ 0``: the matrix is symmetric, and ``vᵀAv ≥ 0`` for every vector ``v``.

    ``Q.positive_definite(A)`` is the strict version, and also includes symmetry.
    """

    def __new__(cls, matrix: sp.MatrixExpr) -> Semidefinite:
        return sp.Basic.__new__(cls, sp.sympify(matrix, strict=True))
