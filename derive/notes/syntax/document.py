"""Find the formulas of a Markdown file, a notebook or a .tex file, with the prose around each."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from derive.notes.limits import MAX_FILE_BYTES, MAX_TEXT, UnusableInput

_ENVIRONMENTS = "equation|align|aligned|alignat|flalign|gather|multline|eqnarray|displaymath|split"
_OPENING = (
    r"(?P<math>\$\$|\$|\\{1,2}[(\[]|\\begin\{(?:" + _ENVIRONMENTS + r")\*?\})"
    r"|(?P<macro>\\(?:(?:re)?newcommand|providecommand|DeclareMathOperator|def)\b)|\\."
)
_IN_MARKDOWN = re.compile(r"(?P<skip>`+|<!--|<(?:pre|code|script|style)\b)|" + _OPENING)
_IN_TEX = re.compile(
    r"(?P<skip>%|\\verb\*?[^a-zA-Z]|\\iffalse|\\begin\{(?:verbatim|lstlisting|minted|comment)\})"
    r"|(?P<heading>\\(?:chapter|(?:sub)*section)\b)|" + _OPENING
)
_TEX_LINE_BREAK = re.compile(r"\\\\[(\[]")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_SILENCE = re.compile(r"(?:<!--|%)\s*derive:\s*ignore\b")
_LOOSE_LATEX = re.compile(
    r"\\(?:frac|sum|prod|int|partial|nabla|sqrt|theta|approx|mathbf)(?![a-z])"
)
_OPTION = re.compile(r"^\s*:\w+:.*")  # of a MyST directive
# MyST puts boxes of prose in fences, as it does code.
_PROSE = re.compile(r"\{(?:prf:\w+|admonition|note|tip|hint|important|warning|exercise|solution)\}")
_MAX_BOXES = 3  # one within another
_MATHS_SIGN = re.compile(r"[\\^_=<>]")


@dataclass
class Formula:
    """One piece of delimited LaTeX.

    Attributes:
        before: The prose since the previous formula or heading.
        after: The prose up to the next one.
        section: A number that changes at each heading.
        lines_above: How many lines the earlier cells of a notebook have.
        problem: Why the formula cannot be read, if that is already known.
    """

    source: str
    line: int
    display: bool
    before: str = ""
    after: str = ""
    section: int = 0
    cell: int | None = None
    lines_above: int = 0
    problem: str = ""
    silenced: set[int] = field(default_factory=set)


def read_file(path: Path) -> list[Formula]:
    """The formulas of a file, in order."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnusableInput(f"{path}: the file is over the limit of {MAX_FILE_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnusableInput(f"{path}: not UTF-8 (byte {error.start}); save it as UTF-8") from None
    except OSError as error:
        raise UnusableInput(f"{path}: {error.strerror}") from None
    if "\0" in text:
        raise UnusableInput(f"{path}: not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    kind = path.suffix.lower()
    cells = _markdown_cells(text, path) if kind == ".ipynb" else {None: text}
    if sum(map(len, cells.values())) > MAX_TEXT:
        raise UnusableInput(f"{path}: the text is over the limit of {MAX_TEXT:,} characters")
    formulas: list[Formula] = []
    section = lines = 0
    for cell, source in cells.items():
        scanner = _Scanner(source, tex=kind == ".tex", section=section)
        formulas += [replace(found, cell=cell, lines_above=lines) for found in scanner.formulas()]
        section, lines = scanner.section, lines + source.count("\n") + 2
    loose = [formula.line for formula in formulas if formula.problem == UNDELIMITED]
    if loose and len(loose) == len(formulas):
        raise UnusableInput(
            f"{path}:{loose[0]}: no formula was found, but the file seems to hold undelimited "
            f"LaTeX (on {len(loose)} of its lines); put each formula between $…$ or $$…$$"
        )
    return formulas


def read_text(text: str) -> list[Formula]:
    """The formulas of a Markdown string. One without delimiters is a single formula."""
    if len(text) > MAX_TEXT:
        raise UnusableInput(f"the text is over the limit of {MAX_TEXT:,} characters")
    text = re.sub(r"\r\n?", "\n", text)
    delimited = re.search(r"(?<!\\)(?:\$|\\[(\[])", re.sub(r"\\text\w*\{[^{}]*\}", "", text))
    return _Scanner(text if delimited else f"$${text}$$").formulas()


UNDELIMITED = "this seems to be undelimited LaTeX: put it between $…$ or $$…$$"


def _markdown_cells(text: str, path: Path) -> dict[int | None, str]:
    try:
        cells = enumerate(json.loads(text)["cells"], 1)
        found = {n: "".join(cell["source"]) for n, cell in cells if cell["cell_type"] == "markdown"}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UnusableInput(f"{path}: not a Jupyter notebook ({error!r})") from None
    return {number: source.replace("\r\n", "\n") for number, source in found.items()}


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).disable("inline")
    parser.use(front_matter_plugin).use(admon_plugin).use(amsmath_plugin)
    return parser.use(dollarmath_plugin, allow_blank_lines=False)


def _without_code(text: str, depth: int = 0) -> tuple[str, list[int]]:
    """Markdown with its code and quote marks blanked, and the lines of its headings."""
    lines, headings = text.split("\n"), []
    for token in _markdown().parse(text):
        first, last = token.map or (0, 0)
        if token.type == "heading_open" and token.markup.startswith("#"):
            headings.append(first + 1)
        elif token.type == "blockquote_open" and lines[first - 1].count("$$") != 1:
            lines[first:last] = [re.sub(r"^\s*>", "", line) for line in lines[first:last]]
        elif token.type == "fence" and token.info.strip() in ("math", "{math}"):
            lines[first:last] = [_OPTION.sub("", line) for line in lines[first:last]]
            lines[first] = lines[last - 1] = "$$"
        elif token.type == "fence" and _PROSE.match(token.info.strip()) and depth < _MAX_BOXES:
            inner, _ = _without_code("\n".join(lines[first + 1 : last - 1]), depth + 1)
            lines[first:last] = ["", *inner.split("\n"), ""][: last - first]
        elif token.type in ("fence", "code_block", "front_matter"):
            indented_maths = re.match(r"\s*(\$\$|\\\[|\\begin|\\end|&)", token.content)
            if token.type != "code_block" or not indented_maths:
                lines[first:last] = [""] * (last - first)
    return "\n".join(lines), headings


def _within_line(formula: Formula) -> bool:
    beside = formula.before.rpartition("\n")[2], formula.after.partition("\n")[0]
    return "\n" not in formula.source and all(text.strip() for text in beside)


class _Scanner:
    """One pass over a text, from delimiter to delimiter."""

    def __init__(self, text: str, *, tex: bool = False, section: int = 0) -> None:
        self.text, self.headings = (text, []) if tex else _without_code(text)
        self.tex, self.section = tex, section
        self.breaks = [match.start() for match in re.finditer("\n", self.text)]
        self.paragraph_ends = [match.start() for match in _BLANK_LINE.finditer(self.text)]
        self.paragraph_ends.append(len(self.text))
        self.absent: set[str] = set()
        self.single_dollars = False

    def formulas(self) -> list[Formula]:
        found: list[Formula] = []
        prose, first_section = "", self.section
        for start, piece in self._pieces():
            if isinstance(piece, str):
                prose += piece
                found += self._undelimited(start, piece)
                continue
            piece.before = prose
            if found:
                found[-1].after = prose
            found.append(piece)
            prose = ""
        if found:
            found[-1].after = prose
        # Where no single $ marks inline maths, as in kramdown, $$ within a line does.
        for formula in found:
            if not self.single_dollars and _within_line(formula):
                formula.display = False
            formula.section = first_section + bisect_left(self.headings, formula.line + 1)
        self.section += len(self.headings)
        self._silence(found)
        return found

    def _line(self, offset: int) -> int:
        return bisect_left(self.breaks, offset) + 1

    def _find(self, closer: str, start: int) -> int:
        """The next unescaped ``closer``, or -1. A failed search is never repeated."""
        at = -1 if closer in self.absent else self.text.find(closer, start)
        while at > 0 and closer == "$" and self.text[at - 1] == "\\":
            at = self.text.find(closer, at + 1)
        if at < 0:
            self.absent.add(closer)
        return at

    def _paragraph_end(self, offset: int) -> int:
        return self.paragraph_ends[bisect_left(self.paragraph_ends, offset)]

    def _pieces(self) -> Iterator[tuple[int, str | Formula]]:
        """The prose and the formulas, each with its offset."""
        pattern, done, at = _IN_TEX if self.tex else _IN_MARKDOWN, 0, 0
        while match := pattern.search(self.text, at):
            at, formula, end = match.end(), None, -1
            if match.lastgroup == "heading":
                self.headings.append(self._line(at))
            elif match.lastgroup == "skip":
                end = self._skipped(match)
            elif match.lastgroup == "macro":
                end = self._macro_end(at)
                formula = Formula(self.text[match.start() : end], self._line(at), display=False)
            elif match.lastgroup == "math" and not (self.tex and _TEX_LINE_BREAK.match(match[0])):
                formula, end = self._delimited(match)
            if end >= 0:
                yield done, self.text[done : match.start()]
                if formula:
                    yield match.start(), formula
                done = at = end
        yield done, self.text[done:]

    def _skipped(self, match: re.Match[str]) -> int:
        """The end of a comment or of code, or -1 if it has none."""
        opener = match[0]
        closer = {"%": "\n", "<!--": "-->", r"\iffalse": r"\fi"}.get(opener)
        if closer is None and opener.startswith(r"\verb"):
            closer = opener[-1]
        closer = closer or opener.replace("<", "</").replace(r"\begin", r"\end")
        end = self._find(closer, match.end())
        if end < 0:
            return len(self.text) if opener == "%" else -1
        unclosed = opener[0] == "`" and end > self._paragraph_end(match.end())
        return -1 if unclosed else end + len(closer)

    def _macro_end(self, start: int) -> int:
        """The end of the first line on which the braces of a definition balance."""
        depth = 0
        for match in re.compile(r"\\.|[{}\n]").finditer(self.text, start):
            depth += {"{": 1, "}": -1}.get(match[0], 0)
            if match[0] == "\n" and depth <= 0:
                return match.start()
        return len(self.text)

    def _delimited(self, match: re.Match[str]) -> tuple[Formula | None, int]:
        opener, start = match[0], match.end()
        closer = opener.replace("(", ")").replace("[", "]").replace(r"\begin", r"\end")
        display = not opener.endswith("(") and opener != "$"
        end = self._find(closer, start)
        if end < 0 or (not display and end > self._paragraph_end(start)):
            if opener == "$" or opener[-1] in "([":
                return None, -1
            return Formula(opener, self._line(start), True, problem=f"{opener} never closes"), start
        source, finish = self.text[start:end], end + len(closer)
        if opener.startswith(r"\begin"):
            source = opener + source + closer
        elif opener == "$" and not self.tex and self._is_price(source, finish):
            return None, -1
        elif opener.endswith("[") and not self.tex and not _MATHS_SIGN.search(source):
            return None, finish  # Markdown's escaped square brackets
        elif opener.startswith("\\\\"):
            source = re.sub(r"\\\\(?=[\\{}|])\\?", lambda m: m[0][1:], source)
        self.single_dollars |= opener == "$"
        return Formula(source.strip("`"), self._line(start), display), finish

    def _is_price(self, between: str, finish: int) -> bool:
        """Whether two dollar signs are those of "$5 and $10", or of "5$ and 10$"."""
        if _MATHS_SIGN.search(between) and not re.match(r"[\d.,]+\s+[a-z]{2}", between):
            return False
        second = self.text[finish : finish + 1].isdigit() or between[-1:].isspace()
        return (between[:1].isdigit() and second) or bool(re.search(r"\b[a-z]{3,}[,.]?\s", between))

    def _undelimited(self, start: int, prose: str) -> list[Formula]:
        lines = enumerate(prose.split("\n"), self._line(start))
        return [
            Formula(line.strip(), number, display=False, problem=UNDELIMITED)
            for number, line in lines
            if _LOOSE_LATEX.search(line)
        ]

    def _silence(self, formulas: list[Formula]) -> None:
        """A comment silences its own line or, if it stands alone, what comes next."""
        ends = [formula.line + formula.source.count("\n") for formula in formulas]
        for match in _SILENCE.finditer(self.text):
            line = self._line(match.start())
            alone = not self.text[
                self.text.rfind("\n", 0, match.start()) + 1 : match.start()
            ].strip()
            for index in range(bisect_left(ends, line), len(formulas)):
                formula = formulas[index]
                if formula.line <= line:
                    formula.silenced.add(line + alone)
                    continue
                if alone and (index == 0 or ends[index - 1] < line):
                    formula.silenced.update(range(formula.line, ends[index] + 1))
                break
