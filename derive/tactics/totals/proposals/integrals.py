"""Moves for a definite integral: cuts at kinks, classical forms, substitutions and primitives."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.core.theorems import standard
from derive.tactics.totals.proposals.breaks import at_breaks
from derive.tactics.totals.proposals.case import INFINITIES, Case
from derive.tactics.totals.proposals.moves import (
    Change,
    Cut,
    Exchange,
    Move,
    Primitive,
    Span,
    Standard,
    Terms,
    Use,
    outermost,
)
from derive.tactics.totals.proposals.primitives import by_parts, elementary, from_sympy
from derive.tactics.totals.proposals.shapes import Reader, Shape, Shapes, coefficients, square
from derive.terms.binding import DERIVATIVES, free_variables, substitute

_MOST_LOGS = 6
_LINE, _HALF_LINE, _UNIT = (-sp.oo, sp.oo), (0, sp.oo), (0, 1)


def integral_moves(span: Span, case: Case) -> Iterator[Move]:
    x, body = span.x, span.body
    binders = body.atoms(sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Subs, *DERIVATIVES)
    if any(x in free_variables(node) for node in binders):
        if exchange := _exchange(span):
            yield exchange
        span = span._replace(body=case.normal(body))
    if any(x in free_variables(call) for call in span.body.atoms(AppliedUndef, sp.Subs)):
        if (primitive := by_parts(span.body, x, case)) is not None:
            yield Primitive(primitive)
        return
    if (move := at_breaks(span, case)) is not None:
        yield move
        return
    reader = _reader(span, case)
    shapes = reader.read(span.body)
    uses = [_uses(shape, weight, span) for shape, weight in shapes.items()]
    polynomial = span[3:] == _UNIT and not any(shape.copower or shape.cologs for shape in shapes)
    if uses and all(uses) and not polynomial:
        yield Standard(_collected(use for group in uses for use in group or ()))
    if (primitive := elementary(shapes, reader)) is not None:
        yield Primitive(primitive)
    kinds: dict[object, Shapes] = {}
    for shape, weight in shapes.items():
        kinds.setdefault((shape.exponent, frozenset(_sums(shape.rest, x))), {})[shape] = weight
    if len(kinds) > 1:
        yield Terms(tuple(map(reader.formula, kinds.values())))
    elif shapes:
        yield from _changes(span._replace(body=reader.formula(shapes)), [*shapes], case)
    if (primitive := from_sympy(span.body, x, case)) is not None:
        yield Primitive(primitive)


def _collected(uses: Iterable[Use]) -> tuple[Use, ...]:
    """One use of each formula, and none of those whose weights cancel."""
    weights: dict[tuple, list[sp.Expr]] = {}
    for use in uses:
        weights.setdefault(use[1:], []).append(use.weight)
    found = [Use(sp.Add(*parts), *key) for key, parts in weights.items()]
    return tuple(use for use in found if use.weight != 0) or tuple(found)


def _reader(span: Span, case: Case) -> Reader:
    positive = case.holds(sp.Gt(span.x, 0, evaluate=False))
    return Reader(span.x, case, positive=positive, unit=span[3:] == _UNIT)


def _exchange(span: Span) -> Exchange | None:
    sums = [
        f
        for f in sp.Mul.make_args(span.body)
        if isinstance(f, sp.Sum) and span.x in free_variables(f)
    ]
    if not sums:
        return None
    inner = outermost(sums[0])
    return Exchange(inner._replace(body=inner.body * span.body / sums[0]).node)


def _uses(shape: Shape, weight: sp.Expr, span: Span) -> list[Use] | None:
    """One shape in terms of the standard integrals over this range."""
    x, ends = span.x, span[3:]
    if shape.logs + shape.cologs > _MOST_LOGS:
        return None
    if ends == _UNIT and shape.exponent == 0 and shape.rest == 1:
        return [
            Use(
                weight,
                standard.beta_integral,
                (shape.power + 1, shape.copower + 1, shape.logs, shape.cologs),
            )
        ]
    if ends == _HALF_LINE and shape.rest == 1 and (line := coefficients(shape.exponent, x, 1)):
        return [Use(weight, standard.gamma_integral, (shape.power + 1, -line[1], shape.logs))]
    if ends != _LINE:
        return None
    waves = [f for f in sp.Mul.make_args(shape.rest) if isinstance(f, sp.cos | sp.sin | sp.erf)]
    line = coefficients(waves[0].args[0], x, 1) if waves else None
    wave = line and (line[1], line[0] - (sp.pi / 2 if isinstance(waves[0], sp.sin) else 0))
    if bell := square(shape.exponent, x):
        rate, centre, weight = -bell[0], bell[1], weight * sp.exp(bell[2])
        if not (shape.power.is_Integer and (n := shape.power) >= 0):
            return None
        if wave and shape.rest == waves[0]:
            formula = standard.gaussian_erf if waves[0].func is sp.erf else standard.gaussian_wave
            return [Use(weight, formula, (rate, centre, *wave, n))]
        if shape.rest == 1:
            shares = [sp.binomial(n, k) * centre ** (n - k) for k in range(n + 1)]
            return [
                Use(weight * s, standard.gaussian, (rate, centre, k))
                for k, s in enumerate(shares)
                if s != 0
            ]
    elif wave and shape == Shape(rest=shape.rest) and (bell := square(waves[0] / shape.rest, x)):
        return [Use(weight / bell[0], standard.cauchy_wave, (bell[2] / bell[0], bell[1], *wave))]
    return None


def _sums(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The sums that stand under a power or a logarithm."""
    bases = (
        node.args[0] for node in sp.preorder_traversal(expr) if isinstance(node, sp.Pow | sp.log)
    )
    return [base for base in bases if base.is_Add and x in free_variables(base)]


