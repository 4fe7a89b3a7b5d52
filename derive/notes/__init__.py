"""Check the mathematics in Markdown, notebooks and .tex, as people already write it.

The text passes through ``syntax``, ``meaning`` and ``judging`` in turn, and reader.py drives them.
They load on first use, so that the command starts quickly.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from derive.notes.finding import Finding, Report
from derive.notes.limits import UnusableInput

__all__ = ["Finding", "Report", "check_latex", "check_notes"]

SUFFIXES = (".md", ".markdown", ".qmd", ".rmd", ".ipynb", ".tex")
_NOT_NOTES = ("node_modules", "site-packages")


def check_latex(text: str) -> Report:
    """Check one LaTeX formula, or a passage of Markdown with several.

    Args:
        text: A formula such as ``r"(a + b)^2 = a^2 + b^2"``, or prose with delimited formulas.

    Returns:
        A finding for each step. The report is truthy if no step is refuted.
    """
    from derive.notes.reader import read
    from derive.notes.syntax.document import read_text
    from derive.notes.syntax.macros import Macros

    if not isinstance(text, str):
        raise TypeError(f"check_latex takes a string, not {type(text).__name__}")
    report = Report(files=1)
    read("<text>", read_text(text), report, Macros())
    return report


def check_notes(*paths: str | os.PathLike[str], progress: bool = False) -> Report:
    """Check files, and the Markdown, notebook and .tex files under folders.

    Args:
        paths: Files or folders. A file with another suffix is read as Markdown. The .tex files
            share their macros.
        progress: Show a progress bar, if standard error is a terminal.

    Returns:
        A finding for each step. A file that cannot be used is listed in ``errors``, and does not
        stop the others.
    """
    from tqdm import tqdm

    from derive.notes.reader import read
    from derive.notes.syntax.document import read_file
    from derive.notes.syntax.macros import Macros, agreed

    report, files = Report(), []
    for path in map(Path, paths):
        found = list(_notes_under(path)) if path.is_dir() else [path]
        if not found:
            report.errors.append(f"{path}: the folder holds no {', '.join(SUFFIXES)} file")
        files += found
    # The files of a LaTeX project share one preamble.
    project = {path for path in files if path.suffix.lower() == ".tex"}
    shared = agreed(_sources(project)) if len(project) > 1 else {}
    for path in tqdm(
        dict.fromkeys(files), unit="file", leave=False, delay=1, disable=None if progress else True
    ):
        try:
            read(str(path), read_file(path), report, Macros(shared if path in project else {}))
            report.files += 1
        except UnusableInput as error:
            report.errors.append(str(error))
    return report


def _sources(files: Iterable[Path]) -> Iterator[str]:
    from derive.notes.syntax.document import read_file

    for path in files:
        with suppress(UnusableInput):  # it is reported when the file is checked
            yield from (formula.source for formula in read_file(path))


def _notes_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_NOTES)
        yield from (Path(parent, name) for name in sorted(names) if name.lower().endswith(SUFFIXES))
