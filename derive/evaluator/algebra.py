"""The meaning of numbers, variables, arithmetic, functions, branches and finite sums."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any

import sympy as sp
from flint import arb, fmpq
from sympy.core.function import AppliedUndef
from sympy.core.numbers import Exp1, ImaginaryUnit, Infinity, NaN, NegativeInfinity, Pi

from derive.evaluator.arrays import Array
from derive.evaluator.functions import named
from derive.evaluator.germs import Germ
from derive.evaluator.infinite_sums import infinite_product, infinite_sum
from derive.evaluator.matrices import Matrix, as_matrix, product_work
from derive.evaluator.scalars import (
    ONE,
    ZERO,
    Infinite,
    Scalar,
    TooClose,
    Undecided,
    Undefined,
    Unsupported,
    bounded,
    hull,
    is_zero,
    sign,
)
from derive.evaluator.scope import Scope, Value, remembered, rule
from derive.evaluator.table import TABLE
from derive.terms.binding import over_symbols

# One object for each index lets a remembered node recognise it.
index = lru_cache(maxsize=4096)(fmpq)


@rule(sp.Rational)
def _rational(node: sp.Rational, scope: Scope) -> Scalar:
    return index(node.p) if node.q == 1 else fmpq(node.p, node.q)


@rule(Pi, Exp1, type(sp.EulerGamma), type(sp.Catalan), type(sp.GoldenRatio))
def _constant(node: sp.Expr, scope: Scope) -> Scalar:
    balls = {
        sp.pi: arb.pi,
        sp.E: arb.const_e,
        sp.EulerGamma: arb.const_euler,
        sp.Catalan: arb.const_catalan,
        sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
    }
    return named(node, balls[node]())


@rule(Infinity, NegativeInfinity)
def _infinity(node: sp.Expr, scope: Scope) -> Scalar:
    raise Infinite(1 if node is sp.oo else -1, node)


@rule(NaN, type(sp.zoo))
def _not_a_number(node: sp.Expr, scope: Scope) -> Scalar:
    raise Undefined(f"it holds {node}, which is not a real number")


@rule(ImaginaryUnit)
def _imaginary(node: sp.Expr, scope: Scope) -> Scalar:
    raise Unsupported("the evaluator works with real numbers only")


@rule(sp.Symbol, sp.MatrixSymbol, sp.IndexedBase)
def _variable(node: sp.Basic, scope: Scope) -> Value:
    try:
        return scope.values[node]
    except KeyError:
        raise Unsupported(f"the point gives no value for {node}") from None


@rule(sp.Indexed)
def _entry(node: sp.Indexed, scope: Scope) -> Scalar:
    base, *indices = node.args
    array = scope.value(base)
    if callable(array):
        return array(scope, *map(scope.scalar, indices))
    try:
        position = tuple(map(scope.integer, indices))
    except Undecided:
        if len(indices) == 1 and _is_past_the_entries(scope.scalar(indices[0]), array):
            return array.rest
        raise
    return array[position]


def _is_past_the_entries(place: Scalar, array: Array) -> bool:
    """Whether an index that tends to infinity selects no listed entry."""
    if not isinstance(place, Germ) or not place.is_whole or array.fill or array.rest is None:
        return False
    return sign(place - max((key[0] for key in array.entries), default=0)) > 0


@rule(AppliedUndef)
def _call(node: AppliedUndef, scope: Scope) -> Value:
    if scope.held and node in scope.values:
        return scope.values[node]
    return _variable(node.func, scope)(scope, *map(scope.value, node.args))


@rule(sp.Lambda, type(sp.Id))
def _lambda(node: sp.Lambda, scope: Scope) -> Callable[..., Value]:
    def call(caller: Scope, *arguments: Value) -> Value:
        if len(arguments) != len(node.variables):
            raise Unsupported("a function is called with different numbers of arguments")
        inner = scope.binding(dict(zip(node.variables, arguments, strict=True)))
        inner.run, inner.weight, inner.memory = caller.run, caller.weight, caller.memory
        return inner.value(node.expr)

    return call


@rule(*TABLE)
def _function(node: sp.Expr, scope: Scope) -> Scalar:
    meaning = TABLE[type(node)]
    scope.run.work -= 2 * scope.weight
    return meaning(*map(scope.scalar, node.args))


@rule(sp.KroneckerDelta)
def _delta(node: sp.KroneckerDelta, scope: Scope) -> Scalar:
    i, j = map(scope.scalar, node.args[:2])
    value = TABLE[sp.KroneckerDelta](i, j)
    if node.args[2:] and not is_zero(value):  # It is 0 outside its range.
        low, high = map(scope.scalar, node.args[2])
        return ZERO if sign(i - low) < 0 or sign(high - i) < 0 else value
    return value


def plus(a: Value, b: Value) -> Value:
    """The sum of two values. A scalar other than 0 adds to a 1×1 matrix only."""
    if type(a) is not Matrix and type(b) is not Matrix:
        return a + b
    return b if is_zero(a) else a if is_zero(b) else as_matrix(a) + as_matrix(b)


def times(a: Value, b: Value) -> Value:
    """The product of two values."""
    if type(a) is Matrix:
        return a * b if type(b) is Matrix else a.scaled(b)
    return b.scaled(a) if type(b) is Matrix else a * b


@rule(sp.Add, sp.MatAdd)
def _sum(node: sp.Expr, scope: Scope) -> Value:
    values = list(map(scope.value, node.args))
    if Matrix not in map(type, values):
        return reduce(add, values)
    scope.spend(sum(len(as_matrix(value).entries) for value in values) / 4)
    return reduce(plus, values)


@rule(sp.Mul, sp.MatMul)
def _product(node: sp.Expr, scope: Scope) -> Value:
    values = list(map(scope.value, node.args))
    if Matrix not in map(type, values):
        return reduce(mul, values)
    pairs = zip(node.args, values, strict=True)
    proper = [arg for arg, v in pairs if type(v) is Matrix and v.shape != (1, 1)]
    if len(proper) > 1 and any(arg.is_commutative and not arg.is_Matrix for arg in proper):
        raise Unsupported("SymPy does not keep the order of a product with a matrix Derivative")
    result = values[0]
    for value in values[1:]:
        scope.spend(4 + product_work(as_matrix(result), as_matrix(value)))
        result = times(result, value)
    return result


@rule(sp.Piecewise)
def _piecewise(node: sp.Piecewise, scope: Scope) -> Value:
    possible: list[Value] = []
    for branch, condition in node.args:
        chosen = scope.value(condition)
        if chosen and not possible:
            return scope.value(branch)
        if chosen is not False:
            try:
                possible.append(scope.value(branch))
            except Undefined as error:
                raise TooClose("a branch cannot be chosen") from error
        if chosen:
            return reduce(hull, possible)
    raise TooClose("a branch cannot be chosen") if possible else Undefined("no branch applies")


@rule(sp.Sum, sp.Product)
@remembered
def _repeated(node: sp.Sum | sp.Product, scope: Scope) -> Value:
    if any(isinstance(limit[0], sp.Indexed) and limit[1:] for limit in node.limits):
        return scope.value(over_symbols(node))
    return _over(node, node.args[1:], scope)


def _over(node: sp.Sum | sp.Product, limits: Sequence[sp.Tuple], scope: Scope) -> Value:
    """The sum or product over ``limits``, of which the last is the outermost."""
    body = node.args[0]
    if not limits:
        return scope.value(body)
    variable, low, high = limits[-1]

    def term(at: Scalar, cost: float = 1) -> Value:
        return _over(node, limits[:-1], scope.binding({variable: at}, cost))

    is_sum = isinstance(node, sp.Sum)
    if low is sp.S.NegativeInfinity or high is sp.S.Infinity:
        start, end = (None if end.is_infinite else scope.integer(end) for end in (low, high))
        outermost = node if len(limits) == len(node.limits) else None
        return (infinite_sum if is_sum else infinite_product)(term, start, end, scope, outermost)
    first, last = scope.integer(low), scope.integer(high)
    if last < first:
        return _empty(body, is_sum, scope)
    if last - first > scope.run.work / scope.weight:
        raise Undecided("a sum or product has too many terms to evaluate")
    operation: Any = plus if is_sum else times
    inner = scope.binding({variable: index(first)})
    result = _over(node, limits[:-1], inner)
    for position in range(first + 1, last + 1):
        inner.values[variable] = index(position)
        result = bounded(operation(result, _over(node, limits[:-1], inner)))
    scope.spend(last - first)
    return result


def _empty(body: sp.Expr, is_sum: bool, scope: Scope) -> Value:
    if not isinstance(body, sp.MatrixExpr):
        if body.has(sp.MatrixSymbol) and body.has(sp.Derivative):
            raise Undecided("the shape of an empty sum of derivatives is not known")
        return ZERO if is_sum else ONE
    return scope.value(sp.ZeroMatrix(*body.shape) if is_sum else sp.Identity(body.rows))
