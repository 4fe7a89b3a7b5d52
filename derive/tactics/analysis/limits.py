"""Limits, read off the leading term of a series."""

from __future__ import annotations

from contextlib import suppress

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from derive.tactics.analysis.cases import INFINITIES, Case, Undefined
from derive.tactics.analysis.expansion import Expansion, T, refining
from derive.terms.binding import free_variables, substitute

NEAR = sp.Rational(1, 1024)


def _path(x: sp.Symbol, point: sp.Expr, side: int) -> dict[sp.Basic, sp.Basic]:
    return {x: sp.sign(point) / T if point in INFINITIES else point + side * T}


def one_sided(body: sp.Expr, x: sp.Symbol, point: sp.Expr, side: int, case: Case) -> sp.Expr:
    """The limit from the right (``side`` 1) or from the left (−1); it may be ±∞."""
    if any(_needs_closed_form(part, x) for part in body.atoms(ExprWithLimits, sp.Limit)):
        gap = side * (x - point)
        near = [sp.sign(point) * x > 1 / NEAR] if point in INFINITIES else [gap > 0, gap < NEAR]
        body = case.context.varying(x).assuming(*near).normal(body)
    return refining(lambda series: series.limit(series.of(body))[0], _path(x, point, side), case)


def _needs_closed_form(node: sp.Expr, x: sp.Symbol) -> bool:
    """All but a finite sum over a fixed range, which is expanded term by term."""
    if isinstance(node, sp.Sum):
        ends = sp.Tuple(*node.limits)
        return x in free_variables(node) and ends.has(x, *INFINITIES)
    return x in free_variables(node)


def limit(node: sp.Limit, case: Case) -> sp.Expr:
    """The value of a limit. The sides on which the body is defined must agree."""
    body, bound, point, direction = node.args
    x = sp.Dummy(bound.name, real=True)
    wanted = [side for side, mark in ((1, "+"), (-1, "-")) if mark in str(direction)]
    if len(wanted) == 2 and (point in INFINITIES or (point == 0 and bound.is_nonnegative)):
        wanted = [1]
    elif len(wanted) == 2 and point == 0 and bound.is_nonpositive:
        wanted = [-1]
    values = []
    for side in wanted:
        with suppress(Undefined):
            values.append(one_sided(substitute(body, {bound: x}), x, point, side, case))
    if not values:
        raise Undefined("the formula is not defined near the point")
    if values[0] != values[-1] and (
        {*values} & {*INFINITIES} or not case.vanishes(values[0] - values[1])
    ):
        raise Undefined(f"the limit is {values[0]} from the right and {values[1]} from the left")
    case.context.note("the leading term of the series")
    return values[0]


def divergence(body: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, case: Case) -> int:
    """The sign of ``body`` near ``end`` if it is at least as large as 1/x is there, and else 0."""

    def read(series: Expansion) -> int:
        found = series.stripped(series.of(body))
        return 0 if found.bound > (1 if end in INFINITIES else -1) else series.sign(found)

    return refining(read, _path(x, end, side), case)
