"""The meaning of derivatives, by evaluating the tree on power series."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import factorial

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.tensor.array.array_derivatives import ArrayDerivative

from derive.evaluator.arrays import Position
from derive.evaluator.matrices import Matrix, as_matrix
from derive.evaluator.scalars import (
    ONE,
    ZERO,
    Scalar,
    Undecided,
    Undefined,
    Unsupported,
    sign,
    signs,
)
from derive.evaluator.scope import Scope, Value, remembered, rule
from derive.evaluator.series import Infinitesimal, Truncated
from derive.terms.binding import MatrixSubs, Subs, free_variables
from derive.terms.calculus import Gradient, Hessian

Body = Callable[[Scope], Value]
MAX_ORDER = 64
# Further terms for a series whose first ones cancel.
SPARE_TERMS = (0, 3, 10)
_NO_LAYOUT = "the derivative of a matrix in a matrix has no agreed layout"


@dataclass(frozen=True)
class Coordinate:
    """One real number of a point: a scalar variable, or an entry of an array or a matrix."""

    variable: sp.Basic
    position: Position | None = None

    def read(self, scope: Scope) -> Scalar:
        value = scope.value(self.variable)
        if self.position is not None and callable(value):
            raise Undecided("an array that is given by a formula has no entries to vary")
        return value if self.position is None else value[self.position]

    def moved(self, scope: Scope, value: Scalar, cost: float = 1) -> Scope:
        if self.position is not None:
            value = scope.value(self.variable).replaced(self.position, value)
        inner = scope.binding({self.variable: value}, cost)
        if isinstance(self.variable, AppliedUndef):
            inner.held |= free_variables(self.variable)
        return inner


@dataclass(frozen=True)
class Among(Coordinate):
    """A coordinate whose ``fellows`` are series too, so that a kink in any of them is noticed."""

    fellows: tuple[sp.Basic, ...] = ()

    def moved(self, scope: Scope, value: Scalar, cost: float = 1) -> Scope:
        still = value * ZERO
        for fellow in self.fellows:
            if isinstance(fellow, sp.MatrixSymbol):
                scope = scope.binding({fellow: scope.value(fellow).map(lambda x: still + x)})
            else:
                scope = coordinate(fellow, scope).moved(scope, still + scope.scalar(fellow))
        return super().moved(scope, value, cost)


def series_cost(terms: int) -> float:
    """The work of an operation on a series, relative to one on its coefficients."""
    return 2 + terms**2 * (1 + terms / 8) / 3


def coordinate(node: sp.Basic, scope: Scope) -> Coordinate:
    """The coordinate that a symbol or an entry names."""
    if isinstance(node, sp.Indexed | MatrixElement) and node.args[0].is_symbol:
        return Coordinate(node.args[0], tuple(map(scope.integer, node.args[1:])))
    if isinstance(node, sp.Symbol | AppliedUndef):
        return Coordinate(node)
    raise Unsupported(f"the evaluator cannot vary {node}")


def derivative(
    body: Body, along: Coordinate, order: int, scope: Scope, joins: bool = True
) -> Value:
    """A two-sided derivative. At a kink, it exists if the sides agree and ``joins`` is set."""
    if order < 0:
        raise Undefined("it takes a derivative of negative order")
    if order == 0:
        return body(scope)
    if order > MAX_ORDER:
        raise Undecided(f"it takes a derivative of order over {MAX_ORDER}")
    for spare in SPARE_TERMS[:-1]:
        with suppress(Truncated):
            return _two_sided(body, along, order, order + 1 + spare, scope, joins)
    return _two_sided(body, along, order, order + 1 + SPARE_TERMS[-1], scope, joins)


def _two_sided(
    body: Body, along: Coordinate, order: int, terms: int, scope: Scope, joins: bool
) -> Value:
    point, step = along.read(scope), Infinitesimal()

    def side(direction: Scalar) -> tuple[Value, list[list[Scalar]]]:
        value = body(along.moved(scope, step.near(point, terms, direction), series_cost(terms)))
        return value, [step.taylor(x, order + 1) for x in as_matrix(value).entries]

    try:
        value, right = side(ONE)
    except Undecided:
        if step.singular:
            # Either of these may show that the derivative is certainly undefined.
            body(scope)
            side(-ONE)
        raise
    if step.singular:
        gaps = []
        for centre, after, before in zip(
            as_matrix(body(scope)).entries, right, side(-ONE)[1], strict=True
        ):
            gaps += [centre - after[0]]
            gaps += [after[k] - (-1) ** k * before[k] for k in range(order + 1)]
        if any(signs(gap) in ((1, 1), (-1, -1)) for gap in gaps) or any(map(sign, gaps)):
            raise Undefined("it differentiates at a kink")
        if not joins:
            raise Undecided("partial derivatives at a kink do not show that there is a gradient")
    slopes = iter([coefficients[order] * factorial(order) for coefficients in right])
    return value.map(lambda _: next(slopes)) if isinstance(value, Matrix) else next(slopes)


def _coordinates(wrt: sp.Basic, scope: Scope) -> Matrix:
    if isinstance(wrt, sp.MatrixSymbol):
        return Matrix.build(scope.value(wrt).shape, lambda i, j: Coordinate(wrt, (i, j)))
    rows = wrt.tolist() if isinstance(wrt, sp.MatrixBase) else [[node] for node in wrt]
    return Matrix(rows).map(lambda node: coordinate(node, scope))


def _check_layout(expr: sp.Expr, wrt: sp.Basic, scope: Scope) -> None:
    """A Jacobian that has one row at this size is still no gradient."""
    if expr.is_Matrix and expr.shape != (1, 1) and _coordinates(wrt, scope).shape != (1, 1):
        raise Unsupported(_NO_LAYOUT)


def _scalar(value: Value) -> Scalar:
    if as_matrix(value).shape != (1, 1):
        raise Unsupported(_NO_LAYOUT)
    return as_matrix(value)[0, 0]


def _gradient(body: Body, wrt: sp.Basic, scope: Scope) -> Matrix:
    grid = _coordinates(wrt, scope)
    alone = grid.shape == (1, 1)
    return grid.map(lambda along: _scalar(derivative(body, along, 1, scope, alone)))


def _hessian(body: Body, wrt: sp.Basic, scope: Scope) -> Matrix:
    grid = _coordinates(wrt, scope).rows
    if len(grid[0]) != 1:
        raise Unsupported("a second derivative in a matrix has no agreed layout")
    alone = len(grid) == 1
    found: dict[tuple[int, int], Scalar] = {}

    def entry(i: int, j: int) -> Scalar:
        # Away from kinks the function is analytic, so its Hessian is symmetric.
        if j < i:
            return found[j, i]
        (first,), (second,) = grid[i], grid[j]
        if first == second:
            value = derivative(body, first, 2, scope, alone)
        else:
            value = derivative(
                lambda s: derivative(body, first, 1, s, False), second, 1, scope, False
            )
        return found.setdefault((i, j), _scalar(value))

    return Matrix.build((len(grid), len(grid)), entry)


@rule(Gradient, Hessian)
@remembered
def _matrix_derivative(node: Gradient | Hessian, scope: Scope) -> Matrix:
    _check_layout(node.expr, node.wrt, scope)
    take = _gradient if isinstance(node, Gradient) else _hessian
    return take(partial(_value, node.expr), node.wrt, scope)


class Entry(sp.Expr):
    """Entry ``(i, j)`` of a ``Gradient`` or a ``Hessian``, at a point off every kink."""

    is_commutative = True


@rule(Entry)
def _one_entry(node: Entry, scope: Scope) -> Scalar:
    matrix, i, j = node.args[0], *map(int, node.args[1:])
    _check_layout(matrix.expr, matrix.wrt, scope)
    grid = _coordinates(matrix.wrt, scope)
    fellows = (matrix.wrt,) if matrix.wrt.is_Matrix else tuple(matrix.wrt)

    def along(place: Coordinate, body: Body) -> Body:
        among = Among(place.variable, place.position, fellows)
        return lambda inner: derivative(body, among, 1, inner, joins=False)

    places = [grid[i, j]] if isinstance(matrix, Gradient) else [grid[i, 0], grid[j, 0]]
    body: Body = partial(_value, matrix.expr)
    for place in places:
        body = along(place, body)
    return _scalar(body(scope))


def _value(node: sp.Basic, scope: Scope) -> Value:
    return scope.value(node)


@rule(sp.Derivative, ArrayDerivative)
@remembered
def _derivative(node: sp.Derivative, scope: Scope) -> Value:
    return _in_turn(node.args[0], node.args[1:], scope)


def _in_turn(expr: sp.Expr, steps: Sequence[sp.Tuple], scope: Scope) -> Value:
    """Differentiate in each of ``steps``, the first one first."""
    if not steps:
        return scope.value(expr)
    variable, count = steps[-1]
    order = scope.integer(count)

    def body(inner: Scope) -> Value:
        return _in_turn(expr, steps[:-1], inner)

    if not variable.is_Matrix:
        return derivative(body, coordinate(variable, scope), order, scope)
    if order not in (1, 2) or not isinstance(variable, sp.MatrixSymbol | sp.MatrixBase):
        raise Unsupported(f"the evaluator has no rule for this derivative in {variable}")
    _check_layout(expr, variable, scope)
    return (_gradient if order == 1 else _hessian)(body, variable, scope)


@rule(sp.Subs, Subs)
@remembered
def _substitution(node: sp.Subs, scope: Scope) -> Value:
    body, variables, point = node.args
    inner = scope
    for variable, place in zip(variables, point, strict=True):
        if isinstance(variable, sp.MatrixSymbol):
            value = scope.matrix(place)
            if value.shape != tuple(map(scope.integer, variable.shape)):
                raise Undecided(f"the value of {variable} has another shape than {variable}")
            inner = inner.binding({variable: value})
        elif isinstance(variable, sp.IndexedBase):
            inner = inner.binding({variable: scope.value(place)})
        else:
            inner = coordinate(variable, scope).moved(inner, scope.scalar(place))
    return inner.value(body)


@rule(MatrixSubs)
def _matrix_substitution(node: MatrixSubs, scope: Scope) -> Value:
    return scope.value(node.args[0])
