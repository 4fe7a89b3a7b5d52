"""A goal as a tactic sees it, and ways to put provers together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from derive.core.algebra.bits import ANY, NONNEG, POS, ZERO
from derive.core.algebra.forms import Atom, Form, term
from derive.core.algebra.kinks import Case
from derive.core.algebra.leaves import is_bound
from derive.core.algebra.quotients import cleared
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Binder
from derive.core.budget import Refused
from derive.core.goals.evidence import Goal, Prover, Rule, Shown, apply, at_a_glance
from derive.core.goals.steps import lemmas, multiplied


def attempt(rule: Rule, goal: Goal, *choices: Any, then: Sequence[Prover] = ()) -> Shown | None:
    """``apply``, with a refusal taken as a failure."""
    try:
        return apply(rule, goal, *choices, then=then)
    except Refused:
        return None


def using(rule: Rule, *choices: Any, then: Sequence[Prover] = (at_a_glance,)) -> Prover:
    """The prover that attempts one rule."""
    return lambda goal: attempt(rule, goal, *choices, then=then)


def already(shown: Shown) -> Prover:
    """The prover for a subgoal that was shown beforehand."""
    return lambda goal: shown if shown.goal == goal else None


def first(attempts: Iterable[Shown | None]) -> Shown | None:
    return next(filter(None, attempts), None)


@dataclass(frozen=True)
class Task:
    """A goal, and how many more tactics may be stacked on it."""

    goal: Goal
    depth: int
    search: Callable[[Goal, int], Shown | None]

    @property
    def form(self) -> Form:
        return self.goal.form

    @property
    def allowed(self) -> int:
        return self.goal.allowed

    @property
    def scope(self) -> Scope:
        return self.goal.scope

    def prover(self, cost: int = 1) -> Prover:
        """The search, for a subgoal."""
        return lambda goal: self.search(goal, self.depth - cost)

    def show(self, form: Form, allowed: int | None = None, cost: int = 1) -> Shown | None:
        """Search for evidence about another form, under the same facts."""
        return self.prover(cost)(Goal(form, allowed or self.allowed, self.scope))

    def by(
        self, rule: Rule, *choices: Any, then: Sequence[Prover] = (), cost: int = 1
    ) -> Shown | None:
        """Attempt a rule. Its subgoals go to the search, unless other provers are given."""
        return attempt(rule, self.goal, *choices, then=then or [self.prover(cost)])

    def with_lemmas(self, found: Iterable[Shown], cost: int = 1) -> Shown | None:
        """Search again, given what else has been shown under the same facts, if anything has."""
        found = list(found)
        literals = tuple((shown.goal.form, shown.goal.allowed) for shown in found)
        then = [*map(already, found), self.prover(cost)]
        return self.by(lemmas, literals, then=then) if found else None

    def by_numerator(self, tactic: Callable[[Task], Shown | None]) -> Shown | None:
        """Use a tactic on what is left once the terms' common factor is taken out."""
        powers, rest = cleared(self.form)
        if not powers:
            return tactic(self)
        common, signs = term(1, powers), ANY if self.allowed == ZERO else POS
        if not self.scope.shows(common, signs):
            return None
        factors = (rest, 1, self.allowed), (common, 1, signs)
        then = [lambda goal: tactic(replace(self, goal=goal)), at_a_glance]
        return self.by(multiplied, factors, then=then)


def surely_defined(parts: Iterable[Any], scope: Scope) -> list[Atom]:
    """The atoms within forms or matrices that have a value wherever those do; innermost first.

    One in a branch that may not be chosen, or in a range that may be empty, need have none.
    """
    found: dict[Atom, None] = {}
    seen: set[tuple[Atom, bool]] = set()

    def visit(atom: Atom, certain: bool) -> None:
        if (atom, certain) in seen:
            return
        seen.add((atom, certain))
        later: list[Atom] = []
        within = [inner for arg in atom.args for inner in arg.atoms]
        if isinstance(atom, Case):
            within, later = atom.args[0].atoms, within
        filled = not isinstance(atom, Binder) or all(
            scope.shows(high - low, NONNEG) for _, low, high in atom.limits
        )
        for inner in within:
            visit(inner, certain and filled)
        if not any(map(is_bound, atom.inner)) and (certain or atom.defined(scope, None, False)):
            found[atom] = None
        for inner in later:
            visit(inner, False)

    for part in parts:
        for atom in part.atoms:
            visit(atom, True)
    return list(found)
