"""An equation for a large gradient or Hessian, at a few entries. Each costs one evaluation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.evaluator.derivatives import Entry
from derive.terms.calculus import Gradient, Hessian
from derive.terms.claim import Claim

MANY_ENTRIES = 40


def single_entries(claim: Claim) -> Iterator[tuple[str, Claim]]:
    """Claims that follow from this one, each with the words that say where."""
    sides = [_as_gradient(side) for side in (claim.lhs, claim.rhs)]
    derived = [isinstance(side, Gradient | Hessian) for side in sides]
    if claim.relation != "==" or not any(derived) or not all(side.is_Matrix for side in sides):
        return
    rows, columns = shape = sides[derived.index(True)].shape
    large = sp.S(rows * columns).is_Integer and rows * columns > MANY_ENTRIES
    if not large or any(side.shape != shape for side in sides):
        return
    for i, j in dict.fromkeys([(rows - 1, 0), (0, 0), (rows // 2, columns - 1)]):
        lhs, rhs = (
            sp.Expr.__new__(Entry if alone else MatrixElement, side, *sp.Tuple(i, j))
            for alone, side in zip(derived, sides, strict=True)
        )
        yield f", in entry [{i}, {j}]", replace(claim, lhs=lhs, rhs=rhs)


def _as_gradient(side: sp.Basic) -> sp.Basic:
    if isinstance(side, sp.Derivative) and side.derivative_count == 1:
        (wrt,) = side.variables
        return Gradient(side.expr, wrt) if isinstance(wrt, sp.MatrixSymbol) else side
    return side
