"""Definite integrals, one move at a time."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Related
from derive.core.budget import GaveUp
from derive.derivation import Derivation, by_method, chain, so_far, stating
from derive.methods.closed import closed_form, readable
from derive.methods.differentiation.tidy import tidy
from derive.render.formula import text
from derive.tactics.analysis.cases import INFINITIES, Case, Split
from derive.tactics.analysis.moves import (
    Change,
    Cut,
    Primitive,
    Span,
    Standard,
    Terms,
    outermost,
)
from derive.tactics.analysis.totals import Total, orientation
from derive.terms.binding import fold, fresh, substitute
from derive.terms.claim import term


def integrate(
    expr: sp.Expr, *limits: tuple[sp.Symbol, sp.Expr, sp.Expr], given: Iterable[Boolean] = ()
) -> Derivation:
    """A definite integral, derived and checked.

    Args:
        expr: The integrand.
        *limits: ``(x, low, high)`` for each variable, innermost first. An end may be ``±oo``.
        given: Hypotheses on the other symbols.

    Returns:
        A derivation whose ``result`` is the value. Its ``conditions`` say where it converges.

    Raises:
        ValueError: If the integral does not exist, or no closed form was found.
    """
    triples = all(isinstance(l, tuple | sp.Tuple) and len(l) == 3 for l in limits)
    if not (limits and triples and all(isinstance(l[0], sp.Symbol) for l in limits)):
        raise TypeError(f"each limit must be (symbol, low, high): got {limits}")
    ranges = [sp.Tuple(x, term(low, "low"), term(high, "high")) for x, low, high in limits]
    node = fold(sp.Integral, term(expr, "expr"), ranges)
    derivation = evaluated(by_method(chain(node, given=given)), node)
    return stating(derivation, Related(node), derivation.result)


def evaluated(derivation: Derivation, node: sp.Integral) -> Derivation:
    """``derivation``, whose line stands at ``node``, with the steps to its value."""
    derivation, value, case = closed_form(derivation, node)
    if len(node.limits) == 1 and value not in INFINITIES:
        with suppress(GaveUp):
            if so_far(explained := _in_steps(derivation, node, value, case)):
                return explained
    return derivation.eq(value, "evaluate")


def _in_steps(derivation: Derivation, current: sp.Expr, value: sp.Expr, case: Case) -> Derivation:
    """Make one move in each integral that is left, until none is."""
    moves = _Moves(case, [current, *derivation.given])
    while pending := sorted(current.atoms(sp.Integral), key=sp.default_sort_key):
        results, notes = zip(*map(moves.next, pending), strict=True)
        current = current.xreplace(dict(zip(pending, results, strict=True)))
        derivation = derivation.eq(current, "; ".join(dict.fromkeys(notes)))
    return derivation if current == value else derivation.eq(value, "simplify")


class _Moves:
    """Finds the move that the kernel accepts for an integral, and says it in words."""

    def __init__(self, case: Case, taken: list[sp.Basic]) -> None:
        self.case, self.taken = case, taken

    def next(self, node: sp.Integral) -> tuple[sp.Expr, str]:
        try:
            return self._next(node)
        except Split as split:
            # The steps follow the first case; checking them shows whether they serve for all.
            self.case = self.case.assuming(split.facts[0])
            return self.next(node)

    def _next(self, node: sp.Integral) -> tuple[sp.Expr, str]:
        span = outermost(node)
        if orientation(span, self.case) <= 0:
            return -self._shown(
                span._replace(low=span.high, high=span.low), node
            ), "swap the limits"
        total = Total(span, self.case)
        for move in self.case.context.oracle.moves(span, total.inside):
            with suppress(GaveUp):
                return self._describe(move, total.apply(move), span, node)
        raise GaveUp("no single move applies")

    def _shown(self, span: Span, like: sp.Integral) -> sp.Expr:
        x = like.variables[0]
        return span._replace(body=substitute(span.body, {span.x: x}), x=x).node

    def _describe(
        self, move: object, value: sp.Expr, span: Span, node: sp.Integral
    ) -> tuple[sp.Expr, str]:
        x = node.variables[0]
        match move:
            case Cut(point):
                halves = span._replace(high=point), span._replace(low=point)
                return sp.Add(*(self._shown(h, node) for h in halves)), f"split at {text(point)}"
            case Terms(parts):
                note = "linearity" if len(parts) > 1 else "take the branch that applies"
                return sp.Add(*(self._shown(span._replace(body=p), node) for p in parts)), note
            case Change(image, new):
                names = (sp.Symbol(name, real=True) for name in "uvw")
                u = next((n for n in names if fresh(n, self.taken) == n), None) or fresh(
                    x, self.taken
                )
                self.taken.append(u)
                moved = new._replace(body=tidy(substitute(new.body, {new.x: u})), x=u)
                return moved.node, f"substitute {text(x)} = {text(substitute(image, {new.x: u}))}"
            case Primitive(function):
                primitive = text(tidy(substitute(function, {span.x: x})))
                return readable(value, self.case), f"the antiderivative is {primitive}"
            case Standard(uses):
                formulas = [use.formula(x, *use.parameters) for use in uses]
                pieces = [fold(sp.Integral, f.body, node.limits) for f in formulas]
                if pieces == [node] or node in self.taken[1:]:
                    return readable(value, self.case), formulas[0].theorem.title
                self.taken += pieces
                weights = (readable(use.weight, self.case) for use in uses)
                total = sp.Add(*(w * piece for w, piece in zip(weights, pieces, strict=True)))
                return total, "write it in standard form"
        return readable(value, self.case), "integrate term by term"
