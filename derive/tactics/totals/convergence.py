"""That a total converges, and that it converges absolutely."""

from __future__ import annotations

from derive.core.budget import obstacles_ignored
from derive.core.logic import tautology
from derive.core.notation import call, defined, for_all, implies
from derive.core.sorts import REAL
from derive.core.terms import ONE, Term, abstract, node
from derive.core.theorem import Theorem, assumed
from derive.core.theorems import totals
from derive.tactics.parts import flattened
from derive.tactics.prover import Prover
from derive.tactics.splits import sides_defined
from derive.tactics.totals.evaluation import Total
from derive.tactics.totals.linear import existing
from derive.tactics.totals.outcomes import applied, is_total
from derive.tactics.totals.resolvers import closed_form


def converging(prover: Prover, statement: Term) -> Theorem | None:
    """That a total with no closed form has a value."""
    if statement.op != "defined" or not is_total(term := statement.args[0]) or term.op == "product":
        return None
    if theorem := existing(prover, term):
        return theorem
    both = _dominated(prover, term)
    return both and tautology((both,), statement)


def absolutely(prover: Prover, term: Term) -> Theorem | None:
    """That the total of the size of a total's body has a value. It assumes nothing new."""
    f, low, high = term.args
    goal = defined(totals.total(f, low, high, lambda x: call("abs", f(x))))
    if both := _dominated(prover, term):
        return tautology((both,), goal)
    return _surely_defined(prover, goal.args[0])


def _surely_defined(prover: Prover, term: Term) -> Theorem | None:
    with obstacles_ignored():
        equation = closed_form(prover, term)
        if equation and equation.assumptions <= assumed((*prover.facts, *prover.granted)):
            return sides_defined(prover, equation)[0]
    return None


def _dominated(prover: Prover, term: Term) -> Theorem | None:
    """That a total converges absolutely, by a larger body that has a closed form.

    The factors whose sign is not known make up u, and the others w. Then ``|uw| ≤ (1 + u²) w / 2``.
    """
    total = Total(prover, term)
    x, within = total.x, total.inside
    body = total.body.args[0] if total.body.data == "abs" else total.body
    plain, unsigned = [ONE], [ONE]
    for factor in flattened("multiply", body):
        if factor.data in ("sin", "cos", "erf", "tanh", "sign") and factor.op == "call":
            continue  # Its size is at most 1.
        if x not in factor.free:
            plain.append(call("abs", factor))
        elif side := next((s for s in (1, -1) if within.prove(s * factor >= 0, 2)), 0):
            plain.append(side * factor)
        else:
            unsigned.append(factor)
    u, w = node("multiply", *unsigned), node("multiply", *plain)
    larger = abstract([x], (1 + u**2) * w / 2 if unsigned[1:] else w)
    if not (exists := _surely_defined(prover, node(term.op, larger, total.low, total.high))):
        return None
    with obstacles_ignored():
        bound = _bounded(within, total.body, larger(x), u, w)
        general = prover.every([x], total.guard, bound)
        values = total.f, larger, total.low, total.high
        return applied(prover, x, totals.dominated, *values, using=[exists, general])
    return None


def _bounded(prover: Prover, body: Term, larger: Term, u: Term, w: Term) -> Theorem:
    """That ``|body| ≤ larger``, from the same inequality between plain variables."""

    def lemma(b: Term, g: Term, u: Term, w: Term) -> Term:
        size = (b**2 <= (u * w) ** 2) & (w >= 0) & (2 * g >= (1 + u**2) * w)
        return implies(size, call("abs", b) <= g)

    general = Prover(prover.session).insist(for_all(lemma, *[REAL] * 4))
    return prover.detach(prover.instance(general, body, larger, u, w))
