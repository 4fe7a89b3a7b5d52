"""What the benchmarks of fits share: the losses, what counts as equally accurate, and the clock."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

import numeric

z, y = sp.symbols("z y", real=True)
LOSSES = {
    "normal": numeric.Loss((z - y) ** 2 / 2, z, y),
    "binomial": numeric.Loss(sp.log(1 + sp.exp(z)) - y * z, z, y),
    "poisson": numeric.Loss(sp.exp(z) - y * z, z, y),
}
# The objective is judged by formulas that owe nothing to the code under test.
REFERENCE = {
    "normal": lambda z, y: (z - y) ** 2 / 2,
    "binomial": lambda z, y: np.logaddexp(0, z) - y * z,
    "poisson": lambda z, y: np.exp(z) - y * z,
}
TOLERANCES = [10.0**-k for k in range(2, 13)]
ACCURACY = 1e-8


def timed(run: Callable[[], Any], budget: float = 0) -> tuple[float, Any]:
    """The least time of as many runs as fit in the budget: at least one, or three with a budget."""
    times: list[float] = []
    while len(times) < (3 if budget else 1) or sum(times) < budget:
        begun = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - begun)
    return min(times), result
