"""Keeps a rounding error, made before the checker saw the claim, from refuting it.

``0.1`` is exactly 1/10, but Python and SymPy turn ``3 * 0.1`` into 0.30000000000000004, and
``sqrt(2.0)`` into sixteen digits, as the formula is typed.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

import sympy as sp
from sympy.utilities.iterables import iterable

from derive.terms.binding import mentions
from derive.verdict import Status, Verdict

_TYPED_DIGITS = 12  # A float with more was probably computed.
_NOISE = 1e-9  # How far such errors may move a side, as a share of its size or of 1.


def suspects(*values: object) -> tuple[float, ...]:
    """The floats, in some expressions or collections of them, that look rounded."""
    found: list[float] = []
    for value in values:
        if isinstance(value, sp.Basic):
            floats = value.atoms(sp.Float) if mentions(value, sp.Float) else ()
            found += sorted(float(number) for number in floats if number._prec <= 53)
        elif isinstance(value, sp.MatrixBase):
            found += suspects(*value)
        elif isinstance(value, float):
            found.append(float(value))
        elif iterable(value):
            found += suspects(*value)  # type: ignore[misc]
    digits = (len(Decimal(repr(number)).normalize().as_tuple().digits) for number in found)
    return tuple(n for n, count in zip(found, digits, strict=True) if count > _TYPED_DIGITS)


def allowed_for(refutation: Verdict, rounded: Sequence[float]) -> Verdict:
    """The refutation, if the sides differ by more than those floats' errors could explain."""
    witness = refutation.counterexample
    if not rounded or witness is None or _far_apart(witness.lhs, witness.rhs):
        return refutation
    reason = (
        f"it fails by no more than the rounding of {rounded[0]!r} could explain: Python computed "
        "that float before the check, so write exact numbers, such as 2 and Rational(1, 10)"
    )
    return Verdict(Status.UNKNOWN, reason, refutation.claim)


def _far_apart(left: sp.Basic | None, right: sp.Basic | None) -> bool:
    if left is None or right is None:
        return False
    a, b = (list(side) if side.is_Matrix else [side] for side in (left, right))
    if len(a) != len(b) or not all(entry.is_comparable for entry in a + b):
        return left != right
    size = max([1, *(abs(entry) for entry in a + b if entry.is_finite)])
    return any(x != y and abs(x - y) > _NOISE * size for x, y in zip(a, b, strict=True))
