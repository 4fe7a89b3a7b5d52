"""The laws whose normalising integrals the prover knows, recognised from a log density."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.estimation.model import Names
from derive.methods.estimation.sufficient import by_function
from derive.terms.binding import substitute
from derive.terms.logic import comparison

# The coefficients of a family's two basis functions.
_FIRST, _SECOND = sp.Dummy(), sp.Dummy()


@dataclass(frozen=True)
class Family:
    """A density ``kernel / mass`` with two parameters. The steps check every entry.

    Attributes:
        words: What the two parameters are called.
        basis: The functions of the variable that make up ``log(kernel)``.
        values: The two parameters, in terms of the coefficients of the basis.
        needs: When the mass and the mean are finite.
    """

    name: str
    words: tuple[str, str]
    span: tuple[sp.Expr, sp.Expr]
    basis: tuple[sp.Expr, sp.Expr]
    values: tuple[sp.Expr, sp.Expr]
    kernel: sp.Expr
    mass: sp.Expr
    mean: sp.Expr
    needs: tuple[Boolean, ...]


def _families(
    x: sp.Symbol, low: sp.Expr, a: sp.Symbol, b: sp.Symbol, m: sp.Symbol, v: sp.Symbol
) -> Iterator[Family]:
    log, exp, oo = sp.log, sp.exp, sp.oo
    yield Family(
        "Beta", ("a", "b"), (0, 1), (log(x), log(1 - x)), (_FIRST + 1, _SECOND + 1),
        x ** (a - 1) * (1 - x) ** (b - 1), sp.beta(a, b), a / (a + b), (a > 0, b > 0),
    )  # fmt: skip
    yield Family(
        "Gamma", ("shape", "rate"), (0, oo), (log(x), x), (_FIRST + 1, -_SECOND),
        x ** (a - 1) * exp(-b * x), sp.gamma(a) / b**a, a / b, (a > 0, b > 0),
    )  # fmt: skip
    yield Family(
        "inverse Gamma", ("shape", "scale"), (0, oo), (log(x), 1 / x), (-_FIRST - 1, -_SECOND),
        x ** (-a - 1) * exp(-b / x), sp.gamma(a) / b**a, b / (a - 1), (a > 1, b > 0),
    )  # fmt: skip
    yield Family(
        "normal", ("mean", "variance"), (-oo, oo), (x, x**2),
        (-_FIRST / (2 * _SECOND), -1 / (2 * _SECOND)),
        exp(-((x - m) ** 2) / (2 * v)), sp.sqrt(2 * sp.pi * v), m, (v > 0,),
    )  # fmt: skip
    if low not in (0, -oo):
        yield Family(
            "Pareto", ("shape", "scale"), (low, oo), (log(x), sp.S.One), (-_FIRST - 1, low),
            x ** (-a - 1), low**-a / a, a * low / (a - 1), (a > 1, comparison(low, ">")),
        )  # fmt: skip


def recognise(
    logarithm: sp.Expr, span: sp.Tuple, names: Names
) -> tuple[Family, dict[sp.Symbol, sp.Expr], sp.Expr] | None:
    """The family, its parameters, and the constant by which the two log densities differ."""
    x = span[0]
    constant, moving = sp.expand(logarithm, deep=False).as_independent(x, as_Add=True)
    a, b, m, v = (names.real(f"{letter}_prime") for letter in "abmv")
    pairs = (
        term.as_independent(x, as_Add=False) for term in sp.Add.make_args(by_function(moving, x))
    )
    terms = {function: coefficient for coefficient, function in pairs if coefficient != 0}
    for family in _families(x, span[1], a, b, m, v):
        if tuple(span[1:]) == family.span and set(terms) <= set(family.basis):
            found = {
                key: terms.get(f, sp.S.Zero)
                for key, f in zip((_FIRST, _SECOND), family.basis, strict=True)
            }
            own = (m, v) if family.kernel.has(m) else (a, b)
            values = [substitute(value, found) for value in family.values]
            if not any(value.has(sp.zoo, sp.nan) for value in values):
                # Completing a square adds a term to the kernel, which the constant gives back.
                offset = m**2 / (2 * v) if m in own else 0
                values = [sp.cancel(value) if m in own else value for value in values]
                return family, dict(zip(own, values, strict=True)), constant + offset
    return None
