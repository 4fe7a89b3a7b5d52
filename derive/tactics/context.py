"""The prover as the methods see it: hypotheses and questions in SymPy, answered by yes or no."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.algebra.workspace import Workspace
from derive.core.budget import Budget
from derive.core.domain import Condition, conditions
from derive.core.logic import assume
from derive.core.proof import working_in
from derive.core.sorts import CONNECTIVES
from derive.core.terms import Term, fresh
from derive.core.theorem import assumed
from derive.tactics import order
from derive.tactics.definedness import defining, is_unknown_function, worded
from derive.tactics.limits.values import extended_value
from derive.tactics.prover import GLANCE, SIDE_DEPTH, Prover, Session
from derive.tactics.totals.resolvers import infinity_of
from derive.terms.binding import free_variables, length, mentions
from derive.terms.claim import hypotheses, term
from derive.terms.claim import integers as whole_symbols
from derive.terms.logic import comparison
from derive.terms.probability import Declaration, Moment
from derive.translation.claims import hypotheses_of, translator
from derive.translation.expressions import Writer

_INDEXING = (sp.Sum, sp.Product, sp.Indexed, sp.MatrixExpr, sp.KroneckerDelta)
T = TypeVar("T")


class Context:
    """Hypotheses and a work budget. An answer of ``False`` means "not shown", never "false".

    Every question is about the points at which the hypotheses hold and its terms are defined.
    The answers guide a method; what the method then claims is checked afresh.

    Attributes:
        given: The hypotheses.
        prover: The same hypotheses as terms, for tactics.
    """

    def __init__(
        self,
        given: Iterable[Boolean] = (),
        *,
        integers: frozenset[sp.Symbol] = frozenset(),
        sides: Iterable[sp.Basic] = (),
        budget: Budget | None = None,
    ) -> None:
        facts = hypotheses(given)
        self.translate = translator(facts, integers or whole_symbols(facts), sides)
        self.write, workspace = Writer(self.translate), Workspace(budget or Budget())
        tactics = order.RESOLVERS, order.TACTICS, order.CLUES
        self.prover = Prover(Session(workspace, self.translate, self.write, *tactics))
        self.given: tuple[Boolean, ...] = ()
        vars(self).update(vars(self.assuming(*facts)))

    @property
    def budget(self) -> Budget:
        return self.prover.budget

    @property
    def obstacle(self) -> str:
        """What last stopped a question short of an answer."""
        return self.prover.session.obstacle

    def extended(self, *facts: Boolean) -> Context:
        """The context with more hypotheses."""
        longer, new = copy(self), [fact for fact in facts if fact not in self.given]
        longer.given = (*self.given, *new)
        self._meeting(*new)
        with working_in(self.prover.session.workspace):
            longer.prover = self.prover.assuming(*hypotheses_of(self.translate, new))
        return longer

    def assuming(self, *facts: Boolean) -> Context:
        """The same, with declarations and short hypotheses first."""
        stated = [fact for fact in facts if fact is not sp.true and fact is not True]
        return self.extended(*sorted(stated, key=_simplest_first)) if stated else self

    def without(self, *variables: sp.Basic) -> Context:
        """The context without the hypotheses that mention ``variables``."""
        shorter = copy(self)
        shorter.given = tuple(
            fact
            for fact in self.given
            if isinstance(fact, Declaration) or free_variables(fact).isdisjoint(variables)
        )
        gone = {self.translate.variables.get(variable) for variable in variables}
        facts = self.prover.facts
        kept = (t for t in facts if "law" in t.statement.ops or t.statement.free.isdisjoint(gone))
        shorter.prover = replace(self.prover, facts=tuple(kept))
        return shorter

    def _meeting(self, *parts: sp.Basic) -> None:
        """A symbol that is first met as an index or a size is whole."""
        self.translate.integers |= whole_symbols(p for p in parts if mentions(p, _INDEXING))

    def asking(self, expr: sp.Basic, work: Callable[[Prover, Term], T], failed: T) -> T:
        """What ``work`` makes of the term for ``expr``, or ``failed`` if it gives up."""
        with working_in(self.prover.session.workspace), self.prover.attempt():
            self._meeting(expr)
            return work(self.prover, self.translate(expr))
        return failed

    @property
    def contradictory(self) -> bool:
        """Whether the hypotheses plainly cannot all hold."""
        return self.asking(sp.false, lambda prover, _: prover.known is None, False)

    def sees(self, fact: Boolean) -> bool:
        """Whether the fact can be seen with no search."""
        return fact in self.given or self.evidently(fact, GLANCE)

    def evidently(self, fact: Boolean, depth: int = 0) -> bool:
        """Whether the fact follows by rules stacked up to ``depth``."""
        return self.asking(fact, lambda prover, term: _follows(prover, term, depth), False)

    def holds(self, fact: Boolean) -> bool:
        """Whether a relation, a logical combination, a ForAll or a matrix's property holds."""
        fact = sp.sympify(fact, strict=True)
        return fact is sp.true or fact in self.given or self.evidently(fact, SIDE_DEPTH)

    def compare(self, a: object, relation: str, b: object) -> bool:
        """Whether ``a relation b``."""
        return self.holds(comparison(term(a), relation, term(b)))

    def equal(self, a: object, b: object) -> bool:
        """Whether ``a = b``."""
        return self.compare(a, "==", b)

    def domain(self, expr: sp.Basic, exact: bool = False) -> tuple[Boolean, ...]:
        """Further conditions under which ``expr`` is defined; if ``exact``, only necessary ones."""

        def work(prover: Prover, whole: Term) -> tuple[Boolean, ...]:
            needed = [c for c in _conditions(whole) if not exact or (c.exact and not c.usual)]
            inside, chosen = defining(prover, needed)
            unknown = (t.statement for t in inside.granted[len(prover.granted) :])
            chosen += [fact for fact in unknown if is_unknown_function(fact, self.write)]
            return tuple(self.write(worded(prover, fact)) for fact in chosen)

        found: list[Boolean] = []
        context = self
        for part in expr.args if isinstance(expr, sp.Tuple) else [term(expr)]:
            nested = isinstance(part, sp.Tuple)
            more = context.domain(part, exact) if nested else context.asking(part, work, ())
            context, found = context.extended(*more), [*found, *more]
        return tuple(found)

    def closed(self, *exprs: sp.Basic) -> tuple[list[sp.Basic], list[Boolean]]:
        """The expressions with closed forms put in, and the conditions that those need."""
        values, prover = [], self.prover
        with working_in(prover.session.workspace):
            self._meeting(*exprs)
            for expr in exprs:
                new, sameness = prover.rewritten(self.translate(expr))
                value, more = self.write(new) if sameness else expr, [*assumed(sameness)]
                if new.op == "limit":  # It may be infinite.
                    value, infinite = extended_value(prover.requiring(*sameness), new)
                    more += infinite
                elif sign := infinity_of(prover, new):
                    value = sign * sp.oo
                values.append(value)
                prover = prover.knowing(*map(assume, sorted(more, key=repr)))
            needed = (fact for fact in prover.stated if fact not in self.prover.stated)
            own = assumed(self.prover.facts)
            return values, [self.write(worded(self.prover, f)) for f in needed if f not in own]

    def normal(self, expr: sp.Basic) -> sp.Basic:
        """``expr`` in normal form, if it has one. The two are equal wherever it is defined."""

        def work(prover: Prover, whole: Term) -> sp.Basic:
            inside = defining(prover, _exact(conditions(whole)))[0]
            whole = inside.rewritten(whole)[0]
            inside = defining(inside, _exact(conditions(whole)))[0]
            relied = (c for c in conditions(whole) if not c.exact and not inside.meets(c))
            faithful = all(inside.condition(condition, 1) for condition in relied)
            return self.write(inside.normal(whole) if faithful else whole)

        value = term(expr)
        return self.asking(value, work, value)


