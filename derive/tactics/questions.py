"""From a statement to goals for the rules."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.core.algebra.bits import NONNEG, NONZERO, POS, ZERO
from derive.core.algebra.blocks import quartered
from derive.core.algebra.factors import new_vector
from derive.core.algebra.forms import ONE, Form, number
from derive.core.algebra.inverses import determinant
from derive.core.algebra.leaves import Opaque
from derive.core.algebra.matrices import Matrix, chained, entry, span, trace
from derive.core.algebra.reading import SIGNS, Reader
from derive.core.algebra.reading_matrices import as_matrix, combine
from derive.core.algebra.scope import Contradiction, Scope
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import GaveUp, obstacles_ignored
from derive.tactics.evident import sign_by_parts
from derive.tactics.hypotheses import assume, cells, negation, property_of, spelled_out
from derive.tactics.rules.goal import Goal, Ledger
from derive.tactics.rules.order import prove
from derive.tactics.rules.words import multiplied_through
from derive.terms import binding
from derive.terms.claim import integers, walk
from derive.terms.logic import ForAll
from derive.terms.matrices import Semidefinite

_INFINITIES = (sp.oo, -sp.oo)
_FEW = 4  # More parts than this are looked at one by one, before they are multiplied out.


@dataclass(frozen=True)
class Question:
    """Asks whether statements follow from the facts of ``scope``, by rules up to ``depth``."""

    scope: Scope
    depth: int
    ledger: Ledger

    def sign(self, form: Form, allowed: int) -> bool:
        # A short proof is found long before a deep search would reach it.
        depths = range(min(self.depth, 1), self.depth + 1)
        return any(prove(Goal(form, allowed, self.scope, d, self.ledger, prove)) for d in depths)

    def compare(self, a: sp.Basic, relation: str, b: sp.Basic) -> bool:
        if a in _INFINITIES or b in _INFINITIES:
            places = product(self._places(a), self._places(b))
            return all(Relational(*ends, relation) is sp.true for ends in places)
        long = b == 0 and type(a) in (sp.Add, sp.Mul) and len(a.args) > _FEW and relation != "=="
        if long and not sign_by_parts(a, Reader(self.scope, {})) & ~SIGNS[relation]:
            return True
        if relation == "==" and (rest := _without_shared(a, b)):
            with WORKSPACE.get().budget.share(0.5), obstacles_ignored():
                if self.compare(rest[0], relation, rest[1]):
                    return True
        left, right = self.scope.read(a), self.scope.read(b)
        if isinstance(left, Form) and isinstance(right, Form):
            return self.sign(left - right, SIGNS[relation])
        # The number 0 stands for a zero matrix of any shape.
        parts = [part for side, part in ((a, left), (b, right * -ONE)) if side != 0]
        gap = combine(parts, True, self.scope)
        if gap.scalar is not None:
            return self.sign(gap.scalar, SIGNS[relation])
        if relation == "!=":
            return self.sign(trace(gap.T.dot(gap, self.scope), self.scope), POS)
        if relation != "==":
            raise GaveUp("matrices have no order: ask whether their difference is Semidefinite")
        return self.zero(gap)

    def _places(self, side: sp.Basic) -> tuple[sp.Expr, ...]:
        """Where a side may lie, as seen from infinity. A series or an integral may diverge."""
        if side in _INFINITIES:
            return (side,)
        unseen = any(isinstance(atom, Opaque) for atom in self.scope.read(side).inner)
        return (sp.S.Zero, *_INFINITIES) if unseen else (sp.S.Zero,)

    def zero(self, matrix: Matrix) -> bool:
        matrix = self.scope.reduce(matrix)
        if quarters := quartered(matrix, self.scope):
            return all(self.zero(block) for row in quarters[1] for block in row)
        versions = dict.fromkeys((multiplied_through(matrix, self.scope), matrix))
        return not matrix or any(map(self._zero_entries, versions))

    def _zero_entries(self, matrix: Matrix) -> bool:
        if places := cells(matrix, self.scope):
            return all(self.sign(entry(matrix, i, j, self.scope), ZERO) for i, j in places)
        limits = [span(n, self.scope) for n in (matrix.rows, matrix.columns)]
        inside = self.scope.within(limits)
        general = entry(matrix, limits[0][0].form, limits[1][0].form, inside)
        return replace(self, scope=inside).sign(general, ZERO)

    def definite(self, matrix: Matrix, allowed: int) -> bool:
        scope = self.scope
        if matrix.scalar is not None:
            return self.sign(matrix.scalar, allowed)
        if not scope.definite(matrix) & ~allowed:
            return True
        if self.depth < 1 or not self.zero(matrix - matrix.T):
            return False
        if allowed == POS and scope.shows(determinant(matrix, scope), NONZERO):
            allowed = NONNEG
        v = new_vector(matrix.rows, scope)
        scope = scope.assuming(trace(v.T.dot(v, scope), scope), POS)
        quadratic = trace(chained([v.T, matrix, v], scope), scope)
        return replace(self, scope=scope).sign(quadratic, allowed)

    def supposing(self, hypothesis: Boolean, fact: Boolean) -> bool:
        try:
            scope = assume(self.scope, hypothesis)
        except Contradiction:
            return True
        return replace(self, scope=scope).holds(fact)

    def holds(self, fact: Boolean) -> bool:
        fact, scope = spelled_out(fact), self.scope
        kind, subject = property_of(fact)
        if isinstance(fact, Relational):
            return self.compare(fact.lhs, fact.rel_op, fact.rhs)
        if isinstance(fact, sp.And):
            return all(map(self.holds, fact.args))
        if isinstance(fact, sp.Or):
            first, *others = fact.args
            return self.holds(first) or self.supposing(negation(first), sp.Or(*others))
        if isinstance(fact, sp.Implies):
            return self.supposing(*fact.args)
        if isinstance(fact, sp.Not):
            opposite = negation(fact.args[0])
            return not isinstance(opposite, sp.Not) and self.holds(opposite)
        if isinstance(fact, ForAll):
            body, guard = instantiated(fact)
            return self.supposing(guard, body)
        if kind == sp.Q.integer:
            return scope.bare.read(subject).is_integer
        if kind in (sp.Q.symmetric, sp.Q.invertible, sp.Q.positive_definite, Semidefinite):
            matrix = as_matrix(scope.read(subject))
            if scope.reduce(matrix.rows - matrix.columns):
                return False
            if kind == sp.Q.symmetric:
                return self.zero(matrix - matrix.T)
            if kind == sp.Q.invertible:
                return self.sign(determinant(matrix, scope), NONZERO)
            return self.definite(matrix, NONNEG if kind == Semidefinite else POS)
        return fact is sp.true or (fact is sp.false and self.sign(number(-1), POS))


def _without_shared(a: sp.Basic, b: sp.Basic) -> tuple[sp.Basic, sp.Basic] | None:
    """Two long sums or products, less the parts that both begin and end with, or anywhere share."""
    if type(a) is not type(b) or not (a.is_Add or a.is_Mul) or len(a.args) <= _FEW:
        return None
    left, right = list(a.args), list(b.args)
    if a.is_Matrix:
        for end in (0, -1):
            while left[1:] and right[1:] and left[end] == right[end]:
                del left[end], right[end]
    else:
        for part in a.args:
            if part in right and part.is_commutative:
                left.remove(part)
                right.remove(part)
    return (a.func(*left), a.func(*right)) if len(left) < len(a.args) else None


def instantiated(fact: ForAll) -> tuple[Boolean, Boolean]:
    """The fact and its guard, at new variables of which only what was declared is known."""
    whole, names = integers(walk(fact)), {}
    for variable in fact.bound_symbols:
        sort = {**variable.assumptions0, **({"integer": True} if variable in whole else {})}
        names[variable] = (
            sp.Dummy(variable.name, **sort) if variable.is_Symbol else binding.undeclared(variable)
        )
    return binding.substitute(fact.fact, names), binding.substitute(fact.guard, names)
