"""Equations that give a name its meaning, and those that only look as if they did."""

from __future__ import annotations

from itertools import islice

from derive.notes.judging import approximate, equations
from derive.notes.judging.declarations import declare_listed
from derive.notes.judging.evidence import is_near_miss, stands_alone
from derive.notes.judging.link import Link
from derive.notes.judging.trial import Outcome, Ruling, Trial, holds
from derive.notes.meaning.functions import MOMENTS, USUAL, usual_name
from derive.notes.meaning.readings import Reading
from derive.notes.meaning.scope import PROBABILITIES, Definition, Head, Scope, bases_in
from derive.notes.syntax.labels import Label, label_of, labels_in
from derive.notes.syntax.prose import Mood
from derive.notes.syntax.tree import Node
from derive.terms.binding import free_variables
from derive.verdict import Status

_CONSTANTS = ("e", "π", "∞", "I", "𝐈", "𝟎", "𝟏")


def is_defined(scope: Scope, head: Head) -> bool:
    """Whether a definition in force covers ``head``."""
    return any(old.covers(head.label) for old in scope.definitions_of(head.label.base))


def asks_for_value(scope: Scope, head: Head, link: Link) -> bool:
    """Whether a left side such as f′(x), f(2) or E[X] names nothing, but is to be worked out."""
    label, arguments = head.label, head.arguments
    if arguments is None:
        return False
    if usual_name(label.base) in MOMENTS and not is_defined(scope, head):
        # E(w) is an error function, where E[X] and E(X) are means.
        small = all(text.lower() == text for node in arguments for text in node.names())
        called = label.base == "E" and link.left.args[1].text == "()"
        return not (called and small and "E" not in link.right.names())
    if label.base.endswith("'"):
        return True
    if label.base in PROBABILITIES:
        return False
    general = [
        old.head.label
        for old in scope.definitions_of(label.base)
        if any(node.names() for node in old.head.arguments or ())
    ]
    if label.samples and label._replace(samples=()) in general:
        return True
    if general and is_defined(scope, head):
        # F(m) = 1/2 says what m is, where F(x) = 1/2 would be a new F.
        own = any(old.head.arguments == arguments for old in scope.definitions_of(label.base))
        if not (own or link.right.names()) or any(_is_point(scope, node) for node in arguments):
            return True
    return any(
        (other.base.rstrip("'"), other.indices) == label[:2]
        and label.samples in ((), other.samples)
        for other in labels_in(link.right)
    )


def _is_point(scope: Scope, argument: Node) -> bool:
    """Whether an argument is a number, or a marked name such as x̂ that has a value."""
    if label := label_of(argument):
        return not label.base.isalpha() and is_defined(scope, Head(label))
    return not argument.names() and argument.kind != "dots"


def restated(scope: Scope, head: Head, link: Link) -> Outcome | None:
    """The outcome, if a name has a meaning already and is not being given a new one."""
    base, cues = head.label.base, link.cues
    usual = head.arguments is not None and usual_name(base) in USUAL
    chance = base in PROBABILITIES and all(node.kind != "dots" for node in link.left.walk())
    bayes = chance and head.arguments is not None and base in bases_in(link.right)
    if not (is_defined(scope, head) or usual or bayes):
        return None
    trial = Trial(scope, link.left, "=", link.right)
    if all(r.only_right or (r.trace.doubts and not usual) for r in islice(trial.each(), 3)):
        return None
    outcome = approximate.rounded(trial) or trial.confirmation()
    if outcome and holds(outcome.verdict):
        if usual:
            scope.topics.add(USUAL[usual_name(base)][2])  # the note has said what it means
        return outcome
    rewritten = cues.mood is not Mood.ASSUMES and not cues.varies and (link.display or link.derived)
    if cues.denies or not (rewritten or link.restates or bayes) or not link.right.names():
        return None
    for reading in trial.readings:
        # With no word such as "hence", only a formula in terms of other names is a rewriting.
        own = {b for k in reading.trace.unfolded if k.head.label.base == base for b in k.bases}
        built = any(map(scope.definitions_of, bases_in(link.right) - own))
        derived = link.derived or link.restates
        offered = bayes or (_recent(scope, reading, head.label) and (built or derived))
        # The same letters on both sides, counts included: else it may be a more general formula.
        same = reading.left and free_variables(reading.lhs) >= free_variables(reading.rhs)
        if offered and same and not reading.one_sided:
            sure = derived and stands_alone(scope, reading, link)
            if sure or is_near_miss(trial, reading, link):
                found = outcome or trial.refutation(reading)
                return found if found.verdict.status is Status.REFUTED else None
    return None


def _recent(scope: Scope, reading: Reading, label: Label) -> bool:
    """Whether this very symbol was defined here: L_0 may be a special case of L_i."""
    unfolded = reading.trace.unfolded
    here = all(known.section == scope.section for known in unfolded)
    return here and any(known.head.label == label for known in unfolded)


def named_last(scope: Scope, link: Link) -> Ruling | None:
    """The ruling on "… = z", where z is new and so is a name for what stands before it."""
    label = label_of(link.right)
    if label is None or not link.last or not link.left.names() or label.base in _CONSTANTS:
        return None
    used = scope.reachable({base.rstrip("'") for base in bases_in(link.left)})
    moments = any(usual_name(base) in MOMENTS for base in used)
    if is_defined(scope, Head(label)) or moments or label.base in used | link.left.names():
        return None
    trial = Trial(scope, link.left, "=", link.right)
    if outcome := trial.confirmation() or trial.misfit(link):
        return outcome
    if trial.readings and not trial.readings[0].only_right:
        return None
    if link.cues.mood in (Mood.SOLVES, Mood.ASSUMES) or scope.shape_of(label):
        return equations.assume(scope, link)
    scope.define(Definition(Head(label), (link.left,), link.line, scope.section))
    return f"a definition of {label.text}"


def define(scope: Scope, head: Head, link: Link) -> Ruling:
    """Record a definition. It can still be wrong, by its shapes or as a solution."""
    label, variable = head.label, head.arguments is None
    passing = link.cues.passing and not link.right.names()
    rival = any(
        (old.head, old.section) == (head, scope.section) for old in scope.definitions_of(label.base)
    )
    laid_down = link.display or link.cues.varies or link.cues.mood is Mood.ASSUMES
    tentative = link.qualified or (not laid_down and (rival or not link.right.names()))
    if not passing:
        scope.forget(head)
    if variable and declare_listed(scope, label, link.right):
        return "a declaration"
    shapes = [scope.shape_of(other) for other in labels_in(link.right)]
    if link.display and any(shape and shape.dimensions for shape in shapes):
        left = link.left if variable and scope.shape_of(label) else link.right
        if misfit := Trial(scope, left, "=", link.right).misfit(link):
            return misfit
    solved = equations.solution(scope, head, link) if variable else None
    if variable and scope.leads_to(link.right, label):
        return solved or "an update rule"
    bodies = tuple(dict.fromkeys((link.right, link.end)))
    scope.define(Definition(head, bodies, link.line, scope.section, passing, tentative))
    return solved or f"a definition of {label.text}"
