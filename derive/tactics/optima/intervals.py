"""That a function of one variable rises, or is convex, on an interval."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from derive.core.continuity import continuity
from derive.core.functions import KINKS
from derive.core.logic import tautology
from derive.core.notation import defined, derivative, equal, implies
from derive.core.sorts import COMPARISONS
from derive.core.terms import FALSE, TRUE, ZERO, Term, abstract, fresh, node
from derive.core.theorem import Theorem
from derive.core.theorems import convexity as table
from derive.tactics.optima.regions import conjuncts, first, for_every, justified, subterms
from derive.tactics.prover import Prover

_MAX_CUTS = 8


@dataclass(frozen=True, eq=False)
class Interval:
    """The points that have the property ``on``. ``is_interval`` shows such a set to be one."""

    outer: Prover
    on: Term
    is_interval: Callable[[Prover, Term], Theorem]
    cuts: tuple[Term, ...] = ()

    def rising(self, f: Term, strict: bool = False) -> Theorem:
        return self._signed(f, 1, TRUE if strict else FALSE)

    def convex(self, f: Term) -> Theorem:
        return self._signed(f, 2, FALSE)

    def _signed(self, f: Term, order: int, strict: Term) -> Theorem:
        cut = next((point for point in self._joins(f) if point not in self.cuts), None)
        if cut is not None and len(self.cuts) < _MAX_CUTS:
            return self._in_pieces(f, order, strict, cut)
        slope = lambda x: derivative(f, x, order)  # noqa: E731
        signed = self._within(
            lambda x: table.below(0 * x, slope(x), strict),
            lambda x: node("<" if strict is TRUE else "<=", 0 * x, slope(x)),
        )
        using = signed, self._continuous(f), self.is_interval(self.outer, self.on)
        return self.outer.by(
            table.rising if order == 1 else table.bending, f, self.on, strict, using=using
        )

    def _within(self, fact: table.Map, content: table.Map) -> Theorem:
        """That a fact holds off the ends, where it follows from ``content`` by logic."""

        def shown(prover: Prover, a: Term, b: Term, x: Term) -> Theorem:
            closed = conjuncts(self.on(x))
            # A bound that a point meets exactly is met so at an end.
            bounds = (node(f.op[0], *f.args) for f in closed if f.op in ("<=", ">="))
            strict = [bound for bound in bounds if prover.prove(bound, 2)]
            theorem = self.outer.assuming(*closed, *strict).insist(content(x))
            return tautology((justified(prover, theorem, strict),), fact(x))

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
        using = [self.is_interval(self.outer, self.on)]
        for piece, half in zip((left, right), table.halves(self.on, cut), strict=True):
            using.append(
                self.outer.insist(table.throughout(half, lambda x, g=piece: equal(f(x), g(x))))
            )  # type: ignore[misc]
            part = Interval(self.outer, abstract([x], half(x)), self.is_interval, (*self.cuts, cut))
            using.append(part._signed(piece, order, strict))
        if order == 1:
            return self.outer.by(
                table.rising_in_pieces, f, left, right, self.on, cut, strict, using=using
            )
        slopes = lambda x: implies(equal(x, cut), derivative(left, x) <= derivative(right, x))  # noqa: E731
        using.append(
            first(
                self.outer,
                [
                    partial(self._within, slopes, slopes),
                    partial(self.outer.insist, table.within(self.on, slopes)),
                ],
            )
        )
        return self.outer.by(table.convex_in_pieces, f, left, right, self.on, cut, using=using)
