"""The point at which an objective is least, in closed form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.methods.conditions import assuming
from derive.methods.differentiation import Problem, differentiate, pose
from derive.methods.differentiation.products import Algebra, times
from derive.methods.differentiation.second import second_derivatives
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import ENTRIES, cases, is_matrix
from derive.methods.estimation.signs import bounds
from derive.methods.gradient import checked
from derive.methods.linear import can_be_positive, positive, solution
from derive.render.formula import text
from derive.search.candidates import candidates, switches
from derive.terms.binding import free_variables, substitute
from derive.terms.optimum import ArgMin, Landscape
from derive.verdict import Status

_MOST_JUDGED = 6


def minimizer(
    expr: object,
    wrt: object,
    *,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
) -> Derivation:
    """Find the point at which ``expr`` is least, and check that no other point is lower.

    For least squares this gives the normal equations. A quadratic needs a positive definite
    Hessian, which is listed as a condition unless it follows. In scalars, the kinks and the edges
    of the constraints are tried too.

    Args:
        expr: The objective: a quadratic in a vector, or any formula in scalars.
        wrt: A symbol, a list of symbols, or a column ``MatrixSymbol``.
        given: Hypotheses. Those on ``wrt`` say which points compete.
        where: Names that ``expr`` uses, as for ``gradient``.

    Returns:
        A derivation whose ``result`` is the point, in the shape of the gradient.

    Raises:
        ValueError: If no point is found, or each that is found is shown not to be the minimum.
    """
    problem = pose(expr, wrt, given, where)
    if any(isinstance(variable, ENTRIES) for variable in problem.wrt):
        raise TypeError("wrt must be symbols or a column MatrixSymbol, not entries of an array")
    stars = [problem.names.like(variable, f"{variable.name}_star") for variable in problem.wrt]
    tried = []
    for start, point in _proposals(problem, stars):
        tried.append(_judged(start, problem, stars, point))
        if tried[-1]:
            break
    best = min(tried, key=lambda found: list(Status).index(found.status), default=None)
    if best is None or best.status is Status.REFUTED:
        points = ", ".join(text(found.result) for found in tried)
        raise ValueError(
            f"found no minimum of {text(problem.expr)} in closed form: "
            + (f"a lower point beats {points}" if tried else "no flat point or edge was found")
            + ". There may be none, or it may depend on other symbols: bound them in given"
        )
    return best


def _proposals(problem: Problem, stars: list[sp.Expr]) -> Iterator[tuple[Derivation, sp.Expr]]:
    """Points, each with the steps that lead to it."""
    formula, names = problem.names.unfold(problem.named), problem.names
    facts = [names.unfold(fact) for fact in problem.given if names.varies(fact)]
    facts += [sp.Ge(v, 0, evaluate=False) for v in problem.wrt if v.is_nonnegative]
    facts += [sp.Le(v, 0, evaluate=False) for v in problem.wrt if v.is_nonpositive]
    plain = Derivation(given=problem.given).define(names.used_by([problem.expr]))
    vector, found = is_matrix(problem.wrt[0]), []
    if vector or not switches(formula, *problem.wrt):
        _, runs, curvature = second_derivatives(problem)
        first = runs[: len(problem.wrt)]
        slope = names.unfold(problem.together([lines[-1][0] for lines in first]))
        curvature = names.unfold(curvature)
        linear = all(entry == 0 for entry in (curvature if problem.several else [curvature]))
        if free_variables(curvature) & set(problem.wrt):
            start, found = checked(problem, first), [] if vector else _points(problem, formula, [])
        elif not linear:
            start = checked(problem, runs)
            if can_be_positive(start, curvature):
                start = assuming(start, positive(curvature))
            found = [_vertex(problem, slope, curvature)]
            plain = plain.require(*start.requires)
        for point in found:
            yield _flat(start, problem, slope, stars, point), point
    if not vector:
        edges = [point for point in _points(problem, formula, facts) if point not in found]
        yield from ((plain, point) for point in edges)
        if len(found) == 1 and not problem.several and free_variables(sp.Tuple(*found, *edges)):
            lows, highs = bounds(problem.wrt[0], facts)
            ends = [*((e, found[0] < e) for e in lows), *((e, found[0] > e) for e in highs)]
            if ends:
                yield plain, cases(*ends, (found[0], sp.true))


def _points(problem: Problem, formula: sp.Expr, facts: list[Boolean]) -> list[sp.Expr]:
    """The candidates that meet ``facts``; those with a known value come first, the lowest first."""

    def height(point: tuple[sp.Expr, ...]) -> sp.Expr:
        value = substitute(formula, dict(zip(problem.wrt, point, strict=True)))
        return value if value.is_comparable else sp.oo

    def allowed(point: tuple[sp.Expr, ...]) -> bool:
        return sp.false not in Landscape(formula, problem.wrt, tuple(facts)).at(point).facts

    found = filter(allowed, candidates(formula, problem.wrt, facts, differentiate))
    return [problem.together(point) for point in sorted(found, key=height)[:_MOST_JUDGED]]


def _vertex(problem: Problem, slope: sp.Expr, curvature: sp.Expr) -> sp.Expr:
    """The root of a gradient ``Hw + g(0)``."""
    origin = {v: sp.ZeroMatrix(*v.shape) if is_matrix(v) else sp.S.Zero for v in problem.wrt}
    offset = substitute(slope, origin)
    if is_matrix(problem.wrt[0]):
        target = Algebra(problem.known).collected(times(sp.S.NegativeOne, offset))
    else:
        target = offset.applyfunc(lambda value: tidy(-value)) if problem.several else tidy(-offset)
    return solution(curvature, target, problem.names)


def _named(
    derivation: Derivation, problem: Problem, stars: list[sp.Expr], point: sp.Expr
) -> Derivation:
    coordinates = list(point.as_explicit()) if problem.several else [point]
    return derivation.define(dict(zip(stars, coordinates, strict=True)))


def _flat(
    derivation: Derivation, problem: Problem, slope: sp.Expr, stars: list[sp.Expr], point: sp.Expr
) -> Derivation:
    """Add that ``point`` is stationary."""
    flat = substitute(slope, dict(zip(problem.wrt, stars, strict=True)))
    zero = sp.ZeroMatrix(*flat.shape) if is_matrix(flat) else 0
    line = _named(derivation, problem, stars, point).then(flat, "Set the gradient to 0")
    return line.eq(zero, "put in the solution")


def _judged(
    derivation: Derivation, problem: Problem, stars: list[sp.Expr], point: sp.Expr
) -> Derivation:
    """Add that ``point`` is the only minimum, or at least one of them."""
    derivation = _named(derivation, problem, stars, point)
    member = sp.Tuple(*stars) if problem.several else stars[0]
    best = ArgMin(problem.expr, problem.wrt)
    found = derivation.then(best).eq(sp.FiniteSet(member), "no other point is as low")
    if not found:
        found = derivation.then(member).step("in", best, "no other point is lower")
    return found.conclude(point)
