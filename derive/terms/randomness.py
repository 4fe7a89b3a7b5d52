"""The random and the constant parts of a formula."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from derive.terms.probability import exposed


class Randomness(NamedTuple):
    """Takes formulas apart, where the variables in ``random`` are random."""

    random: frozenset[sp.Basic]

    def varies(self, expr: sp.Basic) -> bool:
        return bool(exposed(expr) & self.random)

    def split(self, product: sp.Expr) -> tuple[sp.Expr, list[sp.Expr]]:
        """The constant of a product, and its random factors."""
        random, constant = sp.sift(sp.Mul.make_args(product), self.varies, binary=True)
        return sp.Mul(*constant), random

    def affine(self, expr: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """Constants ``scale`` and ``shift``, and the ``core`` in ``scale·core + shift``."""
        constant, factors = self.split(expr)
        core = sp.Mul(*factors)
        random, fixed = sp.sift(sp.Add.make_args(core), self.varies, binary=True)
        if not fixed or not random:
            return constant, sp.S.Zero, core
        scale, shift, core = self.affine(sp.Add(*random))
        return constant * scale, constant * (shift + sp.Add(*fixed)), core

    def is_fixed_sum(self, expr: sp.Expr) -> bool:
        """Whether ``expr`` is a sum of a finite number of terms, which is not random."""
        if not isinstance(expr, sp.Sum):
            return False
        limits = sp.Tuple(*expr.limits)
        return not limits.has(sp.oo, -sp.oo) and not self.varies(limits)
