"""Descent methods on derived gradients and Hessians, and the estimates that they give."""

from numeric.solvers.likelihood import Estimate, LikelihoodEstimate, maximum_likelihood
from numeric.solvers.minimizing import Solution, minimize
from numeric.solvers.outcome import ConvergenceWarning, Status, Trace

__all__ = [
    "ConvergenceWarning",
    "Estimate",
    "LikelihoodEstimate",
    "Solution",
    "Status",
    "Trace",
    "maximum_likelihood",
    "minimize",
]
