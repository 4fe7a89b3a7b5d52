"""A set of points, and how what is shown of a general point is carried to particular ones.

A theorem about a particular point assumes that the point is in the set, until it is ``justified``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.domain import conditions
from derive.core.logic import assume, tautology
from derive.core.notation import all_of, defined
from derive.core.sorts import REAL
from derive.core.terms import Term, abstract, fresh, node, substitute, unused
from derive.core.theorem import Theorem
from derive.tactics.assumptions import cut, supposing_all
from derive.tactics.parts import conjuncts, flattened, joined, replaced
from derive.tactics.prover import Prover

Point = tuple[Term, ...]
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Region:
    """The values of fresh ``variables`` that meet ``facts``. ``outer`` knows nothing of them."""

    outer: Prover
    variables: Point
    facts: tuple[Term, ...] = ()

    @classmethod
    def where(cls, outer: Prover, domain: Term) -> Region:
        """The points that have a property, with all that it takes for its terms to have values."""
        variables = tuple(fresh(sort) for sort in domain.sort.arguments)
        region = cls(outer, variables)
        for part in conjuncts(domain(*variables)):
            needs = (c.fact for c in conditions(part) if c.exact and not outer.meets(c))
            region = region.having(*needs, part)
        return region

    def having(self, *facts: Term) -> Region:
        return replace(self, facts=tuple(dict.fromkeys((*self.facts, *facts))))

    @cached_property
    def prover(self) -> Prover:
        """The prover for a general point."""
        return self.outer.assuming(*self.facts)

    def varies(self, term: Term) -> bool:
        return not term.free.isdisjoint(self.variables)

    def factors(self, term: Term) -> tuple[Term, Term]:
        """The part of a product that varies, and the part that does not."""
        parts = flattened("multiply", term)
        varying, fixed = (
            [p for p in parts if self.varies(p) == wanted] for wanted in (True, False)
        )
        return joined("multiply", varying), joined("multiply", fixed)

    def sign(self, term: Term, *relations: str) -> Theorem | None:
        """That the term stands to 0 in the first of the relations that is fairly plain."""
        prover = self.prover if self.varies(term) else self.outer
        return next(filter(None, (prover.prove(node(r, term, 0), 1) for r in relations)), None)

    def at(self, term: Term, point: Point) -> Term:
        return substitute(term, dict(zip(self.variables, point, strict=True)))

    def carried(self, theorem: Theorem, *points: Point) -> list[Theorem]:
        """A theorem about the general point, at each of some points."""
        used = [fact for fact in sorted(theorem.assumptions, key=repr) if self.varies(fact)]
        general = logic.generalise(self.variables, supposing_all(used, theorem))
        found = []
        for point in points:
            there = [assume(self.at(fact, point)) for fact in used]
            instance = self.outer.instance(general, *point)
            found.append(tautology((instance, *there), self.at(theorem.statement, point)))
        return found

    def follows(
        self,
        premises: Sequence[Theorem],
        goal: Term,
        parts: Iterable[Term],
        points: Sequence[Point],
    ) -> Theorem:
        """The goal, as it follows whatever numbers the ``parts`` are at the points."""
        valued = [
            t for part in parts for t in self.carried(self.prover.insist(defined(part)), *points)
        ]
        return generally(self.outer, premises, goal, valued)


def generally(
    prover: Prover,
    premises: Sequence[Theorem],
    goal: Term,
    valued: Sequence[Theorem],
    split: Sequence[Term] = (),
) -> Theorem:
    """The goal, as it follows from the premises with any numbers for the terms that are ``valued``.

    The search sees a short claim, however long the terms are. ``split`` are cases to take in turn.
    """
    parts = [p for p in dict.fromkeys(t.statement.args[0] for t in valued) if p.op != "number"]
    stated = [premise.statement for premise in premises]
    names = dict(zip(parts, unused([REAL] * len(parts), goal, *stated), strict=True))
    facts, wanted = [replaced(fact, names) for fact in stated], replaced(goal, names)
    bare = Prover(prover.session)
    key = "generally", *facts, wanted
    if key not in prover.session.memo:
        inside = bare.assuming(*facts)
        cases = [replaced(case, names) for case in split]
        lemma = (
            inside.cases(cases, lambda case: case.prove(wanted)) if cases else inside.prove(wanted)
        )
        prover.session.memo[key] = lemma and supposing_all(facts, lemma)
    if (lemma := prover.session.memo[key]) is None:
        raise GaveUp("an inequality between the parts could not be shown")
    instance = logic.instantiate(logic.generalise((*names.values(),), lemma), tuple(parts))
    return tautology((instance, *valued, *premises), goal)


def justified(prover: Prover, theorem: Theorem, facts: Iterable[Term]) -> Theorem:
    """The theorem, with those of the facts that it assumes proved instead."""
    return cut(theorem, *(prover.insist(fact) for fact in facts if fact in theorem.assumptions))


def for_every(prover: Prover, statement: Term, then: Callable[..., Theorem]) -> Theorem:
    """A statement about all values that meet a guard, whose body ``then`` shows by logic alone.

    It is given the prover that assumes the guard's parts, and the variables.
    """
    variables = tuple(fresh(sort) for sort in statement.args[0].sort.arguments)
    body = statement.args[0](*variables)
    parts = conjuncts(body.args[0]) if body.op == "implies" else []
    shown = supposing_all(parts, then(prover.assuming(*parts), *variables))
    return logic.generalise(variables, tautology((shown,), body))


def instance(prover: Prover, theorem: Theorem, *values: Term) -> Theorem:
    """What a guarded theorem about all values says of these, assuming the guard's parts."""
    there = prover.instance(theorem, *values)
    guard, fact = there.statement.args
    return tautology((there, *map(assume, conjuncts(guard))), fact)


def first(prover: Prover, attempts: Iterable[Callable[[], T | None]]) -> T:
    """The result of the first attempt that does not give up."""
    listed = list(attempts)
    for attempt in listed:
        # No one attempt may starve those after it.
        with prover.budget.share(1 if attempt is listed[-1] else 0.7), prover.attempt():
            if (result := attempt()) is not None:
                return result
        prover.budget.spend(0)
    raise GaveUp("no rule for convex functions or their optima applies")


def property_of(variables: Sequence[Term], facts: Iterable[Term]) -> Term:
    return abstract(variables, all_of(facts))
