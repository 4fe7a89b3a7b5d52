"""Roots that have no closed form, held in a ball across which their equation changes sign."""

from __future__ import annotations

import sympy as sp
from flint import arb

from derive.evaluator.derivatives import series_cost
from derive.evaluator.scalars import Scalar, sign
from derive.evaluator.scope import Scope
from derive.evaluator.series import Infinitesimal


class Root(arb):
    """A ball that stands for a solution of ``equation``, if ``is_solved`` finds one in it."""

    equation: sp.Eq


def is_solved(equation: sp.Basic, scope: Scope) -> bool:
    """Whether the point's only ``Root`` holds a solution, by the intermediate value theorem."""
    roots = [(variable, x) for variable, x in scope.values.items() if isinstance(x, Root)]
    if len(roots) != 1 or roots[0][1].equation != equation:
        return False
    ((variable, ball),) = roots

    def gap(at: Scalar) -> Scalar:
        inner = scope.binding({variable: at}, series_cost(2))
        return inner.scalar(equation.lhs) - inner.scalar(equation.rhs)

    # A function that has a series all over the ball is continuous there.
    step = Infinitesimal()
    step.taylor(gap(step.near(ball, 2)), 2)
    return not step.singular and sign(gap(ball.lower())) * sign(gap(ball.upper())) < 0
