"""The order in which the rules are tried."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from derive.core import goals
from derive.core.algebra.bits import NEG, NONNEG, NONPOS, NONZERO, POS, ZERO, flip
from derive.core.algebra.quotients import vanishes
from derive.core.algebra.scope import Contradiction
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import obstacles_ignored
from derive.core.goals.evidence import unported
from derive.tactics.rules import calculus, cases, quadratic, ranges, slopes, smt, words
from derive.tactics.rules.goal import Goal, Ledger
from derive.tactics.rules.sampling import is_hopeless

_EITHER, _EQUAL, _UNEQUAL = (ZERO, POS, NONNEG), (ZERO,), (POS, NONNEG)

# A rule, its name in a verdict, the goals that it is for, and the depth that it needs.
RULES: list[tuple[Callable[[Goal], bool], str, tuple[int, ...], int]] = [
    (words.by_relations, "matrix identities", _EITHER, 1),
    (ranges.by_aligning, "splitting ranges", _EITHER, 1),
    (quadratic.by_completing_the_square, "completing the square", _UNEQUAL, 1),
    (quadratic.by_definite_hypotheses, "a hypothesis", _UNEQUAL, 1),
    (quadratic.by_change_of_vector, "a change of variable", _UNEQUAL, 2),
    (quadratic.by_eigenvalues, "eigenvalues", _UNEQUAL, 2),
    (quadratic.by_common_basis, "eigenvalues", _UNEQUAL, 2),
    (words.by_outer_entries, "writing out entries", _EQUAL, 0),
    (words.by_entries, "writing out entries", _EITHER, 0),
    (cases.by_separating, "one variable at a time", _EITHER, 1),
    (cases.by_kinks, "by cases", _EITHER, 0),
    (calculus.by_common_angle, "multiple angles", _EITHER, 0),
    (cases.by_factors, "factoring", _EITHER, 1),
    (ranges.by_terms, "comparing term by term", _EITHER, 1),
    (calculus.by_logarithms, "monotonicity of log", _EITHER, 1),
    (calculus.by_exponentials, "monotonicity of exp", _EITHER, 1),
    (cases.by_congruence, "equal arguments", _EITHER, 1),
    (cases.by_alternatives, "by cases", _EITHER, 1),
    (ranges.by_pairs, "comparing terms in pairs", _EITHER, 1),
    (calculus.by_log_tangents, "the tangent to log", _UNEQUAL, 1),
    (ranges.by_one_term, "keeping one term", _UNEQUAL, 1),
    (calculus.by_squaring, "squaring", _EITHER, 1),
    (calculus.by_intervals, "interval arithmetic", _UNEQUAL, 2),
    (ranges.by_induction, "induction", _EITHER, 2),
    (ranges.by_tangents, "convexity", _UNEQUAL, 2),
    (cases.by_a_hypothesis, "a hypothesis", _UNEQUAL, 2),
    (smt.by_arithmetic, "real arithmetic (z3)", (*_EITHER, NONZERO), 2),
    (slopes.by_monotonicity, "the sign of a derivative", _EITHER, 2),
    (slopes.by_turning_points, "by cases", _UNEQUAL, 3),
    (calculus.by_sign_of_a_factor, "by cases", _UNEQUAL, 3),
]


def search(goal: goals.Goal, depth: int) -> goals.Shown | None:
    """Evidence for the goal, by rules stacked no deeper than ``depth``."""
    if shown := goals.evident(goal):
        return shown
    ledger = Ledger()
    if not prove(Goal(goal.form, goal.allowed, goal.scope, depth, ledger, prove)):
        return None
    return goals.apply(unported, goal)


def prove(goal: Goal) -> bool:
    """Whether the rules, stacked no deeper than the goal allows, establish it."""
    form = goal.scope.reduce(goal.form)
    if goal.allowed & ZERO and vanishes(form):
        return True
    known = goal.scope.sign(form)
    if not known & ~goal.allowed:
        goal.ledger.entries.append("signs")
        return True
    if not form or goal.depth < 0 or (goal.depth < 2 and not known & goal.allowed):
        return False
    goal = replace(goal, form=form)
    if goal.allowed in (NEG, NONPOS):
        goal = replace(goal, form=-form, allowed=flip(goal.allowed))
    if goal.depth > 0 and is_hopeless(goal):
        return False
    if goal.allowed == NONZERO and any(goal.reduces_to(form, s, cost=0) for s in (POS, NEG)):
        return True
    for rule, name, kinds, depth in RULES:
        if goal.allowed in kinds and goal.depth >= depth and _applies(rule, goal):
            goal.ledger.entries.append(name)
            return True
    return False


def _applies(rule: Callable[[Goal], bool], goal: Goal) -> bool:
    budget = WORKSPACE.get().budget
    # No one rule may starve those after it.
    with budget.share(0.6), obstacles_ignored(), suppress(Contradiction):
        return goal.ledger.attempt(lambda: rule(goal))
    budget.spend(0)
    return False
