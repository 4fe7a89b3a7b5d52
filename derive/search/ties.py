"""Witnesses at irrational points, where a strict inequality touches or a kink lies.

No ball can show that two sides are equal there. So SymPy proposes the point, and the evaluator
works with its closed form.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice

import sympy as sp

from derive.search.candidates import switches
from derive.search.hunt import refutation_at
from derive.tactics.bounded import bounded
from derive.tactics.context import Context
from derive.terms.binding import free_variables, mentions
from derive.terms.claim import Claim
from derive.verdict import Verdict

_MAX_SYMBOLS, _MAX_POINTS = 3, 8
_OTHER_VALUES = (sp.S.One, sp.S.Half)


def refute(claim: Claim, context: Context) -> Verdict | None:
    """A refutation of a claim about a few real numbers. ``context`` must assume nothing."""
    whole = sp.Tuple(claim.lhs, claim.rhs, *claim.given)
    symbols = sorted(free_variables(whole), key=str)
    plain = all(symbol.is_Symbol and symbol not in claim.integers for symbol in symbols)
    if not plain or len(symbols) > _MAX_SYMBOLS or mentions(whole, sp.core.function.AppliedUndef):
        return None
    for point in islice(_points(claim, symbols, context), _MAX_POINTS):
        if (found := refutation_at(claim, point)) is not None:
            return found
    return None


def _points(claim: Claim, symbols: list[sp.Symbol], context: Context) -> Iterator[dict]:
    gap = claim.lhs - claim.rhs
    for x in symbols:
        for other in _OTHER_VALUES[: len(symbols)]:
            rest = {symbol: other for symbol in symbols if symbol != x}
            slopes = [sp.Derivative(gap, x)] if claim.relation in ("<", ">", "!=") else []
            for equation in (*dict.fromkeys(switches(gap, x)), *slopes):
                if x in free_variables(equation):
                    roots = bounded(partial(_roots, equation, x, rest), context.budget) or []
                    points = ({**rest, x: root} for root in roots)
                    yield from (p for p in points if all(map(sp.check_assumptions, p.values(), p)))


def _roots(equation: sp.Expr, x: sp.Symbol, rest: dict) -> list[sp.Expr]:
    """The real zeros that the ordinary search, which draws fractions, cannot land on."""
    found = sp.solve(equation.doit().subs(rest), x, check=False, simplify=False)
    return [root for root in found if root.is_real and not root.is_Rational]
