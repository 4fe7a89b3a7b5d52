"""Users' data as float64 arrays, with errors that name the argument."""

from __future__ import annotations

from typing import Any

import numpy as np

from numeric.solvers.outcome import Array


def real_array(values: Any, name: str) -> Array:
    """``values`` in float64; an array that already is so is not copied."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    try:
        if np.ma.is_masked(values):
            raise ValueError("some entries are masked")
        if not hasattr(values, "columns") and np.asarray(values).dtype.kind in "cUSmM":
            raise ValueError(f"its type is {np.asarray(values).dtype}")
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers only: {error}") from None


def finite(values: Any, name: str) -> Array:
    """``values`` in float64, none of them NaN or infinite."""
    array = real_array(values, name)
    if not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0].tolist()) if array.ndim else ()
        where = f" at index {', '.join(map(str, place))}" if place else ""
        raise ValueError(f"{name} must be finite, with no NaN: it is {array[place]}{where}")
    return array


def check_limits(tolerance: float, max_steps: int) -> None:
    """Refuse stopping rules that no run could follow."""
    if not 0 <= tolerance < 1:
        raise ValueError(f"tolerance must be at least 0 and below 1: got {tolerance}")
    if not isinstance(max_steps, int | np.integer) or max_steps < 0:
        raise ValueError(f"max_steps must be a whole number, zero or more: got {max_steps!r}")


def sample_weights(values: Any) -> Array:
    """Weights in float64, finite and not negative."""
    weights = finite(values, "weights")
    if weights.min(initial=0) < 0:
        raise ValueError(f"weights must not be negative, but one is {weights.min()}")
    return weights
