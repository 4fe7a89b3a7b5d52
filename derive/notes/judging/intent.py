"""Whether a relation that fails in general was meant as an identity.

x² = 2x + 3 and ‖w‖ = 1 fail for most values, and are no slips. An identity has the same unknowns
on both sides, or works out an operation such as a derivative, or is one sign or factor from true.
"""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.notes.judging.approximate import decimals, is_numeric
from derive.notes.judging.link import Link
from derive.notes.judging.trial import Trial, ask, holds
from derive.notes.meaning.readings import Reading
from derive.notes.meaning.scope import bases_in
from derive.notes.syntax.labels import Label, label_of
from derive.notes.syntax.prose import Mood
from derive.notes.syntax.tree import Node
from derive.terms.binding import DERIVATIVES, free_variables, substitute
from derive.terms.optimum import Optimum
from derive.terms.probability import Moment
from derive.verdict import Status

_OPERATIONS = (*DERIVATIVES, sp.Integral, sp.Limit, sp.Subs, Moment)
_FACTORS = (-1, 2, sp.Rational(1, 2), 0)
_MAX_TERMS = 6


def claimed(trial: Trial, link: Link) -> Reading | None:
    """The reading under which the step is offered as an identity, if there is one."""
    # If ε(x − θ) can be a call of an unknown function, the step may be saying what ε is.
    head = link.left.args[0].core.text if link.left.kind == "term" else ""
    defines = any(head in r.trace.calls & {base for base, _ in r.only_left} for r in trial.readings)
    if link.cues.denies or (defines and len(link.left.args) == 2):
        return None
    test = _is_identity if trial.sign == "=" else _is_inequality
    return next((r for r in trial.readings if test(trial, r, link)), None)


def _is_identity(trial: Trial, reading: Reading, link: Link) -> bool:
    mood, step = link.cues.mood, sp.Tuple(reading.lhs, reading.rhs)
    if is_numeric(reading):
        if reading.lhs.is_Matrix and decimals(*trial.sides):
            return False  # its entries may be rounded
        stale = any(known.section != trial.scope.section for known in reading.trace.unfolded)
        return not (reading.trace.unfolded and (stale or link.stipulated))
    if _draws_on_assumptions(reading, link):
        return True
    if reading.only_left and reading.only_right:
        return _one_letter_off(trial, reading, link)
    if not reading.left and not reading.right and _same_counts(reading):
        return not link.stipulated and (step.has(sp.Sum, sp.Product, sp.Trace) or link.later)
    if not reading.right or not reading.left:
        return _is_evaluation(reading, link)
    if decimals(*trial.sides) and _nearly_equal(trial, reading):
        return False
    worked = _works_out(reading.lhs)
    if link.stipulated and not (mood is Mood.SOLVES and worked and link.chained):
        return False
    alone = {base for base, _ in reading.only_left | reading.only_right}
    if alone & reading.trace.calls:
        return False
    if reading.only_right:
        return (link.display or link.chained or mood is Mood.FOLLOWS) and _one_term_off(reading)
    if reading.only_left:
        return _cancels(trial, reading, link) or _one_term_off(reading)
    if worked or link.later or step.has(sp.Sum, sp.Product) or _proportional(reading):
        return True
    if _is_plain(trial.sides[0]) and _is_plain(trial.sides[1]) and not reading.trace.unfolded:
        return False  # nothing has been worked out, as in x² = 2x + 3
    single = len(reading.left) == 1 and not (link.display or link.chained)
    return not single or mood is Mood.FOLLOWS or _spelt_out(reading, link) or _one_term_off(reading)


def _spelt_out(reading: Reading, link: Link) -> bool:
    """Whether the left side is all in defined names, and the right in what they stand for."""
    names = {k.head.label.base for k in reading.trace.unfolded if k.head.arguments is None}
    return bool(names) and bases_in(link.left) <= names and not bases_in(link.right) & names


def _one_letter_off(trial: Trial, reading: Reading, link: Link) -> bool:
    """Whether a derivative is worked out rightly, but for a letter that comes from nowhere."""
    if link.stipulated or link.cues.cites or link.cues.varies or reading.trace.doubts:
        return False
    left, right = free_variables(reading.lhs), free_variables(reading.rhs)
    if not reading.lhs.has(*DERIVATIVES) or not len(left - right) == len(right - left) == 1:
        return False
    (meant,), (written,) = left - right, right - left
    alike = type(meant) is type(written) and not meant.is_Matrix
    if not alike or not written.name.isalpha() or trial.scope.facts_about([written.name]):
        return False
    mended = reading.rhs.xreplace({written: meant})
    return holds(ask(reading.lhs, "=", mended, reading.given))


