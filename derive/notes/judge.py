"""Decide what each relation of a statement is: a definition, an assumption, or a claim to check."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

import sympy as sp

from derive.notes import approximate
from derive.notes.calls import MOMENTS, USUAL, usual_name
from derive.notes.conditions import COMPARISONS
from derive.notes.declarations import declare, declare_listed
from derive.notes.intent import Setting, claimed
from derive.notes.labels import Label, label_of, labels_in
from derive.notes.prose import Mood
from derive.notes.scope import PROBABILITIES, Definition, Fact, Head, Scope, bases_in, head_of
from derive.notes.tree import Node, name
from derive.notes.trial import Outcome, Trial, ask, holds, undecided
from derive.notes.vocabulary import ACCENTS, styled
from derive.terms.optimum import Optimum
from derive.verdict import Status

# The role of a relation that claims nothing, or the outcome of one that does.
Ruling = str | Outcome
_DECLARING = ("∼", "∈", "∉", "∋", "⊂", "⊃", "≻", "⪰", "≺", "⪯", "⟂", "↦", "→")


@dataclass(frozen=True)
class Link:
    """One relation of a chain.

    Attributes:
        equals: The sides that follow ``left`` by equals signs alone.
        restates: An earlier row of the same formula has the same left side.
    """

    left: Node
    sign: str
    right: Node
    line: int
    setting: Setting
    equals: tuple[Node, ...] = ()
    last: bool = True
    restates: bool = False
    implied: bool = False
    beside: bool = False
    formula_line: int = 0


class Judge:
    """Rules on the relations of a document in order, and keeps its scope up to date."""

    def __init__(self) -> None:
        self.scope = Scope()
        self.premises: list[Fact] = []

    def rule(self, link: Link) -> Ruling:
        sign = link.sign
        if sign == "∈" and declare(self.scope, link.left, link.right, link.line):
            return "a declaration"
        if sign == "←":
            if head := head_of(link.left):
                self.scope.forget(head)
            return "an update rule"
        if sign == "=:":
            link = replace(link, left=link.right, right=link.left, equals=(link.left,))
        if sign in (":=", "=:"):
            head = head_of(link.left)
            return (
                self._define(head, link)
                if head
                else self._named(link) or self._assume(link, "a definition")
            )
        if sign == "≟":
            return self._assume(link, "an equation")
        if sign in _DECLARING or link.left.is_list or link.right.is_list:
            return self._assume(link, "an assumption")
        if sign in ("=", "≡"):
            return self._equality(replace(link, sign="="))
        if sign == "≈":
            trial = Trial(self.scope, link.left, sign, link.right)
            return approximate.rounded(trial) or approximate.expansion(trial)
        if sign not in COMPARISONS:
            return undecided(f"the relation {sign} is not checked")
        if self._is_bound(link):
            return self._assume(link, "an assumption")
        return self._claim(link)

    def _is_bound(self, link: Link) -> bool:
        """Whether an inequality only says where a variable lies."""
        for side, other in ((link.left, link.right), (link.right, link.left)):
            label = label_of(side)
            if (
                label
                and not self._is_defined(Head(label))
                and label.base not in self.scope.reachable(bases_in(other))
            ):
                return True
        return False

    def _assume(self, link: Link, role: str) -> str:
        sign = "=" if link.sign in (":=", "=:", "≟") else link.sign
        right = link.right
        if right.is_list and sign in "=∈":
            sign, right = "∈", Node("bracket", "⦃⦄", (right,))
        for left in link.left.items:
            if sign != "∈" or right.core.kind == "bracket":
                fact = Fact(left, sign, right, link.line, self.scope.section)
                self.scope.assume(fact)
                if sign == "=":
                    self.premises = [fact, *self.premises[:2]]
        return role

    def _is_defined(self, head: Head) -> bool:
        known = self.scope.definitions_of(head.label.base)
        if head.arguments is not None and head.label.base.endswith("'"):
            known = self.scope.definitions_of(head.label.base.rstrip("'"))
        return any(
            old.head.label == head.label
            or (
                old.head.label.kind == head.label.kind
                and all(map(old.stands_for_any, old.head.label.positions))
            )
            or head.label.base.endswith("'")
            or (
                head.arguments is not None
                and bool(head.label.samples)
                and not old.head.label.samples
            )
            for old in known
        )

    def _equality(self, link: Link) -> Ruling:
        if split := approximate.remainder(link.right):
            return approximate.expansion(Trial(self.scope, link.left, "≈", split[0]), split[1])
        head = None if link.setting.later else head_of(link.left)
        if head is None or self._is_operation(head, link):
            return self._named(link) or self._claim(link)
        mirror = label_of(link.right)
        if (
            mirror
            and len(mirror.indices) == 2
            and head.label == mirror._replace(indices=mirror.indices[::-1])
        ):
            for letter in (mirror.base, mirror.base.upper()):
                for base in (letter, styled(letter, "BOLD")):
                    self.scope.traits[base].add("symmetric")
            return self._assume(link, "an assumption")
        if head.arguments is None and head.label in set(labels_in(link.right)):
            if head.squared or (self._is_defined(head) and link.setting.cues.mood is Mood.FOLLOWS):
                return self._claim(link)
            self.scope.forget(head)
            return "an update rule"
        standard = head.arguments is not None and usual_name(head.label.base) in USUAL
        if (
            self._is_defined(head)
            or standard
            or (head.label.base in PROBABILITIES
            and head.arguments)
        ):
            if (outcome := self._restated(head, link, standard=standard)) is not None:
                return outcome
        return self._define(head, link)

    def _is_operation(self, head: Head, link: Link) -> bool:
        """Whether a left side such as f′(x), f(2) or E[X] asks for a value, and names nothing."""
        if head.arguments is None:
            return False
        base = head.label.base
        if usual_name(base) in MOMENTS and not self._is_defined(head):
            arguments = {text for argument in head.arguments for text in argument.names()}
            loss = base == "E" and link.left.args[1].text == "()" and "E" not in link.right.names()
            return not (loss and all(text.islower() or not text.isascii() for text in arguments))
        known = [old.head for old in self.scope.definitions_of(base.rstrip("'"))]
        general = [old for old in known if old.arguments and any(a.names() for a in old.arguments)]
        if general and base not in PROBABILITIES and self._is_defined(head):
            at_point = any(self._is_point(argument) for argument in head.arguments)
            if (
                (head.label != general[0].label
                and (base.endswith("'") or head.label.samples))
                or at_point
            ):
                return True
        if base.endswith("'"):
            return True
        own = any(
            other.base.rstrip("'") == base
            and other.indices == head.label.indices
            and (other.samples == head.label.samples or not head.label.samples)
            for other in labels_in(link.right)
        )
        return (
            own
            and base not in PROBABILITIES
            and not any(label_of(a) == head.label for a in head.arguments)
        )

    def _is_point(self, argument: Node) -> bool:
        label = label_of(argument)
        marked = label is not None and not label.base.isalpha() and self._is_defined(Head(label))
        return marked or (not argument.names() and argument.kind != "dots")

    def _restated(self, head: Head, link: Link, *, standard: bool) -> Outcome | None:
        """The outcome, if a name that has a meaning already is not being given a new one."""
        trial = Trial(self.scope, link.left, "=", link.right)
        cues = link.setting.cues
        if head.label.base in PROBABILITIES and any(n.kind == "dots" for n in link.left.walk()):
            return None
        if not any(
            not r.only_right and (standard or not r.trace.doubts) for r in islice(trial.each(), 3)
        ):
            return None
        outcome = approximate.rounded(trial) or trial.confirmation()
        if outcome and holds(outcome.verdict):
            return outcome
        bayes = head.label.base in PROBABILITIES and head.label.base in bases_in(link.right)
        follows = cues.mood is not Mood.ASSUMES and not cues.varies and link.setting.display
        if cues.denies or not (follows or link.restates or bayes):
            return None
        for reading in trial.readings:
            here = all(known.section == self.scope.section for known in reading.trace.unfolded)
            own = any(known.head.label.base == head.label.base for known in reading.trace.unfolded)
            if not reading.only_left and not reading.only_right and (bayes or (here and own)):
                if reading.left or link.right.names():
                    found = outcome or trial.refutation(reading)
                    return found if found.verdict.status is Status.REFUTED else None
        return None

    def _named(self, link: Link) -> Ruling | None:
        """The ruling on "… = z", where z is new and so is a name for what stands before it."""
        label = label_of(link.right)
        if (
            label is None
            or not link.last
            or not link.left.names()
            or label.base in ("e", "π", "∞", "I", "𝐈", "𝟎", "𝟏")
        ):
            return None
        used = self.scope.reachable({base.rstrip("'") for base in bases_in(link.left)})
        moments = any(usual_name(base) in MOMENTS for base in used)
        if self._is_defined(Head(label)) or moments or label.base in used | link.left.names():
            return None
        trial = Trial(self.scope, link.left, "=", link.right)
        if (outcome := trial.confirmation() or trial.misfit) is not None:
            return outcome
        if any(
            label.base in reading.trace.counts or not reading.only_right
            for reading in trial.readings[:1]
        ):
            return None
        if link.setting.cues.mood in (Mood.SOLVES, Mood.ASSUMES) or self.scope.shape_of(label):
            return self._assume(link, "an equation")
        self.scope.define(Definition(Head(label), (link.left,), link.line, self.scope.section))
        return f"a definition of {label.text}"

    def _define(self, head: Head, link: Link) -> Ruling:
        scope, label = self.scope, head.label
        if head.arguments is None and declare_listed(scope, label, link.right):
            scope.forget(head)
            return "a declaration"
        passing = link.setting.cues.passing and not link.right.names()
        if not passing:
            scope.forget(head)
        if any(
            shape.dimensions for other in labels_in(link.right) if (shape := scope.shape_of(other))
        ):
            left = link.left if head.arguments is None and scope.shape_of(label) else link.right
            if (misfit := Trial(scope, left, "=", link.right).misfit) is not None:
                return misfit
        cyclic = label.base in scope.reachable(bases_in(link.right) - {label.base})
        if cyclic and head.arguments is None and not label.positions:
            self._undefine(label, link)
        solved = self._solution(head, link)
        bodies = tuple(dict.fromkeys(link.equals[:1] + link.equals[-1:])) or (link.right,)
        scope.define(Definition(head, bodies, link.line, scope.section, passing))
        return solved or f"a definition of {label.text}"

    def _undefine(self, label: Label, link: Link) -> None:
        """When x = g(p) follows p = f(x), the earlier definition is an equation that was solved."""
        for base in sorted(bases_in(link.right)):
            for old in self.scope.definitions_of(base):
                variable = old.head == Head(Label(base))
                if variable and label.base in self.scope.reachable(bases_in(old.bodies[0])):
                    self.scope.forget(old.head)
                    self.premises.insert(
                        0, Fact(name(base), "=", old.bodies[0], old.line, old.section)
                    )

    def _solution(self, head: Head, link: Link) -> Outcome | None:
        """The outcome, if "w = …" is offered as the solution of an equation just stated."""
        cues = link.setting.cues
        offered = cues.mood in (Mood.FOLLOWS, Mood.SOLVES) or link.implied
        if head.arguments is not None or not offered or cues.denies:
            return None
        plain = head.label.base.replace(ACCENTS[r"\hat"], "").split("^")[0].split("_")[0]
        failure = None
        for premise in self.premises:
            bases = self.scope.reachable(premise.bases)
            base = head.label.base if head.label.base in bases else plain
            if (
                premise.section != self.scope.section
                or base not in bases
                or premise.line > link.line
            ):
                continue
            unknown = Head(head.label._replace(base=base), squared=head.squared)
            with self.scope.supposing(
                Definition(unknown, (link.right,), link.line, self.scope.section)
            ):
                trial = Trial(self.scope, premise.left, "=", premise.right)
                outcome = approximate.rounded(trial) or trial.confirmation()
                if (
                    outcome
                    and holds(outcome.verdict)
                    and any(k.line == link.line for k in outcome.reading.trace.unfolded)
                ):
                    reason = f"it solves the equation on line {premise.line}"
                    return Outcome(replace(outcome.verdict, reason=reason), None, (premise,))
                fits = self.scope.reachable(bases_in(link.right)) <= bases
                if trial.readings and fits and premise is self.premises[0] and not cues.passing:
                    found = outcome or trial.refutation(trial.readings[0])
                    if found.verdict.status is Status.REFUTED and self._is_whole_solution(
                        premise, link, base
                    ):
                        reason = f"it does not solve the equation on line {premise.line}"
                        failure = Outcome(
                            replace(found.verdict, reason=reason, hint=None), None, (premise,)
                        )
        return failure

    def _is_whole_solution(self, premise: Fact, link: Link, base: str) -> bool:
        """Whether a formula uses all that its equation does, and so is not one part of a system."""

        def leaves(bases: set[str]) -> set[str]:
            return {
                b
                for b in self.scope.reachable(bases)
                if not self.scope.definitions_of(b.rstrip("'"))
            }

        missing = leaves(premise.bases) - leaves(bases_in(link.right)) - {base, "d", "π", "e"}
        told = link.setting.cues.mood is Mood.SOLVES or link.implied
        return not missing - link.right.names() or (
            told and len(missing) == 1 and bool(link.right.names()) and not link.setting.cues.cites
        )

    def _claim(self, link: Link) -> Ruling:
        trial = Trial(self.scope, link.left, link.sign, link.right)
        first = next(trial.each(), None)
        if first and link.sign != "=" and first.left and first.right and first.only_right:
            if not first.equations and (first.only_left or not link.setting.chained):
                return self._assume(link, "an assumption")
        outcome = approximate.rounded(trial)
        if outcome is None or outcome.verdict.status is Status.REFUTED:
            outcome = (None if outcome else trial.confirmation()) or trial.misfit
            if outcome is None and not trial.readings:
                outcome = undecided(str(trial.errors[0]))
                if not link.setting.later:
                    self._assume(link, "")
        if outcome is None and (reading := claimed(trial, link.setting)) is not None:
            outcome = trial.refutation(reading)
        if outcome is not None:
            if (
                outcome.premises
                and link.sign == "="
                and holds(outcome.verdict)
                and link.setting.cues.mood is not Mood.ASSUMES
            ):
                self.premises = [
                    Fact(link.left, "=", link.right, link.line, self.scope.section),
                    *self.premises[:2],
                ]
            return outcome
        outcome = self._consequence(trial, link)
        role = self._assume(link, "an equation" if link.sign == "=" else "an assumption")
        if outcome is not None:
            return outcome
        first, cues = trial.readings[0], link.setting.cues
        constant = not first.left or not first.right
        if (cues.mood in (Mood.ASSUMES, Mood.SOLVES) and not link.setting.later) or constant:
            return role
        if cues.denies:
            return undecided("the prose does not assert it", first)
        if first.trace.doubts:
            return undecided(first.trace.doubts[0], first)
        if isinstance(first.lhs, Optimum):
            return undecided("the two optima are of different unknowns", first)
        alone = sorted({base for base, _ in first.only_left | first.only_right})
        cause = (
            f"only one side has {', '.join(alone[:4])}" if alone else "it does not hold in general"
        )
        return undecided(f"{cause}, so it is taken as an equation and not as an identity", first)

    def _consequence(self, trial: Trial, link: Link) -> Outcome | None:
        """A refutation, if an equation is offered as a rearrangement of the one before it."""
        cues = link.setting.cues
        offered = link.implied or cues.mood in (Mood.FOLLOWS, Mood.SOLVES)
        if (
            link.sign != "="
            or not self.premises
            or not offered
            or cues.denies
            or link.setting.later
        ):
            return None
        premise, reading = self.premises[0], trial.readings[0]
        equation = reading.equations.get(premise)
        if link.formula_line <= premise.line and not link.implied:
            # The rows of one display may be a system, unless they start from "0 = …".
            if link.beside or all(
                side.names() for side in (self.premises[-1].left, self.premises[-1].right)
            ):
                return None
        bases = bases_in(link.left) | bases_in(link.right)
        same = {b.rstrip("'") for b in bases} == {b.rstrip("'") for b in premise.bases}
        rearranged = link.implied or (reading.left and reading.right)
        if not (
            isinstance(equation, sp.Eq)
            and same
            and rearranged
            and premise.section == self.scope.section
        ):
            return None
        outcome = trial.refutation(reading)
        step = sp.Eq(reading.lhs, reading.rhs, evaluate=False)
        converse = ask(equation.lhs, "=", equation.rhs, [*reading.given, step])
        if outcome.verdict.status is Status.REFUTED and converse.status is Status.REFUTED:
            reason = f"it does not follow from the equation on line {premise.line}"
            return replace(outcome, verdict=replace(outcome.verdict, reason=reason))
        return None
