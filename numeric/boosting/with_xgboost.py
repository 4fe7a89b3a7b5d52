"""``BoostedModel``'s training, run by XGBoost."""

from __future__ import annotations

import json
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import xgboost
from xgboost.callback import CallbackContainer, EarlyStopping, EvaluationMonitor, TrainingCallback

from numeric.boosting.training import LeafRules, Sample, Training

# The value of each setting under which a round has one plain tree for each output.
_PLAIN = {"booster": "gbtree", "num_parallel_tree": 1, "multi_strategy": "one_output_per_tree"}


def train(
    booster: Any, samples: Sequence[Sample], callbacks: Sequence[Any], verbose: bool
) -> tuple[Training, Any, dict]:
    """The finished training, the library's model, and the mean loss of each round."""
    if booster.objective not in (None, "reg:squarederror") or booster.eval_metric is not None:
        name = "objective" if booster.eval_metric is None else "eval_metric"
        raise ValueError(f"BoostedModel trains and evaluates on its loss: leave out {name}")
    params = {name: value for name, value in booster.get_xgb_params().items() if value is not None}
    if params.get("booster") == "dart" or params.get("rate_drop"):
        raise ValueError("BoostedModel adds one tree after another, so it cannot use dart")
    fixed = [name for name, plain in _PLAIN.items() if params.get(name, plain) != plain]
    fixed += ["monotone_constraints"] * ("monotone_constraints" in params)
    training = Training(samples, 2.0, next(iter(fixed), None))
    l1, longest = params.pop("alpha", params.get("reg_alpha", 0)), params.get("max_delta_step", 0)
    params |= {"reg_alpha": l1 * training.l1_scale} if l1 else {}
    params |= {
        n: params[n] * training.gain_scale for n in ("gamma", "min_split_loss") if n in params
    }
    params |= {"max_delta_step": longest / training.units.max()} if longest else {}
    callbacks = [*deepcopy(booster.callbacks or []), *callbacks]
    trees = _Trees(training, booster, l1, longest or np.inf, scheduled=bool(callbacks))
    callbacks += [EvaluationMonitor()] * verbose
    if booster.early_stopping_rounds:
        callbacks.append(EarlyStopping(rounds=booster.early_stopping_rounds))
    # This is xgboost.train, without its prediction of scores that are known here already.
    data, hooks = trees.matrices[0], CallbackContainer([trees, *callbacks])
    params |= {"base_score": 0, "disable_default_eval_metric": True}
    with xgboost.config_context(verbosity=booster.verbosity):
        model = hooks.before_training(xgboost.Booster(params, trees.matrices))
        for turn in range(booster.get_num_boosting_rounds()):
            if hooks.before_iteration(model, turn, data, []):
                break
            gradient, hessian = training.derivatives()
            model.boost(data, turn, grad=gradient.T, hess=hessian.T)
            if hooks.after_iteration(model, turn, data, []):
                break
        return training, trees.finished(hooks.after_training(model)), dict(hooks.history)


def rounds(model: Any) -> int:
    return model.num_boosted_rounds()


def predict(booster: Any, model: Any, X: Any) -> np.ndarray:
    """The sum of the trees."""
    return model.predict(xgboost.DMatrix(X, **_reading(booster)), output_margin=True)


def _reading(booster: Any) -> dict[str, Any]:
    names = "missing", "enable_categorical", "feature_types"
    return {"nthread": booster.n_jobs, **{name: getattr(booster, name) for name in names}}


class _Trees(TrainingCallback):
    """XGBoost's side of a ``Training``. It has no call to set a leaf, so that is done at the end.

    Args:
        scheduled: Whether a callback may change the settings between rounds.
    """

    def __init__(
        self, training: Training, booster: Any, l1: float, longest: float, scheduled: bool
    ) -> None:
        super().__init__()
        self._training, self._l1, self._longest, self._scheduled = training, l1, longest, scheduled
        first, *others = training.samples
        # The labels only tell XGBoost how many outputs there are.
        settings = {"label": np.zeros(first.z.T.shape, np.float32), "weight": training.weights}
        settings |= {"feature_weights": getattr(booster, "feature_weights", None)}
        data: xgboost.DMatrix
        if booster.tree_method in (None, "hist", "auto") and booster.booster != "gblinear":
            settings |= {"max_bin": booster.max_bin}
            data = xgboost.QuantileDMatrix(first.X, **settings, **_reading(booster))
        else:
            data = xgboost.DMatrix(first.X, **settings, **_reading(booster))
        self.matrices = [data, *(xgboost.DMatrix(s.X, **_reading(booster)) for s in others)]
        self._scores = [np.zeros(sample.z.shape) for sample in training.samples]
        self._values: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._leaves: dict[int, np.ndarray] = {}
        self._rules: LeafRules | None = None

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        self._model, self._round, self._leaves = model, epoch, {}
        self._training.advance(self)
        # A custom metric would pass through text with six decimals, which small losses lack.
        for sample in range(1, len(self.matrices)):
            log = evals_log.setdefault(f"validation_{sample - 1}", {"loss": []})
            log["loss"].append(self._training.mean_loss(sample))
        return False

    def moves(self, sample: int) -> np.ndarray:
        before, data = self._scores[sample], self.matrices[sample]
        scores = self._model.predict(data, output_margin=True, validate_features=not self._round)
        self._scores[sample] = scores.T.reshape(before.shape).astype(float, order="C")
        return self._scores[sample] - before

    def leaves(self, sample: int, output: int) -> np.ndarray:
        if sample not in self._leaves:
            last, data = self._model[self._round], self.matrices[sample]
            found = last.predict(data, pred_leaf=True, validate_features=False)
            self._leaves[sample] = found.reshape(-1, len(self._scores[0]))
        return self._leaves[sample][:, output].astype(np.intp)

    def set_leaves(self, output: int, leaves: np.ndarray, values: np.ndarray) -> None:
        self._values[self._round * len(self._scores[0]) + output] = leaves, values

    def rules(self) -> LeafRules:
        if self._rules is None or self._scheduled:
            config = json.loads(self._model.save_config())
            own = config["learner"]["gradient_booster"]["tree_train_param"]
            self._rules = LeafRules(
                float(own["eta"]), self._l1, float(own["lambda"]), self._longest
            )
        return self._rules

    def finished(self, model: Any) -> Any:
        """The model with the leaves that were found, and without trees past the best round."""
        if (best := model.attr("best_iteration")) is not None:
            model = model[: int(best) + 1]
        if self._values:
            whole = json.loads(model.save_raw("json"))
            for place, tree in enumerate(whole["learner"]["gradient_booster"]["model"]["trees"]):
                for leaf, value in zip(*self._values.get(place, ((), ())), strict=True):
                    # A leaf keeps its value where a branch keeps its threshold.
                    tree["split_conditions"][leaf] = tree["base_weights"][leaf] = float(value)
            model.load_model(bytearray(json.dumps(whole), "utf-8"))
        return model.reset()  # This frees the training data.
