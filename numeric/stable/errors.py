"""Measured errors, against the ball evaluator."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import sympy as sp

from numeric.program.bounds import NEGLIGIBLE
from numeric.program.functions import textbook
from numeric.stable.precise import true_value


def relative_errors(
    forms: tuple[sp.Basic, ...],
    symbols: tuple[sp.Symbol, ...],
    principal: sp.Symbol,
    columns: Sequence[np.ndarray],
    values: np.ndarray,
    resolution: float,
) -> np.ndarray:
    """The error of each of ``values`` over ``|f| + |x·f′|``; NaN where ``f`` has no finite value.

    Args:
        forms: The formula ``f``, and then any that are proved equal to it.
        principal: The symbol ``x``.
        resolution: An error below this is given over ``|f|`` alone, which saves the derivative.
    """
    errors = np.full(len(values), np.nan)
    slopes = tuple(
        sp.Derivative(textbook(form), principal) for form in forms if isinstance(form, sp.Expr)
    )
    for k, (value, *row) in enumerate(np.column_stack([values, *columns]).tolist()):
        truth = true_value(forms, symbols, tuple(row))
        if truth is None or not math.isfinite(truth):
            continue
        miss, scale = (
            (max(abs(value - truth) - NEGLIGIBLE, 0) if math.isfinite(value) else math.inf),
            abs(truth),
        )
        if resolution * scale < miss < math.inf:
            slope = true_value(slopes, symbols, tuple(row))
            scale += (
                abs(row[symbols.index(principal)] * slope) if slope and not math.isnan(slope) else 0
            )
        errors[k] = miss and (miss / scale if scale else math.inf)
    return errors
