"""Put every reading of a step to the checker."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.notes.judging.leniency import lenient
from derive.notes.judging.link import Link
from derive.notes.limits import TooBig, Unsupported
from derive.notes.meaning.arrays import Misfit
from derive.notes.meaning.readings import Reading, readings
from derive.notes.meaning.scope import Fact, Scope, bases_in
from derive.notes.syntax.tree import Node
from derive.notes.syntax.vocabulary import plain
from derive.search.check import decide, hinted, proves
from derive.search.hunt import hunt
from derive.terms.binding import DERIVATIVES, free_variables
from derive.terms.calculus import LittleO
from derive.terms.claim import has_analytic, state
from derive.terms.optimum import Optimum
from derive.terms.probability import Declaration, Moment
from derive.verdict import Status, Verdict

_RELATIONS = {"=": "==", "≈": "==", "≤": "<=", "≥": ">=", "<": "<", ">": ">", "≠": "!="}
# Shares of the checker's usual work. A chapter has hundreds of steps, many of them undecidable.
_GLANCE, _EFFORT, _CLOSER = 0.05, 0.05, 0.4
_MAX_UNDECIDED = 2
_MAX_DOUBTFUL = 4  # readings, once it is plain that none could refute the step
_LARGE = 100  # nodes


@dataclass(frozen=True)
class Outcome:
    """A verdict, with the reading that it is about and the earlier equations that it used."""

    verdict: Verdict
    reading: Reading | None = None
    premises: tuple[Fact, ...] = ()


# The role of a relation that claims nothing, or the outcome of one that does.
Ruling = str | Outcome


def holds(verdict: Verdict) -> bool:
    return verdict.status in (Status.PROVED, Status.TESTED)


def undecided(reason: str, reading: Reading | None = None) -> Outcome:
    return Outcome(Verdict(Status.UNKNOWN, reason), reading)


def ask(
    lhs: sp.Basic,
    sign: str,
    rhs: sp.Basic,
    given: Iterable[Boolean] = (),
    order: LittleO | None = None,
    *,
    thorough: bool = False,
) -> Verdict:
    """The checker's verdict. A claim that it refuses to take is unknown.

    Most relations in a note are equations, which fail at the first point tried. So unless the
    answer is to be ``thorough``, a few points come before any search for a proof.
    """
    relation, facts = "~" if order else _RELATIONS[sign], list(given)
    if isinstance(lhs, Optimum) != isinstance(rhs, Optimum):
        lhs, rhs, relation = (rhs, lhs, "in") if isinstance(lhs, Optimum) else (lhs, rhs, "in")
    try:
        claim = state(lhs, rhs, relation, facts, order)
        if thorough:
            return hinted(decide(claim))
        simple = not order and not sp.Tuple(lhs, rhs, *facts).has(Optimum, Moment, Declaration)
        if simple and not holds(glance := hunt(claim, _GLANCE)):
            # Where no point can be tried, only a proof or a closed form could tell more.
            blind = glance.status is Status.UNKNOWN and not has_analytic(lhs, rhs)
            if glance.status is Status.REFUTED or (blind and not proves(lhs, rhs, relation, facts)):
                return glance
        verdict = decide(claim, _EFFORT)
        if verdict.status is not Status.TESTED:
            return verdict
        # The first few points tend to be trivial, and a bound may need a longer search for a proof.
        if not simple or relation != "==":
            return decide(claim, _CLOSER)
        closer = hunt(claim, _CLOSER)
        return verdict if closer.status is Status.UNKNOWN else closer
    except (TypeError, ValueError) as error:
        return Verdict(Status.UNKNOWN, str(error).split(". ")[0])


class Trial:
    """The readings of one step, and what the checker says of each."""

    def __init__(self, scope: Scope, left: Node, sign: str, right: Node) -> None:
        self.scope, self.sides, self.sign = scope, (left, right), sign
        self.readings: list[Reading] = []
        self.errors: list[Unsupported] = []
        self.verdicts: dict[tuple, Verdict] = {}
        self._pending = readings(scope, left, sign, right)

    def each(self) -> Iterator[Reading]:
        """The readings, worked out only as far as they are asked for."""
        yield from list(self.readings)
        for found in self._pending:
            if isinstance(found, Unsupported):
                self.errors.append(found)
            elif all(_claim(found) != _claim(known) for known in self.readings):
                self.readings.append(found)
                if self._is_hopeless(found):
                    self._pending = iter(())
                    yield found
                    return
                yield found

    def _is_hopeless(self, reading: Reading) -> bool:
        """Whether further readings cannot help, as when each side has a letter of its own."""
        letters = [
            {plain(base)[0].lower() for base in self.scope.reachable(bases_in(side))}
            for side in self.sides
        ]
        alone = [
            {plain(base)[0].lower() for base, _ in atoms} - others - set("∂∇σπ")
            for atoms, others in ((reading.only_left, letters[1]), (reading.only_right, letters[0]))
        ]
        doubtful = sum(bool(known.trace.doubts) for known in self.readings) >= _MAX_DOUBTFUL
        return (doubtful and all(known.trace.doubts for known in self.readings)) or (
            all(alone) and not reading.equations and not is_comparable(reading)
        )

    def verdict(self, reading: Reading, extra: Sequence[Boolean] = ()) -> Verdict:
        key = (*_claim(reading), *extra)
        if key not in self.verdicts:
            open_ones = [v for v in self.verdicts.values() if v.status is Status.UNKNOWN]
            if len(open_ones) >= (1 if reading.trace.doubts else _MAX_UNDECIDED):
                return open_ones[0]
            self.verdicts[key] = ask(reading.lhs, self.sign, reading.rhs, [*reading.given, *extra])
        return self.verdicts[key]

    def in_context(self, reading: Reading, extra: Sequence[Boolean] = ()) -> Verdict:
        """The verdict, given every equation that the note has stated about the variables."""
        return self.verdict(reading, [*reading.equations.values(), *extra])

    def has_failed(self, reading: Reading) -> bool:
        """Whether the reading has already been refuted in context."""
        known = self.verdicts.get((*_claim(reading), *reading.equations.values()))
        return known is not None and known.status is Status.REFUTED

    def afresh(self, other: Reading) -> Verdict:
        """The verdict in context on a changed step, which does not count against this one."""
        return ask(other.lhs, self.sign, other.rhs, [*other.given, *other.equations.values()])

    def misfit(self, link: Link) -> Outcome | None:
        """A refutation, if declared shapes leave the step no meaning."""
        if not link.display:
            return None  # a law that is quoted in a sentence borrows whatever letters are at hand
        starred = any(node[:2] == ("sign", "*") for side in self.sides for node in side.walk())
        if next(self.each(), None) is None and isinstance(self.errors[0], Misfit) and not starred:
            return Outcome(Verdict(Status.REFUTED, f"the shapes do not fit: {self.errors[0]}"))
        return None

    def confirmation(self) -> Outcome | None:
        """The first reading under which the step holds, with as few suppositions as may be."""
        if outcome := self.as_written:
            return outcome
        first = next(self.each(), None)
        if first and first.trace.unfolded and first.trace.doubts and first.size > _LARGE:
            return None  # it could not be refuted, and is too costly to confirm
        for reading in self.each():
            if is_comparable(reading) and holds(verdict := self.verdict(reading)):
                return _confirmed(verdict, reading)
        # These cost most, and a reading in doubt gains least by them: it cannot be refuted anyway.
        likely = [r for at, r in enumerate(self.readings) if not (at and r.trace.doubts)]
        for reading in likely:
            if (
                reading.equations
                and _is_bridged(reading)
                and holds(verdict := self.in_context(reading))
            ):
                return _confirmed(verdict, reading, tuple(reading.equations))
        for reading in filter(is_comparable, likely):
            if self.verdict(reading).status is Status.REFUTED:
                for leniency in lenient(self.scope, reading, self.sign):
                    if leniency.usual and holds(
                        verdict := self.in_context(reading, leniency.facts)
                    ):
                        conditions = (*verdict.conditions, *leniency.facts)
                        return _confirmed(replace(verdict, conditions=conditions), reading)
        return None

    @cached_property
    def as_written(self) -> Outcome | None:
        """The outcome, if the step holds whatever its names stand for. That is quick to find."""
        left, right = (bases_in(side) for side in self.sides)
        if not any(map(self.scope.definitions_of, left | right)) or (left - right and right - left):
            return None
        first = next(readings(self.scope, self.sides[0], self.sign, self.sides[1], unfold=False))
        if isinstance(first, Unsupported) or not is_comparable(first):
            return None
        if sp.Tuple(first.lhs, first.rhs).has(*DERIVATIVES, sp.Integral, sp.Limit, Optimum, Moment):
            return None  # what a name hides may be the very variable that these act on
        verdict = ask(first.lhs, self.sign, first.rhs, first.given)
        return _confirmed(verdict, first) if holds(verdict) else None

    def refutation(self, claimed: Reading) -> Outcome:
        """Refuted, if the step fails however it is read; else unknown, with the cause."""
        if claimed.trace.doubts:
            failed = "it fails as read, but " * self.has_failed(claimed)
            return undecided(failed + claimed.trace.doubts[0], claimed)
        for error in self.errors:
            if isinstance(error, TooBig):
                return undecided(str(error), claimed)
        given = [*claimed.given, *claimed.equations.values()]
        if self.in_context(claimed).status is Status.UNKNOWN:
            if claimed.size > _LARGE:
                return Outcome(self.in_context(claimed), claimed)
            verdict = ask(claimed.lhs, self.sign, claimed.rhs, given, thorough=True)
            self.verdicts = {(*_claim(claimed), *claimed.equations.values()): verdict}
            if holds(verdict):
                return _confirmed(verdict, claimed, tuple(claimed.equations))
        for reading in [
            claimed,
            *(r for r in self.readings if r is not claimed and is_comparable(r)),
        ]:
            verdict = self.in_context(reading)
            if verdict.status is not Status.REFUTED:
                other = "" if reading is claimed else f"read as {reading.text}, "
                return undecided(other + verdict.reason, claimed)
            for leniency in lenient(self.scope, reading, self.sign):
                verdict = self.in_context(reading, leniency.facts)
                if verdict.status is not Status.REFUTED and "contradictory" not in verdict.reason:
                    may = "holds" if holds(verdict) else "may hold"
                    return undecided(f"it fails in general, but {may} if {leniency.text}", claimed)
        verdict = ask(claimed.lhs, self.sign, claimed.rhs, given, thorough=True)
        integrals = claimed.lhs.has(sp.Integral) and claimed.rhs.has(sp.Integral)
        if integrals and verdict.counterexample is None:
            return undecided(verdict.reason, claimed)  # the note may be showing that it diverges
        return Outcome(verdict, claimed, tuple(claimed.equations))


def _claim(reading: Reading) -> tuple:
    return reading.lhs, reading.rhs, tuple(reading.given)


def _is_bridged(reading: Reading) -> bool:
    """Whether the note's equations mention every unknown that only one side has."""
    stated = {base for fact in reading.equations for base in fact.unprimed}
    alone = [
        {base.split("(")[0] for base, _ in side} for side in (reading.only_left, reading.only_right)
    ]
    return (bool(reading.trace.unfolded) and not reading.trace.doubts) or any(
        side <= stated for side in alone
    )


