"""Counterexamples to claims about random variables.

Each random variable is given a law with two or three values, so that every moment becomes a
finite sum and the ordinary search applies.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, product
from random import Random as Generator

import sympy as sp

from derive.core.budget import GaveUp
from derive.render.formula import text
from derive.search.approximation import needed
from derive.search.convergence import consequences
from derive.search.hunt import hunt
from derive.search.lawful import Unsupported, one_outcome, real_laws
from derive.search.moments import worked_out
from derive.search.referee import unmet
from derive.search.worlds import World, worlds
from derive.tactics.context import Context
from derive.terms.binding import VARIABLES, free_variables, rebuild, substitute
from derive.terms.claim import COMPARISONS, Claim, has_analytic, integers, walk
from derive.terms.logic import ForAll, comparison
from derive.terms.probability import (
    Characteristic,
    Declaration,
    Distributed,
    Independent,
    Joint,
    Moment,
    declared,
    renamed,
    unbound,
    undeclared,
)
from derive.verdict import Counterexample, Status, Verdict

Rows = tuple[sp.Integer, ...]
_SIZES = (2, 1, 3, 4, 5, 0)
_SIZINGS = 4
_LONGEST = 8
_SPARE = 1000  # So far past the named rows that no sum in a hypothesis reaches them.
_SHARE = 0.1  # of a whole search, for each family of laws


def refute(claim: Claim, effort: float = 1.0) -> Verdict:
    """Search for a counterexample to a claim that has moments or hypotheses about chance."""
    nodes = list(walk(claim.lhs, claim.rhs, *claim.given))
    try:
        if any(isinstance(node, Characteristic) for node in nodes):
            raise Unsupported("no finite law can test a characteristic function")
        if claim.relation == "->":
            verdict = _wrong_limit(claim, effort)
        elif (found := _by_stated_laws(claim, effort)) is not None:
            verdict = found
        elif any(isinstance(node, Moment | Distributed) for node in nodes):
            verdict = _search(_changed(claim, _multiplied), effort)
        else:
            verdict = hunt(without_chance(claim), effort)
    except (Unsupported, GaveUp) as obstacle:
        verdict = Verdict(Status.UNKNOWN, str(obstacle))
    if verdict.status is not Status.REFUTED and (advice := _advice(nodes, claim)):
        verdict = Verdict(Status.UNKNOWN, advice)
    return replace(verdict, claim=claim)


def without_chance(claim: Claim) -> Claim:
    """A claim with no moments, for an independent sample and at any one outcome."""
    facts = tuple(fact for fact in claim.given if not isinstance(fact, Declaration))
    try:
        facts += tuple(one_outcome(claim))
    except (Unsupported, GaveUp):
        facts += (sp.false,)  # No point is known to be an outcome.
    return _changed(replace(claim, given=facts), _multiplied)


def _context(claim: Claim) -> Context:
    return Context(claim.given, integers=claim.integers, sides=(claim.lhs, claim.rhs))


def _wrong_limit(claim: Claim, effort: float) -> Verdict:
    for equation, reason in consequences(claim, _context(claim)):
        found = _search(equation, effort)
        if found.counterexample is not None and found.counterexample.lhs is not None:
            witness = replace(found.counterexample, lhs=None, rhs=None)
            return replace(found, reason=reason, counterexample=witness)
    raise Unsupported("no law was found under which the statistic has another limit")


def _by_stated_laws(claim: Claim, effort: float) -> Verdict | None:
    """Search with the values that the prover proves for moments, or find that one has none."""
    plain = [fact for fact in claim.given if not isinstance(fact, Declaration)]
    random = declared(claim.given)
    stated = any(isinstance(fact, Distributed) for fact in claim.given)
    if not stated or free_variables(sp.Tuple(*plain)) & random or claim.relation not in COMPARISONS:
        return None
    context, values = _context(claim), {}
    for moment in needed((claim.lhs, claim.rhs), lambda node: isinstance(node, Moment)):
        values[moment], more = worked_out(moment, context)
        if values[moment] is sp.nan:
            reason = f"{text(moment)} does not exist: its average does not converge absolutely"
            return Verdict(Status.REFUTED, reason)
        plain += more
    lhs, rhs = sides = sp.Tuple(*(renamed(side, values) for side in (claim.lhs, claim.rhs)))
    if not values or free_variables(sides) & random or sides.has(Moment) or has_analytic(sides):
        return None
    given = (*plain, *real_laws(claim))
    return hunt(replace(claim, lhs=lhs, rhs=rhs, given=given), effort)


def _advice(nodes: list[sp.Basic], claim: Claim) -> str:
    """The hypothesis that the claim's author seems to have left out."""
    unclear = {
        v for node in nodes if isinstance(node, Moment) for v in undeclared(node, claim.given)
    }
    if unclear:
        names = ", ".join(sorted(map(str, unclear)))
        return f"nothing says whether {names} is random: add Random(…) or Constant(…) to given"
    independent = declared(fact for fact in claim.given if isinstance(fact, Independent))
    for node in nodes:
        if isinstance(node, Joint) and node.args[1].base not in independent:
            return f"nothing says that the entries of {node.args[1].base} are independent"
    return ""


