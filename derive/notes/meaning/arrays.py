"""Arithmetic on numbers, vectors and matrices, whose shapes a note seldom states in full.

A reading starts by taking every plain letter for a number. When an operation shows that one must
be a vector, or that two sizes are the same, that is recorded and the reading starts again.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from itertools import count

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.notes.limits import Senseless
from derive.notes.syntax.vocabulary import plain
from derive.terms.binding import apply, fold
from derive.terms.claim import walk

# Where one factor of a product must be a vector, the earliest of these letters is taken to be it.
_LIKELY_VECTORS = "xwvuzβθμgbrdhφϕpqeyδεcsta"


class Again(Exception):
    """Something was learnt about a symbol, so the reading must start again."""


class Misfit(Senseless):
    """Two declared sizes that must be equal are not."""


def is_array(value: sp.Basic) -> bool:
    return isinstance(value, sp.MatrixExpr)


def is_listed(value: sp.Basic) -> bool:
    """Whether it holds a written-out list, which may be meant as a row or as a column."""
    return any(isinstance(node, sp.MatrixBase) for node in walk(value))


def size_text(value: sp.Basic) -> str:
    return f"{value.shape[0]}×{value.shape[1]}" if is_array(value) else "a number"


class Arrays:
    """What one reading has learnt of shapes, and the operations that teach it.

    Attributes:
        ranks: 0, 1 or 2 for each symbol whose rank had to be inferred.
        open: The values in this pass that are numbers only for want of evidence.
        stale: Whether this pass has used a size that it then found another name for.
        guessed: Those that are matrices only because they are capital letters.
    """

    def __init__(self) -> None:
        self.ranks: dict[Hashable, int] = {}
        self.sizes: dict[Hashable, sp.Symbol] = {}
        self.same: dict[sp.Basic, sp.Basic] = {}
        self.matrices_about = False
        self.begin()

    def begin(self) -> None:
        self.open: dict[sp.Basic, tuple[Hashable, str]] = {}
        self.guessed: dict[sp.Basic, Hashable] = {}
        self.numbers = count(1)
        self.broadcast = self.stale = False

    def size(self, key: Hashable = None) -> sp.Basic:
        """The size that nothing states: one for each key, and a new one where there is none."""
        key = next(self.numbers) if key is None else key
        if key not in self.sizes:
            self.sizes[key] = sp.Symbol(f"size{len(self.sizes) + 1}", integer=True)
        return self._resolved(self.sizes[key])

    def _resolved(self, size: sp.Basic) -> sp.Basic:
        while size in self.same:
            size = self.same[size]
        return sp.S(size)

    def unstated(self, size: sp.Basic) -> bool:
        return size in self.sizes.values()

    def fits(self, first: sp.Basic, second: sp.Basic) -> bool:
        """Whether two sizes are equal. An unstated one becomes the other."""
        first, second = self._resolved(first), self._resolved(second)
        for one, other in ((first, second), (second, first)):
            if self.unstated(one) and other != 1 and not other.has(one):
                self.same[one], self.stale = other, True
                return True
        return bool(first == second)

    def index(self) -> sp.Symbol:
        return sp.Symbol(f"entry{next(self.numbers)}", integer=True)

    def learn(self, key: Hashable, rank: int) -> None:
        self.ranks[key] = rank
        self.same.clear()
        raise Again

    def expect_matrices(self) -> None:
        if not self.matrices_about:
            self.matrices_about = True
            raise Again

    def settle(self) -> None:
        if self.stale:
            raise Again

    def promote(self, value: sp.Basic, rank: int = 0) -> None:
        """Make an array of a symbol in ``value``, if one is open to it."""
        self.expect_matrices()
        for term in sp.Add.make_args(value):
            while isinstance(term, sp.Sum):
                term = term.function
            found = [self.open[part] for part in sp.Mul.make_args(term) if part in self.open]
            if found:
                key, letter = min(found, key=lambda item: _unlikeliness(item[1]))
                self.learn(key, rank or (2 if letter.isupper() else 1))
            for part in sp.Mul.make_args(term):
                if isinstance(part, sp.Add) and part != value:
                    self.promote(part, rank)

    def demote(self, value: sp.Basic) -> None:
        """Take back a guess that made ``value`` a matrix."""
        for symbol, key in self.guessed.items():
            if is_array(value) and value.has(symbol):
                self.learn(key, 0)

    def number(self, value: sp.Basic, role: str) -> sp.Expr:
        if is_array(value):
            self.demote(value)
            raise Senseless(f"{role} would be a vector or a matrix")
        return value

    def square(self, value: sp.Basic, role: str) -> sp.Basic:
        if is_array(value) and not self.fits(*value.shape):
            raise self._misfit(f"{role} needs a square matrix, not {size_text(value)}", value)
        return value

    def _misfit(self, message: str, *values: sp.Basic) -> Senseless:
        for value in values:
            self.demote(value)
        stated = not any(self.unstated(size) for value in values for size in value.shape)
        stated = stated and not any(is_listed(value) and 1 in value.shape for value in values)
        return Misfit(message) if stated else Senseless(message)

    def alike(self, first: sp.Basic, second: sp.Basic, role: str) -> tuple[sp.Basic, sp.Basic]:
        """Both values in one shape, as a sum or a comparison needs them."""
        if is_array(first) and is_array(second):
            if all(map(self.fits, first.shape, second.shape)):
                return first, second
            message = f"{role} joins {size_text(first)} to {size_text(second)}"
            if 1 in (*first.shape, *second.shape) and set(first.shape) & set(second.shape) - {1}:
                raise Senseless(f"{message}, which may mean broadcasting or another layout")
            raise self._misfit(message, first, second)
        if is_array(first):
            return first, self._spread(second, first)
        return (self._spread(first, second) if is_array(second) else first), second

    def _spread(self, value: sp.Expr, like: sp.MatrixExpr) -> sp.MatrixExpr:
        if value == 0:
            return sp.ZeroMatrix(*like.shape)
        if value.has(MatrixElement, sp.Trace, sp.Determinant):
            self.demote(like)
        self.promote(value, 1 if like.cols == 1 else 2)
        self.demote(like)
        self.broadcast = True
        return sp.MatMul(value, sp.OneMatrix(*like.shape))

    def add(self, terms: Sequence[sp.Basic]) -> sp.Basic:
        like = next(filter(is_array, terms), None)
        if like is None:
            return sp.Add(*terms)
        return sp.MatAdd(*(self.alike(like, term, "a sum")[1] for term in terms))

    def multiply(self, factors: Sequence[sp.Basic]) -> sp.Basic:
        numbers: list[sp.Expr] = []
        stack: list[sp.MatrixExpr] = []
        for at, factor in enumerate(factors):
            if stack and stack[-1].cols != 1 and not is_array(factor):
                following = next(filter(is_array, factors[at + 1 :]), None)
                if following is None or following.rows == 1:
                    self.promote(factor)
            (stack if is_array(factor) else numbers).append(factor)
            while len(stack) > 1 and self.fits(stack[-2].cols, stack[-1].rows):
                stack[-2:] = [sp.MatMul(*_factors(stack[-2]), *_factors(stack[-1]))]
                if stack[-1].shape == (1, 1):
                    numbers.append(self.entry(stack.pop(), 0, 0))
        for axis in (0, 1) if len(stack) == 2 else ():
            if all(v.shape[axis] == 1 for v in stack) and self.fits(
                *(v.shape[1 - axis] for v in stack)
            ):
                return sp.Mul(*numbers, self.inner(*stack))
        if len(stack) > 1:
            sizes = " by ".join(map(size_text, stack[:2]))
            raise self._misfit(f"a product multiplies {sizes}", *stack[:2])
        scale = sp.Mul(*numbers)
        return scale if not stack else stack[0] if scale == 1 else sp.MatMul(scale, stack[0])

    def transpose(self, value: sp.Basic) -> sp.Basic:
        if is_array(value):
            self.expect_matrices()
            return value.arg if isinstance(value, sp.Transpose) else sp.Transpose(value)
        if not value.has(MatrixElement, sp.Trace, sp.Sum) or value in self.open:
            self.promote(value)
        return value

    def inner(self, first: sp.Basic, second: sp.Basic) -> sp.Expr:
        for value in (first, second):
            if not is_array(value):
                self.promote(value)
        first, second = self.alike(first, second, "an inner product")
        if not is_array(first):
            return first * second
        return self.trace(
            self.multiply(
                [self.transpose(first), second]
                if first.rows != 1
                else [first, self.transpose(second)]
            )
        )

    def trace(self, value: sp.Basic) -> sp.Expr:
        if not is_array(self.square(value, "a trace")):
            return value
        if not value.has(sp.FunctionMatrix):
            return sp.Trace(value)
        return self.total(value.rows, lambda at: self.entry(value, at, at))

    def total(self, size: sp.Basic, term: Callable[[sp.Basic], sp.Expr]) -> sp.Expr:
        if size == 1:
            return term(sp.S.Zero)
        index = self.index()
        return fold(sp.Sum, term(index - 1), [(index, sp.S.One, size)])

    def tabulate(
        self, shape: Sequence[sp.Basic], entry: Callable[[sp.Basic, sp.Basic], sp.Expr]
    ) -> sp.MatrixExpr:
        """The array with the given entries, which count from 0."""
        row, column = self.index(), self.index()
        places = [
            index if size != 1 else sp.S.Zero
            for index, size in zip((row, column), shape, strict=True)
        ]
        return sp.FunctionMatrix(*shape, sp.Lambda((row, column), entry(*places)))

    def entrywise(
        self, function: Callable[..., sp.Expr], *values: sp.Basic, by_entry: bool = False
    ) -> sp.Basic:
        like = next(filter(is_array, values), None)
        if like is None:
            return function(*values)
        if len(values) == 1 and not by_entry and not like.has(sp.FunctionMatrix):
            place = sp.Symbol(f"entry{next(self.numbers)}")
            return ElementwiseApplyFunction(sp.Lambda(place, function(place)), like)
        values = tuple(
            self.alike(like, v, "an entrywise map")[1] if is_array(v) else v for v in values
        )
        return self.tabulate(
            like.shape,
            lambda i, j: function(*(self.entry(v, i, j) if is_array(v) else v for v in values)),
        )

    def entry(self, array: sp.MatrixExpr, row: sp.Basic | int, column: sp.Basic | int) -> sp.Expr:
        """One entry, counted from 0. Arrays that are given by their entries are multiplied out."""
        row, column = sp.S(row), sp.S(column)
        if isinstance(array, sp.FunctionMatrix):
            return apply(array.lamda, [row, column])
        if isinstance(array, sp.MatrixBase) and row.is_Integer and column.is_Integer:
            if not (0 <= row < array.rows and 0 <= column < array.cols):
                raise Senseless("an index is outside its matrix")
            return array[row, column]
        if isinstance(array, sp.Transpose):
            return self.entry(array.arg, column, row)
        if array.has(sp.FunctionMatrix):
            if isinstance(array, sp.MatAdd):
                return sp.Add(*(self.entry(term, row, column) for term in array.args))
            if isinstance(array, sp.MatMul):
                return self._product_entry(array.args, row, column)
        return sp.Expr.__new__(MatrixElement, array, row, column)

    def _product_entry(
        self, factors: Sequence[sp.Basic], row: sp.Basic, column: sp.Basic
    ) -> sp.Expr:
        first, *rest = filter(is_array, factors)
        scale = sp.Mul(*(factor for factor in factors if not is_array(factor)))
        if not rest:
            return scale * self.entry(first, row, column)
        return scale * self.total(
            first.cols,
            lambda at: self.entry(first, row, at) * self._product_entry(rest, at, column),
        )

    def power(self, base: sp.MatrixExpr, exponent: sp.Expr) -> sp.Basic:
        if 1 in base.shape:
            self.broadcast = True
            return self.entrywise(lambda value: value**exponent, base)
        self.square(base, "a power")
        if exponent.is_Integer and 0 < abs(exponent) < 5:
            factor = base if exponent > 0 else sp.Inverse(base)
            return reduce(sp.MatMul, [factor] * abs(int(exponent)))
        return sp.MatPow(base, exponent)


def _factors(array: sp.MatrixExpr) -> tuple[sp.Basic, ...]:
    return array.args if isinstance(array, sp.MatMul) else (array,)


def _unlikeliness(name: str) -> tuple[int, str]:
    letter = plain(name.removeprefix("Δ") or name)[0]
    return (_LIKELY_VECTORS + letter).index(letter), name
