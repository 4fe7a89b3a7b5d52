"""Tactics for matrices: rewriting words by known relations, and writing them out in entries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from derive.core.algebra.bits import NONZERO
from derive.core.algebra.change import substitute
from derive.core.algebra.factors import MatrixVariable, Table
from derive.core.algebra.forms import ONE, Form
from derive.core.algebra.inverses import Determinant, Inverse, OfSquare, inverse, invertible
from derive.core.algebra.matrices import (
    Matrix,
    Trace,
    Word,
    chained,
    identity,
    lone,
    mirrored,
    rotations,
    size,
    spelled,
    trace,
)
from derive.core.algebra.quotients import canonical, reciprocal, vanishes
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Fold
from derive.core.algebra.workspace import spend
from derive.core.goals import matrices, steps
from derive.core.goals.evidence import Shown, zero
from derive.tactics.rules.goal import Task, surely_defined, using

_MAX_RULES, _MAX_PASSES = 40, 30


def _weight(word: Word) -> tuple[int, int]:
    """Rewriting removes the inverses of compound matrices first, then shortens."""
    return sum(isinstance(f, Inverse) and not f.undoes(False) for f, _ in word), len(word)


def rank(word: Word) -> tuple[Any, ...]:
    return _weight(word), word


class _Multiple(NamedTuple):
    """``scale · before · relation · after``, with the relation transposed if asked."""

    relation: _Relation
    scale: Form = ONE
    before: Word = ()
    after: Word = ()
    transposed: bool = False


@dataclass(eq=False)
class _Relation:
    """A matrix that is zero: the sum of ``multiples``, or the core's known zero at ``place``.

    One with neither, such as ``A⁻¹A − I``, is zero in the normal form.
    """

    matrix: Matrix
    multiples: list[_Multiple] = field(default_factory=list)
    place: int | None = None

    @property
    def T(self) -> _Relation:
        return _Relation(self.matrix.T, [_Multiple(self, transposed=True)])


class _Rule(NamedTuple):
    """That a word equals ``value``, because ``relation`` is their difference."""

    value: Matrix
    relation: _Relation


def _word(word: Word) -> Matrix:
    """The word as it stands, with nothing cancelled."""
    return Matrix(size(word[0])[0], size(word[-1])[1], [(word, ONE)])


class Rewriter:
    """Equations between matrices, each read as "its heaviest word equals the rest".

    It remembers how each came about, so that the core can work out again those that were used.
    """

    def __init__(self, scope: Scope, subject: Form) -> None:
        self.scope = scope
        self.rules: dict[Word, _Rule] = {}
        self.passes: list[list[tuple[Trace, Form, _Relation]]] = []
        stated = matrices.known_zeros((), scope)
        atoms = sorted(surely_defined([subject, *stated], scope))
        self.brackets = [a.word for a in atoms if isinstance(a, Trace) and a.is_bracket]
        self.brackets += [mirrored(word) for word in self.brackets]
        # A relation may be multiplied by the inverse of a factor that the claim never inverts.
        related = {f for relation in stated for word in relation.terms for f, _ in word}
        plain = (lone(f, scope) for f in sorted(related) if isinstance(f, MatrixVariable))
        atoms += [a for m in plain if invertible(m, scope) for a in inverse(m, scope).atoms]
        self.factors = tuple(atom for atom in atoms if isinstance(atom, OfSquare))
        for atom in self.factors:
            if letter := atom.undoes(False):
                pairs, one = (((atom, False), letter), (letter, (atom, False))), identity(atom.rows)
                for word in (word for pair in pairs for word in (pair, mirrored(pair))):
                    self.rules[word] = _Rule(one, _Relation(_word(word) - one))
        self.known = matrices.known_zeros(self.factors, scope)
        given = (_Relation(m, place=place) for place, m in enumerate(self.known) if m)
        self.pending = [version for relation in given for version in (relation, relation.T)]

    def _around(self, before: Word, middle: Matrix, after: Word) -> Matrix:
        left, right = ([spelled(word, self.scope)] if word else [] for word in (before, after))
        return chained([*left, middle, *right], self.scope)

    def _match(self, word: Word) -> tuple[Word, _Rule, Word] | None:
        spend(len(word) * len(self.rules) // 2)
        for lead, rule in self.rules.items():
            for start in range(len(word) - len(lead) + 1):
                if word[start : start + len(lead)] == lead:
                    return word[:start], rule, word[start + len(lead) :]
        return None

    def _reduced(self, matrix: Matrix) -> tuple[Matrix, list[_Multiple]]:
        """The matrix once no rule applies, and the multiples that were added to it."""
        added = []
        while found := next(((w, m) for w in matrix.terms if (m := self._match(w))), None):
            word, (before, rule, after) = found
            c, value = matrix.terms[word], self._around(before, rule.value, after)
            matrix = matrix - Matrix(matrix.rows, matrix.columns, [(word, c)]) + value * c
            added.append(_Multiple(rule.relation, -c, before, after))
        return matrix, added

    def learn(self) -> bool:
        """Turn the lightest waiting equation into a rule. False when there is none."""
        self.pending.sort(key=lambda r: max(map(rank, r.matrix.terms), default=()), reverse=True)
        while self.pending and len(self.rules) < _MAX_RULES:
            waiting = self.pending.pop()
            matrix, added = self._reduced(waiting.matrix)
            lead = max(matrix.terms, key=rank, default=())
            if not lead or not self.scope.shows(matrix.terms[lead], NONZERO):
                continue
            scale = reciprocal(matrix.terms[lead])
            rest = ((w, canonical(-c * scale)) for w, c in matrix.terms.items() if w != lead)
            value = Matrix(matrix.rows, matrix.columns, rest)
            for old in [old for old in self.rules if _contains(old, lead)]:
                self.pending.append(self.rules.pop(old).relation)
            reduced = _Relation(matrix, [_Multiple(waiting), *added])
            relation = _Relation(_word(lead) - value, [_Multiple(reduced, scale)])
            self.rules[lead] = _Rule(value, relation)
            self.pending += self._overlaps(lead, self.rules[lead])
            return True
        return False

    def _overlaps(self, lead: Word, rule: _Rule) -> Iterator[_Relation]:
        """Where a word can be rewritten in two ways, the two results are equal."""
        for other in self.rules.items():
            for (left, a), (right, b) in (((lead, rule), other), (other, (lead, rule))):
                for shared in range(1, min(len(left), len(right))):
                    if left[-shared:] == right[:shared]:
                        before, after = left[:-shared], right[shared:]
                        gap = self._around((), a.value, after) - self._around(before, b.value, ())
                        ways = (
                            _Multiple(b.relation, ONE, before),
                            _Multiple(a.relation, -ONE, (), after),
                        )
                        yield _Relation(gap, list(ways))
        # The second way may be to take a 1×1 part out as a scalar.
        row = next((lead[k:] for k in range(1, len(lead)) if size(lead[k])[0] == ONE), None)
        for word in self.brackets:
            if row and word[: len(row)] == row and (after := word[len(row) :]):
                matrix = self._around((), rule.relation.matrix, after)
                found = _Relation(matrix, [_Multiple(rule.relation, after=after)])
                yield from (found, found.T)

    def rewritten(self, form: Form) -> Form:
        """The form with its traces rewritten. Turning a trace can lead in a circle."""
        seen: set[Form] = set()
        while form not in seen and len(seen) < _MAX_PASSES:
            seen.add(form)
            values, rewrites = {}, []
            for atom in sorted(form.inner):
                if isinstance(atom, Trace) and (found := self._trace(atom)):
                    values[atom], scale, relation = found
                    rewrites.append((atom, scale, relation))
            if rewrites:
                self.passes.append(rewrites)
                form = self.scope.reduce(substitute(form, values, self.scope))
        return form

    def _trace(self, atom: Trace) -> tuple[Form, Form, _Relation] | None:
        """The trace's value, which is the trace less a multiple of the trace of a relation."""
        words = [atom.word] if atom.is_bracket else rotations(atom.word)
        word = next(filter(self._match, words), None)
        if word is None:
            return None
        matrix, added = self._reduced(_word(word))
        form, relation = trace(matrix, self.scope), _Relation(matrix - _word(word), added)
        line = (atom.form - form).linear_in(atom) if atom in form.inner else None
        if line and self.scope.shows(line[0], NONZERO):
            scale = -reciprocal(line[0])
            return line[1] * scale, scale, relation
        return form, -ONE, relation

    def choices(self) -> tuple[Any, ...]:
        """What the core's rule needs in order to make the same rewrites."""
        sums: list[tuple[matrices.Multiple, ...]] = []

        @cache
        def place_of(relation: _Relation) -> int | None:
            multiples = []
            for inner, scale, before, after, transposed in relation.multiples:
                if (place := place_of(inner)) is not None:
                    shape = inner.matrix.T if transposed else inner.matrix
                    left = spelled(before, self.scope) if before else identity(shape.rows)
                    right = spelled(after, self.scope) if after else identity(shape.columns)
                    multiples.append((left * scale, place, transposed, right))
            if not multiples:
                return relation.place
            sums.append(tuple(multiples))
            return len(self.known) + len(sums) - 1

        passes = tuple(
            tuple(
                (atom, scale, place_of(r)) for atom, scale, r in rewrites if place_of(r) is not None
            )
            for rewrites in self.passes
        )
        return self.factors, tuple(sums), passes


