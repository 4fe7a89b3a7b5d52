"""exp, expm1, log and log1p without branches, since the C library's do not vectorise.

Each is within the error that the table of functions states, or else returns NaN, which hands the
row to the next attempt.
"""

from __future__ import annotations

import math
import sys
from decimal import Decimal

from numeric.compiled.vectors import Code, bits_of

# log 2 in two parts. The first is short, so that its multiples are exact.
_LOG2_HEAD = math.floor(math.log(2) * 2**32) / 2**32
_LOG2_TAIL = float(Decimal(2).ln() - Decimal(_LOG2_HEAD))
# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2**52
# (eʳ − 1 − r)/r². For |r| ≤ ½ log 2 the first term left out is under 2⁻⁵⁶ of eʳ − 1.
_EXP_SERIES = [1 / math.factorial(n) for n in range(2, 14)]
# (2 atanh s − 2s)/s³ in s². For |s| ≤ 0.172 the first term left out is under 2⁻⁵⁵ of the whole.
_LOG_SERIES = [2 / n for n in range(3, 21, 2)]
_MANTISSA_BITS = 52
_BIAS = 1023


def _reduce(code: Code, x: str) -> tuple[str, str, str]:
    """``p`` and two powers of two whose product ``s`` gives ``eˣ = s·(1 + p)``."""
    # Past these ends the result is 0 or infinite. A NaN fails both comparisons and stays.
    x = code.select(code.floats("fcmp olt", x, -746.0), -746.0, x)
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


def exp(code: Code, x: str) -> str:
    p, first, second = _reduce(code, x)
    return code.floats("fmul", code.multiply_add(p, first, first), second)


def expm1(code: Code, x: str) -> str:
    p, first, second = _reduce(code, x)
    scale = code.floats("fmul", first, second)
    return code.multiply_add(scale, p, code.floats("fsub", scale, 1.0))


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
    # log(1 + f) = 2 atanh s = f − s·(f − s²·series), with s = f/(2 + f).
    s = code.floats("fdiv", f, code.floats("fadd", f, 2.0))
    square = code.floats("fmul", s, s)
    rest = code.multiply_add(
        square, code.polynomial(square, _LOG_SERIES), code.floats("fsub", -0.0, f)
    )
    small = code.multiply_add(count, _LOG2_TAIL, code.multiply_add(s, rest, f))
    normal = code.flags(
        "and",
        code.floats("fcmp oge", whole, sys.float_info.min),
        code.floats("fcmp ole", whole, 2.0 ** (_BIAS - 1)),
    )
    return code.select(normal, code.multiply_add(count, _LOG2_HEAD, small), math.nan)


def log(code: Code, x: str) -> str:
    return _logarithm(code, x, x, 0)


def log1p(code: Code, x: str) -> str:
    return _logarithm(code, code.floats("fadd", x, 1.0), x, 1)


VECTORISED = {function.__name__: function for function in (exp, expm1, log, log1p)}
