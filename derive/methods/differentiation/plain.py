"""Results that SymPy's own ``doit`` and ``lambdify`` can evaluate.

SymPy's NumPy printer has no rule for a trace or an entrywise map, and no other matrix notation
says the same. Importing this module gives it those rules, through the hook that it asks nodes for.
"""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from derive.methods.differentiation.trees import entry, rewritten
from derive.terms.binding import apply


def without_traces(expr: sp.Basic) -> sp.Basic:
    """``expr`` with the trace of each 1×1 matrix as its entry, which ``doit`` can write out."""

    def rule(node: sp.Basic) -> sp.Basic:
        single = isinstance(node, sp.Trace) and node.arg.shape == (1, 1)
        return entry(node.arg, 0, 0) if single else node

    return rewritten(expr, rule)


def _trace(node: sp.Trace, printer: Any) -> str:
    return f"{printer._module_format('numpy.trace')}({printer._print(node.arg)})"


def _power(node: sp.HadamardPower, printer: Any) -> str:
    return "({}) ** (1.0 * ({}))".format(*map(printer._print, node.args))


def _map(node: ElementwiseApplyFunction, printer: Any) -> str:
    slot = sp.Dummy(real=True)
    name, body, matrix = map(printer._print, (slot, apply(node.function, [slot]), node.expr))
    spread = printer._module_format("numpy.broadcast_to")
    return f"(lambda {name}: {spread}({body}, {name}.shape))({matrix})"


for _kind, _rule in (
    (sp.Trace, _trace),
    (sp.HadamardPower, _power),
    (ElementwiseApplyFunction, _map),
):
    _kind._numpycode = _rule
