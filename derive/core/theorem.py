"""A theorem, and the one way in which one comes to be."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, NamedTuple, ParamSpec

from derive.core.budget import Refused
from derive.core.terms import Term

Arguments = ParamSpec("Arguments")
RULES: dict[str, Callable[..., Theorem]] = {}


class Inference(NamedTuple):
    """What a rule finds: that ``statement`` is true wherever all the ``assumptions`` are.

    ``cited`` names the classical theorems and the oracles that this one step took as given.
    """

    assumptions: frozenset[Term]
    statement: Term
    cited: tuple[str, ...] = ()


class Theorem:
    """An inference, with the rule that made it and that rule's arguments. Only rules make one.

    It speaks of every value of its variables, and of every outcome.
    """

    __slots__ = ("arguments", "assumptions", "cited", "rule", "statement")
    assumptions: frozenset[Term]
    statement: Term
    cited: tuple[str, ...]
    rule: str
    arguments: tuple[Any, ...]

    def __new__(cls, *args: object) -> Theorem:
        raise TypeError("only a rule of the core makes a theorem")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a theorem cannot be changed")

    def __repr__(self) -> str:
        return f"{', '.join(sorted(map(repr, self.assumptions)))} ⊢ {self.statement!r}"


def rule(infer: Callable[Arguments, Inference]) -> Callable[Arguments, Theorem]:
    """Make a function of the core into a rule. It raises ``Refused`` where it does not apply.

    Its arguments are positional: theorems, terms, plain data, an ``Asker``, and tuples of those.
    """
    name = f"{infer.__module__}:{infer.__name__}"
    if not name.startswith("derive.core."):
        raise TypeError(f"{name} is outside the core, so it cannot be a rule")

    @wraps(infer)
    def apply(*args: Arguments.args, **_: Arguments.kwargs) -> Theorem:
        check(_is_settled(args), "an argument may change, or has a bound variable with no binder")
        inference = infer(*args)  # type: ignore[call-arg]
        check(inference.statement.sort.kind == "truth", "only a statement can be a theorem")
        theorem = object.__new__(Theorem)
        for field, value in (*inference._asdict().items(), ("rule", name), ("arguments", args)):
            object.__setattr__(theorem, field, value)
        return theorem

    RULES[name] = apply
    return apply


def _is_settled(argument: object) -> bool:
    """Whether it reads the same each time, and means the same under any binder."""
    if isinstance(argument, tuple | frozenset):
        return all(map(_is_settled, argument))
    if isinstance(argument, Term):
        return not argument.loose
    return isinstance(argument, Theorem | str) or not isinstance(argument, Iterable)


def check(condition: object, otherwise: str) -> None:
    if not condition:
        raise Refused(otherwise)


def assumed(theorems: Iterable[Theorem]) -> frozenset[Term]:
    """All that the theorems assume. A rule reads each of its premises through this."""
    found: frozenset[Term] = frozenset()
    for theorem in theorems:
        check(type(theorem) is Theorem, "a premise is no theorem")
        found = found if theorem.assumptions <= found else found | theorem.assumptions
    return found
