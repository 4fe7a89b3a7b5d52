"""The values of indexed bases, which have an entry at every tuple of integers."""

from __future__ import annotations

from collections.abc import Callable

from derive.evaluator.scalars import Scalar, Undecided

Position = tuple[int, ...]


class Array:
    """Finitely many listed entries, and one value for all the rest.

    Attributes:
        entries: The listed entries.
        rest: The value of every other entry, if they have one.
        fill: While this is set, it chooses each entry that is read, and the entry is listed.
    """

    def __init__(
        self,
        entries: dict[Position, Scalar],
        rest: Scalar | None = None,
        fill: Callable[[Position], Scalar] | None = None,
    ) -> None:
        self.entries, self.rest, self.fill = entries, rest, fill

    def __getitem__(self, position: Position) -> Scalar:
        if position in self.entries:
            return self.entries[position]
        if self.fill is not None:
            self.entries[position] = self.fill(position)
            return self.entries[position]
        if self.rest is None:
            raise Undecided(f"the point gives no entry at {list(position)}")
        return self.rest

    def replaced(self, position: Position, value: Scalar) -> Array:
        """A copy with one entry changed. Both choose the same values for entries to come."""
        fill = None if self.fill is None else self.__getitem__
        return Array({**self.entries, position: value}, self.rest, fill)

    def frozen(self) -> Array:
        """A copy that lists no further entries."""
        return Array(dict(self.entries), self.rest)
