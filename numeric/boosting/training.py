"""The rounds of ``BoostedModel``. The library grows each tree, and this keeps the true scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from numeric.boosting.curvature import LEAST, PooledCurvature
from numeric.boosting.kinds import are_classes, kinds_of
from numeric.boosting.rows import Rows, evenly
from numeric.boosting.search import best_constant, leaf_values
from numeric.boosting.sizes import with_sizes_as_weights

# Newton's step is poor if the curvature met along it is outside these multiples of that assumed.
_TOO_FLAT, _TOO_STEEP = 0.2, 1.5
# Over a shorter move than this, in a log or a log-odds, the curvature cannot change much.
_SHORT_MOVE = 1.0
_ROWS_TO_JUDGE = 8192
# Both libraries take the curvature of a count at a score 0.7 higher, which a leaf may reach.
_COUNT_DAMPING = np.exp(0.7)
# Where the loss is straight, whole leaves have one gradient. This much noise gives each its own
# value, by which its rows are then told apart. The gains that it makes up are under ``NOISE_GAIN``.
_NOISE, NOISE_GAIN = 1e-6, 1e-9


@dataclass
class Sample:
    """Rows to train or to evaluate on.

    Attributes:
        z: Their scores so far, at first the offsets.
    """

    X: Any
    rows: Rows
    z: np.ndarray


@dataclass(frozen=True)
class LeafRules:
    """What the booster asks of a leaf's value, in the scores' own units but for ``l2``."""

    rate: float
    l1: float
    l2: float
    longest: float


class Trees(Protocol):
    """The trees of the round that a library has just grown. Samples go by their position."""

    def moves(self, sample: int) -> np.ndarray:
        """What the trees added to the library's scores, of shape (outputs, rows)."""

    def leaves(self, sample: int, output: int) -> np.ndarray:
        """The number of each row's leaf."""

    def set_leaves(self, output: int, leaves: np.ndarray, values: np.ndarray) -> None:
        """Replace the values of some leaves."""

    def rules(self) -> LeafRules:
        """The settings for this round."""


