"""Fitting a linear predictor under any loss."""

from numeric.linear.fitting import fit, fit_path
from numeric.linear.results import Fit, Path

__all__ = ["Fit", "Path", "fit", "fit_path"]
