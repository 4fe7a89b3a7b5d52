"""Integrals and infinite sums, evaluated by checking the oracle's moves one at a time."""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.core.budget import GaveUp
from derive.tactics.analysis.cases import (
    INFINITIES,
    Case,
    Excluded,
    Split,
    Undefined,
    by_cases,
    tentatively,
)
from derive.tactics.analysis.limits import divergence, one_sided
from derive.tactics.analysis.moves import (
    Change,
    Cut,
    Exchange,
    Move,
    Primitive,
    Span,
    Standard,
    Terms,
    Use,
    outermost,
)
from derive.tactics.analysis.smoothness import regularity
from derive.tactics.analysis.standard import FORMULAS
from derive.tactics.theorems import Theorem
from derive.terms.binding import free_variables, substitute

_MOST_MOVES_DEEP = 12
_MOST_TERMS_OMITTED = 32
_MOVE_WORK = 5_000


def total(node: sp.Expr, case: Case) -> sp.Expr:
    """The value of a definite integral or a sum."""
    span = outermost(node)
    for end in (span.low, span.high):
        if end not in INFINITIES:
            case.defined(end)
    if span.kind is sp.Sum and span.low == -sp.oo:
        top = sp.S.NegativeOne if span.high == sp.oo else span.high
        left = Span(sp.Sum, substitute(span.body, {span.x: -span.x}), span.x, -top, sp.oo)
        halves = [left, span._replace(low=sp.S.Zero)][: 1 + (span.high == sp.oo)]
        return _add([total(half.node, case) for half in halves])
    if span.kind is sp.Sum:
        _check(span.low not in INFINITIES and span.high != -sp.oo)
    elif (direction := orientation(span, case)) <= 0:
        reverse = span._replace(low=span.high, high=span.low)
        return -total(reverse.node, case) if direction else sp.S.Zero
    if isinstance(span.body, sp.Integral) or len(node.limits) > 1:
        with tentatively():
            inner, condition = by_cases(total, span.body, case.assuming(*span.facts))
        _check(span.x not in free_variables(condition) and not inner.has(*INFINITIES))
        case.need(condition)
        span = span._replace(body=inner)
    case.context.note(f"evaluating the {span.kind.__name__.lower()}")
    return Total(span, case).value()


