"""Untrusted proposals for the kernel's rules of analysis. A wrong one costs only time."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from derive.core.budget import GaveUp
from derive.search.integrals import integral_moves
from derive.search.summation import sum_moves
from derive.tactics.analysis.cases import Case
from derive.tactics.analysis.moves import Move, Span
from derive.tactics.bounded import MOST_EVENTS, counted
from derive.terms.binding import free_variables
from derive.terms.claim import walk

_MAX_COUNT = 1000


class Oracle:
    """Suggests how to evaluate an integral or a sum."""

    def moves(self, span: Span, case: Case) -> Iterator[Move]:
        """Moves that may evaluate ``span``, the cheap ones first."""
        _refuse_huge(span)
        found = (integral_moves if span.kind is sp.Integral else sum_moves)(span, case)
        while (
            move := counted(lambda: next(found, None), 2 * MOST_EVENTS, case.context.budget)
        ) is not None:
            yield move


def _refuse_huge(span: Span) -> None:
    """Such a power or index would be too large for one step of arithmetic."""
    moving = [part for part in walk(span.body) if span.x in free_variables(part)]
    numbers = [part.exp.as_coeff_Add()[0] for part in moving if part.is_Pow]
    if span.kind is sp.Sum:
        numbers += [part.args[0] for part in moving if part.is_Add] + [span.low, span.high]
    if any(number.is_Rational and abs(number) > _MAX_COUNT for number in numbers):
        raise GaveUp(f"powers and indices above {_MAX_COUNT} are not evaluated")
