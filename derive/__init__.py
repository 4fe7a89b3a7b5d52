"""Machine-learning mathematics that checks itself.

Names load on first use, so that ``import derive`` costs nothing and derives nothing.
"""

import sys
from importlib import import_module
from typing import Any

_HOMES = {
    "derive.search.check": "check",
    "derive.core.proof": "replay",
    "derive.verdict": "Counterexample Status Verdict",
    "derive.derivation": "Derivation chain",
    "derive.lines": "Step",
    "derive.terms.binding": "substitute",
    "derive.terms.calculus": "Gradient Hessian LittleO",
    "derive.terms.logic": "ForAll",
    "derive.terms.matrices": "Semidefinite",
    "derive.terms.optimum": "ArgMax ArgMin Convex",
    "derive.terms.probability": (
        "Characteristic Constant Cov Distributed E IID Independent Joint Law Random Var"
    ),
    "derive.terms.between": "Between",
    "derive.methods.limit": "limit",
    "derive.methods.integrate": "integrate",
    "derive.methods.moments": "bias expectation law_moments variance",
    "derive.methods.risk": "empirical_risk",
    "derive.methods.limit_law": "limit_law",
    "derive.methods.taylor": "taylor",
    "derive.methods.gradient": "gradient",
    "derive.methods.hessian": "hessian",
    "derive.methods.steps": "gradient_step newton_step",
    "derive.methods.convexity": "convexity",
    "derive.methods.minimizer": "minimizer",
    "derive.methods.prox": "prox",
    "derive.methods.likelihood": "mle",
    "derive.methods.bayes": "map_estimate posterior",
    "derive.course": "catalogue",
    "derive.notes": "check_latex check_notes",
    "derive.render.formula": "latex text",
}
_HOME = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME)
if "sympy" in sys.modules:
    import_module("derive.terms.corrections")


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'derive' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOME[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
