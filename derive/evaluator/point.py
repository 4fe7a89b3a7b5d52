"""Evaluation at a point that is given in ordinary terms, to a requested accuracy."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from math import isfinite
from numbers import Rational, Real
from typing import Any

import sympy as sp
from flint import arb, fmpq

from derive.evaluator.arrays import Array
from derive.evaluator.exact import Exact, closed_forms, plain
from derive.evaluator.matrices import Matrix, as_matrix
from derive.evaluator.scalars import OutOfReach, TooClose, Undecided
from derive.evaluator.scope import WORK, Run, Scope, Value
from derive.precision import working_precision
from derive.terms.claim import term

# Multiples of the requested accuracy, as working precisions to try in turn.
PRECISIONS = (4, 16, 64)


def evaluate(
    expr: sp.Basic,
    point: Mapping[Any, Any] | None = None,
    *,
    bits: int = 64,
    estimates: bool = False,
    work: int = WORK,
) -> Value:
    """The value of ``expr`` at ``point``, exactly or as a ball that certainly contains it.

    Args:
        expr: A scalar, a matrix or a hypothesis.
        point: Maps a symbol or an entry ``x[1]`` to a number, a matrix symbol to a matrix or a
            list of rows, an indexed base to a mapping from tuples of indices, and an indexed base
            or an undefined function to a ``Lambda``. A float stands for its exact binary value.
        bits: The relative accuracy to aim at. The ball is wider if that is out of reach.
        estimates: Whether a limit, integral or series may be estimated. Its ball is then a guess.
        work: The budget, in operations.

    Returns:
        An ``fmpq``, an ``arb``, a ``Matrix`` of these, or for a hypothesis a ``bool``.

    Raises:
        Undefined: ``expr`` certainly has no real value there.
        Undecided: The evaluator cannot tell; the message says why.
        OutOfReach: It lacks a rule, or the work that it would take.
    """
    expr = term(expr)
    run = Run(work, estimates, accuracy=bits)
    best: Value = None
    for multiple in PRECISIONS:
        try:
            with working_precision(max(bits, 64) * multiple):
                value = settled(lambda: _definite(expr, values_of(point or {}), run))
        except TooClose:
            if multiple == PRECISIONS[-1] and best is None:
                raise
            continue
        except (Undecided, OutOfReach):
            if best is None:
                raise
            break
        best = value
        if isinstance(best, bool) or run.approximate or accuracy(best) >= bits:
            break
    return best


def _definite(expr: sp.Basic, values: Mapping[Any, Value], run: Run) -> Value:
    value = Scope(values, run).value(expr)
    if value is None:
        raise TooClose("the two sides of a relation are too close to compare")
    if isinstance(value, bool):
        return value
    value = without_forms(value)
    if not all(isinstance(x, fmpq) or x.is_finite() for x in as_matrix(value).entries):
        raise TooClose("the value is too large to hold")
    return value


def settled(compute: Callable[[], Value]) -> Value:
    """The result of ``compute``, with closed forms if balls alone cannot decide a step."""
    with suppress(TooClose):
        return compute()
    with closed_forms():
        return compute()


def accuracy(value: Value) -> float:
    """How many bits of the least accurate entry are certain."""
    balls = [x for x in as_matrix(value).entries if isinstance(x, arb)]
    return min((ball.rel_accuracy_bits() for ball in balls), default=float("inf"))


def without_forms(value: Value) -> Value:
    """A scalar or a matrix, with balls in place of closed forms."""
    return value.map(plain) if isinstance(value, Matrix) else plain(value)


def values_of(point: Mapping[Any, Any]) -> dict[Any, Value]:
    """A point in the evaluator's own terms."""
    values: dict[Any, Value] = {}
    for variable, value in point.items():
        if isinstance(variable, sp.Indexed):
            position = tuple(map(int, variable.indices))
            values.setdefault(variable.base, Array({})).entries[position] = _value_of(value)
        else:
            values[variable] = _value_of(value)
    return values


def _value_of(value: Any) -> Value:
    if isinstance(value, fmpq | arb | Exact | Matrix | Array):
        return value
    if isinstance(value, Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, sp.Basic):
        with closed_forms():
            return Scope({}, Run()).value(term(value))
    if isinstance(value, Real):
        if not isfinite(value):
            raise ValueError(f"a point's values must be finite: got {value}")
        return fmpq(*float(value).as_integer_ratio())
    if isinstance(value, Mapping):
        return Array({position: _value_of(entry) for position, entry in value.items()})
    rows = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(rows, list | tuple):
        raise TypeError(f"a point cannot hold a {type(value).__name__}")
    return Matrix([list(map(_value_of, row)) for row in rows])
