"""``lambdify``: formulas with sums and matrices as NumPy functions."""

from numeric.codegen.function import Lambdified, lambdify

__all__ = ["Lambdified", "lambdify"]
