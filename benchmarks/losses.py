"""Value, gradient and Hessian of a loss: `numeric.Loss` against `jax.jit` and scikit-learn.

All three compute in float64, allocate their outputs, and may use every core. Each time is the
best of several interleaved runs, after warming up. scikit-learn has no focal loss.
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


def best_times(calls: dict[str, Callable], rows: int) -> dict[str, float]:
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
                start = time.perf_counter()
                for _ in range(repeats):
                    call()
                best[name] = min(best[name], (time.perf_counter() - start) / repeats)
    return best


def main() -> None:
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
    main()