def _draws_on_assumptions(reading: Reading, link: Link) -> bool:
    """Whether the sides differ just by what the note's assumed equations tie together."""
    assumed = {base for fact in reading.equations if fact.assumed for base in fact.bases}
    alone = {base for base, _ in reading.only_left | reading.only_right}
    offered = link.cues.mood is Mood.FOLLOWS or (link.cues.mood is Mood.PLAIN and link.display)
    total = reading.lhs.has(sp.Sum) and len(alone - assumed) == 1
    valued = reading.right or total or (alone <= assumed and link.cues.mood is Mood.FOLLOWS)
    fresh = all(fact.line < link.start for fact in reading.equations)
    tied = alone & assumed and len(alone - assumed) <= (not reading.right)
    return bool(offered and valued and fresh and tied) and not reading.trace.free_derivative


def _same_counts(reading: Reading) -> bool:
    return free_variables(reading.lhs) >= free_variables(reading.rhs) > set()


def _proportional(reading: Reading) -> bool:
    return not reading.lhs.is_Matrix and (reading.lhs / reading.rhs).is_number


def _cancels(trial: Trial, reading: Reading, link: Link) -> bool:
    """Whether the unknowns that the right side lacks are meant to have dropped out."""
    if link.cues.cites and not reading.equations:
        return False
    if _works_out(reading.lhs) or (link.later and not isinstance(reading.rhs, Optimum)):
        return True
    facts = trial.scope.facts_about(base for base, _ in reading.only_left)
    unrelated = all(fact.relation != "=" or fact in reading.equations for fact in facts)
    defined = any(known.section == trial.scope.section for known in reading.trace.unfolded)
    shapes = [trial.scope.shape_of(Label(base)) for base, _ in reading.only_left]
    introduced = link.display and all(s and s.section == trial.scope.section for s in shapes)
    # In Ax = x the right side is an unknown, where in a worked step it is what remains.
    remains = introduced and not reading.rhs.is_Matrix
    return unrelated and (link.cues.mood is Mood.FOLLOWS or defined or remains)


def _works_out(side: sp.Basic) -> bool:
    """Whether a side asks for a derivative, an integral, a limit or an expectation."""
    return side.has(*_OPERATIONS)


def _is_plain(side: Node) -> bool:
    """Whether a side is a polynomial that is written out in full."""
    return all(
        node.kind in ("sum", "signed", "term", "name", "number", "sub", "sup")
        for node in side.walk()
    ) and all(node.args[1].kind == "number" for node in side.walk() if node.kind == "sup")


def _is_evaluation(reading: Reading, link: Link) -> bool:
    """Whether "… = 0" or "… = 1" reports a value, and is no equation or constraint."""
    mood = link.cues.mood
    flipped = reading.right or not free_variables(reading.lhs)
    side, value = (reading.rhs, reading.lhs) if flipped else (reading.lhs, reading.rhs)
    if (mood is Mood.ASSUMES and not link.later) or value.is_infinite:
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
    if side.has(*DERIVATIVES) or link.cues.cites or not reading.trace.unfolded:
        return False
    # A defined name beside the very symbols that define it is there to cancel them.
    written = (bases_in(link.left) | bases_in(link.right)) & {
        base for base, _ in reading.left | reading.right
    }
    cancels = any(
        known.head.arguments is None and set() < bases_in(known.bodies[0]) <= written
        for known in reading.trace.unfolded
    )
    return side.has(sp.Sum, sp.Trace, Moment) or (cancels and link.display)


def _is_constant(side: sp.Basic, reading: Reading) -> bool:
    variables = free_variables(side)
    if side.has(AppliedUndef, Moment, *DERIVATIVES) or not all(v.is_Symbol for v in variables):
        return False
    others = {v: sp.Symbol(f"{v}″", **v.assumptions0) for v in variables}
    given = [*reading.given, *(substitute(fact, others) for fact in reading.given)]
    return holds(ask(side, "=", substitute(side, others), given))


def _nearly_equal(trial: Trial, reading: Reading) -> bool:
    witness = trial.verdict(reading).counterexample
    left, right = (witness.lhs, witness.rhs) if witness else (None, None)
    if left is None or right is None or not (left.is_number and right.is_number):
        return False
    return bool(abs(left - right) < abs(left) / 50)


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
                if changed[0] != changed[1]:
                    verdict = ask(changed[0], "=", changed[1], given)
                    if verdict.status is not Status.REFUTED:
                        return holds(verdict)  # if one is undecided, so would the rest be
    return False


def _is_inequality(trial: Trial, reading: Reading, link: Link) -> bool:
    mood, step = link.cues.mood, sp.Tuple(reading.lhs, reading.rhs)
    if trial.sign == "≠" or link.stipulated:
        return False
    if is_numeric(reading):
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
        if link.cues.varies and not link.display:
            return False  # one case of several
        opposite = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}[trial.sign]
        return holds(ask(reading.lhs, opposite, reading.rhs, reading.given))
    return not reading.only_left and not reading.only_right
