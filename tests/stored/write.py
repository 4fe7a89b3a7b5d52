"""Write what users may have stored. `version1/` is this script's output under the release 05d7aef.

Run it as `python write.py FOLDER`, with the release to be recorded on `PYTHONPATH`.
"""

import pickle
import sys
from pathlib import Path

import lightgbm
import pandas as pd
import sympy as sp
import xgboost
from data import LABELS, NAMES, TARGETS, WEIGHTS, X
from scipy import sparse

import derive
import numeric


def losses():
    z, y, gamma, tau = sp.symbols("z y gamma tau")
    p = 1 / (1 + sp.exp(-z))
    focal = -y * (1 - p) ** gamma * sp.log(p) - (1 - y) * p**gamma * sp.log(1 - p)
    pinball = sp.Max(tau * (y - z), (tau - 1) * (y - z))
    return (
        numeric.Loss(sp.log(1 + sp.exp(z)) - y * z, z, y),
        numeric.Loss((z - y) ** 2 / 2, z, y),
        numeric.Loss(focal, z, y).bind(gamma=2),
        numeric.Loss(pinball, z, y, given=[tau > 0, tau < 1]),
    )


def functions():
    x, a = sp.symbols("x a")
    N, m, i, j, k = sp.symbols("N m i j k", integer=True)
    D, t, w = map(sp.IndexedBase, "Dtw")
    squares = sp.Sum((sp.Sum(D[i, j] * w[j], (j, 1, m)) - t[i]) ** 2, (i, 1, N)) / N
    A, b = sp.MatrixSymbol("A", N, N), sp.MatrixSymbol("b", N, 1)
    return {
        "function_scalar": numeric.lambdify([x, a], a * sp.log(1 + sp.exp(x))),
        "function_plain": numeric.lambdify([[x, a]], {"both": (x + a, x * a)}, stable=False),
        "function_given": numeric.lambdify(x, sp.Derivative(sp.Abs(x), x), given=[x > 0]),
        "function_array": numeric.lambdify([D, t, w], squares),
        "function_derivation": numeric.lambdify([D, t, w], derive.gradient(squares, w[k])),
        "function_matrix": numeric.lambdify([A, b], A.inv() * b),
    }


def stored():
    logistic, squared, focal, quantile = losses()
    frame = pd.DataFrame(X, columns=NAMES)
    summarised = numeric.fit(squared, X, TARGETS, weights=WEIGHTS)
    summarised.summary()  # This one is stored with its standard errors already computed.
    used = focal.objective
    used(LABELS, TARGETS)
    trees = {"n_estimators": 5, "max_depth": 2, "n_jobs": 1}
    light = {"objective": focal.objective, "min_child_samples": 5, "verbose": -1, **trees}
    return {
        "loss_bound": focal,
        "loss_unbound": quantile,
        "objective_new": logistic.objective,
        "objective_used": used,
        "objective_pinball": quantile.bind(tau=0.9).objective,
        "lightgbm": lightgbm.LGBMRegressor(**light).fit(X, LABELS),
        "lightgbm_native": lightgbm.train(light, lightgbm.Dataset(X, LABELS)),
        "xgboost": xgboost.XGBRegressor(objective=focal.objective, base_score=0, **trees).fit(
            X, LABELS
        ),
        **functions(),
        "fit_logistic": numeric.fit(logistic, frame, LABELS),
        "fit_weighted": summarised,
        "fit_sparse": numeric.fit(squared, sparse.csr_array(X), TARGETS, intercept=False),
        "fit_ridge": numeric.fit(squared, X, TARGETS, l2=0.1),
        "fit_lasso": numeric.fit(squared, X, TARGETS, l1=0.2),
        "fit_subset": numeric.fit(squared, X, TARGETS, l0=0.05),
        "fit_pinball": numeric.fit(quantile.bind(tau=0.9), X, TARGETS),
        "path": numeric.fit_path(squared, X, TARGETS, penalty="l1", count=3),
        "linear_model": numeric.LinearModel(logistic, l2=0.01).fit(frame, LABELS),
    }


if __name__ == "__main__":
    for name, value in stored().items():
        (Path(sys.argv[1]) / f"{name}.pickle").write_bytes(pickle.dumps(value))
