"""The point at which an objective is least, in closed form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.methods.conditions import assuming
from derive.methods.differentiation import Problem, pose
from derive.methods.differentiation.products import Algebra, times
from derive.methods.differentiation.second import second_derivatives
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import ENTRIES, is_matrix, replaced
from derive.methods.gradient import checked
from derive.methods.linear import can_be_positive, positive, solution
from derive.terms.binding import free_variables, substitute
from derive.terms.optimum import ArgMin
from derive.verdict import Status


def minimizer(
    expr: object,
    wrt: object,
    *,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
) -> Derivation:
    """Set the gradient of ``expr`` to 0, solve, and check that no other point is lower.

    For least squares this gives the normal equations. A quadratic needs a positive definite
    Hessian, which is listed as a condition unless it follows.

    Args:
        expr: The objective: a quadratic in a vector, or any smooth formula in scalars.
        wrt: A symbol, a list of symbols, or a column ``MatrixSymbol``.
        given: Hypotheses. Those on ``wrt`` say which points compete.
        where: Names that ``expr`` uses, as for ``gradient``.

    Returns:
        A derivation whose ``result`` is the point, in the shape of the gradient. It is refuted if
        the stationary points that were found are not the minimum.
    """
    problem = pose(expr, wrt, given, where)
    if any(isinstance(variable, ENTRIES) for variable in problem.wrt):
        raise TypeError("wrt must be symbols or a column MatrixSymbol, not entries of an array")
    problem, runs, curvature = second_derivatives(problem)
    slope = problem.together([lines[-1][0] for lines in runs[: len(problem.wrt)]])
    slope, curvature = (problem.names.unfold(part) for part in (slope, curvature))
    if free_variables(curvature) & set(problem.wrt):
        derivation = checked(problem, runs[: len(problem.wrt)])
        points = list(_roots(problem, slope))
    else:
        derivation = checked(problem, runs)
        if can_be_positive(derivation, curvature):
            derivation = assuming(derivation, positive(curvature))
        points = [_vertex(problem, slope, curvature)]
    if not points:
        raise ValueError(f"no closed form was found for a point at which {slope} is 0")
    stars = [problem.names.like(variable, f"{variable.name}_star") for variable in problem.wrt]
    tried = [_judged(derivation, problem, slope, stars, point) for point in points]
    return min(tried, key=lambda found: list(Status).index(found.status))


def _vertex(problem: Problem, slope: sp.Expr, curvature: sp.Expr) -> sp.Expr:
    """The root of a gradient ``Hw + g(0)``."""
    origin = {v: sp.ZeroMatrix(*v.shape) if is_matrix(v) else sp.S.Zero for v in problem.wrt}
    offset = substitute(slope, origin)
    if is_matrix(problem.wrt[0]):
        target = Algebra(problem.known).collected(times(sp.S.NegativeOne, offset))
    else:
        target = offset.applyfunc(lambda value: tidy(-value)) if problem.several else tidy(-offset)
    return solution(curvature, target, problem.names)


def _roots(problem: Problem, slope: sp.Expr) -> Iterator[sp.Expr]:
    """SymPy's proposals for the real roots of the gradient."""
    if is_matrix(problem.wrt[0]):
        return
    # SymPy solves wrongly across a sum, so it sees each one as a constant.
    constants: dict[sp.Basic, sp.Dummy] = {}

    def hidden(node: sp.Basic) -> sp.Basic | None:
        return constants.setdefault(node, sp.Dummy()) if isinstance(node, sp.Sum) else None

    equations = [replaced(value, hidden) for value in (slope if problem.several else [slope])]
    if any(map(problem.names.varies, constants)):
        return
    try:
        found = sp.solve(equations, problem.wrt, dict=True)
    except NotImplementedError:
        return
    back = {dummy: total for total, dummy in constants.items()}
    for root in found:
        if len(root) == len(problem.wrt) and not any(value.has(sp.I) for value in root.values()):
            yield problem.together([replaced(root[v], back.get) for v in problem.wrt])


def _judged(
    derivation: Derivation, problem: Problem, slope: sp.Expr, stars: list[sp.Expr], point: sp.Expr
) -> Derivation:
    """Add that ``point`` is stationary, and the only minimum or at least one of them."""
    coordinates = list(point.as_explicit()) if problem.several else [point]
    derivation = derivation.define(dict(zip(stars, coordinates, strict=True)))
    flat = substitute(slope, dict(zip(problem.wrt, stars, strict=True)))
    zero = sp.ZeroMatrix(*flat.shape) if is_matrix(flat) else 0
    derivation = derivation.then(flat, "Set the gradient to 0").eq(zero, "put in the solution")
    member = sp.Tuple(*stars) if problem.several else stars[0]
    best = ArgMin(problem.expr, problem.wrt)
    found = derivation.then(best).eq(sp.FiniteSet(member), "no other point is as low")
    if not found:
        found = derivation.then(member).step("in", best, "no other point is lower")
    return found.conclude(point)
