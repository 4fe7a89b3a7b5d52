"""What the catalogue knows about a derivation before deriving it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from derive.derivation import Derivation


@dataclass(frozen=True)
class Entry:
    """A named derivation that is built on first use."""

    name: str
    title: str
    build: Callable[[], Derivation]

    @cached_property
    def derivation(self) -> Derivation:
        return replace(self.build(), title=self.title)


def entry(name: str, title: str) -> Callable[[Callable[[], Derivation]], Entry]:
    """Put the decorated function's derivation in the catalogue."""
    return lambda build: Entry(name, title, build)
