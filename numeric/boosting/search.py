"""Minima of the true loss along one output: for a tree's leaves, and for the starting constant."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from numeric.boosting.rows import Rows
from numeric.stable.entrywise import probing

_GROWTH = 5.0
# A leaf's value is then shrunk by the learning rate, so it needs few digits.
_LEAF_TOLERANCE, _LEAF_PASSES = 0.1, 6
_CONSTANT_TOLERANCE, _CONSTANT_PASSES, _MOST_SWEEPS = 1e-6, 80, 50


def first_minima(
    slopes: Callable[[np.ndarray], np.ndarray],
    at_zero: np.ndarray,
    guess: np.ndarray,
    *,
    tolerance: float,
    passes: int,
    longest: np.ndarray | float = np.inf,
    penalty: float = 0,
) -> np.ndarray:
    """For several functions of a step at once, the nearest minimum downhill from a step of 0.

    Steps grow until the slope turns, and then false position closes in. Only slopes are used, so
    kinks do no harm. A step that leaves the function's domain has gone too far.

    Args:
        guess: The length of each first try.
        passes: The most calls of ``slopes``. A step that has not turned by then ends where it is.
        longest: The longest step that is allowed.
        penalty: The price of a unit of step.
    """
    direction, fall = -np.sign(at_zero), np.abs(at_zero) - penalty
    # Each end of a bracket is a step and the slope there.
    low, high = np.array([np.zeros(len(fall)), -fall]), np.full((2, len(fall)), np.inf)
    step = np.where(fall > 0, np.minimum(guess, longest), 0)
    searching, was_short, small = fall > 0, fall <= 0, tolerance * fall
    with probing():
        for _ in range(passes):
            slope = direction * slopes(direction * step) + penalty
            short, end = slope < 0, np.array([step, slope])
            np.copyto(low, end, where=short)
            np.copyto(high, end, where=~short)
            searching &= ~(np.abs(slope) <= small) & (low[0] < longest)
            share = np.fmin(np.fmax(low[1] / (low[1] - high[1]), 0.1), 0.9)
            # If the near end keeps moving, as beside an exponential, halving is quicker.
            np.maximum(share, 0.5, out=share, where=short & was_short)
            width, was_short = high[0] - low[0], short
            further = np.minimum(_GROWTH * step, longest)
            np.copyto(
                step, np.where(width < np.inf, low[0] + share * width, further), where=searching
            )
            searching &= width > tolerance * low[0]
            if not searching.any():
                break
    return direction * np.where(searching & (high[0] == np.inf), low[0], step)


def leaf_values(
    rows: Rows,
    z: np.ndarray,
    output: int,
    leaves: np.ndarray,
    counts: np.ndarray,
    gradient: np.ndarray,
    guess: np.ndarray,
    longest: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """The step that is best for each leaf's rows. ``gradient`` is already weighted."""
    # With each leaf's rows side by side, a pass needs no scattered reads or writes.
    order = np.argsort(leaves.astype(np.min_scalar_type(len(guess))), kind="stable")
    used = np.flatnonzero(counts)
    counts, rows, z = counts[used], rows.take(order), z.take(order, axis=1)
    starts = np.cumsum(counts) - counts

    def slopes(steps: np.ndarray) -> np.ndarray:
        moved = np.repeat(steps, counts)
        moved += z[output]
        return np.add.reduceat(rows.weighted(rows.slope(z, output, moved)), starts)

    values = np.zeros(len(guess))
    values[used] = first_minima(
        slopes,
        np.add.reduceat(gradient.take(order), starts),
        guess[used],
        tolerance=_LEAF_TOLERANCE,
        passes=_LEAF_PASSES,
        longest=longest[used],
        penalty=penalty,
    )
    return values


def best_constant(rows: Rows, offset: np.ndarray) -> np.ndarray:
    """The score in each output that, added to ``offset``, gives the least mean loss."""
    if not (rows.loss.data or offset.any()):
        # Labels and counts take few values, and rows with the same target are then the same row.
        targets, places = np.unique(
            rows.y, axis=0 if rows.y.ndim > 1 else None, return_inverse=True
        )
        rows = replace(rows, y=targets, weights=np.bincount(places.ravel(), rows.weights) * 1.0)
        offset = offset[:, : len(rows)]

    def loss_at(point: np.ndarray) -> float:
        with probing():
            return rows.mean_loss(offset + point[:, None])

    def moved(point: np.ndarray, output: int, value: float) -> np.ndarray:
        return np.where(np.arange(len(point)) == output, value, point)

    point = min(np.zeros(len(offset)), np.ones(len(offset)), key=loss_at)
    for k in range(len(point) if rows.loss.first_label is None else 0):
        # An output may be in the targets' units, or be the log of a mean or of a scale.
        y = rows.targets(k)
        guesses = np.median(y - offset[k]), np.log(np.abs(y).mean() or 1) - offset[k].mean()
        point = min(point, *(moved(point, k, guess) for guess in guesses), key=loss_at)
    if (least := loss_at(point)) == np.inf:
        raise ValueError("the loss is not finite at a constant score of 0, 1 or the median target")
    for _ in range(_MOST_SWEEPS):
        before = least
        for k in range(len(point)):
            step = _constant_step(rows, offset + point[:, None], k)
            if (value := loss_at(trial := moved(point, k, point[k] + step))) <= least:
                point, least = trial, value
        if before - least <= _CONSTANT_TOLERANCE**2 * abs(least):
            break
    return point


def _constant_step(rows: Rows, z: np.ndarray, output: int) -> float:
    def slopes(step: np.ndarray) -> np.ndarray:
        return rows.weighted(rows.slope(z, output, z[output] + step)).sum(keepdims=True)

    (step,) = first_minima(
        slopes,
        slopes(np.zeros(1)),
        np.ones(1),
        tolerance=_CONSTANT_TOLERANCE,
        passes=_CONSTANT_PASSES,
    )
    if abs(step) > _GROWTH ** (_CONSTANT_PASSES - 2):
        raise ValueError("the loss has no lower bound on these targets: check how they are coded")
    return step
