"""The largest, the smallest and the median of a number of terms that is itself a symbol."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from derive.terms.binding import over, substitute


class Extreme(ExprWithLimits):
    """Like ``Sum(expr, (i, 1, N))``, with ``Max`` or ``Min`` in place of addition."""

    operation: ClassVar[type]
    python: ClassVar[str]

    def __new__(cls, expr: sp.Expr, limit: Sequence[sp.Basic]) -> Extreme:
        return over(cls, expr, limit)

    def doit(self, **hints: object) -> sp.Expr:
        index, low, high = self.limits[0]
        if not (low.is_Integer and high.is_Integer):
            return self
        terms = (substitute(self.function, {index: k}) for k in range(low, high + 1))
        return self.operation(*terms, evaluate=False)

    def _pythoncode(self, printer: Any) -> str:
        body, index, low, high = map(printer._print, (self.function, *self.limits[0]))
        return f"{self.python}({body} for {index} in range({low}, {high} + 1))"

    _numpycode = _mpmathcode = _pythoncode


class Largest(Extreme):
    """``max`` of the terms."""

    operation, python = sp.Max, "builtins.max"


class Smallest(Extreme):
    """``min`` of the terms."""

    operation, python = sp.Min, "builtins.min"


class median(sp.Function):
    """The middle argument by size, or the mean of the middle two."""

    @classmethod
    def eval(cls, *terms: sp.Expr) -> sp.Expr | None:
        if not terms or not all(term.is_comparable for term in terms):
            return None
        ranked, half = sorted(terms), len(terms) // 2
        return (ranked[half] + ranked[~half]) / 2

    def _pythoncode(self, printer: Any) -> str:
        return f"{Median.python}([{', '.join(map(printer._print, self.args))}])"

    _numpycode = _mpmathcode = _pythoncode


class Median(Extreme):
    """``median`` of the terms."""

    operation, python = median, "builtins.__import__('statistics').median"

    def doit(self, **hints: object) -> sp.Expr:
        listed = super().doit(**hints)
        return listed.func(*listed.args)
