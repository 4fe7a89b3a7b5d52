"""SymPy's functions under the core's names, and the core's table in SymPy's terms."""

from __future__ import annotations

import sympy as sp
from sympy.codegen import cfunctions, numpy_nodes

from derive.core.functions import DEFINITIONS, FUNCTIONS, GAMMA_RATIOS

_RENAMED = {
    "abs": sp.Abs,
    "sign": sp.sign,
    "max": sp.Max,
    "min": sp.Min,
    "delta": sp.KroneckerDelta,
    "step": sp.Heaviside,
}


def _class_named(name: str) -> type:
    return next(
        getattr(home, name) for home in (sp, cfunctions, numpy_nodes) if hasattr(home, name)
    )


_SAME = (*FUNCTIONS, *DEFINITIONS, *GAMMA_RATIOS, "floor", "harmonic")
CLASSES: dict[str, type] = _RENAMED | {name: _class_named(name) for name in _SAME}
NAMES = {kind: name for name, kind in CLASSES.items()}
CONSTANTS = {"pi": sp.pi, "euler_gamma": sp.EulerGamma, "catalan": sp.Catalan}
PROPERTIES = {
    "invertible": sp.Q.invertible,
    "symmetric": sp.Q.symmetric,
    "definite": sp.Q.positive_definite,
    "fullrank": sp.Q.fullrank,
}
