"""The point at which an objective is least, in closed form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal, Statement, members
from derive.derivation import Derivation, by_method, so_far, stating
from derive.methods.conditions import assuming, possible
from derive.methods.differentiation import Problem, pose
from derive.methods.differentiation.joins import value_at
from derive.methods.differentiation.products import Algebra
from derive.methods.differentiation.second import second_derivatives
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import ENTRIES, cases, is_matrix, rewritten, summed
from derive.methods.gradient import checked
from derive.methods.linear import bend, left_factor, positive, scaled, solution
from derive.methods.pieces import Layout, layouts
from derive.render.formula import text
from derive.search.candidates import candidates, roots_of, switches
from derive.terms.binding import free_variables, peeled, substitute
from derive.terms.calculus import KINKS
from derive.terms.claim import term
from derive.terms.logic import comparison
from derive.terms.optimum import ArgMin, Landscape
from derive.verdict import Status

_MOST_JUDGED = 6
# A point, and the steps that lead to it.
Proposal = tuple[Derivation, sp.Expr]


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
        expr: The objective: a quadratic in a vector or a matrix, or any formula in scalars.
        wrt: A symbol, a list of symbols, or a ``MatrixSymbol``.
        given: Hypotheses. Those on ``wrt`` say which points compete.
        where: Names that ``expr`` uses, as for ``gradient``.

    Returns:
        A derivation whose ``result`` is the point, in the shape of the gradient.

    Raises:
        ValueError: If no point is found, or each that is found is shown not to be the minimum.
    """
    problem = pose(expr, wrt, given, where)
    if any(isinstance(v, ENTRIES) or (is_matrix(v) and problem.several) for v in problem.wrt):
        raise TypeError("wrt must be a symbol, a list of symbols, or one whole MatrixSymbol")
    stars = [problem.names.like(variable, f"{variable.name}_star") for variable in problem.wrt]
    tried = []
    for start, point in (_in_matrix if is_matrix(problem.wrt[0]) else _in_scalars)(problem, stars):
        tried.append(_judged(start, problem, stars, point))
        if tried[-1]:
            break
    best = min(tried, key=lambda found: list(Status).index(found.status), default=None)
    if best is None or best.status is Status.REFUTED:
        points = ", ".join(text(found.result) for found in tried)
        raise ValueError(
            f"found no minimum of {text(problem.expr)} in closed form: "
            + (f"it is not at {points}" if tried else "no flat point or edge was found")
            + ". There may be none, or it may depend on other symbols: bound them in given"
        )
    return best


def _in_matrix(problem: Problem, stars: list[sp.Expr]) -> Iterator[Proposal]:
    """The root of a gradient ``AW + C``, or else of ``WA + C``."""
    (unknown,), algebra = problem.wrt, Algebra(problem.known)
    runs = second_derivatives(problem)[1] if unknown.cols == 1 else [problem.lines(unknown)]
    slope = problem.names.unfold(runs[0][-1][0])
    offset = substitute(slope, {unknown: sp.ZeroMatrix(*unknown.shape)})
    for turned in (algebra.collected, algebra.transposed):
        curvature = runs[1][-1][0] if runs[1:] else left_factor(turned(slope), turned(unknown))
        if curvature is not None and not problem.names.varies(curvature):
            curvature = algebra.collected(problem.names.unfold(curvature))
            start, point = _vertex(checked(problem, runs), problem, curvature, turned(offset))
            point = algebra.collected(turned(point))
            yield _flat(start, problem, slope, stars, point), point
            return


def _in_scalars(problem: Problem, stars: list[sp.Expr]) -> Iterator[Proposal]:
    """The stationary points, then the kinks and edges, and then a choice between them by cases."""
    formula, names = _separated(problem), problem.names
    facts = [names.unfold(fact) for fact in problem.given]
    for v in problem.wrt:
        if side := ">" if v.is_nonnegative else "<" if v.is_nonpositive else "":
            facts.append(comparison(v, side if v.is_nonzero else f"{side}="))
    plain = by_method(Derivation(given=problem.given)).define(names.used_by([problem.expr]))
    found, constraints = [], list(filter(names.varies, facts))
    if not switches(formula, *problem.wrt):
        _, runs, curvature = second_derivatives(problem)
        first = runs[: len(problem.wrt)]
        slope = names.unfold(problem.together([lines[-1][0] for lines in first]))
        if names.varies(curvature):
            start, found = checked(problem, first), _points(problem, formula, [])
        elif any(entry != 0 for entry in (curvature if problem.several else [curvature])):
            offset = substitute(slope, dict.fromkeys(problem.wrt, sp.S.Zero))
            start, point = _vertex(checked(problem, runs), problem, names.unfold(curvature), offset)
            plain, found = plain.require(*start.requires), [point]
        for point in found:
            # An open domain has no edge to fall back on, so the point is needed to lie in it.
            strict = [f for f in (*constraints, *start.requires) if isinstance(f, sp.Gt | sp.Lt)]
            inside = sp.And(*_facts_at(problem, list(filter(names.varies, strict)), point))
            if possible(start, inside):
                within = assuming(start, *sp.And.make_args(inside))
                yield _flat(within, problem, slope, stars, point), point
    edges = [point for point in _points(problem, formula, constraints) if point not in found]
    yield from ((plain, point) for point in edges)
    if not problem.several and edges and free_variables(formula) != {*problem.wrt}:
        for layout in islice(layouts(formula, problem.wrt[0], facts), 1):
            if (point := _by_cases(layout)) is not None:
                yield assuming(plain, *layout.needs()), point


