"""The walk over a tree: the values of its variables, and the work that is left."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeAlias

import sympy as sp
from flint import fmpq
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.evaluator.exact import keeping_closed_forms
from derive.evaluator.matrices import Matrix, as_matrix
from derive.evaluator.scalars import (
    Exhausted,
    Scalar,
    Undecided,
    Undefined,
    Unsupported,
    is_whole,
    whole,
)
from derive.terms.binding import free_variables

Value: TypeAlias = Any  # Scalar or Matrix; a variable may also hold an Array or a callable
Rule = Callable[[Any, "Scope"], Any]
# A unit of work is one node on plain numbers: about a microsecond.
WORK = 3_000_000
CLOSED_FORM_WEIGHT = 100

_RULES: dict[type, Rule] = {}


def rule(*kinds: type) -> Callable[[Rule], Rule]:
    """Register the decorated function as the meaning of nodes of these classes."""

    def register(meaning: Rule) -> Rule:
        _RULES.update(dict.fromkeys(kinds, meaning))
        return meaning

    return register


@dataclass
class Run:
    """What all the scopes of one evaluation share.

    Attributes:
        work: The work that is left.
        estimates: Whether a limit, integral or series may be estimated without a proved bound.
        accuracy: The bits to which one of those should be found.
        approximate: Whether one was met, so that more precision would not narrow the result.
        estimated: Whether one was estimated. Such a value is evidence, and never a refutation.
        followed: The entries that were worked out from a recurrence, under their array and indices.
    """

    work: float = WORK
    estimates: bool = False
    accuracy: int = 40
    approximate: bool = False
    estimated: bool = False
    followed: dict[tuple[sp.IndexedBase, tuple[int, ...]], Scalar] = field(default_factory=dict)


class Scope:
    """Values for variables.

    Attributes:
        weight: The work of one operation on the costliest of the values.
        held: Variables that may not move, since a derivative is taken in a call that uses them.
        memory: The values of costly nodes, which inner scopes share.
    """

    def __init__(self, values: Mapping[Any, Value], run: Run, weight: float | None = None) -> None:
        self.values, self.run = dict(values), run
        self.weight = weight or (CLOSED_FORM_WEIGHT if keeping_closed_forms() else 1)
        self.held: frozenset[sp.Basic] = frozenset()
        self.memory: dict[tuple[int, ...], tuple[Value, object]] = {}

    def binding(self, values: Mapping[Any, Value], cost: float = 1) -> Scope:
        """An inner scope with these values, on which an operation takes ``cost`` times the work."""
        if self.held and not self.held.isdisjoint(values):
            raise Unsupported("a derivative in a function's value meets one in its argument")
        if any(isinstance(variable, sp.Indexed | MatrixElement) for variable in values):
            raise Unsupported("an entry is used as a bound variable")
        inner = Scope(self.values, self.run, self.weight * cost)
        inner.values.update(values)
        inner.held, inner.memory = self.held, self.memory
        return inner

    def spend(self, operations: float) -> None:
        self.run.work -= min(operations, 1e30) * self.weight
        if self.run.work < 0:
            raise Exhausted("evaluating it takes more than the work budget")

    def value(self, node: sp.Basic) -> Value:
        """The value of a term; for a statement, ``True``, ``False``, or ``None`` if too close."""
        self.run.work -= self.weight
        if self.run.work < 0:
            self.spend(0)
        return (_RULES.get(type(node)) or _inherited(type(node)))(node, self)

    def scalar(self, node: sp.Basic) -> Scalar:
        """The value of a scalar term. A 1×1 matrix is its entry."""
        value = self.value(node)
        if type(value) is not Matrix:
            return value
        if value.shape != (1, 1):
            raise Unsupported("a function of a scalar is applied to a matrix")
        return value.rows[0][0]

    def matrix(self, node: sp.Basic) -> Matrix:
        return as_matrix(self.value(node))

    def integer(self, node: sp.Basic | int) -> int:
        """The value of an index, a size or a limit of a sum."""
        if isinstance(node, int):
            return node
        value = self.scalar(node)
        count = whole(value)
        if count is not None:
            return count
        if isinstance(value, fmpq) and not is_whole(value):
            raise Undefined("an index or a size is not a whole number")
        raise Undecided("an index or a size is not known to be a whole number")


def _inherited(kind: type) -> Rule:
    # An unknown subclass of a known operation may mean anything, but a variable is a variable.
    for parent in (sp.Rational, sp.Symbol, sp.core.function.AppliedUndef, sp.MatrixBase):
        if issubclass(kind, parent):
            return _RULES.setdefault(kind, _RULES[parent])
    raise Unsupported(f"the evaluator has no rule for {kind.__name__}")


def remembered(meaning: Rule) -> Rule:
    """Evaluate a costly node once while its own variables keep their values."""

    @wraps(meaning)
    def recall(node: sp.Basic, scope: Scope) -> Value:
        if scope.held:
            return meaning(node, scope)
        inputs = [node, *map(scope.values.get, free_variables(node))]
        key = tuple(map(id, inputs))
        if key not in scope.memory:
            # Holding the inputs keeps their identities from being used again.
            scope.memory[key] = meaning(node, scope), inputs
        return scope.memory[key][0]

    return recall
