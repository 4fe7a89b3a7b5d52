"""Whether a relation that fails in general was meant as an identity.

x² = 2x + 3 and ‖w‖ = 1 fail for most values, and are no slips. An identity has the same unknowns
on both sides, or works out an operation such as a derivative, or is one sign or factor from true.
"""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.notes.approximate import decimals, is_numeric
from derive.notes.prose import Cues, Mood
from derive.notes.readings import Reading
from derive.notes.tree import Node
from derive.notes.trial import Trial, ask, holds
from derive.terms.binding import DERIVATIVES, free_variables, substitute
from derive.terms.optimum import Optimum
from derive.terms.probability import Moment

_OPERATIONS = (*DERIVATIVES, sp.Integral, sp.Limit, sp.Subs, Moment)
_FACTORS = (-1, 2, sp.Rational(1, 2), 0)
_MAX_TERMS = 6


@dataclass(frozen=True)
class Setting:
    """Where a relation stands.

    Attributes:
        chained: It is one link of several.
        later: It is not the first link.
    """

    cues: Cues
    display: bool
    chained: bool = False
    later: bool = False


def claimed(trial: Trial, setting: Setting) -> Reading | None:
    """The reading under which the step is offered as an identity, if there is one."""
    if setting.cues.denies:
        return None
    test = _is_identity if trial.sign == "=" else _is_inequality
    return next((r for r in trial.readings if test(trial, r, setting)), None)


def _is_identity(trial: Trial, reading: Reading, setting: Setting) -> bool:
    mood, step = setting.cues.mood, sp.Tuple(reading.lhs, reading.rhs)
    stipulated = mood in (Mood.ASSUMES, Mood.SOLVES) and not setting.later
    if is_numeric(reading):
        stale = any(known.section != trial.scope.section for known in reading.trace.unfolded)
        return not (reading.trace.unfolded and (stale or stipulated))
    if reading.only_left and reading.only_right:
        return False
    if not reading.right or not reading.left:
        return _is_evaluation(trial, reading, setting)
    if decimals(*trial.sides) and _nearly_equal(trial, reading):
        return False
    worked = _works_out(reading.lhs)
    if stipulated and not (mood is Mood.SOLVES and worked and setting.chained):
        return False
    alone = {base for base, _ in reading.only_left | reading.only_right}
    if alone & reading.trace.calls and (reading.only_right or not worked):
        return False
    if reading.only_right:
        return (setting.display or setting.chained or mood is Mood.FOLLOWS) and _one_term_off(
            reading
        )
    if reading.only_left:
        appeals = setting.cues.cites and not reading.equations
        rewrites = setting.later and not appeals and not isinstance(reading.rhs, Optimum)
        facts = trial.scope.facts_about(base for base, _ in reading.only_left)
        unrelated = all(fact.relation != "=" or fact in reading.equations for fact in facts)
        cancels = mood is Mood.FOLLOWS and unrelated and not setting.cues.cites
        return (worked and not appeals) or rewrites or cancels or _one_term_off(reading)
    if worked or setting.later or step.has(sp.Sum, sp.Product):
        return True
    if _is_plain(trial.sides[0]) and _is_plain(trial.sides[1]) and not reading.trace.unfolded:
        return False  # nothing has been worked out, as in x² = 2x + 3
    single = len(reading.left) == 1 and not (setting.display or setting.chained)
    return not single or mood is Mood.FOLLOWS or _one_term_off(reading)


def _works_out(side: sp.Basic) -> bool:
    """Whether a side asks for a derivative, an integral, a limit or an expectation."""
    return side.has(*_OPERATIONS)


def _is_plain(side: Node) -> bool:
    """Whether a side is a polynomial that is written out in full."""
    return all(
        node.kind in ("sum", "signed", "term", "name", "number", "sub", "sup")
        for node in side.walk()
    ) and all(node.args[1].kind == "number" for node in side.walk() if node.kind == "sup")


def _is_evaluation(trial: Trial, reading: Reading, setting: Setting) -> bool:
    """Whether "… = 0" or "… = 1" reports a value, and is no equation or constraint."""
    mood = setting.cues.mood
    side, value = (reading.lhs, reading.rhs) if reading.left else (reading.rhs, reading.lhs)
    if mood is Mood.ASSUMES and not setting.later:
        return False
    at_point = side.has(*DERIVATIVES) and not reading.trace.free_derivative
    if at_point and not side.has(AppliedUndef):
        return True
    if mood is Mood.SOLVES:
        return False
    if side.has(sp.Integral, sp.Limit) and not side.has(AppliedUndef):
        return True
    if _one_term_off(reading):
        return True
    if _is_constant(side, reading):
        return True  # it has no solution, so it is no equation
    totals = side.has(sp.Sum, Moment) and bool(reading.trace.unfolded)
    return totals and not side.has(*DERIVATIVES) and not setting.cues.cites and value.is_number


def _is_constant(side: sp.Basic, reading: Reading) -> bool:
    variables = [v for v in free_variables(side) if str(v) not in reading.trace.counts]
    if side.has(AppliedUndef, Moment, *DERIVATIVES) or not all(v.is_Symbol for v in variables):
        return False
    others = {v: sp.Symbol(f"{v}″", **v.assumptions0) for v in variables}
    given = [*reading.given, *(substitute(fact, others) for fact in reading.given)]
    return holds(ask(side, "=", substitute(side, others), given))


def _nearly_equal(trial: Trial, reading: Reading) -> bool:
    witness = trial.verdict(reading).counterexample
    sides = [witness.lhs, witness.rhs] if witness else []
    if not sides or not all(side is not None and side.is_number for side in sides):
        return False
    return bool(abs(sides[0] - sides[1]) < abs(sides[0]) / 50)


def _one_term_off(reading: Reading) -> bool:
    """Whether the step would hold if one term had another sign or a factor 2, or were left out."""
    sides = [reading.lhs, reading.rhs]
    terms = [list(side.args) if isinstance(side, sp.Add | sp.MatAdd) else [side] for side in sides]
    if not 2 < sum(map(len, terms)) <= _MAX_TERMS + 1 or reading.trace.doubts:
        return False
    if sp.Tuple(*sides).has(sp.Integral, sp.Limit, Optimum):
        return False
    given = [*reading.given, *reading.equations.values()]
    for at, listed in enumerate(terms):
        for term in listed if len(listed) > 1 else ():
            for factor in _FACTORS if free_variables(term) else ():
                changed = list(sides)
                changed[at] = type(sides[at])(*(factor * t if t is term else t for t in listed))
                if changed[0] != changed[1] and holds(ask(changed[0], "=", changed[1], given)):
                    return True
    return False


def _is_inequality(trial: Trial, reading: Reading, setting: Setting) -> bool:
    mood, step = setting.cues.mood, sp.Tuple(reading.lhs, reading.rhs)
    if trial.sign == "≠" or (mood in (Mood.ASSUMES, Mood.SOLVES) and not setting.later):
        return False
    if is_numeric(reading):
        return not reading.trace.unfolded or mood is Mood.FOLLOWS
    if (
        step.has(AppliedUndef)
        or setting.cues.cites
        or not (setting.chained or mood is Mood.FOLLOWS)
    ):
        return False
    if not reading.left or not reading.right:
        # Against a constant it is a condition, unless no value at all could meet it.
        opposite = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}[trial.sign]
        return holds(ask(reading.lhs, opposite, reading.rhs, reading.given))
    return not reading.only_left and not reading.only_right
