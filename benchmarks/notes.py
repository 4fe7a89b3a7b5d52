"""Measure ``derive check`` on folders of real notes.

    python benchmarks/notes.py FOLDER ... [--every N]

Each refutation is listed, so that it can be examined: only a reader can tell a slip from a false
alarm.
"""

from __future__ import annotations

import argparse
import statistics
import time
from pathlib import Path

from derive.notes import SUFFIXES, Report, check_notes


def timed(path: Path) -> tuple[Report, float]:
    start = time.process_time()
    return check_notes(path), time.process_time() - start


def corpus(folder: Path, every: int) -> list[str]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    runs = [timed(path) for path in paths[::every]]
    steps = [step for report, _ in runs for step in report.steps]
    count = {
        key: sum(report.formulas[key] for report, _ in runs)
        for key in ("display", "unread display", "inline")
    }
    claims = [step for step in steps if step.status != "definition"]
    decided = sum(step.status in ("proved", "tested", "refuted") for step in claims)
    seconds = [spent for report, spent in runs if report.formulas["display"] >= 10] or [0]
    refuted = [step for step in steps if step.status == "refuted"]
    print(
        f"| {folder.name} | {count['display']} | "
        f"{1 - count['unread display'] / max(count['display'], 1):.1%} | "
        f"{count['display'] + count['inline']} | {len(claims)} | "
        f"{decided / max(len(claims), 1):.1%} | "
        f"{len(refuted)} | {statistics.median(seconds):.1f} | {max(seconds):.1f} |",
        flush=True,
    )
    return [repr(step) for step in refuted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth file only")
    args = parser.parse_args()
    print(
        "| Notes | Display formulas | Read | Formulas that state something | Claims | Decided | "
        "Refuted | Median chapter, CPU s | Slowest |\n|---|---|---|---|---|---|---|---|---|"
    )
    refutations = [found for folder in args.folders for found in corpus(folder, args.every)]
    print("\nA chapter is a file with ten display formulas or more.\n", *refutations, sep="\n")


if __name__ == "__main__":
    main()
