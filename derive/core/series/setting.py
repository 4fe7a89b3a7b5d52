"""What is known of the quantities that stay fixed while a variable moves."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count

from derive.core.algebra import leaves
from derive.core.algebra.bits import NEG, POS, ZERO
from derive.core.algebra.forms import Form
from derive.core.algebra.quotients import vanishes
from derive.core.budget import GaveUp
from derive.core.domain import Condition, conditions
from derive.core.goals import Goal
from derive.core.hypotheses import Known
from derive.core.sorts import Sort
from derive.core.terms import Term, abstract, node, variable


class Unmet(GaveUp):
    """The facts do not plainly meet a condition."""

    def __init__(self, condition: Condition) -> None:
        super().__init__("a part of the formula may have no value, or may not be smooth")
        self.condition = condition


class Undecided(GaveUp):
    """The facts do not show which of several sets of signs a form is in."""

    def __init__(self, form: Form, options: list[int]) -> None:
        super().__init__("the sign of a coefficient could not be decided")
        self.form, self.options = form, options


class Unsupported(GaveUp):
    """There is no series for these values of the parameters."""


class NoValue(Unsupported):
    """The term has no value anywhere near the point."""


class Setting:
    """Facts, and a way to ask for evidence. ``cited`` collects the theorems that were used."""

    def __init__(self, known: Known, ask: Callable[[Goal], bool]) -> None:
        self.known, self.scope, self.ask = known, known.scope, ask
        self.cited: set[str] = set()
        self._answers: dict[tuple[Form, int], bool] = {}
        self._unused: dict[Term, None] = {}

    def shows(self, form: Form, allowed: int) -> bool:
        if (form, allowed) not in self._answers:
            signs = ZERO if vanishes(form) else self.scope.sign(form)
            possible = bool(signs & allowed)
            shown = not signs & ~allowed or (possible and self.ask(Goal(form, allowed, self.scope)))
            self._answers[form, allowed] = shown
        return self._answers[form, allowed]

    def which(self, form: Form, *options: int) -> int:
        """The first of some sets of signs that the form is shown to be in."""
        for option in options:
            if self.shows(form, option):
                return option
        raise Undecided(form, [option for option in options if option & self.scope.sign(form)])

    def sign(self, form: Form) -> int:
        return {POS: 1, NEG: -1, ZERO: 0}[self.which(form, POS, NEG, ZERO)]

    def need(self, needed: Iterable[Condition]) -> None:
        for condition in needed:
            if self.known.meets(condition):
                continue
            # No fact may speak of an unused variable, but one may speak of all its values.
            for x in (x for x in self._unused if x in condition.fact.free):
                condition = condition.changed(partial(_for_every, x))
            if not self.known.meets(condition):
                self.unmet(condition)

    def unmet(self, condition: Condition) -> None:
        raise Unmet(condition)

    def value(self, term: Term) -> Form:
        """The normal form of a term that must have a value."""
        self.need(conditions(term))
        return self.scope.read(term)

    def unused(self, sort: Sort, *beside: Term) -> Term:
        """A variable of which nothing is known, and that a replay makes alike."""
        taken = {x.data.name for term in (*beside, *self.known.stated) for x in term.free}
        new = (variable(name, sort) for n in count() if (name := f"_near{n}") not in taken)
        found = next(x for x in new if leaves.variable(x) not in self.scope.mentioned)
        self._unused[found] = None
        return found


def _for_every(x: Term, fact: Term) -> Term:
    return node("forall", abstract([x], fact))
