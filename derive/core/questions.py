"""The rule of algebra: from a statement to goals about the signs of normal forms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count

from derive.core.algebra.bits import NONNEG, NONZERO, POS, ZERO
from derive.core.algebra.blocks import quartered
from derive.core.algebra.forms import NIL, ONE, Form
from derive.core.algebra.inverses import Inverse, determinant
from derive.core.algebra.matrices import Matrix, chained, entry, fits, trace
from derive.core.algebra.reading import SIGNS
from derive.core.algebra.reading_matrices import added, fit
from derive.core.algebra.scope import Contradiction, Scope
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import obstacles_ignored
from derive.core.domain import conditions
from derive.core.goals import Goal, Shown
from derive.core.hypotheses import cells, known_from
from derive.core.joins import branches_agree
from derive.core.sorts import CONNECTIVES, INTEGER, Sort, matrix_sort
from derive.core.squares import FEW, holds_by_parts, with_squares
from derive.core.terms import FALSE, Term, as_term, variable
from derive.core.theorem import Inference, Theorem, assumed, check, rule


class Asker:
    """Puts a rule's goals to a tactic, and keeps the evidence that it gives for them."""

    def __init__(self, tactic: Callable[[Goal], Shown | None], searches: bool = True) -> None:
        self.tactic, self.searches, self.workspace = tactic, searches, WORKSPACE.get()
        self.evidence: list[Shown] = []

    def __init_subclass__(cls) -> None:
        raise TypeError("an Asker cannot be changed")

    def __call__(self, goal: Goal) -> bool:
        shown = self.tactic(goal)
        if shown is not None:
            check(type(shown) is Shown and shown.goal is goal, "another goal was shown")
            self.evidence.append(shown)
        return shown is not None


@rule
def algebra(
    facts: tuple[Theorem, ...], defining: tuple[Theorem, ...], statement: Term, ask: Asker
) -> Inference:
    """A statement with no connective, from the normal forms of ``facts``.

    Each of its conditions must be plain from those, or among ``defining``.
    """
    assumptions = assumed((*facts, *defining))
    check(type(ask) is Asker, "only evidence can answer a goal")
    known = known_from([fact.statement for fact in facts])
    if known is not None:
        known = known._replace(stated=known.stated.union(d.statement for d in defining))
        check(all(map(known.meets, conditions(statement))), "its terms may have no value")
        question = Question(known.scope, ask, (statement, *known.stated))
        try:
            shown = statement.op == "defined" or statement in known.stated
            shown = shown or question.holds(statement)
        except Contradiction:
            shown = False
        plain = statement.op not in SIGNS and statement.op not in CONNECTIVES
        check(shown or (plain and known.sees(statement)), "it does not follow by algebra")
    return Inference(assumptions, statement)


