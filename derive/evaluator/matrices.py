"""Dense matrices of scalars."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import product
from operator import add, itemgetter, mul
from typing import Any

from flint import acb_mat, arb, arb_mat, fmpq, fmpq_mat

from derive.evaluator.scalars import (
    ONE,
    ZERO,
    Misshapen,
    Scalar,
    TooClose,
    Undecided,
    Undefined,
    bounded,
    reciprocal,
    sign,
    signs,
)
from derive.evaluator.series import Series

# From this inner size on, a product repays the conversion to FLINT's matrices.
LONG = 6


class Matrix:
    """A matrix with at least one row and one column. It is never changed once it is built."""

    def __init__(self, rows: list[list[Scalar]]) -> None:
        self.rows = rows
        self.shape = len(rows), len(rows[0])

    @classmethod
    def build(cls, shape: tuple[int, int], entry: Callable[[int, int], Scalar]) -> Matrix:
        """The matrix with ``entry(i, j)`` in row ``i`` and column ``j``."""
        return cls([[entry(i, j) for j in range(shape[1])] for i in range(shape[0])])

    @classmethod
    def identity(cls, size: int) -> Matrix:
        return cls.build((size, size), lambda i, j: ONE if i == j else ZERO)

    @property
    def entries(self) -> list[Scalar]:
        return [x for row in self.rows for x in row]

    def __getitem__(self, position: tuple[int, ...]) -> Scalar:
        i, j = position
        if not (0 <= i < self.shape[0] and 0 <= j < self.shape[1]):
            raise Undefined(f"a {self.outline} matrix has no entry [{i}, {j}]")
        return self.rows[i][j]

    @property
    def outline(self) -> str:
        return "{}×{}".format(*self.shape)

    def replaced(self, position: tuple[int, ...], value: Scalar) -> Matrix:
        """A copy with one entry changed."""
        i, j = position
        self[position]  # It raises if there is no such entry.
        rows = self.rows.copy()
        rows[i] = [*rows[i][:j], value, *rows[i][j + 1 :]]
        return Matrix(rows)

    def map(self, function: Callable[[Scalar], Scalar]) -> Matrix:
        return Matrix([list(map(function, row)) for row in self.rows])

    def entrywise(self, operation: Callable[[Scalar, Scalar], Scalar], other: Matrix) -> Matrix:
        if self.shape != other.shape:
            raise Misshapen(f"it combines a {self.outline} matrix with a {other.outline} one")
        pairs = zip(self.rows, other.rows, strict=True)
        return Matrix([list(map(operation, a, b)) for a, b in pairs])

    def __add__(self, other: Matrix) -> Matrix:
        return self.entrywise(add, other)

    def __mul__(self, other: Matrix) -> Matrix:
        if self.shape[1] != other.shape[0]:
            if self.shape == (1, 1):
                return other.scaled(self[0, 0])
            if other.shape == (1, 1):
                return self.scaled(other[0, 0])
            raise Misshapen(f"it multiplies a {self.outline} matrix by a {other.outline} one")
        if self.shape[1] >= LONG and (quick := _long_product(self, other)) is not None:
            return quick
        columns = other.transposed().rows
        return Matrix([[bounded(sum(map(mul, r, c))) for c in columns] for r in self.rows])

    def scaled(self, factor: Scalar) -> Matrix:
        return self.map(lambda x: x * factor)

    def transposed(self) -> Matrix:
        return Matrix(list(map(list, zip(*self.rows, strict=True))))

    def order(self, operation: str) -> int:
        """The size of a square matrix."""
        if self.shape[0] != self.shape[1]:
            raise Misshapen(f"it takes the {operation} of a {self.outline} matrix")
        return self.shape[0]

    def trace(self) -> Scalar:
        return sum(self.rows[i][i] for i in range(self.order("trace")))

    def determinant(self) -> Scalar:
        size = self.order("determinant")
        packed = self._packed()
        return (-1) ** size * self._characteristic()[0][-1] if packed is None else packed.det()

    def inverse(self) -> Matrix:
        self.order("inverse")
        packed = self._packed()
        if packed is None:
            coefficients, adjugate = self._characteristic()
            return adjugate.scaled(-reciprocal(coefficients[-1]))
        if sign(packed.det()) == 0:
            raise Undefined("it inverts a singular matrix")
        try:
            return Matrix(packed.inv().tolist()).map(bounded)
        except ZeroDivisionError as error:
            raise TooClose("a matrix is too close to singular to invert") from error

    def principal_power(self, exponent: Scalar) -> Matrix:
        """A real power of a matrix whose eigenvalues are distinct, with positive real parts."""
        packed = self._packed()
        if packed is not None and isinstance(exponent, fmpq | arb):
            with suppress(ValueError):  # Arb could not tell the eigenvalues apart.
                values, left, right = acb_mat(packed).eig(left=True, right=True)
                if all(value.real > 0 for value in values):
                    powers = (value ** arb(exponent) for value in values)
                    rows = [
                        [p * x for x in row] for p, row in zip(powers, left.tolist(), strict=True)
                    ]
                    return Matrix((right * acb_mat(rows)).real.tolist())
        raise Undecided("a fractional power of a matrix needs distinct positive eigenvalues")

    def is_symmetric(self) -> bool:
        if self.shape[0] != self.shape[1]:
            return False
        below = ((i, j) for i in range(self.shape[0]) for j in range(i))
        return all(self[i, j] is self[j, i] or sign(self[i, j] - self[j, i]) == 0 for i, j in below)

    def is_definite(self, least: int) -> bool:
        """Whether the matrix is symmetric, and its eigenvalues have sign ``least`` or more."""
        if not self.is_symmetric():
            return False
        # Real eigenvalues are all positive exactly when their elementary symmetric functions are.
        packed = self._packed()
        rational = isinstance(packed, fmpq_mat)
        coefficients = packed.charpoly().coeffs()[-2::-1] if rational else self._characteristic()[0]
        sums = [(-1) ** k * c for k, c in enumerate(coefficients, 1)]
        if any(signs(c)[1] < least for c in sums):
            return False
        return all(signs(c)[0] >= least or sign(c) >= least for c in sums)

    def _packed(self) -> Any:
        kinds = set(map(type, self.entries))
        if kinds <= {fmpq, arb}:
            return arb_mat(self.rows) if arb in kinds else fmpq_mat(self.rows)
        return None

    def _characteristic(self) -> tuple[list[Scalar], Matrix]:
        """The coefficients of ``det(λI − A)`` after the first, and ``adj(−A)``.

        Faddeev and LeVerrier's recurrence divides by integers only, so it needs no pivot.
        """
        size = self.shape[0]
        adjugate = identity = Matrix.identity(size)
        product, coefficients = self, [-self.trace()]
        for k in range(2, size + 1):
            adjugate = product + identity.scaled(coefficients[-1])
            product = self * adjugate
            coefficients.append(product.trace() * fmpq(-1, k))
        return coefficients, adjugate


def _long_product(a: Matrix, b: Matrix) -> Matrix | None:
    """A product by FLINT; of matrices of power series, coefficient by coefficient."""
    left, right = a._packed(), b._packed()
    if left is not None and right is not None:
        return Matrix((left * right).tolist()).map(bounded)
    series = [x for x in (*a.entries, *b.entries) if isinstance(x, Series)]
    if not series or any(x.low for x in series):
        return None
    variable = max(series, key=lambda x: x.rank).variable
    length = min(len(x.terms) for x in series if x.variable is variable)

    def layers(matrix: Matrix) -> list[Matrix]:
        expanded = matrix.map(lambda x: variable.taylor(x, length))
        moves = any(isinstance(x, Series) and x.variable is variable for x in matrix.entries)
        return [expanded.map(itemgetter(k)) for k in range(length)] if moves else [matrix]

    pairs = list(product(enumerate(layers(a)), enumerate(layers(b))))
    sums = [reduce(add, (x * y for (i, x), (j, y) in pairs if i + j == k)) for k in range(length)]
    shape = a.shape[0], b.shape[1]
    return Matrix.build(shape, lambda i, j: Series(variable, [layer.rows[i][j] for layer in sums]))


def product_work(a: Matrix, b: Matrix) -> float:
    """The work of ``a·b``, in operations on an entry."""
    (rows, inner), columns = a.shape, b.shape[1]
    if inner < LONG or inner != b.shape[0]:
        return max(rows * inner, b.shape[0]) * columns / 3
    return (rows * inner + inner * columns + rows * columns) / 2 + rows * inner * columns / 50


def as_matrix(value: Scalar | Matrix) -> Matrix:
    """A matrix as it is, and a scalar as a 1×1 matrix."""
    return value if isinstance(value, Matrix) else Matrix([[value]])
