"""Errors that name the page and the line at fault."""

from __future__ import annotations

from collections.abc import Sequence

from markdown import Markdown
from mkdocs.exceptions import PluginError


class PageError(PluginError):
    """A page cannot be published. MkDocs reports this kind of error without a traceback."""


def page_error(md: Markdown, lines: Sequence[str], index: int, problem: str) -> PageError:
    """The error for ``lines[index]``, placed in the file that the author edits."""
    # Markdown is never told which page it converts, but MkDocs tells its own link processor.
    page = getattr(md.treeprocessors["relpath"], "file", None) if _in_mkdocs(md) else None
    if page is None:
        return PageError(f"line {index + 1}: {problem}")
    # Front matter has been cut from the lines, so find this one again, counting from the end.
    wanted = lines[index].split()
    later = sum(line.split() == wanted for line in lines[index + 1 :])
    source = page.content_string.split("\n")
    matches = [number for number, line in enumerate(source, 1) if line.split() == wanted]
    number = matches[-1 - later] if later < len(matches) else index + 1
    return PageError(f"{page.src_uri}:{number}: {problem}")


def _in_mkdocs(md: Markdown) -> bool:
    return "relpath" in md.treeprocessors
