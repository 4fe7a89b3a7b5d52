"""Whether a function of one variable rises, or bends upwards, on an interval.

The interval is whatever the context says of the variable. The caller vouches that it is one, and
that the function is defined on all of it.
"""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.tactics.context import Context
from derive.tactics.theorems import Theorem
from derive.terms.binding import free_variables, substitute
from derive.terms.calculus import KINKS
from derive.terms.claim import walk
from derive.terms.logic import comparison
from derive.translation.table import DEFINITIONS, FUNCTIONS

# These are continuous in their arguments wherever they are defined. A sum is finite here.
_CONTINUOUS = (sp.Add, sp.Mul, sp.Pow, sp.Abs, sp.Max, sp.Min, sp.Sum, sp.Product, AppliedUndef)
_MATRIX_OPERATIONS = (sp.Trace, sp.Determinant, sp.Transpose, sp.Inverse)


def derivative(expr: sp.Expr, variable: sp.Symbol, order: int = 1) -> sp.Expr:
    return sp.Expr.__new__(sp.Derivative, expr, sp.Tuple(variable, order))


def defined(context: Context, *parts: sp.Basic) -> bool:
    """Whether each part has a value wherever the hypotheses hold."""
    return all(map(context.holds, context.domain(sp.Tuple(*parts))))


def implied(fact: Boolean, context: Context) -> bool:
    """Whether ``fact`` is defined and true wherever the hypotheses hold."""
    return defined(context, fact) and context.holds(fact)


def surely(context: Context, a: sp.Expr, relation: str, b: sp.Expr) -> bool:
    """Whether both sides are defined, and stand in ``relation``, wherever the hypotheses hold."""
    return defined(context, a, b) and context.compare(a, relation, b)


def evident_sign(context: Context, expr: sp.Expr, *relations: str) -> str:
    """The first of ``relations`` in which ``expr`` stands to 0 without much search, or ``""``."""
    if context.domain(expr):
        return ""
    return next((r for r in relations if context.evidently(comparison(expr, r, sp.S.Zero), 1)), "")


def signed(
    expr: sp.Expr, t: sp.Symbol, order: int, relation: str, context: Context, cuts: tuple = ()
) -> bool:
    """Whether ``expr`` is continuous, and rises (``order`` 1) or is convex (``order`` 2).

    It does so strictly if ``relation`` is ``>``, and weakly if it is ``>=``. The interval is cut
    at each join in turn, and ``cuts`` are those made so far.
    """
    cut = next((point for point in _joins(expr, t, context) if point not in cuts), None)
    if cut is None:
        inside = _interior(t, context) if _continuous(expr, t, context) else context
        if not surely(inside, derivative(expr, t, order), relation, sp.S.Zero):
            return False
        context.cite(Theorem.MEAN_VALUE if order == 1 else Theorem.SECOND_ORDER)
        return True
    join, pieces = context.assuming(sp.Eq(t, cut, evaluate=False)), []
    for beside, up_to, never in ((sp.Lt, sp.Le, ">="), (sp.Gt, sp.Ge, "<=")):
        if evident_sign(context, t - cut, never):
            continue
        piece = context.assuming(beside(t, cut, evaluate=False)).normal(expr)
        half = context.assuming(up_to(t, cut, evaluate=False))
        if not defined(half, piece) or not join.equal(piece, expr):
            return False
        if not signed(piece, t, order, relation, half, (*cuts, cut)):
            return False
        pieces.append(derivative(piece, t))
    return order == 1 or len(pieces) < 2 or surely(join, pieces[0], "<=", pieces[1])


def _joins(expr: sp.Expr, t: sp.Symbol, context: Context) -> Iterator[sp.Expr]:
    """Points at which ``expr`` may pass from one piece to another. Any point would be sound."""
    for node in walk(expr):
        if isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
            switch = node.args[0]
        elif isinstance(node, sp.Max | sp.Min | Relational):
            switch = node.args[0] - node.args[1]
        else:
            continue
        if t in free_variables(switch) <= free_variables(expr) and not switch.has(*KINKS):
            slope = context.normal(derivative(switch, t))
            if t not in free_variables(slope) and slope != 0:
                point = -substitute(switch, {t: 0}) / slope
                if not context.domain(point):
                    yield point


def _continuous(expr: sp.Expr, t: sp.Symbol, context: Context) -> bool:
    """Whether ``expr`` is built only from what is continuous wherever it is defined."""
    if expr == t or t not in free_variables(expr):
        return True
    if type(expr) in DEFINITIONS:
        return _continuous(DEFINITIONS[type(expr)](*expr.args), t, context)
    if expr.is_Pow and t in free_variables(expr.exp) and not context.compare(expr.base, ">", 0):
        return False
    known = type(expr) in FUNCTIONS or isinstance(expr, (*_CONTINUOUS, *_MATRIX_OPERATIONS))
    return known and all(_continuous(arg, t, context) for arg in expr.args)


def _interior(t: sp.Symbol, context: Context) -> Context:
    """The context without the ends of the interval, where a derivative need not exist."""
    strict = []
    for fact in context.given:
        if isinstance(fact, sp.Ge | sp.Le) and t in free_variables(fact):
            slack = fact.gts - fact.lts
            # A slack that is strictly monotone or strictly concave is 0 only at an end.
            tests = ((1, "!="), (2, "<"))
            if any(evident_sign(context, derivative(slack, t, n), sign) for n, sign in tests):
                strict.append(sp.Gt(slack, 0, evaluate=False))
    return context.assuming(*strict)
