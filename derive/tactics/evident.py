"""Signs that the way an expression is written makes plain, and that expanding it would hide."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

import sympy as sp

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONZERO, POS, ZERO, plus, times
from derive.core.algebra.forms import Form
from derive.core.algebra.leaves import fresh_index
from derive.core.algebra.matrices import Matrix, trace
from derive.core.algebra.reading import Reader
from derive.core.algebra.scope import Scope
from derive.terms.binding import DERIVATIVES, peeled


def with_squares(scope: Scope, sides: Iterable[sp.Basic]) -> Scope:
    """The scope, knowing the sign of each square, sum of squares or ``BᵀB`` in the sides."""
    parts: dict[sp.Basic, None] = {}

    def visit(expr: sp.Basic) -> None:
        guarded = isinstance(expr, (*DERIVATIVES, sp.Piecewise, sp.Limit, sp.Subs))
        if isinstance(expr, sp.Expr) and not guarded and expr not in parts:
            for arg in () if hasattr(expr, "bound_symbols") else expr.args:
                visit(arg)
            parts[expr] = None

    for side in sides:
        visit(side)
    return reduce(_with_sign, parts, scope)


def _with_sign(scope: Scope, expr: sp.Expr) -> Scope:
    if isinstance(expr, sp.MatMul) and (signs := _definite(expr, Reader(scope, {}))) != ANY:
        matrix = scope.read(expr)
        if matrix.scalar is None and matrix:
            scope = scope.having(definite_facts=(*scope.definite_facts, (matrix, signs)))
        return (
            scope.assuming(trace(matrix, scope), signs) if matrix.rows == matrix.columns else scope
        )
    if isinstance(expr, sp.Sum) or (expr.is_Pow and expr.base.is_Add and expr.exp.is_even):
        form = scope.read(expr)
        return (
            scope.assuming(form, _sign(expr, Reader(scope, {})))
            if isinstance(form, Form)
            else scope
        )
    return scope


def sign_by_parts(expr: sp.Expr, reader: Reader) -> int:
    """The signs that a sum or a product can have, going by those of its parts."""
    return reduce(plus if expr.is_Add else times, (_sign(arg, reader) for arg in expr.args))


def _sign(expr: sp.Basic, reader: Reader) -> int:
    scope = reader.scope
    signs = scope.sign(reader.scalar(expr))
    if signs in (POS, NEG, ZERO):
        return signs
    if expr.is_Add or expr.is_Mul:
        found = sign_by_parts(expr, reader)
    elif expr.is_Pow:
        base = _sign(expr.base, reader)
        found = base & ZERO | POS if expr.exp.is_even or not base & NEG else ANY
    elif isinstance(expr, sp.Sum) and not any(end.is_infinite for end in expr.limits[-1]):
        body, (index, *ends) = peeled(expr)
        low, high = map(reader.scalar, ends)
        limit = fresh_index(), low, high
        found = _sign(body, reader.under(scope.within([limit]), {index: limit[0].form}))
        found |= ZERO if found & NONZERO == NONZERO or not scope.shows(high - low, NONNEG) else 0
    else:
        found = ANY
    return signs & found or ANY


def _definite(expr: sp.MatMul, reader: Reader) -> int:
    """A product that reads the same transposed is as definite as its middle."""
    parts = [reader(arg) for arg in expr.args]
    matrices = [part for part in parts if isinstance(part, Matrix)]
    scale = reduce(times, (reader.scope.sign(p) for p in parts if isinstance(p, Form)), POS)
    for cut in range(1, len(matrices)):
        for width in (0, 1):
            sides = matrices[:cut], matrices[cut + width :]
            if not sides[1]:
                continue
            left, right = (reduce(lambda a, b: a.dot(b, reader.scope), side) for side in sides)
            middle = reader.scope.definite(matrices[cut]) if width else POS
            if left == right.T and middle != ANY:
                return times(scale, middle | ZERO)
    return ANY
