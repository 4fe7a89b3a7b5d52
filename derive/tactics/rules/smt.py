"""When to ask z3, and which hypotheses to give it."""

from __future__ import annotations

from derive.core.algebra.calls import Floor
from derive.core.algebra.clauses import Literal
from derive.core.algebra.forms import Form
from derive.core.algebra.kinks import Absolute
from derive.core.algebra.leaves import Entry, Variable
from derive.core.algebra.scope import Scope
from derive.core.goals import Goal, Shown, smt
from derive.tactics.rules.goal import Task, attempt

_MAX_TERMS, _MAX_ATOMS = 150, 30
_LINEAR_ROOM = 10  # A piecewise linear problem may be so many times as large.


def by_arithmetic(task: Task) -> Shown | None:
    """The facts and the goal's negation have no real solution."""
    if task.form.atoms:
        return _unsolvable(task.goal)
    # A false statement about numbers follows only if the facts are contradictory.
    failed = task.scope.remembered(_failures)
    if not failed and (shown := _unsolvable(task.goal)):
        return shown
    failed.append(task.goal)
    return None


def _failures(scope: Scope) -> list[Goal]:
    return []


def _is_linear(form: Form) -> bool:
    """Whether it is linear in variables, entries and the sizes and floors of such forms."""
    parts = (form, *(atom.args[0] for atom in form.inner if isinstance(atom, Absolute | Floor)))
    plain = all(isinstance(atom, Variable | Entry | Absolute | Floor) for atom in form.inner)
    return plain and all(not m or (not m[1:] and m[0][1] == 1) for p in parts for m in p.terms)


def _unsolvable(goal: Goal) -> Shown | None:
    target, clauses = goal.form, smt.hypotheses(goal)
    # Only facts that are linked to the goal, through shared atoms, can bear on it.
    chosen: dict[tuple[Literal, ...], int] = {}
    linked, count = set(target.inner), -1
    while count < len(chosen):
        count = len(chosen)
        for place, clause in enumerate(clauses):
            if not target.atoms or any(not linked.isdisjoint(form.inner) for form, _ in clause):
                chosen[clause] = place
                linked.update(*(form.inner for form, _ in clause))
    forms = [target, *(form for clause in chosen for form, _ in clause)]
    if not chosen and not target.atoms:
        return None
    linear = all(map(_is_linear, forms))
    room = _LINEAR_ROOM if linear else 1
    if sum(len(f.terms) for f in forms) > room * _MAX_TERMS or len(linked) > room * _MAX_ATOMS:
        return None
    return attempt(smt.arithmetic, goal, tuple(chosen.values()), linear)
