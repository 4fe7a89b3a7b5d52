"""How far to go along a direction of descent."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import TypeVar

State = TypeVar("State")
_SUFFICIENT = 1e-4
_TRIALS = 40


def backtrack(
    trial: Callable[[float], tuple[float, float, State]], value: float, slope: float, noise: float
) -> tuple[float, State] | None:
    """The first length, from 1 down, that lowers the objective enough, and the state there.

    Args:
        trial: Gives the objective, its slope along the line, and the state, at a length.
        value: The objective at length 0.
        slope: Its slope there, which is negative.
        noise: A change of the objective that may be rounding error. Below it only slopes can show
            progress, and they keep their digits near a minimum where values do not.
    """
    length, long, short = 1.0, 1.0, 0.0
    found = None
    for _ in range(_TRIALS):
        new_value, new_slope, state = trial(length)
        change = new_value - value
        defined = math.isfinite(change) and math.isfinite(new_slope)
        lowered = change <= _SUFFICIENT * length * slope and (change < -noise or new_slope < -slope)
        if defined and (lowered or (change <= noise and new_slope <= -0.8 * slope)):
            found, short = (length, state), length
        else:
            long = length
        if short and long <= 10.001 * short:
            break
        if short:
            length = math.sqrt(short) * math.sqrt(long)
        else:
            # The minimum of the parabola through what is known; far too long a step is cut by
            # ever larger factors, and the overshoot is then bisected.
            excess = change - slope * length
            share = -slope * length / (2 * excess) if defined and excess > 0 else 0.0
            length *= min(max(share, 0.1), 0.5, math.sqrt(length) if length < 0.02 else 1)
            length = max(length, sys.float_info.min)
    return found
