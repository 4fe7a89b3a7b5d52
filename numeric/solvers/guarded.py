"""Formulas for a solver: as written while that serves, and in their stable forms where not."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from numeric.codegen import lambdify

# Every term of a stable result has full relative accuracy, which a sum over rows does not need, and
# which can take 0.1 ms a row. Up to this many numbers of data, an answer is confirmed with it.
_CONFIRMED = 20_000


def confirmable(data: Iterable[Any]) -> bool:
    """Whether the data are few enough for stable forms to be used without need."""
    return sum(map(np.size, data)) <= _CONFIRMED


class Guarded:
    """A list of formulas as one function."""

    def __init__(self, symbols: tuple[sp.Basic, ...], formulas: tuple[sp.Expr, ...]) -> None:
        self._recipe = list(symbols), list(formulas)
        self._plain = lambdify(*self._recipe, stable=False)

    @cached_property
    def _stable(self) -> Any:
        return lambdify(*self._recipe)

    def __call__(self, *values: Any, careful: bool) -> list[Any]:
        """The stable forms are used if ``careful``, or if a plain result is not finite."""
        if not careful:
            results = self._plain(*values)
            if all(map(_finite, results)):
                return results
        return self._stable(*values)


guarded = lru_cache(maxsize=256)(Guarded)


def _finite(result: Any) -> bool:
    return math.isfinite(result) if isinstance(result, float) else bool(np.isfinite(result).all())
