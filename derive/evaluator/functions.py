"""The elementary functions, with their values, derivatives and domains."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import sympy as sp
from flint import arb, arb_series, fmpq

from derive.evaluator import exact
from derive.evaluator.scalars import (
    HALF,
    ZERO,
    Extended,
    Scalar,
    TooClose,
    Undefined,
    hull,
    is_nonnegative,
    is_positive,
    is_whole,
    raised,
    reciprocal,
    sign,
    signs,
    whole,
)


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
        series: Arb's composition with a power series, if it has one.
    """

    name: str
    form: Callable[[sp.Expr], sp.Expr] | None
    ball: Callable[[arb], arb]
    slope: Callable[[Scalar], Scalar]
    rational: Callable[[fmpq], fmpq | None] = field(default=lambda x: ZERO if x == 0 else None)
    domain: Callable[[Scalar], bool] | None = None
    exponent: fmpq | None = None
    series: Callable[[arb_series], arb_series] | None = None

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


def only(at: int, value: int) -> Callable[[fmpq], fmpq | None]:
    """The rational values of a function that has just one."""
    return lambda x: fmpq(value) if x == at else None


EXP: Function = Function(
    "exp", sp.exp, arb.exp, lambda x: EXP(x), only(0, 1), series=arb_series.exp
)
LOG = Function("log", sp.log, arb.log, reciprocal, only(1, 0), is_positive, series=arb_series.log)
SIN: Function = Function("sin", sp.sin, arb.sin, lambda x: COS(x), series=arb_series.sin)
COS: Function = Function(
    "cos", sp.cos, arb.cos, lambda x: -SIN(x), only(0, 1), series=arb_series.cos
)
TANH: Function = Function("tanh", sp.tanh, arb.tanh, lambda x: 1 - raised(TANH(x), 2))
ATAN = Function(
    "atan", sp.atan, arb.atan, lambda x: reciprocal(1 + raised(x, 2)), series=arb_series.atan
)
ASINH = Function("asinh", sp.asinh, arb.asinh, lambda x: power(1 + raised(x, 2), -HALF))
ASIN = Function(
    "asin",
    sp.asin,
    arb.asin,
    lambda x: power(1 - raised(x, 2), -HALF),
    domain=lambda x: is_nonnegative(1 - x) and is_nonnegative(1 + x),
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
