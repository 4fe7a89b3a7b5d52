"""Positive curvatures. A leaf moves by ``−Σg / Σh``, so other ones stall it or send it uphill.

``row_curvature`` looks at one row at a time, as a bare objective must. ``PooledCurvature`` may use
the scale of all the rows.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from numeric.boosting.kinds import Kind
from numeric.boosting.rows import Rows, evenly

LEAST = 1e-16
# The longest step, in raw score, that a row of a loss with a link function may ask for.
_LONGEST_STEP = 4.0
# The same where outputs move together. For a normal law's log scale it gives about the expected
# Hessian, 2, in place of one that vanishes with the residual and lets the scale collapse.
_JOINT_STEP = 0.5
# A residual under this share of its target is lost in the libraries' float32 labels. The second
# keeps the curvature of a target of 0 from swamping the sums that it is subtracted from.
_LABEL_PRECISION, _LEAST_RESIDUAL = 1e-7, 1e-9
_LOPSIDED = 10.5
_ROWS_FOR_MEDIAN = 2048
# XGBoost ignores a gain under 1e-6, so gradients must not be below its square root.
_LEAST_SLOPE = 1e-3
# In a log or a log-odds, some row's slope is about 1 or more unless the whole loss is scaled down.
# Counts may be fainter, as the libraries' own objectives are held back by small rates too.
_FAINT, _FAINT_COUNTS = 0.05, 1e-3


def row_curvature(
    rows: Rows, z: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, kinds: Sequence[Kind]
) -> np.ndarray:
    """``hessian``, raised in place to a positive stand-in by the kind of each output."""
    for k, kind in enumerate(kinds):
        g, h = gradient[k], hessian[k]
        if kind.quadratic or (kind.convex and kind.gentle and not kind.residual):
            if h.min() > 0:
                continue
            floor = np.where(h > 0, 0, np.abs(g) / _LONGEST_STEP)
        elif kind.residual:
            floor = _across_target(rows, z, k, g)
        elif rows.loss.several and not kind.gentle:
            floor = np.abs(g) / _JOINT_STEP
        elif kind.convex:
            floor = _brake(rows, z, k, g, h)
        else:
            # Rows on a flat part, as past a hinge, hold their leaf back as those of slope 1 do.
            floor = np.where((g == 0) & (h == 0), 1, np.abs(g)) / _LONGEST_STEP
        _raise(h, floor)
    return hessian


def _raise(hessian: np.ndarray, floor: np.ndarray) -> None:
    if not hessian.max() < np.inf:
        # An infinite curvature, as of |z − y|^1.5 at z = y, would freeze the row's whole leaf.
        hessian[~np.isfinite(hessian)] = 0
    np.maximum(hessian, floor, out=hessian)
    np.maximum(hessian, LEAST, out=hessian)


def _across_target(rows: Rows, z: np.ndarray, output: int, slope: np.ndarray) -> np.ndarray:
    """Half the mean curvature between a score and its mirror image in the target.

    For an even loss that is half the weight of reweighted least squares, the least with which a
    step cannot raise the loss. Unequal slopes lower it, as their geometric mean is to their mean.
    """
    y = rows.targets(output)
    distance = np.abs(z[output] - y)
    mirrored = _mirrored(rows, z, output, slope)
    both = np.abs(slope) + np.abs(mirrored)
    balance = np.sqrt(np.abs(slope * mirrored)) / np.maximum(both, np.finfo(float).tiny)
    least = np.maximum(_LABEL_PRECISION * np.abs(y), _LEAST_RESIDUAL)
    floor = balance * np.abs(slope - mirrored) / (2 * np.maximum(distance, least))
    # A row that sits on its target has no scale of its own, and takes the libraries' constant.
    return np.where(distance > 0, floor, np.abs(slope))


def _mirrored(rows: Rows, z: np.ndarray, output: int, slope: np.ndarray) -> np.ndarray:
    """The slope as far on the other side of the target; where there is none, minus this one."""
    mirrored = rows.slope(z, output, 2 * rows.targets(output) - z[output])
    return np.where(np.isfinite(mirrored), mirrored, -slope)


def lopsided(rows: Rows, z: np.ndarray, output: int) -> bool:
    """Whether nearly every row is on a straight part, with a very different slope opposite.

    Then a leaf's best value hangs on its few most extreme rows, which no row can tell alone.
    """
    slope, curvature = (a[output] for a in rows.derivatives(z))
    sides = np.abs([slope, _mirrored(rows, z, output, slope)])
    distance = np.abs(z[output] - rows.targets(output))
    straight = np.abs(curvature) * distance < sides.max(axis=0) / _LOPSIDED**2
    uneven = sides.max(axis=0) > _LOPSIDED * sides.min(axis=0)
    return bool(np.count_nonzero(straight & uneven) > 0.75 * np.count_nonzero(distance))


def _brake(
    rows: Rows, z: np.ndarray, output: int, gradient: np.ndarray, hessian: np.ndarray
) -> np.ndarray:
    """A floor for the rows whose Newton step ``s`` would run far up an exponential.

    It cuts the step to ``4 + log(s/4)``.
    """
    floor = np.zeros(len(rows))
    far = np.flatnonzero(np.abs(gradient) > _LONGEST_STEP * hessian)
    if far.size:
        slope, curvature = gradient[far], np.maximum(hessian[far], LEAST)
        step = _LONGEST_STEP + np.log(np.maximum(np.abs(slope) / curvature / _LONGEST_STEP, 1))
        ahead = z[:, far]
        ahead[output] -= np.copysign(step, slope)
        steady = rows.take(far).derivatives(ahead)[1][output] <= 2 * curvature
        floor[far] = np.where(steady & (hessian[far] > 0), 0, np.abs(slope) / step)
    return floor


class PooledCurvature:
    """One output's curvature for ``BoostedModel``, and the unit in which the library sees it.

    The libraries' limits on leaves suppose a curvature of about 1 a row, so an output in the
    targets' units is given to them in a unit that makes this true.

    Attributes:
        scales: What the gradient and the curvature are multiplied by for the library.
        unit: The score that one unit of the library's then stands for.
        straight: Whether the loss has no curvature, so that every leaf needs a search.
        has_units: Whether the output is on a scale of the data's, unlike a log or a log-odds.
        step: The size of a row's usual step at the start.
        informative: The share of rows that would give the same Σg² if each had the steepest slope.
    """

    def __init__(
        self, rows: Rows, z: np.ndarray, output: int, kind: Kind, g: np.ndarray, h: np.ndarray
    ) -> None:
        self._rows, self._output, self._kind = rows, output, kind
        slopes, curvatures = (
            rows.weighted(np.abs(a)).sum() for a in (g, np.where(np.isfinite(h), h, 0))
        )
        self.straight = bool(slopes and not curvatures)
        if kind.residual:
            self.step = self._usual(np.abs(z[output] - rows.targets(output)))
        else:
            self.step = slopes / curvatures if slopes and curvatures else 1.0
        self.has_units = kind.residual or not 0.1 < self.step < 10
        squares = (g / (np.abs(g).max() or 1)) ** 2
        self.informative = np.average(squares, weights=rows.weights)
        faint = _FAINT_COUNTS if kind.rising else _FAINT
        if self.straight:
            self.scales = 10.0 ** -np.round(np.log10(np.abs(g).max())), 1.0
        elif self.has_units:
            bend = 1 / np.average(self(z, g, h.copy()), weights=rows.weights)
            size = np.sqrt(np.average(g**2, weights=rows.weights))
            self.scales = max(np.sqrt(bend), _LEAST_SLOPE / size if size else 0), bend
        elif len(z) == 1 and 0 < (steepest := np.abs(g).max()) < faint:
            self.scales = 1 / steepest, 1 / steepest
        else:
            self.scales = 1.0, 1.0
        self.unit = self.scales[1] / self.scales[0]

    def __call__(self, z: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
        """``hessian``, raised in place."""
        kind, joint = self._kind, self._rows.loss.several and not self._kind.gentle
        if self.straight:
            hessian[:] = 1
        elif kind.residual and not kind.quadratic:
            distance = np.abs(z[self._output] - self._rows.targets(self._output))
            _raise(hessian, np.abs(gradient) / np.maximum(distance, self._usual(distance)))
        elif kind.quadratic or (kind.convex and not joint):
            if not hessian.min() > 0:
                _raise(hessian, np.where(hessian > 0, 0, np.abs(gradient) / self.step))
        else:
            _raise(hessian, np.abs(gradient) / (self.step * (1 if joint else _LONGEST_STEP)))
        return hessian

    @staticmethod
    def _usual(distance: np.ndarray) -> float:
        median = np.median(distance[evenly(len(distance), _ROWS_FOR_MEDIAN)])
        return float(median or distance.mean() or 1)
