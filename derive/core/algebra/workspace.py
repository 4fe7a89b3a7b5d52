"""What the normal form keeps for the length of one claim."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.core.budget import Budget

if TYPE_CHECKING:
    from derive.core.algebra.forms import Form
    from derive.core.algebra.scope import Scope


class Workspace:
    """The atoms of one claim. They are numbered as they appear, so that runs repeat exactly."""

    def __init__(self, budget: Budget, integers: frozenset[sp.Symbol]) -> None:
        self.budget = budget
        self.integers = integers
        self.atoms: dict[Any, Any] = {}
        self.shapes: dict[Hashable, int] = {}
        self.factors: dict[Form, Any] = {}
        self.variables: dict[sp.Basic, Any] = {}
        self.obstacle = ""
        # The rule for limits, which works on SymPy's expressions.
        self.limit: Callable[[sp.Limit, Scope], sp.Expr | None] = lambda limit, scope: None


WORKSPACE: ContextVar[Workspace] = ContextVar("workspace")


def spend(work: int) -> None:
    WORKSPACE.get().budget.spend(work)
