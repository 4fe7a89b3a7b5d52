"""One relation of a chain, with all that is known of where it stands."""

from __future__ import annotations

from dataclasses import dataclass

from derive.notes.meaning.scope import Line
from derive.notes.syntax.prose import Cues, Mood
from derive.notes.syntax.tree import Node


@dataclass(frozen=True)
class Link:
    """``left sign right``.

    Attributes:
        start: The line on which its formula starts.
        chained: It is one link of several.
        later: It is not the first link.
        last: No link follows it.
        end: The last side that follows ``right`` by equals signs alone.
        restates: The row before has the same left side.
        implied: An arrow leads to it.
        qualified: A condition follows it.
        beside: It shares its row with another statement, or words lead to it.
    """

    left: Node
    sign: str
    right: Node
    line: Line
    start: Line
    cues: Cues
    display: bool
    chained: bool
    later: bool
    last: bool
    end: Node
    restates: bool
    implied: bool
    qualified: bool
    beside: bool

    @property
    def stipulated(self) -> bool:
        """Whether the prose lays it down, as an assumption or an equation to solve."""
        return self.cues.mood in (Mood.ASSUMES, Mood.SOLVES) and not self.later

    @property
    def derived(self) -> bool:
        """Whether it is offered as coming from what was said before."""
        follows = self.implied or self.cues.mood in (Mood.FOLLOWS, Mood.SOLVES)
        return follows and not self.cues.denies
