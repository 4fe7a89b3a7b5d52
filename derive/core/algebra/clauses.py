"""Facts of the form "for all values of these variables, one of these holds"."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice, product
from typing import TYPE_CHECKING

from derive.core.algebra.bits import NEG, NONPOS, ZERO, flip
from derive.core.algebra.change import Change
from derive.core.algebra.forms import Atom, Form, Undefined, cached_property, ratio
from derive.core.algebra.leaves import Variable, is_bound
from derive.core.algebra.workspace import spend

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope

Literal = tuple[Form, int]
_MAX_INSTANCES = 36


@dataclass(frozen=True, eq=False)
class Clause:
    """At least one literal holds. The others need not even be defined."""

    variables: tuple[Atom, ...]
    literals: tuple[Literal, ...]

    @property
    def is_equation(self) -> bool:
        return bool(self.variables) and any(signs == ZERO for _, signs in self.literals)

    @cached_property
    def _triggers(self) -> list[list[tuple[Hashable, Form, Form]]]:
        """For each variable, the slots that hold it as ``a·variable + b``."""
        slots = [slot for form, _ in self.literals for slot in form.slots]
        return [
            [
                (head, *line)
                for head, pattern in dict.fromkeys(slots)
                if (line := pattern.linear_in(variable)) and line[0].constant
                if line[1].inner.isdisjoint(self.variables)
                and not any(map(is_bound, line[1].inner))
            ]
            for variable in self.variables
        ]

    def matches(self, form: Form) -> list[tuple[Form, ...]]:
        """Values of the variables at which the clause speaks of the form's atoms."""
        slots = [slot for slot in form.slots if not any(map(is_bound, slot[1].inner))]
        spend(15 + len(slots))
        choices = []
        for variable, triggers in zip(self.variables, self._triggers, strict=True):
            values = [
                (value - offset) * ratio(1, slope.offset)
                for head, slope, offset in triggers
                for place, value in slots
                if place == head
            ]
            if not triggers:
                values = [
                    a.form for a in sorted(form.inner) if isinstance(a, Variable) and not a.is_array
                ]
            fitting = (v for v in values if v.is_integer or not variable.is_integer())
            choices.append(list(dict.fromkeys(fitting)))
        return list(islice(product(*choices), _MAX_INSTANCES))

    def instance(self, values: tuple[Form, ...], scope: Scope) -> tuple[Literal, ...]:
        """The literals that remain open at these values; none if the instance tells nothing."""
        # A value may come from a branch that is not chosen, or from a range that is empty.
        if not all(map(scope.defined, values)):
            return ()
        change = Change(scope, dict(zip(self.variables, values, strict=True)), thorough=True)
        remaining = []
        for pattern, signs in self.literals:
            try:
                form = change(pattern)
            except Undefined:
                return ()
            if scope.shows(form, signs):
                return ()
            if scope.sign(form) & signs:
                remaining.append((-form, flip(signs)) if signs in (NEG, NONPOS) else (form, signs))
        return tuple(remaining)
