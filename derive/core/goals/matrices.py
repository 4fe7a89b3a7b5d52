"""The rules for matrices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

from derive.core.algebra.bits import NONNEG, NONZERO, POS, ZERO
from derive.core.algebra.change import substitute
from derive.core.algebra.factors import MatrixVariable, tabulate
from derive.core.algebra.forms import ONE, Atom, Form, Number, product, term, total
from derive.core.algebra.inverses import Determinant, Inverse, OfSquare, determinant
from derive.core.algebra.kinks import delta
from derive.core.algebra.leaves import Entry, Variable
from derive.core.algebra.matrices import (
    Factor,
    Matrix,
    Trace,
    between_units,
    chained,
    identity,
    lone,
    trace,
    written_out,
)
from derive.core.algebra.quotients import canonical
from derive.core.algebra.scope import Scope
from derive.core.goals.conditions import every_atom, require_fit, require_new, require_values
from derive.core.goals.evidence import primitive
from derive.core.goals.goal import Goal, require

# ``left · zero · right``: the place of a matrix known to be zero, and whether it is transposed.
Multiple = tuple[Matrix, int, bool, Matrix]
# A trace, less a multiple of the trace of the zero matrix at some place, is unchanged.
Rewrite = tuple[Trace, Form, int]


def _product(scope: Scope, *matrices: Matrix) -> Matrix:
    for left, right in pairwise(matrices):
        require_fit(left.columns, right.rows, scope)
    return chained(matrices, scope)


def known_zeros(factors: Sequence[OfSquare], scope: Scope) -> list[Matrix]:
    """The relations among the facts, and what these inverses and powers satisfy."""
    zeros = [scope.reduce(relation) for relation in scope.relations]
    for factor in factors:
        require(isinstance(factor, OfSquare), "a factor is not an inverse or a power")
        own, base, one = lone(factor, scope), factor.args[0], identity(factor.rows)
        before, after = own.dot(base, scope), base.dot(own, scope)
        zeros += [before - one, after - one] if isinstance(factor, Inverse) else [before - after]
    return zeros


@primitive("matrix identities")
def relations(
    goal: Goal,
    factors: Sequence[OfSquare],
    sums: Sequence[Sequence[Multiple]],
    passes: Sequence[Sequence[Rewrite]],
) -> Iterator[Goal]:
    """The goal, rewritten by matrices that are zero. Each of the sums is one more of those."""
    scope, form = goal.scope, goal.form
    zeros, brought = known_zeros(factors, scope), [lone(factor, scope) for factor in factors]
    for multiples in sums:
        parts = []
        for left, place, transposed, right in multiples:
            parts.append(
                _product(scope, left, zeros[place].T if transposed else zeros[place], right)
            )
            require_fit(parts[0].rows, left.rows, scope)
            require_fit(parts[0].columns, right.columns, scope)
            brought += [left, right]
        whole = reduce(Matrix.__add__, parts)
        terms = ((word, canonical(c)) for word, c in whole.terms.items())
        zeros.append(Matrix(whole.rows, whole.columns, terms))
    for rewrites in passes:
        values = {}
        for atom, scale, place in rewrites:
            require(isinstance(atom, Trace), "only a trace is rewritten")
            require_fit(zeros[place].rows, zeros[place].columns, scope)
            values[atom] = atom.form - scale * trace(zeros[place], scope)
            require_values(goal, scale)
        form = scope.reduce(substitute(form, values, scope))
    yield Goal(form, goal.allowed, scope)
    require_values(goal, *brought)


@primitive("writing out entries")
def outer_entries(goal: Goal) -> Iterator[Goal]:
    """The goal with products in entries, but not those inside a function, as a layer's input is."""
    yield Goal(_outer_entries(goal.form, goal.scope), goal.allowed, goal.scope)


def _outer_entries(form: Form, scope: Scope) -> Form:
    def factor(atom: Atom, exponent: Number) -> Form:
        if not isinstance(atom, Trace) or not atom.is_bracket or exponent < 0:
            return term(1, {atom: exponent})
        i, within, j = between_units(atom.word)
        value = written_out(within, i, j, scope, _outer_entries) if within[1:] else atom.form
        return value ** int(exponent)

    return total(product(factor(*part) for part in m) * c for m, c in form.terms.items())


