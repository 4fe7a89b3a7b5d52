"""Derivations: chains of steps, each checked as it is written."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.render.display import Displayed
from derive.search.check import check_step
from derive.search.rounding import suspects
from derive.terms.binding import free_variables, unfold
from derive.terms.calculus import LittleO
from derive.terms.claim import as_stated, hypotheses, index_ranges, term
from derive.verdict import Counterexample, Status, Verdict, weakest

_DIRECTION = {"<=": "<", "<": "<", ">=": ">", ">": ">"}


@dataclass(frozen=True, repr=False)
class Step(Displayed):
    """One checked claim.

    Attributes:
        note: The author's prose. The rule that was checked is ``reason``.
        continues: Whether ``lhs`` is the previous step's ``rhs``, so need not be shown again.
        heading: The title of the part that this step opens, if any.
        case: Hypotheses that hold for this step's line alone.
    """

    lhs: sp.Basic
    relation: str
    rhs: sp.Basic
    verdict: Verdict
    note: str = ""
    order: LittleO | None = None
    continues: bool = False
    heading: str = ""
    case: tuple[Boolean, ...] = ()

    @property
    def status(self) -> Status:
        return self.verdict.status

    @property
    def reason(self) -> str:
        return self.verdict.reason

    @property
    def conditions(self) -> tuple[Boolean, ...]:
        return self.verdict.conditions

    @property
    def counterexample(self) -> Counterexample | None:
        return self.verdict.counterexample


@dataclass(frozen=True, repr=False, kw_only=True)
class Derivation(Displayed):
    """Checked steps and their result. Each method returns a longer derivation.

    Attributes:
        steps: The steps, in order.
        result: What was derived, in plain SymPy; for a chain, its last expression.
        given: The hypotheses.
        where: Names that the steps use, and what they stand for.
        requires: Hypotheses that a method had to add. They are listed in ``conditions``.
    """

    title: str = ""
    steps: tuple[Step, ...] = ()
    result: Any = None
    given: tuple[Boolean, ...] = ()
    where: Mapping[sp.Basic, sp.Basic] = field(default_factory=dict)
    requires: tuple[Boolean, ...] = ()
    _line: _Line | None = None
    _rounded: tuple[sp.Rational, ...] = ()

    @property
    def status(self) -> Status:
        """The status of the weakest step."""
        return weakest(step.status for step in self.steps)

    @property
    def conditions(self) -> tuple[Boolean, ...]:
        """What the result needs beyond what was given, in plain SymPy."""
        return tuple(dict.fromkeys(map(self.unfold, self.named_conditions)))

    @property
    def named_conditions(self) -> tuple[Boolean, ...]:
        """The conditions as they are shown, which may use the names in ``where``."""
        found = (condition for step in self.steps for condition in step.conditions)
        return tuple(dict.fromkeys((*self.requires, *found)))

    @property
    def theorems(self) -> tuple[str, ...]:
        """The classical theorems that the steps took as given."""
        return tuple(dict.fromkeys(name for step in self.steps for name in step.verdict.theorems))

    @property
    def first_failure(self) -> Step | None:
        """The first refuted step or, failing that, the first that is not proved."""
        refuted = (step for step in self.steps if step.status is Status.REFUTED)
        return next(refuted, None) or next((step for step in self.steps if not step.status), None)

    @property
    def counterexample(self) -> Counterexample | None:
        """The witness of the first refuted step."""
        failure = self.first_failure
        return None if failure is None else failure.counterexample

    def __bool__(self) -> bool:
        return bool(self.status)

    def then(self, start: object, heading: str = "", *, case: Iterable[Boolean] = ()) -> Self:
        """Begin a new line at ``start``, under the further hypotheses ``case``."""
        facts = (*hypotheses(case), *index_ranges(start))
        line = _Line(term(start, "start"), heading, facts)
        return replace(self, _line=line, _rounded=self._rounded + suspects(start))

    def step(
        self, relation: str, expr: object, note: str = "", *, order: LittleO | None = None
    ) -> Self:
        """Check that the last expression stands in ``relation`` to ``expr``."""
        line = self._line
        if line is None:
            raise ValueError("there is no line to continue: begin one with .then(expr)")
        line.admit(relation)
        rhs = term(expr, "the step")
        facts = [self.unfold(fact) for fact in (*self.given, *self.requires, *line.case)]
        before, after = self.unfold(line.last), self.unfold(rhs)
        # A hypothesis about one index must not become one about all, once that index cancels.
        held, rounded = line.held | free_variables(before), self._rounded + suspects(expr)
        verdict = check_step(before, after, relation, facts, order, held, rounded)
        continues = bool(line.relations)
        heading = "" if continues else line.heading
        step = Step(line.last, relation, rhs, verdict, note, order, continues, heading, line.case)
        longer = replace(line, last=rhs, relations=(*line.relations, relation), held=held)
        steps = (*self.steps, step)
        return replace(self, steps=steps, result=after, _line=longer, _rounded=rounded)

    def eq(self, expr: object, note: str = "") -> Self:
        """Add the step ``= expr``."""
        return self.step("==", expr, note)

    def le(self, expr: object, note: str = "") -> Self:
        """Add the step ``≤ expr``."""
        return self.step("<=", expr, note)

    def lt(self, expr: object, note: str = "") -> Self:
        """Add the step ``< expr``."""
        return self.step("<", expr, note)

    def ge(self, expr: object, note: str = "") -> Self:
        """Add the step ``≥ expr``."""
        return self.step(">=", expr, note)

    def gt(self, expr: object, note: str = "") -> Self:
        """Add the step ``> expr``."""
        return self.step(">", expr, note)

    def approx(self, expr: object, order: LittleO, note: str = "") -> Self:
        """Add the step ``≈ expr``, with an error of the given order."""
        return self.step("~", expr, note, order=order)

    def define(self, definitions: Mapping[sp.Basic, sp.Basic]) -> Self:
        """Name parts for the steps that follow: ``{r[i]: y[i] - w * x[i]}``."""
        added = {name: term(value, f"the value of {name}") for name, value in definitions.items()}
        for name, value in added.items():
            if self.where.get(name, value) != value:
                raise ValueError(f"{name} already stands for {self.where[name]}")
        rounded = self._rounded + suspects(*definitions.values())
        return replace(self, where={**self.where, **added}, _rounded=rounded)

    def require(self, *facts: Boolean) -> Self:
        """Assume ``facts`` from here on, and list them among the conditions."""
        added = (fact for fact in hypotheses(facts) if fact not in self.given)
        return replace(self, requires=tuple(dict.fromkeys((*self.requires, *added))))

    def include(self, other: Derivation, heading: str = "") -> Self:
        """Append the steps of ``other``, with its hypotheses, names and result."""
        steps = list(other.steps)
        if heading and steps:
            steps[0] = replace(steps[0], heading=heading)
        return replace(
            self.define(other.where).require(*other.requires),
            given=tuple(dict.fromkeys((*self.given, *other.given))),
            steps=(*self.steps, *steps),
            result=other.result,
            _line=other._line,
        )

    def conclude(self, result: object) -> Self:
        """Choose which of the things that the steps establish is the ``result``."""
        plain = self.unfold(result) if isinstance(result, sp.Basic) else result
        return replace(self, result=plain)

    def unfold(self, expr: sp.Basic) -> sp.Basic:
        """``expr`` with each name replaced by what it stands for."""
        return unfold(expr, self.where)


@dataclass(frozen=True)
class _Line:
    """The run of steps that is being written."""

    last: sp.Basic
    heading: str
    case: tuple[Boolean, ...]
    relations: tuple[str, ...] = ()
    held: frozenset[sp.Basic] = frozenset()

    def admit(self, relation: str) -> None:
        """Refuse a relation after which the line would say nothing about its two ends."""
        kinds = {_DIRECTION.get(r, r) for r in (*self.relations, relation)} - {"=="}
        if len(kinds) > 1 or (relation == "!=" and relation in self.relations):
            earlier = next(r for r in self.relations if r != "==")
            raise ValueError(
                f"'{relation}' does not chain with '{earlier}': nothing would follow about the "
                "two ends. Begin a new line with .then(expr)"
            )


def chain(
    start: object,
    *,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
    title: str = "",
) -> Derivation:
    """Begin a derivation of your own at ``start``; add steps with ``.eq``, ``.le``, ``.approx``.

    Args:
        start: The first expression.
        given: Hypotheses for every step.
        where: Names for parts, such as ``{r[i]: y[i] - w * x[i], L(w): (w - 1) ** 2}``.
        title: Shown above the steps.
    """
    facts = as_stated(given)
    begun = Derivation(title=title, given=hypotheses(facts), _rounded=suspects(facts))
    return begun.define(where or {}).then(start)
