"""A claim about a sample's statistics is shorter to prove for any numbers in their place."""

from __future__ import annotations

from collections.abc import Iterator

from derive.core import logic
from derive.core.logic import tautology
from derive.core.terms import Term, fresh
from derive.core.theorem import Theorem
from derive.tactics.assumptions import supposing_all
from derive.tactics.parts import replaced
from derive.tactics.prover import DEPTH, Prover


def for_any_statistics(prover: Prover, statement: Term) -> Theorem | None:
    """An optimum or an integral, from what the hypotheses say of its sums, and their signs."""
    if statement.op != "==" and statement.data not in ("least", "only"):
        return None
    # In an optimum the sums may cancel one another, so each keeps a name of its own.
    kinds = ("sum", "add") if statement.op == "==" else ("sum",)
    names = {total: fresh() for total in dict.fromkeys(_statistics(statement, kinds))}
    general = replaced(statement, names)
    if not names or "sum" in general.ops:
        return None
    signs = (prover.prove(total > 0, 1) or prover.prove(total >= 0, 1) for total in names)
    known = {replaced(t.statement, names): t for t in (*prover.facts, *filter(None, signs))}
    # What is known of single observations would only slow the search.
    facts = [fact for fact in known if fact.ops.isdisjoint(("sum", "forall"))]
    with prover.budget.share(0.9):
        if theorem := Prover(prover.session).assuming(*facts).prove(general, DEPTH):
            lemma = logic.generalise((*names.values(),), supposing_all(facts, theorem))
            premises = prover.instance(lemma, *names), *(known[fact] for fact in facts)
            return tautology(premises, statement)
    return None


def _statistics(term: Term, kinds: tuple[str, ...]) -> Iterator[Term]:
    """The largest numbers of those kinds that hold finite sums, and no bound variable."""
    plain = not term.loose and term.ops.isdisjoint(("infinity", "integral", "limit"))
    if term.op in kinds and plain and "sum" in term.ops and not term.sort.shape:
        yield term
    elif "sum" in term.ops:
        for arg in term.args:
            yield from _statistics(arg, kinds)
