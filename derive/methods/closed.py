"""The value of a limit or an integral, which the methods then explain in steps."""

from __future__ import annotations

import sympy as sp

from derive.derivation import Derivation
from derive.kernel.analysis import evaluate
from derive.kernel.analysis.cases import Case, Undefined, by_cases
from derive.kernel.budget import GaveUp
from derive.methods.differentiation.tidy import tidy
from derive.render.formula import text
from derive.search.check import context_of
from derive.terms.claim import state


def closed_form(derivation: Derivation, node: sp.Expr) -> tuple[Derivation, sp.Expr, Case]:
    """The derivation with what convergence needs, the value, and the case in which it holds."""
    case = Case(context_of(state(node, 0, given=derivation.given)))
    try:
        value, condition = by_cases(evaluate, node, case)
    except Undefined as undefined:
        raise ValueError(f"{text(node)} does not exist: {undefined}") from None
    except GaveUp as failure:
        raise ValueError(f"cannot evaluate {text(node)}: {failure}") from None
    facts = sp.And.make_args(condition)
    return derivation.require(*facts), readable(value, case.assuming(*facts)), case.assuming(*facts)


def readable(value: sp.Expr, case: Case) -> sp.Expr:
    """The shortest of a few forms of ``value``."""
    if value.has(sp.oo, -sp.oo):
        return value
    if isinstance(value, sp.Piecewise):
        values = {branch.expr for pieces in value.atoms(sp.Piecewise) for branch in pieces.args}
        plain = [branch for branch in values if not branch.has(sp.Piecewise)]
        extremes = (kind(*plain) for kind in (sp.Max, sp.Min))
        value = next((e for e in extremes if case.context.equal(e, value)), value)
    return min(map(tidy, (value, case.context.normal(value))), key=sp.count_ops)
