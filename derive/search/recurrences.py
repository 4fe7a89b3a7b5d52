"""Hypotheses that fix each entry of a sequence by earlier ones, met by following them.

No point lists a whole sequence. So each recurrence is replaced by hypotheses under which any
first entries extend to a whole solution, and the claim reads its entries from that solution.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.evaluator.quantifiers import declared
from derive.evaluator.sequences import Following
from derive.evaluator.smooth import function_of
from derive.terms.binding import free_variables, mentions, rebuild, substitute
from derive.terms.claim import Claim
from derive.terms.logic import ForAll, comparison

# A function with at least this slope everywhere takes every real value.
LEAST_SLOPE = sp.Rational(1, 10**6)
NO_EARLIEST = -(10**18)


class Slack(sp.Dummy):
    """The name of an array that turns an inequality into an equation."""


@dataclass(frozen=True)
class Recurrence:
    """``entry = value`` at every ``index`` from ``low`` on, or at every integer.

    Attributes:
        entry: Its first index is ``index`` plus a number. Any others are symbols that take every
            value, and each entry that moves with ``index`` has them too.
        sides: Those of the hypothesis as it was stated.
    """

    index: sp.Symbol
    low: int | None
    entry: sp.Indexed
    value: sp.Expr
    sides: sp.Tuple

    @property
    def shift(self) -> int:
        return int(self.entry.indices[0] - self.index)

    @property
    def lags(self) -> dict[sp.Indexed, int]:
        """The entries that move with the index in ``value``, and how far each is behind."""
        place = self.entry.indices[0]
        return {e: int(place - e.indices[0]) for e in _moving(self.value, self.index)}

    @property
    def order(self) -> int:
        return max((lag for e, lag in self.lags.items() if e.base == self.entry.base), default=0)


def followed(claim: Claim) -> Claim | None:
    """A claim whose every witness extends to one of ``claim``, if that has recurrences."""
    system: dict[sp.IndexedBase, Recurrence] = {}
    others = []
    for fact in claim.given:
        indices = fact.bound_symbols if isinstance(fact, ForAll) else ()
        found = next(filter(None, (_recurrence(fact, index) for index in indices)), None)
        if found is None or system.setdefault(found.entry.base, found) is not found:
            others.append(fact)
    endless = {base: r for base, r in system.items() if r.low is None}
    if not system or not _is_ordered(system, False) or not _is_ordered(endless, True):
        return None
    # Nothing can be confirmed of every entry of a sequence that is worked out one by one.
    if any(isinstance(f, ForAll) and not free_variables(f).isdisjoint(system) for f in others):
        return None
    start = min((r.low + r.shift for r in system.values() if r.low is not None), default=1)
    steps = [
        sp.Tuple(
            base,
            function_of([r.index, *r.entry.indices[1:]], r.value),
            r.shift,
            *((start, start - r.order) if r.low is None else (r.low + r.shift, NO_EARLIEST)),
        )
        for base, r in system.items()
    ]
    initial = {base[first - 1] for base, _, _, first, earliest in steps if earliest < first}

    def following(part: sp.Basic) -> sp.Basic:
        if isinstance(part, Relational):
            return rebuild(part, list(map(following, part.args)))
        plain = part in initial or system.keys().isdisjoint(free_variables(part))
        return part if plain else Following(part, *steps)

    given = (*map(following, others), *(f for r in system.values() for f in _extensible(r)))
    return replace(claim, lhs=following(claim.lhs), rhs=following(claim.rhs), given=given)


def _moving(expr: sp.Basic, *indices: sp.Symbol) -> list[sp.Indexed]:
    return sorted((e for e in expr.atoms(sp.Indexed) if free_variables(e) & {*indices}), key=str)


def _recurrence(fact: ForAll, index: sp.Symbol) -> Recurrence | None:
    """A recurrence in ``index`` that implies ``fact``."""
    relation = fact.fact
    if not isinstance(relation, Relational) or relation.rel_op == "!=":
        return None
    if mentions(relation, (ExprWithLimits, sp.Limit, sp.Lambda, sp.MatrixExpr)):
        return None
    entries = _moving(relation, index)
    column = entries[0].indices[1:] if entries else ()
    if Counter([index, *column]) != Counter(fact.bound_symbols):
        return None
    if not all(e.indices[1:] == column and (e.indices[0] - index).is_Integer for e in entries):
        return None
    repeated = [e.base for e in entries if sum(other.base == e.base for other in entries) > 1]
    alone = [side.base for side in relation.args if side in entries]
    if not repeated and not (alone and isinstance(relation, sp.Eq)):
        return None
    base = next(base for base in (*alone, *repeated) if base in repeated or not repeated)
    entry = max((e for e in entries if e.base == base), key=lambda e: e.indices[0] - index)
    small, large = relation.args if isinstance(relation, sp.Eq) else (relation.lts, relation.gts)
    gap = large - small
    strict = "=" not in relation.rel_op
    if strict or not (isinstance(relation, sp.Eq) or declared(base)):
        sign = {"positive" if strict else "nonnegative": True}
        gap -= sp.IndexedBase(Slack("slack"), **sign)[index, *column]
    rest, slope = _as_line(gap, entry)
    if slope is None:
        return None
    return Recurrence(
        index, _lowest(index, fact.guard), entry, -rest / slope, sp.Tuple(large, small)
    )


def _as_line(expr: sp.Expr, unknown: sp.Indexed) -> tuple[sp.Expr, sp.Expr | None]:
    """The constant term and the slope of ``expr`` in ``unknown``, if it is linear."""
    if not expr.has(unknown):
        return expr, sp.S.Zero
    if expr == unknown:
        return sp.S.Zero, sp.S.One
    if expr.is_Add:
        rests, slopes = zip(*(_as_line(arg, unknown) for arg in expr.args), strict=True)
        return sp.Add(*rests), None if None in slopes else sp.Add(*slopes)
    factor, inner = expr.as_independent(unknown, as_Add=False)
    if not expr.is_Mul or inner.is_Mul:
        return expr, None
    rest, slope = _as_line(inner, unknown)
    return factor * rest, None if slope is None else factor * slope


def _lowest(index: sp.Symbol, guard: Boolean) -> int | None:
    """A number below which the hypothesis says nothing. It is made to hold at all the others."""
    bounds = [int(bool(index.is_positive))] if index.is_nonnegative else []
    for part in sp.And.make_args(guard):
        ordered = isinstance(part, Relational) and part.rel_op not in ("==", "!=")
        if ordered and part.gts == index and part.lts.is_Integer:
            bounds.append(int(part.lts) + ("=" not in part.rel_op))
    return max(bounds, default=None)


def _is_ordered(system: dict[sp.IndexedBase, Recurrence], backward: bool) -> bool:
    """Whether each step needs only known entries: forward in time, or backward."""
    waits: dict[sp.IndexedBase, set[sp.IndexedBase]] = {base: set() for base in system}
    for base, recurrence in system.items():
        lags = recurrence.lags
        for entry in recurrence.value.atoms(sp.Indexed):
            if entry.base not in system:
                continue
            if entry not in lags:
                return False
            room = recurrence.order - lags[entry] if backward else lags[entry]
            if room < 0:
                return False
            if room == 0 and entry.base != base:
                waits[base].add(entry.base)
    try:
        TopologicalSorter(waits).prepare()
    except CycleError:
        return False
    return True


def _extensible(recurrence: Recurrence) -> Iterator[Boolean]:
    """That a step can be taken from any entries; and one back, if there is no first."""
    index, base = recurrence.index, recurrence.entry.base
    column = recurrence.entry.indices[1:]
    entries = _moving(sp.Tuple(recurrence.sides, recurrence.value), index, *column)
    anything = {e: sp.Dummy(**e.base.assumptions0 | {"real": True}) for e in entries}
    time = sp.Dummy(real=True, nonnegative=None if recurrence.low is None else True)
    places = {other: sp.Dummy(real=True) for other in column}
    value, *sides = (
        substitute(part.xreplace(anything), places | {index: time + (recurrence.low or 0)})
        for part in (recurrence.value, *recurrence.sides)
    )
    facts = [sp.Q.real(side) for side in sides]
    facts += [getattr(sp.Q, name)(value) for name in ("real", *declared(base))]
    if recurrence.low is None and recurrence.order:
        oldest = anything[base[index + recurrence.shift - recurrence.order, *column]]
        slope = sp.Abs(sp.Derivative(value, oldest), evaluate=False)
        facts.append(sp.false if declared(base) else comparison(slope, ">=", LEAST_SLOPE))
    for fact in facts:
        yield ForAll(
            [v for v in (*anything.values(), *places.values(), time) if v in free_variables(fact)],
            fact,
        )
