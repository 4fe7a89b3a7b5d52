"""Sums over axes, as matrix products and linear solves wherever they are such."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from string import ascii_letters

import sympy as sp

from numeric.codegen.layout import at_least
from numeric.codegen.values import Axes, Values, transcendental
from numeric.program.functions import held
from numeric.stable.trees import replaced

_ORDERS = (sp.Lt, sp.Le, sp.Gt, sp.Ge)


def masked(expr: sp.Expr, condition: sp.Basic, otherwise: sp.Expr = sp.S.Zero) -> sp.Expr:
    pieces = (expr, condition), (otherwise, True)
    return expr if condition is sp.true else sp.Piecewise(*pieces, evaluate=False)


def _is_masked(expr: sp.Expr) -> bool:
    return expr.is_Piecewise and expr.args[1:] == ((0, sp.true),)


class Contractions:
    """The sums of one generated function.

    Args:
        shifting: Whether to take the largest term out of a sum of exponentials.

    Attributes:
        inverses: For the variable of an inverse, that of its matrix.
    """

    def __init__(self, values: Values, shifting: bool) -> None:
        self._values, self._shifting = values, shifting
        self.inverses: dict[str, str] = {}

    def read(self, symbol: sp.Symbol, indices: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
        """A value with some of its axes read at ``indices``; NaN where one is out of range."""
        values, value = self._values, self._values[symbol]
        if symbol in indices or not indices.keys() & set(value.axes):
            return indices.get(symbol, symbol)
        ranges = [values.ranges[axis] for axis in value.axes]

        def covers(position: int, low: sp.Expr, high: sp.Expr) -> bool:
            return at_least(low, ranges[position][0]) and at_least(ranges[position][1], high)

        at = [indices.get(axis, axis) for axis in value.axes]
        entry = values.entry(value.code, at, ranges, covers, None)
        if symbol in self._values.peaks:
            self._values.peaks.add(entry)
        return entry

    def total(self, body: sp.Expr, axes: Axes) -> sp.Expr:
        """The sum of ``body`` over ``axes``."""
        if not axes or body == 0:
            return body
        factors = sp.Mul.make_args(body)
        for position, factor in enumerate(factors):
            rest = sp.Mul(*factors[:position], *factors[position + 1 :])
            if (chosen := self._chosen(factor, axes)) is not None:
                return self._at(rest, *chosen, axes)
            if len(axes) == 1 and (partial := self._partial(factor, rest, *axes)) is not None:
                return partial
            if self._distributes(factor, rest, axes):
                return sp.Add(*(self.total(term * rest, axes) for term in factor.args))
        inside = [f for f in factors if set(self._values.axes(f)) & set(axes)]
        if any(f.has(sp.exp) for f in inside):
            # An exponential stays with those that it may have to be divided by.
            inside = [f for f in factors if f in inside or (self._scaled(f) and f.has(sp.exp))]
        outside = sp.Mul(*(f for f in factors if f not in inside))
        used = self._values.axes(sp.Tuple(*inside))
        for axis in axes:
            low, high = self._values.ranges[axis]
            may_be_empty = not (high - low + 1).is_Atom
            if may_be_empty and not (outside.is_polynomial() or self._scaled(outside)):
                # A sum without terms is 0, even where they would be undefined.
                outside = masked(outside, sp.Le(low, high))
            if axis not in used:
                outside *= self._values.whole(self._values.length(axis))
        axes = tuple(axis for axis in axes if axis in used)
        exponent, weight = self._exponential(sp.Mul(*inside))
        if exponent != 0 and len(axes) == 1:
            return outside * self._shifted(exponent, weight, axes[0])
        return outside * self._contract(self._operands(inside), axes)

    def _partial(self, factor: sp.Expr, rest: sp.Expr, axis: sp.Symbol) -> sp.Expr | None:
        """The sum as a running total, if ``factor`` cuts it off at an index that no term has."""
        if not (_is_masked(factor) and isinstance(factor.args[0].cond, _ORDERS)):
            return None
        values, (term, condition) = self._values, factor.args[0].args
        gap, factors = condition.gts - condition.lts, sp.Mul.make_args(term * rest)
        inside = [f for f in factors if axis in values.axes(f)]
        slope, moving = gap.coeff(axis), set(values.axes(gap - gap.coeff(axis) * axis))
        if slope not in (1, -1) or moving & {axis, *values.axes(sp.Tuple(*inside))}:
            return None
        # The gap is widest at one end of the axis, and shrinks by 1 with each term from there.
        widest = gap.xreplace({axis: values.ranges[axis][int(slope == 1)]})
        count = sp.floor(widest) + 1 if "=" in condition.rel_op else sp.ceiling(widest)
        count = sp.Max(count, 0, evaluate=False)
        count = sp.Min(count, values.whole(values.length(axis)), evaluate=False)
        total = self._running(sp.Mul(*inside), axis, count, backwards=slope == 1)
        outside = sp.Mul(*(f for f in factors if f not in inside))
        return total if outside == 1 else masked(outside * total, sp.Gt(count, 0, evaluate=False))

    def _running(self, term: sp.Expr, axis: sp.Symbol, count: sp.Expr, backwards: bool) -> sp.Expr:
        """The sum of the first ``count`` terms along ``axis``, or of the last."""
        values, (exponent, weight) = self._values, self._exponential(term)
        others = tuple(other for other in values.axes(term) if other != axis)
        counts = values.axis(sp.S.Zero, values.whole(values.length(axis)))

        def terms(expr: sp.Expr) -> str:
            return values.full(expr, (*others, axis)) + "[..., ::-1]" * backwards

        def counted(code: str) -> sp.Expr:
            return self.read(values.add(code, (*others, counts)), {counts: count})

        if exponent == 0:
            return counted(f"arrays.running({terms(term)})")
        both = values.listing.add(
            f"arrays.running_exponentials({terms(exponent)}, {terms(weight)})"
        )
        values.peaks.add(peak := counted(f"{both}[0]"))
        return sp.exp(peak) * counted(f"{both}[1]")

    def _exponential(self, term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """``term`` as ``e`` and ``w`` in ``w·exp(e)``. If it is not to be shifted, ``e`` is 0."""
        exponent, weight = sp.S.Zero, sp.S.One
        for factor in sp.Mul.make_args(term):
            e, w = sp.S.Zero, factor
            if isinstance(factor, sp.exp):
                e, w = factor.exp, sp.S.One
            elif _is_masked(factor):
                (e, w), condition = self._exponential(factor.args[0].expr), factor.args[0].cond
                e, w = (
                    (masked(e, condition, -sp.oo), masked(w, condition)) if e != 0 else (e, factor)
                )
            exponent, weight = exponent + e, weight * w
        return (
            (exponent, weight) if self._shifting and not weight.has(sp.exp) else (sp.S.Zero, term)
        )

    def _scaled(self, factor: sp.Expr) -> bool:
        return bool(factor.free_symbols & self._values.peaks)

    def _chosen(self, factor: sp.Expr, axes: Axes) -> tuple[sp.Symbol, sp.Expr] | None:
        """The axis that a Kronecker delta pins, and the index at which it pins it."""
        if isinstance(factor, sp.KroneckerDelta):
            gap = factor.args[0] - factor.args[1]
            for axis in axes:
                slope = gap.coeff(axis)
                if slope in (1, -1) and axis not in self._values.axes(index := axis - gap / slope):
                    return axis, index
        return None

    def _at(self, body: sp.Expr, axis: sp.Symbol, index: sp.Expr, axes: Axes) -> sp.Expr:
        low, high = self._values.ranges[axis]
        span = self._values.span(index)
        inside = span is not None and at_least(span[1], low) and at_least(high, span[2])
        body = replaced(body, {v: self.read(v, {axis: index}) for v in self._values.within(body)})
        body = body if inside else masked(body, sp.Le(low, index) & sp.Le(index, high))
        return self.total(body, tuple(other for other in axes if other != axis))

    def _distributes(self, factor: sp.Expr, rest: sp.Expr, axes: Axes) -> bool:
        """Whether summing the terms of ``factor`` apart avoids an array that no term needs."""
        if not factor.is_Add:
            return False
        parts = [part for term in factor.args for part in sp.Mul.make_args(term)]
        if any(self._chosen(part, axes) for part in parts):
            # In Σ (1 − δ)·exp, the term that is left out may be all but the whole of the sum.
            omits = any(isinstance(1 - s * factor, sp.KroneckerDelta) for s in (1, -1))
            return not (omits and self._exponential(rest)[0] != 0)
        # Each has a peak of its own. A difference stays whole, since it may cancel.
        if all(
            self._exponential(t)[0] != 0 and not t.could_extract_minus_sign() for t in factor.args
        ):
            return True
        rank = len(self._values.axes(factor))
        widest = [part for part in parts if len(self._values.axes(part)) == rank]
        return (rank > 2 and not widest) or (
            rank > 1 and rest.is_number and not any(map(transcendental, widest))
        )

    def _shifted(self, exponent: sp.Expr, weight: sp.Expr, axis: sp.Symbol) -> sp.Expr:
        """``Σ weight·exp(exponent)`` as ``exp(peak)`` times a sum that cannot overflow."""
        values = self._values
        narrow = set(values.axes(weight)) <= set(values.axes(exponent))
        if weight != 1 and (narrow or weight.has(sp.KroneckerDelta, sp.Heaviside, sp.Piecewise)):
            # A term that is weighted out must not set the scale.
            exponent = masked(exponent, sp.Ne(weight, 0, evaluate=False), -sp.oo)
        exponents = values.computed(exponent)
        code, axes = values[exponents].code, values[exponents].axes
        if axis not in axes:
            return sp.exp(exponents) * self.total(weight, (axis,))
        position, others = axes.index(axis), [other for other in axes if other != axis]
        peak = values.add(f"arrays.peak({code}, {position})", others)
        self._values.peaks.add(peak)
        if weight == 1:
            rest = values.add(
                f"arrays.beyond_peak({code}, {values[peak].code}, {position})", others
            )
            return sp.exp(peak) * held(1 + rest)
        terms = values.add(f"numpy.exp({values[values.computed(exponents - peak)].code})", axes)
        return sp.exp(peak) * self.total(weight * terms, (axis,))

    def _operands(self, factors: Sequence[sp.Expr]) -> list[sp.Symbol]:
        """The arrays to contract. Factors that could rescue one another are computed together."""
        values, operands = self._values, []
        groups: list[list[sp.Expr]] = []
        if any(map(self._scaled, factors)):
            together = [f for f in factors if f.has(sp.exp)]
            factors = [sp.Mul(*together), *(f for f in factors if f not in together)]
        for factor in sorted(factors, key=lambda f: (not transcendental(f), -len(values.axes(f)))):
            axes = set(values.axes(factor))
            host = next((g for g in groups if axes <= set(values.axes(g[0]))), None)
            if host is not None:
                host.append(factor)
            elif transcendental(factor):
                groups.append([factor])
            elif factor.is_Pow and factor.exp == 2:
                operands += [values.computed(factor.base)] * 2
            else:
                operands.append(values.computed(factor))
        return operands + [values.computed(sp.Mul(*group)) for group in groups]

    def _contract(self, operands: list[sp.Symbol], axes: Axes) -> sp.Expr:
        """Contract two operands at a time, always those whose product has the fewest axes."""
        values = self._values

        def summed(*chosen: int) -> Axes:
            others = values.axes(sp.Tuple(*(v for k, v in enumerate(operands) if k not in chosen)))
            return tuple(
                a
                for a in values.axes(sp.Tuple(*(operands[k] for k in chosen)))
                if a in axes and a not in others
            )

        def cost(pair: tuple[int, int]) -> tuple[int, int]:
            rank, gone = (
                len(values.axes(sp.Tuple(*(operands[k] for k in pair)))),
                len(summed(*pair)),
            )
            inverted = not gone and any(values[operands[k]].code in self.inverses for k in pair)
            return rank + 2 * inverted, rank - gone

        for k, operand in enumerate(operands):
            if gone := summed(k):
                own = values[operand].axes
                positions = tuple(own.index(axis) for axis in gone)
                kept = [axis for axis in own if axis not in gone]
                operands[k] = values.add(
                    f"{values[operand].code}.sum({positions[0] if len(gone) == 1 else positions})",
                    kept,
                )
        while pairs := [
            (j, k)
            for j, k in combinations(range(len(operands)), 2)
            if set(values[operands[j]].axes) & set(values[operands[k]].axes) & set(axes)
        ]:
            j, k = min(pairs, key=cost)
            operands[j] = self._pair(operands[j], operands[k], summed(j, k))
            del operands[k]
        return sp.Mul(*operands)

    def _pair(self, a: sp.Symbol, b: sp.Symbol, gone: Axes) -> sp.Symbol:
        values = self._values
        if not gone:
            return values.computed(a * b)
        for inverse, other in ((a, b), (b, a)):
            if (solved := self._solve(inverse, other, gone)) is not None:
                return solved
        left, right = (tuple(axis for axis in values[v].axes if axis not in gone) for v in (a, b))
        if len(gone) == 1 and len(left) <= 1 and len(right) <= 1 and not set(left) & set(right):
            code = f"{values.aligned(a, left + gone)}.dot({values.aligned(b, gone + right)})"
            return values.add(code, left + right)
        kept = tuple(dict.fromkeys(left + right))
        letters = dict(zip(kept + gone, ascii_letters, strict=False))
        first, second, result = (
            "".join(map(letters.__getitem__, axes))
            for axes in (values[a].axes, values[b].axes, kept)
        )
        # Planning costs microseconds, and pays only where there is a matrix product to find.
        product = bool(set(left) - set(right) and set(right) - set(left))
        code = f"'{first},{second}->{result}', {values[a].code}, {values[b].code}"
        return values.add(f"numpy.einsum({code}{', optimize=True' * product})", kept)

    def _solve(self, inverse: sp.Symbol, other: sp.Symbol, gone: Axes) -> sp.Symbol | None:
        values = self._values
        if values[inverse].code not in self.inverses or len(gone) != 1:
            return None
        *batch, row, column = values[inverse].axes
        kept = row if gone[0] == column else column
        rest = [axis for axis in values[other].axes if axis not in (*batch, *gone)]
        if gone[0] in batch or kept in rest or len(rest) > 1:
            return None
        matrix = self.inverses[values[inverse].code] + ("" if kept == row else ".mT")
        right = values.aligned(other, (*batch, *gone, *rest))
        solved = f"numpy.linalg.solve({matrix}, {right})"
        if batch and not rest:
            solved = f"numpy.linalg.solve({matrix}, {right}[..., None])[..., 0]"
        return values.add(solved, (*batch, kept, *rest))
