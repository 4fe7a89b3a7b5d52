"""TEMPORARY: conclusions from steps that the core does not check yet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from derive.core.budget import GaveUp
from derive.search.premises import context_of
from derive.search.proving import Found
from derive.terms.claim import Claim
from derive.verdict import Verdict


def chained(
    claim: Claim, lemmas: Sequence[Verdict], decide: Callable[[Claim], Verdict]
) -> Found | None:
    """The claim by transitivity and cases, if a lemma has no proof for the core to build on."""
    if all(lemma.proof is not None for lemma in lemmas):
        return None
    if claim.relation == "==" and isinstance(claim.lhs, sp.Tuple):
        pairs = (replace(claim, lhs=a, rhs=b) for a, b in zip(claim.lhs, claim.rhs, strict=True))
        used = [step for pair in pairs for step in _linked(pair, lemmas) or [decide(pair)]]
    else:
        used = _linked(claim, lemmas) or _by_cases(claim, lemmas)
    if not used or not all(used):
        return None
    conditions = (f for step in used for f in step.conditions if f not in claim.given)
    theorems = tuple(dict.fromkeys(name for step in used for name in step.theorems))
    listed = tuple(dict.fromkeys(conditions))
    return Found(None, listed, (), False, ("the steps",), theorems, ("unported",))


def _by_cases(claim: Claim, lemmas: Sequence[Verdict]) -> list[Verdict]:
    """Lemmas that lead to the claim in each of some cases, which leave no point out."""
    claims = (lemma.claim for lemma in lemmas if lemma.claim and lemma.claim.lhs == claim.lhs)
    cases = dict.fromkeys(tuple(f for f in own.given if f not in claim.given) for own in claims)
    paths = {case: _linked(replace(claim, given=claim.given + case), lemmas) for case in cases}
    covered = sp.Or(*(sp.And(*case) for case, path in paths.items() if path))
    covered = covered.xreplace({total: sp.Dummy(real=True) for total in covered.atoms(sp.Sum)})
    with suppress(GaveUp):
        if covered is not sp.false and context_of(replace(claim, given=())).holds(covered):
            return [lemma for path in paths.values() for lemma in path]
    return []


def _linked(claim: Claim, lemmas: Sequence[Verdict]) -> list[Verdict]:
    """Lemmas that lead from one side of the claim to the other, under no more hypotheses."""
    reached: dict[sp.Basic, tuple[list[Verdict], set[str]]] = {claim.lhs: ([], set())}
    allowed = {"==", claim.relation, {"<": "<=", ">": ">="}.get(claim.relation)}
    for lemma in lemmas:
        own = lemma.claim
        if own is None or own.lhs not in reached or own.relation not in allowed:
            continue
        if {*own.given} - {*own.implied} <= {*claim.given} and own.order in (None, claim.order):
            path, relations = reached[own.lhs]
            path, relations = reached[own.rhs] = [*path, lemma], {*relations, own.relation}
            if own.rhs == claim.rhs and claim.relation in (*relations, "<=", ">="):
                return path
    return []
