"""What may be proposed for an integral or a sum. Every move is checked."""

from __future__ import annotations

from typing import Any, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.core.theorems import Classical
from derive.terms.binding import fold, peeled, substitute


class Span(NamedTuple):
    """An integral over ``low < x < high``, or a sum over ``low ≤ x ≤ high``."""

    kind: type
    body: sp.Expr
    x: sp.Symbol
    low: sp.Expr
    high: sp.Expr

    @property
    def node(self) -> sp.Expr:
        return fold(self.kind, self.body, [self[2:]])

    @property
    def facts(self) -> list[Boolean]:
        """What is known of ``x`` inside the range."""
        less = sp.Lt if self.kind is sp.Integral else sp.Le
        pairs = (self.low, self.x), (self.x, self.high)
        return [less(a, b, evaluate=False) for a, b in pairs if a != -sp.oo and b != sp.oo]

    def renamed(self) -> Span:
        """The same, in a new variable that assumes only what the range implies."""
        whole = self.kind is not sp.Integral
        assumptions = {"integer" if whole else "real": True}
        rising = whole or self.high == sp.oo or (self.high.is_Rational and self.high > 0)
        if self.low.is_Rational and self.low >= 0 and rising:
            assumptions["nonnegative"] = True
        x = sp.Dummy(self.x.name, **assumptions)
        return self._replace(body=substitute(self.body, {self.x: x}), x=x)


def outermost(node: sp.Expr) -> Span:
    if any(len(limit) != 3 for limit in node.limits) or isinstance(node.function, sp.MatrixExpr):
        raise GaveUp("only a scalar between two limits is evaluated")
    body, (x, low, high) = peeled(node)
    return Span(type(node), body, x, low, high).renamed()


class Cut(NamedTuple):
    """Split the range at a point inside it."""

    point: sp.Expr


class Change(NamedTuple):
    """Put ``x = image``, a monotone function of the variable of the new ``span``."""

    image: sp.Expr
    span: Span


class Terms(NamedTuple):
    """The body is the sum of these, each taken alone."""

    parts: tuple[sp.Expr, ...]


class Exchange(NamedTuple):
    """The body is this finite sum, which is taken last."""

    total: sp.Sum


class Primitive(NamedTuple):
    """The body is the derivative, or the forward difference, of this."""

    function: sp.Expr


class Use(NamedTuple):
    """A multiple of one of the core's standard totals, at the variable plus ``shift``."""

    weight: sp.Expr
    formula: Classical
    parameters: tuple[Any, ...]
    shift: sp.Expr = sp.S.Zero


class Standard(NamedTuple):
    """The body is the sum of these."""

    uses: tuple[Use, ...]


Move = Cut | Change | Terms | Exchange | Primitive | Standard
