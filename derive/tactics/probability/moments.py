"""Moments in canonical form, by linearity, independence and identical laws.

What is left is a polynomial in atoms ``E[g]``, where ``g`` is a product of random factors that no
hypothesis separates. Only hypotheses, and the rules for inequalities, say anything about an atom.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING

import sympy as sp

from derive.core.budget import GaveUp, OutOfWork
from derive.tactics.analysis import conclude, evaluate
from derive.tactics.analysis.cases import INFINITIES, Undefined
from derive.tactics.theorems import Theorem
from derive.terms.binding import free_variables, over, rebuild, whole_variable
from derive.terms.claim import walk
from derive.terms.probability import (
    IID,
    Distributed,
    E,
    Independent,
    Joint,
    Law,
    Moment,
    Tied,
    declared,
    entries,
    exposed,
    renamed,
    unbound,
    undeclared,
)

if TYPE_CHECKING:
    from derive.tactics.context import Context

# Pairs of rows that are known to differ.
Apart = frozenset[frozenset[sp.Basic]]
# A block of an `Independent`, and a row in it. Different cells are independent.
# Where rows cannot be told apart, the row is None and the cell is the whole block.
Cell = tuple[sp.Tuple, sp.Basic]


class Diverges(GaveUp):
    """A part has no finite mean, so linearity says nothing about the whole."""


def resolve(node: sp.Basic, context: Context) -> sp.Expr | None:
    """The canonical form of a moment or joint density, or ``None`` if it is an atom."""
    if isinstance(node, Joint):
        return _factorised(node, context)
    if isinstance(node, Tied):
        return None
    context.cite(Theorem.EXPECTATION)
    averager = Averager(context, declared(context.given) | undeclared(node, context.given))
    if isinstance(node, E):
        value = averager.extended_mean(node.args[0])
    else:
        first, last = node.args[0], node.args[-1]
        means = [averager.extended_mean(first), averager.extended_mean(last)]
        if any(map(_infinite, means)):
            raise Diverges("a variable has no finite mean")
        value = averager.extended_mean(first * last) - means[0] * means[1]
    return None if value == node else value


def resolved(expr: sp.Basic, context: Context) -> sp.Basic:
    """``expr`` with every moment in canonical form."""
    if not expr.has(Moment):
        return expr
    expr = rebuild(expr, [resolved(arg, context) for arg in expr.args])
    value = resolve(expr, context) if isinstance(expr, Moment) else None
    return expr if value is None else value


def _factorised(joint: Joint, context: Context) -> sp.Expr | None:
    density, member, _, given = joint.args
    known = {entry.base for entry in given}
    own = known | {member.base}
    index, nodes = joint.bound_symbols[0], list(walk(density))
    rows = {node.indices[0] for node in nodes if node.is_Indexed and node.args[0] in own}
    rebound = any(index in getattr(node, "bound_symbols", ()) for node in nodes)
    if rebound or rows - {index} or free_variables(density) & declared(context.given) - own:
        return None
    for fact in context.given:
        if isinstance(fact, Independent) and set(fact.given) in (set(), known):
            needed = {member.base} | known & declared(context.given)
            if needed <= fact.random and member.base not in known:
                context.cite(Theorem.INDEPENDENCE)
                context.note("independence")
                return joint.product
    return None


class Averager:
    """Takes expectations over the variables in ``random``."""

    def __init__(self, context: Context, random: frozenset[sp.Basic]) -> None:
        self.context = context
        self.random = random
        self.facts = [f for f in context.given if isinstance(f, Independent) and not f.given]
        self.laws = dict(fact.args for fact in context.given if isinstance(fact, Distributed))
        for fact in (fact for fact in self.facts if isinstance(fact, IID) and len(fact.blocks) > 1):
            for variable in sorted(fact.random & self.laws.keys(), key=str):
                self.laws = dict.fromkeys(fact.random, self.laws[variable]) | self.laws
        self._known: dict[tuple[sp.Expr, Apart], sp.Expr] = {}
        self._normalised: set[Law] = set()

    def varies(self, expr: sp.Basic) -> bool:
        return bool(exposed(expr) & self.random)

    def split(self, product: sp.Expr) -> tuple[sp.Expr, list[sp.Expr]]:
        """The constant of a product, and its random factors."""
        random, constant = sp.sift(sp.Mul.make_args(product), self.varies, binary=True)
        return sp.Mul(*constant), random

    def affine(self, expr: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """Constants ``scale`` and ``shift``, and the ``core`` in ``scale·core + shift``."""
        constant, factors = self.split(expr)
        core = sp.Mul(*factors)
        random, fixed = sp.sift(sp.Add.make_args(core), self.varies, binary=True)
        if not fixed or not random:
            return constant, sp.S.Zero, core
        scale, shift, core = self.affine(sp.Add(*random))
        return constant * scale, constant * (shift + sp.Add(*fixed)), core

    def fixed_length(self, expr: sp.Expr, kind: type[sp.Sum | sp.Product]) -> bool:
        """Whether ``expr`` is a sum or product of a finite number of terms that is not random."""
        if not isinstance(expr, kind):
            return False
        limits = sp.Tuple(*expr.limits)
        return not limits.has(sp.oo, -sp.oo) and not self.varies(limits)

    def extended_mean(self, expr: sp.Expr) -> sp.Expr:
        """``E[expr]``, which may be ±∞. Raises ``Undefined`` if it does not exist."""
        try:
            return self.mean(expr)
        except Diverges:
            if (integral := self.against_law(expr)) is None:
                raise
            return self._evaluated(integral)

    def mean(self, expr: sp.Expr, apart: Apart = frozenset()) -> sp.Expr:
        """``E[expr]``, where the pairs of rows in ``apart`` differ."""
        if expr.has(sp.zoo, sp.nan):
            raise GaveUp("an expectation is undefined where two of its indices are equal")
        constant, factors = self.split(expr)
        if not factors:
            return constant
        key = sp.Mul(*factors), apart
        if key not in self._known:
            self.context.spend(400)
            self._known[key] = self._linear(factors, apart)
        return constant * self._known[key]

    def _linear(self, factors: list[sp.Expr], apart: Apart) -> sp.Expr:
        for position, factor in enumerate(factors):
            others = sp.Mul(*factors[:position], *factors[position + 1 :])
            whole_power = factor.is_Pow and factor.exp.is_Integer and factor.exp > 0
            base, power = factor.args if whole_power else (factor, 1)
            rest = others * base ** (power - 1)
            if base.is_Add:
                return sp.Add(*(self.mean(term * rest, apart) for term in base.args))
            if self.fixed_length(base, sp.Sum):
                body, limit = self._opened(base, rest, *(row for pair in apart for row in pair))
                return over(sp.Sum, self.mean(body * rest, apart), limit)
            parts = self._exponential(base)
            if parts != base:
                return self.mean(parts**power * others, apart)
        return self._independent(factors, apart)

    def _opened(self, binder: sp.Expr, *outside: sp.Basic) -> tuple[sp.Expr, sp.Tuple]:
        """A body and its limit, with an index that no hypothesis or condition mentions."""
        body, limit = unbound(binder, *outside, *self.context.given)
        self.context = self.context.varying(limit[0])
        return body, limit

    def _exponential(self, factor: sp.Expr) -> sp.Expr:
        """The exponential of a sum as a product, so that independence can reach its terms."""
        if not isinstance(factor, sp.exp):
            return factor
        constant, random = self.split(factor.exp)
        if len(random) == 1 and random[0].is_Add:
            return sp.Mul(*(sp.exp(constant * term) for term in random[0].args))
        if len(random) == 1 and self.fixed_length(random[0], sp.Sum):
            body, limit = unbound(random[0], constant)
            return over(sp.Product, sp.exp(constant * body), limit)
        return factor

    def _independent(self, factors: list[sp.Expr], apart: Apart) -> sp.Expr:
        product = sp.Mul(*factors)
        if self.fixed_length(product, sp.Product):
            body, limit = self._opened(product)
            if self.one_row(body, limit[0]):
                return over(sp.Product, self.mean(body), limit)
        for fact in self.facts:
            cells = self._cells(product, fact)
            if not cells:
                continue
            for (block, row), (other, twin) in combinations(dict.fromkeys(cells.values()), 2):
                pair = frozenset([row, twin])
                if block == other and not (row - twin).is_Number and pair not in apart:
                    alike = {e: _moved(e, row) for e in cells if cells[e] == (block, twin)}
                    same = sp.KroneckerDelta(row, twin)
                    together = self.mean(renamed(product, alike), apart)
                    return same * together + (1 - same) * self.mean(product, apart | {pair})
            groups = self._groups(factors, cells)
            if len(groups) > 1:
                self.context.cite(Theorem.INDEPENDENCE)
                return sp.Mul(*(self.mean(group, apart) for group in groups))
        return self._atom(self.representative(product))

    def _cells(self, expr: sp.Expr, fact: Independent) -> dict[sp.Basic, Cell]:
        """Where each entry lies among the parts of ``fact``; nothing if one lies outside."""
        rows = entries(expr, self.random)
        blocks = {variable: block for block in fact.blocks for variable in block}
        if not all(whole_variable(entry) in blocks for entry in rows):
            return {}
        unsplit = None in rows.values()
        return {
            entry: (blocks[whole_variable(entry)], None if unsplit else rows[entry])
            for entry in rows
        }

    def _groups(self, factors: list[sp.Expr], cells: dict[sp.Basic, Cell]) -> list[sp.Expr]:
        """The factors, multiplied together wherever they share a cell."""
        groups: list[tuple[sp.Expr, set[Cell]]] = []
        for factor in factors:
            own = {cells[entry] for entry in entries(factor, self.random)}
            for group in [group for group in groups if group[1] & own]:
                groups.remove(group)
                factor, own = factor * group[0], own | group[1]
            groups.append((factor, own))
        return [product for product, _ in groups]

    def one_row(self, expr: sp.Expr, index: sp.Symbol, kind: type = Independent) -> bool:
        """Whether ``expr`` uses only the row ``index`` of arrays whose rows are independent."""
        rows = entries(expr, self.random)
        covered = any(isinstance(fact, kind) and self._cells(expr, fact) for fact in self.facts)
        if covered and set(rows.values()) == {index}:
            self.context.cite(Theorem.INDEPENDENCE)
            return True
        return False

    def representative(self, expr: sp.Expr) -> sp.Expr:
        """``expr``, whose rows are all different, in the first members of its sample."""
        for fact in self.facts:
            cells = self._cells(expr, fact) if isinstance(fact, IID) else {}
            order = sorted(set(cells.values()), key=str)
            if cells and all(row is not None for _, row in order):
                first = {
                    entry: _moved(entry, order.index(cell) + 1)
                    if isinstance(entry, sp.Indexed)
                    else fact.blocks[order.index(cell)][0]
                    for entry, cell in cells.items()
                }
                return renamed(expr, first)
        return expr

    def _atom(self, product: sp.Expr) -> sp.Expr:
        if (integral := self.against_law(product)) is not None:
            with suppress(Undefined):
                if not _infinite(value := self._evaluated(integral)):
                    return value
            raise Diverges(f"{product} has no finite mean")
        parameters = sorted(free_variables(sp.Tuple(*self.laws.values())) - self.random, key=str)
        return Tied(product, *parameters) if parameters else E(product)

    def _evaluated(self, integral: sp.Expr) -> sp.Expr:
        try:
            return conclude(evaluate, integral, self.context)
        except (Undefined, OutOfWork):
            raise
        except GaveUp:
            return integral

    def against_law(self, expr: sp.Expr) -> sp.Expr | None:
        """``E[expr]`` as an integral or series, over independent variables of known laws."""
        rows = entries(expr, self.random)
        cells = ({*self._cells(expr, fact).values()} for fact in self.facts)
        numbered = all(row is not None and row.is_Number for row in rows.values())
        if len(rows) > 1 and not (numbered and any(len(own) == len(rows) for own in cells)):
            return None
        for entry, row in rows.items():
            law = self.laws.get(whole_variable(entry))
            if law is None or row is None or free_variables(law) & self.random:
                return None
            self._insist_on_mass_one(law)
            expr = law.average(expr, entry)
        return expr

    def _insist_on_mass_one(self, law: Law) -> None:
        mass = law.average(sp.S.One, law.variable)
        if law not in self._normalised and not self.context.equal(mass, sp.S.One):
            raise GaveUp(f"the density {law.density} is not shown to have mass 1")
        self._normalised.add(law)


def _infinite(value: sp.Expr) -> bool:
    return value in INFINITIES or (isinstance(value, sp.Piecewise) and value.has(*INFINITIES))


def _moved(entry: sp.Indexed, row: sp.Basic) -> sp.Indexed:
    return entry.base[(row, *entry.indices[1:])]
