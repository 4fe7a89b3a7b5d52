"""TeX's own level: commands, braces, comments, and the macros that a note defines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from derive.notes.limits import MAX_NESTING, MAX_TOKENS, Unread

_PIECE = re.compile(r"(?<!\d)%.*|\\[a-zA-Z]+|\\[\s\S]|#\d|\s+|\.{3,}|:=|=:|<=|>=|[\s\S]")
_SPELLED = {"<=": "≤", ">=": "≥", "²": "^2", "³": "^3", "ᵀ": "^⊤", "″": "''", r"\*": "*"}
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_DEFINING = (r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareMathOperator", r"\def")


class Piece(NamedTuple):
    """A character or a command; or, with the text ``{``, a group of further pieces."""

    text: str
    line: int
    inner: tuple[Piece, ...] = ()


class Macro(NamedTuple):
    arguments: int
    default: tuple[Piece, ...] | None
    body: tuple[Piece, ...]


class Stream:
    """Pieces that are taken from the front, in the way that TeX takes arguments."""

    def __init__(self, pieces: tuple[Piece, ...]) -> None:
        self.rest = list(reversed(pieces))

    def push(self, pieces: tuple[Piece, ...]) -> None:
        self.rest += reversed(pieces)

    def peek(self) -> str:
        """The next piece that is not a space."""
        return next((piece.text for piece in reversed(self.rest) if piece.text != " "), "")

    def take(self) -> Piece:
        while self.rest:
            if (piece := self.rest.pop()).text != " ":
                return piece
        raise Unread("a command lacks its argument")

    def accept(self, text: str) -> bool:
        return self.peek() == text and bool(self.take())

    def argument(self) -> tuple[Piece, ...]:
        piece = self.take()
        return piece.inner if piece.text == "{" else (piece,)

    def optional(self) -> tuple[Piece, ...] | None:
        if not self.accept("["):
            return None
        found = []
        while (piece := self.take()).text != "]":
            found.append(piece)
        return tuple(found)


def spelled(pieces: tuple[Piece, ...]) -> str:
    """The characters of ``pieces``, without the braces."""
    return "".join(spelled(piece.inner) if piece.text == "{" else piece.text for piece in pieces)


def split(source: str, line: int) -> tuple[Piece, ...]:
    """The pieces of ``source``, which starts on ``line``."""
    for entity, character in _ENTITIES.items():
        source = source.replace(entity, character)
    groups: list[list[Piece]] = [[]]
    for count, match in enumerate(_PIECE.finditer(source)):
        text = match[0]
        if count > 2 * MAX_TOKENS:
            raise Unread(f"the formula is over the limit of {MAX_TOKENS:,} symbols")
        if text == "{":
            groups.append([])
            if len(groups) > MAX_NESTING:
                raise Unread(f"the formula is nested over the limit of {MAX_NESTING} levels")
        elif text == "}":
            if len(groups) == 1:
                raise Unread("a } closes nothing")
            inner = tuple(groups.pop())
            groups[-1].append(Piece("{", line, inner))
        elif text.removeprefix("\\").isspace() or text == "\u200b":
            groups[-1].append(Piece(" ", line))
        elif text in _SPELLED:
            groups[-1] += [Piece(character, line) for character in _SPELLED[text]]
        elif not text.startswith("%") or text == "%":
            groups[-1].append(Piece("…" if text.startswith("...") else text, line))
        line += text.count("\n")
    if len(groups) > 1:
        raise Unread("a { never closes")
    return tuple(groups[0])


def agreed(sources: Iterable[str]) -> dict[str, Macro]:
    """The macros that these formulas define, less any that they define in two ways."""
    found: dict[str, set[Macro]] = {}
    for source in sources:
        if source.startswith(_DEFINING):
            macros = Macros()
            with suppress(Unread):
                macros.expand(split(source, 0))
            for name, macro in macros.known.items():
                found.setdefault(name, set()).add(macro)
    return {name: versions.pop() for name, versions in found.items() if len(versions) == 1}


class Macros:
    """The macros that a document has defined so far."""

    def __init__(self, known: Mapping[str, Macro] | None = None) -> None:
        self.known = dict(known or {})
        self.left = 0

    def expand(self, pieces: tuple[Piece, ...]) -> tuple[Piece, ...]:
        """``pieces`` with their definitions recorded and removed, and every macro replaced."""
        self.left = 2 * MAX_TOKENS
        return self._expand(pieces, 0)

    def _spend(self, depth: int) -> None:
        self.left -= 1
        if self.left < 0 or depth > MAX_NESTING:
            raise Unread(f"its macros expand past the limit of {MAX_TOKENS:,} symbols")

    def _expand(self, pieces: tuple[Piece, ...], depth: int) -> tuple[Piece, ...]:
        stream = Stream(pieces)
        done: list[Piece] = []
        while stream.rest:
            self._spend(depth)
            piece = stream.rest.pop()
            if piece.text in _DEFINING:
                self._define(piece, stream)
            elif macro := self.known.get(piece.text):
                values = []
                if macro.default is not None:
                    values.append(stream.optional() or macro.default)
                values += [stream.argument() for _ in range(macro.arguments - len(values))]
                body = self._filled(macro.body, values, piece.line)
                script = done and done[-1].text in ("^", "_")
                stream.push((Piece("{", piece.line, body),) if script else body)
            else:
                done.append(piece._replace(inner=self._expand(piece.inner, depth + 1)))
        return tuple(done)

    def _define(self, command: Piece, stream: Stream) -> None:
        stream.accept("*")
        name, count, default = spelled(stream.argument()).strip(), 0, None
        while stream.peek().startswith("#"):
            count += bool(stream.take())
        if (declared := stream.optional()) and spelled(declared) in tuple("123456789"):
            count, default = int(spelled(declared)), stream.optional()
        body = stream.argument()
        if command.text == r"\DeclareMathOperator":
            body = (Piece(r"\operatorname", command.line), Piece("{", command.line, body))
        self.known[name] = Macro(count, default, body)

    def _filled(
        self, body: tuple[Piece, ...], values: list[tuple[Piece, ...]], line: int
    ) -> tuple[Piece, ...]:
        places = {f"#{number}": value for number, value in enumerate(values, 1)}
        filled: list[Piece] = []
        for piece in body:
            self._spend(0)
            if piece.text in places:
                filled.append(Piece("{", line, places[piece.text]))
            else:
                filled.append(Piece(piece.text, line, self._filled(piece.inner, values, line)))
        return tuple(filled)
