"""Enclosures of a function on a half line ``x ≥ start``, for limits and for tails.

A germ is a short sum of coefficients times rates of growth. A coefficient that is a ball may vary
with ``x`` inside that ball: this is how every dropped term and remainder is kept in the bound.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from math import prod

from flint import arb, fmpq

from derive.evaluator.exact import Exact, plain
from derive.evaluator.functions import (
    ATAN,
    EXP,
    LOG,
    Function,
    pi,
    power,
    root,
)
from derive.evaluator.growth import LOG_LOG_X, STEADY, Growth, TooNear
from derive.evaluator.scalars import (
    HALF,
    ONE,
    ZERO,
    Extended,
    Scalar,
    TooClose,
    Undecided,
    Undefined,
    absolute,
    bounded,
    floor,
    is_zero,
    raised,
    reciprocal,
    sign,
    signs,
    whole,
)
from derive.evaluator.series import Infinitesimal, next_rank
from derive.evaluator.special import ERFC, GAMMA, LOGGAMMA, polygamma

UNIT = arb(0).union(arb(1)).nonnegative_part()
DRIFT = arb(0, 1e-9)
LINEAR = Growth.of(ONE)


class Far:
    """A variable that ranges over ``x ≥ start``, for ``start ≥ 3``.

    Attributes:
        terms: How many terms its germs keep.
        integer: Whether it takes whole values only.
        phase: If set, it takes only those values ``phase + 2q``, for whole ``q``, at which each
            ``c·x`` under a sine or cosine is within ``DRIFT`` of ``c·phase``, up to whole turns.
            By Dirichlet's approximation theorem there is no greatest such value.
        oscillates: Whether a periodic function met an unbounded argument. If none did, the
            function is eventually monotone, and so has a limit if it is bounded.
    """

    def __init__(
        self, start: int, terms: int, integer: bool = False, phase: fmpq | None = None
    ) -> None:
        self.start, self.terms, self.integer, self.phase = start, terms, integer, phase
        self.rank = next_rank()
        self.oscillates = False

    @property
    def x(self) -> Germ:
        return Germ(self, [(LINEAR, ONE)])

    @property
    def cost(self) -> float:
        """The work of an operation on a germ, relative to one on a number."""
        return 4 * self.terms**2

    def germ(self, value: Scalar) -> Germ:
        """Any scalar, as a germ in this variable."""
        if isinstance(value, Germ) and value.far is self:
            return value
        if isinstance(value, Extended) and not isinstance(value, Exact):
            raise Undecided("a limit or a tail depends on a variable that is itself moving")
        return Germ(self, [(STEADY, value * ONE)])


class Germ(Extended):
    """``Σ coefficient·rate``, the fastest rate first."""

    def __init__(self, far: Far, terms: Iterable[tuple[Growth, Scalar]]) -> None:
        totals: dict[Growth, Scalar] = {}
        for rate, c in terms:
            totals[rate] = totals[rate] + c if rate in totals else c
        rates = sorted((rate for rate, c in totals.items() if not is_zero(c)), reverse=True)
        self.far, self.rank = far, far.rank
        self.terms = [(rate, bounded(totals[rate])) for rate in rates]
        if len(rates) > far.terms:
            self.terms[far.terms - 1 :] = [self._merged(self.terms[far.terms - 1 :])]

    def _merged(self, terms: list[tuple[Growth, Scalar]]) -> tuple[Growth, Scalar]:
        """One term that encloses several."""
        (lead, total), *others = terms or [(STEADY, ZERO)]
        return lead, sum(
            (plain(c) * (rate / lead).beyond(self.far.start) for rate, c in others), total
        )

    @property
    def collapsed(self) -> tuple[Growth, Scalar]:
        """The fastest rate, and the coefficient with which it encloses the whole germ."""
        return self._merged(self.terms)

    def part(self, trend: int) -> Germ:
        """The terms that grow (1), that are constant (0), or that vanish (−1)."""
        return Germ(self.far, [term for term in self.terms if term[0].trend == trend])

    @property
    def constant(self) -> Scalar:
        return dict(self.terms).get(STEADY, ZERO)

    def plus(self, other: Scalar) -> Germ:
        return Germ(self.far, [*self.terms, *self.far.germ(other).terms])

    def times(self, other: Scalar) -> Germ:
        terms = self.far.germ(other).terms
        return Germ(self.far, [(r * s, c * d) for r, c in self.terms for s, d in terms])

    def signs(self) -> tuple[int, int]:
        return signs(self.collapsed[1])

    def absolute(self) -> Germ:
        rate, c = self.collapsed
        low, high = signs(c)
        return self if low >= 0 else -self if high <= 0 else Germ(self.far, [(rate, absolute(c))])

    def reciprocal(self) -> Germ:
        if sign(self) == 0:
            raise Undefined("it divides by zero")
        rate, c, unit = self._factored()
        return Germ(self.far, [(STEADY / rate, reciprocal(c))]) * unit._taylor(root(-ONE))

    def _factored(self) -> tuple[Growth, Scalar, Germ]:
        """The first term, and the germ near 1 that it multiplies."""
        (lead, c), *others = self.terms
        scale = reciprocal(c)
        return lead, c, Germ(self.far, [(STEADY, ONE), *((r / lead, d * scale) for r, d in others)])

    def floor(self) -> Scalar:
        if self.part(1).terms:
            self.far.oscillates = True
            return self - UNIT
        below = floor(self.constant)
        below -= sign(self - below) < 0
        if whole(below) is None or signs(self - below)[0] < 0 or sign(self - below - 1) >= 0:
            raise TooNear
        return below

    @property
    def is_whole(self) -> bool:
        """Whether this is a polynomial with whole coefficients, in a whole variable."""
        counts = [whole(c) for _, c in self.terms]
        degrees = [rate.powers or (HALF, ZERO) for rate, _ in self.terms]
        polynomial = all(is_zero(b) and whole(k) is not None and k >= 0 for k, b in degrees)
        return self.far.integer and polynomial and None not in counts

    def alternate(self) -> Scalar:
        if not self.is_whole:
            return super().alternate()
        if all(whole(c * HALF) is not None for _, c in self.part(1).terms):
            return power(-ONE, self.constant)
        self.far.oscillates = True
        if self.far.phase is None:
            return self.far.germ(arb(0, 1))
        growing = sum(c for _, c in self.part(1).terms)
        return power(-ONE, growing * self.far.phase + self.constant)

    def _periodic(self, function: Function) -> Scalar:
        self.far.oscillates = True
        (rate, c), *others = self.part(1).terms
        if self.far.phase is None or others or rate != LINEAR or isinstance(c, arb):
            return self.far.germ(arb(0, 1))
        return function(self.part(0) + self.part(-1) + (plain(c) * self.far.phase + DRIFT))

    def apply(self, function: Function) -> Scalar:
        if function is LOG:
            return self._log()
        if function is EXP:
            return self._exp()
        if function.exponent is not None:
            return self._root(function.exponent)
        if function.name in ("sin", "cos") and self.part(1).terms:
            return self._periodic(function)
        if self.part(1).terms:
            if function.name not in AT_INFINITY or (sign(self) < 0 and "gamma" in function.name):
                raise Undecided(f"{function.name} is not known near infinity")
            return AT_INFINITY[function.name](self)
        if is_zero(self.constant) and function.name in AT_ZERO:
            return AT_ZERO[function.name](self)
        return self._taylor(function)

    def _taylor(self, function: Function) -> Germ:
        """Taylor's expansion about the constant term, with Lagrange's remainder."""
        centre, small = self.constant, self.part(-1)
        count = self.far.terms - 1 if small.terms else 1
        try:
            *known, _ = _coefficients(function, centre, count)
            if not small.terms:
                return self.far.germ(known[0])
            around = self._merged([(STEADY, centre), *small.terms])[1]
            total = self.far.germ(_coefficients(function, plain(around), count)[-1])
        except Undefined as edge:
            raise Undecided(f"{function.name} has no Taylor series there") from edge
        for coefficient in reversed(known):
            total = total * small + coefficient
        return total

    def _root(self, exponent: fmpq) -> Germ:
        if signs(self)[0] == 0:
            rate, c = self.collapsed
            return Germ(self.far, [(rate**exponent, power(c, exponent))])
        rate, c, unit = self._factored()
        return Germ(self.far, [(rate**exponent, power(c, exponent))]) * unit._taylor(root(exponent))

    def _log(self) -> Germ:
        rate, c, unit = self._factored()
        # log log x is no rate of growth, but lies between 0 and the square root of log x.
        terms = [
            (Growth.of(ZERO, HALF), plain(d) * UNIT) if key == LOG_LOG_X else (Growth.of(*key), d)
            for key, d in rate.parts.items()
        ]
        return Germ(self.far, terms) + LOG(c) + unit._taylor(LOG)

    def _exp(self) -> Germ:
        """A growing term that is not known exactly gives a bound from above only."""
        rates, exactly = [], True
        for rate, c in self.part(1).terms:
            key = rate.powers
            if key is None or not all(isinstance(k, fmpq) for k in key):
                if signs(c)[1] >= 0 or not rate > LINEAR:
                    raise Undecided("an exponent grows too fast to bound")
                # The rate is at least x over the greatest value of x / rate.
                key, c = (ONE, ZERO), plain(c) / (LINEAR / rate).beyond(self.far.start).upper()
            if isinstance(c, arb):
                c, exactly = _ratio_above(c), False
            rates.append(Growth({key: c}))
        front = Germ(self.far, [(prod(rates, start=STEADY), ONE if exactly else UNIT)])
        return front * (self.part(0) + self.part(-1))._taylor(EXP)


def _coefficients(function: Function, centre: Scalar, order: int) -> list[Scalar]:
    step = Infinitesimal()
    return step.taylor(function(step.near(centre, order + 1)), order + 1)


def _ratio_above(c: arb) -> fmpq:
    if c < -(2**64):
        return fmpq(-(2**64))
    if not c < 2**64:
        raise TooClose("an exponent is too large to bound")
    return fmpq((c.upper() * 2**20).ceil().upper().fmpq().ceil(), 2**20)


def _odd(positive: Callable[[Germ], Scalar]) -> Callable[[Germ], Scalar]:
    return lambda x: sign(x) * positive(absolute(x))


def _erfc(x: Germ) -> Scalar:
    if sign(x) < 0:
        return 2 - _erfc(-x)
    square = raised(x, -2)
    series = 1 - square * HALF + square * square * fmpq(3, 4) * UNIT
    return EXP(-x * x) * power(pi(), -HALF) * reciprocal(x) * series


def _stirling(x: Germ) -> Scalar:
    series = reciprocal(x) * fmpq(1, 12) - raised(x, -3) * fmpq(1, 360) * UNIT
    return (x - HALF) * LOG(x) - x + LOG(2 * pi()) * HALF + series


def _digamma(x: Germ) -> Scalar:
    square = raised(x, -2)
    series = square * fmpq(1, 12) - square * square * fmpq(1, 120) * UNIT
    return LOG(x) - reciprocal(x) * HALF - series


# Each of these asymptotic series envelops its function: the error is a share of the next term.
AT_INFINITY: Mapping[str, Callable[[Germ], Scalar]] = {
    "tanh": _odd(lambda x: 2 * reciprocal(1 + EXP(-2 * x)) - 1),
    "atan": _odd(lambda x: pi() * HALF - ATAN(reciprocal(x))),
    "asinh": _odd(lambda x: LOG(x + power(x * x + 1, HALF))),
    "erf": lambda x: 1 - ERFC(x),
    "erfc": _erfc,
    "loggamma": _stirling,
    "gamma": lambda x: EXP(_stirling(x)),
    "digamma": _digamma,
}
AT_ZERO: Mapping[str, Callable[[Germ], Scalar]] = {
    "gamma": lambda x: GAMMA(1 + x) * reciprocal(x),
    "loggamma": lambda x: LOGGAMMA(1 + x) - LOG(x),
    "digamma": lambda x: polygamma(0)(1 + x) - reciprocal(x),
}