class Training:
    """The state between rounds.

    Args:
        samples: The rows to train on, and then those to evaluate on.
        damping: What the library multiplies a softmax's curvature by, since its classes all move.
        fixed: The setting, if any, under which a leaf's value must not be replaced.

    Attributes:
        start: The best constant.
        weights: Those of the training rows, times any factor of the loss that differs by row.
        units: For each output, the score that one unit of the library's stands for.
        l1_scale: What a penalty on leaves' sizes is multiplied by, in the library's units.
        gain_scale: The same for a split's gain.
        straight: Whether some output has no curvature.
    """

    def __init__(self, samples: Sequence[Sample], damping: float, fixed: str | None) -> None:
        self.samples, self._fixed = samples, fixed
        kinds = kinds_of(samples[0].rows.loss, len(samples[0].z))
        rows = replace(samples[0].rows, partial=any(kind.partial for kind in kinds))
        self.start = best_constant(rows, samples[0].z)
        for sample in samples:
            sample.z = sample.z + self.start[:, None]
        z = samples[0].z
        self._rows = rows = with_sizes_as_weights(rows, z, kinds)
        self.weights = rows.weights
        self._gradient, self._hessian = self._rows.derivatives(z)
        self._curvatures = [
            PooledCurvature(rows, z, k, kind, self._gradient[k], self._hessian[k])
            for k, kind in enumerate(kinds)
        ]
        self._exact = [kind.quadratic for kind in kinds]
        counts = len(z) == 1 and kinds[0].rising and not kinds[0].residual
        self._damping = damping if are_classes(kinds) else _COUNT_DAMPING if counts else 1.0
        self._steps = [curvature.step / 4 for curvature in self._curvatures]
        self.units = np.array([curvature.unit for curvature in self._curvatures])
        self.straight = any(curvature.straight for curvature in self._curvatures)
        if self.straight and fixed:
            raise ValueError(
                "the loss has no curvature, so each leaf's value is found by a search, which "
                f"cannot keep to the booster's {fixed}"
            )
        slopes, bends = np.array([c.scales for c in self._curvatures]).T[:, :, None]
        self.l1_scale, self.gain_scale = slopes.min(), (slopes**2 / bends).min()
        self._slope_scale, self._bend_scale = slopes, bends * self._damping
        if self.straight:
            self._slope_scale = slopes * np.random.default_rng(0).normal(1, _NOISE, len(rows))

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """What the library grows the next trees on, of shape (outputs, rows)."""
        z, rows = self.samples[0].z, self._rows
        for k, curvature in enumerate(self._curvatures):
            curvature(z, self._gradient[k], self._hessian[k])
        gradient, hessian = np.empty((2, *z.shape), np.float32)
        with np.errstate(over="ignore"):
            np.multiply(rows.weighted(self._gradient), self._slope_scale, out=gradient)
            np.multiply(rows.weighted(self._hessian), self._bend_scale, out=hessian)
        rows.refuse_overflow("gradient", gradient, z)
        rows.refuse_overflow("Hessian", hessian, z)
        return gradient, hessian

    def advance(self, trees: Trees) -> None:
        """Take in a round's trees, with better values in their leaves if Newton's were poor."""
        z, derivatives, positions = self.samples[0].z, None, range(len(self.samples))
        if self.straight:
            moves, poor = [np.empty_like(sample.z) for sample in self.samples], list(range(len(z)))
        else:
            moves = [trees.moves(position) * self.units[:, None] for position in positions]
            derivatives = self._rows.derivatives(ahead := z + moves[0])
            outputs = () if self._fixed else range(len(z))
            poor = [k for k in outputs if self._poor(k, moves[0][k], derivatives[0][k])]
        for k in poor:
            leaves = [trees.leaves(position, k) for position in positions]
            counts = np.bincount(leaves[0])
            values = self._leaf_values(k, leaves[0], counts, trees.rules())
            used = np.flatnonzero(counts)
            trees.set_leaves(k, used, values[used] / self.units[k])
            for move, numbers in zip(moves, leaves, strict=True):
                values.take(numbers, out=move[k], mode="clip")
        if poor or derivatives is None:
            derivatives = self._rows.derivatives(ahead := z + moves[0])
        self.samples[0].z, (self._gradient, self._hessian) = ahead, derivatives
        for sample, move in zip(self.samples[1:], moves[1:], strict=True):
            sample.z += move

    def mean_loss(self, sample: int) -> float:
        return self.samples[sample].rows.mean_loss(self.samples[sample].z)

    def _poor(self, output: int, move: np.ndarray, after: np.ndarray) -> bool:
        """Whether the gradient failed to change along a tree's move as its curvature said."""
        if self._exact[output]:
            return False
        some: Any
        if has_units := self._curvatures[output].has_units:
            if not np.isfinite(after.sum()):
                return True
            some = evenly(len(move), _ROWS_TO_JUDGE)
        elif max(move.max(), -move.min()) > _SHORT_MOVE:
            some = np.flatnonzero(np.abs(move) > _SHORT_MOVE)
        else:
            return not np.isfinite(after.sum())
        weights = self._rows.weights
        pull = move[some] if weights is None else move[some] * weights[some]
        met = pull @ (after[some] - self._gradient[output, some])
        assumed = self._damping * pull @ (move[some] * self._hessian[output, some])
        return not met <= _TOO_STEEP * assumed or (has_units and met < _TOO_FLAT * assumed)

    def _leaf_values(
        self, output: int, leaves: np.ndarray, counts: np.ndarray, rules: LeafRules
    ) -> np.ndarray:
        rows, curvature = self._rows, self._curvatures[output]
        gradient = rows.weighted(self._gradient[output])
        guess, longest = np.full((2, len(counts)), [[self._steps[output]], [np.inf]])
        if curvature.straight:
            # Of a 0.99 quantile's rows, only about one in 99 says anything of where it lies. A leaf
            # with few such rows is shrunk as if it had one more, which asked it to stay.
            sizes = counts if rows.weights is None else np.bincount(leaves, rows.weights)
            informed, l2 = sizes * curvature.informative, max(rules.l2, 1)
        else:
            total = np.bincount(leaves, rows.weighted(self._hessian[output])) * self._damping
            informed, l2 = total * curvature.scales[1], rules.l2
            if not curvature.has_units:
                # A leaf of one class has no best value, so it goes no further than Newton's step.
                longest = np.abs(np.bincount(leaves, gradient)) / np.maximum(total, LEAST)
                guess[:] = _SHORT_MOVE
        z = self.samples[0].z
        values = leaf_values(rows, z, output, leaves, counts, gradient, guess, longest, rules.l1)
        if (lengths := np.sort(np.abs(values[values != 0]))).size:
            self._steps[output] = lengths[len(lengths) // 2]
        if l2:
            values *= informed / (informed + l2)
        return rules.rate * np.clip(values, -rules.longest, rules.longest)
