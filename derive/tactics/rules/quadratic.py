"""Tactics for inequalities between matrices: quadratic forms, and eigenvalues."""

from __future__ import annotations

from dataclasses import replace
from itertools import permutations
from typing import Any

from derive.core.algebra.bits import NONNEG, POS
from derive.core.algebra.change import Direction, substitute
from derive.core.algebra.factors import MatrixVariable, tabulate
from derive.core.algebra.forms import ONE, Form, number, ratio
from derive.core.algebra.inverses import Inverse, inverse
from derive.core.algebra.leaves import Variable, fresh
from derive.core.algebra.matrices import (
    Factor,
    Matrix,
    Trace,
    chained,
    identity,
    lone,
    mirrored,
    trace,
    unit,
)
from derive.core.algebra.quotients import reciprocal
from derive.core.algebra.scope import Scope
from derive.core.goals import matrices, steps
from derive.core.goals.evidence import Goal, Shown, evident
from derive.core.sorts import INTEGER, Sort
from derive.core.terms import variable
from derive.tactics.rules.goal import Task, attempt, first, using
from derive.tactics.rules.words import by_relations, rank

_EIGENVALUES = variable("λ", Sort("array", arguments=(INTEGER,)))


def _vectors(task: Task) -> list[MatrixVariable]:
    return [
        v for v in sorted(task.form.inner) if isinstance(v, MatrixVariable) and v.columns == ONE
    ]


def by_completing_the_square(task: Task) -> Shown | None:
    """A quadratic in a vector, with a semidefinite Hessian, is least where its gradient is 0."""
    # It must be smooth at every value of the vector, whatever the facts say of this one.
    smooth = (v for v in _vectors(task) if task.scope.bare.defined(task.form, v, smooth=True))
    return first(_least_in(task, v) for v in smooth)


def _least_in(task: Task, v: MatrixVariable) -> Shown | None:
    form, scope = task.form, task.scope

    def slope(of: Form, i: Form, inside: Scope) -> Form:
        return Direction(inside, v, lambda *_: unit(i, v.rows))(of)

    hessian = tabulate(v.rows, v.rows, lambda i, j, s: slope(slope(form, i, s), j, s), scope)
    if v in hessian.inner or not hessian:
        return None
    gradient = tabulate(v.rows, ONE, lambda i, _, s: slope(form, i, s), scope)
    gradient, least = (
        substitute(part, {v: Matrix(v.rows, ONE)}, scope) for part in (gradient, form)
    )
    scale = hessian.terms[min(hessian.terms, key=rank)]
    if scope.definite(hessian) == POS:
        step = inverse(hessian, scope).dot(gradient, scope)
        least -= trace(gradient.T.dot(step, scope), scope) * ratio(1, 2)
        middle, side = hessian, lone(v, scope) + step
    elif not gradient and scope.shows(scale, POS):
        # The Hessian may be a multiple of a projection, and so of its own square.
        middle, side = identity(v.rows) * reciprocal(scale), hessian.dot(lone(v, scope), scope)
    else:
        return None

    def identical(goal: Goal) -> Shown | None:
        return evident(goal) or by_relations(replace(task, goal=goal, depth=1))

    square = using(matrices.semidefinite, middle * number(ratio(1, 2)), side, then=[identical])
    return task.by(
        steps.added, task.allowed, ((form - least, NONNEG),), then=[task.prover(), square]
    )


def by_definite_hypotheses(task: Task) -> Shown | None:
    """If ``M`` is semidefinite, the trace of ``BᵀMB`` is not negative."""
    scope, found = task.scope, []
    symbols = (lone(a, scope) for a in sorted(task.form.inner) if isinstance(a, MatrixVariable))
    for side in (side for symbol in symbols for side in (symbol, symbol.T)):
        for matrix, _ in scope.definite_facts:
            if len(matrix.terms) > 1 and matrix.rows == side.rows and side.columns != ONE:
                value = trace(chained([side.T, matrix, side], scope), scope)
                if not value.terms.keys().isdisjoint(task.form.terms):
                    goal = Goal(value, NONNEG, scope)
                    found.append(attempt(matrices.semidefinite, goal, matrix, side))
    return task.with_lemmas(filter(None, found), cost=2)


def by_change_of_vector(task: Task) -> Shown | None:
    """Where ``M⁻¹v`` occurs, write ``v`` as ``Mz``."""
    brackets = (
        atom.word for atom in task.form.atoms if isinstance(atom, Trace) and atom.is_bracket
    )
    ends = (word[-2:] for found in brackets for word in (found, mirrored(found)) if word[1:])
    for (factor, transposed), (v, _) in ends:
        compound = isinstance(factor, Inverse) and not factor.undoes(False)
        if compound and isinstance(v, MatrixVariable) and v not in factor.inner:
            return task.by(matrices.changed_vector, v, _new_like(v), factor, transposed)
    return None


def _new_like(matrix: MatrixVariable) -> MatrixVariable:
    return MatrixVariable.named(matrix.symbol, matrix.rows, matrix.columns, new=True)


def _eigenvalues(matrix: MatrixVariable, scope: Scope) -> Variable:
    return fresh(_EIGENVALUES, scope.definite(lone(matrix, scope)))


def by_common_basis(task: Task) -> Shown | None:
    """Two symmetric matrices, the first positive definite, are ``BBᵀ`` and ``BΛBᵀ``."""
    scope = task.scope
    pair = [a for a in sorted(task.form.inner) if isinstance(a, MatrixVariable) and a.symmetric]
    for a, b in permutations(pair) if len(pair) == 2 else ():
        if a.rows == b.rows and scope.definite(lone(a, scope)) == POS:
            return task.by(matrices.common_basis, a, b, _new_like(a), _eigenvalues(b, scope))
    return None


def by_eigenvalues(task: Task) -> Shown | None:
    """A goal in one symmetric matrix and some vectors is the same in the matrix's eigenbasis."""
    vectors = _vectors(task)
    factors = {atom for atom in task.form.inner if isinstance(atom, Factor)}
    others: list[Any] = [atom for atom in factors - {*vectors} if not isinstance(atom, Inverse)]
    matrix = others[0] if len(others) == 1 else None
    if task.form.height or not isinstance(matrix, MatrixVariable) or not matrix.symmetric:
        return None
    turned = tuple((v, _new_like(v)) for v in vectors)
    return task.by(matrices.eigenbasis, matrix, _eigenvalues(matrix, task.scope), turned)
