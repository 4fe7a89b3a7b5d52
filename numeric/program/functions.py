"""What is known about each function as floating point computes it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from math import factorial, inf
from typing import Any

import sympy as sp
from flint import acb, arb
from sympy.codegen.cfunctions import expm1, log1p
from sympy.core.function import AppliedUndef
from sympy.functions.special.beta_functions import betainc, betainc_regularized
from sympy.printing.codeprinter import PrintMethodNotImplementedError
from sympy.printing.numpy import SciPyPrinter

from derive.terms import calculus
from derive.terms.binding import rebuild
from numeric.program.asymptotic import log_gamma, polygamma

Range = tuple[float, float]
REALS: Range = (-inf, inf)
POSITIVE: Range = (0.0, inf)
NEGATIVE: Range = (-inf, 0.0)
UNIT: Range = (-1.0, 1.0)
KINKS = (*calculus.KINKS, sp.floor, sp.ceiling, sp.frac, sp.Mod)


class erfcx(sp.Function):
    """``exp(x²)·erfc(x)``, which stays moderate where ``erfc`` underflows."""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 2 * self.args[0] * self - 2 / sp.sqrt(sp.pi)


class erfcx_remainder(sp.Function):
    """The ``K`` in ``√π·erfcx(x) = 1/(x + K)``, which is about ``1/(2x)`` for large ``x``."""

    is_real = True


class held(sp.Function):
    """Means its first argument and is computed as its last, and SymPy does not rearrange it."""

    is_real = True


class alike(held):
    """Computed as a ``Piecewise`` of which every branch is claimed to equal the first argument."""


class cases(held):
    """A ``Piecewise`` that rewriting brought in, and that a proof should take apart."""


_WRITTEN_OUT = {
    **dict.fromkeys((held, alike, cases), lambda meaning, *_: meaning),
    log1p: lambda x: sp.log(1 + x),
    expm1: lambda x: sp.exp(x) - 1,
    erfcx: lambda x: sp.exp(x**2) * sp.erfc(x),
    erfcx_remainder: lambda x: sp.exp(-(x**2)) / (sp.sqrt(sp.pi) * sp.erfc(x)) - x,
}


@lru_cache(maxsize=4096)
def textbook(expr: sp.Basic) -> sp.Basic:
    """``expr`` with the functions that exist only for accuracy written out."""
    args = [textbook(arg) for arg in expr.args]
    return _WRITTEN_OUT[expr.func](*args) if expr.func in _WRITTEN_OUT else rebuild(expr, args)


@cache
def slot(position: int) -> sp.Symbol:
    """The placeholder for a function's argument."""
    return sp.Symbol(f"slot{position}", real=True)


@dataclass(frozen=True, eq=False)
class Function:
    """A function of floats. Errors are in units of 2⁻⁵³.

    Attributes:
        formula: The function, applied to slots.
        code: Its NumPy code, with ``{0}``, ``{1}`` for the arguments.
        ball: It in ball arithmetic. Without this the evaluator serves, which is slower.
        native: Its name in the C library or in ``scipy.special``, if compiled code can call it.
        error: A bound on its relative error.
        absolute: A further error, which does not shrink with the value.
        direction: 1 if it increases, −1 if it decreases, and else 0.
        gentle: Where it does not magnify a relative error: ``|x f′(x)| ≤ |f(x)|``.
        rough: Whether the library is only as accurate as if the argument had been rounded.
        loose: Whether the library may work through logarithms as large as ``x log x``, and may
            underflow on the way to a result that a float could hold.
        steepness: A bound on ``|f′|``, where that is much cheaper than ``f′`` itself.
        wide: It in wide floats, with the size of its terms. Only the gamma family has this, and
            all that is stated of such a function is for positive arguments.
    """

    formula: sp.Expr
    code: str
    ball: Callable[..., arb] | None
    native: str = ""
    error: float = 12
    direction: int = 0
    absolute: float = 0
    domain: Range = REALS
    image: Range = REALS
    gentle: Range | None = None
    rough: bool = False
    loose: bool = False
    steepness: sp.Expr | None = None
    wide: Callable[[Any], tuple[Any, Any]] | None = None


