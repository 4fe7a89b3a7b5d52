"""Refutations of an order of approximation: a path along which the error is too large."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from derive.core.budget import obstacles_ignored
from derive.core.domain import smoothness
from derive.core.notation import all_of, defined
from derive.core.proof import working_in
from derive.core.series.expansion import Expansion, refining
from derive.core.series.rules import Excess, small
from derive.core.sorts import INTEGER, REAL
from derive.core.terms import Term, fresh
from derive.render.formula import text
from derive.search.hunt import hunt
from derive.tactics.context import Context
from derive.tactics.limits.asking import setting_of, supplied
from derive.tactics.limits.writing import formula, magnitude
from derive.tactics.prover import Prover
from derive.tactics.splits import by_cases
from derive.terms import binding
from derive.terms.between import Between
from derive.terms.binding import free_variables, rebuild, substitute
from derive.terms.calculus import LittleO
from derive.terms.claim import Claim, state
from derive.translation.claims import goal_of
from derive.translation.statements import declaration, statement
from derive.verdict import Status, Verdict

_ORDERS_TRIED = range(4)
_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}
# The direction of the first variable, and that of the others.
_RAYS = ((1, 1), (1, 2), (-1, 1), (1, -1), (-1, -1))
_T = sp.Symbol("t", positive=True)


def refute(claim: Claim, context: Context) -> Verdict | None:
    """A refutation of an approximation, or of Lagrange's form of its remainder."""
    if isinstance(claim.rhs, Between):
        return _wrong_remainder(claim, context)
    if claim.order is None:
        return None
    if len(claim.order.power.free_symbols) != 1:
        return _too_large(claim, claim.order, context)
    (n,) = claim.order.power.free_symbols
    signs = (
        kind(n, 0, evaluate=False) for name, kind in _SIGNS.items() if getattr(n, f"is_{name}")
    )
    facts = [*signs, *(fact for fact in claim.given if n in free_variables(fact))]
    for value in map(sp.Integer, _ORDERS_TRIED):
        if all(context.without(n).holds(substitute(fact, {n: value})) for fact in facts):
            parts = substitute(sp.Tuple(claim.lhs, claim.rhs, claim.order), {n: value})
            lhs, rhs, order = _unrolled(parts)
            instance = replace(claim, lhs=lhs, rhs=rhs, order=order)
            found = _too_large(instance, order, context.without(n))
            if found is not None and found.counterexample is not None:
                witness = replace(found.counterexample, point={n: value, **found.counterexample})
                return replace(found, claim=claim, counterexample=witness)
    return None


def _unrolled(expr: sp.Basic) -> sp.Basic:
    """``expr`` with each short sum written out."""
    if isinstance(expr, sp.Sum) and len(expr.limits) == 1:
        ((k, low, high),) = expr.limits
        if low.is_Integer and high.is_Integer and high - low <= 2 * len(_ORDERS_TRIED):
            return sp.Add(*(substitute(expr.function, {k: j}) for j in range(low, high + 1)))
    algebraic = isinstance(expr, sp.Tuple | sp.Add | sp.Mul)
    return rebuild(expr, [*map(_unrolled, expr.args)]) if algebraic else expr


def _wrong_remainder(claim: Claim, context: Context) -> Verdict | None:
    """As x tends to a so does ξ, so the last term taken at a must raise the order by one."""
    order, (polynomial, last) = claim.rhs.order, claim.rhs.split()
    (x, a), (xi, *others) = next(iter(order.point.items())), claim.rhs.bound_symbols
    weight = sp.powsimp(last / (x - a) ** (order.power + 1))

    def is_smooth(prover: Prover, body: Term) -> bool:
        needed = smoothness(context.translate.bind([xi], body), [context.translate.number(a)])
        return all(prover.condition(condition, 2) for condition in needed)

    plain = not others and order.power.is_number and x not in free_variables(weight)
    if not plain or not context.without(x).asking(weight, is_smooth, False):
        return None
    sharper = LittleO(x, order.power + 1, a)
    rhs = polynomial + substitute(last, {xi: a})
    return _too_large(replace(claim, rhs=rhs, relation="~", order=sharper), sharper, context)


