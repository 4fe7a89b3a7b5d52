"""The kernel's proof that a form equals its formula, taken one of the form's cases at a time."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import sympy as sp

from derive.search.proving import attempt
from derive.tactics.prover import DEPTH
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
        return all(a == b or _proves_around_kinks(a, b, given) for a, b in (*choices, (expr, form)))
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


def _proves_around_kinks(a: sp.Expr, b: sp.Expr, given: Sequence[sp.Basic]) -> bool:
    """Try first with an unknown for each kink that both sides share, which saves their cases."""
    a, b = textbook(a), textbook(b)
    unknowns: dict[sp.Basic, sp.Basic] = {}
    for mine, theirs in product(*(sp.ordered(side.atoms(sp.Max, sp.Min)) for side in (a, b))):
        if theirs not in unknowns and _same_kink(mine, theirs, given):
            unknowns[theirs] = unknowns.setdefault(mine, sp.Dummy(real=True))
    if not unknowns:
        return proves(a, b, given)
    for relation in sp.ordered(a.atoms(sp.Rel) & b.atoms(sp.Rel)):
        unknowns[relation] = sp.Dummy(real=True) > 0
    return proves(a.xreplace(unknowns), b.xreplace(unknowns), given) or proves(a, b, given)


def _same_kink(a: sp.Expr, b: sp.Expr, given: Sequence[sp.Basic]) -> bool:
    if a.func is not b.func or len(a.args) != len(b.args):
        return False
    mine, theirs = set(a.args) - set(b.args), set(b.args) - set(a.args)
    return not mine or (len(mine) == len(theirs) == 1 and proves(mine.pop(), theirs.pop(), given))


def _conditions(node: sp.Basic) -> list[sp.Basic]:
    """The conditions of a split into cases, and none for any other node."""
    is_split = isinstance(node, cases) and isinstance(node.args[0], sp.Piecewise)
    return [condition for _, condition in node.args[0].args] if is_split else []


def _taken(form: sp.Basic, conditions: list[sp.Basic], position: int) -> sp.Basic:
    """``form`` where, of these conditions, the one at ``position`` is the first to hold."""
    if _conditions(form) == conditions:
        return _taken(form.args[0].args[position].expr, conditions, position)
    return rebuild(form, [_taken(arg, conditions, position) for arg in form.args])


def proves(a: sp.Expr, b: sp.Expr, given: Sequence[sp.Basic], work: int = _WORK) -> bool:
    """``check``, without its search for a counterexample."""
    claim = state(textbook(a), textbook(b), "==", [textbook(fact) for fact in given])
    try:
        found, _ = attempt(claim, DEPTH, work)
    except ValueError:  # The hypotheses are contradictory, so the case cannot arise.
        return True
    return found is not None and not found.further
