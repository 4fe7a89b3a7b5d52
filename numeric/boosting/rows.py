"""A loss on one set of rows. Here scores have the shape (outputs, rows), even for one output."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numeric.loss import Loss

# Both libraries keep gradients in float32.
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Rows:
    """Targets and their weights, with a loss whose ``data`` are float vectors for the same rows.

    Attributes:
        partial: Whether some scores are outside the loss's domain. A formula for the gradient may
            have a value there, as 1/z does for log z, so the loss itself must then be looked at.
        divisors: What each row's loss is divided by, where its weight has taken over that factor.
    """

    loss: Loss
    y: np.ndarray
    weights: np.ndarray | None = None
    partial: bool = False
    divisors: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: Any) -> Rows:
        data = {name: np.ascontiguousarray(v[index]) for name, v in self.loss.data.items()}
        weights, divisors = (a if a is None else a[index] for a in (self.weights, self.divisors))
        y = np.ascontiguousarray(self.y[index])
        return Rows(self.loss.with_data(data), y, weights, self.partial, divisors)

    def derivatives(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the true Hessian's diagonal, without weights."""
        if self.partial:
            value, gradient, hessian = self.loss(self._scores(z), self.y)
            gradient[np.isnan(value)] = np.nan
        else:
            gradient, hessian = self.loss.derivatives(self._scores(z), self.y)
        return self._divided(gradient.T.reshape(z.shape)), self._divided(hessian.T.reshape(z.shape))

    def slope(self, z: np.ndarray, output: int, moved: np.ndarray) -> np.ndarray:
        """The gradient in one output, when its scores alone are replaced by ``moved``."""
        if not (self.loss.several or self.partial):
            return self._divided(self.loss.gradient(moved, self.y))
        z = z.copy()
        z[output] = moved
        return (
            self.derivatives(z)[0][output]
            if self.partial
            else self._divided(self.loss.gradient(z.T, self.y)[:, output])
        )

    def mean_loss(self, z: np.ndarray) -> float:
        """The weighted mean, which is infinite if a row is outside the loss's domain."""
        with np.errstate(all="ignore"):
            mean = float(np.average(self.values(z), weights=self.weights))
        return np.inf if np.isnan(mean) else mean

    def values(self, z: np.ndarray) -> np.ndarray:
        return self._divided(self.loss.value(self._scores(z), self.y))

    def targets(self, output: int) -> np.ndarray:
        """What an output is compared with."""
        return self.y if self.y.ndim == 1 else self.y[:, output]

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weights is None else values * self.weights

    def refuse_overflow(self, name: str, values: np.ndarray, z: np.ndarray) -> None:
        if not -LARGEST <= values.min() <= values.max() <= LARGEST:
            output, row = np.argwhere(~(np.abs(values) <= LARGEST))[0]
            raise ValueError(
                f"the {name} is not finite in float32: it is {values[output, row]:g} in row {row}, "
                f"where the score is {self._scores(z)[row]} and the target is {self.y[row]}"
            )

    def _divided(self, values: np.ndarray) -> np.ndarray:
        return values if self.divisors is None else values / self.divisors

    def _scores(self, z: np.ndarray) -> np.ndarray:
        return z.T if self.loss.several else z[0]


def mean_one(weights: np.ndarray) -> np.ndarray:
    """The weights in the unit in which those that are not zero have a mean of 1."""
    shares = weights / weights.max()
    return shares * (np.count_nonzero(shares) / shares.sum())


def evenly(rows: int, most: int) -> slice:
    """At most about ``most`` of the rows, from all parts of the data."""
    # An odd step is less likely to fall in with a pattern in the rows' order.
    return slice(None, None, rows // most + 1 | 1)
