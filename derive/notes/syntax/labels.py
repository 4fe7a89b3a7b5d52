"""Which scripts belong to a symbol's name, as in x_i^{(k)}, and which act on it, as in x^2."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from derive.notes.syntax.tree import Node, show
from derive.notes.syntax.vocabulary import is_letter

INDEX_LETTERS = frozenset("ijklmntℓ")
TRANSPOSES = ("T", "⊤")
Kind = tuple[str, int, int]


class Label(NamedTuple):
    """A symbol: a base with its marks, its subscripts, and the superscripts that are indices."""

    base: str
    indices: tuple[Node, ...] = ()
    samples: tuple[Node, ...] = ()

    @property
    def kind(self) -> Kind:
        """What x_i shares with x_j."""
        return self.base, len(self.indices), len(self.samples)

    @property
    def positions(self) -> tuple[Node, ...]:
        return self.samples + self.indices

    @property
    def text(self) -> str:
        below = ",".join(map(show, self.indices)).replace(" ", "")
        above = ",".join(map(show, self.samples)).replace(" ", "")
        below = f"_{below}" if len(below) == 1 else below and f"_{{{below}}}"
        return self.base + below + (above and f"^({above})")


def offset(index: Node) -> tuple[str, int] | None:
    """``("t", -1)`` for the index t − 1; ``None`` if it is not a letter plus a whole number."""
    if index.kind == "name":
        return index.text, 0
    if index.kind == "sum" and len(index.args) == 2 and index.args[0].text == "+":
        letter, step = (term.args[0] for term in index.args)
        if letter.kind == "name" and step.text.isdecimal() and index.args[1].text in "+-":
            return letter.text, int(index.args[1].text + step.text)
    return None


def could_index(script: Node) -> bool:
    """Whether a superscript has the look of an index: i, t − 1."""
    return (offset(script.bare) or ("",))[0] in INDEX_LETTERS


def subscripts(script: Node) -> list[Node]:
    """The indices in a subscript: two in ij and in i,j+1."""
    if script.kind == "term" and all(arg.kind != "sign" for arg in script.args):
        return list(script.args)
    return script.items


def peel(node: Node, is_index: Callable[[Label, Node], bool]) -> tuple[Label, list[Node]]:
    """The label of a scripted name, and the powers, transposes and factorials that remain."""
    base, indices, samples = node.core.text, [], []
    operations: list[Node] = []
    for script in node.scripts:
        if script.kind == "sub":
            parts = subscripts(script.args[1])
            capitals = len(parts) > 2 and all(part.text.isupper() for part in parts)
            if capitals or all(_is_mark(part) for part in parts):
                base += "_" + "".join(part.text for part in parts)
            else:
                indices += parts
    for script in node.scripts:
        above = script.args[-1]
        if script.text == "'" and not operations:
            base += "'"
        elif script.kind == "postfix" or (script.kind == "sup" and operations):
            operations.append(script)
        elif script.kind == "sup" and _is_mark(above) and above.text not in ("⊤", "∞"):
            base += "^" + above.text
        elif script.kind == "sup":
            inner = above.args[0] if above.kind == "bracket" and above.text != "||" else None
            plainly = inner is not None and (inner.is_list or inner.kind in ("name", "number"))
            label = Label(base, tuple(indices))
            if base != "e" and (plainly or (could_index(above) and is_index(label, above))):
                samples += (inner or above).items
            else:
                operations.append(script)
    return Label(base, tuple(indices), tuple(samples)), operations


def _is_mark(script: Node) -> bool:
    worded = script.kind == "name" and not is_letter(script.text) and script.text[0] != "Δ"
    return worded or script.kind == "operator"


@lru_cache(maxsize=1 << 14)
def label_of(node: Node) -> Label | None:
    """The label that ``node`` is, if it is nothing more than a symbol."""
    if node.core.kind != "name":
        return None
    label, operations = peel(node, lambda label, script: True)
    return None if operations else label


@lru_cache(maxsize=1 << 14)
def labels_in(node: Node) -> tuple[Label, ...]:
    """The label of each symbol under ``node``."""
    if node.core.kind != "name":
        return tuple(label for part in node.args for label in labels_in(part))
    own, _ = peel(node, lambda label, script: script.kind in ("bracket", "sum"))
    above = [script.args[1] for script in node.scripts if script.kind == "sup"]
    return own, *(label for part in above for label in labels_in(part))
