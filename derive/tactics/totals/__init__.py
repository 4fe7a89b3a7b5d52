"""Integrals, series, endless products, and finite sums of binomial coefficients.

``proposals`` suggests moves, ``evaluation`` makes each by a theorem of the core, and ``resolvers``
joins the cases. ``divergence`` and ``convergence`` say whether there is a value. ``linear`` relates
totals that have no closed form, and ``slopes`` differentiates them.
"""

from derive.tactics.totals.convergence import absolutely, converging
from derive.tactics.totals.linear import by_linearity
from derive.tactics.totals.resolvers import closed_form, counts, diverging, finite_sum
from derive.tactics.totals.slopes import differentiated

__all__ = [
    "absolutely",
    "by_linearity",
    "closed_form",
    "converging",
    "counts",
    "differentiated",
    "diverging",
    "finite_sum",
]
