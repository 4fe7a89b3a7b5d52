"""What authors take for granted without saying so. A step is refuted only if it fails even then."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.notes.meaning.readings import Reading
from derive.notes.meaning.scope import Scope
from derive.notes.syntax.vocabulary import plain
from derive.terms.binding import fold, free_variables
from derive.terms.logic import ForAll
from derive.terms.probability import Random

_KINKS = (sp.Abs, sp.Max, sp.Min, sp.sign, sp.Piecewise)
_SIGNED = "xyzuvwθ"
_COUNTS = "nNmkKij"
_SYMMETRIC = "ΣΛΩHSK"
_WEIGHTS = "pqπγαy"
_CHANCES = "pPqQℙ"


class Leniency(NamedTuple):
    """Unstated facts. A step that needs ``usual`` ones holds, with them as its conditions."""

    text: str
    facts: list[Boolean]
    usual: bool = False


def lenient(scope: Scope, reading: Reading, sign: str) -> Iterator[Leniency]:
    """Each set of facts that the author may have had in mind."""
    step = sp.Tuple(reading.lhs, reading.rhs)
    stated = {
        v for fact in reading.given if fact not in reading.trace.given for v in free_variables(fact)
    }
    free = sorted(free_variables(step), key=str)
    entries = {entry.base: entry for entry in sorted(step.atoms(sp.Indexed), key=str)}
    numbers = [v for v in free if v not in stated and not isinstance(v, sp.MatrixSymbol)]
    numbers = [
        v for v in numbers if str(v) not in reading.trace.counts and not str(v).startswith("size")
    ]

    def each(variable: sp.Basic, fact: type, bound: int) -> Boolean:
        if variable not in entries:
            return fact(variable, bound)
        indices = [
            sp.Symbol(f"each{n}", integer=True) for n, _ in enumerate(entries[variable].indices)
        ]
        return ForAll(indices, fact(variable[tuple(indices)], bound))

    calls = sorted(step.atoms(AppliedUndef), key=str)
    chances = [p for p in calls if _letter(p) in _CHANCES and free_variables(p) <= set(free)]
    rooted = any(not power.exp.is_Integer for power in step.atoms(sp.Pow))
    # Under an equation, a step may fail only where a factor that its author cancels is 0.
    restricted = sign != "=" or rooted or bool(reading.equations)
    if restricted or step.has(*_KINKS, sp.Integral, sp.Limit, sp.oo, sp.log):
        signed = _SIGNED if step.has(*_KINKS) else ""
        positive = [each(v, sp.Gt, 0) for v in numbers if _letter(v) not in signed]
        whole = [sp.Q.integer(v) for v in numbers if v.is_Symbol and str(v) in tuple(_COUNTS)]
        if positive:
            yield Leniency("its variables are positive", positive + whole, usual=True)
        if positive and (sign != "=" or step.has(sp.oo, *_KINKS)):
            small = [
                each(v, sp.Lt, 1)
                for v in numbers
                if str(v) not in tuple(_COUNTS) and _letter(v) not in signed
            ]
            yield Leniency("its variables lie between 0 and 1", positive + small, usual=sign == "=")
            if sign != "=":
                large = [each(v, sp.Gt, 1) for v in numbers]
                yield Leniency("its variables are over 1", large)
        if chances:
            yield Leniency("its probabilities are positive", [sp.Gt(p, 0) for p in chances], True)
    if in_range := list(_in_range(step)):
        yield Leniency("its indices are in range", in_range, usual=True)
    yield from _symmetry(scope, reading, free, stated)
    for label in (v for v in numbers if _letter(v) == "y" and len(str(v)) == 1):
        for low in (0, -1):
            either = each(label, lambda y, n: sp.Or(sp.Eq(y, n), sp.Eq(y, 1)), low)  # type: ignore[arg-type]
            yield Leniency(f"{label} is {low} or 1", [either])
    for total in sorted(step.atoms(sp.Sum), key=str):
        index, low, high = total.limits[0]
        for entry in sorted(total.function.atoms(sp.Indexed, MatrixElement), key=str):
            if (
                entry.indices[-1] == index
                and _letter(entry.base) in _WEIGHTS
                and free_variables(entry) - {index} <= set(free)
            ):
                one = sp.Eq(fold(sp.Sum, entry, [(index, low, high)]), 1, evaluate=False)
                yield Leniency(f"the {entry.args[0]} add up to 1", [one], "labels" in scope.topics)
    for letter in _WEIGHTS:
        listed = [v for v in numbers if v.is_Symbol and str(v).startswith(f"{letter}_")]
        if len(listed) > 1 and letter != "y":
            yield Leniency(f"the {letter} add up to 1", [sp.Eq(sp.Add(*listed), 1)])
    if len(chances) > 1 and len({p.func for p in chances}) == 1:
        yield Leniency("its probabilities add up to 1", [sp.Eq(sp.Add(*chances), 1)])
    for text, facts in reading.trace.unsaid:
        if sum(len(fact.args) for fact in reading.given if isinstance(fact, Random)) > 1 or entries:
            yield Leniency(text, facts)


def _in_range(step: sp.Basic) -> Iterator[Boolean]:
    """That a sum from a free index has terms, and that x_i is one of the x_1, x_2 beside it."""
    free = free_variables(step)
    for total in sorted(step.atoms(sp.Sum, sp.Product), key=str):
        for _, low, high in total.limits:
            if free_variables(low) and free_variables(low - high) <= free:
                yield sp.Le(low, high, evaluate=False)
    members = sorted((entry for entry in step.atoms(sp.Indexed) if entry.rank == 1), key=str)
    for entry in members:
        listed = [m.indices[0] for m in members if m.base == entry.base and m.indices[0].is_Integer]
        if entry.indices[0] in free and len(listed) > 1:
            yield from (entry.indices[0] >= min(listed), entry.indices[0] <= max(listed))


def _symmetry(
    scope: Scope, reading: Reading, free: list[sp.Basic], stated: set[sp.Basic]
) -> Iterator[Leniency]:
    square = [v for v in free if isinstance(v, sp.MatrixSymbol) and v.rows == v.cols]
    usual = [v for v in square if _letter(v) in _SYMMETRIC and v not in stated]
    if usual:
        yield Leniency(f"{usual[0]} is symmetric", [sp.Q.symmetric(v) for v in usual], usual=True)
    unattached = not any("symmetric" in scope.traits.get(v.name, ()) for v in square)
    if square and "symmetric" in scope.topics and unattached:
        yield Leniency(
            "its matrices are symmetric", [sp.Q.symmetric(v) for v in square], usual=True
        )
    # A lone matrix that is never introduced nor transposed is, as a rule, that of a quadratic form.
    matrices = [v for v in free if isinstance(v, sp.MatrixSymbol) and 1 not in v.shape]
    for lone in set(square) & reading.trace.undeclared if len(matrices) == 1 else ():
        if not sp.Tuple(reading.lhs, reading.rhs).has(sp.Transpose(lone)):
            yield Leniency(f"{lone} is symmetric", [sp.Q.symmetric(lone)])


def _letter(variable: sp.Basic) -> str:
    return plain(str(variable))[0]
