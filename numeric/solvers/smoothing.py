"""Kinks rounded off over a width, and the path of minimisers as that width goes to zero.

Each kink becomes a parabola that joins its two sides with matching slopes, so a convex formula
stays convex. Once the same terms sit on their kinks from one width to the next, the minimiser is
linear in the width, and extrapolation lands on the kinks themselves.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np
import sympy as sp

import derive
from derive.methods.differentiation import differentiate
from derive.terms.binding import free_variables, rebuild, substitute
from numeric.solvers.outcome import Array, Ending, Status

WIDTH = sp.Symbol("rounding_width", positive=True)
JOINS = (sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign, sp.Heaviside)
# Corners stay calls of this function while they are differentiated: nested cases derive slowly.
_RAMP, _U = sp.Function("rounded_ramp", real=True), sp.Symbol("ramp_argument", real=True)
_ORDERS = (sp.Lt, sp.Le, sp.Gt, sp.Ge)
_FEW_KINKS = 4
Variables = tuple[sp.Basic, ...]


@lru_cache(maxsize=1024)
def piecewise_polynomial(expr: sp.Basic, variables: Variables) -> bool:
    """Whether ``expr`` is made of polynomial pieces, so has no tail that only nears its bound."""
    if free_variables(expr).isdisjoint(variables):
        return True
    if isinstance(expr, sp.Pow | sp.MatPow) and not (expr.exp.is_Integer and expr.exp > 0):
        return False
    if isinstance(expr, sp.Function) and not isinstance(expr, JOINS):
        return False
    return all(piecewise_polynomial(arg, variables) for arg in expr.args)


@lru_cache(maxsize=1024)
def rounded(expr: sp.Basic, variables: Variables) -> sp.Basic:
    """``expr`` with its kinks in ``variables`` rounded over ``WIDTH``; see ``written_out``."""
    if not expr.args or free_variables(expr).isdisjoint(variables):
        return expr
    if isinstance(expr, sp.sign | sp.Heaviside | sp.Mul) and not expr.has(sp.Sum, sp.MatrixExpr):
        # A step that multiplies a term, as in r·(τ − [r < 0]), may be a kink and not a jump.
        expr = _folded(expr)
    if isinstance(expr, sp.Piecewise):
        return _rounded_cases(expr, variables)
    if isinstance(expr, sp.Pow) and expr.exp is sp.S.Half and expr.base.as_base_exp()[1] == 2:
        return rounded(sp.Abs(expr.base.base, evaluate=False), variables)
    args = [rounded(arg, variables) for arg in expr.args]
    if isinstance(expr, sp.Abs):
        return _larger(args[0], -args[0])
    if isinstance(expr, sp.Max | sp.Min):
        sign = 1 if isinstance(expr, sp.Max) else -1
        largest = sign * args[0]
        for arg in args[1:]:
            largest = _larger(largest, sign * arg)
        return sign * largest
    return rebuild(expr, args)


def corners_of(expr: sp.Expr, variable: sp.Symbol) -> tuple[sp.Expr, ...]:
    """Values of a variable among which are all of a formula's kinks, if those are few and each is
    the zero of a linear function."""
    ramps = sorted(rounded(expr, (variable,)).atoms(_RAMP), key=sp.default_sort_key)
    corners = []
    for ramp in ramps if len(ramps) <= _FEW_KINKS else ():
        arguments = [ramp.args[0]]
        # An inner ramp is either zero or its argument.
        for inner in sorted(ramp.args[0].atoms(_RAMP), key=sp.count_ops, reverse=True):
            sides = (sp.S.Zero, inner.args[0])
            arguments = [u.xreplace({inner: side}) for u in arguments for side in sides]
        for argument in arguments:
            slope = differentiate(argument, variable)
            if variable in free_variables(slope):
                return ()
            if slope != 0:
                corners.append(-substitute(argument, {variable: sp.S.Zero}) / slope)
    return tuple(dict.fromkeys(corners))


def _folded(expr: sp.Expr) -> sp.Expr:
    steps = expr.replace(sp.sign, lambda u: sp.Piecewise((1, u > 0), (-1, True))).replace(
        sp.Heaviside, lambda u, *_: sp.Piecewise((1, u > 0), (0, True))
    )
    return sp.piecewise_fold(steps) if len(steps.atoms(sp.Piecewise)) == 1 else steps


def _across(switch: sp.Expr, above: sp.Expr, below: sp.Expr, between: sp.Expr) -> sp.Expr:
    outside = [sp.Gt(side, WIDTH, evaluate=False) for side in (switch, -switch)]
    return sp.Piecewise((above, outside[0]), (below, outside[1]), (between, True), evaluate=False)


def _larger(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    # Built on the simpler side, so that a side that is zero stays exactly so.
    base, other = sorted((b, a), key=sp.count_ops)
    return base + _RAMP(other - base)


@cache
def _ramp(order: int) -> sp.Expr:
    """A derivative of max(u, 0) with its corner rounded."""
    if order:
        return differentiate(_ramp(order - 1), _U)
    return _across(_U, _U, sp.S.Zero, (_U + WIDTH) ** 2 / (4 * WIDTH))


def written_out(expr: sp.Basic) -> sp.Basic:
    """``expr`` with the formula in place of each rounded corner and of each derivative of one."""
    if not expr.has(_RAMP):
        return expr
    if isinstance(expr, sp.Subs):
        point = dict(zip(expr.variables, map(written_out, expr.point), strict=True))
        return substitute(written_out(expr.expr), point)
    call, order = (
        (expr.expr, expr.derivative_count) if isinstance(expr, sp.Derivative) else (expr, 0)
    )
    if call.func == _RAMP:
        return substitute(_ramp(int(order)), {_U: written_out(call.args[0])})
    return rebuild(expr, [written_out(arg) for arg in expr.args])


def _rounded_cases(cases: sp.Piecewise, variables: Variables) -> sp.Expr:
    (value, condition), *others = cases.args
    if not others:
        return rounded(value, variables) if condition is sp.true else cases
    hinges = _as_hinges(cases)
    if hinges is not None:
        return rounded(hinges, variables)
    first = rounded(value, variables)
    rest = rounded(sp.Piecewise(*others), variables)
    if not isinstance(condition, _ORDERS) or free_variables(condition).isdisjoint(variables):
        return sp.Piecewise((first, condition), (rest, True), evaluate=False)
    switch = condition.gts - condition.lts
    share = (2 + 3 * switch / WIDTH - (switch / WIDTH) ** 3) / 4
    return _across(switch, first, rest, share * first + (1 - share) * rest)


def _as_hinges(cases: sp.Piecewise) -> sp.Expr | None:
    """The last branch plus a multiple of max(u, 0) for each condition u > 0, if that is equal."""
    total, otherwise = cases.args[-1]
    for (value, condition), (following, _) in pairwise(cases.args):
        if otherwise is not sp.true or not isinstance(condition, _ORDERS):
            return None
        switch = condition.gts - condition.lts
        slope = sp.cancel((value - following) / switch)
        if not sp.denom(slope).free_symbols.isdisjoint(switch.free_symbols):
            return None
        if len(cases.args) == 2 and sp.count_ops(value) < sp.count_ops(following):
            total, switch = value, -switch  # As in _larger, build on the simpler side.
        total += slope * sp.Max(switch, 0, evaluate=False)
    return total if len(cases.args) == 2 or derive.check(cases, total) else None


def vanish(
    solve: Callable[[float, Array], Ending],
    exact: Callable[[Array], float],
    start: Array,
    widest: float,
    finest: float = 0.0,
    share: float = 1.0,
) -> Ending:
    """Follow the minimisers of a family of objectives as its width shrinks to nothing.

    Args:
        solve: Minimises the objective of a width, from a point.
        exact: The objective of width zero.
        start: Where to begin.
        widest: The first width, on the scale of the problem.
        finest: The least width that the formula can resolve, if that is known.
        share: Of the widest, to begin at if the start is already as near as that.
    """
    width = share * widest
    last = solve(width, start)
    steps, shrink, limit, settled = last.steps, 10.0, last.point, False
    drift = (last.point - start) / width if share < 1 else 0 * start
    gap = abs(last.value - exact(last.point))
    first_gap = gap / share
    while last.status and width > max(1e-30 * widest, 1.01 * finest):
        if settled and width < 2e-11 * widest and gap <= 1e-11 * abs(last.value):
            break
        narrower = max(width / shrink, finest)
        guess = last.point + (narrower - width) * drift
        ending = solve(narrower, guess if exact(guess) <= exact(last.point) else last.point)
        steps += ending.steps
        if not ending.status and gap <= 1e-8 * first_gap and width < 2e-7 * widest:
            break  # The width has reached the rounding error of the formula.
        drift = (ending.point - last.point) / (narrower - width)
        shrink = 100.0 if ending.steps <= 2 else 10.0
        width, last, gap = narrower, ending, abs(ending.value - exact(ending.point))
        # A parameter that the objective barely feels comes to rest long after the value does.
        before, limit = limit, last.point - width * drift
        settled = bool((np.abs(limit - before) <= 1e-9 * (np.abs(limit) + np.abs(start))).all())
    point = min(last.point, limit, key=exact) if last.status else last.point
    ending = last._replace(point=point, value=exact(point), steps=steps)
    if last.status and gap > max(1e-8, 100 * width / widest) * max(first_gap, abs(last.value)):
        reason = "the objective jumps at the point that was reached"
        return ending._replace(status=Status.STALLED, reason=reason)
    return ending
