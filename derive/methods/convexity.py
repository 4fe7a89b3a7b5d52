"""Whether a formula is convex: a proof that a student can follow, or a chord under the graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Statement
from derive.derivation import Derivation, by_method, so_far, stating
from derive.methods.conditions import follows, off_the_joins
from derive.methods.differentiation import Problem, differentiate, pose
from derive.methods.differentiation.primitives import NoRule
from derive.methods.differentiation.problem import derivative
from derive.methods.differentiation.second import MOST_WORKED, second_derivatives
from derive.methods.differentiation.trees import is_matrix, split
from derive.methods.expansion import dot
from derive.methods.gradient import checked
from derive.tactics.context import Context
from derive.terms.calculus import KINKS
from derive.terms.logic import comparison
from derive.terms.optimum import Convex
from derive.verdict import Status

# Steps that show why, and the note that leads from them to the claim.
Explanation = tuple[Derivation, str]
_ANSWERS = {Status.PROVED: sp.true, Status.REFUTED: sp.false}


def convexity(
    expr: object,
    wrt: object,
    *,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
) -> Derivation:
    """Judge the claim that ``expr`` is convex in ``wrt``, for every value of its other symbols.

    It is judged on the points that meet ``given`` and at which ``expr`` is defined.

    Args:
        expr: A scalar or a 1×1 matrix. It may have kinks and jumps.
        wrt: A symbol, an ``IndexedBase``, a ``MatrixSymbol``, or a list of these. An entry such
            as ``w[k]`` with a free index stands for its whole array.
        given: Hypotheses, such as ``[x > 0, lam >= 0]``.
        where: Names that ``expr`` uses, as for ``gradient``.

    Returns:
        A derivation whose ``status`` is the verdict, and whose ``result`` is true, false or
        ``None``. A refutation has a ``counterexample``: two points whose chord lies too low.
    """
    listed = list(wrt) if isinstance(wrt, list | tuple | sp.Tuple | sp.MatrixBase) else [wrt]
    arrays = [v.base if isinstance(v, sp.Indexed) and v.indices[0].is_Symbol else v for v in listed]
    claim = Convex(list(dict.fromkeys(arrays)))
    problem = pose(expr, claim.variables if len(claim.variables) > 1 else arrays[0], given, where)
    start = by_method(Derivation(given=problem.given)).define(problem.names.used_by([problem.expr]))
    verdict = start.then(problem.expr).step("is", claim)
    answer = _ANSWERS.get(so_far(verdict))
    formula = start.unfold(problem.expr)
    domain = Context(problem.given).domain(formula, exact=True) if answer else ()
    statement = _Answers(formula, claim, answer, domain)
    if so_far(verdict):
        explanations = (
            _by_curvature(problem),
            _by_parts(problem, claim, start),
            _by_pieces(problem),
        )
        # The verdict stands without an explanation, and takes on no condition for one.
        with suppress(NoRule):
            for shown, note in chain(*explanations):
                if so_far(shown) and _needs(shown) <= _needs(verdict):
                    noted = replace(verdict, steps=(replace(verdict.steps[0], note=note),))
                    return stating(shown.include(noted), statement, answer)
    return stating(verdict, statement, answer)


@dataclass(frozen=True)
class _Answers(Statement):
    """The claim is always that the formula is convex: the result only repeats its verdict."""

    expr: sp.Expr
    convex: Convex
    answer: Boolean | None
    domain: tuple[Boolean, ...]

    def about(self, result: Any) -> Goal:
        if result != self.answer:
            raise TypeError(f"the steps give the answer {self.answer}")
        return Goal(self.expr, "is", self.convex, provided=self.domain)


def _needs(derivation: Derivation) -> set[Boolean]:
    found = (fact for step in derivation.steps for fact in step.conditions)
    return {*map(derivation.unfold, derivation.requires), *found}


def _by_curvature(problem: Problem) -> Iterator[Explanation]:
    """The second derivative, and that it is not negative in any direction."""
    if (
        problem.general
        or len(problem.wrt) > MOST_WORKED
        or problem.names.unfold(problem.named).has(*KINKS)
    ):
        return
    if any(is_matrix(v) and (v.cols != 1 or problem.several) for v in problem.wrt):
        return
    problem, runs, curvature = second_derivatives(problem)
    derivation = checked(problem, runs)
    if not is_matrix(curvature):
        if follows(derivation, comparison(curvature, ">=")):
            yield derivation.ge(0), "so the slope never falls"
        return
    if isinstance(curvature, sp.MatrixBase):
        direction = sp.Matrix(
            [sp.Symbol(problem.names.unused("uvst"), real=True) for _ in problem.wrt]
        )
        bend = (direction.T * curvature * direction)[0, 0]
    else:
        direction = sp.MatrixSymbol(problem.names.unused("vud"), curvature.rows, 1)
        bend = dot(direction, curvature * direction)
    if follows(derivation, comparison(bend, ">=")):
        line = derivation.then(bend).ge(0, "the curvature along any direction")
        yield line, "so it bends upwards on every line"


def _by_parts(problem: Problem, claim: Convex, start: Derivation) -> Iterator[Explanation]:
    """That each term of a sum, or each argument of a maximum, is convex."""
    core = split(problem.expr, problem.names.varies)[0] if not is_matrix(problem.expr) else None
    if isinstance(core, sp.Add | sp.Max):
        for part in filter(problem.names.varies, core.args):
            start = start.then(part).step("is", claim)
        yield start, f"a {'sum' if core.is_Add else 'maximum'} of convex functions is convex"


def _by_pieces(problem: Problem) -> Iterator[Explanation]:
    """The second derivative of a function of one variable, away from its kinks."""
    (variable, *others), formula = problem.wrt, problem.names.unfold(problem.named)
    if not others and isinstance(variable, sp.Symbol) and formula.has(*KINKS):
        start = by_method(Derivation(given=problem.given))
        bend = derivative(formula, variable, variable)
        line = start.then(bend, case=off_the_joins(start, bend).requires)
        line = line.eq(
            differentiate(differentiate(formula, variable), variable), "between the joins"
        )
        yield line.ge(0), "and at each join the graph is unbroken and its slope does not fall"
