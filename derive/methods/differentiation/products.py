"""Matrix expressions as sums of products, collected the way that they are written by hand."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.differentiation.names import Names
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import is_matrix, replaced, size
from derive.terms.binding import rebuild
from derive.terms.matrices import Semidefinite

Factors = tuple[sp.MatrixExpr, ...]
Terms = dict[Factors, sp.Expr]


def times(*factors: sp.Expr) -> sp.MatrixExpr:
    """The product of scalars and matrices, with nothing multiplied out."""
    flat = [f for factor in factors for f in (factor.args if factor.is_MatMul else [factor])]
    matrices, scalars = sp.sift(flat, is_matrix, binary=True)
    kept = [matrix for matrix in matrices if not matrix.is_Identity] or matrices[:1]
    scalar = sp.Mul(*scalars)
    if scalar == 0 or any(matrix.is_ZeroMatrix for matrix in kept):
        return sp.ZeroMatrix(kept[0].rows, kept[-1].cols)
    if scalar == 1:
        return kept[0] if len(kept) == 1 else sp.MatMul(*kept)
    return sp.MatMul(*sp.Mul.make_args(scalar), *kept)


def plus(*terms: sp.MatrixExpr) -> sp.MatrixExpr:
    """The sum of matrices, with nothing collected."""
    flat = [t for term in terms for t in (term.args if term.is_MatAdd else [term])]
    kept = [term for term in flat if not term.is_ZeroMatrix] or flat[:1]
    return kept[0] if len(kept) == 1 else sp.MatAdd(*kept)


def entrywise(*factors: sp.MatrixExpr) -> sp.MatrixExpr:
    """The product of matrices entry by entry, without those that are all ones."""
    scalars, products = zip(*(factor.as_coeff_mmul() for factor in factors), strict=True)
    cores = [times(product) for product in products]
    kept = [core for core in cores if not isinstance(core, sp.OneMatrix)] or cores[:1]
    return times(*scalars, kept[0] if len(kept) == 1 else sp.HadamardProduct(*kept))


class Algebra:
    """Transposes and collects matrix expressions, knowing which matrices are symmetric."""

    def __init__(self, given: Iterable[Boolean] = (), names: Names | None = None) -> None:
        self.names = names
        self.symmetric = set()
        for fact in given:
            if isinstance(fact, Semidefinite):
                self.symmetric.add(fact.args[0])
            elif getattr(fact, "function", None) in (sp.Q.symmetric, sp.Q.positive_definite):
                self.symmetric.add(fact.arguments[0])

    def transposed(self, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        if isinstance(matrix, sp.Transpose):
            return matrix.arg
        if matrix in self.symmetric or isinstance(matrix, sp.DiagMatrix):
            return matrix
        if isinstance(matrix, sp.MatMul):
            return times(*(self.transposed(f) if is_matrix(f) else f for f in matrix.args[::-1]))
        if isinstance(matrix, sp.MatAdd):
            return plus(*map(self.transposed, matrix.args))
        if isinstance(matrix, sp.MatPow):
            return rebuild(matrix, [self.transposed(matrix.args[0]), *matrix.args[1:]])
        if isinstance(matrix, sp.Identity | sp.ZeroMatrix | sp.OneMatrix | sp.MatrixBase):
            return matrix.T
        return matrix if matrix.shape == (1, 1) else sp.Transpose(matrix)

    def collected(self, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        """``matrix`` with like terms added up, and shared outer factors taken out."""
        terms = {
            factors: tidy(scalar, self.names) for factors, scalar in self._terms(matrix).items()
        }
        return _grouped({f: s for f, s in terms.items() if s != 0}, matrix.shape)

    def scalar(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` with the matrices in it collected, and scalars taken out of its traces."""

        def rule(node: sp.Basic) -> sp.Basic | None:
            if isinstance(node, sp.Trace):
                identity = sp.Identity(node.arg.rows)
                terms = [(times(identity, *f), s) for f, s in self._terms(node.arg).items()]
                return sp.Add(*(scalar * sp.Trace(self._upright(term)) for term, scalar in terms))
            return self.collected(node) if is_matrix(node) else None

        return replaced(expr, rule)

    def _upright(self, product: sp.MatrixExpr) -> sp.MatrixExpr:
        """One of a product and its transpose, which have the same trace."""
        return min(product, self.transposed(product), key=lambda form: (size(form), str(form)))

    def _terms(self, matrix: sp.MatrixExpr) -> Terms:
        if isinstance(matrix, sp.Transpose) and (moved := self.transposed(matrix.arg)) != matrix:
            return self._terms(moved)
        terms: Terms = {}
        if isinstance(matrix, sp.MatAdd):
            for term in matrix.args:
                for factors, scalar in self._terms(term).items():
                    terms[factors] = terms.get(factors, 0) + scalar
        elif isinstance(matrix, sp.MatMul):
            scalar, factors = sp.S.One, ()
            for factor in matrix.args:
                inner = self._terms(factor) if is_matrix(factor) else {(): factor}
                if len(inner) != 1:
                    inner = {(_grouped(inner, factor.shape),): sp.S.One}
                ((more, coefficient),) = inner.items()
                scalar, factors = scalar * coefficient, _joined(factors, more)
            if len(factors) == 1 and factors[0].is_MatAdd:
                return {f: scalar * s for f, s in self._terms(factors[0]).items()}
            for n, factor in enumerate(factors):
                # −A(b − c) is written A(c − b).
                if factor.is_MatAdd and scalar == -1 and -1 in self._terms(factor).values():
                    turned = self.collected(times(scalar, factor))
                    scalar, factors = sp.S.One, (*factors[:n], turned, *factors[n + 1 :])
            if not any(factor.is_ZeroMatrix for factor in factors):
                terms[factors] = scalar
        elif not matrix.is_ZeroMatrix:
            terms[() if matrix.is_Identity else (matrix,)] = sp.S.One
        return terms


