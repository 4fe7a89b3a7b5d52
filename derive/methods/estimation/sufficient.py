"""Sums over a sample, written through the few statistics that the parameters multiply."""

from __future__ import annotations

from collections import defaultdict
from functools import reduce

import sympy as sp

from derive.methods.estimation.model import Model
from derive.terms.binding import free_variables

# Each function of the data, with the function of the parameters that multiplies it.
Terms = dict[sp.Expr, sp.Expr]
_HIGHEST_POWER = 8


class Entangled(Exception):
    """The data cannot be parted from the parameters, so no fixed number of sums will do."""


class Statistics:
    """Gives a name to each sum over the sample that turns up.

    Attributes:
        summands: For each name, what is summed, in terms of one observation.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.summands: dict[sp.Symbol, sp.Expr] = {}

    @property
    def definitions(self) -> dict[sp.Symbol, sp.Expr]:
        return {name: self.model.total(summand) for name, summand in self.summands.items()}

    def total(self, expr: sp.Expr) -> sp.Expr:
        """The sum of ``expr`` over the sample, with the data inside named statistics."""
        terms = {data: sp.factor_terms(part) for data, part in self._terms(expr).items()}
        return sp.Add(
            *(part * self._name(data) for data, part in terms.items() if sp.cancel(part) != 0)
        )

    def _name(self, summand: sp.Expr) -> sp.Expr:
        if summand == 1:
            return self.model.size
        if summand not in self.summands.values():
            self.summands[self.model.names.real("S T U V W")] = summand
        return next(name for name, known in self.summands.items() if known == summand)

    def _terms(self, expr: sp.Expr) -> Terms:
        if not self.model.observes(expr):
            return {sp.S.One: expr}
        if expr.is_Add:
            return _gathered([item for arg in expr.args for item in self._terms(arg).items()])
        if expr.is_Mul:
            return reduce(_product, map(self._terms, expr.args))
        if not self.model.involves(expr):
            return {expr: sp.S.One}
        if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= _HIGHEST_POWER:
            return reduce(_product, [self._terms(expr.base)] * int(expr.exp))
        opened = sp.expand(expr, deep=False, force=True, multinomial=False, mul=False)
        if expr.is_Pow and not self.model.involves(expr.exp):
            opened = sp.Mul(*(factor**expr.exp for factor in sp.Mul.make_args(expr.base)))
        if opened == expr:
            raise Entangled
        return self._terms(opened)


def _product(left: Terms, right: Terms) -> Terms:
    return _gathered([(a * b, p * q) for a, p in left.items() for b, q in right.items()])


def _gathered(items: list[tuple[sp.Expr, sp.Expr]]) -> Terms:
    terms: Terms = defaultdict(lambda: sp.S.Zero)
    for data, part in items:
        terms[data] += part
    return dict(terms)


def used(statistics: Statistics, expr: sp.Basic) -> dict[sp.Symbol, sp.Expr]:
    """The definitions of the statistics in ``expr``."""
    return {n: value for n, value in statistics.definitions.items() if n in free_variables(expr)}
