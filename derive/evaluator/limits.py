"""The meaning of a limit, read off the function's germ."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import combinations, pairwise

import sympy as sp
from flint import arb, ctx, fmpq

from derive.evaluator.exact import plain
from derive.evaluator.germs import Far
from derive.evaluator.logic import differences, has_sign
from derive.evaluator.scalars import (
    ONE,
    Infinite,
    Scalar,
    TooClose,
    Undecided,
    Undefined,
    Unsupported,
    is_zero,
    reciprocal,
    sign,
    signs,
)
from derive.evaluator.scope import Scope, remembered, rule
from derive.evaluator.tails import Term, bounded_or_guessed, guess, size
from derive.precision import working_precision
from derive.terms.binding import free_variables, rebuild

START = 2**200
TERMS = (3, 6, 11)
PHASES = (0, 1, 2, 4)
SKEW = fmpq(13, 10)  # It keeps the phases of a real variable off the zeros of sin(πx).
PROBES = (2**48, 2**64)
PROBE_PRECISION = 1024
EXTRAPOLATED = [2**k for k in range(1, 9)]


@rule(sp.Limit)
@remembered
def _limit(node: sp.Limit, scope: Scope) -> Scalar:
    body, variable, point, direction = node.args
    if not isinstance(variable, sp.Symbol):
        raise Unsupported("the evaluator takes limits in a symbol only")

    if point is sp.oo and (unending := _unending(body, variable)) is not None:
        try:
            return scope.scalar(unending)
        except Infinite as infinity:
            raise Infinite(
                infinity.direction, node if infinity.node is unending else None
            ) from None

    def approach(side: int) -> Term:
        """The body as a function of a variable that tends to ``+∞``."""
        centre = None if point.is_infinite else scope.scalar(point)

        def term(x: Scalar, cost: float) -> Scalar:
            near = side * x if centre is None else centre + side * reciprocal(x)
            return scope.binding({variable: near}, cost).scalar(body)

        return term

    sides = {sp.oo: [1], -sp.oo: [-1]}.get(point)
    if sides is None and (point.is_infinite or variable.is_integer):
        raise Unsupported(f"the evaluator has no rule for a limit at {point}")
    terms = list(map(approach, sides or [1 if c == "+" else -1 for c in direction.name]))
    estimate = _extrapolated if point.is_infinite and body.has(sp.Sum, sp.Product) else _probed
    bound = partial(_agreed, terms, partial(_enclosed, node), partial(_is_same, None), node)
    guessed = partial(_agreed, terms, partial(estimate, scope), partial(_is_same, scope), node)
    if variable.is_integer and point is sp.oo:
        bound = partial(_enclosed, node, terms[0], True)
    return bounded_or_guessed(bound, guessed, scope)


def _unending(body: sp.Expr, variable: sp.Symbol) -> sp.Expr | None:
    """The infinite sum, product or integral of which ``body`` is the part up to ``variable``."""
    if not isinstance(body, sp.Sum | sp.Product | sp.Integral) or len(body.limits[-1]) != 3:
        return None
    index, low, high = body.limits[-1]
    unending = rebuild(body, [*body.args[:-1], sp.Tuple(index, low, sp.oo)])
    shift, rest = high.as_coeff_Add()
    moves_alone = rest == variable and shift.is_Integer and variable not in free_variables(unending)
    return unending if moves_alone else None


def _agreed(terms: list[Term], take: Callable, same: Callable, node: sp.Limit) -> Scalar:
    """The limit that all the sides share."""
    values = []
    for term in terms:
        try:
            values.append(take(term))
        except Infinite as infinity:
            if infinity.node is not node:
                raise
            values.append(infinity)
    first, last = values[0], values[-1]
    ends = {x.direction if isinstance(x, Infinite) else 0 for x in values}
    if len(ends) > 1 or (ends == {0} and first is not last and not same(first - last)):
        raise Undefined("its limits from the two sides differ")
    if isinstance(first, Infinite):
        raise first
    return first


def _is_same(estimating: Scope | None, gap: Scalar) -> bool:
    if estimating is None:
        return sign(gap) == 0
    if signs(gap) in ((1, 1), (-1, -1)):
        raise Undecided("its limits from the two sides seem to differ")
    return True


def _enclosed(node: sp.Limit, term: Term, integer: bool = False) -> Scalar:
    try:
        return _along(node, term, integer)
    except _Oscillates:
        ends: list[Scalar | Infinite] = []
        for phase in PHASES:
            with suppress(_Oscillates, Undefined):
                try:
                    ends.append(_along(node, term, integer, phase * (ONE if integer else SKEW)))
                except Infinite as infinity:
                    ends += [infinity] * (infinity.node is node)
        if any(has_sign(differences(a, b)[0], "!=") for a, b in combinations(ends, 2)):
            raise Undefined("it oscillates without a limit") from None
        raise


class _Oscillates(TooClose):
    def __init__(self) -> None:
        super().__init__("a function may oscillate without a limit")


def _along(node: sp.Limit, term: Term, integer: bool, phase: fmpq | None = None) -> Scalar:
    """The limit; with a ``phase``, a ball around all the values that a subsequence clusters at."""
    tries = TERMS if phase is None else TERMS[:1]
    for terms in tries:
        far = Far(START, terms, integer, phase)
        try:
            germ = far.germ(term(far.x, far.cost))
            if germ.part(1).terms:
                raise Infinite(sign(germ), node)
        except Undecided as doubt:
            if terms < tries[-1]:
                continue
            raise _Oscillates if far.oscillates else doubt from None
        value = germ.constant
        # A ball may hide a remainder, which more terms would separate from the constant.
        if not isinstance(value, arb) or (len(germ.terms) < terms or germ.part(-1).terms):
            break
    if isinstance(value, arb) and far.oscillates and phase is None:
        raise _Oscillates
    if isinstance(value, arb) and not value.is_finite():
        raise TooClose("a limit is too large to bound")
    return value


def _probed(scope: Scope, term: Term) -> Scalar:
    with working_precision(max(ctx.prec, PROBE_PRECISION)):
        near, nearer = (plain(term(fmpq(probe), 4)) for probe in PROBES)
        odd = plain(term(fmpq(PROBES[-1] + 1), 4))
    return _settled(nearer, [near, odd], scope)


def _extrapolated(scope: Scope, term: Term) -> Scalar:
    """Richardson's extrapolation, for a sum that can be taken to a few hundred terms only."""
    column = [term(fmpq(n), 1) for n in EXTRAPOLATED]
    raw = column[-2:]
    if is_zero(size(raw[1])) or size(raw[1] - raw[0]) < size(raw[1]) * 1e-12:
        return _settled(raw[1], raw[:1], scope)
    for order in range(1, len(column) - 1):
        column = [b + (b - a) * (ONE / (2**order - 1)) for a, b in pairwise(column)]
    return _settled(column[1], column[:1], scope)


def _settled(value: Scalar, others: list[Scalar], scope: Scope) -> Scalar:
    furthest = max(others, key=lambda other: size(value - other))
    estimate = guess(value, furthest, size(value) + 1, scope)
    if estimate is None:
        raise Undecided("a function does not seem to settle on a limit")
    return estimate
