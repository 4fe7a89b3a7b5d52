"""What is known about each function as floating point computes it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import inf

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p
from sympy.core.function import AppliedUndef
from sympy.printing.codeprinter import PrintMethodNotImplementedError
from sympy.printing.numpy import SciPyPrinter

from derive.terms.binding import rebuild

Range = tuple[float, float]
REALS: Range = (-inf, inf)
POSITIVE: Range = (0.0, inf)
NEGATIVE: Range = (-inf, 0.0)
UNIT: Range = (-1.0, 1.0)
KINKS = (sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.Piecewise, sp.floor, sp.ceiling)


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


@dataclass(frozen=True)
class Function:
    """A function of floats.

    Attributes:
        formula: The function, applied to slots.
        code: Its NumPy code, with ``{0}``, ``{1}`` for the arguments.
        native: Its name in the C library or in ``scipy.special``, if compiled code can call it.
        error: A bound on its relative error, in units of 2⁻⁵³.
        direction: 1 if it increases, −1 if it decreases, and else 0.
        gentle: Where it does not magnify a relative error: ``|x f′(x)| ≤ |f(x)|``.
        rough: Whether the library is only as accurate as if the argument had been rounded.
        steepness: A bound on ``|f′|``, where that is much cheaper than ``f′`` itself.
    """

    formula: sp.Expr
    code: str
    native: str = ""
    error: float = 8
    direction: int = 0
    domain: Range = REALS
    image: Range = REALS
    gentle: Range | None = None
    rough: bool = False
    steepness: sp.Expr | None = None


def _numpy(head: type, name: str, error: float, direction: int, **facts: Range) -> Function:
    native = name.replace("arc", "a")
    return Function(head(slot(0)), f"numpy.{name}({{0}})", native, error, direction, **facts)  # type: ignore[arg-type]


def _special(head: type, name: str, direction: int, **facts: Range) -> Function:
    code = f"scipy.special.{name}({{0}})"
    rough = "gentle" not in facts
    return Function(head(slot(0)), code, f"scipy.{name}", 12, direction, rough=rough, **facts)


POWER = Function(slot(0) ** slot(1), "numpy.power({0}, {1})", "pow", 4)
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
        _special(sp.erf, "erf", 1, image=UNIT, gentle=REALS),
        _special(sp.erfc, "erfc", -1, image=(0.0, 2.0)),
        _special(erfcx, "erfcx", -1, image=POSITIVE, gentle=POSITIVE),
        _special(sp.gamma, "gamma", 0),
        replace(
            _special(sp.loggamma, "gammaln", 0, domain=POSITIVE),
            steepness=1 / slot(0) + log1p(slot(0)),
        ),
    )
}
_DIGAMMA = _special(lambda x: sp.polygamma(0, x), "psi", 0)  # type: ignore[arg-type]


def function_of(call: sp.Expr) -> tuple[Function, tuple[sp.Expr, ...]]:
    """The function that ``call`` applies, and its arguments."""
    if call.func in _TABLE:
        return _TABLE[call.func], call.args
    if isinstance(call, sp.polygamma) and call.args[0] == 0:
        return _DIGAMMA, call.args[1:]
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
        code = SciPyPrinter({"strict": True}).doprint(formula)
    except PrintMethodNotImplementedError:
        raise ValueError(f"neither NumPy nor SciPy has the function {head.__name__}") from None
    for position in range(count):
        code = code.replace(slot(position).name, f"{{{position}}}")
    return Function(formula, f"real_part({code})", error=32, rough=True)
