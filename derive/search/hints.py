"""How a refuted claim is wrong. Values suggest a correction, and it is stated only if proved."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sympy as sp
from flint import arb

from derive.evaluator import NoValue
from derive.evaluator.exact import closed_form, plain
from derive.evaluator.matrices import as_matrix
from derive.evaluator.scope import Run, Scope
from derive.precision import working_precision
from derive.render.formula import text
from derive.search.draws import Style
from derive.search.hunt import hunt
from derive.search.moves import Point, rounded
from derive.search.points import PRECISION, Points
from derive.search.space import Space
from derive.terms.binding import DERIVATIVES, free_variables
from derive.terms.claim import Claim, walk
from derive.terms.logic import bounds
from derive.verdict import Status

Guess = tuple[Claim, str]
HINT_WORK = 400_000
SAMPLES = 4
MAX_PARTS = 8
MAX_PROOFS = 3
MAX_DENOMINATOR = 720
SCREENING_EFFORT = 0.04
SIGNS = {"<=": "≤", "<": "<", ">=": "≥", ">": ">"}
MIRRORED = {"<=": ">=", "<": ">", ">=": "<=", ">": "<"}


def hint(claim: Claim, proves: Callable[[Claim], bool]) -> str | None:
    """What is wrong with a refuted claim, if ``proves`` confirms a corrected one."""
    with working_precision(PRECISION), suppress(NoValue):
        likely = (
            g for g in _guesses(claim) if hunt(g[0], SCREENING_EFFORT).status is Status.TESTED
        )
        return next((words for fixed, words in islice(likely, MAX_PROOFS) if proves(fixed)), None)
    return None


def _guesses(claim: Claim) -> Iterator[Guess]:
    if not isinstance(claim.lhs, sp.Expr) or not isinstance(claim.rhs, sp.Expr):
        return
    if claim.relation in SIGNS:
        yield from _other_relations(claim)
    elif claim.relation == "==":
        if claim.rhs.is_Matrix:
            turned = replace(claim, rhs=sp.Transpose(claim.rhs))
            yield turned, "the left side is the transpose of the right"
        samples = _Samples(claim)
        yield from samples.corrections()
        if samples.run.work < 0:  # Each further guess would cost as much again.
            return
        yield from _missing_hypotheses(claim)
        # That a wrong derivative happens to be a bound on the right one would help nobody.
        sides = sp.Tuple(claim.lhs, claim.rhs)
        for relation in () if sides.has(*DERIVATIVES) or claim.lhs.is_Matrix else ("<=", ">="):
            words = f"only an inequality holds: left {SIGNS[relation]} right"
            yield replace(claim, relation=relation), words


def _other_relations(claim: Claim) -> Iterator[Guess]:
    weak = claim.relation[0] + "="
    if weak != claim.relation:
        yield replace(claim, relation="=="), "the sides are equal"
        yield replace(claim, relation=weak), f"it holds with {SIGNS[weak]}: the sides can be equal"
    for relation in dict.fromkeys((MIRRORED[claim.relation], MIRRORED[weak])):
        words = f"the inequality goes the other way: left {SIGNS[relation]} right"
        yield replace(claim, relation=relation), words
    yield from _missing_hypotheses(claim)


def _missing_hypotheses(claim: Claim) -> Iterator[Guess]:
    space, nodes = Space(claim), list(walk(claim.lhs, claim.rhs))
    used = {index for node in nodes if isinstance(node, sp.Indexed) for index in node.indices}
    free = sorted(used & (free_variables(claim.lhs) | free_variables(claim.rhs)), key=str)
    ranges = (limit[1:] for node in nodes if isinstance(node, sp.Sum) for limit in node.limits)
    for low, high in dict.fromkeys(ranges) if free else ():
        inside = tuple(fact for index in free for fact in bounds(index, low, high))
        words = " and ".join(f"{text(low)} ≤ {text(index)} ≤ {text(high)}" for index in free)
        if free_variables(sp.Tuple(low, high)) <= set(space.integers):
            yield replace(claim, given=(*claim.given, *inside)), f"it holds where {words}"
    signed = [v for v in space.reals if space.domains[v].low is None][:MAX_PARTS]
    for symbols in [[v] for v in signed] + [signed] * (len(signed) > 1):
        facts = [sp.Gt(v, 0, evaluate=False) for v in symbols]
        words = " and ".join(f"{text(v)} > 0" for v in symbols)
        yield replace(claim, given=(*claim.given, *facts)), f"it holds where {words}"
    for matrix in space.matrices[:MAX_PARTS]:
        if matrix.rows == matrix.cols != 1 and not space.stated(matrix):
            given = (*claim.given, sp.Q.symmetric(matrix))
            yield replace(claim, given=given), f"it holds if {text(matrix)} is symmetric"


class _Samples:
    """The values of terms at a few generic points of a claim."""

    def __init__(self, claim: Claim) -> None:
        self.claim, self.run = claim, Run(HINT_WORK, estimates=True, accuracy=20)
        self.source = Points.of(claim, self.run)
        self.points: list[Point] = []
        for trial in range(6 * SAMPLES):
            with suppress(NoValue):
                style = Style.PLAIN if trial % 3 == 2 else Style.GENERIC
                point = self.source.draw(style, 2 + trial % 4)
                if point is not None and self.source.examine(point).holds is False:
                    self.points.append(point)
            if len(self.points) == SAMPLES:
                break

    def values(self, term: sp.Basic) -> list[list[arb]]:
        """The entries of ``term`` at each point; none, if it lacks a value at one."""
        try:
            matrices = [as_matrix(Scope(point, self.run).value(term)) for point in self.points]
        except NoValue:
            return []
        return [[arb(plain(x)) for x in matrix.entries] for matrix in matrices]

    def corrections(self) -> Iterator[Guess]:
        """Claims that put right a factor, a term or a constant."""
        claim = self.claim
        left, right = self.values(claim.lhs), self.values(claim.rhs)
        if not left or list(map(len, left)) != list(map(len, right)):
            return
        factors = self._factors()
        for factor in factors:
            scales = self.values(factor)
            scaled = [[x * s for x in xs] for xs, (s,) in zip(right, scales, strict=False)]
            if (ratio := _multiple(left, scaled)) is not None:
                yield replace(claim, rhs=ratio * factor * claim.rhs), _factor_words(ratio * factor)
        gaps = [
            [x - y for x, y in zip(*pair, strict=True)] for pair in zip(left, right, strict=True)
        ]
        for side, name, direction in (("rhs", "right", 1), ("lhs", "left", -1)):
            whole = getattr(claim, side)
            for part in whole.args[:MAX_PARTS] if isinstance(whole, sp.Add) else ():
                if (ratio := _multiple(gaps, self.values(part))) is not None:
                    fixed = replace(claim, **{side: whole + direction * ratio * part})
                    yield fixed, _term_words(part, 1 + direction * ratio, name)
        for extra in () if claim.lhs.is_Matrix or claim.rhs.is_Matrix else factors:
            if (ratio := _multiple(gaps, self.values(extra))) is not None:
                way = "plus" if ratio > 0 else "minus"
                words = f"the left side is the right {way} {text(abs(ratio) * extra)}"
                yield replace(claim, rhs=claim.rhs + ratio * extra), words

    def _factors(self) -> list[sp.Expr]:
        """Factors that are often lost, the plainest first."""
        space = self.source.space
        symbols = [*space.integers, *space.reals][:MAX_PARTS]
        lost = [*symbols, *(v**2 for v in symbols), *((n - 1) / n for n in space.integers[:2])]
        lost += [sp.pi, sp.sqrt(2), sp.sqrt(sp.pi), sp.sqrt(2 * sp.pi), sp.log(2)]
        return [sp.S.One, *(power for factor in lost for power in (factor, 1 / factor))]


def _multiple(values: Sequence[list[arb]], units: Sequence[list[arb]]) -> sp.Rational | None:
    """The short ratio that ``values`` seem to bear to ``units`` everywhere."""
    if list(map(len, values)) != list(map(len, units)):
        return None
    pairs = [pair for row in zip(values, units, strict=True) for pair in zip(*row, strict=True)]
    first = next((x / unit for x, unit in pairs if 0 not in unit), None)
    ratio = None if first is None else rounded(first, MAX_DENOMINATOR)
    if ratio is None or not all(x.overlaps(unit * ratio) for x, unit in pairs):
        return None
    return closed_form(ratio)


def _factor_words(factor: sp.Expr) -> str:
    if factor == 0:
        return "the left side is 0"
    if factor == -1:
        return "off by a sign: the left side is minus the right"
    above, below = factor.as_numer_denom()
    if above == 1:
        return f"off by a factor of {text(below)}: the right side is {text(below)} times the left"
    return f"off by a factor of {text(factor)}: the left side is {text(factor)} times the right"


def _term_words(part: sp.Expr, multiple: sp.Rational, side: str) -> str:
    faults = {-1: "has the wrong sign", 0: "should not be there"}
    fault = faults.get(multiple) or f"should be {text(multiple * part)}"
    return f"the term {text(part)} on the {side} {fault}"
