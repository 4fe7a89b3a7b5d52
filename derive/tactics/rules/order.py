"""The order in which the tactics are tried."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from derive.core.algebra.bits import NEG, NONNEG, NONPOS, NONZERO, POS, ZERO, flip
from derive.core.algebra.forms import ONE
from derive.core.algebra.scope import Contradiction
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import obstacles_ignored
from derive.core.goals.evidence import Goal, Shown, apply, at_a_glance, noted, simplified
from derive.core.goals.steps import multiplied
from derive.tactics.rules import calculus, cases, quadratic, ranges, slopes, smt, words
from derive.tactics.rules.goal import Task, already, first
from derive.tactics.rules.sampling import is_hopeless

Tactic = Callable[[Task], Shown | None]
_EITHER, _EQUAL, _UNEQUAL = (ZERO, POS, NONNEG), (ZERO,), (POS, NONNEG)

# A tactic, the goals that it is for, the depth that it needs, and its name in a verdict if the
# core's rules do not give one.
TACTICS: list[tuple[Tactic, tuple[int, ...], int, str]] = [
    (words.by_relations, _EITHER, 1, ""),
    (ranges.by_aligning, _EITHER, 1, ""),
    (quadratic.by_completing_the_square, _UNEQUAL, 1, "completing the square"),
    (quadratic.by_definite_hypotheses, _UNEQUAL, 1, "a hypothesis"),
    (quadratic.by_change_of_vector, _UNEQUAL, 2, ""),
    (quadratic.by_eigenvalues, _UNEQUAL, 2, ""),
    (quadratic.by_common_basis, _UNEQUAL, 2, ""),
    (words.by_outer_entries, _EQUAL, 0, ""),
    (words.by_entries, _EITHER, 0, ""),
    (cases.by_separating, _EITHER, 1, "one variable at a time"),
    (cases.by_kinks, _EITHER, 0, ""),
    (calculus.by_common_angle, _EITHER, 0, ""),
    (cases.by_factors, _EITHER, 1, "factoring"),
    (ranges.by_terms, _EITHER, 1, ""),
    (calculus.by_logarithms, _EITHER, 1, ""),
    (calculus.by_exponentials, _EITHER, 1, ""),
    (cases.by_congruence, _EITHER, 1, ""),
    (cases.by_alternatives, _EITHER, 1, ""),
    (ranges.by_pairs, _EITHER, 1, "comparing terms in pairs"),
    (calculus.by_log_tangents, _UNEQUAL, 1, ""),
    (ranges.by_one_term, _UNEQUAL, 1, "keeping one term"),
    (calculus.by_squaring, _EITHER, 1, ""),
    (calculus.by_intervals, _UNEQUAL, 2, ""),
    (ranges.by_induction, _EITHER, 2, ""),
    (ranges.by_tangents, _UNEQUAL, 2, "convexity"),
    (cases.by_a_hypothesis, _UNEQUAL, 2, "a hypothesis"),
    (smt.by_arithmetic, (*_EITHER, NONZERO), 2, ""),
    (slopes.by_monotonicity, _EITHER, 2, ""),
    (slopes.by_turning_points, _UNEQUAL, 3, ""),
    (calculus.by_sign_of_a_factor, _UNEQUAL, 3, ""),
]


def search(goal: Goal, depth: int) -> Shown | None:
    """Evidence for the goal, by tactics stacked no deeper than ``depth``."""
    return apply(simplified, goal, then=[partial(_search_simplified, depth=depth)])


def _search_simplified(goal: Goal, depth: int) -> Shown | None:
    if shown := at_a_glance(goal):
        return shown
    if not goal.form or depth < 0 or (depth < 2 and not goal.scope.sign(goal.form) & goal.allowed):
        return None
    if goal.allowed not in (NEG, NONPOS):
        return _by_tactics(goal, depth)
    factors = (-goal.form, 1, flip(goal.allowed)), (-ONE, 1, NEG)
    return apply(multiplied, goal, factors, then=[partial(_by_tactics, depth=depth), at_a_glance])


def _by_tactics(goal: Goal, depth: int) -> Shown | None:
    if depth > 0 and is_hopeless(goal):
        return None
    task = Task(goal, depth, search)
    sides = (POS, NEG) if goal.allowed == NONZERO else ()
    if shown := first(task.by(multiplied, ((goal.form, 1, side),), cost=0) for side in sides):
        return shown
    for tactic, kinds, needed, name in TACTICS:
        if goal.allowed in kinds and depth >= needed and (shown := _tried(tactic, task)):
            return apply(noted, goal, name, then=[already(shown)]) if name else shown
    return None


def _tried(tactic: Tactic, task: Task) -> Shown | None:
    budget = WORKSPACE.get().budget
    # No one tactic may starve those after it.
    with budget.share(0.6), obstacles_ignored(), suppress(Contradiction):
        return tactic(task)
    budget.spend(0)
    return None
