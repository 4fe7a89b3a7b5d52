"""Sums, products, integrals, limits and optima."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy as sp

from derive.notes.limits import Senseless, Unsupported
from derive.notes.meaning import conditions, derivatives, functions, symbols
from derive.notes.meaning.arrays import is_array
from derive.notes.meaning.factors import bound_by
from derive.notes.syntax.labels import INDEX_LETTERS, Label, label_of
from derive.notes.syntax.tree import Node, show
from derive.notes.syntax.vocabulary import is_bold
from derive.terms.binding import fold, free_variables
from derive.terms.optimum import ArgMax, ArgMin

if TYPE_CHECKING:
    from derive.notes.meaning.values import Meaning


@dataclass
class _Range:
    """A summation variable. An end that is ``None`` was not written."""

    variable: Label
    low: Node | None = None
    high: Node | None = None
    within: Node | None = None
    strict: tuple[bool, bool] = (False, False)


def application(m: Meaning, operator: Node, operand: Node) -> sp.Basic:
    """The value of an operator on its operand."""
    text, kinds = operator.core.text, [script.kind for script in operator.scripts]
    if max(kinds.count("sub"), kinds.count("sup")) > 1:
        raise Unsupported(f"the second script on {text} is not checked")
    if text in ("Σ", "Π"):
        ranges, filters = _ranges(m, operator)
        if not operator.scripts and ranges[0].variable.base not in operand.names():
            m.trace.doubts.append("the sum does not say what it runs over")
        return _total(m, sp.Sum if text == "Σ" else sp.Product, ranges, filters, operand)
    if text in ("∇", "∂"):
        return derivatives.nabla(m, operator, operand)
    if text == "lim":
        return _limit(m, operator.script("sub"), operand)
    return functions.standard(m, operator, operand)


def _variable(node: Node) -> Label:
    label = label_of(node)
    if label is None:
        raise Unsupported(f"{show(node)} is not a variable to range over")
    return label


def _ranges(m: Meaning, operator: Node) -> tuple[list[_Range], list[Node]]:
    """The variables under a sum, and the conditions on its terms."""
    below, top = operator.script("sub"), operator.script("sup")
    if below is None:
        return [_Range(_loose_index(m), high=top)], []
    ranges: list[_Range] = []
    filters: list[Node] = []
    waiting = 0
    for item in below.items:
        if item.kind != "relation":
            parts = item.args if item.kind == "term" else [item]
            ranges += [_Range(_variable(part), high=top) for part in parts]
            waiting += len(parts)
            continue
        sides, signs = item.args[::2], "".join(sign.text for sign in item.args[1::2])
        known = {*m.bound, *(found.variable for found in ranges)}
        if len(sides) == 3 and set(signs) <= set("<≤") and label_of(sides[1]) not in known:
            strict = (signs[0] == "<", signs[1] == "<")
            ranges.append(_Range(_variable(sides[1]), sides[0], sides[2], strict=strict))
        elif len(sides) == 4 and signs == "≤<≤":
            ranges.append(_Range(_variable(sides[1]), sides[0], sides[3]))
            ranges.append(_Range(_variable(sides[2]), sides[1], sides[3], strict=(True, False)))
        elif signs in ("=", "∈") and all(label_of(sides[0]) != r.variable for r in ranges):
            ranges.append(_Range(_variable(sides[0]), high=top))
            for found in ranges[-waiting - 1 :]:
                found.low, found.within = (sides[1], None) if signs == "=" else (None, sides[1])
        elif ranges:
            filters.append(item)
        elif len(sides) == 2 and signs in "≠<>≤≥":
            ranges += _compared(m, item, top, filters)
        else:
            raise Unsupported(f"the range {show(item)} is not checked")
        waiting = 0
    return ranges, filters


def _compared(m: Meaning, item: Node, top: Node | None, filters: list[Node]) -> list[_Range]:
    """The variables of Σ_{j≠i} and Σ_{i<j}: one of the two letters, or both."""
    first, sign, second = item.args
    free = [side for side in (first, second) if label_of(side) and label_of(side) not in m.bound]
    free = [side for side in free if side == first or side.text in tuple("ijkl")]
    if not free:
        raise Unsupported(f"the range {show(item)} is not checked")
    options = [(free[0],), tuple(free), (free[-1],)]
    chosen = m.choices.among(item, options if sign.text == "≠" else options[1:] + options[:1])
    if sign.text == "≠":
        filters.append(item)
        return [_Range(_variable(side), high=top) for side in chosen]
    inner, other = (first, second) if first in chosen else (second, first)
    below, strict = (sign.text in "<≤") == (inner == first), sign.text in "<>"
    outer = [_Range(_variable(other), high=top)] if other in chosen else []
    if below:
        return [*outer, _Range(_variable(inner), high=other, strict=(False, strict))]
    return [*outer, _Range(_variable(inner), other, top, strict=(strict, False))]


def _loose_index(m: Meaning) -> Label:
    """The index of a bare Σ: the one letter that is used as an index and is not yet bound."""
    letters = {
        text
        for label in m.structure.uncalled
        for index in label.positions
        for text in index.names() & INDEX_LETTERS
        if Label(text) not in m.bound
    }
    if len(letters) != 1:
        raise Unsupported("the sum does not say what it runs over")
    return Label(letters.pop())


def _total(
    m: Meaning, kind: type, ranges: list[_Range], filters: list[Node], body: Node
) -> sp.Basic:
    if not ranges:
        value = m.value(body)
        for condition in filters:
            value = _filtered(
                m, kind, value, conditions.condition(m, m.structure.resolve(condition))
            )
        return value
    first, *others = ranges
    label = first.variable
    if len(label.positions) == 1 and label.positions[0].text in INDEX_LETTERS and first.within:
        label = Label(label.positions[0].text)
    low, high = _ends(m, first)
    index = symbols.local(m, "ι" if is_bold(label.base) else label.text, integer=True)
    while m.trace.ranges.setdefault(index, (low, high)) != (low, high):
        index = symbols.local(m, f"{index}′", integer=True)
    with m.binding({Label("ι"): index} if is_bold(label.base) else {label: index}):
        if is_bold(label.base):
            m.bound[label] = symbols.variable(m, label._replace(samples=(Node("name", "ι"),)))
        m.totalled += (index,) if kind is sp.Sum else ()
        value = _total(m, kind, others, filters, body)
    if label.base == "ι":
        m.trace.given.append(sp.Ge(high, low))
    if kind is sp.Product and is_array(value):
        raise Unsupported("a product of many matrices is not checked")
    return m.arrays.entrywise(lambda v: fold(kind, v, [(index, low, high)]), value, by_entry=True)


def _ends(m: Meaning, found: _Range) -> tuple[sp.Basic, sp.Basic]:
    low = m.count(found.low) + int(found.strict[0]) if found.low else sp.S.One
    if found.high:
        return low, m.count(found.high) - int(found.strict[1])
    if found.within:
        listed = found.within.args[0].items if found.within.kind == "bracket" else []
        if any(item.kind == "dots" for item in listed[1:-1]):
            return m.count(listed[0]), m.count(listed[-1])
        if [item.text for item in listed] == ["0", "1"]:
            return sp.S.Zero, sp.S.One
        if found.within.core.kind != "name":
            raise Unsupported(f"a sum over {show(found.within)} is not checked")
        m.learn("set", found.within.core.text)
        if found.variable.base not in INDEX_LETTERS and not found.variable.positions:
            m.trace.doubts.append(f"the members of {show(found.within)} are not stated")
        m.trace.sets.add(found.within)
        if len(m.trace.sets) > 1:
            m.learn("several sets")
        if m.knows("several sets"):
            m.trace.doubts.append("it sums over several sets, which may overlap")
            if sum(other.core == found.within.core for other in m.trace.sets) > 1:
                raise Senseless("it sums over several sets of one name")
        return low, symbols.cardinality(m, found.within)
    letter = found.variable.base.rstrip("'")
    if letter not in INDEX_LETTERS:
        m.trace.doubts.append(f"the values of {letter} are not stated")
    m.trace.unstated.add(letter)
    shared = len(m.trace.unstated) > 1 and m.choices.whether("one range for all sums", False)
    stated = [high for i, (_, high) in m.trace.ranges.items() if str(i) == letter]
    size = m.arrays.size(("range", min(m.trace.unstated) if shared else letter))
    if stated:
        m.arrays.fits(size, stated[0])
    return low, size


def _filtered(m: Meaning, kind: type, value: sp.Basic, condition: sp.Basic) -> sp.Basic:
    if (
        kind is sp.Sum
        and isinstance(condition, sp.Ne)
        and all(isinstance(side, sp.Symbol) for side in condition.args)
    ):
        m.trace.slots[condition, 0] += condition.args
        return m.arrays.multiply([1 - sp.KroneckerDelta(*condition.args), value])
    neutral = sp.S.Zero if kind is sp.Sum else sp.S.One
    return m.arrays.entrywise(
        lambda v: sp.Piecewise((v, condition), (neutral, True), evaluate=False),
        value,
        by_entry=True,
    )


def _scalar_variable(m: Meaning, node: Node) -> tuple[Label, sp.Symbol]:
    label = _variable(node)
    declared = m.scope.shape_of(label)
    if is_bold(label.base) or (declared and declared.dimensions):
        raise Unsupported(f"an integral or a limit in the vector {label.text} is not checked")
    return label, symbols.local(m, label.text)


def integral(m: Meaning, operator: Node, body: Node, written: Node) -> sp.Basic:
    label, variable = _scalar_variable(m, written)
    below, above = operator.script("sub"), operator.script("sup")
    if below and above:
        below = below.args[-1] if below.kind == "relation" else below
        ends = [m.arrays.number(m.written(end), "a limit") for end in (below, above)]
    elif not below and m.choices.whether("antiderivative", label in m.outside):
        ends, m.trace.antiderivative = [], variable
    else:
        ends = [-sp.oo, sp.oo]
        if not below or below.text != "ℝ":
            m.trace.doubts.append("the integral does not state its limits")
    with m.binding({label: variable}, variable):
        m.totalled += (variable,)
        value = m.value(body)
    return m.arrays.entrywise(
        lambda v: fold(sp.Integral, v, [(variable, *ends)]), value, by_entry=True
    )


def _limit(m: Meaning, below: Node | None, body: Node) -> sp.Basic:
    if below is None or below.kind != "relation" or below.args[1].text != "→":
        raise Unsupported("the limit does not say what tends where")
    label, variable = _scalar_variable(m, below.args[0])
    point, side = below.args[2], "+-"
    if point.kind in ("sup", "sub") and point.args[1].text in ("+", "-"):
        point, side = point.args[0], point.args[1].text
    target = m.arrays.number(m.written(point), "a limit")
    if target.is_infinite:
        side = "-" if target == sp.oo else "+"
        variable = symbols.local(m, label.text, integer=True) if label.base in "nNkm" else variable
    elif side == "+-":
        side = m.choices.among("one-sided", ("+-", "+"))
    with m.binding({label: variable}, variable):
        value = m.value(body)
    return m.arrays.entrywise(lambda v: sp.Limit(v, variable, target, side), value, by_entry=True)


def evaluated(m: Meaning, body: Node, where: Node) -> sp.Basic:
    """An expression under a bar: (…)|_{x=0}."""
    values = {}
    for item in where.items:
        if item.kind != "relation" or item.args[1].text != "=":
            raise Unsupported("an evaluation bar that names no variable is not checked")
        values[_variable(item.args[0])] = m.written(item.args[2])
    with m.binding(values):
        return m.value(body)


def between(m: Meaning, node: Node) -> sp.Basic | None:
    """[F(x)]_a^b, the difference of an antiderivative at two ends."""
    below, above = node.script("sub"), node.script("sup")
    if not below or not above or (above.text == "2" and below.names() & INDEX_LETTERS):
        return None
    inner = node.core.args[0]
    named = below.kind == "relation"
    letters = (
        [below.args[0].text]
        if named
        else sorted(inner.names() & set("xtuzysvθ") - node.args[1].names() - below.names())
    )
    if not letters:
        raise Unsupported("the brackets do not say which variable their limits are for")
    variable = Node("name", m.choices.among(node, letters))
    ends = []
    for end in (above, below):
        end = end.args[-1] if end.kind == "relation" else end
        sign = "→" if "∞" in end.names() else "="
        where = Node("relation", "", (variable, Node("sign", sign), end))
        ends.append(_limit(m, where, inner) if sign == "→" else evaluated(m, inner, where))
    return m.arrays.add([ends[0], m.arrays.multiply([sp.S.NegativeOne, ends[1]])])


def optimum(m: Meaning, node: Node) -> sp.Basic | None:
    """The set that an argmin or an argmax is, if ``node`` is one that can be checked."""
    if node.kind != "apply" or node.args[0].core.text not in ("argmin", "argmax"):
        return None
    operator, body = node.args
    labels = [label_of(variable) for variable in bound_by(operator)]
    if not labels or not all(label and not label.positions for label in labels):
        return None
    m.learn("optimum")
    variables = {label: symbols.variable(m, label) for label in labels if label}
    if any(item.kind == "relation" for item in operator.args[1].items):
        m.trace.doubts.append("the set that the optimum is taken over is not read")
    with m.binding(variables, *variables.values()):
        objective = m.arrays.number(m.value(body), "an objective")
    if not set(variables.values()) <= free_variables(objective):
        raise Senseless("the objective does not show how it depends on its variables")
    kind = ArgMin if operator.core.text == "argmin" else ArgMax
    return kind(objective, list(variables.values()))
