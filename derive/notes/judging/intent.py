"""Whether a relation that fails in general was offered as an identity.

x² = 2x + 3 and ‖w‖ = 1 fail for most values, and are no slips. An identity is not laid down by the
prose, and it works something out.
"""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.notes.judging.approximate import decimals
from derive.notes.judging.evidence import guessed, is_near_miss, shows_slip
from derive.notes.judging.link import Link
from derive.notes.judging.trial import Trial, ask, holds
from derive.notes.meaning.readings import Reading
from derive.notes.syntax.labels import label_of
from derive.notes.syntax.prose import Mood
from derive.notes.syntax.tree import Node
from derive.terms.binding import DERIVATIVES, free_variables
from derive.terms.probability import Moment

_OPERATIONS = (*DERIVATIVES, sp.Integral, sp.Limit, sp.Subs, Moment)
# Nobody rounds a smaller fraction to a whole number.
_COARSE = 20


def claimed(trial: Trial, link: Link) -> Reading | None:
    """The reading under which the step is a slip if it fails, if there is one."""
    # If ε(x − θ) can be a call of an unknown function, the step may be saying what ε is.
    head = link.left.args[0].core.text if link.left.kind == "term" else ""
    defines = any(head in r.trace.calls & {base for base, _ in r.only_left} for r in trial.readings)
    if link.cues.denies or (defines and len(link.left.args) == 2):
        return None
    if trial.sign not in "=≈":
        return next((r for r in trial.readings if _is_inequality(trial, r, link)), None)
    offered = (r for r in trial.readings if _is_identity(trial, r, link))
    return next((r for r in offered if shows_slip(trial, r, link)), None)


def _is_identity(trial: Trial, reading: Reading, link: Link) -> bool:
    mood, step = link.cues.mood, sp.Tuple(reading.lhs, reading.rhs)
    rounded = bool(decimals(*trial.sides))
    if link.left.text.isdecimal() and link.right.is_result:
        return False  # it works nothing out, so one side is a label or a code for the other
    if reading.is_numeric:
        return not (reading.trace.unfolded and link.stipulated) and not _is_loose(reading, rounded)
    worked = reading.lhs.has(*_OPERATIONS)
    if link.stipulated:
        # In "set ∂L/∂w = … = 0" the first link is worked out, and so is a slope at a given point.
        at_point = step.has(*DERIVATIVES) and not reading.trace.free_derivative
        if mood is Mood.ASSUMES or not (at_point or (worked and link.chained and reading.right)):
            return False
    if rounded and _nearly_equal(trial, reading):
        return False
    if not reading.left and not reading.right:
        counted = free_variables(reading.lhs) >= free_variables(reading.rhs)
        return counted and (step.has(sp.Sum, sp.Product, sp.Trace) or worked or link.later)
    if worked or link.later or step.has(sp.Sum, sp.Product):
        return True
    numbers = reading.left and reading.right and not reading.lhs.is_Matrix
    if numbers and (reading.lhs / reading.rhs).is_Number:
        return True  # 18x = 19x is nobody's equation
    if all(_is_plain(side.bare) for side in trial.sides) and not reading.trace.unfolded:
        return False  # nothing has been worked out, as in x² = 2x + 3
    set_out = link.display or link.chained or mood is Mood.FOLLOWS
    several = len(reading.left | reading.right) > 1 or bool(reading.trace.unfolded)
    return set_out or several or is_near_miss(trial, reading, link)


def _is_loose(reading: Reading, rounded: bool) -> bool:
    """Whether two different numbers may be one quantity, rounded or with a per cent sign after."""
    left, right = reading.lhs, reading.rhs
    if left.is_Matrix:
        return rounded
    whole = right.is_Integer and (abs(right) > _COARSE if left.is_Rational else left.is_algebraic)
    near = whole and holds(ask(sp.Abs(left - right, evaluate=False), "≤", sp.S.Half))
    return bool(near) or right == 100 * left


def _is_plain(side: Node) -> bool:
    """Whether a side is a polynomial that is written out in full."""
    return all(
        node.kind in ("sum", "signed", "term", "name", "number", "sub", "sup")
        for node in side.walk()
    ) and all(node.args[1].kind == "number" for node in side.walk() if node.kind == "sup")


def _nearly_equal(trial: Trial, reading: Reading) -> bool:
    witness = trial.verdict(reading).counterexample
    left, right = (witness.lhs, witness.rhs) if witness else (None, None)
    if left is None or right is None or not (left.is_number and right.is_number):
        return False
    return bool(abs(left - right) < abs(left) / 50)


def _is_inequality(trial: Trial, reading: Reading, link: Link) -> bool:
    mood, step = link.cues.mood, sp.Tuple(reading.lhs, reading.rhs)
    if trial.sign == "≠" or guessed(trial.scope, reading, link):
        return False
    if reading.is_numeric:
        # A lone name against a number is a case, whatever value the name had in the last one.
        return not reading.trace.unfolded or (mood is Mood.FOLLOWS and not label_of(link.left))
    if step.has(AppliedUndef) or link.cues.cites or not (link.chained or mood is Mood.FOLLOWS):
        return False
    if not reading.left or not reading.right:
        # Against a constant it is a condition, unless its variables have had theirs already, or
        # no value at all could meet it.
        bounded = {v for fact in reading.given for v in free_variables(fact)}
        if link.display and not link.chained and free_variables(step) <= bounded:
            return True
        if not link.display and (link.cues.varies or mood is not Mood.FOLLOWS):
            return False  # one case of several
        opposite = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}[trial.sign]
        return holds(ask(reading.lhs, opposite, reading.rhs, reading.given))
    return not reading.one_sided
