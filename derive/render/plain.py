"""Results as text for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive.render.outline import Formula, Outline, Remark, Row

MARKS = {"proved": "✓", "refuted": "✗", "tested": "~", "unknown": "?"}
# A longer left side stands on its own line, and a longer list has one item a line.
_SHORT_SIDE = 24
_SHORT_LINE = 72


def write(outline: Outline) -> str:
    """The outline as lines of text."""
    if not outline.summary:
        rows = (line for row in outline.rows for line in _single(row))
        return "\n".join([*rows, *_remarks(outline.closing, "")])
    title = f"{outline.title}: " if outline.title else ""
    blocks = [[title + outline.summary, *_remarks(outline.opening, "")]]
    indent = 0
    for number, row in enumerate(outline.rows, 1):
        left, margin = _joined(row.left), f"{number:>3}  "
        if left:
            blocks.append([*[row.heading] * bool(row.heading), *_remarks(row.case, " " * 5)])
            indent = len(left) + 1 if len(left) <= _SHORT_SIDE else 2
        continued = any(not later.left for later in outline.rows[number : number + 1])
        if len(left) > _SHORT_SIDE and (continued or len(left + _joined(row.right)) > _SHORT_LINE):
            blocks[-1].append(" " * len(margin) + left)
            left = ""
        blocks[-1].append(margin + left.ljust(indent - 1) + " " + _joined(row.right))
        blocks[-1] += _verdict(row, " " * (len(margin) + indent + 2))
    blocks.append(list(_remarks(outline.closing, "")))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _single(row: Row) -> Iterator[str]:
    if row.right:
        yield _joined((*row.left, *row.right))
    yield from _remarks(row.case, "  ")
    yield from _verdict(row, "  " * bool(row.right))


def _verdict(row: Row, margin: str) -> Iterator[str]:
    if row.note:
        yield margin + row.note
    broken = "  ← first break" if row.breaks else ""
    yield f"{margin}{MARKS[row.status]} {row.status}: {row.reason}{broken}"
    yield from _remarks(row.remarks, margin + "  ")


def _joined(item: Formula | str) -> str:
    return item if isinstance(item, str) else " ".join(item)


def _remarks(remarks: Sequence[Remark], margin: str) -> Iterator[str]:
    for remark in remarks:
        head, items = f"{margin}{remark.label}: ", [_joined(item) for item in remark.items]
        line = ("; " if any("," in item for item in items) else ", ").join(items)
        yield head + (line if len(line) <= _SHORT_LINE else ("\n" + " " * len(head)).join(items))
