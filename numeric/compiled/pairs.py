"""Arithmetic and functions on pairs of floats, whose sum holds about 31 digits.

Each function is within 1e-25 of its value, or for the gamma family of its largest term. Out of its
range it gives NaN. No instruction here may be fused or reordered, as the roundings are the method.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial, reduce
from operator import mul

import mpmath
from flint import fmpq

from numeric.compiled.kernel import compile_source
from numeric.compiled.vectors import FLOATS, Code, Operand, bits_of, literal

PAIR = f"{{{FLOATS}, {FLOATS}}}"
# Below this, the lower float of a pair would lose digits to underflow.
SMALLEST = 1e-280
# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2**52
_MANTISSA_BITS, _BIAS = 52, 1023
# Stirling's series is used this far above the argument, where its next term is under 1e-26.
_SHIFT = 16
_BERNOULLI = {
    n: Fraction(int(fmpq.bernoulli(n).p), int(fmpq.bernoulli(n).q)) for n in range(2, 32, 2)
}
with mpmath.workdps(50):
    _LOG_TWO, _HALF_LOG_TWO_PI = (
        Fraction(str(value)) for value in (mpmath.log(2), mpmath.log(2 * mpmath.pi) / 2)
    )


@dataclass(frozen=True)
class Pair:
    """The number ``high + low`` in the code being written. ``high`` is its nearest float."""

    code: Code
    high: Operand
    low: Operand = 0.0

    def like(self, value: Pair | Fraction | Operand) -> Pair:
        if isinstance(value, Fraction):
            return Pair(self.code, float(value), float(value - Fraction(float(value))))
        return value if isinstance(value, Pair) else Pair(self.code, value)

    def __neg__(self) -> Pair:
        return self.scaled(-1.0)

    def __add__(self, other: Pair | Fraction | Operand) -> Pair:
        """The sum, to 31 digits of itself even if the terms cancel."""
        code, other = self.code, self.like(other)
        high, lost = _exact_sum(code, self.high, other.high)
        if other.low == 0:
            return _ordered_sum(code, high, code.floats("fadd", lost, self.low))
        low, least = _exact_sum(code, self.low, other.low)
        most = _ordered_sum(code, high, code.floats("fadd", lost, low))
        return _ordered_sum(code, most.high, code.floats("fadd", most.low, least))

    def plus(self, other: Pair | Fraction) -> Pair:
        """The sum in half the time, to 31 digits of its terms."""
        code, other = self.code, self.like(other)
        high, lost = _exact_sum(code, self.high, other.high)
        low = code.floats("fadd", lost, code.floats("fadd", self.low, other.low))
        return _ordered_sum(code, high, low)

    def __sub__(self, other: Pair) -> Pair:
        return self + -other

    def __mul__(self, other: Pair | Fraction | Operand) -> Pair:
        code, other = self.code, self.like(other)
        high = code.floats("fmul", self.high, other.high)
        low = code.intrinsic("fma", self.high, other.high, code.floats("fsub", -0.0, high))
        for a, b in ((self.high, other.low), (self.low, other.high)):
            low = low if 0 in (a, b) else code.intrinsic("fma", a, b, low)
        return _ordered_sum(code, high, low)

    def __truediv__(self, other: Pair) -> Pair:
        code = self.code
        first = code.floats("fdiv", self.high, other.high)
        minus = code.floats("fsub", -0.0, first)
        left = code.floats("fadd", code.intrinsic("fma", minus, other.high, self.high), self.low)
        left = code.intrinsic("fma", minus, other.low, left)
        return _ordered_sum(code, first, code.floats("fdiv", left, other.high))

    def scaled(self, factor: Operand) -> Pair:
        """Times plus or minus a power of two."""
        return Pair(
            self.code, *(self.code.floats("fmul", p, factor) for p in (self.high, self.low))
        )

    def where(self, condition: str, otherwise: Pair | float) -> Pair:
        code, other = self.code, self.like(otherwise)
        high = code.select(condition, self.high, other.high)
        return Pair(code, high, code.select(condition, self.low, other.low))

    def between(self, low: float, high: float) -> str:
        above = self.code.floats("fcmp oge", self.high, low)
        return self.code.flags("and", above, self.code.floats("fcmp ole", self.high, high))


def _exact_sum(code: Code, a: Operand, b: Operand) -> tuple[str, str]:
    """Knuth's sum and its rounding error."""
    total = code.floats("fadd", a, b)
    from_b = code.floats("fsub", total, a)
    from_a = code.floats("fsub", total, from_b)
    return total, code.floats(
        "fadd", code.floats("fsub", a, from_a), code.floats("fsub", b, from_b)
    )


def _ordered_sum(code: Code, larger: Operand, smaller: Operand) -> Pair:
    total = code.floats("fadd", larger, smaller)
    return Pair(code, total, code.floats("fsub", smaller, code.floats("fsub", total, larger)))


def _series(x: Pair, coefficients: Sequence[Fraction], exact: int) -> Pair:
    """A polynomial, whose terms past the first ``exact`` are so small that floats will do."""
    total = x.like(x.code.polynomial(str(x.high), [float(c) for c in coefficients[exact:]]))
    for coefficient in reversed(coefficients[:exact]):
        total = (total * x).plus(coefficient)
    return total


