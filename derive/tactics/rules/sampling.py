"""Drops a goal that a sample point shows to be false, so that no work is spent on it.

Nothing here needs to be trusted: a mistake can only make the prover give up.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import product
from math import prod
from random import Random
from typing import Any

from flint import arb, arb_mat, fmpq

from derive.core.algebra.bits import ANY, NEG, POS, ZERO
from derive.core.algebra.calls import Call, Floor, Special
from derive.core.algebra.clauses import Clause
from derive.core.algebra.factors import MatrixVariable, Table
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.inverses import Determinant, Inverse
from derive.core.algebra.kinks import STATES, Kink
from derive.core.algebra.leaves import Constant, Entry, Opaque, Variable
from derive.core.algebra.matrices import Factor, Matrix, Trace, Unit
from derive.core.algebra.powers import Exp, Log, Parity, Power
from derive.core.algebra.quotients import Polynomial, Radical
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Fold, Sum
from derive.core.algebra.workspace import spend
from derive.core.goals import Goal

_DRAWS, _POINTS, _MAX_RANGE = 40, 5, 12
_INDICES = range(-1, 6)


class _Unusable(Exception):
    """The sample says nothing."""


def _sign(value: arb) -> int:
    return POS if value > 0 else NEG if value < 0 else ZERO if value == 0 else ANY


def _whole(value: arb) -> int:
    found = value.unique_fmpz() if value.is_finite() else None
    if found is None or abs(found) > 1000:
        raise _Unusable
    return int(found)


class _Sample:
    """A point whose coordinates are drawn as they are asked for."""

    def __init__(self, seed: int) -> None:
        self.random, self.style = Random(seed), seed % 4
        self.values: dict[Hashable, Any] = {}

    def draw(self, key: Hashable, signs: int = ANY, integer: bool = False) -> arb:
        if key not in self.values:
            size = self.random.randint(0, 3) if integer else self.random.randint(1, 1023) / 1024
            size = size * 4 if self.style % 2 and not integer else size or int(not signs & ZERO)
            turned = self.style > 1 and not integer and self.random.random() < 0.5
            self.values[key] = arb(-size if signs & NEG and (turned or not signs & POS) else size)
        return self.values[key]

    def __call__(self, form: Form, at: dict[Atom, Any]) -> arb:
        spend(3 * len(form.terms))
        for atom in form.atoms:
            if atom not in at:
                at[atom] = self.atom(atom, at)
        total = arb(0)
        for monomial, c in form.terms.items():
            powers = (
                at[a] ** (e if isinstance(e, int) else fmpq(*e.as_integer_ratio()))
                for a, e in monomial
            )
            total += prod(powers, start=arb(fmpq(c.numerator, c.denominator)))
        return total

    def _under(
        self, at: dict[Atom, Any], indices: list[Atom], values: tuple[int, ...]
    ) -> dict[Atom, Any]:
        kept = {atom: value for atom, value in at.items() if atom.inner.isdisjoint(indices)}
        return kept | dict(zip(indices, map(arb, values), strict=True))

    def _terms(self, binder: Any, at: dict[Atom, Any]) -> list[arb]:
        ranges = [range(_whole(self(a, at)), _whole(self(b, at)) + 1) for _, a, b in binder.limits]
        if any(len(span) > _MAX_RANGE for span in ranges):
            raise _Unusable
        indices = [index for index, _, _ in binder.limits]
        return [self(binder.args[0], self._under(at, indices, point)) for point in product(*ranges)]

    def atom(self, atom: Any, at: dict[Atom, Any]) -> arb:
        spend(5)
        if isinstance(atom, Variable):
            return self.draw(atom, atom.data.signs, atom.data.integer)
        if isinstance(atom, Fold):
            terms = self._terms(atom, at)
            return sum(terms, arb(0)) if isinstance(atom, Sum) else prod(terms, start=arb(1))
        if isinstance(atom, Trace | Determinant):
            matrix = self.matrix(atom.args[0], at)
            return matrix.trace() if isinstance(atom, Trace) else matrix.det()
        if isinstance(atom, Kink) and (state := _sign(self(atom.args[0], at))) != ANY:
            return self(atom.branches()[STATES.index(state)], at)
        args = [self(arg, at) for arg in atom.args if isinstance(arg, Form)]
        match atom:
            case Entry():
                sort = atom.array.data
                return self.draw((atom.array, *map(_whole, args[1:])), sort.signs, sort.integer)
            case Call() | Opaque():
                return self.draw(
                    (atom.data, *(arg.str(10, radius=False) for arg in args)),
                    POS if self.style < 2 else ANY,
                )
            case Polynomial() | Radical():
                return args[0]
            case Constant():
                return atom.ball({})
            case Exp() | Floor():
                return args[0].exp() if isinstance(atom, Exp) else args[0].floor()
            case Log():
                return abs(args[0]).log()
            case Power() | Parity():
                return (args[0] if args[1:] else arb(-1)) ** args[-1]
            case Special() if len(args) == 1:
                return getattr(args[0], atom.data.lower())()
        raise _Unusable

    def matrix(self, matrix: Matrix, at: dict[Atom, Any]) -> arb_mat:
        rows, columns = _whole(self(matrix.rows, at)), _whole(self(matrix.columns, at))
        if not 0 < min(rows, columns) <= max(rows, columns) <= _MAX_RANGE:
            raise _Unusable
        result = arb_mat(rows, columns)
        for word, c in matrix.terms.items():
            spend(10 * len(word))
            value = arb_mat([[int(i == j) for j in range(rows)] for i in range(rows)])
            for factor, transposed in word:
                if factor not in at:
                    at[factor] = self.factor(factor, at)
                value = value * (at[factor].transpose() if transposed else at[factor])
            result = result + value * self(c, at)
        return result

    def factor(self, factor: Factor, at: dict[Atom, Any]) -> arb_mat:
        rows, columns = _whole(self(factor.rows, at)), _whole(self(factor.columns, at))
        if isinstance(factor, Inverse):
            return self.matrix(factor.args[0], at).inv()
        if isinstance(factor, Table):
            return arb_mat(rows, columns, self._terms(factor, at))
        if isinstance(factor, Unit):
            return arb_mat(
                rows, 1, [int(k == _whole(self(factor.args[0], at))) for k in range(rows)]
            )
        if not isinstance(factor, MatrixVariable) or max(rows, columns) > _MAX_RANGE:
            raise _Unusable
        drawn = arb_mat(rows, columns, [self.draw((factor, k)) for k in range(rows * columns)])
        return drawn * drawn.transpose() if factor.symmetric else drawn

    def meets(self, clause: Clause, at: dict[Atom, Any]) -> bool:
        indices = list(clause.variables)
        if clause.is_equation and any(isinstance(a, Opaque) for a in clause.literals[-1][0].atoms):
            return True  # Goals come with it applied.
        if len(indices) > 2 or not all(index.is_integer() for index in indices):
            raise _Unusable
        points = (
            self._under(at, indices, point) for point in product(_INDICES, repeat=len(indices))
        )
        return all(
            any(not _sign(self(f, point)) & ~s for f, s in clause.literals) for point in points
        )


def _points(scope: Scope) -> list[tuple[_Sample, dict[Atom, Any]]]:
    """Some points that meet the facts; none if there is a fact that a sample cannot be held to."""
    tied = any(atom.args and not isinstance(atom, Call | Opaque) for atom in scope.solutions)
    if tied or scope.relations:
        return []
    found = []
    for seed in range(_DRAWS):
        sample = _Sample(seed)
        at: dict[Atom, Any] = {}
        try:
            for atom, value in scope.solutions.items():
                if isinstance(atom, Variable):
                    at[atom] = sample(scope.reduce(value), at)
            met = all(not _sign(sample(form, at)) & ~signs for form, signs in scope.facts)
            if met and all(sample.meets(clause, at) for clause in scope.clauses):
                minors = (sample.matrix(matrix, at) for matrix, _ in scope.definite_facts)
                found += [(sample, at)] if all(map(_plausibly_definite, minors)) else []
        except (_Unusable, ValueError, ZeroDivisionError):
            continue
        if len(found) == _POINTS:
            break
    return found


def _plausibly_definite(matrix: arb_mat) -> bool:
    """The coefficients of the characteristic polynomial alternate in sign."""
    return not any(c < 0 for c in (-matrix).charpoly().coeffs())


def is_hopeless(goal: Goal) -> bool:
    for sample, at in goal.scope.remembered(_points):
        try:
            if not _sign(sample(goal.form, at)) & goal.allowed:
                return True
        except (_Unusable, ValueError, ZeroDivisionError):
            continue
    return False
