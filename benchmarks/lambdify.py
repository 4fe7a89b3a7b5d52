"""``numeric.lambdify`` against hand-written NumPy, ``sympy.lambdify`` and JAX.

The first table is the gradient of the mean squared error; its last column is ours over theirs.
The second is entrywise formulas in two symbols. SymPy's time is the better of those with and
without ``cse``, and JAX runs SymPy's code under ``jit``, in float64. Neither bounds its errors.
Each time is the best of several runs, after warming up.
"""

from __future__ import annotations

import timeit
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import sympy as sp

import derive
import numeric
from numeric.codegen import Lambdified

jax.config.update("jax_enable_x64", True)
ROWS = (None, 100, 1_000_000)
SHAPES = ((1_000, 20), (100_000, 50))


def by_hand(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float) -> np.ndarray:
    return X.T @ (X @ w + b - y) * (2 / len(y))


def in_index_form() -> Lambdified:
    N, m, i, j, k = sp.symbols("N m i j k", integer=True)
    X, y, w, b = sp.IndexedBase("X"), sp.IndexedBase("y"), sp.IndexedBase("w"), sp.Symbol("b")
    loss = sp.Sum((sp.Sum(w[j] * X[i, j], (j, 1, m)) + b - y[i]) ** 2, (i, 1, N)) / N
    return numeric.lambdify([X, y, w, b], derive.gradient(loss, w[k]))


def in_matrix_form() -> Lambdified:
    N, m = sp.symbols("N m", integer=True, positive=True)
    X, y, w = sp.MatrixSymbol("X", N, m), sp.MatrixSymbol("y", N, 1), sp.MatrixSymbol("w", m, 1)
    b = sp.Symbol("b")
    residual = X * w + b * sp.OneMatrix(N, 1) - y
    return numeric.lambdify([X, y, w, b], derive.gradient(residual.T * residual / N, w))


def formulas(x: sp.Symbol, y: sp.Symbol) -> dict[str, sp.Expr]:
    def mixture(count: int) -> sp.Expr:
        return sp.log(sum(sp.exp(-((x - k) ** 2) / y) / (k + 1) for k in range(count)))

    return {
        "quadratic": 3 * x**2 + 2 * x * y - y + 1,
        "damped wave": sp.exp(-x / 2) * sp.cos(5 * x + y),
        "GELU slope": sp.diff(x * (1 + sp.tanh(y * (x + x**3 / 22))) / 2, x),
        "gamma log-density": (9 * y - 1) * sp.log(x) - 2 * x - sp.loggamma(9 * y),
        "mixture of 5": mixture(5),
        "mixture of 50": mixture(50),
        "Fourier sum of 50": sum(sp.sin(k * x + y) / k for k in range(1, 51)),
    }


def microseconds(function: Callable, data: list) -> float:
    timer = timeit.Timer(lambda: function(*data))
    number = 1 if np.size(data[0]) > 1000 else 100
    return min(timer.repeat(5, number)) / number * 1e6


def entrywise() -> None:
    print("| formula | rows | lambdify, µs | SymPy | JAX | speed-up on the faster |")
    print("|---|--:|--:|--:|--:|--:|")
    random, symbols = np.random.default_rng(0), sp.symbols("x y")
    for name, formula in formulas(*symbols).items():
        ours, plain = numeric.lambdify(symbols, formula), sp.lambdify(symbols, formula)
        shared = sp.lambdify(symbols, formula, cse=True)
        jitted = jax.jit(sp.lambdify(symbols, formula, [{"loggamma": jax.lax.lgamma}, "jax"]))
        for rows in ROWS:
            data = [random.uniform(0.1, 3, rows) for _ in symbols]
            np.testing.assert_allclose(ours(*data), plain(*data), rtol=1e-9, atol=1e-12)
            times = (
                microseconds(ours, data),
                min(microseconds(plain, data), microseconds(shared, data)),
                microseconds(lambda *a, f=jitted: f(*a).block_until_ready(), jax.device_put(data)),
            )
            cells = " | ".join(f"{time:,.1f}" for time in times)
            size = f"{rows:,}" if rows else "a number"
            print(f"| {name} | {size} | {cells} | {min(times[1:]) / times[0]:.1f}× |", flush=True)


def sums() -> None:
    print("| form | rows × columns | lambdify, µs | hand-written, µs | ratio |")
    print("|---|--:|--:|--:|--:|")
    random = np.random.default_rng(0)
    for form, function in (("index", in_index_form()), ("matrix", in_matrix_form())):
        for rows, columns in SHAPES:
            X = random.normal(size=(rows, columns))
            data = X, random.normal(size=rows), random.normal(size=columns), 0.5
            calls = [partial(function, *data), partial(by_hand, *data)]
            np.testing.assert_allclose(calls[0](), calls[1](), rtol=1e-10)
            # Runs are short, so that some are not interrupted.
            number = 1 + 500_000 // X.size
            runs = [[timeit.timeit(call, number=number) for call in calls] for _ in range(200)]
            ours, theirs = np.min(runs, axis=0) / number * 1e6
            times = f"{ours:,.1f} | {theirs:,.1f} | {ours / theirs:.2f}"
            print(f"| {form} | {rows:,} × {columns} | {times} |")


if __name__ == "__main__":
    sums()
    print()
    entrywise()