def _by_cases(layout: Layout) -> sp.Expr | None:
    """A convex function is least where, from left to right, it first stops falling."""
    branches = []
    for (low, high), piece in layout.pieces.items():
        slope = piece.diff(layout.x)
        reached = (e for e in (low, high) if not e.is_infinite and layout.formula(e) is not None)
        rising = {end: positive(tidy(value_at(slope, layout.x, end))) for end in reached}
        branches += [(low, rising[low])] if low in rising else []
        branches += [(tidy(r), rising.get(high, sp.true)) for r in roots_of(slope, layout.x)[:1]]
    if branches and high in rising:
        branches.append((high, sp.true))
    return cases(*branches) if branches and branches[-1][1] == sp.true else None


def _separated(problem: Problem) -> sp.Expr:
    """The formula with the variables taken out of its sums, as far as multiplying out allows."""

    def rule(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, sp.Sum) or not problem.names.varies(node):
            return node
        body, limit = peeled(node)
        for opened in (body,) if body.has(sp.Sum, *KINKS) else (body, sp.expand(body)):
            terms = [summed(term, limit) for term in sp.Add.make_args(opened)]
            if not any(map(problem.names.varies, sp.Add(*terms).atoms(sp.Sum))):
                return sp.Add(*terms)
        return node

    return rewritten(problem.names.unfold(problem.named), rule)


def _points(problem: Problem, formula: sp.Expr, facts: list[Boolean]) -> list[sp.Expr]:
    """The candidates that meet ``facts``; those with a known value come first, the lowest first."""

    def height(point: tuple[sp.Expr, ...]) -> sp.Expr:
        value = substitute(formula, dict(zip(problem.wrt, point, strict=True)))
        return value if value.is_comparable else sp.oo

    found = sorted(candidates(formula, problem.wrt, facts), key=height)
    points = (problem.together([tidy(value) for value in point]) for point in found)
    return [p for p in points if sp.false not in _facts_at(problem, facts, p)][:_MOST_JUDGED]


def _coordinates(problem: Problem, point: sp.Expr) -> list[sp.Expr]:
    return list(point.as_explicit()) if problem.several else [point]


def _facts_at(problem: Problem, facts: list[Boolean], point: sp.Expr) -> tuple[Boolean, ...]:
    return Landscape(sp.S.Zero, problem.wrt, tuple(facts)).at(_coordinates(problem, point)).facts


def _vertex(start: Derivation, problem: Problem, curvature: sp.Expr, offset: sp.Expr) -> Proposal:
    """The root of a gradient ``Hw + offset``, where ``H`` is positive if it can be."""
    point = solution(curvature, scaled(sp.S.NegativeOne, offset), problem.names)
    return assuming(start, positive(curvature)) if bend(start, curvature) > 0 else start, point


def _named(
    derivation: Derivation, problem: Problem, stars: list[sp.Expr], point: sp.Expr
) -> Derivation:
    return derivation.define(dict(zip(stars, _coordinates(problem, point), strict=True)))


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
    # A condition on the variables, such as being off a kink, would keep points from competing.
    fixed = tuple(fact for fact in derivation.requires if not problem.names.varies(fact))
    derivation = _named(replace(derivation, requires=fixed), problem, stars, point)
    member = sp.Tuple(*stars) if problem.several else stars[0]
    best = ArgMin(problem.expr, problem.wrt)
    # The prover shows a minimum to be the only one by the Hessian, which a matrix does not have.
    found = None
    if not is_matrix(member) or member.cols == 1:
        found = derivation.then(best).eq(sp.FiniteSet(member), "no other point is as low")
    if found is None or not (only := bool(so_far(found))):
        found, only = derivation.then(member).step("in", best, "no other point is lower"), False
    statement = _Least(derivation.unfold(best), problem.several, only)
    return stating(found, statement, problem.plain(point))


@dataclass(frozen=True)
class _Least(Statement):
    """The result is a point of ``best``, or its ``only`` point; a column if ``several``."""

    best: ArgMin
    several: bool
    only: bool

    def about(self, result: Any) -> Goal:
        count = len(self.best.variables)
        point = sp.Tuple(*members(result, count)) if self.several else term(result, "the result")
        if not free_variables(point).isdisjoint(self.best.variables):
            raise TypeError("the point cannot depend on the variables")
        if self.only:
            return Goal(self.best, "==", sp.FiniteSet(point))
        return Goal(point, "in", self.best)