def _changes(span: Span, shapes: list[Shape], case: Case) -> Iterator[Move]:
    """Substitutions that bring the integral one step nearer to a classical form."""
    x, low, high = span[2:]
    u = sp.Dummy("u", real=True)
    exponent, inside = shapes[0].exponent, sp.Tuple(shapes[0].exponent, *(s.rest for s in shapes))
    sums = _sums(inside, x)
    exps = [
        e
        for e in sp.preorder_traversal(inside)
        if isinstance(e, sp.exp) and coefficients(e.exp, x, 1)
    ]

    def change(image: sp.Expr, start: sp.Expr, end: sp.Expr, rising: bool = True) -> Change:
        """``image`` runs from ``low`` to ``high`` as u runs from ``start`` to ``end``."""
        slope = image.diff(u) * (1 if rising else -1)
        start, end = map(sp.sympify, (start, end) if rising else (end, start))
        new = Span(sp.Integral, substitute(span.body, {x: image}) * slope, u, start, end)
        reader = _reader(new, case.assuming(*new.facts))
        return Change(image, new._replace(body=reader.formula(reader.read(new.body))))

    if exps:
        shift, slope = coefficients(exps[0].exp, x, 1) or [0, 0]
        if sign := case.sign(slope):
            ends = [sp.exp(sign * e if e in INFINITIES else slope * e + shift) for e in (low, high)]
            yield change((sp.log(u) - shift) / slope, ends[0], ends[1], rising=sign > 0)
    elif inside.has(sp.log(x)):
        yield change(sp.exp(u), -sp.oo if low == 0 else sp.log(low), sp.log(high))
    elif (low, high) == _LINE:
        centres = [found[1] for total in sums if (found := square(total, x))]
        if centres or exponent != 0:
            yield Cut(centres[0] if centres else sp.S.Zero)
    elif low == -sp.oo:
        yield change(high - u, sp.oo, 0, rising=False)
    elif low != 0:
        if high == sp.oo or sums:
            yield (
                change(low + u, 0, high) if high == sp.oo else change(low + (high - low) * u, 0, 1)
            )
    elif (power := _monomial(exponent, x)) and power[1] != 1 and (sign := case.sign(power[1])):
        ends = [0, sp.oo if high == sp.oo else high ** power[1]]
        if sign < 0:
            ends = [sp.oo, 0 if high == sp.oo else ends[1]]
        yield change(u ** (1 / power[1]), ends[0], ends[1], rising=sign > 0)
    elif sums and exponent == 0:
        constant, varying = sums[0].as_independent(x, as_Add=True)
        if (power := _monomial(varying, x)) and case.sign(power[1]) > 0:
            if high == sp.oo:
                yield change((constant / power[0] * u / (1 - u)) ** (1 / power[1]), 0, 1)
            elif (high, power[1]) != (1, 1) and sp.expand(substitute(sums[0], {x: high})) == 0:
                yield change(high * u ** (1 / power[1]), 0, 1)
            elif power[1] == 1 and len({*sums}) == 1 and (sign := case.sign(power[0])):
                ends = [constant, constant + power[0] * high]
                yield change((u - constant) / power[0], ends[0], ends[1], rising=sign > 0)


def _monomial(expr: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """``c`` and ``k`` for which ``expr`` is ``c · x**k``."""
    weight, varying = expr.as_independent(x, as_Add=False)
    base, power = varying.as_base_exp()
    return (weight, power) if base == x else None
