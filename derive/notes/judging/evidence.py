"""Whether a step that fails is a slip, or the reader lacks something that its author knew.

A note says much that is never read: in tables, in code, in words, or pages ago. And its notation is
read by guesswork. So failing shows a slip only if the step stands by itself, with nothing guessed.
Any other step must also be a near miss: one small change, such as a sign, makes it hold. That bears
the reading out, since a step that is misread is seldom anywhere near true.
"""

from __future__ import annotations

from collections import Counter
from itertools import islice

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.notes.judging.edits import edited
from derive.notes.judging.link import Link
from derive.notes.judging.trial import Trial, ask, holds
from derive.notes.meaning.hypotheses import parameters
from derive.notes.meaning.readings import Reading, reread
from derive.notes.meaning.scope import Definition, Scope
from derive.notes.syntax.labels import label_of
from derive.notes.syntax.prose import Mood
from derive.notes.syntax.tree import Node
from derive.terms.binding import DERIVATIVES, free_variables, substitute, undeclared
from derive.terms.optimum import Optimum
from derive.terms.probability import Moment
from derive.verdict import Status

# Symbols visited in reading all the changed steps that are tried, and the most steps.
_EDITED_SYMBOLS, _MAX_EDITS = 10_000, 150
_MAX_RANDOM_EDITS = 6  # a search among the laws of many variables costs a hundred evaluations
# Lines for which the numbers of a worked example stay in mind, and those only mentioned.
_EXAMPLE_LINES, _MENTION_LINES = 15, 2
_DECIMAL_PLACE = 11  # a factor of ten, and some rounding


def shows_slip(trial: Trial, reading: Reading, link: Link) -> bool:
    """Whether failing under ``reading`` would show the step to be wrong."""
    if reading.is_numeric:
        worked = not reading.trace.unfolded or (link.right.is_result and not label_of(link.left))
        if not worked or guessed(trial.scope, reading, link):
            return False
        return _are_comparable_numbers(reading) or is_near_miss(trial, reading, link)
    if _is_balanced(reading, link):
        return stands_alone(trial.scope, reading, link) or is_near_miss(trial, reading, link)
    if reading.only_left and reading.only_right:
        return _is_one_letter_off(trial, reading, link)
    here = trial.scope.section
    usable = all(f.assumed or (link.derived and f.section == here) for f in reading.equations)
    return usable and _could_cancel(reading) and is_near_miss(trial, reading, link)


def _are_comparable_numbers(reading: Reading) -> bool:
    """Whether the sides are within a decimal place. Notation or units put them further apart."""
    if reading.lhs.is_Matrix or 0 in (reading.lhs, reading.rhs):
        return True
    left, right = (sp.Abs(side, evaluate=False) for side in (reading.lhs, reading.rhs))
    apart = (ask(one, ">", _DECIMAL_PLACE * other) for one, other in ((left, right), (right, left)))
    return not any(map(holds, apart))


def stands_alone(scope: Scope, reading: Reading, link: Link) -> bool:
    """Whether the meaning of every symbol in the step is settled by convention or by the note."""
    step = sp.Tuple(reading.lhs, reading.rhs)
    if guessed(scope, reading, link) or any(index.name[0] == "ι" for index in reading.trace.ranges):
        return False
    if reading.one_sided and reading.equations:
        return False  # it rests on equations that may have been meant for another case
    # One side may run to the very number that the other calls N.
    tops = [{top for total in side.atoms(sp.Sum) for *_, top in total.limits} for side in step]
    if any(top.is_number for top in tops[0] ^ tops[1]) and all(tops):
        return False
    if reading.lhs.has(*DERIVATIVES):
        return True  # its rules hold for every function and every shape
    listed = any(node.is_list for side in (link.left, link.right) for node in side.walk())
    unknown = reading.trace.inferred or step.has(AppliedUndef, Moment)
    return not (unknown or (listed and step.has(sp.MatrixBase)))


def guessed(scope: Scope, reading: Reading, link: Link) -> Definition | None:
    """A definition that the reading uses, and that its author may not have had in mind."""
    for known in reading.trace.unfolded:
        if known.is_example:
            # Beside unknowns, an example may have been left behind, or be one line of a table.
            kept = _MENTION_LINES if known.tentative else _EXAMPLE_LINES
            if not reading.is_numeric or link.line.overall - known.line.overall > kept:
                return known
        elif known.tentative or (known.head.arguments is None and known.section != scope.section):
            return known
    return None


