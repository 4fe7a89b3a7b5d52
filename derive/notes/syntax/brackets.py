"""Pair the brackets of a formula, and tell the bars of |x| and ‖x‖ from that of p(y | x)."""

from __future__ import annotations

from derive.notes.limits import MAX_NESTING, Unread
from derive.notes.syntax.lexer import Token
from derive.notes.syntax.vocabulary import CONNECTIVES

OPENERS = ("OPEN", "LBRACE", "BEGIN")
CLOSERS = ("CLOSE", "RBRACE", "END")
ENDS_OPERAND = ("NAME", "NUMBER", "DOTS", "POSTFIX", *CLOSERS)
_BARS = ("BAR", "LEFT_BAR", "RIGHT_BAR")
_BETWEEN = ("SEP", "MID", "AMP", "ROW")


def paired(tokens: list[Token]) -> list[Token]:
    """``tokens`` with each bar made a bracket or a separator, and alignment marks only outside."""
    tokens = _with_cases(tokens)
    done: list[Token] = []
    opened: list[Token] = []
    at = 0
    while at < len(tokens):
        token = tokens[at]
        inner = opened[-1] if opened else Token("", "", 0)
        if token.kind == "BAR" and token.text == inner.text == "|":
            pass
        elif token[:2] == ("BAR", "|") and [t[:2] for t in tokens[at + 1 : at + 2]] == [token[:2]]:
            token, at = token._replace(text="‖"), at + 1
        if token.kind in _BARS:
            token = token._replace(kind=_role_of_bar(token, inner, done, tokens, at + 1))
        at += 1
        if token.kind in OPENERS:
            opened.append(token)
            if len(opened) > MAX_NESTING:
                raise Unread(f"the formula is nested over the limit of {MAX_NESTING} levels")
        elif token.kind in CLOSERS:
            if not opened or OPENERS.index(opened.pop().kind) != CLOSERS.index(token.kind):
                raise Unread(f"the brackets do not balance at {_shown(token)}")
        elif token.kind == "AMP" and inner.text in ("|", "‖") and _in_table(opened):
            raise Unread("a bar stands in a cell of a table")
        elif opened:
            done += _within(token, inner, done[-1], tokens[at : at + 1])
            continue
        done.append(token)
    if opened:
        raise Unread(f"{_shown(opened[-1])} never closes")
    return done


def _in_table(opened: list[Token]) -> bool:
    return any(token.kind == "BEGIN" for token in opened)


def _shown(token: Token) -> str:
    return {"⦃": r"\{", "⦄": r"\}"}.get(token.text, token.text)


def _with_cases(tokens: list[Token]) -> list[Token]:
    """Read a table behind a lone left brace as cases, and unwrap the lines of a display."""
    done: list[Token] = []
    tables: list[tuple[int, bool]] = []
    for at, token in enumerate(tokens):
        if token.kind == "BEGIN":
            fenced = bool(done) and done[-1].kind in ("OPEN", "LEFT_BAR")
            tables.append((len(done), fenced))
        elif token.kind == "END" and tables:
            start, fenced = tables.pop()
            kind = done[start].text
            if (
                fenced
                and done[start - 1].text == "⦃"
                and tokens[at + 1 : at + 2] != []
                and tokens[at + 1].kind == "NOTHING"
            ):
                kind, fenced, start = "cases", False, start - 1
                done[start : start + 2] = [done[start + 1]._replace(text=kind)]
            alone = not start or done[start - 1].kind in ("ROW", "TEXT", "IMPLIES", "BEGIN", "SEP")
            if kind == "lines" or (kind in ("array", "cases") and alone and not fenced):
                del done[start]
                continue
            while done[-1].kind == "ROW":
                done.pop()
        if token.kind != "NOTHING":
            done.append(token)
    return done


def _role_of_bar(bar: Token, inner: Token, done: list[Token], tokens: list[Token], at: int) -> str:
    if bar.kind == "LEFT_BAR":
        return "OPEN"
    after_operand = bool(done) and done[-1].kind in ENDS_OPERAND
    if inner.text == bar.text and (
        after_operand or bar.kind == "RIGHT_BAR" or done[-1].text == "·"
    ):
        return "CLOSE"
    if bar.kind == "BAR" and not after_operand:
        return "OPEN"
    if bar.text == "|" and at < len(tokens) and tokens[at].kind == "SUB":
        return "AT"
    return "OPEN" if _bars_ahead(tokens, at, bar.text) % 2 else "MID"


def _bars_ahead(tokens: list[Token], start: int, text: str) -> int:
    """How many such bars follow before the enclosing bracket, or the relation, ends."""
    depth, halves = 0, 0
    for token in tokens[start : start + 500]:
        depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
        if depth < 0 or (depth == 0 and token.kind in ("REL", "ROW", "SEP")):
            break
        if depth == 0 and token.kind == "BAR":
            halves += 2 if token.text == text else token.text == "|"
    return halves // 2


def _within(token: Token, inner: Token, last: Token, following: list[Token]) -> list[Token]:
    """What a token inside brackets is to the grammar."""
    after = following[0].kind if following else ""
    if token.kind in ("GAP", "STOP") or (token.kind in ("AMP", "ROW") and inner.kind != "BEGIN"):
        spaced = token.kind == "GAP" and last.kind in ENDS_OPERAND and inner.text == "cases"
        return [token._replace(kind="SEP", text=",")] if spaced else []
    if token.kind == "TEXT":
        word = token.text.strip(",;: ")
        if word in ("or", "或"):
            return [token._replace(kind="LOGIC", text="∨")]
        return [token._replace(kind="SEP" if word in CONNECTIVES else "NAME", text=word or ",")]
    if token.kind == "IMPLIES":
        return [token._replace(kind="LOGIC")]
    starts, ends = last.kind in (*OPENERS, *_BETWEEN), after in (*CLOSERS, *_BETWEEN)
    if (token.kind == "SIGN" and starts and ends) or (token.kind == "MUL" and (starts or ends)):
        return [token._replace(kind="NAME")]  # a placeholder, as in f(·) or in a row A_{i·}
    return [token]
