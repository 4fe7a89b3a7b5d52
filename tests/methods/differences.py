"""An independent reference for derivatives: write everything out, then take central differences."""

import itertools
import random

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

STEP = sp.Rational(1, 10**15)
DIGITS = 50


class Point(dict):
    """Values drawn on first use. A heavy diagonal keeps determinants positive."""

    def __init__(self, seed, fixed):
        super().__init__(fixed)
        self.draws = random.Random(seed)

    def __missing__(self, key):
        self[key] = sp.Rational(self.draws.randint(5, 90), 97)
        if isinstance(key, tuple) and isinstance(key[0], sp.MatrixSymbol):
            self[key] += 4 * (key[1] == key[2])
        return self[key]


def value(expr, point, bound=None):
    """The value of ``expr``: a number of high precision, or an explicit matrix of them."""
    bound = bound or {}

    def of(part):
        return value(part, point, bound)

    if expr in bound:
        return bound[expr]
    if isinstance(expr, sp.MatrixSymbol):
        return sp.Matrix(*map(of, expr.shape), lambda i, j: point[expr, i, j])
    if isinstance(expr, sp.Symbol):
        return point[expr]
    if isinstance(expr, sp.Indexed):
        return point[(expr.base, *map(of, expr.indices))]
    if isinstance(expr, sp.Sum | sp.Product):
        ranges = [range(of(low), of(high) + 1) for _, low, high in expr.limits]
        places = (
            dict(zip(expr.variables, map(sp.S, at), strict=True))
            for at in itertools.product(*ranges)
        )
        terms = [value(expr.function, point, bound | place) for place in places]
        return (sp.Add if isinstance(expr, sp.Sum) else sp.Mul)(*terms)
    if isinstance(expr, sp.Piecewise):
        return of(next(branch for branch, condition in expr.args if of(condition)))
    if isinstance(expr, sp.FunctionMatrix):
        (i, j), body = expr.lamda.args
        return sp.Matrix(
            *map(of, expr.shape), lambda *at: value(body, point, bound | {i: at[0], j: at[1]})
        )
    if isinstance(expr, ElementwiseApplyFunction):
        (slot,), body = expr.function.args
        return of(expr.expr).applyfunc(lambda entry: value(body, point, bound | {slot: entry}))
    if isinstance(expr, sp.MatrixBase):
        return sp.Matrix(expr).applyfunc(of)
    if not expr.args:
        return expr
    if isinstance(expr, sp.MatrixSlice):
        return of(expr.parent)[slice(*expr.rowslice), slice(*expr.colslice)]
    if isinstance(expr, sp.DiagMatrix):
        return sp.diag(*of(expr.args[0]))
    result = expr.func(*map(of, expr.args)).doit()
    if result.is_Matrix:
        return sp.Matrix(result)
    return (
        result.evalf(DIGITS) if isinstance(result, sp.Expr) and not result.is_Rational else result
    )


def difference(expr, wrt, point):
    """The central difference of ``expr`` in a symbol, an entry, a list or a matrix symbol."""
    if isinstance(wrt, list):
        return sp.Matrix([difference(expr, variable, point) for variable in wrt])
    if isinstance(wrt, sp.MatrixSymbol):
        shape = (value(length, point) for length in wrt.shape)
        return sp.Matrix(*shape, lambda i, j: _in_key(expr, (wrt, i, j), point))
    key = wrt if wrt.is_Symbol else (wrt.args[0], *(value(i, point) for i in wrt.args[1:]))
    return _in_key(expr, key, point)


def _in_key(expr, key, point):
    centre, sides = point[key], []
    for side in (1, -1):
        point[key] = centre + side * STEP
        sides.append(value(expr, point))
    point[key] = centre
    slope = (sides[0] - sides[1]) / (2 * STEP)
    return slope[0] if slope.is_Matrix and slope.shape == (1, 1) else slope


def close(a, b):
    a, b = (list(side) if side.is_Matrix else [side] for side in (a, b))
    return all(abs(u - v) < 1e-20 * (1 + abs(v)) for u, v in zip(a, b, strict=True))
