"""Statements that set the scene: shapes, number sets, and properties given in words."""

from __future__ import annotations

import re
from collections.abc import Sequence

from derive.notes.meaning.scope import Fact, Line, Scope, Shape
from derive.notes.syntax import prose
from derive.notes.syntax.document import Formula
from derive.notes.syntax.labels import TRANSPOSES, Label, label_of
from derive.notes.syntax.layout import Statement
from derive.notes.syntax.tree import Node, number, show
from derive.notes.syntax.vocabulary import plain, styled

_ARRAY = re.compile(
    r"[\s-]*(?:[a-z-]+\s+){0,3}?(?:matri|vector|array)|\s*(?:[维阶]?的?\w{0,4}(?:矩阵|向量))"
)
_IS = re.compile(
    r"\s*(?:(?:is|are|be|has (?:size|shape|dimensions?))\b[a-z\s-]{0,30}|[是为]\w{0,4})\s*"
)


def declare(scope: Scope, subject: Node, collection: Node, line: Line) -> bool:
    """Record ``subject ∈ collection`` if it is a set of numbers, vectors or matrices."""
    labels = [label_of(item) for item in subject.items]
    core, above, below = collection.core, collection.script("sup"), collection.script("sub")
    marks = "".join(
        show(mark)
        for mark in (above, below)
        if (mark and not _is_size(mark)) or (mark is below and mark)
    )
    sized = above is not None and _is_size(above)
    letter = plain(core.text) if core.kind == "name" else ""
    numbers = letter in ("R", "N", "Z") and (letter != core.text or sized or letter == "R")
    if not all(labels) or not (numbers or (sized and (core.kind == "bracket" or letter == "S"))):
        return False
    dimensions = _dimensions(above) * (2 if letter == "S" else 1) if above and sized else ()
    for label, item in zip(filter(None, labels), subject.items, strict=True):
        scope.declare(label, Shape(dimensions, scope.section, line, whole=letter in ("N", "Z")))
        if letter == "S":
            scope.traits[label.text].add(
                {"": "symmetric", "+": "semidefinite"}.get(marks, "positive definite")
            )
        elif dimensions and (marks or not numbers):
            scope.traits[label.text].add("special")
        elif marks or letter == "N":
            sign = "≥" if "≥" in marks or marks == "0" else "<" if marks == "-" else ">"
            scope.assume(Fact(item, sign, number(0), line, scope.section))
    return True


def _is_size(script: Node) -> bool:
    return script.kind != "name" or script.text[0].isalpha()


def _dimensions(size: Node) -> tuple[Node, ...]:
    groups: list[list[Node]] = [[]]
    for factor in size.args if size.kind == "term" else [size]:
        if factor.kind == "sign" and factor.text in "×*":
            groups.append([])
        else:
            groups[-1].append(factor)
    return tuple(group[0] if len(group) == 1 else Node("term", "", (*group,)) for group in groups)


def declare_listed(scope: Scope, label: Label, listed: Node) -> bool:
    """Record the length of x in x = (x_1, …, x_n)ᵀ."""
    above = listed.script("sup")
    core = listed.core if above and above.text in TRANSPOSES else listed
    if core.kind == "table":
        items = [cell for row in core.args for cell in row.args]
    else:
        items = core.args[0].items if core.kind == "bracket" and core.text != "⦃⦄" else []
    entries = [label_of(item) for item in items if item.kind != "dots"]
    indices = [e.indices[-1] for e in entries if e and e.indices and e.base == plain(label.base)]
    if len(indices) < max(len(entries), 2) or show(indices[0])[-1] != "1":
        return False
    if len(items) == len(indices) and indices[-1] != number(len(items)):
        return False
    scope.declare(label, Shape((indices[-1],), scope.section, scope.moment))
    return True


def declare_symmetric(scope: Scope, label: Label, other: Node) -> bool:
    """Record what a_{ij} = a_{ji} says of the matrix A."""
    if len(label.indices) != 2 or label_of(other) != label._replace(indices=label.indices[::-1]):
        return False
    for letter in (label.base, label.base.upper()):
        for base in (letter, styled(letter, "BOLD")):
            scope.traits[base].add("symmetric")
    return True


def describe(
    scope: Scope, formulas: Sequence[Formula], parsed: Sequence[list[Statement]], at: int
) -> None:
    """Record what the words next to an inline formula say of its symbols."""
    labels = _subjects(parsed[at])
    if not labels or formulas[at].display:
        return
    first = last = at
    while (
        first > max(at - 5, 0)
        and prose.CONNECTOR.fullmatch(formulas[first].before)
        and not _says_more(parsed[first - 1])
    ):
        first -= 1
    while (
        last < min(at + 5, len(formulas) - 1)
        and prose.CONNECTOR.fullmatch(formulas[last].after)
        and not _says_more(parsed[last + 1])
    ):
        last += 1
    before, after = formulas[first].before, formulas[last].after
    size = None
    if last + 1 < len(formulas) and _IS.fullmatch(after):
        size = _size(parsed[last + 1], formulas[last + 1])
        after += formulas[last + 1].after if size else ""
    if (
        not size
        and first
        and (match := _ARRAY.match(before))
        and len(before[match.end() :].strip()) < 4
    ):
        size = _size(parsed[first - 1], formulas[first - 1])
        before = formulas[first - 1].before + before
    for label in labels:
        if size:
            scope.declare(label, Shape(size, scope.section, scope.moment))
        scope.traits[label.text] |= prose.traits(before, after)


def _says_more(statements: list[Statement]) -> bool:
    if not _subjects(statements):
        return True
    return any(sign.text != "∈" for sign in statements[0].relations[:1])


def _subjects(statements: list[Statement]) -> list[Label]:
    side = statements[0].sides[0] if statements else None
    labels = [label_of(item) for item in side.items] if isinstance(side, Node) else []
    return [label for label in labels if label]


def _size(statements: list[Statement], formula: Formula) -> tuple[Node, ...] | None:
    """The size in "an n × p matrix" or "a d-dimensional vector"."""
    side = statements[0].sides[0] if len(statements) == 1 and not statements[0].relations else None
    if not isinstance(side, Node):
        return None
    dimensions = _dimensions(side)
    worded = re.match(
        r"[\s-]*(?:dimensional (?:\w+ )?vector|vector|维的?\w{0,2}向量)", formula.after
    )
    return dimensions if len(dimensions) == 2 or worded else None
