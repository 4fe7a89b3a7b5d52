"""Why a library would train a poor model on a bare objective without a word, if it would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from numeric.boosting.curvature import lopsided, row_curvature
from numeric.boosting.kinds import Kind
from numeric.boosting.rows import Rows, evenly, mean_one
from numeric.boosting.search import best_constant

# Fewer rows than this are not being trained on, and a leaf of this many should be possible.
_LEAF = 50
_ROWS_TO_JUDGE = 2048
# A tree of XGBoost's default depth has this many leaves, and a logistic loss this curvature.
_LEAVES, _USUAL_CURVATURE = 64, 0.25
# Of the libraries' 100 rounds, these may go on finding the best constant.
_ROUNDS_TO_ARRIVE = 70
# Scores have arrived once the mean gradient is this small beside its root mean square.
_ARRIVED = 0.1
# Short steps may leave the scores this many times as far from the best constant as full ones do.
_LAG = 8.0


@dataclass(frozen=True)
class Defaults:
    """A library's learning rate, the least Σh of its leaves, and the penalty that it adds to Σh."""

    rate: float
    least: float
    penalty: float


LIGHTGBM, XGBOOST = Defaults(0.1, 1e-3, 0), Defaults(0.3, 1, 1)


@dataclass(frozen=True)
class Round:
    """One round's scores, and the derivatives that a library is to be given, without weights."""

    rows: Rows
    z: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    kinds: Sequence[Kind]
    library: Defaults

    def obstacle(self) -> str | None:
        """What would hold the library back, at its defaults."""
        rows, least = self.rows, self.library.least
        if len(rows) < _LEAF:
            return None
        obstacle = self._in_the_loss()
        if rows.weights is None or (mean := rows.weights.mean()) >= 1:
            return obstacle
        if obstacle:
            scaled = replace(rows, weights=mean_one(rows.weights))
            if remaining := replace(self, rows=scaled)._in_the_loss():
                return remaining
        else:
            # A curvature that falls as a classifier grows sure is no fault of the weights.
            usual = max((self.hessian @ rows.weights).max() / len(rows), _USUAL_CURVATURE * mean)
            if usual * max(_LEAF, len(rows) / _LEAVES) >= least:
                return None
        return (
            f"the weights have a mean of {mean:.2g}, which scales the curvature down, and the "
            f"library makes no leaf with less than {least:g} in all (divide the weights by their "
            "mean)"
        )

    def _in_the_loss(self) -> str | None:
        """An obstacle in the loss's shape, its units or the start."""
        rows, kinds, least = self.rows, self.kinds, self.library.least
        some = evenly(len(rows), _ROWS_TO_JUDGE)
        residuals = [k for k, kind in enumerate(kinds) if kind.residual]
        starting = not np.ptp(self.z[:, some], axis=1).any()
        if not (residuals or starting):
            return None
        sample, at = rows.take(some), np.ascontiguousarray(self.z[:, some])
        if any(not kinds[k].quadratic and lopsided(sample, at, k) for k in residuals):
            return "the loss is straight, and over ten times as steep on one side as on the other"
        arrived, curvature = _arrived(sample, self.gradient[:, some]).all(), self.hessian[:, some]
        slow = False
        if starting and np.ptp(sample.y, axis=0).any():
            path, settled, curvature = self._rehearsal(sample, at)
            arrived = settled[-1].all()
            slow = not arrived or self._lags(sample, at, path, settled)
        for k in residuals:
            mean = float(sample.weighted(curvature[k]).mean())
            if mean * (_LEAF if arrived else len(rows)) < least:
                return (
                    f"in the targets' units the curvature is {mean:.2g} a row, and the library "
                    f"makes no leaf with less than {least:g} in all"
                )
        if slow:
            best = ", ".join(f"{score:.6g}" for score in _best(sample, at))
            return (
                f"from a start of {at[:, 0].tolist()}, many rounds would go on reaching the best "
                f"constant, about [{best}] (init_score in LightGBM, which predict does not add "
                "back, or base_score in XGBoost, sets the start)"
            )
        return None

    def _rehearsal(self, sample: Rows, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Boost trees of one leaf until they reach the best constant.

        Returns:
            Each round's constants, whether each had arrived, and the last round's curvature.
        """
        library, copies = self.library, len(self.rows) / len(sample)
        path, settled = [], []
        for _ in range(_ROUNDS_TO_ARRIVE):
            gradient, hessian = sample.derivatives(z)
            hessian = row_curvature(sample, z, gradient, hessian, self.kinds)
            path.append(z[:, 0])
            settled.append(_arrived(sample, gradient))
            if settled[-1].all():
                break
            usual = hessian.copy()
            for k, kind in enumerate(self.kinds):
                if kind.residual and not kind.quadratic:
                    # A row at its target pins one constant for good, but only one leaf of a tree.
                    usual[k] = np.minimum(usual[k], np.quantile(usual[k], 0.8))
            pull, total = (copies * sample.weighted(a).sum(axis=1) for a in (gradient, usual))
            steps = np.where(total < library.least, 0, pull / (total + library.penalty))
            z = z - library.rate * steps[:, None]
        return np.array(path), np.array(settled), hessian

    def _lags(self, sample: Rows, z: np.ndarray, path: np.ndarray, settled: np.ndarray) -> bool:
        """Whether steps that do not grow with the distance fall far behind steps that do.

        Full steps, as for squared loss, close the learning rate's share of the distance in each
        round. The factor by which others fall behind them hardly depends on that rate, and is
        never made up, so it shows in a run of any length.
        """
        full = np.exp(-self.library.rate * np.arange(len(path)))[:, None]
        linked = [not (kind.residual or _classifies(sample, kind)) for kind in self.kinds]
        if not any(linked) or _LAG * full[-1, 0] >= 1:
            return False
        distances = np.abs(path - _best(sample, z))
        behind = distances > _LAG * full * distances.max(axis=0)
        return bool((behind & ~settled)[:, linked].any())


def _classifies(rows: Rows, kind: Kind) -> bool:
    """Whether the targets are labels or shares, which may start from even odds, however rare."""
    if rows.loss.first_label is not None or (kind.gentle and np.abs(rows.y).max() <= 1):
        return True
    return not kind.rising and len(np.unique(rows.y)) == 2


def _best(rows: Rows, z: np.ndarray) -> np.ndarray:
    return z[:, 0] + best_constant(rows, z)


def _arrived(rows: Rows, gradient: np.ndarray) -> np.ndarray:
    """Whether each output is at its best constant."""
    mean, square = (np.average(a, axis=1, weights=rows.weights) for a in (gradient, gradient**2))
    # A class that none of the rows has pulls them all alike, and has nowhere to arrive.
    absent = (np.ptp(gradient, axis=1) <= 1e-9 * np.abs(mean)) & (rows.loss.first_label is not None)
    return (mean**2 <= _ARRIVED**2 * square) | absent
