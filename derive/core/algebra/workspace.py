"""What the normal form keeps for the length of one claim."""

from __future__ import annotations

from collections.abc import Hashable
from contextvars import ContextVar
from typing import Any

from derive.core.budget import Budget


class Workspace:
    """The atoms of one claim. They are numbered as they appear, so that runs repeat exactly."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.atoms: dict[Any, Any] = {}
        self.shapes: dict[Hashable, int] = {}
        self.factors: dict[Any, Any] = {}
        # What is known once some facts are read, by what was known before and the last fact.
        self.readings: dict[Any, Any] = {}


WORKSPACE: ContextVar[Workspace] = ContextVar("workspace")


def spend(work: int) -> None:
    WORKSPACE.get().budget.spend(work)
