"""Rules for matrices: rewriting words by known relations, and writing them out in entries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from derive.core.algebra.bits import NONZERO, ZERO
from derive.core.algebra.change import substitute
from derive.core.algebra.factors import MatrixVariable, Table
from derive.core.algebra.forms import ONE, Atom, Form, Number, product, term, total
from derive.core.algebra.inverses import Determinant, Inverse, Repeated, inverse, invertible
from derive.core.algebra.matrices import (
    Matrix,
    Trace,
    Word,
    between_units,
    chained,
    identity,
    lone,
    mirrored,
    rotations,
    size,
    spelled,
    trace,
    written_out,
)
from derive.core.algebra.quotients import canonical, reciprocal, vanishes
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Fold
from derive.core.algebra.workspace import spend
from derive.tactics.rules.goal import Goal, surely_defined

_MAX_RULES, _MAX_PASSES = 40, 30


def _weight(word: Word) -> tuple[int, int]:
    """Rewriting removes the inverses of compound matrices first, then shortens."""
    return sum(isinstance(f, Inverse) and not f.undoes(False) for f, _ in word), len(word)


def rank(word: Word) -> tuple[Any, ...]:
    return _weight(word), word


class Rewriter:
    """Equations between matrices, each read as "its heaviest word equals the rest"."""

    def __init__(self, scope: Scope, subject: Form | Matrix) -> None:
        self.scope = scope
        self.rules: dict[Word, Matrix] = {}
        self.pending = [scope.reduce(relation) for relation in scope.relations]
        atoms = sorted(surely_defined([subject, *self.pending], scope))
        self.brackets = [a.word for a in atoms if isinstance(a, Trace) and a.is_bracket]
        self.brackets += [mirrored(word) for word in self.brackets]
        # A relation may be multiplied by the inverse of a factor that the claim never inverts.
        related = {f for relation in self.pending for word in relation.terms for f, _ in word}
        plain = (lone(f, scope) for f in sorted(related) if isinstance(f, MatrixVariable))
        atoms += [a for m in plain if invertible(m, scope) for a in inverse(m, scope).atoms]
        for power in (atom for atom in atoms if isinstance(atom, Repeated)):
            own, base = lone(power, scope), power.args[0]
            self.pending.append(own.dot(base, scope) - base.dot(own, scope))
        for atom in (atom for atom in atoms if isinstance(atom, Inverse)):
            own, inverted, one = lone(atom, scope), atom.args[0], identity(atom.rows)
            self.pending += [own.dot(inverted, scope) - one, inverted.dot(own, scope) - one]
            if letter := atom.undoes(False):
                pairs = ((atom, False), letter), (letter, (atom, False))
                self.rules |= {word: one for pair in pairs for word in (pair, mirrored(pair))}
        self.pending = [m for relation in self.pending if relation for m in (relation, relation.T)]

    def _around(self, before: Word, middle: Matrix, after: Word) -> Matrix:
        left, right = ([spelled(word, self.scope)] if word else [] for word in (before, after))
        return chained([*left, middle, *right], self.scope)

    def step(self, word: Word) -> Matrix | None:
        spend(len(word) * len(self.rules) // 2)
        for lead, value in self.rules.items():
            for start in range(len(word) - len(lead) + 1):
                if word[start : start + len(lead)] == lead:
                    return self._around(word[:start], value, word[start + len(lead) :])
        return None

    def reduced(self, matrix: Matrix) -> Matrix:
        while found := next(
            ((w, s) for w in matrix.terms if (s := self.step(w)) is not None), None
        ):
            word, value = found
            c = matrix.terms[word]
            matrix = matrix - Matrix(matrix.rows, matrix.columns, [(word, c)]) + value * c
        return matrix

    def learn(self) -> bool:
        """Turn the lightest waiting equation into a rule. False when there is none."""
        self.pending.sort(key=lambda m: max(map(rank, m.terms), default=()), reverse=True)
        while self.pending and len(self.rules) < _MAX_RULES:
            relation = self.reduced(self.pending.pop())
            lead = max(relation.terms, key=rank, default=())
            if not lead or not self.scope.shows(relation.terms[lead], NONZERO):
                continue
            scale = -reciprocal(relation.terms[lead])
            rest = ((w, canonical(c * scale)) for w, c in relation.terms.items() if w != lead)
            value = Matrix(relation.rows, relation.columns, rest)
            for old in [old for old in self.rules if _contains(old, lead)]:
                was = self.rules.pop(old)
                self.pending.append(was - Matrix(was.rows, was.columns, [(old, ONE)]))
            self.rules[lead] = value
            self.pending += self._overlaps(lead, value)
            return True
        return False

    def _overlaps(self, lead: Word, value: Matrix) -> Iterator[Matrix]:
        """Where a word can be rewritten in two ways, the two results are equal."""
        for other in self.rules.items():
            for (first, a), (second, b) in (((lead, value), other), (other, (lead, value))):
                for shared in range(1, min(len(first), len(second))):
                    if first[-shared:] == second[:shared]:
                        yield self._around((), a, second[shared:]) - self._around(
                            first[:-shared], b, ()
                        )
        # The second way may be to take a 1×1 part out as a scalar.
        row = next((lead[k:] for k in range(1, len(lead)) if size(lead[k])[0] == ONE), None)
        for word in self.brackets:
            if row and word[: len(row)] == row and word[len(row) :]:
                found = self._around((), spelled(lead, self.scope) - value, word[len(row) :])
                yield from (found, found.T)

    def rewritten(self, form: Form) -> Form:
        """The form with its traces rewritten. Turning a trace can lead in a circle."""
        seen: set[Form] = set()
        while form not in seen and len(seen) < _MAX_PASSES:
            seen.add(form)
            atoms = (atom for atom in sorted(form.inner) if isinstance(atom, Trace))
            values = {atom: value for atom in atoms if (value := self._trace(atom)) is not None}
            form = substitute(form, values, self.scope)
        return form

    def _trace(self, atom: Trace) -> Form | None:
        words = [atom.word] if atom.is_bracket else rotations(atom.word)
        value = next((value for word in words if (value := self.step(word)) is not None), None)
        if value is None:
            return None
        form = trace(self.reduced(value), self.scope)
        line = (atom.form - form).linear_in(atom) if atom in form.inner else None
        return (
            -line[1] * reciprocal(line[0]) if line and self.scope.shows(line[0], NONZERO) else form
        )


def _contains(word: Word, part: Word) -> bool:
    return any(word[k : k + len(part)] == part for k in range(len(word) - len(part) + 1))


def by_relations(goal: Goal) -> bool:
    """``M·M⁻¹ = I``, the equations among the hypotheses, and what they imply between them."""
    if not any(isinstance(atom, Trace) for atom in goal.form.inner):
        return False
    rewriter, form = Rewriter(goal.scope, goal.form), goal.form
    while rewriter.learn():
        form = goal.scope.reduce(rewriter.rewritten(form))
        if vanishes(form):
            return bool(goal.allowed & ZERO)
        if goal.scope.shows(form, goal.allowed):
            return True
    return form != goal.form and goal.reduces_to(form)


def by_outer_entries(goal: Goal) -> bool:
    """Write products out in entries, but not those inside a function, such as a layer's input."""
    nested = any(isinstance(atom, Table) and atom.args[0].height for atom in goal.form.inner)
    if goal.scope.explicit or not nested:
        return False
    return vanishes(_outer_entries(goal.form, goal.scope))


