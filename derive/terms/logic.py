"""Hypotheses that hold at every value of a variable."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean


class ForAll(Boolean):
    """``fact`` holds at every value of ``variables`` that meets ``guard``.

    ``ForAll(u, f(u) > 0)`` says that ``f`` is positive everywhere, and
    ``ForAll(i, x[i] > 0, (i >= 1) & (i <= N))`` that the first ``N`` entries of ``x`` are.
    """

    def __new__(
        cls, variables: sp.Basic | Iterable[sp.Basic], fact: Boolean, guard: Boolean = sp.true
    ) -> ForAll:
        listed = variables if isinstance(variables, list | tuple | sp.Tuple) else [variables]
        fact, guard = (sp.sympify(part, strict=True) for part in (fact, guard))
        return sp.Basic.__new__(cls, sp.Tuple(*listed), fact, guard)

    @property
    def bound_symbols(self) -> list[sp.Basic]:
        return list(self.args[0])

    @property
    def fact(self) -> Boolean:
        return self.args[1]

    @property
    def guard(self) -> Boolean:
        return self.args[2]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return (self.fact.free_symbols | self.guard.free_symbols) - set(self.args[0])


def comparison(a: sp.Basic, relation: str, b: sp.Basic = sp.S.Zero) -> Relational:
    """A relation as it stands, with none of the evaluation or checks of SymPy's constructors."""
    return sp.Basic.__new__(Relational.ValidRelationOperator[relation], a, b)


def bounds(index: sp.Basic, low: sp.Basic, high: sp.Basic) -> tuple[Relational, Relational]:
    """``index ≥ low`` and ``index ≤ high``."""
    first, last = (sp.sympify(end, strict=True) for end in (low, high))
    return comparison(index, ">=", first), comparison(index, "<=", last)


def between(index: sp.Basic, low: sp.Basic, high: sp.Basic) -> Boolean:
    """``low ≤ index ≤ high``, unevaluated."""
    return sp.And(*bounds(index, low, high), evaluate=False)


def negation(fact: Boolean) -> Boolean:
    """The opposite of a fact, wherever its terms are defined."""
    if isinstance(fact, sp.And | sp.Or):
        return (sp.Or if isinstance(fact, sp.And) else sp.And)(*map(negation, fact.args))
    return fact.negated if isinstance(fact, Relational) else sp.Not(fact)
