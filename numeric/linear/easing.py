"""Gentler relatives of a loss, whose minima lead the way to its own."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import sympy as sp

from derive.methods.differentiation import differentiate
from numeric.linear.blocks import Kernel, columns_of
from numeric.solvers.guarded import Guarded
from numeric.solvers.outcome import Array
from numeric.solvers.smoothing import WIDTH, rounded, written_out


@lru_cache(maxsize=64)
def _family(expr: sp.Expr, z: sp.Symbol, *others: sp.Symbol) -> Guarded:
    value = rounded(expr, (z,))
    slope = differentiate(value, z)
    formulas = tuple(map(written_out, (value, slope, differentiate(slope, z))))
    return Guarded((z, *others, WIDTH), formulas)


def with_rounded_kinks(loss: tuple, width: float, predictions: Array, targets: Array) -> Array:
    """The terms of a loss, given as its formula and symbols, with kinks rounded over a width."""
    values = predictions, *columns_of(targets), np.float64(width)
    return _family(*loss).stacked(len(targets), values, False)[0]


def stretched(kernel: Kernel, factor: float, predictions: Array, targets: Array) -> Array:
    """The terms of a loss whose bend about the target is ``factor`` times as wide."""
    centres = columns_of(targets)[0]
    terms = kernel(centres + (predictions - centres) / factor, targets)
    return terms * np.array([[factor], [1], [1 / factor]])
