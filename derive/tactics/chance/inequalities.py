"""Inequalities between means, all from one fact: what is never negative has no negative mean."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import combinations, islice

from derive.core import logic
from derive.core.terms import ONE, Term, abstract, fresh, node, substitute
from derive.core.theorem import Theorem
from derive.core.theorems import chance as theorems
from derive.tactics.chance.existence import has_mean, mentioned
from derive.tactics.chance.outcomes import (
    almost_surely,
    factors_of,
    parts_of,
    product_of,
    shown,
    valuing,
)
from derive.tactics.prover import Prover

_MOST_PAIRS = 10


def by_monotonicity(prover: Prover, statement: Term) -> Theorem | None:
    """An inequality, from the signs of its means, from a tangent, or by Cauchy–Schwarz."""
    if statement.op not in ("<", "<=", ">", ">=", "!=") or statement.args[0].sort.shape:
        return None
    means = list(dict.fromkeys(_outermost(statement)))
    existing = [theorem for term in means if (theorem := mentioned(prover, term))]
    if not existing:
        return None
    prover = valuing(prover, *existing)
    for find in (_signs, _tangent, _products):
        with prover.attempt():
            lemmas = list(find(prover, statement, existing))
            prover = reduce(Prover.learning, lemmas, prover)
            if lemmas and (theorem := prover.without(by_monotonicity).prove_fully(statement, 3)):
                return theorem
    return None


def _outermost(term: Term) -> Iterator[Term]:
    """The means that lie under no binder and in no branch."""
    if term.op == "mean":
        yield term
    elif term.op not in ("function", "if", "formal_mean"):
        yield from (found for part in term.args for found in _outermost(part))


def _signs(prover: Prover, statement: Term, existing: list[Theorem]) -> Iterator[Theorem]:
    """The signs of the means, and of the pieces that they are multiplied out into."""
    atoms = (atom.args for atom in parts_of(prover.rewritten(statement)[0], "formal_mean"))
    written = (theorem.statement.args[0].args for theorem in existing)
    for body, setting in dict.fromkeys([*written, *atoms]):
        if theorem := _signed(prover, body, setting) or _signed(prover, -body, setting):
            yield theorem


def _signed(prover: Prover, body: Term, setting: Term, depth: int = 1) -> Theorem | None:
    if (weak := almost_surely(prover, body >= 0, setting, depth)) is None:
        return None
    if (existing := has_mean(prover, body, setting)) is None:
        return None
    strict = almost_surely(prover, body > 0, setting, depth)
    entry = theorems.positive if strict else theorems.nonnegative
    return prover.by(entry, body, setting, using=[existing, strict or weak])


def _tangent(prover: Prover, statement: Term, existing: list[Theorem]) -> Iterator[Theorem]:
    """The gap is the mean of its tangent in the means, as in Jensen's proof."""
    low, high = statement.args if statement.op[0] == "<" else statement.args[::-1]
    gap, setting = high - low, existing[0].statement.args[0].args[1]
    if gap.random:
        return
    slots = {theorem.statement.args[0]: fresh() for theorem in existing}
    shape, back = _in_slots(gap, slots), {slot: term for term, slot in slots.items()}
    tangent = gap
    for term, slot in slots.items():
        slope = substitute(
            prover.normal(node("derivative", abstract([slot], shape), slot, 1)), back
        )
        tangent = slope * (term.args[0] - term) + tangent
    relation = ">" if statement.op in ("<", ">") else ">="
    sure = almost_surely(prover, node(relation, tangent, 0), setting)
    if sure and (known := has_mean(prover, tangent, setting)):
        entry = theorems.positive if relation == ">" else theorems.nonnegative
        theorem = prover.by(entry, tangent, setting, using=[known, sure])
        yield logic.noted(theorem, "the mean of what is never negative")


def _in_slots(term: Term, slots: dict[Term, Term]) -> Term:
    if term in slots or "mean" not in term.ops or term.op == "mean":
        return slots.get(term, term)
    return Term(term.op, tuple(_in_slots(part, slots) for part in term.args), term.data)


def _products(prover: Prover, statement: Term, existing: list[Theorem]) -> Iterator[Theorem]:
    """Cauchy–Schwarz for the variables whose second moments the claim mentions."""
    setting = existing[0].statement.args[0].args[1]
    bodies = (factors_of(theorem.statement.args[0].args[0]) for theorem in existing)
    halves = (sorted(factors, key=repr) for factors in bodies)
    roots = [product_of(factors[::2]) for factors in halves if factors[::2] == factors[1::2]]
    for pair in islice(combinations([*roots, ONE], 2), _MOST_PAIRS):
        squares = [has_mean(prover, root**2, setting) for root in pair]
        if all(squares):
            yield prover.by(theorems.cauchy_schwarz, *pair, setting, using=shown(*squares))