def _changed(claim: Claim, change: Callable[[sp.Basic], sp.Basic]) -> Claim:
    facts = tuple(change(fact) for fact in claim.given)
    return replace(claim, lhs=change(claim.lhs), rhs=change(claim.rhs), given=facts)


def _multiplied(expr: sp.Basic) -> sp.Basic:
    """``expr`` for an independent sample, which no hypothesis can rule out."""
    if not expr.has(Joint):
        return expr
    expr = rebuild(expr, [_multiplied(arg) for arg in expr.args])
    return expr.product if isinstance(expr, Joint) else expr


def _search(claim: Claim, effort: float) -> Verdict:
    if claim.relation not in COMPARISONS:
        raise Unsupported("finite laws test only equations and inequalities between moments")
    claim = replace(claim, given=(*claim.given, *real_laws(claim)))
    tried = 0
    for sizes, sized, spare in islice(_sized(claim), _SIZINGS):
        for world in (world for world in worlds(sized, spare) if world.is_extensible):
            verdict = hunt(world.instance(sized), effort * _SHARE)
            # A side that has no value for one family of laws may have one for another.
            if verdict.counterexample is not None and verdict.counterexample.lhs is not None:
                witness = _witness(verdict.counterexample, world, sizes)
                return Verdict(Status.REFUTED, "the sides differ for these laws", None, (), witness)
            tried += verdict.status is Status.TESTED
    if not tried:
        raise Unsupported("no small law was found that meets the hypotheses")
    return Verdict(Status.TESTED, f"no counterexample among {tried} families of small laws")


def _witness(found: Counterexample, world: World, sizes: dict) -> Counterexample:
    others = {key: value for key, value in found.items() if key not in world.parameters}
    return replace(found, point={**sizes, **world.laws(found), **others})


def _sized(claim: Claim) -> Iterator[tuple[dict, Claim, Rows]]:
    """The claim with small numbers for the sizes and indices of its random arrays."""
    random = declared(claim.given)
    everything = sp.Tuple(claim.lhs, claim.rhs, *claim.given)
    places = [node for node in walk(everything) if free_variables(node) & random]
    positions = [node.indices for node in places if isinstance(node, sp.Indexed)]
    positions += [node.limits for node in places if isinstance(node, sp.Sum | sp.Product)]
    wanted = free_variables(sp.Tuple(*positions)) & free_variables(everything)
    if wanted & random or not all(isinstance(symbol, sp.Symbol) for symbol in wanted):
        raise Unsupported("finite laws cannot test a size or an index that is itself random")
    symbols = sorted(wanted, key=str)
    choices = list(islice(product(_SIZES, repeat=len(symbols)), 2000))
    Generator(0).shuffle(choices)
    for values in sorted(choices, key=lambda values: max(map(_SIZES.index, values), default=0)):
        sizes = dict(zip(symbols, map(sp.Integer, values), strict=True))
        allowed = all(sp.check_assumptions(value, symbol) for symbol, value in sizes.items())
        if allowed and (sized := _at(claim, sizes, random)):
            yield sizes, *sized