@dataclass(frozen=True)
class Question:
    """Asks whether statements follow from the facts of ``scope``, which are those in ``terms``."""

    scope: Scope
    ask: Asker
    terms: tuple[Term, ...]

    def new(self, sort: Sort) -> Iterator:
        """The normal forms of variables that nothing mentions, and that a replay makes alike."""
        variables = (variable(f"_new{n}", sort) for n in count())
        return (self.scope.read(x) for x in variables if not any(x in t.free for t in self.terms))

    def sign(self, form: Form, allowed: int) -> bool:
        return self.ask(Goal(form, allowed, self.scope))

    def holds(self, fact: Term) -> bool:
        op, args = fact.op, fact.args
        if fact is FALSE:
            return self.sign(-ONE, POS)
        if op == "==":
            return self.equal(*args)
        if op == "joined":
            return branches_agree(fact, self.scope, self.new, self.ask)
        if op not in (*SIGNS, "symmetric", "invertible", "definite", "semidefinite"):
            return False
        if holds_by_parts(fact, self.scope):
            return True
        question = replace(self, scope=with_squares(self.scope, args))
        return question.compare(op, *args) if op in SIGNS else question.matrix_is(op, *args)

    def equal(self, a: Term, b: Term) -> bool:
        if rest := _without_shared(a, b):
            with WORKSPACE.get().budget.share(0.5), obstacles_ignored():
                if self.equal(*rest):
                    return True
        return self.compare("==", a, b)

    def compare(self, relation: str, a: Term, b: Term) -> bool:
        scope, allowed = self.scope, SIGNS[relation]
        if not a.sort.shape:
            return self.sign(scope.read(a) - scope.read(b), allowed)
        gap = added([scope.read(a), scope.read(b) * -ONE], scope)
        if gap.scalar is not None:
            return self.sign(gap.scalar, allowed)
        if relation == "!=":
            return self.sign(trace(gap.T.dot(gap, scope), scope), POS)
        return self.zero(gap)

    def zero(self, matrix: Matrix) -> bool:
        matrix = self.scope.reduce(matrix)
        if quarters := quartered(matrix, self.scope):
            return all(self.zero(block) for row in quarters[1] for block in row)
        versions = dict.fromkeys((_multiplied_through(matrix, self.scope), matrix))
        return not matrix or any(map(self._zero_entries, versions))

    def _zero_entries(self, matrix: Matrix) -> bool:
        scope = self.scope
        if places := cells(matrix, scope):
            return all(self.sign(entry(matrix, i, j, scope), ZERO) for i, j in places)
        sizes = zip(self.new(INTEGER), (matrix.rows, matrix.columns), strict=False)
        limits = [(index.atom, NIL, scope.reduce(n) - 1) for index, n in sizes]
        inside = scope.within(limits)
        general = entry(matrix, limits[0][0].form, limits[1][0].form, inside)
        return replace(self, scope=inside).sign(general, ZERO)

    def matrix_is(self, kind: str, term: Term) -> bool:
        scope, matrix = self.scope, self.scope.read(term)
        if not fits(matrix.rows, matrix.columns, scope):
            return False
        if kind == "symmetric":
            return self.zero(matrix - matrix.T)
        if kind == "invertible":
            return self.sign(determinant(matrix, scope), NONZERO)
        allowed = POS if kind == "definite" else NONNEG
        if matrix.scalar is not None:
            return self.sign(matrix.scalar, allowed)
        if not scope.definite(matrix) & ~allowed:
            return True
        if not self.ask.searches or not self.zero(matrix - matrix.T):
            return False
        if allowed == POS and scope.shows(determinant(matrix, scope), NONZERO):
            allowed = NONNEG
        v = next(self.new(matrix_sort(term.sort.shape[0], as_term(1))))
        fit(v.rows, matrix.rows, scope)
        scope = scope.assuming(trace(v.T.dot(v, scope), scope), POS)
        quadratic = trace(chained([v.T, matrix, v], scope), scope)
        return replace(self, scope=scope).sign(quadratic, allowed)


def _multiplied_through(matrix: Matrix, scope: Scope) -> Matrix:
    """The matrix times what cancels an inverse at each of its ends. It is zero only if that is."""
    for _ in range(2):
        firsts = (word[0] for word in matrix.terms if word)
        ends = (
            (f, turned) for f, turned in firsts if isinstance(f, Inverse) and not f.undoes(False)
        )
        factor, transposed = max(
            ends, key=lambda letter: len(letter[0].inner), default=(None, False)
        )
        if factor is not None:
            matrix = (factor.args[0].T if transposed else factor.args[0]).dot(matrix, scope)
        matrix = matrix.T
    return matrix


def _without_shared(a: Term, b: Term) -> tuple[Term, Term] | None:
    """Two long sums or products, less the parts that both begin and end with, or anywhere share."""
    if a.op != b.op or a.op not in ("add", "multiply") or len(a.args) <= FEW:
        return None
    left, right = list(a.args), list(b.args)
    if a.sort.shape:
        for end in (0, -1):
            while left[1:] and right[1:] and left[end] is right[end]:
                del left[end], right[end]
    else:
        for part in a.args:
            if part in right and left[1:] and right[1:]:
                left.remove(part)
                right.remove(part)
    sides = Term(a.op, tuple(left)), Term(a.op, tuple(right))
    alike = bool(sides[0].sort.shape) == bool(sides[1].sort.shape)
    return sides if alike and len(left) < len(a.args) else None
