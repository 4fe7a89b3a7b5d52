"""The steps that climb a log-likelihood, or a log posterior, to its highest point."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation
from derive.methods.estimation.model import INEQUALITIES, Model
from derive.methods.estimation.roots import Planner, Stage, slope
from derive.methods.estimation.signs import Signs
from derive.methods.estimation.sufficient import Entangled, used
from derive.render.formula import text
from derive.terms.binding import free_variables, fresh, rebuild, substitute
from derive.terms.optimum import ArgMax
from derive.verdict import Status


@dataclass(frozen=True, repr=False, kw_only=True)
class Estimate(Derivation):
    """A derivation of an estimator.

    Attributes:
        result: A formula for each parameter. If no closed form is found, ``equations`` instead.
        sample: The array of observations ``x[1], …, x[N]``; a tuple of them for several variables.
        size: The sample size ``N``.
        equations: The score equations, which an interior maximum satisfies.
    """

    sample: Any = None
    size: sp.Symbol | None = None
    equations: tuple[sp.Eq, ...] = ()

    @property
    def closed_form(self) -> bool:
        """Whether ``result`` gives the parameters explicitly."""
        return isinstance(self.result, dict)


def sampled(model: Model, title: str) -> Estimate:
    """An estimate with the model's hypotheses and sample."""
    return Estimate(**vars(model.begin(title)), sample=model.sample, size=model.size)


