"""First derivatives, step by step."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.methods.differentiation import Problem, pose
from derive.methods.differentiation.problem import Line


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
    return checked(problem, runs).conclude(problem.together([lines[-1][0] for lines in runs]))


def checked(problem: Problem, runs: Sequence[Sequence[Line]]) -> Derivation:
    """The derivation that has each of ``runs`` as one chain of equalities."""
    shown = [line for lines in runs for line, _ in lines]
    derivation = Derivation(given=problem.given).define(problem.names.used_by(shown))
    derivation = derivation.require(*problem.requires)
    for (start, _), *lines in runs:
        derivation = derivation.then(start)
        for line, reason in lines or [(start, "")]:
            derivation = derivation.eq(line, reason)
    return derivation
