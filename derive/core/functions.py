"""What each function is. Powers and kinks have their own rules; everything else is said here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import sympy as sp
from sympy.codegen import cfunctions, numpy_nodes


@dataclass(frozen=True)
class Function:
    """A primitive function of its last argument.

    Attributes:
        derivative: The derivative, from the arguments.
        domain: The open interval on which the function is smooth.
        closed: Whether it is also defined at the finite ends of that interval.
        beyond: Whether it has values outside the interval, of which the kernel knows nothing.
        values: Bounds on its values.
        attains: Whether it can reach those bounds.
        monotone: 1 if strictly increasing on the domain, -1 if strictly decreasing.
        curvature: 1 if convex on the domain, -1 if concave.
        parity: 1 if even, -1 if odd.
    """

    derivative: Callable[..., sp.Expr]
    domain: tuple[sp.Expr, sp.Expr] = (-sp.oo, sp.oo)
    closed: bool = False
    beyond: bool = False
    values: tuple[sp.Expr, sp.Expr] = (-sp.oo, sp.oo)
    attains: bool = False
    monotone: int = 0
    curvature: int = 0
    parity: int = 0


_POSITIVE = (sp.S.Zero, sp.oo)
_UNIT = (sp.S.NegativeOne, sp.S.One)
_QUARTER_TURNS = (-sp.pi / 2, sp.pi / 2)

FUNCTIONS: dict[type, Function] = {
    sp.exp: Function(sp.exp, values=_POSITIVE, monotone=1, curvature=1),
    sp.log: Function(lambda u: 1 / u, _POSITIVE, monotone=1, curvature=-1),
    sp.sin: Function(sp.cos, values=_UNIT, attains=True, parity=-1),
    sp.cos: Function(lambda u: -sp.sin(u), values=_UNIT, attains=True, parity=1),
    sp.atan: Function(lambda u: 1 / (1 + u**2), values=_QUARTER_TURNS, monotone=1, parity=-1),
    sp.asin: Function(
        lambda u: 1 / sp.sqrt(1 - u**2),
        _UNIT,
        closed=True,
        values=_QUARTER_TURNS,
        attains=True,
        monotone=1,
        parity=-1,
    ),
    sp.erf: Function(
        lambda u: 2 * sp.exp(-(u**2)) / sp.sqrt(sp.pi), values=_UNIT, monotone=1, parity=-1
    ),
    sp.erfinv: Function(
        lambda u: sp.sqrt(sp.pi) * sp.exp(sp.erfinv(u) ** 2) / 2, _UNIT, monotone=1, parity=-1
    ),
    sp.LambertW: Function(
        lambda u: sp.exp(-sp.LambertW(u)) / (1 + sp.LambertW(u)),
        (-sp.exp(-1), sp.oo),
        closed=True,
        values=(sp.S.NegativeOne, sp.oo),
        attains=True,
        monotone=1,
        curvature=-1,
    ),
    sp.gamma: Function(
        lambda u: sp.gamma(u) * sp.polygamma(0, u),
        _POSITIVE,
        beyond=True,
        values=_POSITIVE,
        curvature=1,
    ),
    sp.polygamma: Function(lambda n, u: sp.polygamma(n + 1, u), _POSITIVE, beyond=True),
}

# These are smooth everywhere, with no need to look at their definitions.
TOTAL = {sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.asinh, sp.erfc, cfunctions.expm1}

# Each is defined exactly where its definition is.
DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    sp.sinh: lambda u: (sp.exp(u) - sp.exp(-u)) / 2,
    sp.cosh: lambda u: (sp.exp(u) + sp.exp(-u)) / 2,
    sp.tanh: lambda u: 1 - 2 / (sp.exp(2 * u) + 1),
    sp.coth: lambda u: 1 + 2 / (sp.exp(2 * u) - 1),
    sp.sech: lambda u: 1 / sp.cosh(u),
    sp.csch: lambda u: 1 / sp.sinh(u),
    sp.asinh: lambda u: sp.log(u + sp.sqrt(u**2 + 1)),
    sp.acosh: lambda u: sp.log(u + sp.sqrt(u - 1) * sp.sqrt(u + 1)),
    sp.atanh: lambda u: (sp.log(1 + u) - sp.log(1 - u)) / 2,
    sp.tan: lambda u: sp.sin(u) / sp.cos(u),
    sp.cot: lambda u: sp.cos(u) / sp.sin(u),
    sp.sec: lambda u: 1 / sp.cos(u),
    sp.csc: lambda u: 1 / sp.sin(u),
    sp.acos: lambda u: sp.pi / 2 - sp.asin(u),
    sp.atan2: lambda y, x: sp.Piecewise(
        (sp.pi, sp.Eq(y, 0) & (x < 0)), (2 * sp.atan(y / (sp.sqrt(x**2 + y**2) + x)), True)
    ),
    sp.sinc: lambda u: sp.Piecewise((1, sp.Eq(u, 0)), (sp.sin(u) / u, True)),
    sp.erfcinv: lambda u: sp.erfinv(1 - u),
    sp.erfc: lambda u: 1 - sp.erf(u),
    sp.loggamma: lambda u: sp.log(sp.gamma(u)),
    sp.factorial: lambda n: sp.gamma(n + 1),
    sp.beta: lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
    sp.ceiling: lambda u: -sp.floor(-u),
    sp.frac: lambda u: u - sp.floor(u),
    sp.Mod: lambda a, b: a - b * sp.floor(a / b),
    sp.re: lambda u: u,
    sp.im: lambda u: sp.S.Zero,
    sp.conjugate: lambda u: u,
    sp.UnevaluatedExpr: lambda u: u,
    cfunctions.log1p: lambda u: sp.log(1 + u),
    cfunctions.expm1: lambda u: sp.exp(u) - 1,
    cfunctions.exp2: lambda u: 2**u,
    cfunctions.log2: lambda u: sp.log(u) / sp.log(2),
    cfunctions.log10: lambda u: sp.log(u) / sp.log(10),
    cfunctions.hypot: lambda a, b: sp.sqrt(a**2 + b**2),
    numpy_nodes.logaddexp: lambda a, b: sp.log(sp.exp(a) + sp.exp(b)),
}


def is_other_branch(expr: sp.Basic) -> bool:
    """Whether it is ``LambertW(u, k)``, of which the table does not speak."""
    return isinstance(expr, sp.LambertW) and len(expr.args) > 1


@cache
def definition_of(function: type, arity: int) -> tuple[tuple[sp.Symbol, ...], sp.Expr]:
    """Placeholders for the arguments, and the definition in terms of them."""
    places = tuple(sp.Dummy(real=True) for _ in range(arity))
    return places, DEFINITIONS[function](*places)
