"""Value, gradient and Hessian of a loss: `numeric.Loss` against `jax.jit` and scikit-learn.

All three compute in float64, allocate their outputs, and may use every core. Each time is the
best of several interleaved runs, after warming up. scikit-learn has no focal loss.

With the argument `several`, only the losses with several outputs are timed. Theirs are CPU times,
so run them on one core: `taskset -c 0 python -m benchmarks.losses several`.
"""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import sympy as sp
from scipy import special
from sklearn._loss import HalfBinomialLoss, HalfPoissonLoss

import numeric
from numeric.compiled.threads import worker_count

jax.config.update("jax_enable_x64", True)
SIZES = (1_000, 1_000_000, 10_000_000)
FIRST_RESULT = """
import time, numpy as np, sympy as sp
start = time.perf_counter()
import numeric
z, y = sp.symbols("z y")
loss = numeric.Loss({formula}, z, y)
loss([0.5, -2.0], [1, 0])
print(time.perf_counter() - start)
loss(np.linspace(-40, 40, 1_000_000), 1)
print(time.perf_counter() - start)
"""


def jax_logistic(z: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.logaddexp(0.0, z) - y * z


def jax_focal(z: jax.Array, y: jax.Array) -> jax.Array:
    p = jax.nn.sigmoid(z)
    right, wrong = jax.nn.log_sigmoid(z), jax.nn.log_sigmoid(-z)
    return -0.25 * y * (1 - p) ** 2 * right - 0.75 * (1 - y) * p**2 * wrong


def jax_poisson(z: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.exp(z) - y * z


def with_jax(loss: Callable, z: np.ndarray, y: np.ndarray) -> Callable:
    slope = jax.grad(loss)
    fused = jax.jit(jax.vmap(lambda z, y: (loss(z, y), slope(z, y), jax.grad(slope)(z, y))))
    scores, targets = jnp.asarray(z), jnp.asarray(y)
    return lambda: jax.block_until_ready(fused(scores, targets))


def with_scikit_learn(loss: HalfBinomialLoss, z: np.ndarray, y: np.ndarray) -> Callable:
    threads = 1 if len(z) < 100_000 else worker_count()
    return lambda: (
        loss.loss(y, z, n_threads=threads),
        *loss.gradient_hessian(y, z, n_threads=threads),
    )


def best_times(
    calls: dict[str, Callable], rows: int, clock: Callable = time.perf_counter
) -> dict[str, float]:
    repeats, best = max(1, 300_000 // rows), dict.fromkeys(calls, np.inf)
    for call in calls.values():
        start = time.perf_counter()
        while time.perf_counter() - start < 0.4:
            call()
    for _ in range(7 if rows < SIZES[-1] else 3):
        for name, call in calls.items():
            # Idle threads of the library before spin for a while.
            time.sleep(0.02)
            for _ in range(2):
                start = clock()
                for _ in range(repeats):
                    call()
                best[name] = min(best[name], (clock() - start) / repeats)
    return best


def softmax_focal_calls(scores: np.ndarray, labels: np.ndarray) -> dict[str, Callable]:
    z, (y, j, K) = sp.IndexedBase("z"), sp.symbols("y j K")
    p = sp.exp(z[y]) / sp.Sum(sp.exp(z[j]), (j, 0, K - 1))
    loss = numeric.Loss(-((1 - p) ** 2) * sp.log(p), z, y)

    def focal(log_p: jax.Array) -> jax.Array:
        return -(jnp.expm1(log_p) ** 2) * log_p

    def of_row(z: jax.Array, y: jax.Array) -> jax.Array:
        return focal(jax.nn.log_softmax(z)[y])

    def automatic(z: jax.Array, y: jax.Array) -> tuple:
        return *jax.value_and_grad(of_row)(z, y), jnp.diag(jax.hessian(of_row)(z, y))

    def by_hand(z: jax.Array, y: jax.Array) -> tuple:
        logs = jax.nn.log_softmax(z)
        slope, curve = jax.value_and_grad(jax.grad(focal))(logs[y])
        p = jnp.exp(logs)
        error = jax.nn.one_hot(y, len(z)) - p
        return focal(logs[y]), slope * error, curve * error**2 - slope * p * (1 - p)

    arrays = jnp.asarray(scores), jnp.asarray(labels)
    first, second = (jax.jit(jax.vmap(way)) for way in (automatic, by_hand))
    return {
        "ours": lambda: loss(scores, labels),
        "JAX, by `jax.hessian`": lambda: jax.block_until_ready(first(*arrays)),
        "JAX, with the chain rule by hand": lambda: jax.block_until_ready(second(*arrays)),
    }


def negative_binomial_calls(scores: np.ndarray, counts: np.ndarray) -> dict[str, Callable]:
    a, b, y = sp.symbols("a b y")
    mean, size = sp.exp(a), sp.exp(b)
    ways = sp.loggamma(y + size) - sp.loggamma(size) - sp.loggamma(y + 1)
    chances = size * sp.log(size / (size + mean)) + y * sp.log(mean / (size + mean))
    loss = numeric.Loss(-ways - chances, [a, b], y)

    def by_hand() -> tuple:
        (m, k), n = np.exp(scores.T), counts
        total, log_share = k + m, -np.log1p(m / k)
        ways = special.gammaln(n + k) - special.gammaln(k) - special.gammaln(n + 1)
        excess = (m - n) / total
        slope = special.digamma(n + k) - special.digamma(k) + log_share + excess
        curve = special.polygamma(1, n + k) - special.polygamma(1, k) + 1 / k - (1 + excess) / total
        return (
            -ways - k * log_share - n * np.log(m / total),
            np.column_stack([k * excess, -k * slope]),
            np.column_stack([k * m * (k + n) / total**2, -k * slope - k**2 * curve]),
        )

    return {"ours": lambda: loss(scores, counts), "SciPy, by hand": by_hand}


def several_outputs() -> None:
    random = np.random.default_rng(11)
    logits, labels = random.normal(0, 3, (100_000, 10)), random.integers(0, 10, 100_000)
    cases = {"softmax focal, 100,000 × 10": softmax_focal_calls(logits, labels)}
    for size in (2, 10, 50):
        scores = random.normal([1.5, np.log(size)], [1, 0.7], (6000, 2))
        means, sizes = np.exp(scores.T)
        counts = random.negative_binomial(sizes, sizes / (sizes + means)).astype(float)
        name = f"negative binomial, 6,000 × 2, size near {size}"
        cases[name] = negative_binomial_calls(scores, counts)
    print("| loss | numeric, ms | peer | peer, ms | speed-up |\n|---|--:|---|--:|--:|")
    for name, calls in cases.items():
        for call in calls.values():
            for theirs, ours in zip(call(), calls["ours"](), strict=True):
                np.testing.assert_allclose(theirs, ours, 1e-7, 1e-10)
        times = best_times(calls, 100_000, time.process_time)
        ours = times.pop("ours")
        for peer, seconds in times.items():
            cells = f"{ours * 1e3:.1f} | {peer} | {seconds * 1e3:.1f} | {seconds / ours:.1f}×"
            print(f"| {name} | {cells} |", flush=True)


def one_output() -> None:
    z, y = sp.symbols("z y")
    p = 1 / (1 + sp.exp(-z))
    cases = {
        "logistic": (-y * sp.log(p) - (1 - y) * sp.log(1 - p), jax_logistic, HalfBinomialLoss()),
        "focal": (
            -0.25 * y * (1 - p) ** 2 * sp.log(p) - 0.75 * (1 - y) * p**2 * sp.log(1 - p),
            jax_focal,
            None,
        ),
        "Poisson": (sp.exp(z) - y * z, jax_poisson, HalfPoissonLoss()),
    }
    print("| loss | rows | numeric, ns a row | JAX | scikit-learn | speed-up on the faster |")
    print("|---|--:|--:|--:|--:|--:|")
    random = np.random.default_rng(0)
    for name, (formula, in_jax, in_scikit_learn) in cases.items():
        loss = numeric.Loss(formula, z, y)
        for rows in SIZES:
            scores = random.normal(0, 1 if name == "Poisson" else 2, rows)
            counts = random.poisson(np.exp(scores))
            targets = (counts if name == "Poisson" else counts > 0).astype(float)
            calls = {"ours": lambda: loss(scores, targets)}  # noqa: B023
            calls["JAX"] = with_jax(in_jax, scores, targets)
            if in_scikit_learn is not None:
                calls["scikit-learn"] = with_scikit_learn(in_scikit_learn, scores, targets)
            for call in calls.values():
                for theirs, ours in zip(call(), calls["ours"](), strict=True):
                    np.testing.assert_allclose(theirs[:100_000], ours[:100_000], 1e-9, 1e-12)
            times = best_times(calls, rows)
            cells = [f"{seconds / rows * 1e9:.1f}" for seconds in times.values()] + ["–"]
            ratio = min(list(times.values())[1:]) / times["ours"]
            print(f"| {name} | {rows:,} | {' | '.join(cells[:3])} | {ratio:.1f}× |", flush=True)
    print("\n| loss | first result, in a new process | first million rows |\n|---|--:|--:|")
    for name, (formula, *_) in cases.items():
        script = "from sympy import exp, log" + FIRST_RESULT.format(formula=formula)
        small, large = map(float, subprocess.check_output([sys.executable, "-c", script]).split())
        print(f"| {name} | {small:.2f} s | {large:.2f} s |")


if __name__ == "__main__":
    if sys.argv[1:] != ["several"]:
        one_output()
        print()
    several_outputs()
