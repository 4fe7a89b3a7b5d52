"""Untrusted proposals for the kernel's rules of analysis. A wrong one costs only time."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from derive.kernel.analysis.cases import Case
from derive.kernel.analysis.moves import Move, Span
from derive.search.bounded import MOST_EVENTS, counted
from derive.search.integrals import integral_moves
from derive.search.summation import sum_moves


class Oracle:
    """Suggests how to evaluate an integral or a sum."""

    def moves(self, span: Span, case: Case) -> Iterator[Move]:
        """Moves that may evaluate ``span``, the cheap ones first."""
        found = (integral_moves if span.kind is sp.Integral else sum_moves)(span, case)
        while True:
            with counted(2 * MOST_EVENTS, case):
                move = next(found, None)
            if move is None:
                return
            yield move
