"""What the rules need to know about single functions, powers and factors."""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef, ArgumentIndexError

from derive.terms.binding import substitute
from derive.translation.table import FUNCTIONS

_LONGEST_POWER = 32


class NoRule(ValueError):
    """The formula holds something that cannot be differentiated."""


def repeated(power: sp.MatPow) -> sp.MatrixExpr:
    """A whole power of a matrix, as a product."""
    base, exponent = power.args
    if not exponent.is_Integer or not 0 < abs(exponent) <= _LONGEST_POWER:
        raise NoRule(
            f"{power} can be differentiated only for a whole exponent up to {_LONGEST_POWER}"
        )
    return sp.MatMul(*[base if exponent > 0 else sp.Inverse(base)] * abs(exponent))


def table_slope(call: sp.Function, position: int) -> sp.Expr:
    """The derivative of a named function in one of its arguments: the prover's, or SymPy's."""
    if call.func in FUNCTIONS and len(call.args) == 1:
        return FUNCTIONS[call.func].derivative(*call.args)
    if isinstance(call, sp.floor | sp.ceiling):
        return sp.S.Zero
    try:
        slope = call.fdiff(position + 1)
    except ArgumentIndexError:
        slope = None
    if slope is None or slope.has(sp.Derivative, sp.DiracDelta):
        raise NoRule(f"there is no rule for the derivative of {call.func.__name__}")
    return slope


def partial_of(expr: sp.Expr) -> tuple[type | None, list[sp.Expr], tuple[sp.Expr, ...]]:
    """An undefined function, how often it is differentiated in each slot, and where."""
    if isinstance(expr, sp.Subs):
        call, counts, point = partial_of(expr.expr)
        values = dict(zip(expr.variables, expr.point, strict=True))
        return call, counts, tuple(substitute(arg, values) for arg in point)
    inner, orders = (expr.expr, expr.variable_count) if expr.is_Derivative else (expr, ())
    if not isinstance(inner, AppliedUndef):
        return None, [], ()
    return inner.func, [sum(n for v, n in orders if v == arg) for arg in inner.args], inner.args


def cannot_vanish(factor: sp.Expr) -> bool:
    """Whether ``factor`` is not 0 wherever its derivative is sure to exist."""
    exponent = factor.as_base_exp()[1]
    return bool(
        isinstance(factor, sp.exp) or factor.is_nonzero or not exponent.is_Integer or exponent < 0
    )
