"""The continued fraction that keeps the digits of a far normal tail."""

from __future__ import annotations

from functools import cache, reduce

import sympy as sp
from flint import fmpq, fmpq_poly

from numeric.program.functions import erfcx, held, slot

# From this argument on, the fraction of this depth is within 1e-17 of its limit.
_FROM, _DEPTH = 4, 26


@cache
def remainder_formula() -> sp.Expr:
    """How ``erfcx_remainder`` of the first slot is computed.

    Laplace's continued fraction for it is ``½/(x + 1/(x + (3/2)/(x + …)))``. Multiplied out, that
    is a quotient of polynomials in ``1/x²`` with positive coefficients, so nothing in it cancels.
    """
    x, above, below = slot(0), fmpq_poly([0]), fmpq_poly([1])
    for k in range(_DEPTH, 1, -1):
        above, below = fmpq_poly([0, fmpq(k, 2)]) * below, below + above

    def horner(polynomial: fmpq_poly) -> sp.Expr:
        coefficients = (sp.Rational(int(c.p), int(c.q)) for c in reversed(polynomial.coeffs()))
        return reduce(lambda total, c: held(total * held(x**-2) + c), coefficients)

    far = horner(below) / horner(below + above) / (2 * x)
    near = 1 / (sp.sqrt(sp.pi) * erfcx(x)) - x
    return sp.Piecewise((far, x >= _FROM), (near, True), evaluate=False)
