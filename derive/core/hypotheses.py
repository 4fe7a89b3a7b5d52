"""From statements to facts in scope. One that cannot be read is left out, which is safe."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from derive.core.algebra.bits import ANY, NONNEG, NONZERO, POS, ZERO
from derive.core.algebra.change import substitute
from derive.core.algebra.clauses import Clause, Literal
from derive.core.algebra.factors import MatrixVariable
from derive.core.algebra.forms import ONE, Atom, number
from derive.core.algebra.inverses import determinant
from derive.core.algebra.leaves import fresh, fresh_index
from derive.core.algebra.matrices import Matrix, entry, fits, lone, trace
from derive.core.algebra.quotients import reciprocal
from derive.core.algebra.reading import SIGNS, Reader
from derive.core.algebra.reading_matrices import added
from derive.core.algebra.scope import Contradiction, Scope
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import obstacles_ignored
from derive.core.domain import Condition, conditions
from derive.core.sorts import CONNECTIVES, MATRIX_PROPERTIES
from derive.core.squares import holds_by_parts
from derive.core.terms import Term, opened

_MAX_CLAUSES = 64
SMALL = 16  # A matrix with no more entries than this is taken entry by entry.
# For all values of the variables, one of the literals has a value and is true.
Clauses = Iterator[tuple[tuple[Atom, ...], tuple[Literal, ...]]]


class Known(NamedTuple):
    """Statements that are true, and the scope that holds their normal forms."""

    scope: Scope
    stated: frozenset[Term]

    def sees(self, fact: Term) -> bool:
        """Whether the fact is plainly true, provided that its own conditions hold."""
        if fact in self.stated:
            return True
        if fact.op in (*CONNECTIVES, "forall"):
            return False
        with obstacles_ignored():
            if holds_by_parts(fact, self.scope):
                return True
            form, signs = literal_of(fact, self.scope.read, self.scope)
            return self.scope.shows(self.scope.reduce(form), signs)
        return False

    def meets(self, condition: Condition) -> bool:
        usual = condition.usual and all(map(self.sees, condition.usual))
        return bool(usual) or self.sees(condition.fact)


def known_from(facts: Sequence[Term]) -> Known | None:
    """What the facts make known, or ``None`` if they plainly cannot all hold."""
    readings = WORKSPACE.get().readings
    known, longer = readings.setdefault(None, (Known(Scope(), frozenset()), {}))
    for fact in facts:
        if fact not in longer:
            try:
                longer[fact] = known and _assume(known, fact), {}
            except Contradiction:
                longer[fact] = None, {}
        known, longer = longer[fact]
    return known


def _assume(known: Known, fact: Term) -> Known:
    """What is known once the fact is, with all that it takes for its terms to have values."""
    if fact in known.stated:
        return known
    if fact.op == "and":
        for part in fact.args:
            known = _assume(known, part)
        return known._replace(stated=known.stated | {fact})
    faithful = True
    for condition in conditions(fact):
        if condition.fact is not fact and not known.meets(condition):
            faithful = faithful and condition.exact
            known = _assume(known, condition.fact) if condition.exact else known
    scope = known.scope
    with obstacles_ignored():
        if faithful and _is_about_matrices(fact):
            scope = _matrix_fact(scope, fact)
        else:
            reading = _Reading(known)
            found = reading.plain if faithful and conditions(fact) else reading.clauses
            for variables, literals in found(fact, True, Reader(scope, {})):
                scope = _add(scope, variables, literals)
    return Known(scope, known.stated | {fact})


def _add(scope: Scope, variables: tuple[Atom, ...], literals: tuple[Literal, ...]) -> Scope:
    if variables and literals and literals[-1][0].inner.isdisjoint(variables):
        # Only the guard mentions the variables, so one value that meets it says everything.
        lines = ((v, form.linear_in(v)) for v in variables for form, _ in literals)
        ends = {v: -line[1] * line[0] for v, line in lines if line and line[0].constant in (1, -1)}
        fit = {v: e for v, e in ends.items() if e.is_integer and e.inner.isdisjoint(variables)}
        for step in (0, 1, -1):  # A strict guard is met next to its end.
            values = dict.fromkeys(variables, ONE) | {v: e + step for v, e in fit.items()}
            there = tuple((substitute(f, values, scope), s) for f, s in literals)
            if not any(scope.shows(*literal) for literal in there):
                break
        variables, literals = (), there
    if not variables or not literals:
        if any(scope.shows(*literal) for literal in literals):
            return scope
        literals = tuple(literal for literal in literals if scope.sign(literal[0]) & literal[1])
        if not literals:
            raise Contradiction
        if len(literals) == 1:
            return scope.assuming(*literals[0])
    guarded = scope.ground
    for form, signs in literals[:-1]:
        guarded = guarded.given(form, ANY - signs)
    if variables and guarded.shows(*literals[-1]):
        return scope  # Its instances would cost much and say nothing.
    return scope.having(clauses=(*scope.clauses, Clause(variables, literals)))


def literal_of(fact: Term, read: Callable[[Term], Any], scope: Scope) -> Literal:
    """A form, and the signs that it has where the fact is true."""
    if fact.op in SIGNS and not _is_about_matrices(fact):
        return read(fact.args[0]) - read(fact.args[1]), SIGNS[fact.op]
    if fact.op == "invertible" and fits((matrix := read(fact.args[0])).rows, matrix.columns, scope):
        return determinant(matrix, scope), NONZERO
    if fact.op == "integer" and read(fact.args[0]).is_integer:
        return ONE, POS
    return read(fact), POS


def _is_about_matrices(fact: Term) -> bool:
    matrices = fact.op in (*SIGNS, *MATRIX_PROPERTIES) and fact.args[0].sort.shape
    return bool(matrices) and fact.op != "invertible"


class _Reading(NamedTuple):
    """Turns statements into clauses, in which no form is relied on unless its conditions hold."""

    known: Known

    def clauses(self, fact: Term, truth: bool, reader: Reader, checked: bool = False) -> Clauses:
        """What follows from the fact's having this truth; if ``checked``, its conditions hold."""
        op, args = fact.op, fact.args
        if op == "not":
            yield from self.clauses(args[0], not truth, reader, checked)
        elif op in CONNECTIVES:
            parts = [(part, truth != (op == "implies" and not n)) for n, part in enumerate(args)]
            if truth == (op == "and"):
                yield from (c for part in parts for c in self.clauses(*part, reader, checked))
            else:
                yield from islice(self._either(parts, reader, checked), _MAX_CLAUSES)
        elif op == "forall":
            yield from self._every(fact, reader, checked) if truth else ()
        elif checked:
            yield from self.plain(fact, truth, reader)
        else:
            unmet = [c for c in conditions(fact) if not self._given(c)]
            guards = (c for c in unmet if not (truth and c.exact))
            parts = [(need, False) for c in guards for need in c.usual or [c.fact]]
            yield from islice(self._either([*parts, (fact, truth)], reader, True), _MAX_CLAUSES)
            # Its being true shows that its parts have values.
            shown = (c.fact for c in unmet if truth and c.exact and (c.opaque or op == "defined"))
            yield from (
                c for need in shown if need is not fact for c in self.clauses(need, True, reader)
            )

    def _given(self, condition: Condition) -> bool:
        usual = condition.usual and self.known.stated.issuperset(condition.usual)
        return bool(usual) or condition.fact in self.known.stated

    def plain(self, fact: Term, truth: bool, reader: Reader) -> Clauses:
        """The clause of a statement with no connective, whose conditions hold."""
        if fact.op == "defined" and not any(c.fact is fact for c in conditions(fact)):
            yield from [] if truth else [((), ())]
        else:
            form, signs = literal_of(fact, reader, reader.scope)
            yield (), ((form, signs if truth else ANY - signs),)

    def _either(self, parts: list[tuple[Term, bool]], reader: Reader, checked: bool) -> Clauses:
        if not parts:
            yield (), ()
            return
        (first, truth), *rest = parts
        # Where a plain guard does not fail it holds, and the rest may be read in that light.
        guarding = not truth and first.ops.isdisjoint(("not", "implies", "forall"))
        for variables, literals in self.clauses(first, truth, reader, checked):
            scope = reader.scope
            for form, signs in literals if guarding and rest else ():
                # A literal also fails where it has no value.
                scope = scope.given(form, ANY - signs) if scope.defined(form) else scope
            for more, others in self._either(rest, Reader(scope, reader.values), checked):
                yield (*variables, *more), (*literals, *others)

    def _every(self, fact: Term, reader: Reader, checked: bool) -> Clauses:
        if any(sort.kind != "number" for sort in fact.args[0].sort.arguments):
            return
        variables, body = opened(fact.args[0], *self.known.stated)
        new = {x: fresh_index() if x.sort.whole else fresh() for x in variables}
        inside = Reader(reader.scope, {**reader.values, **{x: a.form for x, a in new.items()}})
        for more, literals in self.clauses(body, True, inside, checked):
            yield (*new.values(), *more), literals


