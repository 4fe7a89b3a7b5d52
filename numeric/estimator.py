"""``fit`` as a scikit-learn estimator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import issparse

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("LinearModel needs scikit-learn: install the 'sklearn' extra") from error

from numeric.data import check_weights, read
from numeric.linear import fit
from numeric.linear.inputs import check_counted_targets
from numeric.linear.solver import squared_error
from numeric.solvers.outcome import Array

if TYPE_CHECKING:
    from numeric.loss import Loss


def _check_kinds(X: Any, **columns: Any) -> None:
    """Refuse what scikit-learn would misread. Its own checks, whose words callers rely on, do for
    plain arrays."""
    given = {name: value for name, value in {"X": X, **columns}.items() if value is not None}
    plain = [
        name
        for name, value in given.items()
        if issparse(value) or (type(value) is np.ndarray and value.dtype.kind not in "mM")
    ]
    if len(plain) < len(given):
        read(given, "rows", finite=True, convert=False, as_is=plain)


class LinearModel(RegressorMixin, BaseEstimator):
    """A linear predictor under any loss, for pipelines, grid searches and cross-validation.

    ``predict`` gives the raw prediction z, and ``score`` its R². Where z is not on the scale of the
    targets, as with log-odds, choose models with ``scoring=LinearModel.negative_loss``.

    Args:
        loss: A ``Loss``; by default (z − y)²/2.
        l2: The strength of the ridge penalty.
        l1: The strength of the lasso penalty.
        l0: The price of each column that is used.
        fit_intercept: Whether to fit an intercept.

    Attributes:
        coef_: One slope for each column.
        intercept_: The constant term.
        converged_: Whether the fit reached a minimum.
    """

    def __init__(
        self,
        loss: Loss | None = None,
        *,
        l2: float = 0,
        l1: float = 0,
        l0: float = 0,
        fit_intercept: bool = True,
    ) -> None:
        self.loss = loss
        self.l2 = l2
        self.l1 = l1
        self.l0 = l0
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows of ``X``, as ``numeric.fit`` does."""
        _check_kinds(X, y=y, sample_weight=sample_weight)
        X, y = validate_data(self, X, y, accept_sparse="csr", y_numeric=True)
        result = fit(
            self.loss or squared_error(),
            X,
            y,
            l2=self.l2,
            l1=self.l1,
            l0=self.l0,
            weights=sample_weight,
            intercept=self.fit_intercept,
        )
        self.coef_, self.intercept_ = result.coef, result.intercept
        self.converged_ = result.converged
        return self

    def predict(self, X: Any) -> Array:
        """The raw prediction z for each row."""
        check_is_fitted(self)
        _check_kinds(X)
        return (
            validate_data(self, X, accept_sparse="csr", reset=False) @ self.coef_ + self.intercept_
        )

    def negative_loss(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean loss on these rows, so that greater is better."""
        loss, weights = (
            self.loss or squared_error(),
            1.0 if sample_weight is None else sample_weight,
        )
        given = {"X": X, "y": y, "sample_weight": weights}
        _, y, weights = read(given, "rows", finite=True, as_is=["X"]).values()
        if y.ndim != 1:
            raise ValueError(f"y must hold one number for each row, but its shape is {y.shape}")
        check_weights(weights, "sample_weight")
        weights = np.broadcast_to(weights, y.shape)
        check_counted_targets(loss, y, weights, loss.data)
        losses = np.where(weights > 0, loss.value(self.predict(X), y), 0.0)
        return -float(np.average(losses, weights=weights))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the raw predictions."""
        _check_kinds(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
