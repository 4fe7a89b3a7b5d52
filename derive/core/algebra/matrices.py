"""Matrices of any size, as sums of words in matrix factors with scalar coefficients.

An entry is a word between two unit vectors, so every scalar that a matrix yields is a trace.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from derive.core.algebra.bits import ANY, NONNEG, POS
from derive.core.algebra.change import Change, Direction
from derive.core.algebra.forms import (
    NIL,
    ONE,
    Atom,
    Form,
    Number,
    Smooth,
    cached_property,
    product,
    total,
)
from derive.core.algebra.kinks import delta
from derive.core.algebra.leaves import fresh_index
from derive.core.algebra.quotients import vanishes
from derive.core.algebra.sums import Limit, Sum
from derive.core.algebra.workspace import spend

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope


class Factor(Atom):
    """A matrix that is neither a sum nor a product."""

    rows: Form
    columns: Form
    symmetric = False
    first_column: Form | None = None  # Which one, if it is adjacent columns of an identity.

    def entry(self, i: Form, j: Form, scope: Scope) -> Form | None:
        """One entry, if it is known in other terms."""
        return None

    def undoes(self, transposed: bool) -> Letter | None:
        """The letter that it is the inverse of."""
        return None


Letter = tuple[Factor, bool]  # With whether it is transposed.
Word = tuple[Letter, ...]


def size(letter: Letter) -> tuple[Form, Form]:
    factor, transposed = letter
    return (factor.columns, factor.rows) if transposed else (factor.rows, factor.columns)


def fits(a: Form, b: Form, scope: Scope) -> bool:
    """Whether two sizes are equal. Words find their 1×1 parts by sight, so 1 fits only 1."""
    return a == b or (ONE not in (a, b) and not scope.reduce(a - b))


def mirrored(word: Word) -> Word:
    return tuple((factor, not (flag or factor.symmetric)) for factor, flag in reversed(word))


def rotations(word: Word) -> list[Word]:
    return [word[k:] + word[:k] for k in range(len(word))]


class Matrix:
    """A sum of words. The empty word is the identity, and no part of a word is 1×1."""

    def __init__(self, rows: Form, columns: Form, terms: Iterable[tuple[Word, Form]] = ()) -> None:
        self.rows, self.columns = rows, columns
        spend(10)
        summed: dict[Word, Form] = {}
        for word, c in terms:
            summed[word] = summed[word] + c if word in summed else c
        self.terms = {word: summed[word] for word in sorted(summed) if not vanishes(summed[word])}

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return tuple((word, c.key) for word, c in self.terms.items())

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Matrix)
            and self.key == other.key
            and (self.rows, self.columns) == (other.rows, other.columns)
        )

    def __bool__(self) -> bool:
        return bool(self.terms)

    @cached_property
    def atoms(self) -> list[Atom]:
        factors = (factor for word in self.terms for factor, _ in word)
        return sorted({*factors, *(atom for c in self.terms.values() for atom in c.atoms)})

    @cached_property
    def inner(self) -> frozenset[Atom]:
        return frozenset().union(*(atom.inner for atom in self.atoms))

    @property
    def height(self) -> int:
        return max((atom.height for atom in self.atoms), default=0)

    @cached_property
    def sensitive(self) -> bool:
        return any(atom.sensitive for atom in self.atoms)

    @property
    def shape(self) -> Hashable:
        return tuple(sorted(atom.shape for atom in self.atoms))

    @property
    def slots(self) -> list[tuple[Hashable, Form]]:
        return [slot for atom in self.atoms for slot in atom.slots]

    @property
    def scalar(self) -> Form | None:
        """Its entry, if it is 1×1."""
        return self.terms.get((), NIL) if self.rows == self.columns == ONE else None

    @cached_property
    def T(self) -> Matrix:
        return Matrix(self.columns, self.rows, ((mirrored(w), c) for w, c in self.terms.items()))

    def __add__(self, other: Matrix) -> Matrix:
        return Matrix(self.rows, self.columns, (*self.terms.items(), *other.terms.items()))

    def __sub__(self, other: Matrix) -> Matrix:
        return self + other * -ONE

    def __mul__(self, scalar: Form) -> Matrix:
        return Matrix(self.rows, self.columns, ((w, c * scalar) for w, c in self.terms.items()))

    def dot(self, other: Matrix, scope: Scope) -> Matrix:
        # Of two matrices that are written out, a column meets only the row of its own number.
        rows = defaultdict(list)
        for item in other.terms.items():
            rows[_place(item[0][:1], transposed=False)].append(item)
        terms = []
        for left, a in self.terms.items():
            column = _place(left[-1:], transposed=True)
            met = other.terms.items() if column is None else (*rows[column], *rows[None])
            for right, b in met:
                scalar, word = _joined(left + right, scope)
                terms.append((word, a * b * scalar))
        return Matrix(self.rows, other.columns, terms)

    def changed(self, change: Change) -> Matrix:
        def image(factor: Factor) -> Matrix:
            if factor in change.values:
                return change.values[factor]
            if change.thorough and factor in change.scope.solutions:
                return change(change.scope.solutions[factor])
            remade = change.image(factor)
            return lone(factor, change.scope) if remade is None else remade

        result = Matrix(self.rows, self.columns)
        for word, c in self.terms.items():
            images = [image(factor).T if flag else image(factor) for factor, flag in word]
            result += chained(images or [identity(self.rows)], change.scope) * change(c)
        return result

    def differentiated(self, along: Direction) -> Matrix:
        result = Matrix(self.rows, self.columns, ((w, along(c)) for w, c in self.terms.items()))
        for word, c in self.terms.items():
            result += _word_slope(word, along) * c if word else result * NIL
        return result


def _place(end: Word, transposed: bool) -> Number | None:
    """The number of the unit column, or unit row, that a word begins or ends with."""
    fits = end and isinstance(end[0][0], Unit) and end[0][1] == transposed
    return end[0][0].args[0].constant if fits else None


def identity(n: Form) -> Matrix:
    return Matrix(n, n, [((), ONE)])


def spelled(word: Word, scope: Scope) -> Matrix:
    """The matrix of a word that is not empty."""
    scalar, rest = _joined(word, scope)
    return Matrix(size(word[0])[0], size(word[-1])[1], [(rest, scalar)])


def lone(factor: Factor, scope: Scope) -> Matrix:
    return spelled(((factor, False),), scope)


def chained(matrices: Sequence[Matrix], scope: Scope) -> Matrix:
    return reduce(lambda a, b: a.dot(b, scope), matrices)


def _word_slope(word: Word, along: Direction) -> Matrix:
    result = Matrix(size(word[0])[0], size(word[-1])[1])
    for place, (factor, transposed) in enumerate(word):
        if along.variable in factor.inner:
            slope = factor.slope(along)
            before, after = (
                [spelled(w, along.scope)] if w else [] for w in (word[:place], word[place + 1 :])
            )
            result += chained([*before, slope.T if transposed else slope, *after], along.scope)
    return result


def _joined(word: Word, scope: Scope) -> tuple[Form, Word]:
    """Cancel inverses, and take each 1×1 part out as a scalar."""
    spend(5 + 3 * len(word))
    kept: list[Letter] = []
    scalar = ONE
    for letter in word:
        if kept and (met := _meeting(kept[-1], letter, scope)) is not None:
            if not met:
                return NIL, ()
            kept.pop()
            continue
        kept.append(letter)
        if size(letter)[1] == ONE:
            starts = [place for place, other in enumerate(kept) if size(other)[0] == ONE]
            if starts:
                scalar *= _bracket(tuple(kept[starts[-1] :]), scope)
                del kept[starts[-1] :]
    return scalar, tuple(kept)


def _meeting(a: Letter, b: Letter, scope: Scope) -> Form | None:
    """The multiple of an identity that two letters make, if it is plain: 1 or 0."""
    (left, turned), (right, flipped) = a, b
    if left.undoes(turned) == b or right.undoes(flipped) == a:
        return ONE
    if left.first_column is None or right.first_column is None or not turned or flipped:
        return None
    if left.columns == right.columns == ONE:
        return None  # Two unit vectors make a delta.
    gap = right.first_column - left.first_column
    apart = scope.shows(gap - left.columns, NONNEG) or scope.shows(-gap - right.columns, NONNEG)
    return ONE if left == right else NIL if apart else None


class Unit(Factor):
    """The column with 1 in one row. Its datum is its length."""

    columns = ONE

    @property
    def rows(self) -> Form:  # type: ignore[override]
        return self.data

    @property
    def first_column(self) -> Form:  # type: ignore[override]
        return self.args[0]

    def own_slots(self) -> Iterable[tuple[Hashable, Form]]:
        return [("row", self.args[0])]

    def remade(self, change: Change) -> Matrix:
        return unit(change(self.args[0]), self.rows)

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        gaps = self.args[0], scope.reduce(self.rows) - 1 - self.args[0]
        inside = self.args[0].is_integer and all(scope.shows(gap, NONNEG) for gap in gaps)
        return inside and super().defined(scope, moving, smooth)


def unit(index: Form, length: Form) -> Matrix:
    word: Word = () if length == ONE else ((Unit.of(length, index), False),)
    return Matrix(length, ONE, [(word, ONE)])


def entry(matrix: Matrix, i: Form, j: Form, scope: Scope) -> Form:
    parts = unit(i, matrix.rows).T, matrix, unit(j, matrix.columns)
    return chained(parts, scope).terms.get((), NIL)


def span(length: Form, scope: Scope) -> Limit:
    """A new index, over the rows of a matrix."""
    return fresh_index(), NIL, scope.reduce(length) - 1


def between_units(word: Word) -> tuple[Form, Word, Form]:
    """A 1×1 word as ``(row, word within, column)``. A vector's single column is number 0."""
    ends = [
        factor.args[0] if isinstance(factor, Unit) else None for factor, _ in (word[0], word[-1])
    ]
    within = word[ends[0] is not None : len(word) - (ends[1] is not None)]
    return ends[0] or NIL, within, ends[1] or NIL


