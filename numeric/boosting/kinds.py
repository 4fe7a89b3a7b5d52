"""How a loss behaves in each of its outputs, as seen at fixed points that are not the data.

This only chooses among positive curvatures. A wrong guess slows training, and changes no gradient.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from numeric.boosting.rows import Rows
from numeric.stable.entrywise import probing

if TYPE_CHECKING:
    from numeric.loss import Loss

_POINTS = 48
# A log-probability's slope in a log-odds is at most 1, and that of its focal form a little more.
_GENTLE_SLOPE = 2


@dataclass(frozen=True)
class Kind:
    """One output of a loss.

    Attributes:
        residual: The output is in the target's units: the slope depends only on their difference,
            or changes sign where they are equal.
        quadratic: Its curvature is positive, and does not change as it moves.
        convex: Its curvature is never negative, and somewhere positive.
        gentle: Its slope stays small, as a classifier's does.
        rising: Its curvature grows with it, as with the log of a count's mean.
        partial: The loss is undefined at some of its scores, as at a scale below zero.
    """

    residual: bool
    quadratic: bool
    convex: bool
    gentle: bool
    rising: bool
    partial: bool


def kinds_of(loss: Loss, outputs: int) -> list[Kind]:
    """The kind of each output."""
    random = np.random.default_rng(0)
    z = random.uniform(-6, 6, (outputs, _POINTS))
    flags = loss.with_data({name: random.choice([0.0, 1.0], _POINTS) for name in loss.data})
    if loss.y.is_Symbol:
        labelled = Rows(flags, random.choice([0.0, 1.0], _POINTS) + (loss.first_label or 0))
    else:
        labelled = Rows(flags, np.eye(outputs)[random.integers(outputs, size=_POINTS)])
    amounts = loss.with_data({name: random.choice([0.3, 1.0], _POINTS) for name in loss.data})
    measured = Rows(amounts, random.choice([0.37, 2.6, 57.0], labelled.y.shape))

    def kind(output: int) -> Kind:
        own = (np.arange(outputs) == output)[:, None]
        moved, turned = z + 0.7 * own, np.where(own, -z, z)
        here, there = hessian[output], labelled.derivatives(moved)[1][output]
        convex = bool((here > 0).any() and not (here < 0).any())
        return Kind(
            residual=loss.first_label is None and _of_residual(measured, z, output),
            quadratic=convex and _alike(here, there),
            convex=convex,
            gentle=not (np.abs(gradient) > _GENTLE_SLOPE)[output].any(),
            rising=convex and not (there <= here).any(),
            partial=bool((np.isnan(labelled.values(z)) != np.isnan(labelled.values(turned))).any()),
        )

    with probing():
        gradient, hessian = labelled.derivatives(z)
        if not loss.several or isinstance(loss.z, tuple):
            return list(map(kind, range(outputs)))
        return [kind(0)] * outputs  # The entries of an array share one formula.


def are_classes(kinds: Sequence[Kind]) -> bool:
    """Whether several outputs are all like log-odds."""
    return len(kinds) > 1 and all(kind.gentle and not kind.residual for kind in kinds)


def have_a_spread(kinds: Sequence[Kind]) -> bool:
    """Whether one of several outputs may be a scale, which is fitted to another's errors."""
    return len(kinds) > 1 and not are_classes(kinds) and not all(kind.residual for kind in kinds)


def _of_residual(rows: Rows, z: np.ndarray, output: int) -> bool:
    y = rows.targets(output)
    below, above = (rows.slope(z, output, y * factor) for factor in (1 - 1e-6, 1 + 1e-6))
    if (above >= below).any() and not ((below > 0) | (above < 0)).any():
        return True
    shifted = Rows(rows.loss, rows.y + 1.5)
    near = y + z[output] / 4
    return _alike(rows.slope(z, output, near), shifted.slope(z, output, near + 1.5))


def _alike(a: np.ndarray, b: np.ndarray) -> bool:
    known = np.isfinite(a) & np.isfinite(b)
    return bool(known.any() and np.allclose(a[known], b[known], atol=0))
