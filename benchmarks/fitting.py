"""``numeric.fit`` against the fastest of scikit-learn, glum, statsmodels and skglm.

    python -m benchmarks.fitting                        # usual cells, then benchmarks.solvers
    python -m benchmarks.fitting --all                  # every problem at every size
    python -m benchmarks.fitting logistic 100000x20     # the cells whose names hold every word
    python -m benchmarks.fitting --verbose lasso 200x5  # with each peer's time

``fit`` runs at its defaults. Each peer runs at the loosest tolerance at which its objective is
within 1e-8 (relative) of the best known, and in the memory order that it prefers. Times are the
least of several runs, after one that compiles. A peer's tolerance is not tightened once it is
already slower than another's finished fit. At the two largest sizes, a peer outside scikit-learn is
dropped if it took over SKIP times as long as the fastest peer in all its 100000x20 cells;
the lines under the table name them. glum is left out on the wide design, where it would form a
5000 × 5000 Hessian. skglm, which is made for sparse penalties, runs in the lasso cells only.
Run it on an idle machine: a busy core stalls the peers' threaded BLAS.
"""

from __future__ import annotations

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import glum
import numpy as np
import skglm
import statsmodels.api as sm
from sklearn import linear_model as sk

import numeric
from benchmarks import solvers
from benchmarks.equal_accuracy import ACCURACY, LOSSES, REFERENCE, TOLERANCES, timed

SIZES = [(200, 5), (100_000, 20), (1_000_000, 20), (100_000, 200)]
SKIP = 3
Peer = Callable[[float], np.ndarray]


@dataclass(frozen=True)
class Problem:
    name: str
    family: str
    columns: str
    l2: float = 0
    l1: float = 0


PROBLEMS = [
    Problem("least squares", "normal", "independent"),
    Problem("least squares", "normal", "correlated"),
    Problem("ridge", "normal", "independent", l2=1e-2),
    Problem("ridge", "normal", "correlated", l2=1e-2),
    Problem("lasso", "normal", "independent", l1=5e-2),
    Problem("lasso", "normal", "correlated", l1=1e-2),
    *(
        Problem(name, family, columns)
        for name, family in (("logistic", "binomial"), ("Poisson", "poisson"))
        for columns in ("independent", "correlated", "rare")
    ),
]
WIDE = Problem("wide ridge", "normal", "independent", l2=1.0), (500, 5000)
# The kinds of columns that the default table has for each problem, at each of SIZES.
CHOSEN = {
    "least squares": ("independent", "independent", "correlated", "independent"),
    "ridge": ("correlated", "correlated", "", "independent correlated"),
    "lasso": ("independent", "correlated", "", "independent correlated"),
    "logistic": ("independent", "independent correlated rare", "independent", "independent rare"),
    "Poisson": ("correlated", "independent correlated", "correlated rare", "correlated"),
}


