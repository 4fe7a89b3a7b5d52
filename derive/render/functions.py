"""Printing the functions that have a notation of their own."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.render.algebra import AlgebraPrinter
from derive.render.notation import Gap, Level, Piece
from derive.render.order import subject_first

_FENCES = {sp.Abs: "||", sp.floor: "⌊⌋", sp.ceiling: "⌈⌉"}


class FunctionPrinter(AlgebraPrinter):
    """Adds functions. Any that is not named here is printed as a call."""

    def _print_Exp1(self, expr: sp.Basic) -> Piece:
        return self.call(self.word("exp"), [1]) if "e" in self.stems else Piece("e")

    def _print_exp(self, expr: sp.exp) -> Piece:
        inner = self.piece(expr.exp).text
        short = len(inner) < 40 and not any(tall in inner for tall in ("\\frac", "\\sum", "e^"))
        if self.notation.typeset and short and "e" not in self.stems:
            return self.notation.above(Piece("e"), inner)
        return self.applied(self.word("exp"), inner)

    def _print_AppliedUndef(self, expr: AppliedUndef) -> Piece:
        return self.call(self.head(expr), expr.args)

    def _print_Abs(self, expr: sp.Function) -> Piece:
        inner = self.piece(expr.args[0]).text
        # Bars do not show which way they face: |a|b|c| has two readings.
        if expr.args[0].has(sp.Abs):
            inner = self.notation.fence(inner)
        return Piece(self.notation.fence(inner, *_FENCES[expr.func]))

    _print_floor = _print_ceiling = _print_Abs

    def _print_re(self, expr: sp.re) -> Piece:
        return self.piece(expr.args[0])

    _print_UnevaluatedExpr = _print_re

    def _print_factorial(self, expr: sp.factorial) -> Piece:
        whole = self.piece(expr.args[0], Level.ATOM)
        return Piece(f"{whole}!", Level.POWER, max(whole.before, Gap.SPACE), Gap.SPACE)

    def _print_binomial(self, expr: sp.binomial) -> Piece:
        if "C" in self.stems | self.called and not self.notation.typeset:
            return self.emptyPrinter(expr)
        return self.notation.binomial(*map(self.piece, expr.args))

    def _print_loggamma(self, expr: sp.loggamma) -> Piece:
        return self.call(self.word("log"), [sp.gamma(expr.args[0], evaluate=False)])

    def _print_polygamma(self, expr: sp.polygamma) -> Piece:
        return self.call(self.differentiated(self.glyph("ψ"), expr.args[0]), expr.args[1:])

    def differentiated(self, head: Piece, count: sp.Basic) -> Piece:
        """``f′``, ``f″`` or ``f⁽ⁿ⁾``."""
        if count == 0:
            return head
        head = self.notation.bracket(head)
        if count in (1, 2, 3):
            return self.primed(head, int(count))
        return self.notation.above(head, f"({self.piece(count)})")

    def _print_Heaviside(self, expr: sp.Heaviside) -> Piece:
        return self.call(self.word("step"), expr.pargs)

    def _print_KroneckerDelta(self, expr: sp.KroneckerDelta) -> Piece:
        if "δ" in self.stems:
            return self.call(self.glyph("𝟏"), [sp.Eq(*expr.args[:2], evaluate=False)], "[]")
        return self.notation.entry(self.glyph("δ"), self.subscripts(expr.args[:2]))

    def _print_Piecewise(self, expr: sp.Piecewise) -> Piece:
        values, conditions = zip(*(pair.args for pair in expr.args), strict=True)
        first, zero_at_a_point = (
            conditions[0],
            isinstance(conditions[0], sp.Eq) and values == (0, 1),
        )
        if conditions[-1] == sp.true and (values == (1, 0) or zero_at_a_point):
            where = first.negated if zero_at_a_point else first
            return replace(self.call(self.glyph("𝟏"), [where], "[]"), before=Gap.DOT)
        words, rows = self.notation.words, []
        for place, (value, condition) in enumerate(zip(values, conditions, strict=True)):
            when = words("else if " if place else "if ") + self.piece(subject_first(condition)).text
            rows.append(
                (self.piece(value).text, words("otherwise") if condition == sp.true else when)
            )
        return self.notation.cases(rows)

    def _print_Lambda(self, expr: sp.Lambda) -> Piece:
        inputs = expr.signature[0] if len(expr.signature) == 1 else expr.signature
        return self.infix("↦", [self.piece(inputs), self.piece(expr.expr)], Level.CLAUSE)
