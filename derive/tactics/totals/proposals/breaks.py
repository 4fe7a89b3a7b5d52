"""Kinks, jumps and poles of an integrand: cut the range there, or say which branch applies."""

from __future__ import annotations

from functools import reduce

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.tactics.bounded import bounded
from derive.tactics.totals.proposals.case import Case
from derive.tactics.totals.proposals.moves import Cut, Span, Terms
from derive.tactics.totals.proposals.shapes import coefficients
from derive.terms.binding import free_variables, rebuild


class _Break(Exception):
    def __init__(self, point: sp.Expr) -> None:
        self.point = point


def at_breaks(span: Span, case: Case) -> Cut | Terms | None:
    """The move that a kink or a pole calls for, if there is one."""
    settler = _Settler(span, case)
    try:
        body = settler.settled(span.body)
        if body != span.body:
            return Terms((body,))
        for fact in case.domain(body):
            for test in sorted(fact.atoms(Relational), key=sp.default_sort_key):
                if span.x in free_variables(test):
                    settler.cut_at_root(test.lhs - test.rhs)
    except _Break as found:
        return Cut(found.point)
    return None


class _Settler:
    def __init__(self, span: Span, case: Case) -> None:
        self.span, self.case = span, case

    def settled(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` without kinks, throughout the range."""
        if self.span.x not in free_variables(expr):
            return expr
        if isinstance(expr, sp.Piecewise):
            for value, condition in expr.args:
                if self._true(condition):
                    return self.settled(value)
            raise GaveUp("the integrand is not defined on the whole range")
        if not isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Function | sp.Max | sp.Min):
            return expr
        self.case.budget.spend(500)
        args = [self.settled(arg) for arg in expr.args]
        if isinstance(expr, sp.Max | sp.Min):
            wanted = 1 if isinstance(expr, sp.Max) else -1
            return reduce(lambda a, b: a if self._sign(a - b) == wanted else b, args)
        if isinstance(expr, sp.Abs | sp.sign | sp.Heaviside):
            sign = self._sign(args[0])
            return sign * args[0] if isinstance(expr, sp.Abs) else expr.func(sign, *args[1:])
        return rebuild(expr, args)

    def _true(self, condition: Boolean) -> bool:
        if self.span.x not in free_variables(condition):
            return self.case.decide(condition)
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(map(self._true, condition.args))
        if not isinstance(condition, Relational):
            raise GaveUp(f"the condition {condition} is not a comparison")
        return bool(condition.func(self._sign(self.settled(condition.lhs - condition.rhs)), 0))

    def _sign(self, value: sp.Expr) -> int:
        x = self.span.x
        if x not in free_variables(value):
            return self.case.sign(value)
        roots = self.cut_at_root(value)
        if line := coefficients(value, x, 1):
            slope = self.case.sign(line[1])
            return slope * roots[0] if slope else self.case.sign(line[0])
        for sign in (1, -1):
            if self.case.holds(sp.Ge(sign * value, 0, evaluate=False)):
                return sign
        raise GaveUp(f"the sign of {value} is not known on the range")

    def cut_at_root(self, value: sp.Expr) -> list[int]:
        """Cut if ``value`` has a root inside. Else, for each root, 1 if it is below the range."""
        _, _, x, low, high = self.span
        if line := coefficients(value, x, 1):
            roots = [sp.cancel(-line[0] / line[1])] if self.case.sign(line[1]) else []
        else:
            roots = bounded(lambda: sp.solve(value, x), self.case.budget) or []
        sides = []
        for root in roots:
            if root.has(sp.I) or self.case.domain(root):
                continue
            if low != -sp.oo and self.case.decide(sp.Le(root, low, evaluate=False)):
                sides.append(1)
            elif high != sp.oo and self.case.decide(sp.Ge(root, high, evaluate=False)):
                sides.append(-1)
            else:
                raise _Break(root)
        return sides or [0]
