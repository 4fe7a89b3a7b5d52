"""The kernel's proof that a form equals its formula, taken one of the form's cases at a time."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from derive.kernel.budget import Budget, GaveUp
from derive.kernel.context import Context
from derive.kernel.prover import prove
from derive.terms.binding import rebuild, substitute
from derive.terms.claim import state
from numeric.program.functions import alike, cases, textbook

_WORK = 500_000


def proved_equal(expr: sp.Expr, form: sp.Expr, given: Sequence[sp.Basic] = ()) -> bool:
    """Whether ``form`` is proved equal to ``expr`` wherever both are defined."""
    first = next(filter(_conditions, sp.preorder_traversal(form)), None)
    if first is None:
        choices = (
            (choice.args[0], branch)
            for choice in sorted(form.atoms(alike), key=sp.default_sort_key)
            for branch, _ in choice.args[-1].args
        )
        return all(a == b or proves(a, b, given) for a, b in (*choices, (expr, form)))
    conditions = _conditions(first)
    for position, condition in enumerate(conditions):
        branch = _taken(form, conditions, position)
        if isinstance(condition, sp.Eq):
            label = {condition.lhs: condition.rhs}
            holds = proved_equal(substitute(expr, label), substitute(branch, label), given)
        else:
            fact = sp.Not(conditions[0]) if position and condition is sp.true else condition
            holds = proved_equal(expr, branch, (*given, fact))
        if not holds:
            return False
    return True


def _conditions(node: sp.Basic) -> list[sp.Basic]:
    """The conditions of a split into cases, and none for any other node."""
    is_split = isinstance(node, cases) and isinstance(node.args[0], sp.Piecewise)
    return [condition for _, condition in node.args[0].args] if is_split else []


def _taken(form: sp.Basic, conditions: list[sp.Basic], position: int) -> sp.Basic:
    """``form`` where, of these conditions, the one at ``position`` is the first to hold."""
    if _conditions(form) == conditions:
        return _taken(form.args[0].args[position].expr, conditions, position)
    return rebuild(form, [_taken(arg, conditions, position) for arg in form.args])


def proves(a: sp.Expr, b: sp.Expr, given: Sequence[sp.Basic]) -> bool:
    """``check``, without its search for a counterexample."""
    claim = state(textbook(a), textbook(b), "==", [textbook(fact) for fact in given])
    context = Context(claim.given, budget=Budget(_WORK))
    try:
        return context.contradictory or prove(claim, context) is not None
    except GaveUp:
        return False
