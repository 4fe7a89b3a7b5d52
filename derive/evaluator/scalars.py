"""Real numbers as the evaluator holds them, and the ways in which a term can lack a value.

A number is an exact rational or a ball that certainly contains the true value. Richer scalars,
such as power series, subclass ``Extended``; the functions here work on all of them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, TypeAlias

from flint import arb, fmpq

if TYPE_CHECKING:
    from derive.evaluator.functions import Function

Scalar: TypeAlias = Any  # fmpq, arb or Extended
ZERO, HALF, ONE = fmpq(0), fmpq(1, 2), fmpq(1)
# A longer rational becomes a ball, which keeps the cost of one operation bounded.
MAX_BITS = 1500


class NoValue(Exception):
    """The evaluator returns no value. The message says why, to the user."""


class Undefined(NoValue):
    """The term certainly has no real value at this point."""


class Misshapen(Undefined):
    """Matrices of these shapes cannot be combined."""


class Infinite(Undefined):
    """``node`` is certainly ``+∞`` or ``−∞``, which are not real values."""

    def __init__(self, direction: int, node: Any) -> None:
        super().__init__("it is infinite")
        self.direction, self.node = direction, node


class Undecided(NoValue):
    """This way of evaluating cannot tell whether there is a value, or what it is."""


class TooClose(Undecided):
    """Two balls overlap. More precision, or exact constants, may tell them apart."""


class OutOfReach(NoValue):
    """The evaluator cannot tell, and no other way of going about it would help."""


class Unsupported(OutOfReach):
    """The evaluator has no rule for a node."""


class Exhausted(OutOfReach):
    """The work budget is spent."""


class Extended(ABC):
    """A scalar that is more than a number. To one of higher ``rank``, it is a constant."""

    rank: int

    @abstractmethod
    def plus(self, other: Scalar) -> Scalar:
        """The sum with a scalar of the same rank or lower."""

    @abstractmethod
    def times(self, other: Scalar) -> Scalar:
        """The product with a scalar of the same rank or lower."""

    @abstractmethod
    def reciprocal(self) -> Scalar:
        """One over this scalar."""

    @abstractmethod
    def signs(self) -> tuple[int, int]:
        """The least and the greatest sign that this scalar may have."""

    @abstractmethod
    def apply(self, function: Function) -> Scalar:
        """The value of a smooth function here."""

    def absolute(self) -> Scalar:
        """The absolute value."""
        return self * sign(self)

    def raised(self, count: int) -> Scalar:
        """The power with a positive whole exponent."""
        return by_squaring(self, count)

    def bounded(self) -> Scalar:
        """This scalar, with balls in place of any very long rationals."""
        return self

    def floor(self) -> Scalar:
        """The greatest integer that is not above this scalar."""
        raise Undecided("the integer part is not constant here")

    def alternate(self) -> Scalar:
        """``−1`` to this power."""
        raise Undecided("a negative number is raised to a power that may not be whole")

    def __add__(self, other: Scalar) -> Scalar:
        outranked = isinstance(other, Extended) and other.rank > self.rank
        return other.plus(self) if outranked else self.plus(other)

    def __mul__(self, other: Scalar) -> Scalar:
        outranked = isinstance(other, Extended) and other.rank > self.rank
        return other.times(self) if outranked else self.times(other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Scalar:
        return self.times(-ONE)

    def __sub__(self, other: Scalar) -> Scalar:
        return self + -other

    def __rsub__(self, other: Scalar) -> Scalar:
        return -self + other


def signs(x: Scalar) -> tuple[int, int]:
    """The least and the greatest sign that ``x`` may have."""
    if isinstance(x, Extended):
        return x.signs()
    if x > 0:
        return 1, 1
    if x < 0:
        return -1, -1
    return (0 if x >= 0 else -1), (0 if x <= 0 else 1)


def sign(x: Scalar) -> int:
    """The sign of ``x``, where it is certain."""
    low, high = signs(x)
    if low != high:
        raise TooClose("a value is too close to zero to tell its sign")
    return low


def is_zero(x: Scalar) -> bool:
    """Whether ``x`` is plainly zero. ``False`` says nothing."""
    return not isinstance(x, Extended) and x == 0


def whole(x: Scalar) -> int | None:
    """``x`` as an ``int``, if it is plainly one."""
    if isinstance(x, fmpq):
        return int(x.p) if x.q == 1 else None
    if isinstance(x, arb) and x.is_integer() and abs(x) < 2**62:
        return int(x.unique_fmpz())
    return None


def reciprocal(x: Scalar) -> Scalar:
    """``1/x``."""
    if isinstance(x, Extended):
        return x.reciprocal()
    if sign(x) == 0:
        raise Undefined("it divides by zero")
    return 1 / x


def absolute(x: Scalar) -> Scalar:
    """``|x|``."""
    if isinstance(x, Extended):
        return x.absolute()
    return abs(x).nonnegative_part() if isinstance(x, arb) and 0 in x else abs(x)


def floor(x: Scalar) -> Scalar:
    """The greatest integer that is not above ``x``."""
    if isinstance(x, Extended):
        return x.floor()
    if isinstance(x, fmpq):
        return fmpq(x.floor())
    below = x.floor()
    return below if (count := whole(below)) is None else fmpq(count)


def is_whole(x: Scalar) -> bool:
    """Whether ``x`` is an integer, where that is certain."""
    if isinstance(x, arb) and not x.contains_integer():
        return False
    return sign(x - floor(x)) == 0


def is_positive(x: Scalar) -> bool:
    """Whether ``x > 0``, where that is certain."""
    return signs(x)[1] > 0 and sign(x) > 0


def is_nonnegative(x: Scalar) -> bool:
    """Whether ``x ≥ 0``, where that is certain."""
    return signs(x)[0] >= 0 or sign(x) >= 0


def hull(a: Scalar, b: Scalar) -> arb:
    """A ball that contains two numbers."""
    if not isinstance(a, fmpq | arb) or not isinstance(b, fmpq | arb):
        raise TooClose("a branch cannot be chosen")
    return arb(a).union(arb(b))


def bounded(x: Scalar) -> Scalar:
    """``x``, as a ball if it is a very long rational."""
    if isinstance(x, fmpq):
        return arb(x) if x.height_bits() > MAX_BITS else x
    return x.bounded() if isinstance(x, Extended) else x


def raised(x: Scalar, count: int) -> Scalar:
    """``x`` to a whole power, with ``0**0 = 1``."""
    if count <= 0:
        return raised(reciprocal(x), -count) if count else ONE
    if isinstance(x, fmpq):
        if x.q == 1 and abs(x) <= 1:
            return x if count % 2 else x * x
        if x.height_bits() * count <= MAX_BITS:
            return x**count
    if count.bit_length() > 128:
        raise Undecided("an exponent is too large")
    if isinstance(x, Extended):
        return x.raised(count)
    # Arb's own power gives up on a ball that contains zero.
    result = by_squaring(arb(x), count)
    return result.nonnegative_part() if count % 2 == 0 and 0 in result else result


def by_squaring(x: Any, count: int) -> Any:
    """``x`` times itself ``count ≥ 1`` times."""
    if count == 1:
        return x
    half = by_squaring(x, count // 2)
    return bounded(half * half * x if count % 2 else half * half)
