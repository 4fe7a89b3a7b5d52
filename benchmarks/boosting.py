"""`numeric.BoostedModel` against each library's own objective, both at the library's defaults.

    python -m benchmarks.boosting [SEED [ROWS [LOSS ...]]]

Losses are held-out means, less what a perfect prediction would lose. Times are CPU times of `fit`
on one thread, after a first fit has compiled the loss.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import sympy as sp
import xgboost
from scipy.special import expit, xlogy

import numeric

z, y, j, K = sp.symbols("z y j K")
scores, r = sp.IndexedBase("z"), z - y
CLASSES = 5
SCALES = ((1e-3, 0), (1, 0), (1e3, 0), (1e6, 0))


@dataclass(frozen=True)
class Case:
    """A loss, targets for it given a signal, and each library's own settings for the same loss."""

    loss: numeric.Loss
    draw: Callable[[np.random.Generator, np.ndarray], np.ndarray]
    lightgbm: dict[str, Any] | None
    xgboost: dict[str, Any] | None
    units: tuple[tuple[float, float], ...] = ((1, 0),)
    perfect: Callable[[np.ndarray], Any] = np.zeros_like


def noisy(random: np.random.Generator, signal: np.ndarray) -> np.ndarray:
    return signal[0] + np.exp(signal[1] / 4) * random.standard_t(5, signal.shape[1])


def compound(random: np.random.Generator, signal: np.ndarray) -> np.ndarray:
    return random.gamma(2 * random.poisson(np.exp(signal[0] / 2)), 0.5)


def quantile(level: float) -> Case:
    return Case(
        numeric.Loss(sp.Max(-level * r, (1 - sp.nsimplify(level)) * r), z, y),
        noisy,
        {"objective": "quantile", "alpha": level},
        {"objective": "reg:quantileerror", "quantile_alpha": level},
        (*SCALES, (1, 1e6)),
    )


CASES = {
    "logistic": Case(
        numeric.Loss(sp.log(1 + sp.exp(z)) - y * z, z, y),
        lambda random, signal: random.binomial(1, expit(signal[0] - 2)),
        {"objective": "binary"},
        {"objective": "binary:logistic"},
    ),
    "softmax": Case(
        numeric.Loss(sp.log(sp.Sum(sp.exp(scores[j]), (j, 0, K - 1))) - scores[y], scores, y),
        lambda random, signal: (signal + random.gumbel(size=signal.shape)).argmax(axis=0),
        {"objective": "multiclass", "num_class": CLASSES},
        {"objective": "multi:softprob", "num_class": CLASSES},
    ),
    "Poisson": Case(
        numeric.Loss(sp.exp(z) - y * z, z, y),
        lambda random, signal: random.poisson(np.exp(signal[0] / 2)),
        {"objective": "poisson"},
        {"objective": "count:poisson"},
        SCALES,
        lambda t: t - xlogy(t, t),
    ),
    "gamma": Case(
        numeric.Loss(y * sp.exp(-z) + z, z, y),
        lambda random, signal: random.gamma(3, np.exp(signal[0] / 2) / 3),
        {"objective": "gamma"},
        {"objective": "reg:gamma"},
        SCALES,
        lambda t: 1 + np.log(t),
    ),
    "Tweedie": Case(
        numeric.Loss(2 * y * sp.exp(-z / 2) + 2 * sp.exp(z / 2), z, y),
        compound,
        {"objective": "tweedie"},
        {"objective": "reg:tweedie"},
        SCALES,
        lambda t: 4 * np.sqrt(t),
    ),
    "Huber": Case(
        numeric.Loss(sp.Piecewise((r**2 / 2, abs(r) <= 1), (abs(r) - sp.S.Half, True)), z, y),
        noisy,
        {"objective": "huber", "alpha": 1},
        None,
        (*SCALES, (1, 1e6)),
    ),
    "pseudo-Huber": Case(
        numeric.Loss(sp.sqrt(1 + r**2) - 1, z, y),
        noisy,
        None,
        {"objective": "reg:pseudohubererror"},
        (*SCALES, (1, 1e6)),
    ),
    **{f"quantile {level}": quantile(level) for level in (0.01, 0.1, 0.5, 0.9, 0.99)},
}
LIBRARIES = {
    "lightgbm": (partial(lightgbm.LGBMRegressor, n_jobs=1, verbose=-1), "raw_score"),
    "xgboost": (partial(xgboost.XGBRegressor, n_jobs=1), "output_margin"),
}


def features(random: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Ten columns, and for each class a line, a wave and a product in columns chosen at random."""
    X = random.normal(size=(rows, 10))
    columns = (X[:, random.permutation(10)[:4]].T for _ in range(CLASSES))
    sizes = random.uniform(0.5, 1.5, (CLASSES, 3))
    parts = [(a, np.sin(2 * b), np.tanh(c * d)) for a, b, c, d in columns]
    return X, np.einsum("kp,kpn->kn", sizes, parts)


def timed(model: Any, X: np.ndarray, targets: np.ndarray) -> float:
    start = time.process_time()
    model.fit(X, targets)
    return time.process_time() - start


def compare(case: Case, library: str, seed: int, rows: int) -> tuple[list[float], list[float]]:
    """Our loss and our time over the built-in's, for each unit of the targets."""
    random, (make, raw) = np.random.default_rng(seed), LIBRARIES[library]
    X, signal = features(random, rows + 20_000)
    drawn, losses, times = case.draw(random, signal), [], []
    ours, theirs = numeric.BoostedModel(case.loss, make()), make(**getattr(case, library))
    ours.fit(X[:rows], drawn[:rows])
    for scale, shift in case.units:
        targets = scale * drawn + shift
        seconds = [timed(model, X[:rows], targets[:rows]) for model in (ours, theirs)]
        predictions = ours.predict(X[rows:]), theirs.predict(X[rows:], **{raw: True})
        held_out = targets[rows:]
        means = [
            np.mean(case.loss.value(p, held_out) - case.perfect(held_out)) for p in predictions
        ]
        losses.append(means[0] / means[1])
        times.append(seconds[0] / seconds[1])
    return losses, times


def main(seed: str = "0", rows: str = "20000", *names: str) -> None:
    print("| loss | library | our loss over theirs, by unit | our time over theirs, by unit |")
    print("|---|---|---|---|")
    for name in names or CASES:
        for library in LIBRARIES:
            if getattr(CASES[name], library):
                ratios = compare(CASES[name], library, int(seed), int(rows))
                losses, times = (", ".join(f"{ratio:.2f}" for ratio in part) for part in ratios)
                print(f"| {name} | {library} | {losses} | {times} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