def _simplest_first(fact: Boolean) -> tuple[bool, bool, int]:
    return not isinstance(fact, Declaration), mentions(fact, Moment), length(fact)


def _exact(needed: Iterable[Condition]) -> list[Condition]:
    """The necessary conditions, without the plainer ones that would do in their stead."""
    return [condition._replace(usual=()) for condition in needed if condition.exact]


def _conditions(whole: Term) -> list[Condition]:
    if whole.op in CONNECTIVES:
        return [condition for part in whole.args for condition in _conditions(part)]
    return (
        []
        if whole.op == "infinity"
        else list(conditions(whole.args[0] if whole.op == "infinite" else whole))
    )


def _follows(prover: Prover, fact: Term, depth: int) -> bool:
    """Whether the fact holds wherever its terms have values."""
    if fact.op == "and":
        return all(_follows(prover, part, depth) for part in fact.args)
    if fact.op == "implies":
        return _follows(prover.assuming(fact.args[0]), fact.args[1], depth)
    if fact.op == "forall":
        return _follows(prover, fact.args[0](*map(fresh, fact.args[0].sort.arguments)), depth)
    if (
        depth == GLANCE
        and prover.known
        and prover.known.sees(fact)
        and all(c.exact for c in conditions(fact))
    ):
        return True
    inside = prover if fact.op == "defined" else defining(prover, _exact(_conditions(fact)))[0]
    theorem = inside.prove(fact, depth)
    allowed = assumed((*inside.facts, *inside.granted))
    return theorem is not None and all(
        a in allowed or a.op == "defined" for a in theorem.assumptions
    )
