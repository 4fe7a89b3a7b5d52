"""Limits, orders of approximation, integrals and infinite series.

``cases`` splits on the parameters. ``coefficients``, ``scales``, ``series`` and ``expansion``
compute asymptotic series, from which ``limits`` and ``approximation`` read their answers.
``totals`` evaluates integrals and sums by checking an oracle's ``moves`` against the formulas in
``standard``, and ``linear`` treats those that stay unevaluated.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from derive.core.budget import GaveUp, obstacles_ignored
from derive.tactics.analysis.cases import INFINITIES, Case, Rule, by_cases, tentatively
from derive.tactics.analysis.limits import limit
from derive.tactics.analysis.linear import Pieces, merged
from derive.tactics.analysis.moves import outermost
from derive.tactics.analysis.smoothness import regular_at, regularity
from derive.tactics.analysis.totals import orientation, total
from derive.tactics.theorems import Theorem
from derive.terms.binding import free_variables, peeled, substitute

if TYPE_CHECKING:
    from derive.tactics.context import Context


def resolve(node: sp.Expr, context: Context) -> sp.Expr | None:
    """A closed form of a limit, integral, sum, product, or derivative of an integral.

    It may be a ``Piecewise`` in the parameters, and it or a branch may be ±∞. What convergence
    needs is passed to ``context.require``.
    """
    with obstacles_ignored():
        return conclude(evaluate, node, context)
    return None


def conclude(rule: Rule, node: sp.Basic, context: Context) -> sp.Expr:
    """The rule's value in all cases. Raises ``Undefined`` if there is none in any."""
    value, condition = by_cases(rule, node, Case(context))
    for fact in sp.And.make_args(condition):
        context.require(fact)
    return value


def evaluate(node: sp.Expr, case: Case) -> sp.Expr:
    """The value of ``node`` in one case."""
    # An inner limit or improper integral would be taken for a number, so it must be one.
    for part in sorted(node.args[0].atoms(sp.Limit, sp.Integral, sp.Sum), key=sp.default_sort_key):
        if free_variables(part) <= free_variables(node):
            if (value := case.context.normal(part)) in INFINITIES:
                raise GaveUp(f"{part} is infinite")
            if value.has(sp.Limit, *INFINITIES):
                case.need(sp.Q.finite(part))
    if isinstance(node, sp.Limit):
        return _limit(node, case)
    if isinstance(node, sp.Derivative):
        return _leibniz(node, case)
    if isinstance(node, sp.Product):
        span = outermost(node)
        inside = case.context.assuming(*span.facts)
        if span.high != sp.oo or not inside.compare(span.body, ">", sp.S.Zero):
            raise GaveUp("only an infinite product of positive factors is evaluated")
        return sp.exp(total(span._replace(kind=sp.Sum, body=sp.log(span.body)).node, case))
    return total(node, case)


def cancels(difference: sp.Expr, context: Context) -> bool:
    """Whether ``difference`` is 0 by the linearity of its integrals and infinite sums."""

    def in_pieces(node: sp.Expr, case: Case) -> None:
        pieces = Pieces(case)
        known = [
            pieces.split(fact)
            for fact in context.given
            if isinstance(fact, sp.Eq) and not {*fact.args} & {*INFINITIES}
        ]
        if (split := pieces.split(node)) == node or not case.context.assuming(*known).equal(
            split, 0
        ):
            raise GaveUp("the pieces do not cancel")
        case.context.note("linearity")

    def as_one(node: sp.Expr, case: Case) -> None:
        rest, integrals = node.as_independent(sp.Integral, as_Add=True)
        value = total(merged(integrals).node, case)
        if value in INFINITIES or not case.context.equal(value, -rest):
            raise GaveUp("the integrals, taken as one, have another value")

    return _passes(in_pieces, difference, context) or _passes(as_one, difference, context)


def nonnegative(expr: sp.Expr, context: Context) -> bool:
    """Whether a limit, or a combination of integrals or sums, has a body that is not negative."""

    def rule(node: sp.Expr, case: Case) -> None:
        if isinstance(node, sp.Limit):
            x = sp.Dummy("x", real=True)
            body, facts = substitute(node.args[0], {node.args[1]: x}), []
        else:
            span = merged(node)
            if span.kind is sp.Integral and orientation(span, case) < 0:
                span = span._replace(body=-span.body, low=span.high, high=span.low)
            body, facts = span.body, span.facts
        if not case.context.assuming(*facts).compare(body, ">=", sp.S.Zero):
            raise GaveUp("the body is not shown to be nonnegative")
        case.context.cite(Theorem.COMPARISON)

    return _passes(rule, expr, context)


def _passes(check: Rule, node: sp.Basic, context: Context) -> bool:
    """Whether the check returns, in every case."""
    with obstacles_ignored():
        conclude(check, node, context)
        return True
    return False


def _limit(node: sp.Limit, case: Case) -> sp.Expr:
    """A limit of partial sums or integrals is the infinite one, by definition."""
    body, bound, point, _ = node.args
    partial = isinstance(body, sp.Sum | sp.Integral) and body.limits[-1][2:] == (bound,)
    if partial and point == sp.oo:
        whole = outermost(body)._replace(high=point).node
        if bound not in free_variables(whole):
            with tentatively():
                return total(whole, case)
    return limit(node, case)


def _leibniz(node: sp.Derivative, case: Case) -> sp.Expr:
    """Differentiate an integral once, in a scalar."""
    (variable, count), *later = node.variable_count
    plain = variable.is_Symbol and count.is_Integer and count > 0
    if not (plain and isinstance(node.expr, sp.Integral)):
        raise GaveUp("only an integral is differentiated here, in a scalar")
    if node.expr.limits[-1] == (variable,):
        slope, _ = peeled(node.expr)
    else:
        slope = _slope(node.expr, variable, case)
    counts = [(variable, count - 1)] * (count != 1) + later
    return sp.Derivative(slope, *counts) if counts else slope


def _slope(integral: sp.Integral, variable: sp.Symbol, case: Case) -> sp.Expr:
    span = outermost(integral)
    signed = (1, span.high), (-1, span.low)
    ends = [(sign, end) for sign, end in signed if variable in free_variables(end)]
    terms = [s * substitute(span.body, {span.x: e}) * sp.Derivative(e, variable) for s, e in ends]
    if variable in free_variables(span.body):
        case.need(*regularity(integral, {variable}))
        case.context.cite(Theorem.LEIBNIZ)
        return sp.Add(*terms, span._replace(body=sp.Derivative(span.body, variable)).node)
    for _, end in ends:
        case.need(*regularity(end, {variable}), *regular_at(span.body, {span.x: end}))
    case.context.cite(Theorem.CALCULUS)
    return sp.Add(*terms)
