"""A formula in one variable, cut into smooth pieces. Nothing here is trusted.

The order of the joins can depend on the parameters. It is read off at sample values, and what that
order needs of the parameters is then stated in symbols.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.methods.differentiation.joins import roots, value_at
from derive.methods.differentiation.trees import parts, replaced
from derive.search.candidates import branches, pieces, switches
from derive.terms.binding import free_variables
from derive.terms.calculus import KINKS

_SAMPLES = 200
_PARAMETERS = (sp.Symbol, sp.Indexed, sp.Sum, sp.Trace)


class Layout:
    """The pieces of a formula from left to right, at one sample of its parameters.

    Attributes:
        joins: The points at which the formula may change, or stop being defined.
        pieces: For the two ends of each piece on which it has values, its formula there.
    """

    def __init__(self, expr: sp.Expr, domain: Boolean, x: sp.Symbol, sample: dict) -> None:
        self.expr, self.domain, self.x, self.sample = expr, domain, x, sample
        placed = {self.number(join): join for join in _joins(sp.Tuple(expr, domain), x)}
        self.joins = [placed[at] for at in sorted(filter(math.isfinite, placed))]
        found = {
            ends: self.formula(_inside(*ends)) for ends in pairwise([-sp.oo, *self.joins, sp.oo])
        }
        self.pieces = {ends: piece for ends, piece in found.items() if piece is not None}

    def number(self, expr: sp.Expr) -> float:
        """The value at the sample, or NaN if it is not real."""
        value = expr.xreplace(self.sample).evalf()
        return float(value) if value.is_extended_real and value.is_number else math.nan

    def formula(self, point: sp.Expr) -> sp.Expr | None:
        """The kink-free formula that holds at ``point``, if it is finite there."""
        values = {**self.sample, self.x: point.xreplace(self.sample)}

        def rule(node: sp.Basic) -> sp.Basic | None:
            if not isinstance(node, KINKS) or self.x not in free_variables(node):
                return None
            if isinstance(node, sp.Piecewise):
                taken = (v for v, condition in node.args if condition.xreplace(values) == sp.true)
                return replaced(next(taken, sp.nan), rule)
            same = (b for b in branches(node) if (b - node).xreplace(values).is_zero)
            return replaced(next(same, node.xreplace(values)), rule)

        if self.domain.xreplace(values) != sp.true:
            return None
        formula = replaced(self.expr, rule)
        return formula if math.isfinite(self.number(formula.xreplace(values))) else None

    def needs(self) -> list[Boolean]:
        """That denominators, the order of the joins and the turn at each are as in the sample."""
        below = (n.base for n in parts(self.expr) if n.is_Pow and n.exp.is_negative)
        constant = [base for base in below if self.x not in free_variables(base)]
        gaps = [b - a for a, b in pairwise(self.joins)]
        neighbours = pairwise(self.pieces.items())
        turns = (
            value_at((b - a).diff(self.x), self.x, ends[1]) for (ends, a), (_, b) in neighbours
        )
        finite = [turn for turn in turns if math.isfinite(self.number(turn))]
        return [*self.signs(constant, ""), *self.signs([*gaps, *finite], "=")]

    def signs(self, values: Iterable[sp.Expr], weakly: str) -> Iterator[Boolean]:
        """That each factor of the values has its sign at the sample; or is 0, given ``=``."""
        for value in values:
            for base, power in (f.as_base_exp() for f in sp.Mul.make_args(sp.factor(value))):
                if base.is_Mul:
                    yield from self.signs([base], weakly)
                elif not base.is_number:
                    relation = ">" if self.number(base) > 0 else "<"
                    yield Relational(base, 0, relation + ("" if power.is_negative else weakly))


def layouts(expr: sp.Expr, x: sp.Symbol, given: Sequence[Boolean]) -> Iterator[Layout]:
    """Layouts at samples that meet the hypotheses: between 0 and 1 first, then wider."""
    relations = (fact for fact in given if isinstance(fact, Relational | sp.Or | sp.And))
    domain, facts = sp.sift(relations, lambda fact: x in free_variables(fact), binary=True)
    nodes = parts(sp.Tuple(expr, *domain, *facts), _PARAMETERS)
    parameters = sorted({n for n in nodes if isinstance(n, _PARAMETERS)} - {x}, key=str)
    draws = random.Random(0)
    for attempt in range(_SAMPLES):
        low, high = (20, 90) if attempt == 0 else (20, 500) if attempt < 60 else (-900, 900)
        sample = {p: sp.Rational(draws.randint(low, high), 97) for p in parameters}
        sample = {
            p: -abs(v) if p.is_nonpositive else abs(v) if p.is_nonnegative else v
            for p, v in sample.items()
        }
        if all(fact.xreplace(sample) == sp.true for fact in facts):
            yield Layout(expr, sp.And(*domain), x, sample)


def _joins(expr: sp.Basic, x: sp.Symbol) -> Iterator[sp.Expr]:
    edges = [n.args[0] for n in parts(expr) if isinstance(n, sp.log)]
    edges += [n.base for n in parts(expr) if n.is_Pow and not (n.exp.is_Integer and n.exp > 0)]
    for switch in reversed([*switches(expr, x), *edges]):
        for piece in pieces(switch, x):
            yield from roots(piece, x)


def _inside(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if low.is_infinite:
        return sp.S.Zero if high.is_infinite else high - 1
    return low + 1 if high.is_infinite else (low + high) / 2
