"""The values of a single prediction that a loss is for, by its formula and its ``given``."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from derive.terms.binding import free_variables
from numeric.loss.derived import condition
from numeric.loss.symbols import SymbolScores
from numeric.stable.entrywise import probing

_SCORES = np.array([[-40], [-2.1], [-0.3], [0.3], [2.1], [40]])
_TARGETS, _SETTING = np.array([-0.37, 0.37, 2.6]), 0.6
_NUDGE = 1e-9


@lru_cache(maxsize=128)
def restricts(derived: SymbolScores) -> bool:
    """Whether some predictions are seen to be outside the loss's domain."""
    return any(fact.has(derived.symbols[0]) for fact in derived.given) or _partial(derived)


def outside(derived: SymbolScores, z: np.ndarray, y: Any, settings: Sequence[Any]) -> np.ndarray:
    """Whether each prediction breaks ``given``, or leaves the loss undefined for general targets.

    The target itself cannot show it: at y = 1, (1 − y)·log(1 − eᶻ) may be computed as 0 for any z.
    """
    found = np.zeros(z.shape, bool)
    values = dict(zip(derived.symbols, (z, y, *settings), strict=True))
    for fact in derived.given:
        symbols = tuple(sorted(free_variables(fact), key=str))
        if derived.symbols[0] in symbols and values.keys() >= set(symbols):
            found |= ~condition(symbols, fact)(*map(values.get, symbols))[0]
    if _partial(derived):
        nudge = _NUDGE * (1 + np.abs(y))
        below, above = (_undefined(derived, z, y + step, settings) for step in (-nudge, nudge))
        found |= below & above
    return found


@lru_cache(maxsize=128)
def _partial(derived: SymbolScores) -> bool:
    undefined = _undefined(derived, _SCORES, _TARGETS, [_SETTING] * len(derived.parameters))
    return bool((undefined.any(axis=0) & ~undefined.all(axis=0)).any())


def _undefined(derived: SymbolScores, z: np.ndarray, y: Any, settings: Sequence[Any]) -> np.ndarray:
    with probing():
        return np.isnan(derived.function.evaluate((0,), (z, y, *settings), derived.names)[0])
