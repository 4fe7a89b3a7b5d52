"""The lines that lead to a second derivative."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations_with_replacement

import sympy as sp

from derive.methods.differentiation.matrices import MatrixRules
from derive.methods.differentiation.primitives import NoRule
from derive.methods.differentiation.problem import Line, Problem, derivative
from derive.methods.differentiation.trees import is_matrix
from derive.terms.binding import substitute, whole_variable
from derive.terms.calculus import Hessian

# In more variables than this, nobody reads the working for each entry.
MOST_WORKED = 4


def second_derivatives(problem: Problem) -> tuple[Problem, list[list[Line]], sp.Basic]:
    """The problem with any further conditions, the runs of lines, and the Hessian."""
    first = {variable: problem.lines(variable) for variable in problem.wrt}
    runs = list(first.values())
    if any(map(is_matrix, problem.wrt)):
        if len(problem.wrt) > 1 or problem.wrt[0].cols != 1:
            raise ValueError(
                "a Hessian in a matrix needs one column vector: for anything else, "
                "list entries, as in hessian(expr, [W[i, j], W[k, l]])"
            )
        lines = _of_column(problem, runs[0][-1][0])
        return problem, [*runs, lines], lines[-1][0]
    pairs = list(combinations_with_replacement(problem.wrt, 2))
    if problem.general and not problem.several:
        problem, other = _another_entry(problem)
        pairs = [(problem.wrt[0], other)]
    entries = {}
    for a, b in pairs:
        slope, lines = first[a][-1][0], [(sp.S.Zero, "the first derivative is constant in it")]
        if whole_variable(b) in problem.names.free(slope):
            (start, _), *working = problem.of(slope).lines(b)
            lines = [(start, "the first derivative, above"), *working]
        runs.append([(derivative(problem.named, a, b), ""), *lines])
        entries[a, b] = entries[b, a] = runs[-1][-1][0]
    if not problem.several:
        return problem, runs, entries[pairs[0]]
    matrix = sp.ImmutableMatrix([[entries[a, b] for b in problem.wrt] for a in problem.wrt])
    if len(problem.wrt) > MOST_WORKED:
        whole = [(Hessian(problem.named, problem.wrt), ""), (matrix, "differentiate each slope")]
        runs = [*first.values(), whole]
    return problem, runs, matrix


def _another_entry(problem: Problem) -> tuple[Problem, sp.Indexed]:
    """A second general entry, whose indices have the same range as the first's."""
    (first,) = problem.wrt
    others = {index: problem.names.index("lrspq") for index in first.indices}
    ranges = tuple(substitute(fact, others) for fact in problem.requires)
    wider = replace(problem, requires=problem.requires + ranges, known=problem.known + ranges)
    return wider, substitute(first, others)


def _of_column(problem: Problem, slope: sp.MatrixExpr) -> list[Line]:
    (wrt,) = problem.wrt
    rules = MatrixRules(wrt, problem.names, problem.known)
    start = (derivative(problem.named, wrt, wrt), "")
    try:
        jacobian = rules.jacobian(slope)
    except NoRule:
        return [start, (problem.by_entries(wrt, twice=True), "differentiate twice in each entry")]
    return [start, (rules.tidied(jacobian), "the Jacobian of the gradient")]
