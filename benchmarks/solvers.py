"""Paths, ``LinearModel``, ``minimize``, ``maximum_likelihood`` and ``curve_fit`` against peers.

    python -m benchmarks.solvers [WORD...]    # the rows whose names hold every word

``benchmarks.fitting`` prints this table after its own. Ours run at their defaults. A peer with a
tolerance runs at the loosest at which its objective is within 1e-8 (relative) of ours, and one that
never gets there is timed at its tightest. SciPy's minimisers are given a hand-written gradient, and
its ``curve_fit`` and lmfit a hand-written model. Each time is the least of several runs. The first
call is timed apart: it derives the formula, unless an earlier row had the same one.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import glum
import lmfit
import numpy as np
import sympy as sp
from scipy import optimize, sparse, special, stats
from sklearn import linear_model as sk

import numeric
from benchmarks.equal_accuracy import ACCURACY, LOSSES, REFERENCE, TOLERANCES, timed

x, mu = sp.symbols("x mu", real=True)
k, s = sp.symbols("k s", positive=True)


@dataclass(frozen=True)
class Row:
    """Each run gives a point, and ``objective`` judges it. A peer takes a tolerance."""

    call: str
    problem: str
    ours: Callable[[], Any]
    objective: Callable[[Any], Any]
    peers: dict[str, Callable[[float], Any]]


def regression(family: str, n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Centred, correlated columns, of which ten matter."""
    random = np.random.default_rng(n + p)
    X = random.normal(size=(n, p)) + 0.5 * random.normal(size=(n, 1))
    X -= X.mean(axis=0)
    signal = X[:, :10] @ random.normal(size=min(p, 10)) / 2 + random.logistic(size=n)
    return X, signal - signal.mean() if family == "normal" else 1.0 * (signal > 0)


def penalised(family: str, X: Any, y: np.ndarray, l2: Any, l1: Any, fits: tuple) -> np.ndarray:
    """The objective of each fit, from rows of slopes and their intercepts."""
    slopes = np.atleast_2d(fits[0])
    loss = REFERENCE[family](X @ slopes.T + fits[1], y[:, None]).mean(axis=0)
    return loss + l2 / 2 * (slopes**2).sum(axis=1) + l1 * np.abs(slopes).sum(axis=1)


def path(family: str, penalty: str, n: int, p: int) -> Row:
    X, y = regression(family, n, p)
    by_columns = np.asfortranarray(X)
    top = np.abs(X.T @ y).max() / n
    strengths = top * np.geomspace(1, 1e-3 if n > p else 1e-2, 50)

    def ours() -> tuple:
        found = numeric.fit_path(LOSSES[family], X, y, penalty=penalty, strengths=strengths)
        return found.coefs, found.intercepts

    def descent(tolerance: float) -> tuple:
        return sk.lasso_path(by_columns, y, alphas=strengths, tol=tolerance, max_iter=9999)[1].T, 0

    def angles(_: float) -> tuple:
        knots, _, slopes = sk.lars_path(X, y, method="lasso", alpha_min=strengths[-1], Gram="auto")
        return np.array([np.interp(-strengths, -knots, row) for row in slopes]).T, 0

    def ridge(solver: str, _: float) -> tuple:
        return sk.ridge_regression(X, np.tile(y, (50, 1)).T, n * strengths, solver=solver), 0

    def by_glum(tolerance: float) -> tuple:
        options = {"alpha": list(strengths), "alpha_search": True, "gradient_tol": tolerance}
        model = glum.GeneralizedLinearRegressor(family=family, l1_ratio=1, **options).fit(X, y)
        return model.coef_path_, model.intercept_path_

    if penalty == "l2":
        name, peers = "ridge", {f"scikit-learn {s}": partial(ridge, s) for s in ("svd", "cholesky")}
    elif family == "normal":
        name, peers = "lasso", {"scikit-learn LARS": angles, "scikit-learn descent": descent}
    else:
        name, peers = "L1 logistic", {"glum": by_glum}
    penalties = (strengths, 0) if penalty == "l2" else (0, strengths)
    objective = partial(penalised, family, X, y, *penalties)
    return Row("fit_path", f"{name}, {n:,} × {p:,}", ours, objective, peers)


def fitted(model: Any, X: Any, y: np.ndarray) -> tuple:
    return model.fit(X, y).coef_, model.intercept_


