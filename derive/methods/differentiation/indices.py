"""Indices in a derivative: keeping them apart, their range, and contracting Kronecker deltas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.methods.differentiation.names import Names
from derive.methods.differentiation.trees import (
    SEALED,
    Limit,
    cases,
    rewritten,
    split,
    summed,
)
from derive.terms.binding import fold, free_variables, peeled, substitute


def renamed(expr: sp.Expr, clashing: frozenset[sp.Basic], names: Names) -> sp.Expr:
    """``expr`` with a readable new index in each sum whose own is ``clashing`` or a dummy."""
    chosen: dict[sp.Basic, sp.Symbol] = {}

    def rule(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, sp.Sum | sp.Product):
            return node
        body = node.function
        if not any(index in clashing or index.is_Dummy for index in node.variables):
            return node
        for index, low, high in node.limits:
            if index in clashing or index.is_Dummy:
                if index not in chosen:
                    chosen[index] = names.index("jilrs")
                body, index = substitute(body, {index: chosen[index]}), chosen[index]
            body = fold(type(node), body, [(index, low, high)])
        return body

    return rewritten(expr, rule)


class Ranges:
    """What is known of the order of integer expressions. It proposes; it proves nothing."""

    def __init__(self, facts: Iterable[Boolean]) -> None:
        self.facts = tuple(facts)
        self.slacks: list[sp.Expr] = []
        for fact in self.facts:
            if isinstance(fact, sp.Eq):
                self.slacks += [fact.lhs - fact.rhs, fact.rhs - fact.lhs]
            elif isinstance(fact, Relational) and not isinstance(fact, sp.Ne):
                self.slacks.append(fact.gts - fact.lts - int(fact.rel_op in "<>"))

    def within(self, limit: Limit) -> Ranges:
        index, low, high = limit
        return Ranges([*self.facts, _at_most(low, index), _at_most(index, high)])

    def ordered(self, low: sp.Expr, high: sp.Expr) -> bool:
        """Whether ``low ≤ high`` follows from at most three of the facts."""
        sums = (sum(some) for n in range(4) for some in combinations(self.slacks, n))
        return any((high - low - slack).is_nonnegative for slack in sums)

    def condition(self, low: sp.Expr, high: sp.Expr) -> Boolean:
        if self.ordered(low, high):
            return sp.true
        return sp.false if self.ordered(high + 1, low) else _at_most(low, high)


def _at_most(low: sp.Expr, high: sp.Expr) -> Boolean:
    if high.is_number and not low.is_number:
        return sp.Le(low, high, evaluate=False)
    return sp.Ge(high, low, evaluate=False) if low.is_number else sp.Le(low, high, evaluate=False)


def index_range(expr: sp.Expr, wrt: sp.Expr, given: Sequence[Boolean]) -> list[Boolean]:
    """The conditions, beyond ``given``, under which ``wrt`` is an entry that the sums reach."""
    known, required = Ranges(given), []
    for axis, index in enumerate(wrt.args[1:]):
        if isinstance(wrt, MatrixElement):
            spans = [(sp.S.Zero, wrt.parent.shape[axis] - 1)]
        elif any(free_variables(index) & free_variables(f) for f in given if index.is_Symbol):
            continue
        else:
            spans = list(_spans(expr, wrt.base, axis, ()))
        ranges = [span for span in spans if span[0] != span[1]]
        if ranges:
            low = _extreme([span[0] for span in ranges], [span[0] for span in spans], min)
            high = _extreme([span[1] for span in ranges], [span[1] for span in spans], max)
            pairs = [pair for pair in ((low, index), (index, high)) if None not in pair]
            conditions = [known.condition(*pair) for pair in pairs]
            if sp.false not in conditions:
                required += [condition for condition in conditions if condition != sp.true]
    return required


def _spans(
    expr: sp.Basic, base: sp.IndexedBase, axis: int, limits: tuple[Limit, ...]
) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """The least and greatest index at each place where ``base`` occurs."""
    if isinstance(expr, sp.Indexed) and expr.base == base:
        low = high = expr.indices[axis]
        if not low.has(sp.Indexed):
            for index, first, last in limits:
                low = substitute(low, {index: first if low.coeff(index).is_positive else last})
                high = substitute(high, {index: last if high.coeff(index).is_positive else first})
            yield low, high
    elif isinstance(expr, sp.Sum | sp.Product):
        yield from _spans(expr.function, base, axis, (*expr.limits, *limits))
    elif not isinstance(expr, SEALED):
        for arg in expr.args:
            yield from _spans(arg, base, axis, limits)


def _extreme(ends: list[sp.Expr], others: list[sp.Expr], pick: Callable) -> sp.Expr | None:
    """The extreme of ``ends``, if they can be compared, and of such ``others`` as can."""
    if not all((end - ends[0]).is_number for end in ends) or ends[0].is_infinite:
        return None
    return ends[0] + pick(gap for other in others if (gap := other - ends[0]).is_number)


def contracted(expr: sp.Expr, known: Ranges) -> sp.Expr:
    """``expr`` with ``Σⱼ δⱼₖ f(j)`` as ``f(k)``, or as 0 where ``k`` is out of range."""
    if isinstance(expr, sp.Sum) and expr.has(sp.KroneckerDelta):
        body, limit = peeled(expr)
        terms = _delta_terms(contracted(body, known.within(limit)))
        plain, others = sp.sift(terms, lambda t: not t.has(sp.KroneckerDelta), binary=True)
        rest = summed(sp.Add(*plain), limit) if plain else 0
        return sp.Add(rest, *(_contract(term, limit, known) for term in others))
    if isinstance(expr, sp.Add | sp.Mul):
        return expr.func(*(contracted(arg, known) for arg in expr.args))
    return expr


def _delta_terms(expr: sp.Expr) -> list[sp.Expr]:
    """The terms of ``expr``, multiplied out just enough that each delta is a factor."""
    if not isinstance(expr, sp.Add | sp.Mul) or not expr.has(sp.KroneckerDelta):
        return [expr]
    if isinstance(expr, sp.Add):
        return [term for arg in expr.args for term in _delta_terms(arg)]
    terms = [sp.S.One]
    for factor in expr.args:
        terms = [term * part for term in terms for part in _delta_terms(factor)]
    return terms


def _contract(term: sp.Expr, limit: Limit, known: Ranges) -> sp.Expr:
    index, low, high = limit
    for delta in sp.Mul.make_args(term):
        if isinstance(delta, sp.KroneckerDelta):
            gap = delta.args[0] - delta.args[1]
            value = index - gap * gap.coeff(index)
            if abs(gap.coeff(index)) == 1 and index not in free_variables(value):
                rest = substitute(split(term, delta.__ne__)[0], {index: value})
                inside = sp.And(known.condition(low, value), known.condition(value, high))
                deltas, factor = split(rest, lambda f: isinstance(f, sp.KroneckerDelta))
                return deltas * cases((factor, inside), (sp.S.Zero, sp.true))
    return summed(term, limit)
