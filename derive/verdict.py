"""The answer to a claim."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.proof import Proof
from derive.render.display import Displayed
from derive.terms.claim import Claim


class Status(StrEnum):
    """The four verdicts. Only ``proved`` is truthy."""

    PROVED = "proved"
    TESTED = "tested"
    UNKNOWN = "unknown"
    REFUTED = "refuted"

    def __bool__(self) -> bool:
        return self is Status.PROVED


def weakest(statuses: Iterable[Status]) -> Status:
    """The status of a chain with these steps."""
    return max(statuses, key=list(Status).index, default=Status.UNKNOWN)


@dataclass(frozen=True, eq=False, repr=False)
class Counterexample(Displayed, Mapping[sp.Basic, sp.Basic]):
    """A point at which a claim fails, and the values of its sides there.

    It maps a symbol or an entry ``x[1]`` to an exact number, a matrix symbol to a matrix, and an
    undefined function to a ``Lambda``. A value with no closed form, such as the root of a
    hypothesis, is shown as a ``Float``, and the key ``x[…]`` gives all the entries that are not
    listed. A side is exact where it can be, and else a ``Float`` with enough digits to tell it from
    the other; it is ``None`` if it has no value.
    """

    point: Mapping[sp.Basic, sp.Basic]
    lhs: sp.Basic | None = None
    rhs: sp.Basic | None = None

    def __getitem__(self, variable: sp.Basic) -> sp.Basic:
        return self.point[variable]

    def __iter__(self) -> Iterator[sp.Basic]:
        return iter(self.point)

    def __len__(self) -> int:
        return len(self.point)


@dataclass(frozen=True, repr=False)
class Verdict(Displayed):
    """What the checker found. Only a proved verdict is truthy.

    Attributes:
        status: ``proved``, ``refuted``, ``tested`` or ``unknown``.
        reason: The rule that was checked, the number of points tried, or what stood in the way.
        claim: The claim, as it was understood.
        conditions: What the claim needs beyond what was given.
        counterexample: The witness of a refutation.
        hint: How the claim is wrong, where that is certain.
        theorems: The classical theorems that the proof took as given.
        oracles: The outside programs whose word the proof took: z3, or none.
        proof: If it is proved, what ``derive.replay`` checks again.
    """

    status: Status
    reason: str
    claim: Claim | None = None
    conditions: tuple[Boolean, ...] = ()
    counterexample: Counterexample | None = None
    hint: str | None = None
    theorems: tuple[str, ...] = ()
    oracles: tuple[str, ...] = ()
    proof: Proof | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        return bool(self.status)
