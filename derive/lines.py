"""Steps, the lines that they form, and what a line says about its two ends."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Statement, members
from derive.render.display import Displayed
from derive.terms.binding import free_variables
from derive.terms.calculus import LittleO
from derive.terms.claim import term
from derive.terms.optimum import Optimum
from derive.verdict import Counterexample, Status, Verdict

Unfold = Callable[[sp.Basic], sp.Basic]
_DIRECTION = {"<=": "<", "<": "<", ">=": ">", ">": ">"}


@dataclass(frozen=True, repr=False)
class Step(Displayed):
    """One checked claim.

    Attributes:
        note: The author's prose. The rule that was checked is ``reason``.
        continues: Whether ``lhs`` is the previous step's ``rhs``, so need not be shown again.
        heading: The title of the part that this step opens, if any.
        case: Hypotheses that hold for this step's line alone.
        assuming: Whether a method wrote it, so that its conditions may hold a theorem's hypothesis.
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
    assuming: bool = False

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


@dataclass(frozen=True)
class Line:
    """The run of steps that is being written."""

    last: sp.Basic
    heading: str
    case: tuple[Boolean, ...]
    steps: tuple[Step, ...] = ()
    held: frozenset[sp.Basic] = frozenset()

    def admit(self, relation: str) -> None:
        """Refuse a relation after which the line would say nothing about its two ends."""
        relations = [step.relation for step in self.steps]
        kinds = {_DIRECTION.get(r, r) for r in (*relations, relation)} - {"=="}
        if len(kinds) > 1 or (relation == "!=" and relation in relations):
            earlier = next(r for r in relations if r != "==")
            raise ValueError(
                f"'{relation}' does not chain with '{earlier}': nothing would follow about the "
                "two ends. Begin a new line with .then(expr)"
            )


def ends(steps: Sequence[Step], unfold: Unfold) -> Goal:
    """That the first expression of a line stands to the last as its steps together say."""
    relations = {step.relation for step in steps} - {"=="}
    relation = min(relations, key=len, default="==")  # The strict one of two is the shorter.
    orders = [step.order for step in steps if step.order is not None]
    coarsest = sp.Min(*(order.power for order in orders)) if orders else None
    assumed = (fact for step in steps if step.assuming for fact in step.conditions)
    return Goal(
        unfold(steps[0].lhs),
        relation,
        unfold(steps[-1].rhs),
        LittleO(orders[0].variables, coarsest, orders[0].at) if orders else None,
        case=tuple(dict.fromkeys((*map(unfold, steps[0].case), *assumed))),
        held=frozenset().union(*(free_variables(unfold(step.lhs)) for step in steps)),
        route=tuple(step.verdict for step in steps),
    )


@dataclass(frozen=True)
class End(Statement):
    """The result is one end of a line: its ``side``, or the one member of the set there."""

    line: Goal
    side: str = "rhs"
    member: bool = False

    def about(self, result: Any) -> Goal:
        value, reached = term(result, "the result"), getattr(self.line, self.side)
        value = sp.FiniteSet(value) if self.member else value
        needs = () if value == reached else (Goal(reached, "==", value),)
        return replace(self.line, needs=needs, **{self.side: value})


@dataclass(frozen=True)
class Each(Statement):
    """Each part of the result is an end of an equality. The lines' cases must hold together."""

    parts: tuple[Statement, ...]

    def about(self, result: Any) -> Goal:
        values = members(result, len(self.parts))
        return _together([part.about(v) for part, v in zip(self.parts, values, strict=True)])


@dataclass(frozen=True)
class Values(Statement):
    """The result maps each expression to its value, or the variables of an optimum to the point."""

    keys: tuple[Any, ...]
    values: Statement

    def about(self, result: Any) -> Goal:
        if not isinstance(result, Mapping) or {*result} != {*self.keys}:
            raise TypeError(f"it must be a dict with the keys {self.keys}")
        values = [result[key] for key in self.keys]
        if isinstance(self.values, Each):
            return self.values.about(values)
        return self.values.about(values[0] if len(values) == 1 else sp.Tuple(*values))


def _together(goals: Sequence[Goal]) -> Goal:
    if not goals or any(goal.relation != "==" or goal.lhs.has(Optimum) for goal in goals):
        raise TypeError("each part of a result of several must end a line of equalities")
    return Goal(
        sp.Tuple(*(goal.lhs for goal in goals)),
        "==",
        sp.Tuple(*(goal.rhs for goal in goals)),
        case=tuple(dict.fromkeys(fact for goal in goals for fact in goal.case)),
        held=frozenset().union(*(goal.held for goal in goals)),
        route=tuple(verdict for goal in goals for verdict in goal.route or ()),
        needs=tuple(need for goal in goals for need in goal.needs),
    )


def establishing(result: Any, steps: Sequence[Step], unfold: Unfold) -> Statement | None:
    """What the steps say about ``result``, if a line has it or it is made of such parts."""
    runs: list[list[Step]] = []
    for step in steps:
        runs.append([*runs[-1], step] if step.continues and runs else [step])
    lines = [ends(run, unfold) for run in reversed(runs)]

    def found(value: Any, among: Sequence[Goal]) -> End | None:
        places = [
            *(End(line) for line in among if line.rhs == value),
            *(End(line, member=True) for line in among if _only_member(line.rhs) == value),
            *(End(line, "lhs") for line in among if line.lhs == value),
        ]
        return next(iter(places), None)

    def part(value: Any, key: Any = None) -> Statement:
        among = [line for line in lines if line.relation == "=="] or lines
        if isinstance(key, sp.Basic):
            # A key is shown as equal to its value, so that is what must be established.
            plain = unfold(key)
            own = [line for line in among if line.lhs == plain]
            reaching = (line for line in own if line.rhs == value)
            return End(next(reaching, own[0] if own else Goal(plain, "==", plain, route=())))
        return found(value, among) or End(among[0])

    if not lines:
        return None
    if isinstance(result, Mapping):
        for line in lines:
            if isinstance(line.lhs, Optimum) and {*line.lhs.variables} == {*result}:
                return Values(tuple(line.lhs.variables), End(line, member=True))
        return Values(tuple(result), Each(tuple(part(v, key) for key, v in result.items())))
    if (whole := found(result, lines)) or not isinstance(result, list | tuple | sp.Tuple):
        return whole
    return Each(tuple(map(part, result)))


def _only_member(value: sp.Basic) -> sp.Basic | None:
    return value.args[0] if isinstance(value, sp.FiniteSet) and len(value.args) == 1 else None
