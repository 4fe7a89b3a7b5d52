"""What each function is. Powers and kinks have their own rules; everything else is said here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from math import factorial

from flint import fmpq

from derive.core.notation import (
    EULER_GAMMA,
    HALF,
    PI,
    call,
    cos,
    equal,
    erf,
    exp,
    gamma,
    log,
    sin,
    sqrt,
)
from derive.core.terms import INFINITY, ONE, ZERO, Term, node


@dataclass(frozen=True)
class Function:
    """A primitive function of its last argument.

    Attributes:
        derivative: The derivative, from the arguments.
        domain: The open interval on which the function is smooth.
        closed: Whether it is also defined at the finite ends of that interval.
        beyond: Whether it has values outside the interval, and is smooth wherever it has one.
        values: Bounds on its values.
        attains: Whether it can reach those bounds.
        monotone: 1 if strictly increasing on the domain, -1 if strictly decreasing.
        curvature: 1 if convex on the domain, -1 if concave.
        parity: 1 if even, -1 if odd.
        exact: Its values at some rational arguments.
    """

    derivative: Callable[..., Term]
    domain: tuple[Term, Term] = (-INFINITY, INFINITY)
    closed: bool = False
    beyond: bool = False
    values: tuple[Term, Term] = (-INFINITY, INFINITY)
    attains: bool = False
    monotone: int = 0
    curvature: int = 0
    parity: int = 0
    exact: Mapping[tuple[int | Fraction, ...], Term] = field(default_factory=dict)


_POSITIVE, _UNIT, _QUARTER_TURNS = (ZERO, INFINITY), (-ONE, ONE), (-PI / 2, PI / 2)
_HALF = Fraction(1, 2)


def _polygamma(n: int, u: int | Fraction) -> Term:
    """Its value at 1 or ½, which is a multiple of ζ(n + 1)."""
    weight, bernoulli = 1 if u == 1 else 2 ** (n + 1) - 1, abs(fmpq.bernoulli(n + 1))
    if n % 2 == 0:
        return -factorial(n) * weight * node("foreign", n + 1, data="zeta")
    return Fraction(int(bernoulli.p) * weight * 2**n, int(bernoulli.q) * (n + 1)) * PI ** (n + 1)


FUNCTIONS = {
    "exp": Function(exp, values=_POSITIVE, monotone=1, curvature=1),
    "log": Function(lambda u: 1 / u, _POSITIVE, monotone=1, curvature=-1),
    "sin": Function(cos, values=_UNIT, attains=True, parity=-1),
    "cos": Function(lambda u: -sin(u), values=_UNIT, attains=True, parity=1),
    "atan": Function(
        lambda u: 1 / (1 + u**2), values=_QUARTER_TURNS, monotone=1, parity=-1, exact={(1,): PI / 4}
    ),
    "asin": Function(
        lambda u: 1 / sqrt(1 - u**2),
        _UNIT,
        closed=True,
        values=_QUARTER_TURNS,
        attains=True,
        monotone=1,
        parity=-1,
        exact={(1,): PI / 2, (_HALF,): PI / 6},
    ),
    "erf": Function(lambda u: 2 * exp(-(u**2)) / sqrt(PI), values=_UNIT, monotone=1, parity=-1),
    "erfinv": Function(
        lambda u: sqrt(PI) * exp(call("erfinv", u) ** 2) / 2, _UNIT, monotone=1, parity=-1
    ),
    "LambertW": Function(
        lambda u: exp(-call("LambertW", u)) / (1 + call("LambertW", u)),
        (-exp(-1), INFINITY),
        closed=True,
        values=(-ONE, INFINITY),
        attains=True,
        monotone=1,
        curvature=-1,
        exact={(0,): ZERO},
    ),
    "gamma": Function(
        lambda u: gamma(u) * call("polygamma", 0, u),
        _POSITIVE,
        beyond=True,
        values=_POSITIVE,
        curvature=1,
        exact={(1,): ONE, (_HALF,): sqrt(PI)},
    ),
    "polygamma": Function(
        lambda n, u: call("polygamma", n + 1, u),
        _POSITIVE,
        beyond=True,
        exact={
            (0, 1): -EULER_GAMMA,
            (0, _HALF): -EULER_GAMMA - 2 * log(2),
            (0, Fraction(1, 3)): -EULER_GAMMA - 3 * log(3) / 2 - PI / (2 * sqrt(3)),
            (0, Fraction(2, 3)): -EULER_GAMMA - 3 * log(3) / 2 + PI / (2 * sqrt(3)),
            (0, Fraction(1, 4)): -EULER_GAMMA - 3 * log(2) - PI / 2,
            (0, Fraction(3, 4)): -EULER_GAMMA - 3 * log(2) + PI / 2,
            **{(n, u): _polygamma(n, u) for n in range(1, 16) for u in (1, _HALF)},
        },
    ),
}
# The sines of these multiples of π.
SINES = {
    Fraction(1, 12): (sqrt(6) - sqrt(2)) / 4,
    Fraction(1, 10): (sqrt(5) - 1) / 4,
    Fraction(1, 8): sqrt(2 - sqrt(2)) / 2,
    Fraction(1, 6): HALF,
    Fraction(1, 5): sqrt((5 - sqrt(5)) / 8),
    Fraction(1, 4): sqrt(2) / 2,
    Fraction(3, 10): (sqrt(5) + 1) / 4,
    Fraction(1, 3): sqrt(3) / 2,
    Fraction(3, 8): sqrt(2 + sqrt(2)) / 2,
    Fraction(2, 5): sqrt((5 + sqrt(5)) / 8),
    Fraction(5, 12): (sqrt(6) + sqrt(2)) / 4,
}
CONSTANTS = ("pi", "euler_gamma", "catalan")
# These pass from one smooth branch to another. A step takes its value at 0 as a second argument.
KINKS = ("abs", "sign", "max", "min", "delta", "step")

# Each is defined exactly where its definition is.
DEFINITIONS: dict[str, Callable[..., Term]] = {
    "sinh": lambda u: (exp(u) - exp(-u)) / 2,
    "cosh": lambda u: (exp(u) + exp(-u)) / 2,
    "tanh": lambda u: 1 - 2 / (exp(2 * u) + 1),
    "coth": lambda u: 1 + 2 / (exp(2 * u) - 1),
    "sech": lambda u: 1 / call("cosh", u),
    "csch": lambda u: 1 / call("sinh", u),
    "asinh": lambda u: log(u + sqrt(u**2 + 1)),
    "acosh": lambda u: log(u + sqrt(u - 1) * sqrt(u + 1)),
    "atanh": lambda u: (log(1 + u) - log(1 - u)) / 2,
    "tan": lambda u: sin(u) / cos(u),
    "cot": lambda u: cos(u) / sin(u),
    "sec": lambda u: 1 / cos(u),
    "csc": lambda u: 1 / sin(u),
    "acos": lambda u: PI / 2 - call("asin", u),
    "atan2": lambda y, x: node(
        "if", equal(y, 0) & (x < 0), PI, 2 * call("atan", y / (sqrt(x**2 + y**2) + x))
    ),
    "sinc": lambda u: node("if", equal(u, 0), 1, sin(u) / u),
    "erfcinv": lambda u: call("erfinv", 1 - u),
    "erfc": lambda u: 1 - erf(u),
    "loggamma": lambda u: 0 * log(u) + log(gamma(u)),  # Below 0 it is not real, whatever Γ is.
    "factorial": lambda n: gamma(n + 1),
    "beta": lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    "ceiling": lambda u: -call("floor", -u),
    "frac": lambda u: u - call("floor", u),
    "Mod": lambda a, b: a - b * call("floor", a / b),
    "log1p": lambda u: log(1 + u),
    "expm1": lambda u: exp(u) - 1,
    "exp2": lambda u: 2**u,
    "log2": lambda u: log(u) / log(2),
    "log10": lambda u: log(u) / log(10),
    "hypot": lambda a, b: sqrt(a**2 + b**2),
    "logaddexp": lambda a, b: log(exp(a) + exp(b)),
}
# Each is Γ(top) over the product of Γ(bottom), where all of those arguments are positive.
GAMMA_RATIOS: dict[str, Callable[[Term, Term], tuple[Term, ...]]] = {
    "binomial": lambda n, k: (n + 1, k + 1, n - k + 1),
    "RisingFactorial": lambda x, k: (x + k, x),
    "FallingFactorial": lambda x, k: (x + 1, x - k + 1),
}
# These are smooth everywhere, with no need to look at their definitions.
TOTAL = {"exp", "sin", "cos", "atan", "erf", "sinh", "cosh", "tanh", "sech", "asinh", "erfc"}
TOTAL |= {"expm1", "logaddexp", *CONSTANTS}
