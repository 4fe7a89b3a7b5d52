"""An objective in a sample's statistics is as well studied for any numbers in their place."""

from __future__ import annotations

from collections.abc import Iterator

from derive.core import logic
from derive.core.domain import is_analytic
from derive.core.logic import tautology
from derive.core.terms import Term, fresh
from derive.core.theorem import Theorem
from derive.tactics.optima.minima import about_optima
from derive.tactics.optima.regions import replaced, supposing_all
from derive.tactics.prover import Prover


def for_any_statistics(prover: Prover, statement: Term) -> Theorem | None:
    """A statement about an optimum, from what the hypotheses say of its sums and their signs."""
    if statement.op != "about" or statement.data not in ("least", "only"):
        return None
    names = {total: fresh() for total in dict.fromkeys(_statistics(statement))}
    general = replaced(statement, names)
    if not names or "sum" in general.ops:
        return None
    signs = (prover.prove(total > 0, 1) or prover.prove(total >= 0, 1) for total in names)
    known = {replaced(t.statement, names): t for t in (*prover.facts, *filter(None, signs))}
    # What is known of single observations would only slow the search.
    facts = [fact for fact in known if fact.ops.isdisjoint(("sum", "forall"))]
    with prover.budget.share(0.9):
        if theorem := about_optima(Prover(prover.session).assuming(*facts), general):
            lemma = logic.generalise((*names.values(),), supposing_all(facts, theorem))
            return tautology(
                (prover.instance(lemma, *names), *(known[fact] for fact in facts)), statement
            )
    return None


def _statistics(term: Term) -> Iterator[Term]:
    """The finite sums that no bound variable enters."""
    if term.op == "sum" and not term.loose and not term.sort.shape and not is_analytic(term):
        yield term
    elif "sum" in term.ops:
        for arg in term.args:
            yield from _statistics(arg)
