"""Powers and factorials, which are refused if they are too large to work out."""

from __future__ import annotations

import math

import sympy as sp

from derive.notes.limits import MAX_DIGITS, Senseless, TooBig
from derive.terms.binding import free_variables, mentions


def is_number(value: sp.Basic) -> bool:
    """Whether it is a number in closed form. SymPy may never finish with a sum or an integral."""
    unworked = (sp.Sum, sp.Product, sp.Integral, sp.Limit)
    return not free_variables(value) and not mentions(value, unworked) and value.is_number


def small(value: sp.Expr, limit: int = 10 * MAX_DIGITS) -> sp.Expr:
    """``value``, unless SymPy would make a huge number of it as an exponent or in a factorial."""
    if not is_number(value):
        return value
    if value.has(sp.zoo, sp.nan):
        raise Senseless("it divides by zero")
    if value.is_finite and abs(value.evalf(5)) > limit:
        raise TooBig(f"a power or a factorial is over the limit of {MAX_DIGITS:,} digits")
    return value


def exponential(value: sp.Expr) -> sp.Expr:
    """exp, which keeps the logarithms under it and so their conditions."""
    return sp.exp(small(value), evaluate=is_number(value) and not value.has(sp.log))


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """A power, unless it is too large or not real."""
    whole = abs(exponent if is_number(exponent) else exponent.as_coeff_Add()[0])
    digits = max((math.log10(max(abs(n.p), n.q)) for n in base.atoms(sp.Rational)), default=0)
    if whole.is_finite and max(digits, 0.1) * float(whole) > MAX_DIGITS:
        raise TooBig(f"a power is over the limit of {MAX_DIGITS:,} digits")
    if is_number(base) and base.is_negative and is_number(exponent) and not exponent.is_integer:
        raise Senseless("a root of a negative number is not real")
    return base**exponent
