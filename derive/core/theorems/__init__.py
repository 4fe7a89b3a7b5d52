"""The classical theorems that the core takes as given, as data, and the rule that cites one.

A theorem is a function from its variables to its hypotheses and its conclusion. A number among
the variables must have a value. A function need not, so a theorem says where it must have one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Annotated, get_type_hints

from derive.core.logic import fits, has_value
from derive.core.notation import all_of
from derive.core.sorts import INFINITE, INTEGER, REAL, TRUTH, Declared, function_sort
from derive.core.terms import Term, node, substitute
from derive.core.theorem import Inference, check, rule

Real = Annotated[Term, Declared("", REAL)]
Integer = Annotated[Term, Declared("", INTEGER)]
Function = Annotated[Term, Declared("", function_sort(REAL))]
Terms = Annotated[Term, Declared("", function_sort(INTEGER))]
Property = Annotated[Term, Declared("", function_sort(REAL, result=TRUTH))]
# It may be used inside an expectation, and need not have a value.
Random = Annotated[Term, Declared("", REAL, random=True)]
# These may be of several sorts, and the theorem is written out for the one that is given.
End = Annotated[Term, Declared("", REAL), Declared("", INTEGER), Declared("", INFINITE)]
FunctionOrTerms = Annotated[Function, Declared("", function_sort(INTEGER))]
Stated = tuple[Sequence[Term], Term]
TABLE: dict[str, Classical] = {}


@dataclass(frozen=True)
class Classical:
    """One entry of the table. Several may share a title, under which a verdict lists them."""

    title: str
    written: Callable[..., Stated]

    @property
    def name(self) -> str:
        return f"{self.written.__module__.rpartition('.')[2]}.{self.written.__name__}"

    @cached_property
    def choices(self) -> list[list[Term]]:
        """For each variable, its versions: one for each sort that it may have."""
        hints = get_type_hints(self.written, include_extras=True)
        return [
            [Term("variable", (), data._replace(name=x)) for data in hint.__metadata__]
            for x, hint in hints.items()
            if x != "return"
        ]

    @property
    def variables(self) -> tuple[Term, ...]:
        return tuple(versions[0] for versions in self.choices)

    @property
    def stated(self) -> Stated:
        """The hypotheses and the conclusion."""
        return _written(self, self.variables)


@cache
def _written(entry: Classical, variables: tuple[Term, ...]) -> Stated:
    return entry.written(*variables)


def _version(versions: list[Term], value: Term) -> Term:
    """The last version of a variable that the value fits. An infinity stands for itself."""
    fitting = [x for x in versions if fits(value, x.sort)]
    check(fitting, "a value is of the wrong sort")
    check(value.op == "infinity" or value.sort != INFINITE, "no variable is infinite")
    fitting.sort(key=lambda x: x.random == value.random)
    return value if value.op == "infinity" else fitting[-1]


def theorem(title: str) -> Callable[[Callable[..., Stated]], Classical]:
    """Enter a theorem in the table. One with no title is too plain for a verdict to list."""

    def enter(written: Callable[..., Stated]) -> Classical:
        if not written.__module__.startswith(f"{__name__}."):
            raise TypeError(f"{written.__name__} is outside the core, so it cannot be a theorem")
        entry = Classical(title, written)
        return TABLE.setdefault(entry.name, entry)

    return enter


@rule
def cite(name: str, values: tuple[Term, ...]) -> Inference:
    """That an instance of a theorem's hypotheses, every one of them, implies its conclusion."""
    import_module(f"{__name__}.{name.partition('.')[0]}")
    check(name in TABLE and len(values) == len(TABLE[name].choices), "there is no such theorem")
    entry = TABLE[name]
    variables = tuple(map(_version, entry.choices, values))
    chosen = {x: value for x, value in zip(variables, values, strict=True) if x.op == "variable"}
    numbers = (value for x, value in chosen.items() if x.sort.kind == "number" and not x.random)
    hypotheses, conclusion = _written(entry, variables)
    needs = all_of([*map(has_value, numbers), *(substitute(h, chosen) for h in hypotheses)])
    statement = node("implies", needs, substitute(conclusion, chosen))
    return Inference(frozenset(), statement, (entry.title,) if entry.title else ())
