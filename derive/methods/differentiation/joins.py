"""Mend a piece-by-piece derivative at the points where the pieces meet.

Differentiating each piece is right between the joins. At a join it can be wrong although the
function is smooth there: a branch that holds at one point has slope 0, and two kinks that cancel
may each take the slope from a different side.
"""

from __future__ import annotations

from functools import cache

import sympy as sp
from sympy.core.relational import Relational

from derive.methods.differentiation.trees import cases, parts, replaced, rewritten
from derive.search.candidates import switches
from derive.terms.binding import free_variables, substitute
from derive.terms.calculus import KINKS

_NO_VALUE = (sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds, sp.Limit)


def roots(switch: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """The zeros of a polynomial that can be read off its linear factors."""
    if not switch.is_polynomial(variable):
        return []
    factors = (sp.Poly(factor, variable) for factor, _ in sp.factor_list(switch, variable)[1])
    return [-line.nth(0) / line.nth(1) for line in factors if line.degree() == 1]


def _settled(
    expr: sp.Expr, switch: sp.Expr, side: int, variable: sp.Symbol, point: sp.Expr
) -> sp.Expr:
    """``expr`` where ``switch`` has the sign ``side``, without the kinks that this decides."""

    @cache
    def sign(value: sp.Expr) -> int:
        # Cancelling is slow, and most values are plainly no multiple of the switch.
        if value.has(*KINKS) or not _may_vanish(value, variable, point):
            return 0
        ratio = sp.cancel(value / switch)
        return side if ratio.is_positive else -side if ratio.is_negative else 0

    def rule(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Abs | sp.sign | sp.Heaviside) and (found := sign(node.args[0])):
            return found * node.args[0] if isinstance(node, sp.Abs) else node.func(found)
        if isinstance(node, sp.Max | sp.Min):
            beaten = -1 if isinstance(node, sp.Max) else 1
            args = node.args
            return node.func(*(a for a in args if all(sign(a - b) != beaten for b in args)))
        if isinstance(node, Relational) and (found := sign(node.lhs - node.rhs)):
            return node.func(found, 0)
        return _chosen(node)

    return rewritten(expr, rule)


def _may_vanish(value: sp.Expr, variable: sp.Symbol, point: sp.Expr) -> bool:
    """False if ``value`` is seen not to be 0 at ``point``, for one choice of its other symbols."""
    both = sp.Tuple(value, point)
    if both.has(sp.Indexed, sp.MatrixSymbol, sp.Function):
        return variable in free_variables(value)
    symbols = sorted(free_variables(both), key=str)
    sample = {symbol: sp.Rational(n, n + 7) for n, symbol in enumerate(symbols, 2)}
    there = substitute(value, {**sample, variable: substitute(point, sample)})
    return there == 0 or not there.is_Rational


def joins(function: sp.Expr, variable: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """The points at which pieces plainly meet, each with a switch that is 0 there."""
    plain = (switch for switch in switches(function, variable) if not switch.has(*KINKS))
    return {root: switch for switch in plain for root in roots(switch, variable)}


def value_at(expr: sp.Expr, variable: sp.Symbol, point: sp.Expr) -> sp.Expr:
    """``expr`` at ``point``. A branch that is not taken there is not evaluated."""

    def rule(node: sp.Basic) -> sp.Basic | None:
        if isinstance(node, sp.Piecewise):
            return cases(*node.args, change=lambda part: replaced(part, rule))
        return None if node.has(sp.Piecewise) else substitute(node, {variable: point})

    return replaced(expr, rule)


def _chosen(node: sp.Basic) -> sp.Basic:
    return cases(*node.args) if isinstance(node, sp.Piecewise) else node


def mended(function: sp.Expr, slope: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """``slope``, with a branch of its own at each join where ``function`` has another slope."""
    kinks = {n for n in parts(function) if isinstance(n, KINKS) and variable in free_variables(n)}
    # Where one unbroken kink leaves the function smooth, all its pieces give the same slope.
    lone = len(kinks) == 1 and isinstance(next(iter(kinks)), sp.Abs | sp.Max | sp.Min)
    broken = function.has(sp.Eq, sp.Ne, sp.sign, sp.Heaviside)
    if lone or (len(switches(function, variable)) <= 1 and not broken):
        return slope
    patches = []
    for point, switch in joins(function, variable).items():
        right, left = (_one_sided(function, slope, variable, switch, point, s) for s in (1, -1))
        if right.has(*_NO_VALUE) or _differ(right, left):
            continue
        if _differ(value_at(slope, variable, point), right):
            patches.append((right, sp.Eq(variable, point, evaluate=False)))
    if not patches:
        return slope
    pieces = slope.args if isinstance(slope, sp.Piecewise) else [(slope, sp.true)]
    covered = {condition for _, condition in patches}
    return cases(*patches, *((value, c) for value, c in pieces if c not in covered))


def _differ(a: sp.Expr, b: sp.Expr) -> bool:
    """Whether the two are unlike once multiplied out. What is written by cases stays whole."""
    kinks = {node: sp.Dummy() for node in parts(a - b) if isinstance(node, sp.Piecewise)}
    return sp.expand(replaced(a - b, kinks.get)) != 0


def _one_sided(
    function: sp.Expr,
    slope: sp.Expr,
    variable: sp.Symbol,
    switch: sp.Expr,
    point: sp.Expr,
    side: int,
) -> sp.Expr:
    """The slope at ``point`` of the piece on which ``switch`` has the sign ``side``."""
    plain = value_at(_settled(slope, switch, side, variable, point), variable, point)
    piece = _settled(function, switch, side, variable, point)
    if not plain.has(*_NO_VALUE) or piece.has(*KINKS):
        return plain
    step = sp.Dummy(positive=True)
    rise = substitute(piece, {variable: point + side * step}) - value_at(function, variable, point)
    try:
        return sp.limit(rise / (side * step), step, 0)
    except (NotImplementedError, ValueError, sp.PoleError):
        return sp.nan