def is_comparable(reading: Reading) -> bool:
    """Whether the sides could be equal: if each has an unknown of its own, they are not."""
    if isinstance(reading.lhs, Optimum) or isinstance(reading.rhs, Optimum):
        return not reading.trace.opaque
    if reading.only_left and reading.only_right:
        return any(fact.has(Moment) for fact in reading.given) and not reading.trace.doubts
    # An unknown can cancel, but hardly one that stands for something unread.
    return not (reading.one_sided and reading.trace.opaque)


def _confirmed(verdict: Verdict, reading: Reading, premises: tuple[Fact, ...] = ()) -> Outcome:
    """The outcome, with the conditions that were lost when SymPy cancelled x/x and the like."""
    step = sp.Tuple(reading.lhs, reading.rhs)
    kept = {node.args[0] for node in step.atoms(sp.log, sp.Pow) if not _is_total(node)}
    bound = {*reading.trace.ranges, *reading.trace.locals}
    lost = [
        need
        for need, term in reading.trace.needs.items()
        if term not in kept and not term.is_number and not free_variables(term) & bound
        if not (step.has(sp.Pow) and term.is_Mul)
        if not ask(
            need.lhs,
            {"!=": "≠", ">=": "≥", ">": ">"}[need.rel_op],
            need.rhs,
            [*reading.given, *verdict.conditions],
        )
    ]
    conditions = tuple(dict.fromkeys((*verdict.conditions, *lost)))
    return Outcome(replace(verdict, conditions=conditions), reading, premises)


def _is_total(node: sp.Basic) -> bool:
    return isinstance(node, sp.Pow) and node.exp.is_Integer and node.exp > 0
