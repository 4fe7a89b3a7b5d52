"""Functions that are computed as a short formula in others, so that every step has its bound."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import sympy as sp
from sympy.codegen.cfunctions import log1p
from sympy.codegen.numpy_nodes import logaddexp
from sympy.functions.special.beta_functions import betainc, betainc_regularized

from derive.translation import table as kernel

_pieces = partial(sp.Piecewise, evaluate=False)
# The kernel's definitions of these lose no digits in floats either.
_AS_IN_KERNEL = "cot sec csc sech csch sinc factorial frac Mod re im conjugate UnevaluatedExpr"
_AS_IN_KERNEL += " exp2 log2 log10 hypot"
_DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    **{f: rule for f, rule in kernel.DEFINITIONS.items() if f.__name__ in _AS_IN_KERNEL.split()},
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.acot: lambda x: _pieces((sp.pi / 2, sp.Eq(x, 0)), (sp.atan(1 / x), True)),
    sp.asec: lambda x: sp.acos(1 / x),
    sp.acsc: lambda x: sp.asin(1 / x),
    sp.acoth: lambda x: sp.atanh(1 / x),
    sp.asech: lambda x: sp.acosh(1 / x),
    sp.acsch: lambda x: sp.asinh(1 / x),
    sp.atan2: lambda y, x: _pieces(
        (sp.atan(y / x), x > 0),
        (sp.sign(y) * sp.pi / 2 - sp.atan(x / y), sp.Ne(y, 0)),
        (sp.pi, x < 0),
    ),
    sp.arg: lambda x: _pieces((0, x > 0), (sp.pi, x < 0)),
    sp.erf2: lambda x, y: sp.erf(y) - sp.erf(x),
    sp.digamma: partial(sp.polygamma, 0),
    sp.trigamma: partial(sp.polygamma, 1),
    sp.harmonic: lambda n, power=1: (
        sp.polygamma(0, n + 1) + sp.EulerGamma
        if power == 1
        else sp.zeta(power) - sp.zeta(power, n + 1)
    ),
    logaddexp: lambda a, b: _pieces(
        (a + sp.log(2), sp.Eq(a, b)), (sp.Max(a, b) + log1p(sp.exp(-abs(a - b))), True)
    ),
}


def defined(call: sp.Basic) -> sp.Basic:
    """The formula that ``call`` is computed as, which may be ``call`` itself."""
    if isinstance(call, betainc | betainc_regularized) and call.args[2] != 0:
        *shape, start, stop = call.args
        return call.func(*shape, 0, stop) - call.func(*shape, 0, start)
    return _DEFINITIONS[call.func](*call.args) if call.func in _DEFINITIONS else call
