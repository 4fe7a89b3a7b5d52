"""``derive check``: the linter on the command line."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from derive.notes import check_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Find the wrong steps in Markdown, Jupyter and LaTeX notes. Exits with 0 if no step is "
        "refuted, 1 if one is, and 2 if a file cannot be used."
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, or a folder of notes")
    parser.add_argument("--all", action="store_true", help="show every step, and how it was read")
    parser.add_argument("--json", action="store_true", help="print every step as JSON")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write a report as one page")


def run(args: argparse.Namespace) -> int:
    report = check_notes(*args.paths, progress=True)
    if args.html:
        from derive.notes.page import page

        try:
            args.html.write_text(page(report), encoding="utf-8")
        except OSError as error:
            report.errors.append(f"{args.html}: {error.strerror}")
    for problem in report.errors:
        print(f"derive: {problem}", file=sys.stderr)
    if args.json:
        print(json.dumps(report.as_json(), indent=1))
    elif report.files:
        for step in report.steps if args.all else report.refuted:
            print(step)
        undecided = report.counts["unknown"] + report.counts["unread"]
        advice = " (--all shows each step, with the cause)" * bool(undecided and not args.all)
        print(report.summary + advice)
    return 2 if report.errors else int(bool(report.refuted))