def _bracket(word: Word, scope: Scope) -> Form:
    i, within, j = between_units(word)
    if not within:
        return delta(i - j, scope)
    if len(within) == 1:
        factor, transposed = within[0]
        value = factor.entry(*((j, i) if transposed else (i, j)), scope)
        if value is not None:
            return value
    elif scope.explicit:
        return written_out(within, i, j, scope)
    return Trace.of(None, Matrix(ONE, ONE, [(min(word, mirrored(word)), ONE)])).form


def written_out(
    word: Word, i: Form, j: Form, scope: Scope, then: Callable[[Form, Scope], Form] = lambda e, _: e
) -> Form:
    """An entry of a product, as a sum over the inner indices. ``then`` restates each entry."""
    limits = [span(size(letter)[1], scope) for letter in word[:-1]]
    indices, inside = [i, *(index.form for index, _, _ in limits), j], scope.within(limits)
    entries = (
        then(entry(spelled((letter,), inside), indices[k], indices[k + 1], inside), inside)
        for k, letter in enumerate(word)
    )
    return Sum.over(limits, product(entries), scope)


class Trace(Atom):
    """The trace of one word: a 1×1 word, or else the least of its rotations and their mirrors."""

    @property
    def word(self) -> Word:
        return next(iter(self.args[0].terms))

    @property
    def is_bracket(self) -> bool:
        return self.args[0].rows == ONE

    def own_slots(self) -> Iterable[tuple[Hashable, Form]]:
        i, within, j = between_units(self.word) if self.is_bracket else (NIL, (), NIL)
        if len(within) != 1:
            return ()
        return [
            ((within[0][0].shape, axis), index)
            for axis, index in enumerate((j, i) if within[0][1] else (i, j))
        ]

    def remade(self, change: Change) -> Form:
        return trace(change(self.args[0]), change.scope)

    def slope(self, along: Direction) -> Form:
        return trace(_word_slope(self.word, along), along.scope)

    def sign(self, scope: Scope) -> int:
        if self.is_bracket:
            return scope.definite(self.args[0])
        return eigenvalue_signs(self.word, scope)


