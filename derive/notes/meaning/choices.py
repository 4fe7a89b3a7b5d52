"""The places where notation is ambiguous, and the readings that they give rise to."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


class Choices:
    """One way of settling each ambiguity. Where nothing is said, the first option is taken."""

    def __init__(self, taken: dict[Hashable, int] | None = None) -> None:
        self.taken = taken or {}
        self.met: dict[Hashable, int] = {}

    def among(self, question: Hashable, options: Sequence[T]) -> T:
        """The option for this reading. One question has one answer throughout a step."""
        distinct = list(dict.fromkeys(options))
        if len(distinct) > 1:
            self.met.setdefault(question, len(distinct))
        return distinct[min(self.taken.get(question, 0), len(distinct) - 1)]

    def whether(self, question: Hashable, usually: bool) -> bool:
        return self.among(question, (usually, not usually))


def every_reading() -> Iterator[Choices]:
    """All choices, the most usual first. Each must be used before the next is asked for."""
    queue, seen = [Choices()], set()
    for choices in queue:
        yield choices
        for question, count in choices.met.items():
            for option in range(1, count if question not in choices.taken else 0):
                taken = {**choices.taken, question: option}
                if frozenset(taken.items()) not in seen:
                    seen.add(frozenset(taken.items()))
                    queue.append(Choices(taken))
