"""The gradient of the mean squared error: `numeric.lambdify` against hand-written NumPy.

Each time is the best of several interleaved runs. The last column is ours over theirs.
"""

from __future__ import annotations

import timeit
from functools import partial

import numpy as np
import sympy as sp

import derive
import numeric
from numeric.codegen import Lambdified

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


def main() -> None:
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
    main()
