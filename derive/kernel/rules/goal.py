"""A goal, and the record of how goals were proved."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from derive.kernel.algebra.forms import Atom, Form
from derive.kernel.algebra.kinks import Case
from derive.kernel.algebra.scope import Contradiction, Scope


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


def surely_defined(atoms: Iterable[Atom]) -> Iterator[Atom]:
    """The atoms and those within, innermost first, but none in a branch or with a bound index."""
    for atom in atoms:
        args = atom.args[:1] if isinstance(atom, Case) else atom.args
        inner = surely_defined(a for arg in args for a in arg.atoms)
        yield from (found for found in inner if found in atom.inner)
        yield atom
