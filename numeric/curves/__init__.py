"""Least squares for a symbolic model, to the last digit that the data allow."""

from numeric.curves.fitting import CurveFit, curve_fit

__all__ = ["CurveFit", "curve_fit"]
