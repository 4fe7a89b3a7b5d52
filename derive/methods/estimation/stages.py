"""Proposals for where a log-likelihood peaks, one parameter at a time. The prover judges them."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.estimation.model import Model
from derive.methods.estimation.roots import Root, roots, slope
from derive.methods.estimation.signs import INEQUALITIES, Signs, bounds, fewest, positive
from derive.methods.estimation.sufficient import Entangled, Statistics, by_function
from derive.terms.binding import free_variables, substitute


@dataclass(frozen=True)
class Stage:
    """The best value of one parameter, with the earlier ones at theirs.

    Attributes:
        fixed: The values of the earlier parameters.
        height: The terms of the objective that have the parameter, written with statistics.
        rest: Its other terms.
        score: The derivative of ``height``.
        point: Where the objective peaks; it may depend on the later parameters.
        name: What the steps call that point.
        rising: For a peak at an end of the domain, the sign of the score; else ``None``.
        needs: What the data must meet for the point to be a peak within the domain.
        known: What holds before this stage, free of the earlier parameters and the data.
    """

    parameter: sp.Symbol
    fixed: dict[sp.Symbol, sp.Expr]
    height: sp.Expr
    rest: sp.Expr
    score: sp.Expr
    point: sp.Expr
    name: sp.Expr
    rising: bool | None
    needs: tuple[Boolean, ...]
    known: tuple[Boolean, ...]


class Planner:
    """Finds stages that together reach the peak of ``Σ log density + log_prior``."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.statistics = Statistics(model)
        self.facts = [*model.signs.known, *model.signs.assumed]
        self.known = [fact for fact in self.facts if not model.observes(fact)]
        # Whether the data bound the parameters in a way that no stage would respect.
        self.hemmed = any(model.involves(fact) for fact in self.facts if model.observes(fact))

    def stages(self, fixed: dict[sp.Symbol, sp.Expr]) -> list[Stage] | None:
        """The stages of the parameters not yet ``fixed``; ``None`` if one has no closed form."""
        stages: list[Stage] = []
        while remaining := [p for p in self.model.parameters if p not in fixed]:
            # A peak that is free of the other parameters keeps the later stages simple.
            ranked = {}
            for parameter in remaining:
                if (rank := self._rank(parameter, fixed)) is not None:
                    ranked[parameter] = rank
                    if rank[0] == 0:
                        break
            if not ranked:
                return None
            stage = self._stage(min(ranked, key=ranked.__getitem__), fixed)
            if stage is None:
                return None
            stages.append(stage)
            move = {stage.parameter: stage.name}
            fixed = {**{p: substitute(value, move) for p, value in fixed.items()}, **move}
            known = [substitute(fact, move) for fact in (*stage.known, *stage.needs)]
            self.known = fewest([], list(dict.fromkeys(known)))
        return stages

    def _height(self, parameter: sp.Symbol, fixed: dict, statistics: Statistics) -> tuple:
        logarithm = substitute(self.model.logarithm, fixed)
        if any(map(self.model.involves, fixed.values())):
            moved = logarithm.atoms(sp.log) - self.model.logarithm.atoms(sp.log)
            signs = Signs(self.known)
            logarithm = logarithm.xreplace(
                {node: signs.logarithm(sp.factor(node.args[0])) for node in moved}
            )
        height, rest = statistics.parted(logarithm, parameter)
        constant, prior = substitute(self.model.log_prior, fixed).as_independent(
            parameter, as_Add=True
        )
        return by_function(height + prior, parameter), rest + constant

    def _rank(self, parameter: sp.Symbol, fixed: dict) -> tuple[int, int] | None:
        """How many parameters, and symbols, the peak has; ``None`` if no peak is found."""
        taken = set(self.model.names.taken)
        try:
            score = slope(self._height(parameter, fixed, Statistics(self.model))[0], parameter)
        except Entangled:
            return None
        finally:
            self.model.names.taken = taken
        points = [
            *(root.point for root in roots(score, parameter)),
            *(end for end, _ in self._ends(parameter)),
        ]
        variables = [free_variables(point) - {self.model.size} for point in points]
        return min(((len(v & {*self.model.parameters}), len(v)) for v in variables), default=None)

    def _ends(self, parameter: sp.Symbol) -> list[tuple[sp.Expr, bool]]:
        """Where the observations stop the parameter, and whether they do so from above."""
        facts = [fact for fact in self.facts if free_variables(fact) & set(self.model.extremes)]
        lows, highs = bounds(parameter, facts)
        return [(sp.Max(*lows), False)] * bool(lows) + [(sp.Min(*highs), True)] * bool(highs)

    def _stage(self, parameter: sp.Symbol, fixed: dict) -> Stage | None:
        height, rest = self._height(parameter, fixed, self.statistics)
        score = slope(height, parameter)
        known = [*self.known, *filter(self.model.involves, _room(parameter, self.known))]
        flat = [(root, None) for root in roots(score, parameter)]
        ends = [(Root(end), upper) for end, upper in self._ends(parameter) if score != 0]
        if len(ends) > 1 and Signs(known).shows(positive(score)):
            ends.reverse()
        for root, rising in flat or ends:
            needs = self._needs(parameter, root, score, known)
            if needs is not None and not any(map(self.model.involves, needs)):
                point = (
                    root.point if root.positive else Signs([*known, *needs]).factored(root.point)
                )
                loose = self.model.involves(point) or rising is not None
                name = point if loose else self.model.names.real(f"{parameter.name}_hat")
                return Stage(
                    parameter, fixed, height, rest, score, point, name, rising, needs, tuple(known)
                )
        return None

    def _needs(
        self, parameter: sp.Symbol, root: Root, score: sp.Expr, known: list[Boolean]
    ) -> tuple[Boolean, ...] | None:
        """Plain conditions for a peak within the domain; ``None`` if the root cannot be one."""
        limits, others = sp.sift(known, lambda f: parameter in free_variables(f), binary=True)
        ends = dict(self._ends(parameter))
        if at_end := root.point in ends:
            # The data's other bounds on this side are no nearer than this one.
            data = [f for f in limits if free_variables(f) & {*self.model.extremes}]
            limits = [
                f for f in limits if f not in data or bounds(parameter, [f])[not ends[root.point]]
            ]
        gaps = [fact.gts - fact.lts for fact in limits if isinstance(fact, INEQUALITIES)]
        gaps += [parameter] if parameter.is_nonnegative else []
        gaps += [-parameter] if parameter.is_nonpositive else []
        # A later parameter may come as close to an end as its own end allows.
        nearest = {p: end for p in self.model.parameters for end, _ in self._ends(p)}
        if not at_end:
            nearest = {}
            gaps += [] if root.positive else [-slope(score, parameter)]
        gaps = [sp.factor(substitute(gap, {**nearest, parameter: root.point})) for gap in gaps]
        if any(gap.has(sp.zoo, sp.nan) for gap in gaps):
            return None
        signs = Signs(others, self.statistics.summands)
        try:
            for gap in (*root.positive, *gaps):
                if gap != 0 and not signs.shows(positive(gap)):
                    signs.logarithm(gap)
        except ValueError:
            return None
        return tuple(fewest(signs.known, signs.assumed))


def _room(parameter: sp.Symbol, facts: list[Boolean]) -> list[Boolean]:
    """That each strict lower bound of the parameter is below each strict upper one."""
    lows, highs = bounds(parameter, [fact for fact in facts if isinstance(fact, sp.Lt | sp.Gt)])
    return [positive(high - low) for low in lows for high in highs]