def _matrix_fact(scope: Scope, fact: Term) -> Scope:
    kind, matrix = fact.op, scope.read(fact.args[0])
    if kind in SIGNS:
        gap = added([matrix, scope.read(fact.args[1]) * -ONE], scope)
        if kind == "==":
            return _zero(scope, gap)
        return scope.assuming(trace(gap.T.dot(gap, scope), scope), POS)
    if kind == "fullrank":
        tall = matrix.rows - matrix.columns
        for side, excess in ((matrix, tall), (matrix.T, -tall)):
            gram = determinant(side.T.dot(side, scope), scope)
            scope = _add(scope, (), ((excess, ANY - NONNEG), (gram, POS)))
        return scope
    scope = scope.assuming(matrix.rows - matrix.columns, ZERO)
    scope = _zero(scope, added([matrix, matrix.T * -ONE], scope))
    if kind == "symmetric":
        return scope
    matrix, signs = scope.reduce(matrix), POS if kind == "definite" else NONNEG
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
    if len(matrix.terms) == 2 and fits(matrix.rows, matrix.columns, scope):
        a, b = (Matrix(matrix.rows, matrix.columns, [term]) for term in matrix.terms.items())
        sides = determinant(a, scope), determinant(b * -ONE, scope)
        if any(scope.shows(side, NONZERO) for side in sides):
            scope = scope.assuming(sides[0] * sides[1], NONZERO)
        scope = scope.assuming(sides[0] - sides[1], ZERO)
    return scope.having(relations=(*scope.relations, matrix))
