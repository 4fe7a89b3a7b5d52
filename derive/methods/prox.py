"""The proximal map of a penalty: soft and hard thresholding, shrinkage, and their relatives."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Statement
from derive.derivation import Derivation, by_method, stating
from derive.methods.conditions import assuming
from derive.methods.differentiation import differentiate
from derive.methods.differentiation.joins import value_at
from derive.methods.differentiation.names import Names
from derive.methods.differentiation.problem import derivative
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import cases, rewritten, without_complex_parts
from derive.methods.thresholds import NoMap, Plan
from derive.render.formula import text
from derive.terms.binding import free_variables, substitute
from derive.terms.claim import hypotheses, term
from derive.terms.logic import comparison
from derive.terms.optimum import ArgMin, Convex, landscape


def prox(penalty: object, x: sp.Symbol, z: object, *, given: Iterable[Boolean] = ()) -> Derivation:
    """Find the ``x`` that minimises ``penalty + (x − z)²/2``, as a formula in ``z``.

    Where two points tie, as at the threshold of an L0 penalty, the one nearer to 0 is chosen.

    Args:
        penalty: A formula in ``x`` and parameters. It may have kinks and jumps, and a
            ``Piecewise`` may give it the value ``oo`` outside a constraint.
        x: The variable of the penalty.
        z: The point to stay close to.
        given: Hypotheses. Those on ``x`` are constraints.

    Returns:
        A derivation whose ``result`` is the minimiser. What it needs of the parameters, such as
        ``λ ≥ 0``, is among the conditions.

    Raises:
        ValueError: If there is no minimum, or no closed form is found.
    """
    cost, target = rewritten(term(penalty, "penalty"), _on_the_reals), term(z, "z")
    if not isinstance(x, sp.Symbol) or x in free_variables(target):
        raise TypeError(f"x must be a symbol that z does not hold: got {x!r}")
    if not isinstance(cost, sp.Expr) or cost.has(sp.Indexed, sp.MatrixSymbol, AppliedUndef):
        raise TypeError("penalty must be an explicit formula in symbols; apply it entry by entry")
    if free_variables(cost) and x not in free_variables(sp.Tuple(cost, *hypotheses(given))):
        raise ValueError(f"the penalty does not depend on {x}")
    cost, allowed = _finite_part(cost)
    constraints, facts = sp.sift(hypotheses(given), lambda f: x in free_variables(f), binary=True)
    domain = sp.And(allowed, *constraints)
    names = Names([x], [cost, target, domain, *facts], {})
    # The map is found for any real number, whatever is known of z.
    free = target.is_Symbol and target.is_positive is None and target.is_negative is None
    unrelated = target not in free_variables(sp.Tuple(cost, domain, *facts))
    slot = target if free and unrelated else names.like(target, "v")
    found = landscape(cost, Convex(x, domain), (), frozenset([slot]))
    if found is None:
        raise ValueError(f"{x} must range over an interval of real numbers")
    land = found[0]
    try:
        mapped = Plan(land.expr, land.variables[0], slot, [*land.facts, *facts])
    except NoMap as reason:
        raise ValueError(f"the proximal map of {text(cost)}: {reason}") from None
    # Left of 0 the test is strict, so that a tie goes to the winner that is nearer to 0.
    strict = (mapped.layout.number(threshold) < 0 for threshold in mapped.thresholds)
    ends = [
        comparison(slot, "<" if s else "<=", t)
        for s, t in zip(strict, mapped.thresholds, strict=True)
    ]
    formula = cases(
        *zip((winner.point for winner in mapped.winners), [*ends, sp.true], strict=True)
    )
    objective, answer = (sp.Function(names.unused(n), real=True) for n in ("FJ", ["prox"]))
    where = {objective(x): cost + (x - slot) ** 2 / 2, answer(slot): formula}
    derivation = assuming(by_method(Derivation(given=tuple(facts))).define(where), *mapped.needs)
    windows = pairwise([sp.false, *ends, sp.true])
    for winner, (passed, reached) in zip(mapped.winners, windows, strict=True):
        if winner.between is not None:
            piece = substitute(winner.penalty, {land.variables[0]: x}) + (x - slot) ** 2 / 2
            sides = pairwise([winner.between[0], x, winner.between[1]])
            inside = [a < b for a, b in sides if not (a.is_infinite or b.is_infinite)]
            slope = derivation.then(derivative(objective(x), x), case=inside)
            derivation = slope.eq(differentiate(piece, x), "the slope on one smooth piece")
        window = [~passed, reached]
        if mapped.jumps:
            value = derivation.then(objective(winner.point), case=window)
            derivation = value.eq(tidy(winner.value), "the cost of this candidate")
        note = "the slope is 0 there" if winner.between else "moving either way costs more"
        line = derivation.then(answer(slot), case=window).eq(winner.point)
        derivation = line.step("in", ArgMin(objective(x), x, domain), note)
    statement = _Nearest(ArgMin(cost + (x - target) ** 2 / 2, x, domain))
    return stating(derivation, statement, value_at(formula, slot, target))


@dataclass(frozen=True)
class _Nearest(Statement):
    """The result is a point of ``best``, on every range of the target."""

    best: ArgMin

    def about(self, result: Any) -> Goal:
        goal = Goal(term(result, "the result"), "in", self.best)
        tests = [test for _, test in goal.lhs.args] if isinstance(goal.lhs, sp.Piecewise) else []
        ranges = ((*(~passed for passed in tests[:n]), test) for n, test in enumerate(tests))
        return replace(goal, lemmas=tuple(replace(goal, case=case) for case in ranges))


def _on_the_reals(node: sp.Basic) -> sp.Basic:
    """A Kronecker delta would confine its arguments to the integers, so is written by cases."""
    if isinstance(node, sp.KroneckerDelta):
        return cases((sp.S.One, sp.Eq(*node.args[:2])), (sp.S.Zero, sp.true))
    return without_complex_parts(node)


def _finite_part(penalty: sp.Expr) -> tuple[sp.Expr, Boolean]:
    """The penalty without its infinite branches, and the constraint that they express."""
    terms, allowed = [], []
    for part in sp.Add.make_args(penalty):
        if isinstance(part, sp.Piecewise) and part.has(sp.oo):
            earlier: list[Boolean] = []
            reached = []
            for value, condition in part.args:
                if value != sp.oo:
                    reached.append((value, sp.And(condition, *earlier)))
                earlier.append(~condition)
            allowed.append(sp.Or(*(condition for _, condition in reached)))
            part = cases(*reached[:-1], (reached[-1][0], sp.true)) if reached else sp.nan
        terms.append(part)
    return sp.Add(*terms), sp.And(*allowed)
