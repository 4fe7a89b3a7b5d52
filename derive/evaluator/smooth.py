"""Smooth functions to stand for undefined ones: a fixed outer function of a polynomial."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from derive.evaluator.arrays import Position
from derive.evaluator.exact import closed_form
from derive.evaluator.matrices import as_matrix
from derive.evaluator.scalars import ZERO, Scalar, Undecided, is_zero, raised
from derive.evaluator.scope import Scope, Value

INNER = sp.Dummy("u", real=True)


@dataclass(frozen=True, eq=False)
class Smooth:
    """``outer(P(x))``, where ``outer`` is a term in ``INNER``.

    Attributes:
        entries: The coefficients of ``P``, each under its tuple of exponents.
        shapes: The shape of each argument, or ``None`` for a scalar.
    """

    outer: sp.Expr
    entries: dict[Position, Scalar]
    shapes: tuple[tuple[int, int] | None, ...]

    def __call__(self, scope: Scope, *arguments: Value) -> Scalar:
        matrices = list(map(as_matrix, arguments))
        if [m.shape for m in matrices] != [shape or (1, 1) for shape in self.shapes]:
            raise Undecided("a function is called with arguments of different kinds")
        scope.spend(len(self.entries))
        inner = _horner(self._terms, [x for matrix in matrices for x in matrix.entries])
        return Scope({INNER: inner}, scope.run, scope.weight).value(self.outer)

    @cached_property
    def _terms(self) -> list[tuple[Position, Scalar]]:
        return [term for term in self.entries.items() if not is_zero(term[1])]

    def __getitem__(self, exponents: Position) -> Scalar:
        return self.entries[exponents]

    def replaced(self, exponents: Position, value: Scalar) -> Smooth:
        """A copy with one coefficient changed."""
        return Smooth(self.outer, {**self.entries, exponents: value}, self.shapes)

    def form(self) -> sp.Lambda:
        """The function in SymPy's terms."""
        count = len(self.shapes)
        names = "uvw"[:count] if count <= 3 else [f"u_{k + 1}" for k in range(count)]
        variables = [
            sp.MatrixSymbol(name, *shape) if shape else sp.Symbol(name, real=True)
            for name, shape in zip(names, self.shapes, strict=True)
        ]
        flat = [x for v in variables for x in (v.as_explicit() if v.is_Matrix else [v])]
        terms = (closed_form(c) * sp.Mul(*map(sp.Pow, flat, powers)) for powers, c in self._terms)
        return function_of(variables, self.outer.xreplace({INNER: sp.Add(*terms)}))


def function_of(variables: Iterable[sp.Basic], body: sp.Expr) -> sp.Lambda:
    """A ``Lambda``. Its constructor would turn ``u ↦ u`` into a function of a dummy."""
    return sp.Expr.__new__(sp.Lambda, sp.Tuple(*variables), body)


def _horner(terms: Sequence[tuple[Position, Scalar]], xs: Sequence[Scalar]) -> Scalar:
    """A polynomial's value, nested so that its range over an interval comes out narrow."""
    if not xs or not terms:
        return terms[0][1] if terms else ZERO
    groups: dict[int, list[tuple[Position, Scalar]]] = {}
    for (degree, *others), coefficient in terms:
        groups.setdefault(degree, []).append((tuple(others), coefficient))
    degrees = sorted(groups, reverse=True)
    total = ZERO
    for degree, lower in zip(degrees, [*degrees[1:], 0], strict=True):
        total = (total + _horner(groups[degree], xs[1:])) * raised(xs[0], degree - lower)
    return total