def ridge_model(n: int, p: int) -> Row:
    X, y = regression("normal", n, p)
    ours = partial(fitted, numeric.LinearModel(l2=0.01), X, y)
    peers = {"scikit-learn": lambda _: fitted(sk.Ridge(0.01 * n), X, y)}
    objective = partial(penalised, "normal", X, y, 0.01, 0)
    return Row("LinearModel", f"ridge, {n:,} × {p:,}", ours, objective, peers)


def sparse_model(n: int, p: int) -> Row:
    random = np.random.default_rng(0)
    X = sparse.random(n, p, 20 / p, "csr", random_state=random)
    y = 1.0 * (X @ random.normal(size=p) > random.logistic(size=n))
    model = numeric.LinearModel(LOSSES["binomial"], l1=2 / n, fit_intercept=False)
    options = {"C": 0.5, "l1_ratio": 1, "solver": "liblinear", "fit_intercept": False}

    def peer(tolerance: float) -> tuple:
        return fitted(sk.LogisticRegression(tol=tolerance, **options), X, y)

    objective = partial(penalised, "binomial", X, y, 0, 2 / n)
    name = f"L1 logistic, sparse {n:,} × {p:,}"
    return Row("LinearModel", name, partial(fitted, model, X, y), objective, {"liblinear": peer})


def minimised(name: str, formula: sp.Expr, start: dict, data: dict, slope: Callable) -> Row:
    first = np.hstack(list(start.values()))

    def peer(method: str, tolerance: float) -> np.ndarray:
        return optimize.minimize(slope, first, jac=True, method=method, tol=tolerance).x

    def ours() -> np.ndarray:
        return numeric.minimize(formula, start, data).trace.points[-1]

    peers = {f"SciPy {method}": partial(peer, method) for method in ("L-BFGS-B", "BFGS")}
    return Row("minimize", name, ours, lambda point: slope(point)[0], peers)


def valley() -> Row:
    def slope(point: np.ndarray) -> tuple:
        return 1 + optimize.rosen(point), optimize.rosen_der(point)

    formula = 1 + (1 - x) ** 2 + 100 * (mu - x**2) ** 2
    return minimised("Rosenbrock's valley", formula, {x: -1.2, mu: 1}, {}, slope)


def bowl() -> Row:
    def slope(point: np.ndarray) -> tuple:
        (u, v), rise = point, np.exp(point[0])
        return rise + (u - v) ** 2 + v**2, np.array([rise + 2 * (u - v), 4 * v - 2 * u])

    formula = sp.exp(x) + (x - mu) ** 2 + mu**2
    return minimised("a bowl in two variables", formula, {x: 1, mu: 2}, {}, slope)


def logistic(n: int, p: int) -> Row:
    design, labels = regression("binomial", n, p)
    N, m, i, j = sp.symbols("N m i j", integer=True, positive=True)
    X, Y, w = map(sp.IndexedBase, "XYw")
    score = sp.Sum(X[i, j] * w[j], (j, 1, m))
    formula = sp.Sum(sp.log(1 + sp.exp(score)) - Y[i] * score, (i, 1, N)) / N

    def slope(point: np.ndarray) -> tuple:
        z = design @ point
        return REFERENCE["binomial"](z, labels).mean(), (special.expit(z) - labels) @ design / n

    name = f"logistic, {n:,} × {p:,}"
    return minimised(name, formula, {w: np.zeros(p)}, {X: design, Y: labels}, slope)


def likelihood(name: str, n: int) -> Row:
    u = (x - mu) / s
    student = sp.gamma((k + 1) / 2) / sp.gamma(k / 2) * (1 + u**2 / k) ** (-(k + 1) / 2)
    law, density, start = {
        "Student": (stats.t, student / (s * sp.sqrt(k)), {k: 5, mu: 0, s: 1}),
        "Weibull": (stats.weibull_min, k * u ** (k - 1) * sp.exp(-(u**k)) / s, {k: 1, s: 1}),
        "gamma": (stats.gamma, u ** (k - 1) * sp.exp(-u) / (s * sp.gamma(k)), {k: 1, s: 1}),
    }[name]
    xs, fixed = law.rvs(3, scale=2, size=n, random_state=0), {} if mu in start else {"floc": 0}
    density = density.subs(mu, 0) if fixed else density

    def ours() -> tuple:
        found = numeric.maximum_likelihood(density, {x: xs}, start).params
        return found[k], found.get(mu, 0), found[s]

    peers = {"scipy.stats": lambda _: law.fit(xs, **fixed)}
    return Row("maximum_likelihood", f"{name}, {n:,}", ours, lambda p: law.nnlf(p, xs), peers)


