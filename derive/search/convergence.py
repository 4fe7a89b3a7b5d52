"""What convergence in law implies about moments: a counterexample to that refutes the claim.

A sum of N independent terms, with one law and a finite variance, is ``m + √v·Z`` for a Z that tends
to the standard normal law. So it converges only if its mean m and its variance v do, and then the
characteristic function of the limit has the squared size ``exp(−v)`` at 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.tactics.context import Context
from derive.tactics.probability.characteristic import Rules, sample_size
from derive.tactics.probability.moments import resolved
from derive.tactics.unported import has_analytic
from derive.terms.binding import free_variables
from derive.terms.claim import Claim
from derive.terms.logic import ForAll
from derive.terms.probability import Characteristic, E, Law, Moment, Var

_SHAPE = "the spread or the shape is wrong: the characteristic functions differ in size at 1"
_CENTRE = "the mean of the statistic does not tend to that of the limit"


def consequences(claim: Claim, context: Context) -> Iterator[tuple[Claim, str]]:
    """Equations that hold if ``claim`` does, each with what its failure means."""
    statistic, target = claim.lhs, claim.rhs
    size = sample_size(statistic, target)
    rules = Rules(claim, context).along(size)
    context, averager = rules.context, rules.averager
    power = rules.power(Characteristic(statistic, 1))
    if power is None or power.count != size or averager.varies(target) or target.has(Moment):
        return
    scale, _, core = averager.affine(power.angle)
    # A witness that ties a parameter to one size says nothing of the limit.
    tied = (fact for fact in claim.given if free_variables(fact) > {size})
    if size in free_variables(core) or any(not isinstance(fact, ForAll) for fact in tied):
        return

    def at_target(function: type[sp.Function] | sp.Lambda) -> sp.Expr:
        z = sp.Dummy("z", real=True)
        return target.average(function(z), z) if isinstance(target, Law) else function(target)

    def equation(moving: sp.Expr, fixed: sp.Expr, reason: str) -> Iterator[tuple[Claim, str]]:
        limit = sp.Limit(context.normal(moving), size, sp.oo)
        lhs, rhs = context.normal(limit), context.normal(fixed)
        if not has_analytic(lhs, rhs):
            given = (*claim.given, *context.ledger.of_kind(Boolean))
            yield replace(claim, lhs=lhs, relation="==", rhs=rhs, given=given), reason

    squared = at_target(sp.cos) ** 2 + at_target(sp.sin) ** 2
    # The small laws that stand in for one that is not stated all have a finite variance.
    if not averager.laws or rules.finite(core, 2):
        yield from equation(
            sp.exp(-size * scale**2 * resolved(Var(core), context)), squared, _SHAPE
        )
        mean = size * resolved(E(power.angle), context)
        yield from equation(sp.atan(mean), sp.atan(at_target(sp.Id)), _CENTRE)  # It may tend to ∞.
    elif (function := rules.by_law(power)) is not None:
        yield from equation(function**2, squared, _SHAPE)
