"""Derivatives that the table does not give: of closed forms, and at an isolated point."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from derive.core.notation import equal
from derive.core.sorts import REAL
from derive.core.terms import ZERO, Term, as_term, function, node
from derive.core.theorem import Theorem
from derive.core.theorems.limits import quotient, successive
from derive.tactics.limits.nearby import both, other_side, with_closed_forms
from derive.tactics.prover import Prover
from derive.tactics.splits import by_cases, decide, joined


def of_closed_form(prover: Prover, term: Term) -> Theorem | None:
    """A derivative, with the closed forms in its body that hold around the point."""
    _, sameness = with_closed_forms(prover, term)
    return _onward(prover, *sameness) if sameness else None


def _onward(prover: Prover, sameness: Theorem) -> Theorem:
    _, more = prover.requiring(sameness).rewritten(other_side(sameness))
    return both(sameness, *more) if more else sameness


@lru_cache(maxsize=1 << 14)
def has_isolated_point(term: Term) -> bool:
    """Whether some derivative in the term is of a function that treats one point apart."""
    if term.op == "joined":
        return not term.ops.isdisjoint(("==", "!="))
    if not term.ops >= {"if", "derivative"}:
        return False
    return any(_isolated(term)) or any(map(has_isolated_point, term.args))


def _isolated(term: Term) -> Iterator[Term]:
    """Each ``c`` in a test ``x == c`` or ``x != c``, where ``x`` is the derivative's variable."""
    if term.op != "derivative" or term.args[0].op != "function":
        return
    x = Term("bound", (), (0, REAL))
    waiting = [term.args[0].args[0]] if term.args[0].sort.arguments == (REAL,) else []
    while waiting:
        part = waiting.pop()
        if part.op in ("==", "!=") and x in part.args:
            yield from (side for side in part.args if not side.loose)
        elif part.op != "function" and not part.ops.isdisjoint(("==", "!=")):
            waiting += part.args


def at_isolated_point(prover: Prover, term: Term) -> Theorem | None:
    """Where a function has a value of its own, its derivative is taken as a limit."""
    c, (f, x, order, *_) = next(_isolated(term), None), term.args
    if c is None or order.op != "number" or order.data < 1 or prover.sees(node("!=", x, c)):
        return None
    if order.data > 1:
        return _onward(prover, prover.by(successive, f, x, order, as_term(order.data - 1)))

    def rule(case: Prover) -> Theorem:
        if not decide(case, equal(x, c)):
            equation = equal(term, case.normal(term))
            return case._by_algebra(equation, 2) or case.absurd(equation)
        chords = function(lambda h: (f(c + h) - f(c)) / h)
        slope, right = case.resolved(node("limit", chords, ZERO, data=1))
        return case.requiring(right).by(quotient, f, c, x, slope, using=[right])

    return joined(by_cases(rule, prover, term), prover, term)
