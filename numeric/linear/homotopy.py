"""The minimum of a quadratic plus an L1 penalty, followed as the penalty falls.

It is linear in the strength until a column comes into use or goes out of it (Osborne, Presnell and
Turlach's homotopy). Each such event changes the inverse Hessian of the columns in use by a matrix
of rank one, and the inverse is kept as the sum of those.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from numeric.solvers.curvature import BENIGN
from numeric.solvers.outcome import Array

_SIDES = np.array([[1.0], [-1.0]])
_TINY = 1e-300


class _Face:
    """The columns that have been in use, each in a slot, and the inverse Hessian of those that are.

    Attributes:
        products: The Hessian's row for each slot.
        signs: Of the slots' coefficients; zero for those that are out of use.
        velocity: How fast the coefficients change as the strength falls.
        inflation: As for ``Curvature``.
    """

    def __init__(self, most: int, width: int) -> None:
        self.slots: dict[int, int] = {}
        self.products = np.empty((most, width))
        self.signs, self.velocity, self.sizes = np.zeros((3, most))
        self._vectors, self._factors = np.zeros((3 * most, most)), np.zeros(3 * most)
        self._events, self.inflation = 0, 0.0

    @property
    def sound(self) -> bool:
        return self.inflation < BENIGN and self._events < len(self._factors)

    def enter(self, column: int, sign: float) -> None:
        slot, count = self.slots[column], len(self.slots)
        products, vectors = self.products[:count, column], self._vectors[: self._events, :count]
        vector = (vectors @ products * self._factors[: self._events]) @ vectors
        vector[slot], self.signs[slot] = -1, sign
        pivot = -float(vector.dot(products))
        self._add(vector, 1 / pivot if pivot > 0 else math.inf)

    def leave(self, slot: int) -> None:
        vectors = self._vectors[: self._events, : len(self.slots)]
        vector = (vectors[:, slot] * self._factors[: self._events]) @ vectors
        self._add(vector, -1 / vector[slot])
        self._vectors[: self._events, slot] = self.velocity[slot] = self.signs[slot] = 0

    def _add(self, vector: Array, factor: float) -> None:
        count = len(vector)
        self._vectors[self._events, :count], self._factors[self._events] = vector, factor
        self.velocity[:count] += factor * vector.dot(self.signs[:count]) * vector
        self.inflation += factor * (vector * vector).dot(self.sizes[:count])
        self._events += 1


def lasso_path(
    hessian: Callable[[int], Array],
    gradient: Array,
    l2: float,
    lost: Array,
    strengths: Array,
    most: int,
) -> tuple[Array, Array]:
    """The minima of gᵀw + wᵀ(H + l2)w/2 + strength·‖w‖₁, and the smooth part's gradients there.

    They stop short at the first strength at which the conditions for a minimum are not met.

    Args:
        hessian: Gives a column of H.
        lost: By how much its diagonal is less than the sums that it was computed from.
        strengths: Positive and falling.
        most: How many columns may come into use.
    """
    face, width, negated = _Face(most, len(gradient)), len(gradient), (-strengths).tolist()
    top = strength = max(2 * float(np.abs(gradient).max()), _TINY)
    # How far each column's pull is from the penalty, on either side; infinite if it is in use.
    slack = strength + _SIDES * gradient
    point, found, done = np.zeros(most), np.zeros((len(strengths), most)), 0
    while face.sound:
        count, velocity = len(face.slots), face.velocity
        closing = 1 - _SIDES * velocity[:count].dot(face.products[:count])
        entering = closing / np.maximum(slack, _TINY)
        leaving = -velocity * face.signs / (np.abs(point) + _TINY)
        place, slot = int(entering.argmax()), int(leaving.argmax())
        fall = 1 / max(entering.item(place), leaving.item(slot), 1 / strength)
        if (end := bisect_right(negated, fall - strength)) > done:
            found[done:end], done = point + (strength - strengths[done:end, None]) * velocity, end
        if done == len(strengths):
            break
        point += fall * velocity
        slack -= fall * closing
        strength -= fall
        if leaving.item(slot) > entering.item(place):
            side = _SIDES[:, 0] * face.signs[slot]
            point[slot], slack[:, list(face.slots)[slot]] = 0, strength * (1 - side)
            face.leave(slot)
            continue
        side, column = divmod(place, width)
        if column not in face.slots:
            if count == most:
                break
            face.slots[column], face.products[count] = count, hessian(column)
            face.products[count, column] += l2
            face.sizes[count] = face.products[count, column] + lost[column]
        slack[:, column] = math.inf
        face.enter(column, 1 - 2 * side)
    slopes, found = np.zeros((done, width)), found[:done, : len(face.slots)]
    slopes[:, list(face.slots)] = found
    gradients, penalties = gradient + found.dot(face.products[: len(face.slots)]), strengths[:done]
    signs = np.sign(slopes)
    gaps = np.abs(gradients + penalties[:, None] * signs) - penalties[:, None] * (signs == 0)
    met = np.logical_and.accumulate(gaps.max(axis=1) <= 1e-9 * penalties + 1e-13 * top)
    return slopes[met], gradients[met]
