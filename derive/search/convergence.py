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

from derive.core.notation import cos, mean
from derive.core.terms import Term
from derive.search.moments import worked_out
from derive.tactics.chance.characteristic import in_standard_form
from derive.tactics.context import Context
from derive.tactics.limits.nearby import other_side
from derive.tactics.prover import Prover
from derive.terms.binding import free_variables
from derive.terms.claim import Claim, has_analytic
from derive.terms.logic import ForAll
from derive.terms.probability import (
    Distributed,
    E,
    Law,
    Moment,
    Var,
    declared,
    exposed,
)
from derive.translation.chance import sample_size, setting

_SHAPE = "the spread or the shape is wrong: the characteristic functions differ in size at 1"
_CENTRE = "the mean of the statistic does not tend to that of the limit"


def consequences(claim: Claim, context: Context) -> Iterator[tuple[Claim, str]]:
    """Equations that hold if ``claim`` does, each with what its failure means."""
    statistic, target = claim.lhs, claim.rhs
    size = sample_size(statistic, target)
    laws = setting(context.translate)
    context = context.without(size).assuming(size >= 1)

    def one_term(prover: Prover, term: Term) -> list[sp.Expr]:
        """The scale, the core and the shift of each term, if there are ``size`` of them."""
        found, n = in_standard_form(prover, mean(cos(term), laws)), context.translate(size)
        steady = found and other_side(found[1]).args[2] is n and n not in laws.free
        return [*map(context.write, found[0])] if found and steady else []

    parts: list[sp.Expr] = context.asking(statistic, one_term, [])
    if not parts or exposed(target) & declared(claim.given) or target.has(Moment):
        return
    scale, core, shift = parts
    angle = scale * core + shift
    # A witness that ties a parameter to one size says nothing of the limit.
    tied = (fact for fact in claim.given if free_variables(fact) > {size})
    if size in free_variables(core) or any(not isinstance(fact, ForAll) for fact in tied):
        return

    def at_target(function: type[sp.Function] | sp.Lambda) -> sp.Expr:
        z = sp.Dummy("z", real=True)
        return target.average(function(z), z) if isinstance(target, Law) else function(target)

    needs: list[Boolean] = []

    def value(expr: sp.Expr) -> sp.Expr:
        worked = worked_out(expr, context.assuming(*needs))
        needs.extend(worked.conditions)
        return worked.value

    def equation(moving: sp.Expr, fixed: sp.Expr, reason: str) -> Iterator[tuple[Claim, str]]:
        lhs, rhs = value(sp.Limit(moving, size, sp.oo)), value(fixed)
        if not has_analytic(lhs, rhs):
            given = (*claim.given, *needs)
            yield replace(claim, lhs=lhs, relation="==", rhs=rhs, given=given), reason

    squared, spread = at_target(sp.cos) ** 2 + at_target(sp.sin) ** 2, value(Var(core))
    stated = any(isinstance(fact, Distributed) for fact in claim.given)
    # The small laws that stand in for one that is not stated all have a finite variance.
    if not stated or not spread.has(Moment, sp.nan, sp.oo):
        yield from equation(sp.exp(-size * scale**2 * spread), squared, _SHAPE)
        centre = size * value(E(angle))  # It may tend to ∞.
        yield from equation(sp.atan(centre), sp.atan(at_target(sp.Id)), _CENTRE)
    elif not (power := value(E(sp.cos(angle)) ** 2 + E(sp.sin(angle)) ** 2)).has(Moment):
        yield from equation(power**size, squared, _SHAPE)
