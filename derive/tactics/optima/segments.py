"""The segment between two points of a region, and the arithmetic of bounds along it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.domain import is_analytic
from derive.core.logic import assume
from derive.core.notation import defined, equal, inside
from derive.core.sorts import INTEGER
from derive.core.terms import ONE, Term, abstract, fresh, node
from derive.core.theorem import Theorem
from derive.core.theorems.convexity import mix, weighted_terms
from derive.tactics.assumptions import supposing
from derive.tactics.optima.regions import Point, Region, first, generally
from derive.tactics.parts import flattened, joined
from derive.tactics.prover import Prover
from derive.translation.optima import mixed

Leaf = Callable[["Segment", Term], Theorem]
Rules = Callable[["Segment", Term], Iterable[Callable[["Segment", Term], Theorem | None]]]
_LINEAR = ("add", "transpose", "trace", "grid", "blocks")


@dataclass(frozen=True, eq=False)
class Segment:
    """The point that is a share ``t`` of the way from ``start`` to ``end``.

    A bound on a term says that its value there is at most ``α`` times that at the start plus
    ``β`` times that at the end. For a chord these ``weights`` are ``1 − t`` and ``t``.

    Attributes:
        rules: For a term, the ways in which it may be shown to lie under its chord.
        stays: That each fact of the region holds at the point, if those before it do.
    """

    region: Region
    start: Point
    end: Point
    t: Term
    rules: Rules
    stays: tuple[Theorem, ...] = ()
    tilt: tuple[Term, Term] | None = None

    @property
    def weights(self) -> tuple[Term, Term]:
        return self.tilt or (1 - self.t, self.t)

    def supposing(self, *facts: Term) -> Segment:
        """The segment under hypotheses that are not about its points."""
        return replace(self, region=replace(self.region, outer=self.region.outer.assuming(*facts)))

    @cached_property
    def points(self) -> tuple[Point, Point, Point]:
        return mixed(self.start, self.end, self.t), self.start, self.end

    @cached_property
    def range(self) -> list[Theorem]:
        return [assume(self.t >= 0), assume(self.t <= 1)]

    @cached_property
    def prover(self) -> Prover:
        """The prover that knows the range of ``t``, and nothing of the points."""
        return self.region.outer.knowing(*self.range)

    @cached_property
    def ends(self) -> list[Term]:
        """That both ends are in the region."""
        return [self.region.at(fact, end) for end in self.points[1:] for fact in self.region.facts]

    @cached_property
    def here(self) -> Prover:
        """The prover that knows all three points to be in the region."""
        between = (self.region.at(fact, self.points[0]) for fact in self.region.facts)
        return self.prover.assuming(*self.ends, *between)

    def chord(self, term: Term) -> Theorem:
        """That the term, which has a value throughout the region, lies under its chord."""
        plain, memo = replace(self, tilt=None) if self.tilt else self, self.prover.session.memo
        key = "chord", self.region, self.start, self.end, term
        if key not in memo:
            memo[key] = None
            self.prover.budget.spend(100)
            memo[key] = first(
                self.prover, (partial(r, plain, term) for r in self.rules(self, term))
            )
        if memo[key] is None:
            raise GaveUp("a part is not shown to be convex")
        return memo[key]

    def remember(self, term: Term, theorem: Theorem) -> None:
        """Keep a theorem as the answer of ``chord``."""
        self.prover.session.memo["chord", self.region, self.start, self.end, term] = theorem

    def values(self, term: Term) -> list[Term]:
        """The term at the point, at the start and at the end."""
        return [self.region.at(term, point) for point in self.points]

    def everywhere(self, fact: Term) -> list[Theorem]:
        """A fact about the general point, at those three."""
        return self.region.carried(self.region.prover.insist(fact), *self.points)

    def bound(self, term: Term) -> Term:
        (value, first, last), (alpha, beta) = self.values(term), self.weights
        return value <= alpha * first + beta * last

    def follows(self, premises: Sequence[Theorem], goal: Term, *parts: Term) -> Theorem:
        """The goal, whatever numbers the parts are at the three points."""
        valued = [theorem for part in parts for theorem in self.everywhere(defined(part))]
        return generally(self.prover, premises, goal, valued)

    def averaged(self, premises: Sequence[Theorem], goal: Term, *parts: Term) -> Theorem:
        """The same, where it matters that a chord's weights are not negative, nor both 0."""
        rest, t = 1 - self.t, self.t
        valued = [theorem for part in parts for theorem in self.everywhere(defined(part))]
        valued.append(self.prover.insist(defined(rest)))
        signs = [self.prover.insist(fact) for fact in (rest >= 0, t >= 0, (t > 0) | (rest > 0))]
        return generally(self.prover, [*premises, *signs], goal, valued, [t > 0, rest > 0])

    def _weighing(self, premises: Sequence[Theorem], term: Term, *parts: Term) -> Theorem:
        """The bound on a term, whatever numbers the weights are too."""
        valued = [theorem for part in parts for theorem in self.everywhere(defined(part))]
        valued += [self.prover.insist(defined(weight)) for weight in self.weights]
        return generally(self.prover, premises, self.bound(term), valued)

    def is_affine(self, term: Term) -> bool:
        """Whether it is written as an affine function of the variables."""
        varies, args = self.region.varies, term.args
        if not varies(term) or term in self.region.variables:
            return True
        if term.op in ("apply", "entry", "sum", "table"):
            own = term.op != "apply" or args[0].sort.kind == "array"
            return own and not any(map(varies, args[1:])) and self.is_affine(args[0])
        single = term.op == "multiply" and sum(map(varies, args)) == 1
        return (single or term.op in (*_LINEAR, "function")) and all(map(self.is_affine, args))

    def on_chord(self, term: Term) -> Theorem:
        """That an affine term's value is that of its chord."""
        value, first, last = self.values(term)
        return self.region.outer.insist(equal(value, mix(first, last, self.t)), 1)

    def restated(self, theorem: Theorem, old: Term, new: Term) -> Theorem:
        """The bound on ``new``, from the theorem that bounds the equal term ``old``."""
        if old is new:
            return theorem
        return self._weighing([theorem, *self.everywhere(equal(new, old))], new, new, old)

    def matched(self, theorem: Theorem, term: Term) -> Theorem:
        """The bound on a term, from a bound of the same form on three equal numbers."""
        value, weighed = theorem.statement.args
        olds, news = [value, *(part.args[1] for part in weighed.args)], self.values(term)
        equal_ones = [
            self.here.insist(equal(a, b)) for a, b in zip(news, olds, strict=True) if a is not b
        ]
        valued = [*self.everywhere(defined(term)), *(self.here.insist(defined(a)) for a in olds)]
        valued += [self.prover.insist(defined(weight)) for weight in self.weights]
        goal = node(theorem.statement.op, *self.bound(term).args)
        return generally(self.prover, [theorem, *equal_ones], goal, valued)

    def scaled(self, theorem: Theorem, term: Term, size: Term) -> Theorem:
        """The bound on ``size * term``, from the theorem that bounds the term."""
        return self._weighing(
            [theorem, self.region.outer.insist(size >= 0)], size * term, size, term
        )

    def by_parts(self, term: Term, leaf: Leaf) -> Theorem:
        """The bound on a sum or a positive multiple, from those that ``leaf`` gives its parts."""
        core, scale = self.region.factors(term)
        sign = self.region.sign(scale, ">=", "<=")
        if sign is None:
            raise GaveUp("a factor of a convex part may have either sign")
        flip = sign.statement.op == "<="
        signed, size = (-core, -scale) if flip else (core, scale)
        if core.op == "add":
            whole, theorem = self._added([-p if flip else p for p in flattened("add", core)], leaf)
        elif (
            core.op == "sum"
            and not is_analytic(core)
            and not any(map(self.region.varies, core.args[1:]))
        ):
            whole, theorem = self._summed(core, flip, leaf)
        elif scale is ONE or scale is -ONE:
            raise GaveUp("the term has no parts")
        else:
            whole, theorem = signed, leaf(self, signed)
        if scale is not ONE and scale is not -ONE:
            whole, theorem = size * whole, self.scaled(theorem, whole, size)
        return self.restated(theorem, whole, term)

    def _added(self, parts: Sequence[Term], leaf: Leaf) -> tuple[Term, Theorem]:
        straight = [p for p in parts if not self.tilt and self.is_affine(p)]
        curved = [part for part in parts if part not in straight]
        whole, *others = [*curved, *([joined("add", straight)] if straight else [])]
        theorem = leaf(self, whole)
        for part in others:
            theorem = self._weighing([theorem, leaf(self, part)], whole + part, whole, part)
            whole = whole + part
        return whole, theorem

    def _summed(self, total: Term, flip: bool, leaf: Leaf) -> tuple[Term, Theorem]:
        index, ends = fresh(INTEGER, "i"), total.args[1:]
        guard, body = inside(index, *ends), total.args[0](index)
        body = -body if flip else body
        each = logic.generalise((index,), supposing(guard, leaf(self.supposing(guard), body)))
        terms = abstract([index], body)
        values = (*self.values(terms), *ends, *self.weights)
        return node("sum", terms, *ends), self.prover.by(weighted_terms, *values, using=[each])
