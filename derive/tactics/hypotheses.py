"""From SymPy's statements to facts in scope. One that cannot be read is left out, which is safe."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product

import sympy as sp
from sympy.assumptions.relation.binrel import AppliedBinaryRelation
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.core.algebra.bits import ANY, NONNEG, NONZERO, POS, ZERO
from derive.core.algebra.change import substitute
from derive.core.algebra.clauses import Clause, Literal
from derive.core.algebra.factors import MatrixVariable
from derive.core.algebra.forms import ONE, Atom, number
from derive.core.algebra.inverses import determinant
from derive.core.algebra.leaves import fresh, fresh_index, variable
from derive.core.algebra.matrices import Matrix, entry, identity, lone, trace
from derive.core.algebra.quotients import reciprocal
from derive.core.algebra.reading import SIGNS, Reader
from derive.core.algebra.reading_matrices import as_matrix, combine
from derive.core.algebra.scope import Contradiction, Scope
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import obstacles_ignored
from derive.terms.claim import integers, walk
from derive.terms.logic import ForAll
from derive.terms.matrices import Semidefinite

Q = sp.Q
_AGAINST_ZERO = {
    Q.positive: ">",
    Q.negative: "<",
    Q.nonnegative: ">=",
    Q.nonpositive: "<=",
    Q.nonzero: "!=",
    Q.zero: "==",
}
_BINARY = {Q.eq: "==", Q.ne: "!=", Q.gt: ">", Q.ge: ">=", Q.lt: "<", Q.le: "<="}
_MAX_CLAUSES = 64
SMALL = 16  # A matrix with no more entries than this is taken entry by entry.


def spelled_out(fact: Boolean) -> Boolean:
    """A statement in terms of relations, And and Or, where it has such a form."""
    if isinstance(fact, AppliedBinaryRelation):
        return Relational(*fact.arguments, _BINARY[fact.function], evaluate=False)
    if isinstance(fact, sp.AppliedPredicate) and fact.function in _AGAINST_ZERO:
        return Relational(fact.arguments[0], 0, _AGAINST_ZERO[fact.function], evaluate=False)
    if isinstance(fact, sp.Contains) and isinstance(fact.args[1], sp.Interval | sp.FiniteSet):
        return fact.args[1].as_relational(fact.args[0])
    return fact


def negation(fact: Boolean) -> Boolean:
    fact = spelled_out(fact)
    if isinstance(fact, sp.And | sp.Or):
        return (sp.Or if isinstance(fact, sp.And) else sp.And)(*map(negation, fact.args))
    return fact.negated if isinstance(fact, Relational) else sp.Not(fact)


def property_of(fact: Boolean) -> tuple[object, sp.Basic] | tuple[None, None]:
    """The property that a statement gives to a matrix, and the matrix."""
    if isinstance(fact, Semidefinite):
        return Semidefinite, fact.args[0]
    if isinstance(fact, sp.AppliedPredicate) and len(fact.arguments) == 1:
        return fact.function, fact.arguments[0]
    return None, None


def assume(scope: Scope, fact: Boolean) -> Scope:
    """The scope in which ``fact`` also holds. Raises ``Contradiction``."""
    fact = spelled_out(fact)
    with obstacles_ignored():
        if isinstance(fact, sp.And):
            for part in fact.args:
                scope = assume(scope, part)
            return scope
        if (with_matrix := _matrix_fact(scope, fact)) is not None:
            return with_matrix
        for variables, literals in _clauses(fact, Reader(scope, {})):
            scope = _add(scope, variables, literals)
    return scope


def _add(scope: Scope, variables: tuple[Atom, ...], literals: tuple[Literal, ...]) -> Scope:
    if variables and literals[-1][0].inner.isdisjoint(variables):
        # Only the guard mentions the variables, so one value that meets it says everything.
        lines = ((v, form.linear_in(v)) for v in variables for form, _ in literals)
        ends = {v: -line[1] * line[0] for v, line in lines if line and line[0].constant in (1, -1)}
        fit = {v: e for v, e in ends.items() if e.is_integer and e.inner.isdisjoint(variables)}
        values = dict.fromkeys(variables, ONE) | fit
        variables, literals = (), tuple((substitute(f, values, scope), s) for f, s in literals)
    if not variables:
        if any(scope.shows(*literal) for literal in literals):
            return scope
        literals = tuple(literal for literal in literals if scope.sign(literal[0]) & literal[1])
        if not literals:
            raise Contradiction
        if len(literals) == 1:
            return scope.assuming(*literals[0])
    return scope.having(clauses=(*scope.clauses, Clause(variables, literals)))


def _clauses(
    fact: Boolean, reader: Reader
) -> Iterator[tuple[tuple[Atom, ...], tuple[Literal, ...]]]:
    fact, scope = spelled_out(fact), reader.scope
    kind, matrix = property_of(fact)
    if fact is sp.false:
        yield (), ()
    elif isinstance(fact, Relational):
        yield (), ((reader.scalar(fact.lhs) - reader.scalar(fact.rhs), SIGNS[fact.rel_op]),)
    elif kind == Q.invertible:
        yield (), ((determinant(as_matrix(reader(matrix)), scope), NONZERO),)
    elif isinstance(fact, sp.And):
        for part in fact.args:
            yield from _clauses(part, reader)
    elif isinstance(fact, sp.Or):
        options = [list(_clauses(part, reader)) for part in fact.args]
        for chosen in islice(product(*options), _MAX_CLAUSES):
            yield sum((c[0] for c in chosen), ()), sum((c[1] for c in chosen), ())
    elif isinstance(fact, sp.Not) and not isinstance(opposite := negation(fact.args[0]), sp.Not):
        yield from _clauses(opposite, reader)
    elif isinstance(fact, sp.Implies):
        yield from _guarded((), (), fact.args[0], fact.args[1], reader)
    elif isinstance(fact, ForAll) and all(map(_is_plain, fact.bound_symbols)):
        whole = integers(walk(fact)) | WORKSPACE.get().integers
        new = {v: fresh_index() if v in whole else fresh(v) for v in fact.bound_symbols}
        declared = ((atom.form, ANY - variable(v).data.signs) for v, atom in new.items())
        inside = reader.under(scope, {v: atom.form for v, atom in new.items()})
        outside = tuple(literal for literal in declared if literal[1])
        yield from _guarded(tuple(new.values()), outside, fact.guard, fact.fact, inside)


@lru_cache
def _is_plain(symbol: sp.Basic) -> bool:
    """Whether it is a symbol of which no more is declared than a sign, and being whole."""
    declared = symbol.assumptions0
    kept = {name: declared[name] for name in ("negative", "zero", "positive") if name in declared}
    like = sp.Dummy(**kept, **{"integer" if declared.get("integer") else "real": True})
    return symbol.is_Symbol and declared.items() <= like.assumptions0.items()


def _guarded(
    variables: tuple[Atom, ...],
    unless: tuple[Literal, ...],
    guard: Boolean,
    fact: Boolean,
    reader: Reader,
) -> Iterator[tuple[tuple[Atom, ...], tuple[Literal, ...]]]:
    """The clauses of "``guard`` implies ``fact``"."""
    parts = [] if guard is sp.true else sp.And.make_args(guard)
    exits = [list(_clauses(negation(part), reader)) for part in parts]
    for chosen in islice(product(*exits), _MAX_CLAUSES):
        literals = (*unless, *(literal for _, found in chosen for literal in found))
        scope = reader.scope
        for form, signs in literals:
            scope = scope.given(form, ANY - signs)
        for more, rest in _clauses(fact, reader.under(scope, {})):
            yield (*variables, *more), (*literals, *rest)


def _matrix_fact(scope: Scope, fact: Boolean) -> Scope | None:
    if isinstance(fact, sp.Eq | sp.Ne) and any(side.is_Matrix for side in fact.args):
        gap = combine([scope.read(fact.lhs), scope.read(fact.rhs) * -ONE], True, scope)
        if isinstance(fact, sp.Eq):
            return _zero(scope, gap)
        return scope.assuming(trace(gap.T.dot(gap, scope), scope), POS)
    kind, expr = property_of(fact)
    if kind not in (Q.symmetric, Q.positive_definite, Semidefinite, Q.orthogonal, Q.fullrank):
        return None
    matrix = as_matrix(scope.read(expr))
    if kind != Q.fullrank:
        scope = scope.assuming(matrix.rows - matrix.columns, ZERO)
    grams = (side.T.dot(side, scope) for side in (matrix, matrix.T))
    if kind == Q.orthogonal:
        for gram in grams:
            scope = _zero(scope, gram - identity(gram.rows))
        return scope
    if kind == Q.fullrank:
        tall = matrix.rows - matrix.columns
        for gram, excess in zip(grams, (tall, -tall), strict=True):
            scope = _add(scope, (), ((excess, ANY - NONNEG), (determinant(gram, scope), POS)))
        return scope
    scope = _zero(scope, matrix - matrix.T)
    if kind == Q.symmetric:
        return scope
    matrix, signs = scope.reduce(matrix), POS if kind == Q.positive_definite else NONNEG
    if matrix.scalar is not None:
        return scope.assuming(matrix.scalar, signs)
    if matrix:
        scope = scope.having(definite_facts=(*scope.definite_facts, (matrix, signs)))
    diagonal = [entry(matrix, i, i, scope) for i, j in cells(matrix, scope) or () if i == j]
    for minor in (determinant(matrix, scope), *diagonal):
        scope = scope.assuming(minor, signs)
    return scope


def cells(matrix: Matrix, scope: Scope) -> list[tuple] | None:
    """The places of all entries, if the matrix is small."""
    rows, columns = (scope.reduce(n).constant for n in (matrix.rows, matrix.columns))
    if rows is None or columns is None or rows * columns > SMALL:
        return None
    return [(number(i), number(j)) for i in range(int(rows)) for j in range(int(columns))]


def _zero(scope: Scope, matrix: Matrix) -> Scope:
    """The scope in which the matrix is zero, solved for a matrix symbol where that is plain."""
    if not matrix:
        return scope
    for word, c in matrix.terms.items():
        symbol = word[0][0] if len(word) == 1 else None
        if not isinstance(symbol, MatrixVariable) or not scope.shows(c, NONZERO):
            continue
        own = Matrix(matrix.rows, matrix.columns, [(word, c)])
        value = (own - matrix) * reciprocal(c)
        value = value.T if word[0][1] else value
        if value == lone(symbol, scope).T:
            twin = MatrixVariable.named(symbol.symbol, symbol.rows, symbol.columns, symmetric=True)
            value = lone(twin, scope)
        if symbol not in value.inner and symbol.data[-1] is None:
            return scope.having(solutions={**scope.solutions, symbol: value}).reworked()
    for i, j in cells(matrix, scope) or ():
        scope = scope.assuming(entry(matrix, i, j, scope.writing_out()), ZERO)
    if len(matrix.terms) == 2 and not scope.reduce(matrix.rows - matrix.columns):
        a, b = (Matrix(matrix.rows, matrix.columns, [term]) for term in matrix.terms.items())
        sides = determinant(a, scope), determinant(b * -ONE, scope)
        if any(scope.shows(side, NONZERO) for side in sides):
            scope = scope.assuming(sides[0] * sides[1], NONZERO)
        scope = scope.assuming(sides[0] - sides[1], ZERO)
    return scope.having(relations=(*scope.relations, matrix))
