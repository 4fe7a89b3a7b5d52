"""The rules by which a function on a convex set is shown to be convex.

Every rule yields a continuous function, so the values that a convex part takes form an interval.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.tactics.context import Context
from derive.tactics.shape import defined, derivative, evident_sign, implied, signed, surely
from derive.tactics.theorems import Theorem
from derive.terms.binding import (
    DERIVATIVES,
    apply,
    free_variables,
    fresh,
    mentions,
    peeled,
    rebuild,
    substitute,
)
from derive.terms.calculus import Hessian
from derive.terms.logic import ForAll, bounds, comparison, instantiated
from derive.terms.matrices import Semidefinite
from derive.terms.optimum import Landscape
from derive.terms.probability import NODES

_ZERO = sp.S.Zero
_T = sp.Symbol("t", real=True)
_ARRAYS = (sp.MatrixExpr, sp.Indexed, MatrixElement)
# A part of one of these is no single number: it runs over an index, or is random.
_CLOSED = (ExprWithLimits, sp.Subs, sp.Limit, *_ARRAYS, *DERIVATIVES, *NODES)
_CONES = (sp.Q.symmetric, sp.Q.positive_definite)


@dataclass(frozen=True)
class Curvature:
    """Questions about functions of ``variables``, which range over a convex set.

    Each function must be defined on all of that set.
    """

    variables: tuple[sp.Basic, ...]
    context: Context
    _unproved: set[sp.Expr] = field(default_factory=set)

    @classmethod
    def of(cls, land: Landscape, context: Context) -> Curvature:
        return cls(land.variables, context.assuming(*land.facts))

    def assuming(self, *facts: Boolean) -> Curvature:
        return Curvature(self.variables, self.context.assuming(*facts))

    def varies(self, expr: sp.Basic) -> bool:
        return not free_variables(expr).isdisjoint(self.variables)

    def factors(self, expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The part of a product that varies, and the part that does not."""
        varying, constant = sp.sift(sp.Mul.make_args(expr), self.varies, binary=True)
        return sp.Mul(*varying), sp.Mul(*constant)

    def convex_fact(self, fact: Boolean) -> bool:
        """Whether the points that also meet ``fact`` form a convex set."""
        if not self.varies(fact):
            return True
        if isinstance(fact, sp.And):
            return all(map(self.convex_fact, fact.args))
        if isinstance(fact, ForAll):
            body, guard = instantiated(fact)
            return not self.varies(guard) and self.assuming(guard).convex_fact(body)
        if isinstance(fact, sp.Eq | Semidefinite):
            return all(map(self.affine, fact.args))
        if isinstance(fact, sp.AppliedPredicate):
            return fact.function in _CONES and self.affine(fact.arguments[0])
        if isinstance(fact, Relational) and not isinstance(fact, sp.Ne):
            return defined(self.context, fact) and self.convex(fact.lts - fact.gts)
        return False

    def affine(self, expr: sp.Basic) -> bool:
        if not self.varies(expr) or expr in self.variables:
            return True
        if isinstance(expr, sp.Indexed | MatrixElement | sp.Sum):
            return self.affine(expr.args[0]) and not self.varies(sp.Tuple(*expr.args[1:]))
        if isinstance(expr, sp.Add | sp.Trace | sp.Transpose):
            return all(map(self.affine, expr.args))
        if isinstance(expr, sp.Mul | sp.HadamardProduct):
            return sum(map(self.varies, expr.args)) == 1 and all(map(self.affine, expr.args))
        return False

    def convex(self, expr: sp.Expr) -> bool:
        self.context.spend(100)
        if expr in self._unproved:
            return False
        if self.affine(expr) or self.context.ledger.attempt(lambda: self._convex(expr)):
            return True
        self._unproved.add(expr)
        return False

    def _convex(self, expr: sp.Expr) -> bool:
        core, scale = self.factors(expr)
        if relation := evident_sign(self.context, scale, ">=", "<="):
            sign = 1 if relation == ">=" else -1
            if self._by_form(core, sign) or (not core.is_Add and self._by_composition(core, sign)):
                self.context.note("the rules of composition for convex functions")
                self.context.cite(Theorem.CONVEX_PARTS)
                return True
        used = tuple(v for v in self.variables if v in free_variables(expr))
        if self._by_hessian(expr, used):
            return True
        self.context.cite(Theorem.CONVEX_PARTS)
        return (expr.is_Add or not relation) and self._by_composition(expr, 1)

    def _by_form(self, core: sp.Expr, sign: int) -> bool:
        """Whether ``sign * core`` is a sum, maximum, log-sum-exp or norm of the right parts."""
        if isinstance(core, sp.Max if sign > 0 else sp.Min):
            return all(self.convex(sign * part) for part in core.args)
        if terms := self._terms(core):
            return all(shape.convex(sign * term) for shape, term in terms)
        if isinstance(core, sp.log):
            if isinstance(inner := core.args[0], sp.Determinant):
                definite = sp.Q.positive_definite(inner.arg)
                return sign < 0 and self.affine(inner.arg) and self.context.holds(definite)
            return self._log_convex(inner**sign) or (sign < 0 and self._mass(inner))
        return sign > 0 and core.is_Pow and self._norm_power(core)

    def _terms(self, total: sp.Expr) -> list[tuple[Curvature, sp.Expr]]:
        """The terms of a sum of any kind, with their indices in range; none for anything else."""
        if total.is_Add:
            return [(self, term) for term in total.args]
        if isinstance(total, sp.Sum) and not self.varies(sp.Tuple(*total.limits[-1][1:])):
            body, (index, low, high) = peeled(total)
            new = self._new(sp.Symbol(index.name, integer=True), total)
            return [(self.assuming(*bounds(new, low, high)), substitute(body, {index: new}))]
        if not isinstance(total, sp.Trace) or not mentions(total, ElementwiseApplyFunction):
            return []
        if total.arg.is_MatAdd:
            return [(self, sp.Trace(term)) for term in total.arg.args]
        scalar, product = total.arg.as_coeff_mmul()
        factors = product.args
        place = next((n for n, factor in enumerate(factors) if self.varies(factor)), 0)
        if not isinstance(mapped := factors[place], ElementwiseApplyFunction):
            return []
        # tr(A f(M) B) is the sum of (BA)ⱼᵢ f(Mᵢⱼ).
        weights = sp.MatMul(sp.Identity(mapped.cols), *factors[place + 1 :], *factors[:place])
        i, j = (sp.Dummy(integer=True) if n != 1 else _ZERO for n in mapped.shape)
        inside = self.assuming(i >= 0, i < mapped.rows, j >= 0, j < mapped.cols)
        value = apply(mapped.function, [MatrixElement(mapped.expr, i, j)])
        return [(inside, scalar * inside.context.normal(MatrixElement(weights, j, i)) * value)]

    def _log_convex(self, expr: sp.Expr) -> bool:
        """Whether ``expr`` is 0 throughout, or the exponential of a convex function."""
        if not self.varies(expr):
            return self.context.compare(expr, ">=", _ZERO)
        if terms := self._terms(expr):
            return all(shape._log_convex(term) for shape, term in terms)
        if isinstance(expr, sp.exp):
            return self.convex(expr.exp)
        return expr.is_Mul and all(map(self._log_convex, expr.args))

    def _mass(self, expr: sp.Expr) -> bool:
        """Whether a positive ``expr`` is ``F(b) − F(a)``, with ``F′`` log-concave and affine ends.

        With one end only, ``F`` must tend to 0 at the other.
        """
        core, scale = self.factors(expr)
        terms, constants = sp.sift(sp.Add.make_args(core), self.varies, binary=True)
        t = self._new(_T, expr)
        straight = ((g for u, g in self._outers(term, t) if self.affine(u)) for term in terms)
        ends = [next(outers, None) for outers in straight]
        if len(ends) > 2 or None in ends or not evident_sign(self.context, scale, ">"):
            return False
        primitive, context = sp.Add(ends[0], *constants), self.context.varying(t)
        if context.domain(derivative(primitive, t)):
            return False
        slope = context.normal(derivative(primitive, t))
        sign = {">": 1, "<": -1}.get(evident_sign(context, slope, ">", "<"))
        if sign is None:
            return False
        if len(ends) == 2:
            closed = any(context.equal(primitive, -substitute(ends[1], {t: s})) for s in (t, -t))
        else:
            # The second derivative serves as well, unless the integrand is simpler than F.
            simpler = any(not slope.has(call.func) for call in primitive.atoms(sp.Function))
            closed = simpler and context.normal(sp.Limit(primitive, t, -sign * sp.oo)) == 0
        if not (closed and signed(-sp.log(sign * slope), t, 2, ">=", context)):
            return False
        context.cite(Theorem.PREKOPA)
        return True

    def _norm_power(self, power: sp.Pow) -> bool:
        """Whether ``power`` is a p-norm of affine parts, to an exponent of at least 1."""
        if self.varies(power.exp) or power.exp.is_Integer:
            return False
        powers = (node for node in sp.preorder_traversal(power.base) if node.is_Pow)
        p = next((node.exp for node in powers if self.varies(node.base)), sp.Integer(2))
        if self.varies(p) or not free_variables(p) <= free_variables(power):
            return False
        large = all(self.context.compare(e, ">=", sp.S.One) for e in (p, p * power.exp))
        return large and self._sum_of_powers(power.base, p)

    def _sum_of_powers(self, expr: sp.Expr, p: sp.Expr) -> bool:
        core, scale = self.factors(expr)
        if not self.context.compare(scale, ">=", _ZERO):
            return False
        if terms := self._terms(core):
            return all(shape._sum_of_powers(term, p) for shape, term in terms)
        if isinstance(core, sp.Trace) and isinstance(core.arg, sp.MatMul) and p == 2:
            args = core.arg.args
            half = sp.MatMul(*args[len(args) // 2 :])
            gram = sp.Trace(sp.MatMul(sp.Transpose(half), half))
            return self.affine(half) and self.context.equal(core, gram)
        if core.is_Pow and core.exp == p and isinstance(core.base, sp.Abs):
            return self.affine(core.base.args[0])
        return core == 1 or bool(
            core.is_Pow and core.exp == p and p.is_even and self.affine(core.base)
        )

    def _by_composition(self, expr: sp.Expr, sign: int) -> bool:
        """``g(u)`` is convex if ``g`` is, and ``u`` is affine or bends the way that ``g`` runs."""
        t = self._new(_T, expr)
        outers = dict(self._outers(expr, t))
        straight, curved = sp.sift(outers, self.affine, binary=True)
        for inner in (*straight[:1], *curved):
            # Each of these facts holds when t is the value of the inner part.
            known = [_through(fact, inner, t) for fact in self.context.given if self.varies(fact)]
            if relation := evident_sign(self.context, inner, ">", ">=", "<", "<="):
                known.append(comparison(t, relation, _ZERO))
            there = self.context.assuming(*(fact for fact in known if not self.varies(fact)))
            outer = sign * outers[inner]
            there = there.assuming(*there.domain(outer, exact=True))
            if there.domain(outer) or not signed(outer, t, 2, ">=", there):
                continue
            bends = (
                self.convex(s * inner) and signed(s * outer, t, 1, ">=", there) for s in (1, -1)
            )
            if inner in straight or any(bends):
                return True
        return False

    def _outers(self, expr: sp.Expr, t: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """Each part ``u`` through which alone ``expr`` varies, larger ones first, and ``g(t)``."""
        found, level = [], [expr]
        while level:
            args = (arg for node in level if not isinstance(node, _CLOSED) for arg in node.args)
            level = list(dict.fromkeys(filter(self.varies, args)))
            found += [n for n in level if isinstance(n, sp.Expr) and not n.is_Matrix]
        for inner in dict.fromkeys(part.as_coeff_Mul()[1] for part in found):
            outer = _through(expr, inner, t)
            if not self.varies(outer) and not self.context.domain(inner):
                yield inner, outer

    def _by_hessian(self, expr: sp.Expr, used: tuple[sp.Basic, ...]) -> bool:
        """The second derivative along any direction is not negative."""
        if len(used) == 1 and isinstance(used[0], sp.Symbol):
            others = set(self.variables) - set(used)
            return signed(expr, used[0], 2, ">=", self.context.without(*others))
        land = Landscape(expr, used, ())
        direction = land.copy(self.context.given).variables
        bend = self.along(land, used, [(sp.S.One, direction)], 2)
        if bend is None or not self.context.compare(bend, ">=", _ZERO):
            hessian = _hessian(expr, used)
            if bend is None or hessian is None or not self.context.holds(Semidefinite(hessian)):
                return False
        self.context.cite(Theorem.SECOND_ORDER)
        return True

    def strictly_convex(self, expr: sp.Expr) -> bool:
        """Whether ``expr``, or a term of it beside a convex rest, has a definite Hessian."""
        for term in dict.fromkeys([expr, *sp.Add.make_args(expr)]):
            hessian = _hessian(term, self.variables)
            if hessian is None or not self.varies(term) or self.context.domain(hessian):
                continue
            if hessian.shape == (1, 1):
                definite = surely(self.context, sp.Trace(hessian), ">", _ZERO)
            else:
                definite = self.context.holds(sp.Q.positive_definite(hessian))
            if definite and self.convex(expr - term):
                self.context.cite(Theorem.SECOND_ORDER)
                return True
        return False

    def along(
        self, land: Landscape, start: tuple, direction: list[tuple], order: int
    ) -> sp.Expr | None:
        """A derivative at ``start``, along a sum of weighted points, if it surely exists."""
        t = self._new(_T, sp.Tuple(land.expr, *start, *(v for _, end in direction for v in end)))
        moved = land.mixed((sp.S.One, start), *((weight * t, place) for weight, place in direction))
        slope = derivative(moved.expr, t, order)
        needed = (substitute(condition, {t: 0}) for condition in self.context.domain(slope))
        if not all(implied(condition, self.context) for condition in needed):
            return None
        return substitute(self.context.normal(slope), {t: 0})

    def _new(self, variable: sp.Basic, beside: sp.Basic) -> sp.Basic:
        return fresh(variable, [beside, *self.variables, *self.context.given])


def _hessian(expr: sp.Expr, variables: tuple[sp.Basic, ...]) -> Hessian | None:
    if all(isinstance(variable, sp.Symbol) for variable in variables):
        return Hessian(expr, variables)
    column = len(variables) == 1 and variables[0].is_Matrix and variables[0].cols == 1
    return Hessian(expr, variables[0]) if column else None


def _through(expr: sp.Basic, inner: sp.Expr, t: sp.Symbol) -> sp.Basic:
    """``expr`` with ``t`` for ``inner``, where that or a multiple of it occurs."""
    if expr == inner:
        return t
    if isinstance(expr, (*_CLOSED, ForAll, sp.AppliedPredicate, Semidefinite)) or not expr.args:
        return expr
    if expr.is_Mul and inner.is_Mul and set(inner.args) <= set(expr.args):
        return t * sp.Mul(*(_through(f, inner, t) for f in expr.args if f not in inner.args))
    if expr.is_Add and inner.is_Add:
        weight, term = inner.args[-1].as_coeff_Mul()
        multiple = expr.as_coefficients_dict().get(term, _ZERO) / weight
        rest = expr - multiple * inner
        left = {part for part in sp.Add.make_args(rest) if not part.is_Number}
        if multiple and left < set(expr.args):
            return multiple * t + _through(rest, inner, t)
    return rebuild(expr, [_through(arg, inner, t) for arg in expr.args])
