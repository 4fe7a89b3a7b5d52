"""The small changes by which a slip differs from the step that was meant."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

from derive.notes.syntax.labels import INDEX_LETTERS
from derive.notes.syntax.tree import Node, name, number
from derive.notes.syntax.vocabulary import is_letter

Edit = Callable[[Node], Iterator[Node]]
_ONE, _TWO = number(1), number(2)


def edited(sides: Sequence[Node], *, arrays: bool, letters: bool) -> Iterator[tuple[Node, Node]]:
    """The two sides with one change to one of them, the commonest kinds of slip first.

    Args:
        sides: The trees of a step.
        arrays: Include the changes that only matter to vectors and matrices.
        letters: Include a letter of the step put in, left out once, or put for another.
    """
    nodes = list(dict.fromkeys(node for side in sides for node in side.walk()))
    tops = [node.args[1] for node in nodes if node.kind == "sup" and node.core.text == "Σ"]
    names = [node for node in nodes if node.kind == "name" and is_letter(node.text)]
    edits: list[Edit] = [_signs, _numbers, _marks, partial(_scaled, _TWO), partial(_raised, _TWO)]
    if arrays:
        edits += [partial(_raised, name("⊤")), _commuted, partial(_raised, _sum(("-", _ONE)))]
    edits += [_dropped] * letters
    for factor in dict.fromkeys([*(top for top in tops if top in names), *names * letters]):
        edits.append(partial(_scaled, factor))
    edits += [partial(_renamed, new) for new in names * letters]
    left, right = sides
    for edit in edits:
        yield from ((left, new) for new in _anywhere(edit, right.as_sum))
        yield from ((new, right) for new in _anywhere(edit, left.as_sum))


def _sum(*terms: tuple[str, Node]) -> Node:
    return Node("sum", "", tuple(Node("signed", sign, (term,)) for sign, term in terms))


def _with(node: Node, at: int, *new: Node) -> Node:
    return node._replace(args=(*node.args[:at], *new, *node.args[at + 1 :]))


def _anywhere(edit: Edit, node: Node) -> Iterator[Node]:
    yield from edit(node)
    # Another subscript makes another symbol.
    for at, arg in enumerate(node.args[:1] if node.kind == "sub" else node.args):
        yield from (_with(node, at, new) for new in _anywhere(edit, arg))


def _signs(node: Node) -> Iterator[Node]:
    if node.kind == "signed" and node.text in "+-":
        yield node._replace(text="+" if node.text == "-" else "-")
    if node.kind == "sum" and len(node.args) > 1:
        yield _sum(("-", Node("bracket", "()", (node,))))
    if node.kind == "sup" and node.args[0].text == "e" and node.args[1].kind != "sum":
        yield _with(node, 1, _sum(("-", node.args[1])))


def _numbers(node: Node) -> Iterator[Node]:
    """A small number, or the top of a sum, that is off by one; or a constant term too many."""
    if node.kind == "number" and len(node.text) == 1 and node.text != "0":
        yield from (number(near) for near in (int(node.text) - 1, int(node.text) + 1) if near)
    for at, term in enumerate(node.args) if node.kind == "sum" and node.args[1:] else ():
        if term.args[0].kind == "number":
            yield _with(node, at)
    if node.kind == "sup" and (node.core.kind == "operator" or node.args[1].text in INDEX_LETTERS):
        yield from (_with(node, 1, _sum(("+", node.args[1]), (sign, _ONE))) for sign in "-+")


def _marks(node: Node) -> Iterator[Node]:
    """A power, transpose or prime too many, a prime too few, a fraction upside down, Σ for Π."""
    if node.kind in ("sup", "postfix") and node.core.kind != "operator":
        yield node.args[0]
    if node[:2] == ("postfix", "'"):
        yield Node("postfix", "'", (node,))
    if node[:2] == ("fraction", "frac"):
        yield node._replace(args=node.args[::-1])
    if node.kind == "operator" and node.text in ("Σ", "Π"):
        yield node._replace(text="Σ" if node.text == "Π" else "Π")


def _scaled(factor: Node, node: Node) -> Iterator[Node]:
    if node.kind == "signed":
        factors = node.args[0].args if node.args[0].kind == "term" else node.args
        for scale in (factor, Node("fraction", "frac", (_ONE, factor))):
            yield _with(node, 0, Node("term", "", (scale, Node("sign", "·"), *factors)))


def _raised(script: Node, node: Node) -> Iterator[Node]:
    for at, part in enumerate(node.args if node.kind in ("term", "signed", "fraction") else ()):
        if part.core.kind in ("name", "bracket") and part.kind != "sup":
            yield _with(node, at, Node("sup", "", (part, script)))


def _dropped(node: Node) -> Iterator[Node]:
    if node.kind in ("sum", "term") and len(node.args) > 1:
        yield from (_with(node, at) for at, arg in enumerate(node.args) if arg.kind != "sign")


def _commuted(node: Node) -> Iterator[Node]:
    for at, (first, second) in enumerate(pairwise(node.args if node.kind == "term" else ())):
        if {first.core.kind, second.core.kind} <= {"name", "bracket"}:
            yield node._replace(args=(*node.args[:at], second, first, *node.args[at + 2 :]))


def _renamed(new: Node, node: Node) -> Iterator[Node]:
    index = new.text in INDEX_LETTERS
    if node.kind == "sub" and index and node.core.kind == "name":
        yield from (_with(node, 1, old) for old in _anywhere(partial(_index, new), node.args[1]))
    elif node.kind == "name" and not index and node != new and is_letter(node.text):
        yield new


def _index(new: Node, node: Node) -> Iterator[Node]:
    if node.kind == "name" and node != new and node.text in INDEX_LETTERS:
        yield new
