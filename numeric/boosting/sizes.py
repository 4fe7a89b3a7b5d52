"""A factor of the loss that differs by row is a weight, and is trained as one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from numeric.boosting.kinds import Kind
from numeric.boosting.rows import Rows, evenly, mean_one
from numeric.stable.entrywise import probing

_ROWS_TO_JUDGE = 2048
# In multiples of the targets' size: beside a target, and beyond any kink.
_DISTANCES = (-1e6, -1e-6, 1e-6, 1e6)


def with_sizes_as_weights(rows: Rows, z: np.ndarray, kinds: Sequence[Kind]) -> Rows:
    """The same problem, with each row's own scale moved from its loss to its weight."""
    with probing():
        some = evenly(len(rows), _ROWS_TO_JUDGE)
        sample, at = rows.take(some), np.ascontiguousarray(z[:, some])
        gradient, hessian = sample.derivatives(at)
        for name, column in rows.loss.data.items():
            if power := _power(sample, at, gradient, name):
                rows = _divided(rows, np.abs(column) ** power)
        if not hessian[np.isfinite(hessian)].any():
            sizes = _spans(rows, z)
        elif len(kinds) == 1 and kinds[0].quadratic:
            sizes = rows.derivatives(z)[1][0]
        else:
            return rows  # The curvature then shows the library each row's scale.
    if sizes.min() >= 0 and np.ptp(sizes) > 1e-9 * sizes.max():
        return _divided(rows, sizes / np.average(sizes, weights=rows.weights))
    return rows


def _power(rows: Rows, z: np.ndarray, gradient: np.ndarray, name: str) -> float:
    """The power of one column of data to which the gradient is proportional, or else 0."""
    data = rows.loss.data
    doubled = replace(rows, loss=rows.loss.with_data({**data, name: 2 * data[name]}))
    ratios = (doubled.derivatives(z)[0] / gradient)[gradient != 0]
    alike = ratios.size and ratios[0] > 0 and np.allclose(ratios, ratios[0], rtol=1e-9, atol=0)
    return round(float(np.log2(ratios[0])), 6) if alike else 0


def _spans(rows: Rows, z: np.ndarray) -> np.ndarray:
    """Each row's steepest rise plus its steepest fall, summed over the outputs."""
    spans = np.zeros(len(rows))
    for k, scores in enumerate(z):
        y = rows.targets(k)
        size = np.abs(y) + np.abs(scores).mean() + (y == 0)
        points = scores, *(y + distance * size for distance in _DISTANCES)
        slopes = np.nan_to_num([rows.slope(z, k, point) for point in points], posinf=0, neginf=0)
        spans += slopes.max(axis=0, initial=0) - slopes.min(axis=0, initial=0)
    return spans


def _divided(rows: Rows, sizes: np.ndarray) -> Rows:
    weights = rows.weighted(sizes)
    if not 0 < weights.max() < np.inf:
        return rows
    divisors = np.where(sizes > 0, sizes, 1) * (1 if rows.divisors is None else rows.divisors)
    return replace(rows, weights=mean_one(weights), divisors=divisors)
