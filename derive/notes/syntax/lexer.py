"""Turn TeX's pieces into the grammar's tokens, keeping what a reader of the page would see.

A font or an accent becomes part of a name, so bold x and x-hat are the names 𝐱 and x̂.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from derive.notes.limits import MAX_DIGITS, MAX_NESTING, Unread
from derive.notes.syntax import vocabulary as words
from derive.notes.syntax.macros import Piece, Stream, spelled

_MARK_KINDS = {"SIGN", "MUL", "REL", "STOP", "BAR", "MID"}
_TAKE_ONE = {*words.FONTS, *words.TEXTS, *words.ACCENTS, r"\sqrt"} - words.FONT_SWITCHES
# 2e3 is a number, and so is 1e-3; but 2e-1 may well be 2e − 1.
_NUMBER = re.compile(
    r"(?:\d+(?:\.\d+)?e|(?:1|\d+\.\d+)e-)\d{1,3}(?![\d.])"
    r"|\d{1,3}(?:⸴\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+"
)
_NEGATED = {"=": "≠", "∈": "∉"}


class Token(NamedTuple):
    """A terminal of the grammar. The kind ``BAD`` holds the reason why a part cannot be read."""

    kind: str
    text: str
    line: int


def tokens(pieces: tuple[Piece, ...], font: str = "", depth: int = 0) -> list[Token]:
    """The tokens of ``pieces``, whose letters are set in ``font``."""
    if depth > MAX_NESTING:
        raise Unread(f"the formula is nested over the limit of {MAX_NESTING} levels")
    return _Lexer(pieces, font, depth + 1).run()


class _Lexer:
    def __init__(self, pieces: tuple[Piece, ...], font: str, depth: int) -> None:
        self.stream, self.font, self.depth = Stream(pieces), font, depth
        self.found: list[Token] = []
        self.line = 0

    def run(self) -> list[Token]:
        while self.stream.peek():
            piece = self.stream.take()
            self.line = piece.line
            self._piece(piece)
        return self.found

    def _emit(self, kind: str, text: str) -> None:
        last = self.found[-1] if self.found else Token("", "", 0)
        if (kind == "OPERATOR" and last.text == "arg" and text in ("min", "max")) or (
            kind == "NAME" and last[:2] == ("NAME", "Δ") and words.is_letter(text)
        ):
            text = self.found.pop().text + text
        self.found.append(Token(kind, text, self.line))

    def _group(self, inner: list[Token]) -> None:
        self.found += [Token("LBRACE", "{", self.line), *inner, Token("RBRACE", "}", self.line)]

    def _argument(self, font: str | None = None) -> list[Token]:
        """One argument; a command that stands there unbraced brings its own."""
        first = self.stream.take()
        pieces = list(first.inner) if first.text == "{" else [first]
        while first.text in _TAKE_ONE:
            pieces.append(first := self.stream.take())
        if first.text in words.FRACTIONS:
            pieces += [self.stream.take(), self.stream.take()]
        return tokens(tuple(pieces), self.font if font is None else font, self.depth)

    def _piece(self, piece: Piece) -> None:
        text = piece.text
        if text == "{":
            self._braces(piece.inner)
        elif text in ("^", "_", r"\_"):
            self._script("SUP" if text == "^" else "SUB")
        elif text in tuple("0123456789") or (text == "." and self._digit_follows()):
            self._number(piece)
        elif text in words.TOKENS and not (text.isascii() and text.isalpha()):
            self._sign(*words.TOKENS[text])
        elif text.isalpha():
            self._letters(piece)
        elif text in words.INVISIBLE:
            self.stream.accept("*")
            self.stream.argument()
            if text == r"\hspace":
                self._emit("GAP", text)
        elif text not in words.SPACING and text not in words.WRAPPERS:
            self._command(text)

    def _digit_follows(self) -> bool:
        return bool(self.stream.rest) and self.stream.rest[-1].text.isdecimal()

    def _sign(self, kind: str, text: str) -> None:
        if kind == "ROW" and self.stream.rest and self.stream.rest[-1].text == "[":
            length = spelled(tuple(reversed(self.stream.rest[-10:])))
            if re.match(r"\[-?[\d.]+ ?(pt|em|ex|mm|cm)\]", length):
                self.stream.optional()
        if kind == "REL" and self.found and self.found[-1].text + text in (":=", "=="):
            text = self.found.pop().text.strip("=") + text
        self._emit(kind, words.styled(text, self.font) if kind == "NAME" else text)

    def _braces(self, inner: tuple[Piece, ...]) -> None:
        """Braces are invisible, unless they carry a script or hold an infix fraction."""
        for at, piece in enumerate(inner):
            if piece.text in (r"\over", r"\choose"):
                self._emit("FRACTION", "frac" if piece.text == r"\over" else "binom")
                self._group(tokens(inner[:at], self.font, self.depth))
                self._group(tokens(inner[at + 1 :], self.font, self.depth))
                return
        found = tokens(inner, self.font, self.depth)
        scripted = self.stream.peek() in ("^", "_") and len(found) > 1
        if scripted and found[0].kind != "OPERATOR":
            self._group(found)
        else:
            self._splice(found)

    def _splice(self, found: list[Token]) -> None:
        if found and found[0].kind == "OPERATOR":
            self._emit("OPERATOR", found.pop(0).text)
        self.found += found

    def _script(self, kind: str) -> None:
        inner = [token for token in self._argument("") if token.kind != "GAP"]
        while inner and inner[0].text == "'":
            self.found.append(inner.pop(0))
        if not inner:
            return
        lone_bar = inner[0].kind == "BAR" and all(token.kind != "BAR" for token in inner[1:])
        marks = all(token.kind in _MARK_KINDS or token.text == "'" for token in inner)
        if marks or lone_bar or inner[0].kind in _MARK_KINDS - {"SIGN", "BAR"}:
            label = "".join(token.text for token in inner if token.kind != "BAD")
            if inner[0].text == "*" and inner[-1].kind == "NAME" and inner[-1].text in "T⊤":
                self._emit(kind, "^")
                self._group([Token("NAME", "*", self.line)])
                label = "⊤"
            inner = [Token("NAME", label, self.line)]
        elif len(inner) == 1 and inner[0].kind in ("OPERATOR", "TEXT", "SEP"):
            inner = [inner[0]._replace(kind="NAME")]
        self._emit(kind, "^" if kind == "SUP" else "_")
        self._group([t._replace(kind="SEP", text=",") if t.kind == "ROW" else t for t in inner])

    def _ahead(self, first: Piece, pattern: re.Pattern[str]) -> str:
        """Take the run of adjacent characters from ``first`` on that ``pattern`` matches."""
        characters = [first.text]
        for piece in reversed(self.stream.rest):
            comma = piece.text == "{" and spelled(piece.inner) == ","
            minus = piece.text == "-" and characters[-1] == "e"
            if not (comma or piece.text.isalnum() or piece.text == "." or minus):
                break
            characters.append("⸴" if comma else piece.text)
            if len(characters) > MAX_DIGITS:
                raise Unread(f"a number or word is over the limit of {MAX_DIGITS:,} characters")
        match = pattern.match("".join(characters))
        run = match[0] if match else first.text
        del self.stream.rest[len(self.stream.rest) - len(run) + 1 :]
        return run

    def _number(self, first: Piece) -> None:
        number = self._ahead(first, _NUMBER).replace("⸴", "")
        if number in ("0", "1") and self.font in ("BOLD", "DOUBLE-STRUCK"):
            self._emit("NAME", words.styled(number, self.font))
        else:
            self._emit("NUMBER", number)

    def _letters(self, first: Piece) -> None:
        if first.text >= "\u3040" and not words.plain(first.text).isascii():
            return self._text(self._ahead(first, re.compile(r"[\u3040-\u9fff]+")))
        run = self._ahead(first, re.compile(r"[a-zA-Z]+"))
        spoken = re.search("[aeiou]", run) and run.lower() not in "abcdefghijklmnopqrstuvwxyz"
        opens = self.stream.peek() in ("(", "[", r"\left")
        if run in words.CONNECTIVES and len(run) > 2:
            self._text(run)
        elif (
            (run in words.FUNCTIONS and (len(run) > 2 or opens or run == "ln"))
            or (run in words.BARE_WORDS and (len(run) > 2 or opens))
            or (len(run) > 3 and spoken and run[1:].islower())
            or (len(run) > 1 and self.font == "WORD")
        ):
            self._word(run)
        else:
            for letter in run:
                self._emit("NAME", words.styled(letter, self.font))

    def _word(self, word: str) -> None:
        if word in words.FUNCTIONS:
            self._emit("OPERATOR", words.FUNCTIONS[word])
        else:
            self._emit("NAME", "P" if word == "Pr" else word)

    def _text(self, text: str) -> None:
        text = " ".join(re.sub(r"\\[,;:! ]|\\q?quad|~|\\(?=[_%&#])", " ", text).split())
        if text.replace(" ", "") in ("argmax", "argmin", "s.t."):
            text = text.replace(" ", "")
        if re.fullmatch(r"[A-Za-z][\w-]*", text, re.ASCII) and text not in words.CONNECTIVES:
            self._word(text)
        elif text in words.TOKENS:
            self._sign(*words.TOKENS[text])
        elif text:
            self._emit("TEXT", text)

    def _command(self, command: str) -> None:
        if command[1:] in words.FUNCTIONS and command != r"\sqrt":
            self._word(command[1:])
        elif command in words.FONT_SWITCHES:
            self.font = words.FONTS[command]
        elif command in words.FONTS:
            self._font(words.FONTS[command])
        elif command in words.TEXTS:
            self._text(spelled(self.stream.argument()))
        elif command in words.ACCENTS:
            self._accent(words.ACCENTS[command])
        elif command in words.FRACTIONS:
            self._emit("FRACTION", words.FRACTIONS[command])
            self._group(self._argument())
            self._group(self._argument())
        elif command == r"\sqrt":
            self._emit("FRACTION", "root")
            degree = self.stream.optional() or (Piece("2", self.line),)
            self._group(self._argument())
            self._group(tokens(degree, "", self.depth))
        elif command in (r"\left", r"\right"):
            self._fence(command == r"\left")
        elif command in (r"\begin", r"\end"):
            self._environment(command == r"\begin")
        elif command in (r"\underbrace", r"\overbrace"):
            self._brace_with_label()
        elif command in (r"\underset", r"\overset", r"\stackrel"):
            self._stacked("_" if command == r"\underset" else "^")
        elif command == r"\not":
            sign = words.TOKENS.get(self.stream.take().text, ("", "?"))[1]
            self._emit("REL", _NEGATED.get(sign, f"not {sign}"))
        elif command == r"\xrightarrow":
            self.stream.optional()
            self.stream.argument()
            self._emit("REL", "→")
        else:
            kind = "command" if command.startswith("\\") else "character"
            self._emit("BAD", f"the {kind} {command} is not known")

    def _font(self, font: str) -> None:
        self.stream.accept("*")
        if font == "WORD" and self.stream.peek() == "{":
            content = self.stream.take()
            text = re.sub(r"\\[,;!]|[~\s]", "", spelled(content.inner)).replace(r"\_", "-")
            if re.fullmatch(r"[a-zA-Z][a-zA-Z\d.-]+", text) and not re.fullmatch("d[a-z]", text):
                return self._text(text)
            self.stream.push((content,))
            font = ""
        self._splice(self._argument("" if font == "WORD" else font))

    def _accent(self, mark: str) -> None:
        inner = self._argument()
        if inner and inner[0].kind == "NAME" and (len(inner) == 1 or inner[1].kind in "SUB SUP"):
            self.found += [inner[0]._replace(text=inner[0].text + mark), *inner[1:]]
        else:
            self._emit("NAME", "(" + "".join(token.text for token in inner) + ")" + mark)

    def _fence(self, opening: bool) -> None:
        piece = self.stream.take()
        kind, text = words.TOKENS.get({"<": "⟨", ">": "⟩"}.get(piece.text, piece.text), ("", ""))
        if kind == "STOP":
            if not opening:
                self._emit("NOTHING", "")
        elif kind in ("BAR", "MID"):
            self._emit("LEFT_BAR" if opening else "RIGHT_BAR", text)
        elif kind in ("OPEN", "CLOSE"):
            self._emit(kind, text)
        else:
            self._emit("BAD", f"{piece.text} is not a bracket")

    def _environment(self, opening: bool) -> None:
        name = spelled(self.stream.argument()).strip("* ")
        if opening and name in ("array", "alignat", "alignedat", "subarray"):
            self.stream.optional()
            self.stream.argument()
        self._emit("BEGIN" if opening else "END", words.MATRICES.get(name, "lines"))

    def _brace_with_label(self) -> None:
        """The label of an underbrace is a remark. The brace groups no more than braces do."""
        inner = self._argument()
        if self.stream.peek() in ("_", "^"):
            self.stream.take()
            self._argument()
        self.found += inner

    def _stacked(self, script: str) -> None:
        label = Piece("{", self.line, self.stream.argument())
        base = self._argument()
        if len(base) == 1 and base[0].kind in ("REL", "IMPLIES"):
            said = spelled(label.inner)
            if base[0].text == "=" and re.search(r"def|\\Delta|\\triangle", said):
                base = [base[0]._replace(text=":=")]
            elif base[0].text == "=" and re.search(r"!|set|\?", said):
                base = [base[0]._replace(text="≟")]
        else:
            self.stream.push((Piece(script, self.line), label))
        self._splice(base)