def _numpy(head: Any, name: str, error: float, direction: int, **facts: Any) -> Function:
    native = name.replace("arc", "a")
    code, ball = f"numpy.{name}({{0}})", getattr(arb, native)
    return Function(head(_x), code, ball, native, error, direction, **facts)


def _scipy(formula: sp.Expr, name: str, ball: Callable | None, **facts: Any) -> Function:
    return Function(formula, f"scipy.special.{name}({{0}})", ball, f"scipy.{name}", **facts)


def _polygamma(order: int, image: Range) -> Function:
    """The function of order 1 or 2. Both libraries take a step for each unit below zero."""

    def ball(x: arb) -> arb:
        if not x < 0:
            return acb(x).polygamma(order).real
        pi, cot = arb.pi(), x.cot_pi()
        return (-1) ** order * ball(1 - x) + pi**2 * (1 + cot**2) * (-2 * pi * cot) ** (order - 1)

    factor = (-1) ** (order + 1) * factorial(order)
    return Function(
        sp.polygamma(order, _x),
        f"{factor} * scipy.special.zeta({order + 1}, numpy.where({{0}} > -1e4, {{0}}, math.nan))",
        ball,
        f"polygamma{order}",
        image=image,
        steepness=factorial(order) * (1 + (order + 1) / _x) / _x ** (order + 1),
        wide=partial(polygamma, order),
    )


