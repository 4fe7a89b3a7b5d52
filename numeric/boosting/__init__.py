"""Gradient boosting on any loss: a bare objective, and an estimator that trains it in full."""

from numeric.boosting.objective import Objective

__all__ = ["Objective"]
