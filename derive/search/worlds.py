"""Small joint laws that respect a claim's hypotheses of independence.

Each random entry is ``offset + scale·throw``, for the throw of a small loaded die. The search picks
offsets and scales. Entries that share a die are dependent, and others are independent.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

import sympy as sp

from derive.terms.binding import (
    VARIABLES,
    free_variables,
    fresh,
    rebuild,
    substitute,
    whole_variable,
)
from derive.terms.claim import Claim, walk
from derive.terms.probability import (
    IID,
    Declaration,
    Distributed,
    E,
    FiniteLaw,
    Independent,
    Law,
    Moment,
    declared,
    entries,
    renamed,
)

Die = Mapping[int, sp.Rational]
# Their standard deviations are rational, so a stated variance is met by rational values.
FAIR: Die = {0: sp.Rational(1, 2), 1: sp.Rational(1, 2)}
SKEWED: Die = {0: sp.Rational(4, 5), 1: sp.Rational(1, 5)}
PEAKED: Die = {0: sp.Rational(3, 4), -1: sp.Rational(1, 8), 1: sp.Rational(1, 8)}
_MOST_OUTCOMES = 100
_SIGNS = {
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
    "nonpositive": "<=",
    "nonzero": "!=",
}


class Unsupported(Exception):
    """No small law can stand in. The message says why, to the user."""


@dataclass(frozen=True)
class Draw:
    """``offset + scale·throw**power``, for the throw of the die with this number."""

    die: int
    power: int
    offset: sp.Symbol
    scale: sp.Symbol


@dataclass(frozen=True)
class World:
    """A family of joint laws: some entries are drawn from dice, and some have a stated law."""

    die: Die
    draws: Mapping[sp.Basic, Draw]
    stated: Mapping[sp.Basic, Law]

    @property
    def parameters(self) -> set[sp.Symbol]:
        return {symbol for draw in self.draws.values() for symbol in (draw.offset, draw.scale)}

    def instance(self, claim: Claim) -> Claim:
        """The claim in this world, where nothing is random."""
        facts = [fact for fact in claim.given if not isinstance(fact, Declaration)]
        for entry in self.draws:
            signs = [sign for name, sign in _SIGNS.items() if getattr(entry, f"is_{name}")]
            facts += [sp.Rel(entry, 0, sign, evaluate=False) for sign in signs[:1]]
        sure = [case for fact in facts for case, _ in self._cases(self._averaged(fact))]
        (sides, _), *_ = self._cases(self._averaged(sp.Tuple(claim.lhs, claim.rhs)))
        counts = {symbol for symbol in self.parameters if symbol.is_integer}
        given = tuple(dict.fromkeys(sure))
        return replace(
            claim, lhs=sides[0], rhs=sides[1], given=given, integers=claim.integers | counts
        )

    def _averaged(self, expr: sp.Basic) -> sp.Basic:
        if isinstance(expr, VARIABLES) or not expr.has(Moment):
            return expr
        args = [self._averaged(arg) for arg in expr.args]
        if isinstance(expr, E):
            return self._mean(args[0])
        if isinstance(expr, Moment):
            first, last = args[0], args[-1]
            return self._mean((first - self._mean(first)) * (last - self._mean(last)))
        return rebuild(expr, args)

    def _mean(self, expr: sp.Expr) -> sp.Expr:
        known = [entry for entry in self._used(expr) if entry in self.stated]
        if len(known) > 1:
            raise Unsupported("the search integrates over only one stated law at a time")
        for entry in known:
            expr = self.stated[entry].average(expr, entry)
        return sp.Add(*(chance * case for case, chance in self._cases(expr)))

    def _used(self, expr: sp.Basic) -> list[sp.Basic]:
        return sorted(
            _entries(expr, {whole_variable(entry) for entry in (*self.draws, *self.stated)}),
            key=str,
        )

    def _cases(self, expr: sp.Basic) -> Iterator[tuple[sp.Basic, sp.Rational]]:
        """``expr`` at each outcome of the entries that it uses, with the outcome's chance."""
        used = self._used(expr)
        if any(entry in self.stated for entry in used):
            raise Unsupported("the search uses a stated law only inside an expectation")
        dice = sorted({self.draws[entry].die for entry in used})
        if len(self.die) ** len(dice) > _MOST_OUTCOMES:
            raise Unsupported("an expectation has too many random variables to search their laws")
        for faces in product(self.die, repeat=len(dice)):
            throws = dict(zip(dice, faces, strict=True))
            draws = {entry: self.draws[entry] for entry in used}
            values = {e: d.offset + d.scale * throws[d.die] ** d.power for e, d in draws.items()}
            yield renamed(expr, values), sp.Mul(*(self.die[face] for face in faces))

    def laws(self, point: Mapping[sp.Basic, sp.Basic]) -> dict[sp.Basic, FiniteLaw]:
        """The law of each group of dependent entries, at the point that the search found."""
        values = {symbol: point.get(symbol, sp.S.One) for symbol in self.parameters}
        groups: dict[int, list[sp.Basic]] = {}
        for entry, draw in self.draws.items():
            groups.setdefault(draw.die, []).append(entry)
        laws = {}
        for group in groups.values():
            key = sp.Tuple(*group) if len(group) > 1 else group[0]
            chances: dict[sp.Basic, sp.Rational] = {}
            for case, chance in self._cases(key):
                outcome = substitute(case, values)
                chances[outcome] = chances.get(outcome, 0) + chance
            laws[key] = FiniteLaw(*sorted(chances.items(), key=sp.default_sort_key))
        return laws


