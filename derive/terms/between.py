"""A value that is known up to a point on a segment, as in Lagrange's form of the remainder."""

from __future__ import annotations

import sympy as sp

from derive.terms.binding import free_variables
from derive.terms.calculus import LittleO, Variables, as_tuple


class Between(sp.Set):
    """The values of ``expr`` as ``points`` runs from ``order.at`` to ``order.variables``.

    ``check(f(x), Between(f(a) + f′(ξ) (x − a), ξ, LittleO(x, 0, at=a)), "in")`` is the mean value
    theorem: the two are equal for some ξ between a and x.
    """

    def __new__(cls, expr: sp.Expr, points: Variables, order: LittleO) -> Between:
        listed = as_tuple(points)
        if len(listed) != len(order.variables):
            raise ValueError(
                f"{len(listed)} points were named for {len(order.variables)} variables"
            )
        return sp.Basic.__new__(cls, sp.sympify(expr, strict=True), listed, order)

    @property
    def expr(self) -> sp.Expr:
        return self.args[0]

    @property
    def bound_symbols(self) -> list[sp.Basic]:
        return list(self.args[1])

    @property
    def order(self) -> LittleO:
        return self.args[2]

    def split(self) -> tuple[sp.Expr, sp.Expr]:
        """The terms without and with the intermediate point."""
        parts = sp.Add.make_args(self.expr)
        moving, fixed = sp.sift(parts, lambda u: free_variables(u) & {*self.args[1]} != set(), True)
        return sp.Add(*fixed), sp.Add(*moving)
