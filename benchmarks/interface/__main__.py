"""Time every public function and command at its usual size and at ten times that.

Usage: python -m benchmarks.interface [NAME...]
A name selects a module of this package, or the cases whose call contains it.

Each case runs in a new process that has imported SymPy and NumPy and nothing of ours. The first
call is at the usual size. Two more follow on other inputs, so no cache holds their answers: one at
the usual size, and one at ten times that.
"""

import multiprocessing
import pkgutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from benchmarks import interface
from benchmarks.interface.case import Case


def cases() -> dict[tuple[str, str], Case]:
    """Every case, by its module and its name there."""
    return {
        (module.name, name): value
        for module in pkgutil.iter_modules(interface.__path__)
        if module.name != "__main__"
        for name, value in vars(import_module(f"{interface.__name__}.{module.name}")).items()
        if isinstance(value, Case)
    }


def measure(module: str, name: str) -> list[float]:
    import_module("numpy")
    import_module("sympy")
    case = getattr(import_module(f"{interface.__name__}.{module}"), name)
    seconds = []
    for variant, size in enumerate((case.usual, case.usual, 10 * case.usual)):
        call = case.prepare(size, variant)
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return seconds


def main(names: list[str]) -> None:
    print("| Call | Input | n | First call (ms) | Later call (ms) | At 10 n (ms) |")
    print("|---|---|--:|--:|--:|--:|")
    spawn = multiprocessing.get_context("spawn")
    for (module, name), case in cases().items():
        if names and not any(wanted == module or wanted in case.call for wanted in names):
            continue
        with ProcessPoolExecutor(1, mp_context=spawn) as process:
            # A spawned process cannot import a package's __main__ under that name.
            times = process.submit(import_module(__spec__.name).measure, module, name).result()
        cells = " | ".join(f"{1000 * took:,.{1 if took < 0.01 else 0}f}" for took in times)
        print(
            f"| `{case.call}` | {case.input.format(n='n')} | {case.usual:,} | {cells} |", flush=True
        )


if __name__ == "__main__":
    main(sys.argv[1:])
