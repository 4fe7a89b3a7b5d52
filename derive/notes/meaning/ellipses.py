"""Read a_1 + ⋯ + a_n as a sum, when the terms beside the dots show one pattern."""

from __future__ import annotations

from derive.notes.limits import Unsupported
from derive.notes.syntax.tree import Node, name, number

_INDEX = name("ι")


def spanned(operator: str, before: list[Node], last: Node) -> Node:
    """The sum or product from the last term ``before`` the dots to the term after them."""
    ends: set[tuple[Node, Node]] = set()
    body = _general(before[-1], last, ends)
    if len(ends) != 1:
        raise Unsupported("the terms around the dots follow no single pattern")
    low, high = ends.pop()
    descending = high.kind == "number" and low.kind != "number"
    if len(before) > 1:
        _refuse_strides(before[-2], before[-1], low, descending)
    if descending:
        low, high = high, low
    start = Node("relation", "", (_INDEX, Node("sign", "="), low))
    limits = Node("sup", "", (Node("sub", "", (Node("operator", operator), start)), high))
    return Node("apply", "", (limits, body))


def _refuse_strides(earlier: Node, term: Node, low: Node, descending: bool) -> None:
    ends: set[tuple[Node, Node]] = set()
    _general(earlier, term, ends)
    for first, second in ends if len(ends) == 1 else ():
        whole = first.text.isdecimal() and second.text.isdecimal()
        if second == low and whole and int(second.text) - int(first.text) != 1:
            raise Unsupported("the terms before the dots do not count up in ones")
    if descending and not ends:
        raise Unsupported("the terms around the dots follow no single pattern")


def _general(first: Node, last: Node, ends: set[tuple[Node, Node]]) -> Node:
    """The term that both are instances of. Each place where they differ is added to ``ends``."""
    if first == last:
        return first
    if last.kind == "sup" and first.kind != "sup" and first.core.kind == last.core.kind != "number":
        first = Node("sup", "", (first, number(1)))
    alike = first[:2] == last[:2] and len(first.args) == len(last.args)
    if alike and first.args:
        pairs = zip(first.args, last.args, strict=True)
        return first._replace(args=tuple(_general(a, b, ends) for a, b in pairs))
    if (
        any(
            node.kind in ("sub", "call", "fraction") for end in (first, last) for node in end.walk()
        )
        and first.kind != "number"
    ):
        raise Unsupported("the terms around the dots follow no single pattern")
    ends.add((first.bare, last.bare))
    return _INDEX
