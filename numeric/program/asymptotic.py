"""The gamma family in wide floats, which SciPy lacks. Likelihoods cancel most of its digits.

Each function takes a positive array, and gives its value and the size of the terms that made it.
"""

from __future__ import annotations

from math import factorial, perm
from typing import Any

import numpy as np
from flint import fmpq

Wide = np.longdouble
# From here on, the first term that is left out of Stirling's series is under 1e-19 of the sum.
_FROM = 12
_EVEN = range(26, 0, -2)
_BERNOULLI = np.array([Wide(int(b.p)) / int(b.q) for b in map(fmpq.bernoulli, _EVEN)])
_HALF_LOG_TWO_PI = np.log(8 * np.arctan(Wide(1))) / 2


def log_gamma(x: Any) -> tuple[Any, Any]:
    far, steps = _raised(x)
    passed, main = np.log(steps.prod(axis=0)), (far - 0.5) * np.log(far)
    series = np.polyval(_BERNOULLI / [n * (n - 1) for n in _EVEN], 1 / (far * far)) / far
    return main - far + _HALF_LOG_TWO_PI + series - passed, main + abs(passed)


def polygamma(order: int, x: Any) -> tuple[Any, Any]:
    far, steps = _raised(x)
    inverse, passed = 1 / far, (((x < _FROM) / steps) ** (order + 1)).sum(axis=0)
    square = inverse * inverse
    rest = np.polyval(tail_series(order), square) * square + factorial(order) * inverse / 2
    rest = rest * inverse**order + factorial(order) * passed
    main = factorial(order - 1) * inverse**order if order else -np.log(far)
    return (-1) ** (order + 1) * (main + rest), abs(main) + rest


def tail_series(order: int) -> Any:
    """The coefficients of a polygamma function's series in ``1/x²``, from the highest power."""
    return _BERNOULLI * [perm(n + order - 1, order) for n in _EVEN] / _EVEN


def _raised(x: Any) -> tuple[Any, Any]:
    """``x`` moved up to where the series holds, and the points on the way, padded with ones."""
    low = x < _FROM
    steps = np.add.outer(np.arange(_FROM if low.any() else 0), x)
    return np.where(x > 0, x + _FROM * low, np.nan), np.where(low, steps, 1)
