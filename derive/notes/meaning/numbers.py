"""Numbers in notes: those too large to work out, and those rounded to the digits shown."""

from __future__ import annotations

import math

import sympy as sp

from derive.notes.limits import MAX_DIGITS, Senseless, TooBig


def small(value: sp.Expr, limit: int = 10 * MAX_DIGITS) -> sp.Expr:
    """``value``, unless SymPy would make a huge number of it as an exponent or in a factorial."""
    if not value.is_number:
        return value
    if value.has(sp.zoo, sp.nan):
        raise Senseless("it divides by zero")
    if value.is_finite and abs(value.evalf(5)) > limit:
        raise TooBig(f"a power or a factorial is over the limit of {MAX_DIGITS:,} digits")
    return value


def exponential(value: sp.Expr) -> sp.Expr:
    """exp, which keeps the logarithms under it and so their conditions."""
    return sp.exp(small(value), evaluate=not value.has(sp.log))


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """A power, unless it is too large or not real."""
    whole = abs(exponent.as_coeff_Add()[0]) if not exponent.is_number else abs(exponent)
    digits = max((math.log10(max(abs(n.p), n.q)) for n in base.atoms(sp.Rational)), default=0)
    if whole.is_finite and max(digits, 0.1) * float(whole) > MAX_DIGITS:
        raise TooBig(f"a power is over the limit of {MAX_DIGITS:,} digits")
    if base.is_number and base.is_negative and exponent.is_number and not exponent.is_integer:
        raise Senseless("a root of a negative number is not real")
    return base**exponent