def eigenvalue_signs(word: Word, scope: Scope) -> int:
    """No rotation of a product of two semidefinite matrices has a negative eigenvalue."""
    signs = ANY
    for turned in rotations(word):
        square = size(turned[0])[0] == size(word[0])[0]
        for cut in range(len(turned)):
            found = {scope.definite(spelled(p, scope)) for p in (turned[:cut], turned[cut:]) if p}
            signs &= POS if found == {POS} and square else NONNEG if found <= {POS, NONNEG} else ANY
    return signs


def trace(matrix: Matrix, scope: Scope) -> Form:
    words = matrix.terms.items()
    return total(c * (_trace_word(w, scope) if w else scope.reduce(matrix.rows)) for w, c in words)


def _trace_word(word: Word, scope: Scope) -> Form:
    for turned in rotations(word):
        if size(turned[0])[0] == ONE:
            return spelled(turned, scope).terms.get((), NIL)
    if word[1:] and (met := _meeting(word[-1], word[0], scope)) is not None:
        if not met:
            return NIL
        return _trace_word(word[1:-1], scope) if word[2:] else scope.reduce(size(word[0])[1])
    if scope.explicit:
        limit = span(size(word[0])[0], scope)
        inside, i = scope.within([limit]), limit[0].form
        return Sum.over([limit], entry(spelled(word, inside), i, i, inside), scope)
    least = min(*rotations(word), *rotations(mirrored(word)))
    return Trace.of(None, spelled(least, scope)).form


Entries = Callable[[Form, Form, "Scope"], Form]
