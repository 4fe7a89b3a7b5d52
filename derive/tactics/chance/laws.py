"""Means as integrals or series against stated laws."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.chance import relabel, separate
from derive.core.domain import is_analytic
from derive.core.logic import tautology
from derive.core.notation import defined, equal, mean
from derive.core.terms import FALSE, Term, abstract, fresh, node
from derive.core.theorem import Theorem
from derive.core.theorems import Classical
from derive.core.theorems import chance as theorems
from derive.core.theorems.totals import total as total_of
from derive.tactics.chance.existence import bounded, mentioned
from derive.tactics.chance.outcomes import (
    facts_of_cells,
    has_value,
    parts_of,
    random_entries,
    replaced,
    resolved_further,
)
from derive.tactics.prover import Prover
from derive.tactics.splits import throughout
from derive.tactics.totals import absolutely
from derive.tactics.totals.outcomes import consequences
from derive.tactics.totals.resolvers import found_for

_NOTE = "averaging against the stated law"
# A verdict with this reason counts only once some values are found that make the density a law.
TAKEN_AS_LAW = "taking the stated density not to be negative"


def are_stated(prover: Prover) -> bool:
    return any("law" in fact.ops for fact in prover.stated)


def _variable(entry: Term) -> Term:
    return entry.args[0] if entry.args else entry


def _stated_for(prover: Prover, variable: Term) -> Iterator[Theorem]:
    """The hypotheses on a variable's law: in the claim's setting, and then in others."""
    for fact in prover.facts:
        if "law" in fact.statement.ops and variable in fact.statement.free:
            parts = fact.statement.args if fact.statement.op == "and" else [fact.statement]
            yield from (tautology((fact,), part) for part in parts)


def _twins(prover: Prover, entry: Term) -> Iterator[tuple[Term, Term]]:
    """The other symbols that have the law of this one, each with the hypothesis that says so."""
    for fact in facts_of_cells(prover):
        if fact.data.alike and not entry.args and (entry,) in fact.data.blocks:
            yield from ((block[0], fact) for block in fact.data.blocks if block != (entry,))


def have_laws(prover: Prover, body: Term) -> bool:
    """Whether all that is random in a body has a stated law."""

    def has_law(entry: Term) -> bool:
        alike = (_variable(entry), *(twin for twin, _ in _twins(prover, entry)))
        return any("law" in fact.ops and not fact.free.isdisjoint(alike) for fact in prover.stated)

    entries = random_entries(body)
    return bool(entries) and all(e.sort.kind == "number" and has_law(e) for e in entries)


def law_of(prover: Prover, entry: Term, setting: Term) -> Theorem | None:
    """The law of one symbol or entry."""
    for fact in _stated_for(prover, _variable(entry)):
        if law := _instance(prover, fact, entry, setting):
            return law
    for twin, sample in _twins(prover, entry):
        for fact in _stated_for(prover, twin):
            if law := _instance(prover, fact, twin, setting):
                places = ((sample.data.only(twin), sample.data.only(entry)),)
                both = prover.detach(relabel(sample, law.statement, places))
                return tautology((law, both), node("law", entry, *law.statement.args[1:]))
    return None


def _instance(prover: Prover, fact: Theorem, entry: Term, setting: Term) -> Theorem | None:
    law = next(parts_of(fact.statement, "law"))
    if law.data is None and law.args[-1] is not setting:
        return None
    if law.data is not None:
        variables = [fresh(sort) for sort in fact.statement.args[0].sort.arguments]
        general = next(parts_of(fact.statement.args[0](*variables), "setting"))
        values = dict(zip(general.args, setting.args, strict=True))
        fact = prover.instance(fact, *map(values.__getitem__, variables))
        fact = prover.detach(fact) if fact.statement.op == "implies" else fact
    fact = prover.instance(fact, *entry.args[1:]) if entry.args else fact
    if law.data is not None:
        fact = prover.by(theorems.is_law, *fact.statement.args, using=[fact])
    return fact if fact.statement.args[-1] is setting else None


def _vetted(prover: Prover, law: Theorem) -> Theorem:
    """The law, unless its hypothesis may be one that nothing meets."""
    p, low, high = ranged = law.statement.args[1:4]
    unknown = any(x.sort.kind == "function" for x in p.free)
    if not unknown and not prover.prove(equal(total_of(p, low, high), 1)):
        raise GaveUp("the density is not shown to have mass 1")
    shown = unknown or all(map(prover.prove, theorems.nonnegative_on(*ranged)))
    return logic.noted(law, _NOTE if shown else TAKEN_AS_LAW)


def _impossible(prover: Prover, law: Theorem) -> Theorem:
    """A contradiction, since the density does not have mass 1 in this case."""
    one = prover.by(theorems.mass, *law.statement.args, using=[law])
    mass, valued = one.statement.args[0], has_value(prover, one, 0)

    def show(case: Prover, outcome: Theorem) -> Theorem | None:
        return case.knowing(one, valued, *consequences(case, outcome), outcome).prove(FALSE, 1)

    return throughout(found_for(prover, mass), prover, FALSE, show)


class Averaging(NamedTuple):
    """A body as a function ``g`` of one entry, which has a law and is independent of the rest."""

    g: Term
    known: list[Theorem]

    @property
    def values(self) -> tuple[Term, ...]:
        entry, *law = self.known[0].statement.args
        return entry, self.g, *law

    def total(self, size: bool = False) -> Term:
        _, g, p, low, high, setting = self.values
        return theorems.average(g, p, low, high, setting, size)

    def by(self, prover: Prover, entry: Classical, *using: Theorem) -> Theorem:
        return prover.by(entry, *self.values, using=[*self.known, *using])


def _averaging(prover: Prover, body: Term, setting: Term) -> Averaging | None:
    if not have_laws(prover, body):
        return None
    entry, u = random_entries(body)[0], fresh()
    g = abstract([u], replaced(body, entry, u))
    if (law := law_of(prover, entry, setting)) is None or g(entry) is not body:
        return None
    law = _vetted(prover, law)
    if not g.random:
        return Averaging(g, [law])
    for fact in facts_of_cells(prover):
        with prover.attempt():
            return Averaging(g, [law, prover.detach(separate(fact, entry, g, setting))])
    return None


def by_law(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    """The value of a mean, once its average is shown to converge absolutely.

    What was found from the same facts about its constants is used again.
    """
    if not have_laws(prover, body):
        return None
    prover = _narrowed(prover, body.free | setting.free)
    key = by_law, body, setting, frozenset((t.statement, t.assumptions) for t in prover.facts)
    if key not in prover.session.memo:
        found = None
        with prover.attempt():
            found = _averaged(prover, body, setting)
        prover.session.memo[key] = found
    return prover.session.memo[key]


def _narrowed(prover: Prover, variables: frozenset[Term]) -> Prover:
    """The prover with only the laws, and the plain facts that bear on these variables."""
    plain = [t for t in prover.facts if t.statement.ops.isdisjoint(["mean", "formal_mean"])]
    for fact in plain * 2:
        variables |= fact.statement.free if variables & fact.statement.free else set()
    kept = (t for t in plain if t.statement.free <= variables or "law" in t.statement.ops)
    return replace(prover, facts=tuple(kept))


def _averaged(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    if (averaging := _averaging(prover, body, setting)) is None:
        return None
    total = averaging.total()
    finite = _finite(prover, total)
    if finite is None and (averaging.g.random or prover.prove(~defined(total))):
        return None
    prover = prover.requiring(*filter(None, [finite]))
    if (existing := bounded(prover, body, setting)) is None:
        if (absolute := _absolutely(prover, averaging, finite)) is None:
            return None
        existing = averaging.by(prover, theorems.integrable, absolute)
    finite = finite or tautology(
        (averaging.by(prover, theorems.converges, existing),), defined(total)
    )
    return resolved_further(prover, averaging.by(prover, theorems.averaged, existing, finite))


def _finite(prover: Prover, total: Term) -> Theorem | None:
    """That a total has a value, since it has a closed form. That may need conditions."""
    with prover.attempt():
        new, sameness = _with_means_resolved(prover, total)
        value, more = prover.requiring(*sameness).rewritten(new)
        closed = more or not is_analytic(new)
        if closed and (valued := prover.requiring(*sameness, *more).prove(defined(value))):
            steps = [
                logic.congruence(defined(a), defined(b)) for a, b in [(total, new), (new, value)]
            ]
            return tautology((valued, *sameness, *more, *steps), defined(total))
    return None


def _with_means_resolved(prover: Prover, total: Term) -> tuple[Term, tuple[Theorem, ...]]:
    return prover.inside(total, Prover.rewritten) if "mean" in total.args[0].ops else (total, ())


def _absolutely(prover: Prover, averaging: Averaging, finite: Theorem | None) -> Theorem | None:
    """That the average of the size has a value."""
    total, size = averaging.total(), averaging.total(size=True)
    if averaging.g.random or not is_analytic(total):
        return _finite(prover, size)
    alike = logic.congruence(total, size)
    if finite and (unsigned := prover.prove(alike.statement.args[0], 0)):
        step = logic.congruence(defined(total), defined(size))
        return tautology((finite, unsigned, alike, step), defined(size))
    return absolutely(prover, total) or _finite(prover, size)


def without_mean(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    """That a mean does not exist, since its average does not converge absolutely."""
    with prover.attempt():
        averaging = _averaging(prover, body, setting)
        if averaging is None or averaging.g.random:
            return None
        for size in (False, True):
            if absent := prover.prove(~defined(averaging.total(size))):
                existing = logic.assume(defined(mean(body, setting)))
                totals = averaging.by(prover, theorems.converges, existing)
                step = logic.discharge(existing.statement, totals)
                return tautology((step, absent), ~existing.statement)
    return None


def diverging(prover: Prover, statement: Term) -> Theorem | None:
    """That a mean is infinite, or does not exist."""
    about = statement.args[0] if statement.op == "not" else statement
    wanted = "defined" if statement.op == "not" else "infinite"
    if about.op != wanted or about.args[0].op != "mean" or not are_stated(prover):
        return None
    if statement.op == "not":
        body, setting = about.args[0].args
        for entry in random_entries(body):
            with prover.attempt():
                if law := law_of(prover, entry, setting):
                    return tautology((_impossible(prover, law),), statement)
        return without_mean(prover, body, setting)
    averaging = _averaging(prover, *about.args[0].args)
    if averaging is None or averaging.g.random:
        return None
    both = averaging.by(prover, theorems.unbounded)
    return prover.detach(tautology((both,), both.statement.args[statement.data < 0]))


def by_density(prover: Prover, statement: Term) -> Theorem | None:
    """A claim that sets a mean beside its own average, where neither has a closed form."""
    if statement.ops.isdisjoint(["integral", "sum"]) or not are_stated(prover):
        return None
    before = prover
    for term in dict.fromkeys(parts_of(statement, "mean")):
        averaging, existing = _averaging(prover, *term.args), mentioned(prover, term)
        if not averaging or not existing or averaging.g.random:
            continue
        if not without_mean(prover, *term.args):
            totals = averaging.by(prover, theorems.converges, existing)
            finite = tautology((totals,), defined(averaging.total()))
            prover = prover.learning(averaging.by(prover, theorems.averaged, existing, finite))
    return None if prover is before else prover.without(by_density).prove_fully(statement, 3)
