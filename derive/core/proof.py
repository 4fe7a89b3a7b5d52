"""A finished proof, its record, and ``replay``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from derive.core.algebra.workspace import WORKSPACE, Workspace
from derive.core.budget import WORK, Budget, Refused
from derive.core.claims import Statement, concluded
from derive.core.goals import Exporter, Goal, Importer, Shown
from derive.core.questions import Asker
from derive.core.terms import Term
from derive.core.theorem import RULES, Theorem, check

_REPLAY_WORK = 100 * WORK


class Earlier(NamedTuple):
    """In a record, the theorem that an earlier step made."""

    step: int


class Answers(NamedTuple):
    """In a record, the evidence that a tactic gave for a step's goals."""

    workspace: int
    records: tuple[Any, ...]
    searches: bool


class Record(NamedTuple):
    """A proof as plain data. Each step is a rule's name and its arguments."""

    given: tuple[Term, ...]
    steps: tuple[tuple[str, tuple[Any, ...]], ...]
    conclusions: tuple[Earlier, ...]
    atoms: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Proof:
    """The theorems that establish a claim. It pickles as its record, which is no stored format.

    The first theorem is the claim, and the others show that conditions are those of definedness.
    """

    given: tuple[Term, ...]
    theorems: tuple[Theorem, ...]

    @cached_property
    def statement(self) -> Statement:
        return concluded(self.given, *self.theorems)

    @cached_property
    def steps(self) -> list[Theorem]:
        """Every theorem that it rests on, each after its premises."""
        done: dict[Theorem, None] = {}
        waiting = list(self.theorems[::-1])
        while waiting:
            premises = [t for t in within(waiting[-1].arguments, Theorem) if t not in done]
            if premises:
                waiting += premises[::-1]
            else:
                done[waiting.pop()] = None
        return list(done)

    @cached_property
    def record(self) -> Record:
        places = {theorem: Earlier(place) for place, theorem in enumerate(self.steps)}
        exporters: dict[Workspace, Exporter] = {}

        def plain(value: Any) -> Any:
            if isinstance(value, Asker):
                with working_in(value.workspace):
                    exporter = exporters.setdefault(value.workspace, Exporter())
                    records = tuple(map(exporter.record, value.evidence))
                return Answers(list(exporters).index(value.workspace), records, value.searches)
            if type(value) is tuple:
                return tuple(map(plain, value))
            return places[value] if isinstance(value, Theorem) else value

        steps = tuple((theorem.rule, plain(theorem.arguments)) for theorem in self.steps)
        atoms = tuple(exporter.table() for exporter in exporters.values())
        return Record(self.given, steps, plain(self.theorems), atoms)

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, tuple(self.record)

    def __repr__(self) -> str:
        return f"<proof of {len(self.steps)} steps>"


def within(arguments: tuple[Any, ...], kind: type) -> Iterator[Any]:
    """A rule's arguments of one kind."""
    for argument in arguments:
        if type(argument) is tuple:
            yield from within(argument, kind)
        elif isinstance(argument, kind):
            yield argument


@contextmanager
def working_in(workspace: Workspace) -> Iterator[None]:
    token = WORKSPACE.set(workspace)
    try:
        yield
    finally:
        WORKSPACE.reset(token)


def replay(proof: Proof | Record) -> Statement:
    """Check a proof again from its record, with the core alone, and return what it proves.

    Args:
        proof: The ``proof`` of a verdict or a derivation, as it is or unpickled.

    Returns:
        The statement, with its hypotheses and conditions.

    Raises:
        ValueError: If a step does not follow.
        TypeError: If it is no proof. A verdict that is not proved has ``None`` for one.
    """
    if not isinstance(proof, Proof | Record):
        raise TypeError(f"replay takes the .proof of a proved verdict, not {type(proof).__name__}")
    try:
        return rechecked(proof).statement
    except Exception as error:  # An altered record can fail in any way.
        raise ValueError(f"the proof does not hold: {error}") from error


def rechecked(proof: Proof | Record) -> Proof:
    """The proof that the rules make from a record."""
    record = proof.record if isinstance(proof, Proof) else proof
    budget = Budget(_REPLAY_WORK)
    made: list[Theorem] = []
    importers = []
    for table in record.atoms:
        with working_in(workspace := Workspace(budget)):
            importers.append((workspace, Importer(table)))

    def value(data: Any) -> Any:
        if isinstance(data, Answers):
            importer = importers[data.workspace][1]
            return Asker(lambda goal: _answer(goal, data.records, importer), data.searches)
        if type(data) is tuple:
            return tuple(map(value, data))
        return made[data.step] if isinstance(data, Earlier) else data

    for name, arguments in record.steps:
        check(name.startswith("derive.core."), f"{name} is no rule of the core")
        import_module(name.partition(":")[0])
        places = (importers[answers.workspace][0] for answers in within(arguments, Answers))
        with working_in(next(places, None) or Workspace(budget)):
            made.append(RULES[name](*value(arguments)))
    return Proof(record.given, value(record.conclusions))


def _answer(goal: Goal, records: Sequence[Any], importer: Importer) -> Shown | None:
    for record in records:
        with suppress(Refused):
            return importer.rerun(goal, record)
    return None