def _reduced(x: Pair) -> tuple[Pair, str]:
    """``p`` and a power of two ``s`` for which ``eˣ = s·(1 + p)``."""
    code, x = x.code, x.where(x.between(-640, 700), math.nan)
    shifted = code.intrinsic("fma", x.high, 1 / math.log(2), _ROUNDER + _BIAS)
    r = x + x.like(-_LOG_TWO) * code.floats("fsub", shifted, _ROUNDER + _BIAS)
    p = r * _series(r, [Fraction(1, math.factorial(n)) for n in range(1, 21)], 9)
    return p, code.from_bits(code.integers("shl", code.to_bits(shifted), _MANTISSA_BITS))


def exp(x: Pair) -> Pair:
    p, scale = _reduced(x)
    return (p + 1.0).scaled(scale)


def expm1(x: Pair) -> Pair:
    p, scale = _reduced(x)
    return p.scaled(scale) + (x.like(scale) + -1.0)


def _logarithm(whole: Pair, excess: Pair | None = None) -> Pair:
    """``log(whole)``, given ``whole − 1`` if that has more digits."""
    code = whole.code
    # The biased exponent k for which whole/2ᵏ lies between √½ and √2.
    moved = code.integers("add", code.to_bits(str(whole.high)), bits_of(1.0) - bits_of(0.5**0.5))
    exponent = code.integers("lshr", moved, _MANTISSA_BITS)
    as_float = code.from_bits(code.integers("or", exponent, bits_of(2.0**_MANTISSA_BITS)))
    count = code.floats("fsub", as_float, 2.0**_MANTISSA_BITS + _BIAS)
    inverse = code.integers("sub", f"splat (i64 {2 * _BIAS})", exponent)
    f = whole.scaled(code.from_bits(code.integers("shl", inverse, _MANTISSA_BITS))) + -1.0
    if excess is not None:
        f = excess.where(code.floats("fcmp oeq", count, 0.0), f)
    s = f / (f + 2.0)
    twice_atanh = s * _series(s * s, [Fraction(2, n) for n in range(1, 37, 2)], 7)
    result = twice_atanh + whole.like(_LOG_TWO) * count
    return result.where(whole.between(SMALLEST, 1 / SMALLEST), math.nan)


def log1p(x: Pair) -> Pair:
    return _logarithm(x + 1.0, x)


def sqrt(x: Pair) -> Pair:
    root = x.like(x.code.intrinsic("sqrt", x.high))
    refined = (x / root + root).scaled(0.5).where(x.between(SMALLEST, math.inf), math.nan)
    return refined.where(x.code.floats("fcmp une", x.high, 0.0), 0.0)


def power(x: Pair, y: Pair) -> Pair:
    return call("exp", y * call("log", x))


def _climbed(x: Pair) -> tuple[Pair, list[Pair]]:
    """``x`` moved up to where Stirling's series holds, and the points on the way."""
    x = x.where(x.between(1e-60, 1e15), math.nan)
    return x + float(_SHIFT), [x, *(x + float(k) for k in range(1, _SHIFT))]


def log_gamma(x: Pair) -> Pair:
    far, steps = _climbed(x)
    inverse = x.like(1.0) / far
    tail = _series(inverse * inverse, [b / (n * (n - 1)) for n, b in _BERNOULLI.items()], 3)
    main = (far + -0.5) * call("log", far) - far + _HALF_LOG_TWO_PI
    return main + tail * inverse - call("log", reduce(mul, steps))


def polygamma(order: int, x: Pair) -> Pair:
    far, steps = _climbed(x)
    inverse, scale = x.like(1.0) / far, Fraction(math.factorial(order))
    terms = [b * math.perm(n + order - 1, order) / n for n, b in _BERNOULLI.items()]
    rest = (_series(inverse * inverse, terms, 4) * inverse + scale / 2) * inverse
    main = rest + scale / order if order else rest - call("log", far)
    passed = reduce(Pair.plus, (reduce(mul, [x.like(1.0) / step] * (order + 1)) for step in steps))
    total = reduce(mul, [inverse] * order, main) + passed * scale
    return total if order % 2 else -total


FUNCTIONS: dict[str, Callable[..., Pair]] = {
    **{function.__name__: function for function in (exp, expm1, log1p, sqrt)},
    "log": _logarithm,
    "pow": power,
    "scipy.gammaln": log_gamma,
    "scipy.psi": partial(polygamma, 0),
    **{f"polygamma{order}": partial(polygamma, order) for order in (1, 2)},
}


def call(name: str, *args: Pair) -> Pair:
    """A call of one of ``FUNCTIONS``. They are long, so each is compiled once, by itself."""
    code = args[0].code
    address = _compiled(name, len(args)).engine.get_function_address("kernel")  # type: ignore[attr-defined]
    listed = ", ".join(f"{FLOATS} {literal(part)}" for arg in args for part in (arg.high, arg.low))
    both = code.value(f"call {PAIR} inttoptr (i64 {address} to ptr)({listed})")
    return Pair(code, *(code.value(f"extractvalue {PAIR} {both}, {k}") for k in (0, 1)))


@cache
def _compiled(name: str, count: int) -> Callable[..., int]:
    code = Code()
    args = [Pair(code, f"%high{k}", f"%low{k}") for k in range(count)]
    listed = ", ".join(f"{FLOATS} {arg.high}, {FLOATS} {arg.low}" for arg in args)
    code.lines.append(f"define {PAIR} @kernel({listed}) {{")
    result = FUNCTIONS[name](*args)
    half = code.value(f"insertvalue {PAIR} poison, {FLOATS} {result.high}, 0")
    whole = code.value(f"insertvalue {PAIR} {half}, {FLOATS} {result.low}, 1")
    return compile_source(
        "\n".join([*code.declarations, *code.lines, f"ret {PAIR} {whole}", "}"]), []
    )
