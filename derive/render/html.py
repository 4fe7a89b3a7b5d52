"""Results as HTML with MathML, which a browser shows with no script and no network."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files

from math_core import LatexToMathML

from derive.render.outline import Formula, Outline, Remark, Row
from derive.render.plain import MARKS


@cache
def style_sheet() -> str:
    """The CSS that lays out what ``write`` returns."""
    return files("derive.render").joinpath("derive.css").read_text(encoding="utf-8")


def typesetter() -> LatexToMathML:
    """A converter that keeps macros, labels and equation numbers from one formula to the next."""
    # A \widetilde that some browsers draw narrow is better than a page that cannot be built.
    return LatexToMathML(fancy_error=False, allow_unreliable_rendering=True, global_group=True)


def mathml(latex: str, *, block: bool = False, page: LatexToMathML | None = None) -> str:
    """Typeset LaTeX, alone or on a ``page``. Raises ``math_core.LatexError`` if it is not valid."""
    # As in MathJax, a new command may replace a built-in one, such as \R.
    latex = re.sub(r"\\newcommand\s*(\{\\\w+\})", r"\\providecommand\1{}\\renewcommand\1", latex)
    operator = r"\\DeclareMathOperator(\*?)\s*\{(\\\w+)\}\s*(\{[^{}]*\})"
    latex = re.sub(operator, r"\\def\2{\\operatorname\1\3}", latex)
    numbered = re.search(r"\\begin\{(equation|align|gather)\*?\}", latex)
    if block and r"\tag" in latex and not numbered:
        latex = rf"\begin{{equation}}{latex}\end{{equation}}"
    return (page or typesetter()).convert_with_global_state(latex, displaystyle=block)


def write(outline: Outline) -> str:
    """The outline as a list of steps that reflows on a narrow screen."""
    header = ""
    if outline.summary:
        title = _tag("strong", "title", escape(outline.title))
        header = _tag("div", "header", title + _badge(outline.status, outline.summary))
    runs: list[list[tuple[str, Row]]] = []
    for number, row in enumerate(outline.rows, 1):
        if row.left or not runs:
            runs.append([])
        runs[-1].append((str(number) if outline.summary else "", row))
    parts = header, _remarks(outline.opening), *map(_part, runs), _remarks(outline.closing)
    return f'<div class="derive">{"".join(parts)}</div>'


def for_notebook(html: str, plain: str) -> str:
    """What ``write`` returned, with its style, and text to take its place if that is removed.

    Jupyter strips the style and the MathML tags from a notebook that is not trusted yet, which
    would leave x2 of x². So only the style element just before it makes the HTML show.
    """
    shown = "style + .derive-rich { display: block !important; }"
    hidden = "style + .derive-rich + pre { display: none !important; }"
    # The last two classes keep MathJax from reading the dollar signs in a note.
    rich = (
        f'<div class="derive-rich mathjax_ignore tex2jax_ignore" style="display: none">{html}</div>'
    )
    return f"<style>{style_sheet()}{shown}{hidden}</style>{rich}<pre>{escape(plain)}</pre>"


def _tag(tag: str, kind: str, content: str) -> str:
    return f'<{tag} class="derive-{kind}">{content}</{tag}>' if content else ""


def _badge(status: str, words: str) -> str:
    return _tag("span", f"status derive-{status}", f"{MARKS[status]} {escape(words)}")


def _formula(parts: Formula) -> str:
    # Browsers do not break a line inside MathML, so each term is a formula of its own. The empty
    # group before a sign gives it the spacing that it has between two terms.
    led = (("{}" if place else "") + part for place, part in enumerate(parts) if part)
    return "<wbr>".join(mathml(r"\displaystyle " + part) for part in led)


def _remarks(remarks: Sequence[Remark]) -> str:
    lines = []
    for remark in remarks:
        items = (escape(i) if isinstance(i, str) else _formula(i) for i in remark.items)
        listed = "".join(_tag("span", "item", item) for item in items)
        label = _tag("span", "label", remark.label)
        lines.append(_tag("div", "remark", label + _tag("span", "items", listed)))
    return _tag("div", "remarks", "".join(lines))


def _part(steps: Sequence[tuple[str, Row]]) -> str:
    """A run of numbered steps, each of which continues the one before."""
    first = steps[0][1]
    opening = _tag("div", "heading", escape(first.heading)) + _remarks(first.case)
    return _tag("div", "part", opening + "".join(_step(*step) for step in steps))


def _step(number: str, row: Row) -> str:
    # A line breaks before the relation, if it must break at all.
    right = _tag("span", "side", _formula(("", *row.right)))
    claim = _tag("div", "claim", _formula(row.left) + right)
    broken = _tag("strong", "break", "(first break)" * row.breaks)
    verdict = f"{_badge(row.status, row.status)} {escape(row.reason)} {broken}"
    why = _tag("div", "why", _tag("div", "note", escape(row.note)) + _tag("div", "reason", verdict))
    line = _tag("div", "line", claim + why + _remarks(row.remarks))
    return _tag(
        "div", "step" + " derive-broken" * row.breaks, _tag("span", "number", number) + line
    )