def peaks(count: int, n: int) -> Row:
    def model(exp: Callable, xs: Any, *point: Any) -> Any:
        triples = zip(point[::3], point[1::3], point[2::3], strict=True)
        return sum(a * exp(-(((xs - b) / c) ** 2)) for a, b, c in triples)

    truth = np.ravel([[1 + j % 3, j + 0.5, 0.2] for j in range(count)])
    xs, start, by_hand = np.linspace(0, count, n), truth + 0.04, partial(model, np.exp)
    ys = by_hand(xs, *truth) + 0.05 * np.random.default_rng(0).normal(size=n)
    symbols = sp.symbols(f"p:{3 * count}")
    formula = model(sp.exp, x, *symbols)

    def ours() -> np.ndarray:
        found = numeric.curve_fit(formula, {x: xs}, ys, dict(zip(symbols, start, strict=True)))
        return found.trace.points[-1]

    def by_lmfit(tolerance: float) -> list[float]:
        first = lmfit.create_params(**dict(zip(map(str, symbols), start, strict=True)))
        found = lmfit.minimize(
            lambda p: by_hand(xs, *p.valuesdict().values()) - ys, first, ftol=tolerance
        )
        return list(found.params.valuesdict().values())

    peers = {
        "SciPy": lambda tolerance: optimize.curve_fit(by_hand, xs, ys, start, ftol=tolerance)[0],
        "lmfit": by_lmfit,
    }
    name = f"{3 * count} parameters, {n:,} points"
    return Row("curve_fit", name, ours, lambda p: ((by_hand(xs, *p) - ys) ** 2).sum(), peers)


def rows() -> Iterator[Row]:
    for size in ((500, 20), (5000, 200), (200, 2000)):
        yield from (path("normal", penalty, *size) for penalty in ("l1", "l2"))
    yield from (path("binomial", "l1", *size) for size in ((500, 20), (5000, 200)))
    yield from (ridge_model(500, 20), ridge_model(50_000, 200), sparse_model(30_000, 30_000))
    yield from (valley(), bowl(), logistic(1000, 10), logistic(15_000, 70))
    yield from (likelihood(law, n) for law in ("Student", "Weibull") for n in (1000, 100_000))
    yield likelihood("gamma", 1000)
    yield from (peaks(1, 100), peaks(1, 150_000), peaks(10, 3000))


def peer_time(row: Row, peer: Callable[[float], Any], reached: Any, best: float) -> float:
    """At the tolerance that reaches ours, or at the first that is already slower than ``best``."""
    last = None
    for tolerance in TOLERANCES:
        seconds, point = timed(partial(peer, tolerance))
        value = row.objective(point)
        gap = np.max((value - reached) / np.abs(reached))
        if np.min((value - reached) / np.abs(reached)) < -ACCURACY:
            raise RuntimeError(f"a peer reached a lower objective than {row.call}")
        if gap <= ACCURACY or seconds > 3 * best or (tolerance < 1e-5 and np.all(value == last)):
            break
        last = value
    return seconds if seconds > 0.5 else min(seconds, timed(partial(peer, tolerance), 0.1)[0])


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")
    print("| Call | Problem | First call (ms) | Later (ms) | Peers (ms) | Ratio to the fastest |")
    print("|---|---|--:|--:|---|--:|")
    for row in rows():
        if not all(word.lower() in f"{row.call} {row.problem}".lower() for word in words):
            continue
        first, point = timed(row.ours)
        own, times = timed(row.ours, 0.2)[0], {}
        for name, peer in row.peers.items():
            best = min(times.values(), default=np.inf)
            times[name] = peer_time(row, peer, row.objective(point), best)
        peers = ", ".join(f"{name} {milliseconds(took)}" for name, took in times.items())
        figures = f"{milliseconds(first)} | {milliseconds(own)} | {peers}"
        ratio = min(times.values()) / own
        print(f"| `{row.call}` | {row.problem} | {figures} | {ratio:.2g} |", flush=True)


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.0f}" if seconds >= 0.01 else f"{1e3 * seconds:.2g}"


if __name__ == "__main__":
    main(sys.argv[1:])
