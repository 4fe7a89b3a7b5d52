"""Tokens to a tree, by the grammar in grammar.lark."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

import lark

from derive.notes.limits import Unread
from derive.notes.syntax.lexer import Token
from derive.notes.syntax.tree import Node

_MAX_SCRIPTS = 12


def parse(tokens: list[Token]) -> Node:
    """The tree of one side of a relation. Every token is used, or the side is unread."""
    if not tokens:
        raise Unread("a relation lacks one of its sides")
    for token in tokens:
        if token.kind == "BAD":
            raise Unread(token.text)
    try:
        return _parser().parse(tokens)  # type: ignore[return-value]
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            raise Unread(f"nothing follows {tokens[-1].text}") from None
        raise Unread(f"{error.token} was not expected where it stands") from None


class _Tokens(lark.lexer.Lexer):
    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, tokens: list[Token]) -> Iterator[lark.Token]:  # type: ignore[override]
        return (lark.Token(token.kind, token.text) for token in tokens)


def _signs_kept(kind: str, children: list[Any]) -> Node:
    parts = [part if isinstance(part, Node) else Node("sign", str(part)) for part in children]
    return Node(kind, "", tuple(parts))


class _Builder(lark.Transformer):
    def __default__(self, rule: str, children: list[Any], meta: object) -> Any:
        if rule.startswith("_"):
            return lark.Tree(rule, children)
        if rule in ("number", "name", "operator", "dots"):
            return Node(str(rule), str(children[0]))
        if rule in ("given", "listing", "logic", "relation", "term"):
            return _signs_kept(str(rule), children)
        nodes = tuple(child for child in children if isinstance(child, Node))
        if rule in ("sub", "sup", "postfix") and len(nodes[0].scripts) > _MAX_SCRIPTS:
            raise Unread(f"one symbol carries over {_MAX_SCRIPTS} scripts")
        text = {"postfix": children[-1:], "fraction": children[:1], "table": children[:1]}.get(rule)
        return Node(str(rule), str(text[0]) if text else "", nodes)

    def group(self, children: list[Any]) -> Node:
        return children[1]

    def bracket(self, children: list[Any]) -> Node:
        opening, inner, closing = children
        if inner.kind == "table" and inner.text in ("array", "matrix") and opening in "([":
            return inner._replace(text="matrix")
        return Node("bracket", opening + closing, (inner,))

    def sum(self, children: list[Any]) -> Node:
        terms, signs = [], ""
        for child in children:
            if not isinstance(child, Node):
                signs += child
                continue
            either = set(signs) - set("+-")
            sign = min(either) if either else "+-"[signs.count("-") % 2]
            terms.append(Node("signed", sign, (child,)))
            signs = ""
        return Node("sum", "", tuple(terms))


@cache
def _parser() -> lark.Lark:
    options = {"parser": "lalr", "lexer": _Tokens, "transformer": _Builder()}
    return lark.Lark.open("grammar.lark", rel_to=__file__, maybe_placeholders=False, **options)