_x = slot(0)
POWER = Function(_x ** slot(1), "numpy.power({0}, {1})", pow, "pow", 4)
SQRT = _numpy(sp.sqrt, "sqrt", 1, 1, domain=POSITIVE, image=POSITIVE, gentle=POSITIVE)
_TABLE = {
    function.formula.func: function
    for function in (
        _numpy(sp.exp, "exp", 3, 1, image=POSITIVE),
        _numpy(expm1, "expm1", 5, 1, image=(-1.0, inf), gentle=NEGATIVE),
        _numpy(sp.log, "log", 4, 1, domain=POSITIVE),
        _numpy(log1p, "log1p", 5, 1, domain=(-1.0, inf), gentle=POSITIVE),
        _numpy(sp.sin, "sin", 4, 0, image=UNIT),
        _numpy(sp.cos, "cos", 4, 0, image=UNIT),
        _numpy(sp.tan, "tan", 8, 0),
        _numpy(sp.asin, "arcsin", 4, 1, domain=UNIT),
        _numpy(sp.acos, "arccos", 4, -1, domain=UNIT, image=POSITIVE),
        _numpy(sp.atan, "arctan", 4, 1, gentle=REALS),
        _numpy(sp.sinh, "sinh", 5, 1),
        _numpy(sp.cosh, "cosh", 5, 0, image=(1.0, inf)),
        _numpy(sp.tanh, "tanh", 5, 1, image=UNIT, gentle=REALS),
        _numpy(sp.asinh, "arcsinh", 5, 1, gentle=REALS),
        _numpy(sp.acosh, "arccosh", 5, 1, domain=(1.0, inf), image=POSITIVE),
        _numpy(sp.atanh, "arctanh", 5, 1, domain=UNIT),
        _numpy(sp.floor, "floor", 0, 1),
        _numpy(sp.ceiling, "ceil", 0, 1),
        _scipy(sp.erf(_x), "erf", arb.erf, direction=1, image=UNIT, gentle=REALS),
        _scipy(sp.erfc(_x), "erfc", arb.erfc, direction=-1, image=(0.0, 2.0), rough=True),
        _scipy(erfcx(_x), "erfcx", None, direction=-1, image=POSITIVE, gentle=POSITIVE),
        _scipy(sp.gamma(_x), "gamma", arb.gamma, rough=True),
        _scipy(
            sp.loggamma(_x),
            "gammaln",
            arb.lgamma,
            error=5,
            absolute=5,
            domain=POSITIVE,
            steepness=1 / _x + log1p(_x),
            wide=log_gamma,
        ),
    )
}
_POLYGAMMAS = {
    0: _scipy(
        sp.polygamma(0, _x),
        "psi",
        arb.digamma,
        error=4,
        absolute=4,
        steepness=1 / _x + 1 / _x**2,
        wide=partial(polygamma, 0),
    ),
    1: _polygamma(1, POSITIVE),
    2: _polygamma(2, REALS),
}
# SciPy has these, though SymPy's printer does not know it.
_UNPRINTED = {name: f"scipy.special.{name}" for name in ("erfi", "erfinv", "erfcinv", "zeta")}
# Of the functions beyond the table: those that the evaluator lacks, or is slow on.
_BALLS: dict[type, Callable[..., arb]] = {
    sp.besselj: lambda n, x: x.bessel_j(n),
    sp.bessely: lambda n, x: x.bessel_y(n),
    sp.besseli: lambda n, x: x.bessel_i(n),
    sp.besselk: lambda n, x: x.bessel_k(n),
    sp.beta: lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    sp.binomial: lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    sp.rf: arb.rising,
    sp.uppergamma: lambda a, x: x.gamma_upper(a),
    sp.lowergamma: lambda a, x: x.gamma_lower(a),
    betainc: lambda a, b, x, y: y.beta_lower(a, b) - x.beta_lower(a, b),
    betainc_regularized: lambda a, b, x, y: y.beta_lower(a, b, 1) - x.beta_lower(a, b, 1),
    sp.zeta: arb.zeta,
    sp.erfi: arb.erfi,
    sp.erfcinv: arb.erfcinv,
    sp.Si: arb.si,
    sp.Ci: arb.ci,
    sp.fresnels: arb.fresnel_s,
    sp.fresnelc: arb.fresnel_c,
    sp.airyai: arb.airy_ai,
    sp.airybi: arb.airy_bi,
    sp.airyaiprime: lambda x: x.airy_ai(1),
    sp.airybiprime: lambda x: x.airy_bi(1),
    sp.legendre: lambda n, x: x.legendre_p(n),
    sp.chebyshevt: lambda n, x: x.chebyshev_t(n),
    sp.chebyshevu: lambda n, x: x.chebyshev_u(n),
    sp.laguerre: lambda n, x: x.laguerre_l(n),
    sp.assoc_laguerre: lambda n, a, x: x.laguerre_l(n, a),
    sp.gegenbauer: lambda n, a, x: x.gegenbauer_c(n, a),
    sp.jacobi: lambda n, a, b, x: x.jacobi_p(n, a, b),
}


def function_of(call: sp.Expr) -> tuple[Function, tuple[sp.Expr, ...]]:
    """The function that ``call`` applies, and its arguments."""
    if call.func in _TABLE:
        return _TABLE[call.func], call.args
    if isinstance(call, sp.polygamma) and call.args[0] in _POLYGAMMAS:
        return _POLYGAMMAS[call.args[0]], call.args[1:]
    if isinstance(call, AppliedUndef):
        raise ValueError(
            f"the function {call.func} has no definition: substitute a formula for it, or list "
            "the call itself among the arguments"
        )
    if not isinstance(call, sp.Function) or not all(isinstance(a, sp.Expr) for a in call.args):
        raise ValueError(f"no numeric code can be made for {type(call).__name__}")
    return _from_scipy(call.func, len(call.args)), call.args


@cache
def _from_scipy(head: type, count: int) -> Function:
    """Any other function that SymPy can translate."""
    formula = head(*map(slot, range(count)))
    try:
        code = SciPyPrinter({"strict": True, "user_functions": _UNPRINTED}).doprint(formula)
    except PrintMethodNotImplementedError:
        raise ValueError(f"no numeric code can be made for {head.__name__}") from None
    for position in range(count):
        code = code.replace(slot(position).name, f"{{{position}}}")
    code = f"real_part({code})"
    return Function(formula, code, _BALLS.get(head), error=32, rough=True, loose=True)
