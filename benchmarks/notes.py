"""Measure ``derive check`` on folders of real notes, and how its time grows with their length.

    python benchmarks/notes.py [FOLDER ...] [--every N]

Each refutation is listed, so that it can be examined: only a reader can tell a slip from a false
alarm. With no folder, the growth is measured instead.
"""

from __future__ import annotations

import argparse
import statistics
import time
from pathlib import Path

from sympy.core.cache import clear_cache

from derive.notes import Report, check_latex, check_notes

# Each copy has numbers of its own, so that no cache can answer for it.
SECTION = r"""
## Model {n}

Let $X \in \mathbb{{R}}^{{m \times d}}$, $y \in \mathbb{{R}}^m$ and $w \in \mathbb{{R}}^d$.
The loss is
$$L(w) = \|Xw - y\|^2 + {n} \|w\|^2,$$
and so
$$\nabla_w L = 2X^\top (Xw - y) + 2 \cdot {n} w = 2 (X^\top X + {n} I) w - 2 X^\top y.$$
With $s(z) = 1 / (1 + e^{{-{n} z}})$ we have $s'(z) = {n} s(z) (1 - s(z))$.
"""


def timed(run, *arguments) -> tuple[Report, float]:
    start = time.process_time()
    return run(*arguments), time.process_time() - start


def corpus(folder: Path, every: int) -> list[str]:
    runs = [timed(check_notes, path) for path in sorted(folder.rglob("*.md"))[::every]]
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


def growth() -> None:
    print("| Sections | Steps | CPU seconds | Per section |\n|---|---|---|---|")
    check_latex(SECTION.format(n=1))
    first = 2
    for sections in (10, 100):
        text = "".join(SECTION.format(n=n) for n in range(first, first + sections))
        first += sections
        clear_cache()
        report, spent = timed(check_latex, text)
        print(f"| {sections} | {len(report.steps)} | {spent:.1f} | {spent / sections:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth file only")
    args = parser.parse_args()
    if not args.folders:
        return growth()
    print(
        "| Notes | Display formulas | Read | Formulas that state something | Claims | Decided | "
        "Refuted | Median chapter, CPU s | Slowest |\n|---|---|---|---|---|---|---|---|---|"
    )
    refutations = [found for folder in args.folders for found in corpus(folder, args.every)]
    print("\nA chapter is a file with ten display formulas or more.\n", *refutations, sep="\n")


if __name__ == "__main__":
    main()
