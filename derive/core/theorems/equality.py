"""What an equation says besides that its sides are equal."""

from __future__ import annotations

from derive.core.notation import defined, equal
from derive.core.theorems import Random, Stated, theorem


@theorem("")
def sides(a: Random, b: Random) -> Stated:
    """Both sides of a true equation have values."""
    return [equal(a, b)], defined(a) & defined(b)
