"""First derivatives, step by step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Related, Statement, members
from derive.derivation import Derivation, by_method, so_far, stating
from derive.methods.conditions import assuming, follows, off_the_joins
from derive.methods.differentiation import Problem, pose
from derive.methods.differentiation.problem import Line, derivative
from derive.methods.differentiation.trees import parts
from derive.terms.binding import free_variables
from derive.verdict import Status


def gradient(
    expr: object,
    wrt: object,
    *,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
) -> Derivation:
    """Differentiate ``expr``, one checked rule at a time.

    The conditions say where the derivative exists, and over what range an index runs.

    Args:
        expr: A scalar or a 1×1 matrix. In one symbol, a matrix of any shape.
        wrt: A symbol, an entry ``w[k]``, an ``IndexedBase`` (for its general entry), a
            ``MatrixSymbol``, or a list of these.
        given: Hypotheses, such as ``x > 0`` or ``Q.symmetric(A)``.
        where: Names that ``expr`` uses, such as ``{r[i]: y[i] - w * x[i]}``. They are kept whole.

    Returns:
        A derivation whose ``result`` has the shape of ``wrt``. For a list it is a column, or a
        ``Tuple`` if the list holds a matrix.
    """
    problem = pose(expr, wrt, given, where)
    runs = [problem.lines(variable) for variable in problem.wrt]
    slope = problem.together([lines[-1][0] for lines in runs])
    formula = problem.names.unfold(problem.expr)
    slopes = tuple(derivative(formula, variable) for variable in problem.wrt)
    statement = _Slopes(slopes) if problem.several else Related(slopes[0])
    return stating(checked(problem, runs), statement, problem.plain(slope))


@dataclass(frozen=True)
class _Slopes(Statement):
    """The result lists these derivatives."""

    slopes: tuple[sp.Basic, ...]

    def about(self, result: Any) -> Goal:
        return Goal(sp.Tuple(*self.slopes), "==", sp.Tuple(*members(result, len(self.slopes))))


def checked(problem: Problem, runs: Sequence[Sequence[Line]]) -> Derivation:
    """The derivation that has each of ``runs`` as one chain of equalities."""
    shown = [line for lines in runs for line, _ in lines]
    derivation = by_method(Derivation(given=problem.given)).define(problem.names.used_by(shown))
    derivation = derivation.require(*problem.requires)
    for width in _widths(problem):
        if not follows(derivation, sp.Le(width, 0)):
            derivation = assuming(derivation, sp.Gt(width, 0))
    for lines in runs:
        longer = _chained(derivation, lines)
        if so_far(longer) is Status.REFUTED:
            # Joins that coincide for special values of the parameters can hide a wrong slope.
            longer = _chained(off_the_joins(derivation, lines[0][0]), lines)
        derivation = longer
    return derivation


def _chained(derivation: Derivation, lines: Sequence[Line]) -> Derivation:
    """Each step may assume the conditions of those before it, so that none is listed twice."""
    (start, _), *others = lines
    derivation = derivation.then(start)
    for line, reason in others or [(start, "")]:
        derivation = derivation.eq(line, reason)
        derivation = derivation.require(*derivation.steps[-1].conditions)
    return derivation


def _widths(problem: Problem) -> Iterator[sp.Expr]:
    """Each constant δ of a condition ``|u| ≤ δ``, which is meant to be positive."""
    formula = problem.names.unfold(problem.named)
    for node in parts(formula):
        if isinstance(node, Relational) and not isinstance(node, sp.Eq | sp.Ne):
            for side, width in (node.args, node.args[::-1]):
                constant = not problem.names.varies(width) and free_variables(
                    width
                ) <= free_variables(formula)
                if (
                    isinstance(side, sp.Abs)
                    and problem.names.varies(side)
                    and constant
                    and not width.is_number
                ):
                    yield width
