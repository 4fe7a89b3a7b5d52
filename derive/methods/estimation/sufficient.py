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

    def definitions(self, expr: sp.Basic) -> dict[sp.Symbol, sp.Expr]:
        """What the statistics in ``expr`` stand for."""
        used = (name for name in self.summands if name in free_variables(expr))
        return {name: self.model.total(self.summands[name]) for name in used}

    def parted(self, expr: sp.Expr, parameter: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        """The sum of ``expr`` over the sample: the terms with ``parameter``, and the others."""
        moving: list[tuple[sp.Expr, sp.Expr]] = []
        fixed: list[tuple[sp.Expr, sp.Expr]] = []
        for term in sp.Add.make_args(expr):
            own = parameter in free_variables(term)
            for data, part in (self._terms(term) if own else {term: sp.S.One}).items():
                for piece in sp.Add.make_args(sp.expand_mul(part)):
                    (moving if parameter in free_variables(piece) else fixed).append((data, piece))
        height = sp.Add(*(part * self._name(data) for data, part in _gathered(moving).items()))
        observed, constant = sp.sift((a * b for a, b in fixed), self.model.observes, binary=True)
        rest = self.model.total(sp.Add(*observed)) if observed else 0
        return height, rest + self.model.size * sp.Add(*constant)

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
        if isinstance(expr, sp.exp):
            return self._exponential(expr)
        opened = sp.expand(expr, deep=False, force=True, multinomial=False, mul=False)
        if expr.is_Pow and not self.model.involves(expr.exp):
            opened = sp.Mul(*(factor**expr.exp for factor in sp.Mul.make_args(expr.base)))
        if opened == expr:
            raise Entangled
        return self._terms(opened)

    def _exponential(self, expr: sp.exp) -> Terms:
        data, rest = sp.expand(expr.exp).as_independent(*self.model.parameters, as_Add=True)
        if self.model.observes(rest):
            raise Entangled
        constant, data = data.as_independent(*self.model.observed, as_Add=True)
        return {sp.exp(data): sp.exp(constant + rest)}


def _product(left: Terms, right: Terms) -> Terms:
    return _gathered([(a * b, p * q) for a, p in left.items() for b, q in right.items()])


def _gathered(items: list[tuple[sp.Expr, sp.Expr]]) -> Terms:
    terms: Terms = defaultdict(lambda: sp.S.Zero)
    for data, part in items:
        terms[data] += part
    return dict(terms)


def by_function(expr: sp.Expr, parameter: sp.Symbol) -> sp.Expr:
    """``expr`` with one term for each function of the parameter, such as ``(N − S) log(1 − p)``."""
    terms = (
        term.as_independent(parameter, as_Add=False)
        for term in sp.Add.make_args(sp.expand_mul(expr))
    )
    gathered = _gathered([(function, weight) for weight, function in terms])
    return sp.Add(*(sp.factor_terms(weight) * function for function, weight in gathered.items()))
