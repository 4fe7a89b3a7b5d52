"""Finite sums and products. A range whose top is below its bottom is empty."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, groupby, islice, permutations
from itertools import product as choices
from math import comb
from typing import TYPE_CHECKING, Any

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONPOS, NONZERO, POS, ZERO
from derive.core.algebra.calls import Special
from derive.core.algebra.change import Change, Direction, substitute
from derive.core.algebra.forms import (
    NIL,
    ONE,
    Atom,
    Form,
    Number,
    Smooth,
    cached_property,
    number,
    product,
    ratio,
    term,
    total,
)
from derive.core.algebra.kinks import Branch, Delta, Sign, is_harmless, maximum, when
from derive.core.algebra.leaves import Variable, bound_index, fresh_index, is_bound
from derive.core.algebra.powers import Exp, Log, Parity, exp, log, power
from derive.core.algebra.quotients import Polynomial, Radical, apart, factor, raised, reciprocal
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope

Limit = tuple[Variable, Form, Form]
# Ranges up to the first length are always written out; up to the second, when a rule asks.
_SHORT, _LONG = 8, 2_000
_MAX_ORDERS = 120


class Binder(Atom):
    """An atom that binds indices. Its arguments are the body, then the ends of each range."""

    @cached_property
    def height(self) -> int:
        return max(self.args[0].height + 1, *(end.height for end in self.args[1:]))

    @cached_property
    def limits(self) -> list[Limit]:
        body, *ends = self.args
        pairs = enumerate(zip(ends[::2], ends[1::2], strict=True))
        return [(bound_index(body.height + 1, place), *pair) for place, pair in pairs]

    @cached_property
    def inner(self) -> frozenset[Atom]:
        own = {index for index, _, _ in self.limits}
        free = (atom for atom in self.args[0].inner if own.isdisjoint(atom.inner))
        return frozenset([self, *free]).union(*(end.inner for end in self.args[1:]))

    def opened(self, scope: Scope) -> tuple[list[Limit], Form]:
        """The limits and the body, with new indices."""
        limits = [(fresh_index(), low, high) for _, low, high in self.limits]
        return limits, self.body(limits, Change(scope, {}))

    def body(self, limits: Sequence[Limit], change: Change) -> Form:
        names: dict[Atom, Any] = {o[0]: n[0].form for o, n in zip(self.limits, limits, strict=True)}
        return change.under(change.scope.within(limits), names)(self.args[0])

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        # No fact may simplify the body here: x/|x| would become 1, even at 0.
        limits = [(fresh_index(), low, high) for _, low, high in self.limits]
        names = {old[0]: new[0].form for old, new in zip(self.limits, limits, strict=True)}
        body, ends = substitute(self.args[0], names, scope.bare), self.args[1:]
        # A range that moves takes in new terms.
        watched = None if any(moving in end.inner for end in ends) else moving
        bounded = all(end.is_integer and scope.defined(end, moving, smooth) for end in ends)
        return bounded and scope.within(limits).defined(body, watched, smooth)


def is_filled(limits: Iterable[Limit], scope: Scope) -> bool:
    """Whether no range can be empty."""
    return all(scope.shows(high - low, NONNEG) for _, low, high in limits)


def closed(kind: Any, limits: Sequence[Limit], body: Form, scope: Scope) -> Any:
    """The binder with its indices under their standard names."""
    height = body.height + 1
    names: dict[Atom, Any] = {i: bound_index(height, p).form for p, (i, _, _) in enumerate(limits)}
    renamed = substitute(body, names, scope.bare)
    if renamed.height != body.height:
        raise GaveUp("the sums are nested in a way that the normal form cannot hold")
    return kind.of(None, renamed, *(end for _, *ends in limits for end in ends))


class Fold(Binder):
    """A sum or a product."""

    @staticmethod
    def over(limits: Sequence[Limit], body: Form, scope: Scope) -> Form:
        raise NotImplementedError

    def remade(self, change: Change) -> Form:
        scope = change.scope
        ranges = [scope.pieces(change(low), change(high)) for _, low, high in self.limits]
        blocks = ([(fresh_index(), *ends) for ends in block] for block in choices(*ranges))
        parts = [self.over(limits, self.body(limits, change), scope) for limits in blocks]
        return total(parts) if isinstance(self, Sum) else product(parts)

    def power_slope(self, along: Direction, exponent: Number) -> Form:
        if any(along.variable in end.inner for end in self.args[1:]):
            raise GaveUp("the end of a range cannot be differentiated")
        return super().power_slope(along, exponent)


def count(low: Form, high: Form, scope: Scope) -> Form:
    return maximum(high - low + 1, NIL, scope)


def _written_out(
    limits: Sequence[Limit], body: Form, scope: Scope
) -> tuple[list[Limit], list[Form]] | None:
    """The other limits and the terms of the first range that is short enough to list."""
    for limit in limits:
        index, low, high = limit
        length = (high - low + 1).constant
        if length is not None and length <= (_LONG if scope.explicit else _SHORT):
            others = [other for other in limits if other is not limit]
            inside = scope.within(others)
            places = (low + k for k in range(int(length)))
            return others, [substitute(body, {index: place}, inside) for place in places]
    return None


class Sum(Fold):
    """A sum of one monomial, in which every index is tied to every other."""

    @property
    def settled(self) -> bool:  # type: ignore[override]
        return bool(self.args[0].slots)

    @staticmethod
    def over(limits: Sequence[Limit], body: Form, scope: Scope, shifts: int = 3) -> Form:
        if not limits:
            return body
        if listed := _written_out(limits, body, scope):
            return Sum.over(listed[0], total(listed[1]), scope)
        terms = apart(body).terms.items()
        return total(_sum_monomial(limits, dict(m), scope, shifts) * c for m, c in terms)

    def slope(self, along: Direction) -> Form:
        limits, body = self.opened(along.scope)
        return Sum.over(limits, along.under(along.scope.within(limits))(body), along.scope)

    def sign(self, scope: Scope) -> int:
        limits, body = self.opened(scope)
        signs = scope.within(limits).sign(body)
        if signs & NONZERO == NONZERO:
            return ANY
        return signs if is_filled(limits, scope) else signs | ZERO


def _unless_empty(
    limits: Sequence[Limit], fixed: Form, value: Branch, empty: Form, scope: Scope
) -> Form:
    """``value``, whose factor ``fixed`` may be undefined if the range is empty."""
    gaps = [high - low for _, low, high in limits if not scope.shows(high - low, NONNEG)]
    for gap in gaps if gaps and not is_harmless(fixed, scope) else ():
        value = partial(when, gap, NONNEG, value, lambda: empty, scope)
    return value()


def _may_leave(parts: Iterable[Form], limits: Sequence[Limit], scope: Scope) -> bool:
    """Whether parts of a term may stand outside its range: there they always need values."""
    return is_filled(limits, scope) or all(is_harmless(part, scope) for part in parts)


def _sum_monomial(limits: Sequence[Limit], powers: dict, scope: Scope, shifts: int) -> Form:
    spend(20)
    indices = {index for index, _, _ in limits}
    inside = {atom: e for atom, e in powers.items() if not indices.isdisjoint(atom.inner)}
    outside = term(1, {atom: e for atom, e in powers.items() if atom not in inside})
    return _unless_empty(
        limits, outside, lambda: outside * _sum_tied(limits, inside, scope, shifts), NIL, scope
    )


def _sum_tied(limits: Sequence[Limit], inside: dict, scope: Scope, shifts: int) -> Form:
    """The sum of a monomial in which each atom depends on an index."""
    for atom, exponent in inside.items():
        if exponent > 0 and isinstance(atom, Sum | Delta | Sign):
            rest = term(1, inside | {atom: exponent - 1})
            if (simpler := _absorb(atom, rest, limits, scope)) is not None:
                return simpler
    groups: list[tuple[list[Limit], dict]] = [([limit], {}) for limit in limits]
    for atom, exponent in inside.items():
        tied = [group for group in groups if any(i in atom.inner for i, _, _ in group[0])]
        merged = {a: e for group in tied for a, e in group[1].items()} | {atom: exponent}
        groups = [group for group in groups if not any(group is other for other in tied)]
        groups.append(([limit for group in tied for limit in group[0]], merged))
    value = product(_sum_group(*group, scope, shifts) for group in groups)
    # Where one range is empty, the sum over another need have no value.
    return _unless_empty(limits, value, lambda: value, NIL, scope) if groups[1:] else value


def _absorb(atom: Atom, rest: Form, limits: Sequence[Limit], scope: Scope) -> Form | None:
    """``Σ atom · rest``, if the atom is a sum to be merged or a condition on an index."""
    if isinstance(atom, Sum):
        ends = atom.args[1:]
        tied = any(i in end.inner for i, _, _ in limits for end in ends)
        if tied or not _may_leave(ends, limits, scope):
            return None
        more, body = atom.opened(scope.within(limits))
        return Sum.over([*limits, *more], rest * body, scope)
    options = []
    for limit in limits if atom.args[0].is_integer else ():
        line = atom.args[0].linear_in(limit[0])
        if line and line[0].constant in (1, -1) and _may_leave(line, [limit], scope):
            others = [other for other in limits if other is not limit]
            value, inside = -line[1] * line[0], scope.within(others)
            gaps = value - limit[1], limit[2] - value
            options.append((not all(inside.shows(g, NONNEG) for g in gaps), limit, line[0], value))
    if not options:
        return None
    doubtful, limit, slope, value = min(options, key=lambda option: option[0])
    (index, low, high), others = limit, [other for other in limits if other is not limit]
    inside = scope.within(others)
    if isinstance(atom, Delta):

        def picked() -> Form:
            chosen = lambda: substitute(rest, {index: value}, inside)  # noqa: E731
            return when(high - value, NONNEG, chosen, lambda: NIL, inside)

        body = when(value - low, NONNEG, picked, lambda: NIL, inside)
        return Sum.over(others, body, scope)
    if doubtful:
        return None
    above, below = (
        Sum.over([(index, r[0], r[1])], rest, inside) for r in ((value + 1, high), (low, value - 1))
    )
    return Sum.over(others, (above - below) * slope, scope)


def _sum_group(limits: list[Limit], powers: dict, scope: Scope, shifts: int) -> Form:
    if not powers:
        return count(*limits[0][1:], scope)
    if len(limits) == 1 and (value := _closed_form(limits[0], powers, scope)) is not None:
        return value
    body = term(1, powers)
    if shifts and (moved := _shifted(limits, body, scope)):
        return Sum.over(*moved, scope, shifts - 1)

    def role(limit: Limit) -> Any:
        uses = sorted((atom.shape, e) for atom, e in powers.items() if limit[0] in atom.inner)
        places = sorted(str(place) for place, slot in body.slots if limit[0] in slot.inner)
        return limit[1].key, limit[2].key, uses, places

    # Of the orders of indices that their roles leave open, the least body is the standard one.
    ties = (permutations(tie) for _, tie in groupby(sorted(limits, key=role), key=role))
    orders = (list(chain(*order)) for order in islice(choices(*ties), _MAX_ORDERS))
    sums = [closed(Sum, order, body, scope) for order in orders]
    least = min(sums, key=lambda atom: atom.args[0].primitive[1].key)
    content, standard = least.args[0].primitive
    if any(atom.args[0] == -least.args[0] for atom in sums):
        return NIL
    return Sum.of(None, standard, *least.args[1:]).form * content


def _shifted(limits: Sequence[Limit], body: Form, scope: Scope) -> tuple[list[Limit], Form] | None:
    """The same terms with one index counted anew, so that its first use is the bare index."""
    for place, (index, low, high) in enumerate(limits):
        others = {other for other, _, _ in limits} - {index}
        inside = scope.within(limits)
        uses = [(str(head), slot) for head, slot in body.slots if index in slot.inner]
        if not uses:
            holders = (
                a for a in sorted(body.inner) if isinstance(a, Polynomial | Radical | Log | Special)
            )
            plain = [index.form] if any(dict(m).get(index, 0) < 0 for m in body.terms) else []
            found = (*plain, *(atom.args[-1] for atom in holders))
            uses = [("", -u if inside.shows(u, NONPOS) else u) for u in found]
        anchors = [
            (head, (line[1] - line[1].offset).key, line[1].offset, line[0].constant, line[1])
            for head, use in uses
            if use.is_integer and others.isdisjoint(use.inner) and not any(map(is_bound, use.inner))
            if (line := use.linear_in(index)) and line[0].constant in (1, -1)
        ]
        if not anchors:
            continue
        *_, way, shift = min(anchors, key=lambda anchor: (*anchor[:3], -anchor[3]))
        if (shift or way < 0) and _may_leave([shift], limits, scope):
            new = fresh_index()
            first, last = (low + shift, high + shift) if way > 0 else (shift - high, shift - low)
            moved = [*limits[:place], (new, first, last), *limits[place + 1 :]]
            return moved, substitute(body, {index: (new.form - shift) * way}, scope.within(moved))
    return None


def geometric(index: Variable, powers: dict, scope: Scope) -> tuple[Form, Form, int] | None:
    """``(r, rⁱ, k)``, if the monomial is ``iᵏ rⁱ``."""
    degree = powers.get(index, 0)
    rest = {atom: e for atom, e in powers.items() if atom != index}
    lines = [isinstance(a, Exp | Parity) and a.args[0].linear_in(index) for a in rest]
    if not 0 <= degree <= 50 or not all(lines):
        return None
    return substitute(term(1, rest), {index: ONE}, scope), term(1, rest), degree


def _closed_form(limit: Limit, powers: dict, scope: Scope) -> Form | None:
    """``Σ iᵏ rⁱ``, from the telescoping of ``(i + 1)ⁿ rⁱ⁺¹ − iⁿ rⁱ``."""
    index, low, high = limit
    series = geometric(index, powers, scope)
    if not series or not scope.shows(high - low + 1, NONNEG):
        return None
    r, growth, degree = series
    if r != ONE and not (scope.shows(r - 1, NONZERO) and _may_leave([growth], [limit], scope)):
        return None
    sums: list[Form] = []
    for k in range(degree + 1):
        n = k + (r == ONE)
        start, end = (
            substitute(index.form**n * growth, {index: at}, scope) for at in (low, high + 1)
        )
        lower = total(known * comb(n, j) for j, known in enumerate(sums)) * r
        sums.append(
            (end - start - lower) * (number(ratio(1, n)) if r == ONE else reciprocal(r - 1))
        )
    return sums[-1]


class Product(Fold):
    """A product, over one index, of a factor that may be 0 or negative."""

    settled = False

    @staticmethod
    def over(limits: Sequence[Limit], body: Form, scope: Scope) -> Form:
        if not limits:
            return body
        if listed := _written_out(limits, body, scope):
            return Product.over(listed[0], product(listed[1]), scope)
        [(index, low, high)], inside = limits, scope.within(limits)
        content, powers = factor(body)
        fixed = {atom: e for atom, e in powers.items() if index not in atom.inner}
        length = count(low, high, scope)
        outside = term(content, fixed) if content else NIL
        parts = [_unless_empty(limits, outside, lambda: power(outside, length, scope), ONE, scope)]
        for atom, e in powers.items():
            if atom in fixed:
                continue
            signs = inside.sign(atom.base())
            if signs in (POS, NEG) or isinstance(atom, Exp):
                parts.append(exp(Sum.over(limits, log(atom.base(), inside) * e, scope), scope))
                parts.append(power(number(-1), length * e, scope) if signs == NEG else ONE)
            else:
                base, times = (term(1, {atom: e}), 1) if e % 1 else (atom.base(), int(e))
                moved = _shifted(limits, base, scope) or (limits, base)
                parts.append(raised(closed(Product, *moved, scope).form, times))
        return product(parts)

    def slope(self, along: Direction) -> Form:
        [(i, low, high)], body = self.opened(along.scope)
        inside = along.scope.within([(i, low, high)])
        others = ([(fresh_index(), *ends)] for ends in ((low, i.form - 1), (i.form + 1, high)))
        rest = product(
            Product.over(part, self.body(part, Change(inside, {})), inside) for part in others
        )
        return Sum.over([(i, low, high)], along.under(inside)(body) * rest, along.scope)

    def sign(self, scope: Scope) -> int:
        limits, body = self.opened(scope)
        signs = scope.within(limits).sign(body)
        return signs | POS