def worlds(claim: Claim) -> Iterator[World]:
    """Families of laws for a claim whose random entries all have numbers for indices."""
    random = declared(claim.given)
    parts = [claim.lhs, claim.rhs, *(f for f in claim.given if not isinstance(f, Declaration))]
    used = sorted({entry for part in parts for entry in _entries(part, random)}, key=str)
    facts = [fact for fact in claim.given if isinstance(fact, Independent)]
    stated = _stated(used, claim, random)
    drawn = [entry for entry in used if entry not in stated]
    kinds = {entry: _kind(entry, facts) for entry in drawn}
    avoid = list(parts)
    shapes = {}
    for kind in dict.fromkeys(kinds.values()):
        counts = any(entry.is_integer for entry in drawn if kinds[entry] == kind)
        for name in ("offset", "scale"):
            avoid.append(fresh(sp.Symbol(name, real=True, integer=counts or None), avoid))
        shapes[kind] = avoid[-2:]

    def world(die: Die, numbers: Mapping[sp.Basic, int], squared: Iterable = ()) -> World:
        draws = {e: Draw(numbers[e], 1 + (kinds[e] in squared), *shapes[kinds[e]]) for e in drawn}
        return World(die, draws, stated)

    apart, tied = {entry: number for number, entry in enumerate(drawn)}, _tied(drawn, facts)
    for die in (FAIR, SKEWED) if drawn else (FAIR,):
        yield world(die, apart)
        if tied != apart:
            yield world(die, tied)
    if drawn and len(PEAKED) ** len(set(tied.values())) <= _MOST_OUTCOMES:
        # A throw and its square are dependent, and yet uncorrelated.
        yield world(PEAKED, tied, list(shapes)[1::2])


def _entries(expr: sp.Basic, random: Iterable[sp.Basic]) -> set[sp.Basic]:
    """The random symbols and entries in ``expr``, also inside its moments."""
    inside = [part for node in walk(expr) if isinstance(node, Moment) for part in node.args]
    found = {item for part in (expr, *inside) for item in entries(part, frozenset(random)).items()}
    if any(row is None or entry.is_Matrix for entry, row in found):
        raise Unsupported("finite laws cannot test a random matrix, or one under an integral")
    return {entry for entry, _ in found}


def _stated(used: list[sp.Basic], claim: Claim, random: frozenset) -> dict[sp.Basic, Law]:
    laws = dict(fact.args for fact in claim.given if isinstance(fact, Distributed))
    alike = [fact.random for fact in claim.given if isinstance(fact, IID) and len(fact.blocks) > 1]
    shared = any(variables & set(laws) for variables in alike)
    if shared or any(free_variables(law) & random for law in laws.values()):
        raise Unsupported("the search cannot use a stated law that involves other variables")
    return {entry: laws[whole_variable(entry)] for entry in used if whole_variable(entry) in laws}


def _kind(entry: sp.Basic, facts: list[Independent]) -> sp.Basic:
    """One name for all the entries that must have the same law."""
    samples = [fact.random for fact in facts if isinstance(fact, IID)]
    if isinstance(entry, sp.Indexed):
        sampled = any(entry.base in sample for sample in samples)
        return sp.Tuple(entry.base, *entry.indices[1:]) if sampled else entry
    alike = {entry}
    for sample in samples * len(samples):
        alike |= sample if sample & alike else set()
    return min(alike, key=str)


def _tied(drawn: list[sp.Basic], facts: list[Independent]) -> dict[sp.Basic, int]:
    """A die for each entry, shared wherever the hypotheses allow."""

    def row(entry: sp.Basic) -> sp.Basic | None:
        return entry.indices[0] if isinstance(entry, sp.Indexed) else None

    def separated(a: sp.Basic, b: sp.Basic, fact: Independent) -> bool:
        blocks = [
            block
            for block in (*fact.blocks, fact.given)
            if {whole_variable(a), whole_variable(b)} & {*block}
        ]
        return {whole_variable(a), whole_variable(b)} <= fact.random and (
            len(blocks) > 1 or row(a) != row(b)
        )

    dice: list[list[sp.Basic]] = []
    for entry in drawn:
        free = (d for d in dice if not any(separated(entry, e, f) for e in d for f in facts))
        die = next(free, [])
        if not die:
            dice.append(die)
        die.append(entry)
    numbers = {entry: number for number, die in enumerate(dice) for entry in die}
    # The rows of a sample have one joint law only if they are all tied in the same way.
    ties: dict[tuple, bool] = {}
    for a, b in combinations(drawn, 2):
        shared = numbers[a] == numbers[b]
        if (
            row(a) == row(b)
            and ties.setdefault((_kind(a, facts), _kind(b, facts)), shared) != shared
        ):
            return {entry: number for number, entry in enumerate(drawn)}
    return numbers
