"""The array operations that generated code calls, where NumPy has no single one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

# Exponentials this close to the largest can share its scale, and their powers still fit a float.
_SAFE_SPREAD = 50


def take(array: Any, indices: Sequence[Any], origins: Sequence[int], name: str | None) -> Any:
    """Entries of ``array``. One that is missing is an error, or NaN if ``name`` is ``None``."""
    positions, inside = [], np.True_
    for index, origin, length in zip(indices, origins, np.shape(array), strict=True):
        position = np.asarray(index) - origin
        present = (position >= 0) & (position < length) & (position == np.floor(position))
        if name is not None and not present.all():
            wrong = np.asarray(index)[~present].flat[0]
            raise ValueError(
                f"the formula reads {name} at index {wrong:g}, on an axis whose indices run from "
                f"{origin} to {origin + length - 1}"
            )
        inside = inside & present
        positions.append(np.where(present, position, 0).astype(np.intp))
    if not np.size(array):
        return np.full(np.shape(inside), np.nan)
    entries = np.asarray(array)[tuple(positions)]
    return entries if inside.all() else np.where(inside, entries, np.nan)


def limit(values: Any, extreme: np.ufunc) -> int:
    """The least or greatest of a sum's limits."""
    if not np.all(np.isfinite(values) & (np.floor(values) == values)):
        raise ValueError(f"the limits of a sum or product must be whole numbers: got {values}")
    return int(extreme.reduce(values, axis=None)) if np.size(values) else 0


def running(terms: Any) -> Any:
    """The sums of the first 0, 1, 2, … terms along the last axis."""
    return np.insert(np.cumsum(terms, -1), 0, 0, -1)


def running_exponentials(exponents: Any, weights: Any) -> tuple[Any, Any]:
    """The running sums of ``weights·exp(exponents)``, as ``p`` and ``s`` in ``exp(p)·s``."""
    exponents = np.insert(np.where(weights == 0, -np.inf, exponents), 0, -np.inf, -1)
    peaks = np.maximum.accumulate(exponents, -1)
    top = peak(np.where(np.isfinite(peaks), peaks, -np.inf), -1)[..., None]
    peaks, weights = np.where(np.isfinite(peaks), peaks, top), np.insert(weights, 0, 0, -1)
    if (top - peaks <= _SAFE_SPREAD).all():
        return np.broadcast_to(top, peaks.shape), np.cumsum(weights * np.exp(exponents - top), -1)
    # Each turn doubles the number of terms in every sum.
    sums, width = weights * np.exp(exponents - peaks), 1
    while width < sums.shape[-1]:
        rises = np.maximum(peaks[..., width:] - peaks[..., :-width], 0)
        sums[..., width:] += sums[..., :-width] * np.exp(-rises)
        width *= 2
    return peaks, sums


def peak(exponents: Any, axis: int) -> Any:
    """The largest exponent, or 0 if it is not finite."""
    largest = np.max(exponents, axis, initial=-np.inf)
    return np.where(np.isfinite(largest), largest, 0)


def beyond_peak(exponents: Any, largest: Any, axis: int) -> Any:
    """``Σ exp(exponents − largest) − 1``, without the rounding that adding the 1 would bring."""
    gaps = exponents - np.expand_dims(largest, axis)
    at_peak = gaps == 0
    return np.exp(np.where(at_peak, -np.inf, gaps)).sum(axis) + (at_peak.sum(axis) - 1)


def power(matrix: Any, exponent: float) -> Any:
    """A whole power of a matrix, or any real power of a symmetric one."""
    if float(exponent).is_integer():
        return np.linalg.matrix_power(matrix, int(exponent))
    if not np.allclose(matrix, matrix.mT, rtol=0, atol=1e-12 * np.abs(matrix).max()):
        raise ValueError(f"a matrix must be symmetric to be raised to the power {exponent}")
    sizes, vectors = np.linalg.eigh(matrix)
    return vectors * sizes[..., None, :] ** exponent @ vectors.mT


def stack(entries: Sequence[Any], shape: tuple[int, ...]) -> Any:
    """An array with leading axes ``shape``, from its entries in row order."""
    stacked = np.array(np.broadcast_arrays(*entries), float)
    return stacked.reshape(*shape, *stacked.shape[1:])
