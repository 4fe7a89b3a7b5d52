"""Claims about ``ArgMin``, ``ArgMax`` and ``Convex``, written out as inequalities.

The points that compete meet the domain, the variables' declarations and the hypotheses that mention
them, and the objective has a value there. A maximum is a minimum of the negative.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import Refused
from derive.core.notation import all_of, any_of, defined, implies, same, unequal
from derive.core.sorts import REAL
from derive.core.terms import Term, abstract, fresh, function, node
from derive.core.theorems.convexity import mix, share
from derive.terms.binding import free_variables
from derive.terms.claim import Claim
from derive.terms.optimum import Convex, Optimum
from derive.terms.probability import Declaration
from derive.translation.chance import at_every_outcome, random_variables
from derive.translation.formulas import Translator, value_of
from derive.translation.statements import declaration, exactly


def is_about_optima(claim: Claim) -> bool:
    return any(isinstance(side, Optimum | Convex) for side in (claim.lhs, claim.rhs))


def moving(claim: Claim) -> set[sp.Basic]:
    """The variables that range over the competing points, and are not free in the claim too."""
    sides = [side for side in (claim.lhs, claim.rhs) if isinstance(side, Optimum | Convex)]
    bound = {variable for side in sides for variable in side.variables}
    if isinstance(claim.rhs, Convex):
        return bound
    return bound - free_variables(claim.lhs) - free_variables(claim.rhs)


def restricts(fact: Boolean, variables: set[sp.Basic]) -> bool:
    """Whether a hypothesis says which points compete."""
    return not isinstance(fact, Declaration) and not free_variables(fact).isdisjoint(variables)


def _problem(
    translate: Translator, claim: Claim, expr: sp.Basic, over: Optimum | Convex
) -> tuple[Term, Term]:
    """The objective, and the property of the points that compete."""
    symbols, bound = list(over.variables), moving(claim)
    facts = [fact for fact in claim.given if restricts(fact, bound & {*symbols})]
    if any(restricts(fact, {*symbols} ^ bound) for fact in facts):
        raise Refused("a hypothesis ties a variable that moves to one that does not")
    value = translate.number(expr)
    value = -value if isinstance(over, Optimum) and over.sign < 0 else value
    stated = [exactly(translate, fact) for fact in (*facts, *sp.And.make_args(over.domain))]
    # The translator has not seen these hypotheses, which may speak of all outcomes.
    unseen = random_variables(facts, translate.given) - translate.random
    if unseen or any(at_every_outcome(translate, fact) for fact in stated[: len(facts)]):
        raise Refused("a constraint may use only the moments of variables that are declared random")
    if any(translate(symbol).sort.whole or translate(symbol).random for symbol in symbols):
        raise Refused("the prover optimises over real variables only")
    domain = all_of([*(declaration(translate, symbol) for symbol in symbols), *stated])
    return translate.bind(symbols, value), translate.bind(symbols, domain & defined(value))


def mixed(start: Sequence[Term], end: Sequence[Term], t: Term) -> tuple[Term, ...]:
    """The point that is a share ``t`` of the way from one point to another."""

    def between(a: Term, b: Term) -> Term:
        if a.sort.arguments:
            return function(lambda *at: mix(a(*at), b(*at), t), *a.sort.arguments)
        return mix(a, b, t)

    return tuple(map(between, start, end))


def _every(variables: Sequence[Term], guard: Term, fact: Term) -> Term:
    return node("forall", abstract(variables, implies(guard, fact)))


def _anywhere(objective: Term) -> list[Term]:
    return [fresh(sort) for sort in objective.sort.arguments]


def convex(objective: Term, domain: Term) -> Term:
    x, y, t = _anywhere(objective), _anywhere(objective), fresh(REAL)
    z = mixed(x, y, t)
    under = objective(*z) <= mix(objective(*x), objective(*y), t)
    return _every([*x, *y, t], all_of([domain(*x), domain(*y), share(t)]), domain(*z) & under)


def differs(x: Sequence[Term], point: Sequence[Term]) -> Term:
    return any_of(map(unequal, x, point))


def least(objective: Term, domain: Term, point: Sequence[Term]) -> Term:
    x = _anywhere(objective)
    return domain(*point) & _every(x, domain(*x), objective(*point) <= objective(*x))


def least_only(objective: Term, domain: Term, point: Sequence[Term]) -> Term:
    x = _anywhere(objective)
    elsewhere = _every(x, least(objective, domain, x), ~differs(x, point))
    return least(objective, domain, point) & elsewhere


def optimum_goal(translate: Translator, claim: Claim) -> Term:
    """The statement, with the objective, the domain and the point as its subjects."""
    if claim.relation == "is" and isinstance(claim.rhs, Convex):
        problem = _problem(translate, claim, claim.lhs, claim.rhs)
        return node("about", convex(*problem), *problem, data="convex")
    swapped = claim.relation == "==" and not isinstance(claim.rhs, Optimum)
    other, optimum = (claim.rhs, claim.lhs) if swapped else (claim.lhs, claim.rhs)
    only = claim.relation == "=="
    if claim.relation not in ("==", "in") or not isinstance(optimum, Optimum):
        raise Refused("a point is 'in' an ArgMin or an ArgMax, and a set may equal one")
    problem = _problem(translate, claim, optimum.expr, optimum)
    if only and isinstance(other, Optimum):
        second = _problem(translate, claim, other.expr, other)
        if second[0].sort.arguments != problem[0].sort.arguments:
            raise Refused("the two optima are over different kinds of variable")
        x = _anywhere(problem[0])
        alike = node("forall", abstract(x, same(least(*problem, x), least(*second, x))))
        return node("about", alike, *problem, *second, data="same")
    if only and not (isinstance(other, sp.FiniteSet) and len(other.args) == 1):
        raise Refused("the prover shows an optimum to be a set of one point, and of no more")
    point = _point(translate, other.args[0] if only else other, problem[0])
    if only and any(value.sort.arguments for value in point):
        raise Refused("an array is never the only optimum, as it has entries that are not used")
    meaning, kind = (least_only, "only") if only else (least, "least")
    return node("about", meaning(*problem, point), *problem, *point, data=kind)


def _point(translate: Translator, point: sp.Basic, objective: Term) -> list[Term]:
    sorts = objective.sort.arguments
    several = isinstance(point, sp.Tuple) or (len(sorts) > 1 and isinstance(point, sp.MatrixBase))
    listed = list(point) if several else [point]
    if len(listed) != len(sorts):
        raise Refused(f"{point} does not have one value for each variable")
    return [value_of(translate, value, sort) for value, sort in zip(listed, sorts, strict=True)]
