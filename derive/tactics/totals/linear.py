"""Equations and inequalities between totals that have no closed form.

Only totals that are known to exist are combined. The bodies over each range are written as
combinations of pieces, and elimination finds the combinations of totals in which all pieces cancel.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cmp_to_key
from typing import NamedTuple

from derive.core.budget import obstacles_ignored
from derive.core.logic import congruence, tautology
from derive.core.notation import defined, inside
from derive.core.sorts import COMPARISONS
from derive.core.terms import INFINITY, ONE, ZERO, Term, abstract, fresh, node, opened
from derive.core.theorem import Theorem, assumed
from derive.core.theorems import equality, totals
from derive.tactics.prover import SIDE_DEPTH, Prover
from derive.tactics.splits import sides_defined
from derive.tactics.totals.outcomes import added, applied, is_total, scaled, value

_ROW_WORK = 5_000
Range = tuple[str, Term, Term]


def by_linearity(prover: Prover, statement: Term) -> Theorem | None:
    """A comparison, from how its totals and those of the facts are related."""
    wanted = _totals_in(statement)
    if statement.op not in COMPARISONS or statement.args[0].sort.shape or not wanted:
        return None
    facts = [fact for fact in prover.stated if fact.op in COMPARISONS]
    relations = Relations(prover, [*wanted, *(t for fact in facts for t in _totals_in(fact))])
    for find in (relations.cancelling, relations.merged):
        with obstacles_ignored():
            relations.found += find(statement)
        if relations.found and (
            theorem := _by_algebra(prover.knowing(*relations.found), statement)
        ):
            return theorem
    return None


def _by_algebra(prover: Prover, statement: Term, depth: int = SIDE_DEPTH) -> Theorem | None:
    """A theorem in which each total is only an unknown."""
    blind = replace(prover.session, resolvers={}, tactics={}, memo={})
    return replace(prover, session=blind).prove_fully(statement, depth)


def _totals_in(term: Term) -> list[Term]:
    """The integrals and series that stand outside all binders."""
    if is_total(term):
        return [term] if term.op != "product" else []
    parts = (
        ()
        if term.op in ("function", "mean") or not term.ops & {"integral", "infinity"}
        else term.args
    )
    return [found for part in parts for found in _totals_in(part)]


class _Row(NamedTuple):
    """A combination of totals, and the weight of each piece in the combination of their bodies."""

    totals: dict[Term, Term]
    pieces: dict[Term, Term]


class Relations:
    """Totals that exist, cut into parts over common ranges.

    Attributes:
        values: For each part, that it equals its closed form or else itself.
        shares: For each of the first totals, the multiples of parts that it is made of.
        found: The theorems that relate them.
    """

    def __init__(self, prover: Prover, terms: Sequence[Term]) -> None:
        self.prover = prover
        self.found: list[Theorem] = []
        self.values: dict[Term, Theorem] = {}
        self.exist = {t: e for t in dict.fromkeys(terms) if (e := existing(prover, t))}
        ends = (end for t in self.exist if t.op == "integral" for end in t.args[1:])
        self.ends = sorted(dict.fromkeys(ends), key=cmp_to_key(self._order))
        self.shares = {t: self._parts(t) for t in list(self.exist)}

    def _order(self, a: Term, b: Term) -> int:
        if "infinity" in (a.op, b.op):
            return (a.data if a.op == "infinity" else 0) - (b.data if b.op == "infinity" else 0)
        return -1 if self.prover.prove(a <= b, 1) else 1 if self.prover.prove(b <= a, 1) else 0

    def _itself(self, term: Term) -> Theorem:
        return self.prover.by(equality.itself, term, using=[self.exist[term]])

    def _parts(self, term: Term) -> list[tuple[int, Term]]:
        with obstacles_ignored():
            if found := (self._rejoined if term.op == "integral" else self._aligned)(term):
                return [(a * b, part) for a, step in found for b, part in self._parts(step)]
        self.values[term] = self._itself(term)
        return [(1, term)]

    def _related(self, term: Term, law: Theorem, *parts: Term) -> None:
        """Learn from a theorem that the parts exist, and what ``term`` is in terms of them."""
        for part in parts:
            self.exist[part] = tautology((self.exist[term], law), defined(part))
        equation = law.statement.args[0].args[1]
        self.found.append(tautology((*map(self._itself, parts), law), equation))

    def _rejoined(self, term: Term) -> list[tuple[int, Term]]:
        """An integral, turned round or cut at the next of the ends."""
        prover, (f, a, b) = self.prover, term.args
        start, stop = self.ends.index(a), self.ends.index(b)
        if start > stop:
            turned = node("integral", f, b, a)
            self._related(term, prover.by(totals.backwards, f, a, b, turned), turned)
            return [(-1, turned)]
        for c in self.ends[start + 1 : stop]:
            parts = node("integral", f, a, c), node("integral", f, c, b)
            with obstacles_ignored():
                self._related(term, prover.by(totals.cut, f, a, c, b, *parts), *parts)
                return [(1, part) for part in parts]
            if all(map(self._exists, parts)):
                known = [self._itself(part) for part in parts]
                self.found.append(prover.by(totals.chained, f, a, c, b, *parts, using=known))
                return [(1, part) for part in parts]
        return []

    def _exists(self, term: Term) -> bool:
        f, a, b = term.args
        if turned := self.exist.get(node("integral", f, b, a)):
            law = self.prover.by(totals.backwards, f, a, b, 0)
            self.exist[term] = tautology((turned, law), defined(term))
        elif term not in self.exist and (theorem := existing(self.prover, term)):
            self.exist[term] = theorem
        return term in self.exist

    def _aligned(self, term: Term) -> list[tuple[int, Term]]:
        """A series, with its least index as its variable, from where the last of them begins."""
        prover, (f, low, high) = self.prover, term.args
        if high is not INFINITY or low is -INFINITY:
            return []
        if offset := _least_offset(prover, f):
            start = prover.normal(low + offset)
            moved = totals.total(f, start, high, lambda k: f(k + low + -1 * start))
            self._related(term, prover.by(totals.shifted, f, low, start, moved), moved)
            return [(1, moved)]
        series = (t for t in self._starts if t is not low)
        for start in (t for t in series if (prover.scope.read(t - low).constant or 0) > 0):
            parts = node("sum", f, low, start - 1), node("sum", f, start, high)
            self._related(term, prover.by(totals.cut, f, low, start, high, *parts), *parts)
            return [(1, parts[1])]
        return []

    @property
    def _starts(self) -> list[Term]:
        series = (t for t in self.exist if t.op == "sum" and t.args[2] is INFINITY)
        begun = (t.args for t in series if t.args[1] is not -INFINITY)
        return [self.prover.normal(low + _least_offset(self.prover, f)) for f, low, _ in begun]

    def _ranges(self) -> dict[Range, list[Term]]:
        ranges: dict[Range, list[Term]] = defaultdict(list)
        for term in self.values:
            ranges[term.op, term.args[1], term.args[2]].append(term)
        return ranges

    def cancelling(self, statement: Term) -> Iterator[Theorem]:
        """That each combination of totals is 0 whose bodies cancel."""
        for (op, low, high), terms in self._ranges().items():
            x = fresh(terms[0].args[0].sort.arguments[0])
            within = self._within(x, low, high)
            rows = [_Row({t: ONE}, _pieces(within, t.args[0](x), x)) for t in terms]
            for piece in dict.fromkeys(piece for row in list(rows) for piece in row.pieces):
                if self._has_closed_form(known := node(op, abstract([x], piece), low, high)):
                    rows.append(_Row({known: ONE}, {piece: ONE}))
            for weights in _without_pieces(self.prover, rows):
                with obstacles_ignored():
                    yield self._zero(self._combined(weights), x)

    def _within(self, x: Term, low: Term, high: Term) -> Prover:
        """The prover that knows where ``x`` lies, if the range is known to run forwards."""
        forward = x.sort.whole or self._order(low, high) < 0
        return self.prover.assuming(inside(x, low, high)) if forward else self.prover

    def _has_closed_form(self, term: Term) -> bool:
        if term in self.values:
            return False
        _, sameness = self.prover.rewritten(term)
        if sameness and sameness[0].assumptions <= assumed(
            (*self.prover.facts, *self.prover.granted)
        ):
            self.values[term] = self.prover.resolved(term)[1]
        return term in self.values

    def _combined(self, weights: dict[Term, Term]) -> Theorem:
        """That the total of a combination of bodies is that combination of their totals."""
        return added(
            self.prover, [scaled(self.prover, self.values[t], w) for t, w in weights.items()]
        )

    def _about_value(self, combined: Theorem, fact: Theorem) -> Theorem:
        """What is known of a total, said of its value."""
        goal = node(fact.statement.op, value(combined), fact.statement.args[1])
        return tautology((combined, fact, congruence(fact.statement, goal)), goal)

    def _zero(self, combined: Theorem, x: Term) -> Theorem:
        exists = sides_defined(self.prover, combined)[0]
        zero = applied(
            self.prover, x, totals.vanishing, *exists.statement.args[0].args, using=[exists]
        )
        return self._about_value(combined, zero)

    def merged(self, statement: Term) -> Iterator[Theorem]:
        """The value or the sign of the statement's totals over each range, as one or alone."""
        weights: dict[Term, Term] = defaultdict(lambda: ZERO)
        for term, weight in _weights(self.prover, statement).items():
            for share, part in self.shares.get(term, ()):
                weights[part] += share * weight
        for terms in self._ranges().values():
            own = {t: self.prover.normal(weights[t]) for t in terms if t in weights}
            alone = [{t: ONE} for t in own] if statement.op != "==" else []
            for combination in [own] * (len(own) > 1) + alone:
                with obstacles_ignored():
                    yield from self._judged(self._combined(combination), statement.op)

    def _judged(self, combined: Theorem, relation: str) -> Iterator[Theorem]:
        prover, whole = self.prover, combined.statement.args[0]
        if whole not in self.values and prover.rewritten(whole)[1]:
            yield self._about_value(combined, prover.resolved(whole)[1])
            return
        x = fresh(whole.args[0].sort.arguments[0])
        laws = [totals.positive] * (relation in ("<", ">", "!=")) + [totals.nonnegative]
        for law in laws if relation != "==" else ():
            for equation in (combined, scaled(prover, combined, -ONE)):
                exists = sides_defined(prover, equation)[0]
                with obstacles_ignored():
                    fact = applied(prover, x, law, *equation.statement.args[0].args, using=[exists])
                    yield self._about_value(equation, fact)
                    return


