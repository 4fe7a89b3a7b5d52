"""Maximum likelihood, for any density of one observation."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.estimation.model import Model, listed
from derive.methods.estimation.peak import Climb, Estimate
from derive.methods.estimation.simplex import constraint, on_simplex
from derive.terms.calculus import Variables
from derive.terms.claim import hypotheses, term


def mle(
    density: sp.Expr, x: Variables, parameters: Variables, *, given: Iterable[Boolean] = ()
) -> Estimate:
    """Derive the maximum-likelihood estimate from a sample ``x[1], …, x[N]``.

    The steps show that the point is the highest of all, and not just that it is stationary.
    The parameters range over the values that make each factor of the density positive.

    Args:
        density: The density, or probability mass, of one observation. A ``Piecewise`` that is 0
            outside the support is welcome.
        x: The observed variable. Of several, the density is that of the first given the others.
        parameters: A symbol, several, or an ``IndexedBase`` of probabilities that sum to 1.
        given: Hypotheses about the observation, the parameters and any known constants.

    Returns:
        An ``Estimate``. Its ``result`` maps each parameter to a formula in ``sample`` and
        ``size``; if ``closed_form`` is false, it holds the score equations instead.
    """
    unknowns, facts = listed(parameters, "parameters"), hypotheses(given)
    if (
        not all(isinstance(p, sp.Symbol) for p in unknowns)
        or constraint(unknowns, facts) is not None
    ):
        return on_simplex(term(density, "density"), x, unknowns, facts)
    return Climb(Model(density, x, unknowns, facts)).estimate("Maximum likelihood")
