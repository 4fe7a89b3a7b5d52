"""What an estimate is said to be."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Statement
from derive.terms.binding import free_variables, substitute
from derive.terms.claim import term
from derive.terms.logic import ForAll
from derive.terms.optimum import ArgMax


@dataclass(frozen=True, kw_only=True)
class Point(Statement):
    """The result gives each parameter a value at which ``objective`` is highest.

    Attributes:
        objective: The logarithm of the likelihood times the prior.
        named: Values that hold a statistic which the claim knows only by its name and its defining
            facts, such as the median, and the same values with that name.
        needs: That those facts are true of the statistics, where that can be checked.
    """

    objective: sp.Expr
    parameters: tuple[sp.Expr, ...]
    named: Mapping[sp.Expr, sp.Expr] = field(default_factory=dict)
    needs: tuple[Goal, ...] = ()

    def values(self, result: Any) -> list[sp.Expr]:
        if not isinstance(result, Mapping) or {*result} != {*self.parameters}:
            raise TypeError(f"it must be a dict with the keys {self.parameters}")
        values = [term(result[parameter], "an estimate") for parameter in self.parameters]
        unknowns = {getattr(parameter, "base", parameter) for parameter in self.parameters}
        if free_variables(sp.Tuple(*values)) & unknowns:
            raise TypeError("an estimate cannot depend on the parameters")
        return [self.named.get(value, value) for value in values]


@dataclass(frozen=True, kw_only=True)
class OnlyPeak(Point):
    """The result is the only maximiser, among the parameters that meet the hypotheses.

    Attributes:
        ends: Cases of the data in which a term such as ``0 · log 0`` drops out of the objective,
            each with what is left.
        collected: The objective in the sample's statistics, which is quicker to reason about.
    """

    ends: tuple[tuple[sp.Expr, Boolean], ...] = ()
    collected: sp.Expr | None = None

    def about(self, result: Any) -> Goal:
        values = self.values(result)
        point = sp.FiniteSet(sp.Tuple(*values) if values[1:] else values[0])
        if not self.ends:
            return Goal(ArgMax(self.objective, self.parameters), "==", point, needs=self.needs)
        whole = sp.Piecewise(*self.ends, (self.objective, True), evaluate=False)
        goal = Goal(ArgMax(whole, self.parameters), "==", point)

        def within(height: sp.Expr, *case: Boolean) -> Goal:
            part = ArgMax(height, self.parameters)
            lemmas = Goal(goal.lhs, "==", part), Goal(part, "==", point)
            return replace(goal, case=case, lemmas=lemmas)

        others = [~case for _, case in self.ends]
        ends = (within(*end, *others[:place]) for place, end in enumerate(self.ends))
        return replace(goal, lemmas=(*ends, within(self.collected, *others)))


@dataclass(frozen=True, kw_only=True)
class Unbeaten(Point):
    """The result meets the ``constraints``, and no parameters that meet them do better.

    Attributes:
        climb: Inequalities that lead from the objective to its value at the point before last.
    """

    constraints: tuple[Boolean, ...]
    climb: tuple[Goal, ...] = ()

    def about(self, result: Any) -> Goal:
        point = moved(dict(zip(self.parameters, self.values(result), strict=True)))
        top = substitute(self.objective, point)
        allowed = (as_goal(substitute(fact, point)) for fact in self.constraints)
        lemmas = self.climb
        if lemmas and lemmas[-1].rhs != top:
            lemmas += (Goal(lemmas[-1].rhs, "<=", top),)
        return Goal(self.objective, "<=", top, needs=(*self.needs, *allowed), lemmas=lemmas)


@dataclass(frozen=True)
class Scores(Statement):
    """The result sets each partial derivative of the objective to 0."""

    objective: sp.Expr
    parameters: tuple[sp.Symbol, ...]

    def about(self, result: Any) -> Goal:
        listed = isinstance(result, list | tuple | sp.Tuple)
        if not listed or not all(isinstance(part, sp.Eq) and part.rhs == 0 for part in result):
            raise TypeError("it must be equations that set the scores to 0")
        slopes = sp.Tuple(*(sp.Derivative(self.objective, p) for p in self.parameters))
        return Goal(slopes, "==", sp.Tuple(*(equation.lhs for equation in result)))


def moved(point: Mapping[sp.Expr, sp.Expr]) -> dict[sp.Basic, sp.Basic]:
    """The point for ``substitute``: a general entry ``p[k]`` stands for its whole array."""
    return dict(
        (p.base, sp.Lambda(p.indices, value)) if isinstance(p, sp.Indexed) else (p, value)
        for p, value in point.items()
    )


def through(*heights: sp.Expr, relation: str = "<=") -> tuple[Goal, ...]:
    """That each height stands in the relation to the next."""
    return tuple(Goal(a, relation, b) for a, b in pairwise(heights) if a != b)


def as_goal(fact: Boolean) -> Goal:
    """A fact as a comparison."""
    if isinstance(fact, ForAll):
        goal = as_goal(fact.fact)
        guard = tuple(sp.And.make_args(fact.guard))
        return replace(goal, case=(*guard, *goal.case), held=goal.held | {*fact.bound_symbols})
    if isinstance(fact, sp.Rel):
        return Goal(fact.lhs, fact.rel_op, fact.rhs)
    return Goal(sp.Piecewise((1, fact), (0, True)), "==", sp.S.One)
