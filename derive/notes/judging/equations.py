"""Equations that are no identities: assume them, and check what is said to come of them."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from derive.notes.judging import approximate
from derive.notes.judging.link import Link
from derive.notes.judging.trial import Outcome, Trial, ask, holds, is_comparable
from derive.notes.meaning.scope import Definition, Fact, Head, Scope, bases_in
from derive.notes.syntax.labels import Label, labels_in
from derive.notes.syntax.prose import Mood
from derive.notes.syntax.tree import Node, name
from derive.notes.syntax.vocabulary import ACCENTS
from derive.verdict import Status

# Lines between an equation and what may be its solution.
_NEAR = 20


def assume(scope: Scope, link: Link) -> str:
    """Take a relation as given from here on, and say what it is."""
    sign, right = link.sign, link.right
    if right.is_list and sign in "=∈":
        sign, right = "∈", Node("bracket", "⦃⦄", (right,))
    if sign != "∈" or right.core.kind == "bracket":
        for left in link.left.items:
            scope.assume(_fact(scope, replace(link, left=left, sign=sign, right=right)))
    if sign == "=":
        remember(scope, link)
    return "an equation" if sign == "=" else "an assumption"


def remember(scope: Scope, link: Link) -> None:
    """Keep an equation as one that the next lines may be solving."""
    scope.premises.appendleft(_fact(scope, link))


def _fact(scope: Scope, link: Link) -> Fact:
    assumed = link.cues.mood is Mood.ASSUMES
    return Fact(link.left, link.sign, link.right, link.line, scope.section, assumed)


def solution(scope: Scope, head: Head, link: Link) -> Outcome | None:
    """The outcome, if "w = …" is offered as the solution of an equation just stated."""
    _reverse_definitions(scope, head.label, link)
    # The solution for w is often called ŵ, w* or w_MLE.
    unmarked = head.label.base.replace(ACCENTS[r"\hat"], "").split("^")[0].split("_")[0]
    failure = None
    for premise in list(scope.premises) if link.derived else ():
        bases = scope.reachable(premise.bases)
        base = head.label.base if head.label.base in bases else unmarked
        near = premise.line <= link.line and link.line.overall - premise.line.overall < _NEAR
        if base not in bases or not near:
            continue
        unknown = replace(head, label=head.label._replace(base=base))
        tried = Definition(unknown, (link.right,), link.line, scope.section)
        complete = premise is scope.premises[0] and _is_complete(scope, premise, link, base)
        with scope.supposing(tried):
            trial = Trial(scope, premise.left, "=", premise.right)
            outcome = approximate.rounded(trial) or trial.confirmation()
            complete = complete and all(map(is_comparable, trial.readings))
            if not outcome and complete and trial.readings:
                outcome = trial.refutation(trial.readings[0])
        if (
            outcome is None
            or outcome.reading is None
            or tried not in outcome.reading.trace.unfolded
        ):
            continue
        if holds(outcome.verdict):
            return _about(outcome, "it solves the equation", premise)
        # Under a derivative in another variable, a solution is a value and not a function.
        fair = complete and not outcome.reading.trace.free_derivative
        fair = fair and not any(k.is_example for k in outcome.reading.trace.unfolded if k != tried)
        fair = fair and not outcome.reading.rhs.has(sp.Abs)  # it may be one root of two
        if fair and outcome.verdict.status is Status.REFUTED:
            failure = _about(outcome, "it does not solve the equation", premise)
    return failure


def _about(outcome: Outcome, finding: str, premise: Fact) -> Outcome:
    verdict = replace(outcome.verdict, reason=f"{finding} on line {premise.line}", hint=None)
    return Outcome(verdict, None, (premise,))


def _reverse_definitions(scope: Scope, label: Label, link: Link) -> None:
    """When x = g(p) follows p = f(x), the earlier definition is an equation that was solved."""
    for base in sorted(bases_in(link.right)) if not label.positions else ():
        for old in scope.definitions_of(base):
            circular = label.base in scope.reachable(old.bases)
            if circular and old.head == Head(Label(base)):
                scope.forget(old.head)
                if old.section == scope.section:
                    fact = Fact(name(base), "=", old.bodies[0], old.line, old.section)
                    scope.premises.appendleft(fact)


def _is_complete(scope: Scope, premise: Fact, link: Link, base: str) -> bool:
    """Whether a formula has the unknowns of its equation, and so is not one part of a system."""
    if link.cues.passing or (link.cues.cites and not link.display):
        return False
    theirs, mine = (_unknowns(scope, bases) for bases in (premise.bases, bases_in(link.right)))
    members = {label for side in (premise.left, premise.right) for label in labels_in(side)}
    if sum(label.base == base for label in members - set(labels_in(link.right))) > 1:
        return False
    missing = theirs - mine - link.right.names() - {base, "d"}
    told = (link.cues.mood is Mood.SOLVES or link.implied) and not link.cues.cites
    return mine <= theirs and len(missing) <= bool(told and mine)


def _unknowns(scope: Scope, bases: set[str]) -> set[str]:
    """What ``bases`` depend on, less constants, defined names and the parameters of functions."""
    reached = {base: scope.definitions_of(base.rstrip("'")) for base in scope.reachable(bases)}
    arguments = (a for known in reached.values() for k in known for a in k.head.arguments or ())
    parameters = set().union(*map(bases_in, arguments)) - bases
    return {base for base, known in reached.items() if not known} - parameters - {"π", "e"}


def rearranged(trial: Trial, link: Link) -> Outcome | None:
    """A refutation, if an equation is offered as another form of the one before it."""
    premises, reading = trial.scope.premises, trial.readings[0]
    if link.sign != "=" or not premises or not link.derived or link.later:
        return None
    premise = premises[0]
    equation = reading.equations.get(premise)
    if not isinstance(equation, sp.Eq) or _fact(trial.scope, link).unprimed != premise.unprimed:
        return None
    # The rows of one display may be a system, unless they work on from one "0 = …".
    from_zero = any(not (old.left.names() and old.right.names()) for old in premises)
    system = link.start <= premise.line and (link.beside or not from_zero)
    if not link.implied and (system or not (reading.left and reading.right)):
        return None
    outcome = trial.refutation(reading)
    step = sp.Eq(reading.lhs, reading.rhs, evaluate=False)
    converse = ask(equation.lhs, "=", equation.rhs, [*reading.given, step])
    if outcome.verdict.status is converse.status is Status.REFUTED:
        reason = f"it does not follow from the equation on line {premise.line}"
        return replace(outcome, verdict=replace(outcome.verdict, reason=reason))
    return None
