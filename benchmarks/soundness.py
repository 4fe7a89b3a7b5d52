"""Hold what the kernel proves about random terms against the evaluator, for a long run.

Usage: python benchmarks/soundness.py [--first SEED] [--seconds CPU_SECONDS] [--families NAME...]
It prints each disagreement shrunk, and the seed of each hang or crash, and then exits with 1.
Ctrl-C ends a run early.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from multiprocessing import Pool
from pathlib import Path
from traceback import format_exception

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.soundness.terms import FAMILIES, family_of
from tests.soundness.trials import describe, shrunk, trials

COLUMNS = ("terms", "claims", "proved", "evaluated", "disagreements", "failures")
PATIENCE = 120  # Seconds for one term.


def run(seed: int) -> Counter:
    start, tally = time.process_time(), Counter(terms=1)
    for trial in trials(seed):
        tally["claims"] += 1
        if trial is not None:
            tally.update(proved=1, evaluated=trial.verdict.status == "tested" or trial.disagrees)
            if trial.disagrees:
                tally["disagreements"] += 1
                print(describe(shrunk(trial)), flush=True)
    return tally + Counter(seconds=time.process_time() - start)


def outcomes(seeds: Iterator[int]) -> Iterator[tuple[int, Counter]]:
    """Each seed's tally, from a process that is replaced if it hangs or crashes."""
    while True:
        with Pool(1) as pool:
            for seed in seeds:
                try:
                    yield seed, pool.apply_async(run, [seed]).get(PATIENCE)
                except Exception as failure:
                    print(f"seed {seed}: no answer", *format_exception(failure), flush=True)
                    yield seed, Counter(terms=1, failures=1, seconds=1)
                    break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, default=150, help="the CPU time to spend")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    options = parser.parse_args()
    tallies = {family: Counter() for family in options.families}
    seed = options.first
    with suppress(KeyboardInterrupt):
        for seed, tally in outcomes(s for s in count(options.first) if family_of(s) in tallies):
            tallies[family_of(seed)] += tally
            if sum(tally["seconds"] for tally in tallies.values()) > options.seconds:
                break
    tallies["all"] = total = sum(tallies.values(), Counter())
    print(f"Seeds {options.first} to {seed}.\n")
    print("| family |", " | ".join(COLUMNS), "|")
    print("|---" * (1 + len(COLUMNS)) + "|")
    for family, tally in tallies.items():
        print(f"| {family} |", " | ".join(f"{tally[column]:,}" for column in COLUMNS), "|")
    return int(total["disagreements"] + total["failures"] > 0)


if __name__ == "__main__":
    sys.exit(main())
