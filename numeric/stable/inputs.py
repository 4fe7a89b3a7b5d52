"""What a caller passes, as arrays of real numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

FLOAT = np.dtype(float)


def numbers(value: Any, name: str) -> np.ndarray:
    """``value`` as an array of real numbers, not yet converted to float64."""
    if type(value) is np.ndarray and value.dtype is FLOAT:
        return value
    if isinstance(value, float):
        return np.array(value)
    try:
        array = (
            np.ma.filled(value.astype(float), np.nan) if np.ma.isMA(value) else np.asarray(value)
        )
        if array.dtype.kind == "O" and not hasattr(value, "toarray"):
            array = np.asarray(value, float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a number or a rectangular array of them: {error}"
        ) from None
    if array.dtype.kind not in "biuf":
        kind = type(value).__name__ if array.dtype.kind == "O" else f"values of type {array.dtype}"
        raise TypeError(f"{name} must be real numbers in a dense array: got {kind}")
    return array


def common_shape(shapes: Sequence[tuple[int, ...]], names: Sequence[str]) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    distinct = set(shapes) - {()}
    try:
        return np.broadcast_shapes(*distinct) if len(distinct) > 1 else next(iter(distinct), ())
    except ValueError:
        listed = (f"{n} has shape {shape}" for n, shape in zip(names, shapes, strict=True) if shape)
        raise ValueError(f"the arguments do not broadcast together: {', '.join(listed)}") from None
