"""Property tests that hold your own code to a formula."""

from numeric.testing.formula import reference
from numeric.testing.matches import assert_matches
from numeric.testing.strategies import inputs, reals

__all__ = ["assert_matches", "inputs", "reals", "reference"]
