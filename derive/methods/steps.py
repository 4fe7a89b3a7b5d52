"""The steps of gradient descent and of Newton's method, from the models that they minimise."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Related, Statement
from derive.derivation import Derivation, by_method, stating
from derive.methods.conditions import assuming
from derive.methods.differentiation import Problem, pose
from derive.methods.differentiation.problem import derivative
from derive.methods.differentiation.trees import is_matrix, knowing
from derive.methods.expansion import Expansion, dot, expand
from derive.methods.linear import bend, positive, scaled, solution
from derive.terms.binding import free_variables
from derive.terms.calculus import Gradient, Hessian
from derive.terms.claim import term
from derive.terms.optimum import ArgMax, ArgMin


def gradient_step(
    expr: object,
    wrt: object,
    rate: object,
    *,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
) -> Derivation:
    """Derive the step ``Δ = −rate · ∇expr`` from the expansion of first order.

    The steps show that the model falls. ``expr`` itself falls if the gradient is not 0 and the
    rate is small enough.

    Args:
        expr: The objective. It may hold undefined functions.
        wrt: A symbol, an entry ``w[k]``, a list of these, or a ``MatrixSymbol``.
        rate: The learning rate: a positive number or a symbol.
        given: Hypotheses.
        where: Names that ``expr`` uses, as for ``gradient``.

    Returns:
        A derivation whose ``result`` is the step, not the new point.
    """
    size = term(rate, "rate")
    if not isinstance(size, sp.Expr) or is_matrix(size) or size.is_nonpositive:
        raise ValueError(f"rate must be a positive number or a symbol: got {rate}")
    model = expand(pose(expr, wrt, given, where), 1, size)
    g, slope = model.slope, model.meaning(model.slope)
    step = scaled(-size, slope)
    change = sp.Trace(_product(g.T, -size * g)) if is_matrix(g) else _product(g, -size * g)
    derivation = assuming(model.expanded(), positive(size))
    falls = (
        by_method(Derivation())
        .then(change, "Step against the gradient", case=[size > 0])
        .eq(-size * dot(g, g), "the change that the model predicts")
        .le(0, "a square is never negative, and is 0 only where the gradient is")
    )
    line = derivation.include(falls).then(-size * g, "The step")
    statement = Related(-size * _derivative(model.problem, 1))
    return stating(line.eq(step, "put in the gradient"), statement, model.problem.plain(step))


def _derivative(problem: Problem, order: int) -> sp.Expr:
    """The gradient or the Hessian of the formula as it was given, unevaluated."""
    formula = problem.names.unfold(problem.expr)
    if problem.several:
        return (Gradient if order == 1 else Hessian)(formula, problem.wrt)
    return derivative(sp.Trace(formula) if is_matrix(formula) else formula, *problem.wrt * order)


def _product(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """The product, with ``b`` left in its bracket."""
    return sp.MatMul(a, b) if is_matrix(a) else sp.Mul(a, b, evaluate=False)


def newton_step(
    expr: object,
    wrt: object,
    *,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
) -> Derivation:
    """Derive the step ``Δ = −H⁻¹g`` from the expansion of second order.

    The step minimises the quadratic model where ``H ≻ 0``, which is listed as a condition unless
    it follows. If ``H`` cannot be positive, the steps say what the step is instead: the model's
    maximum, or just its stationary point. It need not lower ``expr`` itself.

    Args:
        expr: The objective. It may hold undefined functions.
        wrt: A symbol, an entry ``w[k]``, a list of these, or a column ``MatrixSymbol``.
        given: Hypotheses.
        where: Names that ``expr`` uses, as for ``gradient``.

    Returns:
        A derivation whose ``result`` is the step, not the new point.
    """
    problem = pose(expr, wrt, given, where)
    if problem.general:
        raise TypeError(
            "Newton's step in a whole array needs a matrix inverse: write the formula with a "
            "MatrixSymbol, or pass one entry such as w[k] to move only that"
        )
    for variable in problem.wrt:
        if free_variables(variable).isdisjoint(problem.names.free(problem.expr)):
            raise ValueError(f"the formula does not depend on {variable}")
    model = expand(problem, 2)
    g, h = model.slope, model.curvature
    curved, (slope, curvature) = _curved_piece(model.meaning(g), model.meaning(h))
    step = solution(curvature, scaled(sp.S.NegativeOne, slope), problem.names)
    short = -sp.Inverse(h) * g if is_matrix(h) else -g / h
    derivation, plain = assuming(model.expanded(), *curved), model.derivation.unfold(curvature)
    if sign := bend(derivation, plain):
        derivation = assuming(derivation, positive(scaled(sp.S(sign), plain)))
    line = derivation.include(_vertex(model, h, short, sign)).then(short, "The step")
    statement = _Solves(
        Goal(_derivative(problem, 1), "==", model.derivation.unfold(slope)),
        Goal(_derivative(problem, 2), "==", plain),
    )
    return stating(line.eq(step, "put in the derivatives"), statement, problem.plain(step))


@dataclass(frozen=True)
class _Solves(Statement):
    """The result solves Newton's equations, which is to say that the model is flat there."""

    slope: Goal
    curvature: Goal

    def about(self, result: Any) -> Goal:
        g, h = self.slope, self.curvature
        return Goal(-g.lhs, "==", h.lhs * term(result, "the result"), route=(), lemmas=(g, h))


def _curved_piece(slope: sp.Expr, curvature: sp.Expr) -> tuple[list[Boolean], sp.Tuple]:
    """If only one piece has curvature, and so a step: its conditions, and both formulas there."""
    both = sp.Tuple(slope, curvature)
    branches = curvature.args if isinstance(curvature, sp.Piecewise) else ()
    curved = [n for n, (value, _) in enumerate(branches) if value != 0]
    if len(curved) != 1:
        return [], both
    *passed, (_, own) = branches[: curved[0] + 1]
    truth = {**{condition: sp.false for _, condition in passed}, own: sp.true}
    return [c if holds else ~c for c, holds in truth.items()], knowing(both, truth)


def _vertex(model: Expansion, h: sp.Expr, point: sp.Expr, sign: int) -> Derivation:
    """What ``point`` is to the model. This is checked for any g, and any H of the given sign."""
    g, change = model.slope, model.change(model.step)
    symmetric = [sp.Q.symmetric(h)] if is_matrix(h) else []
    slope = (
        by_method(Derivation())
        .then(derivative(change, model.step), "Where the model is flat", case=symmetric)
        .eq(g + h * model.step, "the slope of the model")
    )
    if not sign:
        solvable = sp.Q.invertible(h) if is_matrix(h) else sp.Ne(h, 0)
        return slope.then(g + _product(h, point), case=[solvable]).eq(0 * g, "at this step")
    kind, note = (ArgMin, "the bottom of a bowl") if sign > 0 else (ArgMax, "the top of a dome")
    best = slope.then(kind(change, model.step), case=[positive(sign * h)])
    return best.eq(sp.FiniteSet(point), f"the slope is 0 at {note}")
