"""Decide what each relation is: a definition, an assumption, or a claim to check."""

from __future__ import annotations

from dataclasses import replace

from derive.notes.judging import approximate, equations, naming
from derive.notes.judging.declarations import declare, declare_symmetric
from derive.notes.judging.evidence import guessed
from derive.notes.judging.intent import claimed
from derive.notes.judging.link import Link
from derive.notes.judging.trial import Outcome, Ruling, Trial, holds, undecided
from derive.notes.meaning.conditions import COMPARISONS
from derive.notes.meaning.readings import Reading
from derive.notes.meaning.scope import Head, Scope, bases_in, head_of
from derive.notes.syntax.labels import label_of, labels_in
from derive.notes.syntax.prose import Mood
from derive.terms.optimum import Optimum
from derive.verdict import Status

_DECLARING = ("∼", "∈", "∉", "∋", "⊂", "⊃", "≻", "⪰", "≺", "⪯", "⟂", "↦", "→")


def rule(scope: Scope, link: Link) -> Ruling:
    """Rule on one relation, and add what it says to the scope."""
    if link.sign == "=:":
        link = replace(link, left=link.right, sign=":=", right=link.left, end=link.left)
    sign, head = link.sign, head_of(link.left)
    if sign == "∈" and declare(scope, link.left, link.right, link.line):
        return "a declaration"
    if sign == "←":
        return _update(scope, head)
    if sign == ":=" and head:
        return naming.define(scope, head, link)
    if sign == ":=":
        return naming.named_last(scope, link) or equations.assume(scope, replace(link, sign="="))
    if sign == "≟":
        return equations.assume(scope, replace(link, sign="="))
    if sign in _DECLARING or link.left.is_list or link.right.is_list:
        return equations.assume(scope, link)
    if sign in ("=", "≡"):
        return _equality(scope, None if link.later else head, replace(link, sign="="))
    if sign == "≈":
        return _approximation(scope, link)
    if sign not in COMPARISONS:
        return undecided(f"the relation {sign} is not checked")
    if link.stipulated or _is_bound(scope, link):
        return equations.assume(scope, link)
    return _claim(scope, link)


def _approximation(scope: Scope, link: Link) -> Outcome:
    trial = Trial(scope, link.left, "≈", link.right)
    outcome = approximate.rounded(trial) or approximate.expansion(trial)
    reading = outcome.reading
    if reading is None or outcome.verdict.status is not Status.REFUTED:
        return outcome
    if guessed(scope, reading, link) or (reading.is_numeric and not claimed(trial, link)):
        return _not_an_identity(trial, reading, link)
    return outcome


def _update(scope: Scope, head: Head | None) -> str:
    if head:
        scope.forget(head)
    return "an update rule"


def _is_bound(scope: Scope, link: Link) -> bool:
    """Whether an inequality only says where a variable lies."""
    for side, other in ((link.left, link.right), (link.right, link.left)):
        label = label_of(side)
        free = label and label.base not in scope.reachable(bases_in(other))
        if label and free and not naming.is_defined(scope, Head(label)):
            return True
    return False


def _equality(scope: Scope, head: Head | None, link: Link) -> Ruling:
    if split := approximate.remainder(link.right):
        return approximate.expansion(Trial(scope, link.left, "≈", split[0]), split[1])
    if head is None or naming.asks_for_value(scope, head, link):
        return naming.named_last(scope, link) or _claim(scope, link)
    if declare_symmetric(scope, head.label, link.right):
        return equations.assume(scope, link)
    if head.arguments is None and head.label in set(labels_in(link.right)):
        derived = naming.is_defined(scope, head) and link.cues.mood is Mood.FOLLOWS
        return _claim(scope, link) if head.squared or derived else _update(scope, head)
    return naming.restated(scope, head, link) or naming.define(scope, head, link)


def _claim(scope: Scope, link: Link) -> Ruling:
    trial = Trial(scope, link.left, link.sign, link.right)
    if link.sign == "=" and trial.as_written:
        return trial.as_written
    first = next(trial.each(), None)
    if first and link.sign != "=" and _bounds_one_by_another(first, link):
        return equations.assume(scope, link)
    close = approximate.rounded(trial)
    if close and close.verdict.status is not Status.REFUTED:
        return close
    if outcome := (None if close else trial.confirmation()) or trial.misfit(link):
        if outcome.premises and link.sign == "=":
            equations.remember(scope, link)
        return outcome
    if first is None:
        if not link.later:
            equations.assume(scope, link)
        return undecided(str(trial.errors[0]))
    if reading := claimed(trial, link):
        outcome = trial.refutation(reading)
        if outcome.verdict.status is Status.REFUTED and reading.trace.calls and link.sign == "=":
            truncated = approximate.expansion(trial).verdict
            if holds(truncated):
                return undecided(f"it is not exact, but holds {truncated.reason}", reading)
        return outcome
    outcome = equations.rearranged(trial, link)
    role = equations.assume(scope, link)
    constant = not first.left or not first.right
    return outcome or (
        role if link.stipulated or constant else _not_an_identity(trial, first, link)
    )


def _bounds_one_by_another(reading: Reading, link: Link) -> bool:
    unrelated = reading.only_right and (reading.only_left or not link.chained)
    return bool(reading.left and unrelated and not reading.equations)


def _not_an_identity(trial: Trial, reading: Reading, link: Link) -> Outcome:
    alone = sorted(reading.one_sided)
    if link.cues.denies:
        cause = "the prose does not assert it"
    elif reading.trace.doubts:
        cause = reading.trace.doubts[0]
    elif isinstance(reading.lhs, Optimum):
        cause = "the two optima are of different unknowns"
    elif alone:
        cause = f"only one side has {', '.join(alone[:4])}, so it is not taken as an identity"
    elif known := guessed(trial.scope, reading, link):
        cause = f"the definition on line {known.line} may not be the one that is meant"
    else:
        cause = "it may be an equation, or rest on something that was not read"
    return undecided("it fails as read, but " * trial.has_failed(reading) + cause, reading)
