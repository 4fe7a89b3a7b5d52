"""A Taylor polynomial in place of a sum, near the root at which its terms cancel."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import sympy as sp

import derive
from numeric.program.functions import held, textbook
from numeric.program.graph import Graph
from numeric.program.listing import interpret

_ORDER = 14
_SHORT_SUM, _MOST_VARIABLES = 3, 6
# The last terms must be this small beside the first, so that those left out are below rounding.
_TRUNCATION = sp.Rational(1, 10**17)
# A value this small at 0, for unremarkable values of the parameters, is taken for a root.
_ROOT, _GENERIC = 1e-12, 0.37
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
    if function.is_polynomial(_x):
        return []
    others = sorted(function.free_symbols - {_x}, key=str)
    graph, point = Graph([_x, *others]), _GENERIC * np.sqrt(np.arange(len(others) + 1))
    with np.errstate(all="ignore"):
        if not abs(interpret([graph.lower(function)], list(point))[0]) < _ROOT:
            return []
    try:
        expansion = derive.taylor(function, _x, order=_ORDER)
    except ValueError:
        return []
    terms = sp.Poly(expansion.result, _x).terms()[::-1] if expansion.status else []
    return [(degree, sp.factor(c)) for (degree,), c in terms] if len(terms) > 2 else []
