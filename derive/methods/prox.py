"""The proximal map of a penalty: soft and hard thresholding, shrinkage, and their relatives."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.methods.conditions import assuming
from derive.methods.differentiation import differentiate
from derive.methods.differentiation.problem import derivative
from derive.methods.differentiation.trees import cases, rewritten, without_complex_parts
from derive.methods.thresholds import plan
from derive.terms.binding import free_variables, fresh, substitute
from derive.terms.claim import hypotheses, term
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
    """
    cost, target = rewritten(term(penalty, "penalty"), without_complex_parts), term(z, "z")
    if not isinstance(x, sp.Symbol) or x in free_variables(target):
        raise TypeError(f"x must be a symbol that z does not hold: got {x!r}")
    if not isinstance(cost, sp.Expr) or cost.has(sp.Indexed, sp.MatrixSymbol, AppliedUndef):
        raise TypeError("penalty must be an explicit formula in symbols; apply it entry by entry")
    cost, allowed = _finite_part(cost)
    constraints, facts = sp.sift(hypotheses(given), lambda f: x in free_variables(f), binary=True)
    domain = sp.And(allowed, *constraints)
    # The thresholds are found for any real number, whatever is known of z.
    known = sp.Tuple(cost, domain, *facts)
    free = target.is_Symbol and target.is_positive is None and target.is_negative is None
    slot = (
        target
        if free and target not in free_variables(known)
        else fresh(sp.Symbol("v", real=True), [known, target, x])
    )
    found = landscape(cost, Convex(x, domain), (), frozenset([slot]))
    if found is None:
        raise ValueError(f"{x} must range over an interval of real numbers")
    land = found[0]
    mapped = plan(land.expr, land.variables[0], slot, [*land.facts, *facts])
    derivation = assuming(Derivation(given=tuple(facts)), *mapped.needs)
    pull = (x - slot) ** 2 / 2
    best = ArgMin(cost + pull, x, domain)
    ends = [None, *mapped.thresholds, None]
    branches = []
    for winner, low, high in zip(mapped.winners, ends, ends[1:], strict=False):
        # A tie goes to the winner that is nearer to 0: the later one left of 0.
        below = sp.true if high is None else _before(slot, high, mapped.is_negative(high))
        above = sp.true if low is None else ~_before(slot, low, mapped.is_negative(low))
        branches.append((winner.point, below))
        if winner.between is not None:
            piece = substitute(winner.penalty, {land.variables[0]: x}) + pull
            slope = derivation.then(derivative(piece, x))
            derivation = slope.eq(differentiate(piece, x), "the objective's slope on one piece")
        if len(mapped.winners) > 1:
            note = "the slope is 0 there" if winner.between else "moving either way costs more"
            derivation = derivation.then(winner.point, case=[above, below]).step("in", best, note)
    result = substitute(cases(*branches), {slot: target})
    whole = derivation.then(result, "Together" if len(branches) > 1 else "")
    return whole.step("in", substitute(best, {slot: target})).conclude(
        cases(*result.args) if result.is_Piecewise else result
    )


def _before(z: sp.Symbol, threshold: sp.Expr, strictly: bool) -> Boolean:
    return (sp.Lt if strictly else sp.Le)(z, threshold, evaluate=False)


def _finite_part(penalty: sp.Expr) -> tuple[sp.Expr, Boolean]:
    """The penalty without its infinite branches, and the constraint that they express."""
    terms, allowed = [], []
    for part in sp.Add.make_args(penalty):
        if isinstance(part, sp.Piecewise) and part.has(sp.oo):
            earlier, reached = [], []
            for value, condition in part.args:
                if value != sp.oo:
                    reached.append((value, sp.And(condition, *earlier)))
                earlier.append(~condition)
            allowed.append(sp.Or(*(condition for _, condition in reached)))
            part = cases(*reached[:-1], (reached[-1][0], sp.true)) if reached else sp.nan
        terms.append(part)
    return sp.Add(*terms), sp.And(*allowed)
