"""Derivations: chains of steps, each checked as it is written."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Statement, verdict_on
from derive.core.proof import Proof
from derive.lines import End, Line, Step, ends, establishing
from derive.render.display import Displayed
from derive.search.check import check_step
from derive.search.rounding import suspects
from derive.terms.binding import free_variables, unfold
from derive.terms.calculus import LittleO
from derive.terms.claim import Claim, as_stated, hypotheses, index_ranges, term
from derive.verdict import Counterexample, Status, Verdict, weakest

Kind = TypeVar("Kind", bound="Derivation")
_Line = Line  # Version 1 pickles of a lambdified derivation name the class so.


@dataclass(frozen=True)
class _Stated:
    """A statement, the names as they were when it was made, and whether a method made it."""

    statement: Statement
    where: Mapping[sp.Basic, sp.Basic]
    assuming: bool = False


@dataclass(frozen=True, repr=False, kw_only=True)
class Derivation(Displayed):
    """Checked steps, their result, and a conclusion about it.

    Each method returns a longer derivation.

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
    _line: Line | None = None
    _rounded: tuple[sp.Rational, ...] = ()
    _stated: _Stated | None = None
    _ended: tuple[tuple[Any, _Stated], ...] = ()
    _assuming: bool = False

    @property
    def conclusion(self) -> Verdict:
        """The verdict on the one claim that the derivation makes about its ``result``."""
        # A dict or a list can change in place, so a verdict is kept with the value that it is on.
        value = _frozen(self.result)
        if not self._judged or self._judged[0] != value:
            self._judged[:] = value, self._judge()
        return self._judged[1]

    @cached_property
    def _judged(self) -> list[Any]:
        return []

    def _judge(self) -> Verdict:
        if (stated := self._stated) is None:
            return Verdict(Status.UNKNOWN, "no step says anything about the result")
        given, added = (
            [unfold(fact, stated.where) for fact in facts] for facts in (self.given, self.requires)
        )
        steps = [step.verdict for step in self.steps]
        return verdict_on(
            stated.statement, self.result, given, added, steps, assuming=stated.assuming
        )

    @property
    def status(self) -> Status:
        """The weakest status among the steps and the conclusion."""
        return weakest([*(step.status for step in self.steps), self.conclusion.status])

    @property
    def proof(self) -> Proof | None:
        """The proof of the conclusion if the derivation is proved, and else ``None``."""
        return self.conclusion.proof if self else None

    @property
    def conditions(self) -> tuple[Boolean, ...]:
        """What the conclusion needs beyond what was given, in plain SymPy."""
        return tuple(dict.fromkeys(map(self.unfold, self.named_conditions)))

    @property
    def named_conditions(self) -> tuple[Boolean, ...]:
        """The conditions as they are shown, which may use the names in ``where``."""
        return tuple(dict.fromkeys((*self.requires, *self.conclusion.conditions)))

    @property
    def theorems(self) -> tuple[str, ...]:
        """The classical theorems that the steps and the conclusion took as given."""
        verdicts = (*(step.verdict for step in self.steps), self.conclusion)
        return tuple(dict.fromkeys(name for verdict in verdicts for name in verdict.theorems))

    @property
    def first_failure(self) -> Step | None:
        """The first refuted step or, failing that, the first that is not proved.

        The conclusion counts as a last step, which is not among ``steps``.
        """
        steps = self.steps
        if steps and not (verdict := self.conclusion):
            claim = verdict.claim or Claim(sp.Symbol("result"), "is", sp.Symbol("open"))
            sides = claim.lhs, claim.relation, claim.rhs
            steps += (Step(*sides, verdict, order=claim.order, heading="The result"),)
        refuted = (step for step in steps if step.status is Status.REFUTED)
        return next(refuted, None) or next((step for step in steps if not step.status), None)

    @property
    def counterexample(self) -> Counterexample | None:
        """The witness of the first refuted step, or of a refuted conclusion."""
        failure = self.first_failure
        return None if failure is None else failure.counterexample

    def __bool__(self) -> bool:
        return bool(self.status)

    def then(self, start: object, heading: str = "", *, case: Iterable[Boolean] = ()) -> Self:
        """Begin a new line at ``start``, under the further hypotheses ``case``."""
        facts = (*hypotheses(case), *index_ranges(start))
        line = Line(term(start, "start"), heading, facts)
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
        verdict = check_step(
            before, after, relation, facts, order, held, rounded, assuming=self._assuming
        )
        step = Step(
            line.last,
            relation,
            rhs,
            verdict,
            note,
            order,
            continues=bool(line.steps),
            heading="" if line.steps else line.heading,
            case=line.case,
            assuming=self._assuming,
        )
        longer = replace(line, last=rhs, steps=(*line.steps, step), held=held)
        # A method's steps say nothing about its result: ``stating`` does, when the method ends.
        stated = None
        if not self._assuming:
            stated = _Stated(End(ends(longer.steps, self.unfold)), self.where)
        steps = (*self.steps, step)
        return replace(
            self, steps=steps, result=after, _line=longer, _rounded=rounded, _stated=stated
        )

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
            _stated=other._stated,
            _ended=(*self._ended, *other._ended),
        )

    def conclude(self, result: object) -> Self:
        """Choose which of the things that the steps establish is the ``result``.

        It may be the result of a method, the end of any step, the start of a line, or a tuple or
        dict of the ends of equalities. Anything else must be shown equal to the result so far.
        """
        plain = self._unfolded(result)
        stated = self._stated
        for value, earlier in (*self._ended, (_frozen(self.result), stated))[::-1]:
            if value == _frozen(plain):
                return replace(self, result=plain, _stated=earlier)
        if (statement := establishing(plain, self.steps, self.unfold)) is not None:
            stated = _Stated(statement, self.where)
        return replace(self, result=plain, _stated=stated)

    def _unfolded(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._unfolded(part) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(self._unfolded, value))
        return self.unfold(term(value)) if isinstance(value, sp.Basic | sp.MatrixBase) else value

    def unfold(self, expr: sp.Basic) -> sp.Basic:
        """``expr`` with each name replaced by what it stands for."""
        return unfold(expr, self.where)


def _frozen(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [(key, _frozen(part)) for key, part in value.items()]
    if isinstance(value, list | tuple):
        return [*map(_frozen, value)]
    return value.as_immutable() if isinstance(value, sp.MatrixBase) else value


def by_method(start: Kind) -> Kind:
    """``start`` as a method's own: until ``stating``, a step may assume what a theorem needs."""
    return replace(start, _assuming=True, _stated=None)


def stating(derivation: Kind, statement: Statement, result: Any) -> Kind:
    """End a method with what its result is. Any step after this is a user's."""
    stated = _Stated(statement, derivation.where, assuming=True)
    plain = derivation._unfolded(result)
    ended = (*derivation._ended, (_frozen(plain), stated))
    return replace(derivation, result=plain, _stated=stated, _ended=ended, _assuming=False)


def so_far(derivation: Derivation) -> Status:
    """The status of the weakest step of a method that has not ended."""
    return weakest(step.status for step in derivation.steps)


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
