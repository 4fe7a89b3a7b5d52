"""A loss as a bare objective for LightGBM and XGBoost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.boosting.curvature import row_curvature
from numeric.boosting.kinds import Kind, kinds_of
from numeric.boosting.obstacles import LIGHTGBM, XGBOOST, Defaults, Round
from numeric.boosting.rows import Rows
from numeric.data import check_weights, read
from numeric.open_ends import with_ends_closed

if TYPE_CHECKING:
    from numeric.loss import Loss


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
        library = XGBOOST if getattr(y_pred, "dtype", None) == np.float32 else LIGHTGBM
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

    def _derivatives(self, rows: Rows, z: np.ndarray, library: Defaults) -> tuple[Any, Any]:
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
        if cause := Round(rows, z, gradient, hessian, kinds, library).obstacle():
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
