"""Case splits on the parameters. A rule asks for a sign, and is run again for each answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.terms.binding import free_variables, substitute
from derive.terms.logic import ForAll
from derive.terms.probability import Moment

if TYPE_CHECKING:
    from derive.tactics.context import Context

INFINITIES = (sp.oo, -sp.oo)
_SPLIT_WORK = 20_000


class Excluded(GaveUp):
    """A theorem's hypothesis fails in this case."""


class Undefined(Excluded):
    """There is no value in this case."""


@contextmanager
def tentatively() -> Iterator[None]:
    """For a part whose having no value says nothing about the whole."""
    try:
        yield
    except Undefined as undefined:
        raise GaveUp(str(undefined)) from None


class Split(Exception):
    """Exactly one of ``facts`` holds, and the rule must know which."""

    def __init__(self, *facts: Boolean, needed: bool = False) -> None:
        self.facts, self.needed = facts, needed


class Case:
    """A context, and the facts that are settled in it."""

    def __init__(self, context: Context, known: dict[Boolean, bool] | None = None) -> None:
        self.context, self.known = context, known or {}

    def assuming(self, *facts: Boolean) -> Case:
        known = {fact: True for fact, holds in self.known.items() if holds}
        return Case(self.context.assuming(*facts), known | dict.fromkeys(facts, True))

    @contextmanager
    def within(self, x: sp.Symbol, facts: list[Boolean]) -> Iterator[Case]:
        """The case under a binder. What is needed of ``x`` there is needed at every ``x``."""
        try:
            yield self.assuming(*facts)
        except Split as split:
            if x not in free_variables(split.facts[0]):
                raise
            if not split.needed:
                raise GaveUp(f"could not decide whether {split.facts[0]}") from None
            self.need(ForAll(x, split.facts[0], sp.And(*facts)))
            raise GaveUp(f"could not use {split.facts[0]}") from None

    def holds(self, fact: Boolean) -> bool:
        if fact.is_Relational and all(side.is_Rational for side in fact.args):
            fact = fact.func(*fact.args)
        if fact in (sp.true, sp.false):
            return bool(fact)
        if fact not in self.known:
            self.known[fact] = self.context.holds(fact)
        return self.known[fact]

    def decide(self, fact: Boolean, *, needed: bool = False) -> bool:
        if self.known.get(~fact) or not self.holds(fact):
            if self.holds(~fact):
                return False
            raise Split(fact, ~fact, needed=needed)
        return True

    def need(self, *facts: Boolean, otherwise: type[Excluded] = Excluded) -> None:
        """Go on only where ``facts`` hold: they become conditions of the result."""
        for fact in facts:
            if not self.decide(fact, needed=True):
                raise otherwise(f"{fact} does not hold")

    def defined(self, expr: sp.Basic) -> None:
        """Go on only where ``expr`` is defined."""
        if expr.is_Rational or expr.is_Symbol:
            return
        if expr.has(sp.nan, sp.zoo, sp.I):
            raise Undefined(f"{expr} is not a real number")
        if usual := self.context.domain(expr):
            self.need(*self.context.domain(expr, exact=True), otherwise=Undefined)
            self.need(*usual)

    def vanishes(self, value: sp.Expr) -> bool:
        if value.is_Rational:
            return value == 0
        zero = sp.Eq(value, 0, evaluate=False)
        return not self.context.sees(~zero) and self.decide(zero)

    def sign(self, value: sp.Expr) -> int:
        if value.is_Rational or value in INFINITIES:
            return int(sp.sign(value))
        kinds = {1: sp.Gt, -1: sp.Lt, 0: sp.Eq}
        facts = {sign: kind(value, 0, evaluate=False) for sign, kind in kinds.items()}
        for settled in (self.known.get, self.context.sees):
            for sign, fact in facts.items():
                if settled(fact):
                    self.known[fact] = True
                    return sign
        possible = [sign for sign, fact in facts.items() if not self.holds(~fact)]
        if len(possible) == 1:
            return possible[0]
        raise Split(*map(facts.get, possible)) if possible else Excluded("the case is impossible")


