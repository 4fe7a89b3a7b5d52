"""Results as LaTeX: one ``aligned`` block, for use inside display maths."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import wrap

from derive.render.notation import LATEX
from derive.render.outline import Outline, Remark

# Reasons and notes are prose, which LaTeX does not wrap inside a formula.
_WIDTH = 80


def write(outline: Outline) -> str:
    """The outline with each step on a line, and its note and verdict below it."""
    lines = []
    if outline.summary:
        lines += _prose(": ".join(filter(None, [outline.title, outline.summary])), "", bold=True)
    lines += _remarks(outline.opening, "")
    for row in outline.rows:
        lines += [*_prose(row.heading, "", bold=True), *_remarks(row.case, "")]
        lines += [" ".join(row.left)] * bool(row.left)
        lines += [r"\quad {} " + " ".join(row.right)] * bool(row.right)
        verdict = f"{row.status}: {row.reason}" + " (first break)" * row.breaks
        lines += [*_prose(row.note, r"\qquad "), *_prose(verdict, r"\qquad ")]
        lines += _remarks(row.remarks, r"\qquad ")
    lines += _remarks(outline.closing, "")
    return "\\begin{aligned}\n" + " \\\\\n".join(f"& {line}" for line in lines) + "\n\\end{aligned}"


def _prose(prose: str, margin: str, *, bold: bool = False) -> list[str]:
    written = map(LATEX.words, wrap(prose, _WIDTH))
    return [margin + (line.replace(r"\text{", r"\textbf{") if bold else line) for line in written]


def _remarks(remarks: Sequence[Remark], margin: str) -> Iterator[str]:
    for remark in remarks:
        for item in remark.items:
            if isinstance(item, str):
                yield from _prose(f"{remark.label}: {item}", margin)
            else:
                yield margin + LATEX.words(f"{remark.label}: ") + " ".join(item)