def _outer_entries(form: Form, scope: Scope) -> Form:
    def factor(atom: Atom, exponent: Number) -> Form:
        if not isinstance(atom, Trace) or not atom.is_bracket or exponent < 0:
            return term(1, {atom: exponent})
        i, within, j = between_units(atom.word)
        value = written_out(within, i, j, scope, _outer_entries) if within[1:] else atom.form
        return value ** int(exponent)

    return total(product(factor(*part) for part in m) * c for m, c in form.terms.items())


def by_entries(goal: Goal) -> bool:
    """Write products of matrices as sums of entries, and sums of known length as their terms."""
    wordy = any(isinstance(atom, Trace | Determinant | Fold) for atom in goal.form.inner)
    if goal.scope.explicit or not wordy:
        return False
    facts = (*goal.scope.solutions, *(atom for fact, _ in goal.scope.facts for atom in fact.atoms))
    stated = any(isinstance(atom, Trace | Determinant) for atom in facts)
    if goal.scope.writing_out().reduce(goal.form) == goal.form and not stated:
        return False
    return goal.reduces_to(goal.form, scope=goal.scope.reworked(explicit=True), cost=0)


def multiplied_through(matrix: Matrix, scope: Scope) -> Matrix:
    """The matrix times what cancels an inverse at each of its ends. It is zero only if that is."""
    for _ in range(2):
        ends = (word[0] for word in matrix.terms if word and _weight(word[:1])[0])
        factor, transposed = max(
            ends, key=lambda letter: len(letter[0].inner), default=(None, False)
        )
        if factor is not None:
            matrix = (factor.args[0].T if transposed else factor.args[0]).dot(matrix, scope)
        matrix = matrix.T
    return matrix
