"""A loss, with its derived gradient and Hessian, as accurate and fast functions of arrays."""

from __future__ import annotations

from typing import Any

from numeric.loss.interface import Loss

__all__ = ["Loss"]


def _restore(expr: Any, z: Any, y: Any, given: tuple, bound: dict) -> Loss:
    """Open a stored loss. Pickles name this function, so it cannot move."""
    return Loss(expr, z, y, given=given).bind(bound)
