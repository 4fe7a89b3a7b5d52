"""Printing names, numbers, sums, products and powers, with just enough brackets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from numbers import Real
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.printer import Printer

from derive.render.names import Name, christen, read
from derive.render.notation import Gap, Level, Piece, Text
from derive.render.order import (
    factors,
    increments,
    is_negative,
    ordered_factors,
    ordered_terms,
)
from derive.terms.binding import free_variables
from derive.terms.calculus import LittleO

_CONSTANTS = {sp.pi: "π", sp.oo: "∞", sp.EulerGamma: "γ", sp.I: "i"}
_FUNCTIONS = {
    **{name: "arc" + name[1:] for name in ("asin", "acos", "atan", "acot")},
    **{name: "ar" + name[1:] for name in ("asinh", "acosh", "atanh")},
    "gamma": "Γ",
    "beta": "B",
    "loggamma": "Γ",
    "digamma": "ψ",
    "polygamma": "ψ",
    "zeta": "ζ",
    "DiracDelta": "δ",
    "LambertW": "W",
    "Max": "max",
    "Min": "min",
    "Mod": "mod",
    "Trace": "tr",
    "Determinant": "det",
    "DiagMatrix": "diag",
    "Heaviside": "step",
}
_WIDE = (sp.Sum, sp.Product, sp.Integral, sp.MatrixSymbol)
# A reader takes one of these before a bracket for a function, so a product needs its dot.
_FUNCTION_LETTERS = frozenset("fgoOσΓψφ")


def nodes(roots: Iterable[sp.Basic]) -> list[sp.Basic]:
    """Each distinct part of ``roots``, in reading order."""
    seen: dict[sp.Basic, None] = {}
    stack = list(roots)[::-1]
    while stack:
        node = stack.pop()
        if isinstance(node, sp.Basic) and node not in seen:
            seen[node] = None
            stack += node.shape if isinstance(node, sp.MatrixSymbol) else node.args[::-1]
    return list(seen)


class AlgebraPrinter(Printer):
    """Prints formulas that belong together, so that a name means one thing in all of them."""

    def __init__(self, notation: Text, context: Iterable[sp.Basic]) -> None:
        super().__init__()
        self.notation = notation
        self.parts = nodes(context)
        constants = [_CONSTANTS[part] for part in self.parts if part in _CONSTANTS]
        kinds = {type(part).__name__ for part in self.parts if not isinstance(part, AppliedUndef)}
        self.heads = {_FUNCTIONS[kind] for kind in kinds & _FUNCTIONS.keys()}
        self.names = christen(self.parts, constants, self.heads, faces=notation.typeset)
        functions, variables = sp.sift(self.names, lambda key: isinstance(key, type), binary=True)
        self.stems = {self.names[variable].stem for variable in variables}
        self.called = {self.names[function].stem for function in functions}
        # Beside a name such as "ab", the product of a and b cannot be written "ab".
        self.dotted = any(len(stem) > 1 and set(stem) <= self.stems for stem in self.stems)
        orders = (part for part in self.parts if isinstance(part, LittleO))
        self.small: Collection[sp.Basic] = {step for order in orders for step in increments(order)}
        self.standing: dict[sp.Basic, Piece] = {}
        # For each look with a subscript, the indices of the entry that has it. A name has none.
        lowered = (self.name(name) for name in self.names.values() if name.below)
        self.indices: dict[str, list[str]] = {_look(piece): [] for piece in lowered}

    def piece(self, expr: Any, level: Level = Level.CLAUSE, *, closed: bool = False) -> Piece:
        """``expr``, in brackets if it is looser than ``level``."""
        if isinstance(expr, Real) and not isinstance(expr, sp.Basic):
            expr = sp.sympify(expr, strict=True)
        known = self.standing.get(expr) if isinstance(expr, sp.Basic) else None
        return self.notation.bracket(known or self._print(expr), level, closed=closed)

    def listed(self, items: Iterable[Any]) -> str:
        return ", ".join(self.piece(item).text for item in items)

    @contextmanager
    def showing(self, pieces: dict[sp.Basic, Piece]) -> Iterator[None]:
        """Print each of these variables as the given piece, for a while."""
        outer, self.standing = self.standing, {**self.standing, **pieces}
        yield
        self.standing = outer

    def name(self, name: Name) -> Piece:
        write = self.notation
        gap = Gap.DOT if name.is_word or self.dotted else Gap.NONE
        # After a d, a letter would make a differential.
        piece = Piece(write.stem(name), before=gap, after=Gap.DOT if name == Name("d") else gap)
        if name.below:
            piece = write.below(piece, write.label(name.below))
        if name.above:
            piece = write.above(piece, write.label(name.above))
        for mark in name.mark:
            marked = write.bracket(piece)
            piece = write.mark(marked, "*") if mark == "*" else self.primed(marked, 1)
        return piece

    def head(self, call: AppliedUndef) -> Piece:
        """The name of an undefined function."""
        return self.name(self.names.get(call.func) or read(call.name))

    def primed(self, piece: Piece, count: int) -> Piece:
        return replace(
            piece, text=piece.text + self.notation.sign("′″‴"[count - 1]), level=Level.POWER
        )

    def glyph(self, glyph: str) -> Piece:
        return Piece(self.notation.sign(glyph))

    def word(self, word: str) -> Piece:
        """The name of a standard function."""
        if len(word) == 1:
            return replace(self.glyph(word), before=Gap.SPACE if word.isascii() else Gap.NONE)
        return Piece(self.notation.operator(word), before=Gap.SPACE, after=Gap.SPACE)

    def call(self, head: Piece, arguments: Iterable[Any], fences: str = "()") -> Piece:
        return self.applied(head, self.listed(arguments), fences)

    def applied(self, head: Piece, inside: str, fences: str = "()") -> Piece:
        text = head.text + self.notation.fence(inside, *fences)
        gap = min(head.before, Gap.SPACE)
        return Piece(text, before=gap, after=gap)

    def infix(self, glyph: str, pieces: Iterable[Piece], level: Level) -> Piece:
        *rest, last = map(str, pieces)
        sign = f" {self.notation.sign(glyph).strip()} "
        return Piece(sign.join([*map(self.notation.followed, rest), last]), level)

    def emptyPrinter(self, expr: Any) -> Piece:
        if isinstance(expr, sp.Basic) and expr.args:
            kind = type(expr).__name__
            return self.call(self.word(_FUNCTIONS.get(kind, kind)), expr.args)
        if isinstance(expr, sp.Basic) and expr in _CONSTANTS:
            return self.glyph(_CONSTANTS[expr])
        return Piece(self.notation.words(str(expr)), before=Gap.DOT, after=Gap.DOT)

    def _print_Symbol(self, expr: sp.Basic) -> Piece:
        return self.name(self.names.get(expr) or read(expr.name))

    _print_MatrixSymbol = _print_IndexedBase = _print_Symbol

    def _print_Idx(self, expr: sp.Idx) -> Piece:
        return self.piece(expr.label)

    def _print_Indexed(self, expr: sp.Indexed) -> Piece:
        return self.entry(expr.base, expr.indices)

    def entry(self, whole: sp.Basic, indices: Sequence[sp.Basic]) -> Piece:
        base, written = self.piece(whole, Level.ATOM), self.subscripts(indices)
        if base.subscripted:
            base = Piece(self.notation.fence(base.text))
        piece = self.notation.entry(base, written)
        # The entry x[1] must not look like a symbol named x_1, nor x[1, 2] like x[12].
        if self.indices.setdefault(_look(piece), written) != written:
            return self.call(base, indices, "[]")
        return piece

    def subscripts(self, indices: Iterable[sp.Basic]) -> list[str]:
        """The indices, with a dot in a product of letters, which would else be two indices."""
        written = []
        for index in indices:
            several = index.is_Mul and all(part.is_Symbol for part in index.args)
            parts = ordered_factors(index.args, ()) if several else [index]
            written.append(self.notation.gaps[Gap.DOT].join(self.piece(p).text for p in parts))
        return written

    def _print_Number(self, expr: sp.Number) -> Piece:
        if expr.is_extended_negative:
            return self.negated(self.piece(-expr))
        if expr.is_Rational and expr.q != 1:
            return self.notation.fraction(self.piece(expr.p), self.piece(expr.q))
        if not expr.is_finite:
            return self.emptyPrinter(expr)
        if expr.is_Integer:
            # str() refuses an integer of over 4300 digits.
            return Piece(str(Decimal(expr.p)), before=Gap.DOT)
        digits, _, power = sp.sstr(expr, full_prec=False).partition("e")
        if not power:
            return Piece(digits, before=Gap.DOT)
        scale = self.notation.above(Piece("10"), self.piece(int(power)).text)
        product = self.infix("×", [Piece(digits), scale], Level.QUOTIENT)
        return replace(product, before=Gap.DOT)

    def _print_BooleanAtom(self, truth: sp.Basic) -> Piece:
        return Piece(self.notation.words("true" if truth else "false"))

    def negated(self, piece: Piece) -> Piece:
        inner = self.notation.bracket(piece, Level.ENTRYWISE)
        return Piece(self.notation.sign("−") + inner.text, Level.SUM, open=inner.open)

    def terms(self, expr: sp.Basic) -> list[str]:
        """The terms of a sum, each with its sign; a line may break between them."""
        if not isinstance(expr, sp.Add) or expr in self.standing:
            return [self.piece(expr).text]
        terms, rising = ordered_terms(expr, self.small)
        outer, self.small = self.small, {*self.small, *rising}
        written = []
        for place, term in enumerate(terms):
            negative = is_negative(term)
            piece = self.product(factors(term), signed=False) if negative else self.piece(term)
            later = (v for other in terms[place + 1 :] for v in free_variables(other))
            # In (Σᵢ aᵢ) + bᵢ the second i is free, and the brackets say so.
            captures = piece.open and not set(_bound(term)).isdisjoint(later)
            text = self.notation.bracket(piece, Level.ENTRYWISE, closed=captures).text
            text = self.notation.followed(text) if place < len(terms) - 1 else text
            sign = self.notation.sign("−" if negative else "+")
            written.append(f"{sign} {text}" if place else sign * negative + text)
        self.small = outer
        return written

    def _print_Add(self, expr: sp.Add) -> Piece:
        return Piece(" ".join(self.terms(expr)), Level.SUM)

    def _print_Mul(self, expr: sp.Mul) -> Piece:
        return self.product(factors(expr))

    def product(self, parts: Sequence[sp.Basic], *, signed: bool = True) -> Piece:
        """A product, as a fraction if it has divisors. Matrices keep their order."""
        if is_negative(parts[0]):
            rest = [-parts[0], *parts[1:]] if parts[0] != -1 or len(parts) == 1 else parts[1:]
            size = self.product(rest) if len(rest) > 1 else self.piece(rest[0])
            return self.negated(size) if signed else size
        moving = [part for part in parts if _commutes(part)]
        tail = self.matrix_factors([part for part in parts if not _commutes(part)])
        top, bottom = (ordered_factors(side, self.small) for side in _split(moving))
        above = [self.factor(part) for part in top]
        # A number such as vᵀw must not run into the matrices beside it.
        holding = [place for place, part in enumerate(top) if part.has(sp.MatrixSymbol)]
        for place in holding if tail or holding[1:] else ():
            above[place] = self.notation.bracket(above[place], Level.POWER)
        if not bottom:
            return self.juxtaposed([*above, *tail])
        below = self.juxtaposed([self.factor(part) for part in bottom])
        cut = len(top)
        if not any(part.has(*_WIDE) for part in bottom) and "\\frac" not in below.text:
            # (1/N) Σ x and ½‖w‖², not one tall fraction.
            tall = (
                piece.open or part.has(*_WIDE) or "\\frac" in piece.text
                for part, piece in zip(top, above, strict=True)
            )
            cut = next((place for place, found in enumerate(tall) if found), cut)
        if bottom == [2] and cut == len(top) and not _is_monomial(top):
            cut = sum(part.is_Number for part in top)
        ratio = self.notation.fraction(self.juxtaposed(above[:cut]), below)
        return self.juxtaposed([ratio, *above[cut:], *tail])

    def matrix_factors(self, matrices: Sequence[sp.Basic]) -> list[Piece]:
        return [self.factor(matrix) for matrix in matrices]

    def factor(self, part: sp.Basic) -> Piece:
        piece = self.piece(part)
        # Beside a function f, both f²(x + 1) and fᵢ(x + 1) look like its values.
        letter = part.args[0] if isinstance(part, sp.Pow | sp.Indexed) else part
        stem = self.names[letter].stem if letter in self.names and not letter.is_Matrix else None
        usual = letter is part and stem in _FUNCTION_LETTERS
        return replace(piece, callable=usual or stem in self.called or stem in self.heads)

    def juxtaposed(self, pieces: Sequence[Piece]) -> Piece:
        """Factors side by side, with a dot or brackets wherever they could be misread."""
        if len(pieces) < 2:
            return pieces[0] if pieces else self.piece(1)
        write = self.notation
        several = sum(piece.open for piece in pieces) > 1
        wrapped = [
            write.bracket(piece, Level.PRODUCT, closed=several or place < len(pieces) - 1)
            for place, piece in enumerate(pieces)
        ]
        text = wrapped[0].text
        for left, right in pairwise(wrapped):
            gap = max(left.after, right.before)
            if left.callable and right.text.startswith(("(", r"\left(")):
                gap = Gap.DOT
            text += write.gaps[gap] + right.text
        last = wrapped[-1]
        return Piece(text, Level.PRODUCT, wrapped[0].before, last.after, last.open)

    def _print_Pow(self, expr: sp.Pow) -> Piece:
        if _is_divisor(expr):
            return self.product([expr])
        if expr.exp == sp.S.Half:
            return self.notation.root(self.piece(expr.base))
        return self.power(self.piece(expr.base, Level.ATOM), expr.exp)

    def power(self, base: Piece, exponent: sp.Basic) -> Piece:
        flat = exponent.is_Rational and exponent.q != 1
        script = f"{self.piece(exponent.p)}/{exponent.q}" if flat else self.piece(exponent).text
        return self.notation.above(base, script)

    def _print_tuple(self, items: Sequence[Any]) -> Piece:
        return Piece(self.notation.fence(self.listed(items)))

    _print_list = _print_Tuple = _print_tuple


def _look(piece: Piece) -> str:
    return piece.text.replace(" ", "").replace(",", "")


def _bound(term: sp.Basic) -> list[sp.Basic]:
    binders = (part for part in nodes([term]) if isinstance(part, sp.Sum | sp.Product))
    return [variable for binder in binders for variable in binder.variables]


def _commutes(part: sp.Basic) -> bool:
    # SymPy holds that L(w) does not commute if w is a vector, but its value is a number.
    base = part.base if isinstance(part, sp.Pow) else part
    return not part.is_Matrix and (part.is_commutative is not False or base.is_Function)


def _is_divisor(part: sp.Basic) -> bool:
    return isinstance(part, sp.Pow) and is_negative(part.exp) and bool(part.exp.is_negative)


def _is_monomial(parts: Sequence[sp.Basic]) -> bool:
    """Whether a product is a number times a power of one letter, at most."""
    bases = [p.base if isinstance(p, sp.Pow) else p for p in parts if not p.is_number]
    return len(bases) < 2 and all(base.is_Atom or isinstance(base, sp.Indexed) for base in bases)


def _split(parts: Sequence[sp.Basic]) -> tuple[list[sp.Basic], list[sp.Basic]]:
    """The factors above and below the fraction bar."""
    top, bottom = [], []
    for place, part in enumerate(parts):
        if _is_divisor(part):
            bottom.append(
                part.base if part.exp == -1 else sp.Pow(part.base, -part.exp, evaluate=False)
            )
        elif place == 0 and part.is_Rational and part.q != 1:
            top += [sp.Integer(part.p)] * (part.p != 1)
            bottom.append(sp.Integer(part.q))
        else:
            top.append(part)
    # SymPy writes 1/√(2π) as √2/(2√π).
    surd = next((part for part in top if _is_root(part) and part.base.is_Integer), None)
    if surd and bottom and bottom[0].is_Integer and bottom[0] % surd.base == 0:
        top.remove(surd)
        bottom = [bottom[0] / surd.base] * (bottom[0] != surd.base) + [*bottom[1:], surd]
    return _under_one_root(top), _under_one_root(bottom)


def _is_root(part: sp.Basic) -> bool:
    return isinstance(part, sp.Pow) and part.exp == sp.S.Half and bool(part.base.is_positive)


def _under_one_root(parts: list[sp.Basic]) -> list[sp.Basic]:
    roots = [part for part in parts if _is_root(part)]
    if len(roots) < 2:
        return parts
    joined = sp.Pow(sp.Mul(*(root.base for root in roots)), sp.S.Half, evaluate=False)
    return [*(part for part in parts if not _is_root(part)), joined]
