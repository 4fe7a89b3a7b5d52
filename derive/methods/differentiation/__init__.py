"""Proposes derivatives, one rule at a time. Nothing here is trusted: each line is checked."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.differentiation.problem import Problem, pose

__all__ = ["Problem", "differentiate", "pose"]


def differentiate(expr: object, wrt: object, *, given: Iterable[Boolean] = ()) -> sp.Basic:
    """What ``gradient`` gives as its result, with no steps and no check."""
    return pose(expr, wrt, given).result()
