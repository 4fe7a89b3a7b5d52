"""Hold what the kernel proves about random terms against the evaluator, for a long run.

Usage: python benchmarks/soundness.py [--first SEED] [--seconds CPU_SECONDS]
It exits with 1, and prints each disagreement shrunk, if it finds any. Ctrl-C ends a run early.
"""

import argparse
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.soundness.terms import FAMILIES
from tests.soundness.trials import describe, shrunk, trials

COLUMNS = ("terms", "claims", "proved", "evaluated", "disagreements")


def run(seed: int, tally: Counter) -> None:
    tally["terms"] += 1
    for trial in trials(seed):
        tally["claims"] += 1
        if trial is not None:
            tally.update(proved=1, evaluated=trial.verdict.status == "tested" or trial.disagrees)
            if trial.disagrees:
                tally["disagreements"] += 1
                print(describe(shrunk(trial)), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, default=150, help="the CPU time to spend")
    options = parser.parse_args()
    tallies = {family: Counter() for family in FAMILIES}
    seed = options.first
    with suppress(KeyboardInterrupt):
        while time.process_time() < options.seconds:
            run(seed, tallies[FAMILIES[seed % len(FAMILIES)]])
            seed += 1
    tallies["all"] = total = sum(tallies.values(), Counter())
    print(f"Seeds {options.first} to {seed - 1}.\n")
    print("| family |", " | ".join(COLUMNS), "|")
    print("|---" * (1 + len(COLUMNS)) + "|")
    for family, tally in tallies.items():
        print(f"| {family} |", " | ".join(f"{tally[column]:,}" for column in COLUMNS), "|")
    return int(total["disagreements"] > 0)


if __name__ == "__main__":
    sys.exit(main())
