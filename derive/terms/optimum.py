"""Sets of minimisers and maximisers, and the property of being convex."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import VARIABLES, apply, free_variables, fresh, substitute
from derive.terms.calculus import Variables, as_tuple
from derive.terms.logic import ForAll

_SIGNS = {
    "positive": sp.Gt,
    "nonnegative": sp.Ge,
    "negative": sp.Lt,
    "nonpositive": sp.Le,
    "nonzero": sp.Ne,
}


def _variables(variables: Variables) -> sp.Tuple:
    listed = as_tuple(variables)
    if not listed or not all(isinstance(variable, VARIABLES) for variable in listed):
        raise TypeError(
            f"the variables must be symbols, matrix symbols or indexed bases: got {variables!r}"
        )
    if len(set(listed)) < len(listed):
        raise ValueError(f"a variable is listed twice in {listed}")
    return listed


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
    any hypothesis that mentions them (unless they also occur free in the claim), and at which
    ``expr`` is defined. The set may be empty.
    For several variables a point is a ``Tuple``, and for an indexed base it is a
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


@dataclass(frozen=True)
class Landscape:
    """A scalar function on the points that meet ``facts``. The variables carry no assumptions."""

    expr: sp.Expr
    variables: tuple[sp.Basic, ...]
    facts: tuple[Boolean, ...]

    def at(self, point: Sequence[sp.Basic]) -> Landscape:
        """The value and the facts at ``point``."""
        values = dict(zip(self.variables, point, strict=True))
        try:
            expr, *facts = (substitute(part, values) for part in (self.expr, *self.facts))
        except (TypeError, ValueError):
            # SymPy refuses to compare values that are not real: the point is not in the domain.
            return Landscape(sp.nan, tuple(point), (sp.false,))
        return Landscape(expr, tuple(point), tuple(facts))

    def copy(self, avoid: Iterable[sp.Basic], mark: str = "") -> Landscape:
        """The same, in variables whose names neither it nor ``avoid`` uses."""
        taken = [self.expr, *self.variables, *self.facts, *avoid]
        for variable in self.variables:
            taken.append(fresh(_real(variable, variable.name + mark), taken))
        return self.at(taken[-len(self.variables) :])

    def mixed(self, *terms: tuple[sp.Expr, Sequence[sp.Basic]]) -> Landscape:
        """The value and the facts at the sum of some points, each with a weight."""
        point = []
        for n, variable in enumerate(self.variables):
            indices = _indices(variable, sp.Tuple(self.expr, *self.facts))
            first, *others = (weight * _entry(place[n], indices) for weight, place in terms)
            total = sum(others, first)
            point.append(sp.Lambda(indices, total) if indices else total)
        return self.at(point)

    def coordinates(self, point: sp.Basic) -> tuple[sp.Basic, ...] | None:
        """``point`` as one value for each variable, if it has that form."""
        listed = tuple(point) if isinstance(point, sp.Tuple) else (point,)
        if len(self.variables) > 1 and isinstance(point, sp.MatrixBase):
            listed = tuple(point)
        fits = len(listed) == len(self.variables) and all(map(_fits, self.variables, listed))
        return listed if fits else None


def landscape(
    expr: sp.Expr, over: Optimum | Convex, given: Iterable[Boolean], outside: frozenset[sp.Basic]
) -> tuple[Landscape, tuple[Boolean, ...]] | None:
    """``expr`` on the points that compete, and the hypotheses that do not speak of them.

    ``outside`` are the claim's free variables, to which a hypothesis refers if it can. There is
    no landscape if ``expr`` is no scalar, or a variable is assumed to be more than of one sign.
    """
    if expr.is_Matrix and expr.shape != (1, 1):
        return None
    moving = set(over.variables) - outside
    facts, others = sp.sift(given, lambda fact: bool(moving & free_variables(fact)), binary=True)
    if any(free_variables(fact) & outside & set(over.variables) for fact in facts):
        return None
    stated = (*facts, *(fact for fact in sp.And.make_args(over.domain) if fact != sp.true))
    scalar = sp.Trace(expr) if expr.is_Matrix else expr
    found = Landscape(scalar, tuple(over.variables), stated).copy([*others, *outside])
    if found.expr.has(sp.nan, sp.zoo, sp.I):
        return None
    signs = []
    for old, new in zip(over.variables, found.variables, strict=True):
        if isinstance(old, sp.MatrixSymbol) or old.assumptions0 in (
            type(old)("x").assumptions0,
            new.assumptions0,
        ):
            continue
        kinds = (k for k in _SIGNS if old.assumptions0 == type(old)("x", **{k: True}).assumptions0)
        if (kind := next(kinds, None)) is None:
            return None
        indices = _indices(new, sp.Tuple(found.expr, *found.facts))
        sign = _SIGNS[kind](_entry(new, indices), 0)
        signs.append(ForAll(indices, sign) if indices else sign)
    return Landscape(found.expr, found.variables, (*signs, *found.facts)), tuple(others)


def _real(variable: sp.Basic, name: str) -> sp.Basic:
    if isinstance(variable, sp.MatrixSymbol):
        return sp.MatrixSymbol(name, *variable.shape)
    return type(variable)(name, real=True)


def _indices(variable: sp.Basic, within: sp.Basic) -> tuple[sp.Symbol, ...]:
    """New indices for a general entry of an indexed base; none for any other variable."""
    if not isinstance(variable, sp.IndexedBase):
        return ()
    ranks = (entry.rank for entry in within.atoms(sp.Indexed) if entry.base == variable)
    return tuple(sp.Dummy("k", integer=True) for _ in range(max(ranks, default=1)))


def _entry(value: sp.Basic, indices: tuple[sp.Symbol, ...]) -> sp.Expr:
    if isinstance(value, sp.Lambda):
        return apply(value, indices)
    return value[indices] if indices else value


def _fits(variable: sp.Basic, value: sp.Basic) -> bool:
    if isinstance(variable, sp.IndexedBase):
        return isinstance(value, sp.Lambda | sp.IndexedBase)
    if isinstance(variable, sp.MatrixSymbol):
        return isinstance(value, sp.MatrixExpr) and value.shape == variable.shape
    scalar = isinstance(value, sp.Expr) and not isinstance(value, sp.Lambda | sp.IndexedBase)
    return scalar and not value.is_Matrix and not value.has(sp.oo, -sp.oo, sp.zoo, sp.nan)
