"""Printing sums, integrals, limits, derivatives and orders of approximation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef

from derive.render.functions import FunctionPrinter
from derive.render.notation import Gap, Level, Piece
from derive.render.order import increments
from derive.terms.binding import MatrixSubs, free_variables
from derive.terms.calculus import Gradient, Hessian, LittleO
from derive.terms.extremes import Extreme


class CalculusPrinter(FunctionPrinter):
    """Adds the operators of calculus."""

    def operator(self, head: str, body: Piece, level: Level = Level.PRODUCT) -> Piece:
        """An operator that reaches over the product to its right."""
        body = self.notation.bracket(body, Level.QUOTIENT)
        return Piece(f"{head} {body}", level, Gap.SPACE, open=True)

    def _print_Sum(self, expr: ExprWithLimits) -> Piece:
        piece = self.piece(expr.function)
        for index, low, high in expr.limits:
            lower = f"{self.piece(index)}={self.piece(low)}"
            sign = "Σ" if isinstance(expr, sp.Sum) else "Π"
            piece = self.operator(self.notation.big(sign, lower, self.piece(high).text), piece)
        return piece

    _print_Product = _print_Sum

    def _print_Extreme(self, expr: Extreme) -> Piece:
        index, low, high = map(self.piece, expr.limits[0])
        script = self.infix("≤", [low, index, high], Level.RELATION).text
        head = self.notation.under(expr.operation.__name__.lower(), script)
        return self.operator(head, self.piece(expr.function), Level.SUM)

    def _print_Integral(self, expr: sp.Integral) -> Piece:
        piece, write = self.piece(expr.function), self.notation
        for variable, *ends in expr.limits:
            written = ["", *(self.piece(end).text for end in ends)][-2:]
            head = write.big("∫", *written) if ends else write.sign("∫")
            body = write.bracket(piece, Level.QUOTIENT, closed=not expr.limits[1:])
            step = f"{write.sign(' ')}d{self.piece(variable)}"
            piece = Piece(f"{head} {body}{step}", Level.PRODUCT, Gap.SPACE, open=True)
        return piece

    def _print_Limit(self, expr: sp.Limit) -> Piece:
        body, variable, point, side = expr.args
        end = self.piece(point)
        if str(side) != "+-" and not point.is_infinite:
            end = self.notation.above(self.notation.bracket(end), str(side))
        script = self.infix("→", [self.piece(variable), end], Level.RELATION).text
        return self.operator(self.notation.under("lim", script), self.piece(body), Level.SUM)

    def _print_Derivative(self, expr: sp.Derivative) -> Piece:
        body, counts = expr.expr, expr.variable_count
        if isinstance(body, AppliedUndef) and all(body.args == (v,) for v, _ in counts):
            head = self.differentiated(self.head(body), expr.derivative_count)
            return self.call(head, body.args)
        top, bottom = self._differentials(self._differential_letter, counts)
        if isinstance(body, AppliedUndef | sp.Symbol | sp.Indexed | sp.MatrixSymbol):
            return self.notation.fraction(Piece(top + self.piece(body, Level.POWER).text), bottom)
        head = self.notation.fraction(Piece(top), bottom)
        return self.operator(head.text, self._operand(body))

    @cached_property
    def _differential_letter(self) -> str:
        """``d`` if every derivative here is of a function of one number, and else ``∂``."""
        derivatives = (part for part in self.parts if isinstance(part, sp.Derivative))
        ordinary = all(
            variable.is_Symbol and free_variables(part.expr) <= {variable}
            for part in derivatives
            for variable, _ in part.variable_count
        )
        return "d" if ordinary and "d" not in self.stems else "∂"

    def _operand(self, body: sp.Basic) -> Piece:
        """What a derivative acts on: one factor, or a bracket."""
        piece = self.piece(body)
        whole = isinstance(body, sp.Sum | sp.Product | sp.Integral | sp.Derivative)
        tall = self.notation.typeset and isinstance(body, sp.Piecewise)
        return piece if whole or tall else self.notation.bracket(piece, Level.POWER)

    def _differentials(self, letter: str, counts: Sequence[sp.Tuple]) -> tuple[str, Piece]:
        sign = self.glyph(letter)

        def raised(piece: Piece, count: sp.Basic) -> str:
            return (piece if count == 1 else self.power(self.notation.bracket(piece), count)).text

        below = (sign.text + raised(self.piece(v, Level.POWER), n) for v, n in reversed(counts))
        return raised(sign, sum(count for _, count in counts)), Piece("".join(below))

    def _print_Gradient(self, expr: Gradient | Hessian) -> Piece:
        variables = _variables(expr)
        if isinstance(expr.expr, AppliedUndef) and expr.expr.args == variables:
            return self.call(self._nabla_of(expr), variables)
        head = self.notation.below(self._nabla(expr), self.listed(variables))
        return self.operator(head.text, self._operand(expr.expr))

    _print_Hessian = _print_Gradient

    def _nabla(self, expr: Gradient | Hessian) -> Piece:
        sign = self.glyph("∇")
        return self.power(sign, sp.Integer(2)) if isinstance(expr, Hessian) else sign

    def _nabla_of(self, expr: Gradient | Hessian) -> Piece:
        return Piece(self._nabla(expr).text + self.head(expr.expr).text)

    def _print_MatrixSubs(self, expr: MatrixSubs) -> Piece:
        return self.piece(expr.args[0])

    def _print_Subs(self, expr: sp.Subs) -> Piece:
        values = dict(zip(expr.variables, expr.point, strict=True))
        if short := self._derivative_at(expr.expr, values):
            return short
        where = ", ".join(f"{self.piece(v)}={self.piece(value)}" for v, value in values.items())
        write, body = self.notation, self.piece(expr.expr)
        if write.typeset:
            # A lone bar on the right would not show how far to the left it reaches.
            return write.below(Piece(write.fence(body.text, "[", "]"), Level.POWER), where)
        return Piece(f"[{body} at {where.replace('=', ' = ')}]", before=Gap.SPACE)

    def _derivative_at(self, expr: sp.Basic, values: dict[sp.Basic, sp.Basic]) -> Piece | None:
        """``f′(a)``, ``∇L(a)`` or ``∂f/∂x(a, b)``, if each variable is one whole argument."""
        if not isinstance(expr, sp.Derivative | Gradient | Hessian):
            return None
        function = expr.expr
        if not isinstance(function, AppliedUndef):
            return None
        slots, variables = function.args, _variables(expr)
        for variable in {*variables, *values}:
            if [slot for slot in slots if variable in free_variables(slot)] != [variable]:
                return None
        point = [values.get(slot, slot) for slot in slots]
        name = self.head(function)
        if not isinstance(expr, sp.Derivative):
            return self.call(self._nabla_of(expr), point) if variables == slots else None
        if len(slots) == 1:
            return self.call(self.differentiated(name, expr.derivative_count), point)
        if any(isinstance(variable, sp.Dummy) for variable in variables):
            head = ""
            for variable, count in expr.variable_count:
                sign = self.notation.below(self.glyph("∂"), str(slots.index(variable) + 1))
                head += (sign if count == 1 else self.power(sign, count)).text
            return self.call(Piece(head + name.text), point)
        top, bottom = self._differentials("∂", expr.variable_count)
        ratio = self.notation.fraction(Piece(top + name.text), bottom)
        called = self.call(self.notation.bracket(ratio, Level.PRODUCT), point)
        return replace(called, level=Level.PRODUCT, after=Gap.SPACE)

    def norm(self, inner: str) -> Piece:
        return Piece(self.notation.fence(inner, "‖", "‖"))

    def _print_LittleO(self, order: LittleO) -> Piece:
        steps = increments(order)
        if steps[1:] or steps[0].is_Matrix:
            size = self.norm(self.piece(steps if steps[1:] else steps[0]).text)
        else:
            size = self.piece(steps[0], Level.CLAUSE if order.power == 1 else Level.ATOM)
        size = {0: self.piece(1), 1: size}.get(order.power) or self.power(size, order.power)
        return Piece("o" + self.notation.fence(size.text), before=Gap.SPACE, after=Gap.SPACE)

    def _print_Order(self, order: sp.Order) -> Piece:
        return self.call(Piece("O", before=Gap.SPACE), [order.expr])


def _variables(derivative: sp.Derivative | Gradient | Hessian) -> tuple[sp.Basic, ...]:
    if isinstance(derivative, sp.Derivative):
        return tuple(variable for variable, _ in derivative.variable_count)
    return derivative.wrt.args if isinstance(derivative.wrt, sp.Tuple) else (derivative.wrt,)