def _joined(left: Factors, right: Factors) -> Factors:
    """The factors of a product, without a matrix that stands next to its inverse."""
    while left and right and (_inverts(left[-1], right[0]) or _inverts(right[0], left[-1])):
        left, right = left[:-1], right[1:]
    return left + right


def _inverts(a: sp.MatrixExpr, b: sp.MatrixExpr) -> bool:
    return isinstance(a, sp.Inverse) and a.arg == b


def _grouped(terms: Terms, shape: tuple[sp.Expr, sp.Expr]) -> sp.MatrixExpr:
    """The sum of ``terms``, with those that begin or end alike in one bracket."""
    for end in (0, -1):
        long = [factors for factors in terms if len(factors) > 1]
        for outer in dict.fromkeys(factors[end] for factors in long):
            group = [factors for factors in long if factors[end] == outer]
            if len(group) > 1:
                common = _common_scalar([terms[factors] for factors in group])
                inner = {f[1:] if end == 0 else f[:-1]: terms[f] / common for f in group}
                inside = (outer.cols, shape[1]) if end == 0 else (shape[0], outer.rows)
                bracket = _grouped(inner, inside)
                first = times(common, *([outer, bracket] if end == 0 else [bracket, outer]))
                others = {f: scalar for f, scalar in terms.items() if f not in group}
                return plus(first, _grouped(others, shape))
    products = (times(scalar, sp.Identity(shape[0]), *f) for f, scalar in terms.items())
    return plus(sp.ZeroMatrix(*shape), *products)


def _common_scalar(scalars: list[sp.Expr]) -> sp.Expr:
    first = scalars[0]
    if all(scalar == first for scalar in scalars):
        return first
    if all(scalar in (first, -first) for scalar in scalars):
        return -first if first.could_extract_minus_sign() else first
    return sp.S.One
