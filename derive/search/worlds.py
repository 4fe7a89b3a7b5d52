"""Small joint laws that respect a claim's hypotheses of independence.

Each random entry is ``offset + scale·throw``, for the throw of a small loaded die. The search picks
offsets and scales. Entries that share a die are dependent, and others are independent.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

import sympy as sp

from derive.search.lawful import Unsupported, alike, properties, stated_laws
from derive.terms.binding import (
    VARIABLES,
    fresh,
    rebuild,
    substitute,
    whole_variable,
)
from derive.terms.claim import Claim, walk
from derive.terms.logic import ForAll
from derive.terms.probability import (
    IID,
    Declaration,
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


@dataclass(frozen=True)
class Draw:
    """``offset + scale·throw**power``, for the throw of the die with this number."""

    die: int
    power: int
    offset: sp.Symbol
    scale: sp.Symbol


@dataclass(frozen=True)
class World:
    """A family of joint laws: some entries are drawn from dice, and some have a stated law.

    Attributes:
        spare: Indices that stand for all those that the claim does not name.
    """

    die: Die
    draws: Mapping[sp.Basic, Draw]
    stated: Mapping[sp.Basic, Law]
    spare: tuple[sp.Integer, ...]

    @property
    def parameters(self) -> set[sp.Symbol]:
        return {symbol for draw in self.draws.values() for symbol in (draw.offset, draw.scale)}

    def instance(self, claim: Claim) -> Claim:
        """The claim in this world, where nothing is random."""
        facts = [fact for fact in claim.given if not isinstance(fact, Declaration)]
        for entry in self.draws:
            names = set(properties(whole_variable(entry), claim)) - {"integer", "rational"}
            facts += [getattr(sp.Q, name)(entry) for name in sorted(names)]
        sure = [case for fact in facts for case in self._sure(fact)]
        (sides, _), *_ = self._cases(self._averaged(sp.Tuple(claim.lhs, claim.rhs)))
        counts = {symbol for symbol in self.parameters if symbol.is_integer}
        given = tuple(dict.fromkeys(sure))
        return replace(
            claim, lhs=sides[0], rhs=sides[1], given=given, integers=claim.integers | counts
        )

    def _sure(self, fact: sp.Basic) -> Iterator[sp.Basic]:
        """The fact at every outcome."""
        if isinstance(fact, ForAll):
            yield from (ForAll(fact.args[0], case, fact.guard) for case in self._sure(fact.fact))
        else:
            yield from (case for case, _ in self._cases(self._averaged(fact)))

    @property
    def is_extensible(self) -> bool:
        """Whether any number of rows can be related as each two spare ones are."""
        if len(self.spare) < 2:
            return True
        dice = {e: draw.die for e, draw in self.draws.items()}
        spares = [e for e in dice if _is_spare(e, self.spare)]
        pairs = [(e, other) for e in spares for other in dice if other != e]
        return (
            len({dice[e] for e in spares}) == 1
            or all(dice[a] != dice[b] for a, b in pairs)
            or all((dice[a] == dice[b]) == (_row(a) == _row(b)) for a, b in pairs)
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
            if not _is_spare(entry, self.spare):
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


def _row(entry: sp.Basic) -> sp.Basic | None:
    return entry.indices[0] if isinstance(entry, sp.Indexed) else None


def _is_spare(entry: sp.Basic, spare: tuple[sp.Integer, ...]) -> bool:
    return entry.is_Indexed and not set(entry.indices).isdisjoint(spare)


def worlds(claim: Claim, spare: tuple[sp.Integer, ...]) -> Iterator[World]:
    """Families of laws for a claim whose random entries all have numbers for indices."""
    random = declared(claim.given)
    stating = (fact for fact in claim.given if not isinstance(fact, Declaration))
    parts = [claim.lhs, claim.rhs, *(f.fact if isinstance(f, ForAll) else f for f in stating)]
    used = sorted({entry for part in parts for entry in _entries(part, random)}, key=str)
    facts = [fact for fact in claim.given if isinstance(fact, Independent)]
    laws = stated_laws(claim)
    stated = {e: laws[whole_variable(e)] for e in used if whole_variable(e) in laws}
    drawn = [entry for entry in used if entry not in stated]
    kinds = {entry: _kind(entry, claim, spare) for entry in drawn}
    avoid = [claim.lhs, claim.rhs, *claim.given]
    shapes = {}
    for kind in dict.fromkeys(kinds.values()):
        counts = any(
            "integer" in properties(whole_variable(e), claim) for e in drawn if kinds[e] == kind
        )
        for name in ("offset", "scale"):
            avoid.append(fresh(sp.Symbol(name, real=True, integer=counts or None), avoid))
        shapes[kind] = avoid[-2:]

    def world(die: Die, numbers: Mapping[sp.Basic, int], squared: Iterable = ()) -> World:
        draws = {e: Draw(numbers[e], 1 + (kinds[e] in squared), *shapes[kinds[e]]) for e in drawn}
        return World(die, draws, stated, spare)

    apart, tied = {entry: number for number, entry in enumerate(drawn)}, _tied(kinds, facts)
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
        raise Unsupported(
            "finite laws cannot test a random matrix, or a variable under a derivative or a total"
        )
    return {entry for entry, _ in found}


def _kind(entry: sp.Basic, claim: Claim, spare: tuple[sp.Integer, ...]) -> sp.Basic:
    """One name for all the entries that must have the same law."""
    if not isinstance(entry, sp.Indexed):
        return min(alike(entry, claim), key=str)
    indices = [spare[0] if k in spare else k for k in entry.indices]
    sampled = any(entry.base in fact.random for fact in claim.given if isinstance(fact, IID))
    return sp.Tuple(entry.base, *indices[1:]) if sampled else entry.base[indices]


def _tied(kinds: dict[sp.Basic, sp.Basic], facts: list[Independent]) -> dict[sp.Basic, int]:
    """A die for each entry, shared wherever the hypotheses allow."""
    drawn = list(kinds)

    def separated(a: sp.Basic, b: sp.Basic, fact: Independent) -> bool:
        blocks = [
            block
            for block in (*fact.blocks, fact.given)
            if {whole_variable(a), whole_variable(b)} & {*block}
        ]
        return {whole_variable(a), whole_variable(b)} <= fact.random and (
            len(blocks) > 1 or _row(a) != _row(b)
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
        if _row(a) == _row(b) and ties.setdefault((kinds[a], kinds[b]), shared) != shared:
            return {entry: number for number, entry in enumerate(drawn)}
    return numbers