def make_data(problem: Problem, n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns have ρ = 0.9 between neighbours. With "rare", a fifth of the columns are
    dummies that are 1 in a row in 300 (at least 30 rows), and about 5% of targets are nonzero."""
    random = np.random.default_rng(n + p)
    X = random.standard_normal((n, p))
    coef = random.standard_normal(p) / np.sqrt(p)
    if problem.columns == "correlated":
        X = X @ np.linalg.cholesky(0.9 ** np.abs(np.subtract.outer(range(p), range(p)))).T
    signal = X @ coef
    offset = 0.0
    if problem.columns == "rare":
        X[:, : p // 5] = random.random((n, p // 5)) < max(1 / 300, 30 / n)
        signal, offset = X @ coef, -3.3 if n > 1000 else -1.5
    signal = offset + signal / signal.std()
    draw = {
        "normal": lambda: signal + random.standard_normal(n),
        "binomial": lambda: random.random(n) < 1 / (1 + np.exp(-signal)),
        "poisson": lambda: random.poisson(np.exp(signal)),
    }
    return X, draw[problem.family]().astype(float)


def peers(
    problem: Problem, X: np.ndarray, y: np.ndarray, dropped: set[str]
) -> Iterator[tuple[str, Peer, bool]]:
    """Each peer's name, its fit at a tolerance, and whether it has a tolerance at all."""
    l2, l1, n = problem.l2, problem.l1, len(y)
    by_columns = np.asfortranarray(X) if l1 else X

    def estimator(make: Callable, design: np.ndarray = X, **options: object) -> Peer:
        def run(tolerance: float) -> np.ndarray:
            name = "gradient_tol" if make is glum.GeneralizedLinearRegressor else "tol"
            model = make(**options, **{name: tolerance}).fit(design, y)
            return np.append(model.coef_, model.intercept_)

        return run

    with_ones = np.column_stack([X, np.ones(n)]) if "statsmodels" not in dropped else None
    if l1:
        for gram in (True, False):
            lasso = estimator(sk.Lasso, by_columns, alpha=l1, precompute=gram, max_iter=10**5)
            yield f"scikit-learn {'Gram' if gram else 'descent'}", lasso, True
        yield "skglm", estimator(skglm.Lasso, by_columns, alpha=l1), True
    elif problem.family == "normal":
        for solver in ("cholesky", "lsqr", "sparse_cg"):
            ridge = estimator(sk.Ridge, alpha=l2 * n, solver=solver)
            yield f"scikit-learn {solver}", ridge, solver != "cholesky"
        if not l2:
            yield "statsmodels", lambda _: sm.OLS(y, with_ones).fit().params, False
    else:
        logistic = problem.family == "binomial"
        make = (
            partial(sk.LogisticRegression, C=np.inf)
            if logistic
            else partial(sk.PoissonRegressor, alpha=0)
        )
        for solver in ("newton-cholesky", "lbfgs"):
            yield f"scikit-learn {solver}", estimator(make, solver=solver, max_iter=2000), True
        model = sm.Logit if logistic else sm.Poisson
        yield (
            "statsmodels",
            lambda tol: model(y, with_ones).fit(disp=0, tol=tol).params,
            True,
        )
    options = {"family": problem.family, "alpha": l1 + l2, "l1_ratio": float(l1 > 0)}
    yield "glum", estimator(glum.GeneralizedLinearRegressor, **options), True


def measure(problem: Problem, n: int, p: int, slow: set[str]) -> tuple[float, dict[str, float]]:
    """The time of ``fit``, and of each peer: its finished fit, or the first that was too slow."""
    X, y = make_data(problem, n, p)

    def objective(point: np.ndarray) -> float:
        w = point[:-1]
        loss = REFERENCE[problem.family](X @ w + point[-1], y).mean()
        return loss + problem.l2 / 2 * w @ w + problem.l1 * np.abs(w).sum()

    def ours() -> np.ndarray:
        fit = numeric.fit(LOSSES[problem.family], X, y, l2=problem.l2, l1=problem.l1)
        return np.append(fit.coef, fit.intercept)

    reached = objective(ours())
    time.sleep(0.15)  # BLAS's threads spin for a while after a call.
    own = timed(ours, 0.3)[0]
    times, best = {}, np.inf
    for name, run, tunable in peers(problem, X, y, slow):
        for tolerance in TOLERANCES[: None if tunable else 1] if name not in slow else ():
            if n < 1000:
                run(tolerance)
            seconds, point = timed(partial(run, tolerance))
            gap = (objective(point) - reached) / abs(reached)
            if gap < -ACCURACY:
                raise RuntimeError(f"{name} reached a lower objective than fit, by {-gap:.1e}")
            if gap <= ACCURACY and seconds < 2 * best:
                seconds = min(seconds, timed(partial(run, tolerance), 0.1)[0])
                best = min(best, seconds)
            if gap <= ACCURACY or seconds > 1.5 * best:
                times[name] = seconds
                break
    return own, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("words", nargs="*", help="run the cells whose names hold all of these")
    parser.add_argument("--verbose", action="store_true", help="show every peer's time")
    parser.add_argument("--all", action="store_true", help="run every problem at every size")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Problem | Columns | Size | fit (ms) | Fastest peer | Peer (ms) | Ratio |")
    print("|---|---|---|--:|---|--:|--:|")
    everything = arguments.all or arguments.words
    cells = [
        (problem, size)
        for k, size in enumerate(SIZES)
        for problem in PROBLEMS
        if everything or problem.columns in CHOSEN[problem.name][k].split()
    ]
    slow = {WIDE[0].name: {"glum"}}
    for problem, (n, p) in sorted([*cells, WIDE], key=lambda cell: np.prod(cell[1])):
        words = [*problem.name.lower().split(), problem.columns, f"{n}x{p}"]
        if not all(word.lower() in words for word in arguments.words):
            continue
        dropped = set() if (n, p) in SIZES[:2] else slow.get(problem.name, set())
        own, times = measure(problem, n, p, dropped)
        name = min(times, key=times.__getitem__)
        if (n, p) == SIZES[1]:
            others = (peer for peer in times if not peer.startswith("scikit-learn"))
            behind = {peer for peer in others if times[peer] > SKIP * times[name]}
            slow[problem.name] = slow.get(problem.name, behind) & behind
        figures = f"{1e3 * own:.3g} | {name} | {1e3 * times[name]:.3g} | {times[name] / own:.1f}"
        print(f"| {problem.name} | {problem.columns} | {n:,} × {p} | {figures} |", flush=True)
        if arguments.verbose:
            print({peer: f"{1e3 * seconds:.3g}" for peer, seconds in times.items()})
    print()
    for name, dropped in slow.items():
        if dropped:
            print(f"- {name}: not run on the largest designs: {', '.join(sorted(dropped))}")
    if not arguments.words:
        print()
        solvers.main([])


if __name__ == "__main__":
    main()
