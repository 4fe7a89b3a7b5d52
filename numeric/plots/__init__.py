"""Pictures drawn from lambdified formulas. They need the ``plot`` extra.

Each function returns a matplotlib ``Figure``, and takes a ``title`` and an ``ax`` to draw on.
"""

from numeric.plots.distributions import clt, posterior
from numeric.plots.graphs import chord, curves, taylor
from numeric.plots.penalties import norm_balls, path, prox
from numeric.plots.steps import descent, trace

__all__ = [
    "chord",
    "clt",
    "curves",
    "descent",
    "norm_balls",
    "path",
    "posterior",
    "prox",
    "taylor",
    "trace",
]
