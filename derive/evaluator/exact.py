"""Irrational constants that remember their closed form.

Balls never show that two numbers are equal, yet a join, a limit or an equation among the
hypotheses can turn on ``log 2 − log 2 = 0``. Within ``closed_forms()``, a constant is a ball
together with a SymPy number. It counts as zero only if both agree that it is.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

import sympy as sp
from flint import arb, fmpq

from derive.evaluator.scalars import (
    ONE,
    ZERO,
    Extended,
    Scalar,
    by_squaring,
    floor,
    reciprocal,
    signs,
)

if TYPE_CHECKING:
    from derive.evaluator.functions import Function

# Past these sizes a constant is a plain ball again, so that SymPy's work stays small.
MAX_NODES = 60
MAX_HEIGHT = 128
MAX_TERMS = 300
MAX_NESTING = 3  # SymPy's test of a sign doubles in cost with each function inside another.
MAX_ROOT = 12  # SymPy multiplies out the base of a root to a power as high as its degree.

_KEEPING = ContextVar("closed_forms", default=False)
keeping_closed_forms = _KEEPING.get


@contextmanager
def closed_forms() -> Iterator[None]:
    """Keep the closed form of each irrational constant that is computed in this block."""
    token = _KEEPING.set(True)
    try:
        yield
    finally:
        _KEEPING.reset(token)


class Exact(Extended):
    """An irrational constant: its closed form and a ball around it."""

    rank = 0

    def __init__(self, form: sp.Expr, ball: arb) -> None:
        self.form, self.ball = form, ball

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Exact) and self.form == other.form

    def __hash__(self) -> int:
        return hash(self.form)

    def plus(self, other: Scalar) -> Scalar:
        total = self.ball + plain(other)
        if not _has_form(other):
            return total
        form = self.form + closed_form(other)
        return ZERO if 0 in total and _vanishes(form) else constant(form, total)

    def times(self, other: Scalar) -> Scalar:
        product = self.ball * plain(other)
        return constant(self.form * closed_form(other), product) if _has_form(other) else product

    def reciprocal(self) -> Scalar:
        return constant(1 / self.form, reciprocal(self.ball))

    def signs(self) -> tuple[int, int]:
        return signs(self.ball)

    def apply(self, function: Function) -> Scalar:
        return applied(function, self)

    def raised(self, count: int) -> Scalar:
        return by_squaring(self if count <= MAX_HEIGHT else self.ball, count)

    def floor(self) -> Scalar:
        return floor(self.ball)


def applied(function: Function, x: fmpq | Exact) -> Scalar:
    """The value of ``function`` at ``x``, with its closed form if that is short."""
    ball = function.ball(arb(plain(x)))
    small = _has_form(x) and abs(plain(x)) < MAX_HEIGHT and ball.is_finite()
    if (exponent := function.exponent) is not None:
        small = small and exponent.q <= MAX_ROOT and abs(exponent) <= MAX_HEIGHT
    small = small and _nesting(closed_form(x)) < MAX_NESTING
    return constant(function.form(closed_form(x)), ball) if small and function.form else ball


def constant(form: sp.Expr, ball: arb) -> Scalar:
    """The scalar with this closed form, which ``ball`` contains."""
    if form.is_Rational:
        value = fmpq(form.p, form.q)
        return value if ball.overlaps(arb(value)) else ball
    nodes = list(sp.preorder_traversal(form))
    tall = any(n.is_Rational and max(abs(n.p), n.q).bit_length() > MAX_HEIGHT for n in nodes)
    deep = any(n.is_Pow and n.exp.is_Rational and n.exp.q > MAX_ROOT for n in nodes)
    return ball if tall or deep or len(nodes) > MAX_NODES else Exact(form, ball)


def plain(x: Scalar) -> Scalar:
    """``x`` without a closed form."""
    return x.ball if isinstance(x, Exact) else x


def closed_form(x: fmpq | Exact | int) -> sp.Expr:
    """``x`` as a SymPy number."""
    if isinstance(x, Exact):
        return x.form
    ratio = x * ONE
    return sp.Rational(int(ratio.p), int(ratio.q))


def _has_form(x: Scalar) -> bool:
    return x.height_bits() <= MAX_HEIGHT if isinstance(x, fmpq) else isinstance(x, Exact | int)


def _nesting(form: sp.Expr) -> int:
    return max(map(_nesting, form.args), default=0) + form.is_Function


def _vanishes(form: sp.Expr) -> bool:
    if form == 0:
        return True
    numerator = form.as_numer_denom()[0]
    return _terms(numerator) <= MAX_TERMS and sp.expand(numerator) == 0


def _terms(form: sp.Expr) -> int:
    """A bound on the number of terms that expanding ``form`` makes."""
    if form.is_Pow and form.exp.is_Rational:
        return _terms(form.base) ** min(abs(form.exp.p) // form.exp.q + 1, MAX_TERMS)
    counts = [_terms(arg) for arg in form.args]
    return min(sum(counts) if form.is_Add else sp.prod(counts), MAX_TERMS + 1)
