"""Mend a piece-by-piece derivative at the points where the pieces meet.

Differentiating each piece is right between the joins. At a join it can be wrong although the
function is smooth there: a branch that holds at one point has slope 0, and two kinks that cancel
may each take the slope from a different side.
"""

from __future__ import annotations

import sympy as sp
from sympy.core.relational import Relational

from derive.methods.differentiation.trees import KINKS, cases, parts, rewritten
from derive.terms.binding import free_variables, substitute

_NO_VALUE = (sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds, sp.Limit)


def switches(expr: sp.Basic, variable: sp.Symbol) -> list[sp.Expr]:
    """The expressions in ``variable`` at whose zeros ``expr`` changes from piece to piece."""
    found = []
    for node in parts(expr):
        if isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
            found.append(node.args[0])
        elif isinstance(node, sp.Max | sp.Min):
            found += [a - b for n, a in enumerate(node.args) for b in node.args[:n]]
        elif isinstance(node, Relational):
            found.append(node.lhs - node.rhs)
    return [switch for switch in found if variable in free_variables(switch)]


def roots(switch: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """The zeros of a polynomial that can be read off its linear factors."""
    if not switch.is_polynomial(variable):
        return []
    factors = (sp.Poly(factor, variable) for factor, _ in sp.factor_list(switch, variable)[1])
    return [-line.nth(0) / line.nth(1) for line in factors if line.degree() == 1]


def settled(expr: sp.Expr, switch: sp.Expr, side: int) -> sp.Expr:
    """``expr`` where ``switch`` has the sign ``side``, without the kinks that this decides."""

    def sign(value: sp.Expr) -> int:
        ratio = sp.cancel(value / switch) if free_variables(value) else sp.S.Zero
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


def value_at(expr: sp.Expr, variable: sp.Symbol, point: sp.Expr) -> sp.Expr:
    """``expr`` at ``point``, in the branch that holds there."""
    if isinstance(expr, sp.Piecewise):
        conditions = [(value, substitute(c, {variable: point})) for value, c in expr.args]
        expr = cases(*conditions)
    return rewritten(substitute(expr, {variable: point}), _chosen)


def _chosen(node: sp.Basic) -> sp.Basic:
    return cases(*node.args) if isinstance(node, sp.Piecewise) else node


def mended(function: sp.Expr, slope: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """``slope``, with a branch of its own at each join where ``function`` has another slope."""
    found = switches(function, variable)
    if len(found) == 1 and not function.has(sp.Eq, sp.Ne, sp.sign, sp.Heaviside):
        return slope
    points = {root: s for s in found if not s.has(*KINKS) for root in roots(s, variable)}
    patches = []
    for point, switch in points.items():
        right, left = (_one_sided(function, slope, variable, switch, point, s) for s in (1, -1))
        if right.has(*_NO_VALUE) or sp.expand(right - left) != 0:
            continue
        if sp.expand(value_at(slope, variable, point) - right) != 0:
            patches.append((right, sp.Eq(variable, point, evaluate=False)))
    if not patches:
        return slope
    pieces = slope.args if isinstance(slope, sp.Piecewise) else [(slope, sp.true)]
    covered = {condition for _, condition in patches}
    return cases(*patches, *((value, c) for value, c in pieces if c not in covered))


def _one_sided(
    function: sp.Expr,
    slope: sp.Expr,
    variable: sp.Symbol,
    switch: sp.Expr,
    point: sp.Expr,
    side: int,
) -> sp.Expr:
    """The slope at ``point`` of the piece on which ``switch`` has the sign ``side``."""
    plain = value_at(settled(slope, switch, side), variable, point)
    piece = settled(function, switch, side)
    if not plain.has(*_NO_VALUE) or piece.has(*KINKS):
        return plain
    step = sp.Dummy(positive=True)
    rise = substitute(piece, {variable: point + side * step}) - value_at(function, variable, point)
    try:
        return sp.limit(rise / (side * step), step, 0)
    except (NotImplementedError, ValueError, sp.PoleError):
        return sp.nan
