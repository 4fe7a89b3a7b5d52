"""Linearity, for the integrals and infinite sums that have no closed form.

Integration is a linear map on the integrable functions, so it extends to a linear map on all
functions. An equation between convergent integrals therefore follows from splitting them into
pieces, whether or not each piece converges, as long as nothing else is assumed of the pieces.
"""

from __future__ import annotations

from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.core.budget import GaveUp
from derive.tactics.analysis.cases import INFINITIES, Case, Split
from derive.tactics.analysis.moves import Span, outermost
from derive.tactics.analysis.totals import total
from derive.terms.binding import free_variables, rebuild, substitute
from derive.terms.logic import comparison

_HIGHEST_POWER = 16
_COMMON_START = 4


def _is_total(expr: sp.Basic) -> bool:
    return isinstance(expr, sp.Integral) or (
        isinstance(expr, sp.Sum) and expr.limits[-1][2] == sp.oo
    )


class Pieces:
    """Writes each integral as a combination of unknowns, one for each piece and each end."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.variables = {
            sp.Integral: sp.Dummy("x", real=True),
            sp.Sum: sp.Dummy("k", integer=True),
        }
        self.unknowns: dict[tuple[sp.Expr, ...], sp.Dummy] = {}

    def split(self, expr: sp.Basic) -> sp.Basic:
        if not _is_total(expr):
            algebraic = isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Function | sp.Eq)
            return rebuild(expr, [*map(self.split, expr.args)]) if algebraic else expr
        span = outermost(expr)
        if span.kind is sp.Sum:
            span = _aligned(span)
        # An integral may run backwards, and then its variable does not lie as ``facts`` say.
        rising = span.kind is sp.Sum or self.case.holds(comparison(span.low, "<=", span.high))
        body = self.case.context.assuming(*span.facts * rising).normal(span.body)
        parts = []
        for product in self._products(body, span.x):
            piece = [factor for factor in product if span.x in free_variables(factor)]
            weight = [factor for factor in product if span.x not in free_variables(factor)]
            parts.append(sp.Mul(*weight, self._value(span._replace(body=sp.Mul(*piece)))))
        return sp.Add(*parts)

    def _products(self, expr: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, ...]]:
        """``expr`` multiplied out, as far as ``x`` reaches."""
        whole_power = expr.is_Pow and expr.exp.is_Integer and 1 < expr.exp <= _HIGHEST_POWER
        if x not in free_variables(expr) or not (expr.is_Add or expr.is_Mul or whole_power):
            return [(expr,)]
        if expr.is_Add:
            return [product for part in expr.args for product in self._products(part, x)]
        products: list[tuple[sp.Expr, ...]] = [()]
        for factor in [expr.base] * expr.exp if whole_power else expr.args:
            products = [left + right for right in self._products(factor, x) for left in products]
            self.case.context.spend(2_000 * len(products))
        return products

    def _value(self, span: Span) -> sp.Expr:
        with suppress(GaveUp, Split):
            if not (value := total(span.node, self.case)).has(*INFINITIES):
                return value
        piece = substitute(span.body, {span.x: self.variables[span.kind]})
        low, first = span.low, sp.S.Zero
        while span.kind is sp.Sum and low.is_Integer and abs(low) < _COMMON_START:
            low, first = low + 1, first + substitute(span.body, {span.x: low})
        ends = [self._unknown(span.kind, piece, end) for end in (low, span.high)]
        return first + ends[1] - ends[0]

    def _unknown(self, *key: sp.Expr) -> sp.Dummy:
        return self.unknowns.setdefault(key, sp.Dummy("I", real=True))


def _aligned(span: Span) -> Span:
    """A series, shifted so that the least of its indices is the variable itself."""
    calls = span.body.atoms(sp.Indexed, AppliedUndef)
    offsets = [i - span.x for call in calls for i in call.args if isinstance(i, sp.Add | sp.Symbol)]
    shift = min((offset for offset in offsets if offset.is_Integer), default=0)
    k = sp.Dummy("k", integer=True)
    return Span(sp.Sum, substitute(span.body, {span.x: k - shift}), k, span.low + shift, span.high)


def merged(expr: sp.Expr) -> Span:
    """A combination of integrals or sums over one range, as a single one."""
    spans: list[Span] = []
    for part in sp.Add.make_args(expr):
        totals = [factor for factor in sp.Mul.make_args(part) if _is_total(factor)]
        if len(totals) != 1:
            raise GaveUp(f"{part} is not a multiple of one integral or sum")
        span = outermost(totals[0])
        x = spans[0].x if spans else span.x
        spans.append(span._replace(body=part / totals[0] * substitute(span.body, {span.x: x}), x=x))
    if len({(span.kind, span.low, span.high) for span in spans}) > 1:
        raise GaveUp("the ranges differ")
    return spans[0]._replace(body=sp.Add(*(span.body for span in spans)))
