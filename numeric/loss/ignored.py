"""Recognising a target at which a loss says nothing, such as a label of 0 for −1 and 1."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy as sp

from derive.terms.binding import free_variables, substitute
from derive.terms.claim import term
from numeric.loss.symbols import SymbolScores
from numeric.stable.entrywise import probing

# Labels that may lie between the least and the greatest target.
LABELS = (-1.0, 0.0, 1.0)
_SCORES = np.array([[0.3], [-0.7], [2.1]])


class IgnoredTargetError(ValueError):
    """Some rows would have no effect, because of their target."""


@lru_cache(maxsize=256)
def is_ignored(derived: SymbolScores, target: float) -> bool:
    """Whether the scores drop out of the formula at this target, whatever the parameters are."""
    value = substitute(derived.value, {derived.y: term(int(target) if target % 1 == 0 else target)})
    if value.has(sp.nan, sp.zoo, sp.I):
        return False
    # Substitution leaves a condition such as 1 < 1 as it stands.
    value = value.replace(lambda node: isinstance(node, sp.Rel), lambda node: node.func(*node.args))
    scores = derived.symbols[: derived.outputs]
    return free_variables(value).isdisjoint(scores)


def refuse_ignored(
    derived: SymbolScores, target: float, targets: np.ndarray, given: Mapping[sp.Basic, np.ndarray]
) -> None:
    """Raise if a row has this ignored target, unless its own data switch it off anyway."""
    rows = targets == target
    if not rows.any():
        return
    settings = [np.broadcast_to(given[p], rows.shape)[rows] for p in derived.parameters]
    if settings:
        others = np.array([*LABELS, targets.min(), targets.max()])[:, None, None]
        inputs = *[_SCORES] * derived.outputs, others, *settings
        with probing():
            values = derived.function.evaluate((0,), inputs, derived.names)[0]
            if not (np.ptp(values, axis=1) > 0).any():
                return
    raise IgnoredTargetError(
        f"the loss does not depend on the prediction for the target {target:g}, so those rows "
        "would be ignored: check that the labels are coded as it expects (for -1 and 1 in place of "
        "0 and 1, pass 2*y - 1), or drop those rows if they are meant to have no effect"
    )
