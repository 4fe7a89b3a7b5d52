"""A loss as a bare objective for LightGBM and XGBoost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.boosting.curvature import lopsided, row_curvature
from numeric.boosting.kinds import Kind, kinds_of
from numeric.boosting.rows import Rows, evenly, mean_one
from numeric.data import check_weights, read
from numeric.open_ends import with_ends_closed

if TYPE_CHECKING:
    from numeric.loss import Loss

# Fewer rows than this are not being trained on, and a leaf of this many should be possible.
_LEAF = 50
_ROWS_TO_JUDGE = 2048
# A tree of XGBoost's default depth has this many leaves, and a logistic loss this curvature.
_LEAVES, _USUAL_CURVATURE = 64, 0.25
# Of the libraries' 100 rounds, these may go on finding the best constant.
_ROUNDS_TO_ARRIVE = 70
# Scores have arrived once the mean gradient is this small beside its root mean square.
_ARRIVED = 0.1


@dataclass(frozen=True)
class _Defaults:
    """A library's learning rate, the least Σh of its leaves, and the penalty that it adds to Σh."""

    rate: float
    least: float
    penalty: float


_LIGHTGBM, _XGBOOST = _Defaults(0.1, 1e-3, 0), _Defaults(0.3, 1, 1)


class Objective:
    """The true gradient of a loss and a positive curvature, in the forms that the libraries use.

    Each row's two numbers depend on that row alone, and are multiplied by its weight.
    """

    # A stored objective opens without `__init__`, so this has its first value here.
    _known: Sequence[Kind] = ()

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        self.__name__ = "objective"

    def __repr__(self) -> str:
        return f"{self.loss!r}.objective"

    def __reduce__(self) -> tuple:
        return Objective, (self.loss,)

    def __call__(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and Hessian, from ``(y_true, y_pred)`` or ``(predictions, dataset)``.

        Raises:
            ValueError: If a target is outside the loss's domain, a gradient is not finite, or the
                library cannot train properly on these numbers, as ``BoostedModel`` would.
        """
        if hasattr(y_pred, "get_label"):
            y_true, y_pred, sample_weight = y_pred.get_label(), y_true, y_pred.get_weight()
        # XGBoost's scores are float32, and LightGBM's are float64.
        library = _XGBOOST if getattr(y_pred, "dtype", None) == np.float32 else _LIGHTGBM
        rows, z = self._read(y_true, y_pred, sample_weight)
        if self.loss.several:
            gradient, hessian = (a.T for a in self._derivatives(rows, z.T, library))
        elif z.ndim == 1:
            gradient, hessian = (a[0] for a in self._derivatives(rows, z[None], library))
        else:
            # XGBoost fits each column of targets by itself.
            each = (Rows(rows.loss, y, rows.weights) for y in rows.y.T)
            pairs = [self._derivatives(r, z[None, :, k], library) for k, r in enumerate(each)]
            gradient, hessian = (np.concatenate(part).T for part in zip(*pairs, strict=True))
        return gradient.reshape(np.shape(y_pred)), hessian.reshape(np.shape(y_pred))

    def _read(self, y_true: Any, y_pred: Any, weights: Any) -> tuple[Rows, np.ndarray]:
        loss = self.loss
        if np.ndim(y_pred) == 2 and np.shape(y_true) == (np.size(y_pred),):
            y_true = np.reshape(y_true, np.shape(y_pred))  # XGBoost flattens a table of targets.
        named = {"the scores": y_pred, "the targets": y_true}
        if weights is not None and np.size(weights):
            named["sample_weight"] = weights
        arrays = read(named | loss.data, "rows")
        z, y = np.atleast_1d(arrays["the scores"], arrays["the targets"])
        if loss.several and z.ndim == 1:
            raise ValueError(
                "the loss has several outputs, but the library gave one score for each row: set "
                "num_class and metric='None' in LightGBM or num_target in XGBoost, or use "
                "numeric.BoostedModel"
            )
        if not loss.several and y.shape != z.shape:
            raise ValueError(
                f"the loss has one output, but got scores of shape {z.shape} for targets of shape "
                f"{y.shape}: for multiclass, give the Loss an array z"
            )
        if (weights := arrays.get("sample_weight")) is not None:
            check_weights(weights, "sample_weight")
            if weights.shape != z.shape[:1] or not np.isfinite(weights).all():
                raise ValueError(f"sample_weight must be {len(z)} finite numbers")
        return Rows(loss.with_data({name: arrays[name] for name in loss.data}), y, weights), z

    def _derivatives(self, rows: Rows, z: np.ndarray, library: _Defaults) -> tuple[Any, Any]:
        if not z.size:
            return np.zeros(z.shape), np.zeros(z.shape)
        if rows.weights is not None and not rows.weights.all():
            # Whatever stands in a row of weight 0 is not looked at.
            kept, both = np.flatnonzero(rows.weights), np.zeros((2, *z.shape))
            both[:, :, kept] = self._derivatives(rows.take(kept), z[:, kept], library)
            return both[0], both[1]
        rows = replace(rows, loss=with_ends_closed(rows.loss, rows.y))
        rows.loss.check_targets(rows.y)
        kinds = self._kinds(len(z))
        rows = replace(rows, partial=any(kind.partial for kind in kinds))
        gradient, hessian = rows.derivatives(z)
        rows.refuse_overflow("gradient", gradient, z)
        hessian = row_curvature(rows, z, gradient, hessian, kinds)
        if len(rows) >= _LEAF and (cause := _cause(rows, z, gradient, hessian, kinds, library)):
            raise ValueError(
                f"a bare objective cannot train this properly: {cause}. "
                "Use numeric.BoostedModel(loss, booster), which can"
            )
        gradient, hessian = rows.weighted(gradient), rows.weighted(hessian)
        rows.refuse_overflow("Hessian", hessian, z)
        return gradient, hessian

    def _kinds(self, outputs: int) -> Sequence[Kind]:
        if len(self._known) != outputs:
            self._known = kinds_of(self.loss, outputs)
        return self._known


def _cause(
    rows: Rows,
    z: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
    kinds: Sequence[Kind],
    library: _Defaults,
) -> str | None:
    """Why the library, at its defaults, would give a poor model without a word; if it would."""
    obstacle = _obstacle(rows, z, gradient, hessian, kinds, library)
    if rows.weights is None or (mean := rows.weights.mean()) >= 1:
        return obstacle
    if obstacle:
        scaled = replace(rows, weights=mean_one(rows.weights))
        if remaining := _obstacle(scaled, z, gradient, hessian, kinds, library):
            return remaining
    else:
        # A curvature that falls as a classifier grows sure is no fault of the weights.
        curvature = max((hessian @ rows.weights).max() / len(rows), _USUAL_CURVATURE * mean)
        if curvature * max(_LEAF, len(rows) / _LEAVES) >= library.least:
            return None
    return (
        f"the weights have a mean of {mean:.2g}, which scales the curvature down, and the library "
        f"makes no leaf with less than {library.least:g} in all (divide the weights by their mean)"
    )


def _obstacle(
    rows: Rows,
    z: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
    kinds: Sequence[Kind],
    library: _Defaults,
) -> str | None:
    """What in the loss's shape, its units or the start would hold the library back."""
    some = evenly(len(rows), _ROWS_TO_JUDGE)
    residuals = [k for k, kind in enumerate(kinds) if kind.residual]
    starting = not np.ptp(z[:, some], axis=1).any()
    if not (residuals or starting):
        return None
    sample, at = rows.take(some), np.ascontiguousarray(z[:, some])
    if any(not kinds[k].quadratic and lopsided(sample, at, k) for k in residuals):
        return "the loss is straight, and over ten times as steep on one side as on the other"
    arrived, curvature = _arrived(sample, gradient[:, some]), hessian[:, some]
    slow = False
    if starting and np.ptp(sample.y, axis=0).any():
        arrived, curvature = _rehearsal(sample, at, kinds, library, len(rows) / len(sample))
        slow = not arrived
    for k in residuals:
        mean = float(sample.weighted(curvature[k]).mean())
        if mean * (_LEAF if arrived else len(rows)) < library.least:
            return (
                f"in the targets' units the curvature is {mean:.2g} a row, and the library makes "
                f"no leaf with less than {library.least:g} in all"
            )
    if slow:
        return (
            f"from a start of {at[:, 0].tolist()}, most of 100 rounds would go on reaching the "
            "best constant (init_score in LightGBM, or base_score in XGBoost, sets the start)"
        )
    return None


def _rehearsal(
    rows: Rows, z: np.ndarray, kinds: Sequence[Kind], library: _Defaults, copies: float
) -> tuple[bool, np.ndarray]:
    """Boost trees of one leaf. Say whether they reach the best constant, and the curvature then."""
    for _ in range(_ROUNDS_TO_ARRIVE):
        gradient, hessian = rows.derivatives(z)
        hessian = row_curvature(rows, z, gradient, hessian, kinds)
        if _arrived(rows, gradient):
            return True, hessian
        usual = hessian.copy()
        for k, kind in enumerate(kinds):
            if kind.residual and not kind.quadratic:
                # A row at its target pins one constant for good, but only one leaf of a real tree.
                usual[k] = np.minimum(usual[k], np.quantile(usual[k], 0.8))
        pull, total = (copies * rows.weighted(a).sum(axis=1) for a in (gradient, usual))
        steps = np.where(total < library.least, 0, pull / (total + library.penalty))
        z = z - library.rate * steps[:, None]
    return False, hessian


def _arrived(rows: Rows, gradient: np.ndarray) -> bool:
    mean, square = (np.average(a, axis=1, weights=rows.weights) for a in (gradient, gradient**2))
    # A class that none of the rows has pulls them all alike, and has nowhere to arrive.
    absent = (np.ptp(gradient, axis=1) <= 1e-9 * np.abs(mean)) & (rows.loss.first_label is not None)
    return bool(((mean**2 <= _ARRIVED**2 * square) | absent).all())
