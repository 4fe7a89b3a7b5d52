"""What a document has said so far: its definitions, shapes and assumptions."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from derive.notes.syntax.labels import INDEX_LETTERS, Kind, Label, label_of, labels_in, offset, peel
from derive.notes.syntax.tree import Node
from derive.notes.syntax.vocabulary import is_letter, plain

FUNCTION_LETTERS = "fghpqFGHJLPQRVlℓφϕσψΦΓ"
PROBABILITIES = ("P", "p", "ℙ", "q")
# A reader keeps only so much in mind, and this keeps the work for each step bounded.
_REMEMBERED = 12
# A name that is declared more lines than this after its definition is being used anew.
_NEARBY = 10


class Line(NamedTuple):
    """A place in a document. Only a notebook has cells, and they count from 1.

    Attributes:
        overall: The number of the line, counted on through all cells.
    """

    overall: int = 0
    cell: int | None = None
    number: int = 0

    def __str__(self) -> str:
        return f"{self.number} of cell {self.cell}" if self.cell else str(self.number)


@dataclass(frozen=True)
class Head:
    """The left side of a definition: a symbol, perhaps squared, or a call."""

    label: Label
    arguments: tuple[Node, ...] | None = None
    squared: bool = False


def head_of(side: Node) -> Head | None:
    """``side`` as something that can be defined, if it has that form."""
    if side.kind == "term" and len(side.args) == 2 and side.args[1].text in ("()", "[]"):
        label, inner = label_of(side.args[0]), side.args[1].args[0]
        lone = all(_is_parameter(item) or item.kind in ("number", "dots") for item in inner.items)
        if label and (lone or inner.is_list or inner.kind == "relation"):
            return Head(label, tuple(inner.items))
    elif side.core.kind == "name" and side.core.text not in ("e", "∞"):
        label, operations = peel(side, lambda label, script: True)
        powers = [script.args[-1].text for script in operations if script.kind == "sup"]
        if len(powers) == len(operations) and powers in ([], ["2"]):
            return Head(label, squared=bool(powers))
    return None


def _is_parameter(node: Node) -> bool:
    if node.kind == "sup" and node.args[1].text == "2":
        node = node.args[0]
    return label_of(node) is not None


@dataclass(frozen=True, eq=False)
class Definition:
    """A name and what it stands for. A chain gives it several bodies, all said to be equal.

    Attributes:
        passing: Whether it holds for the moment only, as in "when x = 0".
        tentative: Whether it holds under a condition, or is a value that the prose only mentions.
    """

    head: Head
    bodies: tuple[Node, ...]
    line: Line
    section: int
    passing: bool = False
    tentative: bool = False

    @cached_property
    def recurs(self) -> bool:
        """Whether it gives one member of a sequence by others, as x_{t+1} by x_t."""
        label = self.head.label
        letters = {found[0] for index in label.positions if (found := offset(index))}
        return any(
            other.kind == label.kind and any(index.names() & letters for index in other.positions)
            for other in labels_in(self.bodies[0])
        )

    @cached_property
    def is_example(self) -> bool:
        """Whether it gives a number or a list of entries, which the next section will not keep."""
        body = self.bodies[0].core
        listed = body.text == "matrix" or (body.kind == "bracket" and body.args[0].is_list)
        return listed or not body.names()

    @cached_property
    def bases(self) -> set[str]:
        return bases_in(self.bodies[0])

    def covers(self, label: Label) -> bool:
        """Whether ``label`` is the head, but for the values of placeholders."""
        pairs = zip(self.head.label.positions, label.positions, strict=False)
        return self.head.label.kind == label.kind and all(
            mine == theirs or self.stands_for_any(mine) for mine, theirs in pairs
        )

    def stands_for_any(self, index: Node) -> bool:
        """Whether a subscript of the head is a placeholder, as i is in r_i = y_i − x_i."""
        used = index.kind == "name" and index.text in self.bodies[0].names()
        return used and (index.text in INDEX_LETTERS or not self._is_tag(index))

    def _is_tag(self, index: Node) -> bool:
        return self.head.arguments is None and all(
            index not in label.positions for label in labels_in(self.bodies[0])
        )


@dataclass(frozen=True, eq=False)
class Fact:
    """A relation that the author assumes, or states without our being able to check it."""

    left: Node
    relation: str
    right: Node
    line: Line
    section: int
    assumed: bool = False

    @cached_property
    def bases(self) -> set[str]:
        return bases_in(self.left) | bases_in(self.right)

    @cached_property
    def unprimed(self) -> set[str]:
        return {base.rstrip("'") for base in self.bases}

    @cached_property
    def size(self) -> int:
        return sum(1 for side in (self.left, self.right) for _ in side.walk())


def bases_in(node: Node) -> set[str]:
    return {label.base for label in labels_in(node)}


@dataclass(frozen=True)
class Shape:
    """A declared size: no dimensions for a number, one for a vector, two for a matrix."""

    dimensions: tuple[Node, ...]
    section: int
    line: Line
    whole: bool = False


def _recent() -> deque:
    return deque(maxlen=_REMEMBERED)


@dataclass
class Scope:
    """The state of a document at one formula.

    Attributes:
        reshaped: The names that have been declared with different shapes.
        traits: Properties that the prose gives to a symbol, such as "symmetric".
        premises: The last equations of this section, the latest first.
        moment: Where the current sentence began, as far as passing definitions go.
        topics: Words in the prose of this section that bear on how formulas are meant.
    """

    section: int = 0
    definitions: dict[str, deque[Definition]] = field(default_factory=lambda: defaultdict(_recent))
    facts: dict[str, deque[Fact]] = field(default_factory=lambda: defaultdict(_recent))
    shapes: dict[Label | Kind, Shape] = field(default_factory=dict)
    reshaped: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    traits: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    topics: set[str] = field(default_factory=set)
    premises: deque[Fact] = field(default_factory=lambda: deque(maxlen=3))
    moment: Line = field(default_factory=Line)
    suspended: bool = False

    def enter(self, section: int) -> None:
        if section != self.section:
            self.section, self.topics = section, set()
            self.premises.clear()

    def _holds(self, said: Definition) -> bool:
        return not said.passing or (said.section == self.section and said.line >= self.moment)

    def define(self, definition: Definition) -> None:
        self.definitions[definition.head.label.base].appendleft(definition)

    @contextmanager
    def supposing(self, definition: Definition) -> Iterator[None]:
        """Try a definition out, with no help from the equations that it is meant to solve."""
        known = self.definitions[definition.head.label.base]
        known.appendleft(definition)
        self.suspended = True
        try:
            yield
        finally:
            known.remove(definition)
            self.suspended = False

    def forget(self, head: Head) -> None:
        known = self.definitions[head.label.base]
        for old in list(known):
            several = head.arguments and old.head.arguments and old.head.arguments != head.arguments
            if old.head.label == head.label and not several:
                known.remove(old)

    def definitions_of(self, base: str) -> list[Definition]:
        """The definitions of a base that are in force, the latest first."""
        return [
            known
            for known in self.definitions.get(base, ())
            if self._holds(known) and (known.section == self.section or not known.is_example)
        ]

    def assume(self, fact: Fact) -> None:
        for base in fact.bases:
            # "If x > 0 … if x < 0": the later case replaces the earlier.
            for old in list(self.facts[base]):
                if old.left == fact.left and (
                    old.right == fact.right or "∈" == old.relation == fact.relation
                ):
                    self.facts[base].remove(old)
            self.facts[base].appendleft(fact)

    def facts_about(self, bases: Iterable[str]) -> list[Fact]:
        """The facts in force that mention any of ``bases``, the latest first."""
        found = {fact: None for base in sorted(bases) for fact in self.facts.get(base, ())}
        kept = [fact for fact in found if not (self.suspended and fact.relation == "=")]
        return sorted(kept, key=lambda fact: fact.line, reverse=True)

    def declare(self, label: Label, shape: Shape) -> None:
        if (before := self.shape_of(label)) and before.dimensions != shape.dimensions:
            self.reshaped.add(label.base)
        self.shapes[label] = shape
        if any(offset(index) for index in label.positions) and (
            label.samples or any(index.names() & INDEX_LETTERS for index in label.indices)
        ):
            self.shapes[label.kind] = shape
        for old in self.definitions_of(label.base):
            apart = old.section != self.section or shape.line.overall - old.line.overall > _NEARBY
            if apart and old.head.label == label:
                self.forget(old.head)

    def shape_of(self, label: Label) -> Shape | None:
        return self.shapes.get(label) or self.shapes.get(label.kind)

    def is_function(self, base: str) -> bool:
        known = self.definitions_of(base)
        return known[0].head.arguments is not None if known else base in self.functions

    def is_variable(self, label: Label) -> bool:
        defined = any(known.head == Head(label) for known in self.definitions_of(label.base)[:1])
        lettered = is_letter(label.base) and plain(label.base)[0] in FUNCTION_LETTERS
        return (defined and not lettered) or self.shape_of(label) is not None

    def leads_to(self, body: Node, target: Label) -> bool:
        """Whether ``body`` uses ``target``, itself or through the definitions of its names."""
        queue = list(dict.fromkeys(labels_in(body)))
        for label in queue:
            # The step from t to t − 1 is a recurrence, which is no circle.
            shifted = any((offset(index) or ("", 0))[1] for index in label.positions)
            for known in () if shifted else self.definitions_of(label.base):
                if known.covers(label):
                    own = {p for node in known.head.arguments or () for p in labels_in(node)}
                    used = (other for side in known.bodies for other in labels_in(side))
                    queue += [other for other in dict.fromkeys(used) if other not in {*own, *queue}]
                    break
        return target in queue

    def reachable(self, bases: set[str]) -> set[str]:
        """``bases`` and every base that their definitions use."""
        found, queue = set(bases), sorted(bases)
        for base in queue:
            for known in self.definitions_of(base.rstrip("'"))[:3]:
                new = known.bases - found
                found |= new
                queue += sorted(new)
        return found
