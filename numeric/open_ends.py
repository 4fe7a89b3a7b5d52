"""Infinite data for a row, as at the open end of a censoring interval."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.data import DataError, all_finite
from numeric.stable.entrywise import probing

if TYPE_CHECKING:
    from numeric.loss import Loss

# The first stands in for infinity, and the second tests it. Their squares are still floats.
FAR, _FURTHER = 1e100, 1e150


def with_ends_closed(loss: Loss, y: np.ndarray) -> Loss:
    """The loss with a far number for each infinity in its ``data``, which are float vectors.

    At infinity itself a derivative would be ∞·0, and no error bound would hold.

    Raises:
        DataError: If the loss or a derivative has not reached a finite limit at that number.
    """
    names = [name for name, column in loss.data.items() if np.isinf(column).any()]
    if not names:
        return loss
    rows = np.any([np.isinf(loss.data[name]) for name in names], axis=0)
    ends = loss.with_data({name: column[rows] for name, column in loss.data.items()})
    with probing():
        far, further = (_results(_closed(ends, end), y[rows]) for end in (FAR, _FURTHER))
        settled = _settled(far, further)
    # One of the scores is in the wrong units, and may lie beyond the far number's logarithm.
    if not settled.all(axis=1).any(axis=0).all():
        name = names[0]
        raise DataError(
            f"{name} is infinite in some rows, and no finite limit of the loss and its derivatives "
            "was found there. If those rows have a formula of their own, write the loss as "
            f"Piecewise((that formula, Eq(is_open, 1)), (the usual one, True)), and pass "
            f"is_open=np.isinf({name}) and {name}=np.where(np.isinf({name}), 1, {name})"
        )
    return _closed(loss, FAR)


def at_limits(evaluate: Callable[[Sequence[Any]], list], settings: Sequence[np.ndarray]) -> list:
    """``evaluate(settings)``, with its limit, if any, for each NaN that an infinity leaves."""
    results = evaluate(settings)
    if all(map(all_finite, settings)) or not any(np.isnan(result).any() for result in results):
        return results
    far, further = (evaluate([_ended(v, end) for v in settings]) for end in (FAR, _FURTHER))
    with np.errstate(all="ignore"):
        return [
            np.where(np.isnan(result) & _settled(limit, test), limit, result)[()]
            for result, limit, test in zip(results, far, further, strict=True)
        ]


def _settled(far: np.ndarray, further: np.ndarray) -> np.ndarray:
    return np.isclose(far, further, rtol=1e-12, atol=1e-30) & np.isfinite(far)


def _closed(loss: Loss, end: float) -> Loss:
    return loss.with_data({name: _ended(column, end) for name, column in loss.data.items()})


def _ended(values: np.ndarray, end: float) -> np.ndarray:
    return np.where(np.isinf(values), np.copysign(np.float64(end), values), values)


def _results(loss: Loss, y: np.ndarray) -> np.ndarray:
    """The loss and its derivatives at a few likely scores, of shape (scores, results, rows)."""
    first = y if y.ndim == 1 else y[:, 0]
    outputs = loss.outputs or (y.shape[1] if y.ndim > 1 else int(y.max()) + 1)
    found = []
    for guess in (first, np.log1p(np.abs(first))):
        z = np.column_stack([guess, np.ones((len(y), outputs - 1))]) if loss.several else guess
        found.append(np.column_stack(loss(z, y)).T)
    return np.array(found)
