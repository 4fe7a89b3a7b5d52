"""That a function of one variable rises, or is convex, on an interval."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from derive.core.budget import GaveUp
from derive.core.continuity import continuity
from derive.core.functions import KINKS
from derive.core.logic import tautology
from derive.core.notation import defined, derivative, equal, implies
from derive.core.sorts import COMPARISONS
from derive.core.terms import FALSE, TRUE, ZERO, Term, abstract, fresh, function, node
from derive.core.theorem import Theorem
from derive.core.theorems import convexity as table
from derive.tactics.optima.regions import first, for_every, generally, justified
from derive.tactics.parts import conjuncts, subterms
from derive.tactics.prover import SIDE_DEPTH, Prover

_MAX_CUTS = 8


@dataclass(frozen=True, eq=False)
class Interval:
    """The points that have the property ``on``, and the theorem that they form an interval."""

    outer: Prover
    on: Term
    is_interval: Theorem
    cuts: tuple[Term, ...] = ()

    def halves(self, cut: Term) -> list[Interval]:
        """Its parts up to a point, and from it."""
        both = self.outer.by(table.half_intervals, self.on, cut, using=[self.is_interval])
        pairs = zip(table.halves(self.on, cut), both.statement.args, strict=True)
        return [
            Interval(self.outer, function(half), tautology((both,), whole), (*self.cuts, cut))
            for half, whole in pairs
        ]

    def rising(self, f: Term, strict: bool = False) -> Theorem:
        return self._signed(f, 1, TRUE if strict else FALSE)

    def convex(self, f: Term) -> Theorem:
        return self._signed(f, 2, FALSE)

    def _signed(self, f: Term, order: int, strict: Term) -> Theorem:
        cut = next((point for point in self._joins(f) if point not in self.cuts), None)
        if cut is not None and len(self.cuts) < _MAX_CUTS:
            return self._in_pieces(f, order, strict, cut)

        def signed(x: Term) -> Term:
            return table.below(0 * x, derivative(f, x, order), strict)

        inner = self._within(signed, lambda x: signed(x).args[strict is TRUE].args[1])
        entry, using = table.rising if order == 1 else table.bending, [inner, self._continuous(f)]
        return self.outer.by(entry, f, self.on, strict, using=[*using, self.is_interval])

    def _within(self, fact: table.Map, content: table.Map) -> Theorem:
        """That a fact holds off the ends, where it follows from ``content`` by logic."""

        def shown(prover: Prover, a: Term, b: Term, x: Term) -> Theorem:
            closed = conjuncts(self.on(x))
            # A bound that a point meets exactly is met so at an end.
            bounds = (node(f.op[0], *f.args) if f.op in ("<=", ">=") else f for f in closed)
            inner = [b if prover.prove(b, 2) else f for b, f in zip(bounds, closed, strict=True)]
            there = self.outer.assuming(*inner)
            there = there.knowing(*filter(None, (_without_root(there, bound) for bound in inner)))
            theorem = there.prove_fully(content(x), SIDE_DEPTH)
            if theorem is None:
                raise GaveUp("the sign of a derivative could not be shown")
            return tautology((justified(prover, theorem, inner),), fact(x))

        return for_every(self.outer, table.within(self.on, fact), shown)

    def _continuous(self, f: Term) -> Theorem:
        statement = table.is_continuous(f, self.on)

        def as_written(prover: Prover, x: Term) -> Theorem:
            steady, valued = continuity(f), prover.insist(defined(f(x)))
            return tautology((steady, valued), steady.statement & valued.statement)

        def as_smooth(prover: Prover, x: Term) -> Theorem:
            return prover.insist(defined(derivative(f, x)))

        ways = (partial(for_every, self.outer, statement, way) for way in (as_written, as_smooth))
        return first(self.outer, ways)

    def _joins(self, f: Term) -> Iterator[Term]:
        """Points at which the function may pass from one piece to another."""
        x = fresh()
        for part in subterms(f(x)):
            kink = part.op == "call" and part.data in KINKS
            if not (kink or part.op in COMPARISONS) or x not in part.free:
                continue
            single = kink and part.data in ("abs", "sign", "step")
            switch = abstract([x], part.args[0] if single else part.args[0] - part.args[1])
            if any(
                p.op == "if" or (p.op == "call" and p.data in KINKS)
                for p in subterms(switch(x))
                if x in p.free
            ):
                continue
            with self.outer.attempt():
                slope = self.outer.normal(derivative(switch, x))
                if x not in slope.free and slope is not ZERO:
                    point = self.outer.normal(-switch(ZERO) / slope)
                    yield from [point] if self.outer.prove(defined(point), 1) else []

    def _in_pieces(self, f: Term, order: int, strict: Term, cut: Term) -> Theorem:
        x = fresh()
        sides = [self.outer.assuming(self.on(x), side) for side in (x < cut, x > cut)]
        pieces = [abstract([x], side.normal(f(x))) for side in sides if not side.prove(FALSE, 1)]
        # On a side that the interval does not reach, any piece will do.
        left, right = (pieces or [f])[0], (pieces or [f])[-1]
        using = [self.is_interval]
        for piece, half in zip((left, right), self.halves(cut), strict=True):
            using += [half._agrees(f, piece), half._signed(piece, order, strict)]
        values = f, left, right, self.on, cut
        if order == 1:
            return self.outer.by(table.rising_in_pieces, *values, strict, using=using)

        def slopes(x: Term) -> Term:
            return implies(equal(x, cut), derivative(left, x) <= derivative(right, x))

        with self.outer.attempt():
            using.append(self._within(slopes, slopes))
        return self.outer.by(table.convex_in_pieces, *values, using=using)

    def _agrees(self, f: Term, piece: Term) -> Theorem:
        return self.outer.insist(table.throughout(self.on, lambda x: equal(f(x), piece(x))))


def _without_root(prover: Prover, bound: Term) -> Theorem | None:
    """A comparison with a root, raised to the power that undoes it."""
    root = bound.args[1] if bound.op in COMPARISONS else bound
    exponent = root.args[1].data if root.op == "power" else None
    if not isinstance(exponent, Fraction) or exponent.numerator != 1:
        return None
    with prover.attempt():
        facts = [prover.insist(fact, 1) for fact in (bound, *(side >= 0 for side in bound.args))]
        powers = node(bound.op, *(side**exponent.denominator for side in bound.args))
        return generally(prover, facts, powers, [prover.insist(defined(s)) for s in bound.args])
    return None
