"""The meaning of hypotheses. A statement is ``True``, ``False``, or ``None`` if too close."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from math import prod
from operator import sub

import sympy as sp
from sympy.assumptions.relation.binrel import AppliedBinaryRelation
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanFalse, BooleanTrue

from derive.evaluator.linear import square
from derive.evaluator.matrices import Matrix, as_matrix
from derive.evaluator.scalars import (
    HALF,
    ZERO,
    Exhausted,
    Infinite,
    Misshapen,
    NoValue,
    Scalar,
    TooClose,
    Undefined,
    Unsupported,
    is_whole,
    is_zero,
    sign,
    signs,
    whole,
)
from derive.evaluator.scope import Scope, Value, rule
from derive.terms.matrices import Semidefinite

Truth = bool | None
SIGNS = {"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}


def has_sign(x: Scalar, relation: str) -> Truth:
    """Whether ``x relation 0``."""
    low, high = signs(x)
    verdicts = {side in SIGNS[relation] for side in range(low, high + 1)}
    return verdicts.pop() if len(verdicts) == 1 else None


def every(verdicts: Iterable[Truth]) -> Truth:
    """The conjunction of three-valued truths."""
    result: Truth = True
    for verdict in verdicts:
        if verdict is False:
            return False
        result = result and verdict
    return result


def _negated(verdict: Truth) -> Truth:
    return None if verdict is None else not verdict


def extended_value(node: sp.Basic, scope: Scope) -> Value | Infinite:
    """The value of a term, or its infinity if one of its terms or factors is ``±∞``."""
    try:
        return scope.value(node)
    except Infinite as infinity:
        if infinity.node is node:
            return infinity
        if not isinstance(node, sp.Add | sp.Mul) or node.is_Matrix:
            raise
        parts = [extended_value(arg, scope) for arg in node.args]
        finite = [part for part in parts if not isinstance(part, Infinite)]
        if len(finite) != len(parts) - 1 or any(isinstance(part, Matrix) for part in finite):
            raise
        (endless,) = (part for part in parts if isinstance(part, Infinite))
        if not (factor := prod(map(sign, finite)) if node.is_Mul else 1):
            raise
        return Infinite(factor * endless.direction, endless.node)


def differences(a: Value, b: Value) -> list[Scalar]:
    """The entries of ``a − b``. The scalar 0 stands for a zero matrix of any shape."""
    if isinstance(a, Infinite) or isinstance(b, Infinite):
        ends = [x.direction if isinstance(x, Infinite) else 0 for x in (a, b)]
        return [ZERO + ends[0] - ends[1]]
    if not isinstance(a, Matrix) and not isinstance(b, Matrix):
        return [a - b]
    left, right = as_matrix(a), as_matrix(b)
    if left.shape != right.shape:
        if not isinstance(b, Matrix) and is_zero(b):
            return left.entries
        if not isinstance(a, Matrix) and is_zero(a):
            return [-x for x in right.entries]
        raise Misshapen(f"one side is {left.outline} and the other is {right.outline}")
    return left.entrywise(sub, right).entries


def compare(gaps: list[Scalar], relation: str) -> Truth:
    """Whether two values with these ``differences`` stand in ``relation``."""
    if len(gaps) == 1:
        return has_sign(gaps[0], relation)
    if relation not in ("==", "!="):
        raise Unsupported("an inequality between matrices has no agreed meaning")
    equal = every(has_sign(gap, "==") for gap in gaps)
    return equal if relation == "==" else _negated(equal)


@rule(BooleanTrue, BooleanFalse)
def _constant(node: sp.Basic, scope: Scope) -> Truth:
    return node is sp.true


@rule(sp.Eq, sp.Ne, sp.Lt, sp.Le, sp.Gt, sp.Ge)
def _relation(node: Relational, scope: Scope) -> Truth:
    lhs, rhs = node.args
    return compare(differences(extended_value(lhs, scope), extended_value(rhs, scope)), node.rel_op)


@rule(sp.And, sp.Or)
def _connective(node: sp.And | sp.Or, scope: Scope) -> Truth:
    return _settled(node.args, isinstance(node, sp.Or), scope)


def _settled(parts: Iterable[sp.Basic], settles: bool, scope: Scope) -> Truth:
    # One part can settle the matter where another has no value, as in x > 0 and log x < 1.
    result: Truth = not settles
    failures = []
    for part in parts:
        try:
            verdict = scope.value(part)
        except Exhausted:
            raise
        except NoValue as failure:
            failures.append(failure)
            continue
        if verdict is settles:
            return settles
        result = None if verdict is None else result
    if failures:
        doubts = [failure for failure in failures if not isinstance(failure, Undefined)]
        if result is None and not doubts:
            raise TooClose("a condition is partly undefined, and partly too close to call")
        raise (doubts or failures)[0]
    return result


@rule(sp.Not)
def _not(node: sp.Not, scope: Scope) -> Truth:
    return _negated(scope.value(node.args[0]))


@rule(sp.Implies)
def _implies(node: sp.Implies, scope: Scope) -> Truth:
    premise, conclusion = node.args
    return _settled([sp.Basic.__new__(sp.Not, premise), conclusion], True, scope)


@rule(sp.Xor, sp.Equivalent)
def _parity(node: sp.Xor | sp.Equivalent, scope: Scope) -> Truth:
    verdicts = list(map(scope.value, node.args))
    if None in verdicts:
        return None
    return sum(verdicts) % 2 == 1 if isinstance(node, sp.Xor) else len(set(verdicts)) == 1


@rule(sp.ITE)
def _if_then_else(node: sp.ITE, scope: Scope) -> Truth:
    chosen = scope.value(node.args[0])
    return None if chosen is None else scope.value(node.args[1 if chosen else 2])


def _is_prime(x: Scalar) -> Truth:
    count = whole(x)
    return is_whole(x) and None if count is None else sp.isprime(count)


def _is_composite(x: Scalar) -> Truth:
    return is_whole(x) and sign(x - 1) > 0 and _negated(_is_prime(x))


def _is_rational(x: Scalar) -> Truth:
    return isinstance(x, type(ZERO)) or None


NUMBER_FACTS: Mapping[str, Callable[[Scalar], Truth]] = {
    "positive": lambda x: has_sign(x, ">"),
    "negative": lambda x: has_sign(x, "<"),
    "nonnegative": lambda x: has_sign(x, ">="),
    "nonpositive": lambda x: has_sign(x, "<="),
    "zero": lambda x: has_sign(x, "=="),
    "nonzero": lambda x: has_sign(x, "!="),
    "integer": is_whole,
    "noninteger": lambda x: not is_whole(x),
    "even": lambda x: is_whole(x * HALF),
    "odd": lambda x: is_whole((x + 1) * HALF),
    "prime": _is_prime,
    "nonprime": lambda x: _negated(_is_prime(x)),
    "composite": _is_composite,
    "noncomposite": lambda x: _negated(_is_composite(x)),
    "rational": _is_rational,
    "algebraic": _is_rational,
    "irrational": lambda x: _negated(_is_rational(x)),
    "transcendental": lambda x: _negated(_is_rational(x)),
    "real": lambda x: True,
    "finite": lambda x: True,
}


def _vanishes(matrix: Matrix, where: Callable[[int, int], bool]) -> Truth:
    rows = enumerate(matrix.rows)
    return every(has_sign(x, "==") for i, row in rows for j, x in enumerate(row) if where(i, j))


def _is_square(matrix: Matrix) -> bool:
    return matrix.shape[0] == matrix.shape[1]


def _is_orthogonal(matrix: Matrix) -> Truth:
    gram = matrix.transposed() * matrix
    return _is_square(matrix) and compare(differences(gram, Matrix.identity(gram.shape[0])), "==")


def _has_full_rank(matrix: Matrix) -> Truth:
    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.transposed()
    return has_sign((tall.transposed() * tall).determinant(), "!=")


MATRIX_FACTS: Mapping[str, Callable[[Matrix], Truth]] = {
    "square": _is_square,
    "symmetric": Matrix.is_symmetric,
    "positive_definite": lambda a: a.is_definite(1),
    "invertible": lambda a: _is_square(a) and has_sign(a.determinant(), "!="),
    "singular": lambda a: _is_square(a) and has_sign(a.determinant(), "=="),
    "fullrank": _has_full_rank,
    "orthogonal": _is_orthogonal,
    "unitary": _is_orthogonal,
    "diagonal": lambda a: _is_square(a) and _vanishes(a, lambda i, j: i != j),
    "upper_triangular": lambda a: _vanishes(a, lambda i, j: i > j),
    "lower_triangular": lambda a: _vanishes(a, lambda i, j: i < j),
    "real_elements": lambda a: True,
    "integer_elements": lambda a: all(map(is_whole, a.entries)),
}


@rule(sp.AppliedPredicate, AppliedBinaryRelation)
def _predicate(node: sp.AppliedPredicate, scope: Scope) -> Truth:
    name = str(node.function.name)
    relations = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
    if name in relations:
        return compare(differences(*map(scope.value, node.arguments)), relations[name])
    if name in NUMBER_FACTS:
        return NUMBER_FACTS[name](scope.scalar(node.arguments[0]))
    if name in MATRIX_FACTS:
        return MATRIX_FACTS[name](square(node.arguments[0], scope))
    raise Unsupported(f"the evaluator has no rule for Q.{name}")


@rule(Semidefinite)
def _semidefinite(node: Semidefinite, scope: Scope) -> Truth:
    return square(node.args[0], scope).is_definite(0)


@rule(sp.Contains)
def _contains(node: sp.Contains, scope: Scope) -> Truth:
    member, among = node.args
    x = scope.scalar(member)
    if isinstance(among, sp.FiniteSet):
        return _negated(every(has_sign(x - scope.scalar(y), "!=") for y in among.args))
    if isinstance(among, sp.Interval):
        low, high = (differences(x, extended_value(end, scope)) for end in among.args[:2])
        above, below = ">" if among.left_open else ">=", "<" if among.right_open else "<="
        return every([compare(low, above), compare(high, below)])
    least = {sp.S.Naturals: 1, sp.S.Naturals0: 0}.get(among)
    if least is not None or among is sp.S.Integers:
        return is_whole(x) and (least is None or has_sign(x - least, ">="))
    raise Unsupported(f"the evaluator has no rule for membership of {type(among).__name__}")