def existing(prover: Prover, term: Term) -> Theorem | None:
    """That a total has a value: it is granted, or its body is smooth on a closed range."""
    if theorem := _by_algebra(prover, defined(term), 0):
        return theorem
    if term.op == "integral" and not any(end.op == "infinity" for end in term.args):
        with obstacles_ignored():
            return applied(prover, fresh(), totals.continuous, *term.args)
    return None


def _weights(prover: Prover, statement: Term) -> dict[Term, Term]:
    """The weight of each total in the difference of the two sides, if that is linear in them."""
    terms = list(dict.fromkeys(_totals_in(statement)))

    def at(part: Term, chosen: Term | None) -> Term:
        if part in terms:
            return ONE if part is chosen else ZERO
        linear = part.op in ("add", "multiply")
        return node(part.op, *(at(arg, chosen) for arg in part.args)) if linear else part

    gap = statement.args[0] - statement.args[1]
    return {t: prover.normal(at(gap, t) - at(gap, None)) for t in terms}


def _least_offset(prover: Prover, f: Term) -> int:
    """The least c for which a sequence's body has an index or an argument ``k + c``."""
    [k], body = opened(f, *prover.stated)
    offsets, waiting = [], [body]
    while waiting:
        part = waiting.pop()
        waiting += [arg for arg in part.args if k in arg.free and arg.op != "function"]
        for index in part.args[1:] if part.op == "apply" else ():
            offsets.append(prover.scope.read(index - k).constant)
    return min((c for c in offsets if isinstance(c, int)), default=0)


