"""``derive.check`` against ``sympy.simplify``: ``python -m benchmarks.check``.

The identities are the true equalities of the test suite. ``simplify`` is given the difference of
the sides with its derivatives taken. Every cache is cleared before each call, and the best of
three calls counts. The ratio is taken on the identities that both decide.
"""

import gc
import signal
import sys
import time
from functools import _lru_cache_wrapper
from statistics import median

import sympy as sp

import derive
from tests.claims import identities, pairs, textbook

PATIENCE = 5  # seconds, after which simplify counts as not deciding


class TooSlow(BaseException):
    pass


def give_up(*_):
    raise TooSlow


def clear_caches():
    sp.core.cache.clear_cache()
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("derive.") else ():
            if isinstance(value, _lru_cache_wrapper):
                value.cache_clear()


def by_check(case):
    return bool(derive.check(case.lhs, case.rhs, given=case.given))


def by_simplify(case):
    signal.alarm(PATIENCE)
    try:
        gap = sp.simplify(case.lhs.doit() - case.rhs.doit())
        return gap == 0 or bool(getattr(gap, "is_ZeroMatrix", False))
    except (Exception, TooSlow):
        return False
    finally:
        signal.alarm(0)


def seconds(decide, case):
    """The best time of three, or None if the identity is not confirmed."""
    times = []
    for _ in range(3):
        clear_caches()
        start = time.perf_counter()
        if not decide(case):
            return None
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    signal.signal(signal.SIGALRM, give_up)
    cases = [c for m in (identities, pairs, textbook) for c in m.TRUE if c.relation == "=="]
    by_check(cases[0])
    gc.freeze()
    timings = [(seconds(by_check, case), seconds(by_simplify, case)) for case in cases]
    both = [pair for pair in timings if None not in pair]
    print("| | `check` | `simplify` |\n|---|---|---|")
    confirmed = (sum(t is not None for t in column) for column in zip(*timings, strict=True))
    print(f"| Confirmed, of {len(cases)} |", " | ".join(map(str, confirmed)), "|")
    ours, theirs = (median(column) for column in zip(*both, strict=True))
    print(
        f"| Median on the {len(both)} both confirm | {ours * 1e3:.1f} ms | {theirs * 1e3:.1f} ms |"
    )
    ratio = median(b / a for a, b in both)
    print(f"\nRatio of medians {theirs / ours:.1f}; median of ratios {ratio:.1f}.")


if __name__ == "__main__":
    main()
