"""Keeps a rounding error, made before the checker saw the claim, from deciding it.

``0.1`` is exactly 1/10, but Python and SymPy turn ``3 * 0.1`` into 0.30000000000000004, and
``sqrt(2.0)`` into sixteen digits, as the formula is typed. So the claim is decided again with each
such float read as the simple number that it came from or, if there is none, as its neighbours on
either side. A verdict stands only if all the readings agree with it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from math import floor, log10
from random import Random

import sympy as sp
from flint import arb
from sympy.utilities.iterables import iterable

from derive.evaluator import NoValue, evaluate
from derive.precision import working_precision
from derive.terms.binding import mentions, rebuild
from derive.terms.claim import term, walk
from derive.verdict import Counterexample, Status, Verdict

Reading = dict[sp.Rational, sp.Expr]  # Numbers to put in place of some positive ones.
_TYPED_DIGITS = 12  # A float with more was probably computed.
# How far a float may be from what was meant, as a share of its size: as a rule, and at worst.
_USUAL_ERROR, _WORST_ERROR = Fraction(1, 10**11), Fraction(1, 10**7)
_CHANCE = 1e-5  # A ratio is simple if a float at random would be so near it about this seldom.
_RESIDUES = (1e-18, 1e-14)  # What is left of numbers near 1 that should have cancelled.
_MOST_ANCHORS = 16
_NOISE = 1e-9  # How far errors that are not amplified move a side, as a share of its size or of 1.


def suspects(*values: object) -> tuple[sp.Rational, ...]:
    """The sizes of the floats, in some expressions or collections of them, that look rounded."""
    found: list[sp.Rational] = []
    for value in values:
        if isinstance(value, sp.Basic):
            floats = value.atoms(sp.Float) if mentions(value, sp.Float) else ()
            found += sorted(abs(term(number)) for number in floats if _looks_rounded(number))
        elif isinstance(value, sp.MatrixBase):
            found += suspects(*value)
        elif iterable(value):
            found += suspects(*value)  # type: ignore[misc]
        elif hasattr(value, "is_integer") and not hasattr(value, "denominator"):  # Any float.
            found += suspects(sp.Float(float(value)))  # type: ignore[arg-type]
    return tuple(found)


def _looks_rounded(number: sp.Float) -> bool:
    exact = term(number)
    if number._prec > 53 or (exact.is_Integer and abs(exact) < 2**53):
        return False
    return 10 ** (_TYPED_DIGITS - 1) % _mantissa(abs(exact)).denominator != 0 if exact else False


def allowed_for(
    verdict: Verdict,
    parts: Sequence[object],
    rounded: Iterable[sp.Rational],
    decide: Callable[..., Verdict],
) -> Verdict:
    """The verdict that ``decide`` gave on ``parts``, if it does not turn on a float's rounding.

    ``rounded`` are floats that were made exact before they came to be in the parts.
    """
    if verdict.status not in (Status.PROVED, Status.REFUTED):
        return verdict
    if not (floats := {*rounded, *suspects(*parts)}):
        return verdict
    stated = (sp.true if part is True else part for part in parts)
    trees = [part if isinstance(part, sp.Basic) else term(part) for part in stated]
    nodes = set(walk(*map(term, trees)))
    # Arithmetic on a float that was made exact leaves some other long ratio.
    ratios = {abs(node) for node in nodes if node.is_Rational and node}
    numbers = sorted(n for n in ratios if n in floats or (n.q > 1 and _is_long(n)))
    readings = _readings(numbers, nodes)
    if not readings:
        return verdict
    with suppress(ValueError):  # The hypotheses of a reading may contradict each other.
        others = [[_read(tree, reading) for tree in trees] for reading in readings]
        agreed = all(_agree(verdict, decide(*other), exact=not others[1:]) for other in others)
        apart = verdict and verdict.claim is not None and verdict.claim.relation == "!="
        if agreed and apart and others[1:]:
            # Sides that differ at both neighbours may still meet between them.
            first, *rest = (decide(*other, relation="==") for other in (trees, *others))
            agreed = all(_agree(first, other, exact=False) for other in rest)
        if agreed:
            return verdict
    shown = next((n for n in numbers if n in floats), numbers[0])
    reason = (
        f"it may turn on the rounding of {Decimal(shown.p) / shown.q:.17g}: Python computed "
        "that float before the check, so write exact numbers, such as 2 and Rational(1, 10)"
    )
    return Verdict(Status.UNKNOWN, reason, verdict.claim)


def _read(expr: sp.Basic, reading: Reading) -> sp.Basic:
    if isinstance(expr, sp.Float | sp.Rational):
        exact = term(expr)
        return sp.sign(exact) * reading.get(abs(exact), abs(exact))
    return rebuild(expr, [_read(arg, reading) for arg in expr.args])


def _readings(numbers: Sequence[sp.Rational], nodes: Iterable[sp.Basic]) -> list[Reading]:
    """One reading if every number has a simple origin, and else one on either side."""
    constants = dict(_constants(nodes)) if numbers else {}
    simple = {n: origin for n in numbers if (origin := _origin(n, constants)) is not None}
    loose = [n for n in numbers if n not in simple]
    if not loose:
        return [simple] if simple else []
    random = Random(0)
    steps: Reading = {}
    centres: Reading = {}
    for below, n in pairwise([sp.S.Zero, *loose]):
        # Two floats that are all but equal are read as one.
        centres[n] = centre = centres[below] if n - below < n * _error(n) else n
        # Steps of unrelated sizes cannot cancel each other.
        share = random.choice((1, -1)) * sp.Rational(random.randint(32, 64), 256)
        step = share * sp.Integer(10) ** (_magnitude(n * _error(n)) + 1)
        anchors = list(steps.items())[-_MOST_ANCHORS:]
        linked = (slope * by for m, by in anchors if (slope := _slope(centre, m)))
        steps.setdefault(centre, next(linked, step))
    return [simple | {n: m + side * steps[m] for n, m in centres.items()} for side in (1, -1)]


def _slope(n: sp.Rational, m: sp.Rational) -> sp.Rational:
    """How ``n`` moves with ``m``, if it was plainly computed from that: ``2m``, or ``1 − m``."""
    for slope, link in ((n / m, n / m), (sp.S.One, n - m), (-sp.S.One, n + m)):
        if abs(link.p) * link.q < 10**5:
            return slope
    return sp.S.Zero


def _origin(n: sp.Rational, constants: dict[sp.Expr, Fraction]) -> sp.Expr | None:
    """What ``n`` was rounded from: a multiple of one of the claim's constants, a ratio, or 0."""
    value = Fraction(n.p, n.q)
    for constant, size in (*constants.items(), (sp.S.One, Fraction(1))):
        quotient = sp.Rational(value / size)
        mantissa = _mantissa(quotient)
        for digits in range(6):
            near = mantissa.limit_denominator(10**digits)
            error = abs(near - mantissa) / mantissa
            if (error < _error(n) or error < _NOISE) and error * near.denominator**2 < _CHANCE:
                return constant * quotient * sp.Rational(near / mantissa)
    cancelled = _error(n) == _WORST_ERROR and _RESIDUES[0] ** 2 < value < _NOISE
    return sp.S.Zero if cancelled or _RESIDUES[0] < value < _RESIDUES[1] else None


