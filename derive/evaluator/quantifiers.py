"""Statements about every value of a variable. They are true only when every value is covered."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import inf, prod
from typing import Any

import sympy as sp
from flint import fmpq
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.evaluator.algebra import index
from derive.evaluator.arrays import Array
from derive.evaluator.logic import NUMBER_FACTS, SIGNS, Truth, every
from derive.evaluator.ranges import End, Range, cover
from derive.evaluator.ratios import Unknowns
from derive.evaluator.scalars import (
    Infinite,
    OutOfReach,
    Scalar,
    Undecided,
    Undefined,
    Unsupported,
)
from derive.evaluator.scope import Scope, rule
from derive.terms.binding import DERIVATIVES, free_variables, mentions
from derive.terms.claim import integers, walk
from derive.terms.logic import ForAll

# An index past every listed entry, which stands for all such indices.
FAR = 10**9
MAX_BOXES = 60
RANGE_COST = 20


def declared(variable: sp.Basic) -> list[str]:
    """The facts that a symbol, an indexed base or a function's call is declared to meet."""
    if isinstance(variable, sp.MatrixSymbol):
        return []
    known = variable.func._kwargs if variable.is_Function else variable.assumptions0
    if known.get("real") is False or known.get("finite") is False:
        raise Unsupported(f"{variable} is declared not to be a real number")
    opposites = {"zero": "nonzero", "positive": "nonpositive", "negative": "nonnegative"}
    opposites |= {"integer": "noninteger", "nonpositive": "positive", "nonnegative": "negative"}
    if known.get("integer"):
        opposites |= {"prime": "nonprime", "composite": "noncomposite"}
    facts = {name if true else opposites.get(name, "") for name, true in known.items()}
    return sorted(facts & NUMBER_FACTS.keys() - {"real", "finite", "algebraic"})


def admits(facts: Sequence[str], value: Scalar) -> Truth:
    """Whether a value meets the ``declared`` facts."""
    return every(NUMBER_FACTS[name](value) for name in facts)


def region(variable: sp.Basic) -> Range:
    """A range that holds every value that ``variable`` is declared to have."""
    facts = declared(variable)
    low = (
        End(0.0, "positive" in facts) if {"positive", "nonnegative"} & {*facts} else End(-inf, True)
    )
    high = (
        End(0.0, "negative" in facts) if {"negative", "nonpositive"} & {*facts} else End(inf, True)
    )
    return Range(low, high)


def _attempt(statement: sp.Basic, scope: Scope) -> Truth:
    try:
        return scope.value(statement)
    except (Undecided, Undefined):
        return None


@rule(ForAll)
def _for_all(node: ForAll, scope: Scope) -> Truth:
    cases = instances(node, scope)
    if cases is None:
        return _for_all_reals(node, scope)
    verdicts = []
    for case in cases:
        inner = scope.binding(case)
        if FAR in case.values():
            # The guard may hold at some far indices and fail at others.
            verdicts.append(_attempt(node.fact, inner) or None)
        elif (guarded := inner.value(node.guard)) is not False:
            verdict = inner.value(node.fact)
            if verdict is False and guarded:
                return False
            verdicts.append(verdict or None)
    return every(verdicts)


def instances(node: ForAll, scope: Scope) -> Iterator[dict[sp.Basic, fmpq]] | None:
    """Finitely many values of the indices that stand for all of them, if there are such."""
    indices = integers([*walk(node.fact), *node.bound_symbols])
    if not indices.issuperset(node.bound_symbols):
        return None
    choices = []
    for variable in node.bound_symbols:
        low, high = _bounds(variable, node, scope)
        if low > -inf and high < inf:
            scope.spend(max(high - low, 0))
            candidates: Sequence[int] = range(int(low), int(high) + 1)
        else:
            listed = _listed(variable, node, scope)
            if listed is None:
                return None
            candidates = [FAR, *(k for k in sorted(listed) if low <= k <= high)]
        facts = declared(variable)
        choices.append([index(k) for k in candidates if k == FAR or admits(facts, fmpq(k))])
    scope.spend(prod(map(len, choices)))
    return (dict(zip(node.bound_symbols, case, strict=True)) for case in product(*choices))


def _bounds(variable: sp.Symbol, node: ForAll, scope: Scope) -> tuple[float, float]:
    """Bounds that the declaration, the guard and the shapes of matrices put on an index."""
    low, high = (float(end.at) for end in region(variable).ends)
    for part in sp.And.make_args(node.guard):
        if isinstance(part, Relational) and part.rel_op not in ("==", "!="):
            other = part.lts if part.gts == variable else part.gts
            if variable in part.args and free_variables(other).isdisjoint(node.bound_symbols):
                if other.is_infinite:
                    continue
                limit = scope.integer(sp.floor(other, evaluate=False))
                low, high = (
                    (max(low, limit), high) if other == part.lts else (low, min(high, limit))
                )
    for element in _always_read(node.fact, scope):
        if variable in element.args[1:]:
            size = element.parent.shape[element.args[1:].index(variable)]
            low, high = max(low, 0), min(high, scope.integer(size) - 1)
    return low, high


