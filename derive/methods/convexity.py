"""Whether a formula is convex: a proof that a student can follow, or a chord under the graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.methods.differentiation import Problem, pose
from derive.methods.differentiation.rules import NoRule
from derive.methods.differentiation.second import second_derivatives
from derive.methods.differentiation.trees import KINKS, is_matrix, split
from derive.methods.expansion import dot
from derive.methods.gradient import checked
from derive.terms.optimum import Convex
from derive.verdict import Status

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
    start = Derivation(given=problem.given).define(problem.names.used_by([problem.expr]))
    verdict = start.then(problem.expr).step("is", claim)
    if verdict:
        for reasons in (_by_curvature(problem), _by_parts(problem, claim, start)):
            for shown in reasons:
                if shown and set(shown.conditions) <= {*verdict.conditions, *shown.requires}:
                    return shown.include(verdict).conclude(sp.true)
    return verdict.conclude(_ANSWERS.get(verdict.status))


def _by_curvature(problem: Problem) -> Iterator[Derivation]:
    """The second derivative, and that it is not negative in any direction."""
    if problem.general or problem.names.unfold(problem.named).has(*KINKS):
        return
    if any(is_matrix(v) and (v.cols != 1 or problem.several) for v in problem.wrt):
        return
    try:
        problem, runs, curvature = second_derivatives(problem)
    except NoRule:
        return
    derivation = checked(problem, runs)
    if not is_matrix(curvature):
        yield derivation.ge(0, "the slope never falls")
        return
    if isinstance(curvature, sp.MatrixBase):
        direction = sp.Matrix(
            [sp.Symbol(problem.names.unused("uvst"), real=True) for _ in problem.wrt]
        )
        bend = (direction.T * curvature * direction)[0, 0]
    else:
        direction = sp.MatrixSymbol(problem.names.unused("vud"), curvature.rows, 1)
        bend = dot(direction, curvature * direction)
    yield derivation.then(bend).ge(0, "the curvature along any direction")


def _by_parts(problem: Problem, claim: Convex, start: Derivation) -> Iterator[Derivation]:
    """That each term of a sum, or each argument of a maximum, is convex."""
    core = split(problem.expr, problem.names.varies)[0] if not is_matrix(problem.expr) else None
    if isinstance(core, sp.Add | sp.Max):
        note = "a term of the sum" if core.is_Add else "one of the functions under the maximum"
        for part in filter(problem.names.varies, core.args):
            start = start.then(part).step("is", claim, note)
        yield start
