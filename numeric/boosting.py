"""A loss as an objective for LightGBM and XGBoost."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.data import read

if TYPE_CHECKING:
    from numeric.loss import Loss

# Both libraries keep gradients in float32.
_LARGEST = float(np.finfo(np.float32).max)
_LEAST_HESSIAN = 1e-16
# The longest step, in raw score, that a loss with a link function is trusted to take.
_LONGEST_STEP = 4.0
# By default no leaf is made whose Hessians sum to less than 1 in XGBoost, or 0.001 in LightGBM.
# These means allow leaves of 50 rows in the one and 10 in the other.
_LEAST_MEAN_IN_XGBOOST, _LEAST_MEAN = 0.02, 1e-4
_ROWS_FOR_MEDIAN = 4096


class Objective:
    """The gradient and a positive Hessian of a loss, in the forms that the libraries ask for.

    A tree's leaf moves by ``−Σg / Σh``, so a Hessian ``h`` that is zero or negative stops training
    or sends it uphill. The Hessian is therefore raised to a stand-in, by the kind of loss:

    - A loss of the residual, or one that is least at ``z = y`` (pinball, Huber, Student-t), has
      ``|g| / max(|z − y|, m)``, where ``m`` is the median of ``|z − y|``. The step is then on the
      scale of the residuals.
    - Any other loss that is not strictly convex (focal, hinge) has ``|g| / 4``.
    - A strictly convex one (logistic, Poisson) keeps its true Hessian. Only where the gradient is
      not bounded by 1, and the curvature grows along a step ``s`` of over 4, is that step cut to
      ``4 + log(s/4)``.

    The gradient is the true one, unless the residuals are so large that the library would make no
    leaf with the ``h`` that they need. Then ``g`` and ``h`` are scaled up together. That leaves
    ``−Σg / Σh`` as it was, and weakens the library's penalties on leaves by the same factor.
    """

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        self.__name__ = "objective"

    def __repr__(self) -> str:
        return f"{self.loss!r}.objective"

    def __call__(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and Hessian, from ``(y_true, y_pred)`` or ``(predictions, dataset)``.

        Raises:
            ValueError: If a target is outside the loss's domain, or a gradient is not finite.
        """
        if hasattr(y_pred, "get_label"):
            y_true, y_pred, sample_weight = y_pred.get_label(), y_true, y_pred.get_weight()
        y, z = read({"y_true": y_true, "y_pred": y_pred}, "free", convert=False).values()
        if y.size != z.size:
            raise ValueError(
                f"the objective takes one score for each target, but got scores of shape {z.shape} "
                f"for {y.size} targets: a Loss has one output, and cannot do multiclass"
            )
        y = y.reshape(z.shape)
        self.loss.check_targets(y)
        gradient, hessian = self.loss.derivatives(z, y)
        if not z.size:
            return gradient, hessian
        _refuse_overflow("gradient", gradient, z, y)
        hessian = self._positive(gradient, hessian, z, y)
        if self._of_residual:
            # XGBoost's scores are float32, and LightGBM's are float64.
            least = _LEAST_MEAN_IN_XGBOOST if z.dtype == np.float32 else _LEAST_MEAN
            if (scale := least / hessian.mean()) > 1:
                gradient, hessian = gradient * scale, hessian * scale
        if sample_weight is not None and np.size(sample_weight):
            weights = read({"w": sample_weight}, "free")["w"]
            if weights.size != z.size or not ((weights >= 0) & (weights <= _LARGEST)).all():
                raise ValueError(f"sample_weight must be {z.size} finite numbers, none negative")
            gradient *= weights.reshape(z.shape)
            hessian *= weights.reshape(z.shape)
        _refuse_overflow("Hessian", hessian, z, y)
        return gradient, hessian

    def _positive(
        self, gradient: np.ndarray, hessian: np.ndarray, z: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        slope = np.abs(gradient)
        if self._of_residual:
            distance = np.abs(z - y)
            usual = (
                np.median(distance.ravel()[:: 1 + z.size // _ROWS_FOR_MEDIAN]) or distance.mean()
            )
            stand_in = slope / np.maximum(distance, usual or 1)
        elif self._strictly_convex:
            hessian = np.fmax(hessian, _LEAST_HESSIAN)
            return hessian if slope.max() <= 1 else self._braked(gradient, hessian, z, y)
        else:
            stand_in = slope / _LONGEST_STEP
        # An infinite curvature, as of |z − y|^1.5 at z = y, would freeze the row's whole leaf.
        raised = np.where(np.isfinite(hessian), np.maximum(hessian, stand_in), stand_in)
        # Rows on a flat part still hold their leaf back, as much as the others do.
        flat = raised < _LEAST_HESSIAN
        if flat.any():
            raised[flat] = 1 if flat.all() else raised[~flat].mean()
        return raised

    def _braked(
        self, gradient: np.ndarray, hessian: np.ndarray, z: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        """The Hessian, raised in rows whose Newton step would run far up an exponential."""
        far = np.abs(gradient) > _LONGEST_STEP * hessian
        slope, curvature = gradient[far], hessian[far]
        step = _LONGEST_STEP + np.log(np.abs(slope) / curvature / _LONGEST_STEP)
        ahead = self.loss.hessian(z[far] - np.copysign(step, slope), y[far])
        hessian[far] = np.where(ahead <= 2 * curvature, curvature, np.abs(slope) / step)
        return hessian

    @cached_property
    def _of_residual(self) -> bool:
        """Whether the loss is least at ``z = y`` for real targets, or depends only on ``z − y``."""
        targets = np.array([[0.37], [2.6], [57.0]])
        below, above = self.loss.gradient(targets * [1 - 1e-6, 1 + 1e-6], targets).T
        shifted = self.loss.gradient(targets + np.array([-1.9, 0.1, 1.3]), targets)
        return bool(((below <= 0) & (above >= 0)).all() or np.allclose(shifted, shifted[0], atol=0))

    @cached_property
    def _strictly_convex(self) -> bool:
        """Whether the Hessian is positive over the usual scores. Being wrong costs only speed."""
        hessian = self.loss.hessian(np.linspace(-6.1, 5.9, 25), [[0.0], [1.0]])
        return bool((hessian > 0).all(axis=1).any() and not (hessian < 0).any())


def _refuse_overflow(name: str, values: np.ndarray, z: np.ndarray, y: np.ndarray) -> None:
    if not -_LARGEST <= values.min() <= values.max() <= _LARGEST:
        row = np.flatnonzero(~(np.abs(values) <= _LARGEST))[0]
        raise ValueError(
            f"the {name} is not finite in float32: it is {values.flat[row]:g} in row {row}, where "
            f"the score is {z.flat[row]:g} and the target is {y.flat[row]:g}"
        )
