"""``BoostedModel``: LightGBM or XGBoost on any loss, as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

try:
    from sklearn.base import BaseEstimator, RegressorMixin, clone
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("BoostedModel needs scikit-learn: install the 'sklearn' extra") from error

from numeric.boosting.kinds import have_a_spread, kinds_of
from numeric.boosting.rows import Rows, mean_one
from numeric.boosting.training import Sample
from numeric.data import check_weights, read
from numeric.open_ends import with_ends_closed

if TYPE_CHECKING:
    from numeric.loss import Loss

_LIBRARIES = {"LGBMRegressor": "with_lightgbm", "XGBRegressor": "with_xgboost"}
_PATIENCE, _LEAST_HELD_OUT = 20, 10


class BoostedModel(RegressorMixin, BaseEstimator):
    """Boosted trees under any loss, trained as the libraries train their own objectives.

    It starts from the best constant, and finds leaves' values on the true loss where Newton's step
    is poor. ``predict`` gives the raw scores z, and ``score`` minus the mean loss.

    Args:
        loss: A ``Loss``, with one output or several.
        booster: An ``LGBMRegressor`` or ``XGBRegressor`` with no objective or metric. Only its
            settings are used.
        validation_fraction: A scale that is fitted to a mean's training errors shrinks as the mean
            overfits, and the loss on new rows then grows without bound. So for such a loss, unless
            ``fit`` is given an ``eval_set``, the number of rounds is first chosen on this share of
            the rows. With 0, all of ``n_estimators`` are kept.

    Attributes:
        booster_: The library's own ``Booster``. The scores are ``start_ + unit_ *`` its raw ones.
        start_: The best constant.
        unit_: The score that one unit of the library's stands for.
        n_estimators_: The rounds that were kept.
        evals_result_: The mean loss on each of ``eval_set``, round by round.
    """

    def __init__(self, loss: Loss, booster: Any, *, validation_fraction: float = 0.2) -> None:
        self.loss = loss
        self.booster = booster
        self.validation_fraction = validation_fraction

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Sequence[tuple] | None = None,
        callbacks: Sequence[Any] | None = None,
        verbose: bool = False,
        **per_row: Any,
    ) -> Self:
        """Train on the rows of ``X``.

        Args:
            sample_weight: Only their ratios matter: they are scaled to a mean of 1.
            eval_set: Rows for early stopping, each ``(X, y)`` or ``(X, y, per_row)``, where the
                last is a dict that may also hold ``sample_weight``.
            callbacks: The library's own, such as ``lightgbm.early_stopping(10)``.
            verbose: Whether to print each round's loss on ``eval_set``.
            per_row: An ``offset`` to add to the scores, and values for the loss's parameters, by
                name or in a dict ``data``.
        """
        library = self._library()
        validate_data(self, X, y, skip_check_array=True)
        samples = [self._sample(X, y, None, sample_weight=sample_weight, **per_row)]
        for others, targets, *more in _listed(eval_set or ()):
            validate_data(self, others, skip_check_array=True, reset=False)
            samples.append(self._sample(others, targets, len(samples[0].z), **dict(*more)))
        booster = self.booster if len(samples) > 1 else self._with_safe_rounds(samples[0])
        training, self.booster_, self.evals_result_ = library.train(
            booster, samples, callbacks or (), bool(verbose)
        )
        self.start_, self.unit_ = (
            values if self.loss.several else float(values[0])
            for values in (training.start, training.units)
        )
        self.n_estimators_ = library.rounds(self.booster_)
        if self.loss.restricts_scores:
            rows, scores = samples[0].rows, samples[0].z[0] + self.predict(samples[0].X)
            rows.loss.refuse_scores(scores, rows.y)
        return self

    def predict(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The raw score of each row or, for several outputs, a table of shape (rows, outputs)."""
        check_is_fitted(self)
        X = _features(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        trees = self._library().predict(self.booster, self.booster_, X).astype(float)
        z = self.start_ + self.unit_ * trees.reshape(-1, *np.shape(self.start_))
        if offset is not None:
            arrays = read({"X": X, "offset": offset}, "rows", finite=True, as_is=["X"])
            z += _offsets(arrays["offset"], np.size(self.start_), len(z)).T.reshape(z.shape)
        return z

    def score(self, X: Any, y: Any, sample_weight: Any = None, **per_row: Any) -> float:
        """Minus the mean loss on these rows, so that greater is better."""
        check_is_fitted(self)
        sample = self._sample(X, y, np.size(self.start_), sample_weight=sample_weight, **per_row)
        return -sample.rows.mean_loss(sample.z + self.predict(sample.X).T)

    negative_loss = score

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.regressor_tags.poor_score = True
        return tags

    def _with_safe_rounds(self, sample: Sample) -> Any:
        """The booster, with no more rounds than help on held-out rows if the loss has a scale."""
        if not 0 <= self.validation_fraction < 1:
            raise ValueError(
                f"validation_fraction must be in [0, 1): got {self.validation_fraction}"
            )
        rows, held = sample.rows, int(self.validation_fraction * len(sample.rows))
        several = self.loss.several and held >= _LEAST_HELD_OUT
        if not (several and have_a_spread(kinds_of(rows.loss, len(sample.z)))):
            return self.booster
        order = np.random.default_rng(0).permutation(len(rows))
        parts = [
            Sample(_taken(sample.X, part), rows.take(part), sample.z[:, part])
            for part in (order[held:], order[:held])
        ]
        library, booster = self._library(), clone(self.booster)
        trial = clone(booster).set_params(early_stopping_rounds=_PATIENCE)
        _, model, _ = library.train(trial, parts, (), False)
        return booster.set_params(n_estimators=library.rounds(model))

    def _library(self) -> Any:
        kinds = [kind.__name__ for kind in type(self.booster).__mro__]
        if "DaskLGBMRegressor" in kinds or not (names := _LIBRARIES.keys() & kinds):
            raise TypeError(f"booster must be an LGBMRegressor or an XGBRegressor: got {kinds[0]}")
        return import_module(f"numeric.boosting.{_LIBRARIES[names.pop()]}")

    def _sample(
        self,
        X: Any,
        y: Any,
        outputs: int | None,
        /,
        *,
        sample_weight: Any = None,
        offset: Any = None,
        data: Mapping[Any, Any] | None = None,
        **named: Any,
    ) -> Sample:
        """The rows that have any weight, checked."""
        loss = self.loss.bind(data, **named)
        if loss.parameters:
            raise ValueError(f"the loss needs a value for {loss.parameters[0]}: pass it by name")
        given = {"the targets": y, "the weights": sample_weight, "the offset": offset, **loss.data}
        present = {name: value for name, value in given.items() if value is not None}
        arrays = read({"X": _features(X), **present}, "rows", as_is=["X"])
        X, count = arrays.pop("X"), len(np.atleast_1d(arrays.get("the targets", ())))
        if not count or arrays["the targets"].ndim != (1 if loss.y.is_Symbol else 2):
            shape = "one number" if loss.y.is_Symbol else "a number for each output"
            raise ValueError(f"y must have {shape} in each row, and there must be some rows")
        if (weights := arrays.get("the weights")) is not None:
            check_weights(weights, "sample_weight")
            if weights.shape != (count,) or not 0 < weights.max() < np.inf:
                raise ValueError(f"sample_weight must be {count} finite numbers, not all zero")
            weights = arrays["the weights"] = mean_one(weights)
            if not weights.all():
                kept = np.flatnonzero(weights)
                arrays = {name: a[kept] if a.ndim else a for name, a in arrays.items()}
                X = _taken(X, kept)
        columns = {name: arrays.pop(name) for name in loss.data}
        y = read(arrays, "rows", finite=True)["the targets"]
        loss = with_ends_closed(loss.with_data(columns), y)
        read(loss.data, "rows", finite=True)
        rows = Rows(loss, y, arrays.get("the weights")).take(slice(None))
        rows.loss.check_targets(y)
        outputs = outputs or loss.outputs or _outputs(y, loss.first_label)
        return Sample(X, rows, _offsets(arrays.get("the offset", np.zeros(())), outputs, len(y)))


def _listed(eval_set: Sequence[Any]) -> Sequence[tuple]:
    """LightGBM also takes one ``(X, y)`` by itself."""
    return [tuple(eval_set)] if eval_set and hasattr(eval_set[0], "shape") else eval_set


def _features(X: Any) -> Any:
    """``X`` for the library, which reads a frame's categories and missing values itself."""
    if sparse.issparse(X):
        return sparse.csr_matrix(X)
    if hasattr(X, "columns") and not hasattr(X, "compute"):
        return X
    (X,) = read({"X": X}, "free", convert=False).values()
    return check_array(X, ensure_all_finite=False, input_name="X")


def _taken(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _outputs(y: np.ndarray, first_label: int | None) -> int:
    if y.ndim == 1 and first_label is None:
        raise ValueError("the targets do not show the number of outputs: bind it in the loss")
    return y.shape[1] if y.ndim > 1 else max(int(y.max()) - (first_label or 0) + 1, 2)


def _offsets(offset: np.ndarray, outputs: int, rows: int) -> np.ndarray:
    if offset.ndim and offset.size != outputs * rows:
        raise ValueError(f"offset must have a column for each of the loss's {outputs} outputs")
    return np.broadcast_to(offset.T, (outputs, rows)).copy()
