"""Sets of minimisers and maximisers, and the property of being convex."""

from __future__ import annotations

from typing import ClassVar, Self

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import VARIABLES
from derive.terms.calculus import Variables


def _variables(variables: Variables) -> sp.Tuple:
    several = isinstance(variables, list | tuple | sp.Tuple | sp.MatrixBase)
    listed = list(variables) if several else [variables]
    if not listed or not all(isinstance(variable, VARIABLES) for variable in listed):
        raise TypeError(
            f"the variables must be symbols, matrix symbols or indexed bases: got {variables!r}"
        )
    if len(set(listed)) < len(listed):
        raise ValueError(f"a variable is listed twice in {listed}")
    return sp.Tuple(*listed)


def _domain(domain: object) -> Boolean:
    facts = domain if isinstance(domain, list | tuple) else [domain]
    if not all(
        isinstance(fact, Boolean | bool) and not isinstance(fact, sp.Expr) for fact in facts
    ):
        raise TypeError(f"the domain must be made of relations such as x > 0: got {domain!r}")
    return sp.And(*facts)


class Optimum(sp.Set):
    """What ``ArgMin`` and ``ArgMax`` share. ``sign * expr`` is the quantity that is least."""

    sign: ClassVar[int]

    def __new__(cls, expr: sp.Expr, variables: Variables, domain: object = True) -> Self:
        objective = sp.sympify(expr, strict=True)
        return sp.Basic.__new__(cls, objective, _variables(variables), _domain(domain))

    @property
    def expr(self) -> sp.Expr:
        return self.args[0]

    @property
    def variables(self) -> sp.Tuple:
        return self.args[1]

    @property
    def domain(self) -> Boolean:
        return self.args[2]

    @property
    def bound_symbols(self) -> list[sp.Basic]:
        return list(self.variables)

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return (self.expr.free_symbols | self.domain.free_symbols) - set(self.variables)

    def _contains(self, other: sp.Basic) -> Boolean:
        return sp.Contains(other, self, evaluate=False)


class ArgMin(Optimum):
    """The set of points at which ``expr`` is least.

    The points that compete are those that meet ``domain``, the variables' own assumptions and
    any hypothesis that mentions the variables, and at which ``expr`` is defined. The set may be
    empty. For several variables a point is a ``Tuple``, and for an indexed base it is a
    ``Lambda`` of the index, which speaks of the entries that ``expr`` uses.

    Args:
        expr: The objective: a scalar, or a 1×1 matrix.
        variables: A symbol, a matrix symbol, an indexed base, or several of them.
        domain: A relation, or a list of relations, that the points must meet.
    """

    sign = 1


class ArgMax(Optimum):
    """The set of points at which ``expr`` is greatest; otherwise like ``ArgMin``."""

    sign = -1


class Convex(sp.Basic):
    """The property in ``check(expr, Convex(x), "is")``: no chord lies under the graph.

    The points are chosen as for ``ArgMin``, and they must form a convex set: ``1/x**2`` is
    convex on ``x > 0``, and not on all that it is defined on.

    Args:
        variables: A symbol, a matrix symbol, an indexed base, or several of them.
        domain: A relation, or a list of relations, that the points must meet.
    """

    def __new__(cls, variables: Variables, domain: object = True) -> Self:
        return sp.Basic.__new__(cls, _variables(variables), _domain(domain))

    @property
    def variables(self) -> sp.Tuple:
        return self.args[0]

    @property
    def domain(self) -> Boolean:
        return self.args[1]
