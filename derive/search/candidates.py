"""Proposes points at which a formula may be least or greatest. Nothing here is trusted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, islice

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.tactics.bounded import bounded
from derive.terms.binding import free_variables, rebuild
from derive.terms.calculus import KINKS
from derive.terms.claim import walk

Point = tuple[sp.Expr, ...]
_MOST_PIECES, _MOST_SYSTEMS = 16, 48
# SymPy's solve may not return from longer equations, or from a system of higher degree.
_LONGEST, _MOST_ROOTS = 120, 9


def switches(expr: sp.Basic, *variables: sp.Basic) -> list[sp.Expr]:
    """The expressions in ``variables`` at whose zeros ``expr`` changes from piece to piece."""
    found = []
    for node in sp.preorder_traversal(expr):
        if isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
            found.append(node.args[0])
        elif isinstance(node, sp.Max | sp.Min):
            found += [a - b for n, a in enumerate(node.args) for b in node.args[:n]]
        elif isinstance(node, Relational):
            found.append(node.lhs - node.rhs)
    return [switch for switch in found if not free_variables(switch).isdisjoint(variables)]


def branches(kink: sp.Expr) -> list[sp.Expr]:
    """The formulas between which a kink chooses."""
    if isinstance(kink, sp.Max | sp.Min):
        return list(kink.args)
    if isinstance(kink, sp.Piecewise):
        return [value for value, _ in kink.args]
    if isinstance(kink, sp.Abs):
        return [kink.args[0], -kink.args[0]]
    return [kink.func(1), kink.func(-1)]


def pieces(expr: sp.Expr, *variables: sp.Basic) -> Iterator[sp.Expr]:
    """``expr`` with each choice of a branch for its kinks in ``variables``."""
    kinks = (node for node in sp.preorder_traversal(expr) if isinstance(node, KINKS))
    kink = next((k for k in kinks if not free_variables(k).isdisjoint(variables)), None)
    if kink is None:
        yield expr
        return
    for branch in branches(kink):
        yield from pieces(_swapped(expr, {kink: branch}), *variables)


def candidates(
    expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Iterable[Boolean]
) -> list[Point]:
    """Where a piece of ``expr`` is flat: in the open, or along the kinks and the facts' edges."""
    edges = switches(sp.Tuple(*facts, expr), *variables)
    walls = _first((p for edge in edges for p in pieces(edge, *variables)), _MOST_PIECES)
    smooth = _first(pieces(expr, *variables), _MOST_PIECES)
    multipliers = [sp.Dummy() for _ in variables]

    def systems() -> Iterator[tuple[tuple[sp.Expr, ...], int]]:
        for count in range(len(variables)):
            for active in combinations(walls, count):
                pull = sum(m * wall for m, wall in zip(multipliers, active, strict=False))
                for piece in smooth:
                    yield (*(sp.diff(piece + pull, v) for v in variables), *active), count
        yield from ((corner, 0) for corner in combinations(walls, len(variables)))

    found = (
        root[: len(variables)]
        for equations, count in islice(systems(), _MOST_SYSTEMS)
        for root in _solved(equations, [*variables, *multipliers[:count]])
    )
    return list(dict.fromkeys(found))


def _first(items: Iterable[sp.Expr], most: int) -> list[sp.Expr]:
    return list(dict.fromkeys(islice(items, most)))


def _swapped(expr: sp.Basic, table: dict) -> sp.Basic:
    if expr in table:
        return table[expr]
    return rebuild(expr, [_swapped(arg, table) for arg in expr.args]) if expr.args else expr


def roots_of(expr: sp.Expr, unknown: sp.Symbol) -> list[sp.Expr]:
    """Proposals for the roots of one equation, some of which may not be roots."""
    slot = sp.Dummy()  # SymPy drops a root that it cannot show to meet a symbol's assumptions.
    return [root for (root,) in _solved([_swapped(expr, {unknown: slot})], [slot], check=False)]


def _solved(
    equations: Sequence[sp.Expr], unknowns: list[sp.Symbol], check: bool = True
) -> Iterator[Point]:
    """SymPy's proposals for the real roots. It solves wrongly across a sum, so sees a constant."""
    sums = {node: sp.Dummy() for node in walk(*equations) if isinstance(node, sp.Sum)}
    if any(free_variables(total) & {*unknowns} for total in sums):
        return
    plain = [_swapped(equation, sums) for equation in equations]
    if sp.count_ops(plain) > _LONGEST or not _tame(plain, unknowns):
        return
    solve = partial(sp.solve, plain, unknowns, dict=True, simplify=False, check=check)
    back = {dummy: total for total, dummy in sums.items()}
    for root in bounded(solve) or ():
        values = sp.Tuple(*root.values())
        usable = not values.has(sp.I, sp.RootOf) and sp.count_ops(values) <= _LONGEST
        if usable and len(root) == len(unknowns):
            yield tuple(_swapped(root[unknown], back) for unknown in unknowns)


def _tame(equations: list[sp.Expr], unknowns: list[sp.Symbol]) -> bool:
    """Whether no equation needs the quartic formula, and the coupled ones have few roots."""
    roots = 1
    for equation in equations:
        used = [unknown for unknown in unknowns if unknown in free_variables(equation)]
        polynomial = equation.as_numer_denom()[0].as_poly(*used) if used else None
        if len(used) > 1:
            roots *= 3 if polynomial is None else max(polynomial.total_degree(), 1)  # Bézout.
        elif polynomial is not None and polynomial.degree() > 3:
            factors = (factor for factor, _ in polynomial.factor_list()[1])
            if any(factor.degree() > 3 and factor.length() > 2 for factor in factors):
                return False
    return roots <= _MOST_ROOTS
