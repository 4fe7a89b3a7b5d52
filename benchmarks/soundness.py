"""Hold what the prover proves against the evaluator, for a long run.

Usage: python benchmarks/soundness.py [MODE] [--first SEED] [--seconds CPU] [--families NAME...]
claims      prints each disagreement shrunk, and the seed of each hang or crash, and exits with 1.
faults      plants each fault in turn, and reports how many seeds it takes to find it.
hypotheses  drops each hypothesis of each theorem that the run reaches, and reports which show.
Ctrl-C ends a run of claims early.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from multiprocessing import Pool
from pathlib import Path
from traceback import format_exception

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.soundness import faults
from tests.soundness.families import FAMILIES
from tests.soundness.trials import shrunk, trials

COLUMNS = ("seeds", "claims", "proved", "evaluated", "replayed", "disagreements", "failures")
PATIENCE = 120  # Seconds for one seed.
Turns = Iterator[tuple[str, int]]


def run(family: str, seed: int) -> Counter:
    start, tally = time.process_time(), Counter(seeds=1)
    for trial in trials(family, seed):
        tally.update(claims=1, proved=trial.proved, evaluated=trial.evaluated)
        tally.update(replayed=trial.replayed, disagreements=bool(trial.failure))
        if trial.failure:
            print(f"{family}, seed {seed}: {shrunk(trial)}", flush=True)
    return tally + Counter(seconds=time.process_time() - start)


def outcomes(turns: Turns) -> Iterator[tuple[str, int, Counter]]:
    """Each seed's tally, from a process that is replaced if it hangs or crashes."""
    while True:
        with Pool(1) as pool:
            for family, seed in turns:
                try:
                    yield family, seed, pool.apply_async(run, [family, seed]).get(PATIENCE)
                except Exception as failure:
                    print(f"{family}, seed {seed}:", *format_exception(failure), flush=True)
                    yield family, seed, Counter(seeds=1, failures=1, seconds=1)
                    break


def turns(options: argparse.Namespace) -> Turns:
    return ((family, seed) for seed in count(options.first) for family in options.families)


def for_seconds(seconds: float, items: Iterator) -> Iterator:
    end = time.process_time() + seconds
    return takewhile(lambda _: time.process_time() < end, items)


def print_table(columns: tuple[str, ...], rows: list[tuple]) -> None:
    for row in (columns, ["---"] * len(columns), *rows):
        print("|", " | ".join(f"{x:,}" if isinstance(x, int) else x for x in row), "|")


def claims(options: argparse.Namespace) -> bool:
    tallies = {family: Counter() for family in options.families}
    seed = options.first
    with suppress(KeyboardInterrupt):
        for family, seed, tally in outcomes(turns(options)):  # noqa: B007
            tallies[family] += tally
            if sum(tally["seconds"] for tally in tallies.values()) > options.seconds:
                break
    tallies["all"] = total = sum(tallies.values(), Counter())
    print(f"Seeds {options.first} to {seed}.\n")
    rows = [(name, *(tally[column] for column in COLUMNS)) for name, tally in tallies.items()]
    print_table(("family", *COLUMNS), rows)
    return total["disagreements"] + total["failures"] == 0


def planted_faults(options: argparse.Namespace) -> bool:
    chosen = {name: f for name, f in faults.FAULTS.items() if f.family in options.families}
    rows = []
    for name, fault in chosen.items():
        seeds = for_seconds(options.seconds / len(chosen), count(options.first))
        found = faults.first_exposure(fault, seeds)
        rows.append((name, fault.family, found[0] - options.first + 1 if found else "not found"))
    print_table(("fault", "family", "seeds needed"), rows)
    return all(isinstance(needed, int) for *_, needed in rows)


def dropped_hypotheses(options: argparse.Namespace) -> bool:
    """A tactic may check a hypothesis for itself, and then no claim shows that it is missing."""
    users = defaultdict(list)
    for family, seed in for_seconds(options.seconds / 3, turns(options)):
        for trial, cited in faults.citing(family, seed):
            # The false claims are among those that were not proved.
            for name in () if trial.proved else cited:
                users[name].append(trial.case)
    table = faults.table()
    places = [(name, k) for name in sorted(users) for k in range(len(table[name].stated[0]))]
    rows = []
    for name, place in places:
        cases = for_seconds(2 * options.seconds / 3 / len(places), iter(users[name]))
        if found := faults.exposure(faults.without_hypothesis(name, place), cases):
            rows.append((name, place, str(found.case)))
    print_table(("theorem", "hypothesis", "a false claim that is then proved"), rows)
    print(f"\nFound {len(rows)} of {len(places)}, in {len(users)} of {len(table)} theorems.")
    return bool(rows)


MODES = {"claims": claims, "faults": planted_faults, "hypotheses": dropped_hypotheses}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mode", nargs="?", choices=MODES, default="claims")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, default=150, help="the CPU time to spend")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    options = parser.parse_args()
    return int(not MODES[options.mode](options))


if __name__ == "__main__":
    sys.exit(main())
