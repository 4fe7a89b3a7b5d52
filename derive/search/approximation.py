"""Refutations that come from analysis: an error that is too large, or a missing value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.render.formula import text
from derive.search import orders
from derive.search.hunt import hunt
from derive.tactics.context import Context
from derive.tactics.limits.values import why_none
from derive.tactics.totals.resolvers import divergence
from derive.terms.between import Between
from derive.terms.binding import unfold
from derive.terms.claim import COMPARISONS, Claim, is_analytic, walk
from derive.terms.logic import ForAll
from derive.verdict import Status, Verdict

_EFFORT = 0.2
# The k-th undefined function at u. Those that decay total 1: on ℝ, on u > 0, and on 0, 1, ….
_FAMILIES = (lambda u, k: u + k, lambda u, k: u ** (k + 1) + 1, lambda u, k: sp.exp(k * u))
_DECAYING = (
    lambda u, k: sp.exp(-((u - k) ** 2) / 2) / sp.sqrt(2 * sp.pi),
    lambda u, k: k * sp.exp(-k * u),
    lambda u, k: k * sp.Integer(k + 1) ** (-u - 1),
)


def refute(claim: Claim, context: Context) -> Verdict | None:
    """A refutation of a false order, or of a claim about a limit or integral that has no value."""
    if isinstance(claim.rhs, Between) or claim.order is not None:
        return orders.refute(claim, context)
    found = _without_value(claim, context)
    return _with_functions(claim, context) if found is None else found


def _without_value(claim: Claim, context: Context) -> Verdict | None:
    nodes = list(needed((claim.lhs, claim.rhs), is_analytic))
    for node in nodes:
        if isinstance(node, sp.Limit):
            if not node.args[0].is_Matrix and (
                reason := context.asking(node, partial(why_none, show=text), None)
            ):
                return Verdict(Status.REFUTED, f"{text(node)} does not exist: {reason}", claim)
            continue
        # What is only known to have no value may still be infinite, and so equal to another such.
        finite = claim.relation == "==" and not any(map(_has_infinity, (claim.lhs, claim.rhs)))
        if finite and nodes == [node] and 0 in context.asking(node, divergence, set[int]()):
            return Verdict(Status.REFUTED, f"{text(node)} does not exist: it diverges", claim)
    return None


def _has_infinity(side: sp.Basic) -> bool:
    return side in (sp.oo, -sp.oo) or (isinstance(side, sp.Piecewise) and side.has(sp.oo, -sp.oo))


def needed(exprs: Iterable[sp.Basic], wanted: Callable[[sp.Basic], bool]) -> Iterator[sp.Expr]:
    """The nodes of the wanted kind without which one of ``exprs`` has no value."""
    for expr in exprs:
        if wanted(expr):
            yield expr
        elif isinstance(expr, sp.Add | sp.Mul | sp.Pow):
            yield from needed(expr.args, wanted)


def _with_functions(claim: Claim, context: Context) -> Verdict | None:
    """Put functions whose integrals are known in place of the undefined ones."""
    stated = sp.Tuple(claim.lhs, claim.rhs, *claim.given)
    functions = sorted(
        {(call.func, len(call.args)) for call in stated.atoms(AppliedUndef)}, key=str
    )
    if not functions or claim.relation not in COMPARISONS or not stated.has(sp.Integral, sp.Sum):
        return None
    plain = [
        f for f in claim.given if not f.has(AppliedUndef) and not any(map(is_analytic, walk(f)))
    ]
    for family in _DECAYING if stated.has(sp.oo, -sp.oo) else _FAMILIES:
        choice = {}
        for count, (function, arity) in enumerate(functions):
            us = [
                sp.Dummy(name, real=True) for name in ("u", *(f"u{j}" for j in range(2, arity + 1)))
            ]
            choice[function(*us)] = sp.Mul(*(family(u, count + j + 1) for j, u in enumerate(us)))
        inner = Context(plain, integers=claim.integers, budget=context.budget)
        (lhs, rhs, *given), needs = inner.closed(*unfold(stated, choice))
        given = [f for f in given if not (isinstance(f, ForAll) and inner.holds(f))]
        if any(map(is_analytic, walk(lhs, rhs, *given))):
            continue
        facts = (*given, *needs)
        found = hunt(replace(claim, lhs=lhs, rhs=rhs, given=facts), _EFFORT)
        seen = found.counterexample
        if found.status is Status.REFUTED and seen is not None and seen.lhs is not None:
            chosen = {call.func: sp.Lambda(call.args, body) for call, body in choice.items()}
            return replace(found, counterexample=replace(seen, point={**chosen, **seen.point}))
    return None
