"""The largest and the smallest of a number of terms that is itself a symbol."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from derive.terms.binding import substitute
from derive.terms.probability import over


class Extreme(ExprWithLimits):
    """Like ``Sum(expr, (i, 1, N))``, with ``Max`` or ``Min`` in place of addition."""

    operation: ClassVar[type]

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
        name = self.operation.__name__.lower()
        return f"builtins.{name}({body} for {index} in range({low}, {high} + 1))"

    _numpycode = _mpmathcode = _pythoncode


class Largest(Extreme):
    """``max`` of the terms."""

    operation = sp.Max


class Smallest(Extreme):
    """``min`` of the terms."""

    operation = sp.Min
