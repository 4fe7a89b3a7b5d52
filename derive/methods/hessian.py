"""Second derivatives, step by step."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Related
from derive.derivation import Derivation, stating
from derive.methods.differentiation import pose
from derive.methods.differentiation.problem import derivative
from derive.methods.differentiation.second import second_derivatives
from derive.methods.gradient import checked
from derive.terms.calculus import Hessian


def hessian(
    expr: object,
    wrt: object,
    *,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
) -> Derivation:
    """Differentiate ``expr`` twice: the steps give the gradient, and then its derivative.

    Args:
        expr: A scalar or a 1×1 matrix.
        wrt: A symbol or an entry ``w[k]``, for the second derivative in it; a list of these or a
            column ``MatrixSymbol``, for the matrix; an ``IndexedBase``, for the general entry
            ``∂²/∂w[k]∂w[l]``.
        given: Hypotheses, as for ``gradient``.
        where: Names that ``expr`` uses, as for ``gradient``.
    """
    problem, runs, result = second_derivatives(pose(expr, wrt, given, where))
    formula = problem.names.unfold(problem.expr)
    if problem.several:
        subject = Hessian(formula, problem.wrt)
    else:
        # For a whole array, the last run has the two general entries that were chosen.
        start = runs[-1][0][0]
        variables = start.variables if problem.general else problem.wrt * 2
        subject = derivative(formula, *variables)
    return stating(checked(problem, runs), Related(subject), problem.plain(result))
