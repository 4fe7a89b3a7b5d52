"""The steps that climb a log-likelihood, or a log posterior, to its highest point."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal
from derive.derivation import Derivation, so_far, stating
from derive.methods.estimation.ends import End, at_the_end, closed, ends_of, with_ends
from derive.methods.estimation.median import at_the_median, location
from derive.methods.estimation.model import Kind, Model, Sampled
from derive.methods.estimation.roots import slope, under_one_root
from derive.methods.estimation.signs import Signs
from derive.methods.estimation.squares import at_the_solution, squares
from derive.methods.estimation.stages import Planner, Stage
from derive.methods.estimation.statements import OnlyPeak, Point, Scores, Unbeaten, through
from derive.render.formula import text
from derive.terms.binding import free_variables, fresh, rebuild, substitute, unfold
from derive.terms.optimum import ArgMax
from derive.verdict import Status


@dataclass(frozen=True, repr=False, kw_only=True)
class Estimate(Sampled):
    """A derivation of an estimator.

    Attributes:
        result: A formula for each parameter. If no closed form is found, ``equations`` instead.
        equations: The score equations, which an interior maximum satisfies.
    """

    equations: tuple[sp.Eq, ...] = ()

    @property
    def closed_form(self) -> bool:
        """Whether ``result`` gives the parameters explicitly."""
        return isinstance(self.result, dict)


def secured(start: Kind, need: Boolean, heading: str, otherwise: Boolean | None = None) -> Kind:
    """The derivation with ``need`` as a step if it follows, and else as a condition."""
    facts = [start.unfold(fact) for fact in (*start.given, *start.requires)]
    if not Signs(facts).shows(start.unfold(need)):
        return start.require(need if otherwise is None else otherwise)
    shown = any(step.heading == heading for step in start.steps)
    line = start.then(need.lhs, "" if shown else heading)
    return line.step(need.rel_op, need.rhs, "by the hypotheses")


class Climb:
    """Maximises the likelihood times the prior."""

    def __init__(self, model: Model) -> None:
        for parameter in model.parameters:
            if not isinstance(parameter, sp.Symbol) or parameter.is_integer:
                raise TypeError(
                    f"the parameter {parameter} must be one symbol that varies smoothly"
                )
        for fact in model.facts:
            if isinstance(fact, sp.Eq) and model.involves(fact):
                raise ValueError(f"use {fact} to remove a parameter from the density first")
        self.model = model
        self.planner = Planner(model)
        self.height = model.names.function("ell l")
        self.objective = self.height(*model.parameters)
        self.total = model.total(model.logarithm) + model.log_prior

    def estimate(self, title: str) -> Estimate:
        start = self._logarithm(self.model.begin(Estimate, title))
        start = replace(start, equations=tuple(map(self._equation, self.model.parameters)))
        before = dict(self.model.extremes), list(self.model.defining)
        solved = None if self.planner.hemmed else self._closed_form(start)
        if solved is None or so_far(solved) is Status.REFUTED:
            self.model.extremes, self.model.defining = before
            solved = self._unsolved(start)
        return self.model.finish(solved)

    def _closed_form(self, start: Estimate) -> Estimate | None:
        model, fixed = self.model, {}
        first: tuple[Goal, ...] = ()
        needs: tuple[Goal, ...] = ()
        if found := location(model):
            start, fixed[found.parameter], first = at_the_median(
                start, model, self.objective, found
            )
        elif block := squares(model):
            start, fixed, first, needs = at_the_solution(start, model, self.objective, block)
        if (stages := self.planner.stages(fixed)) is None:
            return None
        ends = ends_of(stages[-1], self.planner) if stages and not model.parameters[1:] else {}
        start, point = self._solved(start, stages, ends) if stages else (start, fixed)
        start = with_ends(start, model, ends)
        values = {p: self._shortest(start, point[p]) for p in model.parameters}
        result = {p: self._explicit(value) for p, value in values.items()}
        named = {result[p]: v for p, v in values.items() if free_variables(v) & {*model.extremes}}
        statement = self._statement(start, stages, ends, first)
        return stating(start, replace(statement, named=named, needs=needs), result)

    def _statement(
        self,
        start: Estimate,
        stages: list[Stage],
        ends: dict[Boolean, End],
        first: tuple[Goal, ...],
    ) -> Point:
        """Peaks that do not depend on one another are shown to be the only one."""
        model, parameters = self.model, tuple(self.model.parameters)
        if not first and not any(model.involves(stage.point) for stage in stages):
            cases = (sp.Tuple(end.height, end.case) for end in ends.values() if not end.clip)
            left = tuple(tuple(start.unfold(case)) for case in cases)
            short = start.unfold(stages[-1].height + stages[-1].rest) if left else None
            return OnlyPeak(objective=self.total, parameters=parameters, ends=left, collected=short)
        facts = map(start.unfold, (*start.given, *start.requires))
        # A stage that leaves its point free of the later parameters ends one part of the climb.
        places = [
            s.fixed for s in stages if s.fixed and not model.involves(sp.Tuple(*s.fixed.values()))
        ]
        heights = [start.unfold(substitute(self.total, place)) for place in places]
        return Unbeaten(
            objective=self.total,
            parameters=parameters,
            constraints=tuple(filter(model.involves, facts)),
            climb=(*first, *through(first[-1].rhs if first else self.total, *heights)),
        )

    def _logarithm(self, start: Estimate) -> Estimate:
        model = self.model
        product = model.joint.product * model.prior
        heading = (
            "The log-likelihood" if model.prior == 1 else "Likelihood times prior, and its log"
        )
        likelihood = model.names.function("L P")(*model.parameters)
        start = (
            start.define({likelihood: product, self.objective: self.total})
            .then(model.joint * model.prior, heading)
            .eq(product, "the observations are independent")
            .then(sp.log(likelihood))
            .eq(self.total, "the log of a product is the sum of the logs")
        )
        # The rest holds for any positive function, and a long formula would only slow its proof.
        names = {self.objective: sp.log(likelihood)}
        lemma = replace(start, given=(likelihood > 0,), requires=(), where=names)
        lemma = lemma.then(ArgMax(likelihood, model.parameters))
        lemma = lemma.eq(ArgMax(self.objective, model.parameters), "log is strictly increasing")
        return replace(start, steps=lemma.steps)

    def _score(self, parameter: sp.Symbol) -> sp.Expr:
        summand = slope(self.model.logarithm, parameter)
        return self.model.total(summand) + slope(self.model.log_prior, parameter)

    def _equation(self, parameter: sp.Symbol) -> sp.Eq:
        return sp.Eq(self._score(parameter), 0, evaluate=False)

    def _unsolved(self, start: Estimate) -> Estimate:
        heading = "No closed form was found: at a smooth interior maximum, each score is 0"
        for parameter in self.model.parameters:
            if not (self.planner.hemmed or self.model.extremes):
                self._refuse_monotone(parameter)
            start = start.then(sp.Derivative(self.objective, parameter), heading)
            start, heading = start.eq(self._score(parameter), "differentiate each term"), ""
        return stating(start, Scores(self.total, tuple(self.model.parameters)), start.equations)

    def _refuse_monotone(self, parameter: sp.Symbol) -> None:
        model = self.model
        terms = [slope(part, parameter) for part in (model.logarithm, model.log_prior)]
        if terms == [0, 0]:
            raise ValueError(
                f"the likelihood is flat in {parameter}: all that the data allow are best"
            )
        advice = (
            "Check that the density has its normalising factor; if the support ends at "
            f"{parameter}, say so in given, as in {model.observed[0]} <= {parameter}"
        )
        for sign, verb in ((sp.Ge, "rises"), (sp.Le, "falls")):
            if all(model.signs.shows(sign(term, 0)) for term in terms if term != 0):
                raise ValueError(
                    f"the likelihood {verb} with {parameter} whatever the data, so it has no peak. "
                    + advice
                )
        if not model.involves(sp.Tuple(*terms)):
            raise ValueError(f"the log-likelihood is linear in {parameter}: no peak. {advice}")

    def _solved(
        self, start: Estimate, stages: list[Stage], ends: dict[Boolean, End]
    ) -> tuple[Estimate, dict[sp.Symbol, sp.Expr]]:
        model, last = self.model, stages[-1]
        for stage in stages:
            start = start.define(self.planner.statistics.definitions(stage.height))
            heading = (
                f"The best {text(stage.parameter)}" if model.parameters[1:] else "Where it peaks"
            )
            start = self._peak(start, stage, heading, ends)
        best = last.name
        for need, end in ends.items():
            start = at_the_end(start, model, last, need, end)
            best = end.clip(end.point, best, evaluate=False) if end.clip else best
        move = {last.parameter: best}
        return start, {**{p: substitute(value, move) for p, value in last.fixed.items()}, **move}

    def _peak(
        self, start: Estimate, stage: Stage, heading: str, ends: dict[Boolean, End]
    ) -> Estimate:
        parameter, name, height = stage.parameter, stage.name, stage.height
        for need in stage.needs:
            if need not in ends or not ends[need].clip:
                start = secured(start, need, heading, closed(need) if need in ends else need)
        heading = "" if any(step.heading == heading for step in start.steps) else heading
        start = start.then(substitute(self.objective, stage.fixed), heading)
        rest, note = stage.rest, "collect the sums over the sample"
        if rest.has(sp.Sum) or rest.is_Add:
            rest = self.model.names.real("c d")
            start = start.define({rest: stage.rest})
            note += f"; {text(rest)} is free of {text(parameter)}"
        start = start.eq(height + rest, note)
        if name != stage.point:
            start = start.define({name: under_one_root(stage.point)})
        case = [need for need in stage.needs if need in ends]
        score = self.model.signs.factored(stage.score)
        lemma = self.model.apart(start, [*stage.known, *(n for n in stage.needs if n not in ends)])
        lemma = lemma.then(sp.Derivative(height, parameter))
        lemma = lemma.eq(stage.score, "the score")
        if score != stage.score:
            lemma = lemma.eq(score, "factorise")
        if stage.rising is None:
            lemma = lemma.then(score, case=[*case, parameter < name]).gt(0, "it rises to a point")
            lemma = lemma.then(score, case=[*case, parameter > name]).lt(0, "and falls ever after")
            note = "so that is the one highest point"
        else:
            lemma = lemma.step(">" if stage.rising else "<", 0, "it is never 0")
            note = "so the highest point is where the data stop the parameter"
        domain = [fact for fact in lemma.given if parameter in free_variables(fact)]
        lemma = lemma.then(ArgMax(height, parameter, domain), case=case)
        return replace(start, steps=lemma.eq(sp.FiniteSet(name), note).steps)

    def _shortest(self, derivation: Derivation, value: sp.Expr) -> sp.Expr:
        """A point in terms of the sample, and of the names in the model's ``extremes``."""
        if self.planner.statistics.definitions(value):
            hats = {
                name: point for name, point in derivation.where.items() if not point.has(sp.Sum)
            }
            value = min((value, sp.factor(unfold(value, hats))), key=sp.count_ops)
        return under_one_root(_reindexed(derivation.unfold(value), ()))

    def _explicit(self, value: sp.Expr) -> sp.Expr:
        """The same without names, and with its own index for a sum inside another."""
        return _reindexed(unfold(value, self.model.extremes), ())


@lru_cache(maxsize=1024)
def _reindexed(expr: sp.Expr, outer: tuple[sp.Symbol, ...]) -> sp.Expr:
    if not hasattr(expr, "limits"):
        return rebuild(expr, [_reindexed(arg, outer) for arg in expr.args])
    index, *ends = expr.limits[0]
    own = fresh(index, [expr, *outer]) if index in outer else index
    body = _reindexed(substitute(expr.function, {index: own}), (*outer, own))
    return rebuild(expr, [body, sp.Tuple(own, *ends), *expr.limits[1:]])