class Climb:
    """Maximises the likelihood times the prior."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.planner = Planner(model)
        self.height = model.names.function("ell l")
        self.objective = self.height(*model.parameters)

    def estimate(self, title: str) -> Estimate:
        start = self._logarithm(sampled(self.model, title))
        start = replace(start, equations=tuple(map(self._equation, self.model.parameters)))
        stages = self.planner.stages()
        if stages is not None:
            solved = self._solved(start, stages)
            if solved.status is not Status.REFUTED:
                return solved
        return self._unsolved(start)

    def _logarithm(self, start: Estimate) -> Estimate:
        model, joint = self.model, self.model.joint
        heading = (
            "The log-likelihood" if self.model.prior == 1 else "The log of likelihood times prior"
        )
        total = model.total(model.logarithm) + self.model.log_prior
        return (
            start.define({self.objective: total})
            .then(sp.log(joint * self.model.prior, evaluate=False), heading)
            .eq(
                sp.log(joint.product * self.model.prior, evaluate=False),
                "the observations are independent",
            )
            .eq(total, "the log of a product is the sum of the logs")
            .then(ArgMax(joint * model.prior, model.parameters))
            .eq(ArgMax(self.objective, model.parameters), "log is strictly increasing")
        )

    def _score(self, parameter: sp.Symbol) -> sp.Expr:
        summand = slope(self.model.logarithm, parameter)
        return self.model.total(summand) + slope(self.model.log_prior, parameter)

    def _equation(self, parameter: sp.Symbol) -> sp.Eq:
        return sp.Eq(self._score(parameter), 0, evaluate=False)

    def _unsolved(self, start: Estimate) -> Estimate:
        heading = "No closed form was found for the maximum: these scores are 0 at an interior one"
        for parameter in self.model.parameters:
            start = start.then(sp.Derivative(self.objective, parameter), heading)
            start, heading = start.eq(self._score(parameter), "differentiate each term"), ""
        return start.conclude(start.equations)

    def _solved(self, start: Estimate, stages: list[Stage]) -> Estimate:
        needs = tuple(fact for stage in stages for fact in stage.needs)
        edges = self._edges(stages[0]) if len(stages) == 1 and self.model.prior == 1 else {}
        # With the ends of the domain covered, strictness is needed only for the interior.
        case = tuple(fact for fact in needs if fact in edges)
        for stage in stages:
            start = start.define(used(self.planner.statistics, stage.score))
            start = start.require(*(fact for fact in stage.needs if fact not in case))
            start = self._stage(start, stage, case, several=len(stages) > 1)
        last = stages[-1]
        move = {last.parameter: last.name}
        point = {**{p: substitute(value, move) for p, value in last.fixed.items()}, **move}
        point = {parameter: point[parameter] for parameter in self.model.parameters}
        if len(stages) > 1:
            start = start.then(sp.Tuple(*point.values()), "Together")
            note = "any point is improved by taking these stages in turn"
            start = start.step("in", ArgMax(self.objective, self.model.parameters), note)
        for fact in case:
            start = self._edge(start, last.parameter, fact, *edges[fact])
        start = start.require(*(sp.Rel(*fact.args, fact.rel_op + "=") for fact in case))
        return start.conclude({p: self._explicit(start, value) for p, value in point.items()})

    def _stage(self, start: Estimate, stage: Stage, case: tuple, several: bool) -> Estimate:
        parameter, name = stage.parameter, stage.name
        curve = substitute(self.objective, stage.fixed)
        derivative = sp.Derivative(curve, parameter)
        prior = slope(substitute(self.model.log_prior, stage.fixed), parameter)
        lines = [
            (self.model.total(stage.summand) + prior, "differentiate each term"),
            (stage.score, "collect the sums over the sample"),
            (self.model.signs.factored(stage.score), "factorise"),
        ]
        heading = f"The best {text(parameter)}" if several else "The score"
        start, shown = start.then(derivative, heading), {derivative}
        for expr, note in lines:
            if expr not in shown:
                start, shown = start.eq(expr, note), shown | {expr}
        if name != stage.point:
            start = start.define({name: stage.point})
        score, heading = lines[-1][0], "" if several else "Its sign"
        if stage.rising is None:
            start = start.then(score, heading, case=[*case, parameter < name]).gt(0, "it rises")
            start = start.then(score, case=[*case, parameter > name]).lt(0, "and then it falls")
            note = "so this is the highest point of all"
        else:
            start = start.then(score, heading).step(">" if stage.rising else "<", 0, "never 0")
            note = "so the highest point is where the data stop the parameter"
        return start.then(name, case=case).step("in", ArgMax(curve, parameter), note)

    def _edges(self, stage: Stage) -> dict[Boolean, tuple[sp.Expr, sp.Expr, sp.Expr]]:
        """The needs that may be met with equality, for then the peak is an end of the domain.

        Each comes with that end, the log-likelihood there, and its terms with the parameter.
        """
        parameter, statistics, found = stage.parameter, self.planner.statistics, {}
        for fact in stage.needs:
            names = sorted(free_variables(fact) & set(statistics.summands), key=str)
            gap = fact.lhs - fact.rhs
            if not isinstance(fact, INEQUALITIES) or not names or not gap.diff(names[0]).is_number:
                continue
            tie = {names[0]: sp.expand(names[0] - gap / gap.diff(names[0]))}
            end = sp.cancel(substitute(stage.point, tie))
            fixed, moving = self.model.logarithm.as_independent(parameter, as_Add=True)
            try:
                height = sp.expand(substitute(statistics.total(moving), tie), log=False)
            except Entangled:
                continue
            allowed = end.is_number and end.is_finite and height.subs(parameter, end).is_finite
            allowed = allowed is not False and not height.subs(parameter, end).has(sp.zoo, sp.nan)
            own = [f for f in self.model.signs.known if parameter in free_variables(f)]
            if allowed and end.is_Rational and sp.check_assumptions(end, parameter):
                if all(Signs([]).shows(substitute(f, {parameter: end})) for f in own):
                    rest = self.model.total(fixed) if fixed != 0 else 0
                    found[fact] = end, height + rest, height
        return found

    def _edge(
        self, start: Estimate, parameter: sp.Symbol, fact: Boolean, end: sp.Expr, *heights: sp.Expr
    ) -> Estimate:
        whole, moving = heights
        tie = sp.Eq(fact.lhs, fact.rhs)
        start = start.then(
            self.objective, f"The end {text(sp.Eq(parameter, end, evaluate=False))}", case=[tie]
        )
        start = start.eq(
            whole, "a term has dropped out, and what is left is defined at the end too"
        )
        inside = [f for f in start.requires if parameter in free_variables(f)]
        closed = [sp.Rel(*f.args, f.rel_op[0] + "=") if end in f.args else f for f in inside]
        beyond = replace(start, requires=tuple(f for f in start.requires if f not in inside))
        beyond = beyond.then(end).step(
            "in", ArgMax(moving, parameter, closed), "the score has no root, but the formula holds"
        )
        return replace(beyond, requires=start.requires)

    def _explicit(self, derivation: Derivation, value: sp.Expr) -> sp.Expr:
        """A point in terms of the sample, with its own index for a sum inside another."""
        return _reindexed(substitute(derivation.unfold(value), self.model.extremes), [])


def _reindexed(expr: sp.Expr, outer: list[sp.Symbol]) -> sp.Expr:
    if not hasattr(expr, "limits"):
        return rebuild(expr, [_reindexed(arg, outer) for arg in expr.args])
    index, *ends = expr.limits[0]
    own = fresh(index, [expr, *outer]) if index in outer else index
    body = _reindexed(substitute(expr.function, {index: own}), [*outer, own])
    return rebuild(expr, [body, sp.Tuple(own, *ends), *expr.limits[1:]])
