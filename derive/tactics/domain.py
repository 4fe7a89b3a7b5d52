"""The conditions under which an expression is defined."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import combinations
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.functions import DEFINITIONS, FUNCTIONS, TOTAL, definition_of, is_other_branch
from derive.tactics.hypotheses import negation
from derive.terms import binding
from derive.terms.binding import free_variables, substitute
from derive.terms.calculus import KINKS, Hessian
from derive.terms.claim import SIZED
from derive.terms.extremes import median
from derive.terms.logic import ForAll, between, bounds, comparison
from derive.terms.probability import NODES

if TYPE_CHECKING:
    from derive.tactics.context import Context

MAX_ORDER = 6  # of a derivative that is checked across kinks
_MAX_JOINS = 6
_TOTAL = (*TOTAL, sp.exp, sp.Indexed, sp.IndexedBase, sp.Tuple, sp.Sum, sp.Derivative, sp.Subs)
_TOTAL += (sp.AtomicExpr, AppliedUndef, Relational)
# Functions outside the tables that need no condition of their own.
_KNOWN = (*KINKS, *TOTAL, AppliedUndef, sp.KroneckerDelta, sp.floor, median)
_KNOWN += (sp.binomial, sp.RisingFactorial, sp.FallingFactorial, sp.harmonic)


class Need(IntEnum):
    """Why a condition is there. All but the first may leave out points that do have values."""

    EXACT = 0  # Without it, the expression has no value.
    HELPFUL = 1  # It keeps to the usual domain, such as a positive base for a real power.
    RELIED_ON = 2  # The normal form may be wrong without it, as a derivative is at a kink.


@dataclass(frozen=True)
class Condition:
    fact: Boolean
    need: Need


@lru_cache(maxsize=1 << 14)
def _is_total(expr: sp.Basic) -> bool:
    """Whether the expression is plainly defined, and smooth, everywhere."""
    if expr.is_Pow and not expr.is_Matrix:
        return expr.exp.is_Integer and expr.exp.p > 0 and _is_total(expr.base)
    own = type(expr) in (sp.Add, sp.Mul) or isinstance(expr, _TOTAL)
    return own and all(map(_is_total, expr.args))


class Domain:
    """Collects conditions, innermost first. ``context`` assumes those found so far.

    ``directions`` are the variables of the enclosing derivatives, once for each order.
    """

    def __init__(
        self, context: Context, directions: Sequence[sp.Basic] = (), helpful: bool = True
    ) -> None:
        self.context = context
        self.directions = directions
        self.helpful = helpful
        self.conditions: list[Condition] = []
        self._moving = set(map(binding.whole_variable, directions))
        self._seen: set[sp.Basic] = set()
        self._joins: list[Boolean] = []

    def need(self, fact: Boolean, need: Need = Need.EXACT) -> None:
        unwanted = need is Need.HELPFUL and not self.helpful
        if fact is sp.true or unwanted or self.context.sees(fact):
            return
        shown = False
        with self.context.budget.share(0.1):
            shown = self.context.evidently(fact)
        if not shown:
            self.conditions.append(Condition(fact, need))
        self.context = self.context.extended(fact)

    def region(self, expr: sp.Basic) -> Domain:
        """Visit an expression, then rule out its kinks unless it is differentiable across them."""
        self.visit(expr)
        found, self._joins = dict.fromkeys(self._joins), []
        joins = [join for join in found if not self.context.sees(join)]
        if joins and not self.context.smooth(expr, self.directions):
            for join in list(joins) if 1 < len(joins) <= _MAX_JOINS else ():
                others = [other for other in joins if other != join]
                if others and self.context.extended(*others).smooth(expr, self.directions):
                    joins = others
            for join in joins:
                self.need(join, Need.RELIED_ON)
        return self

    def _moves(self, expr: sp.Basic) -> bool:
        return not self._moving.isdisjoint(free_variables(expr))

    def _inner(self, context: Context, more: Sequence[sp.Basic] = ()) -> Domain:
        return Domain(context, [*self.directions, *more], self.helpful)

    def _adopt(self, inner: Domain, wrap: Callable[[Condition], Condition | None]) -> None:
        for condition in filter(None, map(wrap, inner.conditions)):
            self.need(condition.fact, condition.need)

    def visit(self, expr: sp.Basic) -> None:
        if _is_total(expr) or isinstance(expr, NODES) or expr in self._seen:
            return
        self._seen.add(expr)
        if isinstance(expr, SIZED):
            for size in expr.shape:
                self.need(comparison(size, ">=", sp.S.One))
        elif type(expr) in DEFINITIONS and type(expr) not in TOTAL:
            places, definition = definition_of(expr.func, len(expr.args))
            meaning = substitute(definition, dict(zip(places, expr.args, strict=True)))
            self.visit(sp.Tuple(*expr.args, meaning))
        elif isinstance(expr, sp.Piecewise):
            self._piecewise(expr)
        elif isinstance(expr, binding.DERIVATIVES):
            directions = _directions(expr)
            self.visit(sp.Tuple(*directions))
            self._adopt(self._inner(self.context, directions).region(expr.expr), lambda c: c)
        elif isinstance(expr, sp.Subs):
            self._subs(expr)
        elif isinstance(expr, sp.Sum | sp.Product | sp.Integral | sp.Limit):
            self._binder(expr)
        elif isinstance(expr, ElementwiseApplyFunction | sp.HadamardPower | sp.FunctionMatrix):
            self._entrywise(expr)
        elif not hasattr(expr, "bound_symbols"):
            for arg in expr.args:
                self.visit(arg)
            self._own(expr)

    def _own(self, expr: sp.Basic) -> None:
        moves = bool(self._moving) and self._moves(expr)
        if isinstance(expr, sp.MatPow) and expr.shape == (1, 1):
            self._power(sp.Trace(expr.base), expr.exp, moves)
        elif isinstance(expr, sp.MatPow):
            self._unless_natural(expr.exp, sp.Q.invertible(expr.base))
        elif isinstance(expr, sp.Determinant) and moves:
            self.need(sp.Q.invertible(expr.arg), Need.RELIED_ON)
        elif isinstance(expr, MatrixElement):
            for index, size in zip(expr.args[1:], sp.Tuple(*expr.parent.shape), strict=True):
                self.need(comparison(index, ">="))
                self.need(comparison(index, "<", size))
        elif isinstance(expr, sp.MatrixSlice):
            slices = expr.rowslice, expr.colslice
            for (start, stop, _), size in zip(slices, sp.Tuple(*expr.parent.shape), strict=True):
                for fact in ((start, ">="), (start, "<", stop), (stop, "<=", size)):
                    self.need(comparison(*fact))
        elif isinstance(expr, sp.Pow):
            self._power(expr.base, expr.exp, moves)
        elif isinstance(expr, (*KINKS, sp.KroneckerDelta)) and moves:
            self._joins += [
                comparison(a, "!=", b) for a, b in _meetings(expr) if self._moves(a - b)
            ]
        elif (facts := FUNCTIONS.get(type(expr))) and not is_other_branch(expr):
            for end, relation in zip(facts.domain, "><", strict=True):
                if end in (sp.oo, -sp.oo):
                    continue
                inside = comparison(expr.args[-1], relation, end)
                if facts.beyond:
                    outside = self.context.sees(inside.negated)
                    self.need(sp.Q.finite(expr) if outside else inside, Need.HELPFUL)
                else:
                    self.need(comparison(inside.lhs, relation + "=" * facts.closed, end))
                    self.need(inside if moves else sp.true, Need.RELIED_ON)
        elif isinstance(expr, sp.Function) and not isinstance(expr, _KNOWN) and not expr.is_real:
            self.need(sp.Q.finite(expr))

    def _power(self, base: sp.Expr, exponent: sp.Expr, moves: bool) -> None:
        if exponent.is_Integer:
            self.need(comparison(base, "!=") if exponent.p < 0 else sp.true)
            return
        if exponent.is_Rational:
            self.need(comparison(base, ">" if exponent.p < 0 else ">="))
        elif self.context.sees(sp.Q.integer(exponent)) and not self._moves(exponent):
            self._unless_natural(exponent, comparison(base, "!="))
            return
        elif not self.context.sees(comparison(base, "<")) and not all(
            self.context.sees(comparison(part, ">=")) for part in (base, exponent)
        ):
            self.need(comparison(base, ">"), Need.HELPFUL)
        self.need(comparison(base, ">") if moves else sp.true, Need.RELIED_ON)

    def _unless_natural(self, exponent: sp.Expr, invertible: Boolean) -> None:
        negative = comparison(exponent, "<")
        if not self.context.sees(negative.negated):
            self.need(_implies(sp.true if self.context.sees(negative) else negative, invertible))

    def _piecewise(self, expr: sp.Piecewise) -> None:
        passed: list[Boolean] = []
        for value, condition in expr.args:
            for part, guard in ((condition, passed), (value, [*passed, condition])):
                guard = [fact for fact in guard if fact is not sp.true]
                inner = self._inner(self.context.extended(*guard))
                inner.visit(part)
                self._joins += inner._joins
                chosen = sp.And(*guard) if inner.conditions else sp.true
                for found in inner.conditions:
                    self.need(_implies(chosen, found.fact), found.need)
            relations = sorted(condition.atoms(Relational), key=sp.default_sort_key)
            self._joins += [comparison(r.lhs, "!=", r.rhs) for r in relations if self._moves(r)]
            passed.append(negation(condition))
        if condition is not sp.true:
            self.need(sp.Or(*(condition for _, condition in expr.args)))

    def _subs(self, expr: sp.Subs) -> None:
        self.visit(expr.point)
        if not all(isinstance(variable, binding.VARIABLES) for variable in expr.variables):
            return
        if not binding.mentions(expr.expr, (*binding.DERIVATIVES, sp.Integral)):
            self.visit(substitute(expr.expr, dict(zip(expr.variables, expr.point, strict=True))))
            return
        names = {variable: binding.undeclared(variable) for variable in expr.variables}
        point = dict(zip(names.values(), expr.point, strict=True))
        carried = [
            name for name, value in point.items() if self._moves(value) for _ in self.directions
        ]
        inner = self._inner(self.context, carried).region(substitute(expr.expr, names))
        self._adopt(inner, lambda c: replace(c, fact=substitute(c.fact, point)))

    def _binder(self, expr: sp.Basic) -> None:
        body, variable, ends = binding.opened(expr)
        self.visit(sp.Tuple(*ends))
        context = self.context.varying(variable)
        if isinstance(expr, sp.Integral | sp.Limit) or any(end.is_infinite for end in ends):
            # Its own rules look after its variable.
            for condition in Domain(context, helpful=False).region(body).conditions:
                if condition.need is Need.EXACT and variable not in free_variables(condition.fact):
                    self.need(condition.fact)
            return
        inner = self._inner(context.extended(*bounds(variable, *ends)))
        inner.region(body)
        self._over(inner, [(variable, *ends)])

    def _entrywise(self, expr: sp.MatrixExpr) -> None:
        i, j = sp.Dummy("i", integer=True), sp.Dummy("j", integer=True)
        limits = [
            (index, sp.S.Zero, n - sp.S.One)
            for index, n in zip((i, j), expr.shape, strict=True)
            if n != 1
        ]
        at = [sp.S.Zero if n == 1 else index for index, n in zip((i, j), expr.shape, strict=True)]
        entries = [
            MatrixElement(a, *at) if a.is_Matrix else a
            for a in expr.args
            if not isinstance(a, sp.Lambda)
        ]
        if isinstance(expr, sp.FunctionMatrix):
            body = binding.apply(expr.lamda, at)
        elif isinstance(expr, sp.HadamardPower):
            body = sp.Pow(*entries)
        else:
            body = binding.apply(expr.function, entries)
        self.visit(sp.Tuple(*(arg for arg in expr.args if arg.is_Matrix)))
        ranges = (fact for limit in limits for fact in bounds(*limit))
        self._over(self._inner(self.context.extended(*ranges)).region(body), limits)

    def _over(self, inner: Domain, limits: Sequence[tuple[sp.Basic, ...]]) -> None:
        """Adopt conditions that hold at every index."""
        for condition in inner.conditions:
            used = [limit for limit in limits if limit[0] in free_variables(condition.fact)]
            if used:
                guard = sp.And(*(between(*limit) for limit in used))
                indices = [limit[0] for limit in used]
                self.need(ForAll(indices, condition.fact, guard), condition.need)
            else:
                filled = (comparison(low, "<=", high) for _, low, high in limits)
                guard = sp.And(*(fact for fact in filled if not self.context.sees(fact)))
                self.need(_implies(guard, condition.fact), condition.need)


def _implies(guard: Boolean, fact: Boolean) -> Boolean:
    return fact if guard is sp.true else sp.Implies(guard, fact, evaluate=False)


def _directions(expr: sp.Basic) -> list[sp.Basic]:
    if isinstance(expr, sp.Derivative):
        counts = [
            (wrt, count if count.is_Integer else MAX_ORDER + 1)
            for wrt, count in expr.variable_count
        ]
    else:
        listed = expr.wrt if isinstance(expr.wrt, sp.Tuple) else [expr.wrt]
        counts = [(wrt, 1 + isinstance(expr, Hessian)) for wrt in listed]
    return [wrt for wrt, count in counts for _ in range(min(int(count), MAX_ORDER + 1))]


def _meetings(kink: sp.Basic) -> Iterator[tuple[sp.Basic, sp.Basic]]:
    """Pairs of expressions that are equal where two branches meet."""
    if isinstance(kink, sp.Max | sp.Min | sp.KroneckerDelta):
        yield from ((b, a) if a.is_number else (a, b) for b, a in combinations(kink.args, 2))
    else:
        yield kink.args[0], sp.S.Zero
