"""The coefficients of a series: rational numbers, or polynomials in constant expressions."""

from __future__ import annotations

from functools import reduce
from operator import mod
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx

from derive.core.budget import Budget, GaveUp

# An fmpq, or an fmpq_mpoly, which may be zero without looking it.
Coefficient = Any
ONE = fmpq(1)
LARGEST_EXPANDED = 64


class Crowded(Exception):
    """There are more constants than the ring has variables."""


class Constants:
    """Gives each constant expression a variable of a polynomial ring."""

    def __init__(self, width: int, budget: Budget) -> None:
        self._ring, self._budget = fmpq_mpoly_ctx.get(("c", width)), budget
        self._atoms: dict[sp.Expr, Coefficient] = {}
        self._zeros: list[Coefficient] = []  # Such as c² − 2, where c stands for √2.

    def lift(self, value: sp.Expr) -> Coefficient:
        if value.is_Rational:
            return fmpq(value.p, value.q)
        if value.is_Add:
            return sum(map(self.lift, value.args))
        if value.is_Mul:
            product = ONE
            for factor in map(self.lift, value.args):
                self._budget.spend(length(product) * length(factor))
                product *= factor
            return product
        whole = value.is_Pow and value.exp.is_Integer and 1 < abs(value.exp.p) <= LARGEST_EXPANDED
        if whole and not (value.base.is_Add and value.exp.p > 0):
            return self.lift(value.base if value.exp.p > 0 else 1 / value.base) ** abs(value.exp.p)
        if value not in self._atoms:
            if value in (sp.oo, -sp.oo):
                raise GaveUp("the formula has an infinite part")
            if len(self._atoms) == self._ring.nvars():
                raise Crowded
            self._atoms[value] = self._ring.gen(len(self._atoms))
            if value.is_Pow and value.base.is_Rational and value.exp is sp.S.Half:
                self._zeros.append(self._atoms[value] ** 2 - self.lift(value.base))
        return self._atoms[value]

    def value(self, coefficient: Coefficient) -> sp.Expr:
        if isinstance(coefficient, fmpq):
            return sp.Rational.from_coprime_ints(int(coefficient.p), int(coefficient.q))
        self._budget.spend(100 * len(coefficient))
        products = []
        for powers, weight in reduce(mod, self._zeros, coefficient).terms():
            used = ((atom, int(n)) for atom, n in zip(self._atoms, powers, strict=False) if n)
            products.append(sp.Mul(self.value(weight), *(a if n == 1 else a**n for a, n in used)))
        return sp.Add(*products)


def length(coefficient: Coefficient) -> int:
    return 1 if isinstance(coefficient, fmpq) else len(coefficient)