def _always_read(node: sp.Basic, scope: Scope) -> Iterator[MatrixElement]:
    """The entries of matrices without which ``node`` has no value."""
    if isinstance(node, MatrixElement):
        yield node
    elif isinstance(node, sp.Sum | sp.Product):
        with suppress(Unsupported):  # A limit that depends on an index has no value yet.
            if any(scope.integer(high) < scope.integer(low) for _, low, high in node.limits):
                return
        yield from _always_read(node.function, scope)
    elif isinstance(node, Relational | sp.And | sp.AppliedPredicate | sp.Expr):
        for arg in () if node.is_Piecewise else node.args:
            yield from _always_read(arg, scope)


def _listed(variable: sp.Symbol, node: ForAll, scope: Scope) -> set[int] | None:
    """The values of an index at which the fact reads a listed entry.

    There are none to give unless the index only ever selects entries, as ``i`` or ``i + c``.
    """
    found: set[int] = set()

    def visit(part: sp.Basic) -> bool:
        if variable not in free_variables(part):
            return True
        if not isinstance(part, sp.Indexed):
            # A derivative in x[i] depends on which entry that is, and not just on its value.
            plain = bool(part.args) and not isinstance(part, DERIVATIVES)
            return plain and all(map(visit, part.args))
        array = scope.value(part.base)
        if not isinstance(array, Array) or array.fill is not None:
            return False
        for axis, position in enumerate(part.indices):
            shift, rest = position.as_coeff_Add()
            if rest == variable and shift.is_Integer:
                found.update(key[axis] - int(shift) for key in array.entries if axis < len(key))
            elif not visit(position):
                return False
        return True

    return found if visit(node.fact) and all(abs(k) < FAR // 2 for k in found) else None


def _for_all_reals(node: ForAll, scope: Scope) -> Truth:
    if not all(isinstance(variable, sp.Symbol) for variable in node.bound_symbols):
        raise Unsupported("the evaluator cannot cover every value of a matrix or an array")
    if _holds_by_algebra(node, scope):
        return True

    def settle(values: Mapping[Any, Scalar]) -> Truth:
        inner = scope.binding(values, RANGE_COST)
        guarded = _attempt(node.guard, inner)
        if guarded is False:
            return True
        verdict = _attempt(node.fact, inner)
        if verdict is not False:
            return verdict
        numbers = all(isinstance(x, fmpq) and admits(declared(v), x) for v, x in values.items())
        return False if guarded and numbers and not integers(walk(node)) & {*values} else None

    return cover({variable: region(variable) for variable in node.bound_symbols}, settle, MAX_BOXES)


def _holds_by_algebra(node: ForAll, scope: Scope) -> bool:
    """Whether the fact holds when its variables are unknowns. ``False`` says nothing."""
    if mentions(node, (sp.Integral, sp.Limit)) or node.fact.has(sp.oo, -sp.oo):
        return False
    guards, fact = [*sp.And.make_args(node.guard)], node.fact
    if isinstance(fact, sp.Implies):
        guards, fact = [*guards, *sp.And.make_args(fact.args[0])], fact.args[1]
    unknowns = Unknowns(scope)
    with suppress(Undecided, Undefined):
        inner = scope.binding({v: unknowns.unknown((v,), region(v)) for v in node.bound_symbols})
        for guard in guards:
            if isinstance(guard, Relational) and not any(side.is_Matrix for side in guard.args):
                with suppress(Undecided, Undefined):
                    gap = inner.scalar(guard.lhs) - inner.scalar(guard.rhs)
                    unknowns.assume(gap, SIGNS[guard.rel_op])
        return inner.value(fact) is True
    return False


def nowhere_defined(term: sp.Basic, given: Sequence[sp.Basic], scope: Scope) -> bool:
    """Whether ``term`` certainly has no value, even an infinite one, wherever ``given`` holds."""
    variables = sorted(free_variables(term), key=sp.default_sort_key)

    def any_entry(base: sp.IndexedBase) -> Callable[..., Range]:
        return lambda *_: region(base)

    def settle(values: Mapping[Any, Scalar]) -> Truth:
        inner = scope.binding({**arrays, **values}, RANGE_COST if variables else 1)
        try:
            if not any(_attempt(fact, inner) is False for fact in usable):
                inner.value(term)
                return False
        except (Undecided, OutOfReach, Infinite):
            return None
        except Undefined:
            pass
        return True

    arrays = {base: any_entry(base) for base in variables if isinstance(base, sp.IndexedBase)}
    box = {symbol: region(symbol) for symbol in variables if isinstance(symbol, sp.Symbol)}
    usable = [f for f in given if isinstance(f, Relational) and free_variables(f) <= box.keys()]
    return cover(box, settle, MAX_BOXES) is True
