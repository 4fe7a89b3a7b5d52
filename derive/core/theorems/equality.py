"""What an equation says about having a value."""

from __future__ import annotations

from derive.core.notation import defined, equal
from derive.core.theorems import Random, Real, Stated, theorem


@theorem("")
def sides(a: Random, b: Random) -> Stated:
    """Both sides of a true equation have values."""
    return [equal(a, b)], defined(a) & defined(b)


@theorem("")
def itself(a: Real) -> Stated:
    """What has a value equals itself."""
    return [], equal(a, a)
