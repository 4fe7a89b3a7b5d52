"""A goal, and the record of how goals were proved."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from derive.core.algebra.bits import NONNEG
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.kinks import Case
from derive.core.algebra.leaves import is_bound
from derive.core.algebra.scope import Contradiction, Scope
from derive.core.algebra.sums import Binder


@dataclass
class Ledger:
    """The rules and theorems used, and the conditions needed, by the attempts that succeeded."""

    entries: list[Any] = field(default_factory=list)

    def attempt(self, action: Callable[[], Any]) -> Any:
        """Run ``action``, and keep what it recorded only if it gives a result."""
        start, result = len(self.entries), None
        try:
            result = action()
            return result
        finally:
            if result is None or result is False:
                del self.entries[start:]

    def of_kind(self, kind: type) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(entry for entry in self.entries if isinstance(entry, kind)))


@dataclass(frozen=True)
class Goal:
    """That ``form`` has one of the signs ``allowed``, wherever the facts of ``scope`` hold.

    ``depth`` is how many more rules may be stacked on this one.
    """

    form: Form
    allowed: int
    scope: Scope
    depth: int
    ledger: Ledger
    prover: Callable[[Goal], bool]

    def reduces_to(
        self, form: Form, allowed: int | None = None, scope: Scope | None = None, cost: int = 1
    ) -> bool:
        """Prove another goal in this one's stead."""
        signs, depth = allowed or self.allowed, self.depth - cost
        return self.prover(Goal(form, signs, scope or self.scope, depth, self.ledger, self.prover))

    def cite(self, theorem: object) -> bool:
        self.ledger.entries.append(theorem)
        return True


def branch(scope: Scope, *facts: tuple[Form, int]) -> Scope | None:
    """The scope of one case, or ``None`` if the case cannot arise."""
    try:
        for fact in facts:
            scope = scope.assuming(*fact)
    except Contradiction:
        return None
    return scope


def surely_defined(parts: Iterable[Any], scope: Scope) -> list[Atom]:
    """The atoms within forms or matrices that have a value wherever those do; innermost first.

    One in a branch that may not be chosen, or in a range that may be empty, need have none. A rule
    must not use what such an atom's having a value would imply.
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
