"""``BoostedModel``'s training, run by LightGBM."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import lightgbm
import numpy as np

from numeric.boosting.training import NOISE_GAIN, LeafRules, Sample, Training

# LightGBM's names for each setting that is read here. It heeds the first that is given.
_NAMES = {
    "rate": ("learning_rate", "shrinkage_rate", "eta"),
    "l1": ("lambda_l1", "reg_alpha", "l1_regularization"),
    "l2": ("lambda_l2", "reg_lambda", "lambda", "l2_regularization"),
    "longest": ("max_delta_step", "max_tree_output", "max_leaf_output"),
    "gain": ("min_gain_to_split", "min_split_gain"),
}
_OURS = "objective objective_type app application loss metric metrics metric_types class_weight"
_FIXING = "monotone_constraints mc monotone_constraint monotonic_cst linear_tree linear_trees"
_FIXING += " path_smooth"
# With more leaves than this, or few rows, a binary search beats a comparison with each leaf.
_FEW_LEAVES, _MANY_ROWS = 100, 2000


def train(
    booster: Any, samples: Sequence[Sample], callbacks: Sequence[Any], verbose: bool
) -> tuple[Training, Any, dict]:
    """The finished training, the library's model, and the mean loss of each round."""
    params = {name: value for name, value in booster.get_params().items() if value is not None}
    if ours := [name for name in _OURS.split() if name in params]:
        raise ValueError(f"BoostedModel trains and evaluates on its loss: leave out {ours[0]}")
    if {"dart", "rf", "random_forest"} & {params.get(n) for n in ("boosting_type", "boosting")}:
        raise ValueError("BoostedModel adds one tree after another, so it cannot use dart or rf")
    outputs = len(samples[0].z)
    fixed = next((name for name in _FIXING.split() if np.any(params.get(name, 0))), None)
    training = Training(samples, outputs / max(outputs - 1, 1), fixed)
    trees = _Trees(training, params)
    count = params.pop("n_estimators")
    params.pop("importance_type")
    if not isinstance(seed := params.get("random_state", 0), int | np.integer):
        params["random_state"] = int.from_bytes(seed.bytes(3))
    params |= {"lambda_l1": trees.setting("l1") * training.l1_scale}
    params |= {"max_delta_step": trees.setting("longest") / training.units.max()}
    least_gain = max(trees.setting("gain") * training.gain_scale, NOISE_GAIN * training.straight)
    # With a custom objective, LightGBM fails if it has dropped every feature as too rare to split.
    params = {"feature_pre_filter": False, **params, "min_gain_to_split": least_gain}
    for main, *aliases in _NAMES.values():
        for alias in aliases if main in params else ():
            params.pop(alias, None)
    # LightGBM copies its parameters deeply, and a plain function is the one thing it leaves alone.
    params |= {"objective": lambda *_: trees.derivatives(), "metric": "None", "num_class": outputs}
    data, *others = trees.datasets
    history: dict = {}
    monitors: list = [lightgbm.record_evaluation(history), *[lightgbm.log_evaluation()] * verbose]
    model = lightgbm.train(
        params,
        data,
        count,
        valid_sets=others,
        feval=trees.metric,
        callbacks=[*trees.callbacks(), *monitors, *callbacks],
    )
    return training, model, history


def rounds(model: Any) -> int:
    return model.current_iteration()


def predict(booster: Any, model: Any, X: Any) -> np.ndarray:
    """The sum of the trees."""
    return model.predict(X, raw_score=True, num_threads=max(booster.n_jobs or 0, 0))


class _Trees:
    """LightGBM's side of a ``Training``."""

    def __init__(self, training: Training, params: dict[str, Any]) -> None:
        self._training, self._params = training, dict(params)
        first, *others = training.samples
        data = lightgbm.Dataset(first.X, np.zeros(len(first.rows)))
        self.datasets = [data, *(data.create_valid(s.X, np.zeros(len(s.rows))) for s in others)]
        self._scores = [np.zeros(sample.z.shape) for sample in training.samples]
        self._model: Any = None
        self._moves: dict[int, np.ndarray] = {}
        self._pending = False

    def setting(self, key: str) -> float:
        return float(next((self._params[n] for n in _NAMES[key] if n in self._params), 0))

    def callbacks(self) -> list[Callable[[Any], None]]:
        def before(env: Any) -> None:
            self._model, self._rate = env.model, env.params["learning_rate"]

        def after(env: Any) -> None:
            self._advance()

        # They run after a callback that changes the learning rate, and before one that stops early.
        vars(before).update(before_iteration=True, order=1000)
        vars(after).update(order=-1000)
        return [before, after]

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        self._pending = True
        gradient, hessian = self._training.derivatives()
        return (gradient.T, hessian.T) if len(gradient) > 1 else (gradient[0], hessian[0])

    def metric(self, scores: np.ndarray, data: Any) -> tuple[str, float, bool]:
        self._advance()
        return "loss", self._training.mean_loss(self.datasets.index(data)), False

    def _advance(self) -> None:
        if self._pending:
            self._pending, self._moves = False, {}
            # An evaluation is LightGBM's one public way to show its running scores.
            self._model.eval_train(self._note_scores)
            self._model.eval_valid(self._note_scores)
            # Once no split gains anything, LightGBM adds no tree.
            if self._moves[0].any():
                self._training.advance(self)

    def _note_scores(self, scores: np.ndarray, data: Any) -> list:
        position = self.datasets.index(data)
        before = self._scores[position]
        self._moves[position] = scores.T.reshape(before.shape) - before
        before[...] = scores.T
        return []

    def moves(self, sample: int) -> np.ndarray:
        return self._moves[sample]

    def leaves(self, sample: int, output: int) -> np.ndarray:
        """A row's move is the value of its leaf, which is many times quicker than a prediction."""
        last = {"start_iteration": self._model.current_iteration() - 1, "num_iteration": 1}
        line = re.findall("^leaf_value=(.*)", self._model.model_to_string(**last), re.M)[output]
        values, moves = np.array(line.split(), float), self._moves[sample][output]
        order = np.argsort(values)
        values, scores = values[order], self._scores[sample][output]
        if (
            np.diff(values) <= 1e-15 * (max(scores.max(), -scores.min()) + abs(values).max())
        ).any():
            X, threads = self._training.samples[sample].X, max(self._params.get("n_jobs", 0), 0)
            return self._model.predict(X, pred_leaf=True, num_threads=threads, **last)[:, output]
        between = (values[1:] + values[:-1]) / 2
        if len(values) > _FEW_LEAVES or len(moves) < _MANY_ROWS:
            return order[np.searchsorted(between, moves)]
        ranks = np.zeros(len(moves), np.uint8)
        for threshold in between:
            ranks += (moves > threshold).view(np.uint8)
        return order.take(ranks)

    def set_leaves(self, output: int, leaves: np.ndarray, values: np.ndarray) -> None:
        tree = (self._model.current_iteration() - 1) * len(self._scores[0]) + output
        for leaf, value in zip(leaves.tolist(), values.tolist(), strict=True):
            self._model.set_leaf_output(tree, leaf, value)

    def rules(self) -> LeafRules:
        longest = max(self.setting("longest"), 0) or np.inf
        return LeafRules(self._rate, self.setting("l1"), self.setting("l2"), longest)
