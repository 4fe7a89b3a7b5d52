"""A formula with sums, entries and matrices, as an expression in values.

A matrix expression is read one general entry at a time. So a matrix product is a sum like any
other, and a diagonal matrix is a Kronecker delta that the sum removes.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.diagonal import DiagonalMatrix, DiagonalOf
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import rebuild
from derive.terms.extremes import Largest, Median, Smallest
from numeric.codegen.contraction import Contractions, masked
from numeric.codegen.layout import Layout, reach
from numeric.codegen.scaling import unbounded
from numeric.codegen.values import Values
from numeric.stable.trees import replaced

# The NumPy reduction of each binder but a sum, and its value over no terms.
_REDUCTIONS = {
    sp.Product: ("prod", sp.S.One),
    Largest: ("max", -sp.oo),
    Smallest: ("min", sp.oo),
    Median: ("median", sp.nan),
}


@dataclass(frozen=True)
class Scope:
    """What symbols stand for, and whether a condition may keep entries from being read."""

    symbols: Mapping[sp.Basic, sp.Expr]
    guarded: bool = False

    def binding(self, more: Mapping[sp.Basic, sp.Expr]) -> Scope:
        return replace(self, symbols={**self.symbols, **more})


class Translation:
    """The translation for one generated function.

    Args:
        arrays: The parameter that holds each array. A matrix has no axis of declared length 1.
        sizes: The value of each size.
        scaled: The kinds of term that are computed from their logs.
    """

    def __init__(
        self,
        values: Values,
        layout: Layout,
        arrays: Mapping[sp.Basic, str],
        sizes: Mapping[sp.Basic, sp.Symbol],
        scaled: set[type],
    ) -> None:
        self._values, self._layout, self._arrays, self._sizes = values, layout, arrays, sizes
        self._size_of = {value: size for size, value in sizes.items()}
        self._sums, self._scaled = Contractions(values, bool(scaled)), scaled

    def scalar(self, expr: sp.Basic, scope: Scope) -> sp.Basic:
        root = expr.is_Pow and not expr.exp.is_Integer and expr.base.has(sp.Determinant, sp.Product)
        if root or (type(expr) in self._scaled and unbounded(expr)):
            size, sign = self._logarithm(expr, scope)
            return sp.exp(size) * sign
        match expr:
            case sp.Symbol():
                return scope.symbols[expr]
            case sp.MatrixExpr() if expr.shape == (1, 1):
                return self.entry(expr, sp.S.Zero, sp.S.Zero, scope)
            case sp.MatrixExpr() | sp.IndexedBase():
                raise ValueError(f"the array {expr} stands where the formula needs a number")
            case sp.Indexed():
                return self._argument(
                    expr.base, [self.scalar(i, scope) for i in expr.indices], scope
                )
            case MatrixElement():
                return self.entry(
                    expr.parent, self.scalar(expr.i, scope), self.scalar(expr.j, scope), scope
                )
            case ExprWithLimits():
                return self._reduction(
                    type(expr), lambda inner: self.scalar(expr.function, inner), expr.limits, scope
                )
            case sp.Trace():
                (k,), axes = self.positions(expr.arg.rows)
                return self._sums.total(self.entry(expr.arg, k, k, scope), axes)
            case sp.Determinant():
                return self._determinant(expr.arg, scope)[0]
            case sp.log() if expr.has(sp.Determinant, sp.Product):
                size, sign = self._logarithm(expr.args[0], scope)
                return size + sp.log(sign)
            case sp.Piecewise():
                scope = replace(scope, guarded=True)
            case sp.Mul() if any(isinstance(factor, sp.KroneckerDelta) for factor in expr.args):
                return self._pinned(expr, scope)
        return rebuild(expr, [self.scalar(arg, scope) for arg in expr.args])

    def positions(self, *lengths: sp.Expr) -> tuple[list[sp.Expr], tuple[sp.Symbol, ...]]:
        """A general index into each of some matrix dimensions, and the axes among them."""
        sized = (sp.S(length).xreplace(self._sizes) for length in lengths)
        indices = [sp.S.Zero if n == 1 else self._values.axis(sp.S.Zero, n - 1) for n in sized]
        return indices, tuple(index for index in indices if index.is_Symbol)

    def _pinned(self, product: sp.Mul, scope: Scope) -> sp.Expr:
        """A product with a delta, which is 0 even where an entry in it is out of range."""
        inner = replace(scope, guarded=True)
        deltas = [self.scalar(f, scope) for f in product.args if isinstance(f, sp.KroneckerDelta)]
        before = self._values.unchecked_reads
        rest = sp.Mul(
            *(self.scalar(f, inner) for f in product.args if not isinstance(f, sp.KroneckerDelta))
        )
        if self._values.unchecked_reads > before:
            return masked(rest, sp.Ne(sp.Mul(*deltas), 0, evaluate=False))
        return sp.Mul(*deltas, rest)

    def _argument(self, array: sp.Basic, indices: list[sp.Expr], scope: Scope) -> sp.Expr:
        dimensions = self._layout.dimensions[array]
        if len(indices) != len(dimensions):
            raise ValueError(
                f"{array} is used with {len(indices)} and with {len(dimensions)} indices"
            )
        if isinstance(array, sp.MatrixSymbol):
            indices = [index for index, n in zip(indices, array.shape, strict=True) if n != 1]
            dimensions = [dimension for dimension in dimensions if dimension.length != 1]

        def covers(position: int, *ends: sp.Expr) -> bool:
            return dimensions[position].covers(*(end.xreplace(self._size_of) for end in ends))

        ranges = [(sp.Integer(d.origin), d.last().xreplace(self._sizes)) for d in dimensions]
        name = None if scope.guarded else repr(self._arrays[array])
        return self._values.entry(self._arrays[array], indices, ranges, covers, name)

    def _reduction(
        self, kind: type, body: Callable[[Scope], sp.Expr], limits: tuple, scope: Scope
    ) -> sp.Expr:
        """A sum, product or extreme of ``body(scope)``, outermost limit first."""
        if not limits:
            return body(scope)
        values, (variable, *bounds) = self._values, limits[-1]
        low, high = (self.scalar(bound, scope) for bound in bounds)
        if values.static(high - low):
            # A window of fixed width, wherever it starts.
            axis = values.axis(*((low, high) if values.static(low) else (sp.S.Zero, high - low)))
            index, inside = (axis if values.static(low) else low + axis), sp.true
        else:
            axis = index = values.axis(self._extreme(low, 0), self._extreme(high, 1))
            ends = {low: sp.Le(low, axis), high: sp.Le(axis, high)}
            inside = sp.And(*(within for end, within in ends.items() if not values.static(end)))
            scope = replace(scope, guarded=True)
        term = self._reduction(kind, body, limits[:-1], scope.binding({variable: index}))
        if kind is sp.Sum:
            return self._sums.total(masked(term, inside), (axis,))
        return self._fold(kind, masked(term, inside, _REDUCTIONS[kind][1]), axis)

    def _fold(self, kind: type, term: sp.Expr, axis: sp.Symbol) -> sp.Expr:
        values, (name, neutral) = self._values, _REDUCTIONS[kind]
        others = tuple(other for other in values.axes(term) if other != axis)
        full = values.full(term, (*others, axis))
        if kind is Median:
            return values.add(f"numpy.{name}({full}, -1)", others)
        return values.add(f"{full}.{name}(-1, initial=float('{float(neutral)}'))", others)

    def _extreme(self, limit: sp.Expr, side: int) -> sp.Expr:
        """The least (side 0) or greatest (side 1) that a limit can be."""
        values = self._values
        ends = reach(
            limit, tuple((v, *values.ranges[v]) for v in values.within(limit) if v in values.ranges)
        )
        if ends is not None and values.static(ends[side]):
            return ends[side]
        extreme = ("minimum", "maximum")[side]
        return values.whole(f"arrays.limit({values[values.computed(limit)].code}, numpy.{extreme})")

    def _logarithm(self, expr: sp.Expr, scope: Scope) -> tuple[sp.Expr, sp.Expr]:
        """``log|expr|`` and the sign of ``expr``, without forming a determinant or product."""
        match expr:
            case sp.Determinant():
                return self._determinant(expr.arg, scope)[1:]
            case sp.Product():

                def part(kind: type, k: int) -> sp.Expr:
                    return self._reduction(
                        kind,
                        lambda inner: self._logarithm(expr.function, inner)[k],
                        expr.limits,
                        scope,
                    )

                return part(sp.Sum, 0), part(sp.Product, 1)
            case sp.Mul():
                sizes, signs = zip(*(self._logarithm(f, scope) for f in expr.args), strict=True)
                return sp.Add(*sizes), sp.Mul(*signs)
            case sp.Abs():
                return self._logarithm(expr.args[0], scope)[0], sp.S.One
            case sp.exp():
                return self.scalar(expr.exp, scope), sp.S.One
            case sp.Pow():
                size, sign = self._logarithm(expr.base, scope)
                power = self.scalar(expr.exp, scope)
                return masked(size * power, sp.Ne(power, 0)), sp.Pow(sign, power)
        value = self.scalar(expr, scope)
        return sp.log(sp.Abs(value)), sp.sign(value)

    def entry(self, matrix: sp.MatrixExpr, i: sp.Expr, j: sp.Expr, scope: Scope) -> sp.Expr:
        """The entry of a matrix expression in row ``i`` and column ``j``."""
        match matrix:
            case sp.MatrixSymbol():
                return self._argument(matrix, [i, j], scope)
            case sp.MatAdd() | sp.HadamardProduct():
                combine = sp.Add if isinstance(matrix, sp.MatAdd) else sp.Mul
                return combine(*(self.entry(part, i, j, scope) for part in matrix.args))
            case sp.MatMul():
                return self._product(matrix, i, j, scope)
            case sp.Transpose() | sp.Adjoint():
                return self.entry(matrix.arg, j, i, scope)
            case sp.Identity():
                return sp.KroneckerDelta(i, j)
            case sp.ZeroMatrix() | sp.OneMatrix():
                return sp.Integer(isinstance(matrix, sp.OneMatrix))
            case sp.DiagMatrix():
                vector = (
                    matrix.args[0] if matrix.args[0].cols == 1 else sp.Transpose(matrix.args[0])
                )
                return sp.KroneckerDelta(i, j) * self.entry(vector, i, sp.S.Zero, scope)
            case DiagonalMatrix():
                return sp.KroneckerDelta(i, j) * self.entry(matrix.arg, i, j, scope)
            case DiagonalOf():
                return self.entry(matrix.arg, i, i, scope)
            case ElementwiseApplyFunction():
                bound = {matrix.function.variables[0]: self.entry(matrix.expr, i, j, scope)}
                return self.scalar(matrix.function.expr, scope.binding(bound))
            case sp.HadamardPower():
                base, power = (
                    self.entry(a, i, j, scope) if a.is_Matrix else self.scalar(a, scope)
                    for a in matrix.args
                )
                return base**power
            case sp.FunctionMatrix():
                bound = dict(zip(matrix.lamda.variables, (i, j), strict=True))
                return self.scalar(matrix.lamda.expr, scope.binding(bound))
            case sp.MatrixSlice():
                row, column = (
                    self.scalar(s[0], scope) + k * s[2]
                    for k, s in ((i, matrix.rowslice), (j, matrix.colslice))
                )
                return self.entry(matrix.parent, row, column, scope)
            case sp.KroneckerProduct():
                first, rest = (
                    matrix.args[0],
                    sp.KroneckerProduct(*matrix.args[1:]) if matrix.args[2:] else matrix.args[1],
                )
                rows, columns = (self.scalar(sp.S(n), scope) for n in rest.shape)
                p, q = sp.floor(i / rows), sp.floor(j / columns)
                return self.entry(first, p, q, scope) * self.entry(
                    rest, i - p * rows, j - q * columns, scope
                )
            case sp.BlockMatrix():
                return self._block(matrix, i, j, scope)
            case sp.MatPow():
                return self._power(matrix, i, j, scope)
            case sp.MatrixBase():
                return self._explicit(matrix, i, j, scope)
            case sp.Sum():
                return self._reduction(
                    sp.Sum,
                    lambda inner: self.entry(matrix.function, i, j, inner),
                    matrix.limits,
                    scope,
                )
        raise ValueError(f"no numeric code can be made for {type(matrix).__name__}")

    def _product(self, product: sp.MatMul, i: sp.Expr, j: sp.Expr, scope: Scope) -> sp.Expr:
        coefficient, matrices = product.as_coeff_matrices()
        inner, axes = self.positions(*(matrix.cols for matrix in matrices[:-1]))
        links = zip(matrices, [i, *inner], [*inner, j], strict=True)
        body = sp.Mul(*(self.entry(matrix, row, column, scope) for matrix, row, column in links))
        return self.scalar(coefficient, scope) * self._sums.total(body, axes)

    def _block(self, matrix: sp.BlockMatrix, i: sp.Expr, j: sp.Expr, scope: Scope) -> sp.Expr:
        inner, pieces = replace(scope, guarded=True), []
        rows, columns = (
            [self.scalar(sp.S(n), scope) for n in sizes]
            for sizes in (matrix.rowblocksizes, matrix.colblocksizes)
        )
        for r in range(len(rows)):
            for c in range(len(columns)):
                p, q = i - sum(rows[:r]), j - sum(columns[:c])
                pieces.append(
                    (self.entry(matrix.blocks[r, c], p, q, inner), (p < rows[r]) & (q < columns[c]))
                )
        return sp.Piecewise(*pieces, evaluate=False)

    def _explicit(self, matrix: sp.MatrixBase, i: sp.Expr, j: sp.Expr, scope: Scope) -> sp.Expr:
        if i.is_Integer and j.is_Integer:
            return self.scalar(matrix[i, j], scope)
        values, entries = self._values, [self.scalar(entry, scope) for entry in matrix]
        others = values.axes(sp.Tuple(*entries))
        listed = ", ".join(values.full(entry, others) for entry in entries)
        row, column = (values.axis(sp.S.Zero, sp.Integer(n - 1)) for n in matrix.shape)
        stacked = values.add(f"arrays.stack([{listed}], {matrix.shape})", (row, column, *others))
        return self._sums.read(stacked, {row: i, column: j})

    def _square(self, matrix: sp.MatrixExpr, scope: Scope) -> tuple[sp.Expr, sp.Symbol, sp.Symbol]:
        """The general entry of a square matrix, with its row and column."""
        last = sp.S(matrix.rows).xreplace(self._sizes) - 1
        row, column = (self._values.axis(sp.S.Zero, last) for _ in range(2))
        at = (row, column) if last != 0 else (sp.S.Zero, sp.S.Zero)
        return self.entry(matrix, *at, scope), row, column

    def _dense(self, entry: sp.Expr, row: sp.Symbol, column: sp.Symbol) -> tuple[str, tuple]:
        """Code for a stack of matrices, and the axes of the stack."""
        others = tuple(axis for axis in self._values.axes(entry) if axis not in (row, column))
        return self._values.full(entry, (*others, row, column)), others

    def _diagonal(self, entry: sp.Expr, row: sp.Symbol, column: sp.Symbol) -> sp.Expr | None:
        """The entry on the diagonal, in terms of ``row``, if all others are 0."""
        delta = sp.KroneckerDelta(row, column)
        if all(delta in sp.Mul.make_args(term) for term in sp.Add.make_args(entry)):
            return self._sums.total(entry, (column,))
        return None

    def _determinant(self, matrix: sp.MatrixExpr, scope: Scope) -> tuple[sp.Expr, ...]:
        """A determinant, the log of its size, and its sign."""
        values, (entry, row, column) = self._values, self._square(matrix, scope)
        if (diagonal := self._diagonal(entry, row, column)) is not None:
            size = self._sums.total(sp.log(sp.Abs(diagonal)), (row,))
            product, sign = (self._fold(sp.Product, e, row) for e in (diagonal, sp.sign(diagonal)))
            return product, size, sign
        dense, others = self._dense(entry, row, column)
        both = values.listing.add(f"numpy.linalg.slogdet({dense})")
        codes = f"numpy.linalg.det({dense})", f"{both}.logabsdet", f"{both}.sign"
        return tuple(values.add(code, others) for code in codes)

    def _power(self, power: sp.MatPow, i: sp.Expr, j: sp.Expr, scope: Scope) -> sp.Expr:
        values, exponent = self._values, self.scalar(power.exp, scope)
        if power.shape == (1, 1):
            return self.scalar(power.base, scope) ** exponent
        entry, row, column = self._square(power.base, scope)
        if (diagonal := self._diagonal(entry, row, column)) is not None:
            at = {v: self._sums.read(v, {row: i}) for v in values.within(diagonal)}
            return sp.KroneckerDelta(i, j) * replaced(diagonal, at) ** exponent
        dense, others = self._dense(entry, row, column)
        if exponent == -1:
            result = values.add(f"numpy.linalg.inv({dense})", (*others, row, column))
            self._sums.inverses[values[result].code] = dense
        elif values.axes(exponent):
            raise ValueError(f"the exponent of {power.base} must be one number, not an array")
        else:
            times = values[values.computed(exponent)].code
            result = values.add(f"arrays.power({dense}, {times})", (*others, row, column))
        return self._sums.read(result, {row: i, column: j})
