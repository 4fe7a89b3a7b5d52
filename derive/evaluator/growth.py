"""Rates of growth as ``x → ∞``, such as ``x²·log x`` or ``exp(−x²/2)``."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache, total_ordering

from flint import arb, fmpq

from derive.evaluator.exact import plain
from derive.evaluator.scalars import ONE, ZERO, Scalar, Undecided, is_zero, sign

# (k, b) stands for x^k·log(x)^b, and the place of the constant (0, 0) is taken by log log x.
Key = tuple[fmpq, fmpq]
LOG_X: Key = (ZERO, ONE)
LOG_LOG_X: Key = (ZERO, ZERO)


class TooNear(Undecided):
    """A bound does not hold from so early a start. It may from a later one."""

    def __init__(self) -> None:
        super().__init__("a function settles down too slowly to bound")


@total_ordering
class Growth:
    """``exp(Σ c·x^k·log(x)^b)`` with exact constants ``c``. A faster one is the greater."""

    def __init__(self, parts: Mapping[Key, Scalar]) -> None:
        self.parts = {
            key: parts[key] for key in sorted(parts, reverse=True) if not is_zero(parts[key])
        }
        self._hash = hash(tuple(self.parts.items()))

    @classmethod
    def of(cls, power: Scalar, logs: Scalar = ZERO) -> Growth:
        """``x^power·log(x)^logs``."""
        return cls({LOG_X: power, LOG_LOG_X: logs})

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Growth) and self.parts == other.parts

    def __lt__(self, other: Growth) -> bool:
        return (self / other).trend < 0

    @lru_cache(maxsize=1 << 12)  # noqa: B019
    def __mul__(self, other: Growth) -> Growth:
        keys = {*self.parts, *other.parts}
        return Growth({k: _exact(self.parts.get(k, ZERO) + other.parts.get(k, ZERO)) for k in keys})

    @lru_cache(maxsize=1 << 12)  # noqa: B019
    def __truediv__(self, other: Growth) -> Growth:
        return self * other**-ONE

    def __pow__(self, exponent: fmpq) -> Growth:
        return Growth({key: _exact(c * exponent) for key, c in self.parts.items()})

    @property
    def trend(self) -> int:
        """1 if this tends to infinity, −1 if to zero, and 0 if it is the constant 1."""
        return sign(next(iter(self.parts.values()), ZERO))

    @property
    def powers(self) -> tuple[Scalar, Scalar] | None:
        """The powers of ``x`` and of ``log x``, if there is no other factor."""
        if self.parts.keys() <= {LOG_X, LOG_LOG_X}:
            return self.parts.get(LOG_X, ZERO), self.parts.get(LOG_LOG_X, ZERO)
        return None

    @lru_cache(maxsize=1 << 12)  # noqa: B019
    def beyond(self, start: int) -> arb:
        """A ball around all the values for ``x ≥ start``, of a rate that tends to zero."""
        x = arb(start)
        log = x.log()
        exponent, slopes = arb(0), []
        for (k, b), constant in self.parts.items():
            c = plain(constant)
            exponent += c * (log.log() if (k, b) == LOG_LOG_X else x**k * log**b)
            # The terms of x times the derivative of the exponent.
            slopes += [(k, b, c * k), (k, b - 1, c * (b if k or b else 1))]
        (top_k, top_b, slope), *others = [part for part in slopes if not is_zero(part[2])]
        for k, b, c in others:
            if not c <= 0:
                falls = (k - top_k) * log + (b - top_b) <= 0
                slope += abs(c) * x ** (k - top_k) * log ** (b - top_b) if falls else arb("nan")
        if not slope < 0:
            raise TooNear
        return arb(0).union(exponent.exp()).nonnegative_part()


def _exact(constant: Scalar) -> Scalar:
    if isinstance(constant, arb):
        raise Undecided("an exponent is too long to hold exactly")
    return constant


STEADY = Growth({})
