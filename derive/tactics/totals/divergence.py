"""That a total has no value, or is infinite, by the size of its body near an end."""

from __future__ import annotations

from derive.core.budget import GaveUp, obstacles_ignored
from derive.core.notation import unequal
from derive.core.terms import INFINITY, Term, abstract, node
from derive.core.theorem import Theorem
from derive.core.theorems import totals
from derive.tactics.limits.values import outcome as limit_outcome
from derive.tactics.prover import Prover
from derive.tactics.splits import sign, value_of
from derive.tactics.totals.outcomes import applied, outcome_of, value


def diverges(prover: Prover, term: Term, x: Term) -> Theorem:
    """The outcome for a total that diverges, with ``x`` as its variable. Raises ``GaveUp``."""
    f, low, high = term.args
    if term.op == "sum" and high is INFINITY:
        return _series(prover, term, x)
    for end, side in ((high, -1), (low, 1)) if term.op == "integral" else ():
        weight = x if end.op == "infinity" else x + -1 * end
        with obstacles_ignored():
            size = limit_outcome(
                prover, node("limit", abstract([x], weight * f(x)), end, data=side)
            )
            facts = _nonzero(prover, size)
            law = prover.by(totals.heavy_end, f, low, high, value(size))
            return _with_sign(prover, outcome_of(prover, term, law, *facts), x)
    raise GaveUp("no closed form was found")


def _nonzero(prover: Prover, limit: Theorem) -> list[Theorem]:
    """The outcome for a limit, with the sign of its value. Raises ``GaveUp`` if that is 0."""
    if (found := value_of(limit)) is None:
        return [limit]
    if not (side := sign(prover, found)):
        raise GaveUp("the body is small at this end")
    return [limit, *map(prover.insist, (found > 0 if side > 0 else found < 0, unequal(found, 0)))]


def _with_sign(prover: Prover, absent: Theorem, x: Term) -> Theorem:
    """That an integral with no value is infinite, if its body keeps one sign."""
    term = absent.statement.args[0].args[0]
    for side in (1, -1):
        with obstacles_ignored():
            law = applied(prover, x, totals.one_signed, *term.args, side)
            known = prover.insist(node(">" if side > 0 else "<", side, 0))
            return outcome_of(prover, term, law, absent, known)
    return absent


def _series(prover: Prover, term: Term, k: Term) -> Theorem:
    f, low, _ = term.args
    g = abstract([k], _size(prover, f(k), k))
    if g is f:
        with obstacles_ignored():
            size = limit_outcome(prover, node("limit", abstract([k], k * f(k)), INFINITY, data=-1))
            facts = _nonzero(prover, size)
            law = applied(prover, k, totals.heavy_tail, f, low, value(size))
            return outcome_of(prover, term, law, *facts)
    size = limit_outcome(prover, node("limit", g, INFINITY, data=-1))
    facts = _nonzero(prover, size)
    law = applied(prover, k, totals.small_terms, f, g, low, value(size))
    return outcome_of(prover, term, law, *facts)


def _size(prover: Prover, body: Term, k: Term) -> Term:
    """The body without the signs that alternate with ``k``."""
    if body.op == "multiply":
        return node("multiply", *(_size(prover, part, k) for part in body.args))
    if body.op == "power" and k in body.args[1].free and k not in body.args[0].free:
        return (-body.args[0]) ** body.args[1] if sign(prover, body.args[0]) < 0 else body
    return body
