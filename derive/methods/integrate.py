"""Definite integrals, one move at a time."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Related
from derive.core.budget import GaveUp
from derive.core.proof import working_in
from derive.core.theorems import cite
from derive.derivation import Derivation, by_method, chain, so_far, stating
from derive.methods.closed import closed_form, readable
from derive.methods.differentiation.tidy import tidy
from derive.render.formula import text
from derive.tactics.context import Context
from derive.tactics.splits import Split, value_of
from derive.tactics.totals.evaluation import Total, orientation
from derive.tactics.totals.proposals.moves import (
    Change,
    Cut,
    Primitive,
    Span,
    Standard,
    Terms,
    Use,
)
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
    derivation, value, context = closed_form(derivation, node)
    # One line of steps cannot serve cases that end in different formulas.
    if len(node.limits) == 1 and not value.has(sp.oo, -sp.oo, sp.Piecewise):
        with suppress(GaveUp):
            if so_far(explained := _in_steps(derivation, node, value, context)):
                return explained
    return derivation.eq(value, "evaluate")


def _in_steps(
    derivation: Derivation, current: sp.Expr, value: sp.Expr, context: Context
) -> Derivation:
    """Make one move in each integral that is left, until none is."""
    moves = _Moves(context, [current, *derivation.given])
    while pending := sorted(current.atoms(sp.Integral), key=sp.default_sort_key):
        results, notes = zip(*map(moves.next, pending), strict=True)
        current = current.xreplace(dict(zip(pending, results, strict=True)))
        derivation = derivation.eq(current, "; ".join(dict.fromkeys(notes)))
    return derivation if current == value else derivation.eq(value, "simplify")


class _Moves:
    """Finds the move that the core accepts for an integral, and says it in words."""

    def __init__(self, context: Context, taken: list[sp.Basic]) -> None:
        self.context, self.taken = context, taken

    def next(self, node: sp.Integral) -> tuple[sp.Expr, str]:
        try:
            with working_in(self.context.prover.session.workspace):
                return self._next(node)
        except Split as split:
            # The steps follow the first case; checking them shows whether they serve for all.
            self.context = self.context.assuming(self.context.write(split.facts[0]))
            return self.next(node)

    def _next(self, node: sp.Integral) -> tuple[sp.Expr, str]:
        prover, whole = self.context.prover, self.context.translate(node)
        if orientation(prover, *whole.args[1:]) <= 0:
            [(x, low, high)] = node.limits
            return -fold(sp.Integral, node.function, [(x, high, low)]), "swap the limits"
        total = Total(prover, whole)
        for move in total.moves():
            with suppress(GaveUp):
                if value := value_of(total.apply(move)):
                    return self._describe(move, self.context.write(value), total.span, node)
        raise GaveUp("no single move applies")

    def _body(self, use: Use, x: sp.Symbol) -> sp.Expr:
        """The integrand of a standard integral."""
        translate = self.context.translate
        stated = cite(use.formula.name, tuple(translate(sp.S(p)) for p in use.parameters))
        f = stated.statement.args[1].args[0].args[0]
        return self.context.write(f(translate(x)))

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
                return readable(value, self.context), f"the antiderivative is {primitive}"
            case Standard(uses):
                pieces = [fold(sp.Integral, self._body(use, x), node.limits) for use in uses]
                if pieces == [node] or node in self.taken[1:]:
                    return readable(value, self.context), uses[0].formula.title
                self.taken += pieces
                weights = (readable(use.weight, self.context) for use in uses)
                total = sp.Add(*(w * piece for w, piece in zip(weights, pieces, strict=True)))
                return total, "write it in standard form"
        return readable(value, self.context), "integrate term by term"
