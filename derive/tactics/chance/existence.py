"""Shows that a mean exists, from the means that a claim and its hypotheses mention."""

from __future__ import annotations

from collections.abc import Iterator

from derive.core.chance import relabel
from derive.core.logic import tautology
from derive.core.notation import call, defined, for_all, mean
from derive.core.terms import ONE, ZERO, Term, opened, substitute
from derive.core.theorem import Theorem
from derive.core.theorems import chance as theorems
from derive.tactics.chance.outcomes import (
    affine,
    at_an_outcome,
    factors_of,
    facts_of_cells,
    has_value,
    lifted,
    parts_of,
    product_of,
    random_entries,
    same_mean,
    shown,
    valuing,
)
from derive.tactics.prover import Prover

_BOUNDED = ("sin", "cos", "tanh", "erf", "sign")


def mentioned(prover: Prover, term: Term) -> Theorem | None:
    """That a mean exists, because the claim or a hypothesis has it."""
    fact = defined(term)
    for known in prover.granted:
        if known.statement is fact:
            return known
        if known.statement.op == "forall" and known.statement.args[0].args[0].op == "defined":
            variables, pattern = opened(known.statement.args[0], fact)
            values = dict(_differences(pattern, fact))
            with prover.attempt():
                if {*values} == {*variables} and substitute(pattern, values) is fact:
                    return prover.instance(known, *map(values.__getitem__, variables))
    return prover.sees(fact)


def _differences(a: Term, b: Term) -> Iterator[tuple[Term, Term]]:
    """The outermost parts in which two terms differ."""
    if a.args and (a.op, a.data, len(a.args)) == (b.op, b.data, len(b.args)):
        yield from (
            pair for parts in zip(a.args, b.args, strict=True) for pair in _differences(*parts)
        )
    elif a is not b:
        yield a, b


def has_mean(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    """That the mean of a body exists."""
    key = has_mean, prover.facts, prover.granted, body, setting
    if key not in prover.session.memo:
        prover.session.memo[key] = None
        for way in (_constant, _stated, _by_other_means, _by_parts, bounded):
            with prover.attempt():
                if theorem := way(prover, body, setting):
                    prover.session.memo[key] = theorem
                    break
    return prover.session.memo[key]


def by_existence(prover: Prover, statement: Term) -> Theorem | None:
    """That a mean exists."""
    if statement.op == "defined" and statement.args[0].op == "mean":
        return has_mean(prover, *statement.args[0].args)
    return None


def rewritten_as(prover: Prover, existing: Theorem | None, body: Term) -> Theorem | None:
    """That a mean exists, since that of an equal body does."""
    if existing is None or existing.statement.args[0].args[0] is body:
        return existing
    equation = same_mean(prover, existing, body)
    return equation and has_value(prover, equation, 1)


def _constant(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    return (
        None if body.random else has_value(prover, prover.by(theorems.constant, body, setting), 0)
    )


def _stated(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    return mentioned(prover, mean(body, setting))


def _by_other_means(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    """From the mean of an equal body, or from a higher moment about any centre."""
    base, order = _as_power(body)
    for existing in _known(prover, body, setting):
        known = existing.statement.args[0].args[0]
        inside = at_an_outcome(wider := valuing(prover, existing), setting)
        with prover.attempt():
            if inside.normal(known - body) is ZERO:
                return rewritten_as(prover, existing, body)
            root, highest = _as_power(known)
            old, new = affine(inside, root), affine(inside, base)
            if old.core is not new.core or highest < order:
                continue
            scale = old.scale / new.scale
            shift = old.shift - scale * new.shift
            if higher := rewritten_as(prover, existing, (scale * base + shift) ** highest):
                values = base, scale, shift, order, highest, setting
                lower = wider.by(theorems.lower_moment, *values, using=[higher])
                return rewritten_as(prover, lower, body)
    return None


def _as_power(term: Term) -> tuple[Term, int]:
    factors = factors_of(term)
    return (factors[0], len(factors)) if len({*factors}) == 1 else (term, 1)


def _known(prover: Prover, body: Term, setting: Term) -> Iterator[Theorem]:
    """The means that are mentioned, and that can be brought to have the entries of the body."""
    wanted = random_entries(body)
    found = (term for fact in prover.granted for term in parts_of(fact.statement, "mean"))
    for term in dict.fromkeys(term for term in found if term.args[1] is setting):
        own = random_entries(term.args[0])
        if {*own} == {*wanted}:
            yield from filter(None, [mentioned(prover, term)])
        elif len(own) == len(wanted) == 1:
            yield from filter(None, [_at_entry(prover, term, own[0], wanted[0])])


def _at_entry(prover: Prover, term: Term, own: Term, wanted: Term) -> Theorem | None:
    """That a mean exists at another entry: it is stated at every index, or the laws are alike."""
    if own.args and wanted.args and own.args[0] is wanted.args[0]:
        pairs = zip(own.args[1:], wanted.args[1:], strict=True)
        there = substitute(term, {i: at for i, at in pairs if i.op == "variable"})
        if random_entries(there.args[0]) == [wanted] and (theorem := mentioned(prover, there)):
            return theorem
    for fact in facts_of_cells(prover):
        cells = fact.data.only(own), fact.data.only(wanted)
        if fact.data.alike and all(cells) and (existing := mentioned(prover, term)):
            sameness = prover.detach(relabel(fact, term, (cells,)))
            equation = tautology((existing, sameness), sameness.statement.args[1])
            return has_value(prover, equation, 1)
    return None


def _by_parts(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    """From the terms of a sum, or from the squares of two factors."""
    random = [factor for factor in factors_of(body) if factor.random]
    constants = [factor for factor in factors_of(body) if not factor.random]
    if body.op == "add" and body.args[1:]:
        scale, pieces = (
            ONE,
            [body.args[0], Term("add", body.args[1:]) if body.args[2:] else body.args[1]],
        )
    elif constants:
        scale, pieces = product_of(constants), [product_of(random), ZERO]
    elif len({*random}) == len(random) == 2:
        squares = shown(*(has_mean(prover, factor**2, setting) for factor in random))
        bound = prover.by(theorems.cauchy_schwarz, *random, setting, using=squares)
        known = Prover(prover.session, (bound,)).sees(defined(mean(random[0] * random[1], setting)))
        return rewritten_as(prover, known, body)
    else:
        return None
    existing = shown(*(has_mean(prover, piece, setting) for piece in pieces))
    combined = prover.by(theorems.linear, scale, *pieces, setting, using=existing)
    return rewritten_as(prover, has_value(prover, combined, 0), body)


def bounded(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    """That a mean exists, since its body is a function that is at most 1 in size."""
    if body.op != "call" or body.data not in _BOUNDED:
        return None
    general = Prover(prover.session).insist(for_all(lambda u: call("abs", call(body.data, u)) <= 1))
    with prover.attempt():
        small = lifted(
            prover, at_an_outcome(prover, setting).instance(general, *body.args), setting
        )
        using = shown(small, _constant(prover, ONE, setting))
        return prover.by(theorems.dominated, body, ONE, setting, using=using)
    return None
