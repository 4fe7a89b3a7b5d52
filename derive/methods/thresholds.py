"""Proposes the proximal map of a penalty: which formula wins for which z. Nothing is trusted.

The minimum is at a join or where a piece's objective is flat, and it moves right as z grows. So
one sweep over z, at sample values of the parameters, finds the order of the winners, and the
thresholds between them are then solved for in symbols.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, pairwise

import mpmath
import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.differentiation.joins import value_at
from derive.methods.differentiation.tidy import tidy
from derive.methods.pieces import Layout, layouts
from derive.search.candidates import roots_of
from derive.terms.binding import free_variables

# The sweep covers |z| ≤ _REACH, and places each threshold to nine digits.
_REACH, _RESOLUTION, _DIGITS = 1e15, 1e-9, 80
_MOST_LAYOUTS = 10


class NoMap(ValueError):
    """Why no proximal map is proposed."""


@dataclass(frozen=True)
class Candidate:
    """A formula in z for the minimiser, with the penalty's formula and the objective there.

    ``between`` are the ends of the piece on which it is stationary; a join has none.
    """

    point: sp.Expr
    penalty: sp.Expr
    value: sp.Expr
    between: tuple[sp.Expr, sp.Expr] | None = None


class Plan:
    """The competition between the candidates, as ``z`` goes from left to right.

    Attributes:
        winners: The best candidates, in order.
        thresholds: The values of ``z`` between them.
    """

    def __init__(
        self, penalty: sp.Expr, x: sp.Symbol, z: sp.Symbol, given: Sequence[Boolean]
    ) -> None:
        found = islice(layouts(penalty, x, given), _MOST_LAYOUTS)
        if (first := next(found, None)) is None:
            raise NoMap("no values of its parameters were found that meet the hypotheses")
        # The usual regime of a penalty is the one in which each piece's objective is a bowl.
        usual = (l for l in chain([first], found) if all(l.number(b) > 0 for b in _bends(l)))
        self.layout, self.x, self.z = next(usual, first), x, z
        for ends, piece in self.layout.pieces.items():
            far = ({x: sp.sign(end) * _REACH**2} for end in ends if end.is_infinite)
            if any(self.layout.number((piece + x**2 / 2).xreplace(at)) < -_REACH for at in far):
                raise NoMap("there is no minimum, as it falls faster than x²/2 rises")
        start, changes = self._sweep()
        self.winners, self.thresholds = [start], []
        for near, candidate in changes:
            if candidate.point != self.winners[-1].point:
                self.thresholds.append(self._threshold(self.winners[-1], candidate, near))
                self.winners.append(candidate)

    @property
    def jumps(self) -> bool:
        """Whether the map jumps at some threshold."""
        gaps = (a.point - b.point for a, b in pairwise(self.winners))
        at = (gap.xreplace({self.z: t}) for gap, t in zip(gaps, self.thresholds, strict=True))
        return any(gap.xreplace(self.layout.sample).evalf(chop=True) != 0 for gap in at)

    @property
    def needs(self) -> list[Boolean]:
        """That the parameters are in the same regime as the sample."""
        layout = self.layout
        weights = [
            term.as_independent(self.x)[0]
            for piece in layout.pieces.values()
            for term in sp.Add.make_args(piece)
            if not term.is_polynomial(self.x) or sp.degree(term, self.x) > 2
        ]
        rising = layout.signs((b - a for a, b in pairwise(self.thresholds)), "=")
        return [*layout.signs([*weights, *_bends(layout)], ""), *layout.needs(), *rising]

    def _candidates(self) -> Iterator[Candidate]:
        def at(point: sp.Expr, penalty: sp.Expr, between: tuple | None = None) -> Candidate:
            value = value_at(penalty, self.x, point) + (point - self.z) ** 2 / 2
            return Candidate(point, penalty, value, between)

        for join in self.layout.joins:
            if (formula := self.layout.formula(join)) is not None:
                yield at(join, formula)
        for between, piece in self.layout.pieces.items():
            flat = piece.diff(self.x) + self.x - self.z
            yield from (at(tidy(root), piece, between) for root in roots_of(flat, self.x))

    def _score(self, candidate: Candidate) -> Callable[[float], float]:
        """The objective at the candidate as a function of z; infinite where it is off its piece."""
        slot = sp.Dummy()
        pair = sp.Tuple(candidate.point, candidate.value)
        function = sp.lambdify(slot, pair.xreplace({**self.layout.sample, self.z: slot}), "mpmath")
        low, high = map(self.layout.number, candidate.between or (-sp.oo, sp.oo))

        def score(z: float) -> float:
            with mpmath.workdps(_DIGITS):
                point, value = map(mpmath.mpc, function(mpmath.mpf(z)))
            real = abs(point.imag) <= _blur(point.real)
            return value.real if real and low <= point.real <= high else math.inf

        return score

    def _sweep(self) -> tuple[Candidate, list[tuple[float, Candidate]]]:
        """The winner on the far left, and each later one with the z at which it takes over."""
        scores = {candidate: self._score(candidate) for candidate in self._candidates()}

        @cache
        def winner(z: float) -> Candidate:
            best = min(scores, key=lambda candidate: scores[candidate](z), default=None)
            if best is None or scores[best](z) == math.inf:
                raise NoMap("no closed form was found")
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
        lasting = [c for c, end in zip(found, ends, strict=False) if end - c[0] > 100 * _blur(c[0])]
        return winner(-_REACH), lasting

    def _threshold(self, before: Candidate, after: Candidate, near: float) -> sp.Expr:
        """The z at which two candidates meet or, where the map jumps, are equally good."""
        for gap in (before.point - after.point, before.value - after.value):
            for root in roots_of(gap, self.z):
                if abs(self.layout.number(root) - near) < 1000 * _blur(near):
                    return tidy(root)
        raise NoMap("no closed form was found for one of its thresholds")


def _bends(layout: Layout) -> list[sp.Expr]:
    """The second derivative of the objective on each piece where that is a quadratic."""
    quadratics = (p for p in layout.pieces.values() if p.is_polynomial(layout.x))
    bends = (1 + p.diff(layout.x, 2) for p in quadratics)
    return [bend for bend in bends if layout.x not in free_variables(bend)]


def _blur(value: float) -> float:
    """The least difference from ``value`` that the sweep tells apart."""
    return _RESOLUTION * (abs(value) + 1 / _REACH)
