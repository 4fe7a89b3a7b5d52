"""Stable, fast NumPy code from checked formulas, and the solvers that run on it.

Names load on first use, so that a small job does not pay for the compiler or the solvers.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "numeric.codegen": "lambdify",
    "numeric.loss": "Loss",
    "numeric.solvers": "maximum_likelihood minimize",
    "numeric.linear": "fit fit_path",
    "numeric.curves": "curve_fit",
    "numeric.estimator": "LinearModel",
    "numeric.boosting.model": "BoostedModel",
}
_HOME = {name: module for module, names in _HOMES.items() for name in names.split()}
_MODULES = ("plots", "testing")
__all__ = sorted(set(_HOME) - {"LinearModel", "BoostedModel"})


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"numeric.{name}")
    if name not in _HOME:
        raise AttributeError(f"module 'numeric' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOME[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted((*_HOME, *_MODULES))