def _at(claim: Claim, sizes: dict, random: frozenset[sp.Basic]) -> tuple[Claim, Rows] | None:
    """The claim at these sizes, written out, and its spare rows; ``None`` if a fact fails."""
    sized = _changed(claim, lambda part: _unrolled(substitute(part, sizes), random))
    arrays = [node for node in walk(sized.lhs, sized.rhs, *sized.given) if node.is_Indexed]
    sides = walk(sized.lhs, sized.rhs, *(f for f in sized.given if not isinstance(f, ForAll)))
    picked = (node for node in sides if node.is_Indexed and node.args[0] in random)
    if not all(index.is_Integer for node in picked for index in node.args[1:]):
        raise Unsupported("finite laws cannot test a random entry whose index is bound by no sum")
    rows = {k for node in arrays if node.args[0] in random for k in node.args[1:] if k.is_Integer}
    named = sorted(rows or {sp.S.One})
    general = (f for f in sized.given if isinstance(f, ForAll) and free_variables(f) & random)
    count = max((len(fact.bound_symbols) for fact in general), default=0)
    spare = tuple(named[-1] + _SPARE + k for k in range(count))
    facts = [one for fact in sized.given for one in _instances(fact, random, named, spare)]
    if any(_settled(fact) == sp.false for fact in facts):
        return None
    whole = integers(walk(sized.lhs, sized.rhs, *facts))
    return replace(sized, given=tuple(facts), integers=whole | claim.integers, implied=()), spare


def _unrolled(expr: sp.Basic, random: frozenset[sp.Basic]) -> sp.Basic:
    if isinstance(expr, (ForAll, *VARIABLES)) or not free_variables(expr) & random:
        return expr
    if isinstance(expr, sp.Sum | sp.Product):
        body, (index, low, high) = unbound(expr)
        if not (low.is_Integer and high.is_Integer and high - low < _LONGEST):
            raise Unsupported(f"finite laws test sums of at most {_LONGEST} random terms")
        terms = [_unrolled(substitute(body, {index: k}), random) for k in range(low, high + 1)]
        return (sp.Add if isinstance(expr, sp.Sum) else sp.Mul)(*terms)
    return rebuild(expr, [_unrolled(arg, random) for arg in expr.args])


def _instances(
    fact: sp.Basic, random: frozenset[sp.Basic], rows: list, spare: Rows
) -> Iterator[sp.Basic]:
    """A hypothesis about all rows: at those in use, and at spare ones that stand for the rest."""
    if not isinstance(fact, ForAll) or not free_variables(fact) & random:
        yield fact
        return
    bound = set(fact.bound_symbols)
    indices = {k for node in walk(fact) if isinstance(node, sp.Indexed) for k in node.indices}
    if not bound <= indices or any(free_variables(k) & bound for k in indices - bound):
        raise Unsupported("finite laws cannot test a hypothesis that links each row to others")
    guards = [g for g in sp.And.make_args(fact.guard) if random.isdisjoint(free_variables(g))]
    body = _unrolled(fact.fact, random)
    for values in product([*rows, *spare[: len(bound)]], repeat=len(bound)):
        place = dict(zip(fact.bound_symbols, values, strict=True))
        # One variable runs over the rows that each spare row stands for.
        running = {row: v for v, row in place.items() if row in spare}
        names = {v: running.get(row, row) for v, row in place.items()}
        met = [substitute(guard, names) for guard in guards]
        met += [comparison(v, "!=", row) for v in running.values() for row in rows]
        if any(_settled(guard) == sp.false for guard in met):
            continue
        picked = (e for e in body.atoms(sp.Indexed) if e.base in random)
        one = substitute(_with_entries(body, {e: substitute(e, place) for e in picked}), names)
        variables, guard = list(running.values()), sp.And(*met, evaluate=False)
        if not variables or unmet([ForAll(variables, sp.false, guard)], {}) is not None:
            yield ForAll(variables, one, guard) if free_variables(one) & bound else one


def _with_entries(expr: sp.Basic, entries: dict[sp.Basic, sp.Basic]) -> sp.Basic:
    if expr in entries or isinstance(expr, VARIABLES):
        return entries.get(expr, expr)
    return rebuild(expr, [_with_entries(arg, entries) for arg in expr.args])


def _settled(fact: sp.Basic) -> sp.Basic:
    """True or false for a relation between numbers, which ``substitute`` leaves unevaluated."""
    alike = isinstance(fact, sp.Ne | sp.Lt | sp.Gt) and fact.lhs == fact.rhs
    return sp.false if alike else fact if free_variables(fact) else fact.doit()
