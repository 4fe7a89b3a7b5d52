"""Small moves on expression trees that keep binders intact."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import sympy as sp
from sympy.core.relational import Relational
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import DERIVATIVES, VARIABLES, fold, free_variables, rebuild, substitute

ENTRIES = (sp.Indexed, MatrixElement)
# Rewriting inside these would change what their variables mean.
SEALED = (*VARIABLES, *DERIVATIVES, sp.Subs, sp.Lambda, sp.Limit)
SLOT = sp.Symbol("u", real=True)
Limit = Sequence[sp.Expr]  # An index, and its least and greatest values.


def rewritten(expr: sp.Basic, rule: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """``expr`` with ``rule`` applied to every node, from the leaves up."""
    if expr.args and not isinstance(expr, SEALED):
        expr = rebuild(expr, [rewritten(arg, rule) for arg in expr.args])
    return rule(expr)


def replaced(expr: sp.Basic, rule: Callable[[sp.Basic], sp.Basic | None]) -> sp.Basic:
    """``expr`` with the outermost nodes replaced for which ``rule`` gives something."""
    found = rule(expr)
    if found is not None:
        return found
    if isinstance(expr, SEALED):
        return expr
    return rebuild(expr, [replaced(arg, rule) for arg in expr.args])


def parts(expr: sp.Basic, closed: tuple[type, ...] = ()) -> Iterator[sp.Basic]:
    """The nodes of ``expr``, parents first, without entering those of the ``closed`` kinds."""
    yield expr
    if not isinstance(expr, (*SEALED, *closed)):
        for arg in expr.args:
            yield from parts(arg, closed)


def bound_indices(expr: sp.Basic) -> list[sp.Symbol]:
    """The indices of the sums and products in ``expr``, outermost first."""
    binders = (node for node in parts(expr) if isinstance(node, sp.Sum | sp.Product))
    return [index for binder in binders for index in reversed(binder.variables)]


def split(product: sp.Expr, chosen: Callable[[sp.Basic], bool]) -> tuple[sp.Expr, sp.Expr]:
    """The product of the ``chosen`` factors, and that of the others."""
    picked, others = sp.sift(sp.Mul.make_args(product), lambda f: bool(chosen(f)), binary=True)
    return sp.Mul(*picked), sp.Mul(*others)


def summed(body: sp.Expr, limit: Limit) -> sp.Expr:
    """The sum of ``body``, with the factors that are free of the index in front."""
    inside, outside = split(body, lambda factor: limit[0] in free_variables(factor))
    count = limit[2] - limit[1] + 1
    if inside == 1 and (count.is_Symbol or count.is_nonnegative):
        return outside * count
    content, inside = inside.primitive()
    return sp.Mul(content, outside, fold(sp.Sum, inside, [limit]))


def cases(
    *branches: tuple[sp.Expr, sp.Basic], change: Callable[[sp.Basic], sp.Basic] = lambda part: part
) -> sp.Expr:
    """A ``Piecewise`` with its settled conditions taken out and the others left as written.

    ``change`` is made to each condition and value that can be reached.
    """
    kept: list[tuple[sp.Expr, sp.Basic]] = []
    for value, condition in branches:
        condition = rewritten(change(sp.S(condition)), _decided)
        if condition == sp.false:
            continue
        value = change(value)
        if condition == sp.true:
            while kept and kept[-1][0] == value:
                kept.pop()
            return sp.Piecewise(*kept, (value, True), evaluate=False) if kept else value
        kept.append((value, condition))
    return sp.Piecewise(*kept, evaluate=False) if kept else sp.nan


def _decided(node: sp.Basic) -> sp.Basic:
    if isinstance(node, Relational) and (gap := node.lhs - node.rhs).is_comparable:
        return node.func(gap, 0)
    return node


def knowing(expr: sp.Basic, truth: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """``expr`` where the conditions in ``truth`` have the values that it gives them."""

    def rule(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, sp.Piecewise):
            return node
        return cases(*((value, truth.get(condition, condition)) for value, condition in node.args))

    return rewritten(expr, rule)


def merged_powers(product: sp.Basic) -> sp.Basic:
    """``x * x**(g - 1)`` as ``x**g``."""
    if type(product) is not sp.Mul:
        return product
    exponents: dict[sp.Expr, sp.Expr] = {}
    for factor in product.args:
        base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
        exponents[base] = exponents.get(base, sp.S.Zero) + exponent
    if len(exponents) == len(product.args):
        return product
    return sp.Mul(*(base**exponent for base, exponent in exponents.items()))


def without_complex_parts(node: sp.Basic) -> sp.Basic:
    """The node as it reads for real values; SymPy adds these around plain symbols."""
    if isinstance(node, sp.re | sp.conjugate):
        return node.args[0]
    if isinstance(node, sp.Adjoint):
        return sp.Transpose(node.arg)
    return sp.S.Zero if isinstance(node, sp.im) else node


def is_matrix(expr: sp.Basic) -> bool:
    return isinstance(expr, sp.MatrixExpr)


def entry(matrix: sp.MatrixExpr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
    """``matrix[row, column]``, left unexpanded."""
    return sp.Expr.__new__(MatrixElement, matrix, sp.S(row), sp.S(column))


def mapped(slot: sp.Symbol, body: sp.Expr, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    """The function ``slot ↦ body`` of each entry. One name for the slot makes equal maps equal."""
    new = slot if SLOT.name in {v.name for v in free_variables(body) - {slot}} else SLOT
    function = sp.Lambda(new, substitute(body, {slot: new}))
    return sp.Basic.__new__(ElementwiseApplyFunction, function, matrix)


def size(expr: sp.Basic) -> int:
    """How much there is to read: 2 for a variable or an entry, 1 for any other node."""
    nodes = parts(expr, ENTRIES)
    return sum(
        2 if isinstance(node, (*VARIABLES, *ENTRIES)) else node is not sp.S.NegativeOne
        for node in nodes
    )
