"""Proposes the proximal map of a penalty: which formula wins for which z. Nothing is trusted.

The penalty is cut into smooth pieces. The minimum is at a join or where a piece's objective is
flat, and it moves right as z grows. So one sweep over z, at sample values of the parameters,
finds the order of the winners, and the thresholds between them are then solved for in symbols.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import mpmath
import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from derive.methods.differentiation import differentiate
from derive.methods.differentiation.joins import roots, value_at
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import parts, replaced, size
from derive.search.candidates import branches, pieces, switches
from derive.terms.binding import free_variables, substitute
from derive.terms.calculus import KINKS

Sample = dict[sp.Basic, sp.Rational]
# The sweep covers |z| ≤ _REACH, and places each threshold to nine digits.
_REACH, _RESOLUTION, _DIGITS = 1e15, 1e-9, 80
_SAMPLES = 200
# SymPy's solve may not return from a longer equation, or from one with nested radicals.
_LONGEST_EQUATION = 120


@dataclass(frozen=True)
class Candidate:
    """A formula in z for the minimiser, with the penalty's formula and the objective there.

    ``between`` are the ends of the piece on which it is stationary; a join has none.
    """

    point: sp.Expr
    penalty: sp.Expr
    value: sp.Expr
    between: tuple[sp.Expr, sp.Expr] | None = None


@dataclass(frozen=True)
class Plan:
    """The winners from left to right, the values of z between them, and what that order needs."""

    winners: list[Candidate]
    thresholds: list[sp.Expr]
    needs: list[Boolean]
    sample: Sample
    z: sp.Symbol

    @property
    def jumps(self) -> bool:
        """Whether the map jumps at some threshold."""
        gaps = (a.point - b.point for a, b in pairwise(self.winners))
        at = (gap.xreplace({self.z: t}) for gap, t in zip(gaps, self.thresholds, strict=True))
        return any(gap.xreplace(self.sample).evalf(chop=True) != 0 for gap in at)

    def is_negative(self, threshold: sp.Expr) -> bool:
        return bool(threshold.xreplace(self.sample).is_negative)


def plan(penalty: sp.Expr, x: sp.Symbol, z: sp.Symbol, given: Sequence[Boolean]) -> Plan:
    """The proximal map of ``penalty``, on the points ``x`` that meet ``given``."""
    domain = sp.And(*(fact for fact in given if x in free_variables(fact)))
    joins = list(dict.fromkeys(_joins(sp.Tuple(penalty, domain), x)))
    sweeps = (_Sweep(penalty, domain, x, z, joins, s) for s in _samples(penalty, x, given))
    first = next(sweeps, None)
    if first is None:
        raise ValueError(
            "no values of the penalty's parameters were found that meet the hypotheses"
        )
    # The usual regime of a penalty is the one in which each piece's objective is a bowl.
    others = (sweep for sweep, _ in zip(sweeps, range(10), strict=False) if sweep.bowls())
    return (first if first.bowls() else next(others, first)).plan()


def _joins(expr: sp.Basic, x: sp.Symbol) -> Iterator[sp.Expr]:
    """Every point at which the penalty may change its formula, or stop being defined."""
    edges = [n.args[0] for n in parts(expr) if isinstance(n, sp.log)]
    edges += [n.base for n in parts(expr) if n.is_Pow and not (n.exp.is_Integer and n.exp > 0)]
    for switch in reversed([*switches(expr, x), *edges]):
        for piece in pieces(switch, x):
            yield from roots(piece, x)


def _samples(penalty: sp.Expr, x: sp.Symbol, given: Sequence[Boolean]) -> Iterator[Sample]:
    """Values for the parameters that meet the hypotheses: between 0 and 1 first, then wider."""
    parameters = sorted(free_variables(sp.Tuple(penalty, *given)) - {x}, key=str)
    facts = [
        fact for fact in given if isinstance(fact, Relational) and x not in free_variables(fact)
    ]
    draws = random.Random(0)
    for attempt in range(_SAMPLES):
        low, high = (20, 90) if attempt == 0 else (20, 500) if attempt < 60 else (-900, 900)
        sample = {p: sp.Rational(draws.randint(low, high), 97) for p in parameters}
        sample = {
            p: -abs(v) if p.is_nonpositive else abs(v) if p.is_nonnegative else v
            for p, v in sample.items()
        }
        if all(fact.xreplace(sample) == sp.true for fact in facts):
            yield sample


class _Sweep:
    """The competition between the candidates at one sample of the parameters."""

    def __init__(
        self,
        penalty: sp.Expr,
        domain: Boolean,
        x: sp.Symbol,
        z: sp.Symbol,
        joins: list[sp.Expr],
        sample: Sample,
    ) -> None:
        self.x, self.z, self.sample = x, z, sample
        self.penalty, self.domain = penalty, domain
        placed = {self.number(join): join for join in joins}
        self.joins = [placed[at] for at in sorted(placed) if math.isfinite(at)]
        ends = list(pairwise([-sp.oo, *self.joins, sp.oo]))
        found = {pair: self._formula(self._inside(*pair)) for pair in ends}
        self.pieces = {pair: piece for pair, piece in found.items() if piece is not None}

    def number(self, expr: sp.Expr, **at: float) -> float:
        """The value at the sample, or NaN if it is not real."""
        values = {**self.sample, **{getattr(self, name): sp.S(value) for name, value in at.items()}}
        value = expr.xreplace(values).evalf()
        return float(value) if value.is_extended_real and value.is_number else math.nan

    def _inside(self, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        if low.is_infinite:
            return sp.S.Zero if high.is_infinite else high - 1
        return low + 1 if high.is_infinite else (low + high) / 2

    def _formula(self, point: sp.Expr) -> sp.Expr | None:
        """The kink-free formula that the penalty has at ``point``, if it is finite there."""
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
        formula = replaced(self.penalty, rule)
        return formula if math.isfinite(self.number(formula.xreplace(values))) else None

    def bends(self) -> list[sp.Expr]:
        """The second derivative of the objective on each piece where that is a quadratic."""
        quadratics = (p for p in self.pieces.values() if p.is_polynomial(self.x))
        bends = (1 + differentiate(differentiate(p, self.x), self.x) for p in quadratics)
        return [bend for bend in bends if self.x not in free_variables(bend)]

    def bowls(self) -> bool:
        return all(self.number(bend) > 0 for bend in self.bends())

    def _candidates(self) -> Iterator[Candidate]:
        for join in self.joins:
            if (formula := self._formula(join)) is not None:
                yield self._candidate(join, formula)
        for between, piece in self.pieces.items():
            flat = differentiate(piece, self.x) + self.x - self.z
            yield from (self._candidate(tidy(r), piece, between) for r in _solve(flat, self.x))

    def _candidate(
        self, point: sp.Expr, penalty: sp.Expr, between: tuple | None = None
    ) -> Candidate:
        value = value_at(penalty, self.x, point) + (point - self.z) ** 2 / 2
        return Candidate(point, penalty, value, between)

    def _score(self, candidate: Candidate) -> Callable[[float], float]:
        """The objective at the candidate as a function of z; infinite where it is off its piece."""
        slot = sp.Dummy()
        pair = sp.Tuple(candidate.point, candidate.value)
        function = sp.lambdify(slot, pair.xreplace({**self.sample, self.z: slot}), "mpmath")
        low, high = map(self.number, candidate.between or (-sp.oo, sp.oo))

        def score(z: float) -> float:
            with mpmath.workdps(_DIGITS):
                point, value = map(mpmath.mpc, function(mpmath.mpf(z)))
            real = abs(point.imag) <= _blur(point.real)
            return value.real if real and low <= point.real <= high else math.inf

        return score

    def plan(self) -> Plan:
        for (low, high), piece in self.pieces.items():
            far = [
                sp.S(side * _REACH**2) for side, end in ((-1, low), (1, high)) if end.is_infinite
            ]
            if any(self.number(piece + self.x**2 / 2, x=point) < -_REACH for point in far):
                raise ValueError(
                    f"there is no minimum: {self.penalty} falls faster than x²/2 rises"
                )
        scores = {candidate: self._score(candidate) for candidate in self._candidates()}

        @cache
        def winner(z: float) -> Candidate:
            best = min(scores, key=lambda candidate: scores[candidate](z), default=None)
            if best is None or scores[best](z) == math.inf:
                raise ValueError(f"no closed form was found for the proximal map of {self.penalty}")
            return best

        def changes(low: float, high: float) -> list[tuple[float, Candidate]]:
            if winner(low) == winner(high):
                return []
            if high - low < _blur(high):
                return [(high, winner(high))]
            return changes(low, (low + high) / 2) + changes((low + high) / 2, high)

        found = changes(-_REACH, _REACH * math.e)
        # A winner that lasts for no more than the resolution is rounding noise at a threshold.
        ends = [*(near for near, _ in found[1:]), math.inf]
        lasting = (c for c, end in zip(found, ends, strict=False) if end - c[0] > 100 * _blur(c[0]))
        winners, thresholds = [winner(-_REACH)], []
        for near, candidate in lasting:
            if candidate.point != winners[-1].point:
                thresholds.append(self._threshold(winners[-1], candidate, near))
                winners.append(candidate)
        return Plan(winners, thresholds, self._needs(thresholds), self.sample, self.z)

    def _threshold(self, before: Candidate, after: Candidate, near: float) -> sp.Expr:
        """The z at which two candidates meet or, where the map jumps, are equally good."""
        for gap in (before.point - after.point, before.value - after.value):
            for root in _solve(gap, self.z):
                if abs(self.number(root) - near) < 1000 * _blur(near):
                    return tidy(root)
        raise ValueError(f"no closed form was found for a threshold of {self.penalty}")

    def _needs(self, thresholds: list[sp.Expr]) -> list[Boolean]:
        """That the parameters are in the same regime as the sample."""
        rising = [b - a for points in (self.joins, thresholds) for a, b in pairwise(points)]
        barriers = [
            factor
            for piece in self.pieces.values()
            for term in sp.Add.make_args(piece)
            if not term.is_polynomial(self.x) or sp.degree(term, self.x) > 2
            for factor in [term.as_independent(self.x)[0]]
        ]
        weak = [self._signed(gap, sp.Ge, sp.Le) for gap in rising]
        return [*weak, *(self._signed(v, sp.Gt, sp.Lt) for v in (*self.bends(), *barriers))]

    def _signed(self, value: sp.Expr, above: type, below: type) -> Boolean:
        core = sp.factor_terms(tidy(value)).as_coeff_Mul()[1]
        while (core.is_Pow and core.exp == sp.S.Half) or (
            core.is_Mul and all(f.is_Pow and f.exp == sp.S.Half for f in core.args)
        ):
            core = (core**2).as_coeff_Mul()[1]
        return sp.true if core.is_number else (above if self.number(core) > 0 else below)(core, 0)


def _blur(value: float) -> float:
    """The least difference from ``value`` that the sweep tells apart."""
    return _RESOLUTION * (abs(value) + 1 / _REACH)


def _radicals(expr: sp.Expr) -> list[sp.Pow]:
    return [n for n in parts(expr) if n.is_Pow and not n.exp.is_Integer and not n.is_number]


def _solve(expr: sp.Expr, unknown: sp.Symbol) -> list[sp.Expr]:
    """SymPy's proposals for the roots."""
    if size(expr) > _LONGEST_EQUATION or any(_radicals(r.base) for r in _radicals(expr)):
        return []
    slot = sp.Dummy()
    try:
        return sp.solve(substitute(expr, {unknown: slot}), slot, simplify=False, check=False)
    except NotImplementedError:
        return []