def _constants(nodes: Iterable[sp.Basic]) -> Iterator[tuple[sp.Expr, Fraction]]:
    """The irrational numbers among the nodes, each with its value."""
    closed = (n for n in nodes if isinstance(n, sp.Expr) and not n.is_Number and n.is_number)
    plain = (n for n in closed if not n.has(sp.Integral, sp.Sum, sp.Limit, sp.Product))
    short = (n for n in plain if not any(map(_is_long, n.atoms(sp.Rational))))
    for node in sorted(short, key=sp.default_sort_key)[:_MOST_ANCHORS]:
        with suppress(NoValue), working_precision(128):
            value = evaluate(node, work=10_000)
            if isinstance(value, arb) and 1e-300 < abs(value) < 1e300:
                yield node if value > 0 else -node, Fraction(abs(float(value)))


def _error(n: sp.Rational) -> Fraction:
    """The likely relative error. Cancellation leaves zeros at the end of a float's bits."""
    if abs(_magnitude(n)) > 300:
        return _USUAL_ERROR
    bits = (n.p / n.q).as_integer_ratio()[0]
    return min(max(Fraction(8 * (bits & -bits), bits), _USUAL_ERROR), _WORST_ERROR)


def _magnitude(n: sp.Rational) -> int:
    return floor(log10(n.p) - log10(n.q))


def _mantissa(n: sp.Rational) -> Fraction:
    """A positive number, with its decimal point moved to after its first digit."""
    return Fraction(n.p, n.q) / Fraction(10) ** _magnitude(n)


def _is_long(n: sp.Rational) -> bool:
    return n != 0 and _mantissa(abs(n)).numerator > 10**_TYPED_DIGITS


def _agree(one: Verdict, other: Verdict, exact: bool) -> bool:
    """Whether two readings get one status, with no room for a true reading between two witnesses.

    If the other reading is ``exact``, it is the claim that was meant.
    """
    if one.status is not other.status:
        return False
    a, b = one.counterexample, other.counterexample
    if a is None or b is None:
        return a is b
    if a.lhs is None or b.lhs is None:
        return exact
    gaps, others = _gaps(a), _gaps(b)
    if gaps is None or others is None:
        return a.lhs != a.rhs
    if len(gaps) == len(others) and _same_point(a, b):
        pairs = [(x, y) for x, y in zip(gaps, others, strict=True) if x != 0 or not any(gaps)]
        if any(x == y or (x.is_finite and abs(x - y) < abs(x) / 2) for x, y in pairs):
            return True
        if not exact:
            return False
    return _far_apart(a) and _far_apart(b)


def _entries(side: sp.Basic) -> list[sp.Expr]:
    return list(side) if side.is_Matrix else [side]


def _gaps(witness: Counterexample) -> list[sp.Expr] | None:
    left, right = _entries(witness.lhs), _entries(witness.rhs)
    if len(left) != len(right) or not all(entry.is_comparable for entry in left + right):
        return None
    return [sp.S.Zero if x == y else sp.N(x - y) for x, y in zip(left, right, strict=True)]


def _same_point(a: Counterexample, b: Counterexample) -> bool:
    def close(x: sp.Basic, y: sp.Basic) -> bool:
        numbers = all(isinstance(z, sp.Expr) and z.is_comparable for z in (x, y))
        return x == y or (numbers and abs(x - y) <= 10 * _WORST_ERROR * abs(x))

    return a.keys() == b.keys() and all(close(a[key], b[key]) for key in a)


def _far_apart(witness: Counterexample) -> bool:
    entries = _entries(witness.lhs) + _entries(witness.rhs)
    size = max([1, *(abs(entry) for entry in entries if entry.is_finite)])
    return any(abs(gap) > _NOISE * size for gap in _gaps(witness) or ())
