"""Proposals, worked out in SymPy, for how to evaluate a total. A wrong one costs only time."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from derive.core.budget import GaveUp
from derive.tactics.bounded import MOST_EVENTS, counted
from derive.tactics.totals.proposals.case import Case
from derive.tactics.totals.proposals.integrals import integral_moves
from derive.tactics.totals.proposals.moves import Move, Span
from derive.tactics.totals.proposals.summation import sum_moves
from derive.terms.binding import free_variables
from derive.terms.claim import walk

_MAX_COUNT = 1000


def moves(span: Span, case: Case) -> Iterator[Move]:
    """Moves that may evaluate ``span``, the cheap ones first."""
    _refuse_huge(span)
    found = (integral_moves if span.kind is sp.Integral else sum_moves)(span, case)
    while (move := counted(lambda: next(found, None), 2 * MOST_EVENTS, case.budget)) is not None:
        yield move


def _refuse_huge(span: Span) -> None:
    """Such a power or index would be too large for one step of arithmetic."""
    moving = [part for part in walk(span.body) if span.x in free_variables(part)]
    numbers = [part.exp.as_coeff_Add()[0] for part in moving if part.is_Pow]
    if span.kind is sp.Sum:
        numbers += [part.args[0] for part in moving if part.is_Add] + [span.low, span.high]
    if any(number.is_Rational and abs(number) > _MAX_COUNT for number in numbers):
        raise GaveUp(f"powers and indices above {_MAX_COUNT} are not evaluated")
