"""Characteristic functions of sums of independent variables, and convergence in law.

Every other rule takes its terms to be real, so a characteristic function is either brought to the
form ``E[exp(i·angle)] ** count`` and compared as such, or shown to be real and replaced.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from derive.kernel.budget import GaveUp
from derive.kernel.probability.moments import Averager, resolved
from derive.kernel.theorems import Theorem
from derive.terms.binding import free_variables, fresh, rebuild
from derive.terms.claim import COMPARISONS, Claim, walk
from derive.terms.logic import ForAll
from derive.terms.probability import IID, Characteristic, E, Law, Var, declared, entries, unbound

if TYPE_CHECKING:
    from derive.kernel.context import Context


class Power(NamedTuple):
    """``E[exp(i·angle)] ** count``."""

    angle: sp.Expr
    count: sp.Expr


def converges(claim: Claim, context: Context) -> bool:
    """Whether a claim of convergence in law, or about a characteristic function, holds."""
    rules = _Rules(claim, context)
    lhs, rhs = claim.lhs, claim.rhs
    if claim.relation == "->":
        return rules.in_law(lhs, rhs)
    if claim.relation == "~":
        return not rhs.has(Characteristic) and rules.expands(lhs, rhs, claim.order)
    if claim.relation not in COMPARISONS:
        return False
    if claim.relation == "==" and rules.same(lhs, rhs):
        return True
    return context.compare(rules.real(lhs), claim.relation, rules.real(rhs))


class _Rules:
    def __init__(self, claim: Claim, context: Context) -> None:
        self.claim = claim
        self.context = context
        self.averager = Averager(context, declared(context.given))

    def power(self, expr: sp.Expr) -> Power | None:
        """A whole power of a characteristic function, in terms of one member of the sample."""
        base, count = expr.args if expr.is_Pow else (expr, sp.S.One)
        if not isinstance(base, Characteristic) or base.args[0].has(Characteristic):
            return None
        variable, t = base.args
        plain = not self.averager.varies(sp.Tuple(t, count)) and not t.has(Characteristic)
        if not plain or not self.averager.varies(variable) or not self._counts(count):
            return None
        angle, terms = self._summand(resolved(t * variable, self.context))
        if len(set(entries(angle, self.averager.random).values())) == 1:
            angle = self.averager.representative(angle)
        return Power(angle, count * terms)

    def _counts(self, count: sp.Expr) -> bool:
        return self.context.holds(sp.Q.integer(count)) and self.context.compare(count, ">", 0)

    def _summand(self, angle: sp.Expr) -> Power:
        """``angle`` as ``count`` independent terms with one law: then the function is a power."""
        scale, shift, core = self.averager.affine(angle)
        if self.averager.fixed_length(core, sp.Sum):
            body, (index, low, high) = unbound(core, scale, shift)
            count = high - low + 1
            if self.averager.one_row(body, index, IID) and self._counts(count):
                term = self.averager.representative(scale * body + shift / count)
                if index not in free_variables(term):
                    return Power(term, count)
        return Power(angle, sp.S.One)

    def same(self, lhs: sp.Expr, rhs: sp.Expr) -> bool:
        if isinstance(lhs, sp.Limit) and isinstance(rhs, sp.Limit):
            near = self._along(lhs.args[1])
            return lhs.args[1:] == rhs.args[1:] and near.same(lhs.args[0], rhs.args[0])
        left, right = self.power(lhs), self.power(rhs)
        return left is not None and right is not None and all(map(self.context.equal, left, right))

    def real(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` with each characteristic function, or limit of one, replaced by a real value."""
        if not expr.has(Characteristic):
            return resolved(expr, self.context)
        if isinstance(expr, sp.Limit) and expr.args[2] == sp.oo:
            near = self._along(expr.args[1])
            power = near.power(expr.args[0])
            centre, limit = near.limit(power, expr.args[1]) if power else (None, None)
            if power and self.context.equal(centre, sp.S.Zero):
                return limit
        elif isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Abs):
            return rebuild(expr, [self.real(arg) for arg in expr.args])
        elif (power := self.power(expr)) and (value := self._by_law(power)) is not None:
            return value
        raise GaveUp("a characteristic function is not shown to be real")

    def _by_law(self, power: Power) -> sp.Expr | None:
        scale, shift, core = self.averager.affine(power.angle)
        sine, cosine = (
            self.averager.against_law(wave(scale * core + shift, evaluate=False))
            for wave in (sp.sin, sp.cos)
        )
        if sine is None or not self.context.equal(sine, sp.S.Zero):
            return None
        return self.context.normal(cosine) ** power.count

    def _finite(self, core: sp.Expr, order: int) -> bool:
        """Whether a hypothesis or a law gives ``core`` a finite moment of this order, 1 or 2."""
        integral = self.averager.against_law(core**order)
        if integral is not None:
            value = self.context.normal(integral)
            return not value.has(sp.Integral, sp.Sum, sp.oo, -sp.oo, sp.zoo, sp.nan)
        wanted = {Var(core), E(core**2), E(core**order)}
        return any(moment in wanted for moment in self._stated())

    def _stated(self) -> Iterator[sp.Expr]:
        for fact in self.claim.given:
            fact = fact.fact if isinstance(fact, ForAll) and fact.guard == sp.true else fact
            for side in fact.args if isinstance(fact, Relational) else ():
                rows = (
                    entries(side.args[0], self.averager.random) if isinstance(side, E | Var) else {}
                )
                if len(set(rows.values())) == 1:
                    yield type(side)(self.averager.representative(side.args[0]))

    def expands(self, lhs: sp.Expr, rhs: sp.Expr, order: sp.Expr) -> bool:
        """``φ(t) = 1 − t² Var/2 + o(t²)``, for a variable with mean 0."""
        power = self.power(lhs)
        if not power or power.count != 1 or order.power != 2 or tuple(order.at) != (0,):
            return False
        context, t = self.context.varying(*order.variables), order.variables[0]
        variable = power.angle / t
        if t in free_variables(variable) or not self._finite(self.averager.affine(variable)[2], 2):
            return False
        context.cite(Theorem.CHARACTERISTIC)
        context.note("a zero mean and a finite variance")
        mean, variance = resolved(E(variable), context), resolved(Var(variable), context)
        polynomial = 1 - t**2 * variance / 2
        return context.equal(mean, sp.S.Zero) and context.equal(polynomial, self.real(rhs))

    def _along(self, size: sp.Symbol) -> _Rules:
        return _Rules(self.claim, self.context.varying(size).assuming(size >= 1))

    def limit(self, power: Power, size: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        """``centre`` and a real ``value``, where the power tends to ``exp(i·centre)·value``.

        If ``|a|, |b| ≤ 1`` then ``|aⁿ − bⁿ| ≤ n |a − b|``. So while ``n·scaleᵏ`` stays bounded,
        the function may give way to its expansion of order ``k``, whose error is ``o(scaleᵏ)``.
        """
        context = self.context
        scale, _, core = self.averager.affine(power.angle)
        steady = power.count == size and size not in free_variables(core)
        for order in (1, 2) if steady else ():
            if self._stays_bounded(size * scale**order, size) and self._finite(core, order):
                context.cite(Theorem.CHARACTERISTIC)
                centre = size * resolved(E(power.angle), context)
                spread = scale**2 * resolved(Var(core), context) if order == 2 else sp.S.Zero
                return centre, sp.Limit((1 - context.normal(spread) / 2) ** size, size, sp.oo)
        value = self._by_law(power)
        if value is None:
            raise GaveUp("no finite mean or variance is stated that would settle the limit")
        return sp.S.Zero, sp.Limit(value, size, sp.oo)

    def _stays_bounded(self, expr: sp.Expr, size: sp.Symbol) -> bool:
        if size not in free_variables(self.context.normal(expr)):
            return True
        return self.context.equal(sp.Limit(expr, size, sp.oo), sp.S.Zero)

    def in_law(self, variable: sp.Expr, target: sp.Basic) -> bool:
        """Lévy's theorem, as the one sample size in ``variable`` grows."""
        sizes = {node.limits[-1][2] for node in walk(variable) if isinstance(node, sp.Sum)}
        size = sizes.pop() if len(sizes) == 1 else None
        if not isinstance(size, sp.Symbol) or size in free_variables(target):
            raise GaveUp("'->' needs sums up to one sample size, and a limit that is free of it")
        if free_variables(target) & self.averager.random or target.has(Characteristic):
            return False
        near = self._along(size)
        t = fresh(sp.Symbol("t", real=True), [variable, target, *self.claim.given])
        power = near.power(Characteristic(variable, t))
        if power is None:
            return False
        centre, value = near.limit(power, size)
        context = near.context
        context.cite(Theorem.LEVY)
        context.note("characteristic functions")
        target = resolved(target, context)
        if not isinstance(target, Law):
            return context.equal(centre, t * target) and context.equal(value, sp.S.One)
        # The centre is t times the mean, which the target must share.
        z = sp.Dummy(real=True)
        centred = context.equal(centre, sp.S.Zero)
        mean = sp.S.Zero if centred else context.normal(target.average(z, z))
        angle = t * (z - mean)
        return (
            context.equal(centre, t * mean)
            and context.equal(target.average(sp.sin(angle), z), sp.S.Zero)
            and context.equal(target.average(sp.cos(angle), z), value)
        )
