"""Results as LaTeX that pdfLaTeX compiles with amsmath and amssymb alone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from textwrap import wrap

from derive.render.notation import LATEX
from derive.render.outline import Formula, Outline, Remark

# TeX breaks no line inside a display. So many characters fit across a page of the article class.
_PROSE_WIDTH, _FORMULA_WIDTH = 66, 52
_UNSEEN = re.compile(r"\\(left|right|text|math[a-z]+|operatorname|begin\{\w+|end\{\w+)|[{}_^]")
_INDENT = r"\qquad "


def write(outline: Outline, *, paragraphs: bool) -> str:
    """The outline as one ``aligned`` block, or as paragraphs, between which a page may break."""
    lines = list(_lines(outline))
    if paragraphs:
        body = "".join(rf"\hangindent=4em $\displaystyle {line}$\par" + "\n" for line in lines)
        return "\\begin{flushleft}\\setlength{\\parskip}{3pt}\n" + body + r"\end{flushleft}"
    return "\\begin{aligned}\n" + " \\\\\n".join(f"& {line}" for line in lines) + "\n\\end{aligned}"


def _lines(outline: Outline) -> Iterator[str]:
    """Each step, with its note and its verdict below it."""
    yield from _prose(": ".join(filter(None, [outline.title, outline.summary])), "", "textbf")
    yield from _remarks(outline.opening, "")
    for number, row in enumerate(outline.rows, 1):
        yield from _prose(row.heading, "", "textbf")
        yield from _remarks(row.case, "")
        label = rf"\text{{{number}.}}\quad " if outline.summary else ""
        yield from _formula((*row.left, *row.right), label)
        yield from _prose(row.note, _INDENT)
        yield from _prose(f"{row.status}: {row.reason}" + " (first break)" * row.breaks, _INDENT)
        yield from _remarks(row.remarks, _INDENT)
    yield from _remarks(outline.closing, "")


def _formula(parts: Formula, opening: str) -> list[str]:
    """The parts, as many to a line as fit."""
    lines = [opening] if parts else []
    for place, part in enumerate(parts):
        if place and _width(lines[-1] + part) > _FORMULA_WIDTH:
            # The empty group gives a sign the spacing that it has between two terms.
            lines.append(_INDENT + "{}")
        # After a label, an opening minus would be spaced as a difference.
        lines[-1] += " {-}" + part[1:] if not place and part[0] == "-" else " " + part
    return lines


def _width(latex: str) -> int:
    """About how many characters wide a formula is."""
    return len(re.sub(r"\\[A-Za-z]+ ?", "x", _UNSEEN.sub(" ", latex)).replace(" ", ""))


def _prose(prose: str, margin: str, command: str = "text") -> list[str]:
    width = _PROSE_WIDTH - 6 * (command == "textbf")
    return [margin + LATEX.words(line, command) for line in wrap(prose, width)]


def _remarks(remarks: Sequence[Remark], margin: str) -> Iterator[str]:
    for remark in remarks:
        for item in remark.items:
            if isinstance(item, str):
                yield from _prose(f"{remark.label}: {item}", margin)
            else:
                yield from _formula(item, margin + LATEX.words(f"{remark.label}: "))
