"""The commonest functions without branches, since the C library's do not vectorise.

Each is within the error that the table of functions states, or else returns NaN, which hands the
row to the next attempt. ``ends`` is a range that the argument is known to lie in.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial, reduce
from itertools import pairwise

import mpmath
from flint import fmpq, fmpq_poly, fmpz_poly

from numeric.compiled.vectors import Code, Operand, bits_of
from numeric.program.asymptotic import tail_series
from numeric.program.functions import NEGATIVE
from numeric.program.intervals import Interval

# log 2 in two parts. The first is short, so that its multiples are exact.
_LOG2_HEAD = math.floor(math.log(2) * 2**32) / 2**32
_LOG2_TAIL = float(Decimal(2).ln() - Decimal(_LOG2_HEAD))
# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2**52
_MANTISSA_BITS = 52
_BIAS = 1023
# π/2 in parts of 32 bits, whose multiples are exact for angles up to this.
LONGEST_ANGLE = 2.0**20
with mpmath.workprec(200):
    _CUTS = [0, *(mpmath.floor(mpmath.pi * 2**k) / 2 ** (k + 1) for k in (30, 62, 94, 147))]
    _QUARTER_TURN = [float(after - before) for before, after in pairwise(_CUTS)]


def _economised(series: fmpq_poly, low: fmpq, high: fmpq, terms: int) -> list[float]:
    """A power series cut to ``terms`` terms, with the least added error between the two ends.

    Each highest term is cancelled by a multiple of the Chebyshev polynomial of its degree.
    """
    middle, half = (high + low) / 2, (high - low) / 2
    scaled = fmpq_poly([-middle / half, 1 / half])
    for degree in range(series.degree(), terms - 1, -1):
        chebyshev = fmpq_poly(fmpz_poly.chebyshev_t(degree))(scaled)
        series -= chebyshev * (series[degree] / chebyshev[degree])
    return [int(c.p) / int(c.q) for c in series.coeffs()]


# Each is cut where the error that this adds to the function is under 2⁻⁵⁴.
# (eʳ − 1 − r)/r², for |r| ≤ ½ log 2.
_EXP = fmpq_poly([fmpq(1, math.factorial(n)) for n in range(2, 16)])
_EXP_SERIES = _economised(_EXP, fmpq(-347, 1000), fmpq(347, 1000), 10)
# (2 atanh s − 2s)/s³ in s², for |s| ≤ 0.172 and for |s| ≤ 1/3.
_ATANH = fmpq_poly([fmpq(2, n) for n in range(3, 39, 2)])
_LOG_SERIES = _economised(_ATANH, fmpq(0), fmpq(3, 100), 7)
_WIDE_LOG_SERIES = _economised(_ATANH, fmpq(0), fmpq(1, 9), 10)
# (sin r − r)/r³ and (cos r − 1)/r², in r², for |r| ≤ π/4.
_SINE, _COSINE = (
    _economised(
        fmpq_poly([fmpq(-((-1) ** k), math.factorial(first + 2 * k)) for k in range(10)]),
        fmpq(0),
        fmpq(62, 100),
        terms,
    )
    for first, terms in ((3, 7), (2, 7))
)


def _reduce(code: Code, x: str, ends: Interval) -> tuple[str, str, str]:
    """``p`` and two powers of two whose product ``s`` gives ``eˣ = s·(1 + p)``."""
    # Past these ends the result is 0 or infinite. A NaN fails both comparisons and stays.
    x = code.select(code.floats("fcmp olt", x, -746.0), -746.0, x)
    if not ends[1] <= 710:
        x = code.select(code.floats("fcmp ogt", x, 710.0), 710.0, x)
    shifted = code.multiply_add(x, 1 / math.log(2), _ROUNDER + 2 * _BIAS)
    count = code.floats("fsub", shifted, _ROUNDER + 2 * _BIAS)
    r = code.multiply_add(count, -_LOG2_TAIL, code.multiply_add(count, -_LOG2_HEAD, x))
    p = code.multiply_add(code.floats("fmul", r, r), code.polynomial(r, _EXP_SERIES), r)
    # In two halves, because s itself may be out of range when the result is not.
    both = code.to_bits(shifted)
    half = code.integers("lshr", both, 1)
    halves = (half, code.integers("sub", both, half))
    first, second = (code.from_bits(code.integers("shl", e, _MANTISSA_BITS)) for e in halves)
    return p, first, second


def exp(code: Code, x: str, ends: Interval) -> str:
    p, first, second = _reduce(code, x, ends)
    return code.floats("fmul", code.multiply_add(p, first, first), second)


def expm1(code: Code, x: str, ends: Interval) -> str:
    p, first, second = _reduce(code, x, ends)
    scale = code.floats("fmul", first, second)
    return code.multiply_add(scale, p, code.floats("fsub", scale, 1.0))


def _near_one(code: Code, f: str, series: list[float]) -> str:
    """``log(1 + f) = 2 atanh s = f − s·(f − s²·series)``, with ``s = f/(2 + f)``."""
    s = code.floats("fdiv", f, code.floats("fadd", f, 2.0))
    square = code.floats("fmul", s, s)
    rest = code.multiply_add(square, code.polynomial(square, series), code.floats("fsub", -0.0, f))
    return code.multiply_add(s, rest, f)


def _logarithm(code: Code, whole: str, x: str, added: float) -> str:
    """The log of ``added + x``, whose rounded value is ``whole``."""
    # The biased exponent k for which whole/2ᵏ lies between √½ and √2.
    moved = code.integers("add", code.to_bits(whole), bits_of(1.0) - bits_of(math.sqrt(0.5)))
    exponent = code.integers("lshr", moved, _MANTISSA_BITS)
    as_float = code.from_bits(code.integers("or", exponent, bits_of(2.0**_MANTISSA_BITS)))
    count = code.floats("fsub", as_float, 2.0**_MANTISSA_BITS + _BIAS)
    inverse = code.integers("sub", f"splat (i64 {2 * _BIAS})", exponent)
    scale = code.from_bits(code.integers("shl", inverse, _MANTISSA_BITS))
    f = code.multiply_add(x, scale, code.floats("fsub", scale, 1.0) if added else -1.0)
    small = code.multiply_add(count, _LOG2_TAIL, _near_one(code, f, _LOG_SERIES))
    normal = code.flags(
        "and",
        code.floats("fcmp oge", whole, sys.float_info.min),
        code.floats("fcmp ole", whole, 2.0 ** (_BIAS - 1)),
    )
    return code.select(normal, code.multiply_add(count, _LOG2_HEAD, small), math.nan)


def log(code: Code, x: str, ends: Interval) -> str:
    return _logarithm(code, x, x, 0)


def log1p(code: Code, x: str, ends: Interval) -> str:
    if 0 <= ends[0] <= ends[1] <= 1 + 1e-9:
        return _near_one(code, x, _WIDE_LOG_SERIES)
    return _logarithm(code, code.floats("fadd", x, 1.0), x, 1)


def tanh(code: Code, x: str, ends: Interval) -> str:
    """``−t/(t + 2)`` for ``t = expm1(−2|x|)``, with the sign of ``x``."""
    t = expm1(code, code.floats("fmul", code.intrinsic("fabs", x), -2.0), NEGATIVE)
    return code.intrinsic("copysign", code.floats("fdiv", t, code.floats("fadd", t, 2.0)), x)


def polygamma(order: int, code: Code, x: str, ends: Interval) -> str:
    """The first terms of ``±n!·Σ (x + k)^−(n+1)``, and a series for the rest, for ``x > 0``."""
    *near, far = (code.floats("fdiv", 1.0, code.floats("fadd", x, float(k))) for k in range(9))
    series = (tail_series(order)[::-1] / math.factorial(order)).astype(float).tolist()
    rest = code.multiply_add(code.polynomial(code.floats("fmul", far, far), series), far, 0.5)
    total: Operand = 0.0
    for inverse, last in (
        (far, code.multiply_add(rest, far, 1 / order)),
        *((u, u) for u in reversed(near)),
    ):
        total = code.multiply_add(
            reduce(partial(code.floats, "fmul"), [inverse] * order), last, total
        )
    return code.floats("fmul", total, (-1.0) ** (order + 1) * math.factorial(order))


def _turned(code: Code, x: str, quarters: int) -> str:
    """``sin(x + quarters·π/2)``, for ``|x|`` up to ``LONGEST_ANGLE``."""
    shifted = code.multiply_add(x, 2 / math.pi, _ROUNDER)
    count, r = code.floats("fsub", shifted, _ROUNDER), x
    for part in _QUARTER_TURN:
        r = code.multiply_add(count, -part, r)
    square = code.floats("fmul", r, r)
    sine = code.multiply_add(code.floats("fmul", square, r), code.polynomial(square, _SINE), r)
    cosine = code.multiply_add(square, code.polynomial(square, _COSINE), 1.0)
    quadrant = code.integers("add", code.to_bits(shifted), quarters)
    odd = code.integers("icmp ne", code.integers("and", quadrant, 1), 0)
    sign = code.integers("shl", code.integers("and", quadrant, 2), 62)
    return code.from_bits(code.integers("xor", code.to_bits(code.select(odd, cosine, sine)), sign))


def sin(code: Code, x: str, ends: Interval) -> str:
    return _turned(code, x, 0)


def cos(code: Code, x: str, ends: Interval) -> str:
    return _turned(code, x, 1)


VECTORISED: dict[str, Callable[[Code, str, Interval], str]] = {
    f.__name__: f for f in (exp, expm1, log, log1p, tanh, sin, cos)
}
VECTORISED |= {f"polygamma{order}": partial(polygamma, order) for order in (1, 2)}
