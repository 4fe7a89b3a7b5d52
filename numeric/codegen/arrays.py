"""The array operations that generated code calls, where NumPy has no single one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np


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


def running(terms: Any, axis: int, backwards: bool) -> Any:
    """The sums of the first 0, 1, 2, … terms along ``axis``, or of the last."""
    terms = np.flip(terms, axis) if backwards else terms
    return np.insert(np.cumsum(terms, axis), 0, 0, axis)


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