class Total:
    def __init__(self, span: Span, case: Case, depth: int = 0) -> None:
        _check(depth < _MOST_MOVES_DEEP)
        self.span, self.case, self.depth = span, case, depth
        self.inside = case.assuming(*span.facts)

    def value(self) -> sp.Expr:
        failure = GaveUp(f"no closed form was found for the {self.span.kind.__name__.lower()}")
        for move in self.case.context.oracle.moves(self.span, self.inside):
            self.case.context.spend(_MOVE_WORK)
            try:
                return self.apply(move)
            except Undefined:
                raise
            except Excluded:
                failure = Excluded(*failure.args)
                break
            except GaveUp:
                continue
        try:
            return self._diverges()
        except (GaveUp, Split):
            raise failure from None

    def apply(self, move: Move) -> sp.Expr:
        if isinstance(move, Cut):
            return self._cut(move.point)
        self._throughout(*self.inside.context.domain(self.span.body))
        match move:
            case Change(image, span):
                return self._change(image, span)
            case Terms(parts):
                self._body_is(sp.Add(*parts))
                with tentatively():
                    return _add([self._next(self.span._replace(body=part)) for part in parts])
            case Exchange(finite):
                return self._exchange(finite)
            case Primitive(function):
                return self._primitive(function)
            case Standard(uses):
                bodies, values = zip(*map(self._use, uses), strict=True)
                self._body_is(sp.Add(*bodies))
                return sp.Add(*values)

    def _next(self, span: Span) -> sp.Expr:
        return Total(span, self.case, self.depth + 1).value()

    def _body_is(self, expr: sp.Expr) -> None:
        _check(expr == self.span.body or self.inside.context.equal(expr, self.span.body))

    def _constant(self, *exprs: sp.Basic) -> None:
        _check(self.span.x not in free_variables(sp.Tuple(*exprs)))

    def _throughout(self, *facts: sp.Basic) -> None:
        """Facts about the variable must follow from its range; the rest become conditions."""
        for fact in facts:
            if self.span.x in free_variables(fact):
                _check(self.inside.holds(fact))
            else:
                self.case.need(fact)

    def _cut(self, point: sp.Expr) -> sp.Expr:
        self._constant(point)
        halves = self.span._replace(high=point), self.span._replace(low=point)
        _check(self.span.kind is sp.Integral and not self.case.context.domain(point))
        _check(all(orientation(half, self.case) > 0 for half in halves))
        return _add([self._next(half) for half in halves])

    def _change(self, image: sp.Expr, proposed: Span) -> sp.Expr:
        self._constant(image, *proposed[1:])
        _check(self.span.kind is proposed.kind is sp.Integral)
        _check(proposed.x not in free_variables(sp.Tuple(self.span.node, *proposed[3:])))
        _check(orientation(proposed, self.case) > 0)
        span = proposed.renamed()
        image = substitute(image, {proposed.x: span.x})
        new = Total(span, self.case, self.depth + 1)
        ends = new._ends(image)
        slope = new.inside.context.normal(sp.Derivative(image, span.x))
        if not new.inside.context.compare(slope, ">", sp.S.Zero):
            _check(new.inside.context.compare(slope, "<", sp.S.Zero))
            slope, ends = -slope, ends[::-1]
        for found, wanted in zip(ends, self.span[3:], strict=True):
            finite = found not in INFINITIES and wanted not in INFINITIES
            _check(self.case.context.equal(found, wanted) if finite else found == wanted)
        new._body_is(substitute(self.span.body, {self.span.x: image}) * slope)
        self.case.context.cite(Theorem.SUBSTITUTION)
        return new.value()

    def _ends(self, function: sp.Expr) -> list[sp.Expr]:
        """The limits at the two ends, of a function that is smooth between them."""
        _, _, x, low, high = self.span
        self._throughout(*self.inside.context.domain(function), *regularity(function, {x}))
        with tentatively():
            return [one_sided(function, x, *end, self.case) for end in ((low, 1), (high, -1))]

    def _primitive(self, function: sp.Expr) -> sp.Expr:
        kind, _, x, low, high = self.span
        for _ in sp.preorder_traversal(function):
            self.case.context.spend(200)
        if kind is sp.Integral:
            self._body_is(sp.Derivative(function, x))
            start, end = self._ends(function)
            self.case.context.cite(Theorem.CALCULUS)
            return _add([end, -start])
        _check(high == sp.oo)
        self._throughout(*self.inside.context.domain(function))
        self._body_is(substitute(function, {x: x + 1}) - function)
        self.case.context.note("telescoping")
        with tentatively():
            return one_sided(function, x, high, -1, self.case) - substitute(function, {x: low})

    def _exchange(self, finite: sp.Sum) -> sp.Expr:
        self._body_is(finite)
        outer = outermost(finite)
        self._constant(outer.low, outer.high)
        _check(outer.kind is sp.Sum and not {outer.low, outer.high} & {*INFINITIES})
        with tentatively(), self.case.within(outer.x, outer.facts) as case:
            value = Total(self.span._replace(body=outer.body), case, self.depth + 1).value()
        _check(not value.has(*INFINITIES))
        return outer._replace(body=value).node

    def _use(self, use: Use) -> tuple[sp.Expr, sp.Expr]:
        """The body and the value of a standard formula, over this range."""
        kind, _, x, low, high = self.span
        _check(use.formula in FORMULAS[kind] and (use.shift == 0 or kind is sp.Sum))
        self._constant(use.weight, use.shift, *use.parameters)
        _check(all(count >= 0 for count in use.parameters if isinstance(count, int)))
        body, (first, last), value, facts, theorem = use.formula(x + use.shift, *use.parameters)
        if kind is sp.Integral:
            _check((first, last) == (low, high))
        else:
            before = sp.expand(low + use.shift - first)
            after = sp.S.Zero if last == high == sp.oo else sp.expand(last - high - use.shift)
            _check(all(n.is_Integer and 0 <= n <= _MOST_TERMS_OMITTED for n in (before, after)))
            _check(high == sp.oo or self.case.context.compare(low, "<=", high + 1))
            omitted = [first + n for n in range(before)] + [last - n for n in range(after)]
            value -= sp.Add(*(use.formula(k, *use.parameters).body for k in omitted))
        self.case.need(*facts)
        self.case.need(*self.case.context.domain(use.weight * value))
        self._throughout(*self.inside.context.domain(use.weight * body))
        self.case.context.cite(theorem)
        return use.weight * body, use.weight * value

    def _diverges(self) -> sp.Expr:
        """±∞, if the body keeps one sign and is too large near an end."""
        kind, body, x, low, high = self.span
        _check((kind is sp.Integral or high == sp.oo) and not body.has(AppliedUndef))
        _check(not self.inside.context.domain(body))
        ends = [(high, -1), (low, 1)] if kind is sp.Integral else [(high, -1)]
        sign = next(filter(None, (divergence(body, x, *end, self.case) for end in ends)), 0)
        _check(sign != 0)
        _check(kind is sp.Sum or self.inside.context.compare(sign * body, ">=", sp.S.Zero))
        self.case.context.cite(Theorem.COMPARISON)
        return sign * sp.oo


def orientation(span: Span, case: Case) -> int:
    if span.low in INFINITIES or span.high in INFINITIES:
        low, high = (case.sign(end) if end in INFINITIES else 0 for end in (span.low, span.high))
        return (high > low) - (high < low)
    return case.sign(span.high - span.low)


def _add(values: list[sp.Expr]) -> sp.Expr:
    infinite = {*values} & {*INFINITIES}
    if len(infinite) > 1:
        raise Undefined("one part is +∞ and another is −∞")
    return infinite.pop() if infinite else sp.Add(*values)


def _check(passed: object) -> None:
    if not passed:
        raise GaveUp("no closed form was found")
