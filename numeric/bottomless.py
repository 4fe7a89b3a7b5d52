"""Recognising a target for which a loss has no lower bound, such as a label of −1 for 0 and 1."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

Values = Callable[[np.ndarray, float], np.ndarray]
# Ever nearer to each place at which a loss may fall for ever: both infinities, and the ends of a
# rate or a probability. The steps are equal on a log scale, so that a logarithm falls evenly.
_FAR = np.array([1e4, 1e8, 1e12])
_APPROACHES = np.array([_FAR, -_FAR, 1 / _FAR, -1 / _FAR, 1 - 1 / _FAR])
_USUAL_TARGETS = (1.0, 0.5, -1.0, 2.0)


def is_bottomless(values: Values, target: float) -> bool:
    """Whether a loss falls without bound for this target, though for a usual one it does not.

    A loss that does so whatever its target, as 1 − yz does, is meant to be held by a penalty.

    Args:
        values: The loss at each of some predictions, for one target; NaN outside its domain.
    """
    return _falls(values, target) and not all(_falls(values, y) for y in _USUAL_TARGETS)


def _falls(values: Values, target: float) -> bool:
    predictions = _APPROACHES.copy()
    predictions[:2] *= min(1 + abs(target), 1e280)
    with np.errstate(all="ignore"):
        near, nearer, nearest = values(predictions.ravel(), target).reshape(-1, 3).T
        first, second = near - nearer, nearer - nearest
        ordinary = values(np.array([-1.0, 0.0, 0.5, 1.0]), target)
        # A target that is out of range by a rounding error shows no fall at this size.
        size = np.abs(ordinary[np.isfinite(ordinary)]).max(initial=0)
        steady = (first > 1e-6 * size + 1e-9 * np.abs(nearer)) & (second > first / 2)
    return bool((steady | (nearest == -np.inf)).any())
