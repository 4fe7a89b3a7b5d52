"""The points at which forms are compared: tails, the neighbourhood of zero, and ordinary values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import sympy as sp

Point = Mapping[sp.Symbol, float]
_RARE = 0.002
# Sizes of the principal variable, with how often real data is about that size.
_SIZES = {
    **dict.fromkeys((1e-30, 1e-9, 7e-4, 13.0, 41.0, 270.0, 800.0), _RARE),
    **dict.fromkeys((0.07, 5.3), 0.2),
    **dict.fromkeys((0.37, 1.9), 1.0),
}
# Values for the other symbols. One of the two sets is likely to be in a formula's domain.
_SMALL = (0.3, 0.7, 0.45, 0.15, 0.85)
_LARGE = (3.0, 1.4, 2.3, 1.7, 4.1)
_MOST_LABELS = 2


class Samples:
    """The points for a formula.

    Args:
        met: Further points, at which a caller's data has failed.

    Attributes:
        labels: The symbols that may be 0/1 labels, and whether each is likely to be.
        columns: The values of each symbol.
        weights: How much each point counts.
    """

    def __init__(
        self,
        expr: sp.Basic,
        symbols: Sequence[sp.Symbol],
        principal: sp.Symbol,
        met: Sequence[Point] = (),
    ) -> None:
        others = [symbol for symbol in symbols if symbol != principal]
        self.labels = _labels(expr, others)
        small, large = (dict(zip(others, cycle(pool))) for pool in (_SMALL, _LARGE))
        share = _RARE if any(self.labels.values()) else 1.0
        settings = [(small, share), (large, share)] if others else [({}, share)]
        for label, share, usuals in zip(
            self.labels, (1, _RARE), ([small, large], [small]), strict=False
        ):
            settings += [({**usual, label: y}, share) for usual in usuals for y in (0.0, 1.0)]
        sizes = {0.0: _RARE, **_SIZES, **{-size: weight for size, weight in _SIZES.items()}}
        points: list[tuple[Point, float]] = [(point, _RARE) for point in met]
        points += [
            ({**setting, principal: z}, share * weight)
            for setting, share in settings
            for z, weight in sizes.items()
        ]
        # The other scores of a softmax are as large as the first.
        if rivals := [
            s for s in others if any(e.has(s) and not e.has(principal) for e in expr.atoms(sp.exp))
        ]:
            points += [
                ({**small, **{s: z * scale + small[s] for s in rivals}, principal: z}, _RARE)
                for z in sizes
                for scale in (1, -1)
                if abs(z) > 10
            ]
        self.columns = [np.array([point[symbol] for point, _ in points]) for symbol in symbols]
        self.weights = np.array([weight for _, weight in points])


def _labels(expr: sp.Basic, others: Sequence[sp.Symbol]) -> dict[sp.Symbol, bool]:
    """The first symbol may be a label, as may one in ``1 − y``. One that is both likely is."""
    present = [symbol for symbol in others if expr.has(symbol)]
    pairs = [part.as_coeff_Add() for part in expr.atoms(sp.Add) if len(part.args) == 2]
    marked = [y for y in present if any(number and rest == -number * y for number, rest in pairs)]
    labels = list(dict.fromkeys([*present[:1], *marked]))[:_MOST_LABELS]
    return {y: y in marked and y == present[0] for y in labels}
