"""The facts that are in force, in normal form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from derive.core.algebra import signs as rules
from derive.core.algebra.bits import (
    ANY,
    NEG,
    NONNEG,
    NONPOS,
    NONZERO,
    POS,
    ZERO,
    flip,
    sign_of,
    times,
)
from derive.core.algebra.change import Change
from derive.core.algebra.clauses import Clause, Literal
from derive.core.algebra.factors import chain_rule
from derive.core.algebra.forms import Atom, Form, Smooth, cached_property, product, term, total
from derive.core.algebra.kinks import Absolute, Kink
from derive.core.algebra.leaves import Variable
from derive.core.algebra.matrices import Matrix
from derive.core.algebra.powers import Log
from derive.core.algebra.quotients import Exponential, Polynomial, Radical, factor, reciprocal
from derive.core.algebra.reading import Reader
from derive.core.algebra.sums import Limit
from derive.core.algebra.workspace import spend
from derive.core.terms import Term

_MAX_NESTED = 5


class Contradiction(Exception):
    """The facts cannot all hold."""


@dataclass(frozen=True, eq=False)
class Scope:
    """Facts, and what follows from them at a glance.

    Attributes:
        facts: Forms, each with the signs that it may have.
        solutions: Atoms that an equation gives in other terms.
        clauses: Alternatives, and facts about every value of a variable.
        relations: Matrices that are zero.
        definite_facts: Matrices that are positive definite or semidefinite.
        explicit: Whether to write matrices out in entries, and sums of known length in terms.
        cuts: The points at which to split every range.
        valued: Atoms that are known to have values, each with whether it is known not to be 0.
        outer: The scope outside a binder, and ``indices`` the variables that it binds.
    """

    facts: tuple[Literal, ...] = ()
    solutions: Mapping[Atom, Any] = field(default_factory=dict)
    clauses: tuple[Clause, ...] = ()
    relations: tuple[Matrix, ...] = ()
    definite_facts: tuple[tuple[Matrix, int], ...] = ()
    explicit: bool = False
    cuts: tuple[Form, ...] = ()
    valued: frozenset[tuple[Atom, bool]] = frozenset()
    outer: Scope | None = None
    indices: tuple[Atom, ...] = ()
    chain_rule = staticmethod(chain_rule)

    def having(self, **changes: Any) -> Scope:
        spend(10)
        changes.setdefault("outer", None)
        return replace(self, **changes)

    @cached_property
    def _memo(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def bare(self) -> Scope:
        return self.outer.bare if self.outer else Scope()

    @cached_property
    def ground(self) -> Scope:
        """The scope without its clauses, in which their instances are made."""
        outer = self.outer and self.outer.ground
        return self.having(clauses=(), outer=outer) if self.clauses else self

    @cached_property
    def rewrites(self) -> bool:
        """Whether the facts could change any atom at all."""
        equations = any(clause.is_equation for clause in self.clauses)
        return bool(self.solutions or self.cuts or self.explicit or equations)

    @cached_property
    def mentioned(self) -> frozenset[Atom]:
        """The atoms of which the facts say anything."""
        signed: list[tuple[Any, int]] = [*self.facts, *self.definite_facts]
        signed += [literal for clause in self.clauses for literal in clause.literals]
        parts = [*self.solutions, *self.solutions.values(), *self.relations]
        return frozenset().union(*(part.inner for part in parts + [part for part, _ in signed]))

    @cached_property
    def reduce(self) -> Change:
        """Simplifies a form or a matrix by the facts."""
        return Change(self, {}, thorough=True)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self, {})

    def read(self, term: Term, values: Mapping[Term, Any] | None = None) -> Any:
        """The form, or matrix, of a term."""
        return (Reader(self, values) if values else self._reader)(term)

    def remembered(self, compute: Callable[[Scope], Any]) -> Any:
        """The result of ``compute`` for this scope, worked out once."""
        if compute not in self._memo:
            self._memo[compute] = compute(self)
        return self._memo[compute]

    def sign(self, form: Form) -> int:
        """The signs that the form can have."""
        if form.constant is not None:
            return sign_of(form.constant)
        if self.outer and form.inner.isdisjoint(self.indices):
            return self.outer.sign(form)
        if form not in self._memo:
            nested = self._memo.get("nested", 0)
            if nested > _MAX_NESTED and self.clauses:
                # A hypothesis that links each index to the next leads on to new atoms for ever.
                return self.ground.sign(form)
            self._memo.update({form: ANY, "nested": nested + 1})  # ANY ends a circle of questions.
            try:
                signs = rules.sign(form, self)
            finally:
                # A question that ran out of work has no answer to remember.
                del self._memo[form]
                self._memo["nested"] = nested
            self._memo[form] = signs
        return self._memo[form]

    def stated(self, form: Form) -> int:
        """The signs that the form can have, going only by facts about its factors."""
        content, powers = factor(form)
        found = (rules.stated(atom.base(), self) & self.sign(atom.base()) for atom in powers)
        return NONZERO if content and not any(signs & ZERO for signs in found) else ANY

    def shows(self, form: Form, allowed: int) -> bool:
        return not self.sign(form) & ~allowed

    def definite(self, matrix: Matrix) -> int:
        if matrix not in self._memo:
            self._memo[matrix] = ANY
            self._memo[matrix] = rules.definite(matrix, self)
        return self._memo[matrix]

    def defined(self, part: Any, moving: Atom | None = None, smooth: Smooth = False) -> bool:
        """Whether all that depends on ``moving`` has a value, and if asked all derivatives."""
        if (part, moving, smooth) not in self._memo:
            forms = [part] if isinstance(part, Form) else part.terms.values()
            below = {atom for form in forms for m in form.terms for atom, e in m if e < 0}
            self._memo[part, moving, smooth] = all(
                atom.defined(self, moving, smooth)
                and (atom not in below or self.shows(atom.base(), NONZERO))
                for atom in part.atoms
                if moving is None or moving in atom.inner
                if smooth or (atom, atom in below) not in self.valued
            )
        return self._memo[part, moving, smooth]

    def facts_about(self, form: Form) -> Sequence[Literal]:
        """The facts, with those instances of the clauses that bear on the form."""
        if not self.clauses:
            return self.facts
        return (*self.facts, *(found[0] for found in self.instances(form) if len(found) == 1))

    def instances(self, form: Form, equations: bool = False) -> list[tuple[Literal, ...]]:
        """Instances of the clauses, each without the alternatives that the facts exclude."""
        clauses = (clause for clause in self.clauses if clause.is_equation or not equations)
        found = (self._instance(c, values) for c in clauses for values in c.matches(form))
        return [literals for literals in found if literals]

    def _instance(self, clause: Clause, values: tuple[Form, ...]) -> tuple[Literal, ...]:
        if self.outer and all(value.inner.isdisjoint(self.indices) for value in values):
            return self.outer._instance(clause, values)
        if (clause, values) not in self._memo:
            self._memo[clause, values] = clause.instance(values, self.ground)
        return self._memo[clause, values]

    def solve(self, form: Form) -> Form:
        """The form with each atom replaced by its solution, if it has one."""
        if not self.rewrites:
            return form
        values = {atom: self._solution(atom) for atom in form.atoms}
        if all(value is None for value in values.values()):
            return form
        return total(
            product(
                term(1, {a: e}) if (value := values[a]) is None else Change.power(value, e)
                for a, e in monomial
            )
            * c
            for monomial, c in form.terms.items()
        )

    def _solution(self, atom: Atom) -> Form | None:
        if ("solving", atom) not in self._memo and (atom.slots or atom in self.solutions):
            self._memo["solving", atom] = None  # Its value may lead back to it.
            value = self.solutions.get(atom)
            instances = self.instances(atom.form, equations=True) if value is None else ()
            for [(form, signs), *others] in instances:
                solved = None if others or signs != ZERO else self._pivot(form, quantified=True)
                value = solved[1] if solved and solved[0] == atom else value
            self._memo["solving", atom] = None if value is None else self.reduce(value)
        return self._memo.get(("solving", atom))

    def _pivot(self, form: Form, quantified: bool = False) -> tuple[Atom, Form] | None:
        """An atom that the equation ``form = 0`` can be solved for, and its value."""
        options = []
        for atom in form.atoms:
            if isinstance(atom, Exponential | Radical | Polynomial | Kink):
                continue
            line = form.linear_in(atom)
            if not line or atom.ball({}) is not None or not self.shows(line[0], NONZERO):
                continue
            value = -line[1] * reciprocal(line[0])
            plain = isinstance(atom, Variable)
            # A recurrence, applied at every index, would never end.
            recurs = any(other.family == atom.family for other in value.inner)
            if quantified and (plain or recurs):
                continue
            if atom.is_integer() and plain and not value.is_integer:
                continue
            rank = line[0].constant is not None, not atom.is_integer(), plain, len(atom.inner)
            options.append(((*rank, atom.shape, atom), atom, value))
        return max(options, key=lambda option: option[0])[1:] if options else None

    def within(self, limits: Iterable[Limit]) -> Scope:
        """The scope inside a binder."""
        limits = list(limits)
        gaps = [(gap, NONNEG) for i, low, high in limits for gap in (i.form - low, high - i.form)]
        indices = tuple(index for index, _, _ in limits)
        return (
            self.having(facts=(*self.facts, *gaps), outer=self, indices=indices) if gaps else self
        )

    def pieces(self, low: Form, high: Form, start: int = 0) -> list[tuple[Form, Form]]:
        """The range, split after each cut that lies in it."""
        for place, cut in enumerate(self.cuts[start:], start + 1):
            if all(gap and self.shows(gap, NONNEG) for gap in (cut - low + 1, high - cut)):
                return self.pieces(low, cut, place) + self.pieces(cut + 1, high, place)
        return [(low, high)]

    def writing_out(self) -> Scope:
        return self if self.explicit else self.having(explicit=True)

    def reworked(self, **changes: Any) -> Scope:
        """The scope with other ways of writing things, and its facts written in them too."""
        kept = {atom: value for atom, value in self.solutions.items() if not atom.args}
        again = ((a.form - v, ZERO) for a, v in self.solutions.items() if a not in kept)
        return self.having(solutions=kept, **changes).refreshed(*again)

    def given(self, form: Form, signs: int) -> Scope:
        """The scope with one more fact, taken as it stands."""
        return self.having(facts=(*self.facts, (form, signs)))

    def assuming(self, form: Form, signs: int) -> Scope:
        """The scope with one more fact and its plain consequences. Raises ``Contradiction``."""
        form = self.reduce(form)
        known = self.sign(form)
        if not known & signs:
            raise Contradiction
        if not known & ~signs:
            return self
        signs &= known
        content, powers = factor(form)
        scope, outside, unknown = self, sign_of(content), []
        for atom, exponent in powers.items():
            found = rules.power_sign(atom, exponent, self)
            if found in (POS, NEG):
                outside = times(outside, found)
            elif exponent > 0 or signs not in (ZERO, NONZERO):
                unknown.append((atom, exponent))
        bases = [atom.args[0] if isinstance(atom, Absolute) else atom.base() for atom, _ in unknown]
        if signs == ZERO:
            return self._equated(form, bases)
        if len(unknown) == 1 and unknown[0][1] == 1 and bases[0] == unknown[0][0].base():
            form, signs = bases[0], times(outside, signs)
        elif not signs & ZERO:
            for base in bases:
                scope = scope.assuming(base, NONZERO)
        if form.is_integer and signs in (POS, NEG):
            form, signs = form - (1 if signs == POS else -1), signs | ZERO
            if self.shows(form, flip(signs)):
                return self._equated(form, [form])
        if signs in (NEG, NONPOS):
            form, signs = -form, flip(signs)
        scope = scope.given(form, signs)
        if (gap := rules.logarithmic(form, self)) is not None:
            return scope.given(gap, signs)
        only_logs = all(isinstance(atom, Log) for atom in form.atoms)
        gap = rules.unlogged(form, self) if only_logs else None
        return scope if gap is None else scope.assuming(gap, signs)

    def _equated(self, form: Form, bases: list[Form]) -> Scope:
        if len(bases) != 1:
            either = Clause((), tuple((base, ZERO) for base in bases))
            return self.given(form, ZERO).having(clauses=(*self.clauses, either))
        gap = rules.logarithmic(bases[0], self)
        solved = self._pivot(bases[0]) or (gap and self._pivot(gap))
        if not solved:
            return self.given(bases[0], ZERO)
        atom, value = solved
        # What was known of the atom is now known of its value.
        own = [(atom.form, atom.sign(self)), *atom.bounds(self)]
        stale = {a: v for a, v in self.solutions.items() if atom in a.inner and isinstance(v, Form)}
        kept = {a: v for a, v in self.solutions.items() if a not in stale}
        again = [*own, *((a.form - v, ZERO) for a, v in stale.items())]
        return self.having(solutions={**kept, atom: value}).refreshed(*again)

    def refreshed(self, *first: Literal) -> Scope:
        """The scope with ``first`` assumed, and every other fact simplified by them."""
        scope = self.having(facts=())
        for form, signs in (*first, *sorted(self.facts, key=lambda fact: len(fact[0].inner))):
            scope = scope.assuming(form, signs)
        matrices = tuple((scope.reduce(m), signs) for m, signs in self.definite_facts)
        return scope.having(definite_facts=tuple(fact for fact in matrices if fact[0]))
