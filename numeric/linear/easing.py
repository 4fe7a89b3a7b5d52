"""Gentler relatives of a loss, whose minima lead the way to its own."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import sympy as sp

from derive.methods.differentiation import differentiate
from numeric.linear.blocks import Kernel, columns_of
from numeric.loss import Loss
from numeric.solvers.guarded import Guarded
from numeric.solvers.outcome import Array
from numeric.solvers.smoothing import WIDTH, corners_of, rounded, written_out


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


@lru_cache(maxsize=64)
def _kinks(expr: sp.Expr, z: sp.Symbol, *others: sp.Symbol) -> Guarded | None:
    corners = corners_of(expr, z)
    return Guarded(others, corners) if corners else None


def kinks_of(loss: Loss, targets: Array) -> Array | None:
    """In rising order, the predictions at which each row's loss may have a kink, if it is known."""
    places = _kinks(loss.expr, loss.z, loss.y, *loss.varying)
    if places is None:
        return None
    kinks = places.stacked(len(targets), columns_of(targets), False)[0]
    return np.sort(np.nan_to_num(kinks, posinf=0, neginf=0), axis=0)


def stretched(kernel: Kernel, factor: float, predictions: Array, targets: Array) -> Array:
    """The terms of a loss whose bend about the target is ``factor`` times as wide."""
    centres = columns_of(targets)[0]
    terms = kernel(centres + (predictions - centres) / factor, targets)
    return terms * np.array([[factor], [1], [1 / factor]])
