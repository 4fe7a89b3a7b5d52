"""The evidence for a goal, which only a primitive rule can make."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import InitVar, dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple, TypeVar

from derive.core.algebra.bits import ZERO
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.leaves import is_bound
from derive.core.algebra.matrices import Matrix
from derive.core.algebra.quotients import vanishes
from derive.core.budget import Refused
from derive.core.goals.goal import Goal, require
from derive.core.goals.grammar import require_well_formed
from derive.core.terms import Term


class Names(NamedTuple):
    """What a proof rests on."""

    rules: tuple[str, ...] = ()
    theorems: tuple[str, ...] = ()
    oracles: tuple[str, ...] = ()


Rule = Callable[..., Iterable[Goal]]
AnyRule = TypeVar("AnyRule", bound=Rule)
PACKAGE = "derive.core.goals."
NAMES: dict[Rule, Names] = {}
_SEAL = object()


def primitive(*titles: str, **rests_on: tuple[str, ...]) -> Callable[[AnyRule], AnyRule]:
    """Trust a rule: from a goal and a tactic's choices, it yields goals that together imply it.

    A rule may refuse at any time, so a costly check can wait until the subgoals are shown.
    """

    def register(rule: AnyRule) -> AnyRule:
        require(rule.__module__.startswith(PACKAGE), "only the core has primitive rules")
        NAMES[rule] = Names(titles, **rests_on)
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
        own = Names(rules=self.choices) if self.rule is noted else NAMES[self.rule]
        used = [*(premise.names for premise in self.premises), own]
        return Names(*(tuple(dict.fromkeys(chain(*kind))) for kind in zip(*used, strict=True)))


Prover = Callable[[Goal], Shown | None]


def _require_choice(value: object) -> None:
    if type(value) is tuple:
        for item in value:
            _require_choice(item)
    elif isinstance(value, Atom | Form | Matrix):
        require(not any(map(is_bound, value.inner)), "a bound index stands outside its sum")
    else:
        require(isinstance(value, int | str | Term), "a choice could change while it is used")


def apply(rule: Rule, goal: Goal, *choices: Any, then: Sequence[Prover] = ()) -> Shown | None:
    """Use a rule, and hand its subgoals to the provers in turn; the last takes all that are left.

    The result is ``None`` if a prover fails. Raises ``Refused`` if the rule does not apply.
    """
    require(rule in NAMES, "the rule is not one of the core's")
    _require_choice(choices)
    provers = chain(then, repeat(then[-1] if then else evident))
    premises = []
    for subgoal, prover in zip(rule(goal, *choices), provers, strict=False):
        shown = prover(subgoal)
        if shown is None:
            return None
        require(type(shown) is Shown and shown.goal == subgoal, "another goal was shown")
        premises.append(shown)
    require_well_formed(choices, goal)  # It is costly, and most steps fail before this.
    return Shown(goal, rule, choices, tuple(premises), _SEAL)


@primitive()
def noted(goal: Goal, note: str) -> Iterable[Goal]:
    """The same goal. The note is a tactic's name for what it does, to go in a verdict's reason."""
    require(isinstance(note, str), "a note is not text")
    yield goal


@primitive()
def simplified(goal: Goal) -> Iterable[Goal]:
    """The form as the facts simplify it."""
    yield Goal(goal.scope.reduce(goal.form), goal.allowed, goal.scope)


@primitive()
def zero(goal: Goal) -> Iterable[Goal]:
    """The form is 0 as it stands."""
    require(goal.allowed & ZERO and vanishes(goal.form), "the form is not plainly 0")
    return ()


@primitive("signs")
def signs(goal: Goal) -> Iterable[Goal]:
    """The facts show the sign at a glance."""
    require(goal.scope.shows(goal.form, goal.allowed), "the sign is not plain")
    return ()


def at_a_glance(goal: Goal) -> Shown | None:
    """Evidence for a goal that is plain as it stands."""
    for rule in (zero, signs):
        with suppress(Refused):
            return apply(rule, goal)
    return None


def evident(goal: Goal) -> Shown | None:
    """Evidence for a goal that needs no search."""
    return apply(simplified, goal, then=[at_a_glance])
