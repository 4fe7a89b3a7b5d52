"""The minimum of a quadratic model plus an L1 penalty, by an active-set method.

The proximal map says which coefficients should leave zero, and with which sign. With the signs
fixed the penalty is linear, so one Cholesky solve moves every free coefficient at once, however
correlated the columns are. The model falls at every step, so no set of signs comes back.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from numeric.linear.thresholds import proximal_map
from numeric.solvers.outcome import Array

_FIRST_ENTRANTS = 32
# Added to the unit diagonal, so that dependent columns can be free together.
_JITTER = 1e-13


def lasso_step(
    hessian: Array, gradient: Array, point: Array, l1: float, width: int
) -> Array | None:
    """The step d that minimises gᵀd + dᵀHd/2 + l1·‖(point + d)[:width]‖₁, if it is found."""
    threshold = proximal_map("l1")
    current, slope = point.copy(), gradient
    signs = np.sign(current)
    signs[width:] = 0
    solved = False
    for _ in range(50 + 10 * len(point)):
        # Where a coefficient is zero, its curvature scales the proximal step but not its sign.
        pull = threshold(-slope[:width], l1 * (1 + 1e-12))
        (entrants,) = ((pull != 0) & (current[:width] == 0)).nonzero()
        if solved and not len(entrants):
            break
        room = max(_FIRST_ENTRANTS, 2 * int(np.count_nonzero(current)))
        if len(entrants) > room:
            gains = pull[entrants] ** 2 / hessian.diagonal()[entrants]
            entrants = entrants[np.argpartition(-gains, room)[:room]]
        signs[entrants] = np.sign(pull[entrants])
        free, step = _on_face(hessian, slope + l1 * signs, current, signs, width)
        if solved and not signs[entrants].any():
            break
        solved = _advance(hessian, slope, current, signs, free, step, l1)
        slope = gradient + _sparse_product(hessian, current - point)
    else:
        return None
    return current - point


def _sparse_product(symmetric: Array, vector: Array) -> Array:
    """A product that reads only the rows that it needs, if they are few."""
    (used,) = vector.nonzero()
    if 4 * len(used) > len(vector):
        return symmetric.dot(vector)
    return vector[used].dot(symmetric.take(used, 0))


def _on_face(
    hessian: Array, slope: Array, current: Array, signs: Array, width: int
) -> tuple[Array, Array]:
    """Newton's step with the signs fixed. Entrants that would go the wrong way are put back."""
    while True:
        movable = signs != 0
        movable[width:] = True
        (free,) = movable.nonzero()
        if not len(free):
            return free, slope[free]
        face = hessian.take(free, 0).take(free, 1)
        jitter = _JITTER
        while True:
            face.reshape(-1)[:: len(free) + 1] *= 1 + jitter
            _, step, failed = lapack.dposv(face, -slope[free])
            if not failed or jitter > 1:
                break
            jitter *= 100
        wrong = (signs[free] * step < 0) & (current[free] == 0)
        if not wrong.any():
            return free, step
        signs[free[wrong]] = 0


def _advance(
    hessian: Array, slope: Array, current: Array, signs: Array, free: Array, step: Array, l1: float
) -> bool:
    """Move ``current`` along ``step`` without changing a sign. True if it went the whole way."""
    start = current[free]
    crossing = (start + step) * signs[free] < 0
    if not crossing.any():
        current[free] += step
        return True
    # The path that holds each coefficient at zero once it gets there; its first bend is always
    # downhill, and a later one often drops many coefficients at once.
    reach = np.full(len(step), np.inf)
    reach[crossing] = -start[crossing] / step[crossing]
    bends = np.sort(reach[crossing])
    lengths = np.append(bends[:: 1 + len(bends) // 16], 1.0)[:, None]
    moves = np.where(lengths >= reach, -start, lengths * step)
    face = hessian.take(free, 0).take(free, 1)
    changes = moves @ (slope[free] + l1 * signs[free]) + ((moves @ face) * moves).sum(axis=1) / 2
    current[free] += moves[changes.argmin()]
    signs[current == 0] = 0
    return False
