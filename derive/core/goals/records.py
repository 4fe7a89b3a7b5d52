"""Evidence as plain data, and back.

Pivots and standard forms go by the numbers of atoms. So a table of the workspace's atoms goes with
the records, and a replay begins by making them again in the same order.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from derive.core.algebra.factors import MatrixVariable
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.leaves import Traits, Variable, is_bound
from derive.core.algebra.matrices import Matrix
from derive.core.algebra.workspace import WORKSPACE
from derive.core.budget import GaveUp, OutOfWork, Refused
from derive.core.goals.evidence import PACKAGE, Shown, apply
from derive.core.goals.goal import Goal, require
from derive.core.goals.grammar import checked_form, require_well_formed


class Exporter:
    """Writes down evidence that was made in the current workspace."""

    def __init__(self) -> None:
        self._space = WORKSPACE.get()

    def record(self, shown: Shown) -> tuple[Any, ...]:
        premises = tuple(map(self.record, shown.premises))
        name = shown.rule.__module__.removeprefix(PACKAGE), shown.rule.__name__
        return name, self.plain(shown.choices), premises

    def table(self) -> tuple[Any, ...]:
        """Every atom so far, and the order in which they were given their shapes."""
        atoms = self._space.atoms.values()
        rows = tuple((type(a).__name__, self.plain(a.data), self.plain(a.args)) for a in atoms)
        firsts = {atom.shape: int(atom) for atom in atoms if "shape" in vars(atom)}
        return rows, tuple(number for _, number in sorted(firsts.items()))

    def plain(self, value: Any) -> Any:
        """An atom, a form, a matrix or a tuple of them, as data."""
        match value:
            case Atom():
                return "atom", int(value)
            case Form():
                terms = value.terms.items()
                return "form", *((tuple((int(a), e) for a, e in m), c) for m, c in terms)
            case Matrix():
                parts = value.rows, value.columns, tuple(value.terms.items())
                return "matrix", *map(self.plain, parts)
            case tuple():
                return "traits" if isinstance(value, Traits) else "tuple", *map(self.plain, value)
        return value


@contextmanager
def _refusing() -> Iterator[None]:
    """Data of the wrong shape can fail in any way."""
    try:
        yield
    except (Refused, OutOfWork):
        raise
    except Exception as error:
        reason = error if isinstance(error, GaveUp) else "the record is ill-formed"
        raise Refused(str(reason)) from error


def _kinds(kind: type[Atom]) -> dict[str, type[Atom]]:
    found = {kind.__name__: kind}
    for narrower in kind.__subclasses__():
        found |= _kinds(narrower)
    return found


class Importer:
    """Checks records again. It must be made in a workspace that has no atoms yet."""

    def __init__(self, table: Any) -> None:
        self._atoms: dict[int, Atom] = {}
        kinds = _kinds(Atom)
        with _refusing():
            rows, shaped = table
            for number, (kind, data, args) in enumerate(rows, 1):
                atom = kinds[kind].of(self._value(data), *self._value(args))
                require(atom == number, "the table's atoms are out of order")
                # A new variable takes the count of atoms as its serial, which must not be taken.
                serial: Any = atom.data[-1] if isinstance(atom, Variable | MatrixVariable) else None
                require(serial is None or is_bound(atom) or serial < number, "a serial is too high")
                self._atoms[number] = atom
            for number in shaped:
                _ = self._atoms[number].shape

    def rerun(self, goal: Goal, record: Any) -> Shown:
        """The evidence that the record gives for this goal. Raises ``Refused``."""
        with _refusing():
            (module, name), choices, premises = record
            rule = getattr(import_module(PACKAGE + module), name)
            provers = [partial(self.rerun, record=premise) for premise in premises]
            shown = apply(rule, goal, *self.value(choices, goal), then=provers)
        if shown is None or len(shown.premises) != len(premises):
            raise Refused("the record does not have one proof for each subgoal")
        return shown

    def value(self, data: Any, goal: Goal) -> Any:
        """What ``Exporter.plain`` wrote, for use on this goal."""
        with _refusing():
            value = self._value(data)
            require_well_formed(value, goal)
        return value

    def _value(self, data: Any) -> Any:
        match data:
            case ("atom", number):
                return self._atoms[number]
            case ("form", *terms):
                named = {tuple((self._atoms[a], e) for a, e in m): c for m, c in terms}
                return checked_form(Form(named))
            case ("matrix", *parts):
                return Matrix(*map(self._value, parts))
            case ("traits", *parts):
                return Traits(*map(self._value, parts))
            case ("tuple", *parts):
                return tuple(map(self._value, parts))
        require(not isinstance(data, Atom | Form | Matrix), "a record holds only plain data")
        return data
