"""A location that enters the log density as ``−c|x − μ|`` is best at a median of the sample."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from derive.conclusion import Goal
from derive.methods.estimation.model import Kind, Model
from derive.methods.estimation.statements import through
from derive.render.formula import text
from derive.terms.binding import free_variables, substitute
from derive.terms.extremes import Median


class Location(NamedTuple):
    """The log density is ``−weight · |data − parameter|``, plus terms without the parameter."""

    parameter: sp.Symbol
    data: sp.Expr
    weight: sp.Expr


def location(model: Model) -> Location | None:
    """A parameter of that kind, which neither the prior nor a hypothesis restricts."""
    bound = free_variables(sp.Tuple(model.log_prior, *model.signs.known, *model.signs.assumed))
    for parameter in model.parameters:
        own = model.logarithm.as_independent(parameter, as_Add=True)[1]
        factor, kink = own.as_independent(parameter, as_Add=False)
        signed = parameter.is_positive is not None or parameter.is_negative is not None
        if parameter in bound or signed or not isinstance(kink, sp.Abs):
            continue
        inner = sp.expand(kink.args[0])
        rate = inner.diff(parameter)
        if not rate.is_Rational:
            continue
        data, weight = sp.expand(parameter - inner / rate), -factor * abs(rate)
        if not (model.involves(data) or model.observes(weight)) and model.signs.shows(weight > 0):
            return Location(parameter, data, weight)
    return None


def at_the_median(
    start: Kind, model: Model, objective: sp.Expr, found: Location
) -> tuple[Kind, sp.Symbol, tuple[Goal, ...]]:
    """The steps that show no value to beat the median, the median's name, and that claim."""
    parameter, data, weight = found
    middle = model.names.real(f"{data.name if data.is_Symbol else 'm'}_med")
    model.extremes[middle] = Median(model.at_index(data), model.limit)
    distance = model.total(sp.Abs(data - parameter))
    least = substitute(distance, {parameter: middle})
    heading = f"The best {text(parameter)} is a median: at least half the data lie on each side"
    best = substitute(objective, {parameter: middle})
    low, high = start.unfold(objective), start.unfold(best)
    cases = []
    for side, behind, word in ((1, sp.Le, "up"), (-1, sp.Ge, "down")):
        vote = sp.Piecewise((1, behind(data, middle)), (-1, True))
        balance, move = model.total(vote), side * (parameter - middle)
        model.defining.append(sp.Ge(balance, 0, evaluate=False))
        start = start.require(model.defining[-1])
        each = model.total(sp.Abs(data - middle) + sp.Mul(move, vote, evaluate=False))
        start = (
            start.then(distance, heading, case=[behind(middle, parameter)])
            .ge(each, f"moving {word}, points behind get further, and no other gains more")
            .eq(least + move * balance, "split the sum")
            .ge(least, "at least half the data are behind")
        )
        heading = ""
        heights = [high - weight * (bound - least) for bound in (distance, each)]
        climb = through(low, *heights, high)
        cases.append(Goal(low, "<=", high, case=(behind(middle, parameter),), lemmas=climb))
    line = start.then(best - objective)
    line = line.eq(weight * (distance - least), "so no other value is higher")
    return line, middle, (Goal(low, "<=", high, lemmas=tuple(cases)),)
