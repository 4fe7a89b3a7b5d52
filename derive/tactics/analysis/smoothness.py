"""Where a formula is smooth."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import combinations

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.budget import GaveUp
from derive.tactics.analysis.moves import outermost
from derive.terms.binding import (
    DERIVATIVES,
    MatrixSubs,
    apply,
    differentiated,
    free_variables,
    substitute,
)
from derive.terms.logic import ForAll, bounds
from derive.translation.table import DEFINITIONS, FUNCTIONS, TOTAL

_SMOOTH_IN_EVERY_ARGUMENT = (
    *(sp.Add, sp.Mul, sp.Tuple, AppliedUndef, MatrixSubs, sp.ImmutableDenseMatrix),
    *(sp.Transpose, sp.Trace, sp.Determinant, sp.HadamardProduct, sp.DiagMatrix),
)


def regularity(expr: sp.Basic, variables: Set[sp.Basic]) -> list[Boolean]:
    """Facts such that, around any point where they hold, ``expr`` is smooth in ``variables``."""
    return list(dict.fromkeys(_facts(expr, variables, set())))


def regular_at(expr: sp.Basic, point: Mapping[sp.Basic, sp.Basic]) -> list[Boolean]:
    """Facts under which ``expr`` is smooth around ``point``."""
    facts = [substitute(fact, point) for fact in regularity(expr, {*point})]
    return [sp.false] if sp.Tuple(*facts).has(sp.zoo, sp.nan, sp.I) else facts


def for_all(xs: Sequence[sp.Symbol], facts: Iterable[Boolean], guard: Boolean) -> Iterator[Boolean]:
    return (ForAll(xs, fact, guard) if free_variables(fact) & {*xs} else fact for fact in facts)


def any_entry(shape: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[Boolean]]:
    """New indices into a matrix of this shape, and the facts that keep them inside it."""
    indices = [sp.S.Zero if n == 1 else sp.Dummy("i", integer=True) for n in shape]
    inside = (bounds(i, 0, n - 1) for i, n in zip(indices, shape, strict=True) if i != 0)
    return indices, [fact for pair in inside for fact in pair]


def entry(matrix: sp.Expr, indices: Sequence[sp.Expr]) -> sp.Expr:
    return sp.Expr.__new__(MatrixElement, matrix, *indices) if matrix.is_Matrix else matrix


def _facts(expr: sp.Basic, moving: Set[sp.Basic], seen: set[sp.Basic]) -> Iterator[Boolean]:
    def fixed(*parts: sp.Basic) -> bool:
        return all(moving.isdisjoint(free_variables(part)) for part in parts)

    if expr in moving or expr in seen or fixed(expr):
        return
    seen.add(expr)
    kind, parts = type(expr), expr.args
    if kind in TOTAL:
        pass
    elif kind in DEFINITIONS:
        parts = (DEFINITIONS[kind](*parts),)
    elif kind in FUNCTIONS and fixed(*parts[:-1]):
        low, high = FUNCTIONS[kind].domain
        yield from [sp.Gt(parts[-1], low, evaluate=False)] if low.is_finite else []
        yield from [sp.Lt(parts[-1], high, evaluate=False)] if high.is_finite else []
    elif kind is sp.Inverse:
        yield sp.Q.invertible(parts[0])
    elif kind in (sp.Pow, sp.MatPow, sp.HadamardPower) and parts[1].is_Integer and parts[1].p >= 0:
        pass
    elif kind is sp.Pow and fixed(expr.exp) and expr.exp.is_integer:
        yield _differ(expr.base, 0) | (sp.false if expr.exp.is_Integer else expr.exp >= 0)
    elif kind is sp.Pow:
        yield sp.Gt(expr.base, 0, evaluate=False)
    elif kind in (sp.Abs, sp.sign, sp.Heaviside):
        yield _differ(parts[0], 0)
    elif kind in (sp.Max, sp.Min):
        yield from (_differ(a, b) for a, b in combinations(parts, 2) if not fixed(a, b))
    elif kind is sp.Piecewise:
        for index, (value, condition) in enumerate(parts):
            chosen = sp.And(condition, *(~earlier for _, earlier in parts[:index]))
            yield from (~chosen | fact for fact in regularity(value, moving))
        tests = [test for _, condition in parts for test in _tests(condition) if not fixed(test)]
        yield from (_differ(*test.args) for test in tests)
        # A test keeps its truth nearby if its sides are merely continuous.
        sides = (side for test in tests for side in test.args)
        parts = tuple(side.args[0] if isinstance(side, sp.Abs) else side for side in sides)
    elif kind in (MatrixElement, sp.Indexed) and fixed(*parts[1:]):
        parts = parts[:1]
    elif isinstance(expr, DERIVATIVES):
        yield from regularity(expr.expr, moving | {*differentiated(expr)})
        parts = () if kind is not sp.Derivative else tuple(n for _, n in expr.variable_count)
        if not fixed(*parts):
            raise GaveUp("the order of a derivative varies")
    elif isinstance(expr, sp.Subs):
        point = dict(zip(expr.variables, expr.point, strict=True))
        yield from (substitute(f, point) for f in regularity(expr.expr, moving | {*point}))
        parts = expr.point
    elif kind is ElementwiseApplyFunction:
        indices, inside = any_entry(expr.shape)
        facts = regularity(apply(expr.function, [entry(expr.expr, indices)]), moving)
        yield from for_all([i for i in indices if i != 0], facts, sp.And(*inside))
        parts = (expr.expr,)
    elif kind in (sp.Sum, sp.Product, sp.Integral):
        _, body, x, low, high = outermost(expr)
        parts, guard = (low, high), (low <= x) & (x <= high)
        if sp.Tuple(low, high).has(sp.oo, -sp.oo) or not (kind is sp.Integral or fixed(low, high)):
            raise GaveUp(f"{expr} is not known to be smooth")
        if kind is sp.Integral:
            moving, guard = moving | {x}, guard | (high <= x) & (x <= low)
        yield from for_all([x], regularity(body, moving), guard)
    elif not isinstance(expr, _SMOOTH_IN_EVERY_ARGUMENT):
        raise GaveUp(f"{expr} is not known to be smooth")
    for part in parts:
        yield from _facts(part, moving, seen)


def _differ(a: sp.Expr, b: sp.Expr | int) -> Boolean:
    return sp.Ne(a, b, evaluate=False)


def _tests(condition: Boolean) -> list[Boolean]:
    if isinstance(condition, sp.And | sp.Or | sp.Not):
        return [test for part in condition.args for test in _tests(part)]
    if isinstance(condition, Relational) or condition in (sp.true, sp.false):
        return [condition]
    raise GaveUp(f"the condition {condition} is not a comparison")
