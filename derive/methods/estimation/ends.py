"""Peaks at an end of the parameter's range, as for a coin that only ever fell one way."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.estimation.model import Kind, Model
from derive.methods.estimation.signs import Signs, bounds
from derive.methods.estimation.stages import Planner, Stage
from derive.render.formula import text
from derive.terms.binding import free_variables, substitute
from derive.terms.optimum import ArgMax


class End(NamedTuple):
    """The peak is at ``point`` in the ``case`` that the data fail one of the stage's needs.

    Attributes:
        height: The objective in that case.
        clip: ``Max`` or ``Min``, if the score's zero may lie past the end; else it is the end.
    """

    point: sp.Expr
    case: Boolean
    height: sp.Expr
    clip: type | None = None


def ends_of(stage: Stage, planner: Planner) -> dict[Boolean, End]:
    """The needs that may fail, or hold with equality, for then the peak is an end of the range."""
    found = {need: _end(stage, planner, need) for need in stage.needs}
    return {need: end for need, end in found.items() if end is not None}


def _end(stage: Stage, planner: Planner, need: Boolean) -> End | None:
    model, parameter, gap = planner.model, stage.parameter, need.lhs - need.rhs
    names = sorted(free_variables(need) & set(planner.statistics.summands), key=str)
    if not (isinstance(need, sp.Lt | sp.Gt) and names and gap.diff(names[0]).is_number):
        return None
    tie = {names[0]: sp.expand(names[0] - gap / gap.diff(names[0]))}
    end = sp.cancel(substitute(stage.point, tie))

    def has_value(height: sp.Expr) -> bool:
        return not sp.Tuple(end, substitute(height, {parameter: end})).has(sp.zoo, sp.nan)

    own = [fact for fact in model.facts if parameter in free_variables(fact)]
    lows, highs = bounds(parameter, [fact for fact in own if isinstance(fact, sp.Le | sp.Ge)])
    lows += [sp.S.Zero] if parameter.is_nonnegative and not parameter.is_positive else []
    failing = Signs([*stage.known, *(other for other in stage.needs if other != need), ~need])
    for clip, past, stated in ((sp.Max, sp.Le, lows), (sp.Min, sp.Ge, highs)):
        if end in stated and has_value(stage.height) and failing.shows(past(stage.point, end)):
            return End(end, ~need, stage.height, clip)
    height = sp.expand_mul(substitute(stage.height, tie))
    plain = model.prior == 1 and end.is_Rational and sp.check_assumptions(end, parameter)
    allowed = (Signs([]).shows(substitute(fact, {parameter: end})) for fact in own)
    return (
        End(end, sp.Eq(*need.args), height)
        if plain and has_value(height) and all(allowed)
        else None
    )


def at_the_end(start: Kind, model: Model, stage: Stage, need: Boolean, end: End) -> Kind:
    """The steps that show the end to be the peak, in its case."""
    parameter = stage.parameter
    lemma = model.apart(start, [*stage.known, *(other for other in stage.needs if other != need)])
    heading = f"The end {text(sp.Eq(parameter, end.point, evaluate=False))}"
    note = "the score's zero is out of reach, so the nearest end is highest"
    if not end.clip:
        lemma = lemma.then(stage.height, heading, case=[end.case])
        lemma = lemma.eq(end.height, "a term drops out, and what is left is defined at the end too")
        heading, note = "", "the score has no zero, but the formula still holds"
    inside, others = sp.sift(lemma.given, lambda f: parameter in free_variables(f), binary=True)
    domain = [closed(f) if [end.point] in bounds(parameter, [f]) else f for f in inside]
    peak = ArgMax(end.height, parameter, domain)
    lemma = replace(lemma, given=tuple(others)).then(peak, heading, case=[end.case])
    return replace(start, steps=lemma.eq(sp.FiniteSet(end.point), note).steps)


def with_ends(start: Kind, model: Model, ends: dict[Boolean, End]) -> Kind:
    """The derivation with its parameter's range closed at each end that the estimate may reach."""
    parameter, reached = model.parameters[0], [[end.point] for end in ends.values() if not end.clip]
    facts = (
        closed(fact) if any(side in reached for side in bounds(parameter, [fact])) else fact
        for fact in start.requires
    )
    return replace(start, requires=tuple(fact for fact in facts if fact not in start.given))


def closed(fact: Boolean) -> Boolean:
    """An inequality with its end included."""
    return sp.Rel(*fact.args, fact.rel_op[0] + "=") if isinstance(fact, sp.Lt | sp.Gt) else fact
