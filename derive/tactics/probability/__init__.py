"""The rules of probability: moments, joint densities, inequalities and convergence in law."""

from derive.tactics.probability.characteristic import converges
from derive.tactics.probability.inequalities import bounded
from derive.tactics.probability.moments import resolve

__all__ = ["bounded", "converges", "resolve"]
