"""Remove from a formula the calculus that floats cannot do."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.logic.boolalg import Boolean

import derive
from derive.methods.closed import closed_form
from derive.terms.binding import DERIVATIVES, MatrixSubs, mentions, rebuild, substitute
from derive.terms.calculus import Gradient, Hessian
from numeric.codegen.contraction import masked


def evaluated(expr: sp.Basic, given: Sequence[Boolean]) -> sp.Basic:
    """``expr`` with derivatives derived, and integrals, limits and series in closed form."""
    if not mentions(expr, (*DERIVATIVES, ExprWithLimits, sp.Limit, sp.Subs)):
        return expr
    if isinstance(expr, MatrixSubs):
        return evaluated(expr.args[0], given)
    if isinstance(expr, sp.Subs):
        return substitute(
            evaluated(expr.expr, given), dict(zip(expr.variables, expr.point, strict=True))
        )
    if isinstance(expr, Gradient | Hessian):
        method = derive.gradient if isinstance(expr, Gradient) else derive.hessian
        wrt = list(expr.wrt) if isinstance(expr.wrt, sp.Tuple) else expr.wrt
        return result_of(method(evaluated(expr.expr, given), wrt, given=given))
    if isinstance(expr, sp.Derivative):
        result = evaluated(expr.expr, given)
        for variable, count in expr.variable_count:
            if not count.is_Integer:
                raise ValueError(f"the order of a derivative must be a number: got {count}")
            for _ in range(count):
                result = result_of(derive.gradient(result, variable, given=given))
        return result
    expr = rebuild(expr, [evaluated(arg, given) for arg in expr.args])
    endless = isinstance(expr, sp.Sum | sp.Product) and sp.Tuple(*expr.limits).has(sp.oo, -sp.oo)
    if endless or isinstance(expr, sp.Integral | sp.Limit):
        # The kernel works the value out itself, and says where that converges.
        derivation, value, _ = closed_form(derive.chain(expr, given=given), expr)
        return masked(value, sp.And(*derivation.requires), sp.nan)
    return expr


def result_of(derivation: derive.Derivation) -> sp.Basic:
    """The result of a derivation, unless a step is false or the steps do not lead to it."""
    if "_stated" not in vars(derivation):
        # It is from a version 1 pickle of a function, which has no conclusion and must still open.
        return derivation.result
    failure = derivation.first_failure
    if failure is not None and all(failure is not step for step in derivation.steps):
        raise ValueError(
            f"the derivation does not establish its result, so it has no code:\n{failure}"
        )
    if derivation.status is derive.Status.REFUTED:
        raise ValueError(
            f"the derivation has a refuted step, so its result has no code:\n{failure}"
        )
    return derivation.result
