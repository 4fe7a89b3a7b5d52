"""The proximal maps of the L1 and L0 penalties, derived once and turned into array functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import sympy as sp

import derive
from numeric.codegen import lambdify
from numeric.solvers.outcome import Array

_x, _z = sp.symbols("x z", real=True)
_strength = sp.Symbol("lambda", positive=True)
_PENALTIES = {"l1": sp.Abs(_x), "l0": sp.Piecewise((0, sp.Eq(_x, 0)), (1, True))}


@cache
def proximal_map(penalty: str) -> Callable[[Array, Array | float], Array]:
    """The function of z and λ that minimises λ·penalty(x) + (x − z)²/2."""
    derivation = derive.prox(_strength * _PENALTIES[penalty], _x, _z)
    return lambdify([_z, _strength], derivation, stable=False)
