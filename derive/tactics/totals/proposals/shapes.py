"""An integrand as a sum of products of the factors that the classical integrals are made of."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from derive.tactics.totals.proposals.case import Case
from derive.terms.binding import free_variables, substitute
from derive.terms.logic import comparison
from derive.translation.table import DEFINITIONS

_HIGHEST_EXPANDED = 24


class Shape(NamedTuple):
    """Powers of ``x``, ``1 − x`` and their logarithms, times ``exp(exponent) · rest``."""

    power: sp.Expr = sp.S.Zero
    copower: sp.Expr = sp.S.Zero
    logs: int = 0
    cologs: int = 0
    exponent: sp.Expr = sp.S.Zero
    rest: sp.Expr = sp.S.One

    def times(self, other: Shape) -> Shape:
        added = (a + b for a, b in zip(self[:-1], other[:-1], strict=True))
        return Shape._make([*added, self.rest * other.rest])

    def at(self, x: sp.Symbol) -> sp.Expr:
        powers = x**self.power * (1 - x) ** self.copower
        logs = sp.log(x) ** self.logs * sp.log(1 - x) ** self.cologs
        return powers * logs * sp.exp(self.exponent) * self.rest


Shapes = dict[Shape, sp.Expr]


class Reader:
    """Reads formulas in ``x``, for which ``positive`` says 0 < x and ``unit`` that x < 1 too."""

    def __init__(self, x: sp.Symbol, case: Case, *, positive: bool, unit: bool) -> None:
        self.x, self.case, self.positive, self.unit = x, case, positive, unit

    def formula(self, shapes: Shapes) -> sp.Expr:
        return sp.Add(*(weight * shape.at(self.x) for shape, weight in shapes.items()))

    def read(self, expr: sp.Expr) -> Shapes:
        """``expr`` multiplied out: the weight of each shape."""
        self.case.budget.spend(100)
        if self.x not in free_variables(expr):
            return _summed([(Shape(), expr)])
        if type(expr) in DEFINITIONS:
            return self.read(DEFINITIONS[type(expr)](*expr.args))
        if expr.is_Add and not self._kept_whole(expr):
            return _summed([pair for part in expr.args for pair in self.read(part).items()])
        if isinstance(expr, sp.log):
            return self._logarithm(*self._whole(expr.args[0]))
        natural = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= _HIGHEST_EXPANDED
        if not (expr.is_Mul or natural):
            return _summed([self._whole(expr)])
        total: Shapes = {Shape(): sp.S.One}
        for factor in [self.read(expr.base)] * expr.exp if natural else map(self.read, expr.args):
            self.case.budget.spend(200 * len(total) * len(factor))
            total = _summed(
                [(s.times(t), v * w) for s, v in total.items() for t, w in factor.items()]
            )
        return total

    def _kept_whole(self, total: sp.Add) -> bool:
        """Whether a sum is one shape: the parts of 1 − σ(x) diverge where it does not."""
        powers = (node for node in total.atoms(sp.Pow) if node.base.is_Add and node.has(self.x))
        if not (self.unit or any(node.exp.is_negative for node in powers)):
            return False
        above = sp.numer(self._whole(total)[0].rest)
        return above == 1

    def _whole(self, expr: sp.Expr) -> tuple[Shape, sp.Expr]:
        """``expr`` as one shape and its weight."""
        x = self.x
        if x not in free_variables(expr):
            return Shape(), expr
        if expr == x:
            return Shape(power=sp.S.One), sp.S.One
        if type(expr) in DEFINITIONS:
            return self._whole(DEFINITIONS[type(expr)](*expr.args))
        if expr.is_Add:
            return self._factored(expr)
        if expr.is_Mul:
            shape, weight = Shape(), sp.S.One
            for other, factor in map(self._whole, expr.args):
                shape, weight = shape.times(other), weight * factor
            return shape, weight
        if isinstance(expr, sp.exp) or (expr.is_Pow and x in free_variables(expr.exp)):
            return self._exponential(expr.exp * sp.log(expr.base))
        if expr.is_Pow:
            return self._raised(*self._whole(expr.base), expr.exp)
        if isinstance(expr, sp.log):
            return Shape(rest=self.formula(self.read(expr))), sp.S.One
        return Shape(rest=expr), sp.S.One

    def _factored(self, total: sp.Add) -> tuple[Shape, sp.Expr]:
        x = self.x
        plain = self.formula(_summed([self._whole(part) for part in total.args]))
        if not (self.unit or plain.has(sp.exp) or not plain.is_polynomial(x)):
            factored = sp.factor_terms(plain)
        else:
            factored = sp.factor(plain)
        shape, weight = Shape(), sp.S.One
        for factor in sp.Mul.make_args(factored):
            base, power = factor.as_base_exp()
            if self.unit and base in (x - 1, 1 - x):
                other, more = Shape(copower=power), (-base.coeff(x)) ** power
            elif base.is_Add and x in free_variables(base):
                flip = power.is_Integer and self.case.holds(sp.Lt(base, 0, evaluate=False))
                other, more = (
                    Shape(rest=(-base if flip else base) ** power),
                    (-1 if flip else 1) ** power,
                )
            else:
                other, more = self._whole(factor)
            shape, weight = shape.times(other), weight * more
        return shape, weight

    def _raised(self, shape: Shape, weight: sp.Expr, power: sp.Expr) -> tuple[Shape, sp.Expr]:
        if not power.is_Integer and (shape.power != 0 and not self.positive):
            return Shape(rest=(weight * shape.at(self.x)) ** power), sp.S.One
        if not (power.is_Integer or shape.rest == 1 or weight.is_positive):
            shape, weight = shape._replace(rest=weight * shape.rest), sp.S.One
        p, q, exponent = (
            sp.expand(sp.cancel(part * power))
            for part in (shape.power, shape.copower, shape.exponent)
        )
        rest = (
            sp.Mul(*(b ** sp.cancel(e * power) for b, e in shape.rest.as_powers_dict().items()))
            if power.is_Integer
            else shape.rest**power
        )
        if not power.is_Integer:
            force = weight.is_Pow and not weight.exp.is_Integer
            weight = with_signs(
                lambda w, e: sp.powdenest(w**e, force=force), self.case, weight, power
            )
        else:
            weight **= power
        return Shape(p, q, exponent=exponent, rest=rest), weight

    def _exponential(self, argument: sp.Expr) -> tuple[Shape, sp.Expr]:
        parts = self.read(argument)
        constant = parts.pop(Shape(), sp.S.Zero)
        p, q = (parts.pop(shape, sp.S.Zero) for shape in (Shape(logs=1), Shape(cologs=1)))
        return Shape(sp.expand(p), sp.expand(q), exponent=self.formula(parts)), sp.exp(constant)

    def _logarithm(self, shape: Shape, weight: sp.Expr) -> Shapes:
        if shape.power != 0 and not self.positive:
            return {Shape(rest=sp.log(weight * shape.at(self.x))): sp.S.One}
        parts = [(Shape(logs=1), shape.power), (Shape(cologs=1), shape.copower)]
        parts += self.read(shape.exponent).items()
        if shape.rest == 1:
            return _summed([*parts, (Shape(), sp.log(weight))])
        if not weight.is_positive:
            return _summed([*parts, (Shape(rest=sp.log(weight * shape.rest)), sp.S.One)])
        logs = [(Shape(rest=sp.log(b)), e) for b, e in shape.rest.as_powers_dict().items()]
        return _summed([*parts, *logs, (Shape(), sp.log(weight))])


def with_signs(work: Callable[..., sp.Expr], case: Case, *exprs: sp.Expr) -> sp.Expr:
    """``work(*exprs)``, with SymPy told that each symbol is real, and which are positive."""
    parts, told = sp.Tuple(*exprs), {}
    for symbol in sorted((v for v in free_variables(parts) if isinstance(v, sp.Symbol)), key=str):
        if case.sees(comparison(symbol, ">")):
            told[symbol] = sp.Dummy(symbol.name, **{**symbol.assumptions0, "positive": True})
        elif not symbol.is_real:
            told[symbol] = sp.Dummy(symbol.name, real=True)
    return substitute(work(*substitute(parts, told)), {new: old for old, new in told.items()})


def _summed(pairs: list[tuple[Shape, sp.Expr]]) -> Shapes:
    total: Shapes = {}
    for shape, weight in pairs:
        total[shape] = total.get(shape, sp.S.Zero) + weight
    return {shape: weight for shape, weight in total.items() if weight != 0}


def coefficients(expr: sp.Expr, x: sp.Symbol, degree: int) -> list[sp.Expr] | None:
    """The coefficients of ``expr`` in rising order, if it is a polynomial of this degree."""
    polynomial = expr.as_poly(x) if expr.is_polynomial(x) else None
    if polynomial is None or polynomial.degree() != degree:
        return None
    return [sp.factor(c) for c in reversed(polynomial.all_coeffs())]


@lru_cache(maxsize=256)
def square(expr: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """``a``, ``m`` and ``c`` for which a quadratic is ``a (x − m)² + c``."""
    if found := coefficients(expr, x, 2):
        c, b, a = found
        return a, sp.factor(-b / (2 * a)), sp.factor(c - b**2 / (4 * a))
    return None
