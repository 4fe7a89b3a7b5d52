"""Infinite sums and products: a run of terms, and a proved bound on the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from flint import arb, fmpq

from derive.evaluator.functions import EXP, LOG
from derive.evaluator.germs import Far
from derive.evaluator.matrices import Matrix
from derive.evaluator.scalars import (
    ONE,
    ZERO,
    Scalar,
    TooClose,
    Undecided,
    Undefined,
    Unsupported,
    bounded,
    sign,
    signs,
)
from derive.evaluator.scope import Scope
from derive.evaluator.tails import (
    Diverges,
    Term,
    bounded_or_guessed,
    guess,
    joined,
    narrowest,
    size,
    tail,
)

STARTS = (32, 128, 1024)
TERMS = 7


def infinite_sum(
    term: Term, low: int | None, high: int | None, scope: Scope, node: object
) -> Scalar:
    """The sum from ``low`` to ``high``, where ``None`` is an infinite end."""

    def one_way(nth: Term) -> Scalar:
        return bounded_or_guessed(partial(_sum, nth, scope), partial(_estimate, nth, scope), scope)

    return joined((partial(one_way, nth) for nth in _runs(term, low, high)), node)


def infinite_product(
    term: Term, low: int | None, high: int | None, scope: Scope, node: object
) -> Scalar:
    """The product from ``low`` to ``high``, whose factors must end by being positive."""
    scope.run.approximate = True
    product = ONE
    for nth in _runs(term, low, high):
        try:
            rest, start = _rest(partial(_logarithm, nth), arb(1), scope)
        except (Diverges, Undefined) as failure:
            raise Undecided("the logarithm of an infinite product has no sum") from failure
        for n in range(start):
            product = bounded(product * nth(fmpq(n), 1))
        product *= EXP(rest)
    return product


def _logarithm(nth: Term, n: Scalar, cost: float) -> Scalar:
    return LOG(nth(n, cost))


def _runs(term: Term, low: int | None, high: int | None) -> Iterator[Term]:
    """The terms, as one or two sequences that count from 0."""

    def run(first: int, step: int, n: Scalar, cost: float) -> Scalar:
        value = term(first + step * n, cost)
        if isinstance(value, Matrix):
            raise Unsupported("the evaluator has no rule for an infinite sum of matrices")
        return value

    if high is None:
        yield partial(run, low or 0, 1)
    if low is None:
        yield partial(run, -1 if high is None else high, -1)


def _sum(nth: Term, scope: Scope) -> Scalar:
    first = _partial_sum(nth, 0, STARTS[0])
    try:
        rest, start = _rest(nth, size(first), scope)
    except Diverges:
        _partial_sum(
            nth, STARTS[0], STARTS[-1]
        )  # The sum is infinite only if its terms are defined.
        raise
    return first + _partial_sum(nth, STARTS[0], start) + rest


def _partial_sum(nth: Term, start: int, stop: int) -> Scalar:
    total = ZERO
    for n in range(start, stop):
        total = bounded(total + nth(fmpq(n), 1))
    return total


def _rest(nth: Term, scale: arb, scope: Scope) -> tuple[arb, int]:
    """A ball around the sum from some start on, and that start."""

    def from_(start: int) -> tuple[arb, int]:
        far = Far(start, TERMS, integer=True)
        germ = far.germ(nth(far.x, far.cost))
        if not far.oscillates:
            return tail(germ), start
        if germ.part(1).terms or germ.part(0).terms:
            with suppress(TooClose):
                return tail(germ), start
            if _swings(nth, start):
                raise Undefined("its partial sums oscillate without a limit")
            raise Undecided("the terms of a series may not tend to zero")
        # Terms that tend to zero may be added in pairs, in which alternating signs cancel.
        far = Far(start // 2, TERMS, integer=True)
        pair = nth(2 * far.x, far.cost) + nth(2 * far.x + 1, far.cost)
        return tail(far.germ(pair)), start

    bounds: list[Callable[[], tuple[arb, int]]] = [partial(from_, start) for start in STARTS]
    return narrowest(bounds, scale * 2.0**-scope.run.accuracy)


def _swings(nth: Term, start: int) -> bool:
    """Whether the partial sums at even places and at odd places never move towards each other."""
    far = Far(start // 2, TERMS, integer=True)
    a, b, c = (far.germ(nth(2 * far.x + step, far.cost)) for step in range(3))
    side = sign(a)
    return side != 0 and signs(side * (a + b))[1] <= 0 <= signs(side * (b + c))[0]


def _estimate(nth: Term, scope: Scope) -> Scalar:
    total, stop = ZERO, 0
    for _ in range(5):
        # An odd number of new terms shows up terms that only cancel in pairs.
        previous, start, stop = total, stop, stop + (stop | 1) if stop else STARTS[0]
        total += _partial_sum(nth, start, stop)
        if start and (value := guess(total, previous, size(total), scope)) is not None:
            return value
    raise Undecided("a series converges too slowly to estimate")
