"""The special functions: those of the error function and gamma, and a few more."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, reduce
from math import comb, factorial, prod

import sympy as sp
from flint import acb, arb, arb_series, fmpq

from derive.evaluator import exact
from derive.evaluator.functions import EXP, Function, only, pi, power
from derive.evaluator.scalars import (
    HALF,
    ONE,
    ZERO,
    Extended,
    Scalar,
    Undecided,
    Undefined,
    bounded,
    is_nonnegative,
    is_positive,
    is_whole,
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


def _off_poles(x: Scalar) -> bool:
    return signs(x)[0] > 0 or not is_whole(x)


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


ERF = Function("erf", sp.erf, arb.erf, _bell, series=arb_series.erf)
ERFC = Function(
    "erfc",
    lambda x: 1 - sp.erf(x),
    arb.erfc,
    lambda x: -_bell(x),
    only(0, 1),
    series=arb_series.erfc,
)
ERFINV: Function = Function(
    "erfinv",
    sp.erfinv,
    arb.erfinv,
    lambda x: reciprocal(_bell(ERFINV(x))),
    domain=lambda x: is_positive(1 - x) and is_positive(1 + x),
)
ERFI = Function("erfi", sp.erfi, arb.erfi, lambda x: 2 * power(pi(), -HALF) * EXP(raised(x, 2)))
EI = Function("Ei", sp.Ei, arb.ei, lambda x: EXP(x) * reciprocal(x), _never, lambda x: sign(x) != 0)
LAMBERT: Function = Function(
    "LambertW",
    sp.LambertW,
    arb.lambertw,
    lambda x: reciprocal(x + EXP(LAMBERT(x))),
    domain=lambda x: is_nonnegative(x + EXP(-ONE)),
)
GAMMA: Function = Function(
    "gamma",
    sp.gamma,
    arb.gamma,
    lambda x: GAMMA(x) * polygamma(0)(x),
    _factorial_below,
    _off_poles,
    series=arb_series.gamma,
)
LOGGAMMA = Function(
    "loggamma",
    sp.loggamma,
    arb.lgamma,
    lambda x: polygamma(0)(x),
    lambda x: ZERO if x in (1, 2) else None,
    is_positive,
    series=arb_series.lgamma,
)


def order_of(n: Scalar) -> int:
    count = whole(n)
    if count is None or not 0 <= count <= MAX_FACTORS:
        raise Undecided("an order is not a small whole number")
    return count


def gamma_ratio(above: list[Scalar], below: list[Scalar]) -> Scalar:
    try:
        return prod(map(GAMMA, above)) * reciprocal(prod(map(GAMMA, below)))
    except Undefined as pole:
        raise Undecided("conventions differ at the poles of gamma") from pole


def falling(x: Scalar, length: Scalar) -> Scalar:
    count = whole(length)
    if count is None or not 0 <= count <= MAX_FACTORS:
        return gamma_ratio([x + 1], [x + 1 - length])
    return reduce(lambda product, k: bounded(product * (x - k)), range(count), ONE)


def binomial(n: Scalar, k: Scalar) -> Scalar:
    if (count := whole(k)) is not None and count < 0:
        if signs(n)[0] < 0:
            raise Undecided("conventions differ for a binomial of two negative numbers")
        return ZERO
    return falling(n, k) * gamma_ratio([ONE], [k + 1])


def double_factorial(n: Scalar) -> Scalar:
    return fmpq(prod(range(order_of(n + 1) - 1, 0, -2)))


def harmonic(n: Scalar, degree: Scalar = ONE) -> Scalar:
    count = whole(n)
    if count is not None and 0 <= count <= MAX_FACTORS:
        return sum((bounded(power(fmpq(k), -degree)) for k in range(1, count + 1)), ZERO)
    order = order_of(degree - 1)
    scale = fmpq((-1) ** order, factorial(order))
    return scale * (polygamma(order)(n + 1) - polygamma(order)(ONE))


def upper_gamma(shape: Scalar, x: Scalar) -> Scalar:
    s = _number(shape)
    if not is_positive(s) or not is_nonnegative(x):
        raise Undecided("the incomplete gamma function is known for positive arguments only")
    return _formless(
        "uppergamma", lambda u: u.gamma_upper(s), lambda u: -power(u, shape - 1) * EXP(-u)
    )(x)


def incomplete_beta(a: Scalar, b: Scalar, low: Scalar, high: Scalar) -> Scalar:
    """The integral of ``u^(a − 1)·(1 − u)^(b − 1)`` from ``low`` to ``high``."""
    p, q = _number(a), _number(b)
    inside = all(map(is_nonnegative, (low, high, 1 - low, 1 - high)))
    if not (is_positive(p) and is_positive(q) and inside):
        raise Undecided("the incomplete beta function is known on the unit interval only")
    area = _formless(
        "betainc", lambda u: u.beta_lower(p, q), lambda u: power(u, a - 1) * power(1 - u, b - 1)
    )
    return area(high) - area(low)


def bessel(ball: Callable[[arb, arb], arb], side: int, degree: Scalar, x: Scalar) -> Scalar:
    """``I`` or ``K``, whose derivative is ``side`` times the mean of its two neighbours."""
    nu = _number(degree)
    if not (side > 0 and nu.is_integer()) and not is_positive(x):
        raise Undecided("a Bessel function is known for a positive argument only")

    def derivative(order: int) -> Function:
        def value(u: arb) -> arb:
            terms = (comb(order, k) * ball(u, nu - order + 2 * k) for k in range(order + 1))
            return sum(terms) * (side * HALF) ** order

        return _formless("a Bessel function", value, lambda u: derivative(order + 1)(u))

    return derivative(0)(x)


def polylog(degree: Scalar, x: Scalar) -> Scalar:
    s = _number(degree)
    if not is_positive(1 - x):
        raise Undecided("the polylogarithm is known below 1 only")
    return _formless(
        "polylog", lambda u: u.polylog(s), lambda u: polylog(s - 1, u) * reciprocal(u)
    )(x)


def _formless(name: str, ball: Callable[[arb], arb], slope: Callable[[Scalar], Scalar]) -> Function:
    return Function(name, None, ball, slope, _never)


def zeta(s: Scalar, shift: Scalar = ONE) -> Scalar:
    if not is_positive(s - 1) or not is_positive(shift):
        raise Undecided("zeta is known only where its series converges")
    return _number(s).zeta(_number(shift))


def _number(x: Scalar) -> arb:
    x = exact.plain(x)
    if isinstance(x, Extended):
        raise Undecided("a parameter of a special function varies")
    return arb(x)


def lambert(x: Scalar, branch: Scalar = ZERO) -> Scalar:
    if not is_zero(branch):
        raise Undecided("only the principal branch of LambertW is known")
    return LAMBERT(x)
