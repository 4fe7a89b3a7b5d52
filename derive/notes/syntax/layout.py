"""Cut a formula into statements: chains of relations, however they are spread over its lines."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import takewhile

from derive.notes.limits import Unread
from derive.notes.syntax.brackets import CLOSERS, ENDS_OPERAND, OPENERS, paired
from derive.notes.syntax.document import Formula
from derive.notes.syntax.lexer import Token, tokens
from derive.notes.syntax.macros import Macros, split
from derive.notes.syntax.parser import parse
from derive.notes.syntax.tree import Node
from derive.notes.syntax.vocabulary import CONNECTIVES

_JOINS = ("REL", "SIGN", "MUL")
_BREAKS = ("ROW", "GAP", "AMP", "SEP", "STOP", "TEXT", "IMPLIES", "LOGIC")
_CASE = re.compile(r"if\b|when\b|若|当|如果")
_QUALIFYING = re.compile(
    r"\b(if|at|for|when|where|with|since|given|s\.t|subject)\b|[∀若当⇐]|其中|如果"
)


@dataclass
class Statement:
    """Sides with a relation between each two. A side that could not be read is its error.

    Attributes:
        lead: The words or signs that introduce the statement within its formula.
        same_row: Whether it shares its row with the statement before.
        continues: Whether it opens with a relation, and so goes on from an earlier formula.
    """

    sides: list[Node | Unread]
    relations: list[Token]
    line: int
    lead: str = ""
    same_row: bool = False
    continues: bool = False

    @property
    def end(self) -> Node | None:
        """The last side that was read, among those that the first is said to equal."""
        count = len(list(takewhile(lambda sign: sign.text in ("=", ":="), self.relations)))
        return next((s for s in self.sides[count:0:-1] if isinstance(s, Node)), None)

    @property
    def qualifies(self) -> bool:
        """Whether this is a side condition of the statement before it."""
        bounds = self.relations and all(r.text in "<>≤≥≠∈≻⪰" for r in self.relations)
        beside = self.same_row and bool(bounds) and "⇒" not in self.lead and "⇔" not in self.lead
        return beside or bool(_QUALIFYING.search(self.lead))


@dataclass
class _Run:
    """Tokens with no break among them, and the breaks that came before."""

    breaks: list[Token] = field(default_factory=list)
    parts: list[list[Token]] = field(default_factory=lambda: [[]])
    relations: list[Token] = field(default_factory=list)
    aligned: bool = False  # an alignment mark stands within it

    @property
    def empty(self) -> bool:
        return not self.relations and not self.parts[0]

    def extend(self, other: _Run, between: list[Token]) -> None:
        self.parts[-1] += between + other.parts[0]
        self.parts += other.parts[1:]
        self.relations += other.relations


def statements(formula: Formula, macros: Macros) -> list[Statement]:
    """The statements of ``formula``. Raises ``Unread`` if it cannot even be cut up."""
    if formula.problem:
        raise Unread(formula.problem)
    found = paired(tokens(macros.expand(split(formula.source, formula.line))))
    return [_statement(run) for run in _listed(_joined(_runs(found)))]


def _runs(found: list[Token]) -> list[_Run]:
    runs, depth = [_Run()], 0
    for at, token in enumerate(found):
        run = runs[-1]
        if depth == 0 and token.kind == "TEXT" and token.text.strip(",;: ") not in CONNECTIVES:
            beside = [
                t for t in found[max(at - 1, 0) : at + 2] if t.kind in (*_JOINS, "SUB", "SUP")
            ]
            token = token._replace(kind="NAME") if beside else token
        if depth == 0 and token.text == "→" and _implies(run, found[at + 1 : at + 200]):
            token = token._replace(kind="IMPLIES", text="⇒")
        if token.text == ":" and all(t.kind in ("NUMBER", "SEP") for t in found[at - 1 : at + 2]):
            token = token._replace(kind="MUL")  # a ratio, 2:4:1
        if depth == 0 and token.kind in _BREAKS:
            if not run.empty:
                runs.append(_Run())
            runs[-1].breaks.append(token)
        elif depth == 0 and token.kind == "REL":
            run.relations.append(token)
            run.parts.append([])
        else:
            run.parts[-1].append(token)
        depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
    return [run for run in runs if not run.empty]


def _implies(run: _Run, rest: list[Token]) -> bool:
    """Whether an arrow stands between two equations."""
    opens = run.empty and bool(run.breaks)
    after_equation = any(relation.text == "=" for relation in run.relations)
    row = takewhile(lambda token: token.kind not in ("ROW", "TEXT"), rest)
    return (opens or after_equation) and any(token.text == "=" for token in row)


def _joined(runs: list[_Run]) -> list[_Run]:
    """Join the runs that only alignment, spacing or a line break keeps apart."""
    cells: list[_Run] = []
    for run in runs:
        kinds = {token.kind for token in run.breaks}
        if cells and kinds <= {"AMP", "GAP"} and _goes_on(cells[-1], run):
            cells[-1].aligned |= "AMP" in kinds and not (run.parts[0] and cells[-1].parts[-1])
            cells[-1].extend(run, [])
        elif not (kinds and _is_tag(run)):
            cells.append(run)
    joined: list[_Run] = []
    for run in cells:
        kinds = {token.kind for token in run.breaks}
        if joined and not run.parts[0] and "IMPLIES" not in kinds:
            # A row that opens with a relation goes on from the last chain, past any remarks.
            chain = next(filter(_opens_chain, reversed(joined)), joined[0])
            if chain is not joined[-1] and any(_CASE.match(t.text) for t in joined[-1].breaks):
                run.parts[0] = list(chain.parts[0])  # it is another case of the same left side
                joined.append(run)
            else:
                chain.extend(run, [])
        elif joined and kinds <= {"ROW", "AMP", "GAP"} and _wraps(joined[-1], run):
            joined[-1].extend(run, [])
        else:
            joined.append(run)
    return joined


def _opens_chain(run: _Run) -> bool:
    return any(token.kind in ("ROW", "IMPLIES") for token in run.breaks)


def _unfinished(run: _Run) -> bool:
    last = run.parts[-1]
    return not last or last[-1].kind not in ENDS_OPERAND


def _goes_on(run: _Run, following: _Run) -> bool:
    """Whether two runs of one row are one statement."""
    if _unfinished(run) or not following.parts[0] or not run.relations:
        return True
    first = following.parts[0][0]
    remark = first.text == "(" and _is_remark(following.parts[0])
    return not following.relations and not remark and not _is_tag(following)


def _is_remark(part: list[Token]) -> bool:
    return any(t.kind == "REL" or " " in t.text or len(t.text) > 3 for t in part[1:4])


def _wraps(run: _Run, following: _Run) -> bool:
    """Whether a new row goes on with the side that the row before left off."""
    if _unfinished(run):
        return True
    indented = following.breaks[-1].kind != "ROW"
    if following.parts[0][0].kind in _JOINS:
        within = indented and bool(run.relations) and not following.aligned
        return within or not following.relations
    return indented and bool(run.relations) and not following.relations


def _is_tag(run: _Run) -> bool:
    """Whether a run is an equation number or a remark that was typed by hand."""
    part = run.parts[0]
    numbered = re.fullmatch(r"\([\d.]+[a-z]?\)", "".join(token.text for token in part))
    worded = len(part) == 1 and part[0].kind == "NAME" and len(part[0].text) > 4
    return not run.relations and bool(numbered or worded) and run.breaks[-1].kind in ("GAP", "AMP")


def _listed(runs: list[_Run]) -> list[_Run]:
    """Gather "x, y ∈ ℝ" and "i = 1, …, n" into one statement each, with a list for a side."""
    gathered: list[_Run] = []
    for run in runs:
        last = gathered[-1] if gathered else None
        commas = [token for token in run.breaks if token.kind != "GAP"]
        if last is None or [token.text for token in commas] != [","]:
            gathered.append(run)
        elif not last.relations or (not run.relations and last.relations[-1].text in "=∈"):
            last.extend(run, commas)
        else:
            gathered.append(run)
    return gathered


def _statement(run: _Run) -> Statement:
    first = (run.parts[0] or run.relations)[0]
    if not run.relations and first.text == "(" and run.breaks:
        # A condition in brackets, as in "\quad (x > 0)".
        inner = _listed(_runs(run.parts[0][1:-1])) if run.parts[0][-1].text == ")" else []
        if len(inner) == 1 and inner[0].relations:
            run = _Run(run.breaks, inner[0].parts, inner[0].relations)
    lead = " ".join(t.text for t in run.breaks if t.kind in ("TEXT", "IMPLIES", "SEP"))
    same_row = bool(run.breaks) and all(token.kind != "ROW" for token in run.breaks)
    sides = [_side(part) for part in run.parts]
    return Statement(sides, run.relations, first.line, lead, same_row, not run.parts[0])


def _side(part: list[Token]) -> Node | Unread:
    try:
        if part:
            # As a group, a side may be a list or hold a bar.
            part = [Token("LBRACE", "{", 0), *part, Token("RBRACE", "the end", 0)]
        return parse(part)
    except Unread as error:
        return error