def _contains(word: Word, part: Word) -> bool:
    return any(word[k : k + len(part)] == part for k in range(len(word) - len(part) + 1))


def by_relations(task: Task) -> Shown | None:
    """``M·M⁻¹ = I``, the equations among the hypotheses, and what they imply between them."""
    if not any(isinstance(atom, Trace) for atom in task.form.inner):
        return None
    rewriter, form = Rewriter(task.scope, task.form), task.form
    while rewriter.learn():
        form = rewriter.rewritten(form)
        if vanishes(form) or task.scope.shows(form, task.allowed):
            break
    return task.by(matrices.relations, *rewriter.choices()) if form != task.form else None


def by_outer_entries(task: Task) -> Shown | None:
    """Write products out in entries, but not those inside a function, such as a layer's input."""
    nested = any(isinstance(atom, Table) and atom.args[0].height for atom in task.form.inner)
    if task.scope.explicit or not nested:
        return None
    return task.by(matrices.outer_entries, then=[using(zero)])


def by_entries(task: Task) -> Shown | None:
    """Write products of matrices as sums of entries, and sums of known length as their terms."""
    wordy = any(isinstance(atom, Trace | Determinant | Fold) for atom in task.form.inner)
    if task.scope.explicit or not wordy:
        return None
    facts = (*task.scope.solutions, *(atom for fact, _ in task.scope.facts for atom in fact.atoms))
    stated = any(isinstance(atom, Trace | Determinant) for atom in facts)
    if task.scope.writing_out().reduce(task.form) == task.form and not stated:
        return None
    return task.by(steps.in_entries, cost=0)
