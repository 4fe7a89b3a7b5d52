"""Goals, and the evidence for them that only a primitive rule can make."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import InitVar, dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple, TypeVar

from derive.core.algebra.bits import ZERO
from derive.core.algebra.forms import Form
from derive.core.algebra.quotients import vanishes
from derive.core.algebra.scope import Scope
from derive.core.budget import Refused


@dataclass(frozen=True, eq=False)
class Goal:
    """That ``form`` has an ``allowed`` sign wherever it has a value and the facts hold."""

    form: Form
    allowed: int
    scope: Scope


class Names(NamedTuple):
    """What a proof rests on."""

    rules: tuple[str, ...] = ()
    theorems: tuple[str, ...] = ()
    oracles: tuple[str, ...] = ()


Rule = Callable[..., Iterable[Goal]]
AnyRule = TypeVar("AnyRule", bound=Rule)
RULES: dict[str, Rule] = {}
_NAMES: dict[Rule, Names] = {}
_SEAL = object()


def primitive(**titles: str) -> Callable[[AnyRule], AnyRule]:
    """Trust a rule: from a goal and a tactic's choices, it yields goals that together imply it.

    A rule may refuse at any time, so a costly check can wait until the subgoals are shown.
    """

    def register(rule: AnyRule) -> AnyRule:
        RULES[rule.__name__] = rule
        _NAMES[rule] = Names(**{f"{kind}s": (title,) for kind, title in titles.items()})
        return rule

    return register


@dataclass(frozen=True, eq=False)
class Shown:
    """That ``goal`` holds: by ``rule`` with these ``choices``, from the ``premises``."""

    goal: Goal
    rule: Rule
    choices: tuple[Any, ...]
    premises: tuple[Shown, ...]
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        require(seal is _SEAL, "only a primitive rule can show a goal")

    @property
    def names(self) -> Names:
        used = [*(premise.names for premise in self.premises), _NAMES[self.rule]]
        return Names(*(tuple(dict.fromkeys(chain(*kind))) for kind in zip(*used, strict=True)))


Prover = Callable[[Goal], Shown | None]


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refused(reason)


def apply(rule: Rule, goal: Goal, *choices: Any, then: Sequence[Prover] = ()) -> Shown | None:
    """Use a rule, and hand its subgoals to the provers in turn; the last takes all that are left.

    The result is ``None`` if a prover fails. Raises ``Refused`` if the rule does not apply.
    """
    require(rule in _NAMES, "the rule is not one of the core's")
    provers = chain(then, repeat(then[-1] if then else evident))
    premises = []
    for subgoal, prover in zip(rule(goal, *choices), provers, strict=False):
        shown = prover(subgoal)
        if shown is None:
            return None
        require(type(shown) is Shown and shown.goal is subgoal, "another goal was shown")
        premises.append(shown)
    return Shown(goal, rule, choices, tuple(premises), _SEAL)


@primitive()
def zero(goal: Goal) -> Iterable[Goal]:
    """The normal form is 0."""
    require(goal.allowed & ZERO and vanishes(goal.scope.reduce(goal.form)), "it is not plainly 0")
    return ()


@primitive(rule="signs")
def signs(goal: Goal) -> Iterable[Goal]:
    """The facts show the sign at a glance."""
    require(goal.scope.shows(goal.scope.reduce(goal.form), goal.allowed), "its sign is not plain")
    return ()


def evident(goal: Goal) -> Shown | None:
    """Evidence for a goal that needs no search."""
    for rule in (zero, signs):
        try:
            return apply(rule, goal)
        except Refused:
            continue
    return None


@primitive(oracle="rules that are not yet ported")
def unported(goal: Goal) -> Iterable[Goal]:
    """Takes a tactic's word."""
    return ()
