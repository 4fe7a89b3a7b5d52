"""The outcome of an integral, a sum or a product in one case, by checking proposed moves."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import sympy as sp

from derive.core.budget import GaveUp, OutOfWork, obstacles_ignored
from derive.core.logic import tautology
from derive.core.notation import derivative, equal, implies, inside, log, same
from derive.core.terms import (
    INFINITY,
    ZERO,
    Term,
    Value,
    abstract,
    as_term,
    fresh,
    function,
    node,
    substitute,
)
from derive.core.theorem import Theorem, assumed
from derive.core.theorems import Classical, cite, totals
from derive.tactics.limits.values import outcome as limit_outcome
from derive.tactics.prover import SIDE_DEPTH, Prover
from derive.tactics.splits import Excluded, Split, continued, need, sign, value_of
from derive.tactics.totals import proposals
from derive.tactics.totals.divergence import diverges
from derive.tactics.totals.outcomes import (
    added,
    applied,
    everywhere,
    need_values,
    outcome_of,
    parts_of,
    scaled,
    simplified,
    subject,
    value,
)
from derive.tactics.totals.proposals.case import Case
from derive.tactics.totals.proposals.moves import (
    Change,
    Cut,
    Exchange,
    Move,
    Primitive,
    Span,
    Standard,
    Terms,
    Use,
)

_MOST_MOVES_DEEP = 12
_MOST_TERMS_OMITTED = 32
_MOVE_WORK = 5_000


def evaluated(prover: Prover, term: Term) -> Theorem:
    """The outcome for a total. Raises ``Split`` if it depends on the case."""
    f, low, high = term.args
    need_values(prover, term)
    if term.op == "product":
        if high is not INFINITY:
            raise GaveUp("only a product of positive factors up to ∞ is evaluated")
        logs = evaluated(prover, totals.total(f, low, high, lambda k: log(f(k))))
        return outcome_of(prover, term, prover.by(totals.product, f, low, value(logs)), logs)
    if term.op == "sum" and low is -INFINITY and high is INFINITY:
        halves = [evaluated(prover, node("sum", f, *ends)) for ends in ((low, ZERO - 1), (0, high))]
        law = prover.by(totals.cut, f, low, 0, high, *map(value, halves))
        return outcome_of(prover, term, law, *halves)
    if term.op == "sum" and low is -INFINITY:
        turned = evaluated(prover, totals.total(f, -1 * high, INFINITY, lambda k: f(-k)))
        return outcome_of(prover, term, prover.by(totals.mirrored, f, high, value(turned)), turned)
    direction = orientation(prover, low, high) if term.op == "integral" else 1
    if direction == 0:
        return prover.by(totals.empty, f, low, high)
    if direction < 0:
        turned = Total(prover, node("integral", f, high, low)).outcome()
        law = prover.by(totals.backwards, f, low, high, value(turned))
        return outcome_of(prover, term, law, turned)
    return Total(prover, term).outcome()


def orientation(prover: Prover, low: Term, high: Term) -> int:
    if "infinity" in (low.op, high.op):
        start, end = (end.data if end.op == "infinity" else 0 for end in (low, high))
        return (end > start) - (end < start)
    return sign(prover, high if low is ZERO else high - low)


class Total:
    """A sum, or an integral from left to right, with a variable ``x`` inside its range."""

    def __init__(self, prover: Prover, term: Term, depth: int = 0) -> None:
        if depth >= _MOST_MOVES_DEEP:
            raise GaveUp("no closed form was found")
        self.prover, self.term, self.depth = prover, term, depth
        self.f, self.low, self.high = term.args
        self.x = fresh(self.f.sort.arguments[0])
        self.guard, self.body = inside(self.x, self.low, self.high), self.f(self.x)
        self.inside = prover.assuming(self.guard)

    @cached_property
    def span(self) -> Span:
        """The total in SymPy, without the parameters that this case fixes."""
        session, kind = self.prover.session, sp.Sum if self.x.sort.whole else sp.Integral
        ends = map(session.write, (self.low, self.high))
        span = Span(kind, sp.S.Zero, sp.Dummy("x"), *ends).renamed()
        session.translate.variables[span.x], session.translate.sources[self.x] = self.x, span.x
        fixed = (fact for fact in self.prover.stated if fact.op == "==" and not fact.args[1].free)
        free = {p for fact in fixed for p in fact.free & self.f.free if p.sort.kind == "number"}
        with obstacles_ignored():
            body = session.write(substitute(self.body, {p: self.prover.normal(p) for p in free}))
            if not body.has(sp.zoo, sp.nan):
                return span._replace(body=body)
        return span._replace(body=session.write(self.body))

    def moves(self) -> Iterator[Move]:
        return proposals.moves(self.span, Case(self.inside))

    def outcome(self) -> Theorem:
        if (theorem := self._with_closed_forms()) is not None:
            return theorem
        need_values(self.inside, self.body, apart_from=self.x)
        failure = GaveUp(f"no closed form was found for the {self.term.op}")
        for move in self.moves():
            self.prover.budget.spend(_MOVE_WORK)
            try:
                return self.apply(move)
            except OutOfWork:
                raise
            except Excluded:
                failure = Excluded(*failure.args)
                break
            except GaveUp:
                continue
        try:
            with obstacles_ignored():
                return diverges(self.prover, self.term, self.x)
        except Split:
            if isinstance(failure, Excluded):
                raise
        raise failure

    def apply(self, move: Move) -> Theorem:
        match move:
            case Cut(point):
                return self._cut(self._term(point))
            case Change(image, span):
                return self._change(image, span)
            case Terms(parts):
                outcomes = [self._next(self._function(part)) for part in parts]
                return self.like(added(self.prover, outcomes))
            case Exchange(finite):
                return self._exchange(self._term(finite))
            case Primitive(primitive):
                return self._primitive(self._function(primitive))
            case Standard(uses):
                return self.like(added(self.prover, [self._use(use) for use in uses]))

    def _term(self, expr: sp.Basic | int) -> Term:
        return Case(self.prover).term(expr)

    def _function(self, expr: sp.Expr) -> Term:
        return abstract([self.x], self._term(expr))

    def _next(self, f: Term, *ends: Term) -> Theorem:
        term = node(self.term.op, f, *ends or (self.low, self.high))
        return Total(self.prover, term, self.depth + 1).outcome()

    def like(self, outcome: Theorem, sameness: Theorem | None = None) -> Theorem:
        """The outcome, from that of a total over the same range whose body has the same values."""
        g = subject(outcome).args[0]
        if g is self.f:
            return outcome
        sameness = sameness or self._same_as(g)
        alike = self.prover.every([self.x], self.guard, sameness)
        values = self.f, g, self.low, self.high, value(outcome)
        law = self.prover.by(totals.equal_bodies, *values, using=[alike])
        return outcome_of(self.prover, self.term, law, outcome)

    def _same_as(self, g: Term) -> Theorem:
        need_values(self.inside, g(self.x), apart_from=self.x)
        equation = None
        with self.prover.budget.share(0.5):
            equation = self.inside.prove_fully(equal(self.body, g(self.x)), SIDE_DEPTH)
        if equation is None or self._assumes_more(equation):
            raise GaveUp("the proposed body is not shown to be the same")
        return tautology((equation,), same(self.body, g(self.x)))

    def _assumes_more(self, theorem: Theorem) -> bool:
        """Whether it assumes more of the variable than that it lies in the range."""
        return any(self.x in fact.free for fact in theorem.assumptions - {self.guard})

    def _with_closed_forms(self) -> Theorem | None:
        """The outcome by way of the closed forms in the body, if they hold throughout."""
        new, sameness = self.inside.rewritten(self.body)
        if not sameness or self._assumes_more(sameness[0]):
            return None
        needed = sameness[0].assumptions - assumed((*self.inside.facts, *self.inside.granted))
        need(self.prover, *sorted((f for f in needed if not self.prover.has_work(f)), key=repr))
        return self.like(self._next(abstract([self.x], new)), sameness[0])

    def _cut(self, point: Term) -> Theorem:
        for ends in (pieces := ((self.low, point), (point, self.high))):
            if orientation(self.prover, *ends) <= 0:
                raise GaveUp("the cut is not inside the range")
        halves = [self._next(self.f, *ends) for ends in pieces]
        law = self.prover.by(totals.cut, self.f, self.low, point, self.high, *map(value, halves))
        return outcome_of(self.prover, self.term, law, *halves)

    def _change(self, image: sp.Expr, span: Span) -> Theorem:
        prover, translate = self.prover, self.prover.session.translate
        g, h = (translate.bind([span.x], self._term(expr)) for expr in (image, span.body))
        c, d = map(self._term, (span.low, span.high))
        need_values(prover, c, d)
        new = Total(prover, node("integral", h, c, d), self.depth + 1)
        need_values(new.inside, derivative(g, new.x), apart_from=new.x)
        if orientation(prover, c, d) <= 0:
            raise GaveUp("the new range does not run from left to right")
        way = 1 if new.inside.prove(derivative(g, new.x) > 0) else -1
        targets = (self.low, self.high)[::way]
        ends = [self._tends(g, *end) for end in zip((c, d), (1, -1), targets, strict=True)]
        changed = function(lambda u: self.f(g(u)) * way * derivative(g, u))
        literal = Total(prover, node("integral", changed, c, d))
        sameness = literal._same_as(h)
        found = literal.like(new.outcome(), sameness)
        values = self.f, self.low, self.high, g, c, d, way, value(found)
        ways = _needs(totals.substitution, *values)[-1]
        known = tautology((*ends, prover.insist(equal(way, way))), ways)
        law = applied(prover, new.x, totals.substitution, *values, using=[known])
        return outcome_of(prover, self.term, law, found)

    def _tends(self, g: Term, point: Term, side: int, end: Term) -> Theorem:
        outcome = limit_outcome(self.prover, node("limit", g, point, data=side))
        if (found := value_of(outcome)) is None or end.op == "infinity" or found is end:
            return outcome
        return continued(outcome, self.prover.insist(equal(found, end)))

    def _primitive(self, g: Term) -> Theorem:
        prover, x, f, low, high = self.prover, self.x, self.f, self.low, self.high
        if x.sort.whole:
            need_values(self.inside, g(x), apart_from=x)
            rise = function(lambda k: g(k) - g(low), x.sort)
            limit = limit_outcome(prover, node("limit", rise, high, data=-1))
            law = applied(prover, x, totals.telescoping, f, g, low, value(limit))
            return outcome_of(prover, self.term, law, limit)
        need_values(self.inside, derivative(g, x), apart_from=x)
        slope = everywhere(prover, _needs(totals.fundamental, f, g, low, high, 0, 0)[-1], x)
        limits = (
            node("limit", g, high, data=-1),
            node("limit", function(lambda u: -1 * g(u)), low, data=1),
        )
        ends = [limit_outcome(prover, limit) for limit in limits]
        law = prover.by(totals.fundamental, f, g, low, high, *map(value, ends), using=[slope])
        return outcome_of(prover, self.term, law, *ends)

    def _exchange(self, finite: Term) -> Theorem:
        terms, first, last = finite.args
        i = fresh(terms.sort.arguments[0])
        guard, each = inside(i, first, last), abstract([self.x], terms(i))
        one = node(self.term.op, each, self.low, self.high)
        try:
            equation = Total(self.prover.assuming(guard), one, self.depth + 1).outcome()
        except Split as split:
            if i not in split.facts[0].free:
                raise
            if split.needed:
                need(self.prover, node("forall", abstract([i], implies(guard, split.facts[0]))))
            raise GaveUp("the terms of the sum fall into different cases") from None
        if value_of(equation) is None:
            raise GaveUp("a term of the sum diverges")
        family, values = abstract([i, self.x], terms(i)), abstract([i], value(equation))
        general = [self.prover.every([i], guard, equation)]
        ranges = first, last, self.low, self.high
        return self.like(self.prover.by(totals.exchanged, family, values, *ranges, using=general))

    def _use(self, use: Use) -> Theorem:
        """The total of a multiple of a standard body, over this range."""
        prover = self.prover
        weight, shift, *parameters = map(self._term, (use.weight, use.shift, *use.parameters))
        implication = cite(use.formula.name, tuple(parameters))
        hypotheses, conclusion = implication.statement.args
        f, first, last = conclusion.args[0].args
        if self.x.sort.whole:
            self._within(first, last, shift)
        elif (first, last) != (self.low, self.high):
            raise GaveUp("the standard integral has another range")
        need_values(prover, *parameters)
        need(prover, *(fact for fact in parts_of(hypotheses) if fact.op != "defined"))
        need_values(prover, weight)
        equation = prover.detach(implication)
        if (first, last, shift) != (self.low, self.high, ZERO):
            values = f, first, last, self.low, self.high, shift, value(equation)
            equation = prover.by(totals.trimmed, *values, using=[equation])
        return scaled(prover, simplified(prover, equation), weight)

    def _within(self, first: Term, last: Term, shift: Term) -> None:
        """Go on only if few terms of a standard sum lie outside this one."""
        if (last is INFINITY) != (self.high is INFINITY):
            raise GaveUp("the standard sum has another range")
        gaps = [self.low + shift - first, *([] if last is INFINITY else [last - self.high - shift])]
        for count in (self.prover.scope.read(gap).constant for gap in gaps):
            if count is None or not 0 <= count <= _MOST_TERMS_OMITTED:
                raise GaveUp("the standard sum has another range")


def _needs(entry: Classical, *values: Value) -> tuple[Term, ...]:
    """The hypotheses of an instance of a theorem."""
    return parts_of(cite(entry.name, tuple(map(as_term, values))).statement.args[0])