@primitive("a semidefinite matrix")
def semidefinite(goal: Goal, middle: Matrix, side: Matrix) -> Iterator[Goal]:
    """That the form is the trace of ``sideᵀ · middle · side``, for a semidefinite ``middle``."""
    scope = goal.scope
    signs = scope.definite(middle) | ZERO
    require(signs in (ZERO, NONNEG) and not signs & ~goal.allowed, "it may not be semidefinite")
    yield Goal(goal.form - trace(_product(scope, side.T, middle, side), scope), ZERO, scope)
    require_values(goal, middle, side)


def _renamed(goal: Goal, old: MatrixVariable, new: MatrixVariable, *others: Any) -> Matrix:
    """A new matrix of the old one's shape, of which nothing is known."""
    require_new(new, goal, *others)
    require(isinstance(old, MatrixVariable) and not new.symmetric, "a variable is of another sort")
    require_fit(old.rows, new.rows, goal.scope)
    require_fit(old.columns, new.columns, goal.scope)
    return lone(new, goal.scope)


@primitive("a change of variable")
def changed_vector(
    goal: Goal, v: MatrixVariable, z: MatrixVariable, inverse: Inverse, transposed: bool
) -> Iterator[Goal]:
    """The goal with ``Mz`` for ``v``, where ``M`` has an inverse."""
    require(isinstance(inverse, Inverse) and v.columns == ONE, "there is no such change")
    scope, matrix = goal.scope, inverse.args[0].T if transposed else inverse.args[0]
    require_values(goal, lone(inverse, scope))
    image = _product(scope, matrix, _renamed(goal, v, z, matrix))
    yield Goal(substitute(goal.form, {v: image}, scope), goal.allowed, scope)


def _spectrum(goal: Goal, matrix: MatrixVariable, eigenvalues: Variable) -> Matrix:
    """A new diagonal matrix, which is no more definite than this symmetric one."""
    require(isinstance(matrix, MatrixVariable) and matrix.symmetric, "it may not be symmetric")
    require_new(eigenvalues, goal)
    wide = not goal.scope.definite(lone(matrix, goal.scope)) & ~eigenvalues.data.signs
    require(
        wide and eigenvalues.is_array and not eigenvalues.is_integer(), "the sort is too narrow"
    )

    def entries(i: Form, j: Form, inside: Scope) -> Form:
        return delta(i - j, inside) * Entry.of(None, eigenvalues.form, i).form

    return tabulate(matrix.rows, matrix.rows, entries, goal.scope)


@primitive("eigenvalues", theorems=("the spectral theorem",))
def common_basis(
    goal: Goal, first: MatrixVariable, second: MatrixVariable, new: MatrixVariable, values: Variable
) -> Iterator[Goal]:
    """Two symmetric matrices, the first positive definite, are ``BBᵀ`` and ``BΛBᵀ``."""
    basis, spectrum = _renamed(goal, first, new), _spectrum(goal, second, values)
    definite = first.symmetric and goal.scope.definite(lone(first, goal.scope)) == POS
    require(definite and first != second, "the first matrix may not be positive definite")
    scope = goal.scope.assuming(determinant(basis, goal.scope), NONZERO)
    images = {first: basis.dot(basis.T, scope), second: _product(scope, basis, spectrum, basis.T)}
    yield Goal(substitute(goal.form, images, scope), goal.allowed, scope)


@primitive("eigenvalues", theorems=("the spectral theorem",))
def eigenbasis(
    goal: Goal,
    matrix: MatrixVariable,
    eigenvalues: Variable,
    vectors: Sequence[tuple[MatrixVariable, MatrixVariable]],
) -> Iterator[Goal]:
    """A form in one symmetric matrix and some vectors is the same in the matrix's eigenbasis."""
    images = {matrix: _spectrum(goal, matrix, eigenvalues)}
    for old, new in vectors:
        require(old.columns == ONE and old not in images, "a vector is not a column of its own")
        require_fit(old.rows, matrix.rows, goal.scope)
        images[old] = _renamed(goal, old, new, *images.values())
    # Traces and determinants do not see the basis. Anything else that holds a matrix might.
    for atom in every_atom([goal.form]):
        holds_matrix = isinstance(atom, Factor) or any(isinstance(a, Matrix) for a in atom.args)
        blind = isinstance(atom, Trace | Determinant | Inverse) or atom in images
        require(blind or not holds_matrix, "the form depends on the basis")
    scope = goal.scope.writing_out()
    yield Goal(substitute(goal.form, images, scope), goal.allowed, scope)
