"""The rules of probability: moments, joint densities, inequalities and convergence in law."""

from derive.kernel.probability.characteristic import converges
from derive.kernel.probability.inequalities import bounded
from derive.kernel.probability.moments import resolve

__all__ = ["bounded", "converges", "resolve"]
