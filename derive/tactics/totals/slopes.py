"""Derivatives of integrals, and limits of partial sums and integrals."""

from __future__ import annotations

from derive.core.logic import tautology
from derive.core.notation import defined
from derive.core.terms import INFINITY, Term, abstract, fresh, node, opened
from derive.core.theorem import Theorem
from derive.core.theorems import limits, totals
from derive.tactics.limits.nearby import both, other_side
from derive.tactics.prover import Prover
from derive.tactics.splits import continued, sides_defined
from derive.tactics.totals.outcomes import applied, outcome_of, value

_MAX_ORDER = 6


def differentiated(prover: Prover, term: Term) -> Theorem | None:
    """The derivative of an integral, in a number."""
    over, t, order, *place = term.args
    plain = not place and t.sort.kind == "number" and order.op == "number"
    if not plain or over.args[0].op not in ("integral", "antiderivative"):
        return None
    if order.data in range(2, _MAX_ORDER + 1):
        return _repeatedly(prover, term)
    equation = _once(prover, term) if order.data == 1 else None
    if equation is None or not prover.has_work(value(equation)):
        return equation
    valued = prover.granting(sides_defined(prover, equation)[1])
    return continued(equation, valued.resolved(value(equation))[1])


def _once(prover: Prover, term: Term) -> Theorem | None:
    over, t, _ = term.args
    s, x = fresh(), fresh()
    f, *ends = over(s).args
    moving = [abstract([s], end) for end in ends if s in end.free]
    if over(s).op == "antiderivative":
        if s in f.free or ends != [s]:
            return None
        return prover.by(totals.antiderivative, f, t, using=[prover.exists(term)])
    if s in f.free or len(moving) != 1:
        if any(end.op == "infinity" for end in ends):
            return None
        a, b = (abstract([s], end) for end in ends)
        return applied(prover, x, totals.leibniz, abstract([s, x], f(x)), a, b, t)
    [fixed] = (end for end in ends if s not in end.free)
    exists = prover.prove(defined(over(t))) or prover.exists(over(t))
    if fixed is ends[1]:
        law = prover.by(totals.backwards, f, fixed, moving[0](t), 0)
        exists = tautology((exists, law), defined(node("integral", f, fixed, moving[0](t))))
    slopes = prover.by(totals.moving_end, f, fixed, *moving, t, using=[exists])
    return tautology((slopes,), slopes.statement.args[fixed is ends[1]])


def _repeatedly(prover: Prover, term: Term) -> Theorem | None:
    over, t, order = term.args
    law = prover.by(limits.successive, over, t, order, order.data - 1)
    _, sameness = prover.rewritten(other_side(law))
    return both(law, *sameness) if sameness else None


def endless(limit: Term) -> Term | None:
    """The total whose partial sums or integrals a limit is taken of, if it is such a limit."""
    [n], body = opened(limit.args[0])
    if limit.args[1] is not INFINITY or body.op != ("sum" if n.sort.whole else "integral"):
        return None
    f, low, high = body.args
    return node(body.op, f, low, INFINITY) if high is n and n not in f.free | low.free else None


def as_limit(prover: Prover, limit: Term, outcome: Theorem) -> Theorem:
    """The outcome for such a limit, from that of its total."""
    f, low, _ = opened(limit.args[0])[1].args
    if limit.args[0].sort.arguments[0].whole:
        law = prover.by(totals.partial_sums, f, low, value(outcome))
        return outcome_of(prover, limit, law, outcome)
    return prover.by(totals.partial_integrals, f, low, value(outcome), using=[outcome])