# It gives a value or, if it is a check, None.
Rule = Callable[[sp.Expr, Case], sp.Expr | None]


class Outcome(NamedTuple):
    """A value, and the condition on the parameters under which it is right."""

    value: sp.Expr
    condition: Boolean


def by_cases(rule: Rule, node: sp.Expr, case: Case) -> Outcome:
    """Run ``rule`` in each case that it asks for, and join the values."""
    try:
        return Outcome(rule(node, case), sp.true)
    except Split as split:
        facts = split.facts
    if not free_variables(sp.Tuple(*facts)) <= free_variables(node):
        raise GaveUp(f"could not decide whether {facts[0]}")
    found: dict[Boolean, Outcome] = {}
    failures: list[Excluded] = []
    for fact in facts:
        case.context.spend(_SPLIT_WORK)
        try:
            found[fact] = by_cases(rule, _pinned(node, fact), case.assuming(fact))
        except Excluded as failure:
            failures.append(failure)
    if not found:
        raise min(failures, key=lambda failure: isinstance(failure, Undefined))
    finite = {fact: outcome for fact, outcome in found.items() if not _infinite(outcome.value)}
    if finite and not isinstance(node, sp.Limit):
        # Convergence is what it means for a sum or an integral to be defined.
        found = finite
    if len(found) < len(facts) and all(isinstance(fact, sp.Eq) for fact in found):
        raise Excluded(f"there is a value only where {next(iter(found))}")
    conditions = {outcome.condition for outcome in found.values()}
    if len(conditions) > 1:
        condition = sp.Or(*(fact & outcome.condition for fact, outcome in found.items()))
    else:
        condition = conditions.pop() & (sp.true if len(found) == len(facts) else _either([*found]))
    return Outcome(_joined(found, case), condition)


def _infinite(value: sp.Expr) -> bool:
    if isinstance(value, sp.Piecewise):
        return all(_infinite(branch.expr) for branch in value.args)
    return value in INFINITIES


def _pinned(node: sp.Expr, fact: Boolean) -> sp.Expr:
    """``node`` without one of the symbols that a linear equation determines."""
    # A moment depends on the law of a symbol, and not on its value.
    if isinstance(fact, sp.Eq) and not fact.lhs.is_Matrix and not node.has(Moment):
        for part in sp.Add.make_args(fact.lhs - fact.rhs):
            slope, symbol = part.as_coeff_Mul()
            rest = fact.lhs - fact.rhs - part
            if isinstance(symbol, sp.Symbol) and symbol not in free_variables(rest):
                with suppress(TypeError, ValueError):  # SymPy refuses to compare with 1/0.
                    if not (pinned := substitute(node, {symbol: -rest / slope})).has(
                        sp.zoo, sp.nan
                    ):
                        return pinned
    return node


def _joined(found: dict[Boolean, Outcome], case: Case) -> sp.Expr:
    """One formula for all cases. A boundary case shares a neighbour's formula where it can."""

    def serves(value: sp.Expr, fact: Boolean) -> bool:
        own = found[fact].value
        if value == own or not isinstance(fact, sp.Eq) or sp.Tuple(value, own).has(*INFINITIES):
            return value == own
        context = case.context.assuming(fact, found[fact].condition)
        return not context.domain(value) and context.equal(value, own)

    groups: dict[sp.Expr, list[Boolean]] = {}
    for fact in sorted(found, key=lambda fact: isinstance(fact, sp.Eq)):
        shared = next((value for value in groups if serves(value, fact)), found[fact].value)
        groups.setdefault(shared, []).append(fact)
    *first, last = groups
    pairs = [(value, _either(groups[value])) for value in first]
    return sp.Piecewise(*pairs, (last, True), evaluate=False) if pairs else last


def _either(facts: list[Boolean]) -> Boolean:
    """One fact, or two of the three signs of a value."""
    if len(facts) == 1:
        return facts[0]
    (third,) = {sp.Gt, sp.Lt, sp.Eq} - {type(fact) for fact in facts}
    return ~third(*facts[0].args, evaluate=False)
