"""The evaluator's own table of functions: value, derivative and domain."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from math import factorial, prod

import sympy as sp
from flint import acb, arb, fmpq
from sympy.codegen import cfunctions

from derive.evaluator import exact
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
    hull,
    is_zero,
    raised,
    reciprocal,
    sign,
    signs,
    whole,
)

# The longest product that is multiplied out, and the greatest factorial that is kept exact.
MAX_FACTORS = 150
MAX_FACTORIAL = 400


@dataclass(frozen=True, eq=False)
class Function:
    """A function that is analytic inside its domain.

    Attributes:
        form: Builds the closed form of a value, if there is one.
        ball: Encloses the values on a ball.
        slope: The derivative, on any scalar.
        rational: The rational values at rational points, as far as they are known.
        domain: Whether the function is defined at a scalar.
        exponent: ``p``, if this is ``x ↦ xᵖ``.
    """

    name: str
    form: Callable[[sp.Expr], sp.Expr] | None
    ball: Callable[[arb], arb]
    slope: Callable[[Scalar], Scalar]
    rational: Callable[[fmpq], fmpq | None] = field(default=lambda x: ZERO if x == 0 else None)
    domain: Callable[[Scalar], bool] | None = None
    exponent: fmpq | None = None

    def __call__(self, x: Scalar) -> Scalar:
        if self.domain is not None and not self.domain(x):
            raise Undefined(f"it takes {self.name} outside its domain")
        if isinstance(x, Extended):
            return x.apply(self)
        if isinstance(x, arb):
            return self.ball(x)
        if (value := self.rational(x)) is not None:
            return value
        return exact.applied(self, x) if exact.keeping_closed_forms() else self.ball(arb(x))


def named(form: sp.Expr, ball: arb) -> Scalar:
    """An irrational constant."""
    return exact.Exact(form, ball) if exact.keeping_closed_forms() else ball


def pi() -> Scalar:
    """The constant π."""
    return named(sp.pi, arb.pi())


def _positive(x: Scalar) -> bool:
    return signs(x)[1] > 0 and sign(x) > 0


def _nonnegative(x: Scalar) -> bool:
    return signs(x)[0] >= 0 or sign(x) >= 0


def _off_poles(x: Scalar) -> bool:
    return signs(x)[0] > 0 or not is_whole(x)


def is_whole(x: Scalar) -> bool:
    """Whether ``x`` is an integer, where that is certain."""
    if isinstance(x, arb) and not x.contains_integer():
        return False
    return sign(x - floor(x)) == 0


def _only(at: int, value: int) -> Callable[[fmpq], fmpq | None]:
    return lambda x: fmpq(value) if x == at else None


def _never(x: fmpq) -> None:
    return None


def _factorial_below(x: fmpq) -> fmpq | None:
    return fmpq(factorial(int(x.p) - 1)) if x.q == 1 and x <= MAX_FACTORIAL else None


def _bell(x: Scalar) -> Scalar:
    return 2 * power(pi(), -HALF) * EXP(-raised(x, 2))


@lru_cache(maxsize=256)
def polygamma(order: int) -> Function:
    """The derivative of ``log Γ`` of order ``order + 1``."""
    return Function(
        "polygamma" if order else "digamma",
        lambda x: sp.polygamma(order, x),
        lambda x: acb(x).polygamma(order).real if order else x.digamma(),
        lambda x: polygamma(order + 1)(x),
        _never,
        _off_poles,
    )


EXP: Function = Function("exp", sp.exp, arb.exp, lambda x: EXP(x), _only(0, 1))
LOG = Function("log", sp.log, arb.log, reciprocal, _only(1, 0), _positive)
SIN: Function = Function("sin", sp.sin, arb.sin, lambda x: COS(x))
COS: Function = Function("cos", sp.cos, arb.cos, lambda x: -SIN(x), _only(0, 1))
TANH: Function = Function("tanh", sp.tanh, arb.tanh, lambda x: 1 - raised(TANH(x), 2))
ATAN = Function("atan", sp.atan, arb.atan, lambda x: reciprocal(1 + raised(x, 2)))
ASINH = Function("asinh", sp.asinh, arb.asinh, lambda x: power(1 + raised(x, 2), -HALF))
ASIN = Function(
    "asin",
    sp.asin,
    arb.asin,
    lambda x: power(1 - raised(x, 2), -HALF),
    domain=lambda x: _nonnegative(1 - x) and _nonnegative(1 + x),
)
ERF = Function("erf", sp.erf, arb.erf, _bell)
ERFC = Function("erfc", lambda x: 1 - sp.erf(x), arb.erfc, lambda x: -_bell(x), _only(0, 1))
ERFINV: Function = Function(
    "erfinv",
    sp.erfinv,
    arb.erfinv,
    lambda x: reciprocal(_bell(ERFINV(x))),
    domain=lambda x: _positive(1 - x) and _positive(1 + x),
)
EI = Function("Ei", sp.Ei, arb.ei, lambda x: EXP(x) * reciprocal(x), _never, lambda x: sign(x) != 0)
LAMBERT: Function = Function(
    "LambertW",
    sp.LambertW,
    arb.lambertw,
    lambda x: reciprocal(x + EXP(LAMBERT(x))),
    domain=lambda x: _nonnegative(x + EXP(-ONE)),
)
GAMMA: Function = Function(
    "gamma", sp.gamma, arb.gamma, lambda x: GAMMA(x) * polygamma(0)(x), _factorial_below, _off_poles
)
LOGGAMMA = Function(
    "loggamma",
    sp.loggamma,
    arb.lgamma,
    lambda x: polygamma(0)(x),
    lambda x: ZERO if x in (1, 2) else None,
    _positive,
)


@lru_cache(maxsize=256)
def root(exponent: fmpq) -> Function:
    """``x ↦ xᵖ`` for positive ``x`` and a ratio ``p``."""

    def rational(x: fmpq) -> fmpq | None:
        degree = int(exponent.q)
        if x == 1 or degree > x.height_bits():
            return x if x == 1 else None
        base = fmpq(x.p.root(degree), x.q.root(degree))
        return raised(base, int(exponent.p)) if base**degree == x else None

    def form(x: sp.Expr) -> sp.Expr:
        # SymPy takes a root of an integer by factoring its power.
        return sp.Pow(x, exact.closed_form(exponent), evaluate=exponent.height_bits() <= 6)

    return Function(
        "a power",
        form,
        lambda x: x ** arb(exponent),
        lambda x: exponent * power(x, exponent - 1),
        rational,
        exponent=exponent,
    )


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """``base**exponent``: a negative base needs a whole exponent, and ``0**0 = 1``."""
    if (count := whole(exponent)) is not None:
        return raised(base, count)
    low, high = signs(base)
    if low > 0:
        return root(exponent)(base) if isinstance(exponent, fmpq) else EXP(exponent * LOG(base))
    if high < 0:
        if isinstance(exponent, Extended):
            return exponent.alternate() * power(-base, exponent)
        if not is_whole(exponent):
            raise Undefined("it raises a negative number to a fractional power")
    if low == high == 0:
        return raised(ZERO, sign(exponent))
    if low == 0 and isinstance(exponent, fmpq) and exponent > 0:
        if isinstance(base, Extended):
            return base.apply(root(exponent))
        return hull(ZERO, base.upper() ** arb(exponent))
    raise TooClose("the base of a power is too close to zero to tell its sign")


def maximum(a: Scalar, b: Scalar) -> Scalar:
    """The greater of two scalars."""
    try:
        low, high = signs(a - b)
    except Undecided:
        low, high = -1, 1
    if low >= 0 or high <= 0:
        return a if low >= 0 else b
    if isinstance(a, Extended) or isinstance(b, Extended):
        return (a + b + absolute(a - b)) * HALF
    return arb(a).max(arb(b))


def _step(x: Scalar, below: Scalar, at: Scalar, above: Scalar) -> Scalar:
    low, high = signs(x)
    return reduce(hull, (below, at, above)[low + 1 : high + 2])


def _order(n: Scalar) -> int:
    count = whole(n)
    if count is None or not 0 <= count <= MAX_FACTORS:
        raise Undecided("an order is not a small whole number")
    return count


def _gamma_ratio(above: list[Scalar], below: list[Scalar]) -> Scalar:
    try:
        return prod(map(GAMMA, above)) * reciprocal(prod(map(GAMMA, below)))
    except Undefined as pole:
        raise Undecided("conventions differ at the poles of gamma") from pole


def _falling(x: Scalar, length: Scalar) -> Scalar:
    count = whole(length)
    if count is None or not 0 <= count <= MAX_FACTORS:
        return _gamma_ratio([x + 1], [x + 1 - length])
    return reduce(lambda product, k: bounded(product * (x - k)), range(count), ONE)


def _binomial(n: Scalar, k: Scalar) -> Scalar:
    if (count := whole(k)) is not None and count < 0:
        if signs(n)[0] < 0:
            raise Undecided("conventions differ for a binomial of two negative numbers")
        return ZERO
    return _falling(n, k) * _gamma_ratio([ONE], [k + 1])


def _double_factorial(n: Scalar) -> Scalar:
    return fmpq(prod(range(_order(n + 1) - 1, 0, -2)))


def _harmonic(n: Scalar, degree: Scalar = ONE) -> Scalar:
    count = whole(n)
    if count is not None and 0 <= count <= MAX_FACTORS:
        return sum((bounded(power(fmpq(k), -degree)) for k in range(1, count + 1)), ZERO)
    order = _order(degree - 1)
    scale = fmpq((-1) ** order, factorial(order))
    return scale * (polygamma(order)(n + 1) - polygamma(order)(ONE))


def _upper_gamma(shape: Scalar, x: Scalar) -> Scalar:
    s = _number(shape)
    if not _positive(s) or not _nonnegative(x):
        raise Undecided("the incomplete gamma function is known for positive arguments only")
    return Function(
        "uppergamma",
        None,
        lambda u: u.gamma_upper(s),
        lambda u: -power(u, shape - 1) * EXP(-u),
        _never,
    )(x)


def _zeta(s: Scalar, shift: Scalar = ONE) -> Scalar:
    if not _positive(s - 1) or not _positive(shift):
        raise Undecided("zeta is known only where its series converges")
    return _number(s).zeta(_number(shift))


def _number(x: Scalar) -> arb:
    x = exact.plain(x)
    if isinstance(x, Extended):
        raise Undecided("a parameter of a special function varies")
    return arb(x)


def _angle(y: Scalar, x: Scalar) -> Scalar:
    if signs(x)[0] > 0:
        return ATAN(y * reciprocal(x))
    if side := sign(y):
        return side * HALF * pi() - ATAN(x * reciprocal(y))
    if sign(x) == 0:
        raise Undefined("it takes the angle of the origin")
    return pi()


def _sinh(x: Scalar) -> Scalar:
    return (EXP(x) - EXP(-x)) * HALF


def _cosh(x: Scalar) -> Scalar:
    return (EXP(x) + EXP(-x)) * HALF


def _acosh(x: Scalar) -> Scalar:
    return LOG(x + power(x - 1, HALF) * power(x + 1, HALF))


def _atanh(x: Scalar) -> Scalar:
    return (LOG(1 + x) - LOG(1 - x)) * HALF


def _lambert(x: Scalar, branch: Scalar = ZERO) -> Scalar:
    if not is_zero(branch):
        raise Undecided("only the principal branch of LambertW is known")
    return LAMBERT(x)


def _dirac(x: Scalar, order: Scalar = ZERO) -> Scalar:
    if sign(x) == 0:
        raise Undefined("it takes Dirac's delta at zero")
    return ZERO


TABLE: Mapping[type, Callable[..., Scalar]] = {
    sp.exp: EXP,
    sp.log: lambda x, base=None: LOG(x) if base is None else LOG(x) * reciprocal(LOG(base)),
    cfunctions.expm1: lambda x: EXP(x) - 1,
    cfunctions.log1p: lambda x: LOG(1 + x),
    cfunctions.log2: lambda x: LOG(x) * reciprocal(LOG(fmpq(2))),
    cfunctions.log10: lambda x: LOG(x) * reciprocal(LOG(fmpq(10))),
    sp.Pow: power,
    sp.sin: SIN,
    sp.cos: COS,
    sp.tan: lambda x: SIN(x) * reciprocal(COS(x)),
    sp.cot: lambda x: COS(x) * reciprocal(SIN(x)),
    sp.sec: lambda x: reciprocal(COS(x)),
    sp.csc: lambda x: reciprocal(SIN(x)),
    sp.sinc: lambda x: ONE if is_zero(x) else SIN(x) * reciprocal(x),
    sp.asin: ASIN,
    sp.acos: lambda x: HALF * pi() - ASIN(x),
    sp.atan: ATAN,
    sp.acot: lambda x: HALF * pi() if is_zero(x) else ATAN(reciprocal(x)),
    sp.atan2: _angle,
    sp.sinh: _sinh,
    sp.cosh: _cosh,
    sp.tanh: TANH,
    sp.coth: lambda x: reciprocal(TANH(x)),
    sp.sech: lambda x: reciprocal(_cosh(x)),
    sp.csch: lambda x: reciprocal(_sinh(x)),
    sp.asinh: ASINH,
    sp.acosh: _acosh,
    sp.atanh: _atanh,
    sp.acoth: lambda x: _atanh(reciprocal(x)),
    sp.erf: ERF,
    sp.erfc: ERFC,
    sp.erfinv: ERFINV,
    sp.erfcinv: lambda x: ERFINV(1 - x),
    sp.Ei: EI,
    sp.gamma: GAMMA,
    sp.loggamma: LOGGAMMA,
    sp.polygamma: lambda n, x: polygamma(_order(n))(x),
    sp.digamma: polygamma(0),
    sp.trigamma: polygamma(1),
    sp.uppergamma: _upper_gamma,
    sp.lowergamma: lambda s, x: GAMMA(s) - _upper_gamma(s, x),
    sp.LambertW: _lambert,
    sp.beta: lambda a, b: _gamma_ratio([a, b], [a + b]),
    sp.factorial: lambda x: GAMMA(x + 1),
    sp.factorial2: _double_factorial,
    sp.binomial: _binomial,
    sp.FallingFactorial: _falling,
    sp.RisingFactorial: lambda x, k: _falling(x + k - 1, k),
    sp.harmonic: _harmonic,
    sp.zeta: _zeta,
    sp.Abs: absolute,
    sp.Max: lambda *xs: reduce(maximum, xs),
    sp.Min: lambda *xs: -reduce(maximum, [-x for x in xs]),
    sp.sign: lambda x: _step(x, -ONE, ZERO, ONE),
    sp.Heaviside: lambda x, at=HALF: _step(x, ZERO, at, ONE),
    sp.KroneckerDelta: lambda i, j: _step(i - j, ZERO, ONE, ZERO),
    sp.DiracDelta: _dirac,
    sp.floor: floor,
    sp.ceiling: lambda x: -floor(-x),
    sp.frac: lambda x: x - floor(x),
    sp.Mod: lambda x, m: x - m * floor(x * reciprocal(m)),
    sp.re: lambda x: x,
    sp.im: lambda x: ZERO,
    sp.conjugate: lambda x: x,
    sp.UnevaluatedExpr: lambda x: x,
}