def _is_balanced(reading: Reading, link: Link) -> bool:
    """Whether each unknown that one side lacks is accounted for.

    Any other may have a value or a property that the step makes use of.
    """
    assumed = {base for fact in reading.equations if fact.assumed for base in fact.unprimed}
    if not reading.one_sided or (reading.one_sided <= assumed and reading.left and reading.right):
        return True
    if reading.only_left and reading.only_right:
        return False
    side = reading.lhs if reading.only_left else reading.rhs
    if side.has(AppliedUndef, Optimum):
        return False
    if reading.only_left and parameters(side, reading.given):
        return True  # the note has stated the moments that settle it
    if reading.only_left and side.has(*DERIVATIVES) and not link.cues.cites:
        # A derivative is worked out, or is said to vanish at the point that the note proposes.
        at_point = not reading.trace.free_derivative
        if not reading.rhs.has(*DERIVATIVES) and (reading.right or at_point):
            return True
    if not _could_cancel(reading):
        return False
    # A defined name beside the very symbols that define it is there to cancel them.
    defining = {base for known in reading.trace.unfolded for base in known.bases}
    paired = reading.one_sided <= defining and not side.has(Moment, *DERIVATIVES)
    return (paired and _occur_twice(reading, reading.one_sided)) or _drops_out(side, reading)


def _lone_variables(reading: Reading, bases: set[str]) -> list[sp.Basic]:
    alone = free_variables(reading.lhs) ^ free_variables(reading.rhs)
    return sorted((v for v in alone if v.name.split("_")[0] in bases), key=str)


def _could_cancel(reading: Reading) -> bool:
    """Whether each unknown that one side lacks occurs twice, or under an operation."""
    step = sp.Tuple(reading.lhs, reading.rhs)
    untied = reading.one_sided - {base for fact in reading.equations for base in fact.unprimed}
    if reading.trace.doubts or untied & reading.trace.calls:
        return False
    return step.has(*DERIVATIVES, sp.Integral, sp.Limit, Moment) or _occur_twice(reading, untied)


def _occur_twice(reading: Reading, bases: set[str]) -> bool:
    uses = Counter(sp.preorder_traversal(sp.Tuple(reading.lhs, reading.rhs)))
    return all(uses[variable] > 1 for variable in _lone_variables(reading, bases))


def _drops_out(side: sp.Basic, reading: Reading) -> bool:
    """Whether ``side`` has one value whatever the unknowns that the other side lacks."""
    alone = _lone_variables(reading, reading.one_sided)
    if side.has(Moment) or not free_variables(side) & set(alone):
        # SymPy has cancelled them, unless they are only other members of a family.
        return not alone and all(member in (None, ()) for _, member in reading.lone_atoms)
    others = {variable: undeclared(variable) for variable in alone}
    given = [*reading.given, *(sp.Gt(v, 0) for v in alone if v.is_Symbol and side.has(sp.oo))]
    given += [substitute(fact, others) for fact in given]
    return holds(ask(side, "=", substitute(side, others), dict.fromkeys(given)))


def is_near_miss(trial: Trial, reading: Reading, link: Link) -> bool:
    """Whether the step fails, and would hold with one small change."""
    if reading.trace.doubts or trial.in_context(reading).status is not Status.REFUTED:
        return False
    step = sp.Tuple(reading.lhs, reading.rhs)
    arrays = step.has(sp.MatrixExpr)
    # Most steps with an unknown on one side only are equations, and so get a shorter search.
    allowed = min(_EDITED_SYMBOLS // reading.work // (3 if reading.one_sided else 1), _MAX_EDITS)
    if step.has(Moment) and step.has(sp.Indexed):
        allowed = min(allowed, _MAX_RANDOM_EDITS)
    # The more changes are tried, the likelier one is to work by chance.
    letters = not reading.one_sided and not guessed(trial.scope, reading, link)
    for left, right in islice(edited(trial.sides, arrays=arrays, letters=letters), allowed):
        other = _reread(trial, reading, left, right)
        # AB = BA is one change from AB = AB, but outside a chain it states a property.
        if other is not None and (link.later or left.as_sum != right.as_sum):
            verdict = trial.afresh(other)
            if verdict.status is not Status.REFUTED:
                return holds(verdict)  # if one is undecided, so would the rest be
    return False


def _reread(trial: Trial, reading: Reading, left: Node, right: Node) -> Reading | None:
    other = reread(trial.scope, reading, left, trial.sign, right)
    if other is None or other.trace.opaque:
        return None
    # Losing a symbol would also mend a right step whose author knows it to be 0, 1 or the identity.
    before, after = ({base for base, _ in r.left | r.right} for r in (reading, other))
    return other if before == after else None


def _is_one_letter_off(trial: Trial, reading: Reading, link: Link) -> bool:
    """Whether a derivative is worked out rightly, but for a letter that comes from nowhere."""
    if link.cues.mood is Mood.SOLVES or link.cues.cites or link.cues.varies or reading.trace.doubts:
        return False
    left, right = free_variables(reading.lhs), free_variables(reading.rhs)
    if not reading.lhs.has(*DERIVATIVES) or not len(left - right) == len(right - left) == 1:
        return False
    (meant,), (written,) = left - right, right - left
    alike = type(meant) is type(written) and not meant.is_Matrix
    if not alike or not written.name.isalpha() or trial.scope.facts_about([written.name]):
        return False
    return holds(ask(reading.lhs, "=", substitute(reading.rhs, {written: meant}), reading.given))
