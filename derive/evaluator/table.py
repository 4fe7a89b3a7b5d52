"""The evaluator's own meaning of each of SymPy's functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial, reduce

import sympy as sp
from flint import arb, fmpq
from sympy.codegen import cfunctions

from derive.evaluator import special
from derive.evaluator.functions import ASIN, ASINH, ATAN, COS, EXP, LOG, SIN, TANH, pi, power
from derive.evaluator.scalars import (
    HALF,
    ONE,
    ZERO,
    Extended,
    Scalar,
    Undecided,
    Undefined,
    absolute,
    floor,
    hull,
    is_zero,
    reciprocal,
    sign,
    signs,
)


def _maximum(a: Scalar, b: Scalar) -> Scalar:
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
    sp.erf: special.ERF,
    sp.erfc: special.ERFC,
    sp.erfinv: special.ERFINV,
    sp.erfcinv: lambda x: special.ERFINV(1 - x),
    sp.erfi: special.ERFI,
    sp.besseli: partial(special.bessel, arb.bessel_i, 1),
    sp.besselk: partial(special.bessel, arb.bessel_k, -1),
    sp.polylog: special.polylog,
    sp.betainc: special.incomplete_beta,
    sp.betainc_regularized: lambda a, b, *ends: (
        special.incomplete_beta(a, b, *ends) * special.gamma_ratio([a + b], [a, b])
    ),
    sp.Ei: special.EI,
    sp.gamma: special.GAMMA,
    sp.loggamma: special.LOGGAMMA,
    sp.polygamma: lambda n, x: special.polygamma(special.order_of(n))(x),
    sp.digamma: special.polygamma(0),
    sp.trigamma: special.polygamma(1),
    sp.uppergamma: special.upper_gamma,
    sp.lowergamma: lambda s, x: special.GAMMA(s) - special.upper_gamma(s, x),
    sp.LambertW: special.lambert,
    sp.beta: lambda a, b: special.gamma_ratio([a, b], [a + b]),
    sp.factorial: lambda x: special.GAMMA(x + 1),
    sp.factorial2: special.double_factorial,
    sp.binomial: special.binomial,
    sp.FallingFactorial: special.falling,
    sp.RisingFactorial: lambda x, k: special.falling(x + k - 1, k),
    sp.harmonic: special.harmonic,
    sp.zeta: special.zeta,
    sp.Abs: absolute,
    sp.Max: lambda *xs: reduce(_maximum, xs),
    sp.Min: lambda *xs: -reduce(_maximum, [-x for x in xs]),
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