def _too_large(claim: Claim, order: LittleO, context: Context) -> Verdict | None:
    symbols, translate = order.variables, context.translate
    plain = (isinstance(x, sp.Symbol | sp.MatrixSymbol) and not x.is_integer for x in symbols)
    if not all(plain) or not claim.integers.isdisjoint(symbols):
        return None
    context = context.without(*symbols)
    with working_in(context.prover.session.workspace), obstacles_ignored():
        # A path is held only to those restrictions that could be translated.
        for fact in (f for f in claim.given if not free_variables(f).isdisjoint(symbols)):
            statement(translate, fact)
        for x in symbols:
            declaration(translate, x)
        for prover, part in _parts(context.prover, goal_of(translate, claim)):
            if (found := _Paths(claim, order, context, prover, part).refutation()) is not None:
                return found
    return None


def _parts(prover: Prover, goal: Term) -> Iterator[tuple[Prover, Term]]:
    """The statement about each entry of a matrix, or the one about a number."""
    if goal.op == "and":
        yield from ((prover, part) for part in goal.args)
    elif goal.op == "forall":
        guard, part = goal.args[0](fresh(INTEGER, "i"), fresh(INTEGER, "j")).args
        yield prover.assuming(guard), part
    else:
        yield prover, goal


class _Paths:
    """Looks along paths to the point for parameters at which the error's first term is not zero."""

    def __init__(
        self, claim: Claim, order: LittleO, context: Context, prover: Prover, goal: Term
    ) -> None:
        closed, sameness = prover.rewritten(goal)
        self.claim, self.context, self.prover = claim, context, prover.requiring(*sameness)
        self.error, self.guard, self.power, *self.point = closed.args
        self.order, self.symbols, self.t = order, order.variables, fresh(REAL, "t")
        self.found: Verdict | None = None

    def refutation(self) -> Verdict | None:
        for path in self._paths():
            mentioned = all_of([self.error(*path) >= self.power, self.guard(*path)])
            with self.prover.budget.share(0.5), obstacles_ignored():
                by_cases(partial(supplied, work=partial(self._along, path)), self.prover, mentioned)
            if self.found is not None:
                return self.found
        return self._at_the_point()

    def _paths(self) -> Iterator[list[Term]]:
        """Every ray at once if there are several variables, and then a few fixed ones."""
        (a, *others), t, translate = self.point, self.t, self.context.translate
        if others or a.sort.shape:
            taken = [self.claim.lhs, self.claim.rhs, self.order, *self.claim.given]
            steps = [translate(_step(x, taken)) for x in self.symbols]
            yield [a + t * step for a, step in zip(self.point, steps, strict=True)]
        if not any(a.sort.shape for a in self.point):
            for first, rest in _RAYS if others else ((1, 0), (-1, 0)):
                yield [self.point[0] + first * t, *(a + rest * t for a in others)]

    def _along(self, path: list[Term], case: Prover) -> Any:
        setting = setting_of(case)
        if self.found is None and refining(
            partial(Expansion.true, fact=self.guard(*path)), setting, self.t
        ):
            try:
                small(setting, self.t, path, self.error, self.power)
            except Excess as excess:
                value = formula(case, excess.coefficient)
                size = text(value * magnitude(case, excess.order, _T))
                reason = (
                    f"along {self._place(path)}, as t → 0⁺, the two sides differ by about {size}"
                )
                self.found = self._witness(case, value, reason)

    def _at_the_point(self) -> Verdict | None:
        value = self.error(*self.point)
        if self.prover.prove(self.guard(*self.point)) and self.prover.prove(defined(value)):
            gap = self.context.write(self.prover.normal(value))
            reason = f"at {self._place(self.point)} itself the two sides differ by {text(gap)}"
            return self._witness(self.prover, gap, reason)
        return None

    def _place(self, path: list[Term]) -> str:
        write = self.context.write
        values = (substitute(write(value), {write(self.t): _T}) for value in path)
        return ", ".join(
            f"{text(x)} = {text(v)}" for x, v in zip(self.symbols, values, strict=True)
        )

    def _witness(self, case: Prover, value: sp.Expr, reason: str) -> Verdict | None:
        own = [fact for fact in case.stated if fact not in self.context.prover.stated]
        found = hunt(state(value, 0, given=(*self.context.given, *map(self.context.write, own))))
        seen = found.counterexample
        if found.status is not Status.REFUTED or seen is None or seen.lhs is None:
            return None
        witness = replace(seen, lhs=None, rhs=None)
        return Verdict(Status.REFUTED, reason, self.claim, counterexample=witness)


def _step(x: sp.Basic, avoid: list[sp.Basic]) -> sp.Basic:
    return binding.fresh(x, avoid) if x.is_Matrix else sp.Dummy(f"Δ{x.name}", real=True)
