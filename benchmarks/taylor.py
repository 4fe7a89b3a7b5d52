"""``derive.taylor``, proof included, against ``sympy.series``. All caches are cleared."""

from __future__ import annotations

import functools
import gc
import statistics
import time
from collections.abc import Callable

import sympy as sp

import derive

x, a = sp.symbols("x a", real=True)
FORMULAS = [
    (sp.exp(x), 0),
    (sp.log(1 + sp.exp(x)), 0),
    (1 / (1 + sp.exp(-x)), 0),
    (sp.log(sp.cosh(x)), 0),
    (sp.tanh(x), 0),
    (sp.exp(sp.sin(x)), 0),
    (sp.sqrt(1 + x**2), 0),
    (x * sp.log(x), 1),
    (x / (sp.exp(x) - 1), 0),
    (x * (1 + sp.erf(x / sp.sqrt(2))) / 2, 0),
    ((1 + x) ** a, 0),
]
ORDERS = (10, 14)
REPEATS = 3


def cold(run: Callable[[], sp.Expr], caches: list) -> tuple[float, sp.Expr]:
    """The least CPU time of a few runs, and the result."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < 1:
        for cache in caches:
            cache.cache_clear()
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
    return min(times), result


def proved(formula: sp.Expr, point: int, order: int) -> sp.Expr:
    expansion = derive.taylor(formula, x, at=point, order=order)
    if not expansion:
        raise RuntimeError(f"the expansion of {formula} is {expansion.status}")
    return expansion.result


def series(formula: sp.Expr, point: int, order: int) -> sp.Expr:
    return sp.series(formula, x, point, order + 1).removeO()


def main() -> None:
    for formula, point in FORMULAS:  # Imports are not part of either time.
        proved(formula, point, 5), series(formula, point, 2)
    caches = [item for item in gc.get_objects() if isinstance(item, functools._lru_cache_wrapper)]
    print("| Formula | Order | `series` (ms) | `taylor` (ms) | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = []
    for order in ORDERS:
        for formula, point in FORMULAS:
            theirs, expected = cold(functools.partial(series, formula, point, order), caches)
            ours, found = cold(functools.partial(proved, formula, point, order), caches)
            if sp.expand(found - expected) != 0:
                raise RuntimeError(f"the two expansions of {formula} differ")
            ratios.append(theirs / ours)
            row = f"`{formula}` at {point}", order, f"{theirs * 1e3:.0f}", f"{ours * 1e3:.1f}"
            print("|", " | ".join(map(str, row)), f"| {ratios[-1]:.1f} |", flush=True)
    print(f"\nMedian ratio {statistics.median(ratios):.0f}, least {min(ratios):.1f}.")


if __name__ == "__main__":
    main()
