"""The prover as its callers see it: hypotheses, and questions that are answered under them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from typing import Any, TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.algebra.forms import Names
from derive.core.algebra.scope import Contradiction, Scope
from derive.core.algebra.workspace import WORKSPACE, Workspace
from derive.core.budget import Budget, GaveUp, OutOfWork
from derive.tactics import analysis
from derive.tactics.domain import MAX_ORDER, Condition, Domain, Need
from derive.tactics.evident import with_squares
from derive.tactics.hypotheses import assume
from derive.tactics.joins import smooth_across_kinks
from derive.tactics.questions import Question, instantiated
from derive.tactics.resolution import has_analytic, resolved
from derive.tactics.rules.goal import Ledger
from derive.tactics.theorems import Theorem
from derive.terms.binding import DERIVATIVES, free_variables, mentions
from derive.terms.claim import hypotheses, term, walk
from derive.terms.claim import integers as whole_symbols
from derive.terms.logic import ForAll, comparison
from derive.terms.probability import Declaration

DEPTH = 5  # How many rules may be stacked for a claim.
SIDE_DEPTH = 3  # And for a question that a rule asks on the way.
_INDEXING = (sp.Sum, sp.Product, sp.Indexed, sp.MatrixExpr, sp.KroneckerDelta)
T = TypeVar("T")


class Context:
    """Hypotheses and a work budget. An answer of ``False`` means "not shown", never "false".

    Every question is about the points at which the hypotheses hold and its terms are defined.

    Attributes:
        given: The hypotheses.
        oracle: Makes untrusted proposals, which the rules check.
        ledger: What the answers so far rest on.
    """

    def __init__(
        self,
        given: Iterable[Boolean] = (),
        *,
        integers: frozenset[sp.Symbol] = frozenset(),
        oracle: Any = None,
        budget: Budget | None = None,
    ) -> None:
        facts = hypotheses(given)
        self.oracle, self.ledger = oracle, Ledger()
        self._space = Workspace(budget or Budget(), integers or whole_symbols(walk(*facts)))
        self._space.limit = self._limit
        self._bound: frozenset[sp.Basic] = frozenset()
        self.given: tuple[Boolean, ...] = ()
        # The scope holds the first so many hypotheses, and is brought up to date when needed.
        self._known: tuple[Scope | None, int] = Scope(), 0
        vars(self).update(vars(self.assuming(*facts)))

    @property
    def budget(self) -> Budget:
        return self._space.budget

    def extended(self, *facts: Boolean) -> Context:
        """The context with more hypotheses, taken as they stand."""
        longer = copy(self)
        longer.given = (*self.given, *(fact for fact in facts if fact not in self.given))
        return longer

    def assuming(self, *facts: Boolean) -> Context:
        """The context with more hypotheses, and with what their being defined implies."""
        context = self
        stated = [fact for fact in facts if fact is not sp.true and fact is not True]
        for fact in sorted(stated, key=lambda f: (not isinstance(f, Declaration), len([*walk(f)]))):
            fact = context._off_kinks(resolved(fact, context))
            domain = Domain(context, helpful=False).region(fact)
            needs = [condition.fact for condition in domain.conditions]
            if any(condition.need is not Need.EXACT for condition in domain.conditions):
                # A derivative could be misread at a kink.
                context = context.extended(sp.Implies(sp.And(*needs), fact, evaluate=False))
            elif mentions(fact, (sp.Or, sp.Implies, sp.Not)):
                # One alternative can hold where another is undefined.
                context = context.extended(fact)
            else:
                context = domain.context.extended(fact)
        return context

    def _off_kinks(self, fact: Boolean) -> Boolean:
        """A fact about every value, kept to the values at which its derivatives read rightly."""
        if not isinstance(fact, ForAll) or not mentions(fact, DERIVATIVES):
            return fact
        inside = self.varying(*fact.bound_symbols).extended(fact.guard)
        body = inside._off_kinks(fact.fact)
        conditions = Domain(inside, helpful=False).region(body).conditions
        relied = (condition.fact for condition in conditions if condition.need is Need.RELIED_ON)
        return ForAll(fact.bound_symbols, body, sp.And(fact.guard, *relied))

    def without(self, *variables: sp.Basic) -> Context:
        """The context without the hypotheses that mention ``variables``."""
        kept = [
            f
            for f in self.given
            if isinstance(f, Declaration) or free_variables(f).isdisjoint(variables)
        ]
        shorter = copy(self)
        if len(kept) < len(self.given):
            shorter.given, shorter._known = tuple(kept), (Scope(), 0)
        return shorter

    def varying(self, *variables: sp.Basic) -> Context:
        """The context under a binder of ``variables``: no hypothesis or condition mentions them."""
        inside = self.without(*variables)
        inside._bound = self._bound | set(variables)
        return inside

    def _scope(self) -> Scope:
        scope, count = self._known
        try:
            for fact in self.given[count:]:
                scope = scope and assume(scope, fact)
        except Contradiction:
            scope = None
        self._known = scope, len(self.given)
        if scope is None:
            raise Contradiction
        return scope

    def _limit(self, limit: sp.Limit, scope: Scope) -> sp.Expr | None:
        """The value of a limit in a new variable, under the facts of a goal and no others."""
        context = copy(self)
        context.given, context._known, context.ledger = (), (scope, 0), Ledger()
        value = analysis.resolve(limit, context)
        return None if context.ledger.of_kind(Boolean) else value

    def _run(self, work: Callable[[Scope], T], impossible: T, failed: T) -> T:
        """Work in the scope. ``impossible`` is the answer if no point meets the hypotheses."""
        token = WORKSPACE.set(self._space)
        try:
            return self.ledger.attempt(lambda: work(self._scope()))
        except Contradiction:
            return impossible if self._known[0] is None else failed
        except OutOfWork:
            raise
        except GaveUp as obstacle:
            self._space.obstacle = str(obstacle)
            return failed
        finally:
            WORKSPACE.reset(token)

    @property
    def obstacle(self) -> str:
        """What last stopped a question short of an answer."""
        return self._space.obstacle

    @property
    def contradictory(self) -> bool:
        """Whether the hypotheses plainly cannot all hold."""
        return self._run(lambda scope: False, True, False)

    def sees(self, fact: Boolean) -> bool:
        """Whether the fact, known to be defined, can be seen with no search."""
        return fact in self.given or self._run(
            lambda scope: Question(scope, -1, Ledger()).holds(fact), True, False
        )

    def evidently(self, fact: Boolean, depth: int = 0, ledger: Ledger | None = None) -> bool:
        """Whether a fact, resolved and known to be defined, follows by rules up to ``depth``."""
        if isinstance(fact, ForAll):
            body, guard = instantiated(fact)
            return self.extended(guard).evidently(body, depth, ledger)

        def work(scope: Scope) -> bool:
            scope = scope if isinstance(fact, sp.Eq) else with_squares(scope, fact.args)
            return Question(scope, depth, ledger or Ledger()).holds(fact)

        return self._run(work, True, False)

    def smooth(self, expr: sp.Basic, directions: Sequence[sp.Basic]) -> bool:
        """Whether the formula is differentiable across its kinks, once in each direction."""
        if len(directions) > MAX_ORDER:
            return False
        if (
            expr.is_Add
            and len(expr.args) > 2
            and all(self.smooth(a, directions) for a in expr.args)
        ):
            return True
        with self.budget.share(0.2):
            return self._run(partial(smooth_across_kinks, expr, directions), True, False)
        return False

    def prepared(self, expr: sp.Basic, helpful: bool) -> tuple[sp.Basic, Context, list[Condition]]:
        """``expr`` resolved, the context where it is defined, and the conditions for that."""
        if mentions(expr, _INDEXING):
            self._space.integers |= whole_symbols(walk(expr))
        start = len(self.ledger.entries)
        before = Domain(self, helpful=helpful).region(expr)
        exact = [c for c in before.conditions if c.need is not Need.RELIED_ON]
        defined = self.extended(*(condition.fact for condition in exact))
        value = resolved(expr, before.context if exact == before.conditions else defined)
        if value == expr:
            return expr, before.context, before.conditions
        required = (entry for entry in self.ledger.entries[start:] if isinstance(entry, Boolean))
        after = Domain(defined.extended(*required), helpful=helpful).region(value)
        # A closed form's own conditions need not be those of what it replaced.
        later = [
            Condition(c.fact, max(c.need, Need.HELPFUL if helpful else c.need))
            for c in after.conditions
        ]
        return value, after.context, exact + later

    def establishes(self, fact: Boolean, depth: int) -> bool:
        """Whether a prepared fact follows, by the rules of algebra or else by those of analysis."""
        if self.evidently(fact, depth, self.ledger):
            return True
        if not isinstance(fact, sp.Eq | sp.Le | sp.Ge) or not has_analytic(fact) or depth < 2:
            return False
        if any(side.is_Matrix for side in fact.args):
            return False
        rule = analysis.cancels if isinstance(fact, sp.Eq) else analysis.nonnegative
        gap = fact.rhs - fact.lhs if isinstance(fact, sp.Le) else fact.lhs - fact.rhs
        return self.ledger.attempt(lambda: rule(gap, self))

    def holds(self, fact: Boolean) -> bool:
        """Whether a relation, a logical combination, a ForAll or a matrix's property holds."""
        fact = sp.sympify(fact, strict=True)
        if fact is sp.true or fact in self.given:
            return True
        if isinstance(fact, ForAll):
            body, guard = instantiated(fact)
            inside = self.varying(*free_variables(body) - free_variables(fact))
            return inside.assuming(guard).holds(body)
        if isinstance(fact, sp.And):
            return all(map(self.holds, fact.args))
        if isinstance(fact, sp.Implies):
            return self.assuming(fact.args[0]).holds(fact.args[1])

        def work() -> bool:
            value, context, conditions = self.prepared(fact, helpful=False)
            relied = (c.fact for c in conditions if c.need is Need.RELIED_ON)
            exact = self.extended(*(c.fact for c in conditions if c.need is Need.EXACT))
            reliable = all(exact.evidently(condition, 2) for condition in relied)
            return reliable and context.establishes(value, SIDE_DEPTH)

        with self.budget.share(0.25):
            return self.ledger.attempt(work)
        self.spend(0)
        return False

    def compare(self, a: object, relation: str, b: object) -> bool:
        """Whether ``a relation b``."""
        return self.holds(comparison(term(a), relation, term(b)))

    def equal(self, a: object, b: object) -> bool:
        """Whether ``a = b``."""
        return self.compare(a, "==", b)

    def domain(self, expr: sp.Basic, exact: bool = False) -> tuple[Boolean, ...]:
        """Further conditions under which ``expr`` is defined; if ``exact``, only necessary ones."""
        found = Domain(self, helpful=not exact).region(term(expr)).conditions
        return tuple(c.fact for c in found if not exact or c.need is Need.EXACT)

    def normal(self, expr: sp.Basic) -> sp.Basic:
        """``expr`` in normal form, if it has one. The two are equal wherever it is defined."""
        value, context, conditions = self.prepared(term(expr), helpful=False)
        if any(condition.need is Need.RELIED_ON for condition in conditions):
            return value
        return context._run(lambda scope: scope.read(value).express(Names(scope)), value, value)

    def require(self, condition: Boolean) -> None:
        """List a hypothesis of a named theorem among the verdict's conditions, unless it holds."""
        if self.holds(condition):
            return
        if not self._bound.isdisjoint(free_variables(condition)):
            raise GaveUp(f"the proof needs {condition}, which is about a bound variable")
        self.ledger.entries.append(condition)

    def cite(self, theorem: Theorem) -> None:
        """Record the use of a classical theorem."""
        self.ledger.entries.append(theorem)

    def note(self, rule: str) -> None:
        """Record a rule's name, for the verdict's reason."""
        self.ledger.entries.append(rule)

    def spend(self, work: int) -> None:
        """Count work; raises ``GaveUp`` past the budget."""
        self.budget.spend(work)
