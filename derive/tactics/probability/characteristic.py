"""Characteristic functions of sums of independent variables, and convergence in law.

Every other rule takes its terms to be real, so a characteristic function is either brought to the
form ``E[exp(i·angle)] ** count`` and compared as such, or shown to be real and replaced.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from derive.core.budget import GaveUp
from derive.tactics.probability.moments import Averager, resolved
from derive.tactics.theorems import Theorem
from derive.terms.binding import free_variables, fresh, rebuild
from derive.terms.claim import COMPARISONS, Claim, walk
from derive.terms.logic import ForAll
from derive.terms.probability import (
    IID,
    Characteristic,
    Distributed,
    E,
    Law,
    Moment,
    Var,
    declared,
    entries,
    unbound,
)

if TYPE_CHECKING:
    from derive.tactics.context import Context


class Power(NamedTuple):
    """``E[exp(i·angle)] ** count``."""

    angle: sp.Expr
    count: sp.Expr


def converges(claim: Claim, context: Context) -> bool:
    """Whether a claim of convergence in law, or about a characteristic function, holds."""
    rules = Rules(claim, context)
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


def sample_size(statistic: sp.Expr, target: sp.Basic) -> sp.Symbol:
    """The symbol that grows, in a claim of convergence in law."""
    ends = [node.limits[-1][2] for node in walk(statistic) if isinstance(node, sp.Sum)]
    sizes = free_variables(sp.Tuple(*ends))
    if len(sizes) != 1 or sizes & free_variables(target) or not min(sizes).is_Symbol:
        raise GaveUp("'->' needs sums up to one sample size, and a limit that is free of it")
    return min(sizes)


class Rules:
    """What is known of characteristic functions, under the hypotheses of one claim."""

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
        if self._one_member(angle):
            angle = self.averager.representative(angle)
        return Power(angle, count * terms)

    def _one_member(self, expr: sp.Expr) -> bool:
        return len(set(entries(expr, self.averager.random).values())) == 1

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
        if isinstance(lhs, sp.Limit) and isinstance(rhs, sp.Limit) and lhs.args[2] == sp.oo:
            near = self.along(lhs.args[1])
            return lhs.args[1:] == rhs.args[1:] and near.same(lhs.args[0], rhs.args[0])
        left, right = self.power(lhs), self.power(rhs)
        return left is not None and right is not None and all(map(self.context.equal, left, right))

    def real(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` with each characteristic function, or limit of one, replaced by a real value."""
        if not expr.has(Characteristic):
            return resolved(expr, self.context)
        if isinstance(expr, sp.Limit) and expr.args[2] == sp.oo:
            near = self.along(expr.args[1])
            power = near.power(expr.args[0])
            centre, limit = near.limit(power, expr.args[1]) if power else (None, None)
            if power and self.context.equal(centre, sp.S.Zero):
                return limit
        elif isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Abs):
            return rebuild(expr, [self.real(arg) for arg in expr.args])
        elif (power := self.power(expr)) and (value := self.by_law(power)) is not None:
            return value
        raise GaveUp("a characteristic function is not shown to be real")

    def by_law(self, power: Power) -> sp.Expr | None:
        scale, shift, core = self.averager.affine(power.angle)
        sine, cosine = (
            self.averager.against_law(wave(scale * core + shift, evaluate=False))
            for wave in (sp.sin, sp.cos)
        )
        if sine is None or not self.context.equal(sine, sp.S.Zero):
            return None
        return self.context.normal(cosine) ** power.count

    def finite(self, core: sp.Expr, order: int) -> bool:
        """Whether a hypothesis or a law gives ``core`` a finite moment of this order, 1 or 2."""
        integral = self.averager.against_law(core**order)
        if integral is not None:
            value = self.context.normal(integral)
            return not value.has(sp.Integral, sp.Sum, sp.oo, -sp.oo, sp.zoo, sp.nan)
        wanted = {Var(core), E(core**2), E(core**order)}
        if order == 1 and core.is_Pow and core.exp == 2:
            wanted.add(Var(self.averager.affine(core.base)[2]))
        return any(moment in wanted for moment in self._stated())

    def _stated(self) -> Iterator[sp.Expr]:
        for fact in self.claim.given:
            fact = fact.fact if isinstance(fact, ForAll) and fact.guard == sp.true else fact
            for side in fact.args if isinstance(fact, Relational) else ():
                if isinstance(side, E | Var) and self._one_member(side.args[0]):
                    yield type(side)(self.averager.representative(side.args[0]))

    def expands(self, lhs: sp.Expr, rhs: sp.Expr, order: sp.Expr) -> bool:
        """``φ(t) = 1 + o(t)``, or ``1 − t² Var/2 + o(t²)``, for a variable with mean 0."""
        power, t = self.power(lhs), order.variables[0]
        if not power or power.count != 1 or order.power not in (1, 2) or tuple(order.at) != (0,):
            return False
        context, variable = self._varying(t), power.angle / t
        core = self.averager.affine(variable)[2]
        if t in free_variables(variable) or not self.finite(core, order.power):
            return False
        context.cite(Theorem.CHARACTERISTIC)
        context.note("a zero mean" + " and a finite variance" * (order.power == 2))
        variance = resolved(Var(variable), context) if order.power == 2 else sp.S.Zero
        centred = context.equal(resolved(E(variable), context), sp.S.Zero)
        return centred and context.equal(1 - t**2 * variance / 2, self.real(rhs))

    def _varying(self, variable: sp.Symbol) -> Context:
        """The context in which ``variable`` moves, while the laws stay as they are."""
        about_laws = [fact for fact in self.claim.given if fact.has(Distributed, Moment)]
        if variable in free_variables(sp.Tuple(*about_laws)):
            raise GaveUp(f"the law of the terms changes with {variable}")
        return self.context.varying(variable)

    def along(self, size: sp.Symbol) -> Rules:
        return Rules(self.claim, self._varying(size).assuming(size >= 1))

    def limit(self, power: Power, size: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        """``centre`` and a real ``value``, where the power tends to ``exp(i·centre)·value``.

        If ``|a|, |b| ≤ 1`` then ``|aⁿ − bⁿ| ≤ n |a − b|``. So while ``n·scaleᵏ`` stays bounded,
        the function may give way to its expansion of order ``k``, whose error is ``o(scaleᵏ)``.
        """
        context = self.context
        scale, _, core = self.averager.affine(power.angle)
        steady = power.count == size and size not in free_variables(core)
        for order in (1, 2) if steady else ():
            if self._stays_bounded(size * scale**order, size) and self.finite(core, order):
                context.cite(Theorem.CHARACTERISTIC)
                centre = sp.Limit(size * resolved(E(power.angle), context), size, sp.oo)
                spread = scale**2 * resolved(Var(core), context) if order == 2 else sp.S.Zero
                return centre, sp.Limit((1 - context.normal(spread) / 2) ** size, size, sp.oo)
        value = self.by_law(power)
        if value is None:
            raise GaveUp("no finite mean or variance is stated that would settle the limit")
        return sp.S.Zero, sp.Limit(value, size, sp.oo)

    def _stays_bounded(self, expr: sp.Expr, size: sp.Symbol) -> bool:
        return not self.context.normal(sp.Limit(expr, size, sp.oo)).has(sp.Limit, sp.oo, -sp.oo)

    def in_law(self, variable: sp.Expr, target: sp.Basic) -> bool:
        """Lévy's theorem, as the one sample size in ``variable`` grows."""
        size = sample_size(variable, target)
        if free_variables(target) & self.averager.random or target.has(Characteristic):
            return False
        near = self.along(size)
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
