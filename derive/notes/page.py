"""The findings as one HTML page, which needs no script, no network and no other file."""

from __future__ import annotations

import re
from html import escape
from itertools import groupby

from math_core import LatexError

from derive.notes.finding import Finding, Report
from derive.notes.limits import MAX_NESTING, MAX_TOKENS
from derive.render.html import mathml, style_sheet

_STYLE = """
.derive-note .derive-formula { overflow: auto hidden; padding: .5em 0; }
.derive-note .derive-formula math { width: max-content; }
.derive-note pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
.derive-note .derive-finding { padding: .4em; border-top: 1px solid var(--derive-rule); }
.derive-note .derive-items { overflow-wrap: anywhere; display: block; }
.derive-note .derive-label { flex-basis: 5.4em; }
.derive-note .derive-definition, .derive-note .derive-unread { color: var(--derive-quiet); }
"""
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Checked notes</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 60em; margin: 1em auto; padding: 0 1em; }}
h2, summary {{ overflow-wrap: anywhere; }}
summary {{ cursor: pointer; margin: .4em 0; }}
</style>
<h1>Checked notes</h1>
{body}
</html>
"""
_NUMBERING = re.compile(r"\\(?:label|tag\*?)\{[^{}]*\}|\\(?:nonumber|notag)\b")
_LINES = re.compile(r"\\(begin|end)\{(?:split|align|eqnarray|gather|multline|equation)\*?\}")


def page(report: Report) -> str:
    """A whole page: the summary, the refuted steps, and then every step file by file."""
    problems = "".join(f"<li>{escape(error)}</li>" for error in report.errors)
    parts = [
        _opening(report),
        problems and f"<h2>Files that could not be used</h2><ul>{problems}</ul>",
    ]
    if report.refuted:
        parts += ["<h2>Refuted steps</h2>", _formulas(report.refuted)]
    parts.append("<h2>Every step</h2>")
    for file, steps in groupby(report.steps, key=lambda step: step.file):
        opened = " open" * (report.files == 1)
        parts.append(
            f"<details{opened}><summary>{escape(file)}</summary>{_formulas([*steps])}</details>"
        )
    return _PAGE.format(body="\n".join(parts))


def fragment(report: Report) -> str:
    """The findings for a notebook's output."""
    return _opening(report) + _formulas(report.steps)


def _opening(report: Report) -> str:
    summary = escape(report.summary).replace("\n", "<br>")
    return f"<style>{style_sheet()}{_STYLE}</style><p>{summary}</p>"


def _formulas(steps: list[Finding]) -> str:
    return "\n".join(
        f'<div class="derive derive-note"><div class="derive-formula">{_typeset(source)}</div>'
        f"{''.join(map(_finding, found))}</div>"
        for source, found in groupby(steps, key=lambda step: step.formula)
    )


def _typeset(source: str) -> str:
    """The formula as its author sees it or, where the typesetter cannot tell, as it was typed."""
    latex = _LINES.sub(r"\\\1{aligned}", _NUMBERING.sub("", source))
    depth = deepest = 0
    for bracket in re.findall(r"[{}]|\\(?:left|right|begin|end)\b", latex):
        depth += 1 if bracket in ("{", r"\left", r"\begin") else -1
        deepest = max(deepest, depth)
    try:
        if len(latex) < MAX_TOKENS and deepest <= MAX_NESTING:
            return mathml(latex, block=True)
    except LatexError:
        pass
    return f"<pre>{escape(source[:MAX_TOKENS])}</pre>"


def _finding(step: Finding) -> str:
    rows = "".join(
        f'<div class="derive-remark"><span class="derive-label">{label}</span>'
        f'<span class="derive-items">{escape(said)}</span></div>'
        for label, said in step.details
    )
    broken = " derive-broken" * (step.status == "refuted")
    return (
        f'<div class="derive-finding{broken}">'
        f'<span class="derive-status derive-{step.status}">{step.status}</span> '
        f'<span class="derive-reason">{escape(step.place)}: {escape(step.reason)}</span>'
        f'<div class="derive-remarks">{rows}</div></div>'
    )
