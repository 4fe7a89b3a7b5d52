"""What every tactic works with: some facts, and ways to get theorems from them.

An answer of ``None`` means "not shown", never "false". A statement is shown only together with
its terms' having values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from derive.core import logic
from derive.core.algebra.scope import Contradiction, Scope
from derive.core.algebra.workspace import Workspace
from derive.core.budget import Budget, GaveUp, OutOfWork, Refused
from derive.core.domain import Condition, conditions, is_analytic
from derive.core.goals import Goal, Shown, evident
from derive.core.hypotheses import Known, known_from
from derive.core.logic import tautology
from derive.core.notation import all_of, any_of, defined, implies, same
from derive.core.questions import Asker, algebra
from derive.core.sorts import OVER_OUTCOMES
from derive.core.terms import FALSE, TRUE, Term, Value, abstract, as_term, fresh, node
from derive.core.theorem import Theorem, assumed
from derive.core.theorems import Classical, cite
from derive.tactics.assumptions import supposing
from derive.tactics.expression import Expression
from derive.tactics.rules.order import search

DEPTH = 5  # How many rules may be stacked for a claim.
SIDE_DEPTH = 3  # And for a question that a tactic asks on the way.
GLANCE = -1  # No search at all.
Tactic = Callable[["Prover", Term], Theorem | None]


@dataclass
class Session:
    """What lasts for one claim.

    Attributes:
        translate: The claim's ``Translator``, and ``write`` its ``Writer``, for asking SymPy.
        resolvers: For an operation, tactics that prove ``term == closed form``.
        tactics: For a statement that mentions an operation, tactics that prove it.
        clues: Quick tests for other terms within which a resolver may have work.
        obstacle: What last stopped a question short of an answer.
    """

    workspace: Workspace
    translate: Any
    write: Callable[[Term], Any]
    resolvers: Mapping[str, Sequence[Tactic]]
    tactics: Mapping[str, Sequence[Tactic]]
    clues: Sequence[Callable[[Term], bool]]
    obstacle: str = ""
    memo: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Prover:
    """Proves statements from ``facts``.

    ``granted`` are further facts, used only to show that a limit, an integral or a mean exists. A
    theorem assumes all that the facts do, but assumes one of these only if it needs it.
    """

    session: Session
    facts: tuple[Theorem, ...] = ()
    granted: tuple[Theorem, ...] = ()

    @property
    def budget(self) -> Budget:
        return self.session.workspace.budget

    @cached_property
    def known(self) -> Known | None:
        """What the facts make known, or ``None`` if they plainly cannot all hold."""
        return known_from([fact.statement for fact in self.facts])

    @property
    def scope(self) -> Scope:
        if self.known is None:
            raise GaveUp("the case is impossible")
        return self.known.scope

    @cached_property
    def stated(self) -> dict[Term, Theorem]:
        return {fact.statement: fact for fact in self.facts}

    def knowing(self, *theorems: Theorem) -> Prover:
        """The prover with more facts, taken as they stand."""
        new = {t.statement: t for t in theorems if t.statement not in self.stated}
        return replace(self, facts=(*self.facts, *new.values())) if new else self

    def granting(self, *theorems: Theorem) -> Prover:
        return replace(self, granted=(*self.granted, *theorems))

    def without(self, tactic: Tactic) -> Prover:
        """The prover to which a tactic can hand its own statement back."""
        others = {op: [t for t in ts if t is not tactic] for op, ts in self.session.tactics.items()}
        return replace(self, session=replace(self.session, tactics=others))

    def assuming(self, *statements: Term) -> Prover:
        """The prover with more hypotheses, in which what has a closed form is replaced by it."""
        prover = self
        for statement in statements:
            if statement is not TRUE and statement not in prover.stated:
                prover = prover.learning(logic.assume(statement))
        return prover

    def learning(self, theorem: Theorem) -> Prover:
        """``knowing``, with closed forms put in."""
        if not self.has_work(theorem.statement):
            return self.knowing(theorem)
        wider = self.granting(theorem)
        new, equivalence = wider.rewritten(theorem.statement)
        return wider.knowing(tautology((theorem, *equivalence), new) if equivalence else theorem)

    def sees(self, statement: Term) -> Theorem | None:
        """A theorem for the statement, if it can be seen with no search and no closed forms."""
        return self.prove(statement, GLANCE)

    def prove(self, statement: Term, depth: int = SIDE_DEPTH) -> Theorem | None:
        """A theorem for the statement, with a part of the work that is left."""
        with self.budget.share(1 if depth in (GLANCE, DEPTH) else 0.25):
            return self._part(statement, depth)
        self.budget.spend(0)
        return None

    def _part(self, statement: Term, depth: int) -> Theorem | None:
        """The same, for a part without which the whole fails, and which may take all its work."""
        if statement in self.stated:
            return self.stated[statement]
        key = self.facts, self.granted, statement, depth
        if key not in self.session.memo:
            self.session.memo[key] = None  # This ends a circle of questions.
            with self.attempt():
                self.session.memo[key] = self._prove(statement, depth)
        return self.session.memo[key]

    def prove_fully(self, statement: Term, depth: int) -> Theorem | None:
        """``prove``, with all the work that is left."""
        with self.attempt():
            return self._prove(statement, depth)
        return None

    def insist(self, statement: Term, depth: int = SIDE_DEPTH) -> Theorem:
        """``prove``, or raise ``GaveUp``."""
        if (theorem := self.prove(statement, depth)) is None:
            raise GaveUp("a hypothesis of a theorem could not be shown")
        return theorem

    def require(self, statement: Term) -> Theorem:
        """``prove``, or else assume it. What is assumed ends up among the claim's conditions."""
        return self.prove(statement) or logic.assume(statement)

    def exists(self, term: Term) -> Theorem:
        """That a limit, an integral or a mean has a value, without working it out.

        It is assumed unless a fact, or what is granted, shows it.
        """
        return self._granted(defined(term)) or logic.assume(defined(term))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Carry on after a block that gives up, unless it is for want of work."""
        try:
            yield
        except OutOfWork:
            raise
        except GaveUp as obstacle:
            self.session.obstacle = str(obstacle)
        except Contradiction:
            pass

    def by(
        self, entry: Classical, *values: Value, using: Iterable[Theorem] = (), require: bool = False
    ) -> Theorem:
        """The conclusion of a classical theorem. Raises ``GaveUp`` if a hypothesis is not shown."""
        return self.detach(cite(entry.name, tuple(map(as_term, values))), using, require)

    def instance(self, theorem: Theorem, *values: Value) -> Theorem:
        """What a theorem about all values says of these."""
        return self.detach(logic.instantiate(theorem, tuple(map(as_term, values))))

    def detach(
        self, implication: Theorem, using: Iterable[Theorem] = (), require: bool = False
    ) -> Theorem:
        """``q`` from "``p`` implies ``q``". Each part of ``p`` is among ``using``, or is proved."""
        needs, conclusion = implication.statement.args
        given = {theorem.statement: theorem for theorem in using}
        prover, premises = self, [implication]
        for need in needs.args if needs.op == "and" and needs not in given else [needs]:
            theorem = given.get(need) or (prover.require if require else prover.insist)(need)
            prover = prover.knowing(theorem) if need in theorem.assumptions else prover
            premises.append(theorem)
        return tautology(tuple(premises), conclusion)

    def cases(
        self, alternatives: Sequence[Term], then: Callable[[Prover], Theorem | None]
    ) -> Theorem | None:
        """One statement, which ``then`` proves in each of some cases that leave nothing out."""
        branches = []
        for case in alternatives:
            if (theorem := then(self.assuming(case))) is None:
                return None
            branches.append(logic.discharge(case, theorem))
        statement = branches[0].statement.args[1]
        return tautology((self.insist(any_of(alternatives)), *branches), statement)

    def every(self, variables: Sequence[Term], guard: Term, theorem: Theorem) -> Theorem:
        """That the theorem, proved under ``guard``, holds for all values of fresh variables.

        Whatever else it assumes of them is assumed in its stead of all values that meet the guard.
        """
        for assumption in sorted(theorem.assumptions - {guard}, key=repr):
            if guard is not TRUE and not assumption.free.isdisjoint(variables):
                wide = logic.assume(node("forall", abstract(variables, implies(guard, assumption))))
                premises = self.instance(wide, *variables), logic.assume(guard)
                theorem = tautology(
                    (logic.discharge(assumption, theorem), *premises), theorem.statement
                )
        return logic.generalise(tuple(variables), supposing(guard, theorem))

    def normal(self, term: Term) -> Term:
        """The term in normal form. It is a proposal, equal only where its conditions hold."""
        return Expression(self.scope)(self.scope.read(term))

    def meets(self, condition: Condition) -> bool:
        return self.known is None or self.known.meets(condition)

    def _prove(self, statement: Term, depth: int) -> Theorem | None:
        op, args = statement.op, statement.args
        if op == "and":
            parts = []
            for part in args:
                if (theorem := self._part(part, depth)) is None:
                    return None
                parts.append(theorem)
            return tautology(tuple(parts), statement)
        if op == "forall":
            variables = [fresh(sort) for sort in args[0].sort.arguments]
            body = args[0](*variables)
            guarded = body.op == "implies" and body.args[0] is not TRUE
            guard, fact = body.args if guarded else (TRUE, body)
            theorem = self.assuming(guard)._part(fact, depth)
            return theorem and self.every(variables, guard, theorem)
        if op == "about":
            return self._by_tactics(statement, max(depth, 2))
        if op == "or" and args and (theorem := self.prove(args[0], depth)):
            return tautology((theorem,), statement)
        if op in ("implies", "not") or (op == "or" and args):
            if op == "not" and (theorem := self._by_tactics(statement, depth)):
                return theorem
            hypothesis = ~args[0] if op == "or" else args[0]
            rest = FALSE if op == "not" else any_of(args[1:])
            theorem = self.assuming(hypothesis)._part(rest, depth)
            return theorem and tautology((logic.discharge(hypothesis, theorem),), statement)
        return self._simple(statement, depth)

    def _simple(self, statement: Term, depth: int) -> Theorem | None:
        """A statement with no connective."""
        for tactic in self.session.tactics.get("as_written", ()) if "mean" in statement.ops else ():
            with self.attempt():
                if depth > 1 and (theorem := tactic(self, statement)):
                    return theorem
        if depth > GLANCE and self.has_work(statement):
            new, equivalence = self.rewritten(statement)
            if equivalence:
                prover = self.requiring(*equivalence)._with_values_of(statement, new, self)
                theorem = prover._direct(new, depth)
                if theorem or "mean" not in statement.ops:
                    return theorem and tautology((theorem, *equivalence), statement)
                return self._by_tactics(statement, depth)  # Only a mean as written is monotone.
        return self._direct(statement, depth)

    def requiring(self, *theorems: Theorem) -> Prover:
        """The prover that knows what the theorems had to assume, such as convergence's a > 0."""
        needed = assumed(theorems) - assumed((*self.facts, *self.granted))
        plain = (fact for fact in sorted(needed, key=repr) if fact.ops.isdisjoint(_UNSEEN))
        return self.knowing(*map(logic.assume, plain))

    def _with_values_of(self, old: Term, new: Term, rewriter: Prover) -> Prover:
        """The prover that may take a closed form to have a value, since what it replaced has."""
        prover = self
        for before, after in zip(old.args, new.args, strict=True):
            if before is not after and before.sort.kind in ("number", "matrix"):
                own = [c.fact for c in conditions(before) if c.opaque]
                found = [*filter(None, map(self._granted, own))]
                if len(found) < len(own):
                    continue
                if valued := self._by_algebra(defined(before), 0, *found):
                    steps = rewriter.rewritten(defined(before))[1]
                    prover = prover.granting(tautology((valued, *steps), defined(after)))
        return prover

    def _direct(self, statement: Term, depth: int) -> Theorem | None:
        theorem = None
        with self.attempt():
            # Algebra knows nothing of orders, and would take long to read one.
            theorem = None if statement.op == "negligible" else self._by_algebra(statement, depth)
        return theorem or self._by_tactics(statement, depth)

    def _by_tactics(self, statement: Term, depth: int) -> Theorem | None:
        wanted = (tactics for op, tactics in self.session.tactics.items() if op in statement.ops)
        for tactic in dict.fromkeys(t for tactics in wanted for t in tactics) if depth > 1 else ():
            with self.attempt():
                if theorem := tactic(self, statement):
                    return theorem
        return None

    def _by_algebra(self, statement: Term, depth: int, *defining: Theorem) -> Theorem | None:
        prover, found = self, list(defining)
        for condition in conditions(statement):
            if prover.meets(condition) or any(t.statement is condition.fact for t in found):
                continue
            if (theorem := prover.condition(condition, min(depth, 2), statement)) is None:
                return None
            if condition.opaque and theorem.statement is condition.fact:
                found.append(theorem)
            else:
                prover = prover.knowing(theorem)
        asker = Asker(partial(_answer, depth), depth > 0)
        with suppress(Refused):
            return algebra(prover.facts, tuple(found), statement, asker)
        return None

    def condition(self, condition: Condition, depth: int, asked: Term = TRUE) -> Theorem | None:
        """A theorem that meets one of the conditions of the statement that is ``asked``."""
        ways = [all_of(condition.usual)] if condition.usual else []
        ways += [] if condition.fact is asked else [condition.fact]
        for way in ways:
            if theorem := (self.prove if ways[1:] else self._part)(way, depth):
                return theorem
        return self._granted(condition.fact) if condition.exact else None

    def _granted(self, fact: Term) -> Theorem | None:
        """The fact, which is a condition of some term, from what is granted."""
        if theorem := next((t for t in self.granted if t.statement is fact), None):
            return theorem
        plain = replace(self, granted=())
        related = [
            t
            for t in self.granted
            if t.statement.ops & fact.ops & _UNSEEN or fact.ops.isdisjoint(_UNSEEN)
        ]
        for more in ([], *([theorem] for theorem in related)):
            with suppress(Refused):
                if fact.op == "defined":
                    return algebra(plain.knowing(*more).facts, (), fact, Asker(evident, False))
                if more and (theorem := plain.knowing(*more).sees(fact)):
                    return theorem
        return None

    def has_work(self, term: Term) -> bool:
        """Whether some part of the term may have a closed form."""
        return not term.ops.isdisjoint(_UNSEEN) or any(suits(term) for suits in self.session.clues)

    def resolved(self, term: Term) -> tuple[Term, Theorem]:
        """The term with closed forms put in, and that the two are equal. Raises ``GaveUp``."""
        new, sameness = self.rewritten(term)
        valued = self.requiring(*sameness).prove(defined(new)) or self.insist(defined(term))
        if not sameness:
            return term, self.knowing(valued).insist(node("==", term, term), 0)
        return new, tautology((valued, *sameness), node("==", term, new))

    def rewritten(self, term: Term) -> tuple[Term, tuple[Theorem, ...]]:
        """The term with closed forms put in, and ``same`` of the two if they differ."""
        if not self.has_work(term):
            return term, ()
        key = self.facts, self.granted, term
        if key not in self.session.memo:
            self.session.memo[key] = term, ()
            self.session.memo[key] = self._rewritten(term)
        return self.session.memo[key]

    def _rewritten(self, term: Term) -> tuple[Term, tuple[Theorem, ...]]:
        for resolver in self.session.resolvers.get(_kind(term), ()):
            with self.attempt():
                if equation := resolver(self, term):
                    found = equation.statement
                    value = (found.args[1] if found.op == "implies" else found).args[1]
                    return value, (tautology((equation,), same(term, value)),)
        if _kind(term) not in _UNSEEN:
            with self.attempt():
                return self.inside(term, Prover.rewritten)
        return term, ()

    def inside(
        self, term: Term, change: Callable[[Prover, Term], tuple[Term, tuple[Theorem, ...]]]
    ) -> tuple[Term, tuple[Theorem, ...]]:
        """Change each argument, knowing where the operation looks at it; like ``rewritten``."""
        args, lemmas = list(term.args), []
        for place, arg in enumerate(term.args):
            variables = tuple(fresh(s) for s in arg.sort.arguments) if arg.op == "function" else ()
            body, guards = (
                arg(*variables) if variables else arg,
                logic.reach(term, place, variables),
            )
            possible = [g for g in guards if len(guards) == 1 or not self.assuming(g).sees(FALSE)]
            if len(possible) != 1 or body.sort.kind in ("function", "array", "infinity"):
                continue
            new, sameness = change(self.assuming(*possible), body)
            if sameness:
                args[place] = abstract(variables, new) if variables else new
                for guard in guards:
                    theorem = (
                        sameness[0]
                        if guard in possible
                        else self.assuming(guard).absurd(sameness[0].statement)
                    )
                    lemmas.append(
                        self.every(variables, guard, theorem)
                        if variables
                        else supposing(guard, theorem)
                    )
        if not lemmas:
            return term, ()
        new = Term(term.op, tuple(args), term.data)
        return new, (self.detach(logic.congruence(term, new), lemmas),)

    def absurd(self, statement: Term) -> Theorem:
        """Any statement, from facts that cannot all hold."""
        return tautology((self.insist(FALSE),), statement)


# Their own tactics look after their bodies.
_UNSEEN = frozenset(
    ["integral", "antiderivative", "limit", "eventually", "infinity", *OVER_OUTCOMES]
)


def _kind(term: Term) -> str:
    """The operation, or ``infinity`` for a sum or a product without end."""
    return "infinity" if term.op in ("sum", "product") and is_analytic(term) else term.op


def _answer(depth: int, goal: Goal) -> Shown | None:
    # A short proof is found long before a deep search would reach it.
    found = (search(goal, reach) for reach in range(min(depth, 1), depth + 1))
    return evident(goal) if depth == GLANCE else next(filter(None, found), None)
