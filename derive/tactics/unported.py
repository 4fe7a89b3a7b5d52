"""TEMPORARY: the rules on SymPy's trees that the core does not check yet."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import sympy as sp

from derive.core.budget import GaveUp, obstacles_ignored
from derive.tactics import analysis
from derive.terms import binding
from derive.terms.binding import free_variables, mentions, rebuild, substitute
from derive.terms.calculus import KINKS
from derive.terms.claim import walk
from derive.terms.logic import ForAll, bounds, instantiated
from derive.terms.probability import Declaration, Joint, Moment

if TYPE_CHECKING:
    from derive.tactics.context import Context


_BROKEN = (*KINKS, sp.KroneckerDelta, sp.floor, sp.ceiling, sp.Mod, sp.frac)
_ENDLESS = (sp.Limit, sp.Integral, type(sp.oo), type(-sp.oo))
_CLUES = (*_ENDLESS, Joint, sp.binomial, sp.factorial)


def is_analytic(node: sp.Basic) -> bool:
    """Whether the node is a limit, an integral, or a sum or product without end."""
    endless = isinstance(node, sp.Sum | sp.Product) and any(
        end.is_infinite for limit in node.limits for end in limit[1:]
    )
    return endless or isinstance(node, sp.Limit | sp.Integral)


def has_analytic(*parts: sp.Basic) -> bool:
    return any(map(is_analytic, walk(*(part for part in parts if mentions(part, _ENDLESS)))))


@lru_cache(maxsize=1 << 14)
def _pending(node: sp.Basic) -> bool:
    if not mentions(node, _CLUES):
        return False
    own = is_analytic(node) or isinstance(node, Joint) or _combinatorial(node)
    return own or any(map(_pending, node.args))


def _combinatorial(node: sp.Basic) -> bool:
    return isinstance(node, sp.Sum) and node.function.has(sp.binomial, sp.factorial)


def resolved(node: sp.Basic, context: Context) -> sp.Basic:
    """An expression that equals ``node`` wherever that is defined."""
    if not _pending(node) or isinstance(node, Declaration | Moment | sp.Set | sp.Lambda):
        return node
    node = _with_parts_resolved(node, context)
    if isinstance(node, Joint):
        return node.product if node.factorises(context.given) else node
    if (
        is_analytic(node)
        or _combinatorial(node)
        or (isinstance(node, sp.Derivative) and node.has(sp.Integral))
    ):
        rule = analysis.resolve
    else:
        return node
    value = None
    with obstacles_ignored():
        value = context.ledger.attempt(lambda: rule(node, context))
    return node if value is None else value


def _with_parts_resolved(node: sp.Basic, context: Context) -> sp.Basic:
    if isinstance(node, sp.Integral | sp.Limit) or is_analytic(node):
        return node  # Its rule resolves the body, knowing where the variable lies.
    if isinstance(node, sp.Sum | sp.Product):
        body, index, ends = binding.opened(node)
        if not _pending(body):
            return node
        inside = context.varying(index).extended(*bounds(index, *ends))
        ends = [resolved(end, context) for end in ends]
        return binding.fold(type(node), resolved(body, inside), [(index, *ends)])
    if isinstance(node, ForAll):
        inside = context.varying(*node.bound_symbols).assuming(node.guard)
        fact = resolved(node.fact, inside)
        idle = node.guard is sp.true and free_variables(fact).isdisjoint(node.bound_symbols)
        return fact if idle else ForAll(node.bound_symbols, fact, node.guard)
    if isinstance(node, binding.DERIVATIVES):
        # A closed form must hold nearby too. So does a strict inequality between smooth terms.
        variables = binding.differentiated(node)
        strict = (f for f in context.given if isinstance(f, sp.Gt | sp.Lt | sp.Ne))
        nearby = [fact for fact in strict if not mentions(fact, _BROKEN)]
        context = context.without(*variables).extended(*nearby)
    elif isinstance(node, sp.Subs):
        names = {variable: binding.undeclared(variable) for variable in node.variables}
        body = resolved(substitute(node.expr, names), context.varying(*names.values()))
        return binding.Subs(body, list(names.values()), resolved(node.point, context))
    elif hasattr(node, "bound_symbols"):
        context = context.varying(*node.bound_symbols)
    return rebuild(node, [resolved(arg, context) for arg in node.args])


class Ledger:
    def __init__(self) -> None:
        self.entries: list = []

    def attempt(self, action):
        start, result = len(self.entries), None
        try:
            result = action()
            return result
        finally:
            if result is None or result is False:
                del self.entries[start:]

    def of_kind(self, kind: type) -> tuple:
        return tuple(dict.fromkeys(entry for entry in self.entries if isinstance(entry, kind)))


class Bookkeeping:
    def __init__(self, oracle) -> None:
        self.oracle, self.ledger, self._bound = oracle, Ledger(), frozenset()

    def require(self, condition) -> None:
        if self.holds(condition):
            return
        if not self._bound.isdisjoint(free_variables(condition)):
            raise GaveUp(f"the proof needs {condition}, which is about a bound variable")
        self.ledger.entries.append(condition)

    def cite(self, theorem) -> None:
        self.ledger.entries.append(theorem)

    def note(self, rule: str) -> None:
        self.ledger.entries.append(rule)


def resolved_where_defined(expr, context):
    if not _pending(expr):
        return expr
    return resolved(expr, context.extended(*context.domain(expr, exact=True)))


def holds(fact, context, depth) -> bool:
    if not _pending(fact):
        return context.evidently(fact, depth)
    if isinstance(fact, ForAll):
        body, guard = instantiated(fact)
        inside = context.varying(*free_variables(body) - free_variables(fact))
        return inside.assuming(guard).holds(body)
    if isinstance(fact, sp.And):
        return all(map(context.holds, fact.args))
    if isinstance(fact, sp.Implies):
        return context.assuming(fact.args[0]).holds(fact.args[1])

    def work() -> bool:
        start = len(context.ledger.entries)
        value = resolved_where_defined(fact, context)
        required = (
            e for e in context.ledger.entries[start:] if isinstance(e, sp.logic.boolalg.Boolean)
        )
        inside = context.extended(*required)
        if inside.evidently(value, depth):
            return True
        if not isinstance(value, sp.Eq | sp.Le | sp.Ge) or not has_analytic(value):
            return False
        if any(side.is_Matrix for side in value.args):
            return False
        rule = analysis.cancels if isinstance(value, sp.Eq) else analysis.nonnegative
        gap = value.rhs - value.lhs if isinstance(value, sp.Le) else value.lhs - value.rhs
        return rule(gap, inside)

    with context.budget.share(1 if depth > 3 else 0.25):
        return context.ledger.attempt(work)
    context.spend(0)
    return False
