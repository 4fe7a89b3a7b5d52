"""The points at which forms are compared: tails, the neighbourhood of zero, and ordinary values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

# Sizes of the principal variable, with how often real data is about that size.
_SIZES = {
    **dict.fromkeys((1e-30, 1e-9, 7e-4, 13.0, 41.0, 270.0, 800.0), 0.002),
    **dict.fromkeys((0.07, 5.3), 0.2),
    **dict.fromkeys((0.37, 1.9), 1.0),
}
# Values for the other symbols. One of the two sets is likely to be in a formula's domain.
_SMALL = (0.3, 0.7, 0.45, 0.15, 0.85)
_LARGE = (3.0, 1.4, 2.3, 1.7, 4.1)
_MOST_LABELS = 2


@dataclass(frozen=True)
class Samples:
    """Points, as a column for each symbol, and how much each point counts."""

    columns: list[np.ndarray]
    weights: np.ndarray


def labels_in(expr: sp.Basic, others: Sequence[sp.Symbol]) -> dict[sp.Symbol, bool]:
    """The symbols that may be 0/1 labels, and whether each is likely to be: first, and in ``1 − y``."""
    present = [symbol for symbol in others if expr.has(symbol)]
    sums = expr.atoms(sp.Add)
    pairs = [part.as_coeff_Add() for part in sums if len(part.args) == 2]
    marked = [
        y for y in present if any(constant and rest == -constant * y for constant, rest in pairs)
    ]
    labels = list(dict.fromkeys([*present[:1], *marked]))[:_MOST_LABELS]
    return {y: y in marked and y == present[0] for y in labels}


def samples(
    symbols: Sequence[sp.Symbol], principal: sp.Symbol, labels: Mapping[sp.Symbol, bool]
) -> Samples:
    others = [symbol for symbol in symbols if symbol != principal]
    small, large = (
        {s: pool[k % len(pool)] for k, s in enumerate(others)} for pool in (_SMALL, _LARGE)
    )
    share = 0.002 if any(labels.values()) else 1.0
    settings = [(small, share), (large, share)] if others else [({}, share)]
    for label, share, usuals in zip(labels, (1.0, 0.002), ((small, large), (small,)), strict=False):
        settings += [({**usual, label: y}, share) for usual in usuals for y in (0.0, 1.0)]
    sizes = {0.0: 0.002, **_SIZES, **{-size: weight for size, weight in _SIZES.items()}}
    points = [
        ({**setting, principal: z}, share * weight)
        for setting, share in settings
        for z, weight in sizes.items()
    ]
    columns = [np.array([point[symbol] for point, _ in points]) for symbol in symbols]
    return Samples(columns, np.array([weight for _, weight in points]))
