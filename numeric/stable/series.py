"""A Taylor polynomial in place of a sum, near the root at which its terms cancel."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import sympy as sp

import derive
from derive.terms.binding import substitute
from numeric.program.functions import held, textbook

_ORDER = 14
_SHORT_SUM, _MOST_VARIABLES = 3, 6
# The last terms must be this small beside the first, so that those left out are below rounding.
_TRUNCATION = sp.Rational(1, 10**17)
_x = sp.Dummy("x", real=True)


def near_zero(
    expr: sp.Expr, otherwise: sp.Expr, variables: Iterable[sp.Expr], principal: sp.Expr
) -> sp.Expr:
    """``otherwise``, which equals ``expr``, but a polynomial where one of ``variables`` is small.

    The variable must be the only way in which ``expr`` depends on ``principal``.
    """
    # A parameter makes the coefficients long, so it is allowed only alone, and in a short sum.
    parameters = len(expr.free_symbols - principal.free_symbols)
    present = [variable for variable in variables if expr.has(variable)]
    if (
        len(present) > _MOST_VARIABLES
        or parameters > (len(expr.args) <= _SHORT_SUM)
        or expr.has(sp.Max, sp.Min, sp.Piecewise)
    ):
        return held(otherwise)
    for variable in present:
        function = expr.xreplace({variable: _x})
        if (
            function.has(_x)
            and not function.has(principal)
            and (terms := _terms(textbook(function)))
        ):
            (lowest, first), *_ = terms
            polynomial, power = sp.S.Zero, terms[-1][0]
            for degree, coefficient in reversed(terms):
                polynomial = held(polynomial * variable ** (power - degree) + held(coefficient))
                power = degree
            last = sum(abs(c / first) * abs(variable) ** (k - lowest) for k, c in terms[-2:])
            close = sp.Lt(last, _TRUNCATION, evaluate=False)
            pieces = (polynomial * variable**lowest, close), (otherwise, True)
            return held(otherwise, sp.Piecewise(*pieces, evaluate=False))
    return held(otherwise)


@lru_cache(maxsize=256)
def _terms(function: sp.Expr) -> list[tuple[int, sp.Expr]]:
    """The proved Taylor coefficients by degree, if ``function`` has a root at 0 and needs them."""
    if function.is_polynomial(_x) or sp.expand_mul(substitute(function, {_x: sp.S.Zero})) != 0:
        return []
    try:
        expansion = derive.taylor(function, _x, order=_ORDER)
    except ValueError:
        return []
    terms = sp.Poly(expansion.result, _x).terms()[::-1] if expansion.status else []
    # Coefficients with functions of a parameter in them would cost more than the formula does.
    useful = len(terms) > 2 and all(c.is_rational_function() for _, c in terms)
    return [(degree, sp.factor(c)) for (degree,), c in terms] if useful else []
