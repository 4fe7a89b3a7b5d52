"""Where the extension meets Markdown: fenced blocks, prose maths and the page's style."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape
from typing import Any

from markdown import Extension, Markdown
from markdown.inlinepatterns import InlineProcessor
from markdown.postprocessors import Postprocessor
from markdown.preprocessors import Preprocessor
from math_core import LatexError

from derive.render.html import mathml, typesetter
from derive.site.blocks import BlockError, new_namespace, publish
from derive.site.place import page_error
from derive.site.style import style_for

# The margin is that of an enclosing list, admonition or quotation.
_FENCE = re.compile(r"(?P<margin>[ >]*)(?P<fence>`{3,}(?=[^`]*$)|~{3,})(?P<info>.*)")
_DISPLAY = re.compile(r"(?P<margin>[ >]*)\$\$")
# As in Pandoc, "$5 and $10" is not maths: no space may lie just inside the signs, no digit after.
_INLINE = r"(?<![\\$])(\$\$?)(?![\s$])((?:\\.|[^\\$\x02])+?)(?<!\s)\1(?![\d$])"


class _Blocks(Preprocessor):
    """Replaces ``derive`` blocks and displayed maths, and passes other code blocks by."""

    def __init__(self, md: Markdown, *, maths: bool) -> None:
        super().__init__(md)
        self.maths = maths
        self.lines: list[str] = []
        self.page = typesetter()

    def run(self, lines: list[str]) -> list[str]:
        self.lines, self.page = lines, typesetter()
        return list(self._rewritten())

    def _rewritten(self) -> Iterator[str]:
        start, namespace = 0, new_namespace()
        while start < len(self.lines):
            end = start
            if fence := _FENCE.match(self.lines[start]):
                end = self._closing(start, fence)
                if fence["info"].split()[:1] == ["derive"]:
                    yield from self._block(start, end, fence, namespace)
                else:
                    yield from self.lines[start : end + 1]
            elif self.maths and (display := self._display(start)):
                end, written = display
                yield from written
            else:
                yield self.lines[start]
            start = end + 1

    def _closing(self, start: int, opening: re.Match[str]) -> int:
        for index in range(start + 1, len(self.lines)):
            found = _FENCE.match(self.lines[index])
            if found and found["fence"].startswith(opening["fence"]) and not found["info"].strip():
                return index
        return start

    def _block(
        self, start: int, end: int, opening: re.Match[str], namespace: dict[str, Any]
    ) -> Iterator[str]:
        if end == start:
            raise page_error(self.md, self.lines, start, "this derive block is never closed")
        margin, fence, flags = opening["margin"], opening["fence"], opening["info"].split()[1:]
        body = self.lines[start + 1 : end]
        code = "\n".join(re.sub(f"^[ >]{{,{len(margin)}}}", "", line) for line in body)
        try:
            html = publish(code, flags, namespace)
        except BlockError as error:
            raise page_error(self.md, self.lines, start + error.line, str(error)) from error
        if "source" in flags:
            yield from self._listing(code, margin, fence)
        yield from self._stashed(f'<div class="derive-output">{html}</div>' * bool(html), margin)

    def _listing(self, code: str, margin: str, fence: str) -> list[str]:
        """The code as the site shows a fence. Plain Markdown would not see one in a margin."""
        fences = self.md.preprocessors
        if "fenced_code_block" in fences:
            shown = fences["fenced_code_block"].run([f"{fence}python", *code.split("\n"), fence])
            return [margin + line for line in ("", *shown)]
        return self._stashed(f"<pre><code>{escape(code)}</code></pre>", margin)

    def _display(self, start: int) -> tuple[int, list[str]] | None:
        """The last line and the replacement of a formula that has its lines to itself."""
        opening = _DISPLAY.match(self.lines[start])
        if not opening:
            return None
        latex = ""
        for end in range(start, len(self.lines)):
            line = self.lines[end][len(opening["margin"]) :]
            latex += line + "\n"
            if latex.count("$$") > 1 or not line.strip():
                break
        _, formula, *rest = latex.split("$$")
        if len(rest) != 1 or rest[0].strip():
            return None
        html = f'<div class="derive-display">{self.typeset(formula, start, block=True)}</div>'
        return end, self._stashed(html, opening["margin"])

    def _stashed(self, html: str, margin: str) -> list[str]:
        blank = margin.rstrip()
        return [blank, margin + self.md.htmlStash.store(html), blank] if html else []

    def typeset(self, latex: str, index: int | None = None, *, block: bool = False) -> str:
        """MathML for prose maths that begins on line ``index``, or wherever it is first found."""
        try:
            return mathml(latex, block=block, page=self.page)
        except LatexError as error:
            opening = "$" + latex.split("\n")[0]
            found = (number for number, line in enumerate(self.lines) if opening in line)
            problem = f"cannot typeset ${latex.strip()}$: {error}"
            raise page_error(self.md, self.lines, index or next(found, 0), problem) from None


class _InlineMaths(InlineProcessor):
    def __init__(self, blocks: _Blocks) -> None:
        # After $…$, punctuation is taken too, so that it never starts a line.
        super().__init__(_INLINE + r"((?<!\$\$)[,.;:])?", blocks.md)
        self.blocks = blocks

    def handleMatch(self, m: re.Match[str], data: str) -> tuple[str, int, int]:
        block = m[1] == "$$"
        kind = "display" if block else "inline"
        inside = self.blocks.typeset(m[2], block=block) + (m[3] or "")
        html = f'<span class="derive-{kind}">{inside}</span>'
        return self.md.htmlStash.store(html), m.start(), m.end()


class _Style(Postprocessor):
    def run(self, text: str) -> str:
        # Headings pass through here too, for the table of contents; they have no block in them.
        whole = re.search(r"</(p|div|h[1-6]|li|table)>", text)
        return text + style_for(text) if whole and 'class="derive-' in text else text


class DeriveExtension(Extension):
    """Runs ``derive`` blocks and typesets maths.

    Args:
        maths: Whether to typeset ``$…$`` and ``$$…$$``. Turn it off if the site does so already.
    """

    def __init__(self, **options: Any) -> None:
        self.config = {"maths": [True, "Typeset $…$ and $$…$$ in the prose"]}
        super().__init__(**options)

    def extendMarkdown(self, md: Markdown) -> None:
        blocks = _Blocks(md, maths=self.getConfig("maths"))
        # After white space is normalised (30), and before fenced code is set aside (25).
        md.preprocessors.register(blocks, "derive", 27)
        if blocks.maths:
            md.ESCAPED_CHARS.append("$")
            # After code spans (190), and before backslashes are read as escapes (180).
            md.inlinePatterns.register(_InlineMaths(blocks), "derive", 185)
        md.postprocessors.register(_Style(md), "derive", 1)
