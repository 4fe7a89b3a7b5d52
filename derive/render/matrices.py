"""Printing vectors and matrices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.hadamard import HadamardPower
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.render.calculus import CalculusPrinter
from derive.render.names import read
from derive.render.notation import Gap, Level, Piece, Text
from derive.render.order import factors, is_negative
from derive.terms.binding import free_variables


def _sigmoid_of(expr: sp.Basic) -> sp.Basic | None:
    """``z``, if ``expr`` is ``1/(1 + exp(−z))``."""
    if isinstance(expr, sp.Pow) and expr.exp == -1 and isinstance(expr.base, sp.Add):
        one, *rest = expr.base.args
        if one == 1 and len(rest) == 1 and isinstance(rest[0], sp.exp):
            return -rest[0].exp
    return None


def _squared(matrices: Sequence[sp.Basic]) -> sp.Basic | None:
    """The column ``v``, if these factors are ``vᵀ`` and ``v``."""
    if len(matrices) != 2 or not all(m.is_Matrix for m in matrices) or matrices[1].cols != 1:
        return None
    left, right = matrices
    spread = isinstance(left, sp.MatAdd | sp.MatrixBase)
    return right if left == sp.Transpose(right) or (spread and left == right.T) else None


class MatrixPrinter(CalculusPrinter):
    """Adds matrix notation."""

    def __init__(
        self, notation: Text, context: Iterable[sp.Basic], where: Mapping[sp.Basic, sp.Basic]
    ) -> None:
        super().__init__(notation, context)
        named = any(
            isinstance(name, AppliedUndef)
            and read(name.name).stem == "σ"
            and name.args == (_sigmoid_of(value),)
            for name, value in where.items()
        )
        taken = "σ" in self.stems or ("σ" in self.called and not named)
        self.sigmoid = "sigmoid" if taken else "σ"
        # The variable of the entrywise map that is being printed.
        self.running: sp.Basic | None = None

    def _print_MatrixBase(self, matrix: sp.MatrixBase) -> Piece:
        return self.notation.matrix([[self.piece(x).text for x in row] for row in matrix.tolist()])

    def _print_NDimArray(self, array: sp.NDimArray) -> Piece:
        return self.piece(array.tomatrix() if array.rank() == 2 else array.tolist())

    def _print_BlockMatrix(self, matrix: sp.BlockMatrix) -> Piece:
        return self.piece(matrix.blocks)

    def _print_Identity(self, matrix: sp.Identity) -> Piece:
        if "I" in self.stems:
            return self.call(self.word("identity"), matrix.shape[:1])
        return Piece("I")

    def _print_ZeroMatrix(self, matrix: sp.ZeroMatrix) -> Piece:
        return self.piece(0)

    def _print_OneMatrix(self, matrix: sp.OneMatrix) -> Piece:
        ones = self.glyph("𝟏")
        column, row = [ones] * (matrix.rows != 1), [self.transposed(ones)] * (matrix.cols != 1)
        return replace(self.juxtaposed([*column, *row]), before=Gap.DOT)

    def transposed(self, piece: Piece) -> Piece:
        return self.notation.mark(self.notation.bracket(piece), "ᵀ")

    def _print_Transpose(self, expr: sp.Transpose) -> Piece:
        return self.transposed(self.piece(expr.arg))

    _print_Adjoint = _print_Transpose

    def _print_MatPow(self, expr: sp.MatPow) -> Piece:
        return self.power(self.piece(expr.base, Level.ATOM), expr.exp)

    def matrix_factors(self, matrices: Sequence[sp.Basic]) -> list[Piece]:
        if _squared(matrices) is not None:
            return [self.power(self.norm(self.piece(matrices[1]).text), sp.Integer(2))]
        pieces = super().matrix_factors(matrices)
        for place, matrix in enumerate(matrices[:-1]):
            # SymPy spreads a transpose over a sum; (Xw − y)ᵀ is easier to read.
            if isinstance(matrix, sp.MatAdd) and matrix.rows == 1 and _all_transposed(matrix):
                pieces[place] = self.transposed(self.piece(matrix.T))
        return pieces

    def _print_Trace(self, expr: sp.Trace) -> Piece:
        if expr.arg.shape == (1, 1):
            return self.piece(expr.arg)
        return self.emptyPrinter(expr)

    def _print_MatrixElement(self, expr: MatrixElement) -> Piece:
        matrix, indices = expr.parent, expr.args[1:]
        kept = [i for i, size in zip(indices, matrix.shape, strict=True) if (i, size) != (0, 1)]
        return self.entry(matrix, kept) if kept else self.piece(matrix)

    def _print_MatrixSlice(self, expr: sp.MatrixSlice) -> Piece:
        spans = (span if span[2] != 1 else span[:2] for span in (expr.rowslice, expr.colslice))
        written = ", ".join(":".join(self.piece(end).text for end in span) for span in spans)
        return Piece(f"{self.piece(expr.parent, Level.ATOM)}[{written}]")

    def _print_HadamardProduct(self, expr: sp.HadamardProduct) -> Piece:
        pieces = sorted(map(self.piece, expr.args), key=lambda piece: len(piece.text))
        return self._entrywise("⊙", pieces)

    def _print_KroneckerProduct(self, expr: sp.KroneckerProduct) -> Piece:
        return self._entrywise("⊗", map(self.piece, expr.args))

    def _entrywise(self, glyph: str, pieces: Iterable[Piece]) -> Piece:
        wrapped = (self.notation.bracket(piece, Level.POWER, closed=True) for piece in pieces)
        return self.infix(glyph, wrapped, Level.ENTRYWISE)

    def _print_HadamardPower(self, expr: HadamardPower) -> Piece:
        script = self.notation.sign("⊙") + self.piece(expr.exp, Level.ATOM).text
        return self.notation.above(self.piece(expr.base, Level.ATOM), script)

    def _print_FunctionMatrix(self, expr: sp.FunctionMatrix) -> Piece:
        (row, column), body = expr.lamda.variables, expr.lamda.expr
        vector = expr.cols == 1 and column not in free_variables(body)
        indices = [self.piece(index).text for index in ([row] if vector else [row, column])]
        whole = self.call(Piece("", before=Gap.SPACE), [body], "[]")
        return self.notation.entry(whole, indices)

    def _print_ElementwiseApplyFunction(self, expr: ElementwiseApplyFunction) -> Piece:
        """A function of a vector is entrywise. Of a square matrix, it has to say so."""
        (variable,), body = expr.function.variables, expr.function.expr
        single = isinstance(body, sp.Function) and body.args == (variable,)
        named = _sigmoid_of(body) == variable or (single and expr.rows != expr.cols)
        plain = not body.has(sp.MatrixSymbol, sp.Derivative) and variable in free_variables(body)
        if not (plain and body != variable and (named or 1 in expr.shape)):
            return self.call(self.word("entrywise"), expr.args)
        argument = self.piece(expr.expr)
        outer, self.running = self.running, variable
        with self.showing({variable: argument}):
            piece = self.piece(body)
        self.running = outer
        return piece

    def _print_Pow(self, expr: sp.Pow) -> Piece:
        vector = _squared(factors(expr.base.arg)) if isinstance(expr.base, sp.Trace) else None
        if vector is not None and expr.exp.is_Rational and expr.exp > 0:
            length = self.norm(self.piece(vector).text)
            return length if expr.exp == sp.S.Half else self.power(length, 2 * expr.exp)
        argument = None if self.running is None else _sigmoid_of(expr)
        if argument is not None:
            return self.call(self.word(self.sigmoid), [argument])
        return super()._print_Pow(expr)

    def product(self, parts: Sequence[sp.Basic], *, signed: bool = True) -> Piece:
        moving = [part for part in parts if self.running in free_variables(part)]
        if not moving or is_negative(parts[0]):
            return super().product(parts, signed=signed)
        divisors = [
            part
            for part in moving
            if isinstance(part, sp.Pow) and part.exp.is_negative and _sigmoid_of(part) is None
        ]
        above = [part for part in moving if part not in divisors]
        if len(divisors) < 2 and len(above) < 2 and all(_sigmoid_of(p) is None for p in above):
            return super().product(parts)
        pieces = [self.piece(part) for part in (*above, *divisors)]
        whole = self._entrywise("⊙", pieces) if pieces[1:] else pieces[0]
        fixed = [part for part in parts if part not in moving]
        return self.juxtaposed([super().product(fixed), whole]) if fixed else whole


def _all_transposed(total: sp.MatAdd) -> bool:
    ends = (next(part for part in factors(term) if part.is_Matrix) for term in total.args)
    return all(isinstance(end, sp.Transpose) for end in ends)
