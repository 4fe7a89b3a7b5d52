"""Rules for inequalities between matrices: quadratic forms, and eigenvalues."""

from __future__ import annotations

from itertools import permutations
from typing import Any

from derive.core.algebra.bits import NONZERO, POS, ZERO
from derive.core.algebra.change import Direction, substitute
from derive.core.algebra.factors import MatrixVariable, new_vector, tabulate
from derive.core.algebra.forms import ONE, Form, ratio
from derive.core.algebra.inverses import Inverse, determinant, inverse
from derive.core.algebra.kinks import delta
from derive.core.algebra.leaves import Entry, fresh
from derive.core.algebra.matrices import (
    Factor,
    Matrix,
    Trace,
    chained,
    lone,
    mirrored,
    trace,
    unit,
)
from derive.core.algebra.scope import Scope
from derive.core.sorts import INTEGER, Sort
from derive.core.terms import variable
from derive.tactics.rules.goal import Goal
from derive.tactics.rules.words import Rewriter, rank
from derive.tactics.theorems import Theorem


def _vectors(goal: Goal) -> list[MatrixVariable]:
    return [
        v for v in sorted(goal.form.inner) if isinstance(v, MatrixVariable) and v.columns == ONE
    ]


def by_completing_the_square(goal: Goal) -> bool:
    """A quadratic in a vector, with a semidefinite Hessian, is least where its gradient is 0."""
    # It must be smooth at every value of the vector, whatever the facts say of this one.
    smooth = (v for v in _vectors(goal) if goal.scope.bare.defined(goal.form, v, smooth=True))
    return any(_least_in(goal, v) for v in smooth)


def _least_in(goal: Goal, v: MatrixVariable) -> bool:
    form, scope = goal.form, goal.scope

    def slope(of: Form, i: Form, inside: Scope) -> Form:
        return Direction(inside, v, lambda *_: unit(i, v.rows))(of)

    hessian = tabulate(v.rows, v.rows, lambda i, j, s: slope(slope(form, i, s), j, s), scope)
    if v in hessian.inner or not hessian:
        return False
    gradient = tabulate(v.rows, ONE, lambda i, _, s: slope(form, i, s), scope)
    gradient, least = (
        substitute(part, {v: Matrix(v.rows, ONE)}, scope) for part in (gradient, form)
    )
    if scope.definite(hessian) == POS:
        gain = trace(chained([gradient.T, inverse(hessian, scope), gradient], scope), scope)
        return goal.reduces_to(least - gain * ratio(1, 2))
    return not gradient and _projects(hessian, scope) and goal.reduces_to(least)


def _projects(matrix: Matrix, scope: Scope) -> bool:
    """Whether the symmetric matrix is a positive multiple of its own square, so semidefinite."""
    scale = matrix.terms[min(matrix.terms, key=rank)]
    rewriter, gap = Rewriter(scope, matrix), matrix.dot(matrix, scope) - matrix * scale
    while gap and rewriter.learn():
        gap = rewriter.reduced(gap)
    return not gap and matrix == matrix.T and scope.shows(scale, POS)


def by_definite_hypotheses(goal: Goal) -> bool:
    """If ``M`` is semidefinite, the trace of ``BᵀMB`` is not negative."""
    scope = goal.scope
    symbols = (lone(a, scope) for a in sorted(goal.form.inner) if isinstance(a, MatrixVariable))
    for side in (side for symbol in symbols for side in (symbol, symbol.T)):
        for matrix, signs in goal.scope.definite_facts:
            if len(matrix.terms) > 1 and matrix.rows == side.rows and side.columns != ONE:
                value = trace(chained([side.T, matrix, side], scope), scope)
                if not value.terms.keys().isdisjoint(goal.form.terms):
                    scope = scope.given(value, signs | ZERO)
    return scope is not goal.scope and goal.reduces_to(goal.form, scope=scope, cost=2)


def by_change_of_vector(goal: Goal) -> bool:
    """Where ``M⁻¹v`` occurs, write ``v`` as ``Mz``."""
    brackets = (
        atom.word for atom in goal.form.atoms if isinstance(atom, Trace) and atom.is_bracket
    )
    ends = (word[-2:] for found in brackets for word in (found, mirrored(found)) if word[1:])
    for (factor, transposed), (v, _) in ends:
        compound = isinstance(factor, Inverse) and not factor.undoes(False)
        if compound and isinstance(v, MatrixVariable) and v not in factor.inner:
            matrix = factor.args[0].T if transposed else factor.args[0]
            image = matrix.dot(new_vector(v.rows, goal.scope), goal.scope)
            return goal.reduces_to(substitute(goal.form, {v: image}, goal.scope))
    return False


def _spectrum(matrix: MatrixVariable, scope: Scope) -> Matrix:
    """A new diagonal matrix, which is as definite as this one."""
    eigenvalues = fresh(
        variable("λ", Sort("array", arguments=(INTEGER,))), scope.definite(lone(matrix, scope))
    )

    def entries(i: Form, j: Form, inside: Scope) -> Form:
        return delta(i - j, inside) * Entry.of(None, eigenvalues.form, i).form

    return tabulate(matrix.rows, matrix.rows, entries, scope)


def by_common_basis(goal: Goal) -> bool:
    """Two symmetric matrices, the first positive definite, are ``BBᵀ`` and ``BΛBᵀ``."""
    scope = goal.scope
    pair = [a for a in sorted(goal.form.inner) if isinstance(a, MatrixVariable) and a.symmetric]
    for first, second in permutations(pair) if len(pair) == 2 else ():
        if first.rows == second.rows and scope.definite(lone(first, scope)) == POS:
            new = MatrixVariable.named(first.symbol, first.rows, first.rows, new=True)
            basis = lone(new, scope)
            scope = scope.assuming(determinant(basis, scope), NONZERO)
            values = {
                first: basis.dot(basis.T, scope),
                second: chained([basis, _spectrum(second, scope), basis.T], scope),
            }
            form = substitute(goal.form, values, scope)
            return goal.reduces_to(form, scope=scope) and goal.cite(Theorem.SPECTRAL)
    return False


def by_eigenvalues(goal: Goal) -> bool:
    """A goal in one symmetric matrix and some vectors is the same in the matrix's eigenbasis."""
    scope, vectors = goal.scope, _vectors(goal)
    factors = {atom for atom in goal.form.inner if isinstance(atom, Factor)}
    others: list[Any] = [atom for atom in factors - {*vectors} if not isinstance(atom, Inverse)]
    hidden = goal.form.height or any(
        atom.data is not None
        for atom in goal.form.inner - factors
        if not atom.inner.isdisjoint(factors)
    )
    matrix = others[0] if len(others) == 1 else None
    if hidden or not isinstance(matrix, MatrixVariable) or not matrix.symmetric:
        return False
    turned = {
        v: new_vector(v.rows, scope) for v in vectors if not scope.reduce(v.rows - matrix.rows)
    }
    values = turned | {matrix: _spectrum(matrix, scope)}
    form = substitute(goal.form, values, scope.writing_out())
    return goal.reduces_to(form, scope=scope.writing_out()) and goal.cite(Theorem.SPECTRAL)
