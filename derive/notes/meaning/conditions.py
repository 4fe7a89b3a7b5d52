"""Relations as conditions: in cases, in indicators, under sums, and as a note's assumptions."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.notes.limits import Unsupported
from derive.notes.meaning.arrays import is_array
from derive.notes.syntax.tree import Node, show
from derive.terms.matrices import Semidefinite

if TYPE_CHECKING:
    from derive.notes.meaning.values import Meaning

COMPARISONS = {"=": sp.Eq, "≠": sp.Ne, "<": sp.Lt, "≤": sp.Le, ">": sp.Gt, "≥": sp.Ge}
_OTHERWISE = ("otherwise", "else", "elsewhere", "o.w.", "other", "其他", "其它", "否则")


def condition(m: Meaning, node: Node) -> Boolean:
    """The truth value that ``node`` stands for."""
    node = node.bare
    if (
        node.kind == "logic"
        and len(signs := {sign.text for sign in node.args[1::2]}) == 1
        and signs <= {"∧", "∨"}
    ):
        parts = [condition(m, part) for part in node.args[::2]]
        return sp.And(*parts) if signs == {"∧"} else sp.Or(*parts)
    if node.kind != "relation":
        raise Unsupported(f"the condition “{show(node)}” is not a relation")
    links = zip(pairwise(node.args[::2]), node.args[1::2], strict=True)
    return sp.And(*(relation(m, left, sign.text, right) for (left, right), sign in links))


def relation(m: Meaning, left: Node, sign: str, right: Node) -> Boolean:
    """``left sign right`` as a fact."""
    value = m.value(left)
    if sign == "∈":
        return _member(m, value, right)
    other = m.value(right)
    if sign in "≻⪰" and other == 0:
        if not is_array(value):
            m.arrays.promote(value, 2)
        m.arrays.square(value, sign)
        return sp.Q.positive_definite(value) if sign == "≻" else Semidefinite(value)
    if sign not in COMPARISONS or (sign != "=" and (is_array(value) or is_array(other))):
        raise Unsupported(f"the relation {sign} is not checked here")
    value, other = m.arrays.alike(value, other, "an equation")
    if isinstance(other, sp.Transpose) and other.arg == value:
        return sp.Q.symmetric(value)
    if isinstance(value, sp.Transpose) and value.arg == other:
        return sp.Q.symmetric(other)
    return COMPARISONS[sign](value, other, evaluate=value.is_Number and other.is_Number)


def _member(m: Meaning, value: sp.Basic, collection: Node) -> Boolean:
    items = collection.args[0].items if collection.kind == "bracket" else []
    if is_array(value) or not items or collection.args[0].kind == "given":
        raise Unsupported(f"membership of {show(collection)} is not checked")
    dotted = any(item.kind == "dots" for item in items)
    members = [m.arrays.number(m.value(i), "a bound") for i in items if i.kind != "dots"]
    if dotted:
        top = [] if items[-1].kind == "dots" else [sp.Le(value, members[-1])]
        return sp.And(sp.Ge(value, members[0]), *top)
    if collection.text == "⦃⦄":
        return sp.Or(*(sp.Eq(value, member) for member in members))
    if len(members) != 2:
        raise Unsupported(f"membership of {show(collection)} is not checked")
    low = (sp.Ge if collection.text[0] == "[" else sp.Gt)(value, members[0], evaluate=False)
    high = (sp.Le if collection.text[1] == "]" else sp.Lt)(value, members[1], evaluate=False)
    return sp.And(*(end for end in (low, high) if not end.rhs.is_infinite))


def indicator(m: Meaning, node: Node) -> sp.Basic:
    """1 where a condition holds, and 0 elsewhere."""
    holds = condition(m, node)
    if (
        isinstance(holds, sp.Eq | sp.Ne)
        and any(side in m.trace.ranges for side in holds.args)
        and all(isinstance(side, sp.Symbol) for side in holds.args)
    ):
        delta = sp.KroneckerDelta(*holds.args)
        m.trace.slots[holds, 0] += holds.args
        return delta if isinstance(holds, sp.Eq) else 1 - delta
    return sp.Piecewise((1, holds), (0, True), evaluate=False)


def cases(m: Meaning, table: Node) -> sp.Basic:
    """A formula by cases."""
    values, tests = [], []
    for row in table.args:
        items = [item for cell in row.args for item in cell.items]
        if len(items) < 2:
            raise Unsupported("a row of the cases has no condition")
        values.append(m.value(items[0]))
        otherwise = items[1].text.lower().strip(" .") in _OTHERWISE or items[1].text in _OTHERWISE
        tests.append(True if otherwise else sp.And(*(condition(m, item) for item in items[1:])))
    return m.arrays.entrywise(
        lambda *entries: sp.Piecewise(*zip(entries, tests, strict=True), evaluate=False),
        *values,
        by_entry=True,
    )
