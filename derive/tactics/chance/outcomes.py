"""Reasoning inside a mean, where only what holds almost surely is known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.chance import Cells, entries, surely
from derive.core.logic import tautology
from derive.core.notation import defined, equal, mean, same
from derive.core.terms import ONE, ZERO, Term, fresh, node
from derive.core.theorem import Theorem
from derive.core.theorems import chance as theorems
from derive.tactics.prover import GLANCE, SIDE_DEPTH, Prover
from derive.tactics.splits import continued

NO_CELLS = node("cells", data=Cells())


def at_an_outcome(prover: Prover, setting: Term) -> Prover:
    """The prover that knows what is not random, and what holds almost surely."""
    key = at_an_outcome, prover.facts, prover.granted, setting
    if key not in prover.session.memo:
        inside = replace(prover, facts=_certain(prover.facts), granted=_certain(prover.granted))
        sure = (
            fact.args[0]
            for fact in prover.stated
            if fact.args[1:] == (setting,) and fact.op == "always"
        )
        prover.session.memo[key] = inside.assuming(*sure)
    return prover.session.memo[key]


def _certain(facts: tuple[Theorem, ...]) -> tuple[Theorem, ...]:
    """The facts that are not random, as theorems that assume nothing of the outcome."""
    return tuple(
        logic.assume(fact.statement) if any(a.random for a in fact.assumptions) else fact
        for fact in facts
        if not fact.statement.random and fact.statement.op != "always"
    )


def lifted(prover: Prover, theorem: Theorem, setting: Term) -> Theorem:
    """That what was proved ``at_an_outcome`` holds almost surely."""
    sure = surely(theorem, setting)
    for lemma in (*prover.facts, *prover.granted):
        if lemma.statement in sure.assumptions - lemma.assumptions:
            sure = tautology((logic.discharge(lemma.statement, sure), lemma), sure.statement)
    return sure


def almost_surely(
    prover: Prover, statement: Term, setting: Term, depth: int = SIDE_DEPTH
) -> Theorem | None:
    """That the statement holds almost surely, with no further hypothesis on the outcome."""
    theorem = at_an_outcome(prover, setting).prove(statement, depth)
    if theorem is None:
        return None
    sure = lifted(prover, theorem, setting)
    further = (a for a in sure.assumptions if a.op == "always" and a not in prover.stated)
    return None if any(further) else sure


def shown(*theorems: Theorem | None) -> list[Theorem]:
    """The theorems. Raises ``GaveUp`` if one was not found."""
    if None in theorems:
        raise GaveUp("a mean is not shown to exist")
    return [theorem for theorem in theorems if theorem]


def valuing(prover: Prover, *existing: Theorem) -> Prover:
    """The prover that knows that the bodies of these means, which exist, have values."""
    means = [theorem.statement.args[0] for theorem in existing]
    valued = (prover.by(theorems.valued, *term.args, using=existing) for term in means)
    return prover.granting(*existing).knowing(*valued)


def same_mean(prover: Prover, existing: Theorem, body: Term) -> Theorem | None:
    """That a mean which exists is that of another way to write its body."""
    old, setting = (term := existing.statement.args[0]).args
    new = mean(body, setting)
    if body is old:
        return prover.granting(existing).sees(equal(term, term))
    prover = valuing(prover, existing)
    inside = at_an_outcome(prover, setting)
    if (sameness := _same(inside, old, body)) is None:
        return None
    sure = lifted(prover, sameness, setting)
    return tautology((existing, sure, logic.congruence(term, new)), equal(term, new))


def _same(prover: Prover, a: Term, b: Term) -> Theorem | None:
    """That two terms are the same, by their arguments if they are calls of one function."""
    alike = a.op == b.op == "call" and a.data == b.data and len(a.args) == len(b.args) == 1
    if alike and (inner := prover.prove(equal(*a.args, *b.args), 1)):
        return tautology((inner, logic.congruence(a, b)), same(a, b))
    equation = prover.prove(equal(a, b), 1)
    return equation and tautology((equation,), same(a, b))


def facts_of_cells(prover: Prover) -> list[Term]:
    """The statements of independence, with those that say most first."""
    facts = (fact for fact in prover.stated if fact.op == "cells")
    return sorted(facts, key=lambda f: (-sum(map(len, f.data.blocks)), -len(f.data.blocks)))


def owner(prover: Prover, body: Term) -> Term:
    """The statement of independence under which the mean of a body is multiplied out."""
    facts = facts_of_cells(prover)
    covering = (fact for fact in facts if fact.data.covers(body))
    return next(covering, facts[0] if facts else NO_CELLS)


def parts_of(term: Term, op: str) -> Iterator[Term]:
    """The parts with this operation, outermost first. Those under a binder get fresh variables."""
    if term.op == op:
        yield term
    for part in term.args:
        if op in part.ops:
            opened = part(*map(fresh, part.sort.arguments)) if part.op == "function" else part
            yield from parts_of(opened, op)


def factors_of(term: Term) -> list[Term]:
    """The factors of a product, each as often as it is there."""
    if term.op == "multiply":
        return [factor for part in term.args for factor in factors_of(part)]
    if term.op == "power" and term.args[1].op == "number" and term.args[1].data in range(1, 32):
        return factors_of(term.args[0]) * int(term.args[1].data)
    return [term]


def product_of(factors: list[Term]) -> Term:
    return factors[0] if len(factors) == 1 else node("multiply", *factors or [ONE])


def random_entries(term: Term) -> list[Term]:
    return list(dict.fromkeys(entry for entry, _, _ in entries(term)))


def replaced(term: Term, old: Term, new: Term) -> Term:
    """The term with another value for a random part. The means within it stay as they are."""
    if term is old or not term.random:
        return new if term is old else term
    return Term(term.op, tuple(replaced(arg, old, new) for arg in term.args), term.data)


class Affine(NamedTuple):
    """``scale·core + shift``, where only the core is random."""

    scale: Term
    core: Term
    shift: Term

    @property
    def value(self) -> Term:
        return self.scale * self.core + self.shift


def affine(prover: Prover, term: Term) -> Affine:
    core = term
    while core.op in ("add", "multiply") and sum(part.random for part in core.args) == 1:
        core = next(part for part in core.args if part.random)
    shift, at_one = (replaced(term, core, value) for value in (ZERO, ONE))
    return Affine(prover.normal(at_one - shift), core, prover.normal(shift))


def has_value(prover: Prover, equation: Theorem, side: int) -> Theorem:
    """That one side of a comparison has a value."""
    bare = Prover(prover.session, (equation,))
    return bare.insist(defined(equation.statement.args[side]), GLANCE)


def resolved_further(prover: Prover, equation: Theorem) -> Theorem:
    """The equation, with closed forms put into its right side."""
    old = equation.statement.args[1]
    new, sameness = prover.rewritten(old)
    if not sameness:
        return equation
    valued = has_value(prover, equation, 1)
    return continued(equation, tautology((valued, *sameness), equal(old, new)))
