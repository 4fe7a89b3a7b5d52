"""Block matrices. A block ``B`` stands in the whole as ``E·B·Fᵀ``, for two embeddings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from derive.core.algebra.bits import POS
from derive.core.algebra.change import Change
from derive.core.algebra.forms import NIL, ONE, Form
from derive.core.algebra.kinks import delta
from derive.core.algebra.matrices import Factor, Matrix, chained, identity, lone, unit

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope

Grid = Sequence[Sequence[Matrix]]


class Embedding(Factor):
    """Adjacent columns of an identity. Its datum is the size, the first column and the count."""

    @property
    def rows(self) -> Form:  # type: ignore[override]
        return self.data[0]

    @property
    def columns(self) -> Form:  # type: ignore[override]
        return self.data[2]

    @property
    def first_column(self) -> Form:  # type: ignore[override]
        return self.data[1]

    def entry(self, i: Form, j: Form, scope: Scope) -> Form:
        return delta(i - j - self.first_column, scope)

    def remade(self, change: Change) -> Matrix:
        return lone(self, change.scope)


def embeddings(sizes: Sequence[Form], scope: Scope) -> list[Matrix]:
    """An identity, cut into so many columns at a time."""
    whole, first, parts = sum(sizes, NIL), NIL, []
    for size in sizes:
        if size == ONE:
            parts.append(unit(first, whole))
        else:
            parts.append(lone(Embedding.of((whole, first, size)), scope))
        first += size
    return parts if sizes[1:] else [identity(whole)]


def assembled(grid: Grid, down: Sequence[Matrix], across: Sequence[Matrix], scope: Scope) -> Matrix:
    placed = (
        chained([left, block, right.T], scope)
        for left, row in zip(down, grid, strict=True)
        for right, block in zip(across, row, strict=True)
    )
    return reduce(Matrix.__add__, placed)


def quartered(matrix: Matrix, scope: Scope) -> tuple[list[Matrix], Grid] | None:
    """Two embeddings and the four blocks, if the square matrix was put together from such."""
    ends = (factor for word in matrix.terms for factor, _ in word[:1] + word[-1:])
    found = next((e for e in ends if isinstance(e, Embedding) and e.rows == matrix.rows), None)
    if found is None or matrix.rows != matrix.columns:
        return None
    cut = found.first_column or found.columns
    if not all(scope.shows(size, POS) for size in (cut, found.rows - cut)):
        return None
    parts = embeddings([cut, found.rows - cut], scope)
    grid = [[chained([left.T, matrix, right], scope) for right in parts] for left in parts]
    left_over = any(found in block.atoms for row in grid for block in row)
    return None if left_over else (parts, grid)