def _pieces(prover: Prover, body: Term, x: Term) -> dict[Term, Term]:
    """The body multiplied out: for each product of factors that have ``x``, its weight."""
    normal = prover.normal(body)
    pieces: dict[Term, Term] = defaultdict(lambda: ZERO)
    for part in normal.args if normal.op == "add" else [normal]:
        factors = part.args if part.op == "multiply" else [part]
        piece = node("multiply", ONE, *(factor for factor in factors if x in factor.free))
        pieces[piece] += node("multiply", ONE, *(f for f in factors if x not in f.free))
    return {} if normal is ZERO else dict(pieces)


def _without_pieces(prover: Prover, rows: list[_Row]) -> Iterator[dict[Term, Term]]:
    """Combinations of the rows' totals in which every piece cancels. Nothing is divided."""

    def mixed(a: Term, first: dict[Term, Term], b: Term, second: dict[Term, Term]) -> dict:
        keys = dict.fromkeys([*first, *second])
        weights = ((k, prover.normal(a * first.get(k, 0) - b * second.get(k, 0))) for k in keys)
        return {key: weight for key, weight in weights if weight is not ZERO}

    while rows:
        # The plainest row goes first, so that a pivot is a number wherever one can be.
        rows.sort(key=lambda row: (len(row.pieces), sum(len(w.free) for w in row.pieces.values())))
        pivot, *rows = rows
        if not pivot.pieces:
            yield from [pivot.totals] if pivot.totals else []
            continue
        piece = min(pivot.pieces, key=lambda piece: len(pivot.pieces[piece].free))
        for place, row in enumerate(rows):
            if piece in row.pieces:
                prover.budget.spend(_ROW_WORK)
                a, b = pivot.pieces[piece], row.pieces[piece]
                rows[place] = _Row(
                    *(mixed(a, own, b, other) for own, other in zip(row, pivot, strict=True))
                )
