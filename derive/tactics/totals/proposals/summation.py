"""Moves for a series: recognise its ratio and its factorials, or find what telescopes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp
from sympy.concrete.gosper import gosper_term
from sympy.core.function import AppliedUndef

from derive.core.budget import GaveUp
from derive.core.theorems import Classical, standard
from derive.tactics.bounded import bounded
from derive.tactics.totals.proposals.case import Case
from derive.tactics.totals.proposals.moves import Move, Primitive, Span, Standard, Use
from derive.tactics.totals.proposals.shapes import coefficients
from derive.terms.binding import free_variables, substitute
from derive.translation.table import DEFINITIONS

_MOST_ABSORBED = 4


class _Kind(NamedTuple):
    """``(up / down)**k`` times ``Γ(slope · k + offset)**power`` for each of ``gammas``."""

    up: sp.Expr = sp.S.One
    down: sp.Expr = sp.S.One
    gammas: tuple[tuple[tuple[sp.Expr, sp.Expr], int], ...] = ()

    def times(self, other: _Kind) -> _Kind:
        powers = Counter(dict(self.gammas))
        powers.update(dict(other.gammas))
        gammas = sorted((pair for pair in powers.items() if pair[1]), key=sp.default_sort_key)
        return _Kind(self.up * other.up, self.down * other.down, tuple(gammas))


def sum_moves(span: Span, case: Case) -> Iterator[Move]:
    k, body = span.x, span.body
    if any(k in free_variables(node) for node in body.atoms(sp.log, sp.Abs, sp.Piecewise)):
        body = case.normal(body)
    weight, varying = body.as_independent(k, as_Add=False)
    base, power = sp.powsimp(varying).as_base_exp()
    if not power.is_Integer and (line := coefficients(base, k, 1)) and not power.has(k):
        offset = line[0] / line[1] + span.low
        yield Standard((_powers(weight * line[1] ** power, -power, offset, span.low),))
    try:
        kinds = _read(body, k, case)
        uses = [use for kind, rational in kinds.items() for use in _uses(kind, rational, span)]
    except (GaveUp, sp.PolynomialError):
        uses = []
    if uses:
        yield Standard(tuple(uses))
    if span.high == sp.oo:
        yield from map(Primitive, _antidifferences(span.body, k, case))


def _read(expr: sp.Expr, k: sp.Symbol, case: Case) -> dict[_Kind, sp.Expr]:
    """``expr`` as a sum of kinds, each times a rational function of ``k``."""
    if k not in free_variables(expr) or expr.is_rational_function(k):
        return {_Kind(): expr}
    if isinstance(expr, sp.beta):
        return _read(DEFINITIONS[sp.beta](*expr.args), k, case)
    if isinstance(expr, sp.binomial):
        n, r = expr.args
        return _read(sp.gamma(n + 1) / (sp.gamma(r + 1) * sp.gamma(n - r + 1)), k, case)
    if isinstance(expr, sp.factorial | sp.gamma) and (line := coefficients(expr.args[0], k, 1)):
        offset = sp.expand(line[0] + int(isinstance(expr, sp.factorial)))
        return {_Kind(gammas=(((line[1], offset), 1),)): sp.S.One}
    total: dict[_Kind, sp.Expr] = {}
    if expr.is_Add:
        for kind, rational in (pair for part in expr.args for pair in _read(part, k, case).items()):
            total[kind] = total.get(kind, sp.S.Zero) + rational
        return total
    base, power = expr.as_base_exp()
    if expr.is_Mul or (power.is_Integer and power > 1):
        first, second = expr.as_two_terms() if expr.is_Mul else (base, base ** (power - 1))
        seconds = _read(second, k, case)
        for a, r in _read(first, k, case).items():
            for b, s in seconds.items():
                case.budget.spend(500)
                total[a.times(b)] = total.get(a.times(b), sp.S.Zero) + r * s
        return total
    if k not in free_variables(base) and (line := coefficients(power, k, 1)):
        falling = line[1].could_extract_minus_sign()
        kind = _Kind(down=base ** -line[1]) if falling else _Kind(up=base ** line[1])
        return {kind: base ** line[0]}
    if power == -1 and len(inverse := _read(base, k, case)) == 1:
        ((kind, rational),) = inverse.items()
        return {_Kind(kind.down, kind.up, tuple((g, -n) for g, n in kind.gammas)): 1 / rational}
    raise GaveUp(f"{expr} is not a term of a standard series")


def _uses(kind: _Kind, rational: sp.Expr, span: Span) -> list[Use]:
    k, ratio = span.x, kind.up / kind.down
    if not kind.gammas:
        return _without_factorials(ratio, rational, span)
    offsets: dict[tuple[sp.Expr, int], list[sp.Expr]] = {}
    for (slope, offset), power in kind.gammas:
        offsets.setdefault((slope, 1 if power > 0 else -1), []).extend([offset] * abs(power))
    if len(offsets.get((1, -1), ())) == len(offsets.get((-1, -1), ())) == len(offsets) == 2:
        return _hypergeometric(offsets[1, -1], offsets[-1, -1], rational, span)
    if any(len(several) > 1 for several in offsets.values()):
        raise GaveUp("no standard series has these factorials")
    offset, pattern = {key: only for key, (only,) in offsets.items()}, offsets.keys()
    if pattern == {(2, -1)} and offset[2, -1].is_Integer:
        shift, odd = divmod(offset[2, -1] - 1, 2)
        signed = ratio.could_extract_minus_sign()
        x = _root(-ratio if signed else ratio)
        weight = rational / (ratio**shift * x**odd)
        return [Use(weight, standard.alternate, (x, odd, int(signed)), shift)]
    if (1, -1) not in pattern:
        raise GaveUp("no standard series has these factorials")
    shift = offset[1, -1] - 1
    for _ in range(_MOST_ABSORBED):  # 1/(k! (k + 1)) is 1/(k + 1)!.
        if not sp.cancel(rational).is_polynomial(k):
            shift += 1
            rational *= k + shift
    others, weight = pattern - {(1, -1)}, ratio**-shift
    formula: Classical
    parameters: tuple[sp.Expr, ...]
    if not others:
        formula, parameters = standard.exponential, (ratio,)
    elif others == {(1, 1)}:
        formula, parameters = standard.negative_binomial, (ratio, offset[1, 1] - shift)
    elif others == {(-1, -1)}:
        n = offset[-1, -1] + shift - 1
        formula, parameters = standard.binomial, (kind.up, kind.down, n)
        weight = kind.up**-shift * kind.down ** (shift - n) / sp.gamma(n + 1)
    elif others == {(-1, -1), (1, 1), (-1, 1)}:
        n = offset[-1, -1] + shift - 1
        formula, weight = standard.beta_binomial, 1 / sp.gamma(n + 1)
        parameters = (offset[1, 1] - shift, offset[-1, 1] + shift - n, n)
    else:
        raise GaveUp("no standard series has these factorials")
    moments = _moments(substitute(rational, {k: k - shift}), k)
    return [Use(sp.powsimp(weight * c), formula, (*parameters, j), shift) for j, c in moments]


def _hypergeometric(
    rising: list[sp.Expr], falling: list[sp.Expr], rational: sp.Expr, span: Span
) -> list[Use]:
    """``C(a, k) C(b, n − k)``, where n is the last index."""
    n = span.high
    a, b = sp.expand(sum(falling) - n - 2), sp.expand(sum(rising) + n - 2)
    weight = 1 / (sp.gamma(a + 1) * sp.gamma(b + 1))
    return [
        Use(weight * c, standard.vandermonde, (a, b, n, j)) for j, c in _moments(rational, span.x)
    ]


def _without_factorials(ratio: sp.Expr, rational: sp.Expr, span: Span) -> list[Use]:
    k, low = span.x, span.low
    weight, varying = (
        sp.factor(rational).as_independent(k, as_Add=False)
        if not rational.is_polynomial(k)
        else (1, rational)
    )
    uses, polynomial = [], sp.S.Zero
    for part in sp.Add.make_args(varying if varying.is_polynomial(k) else sp.apart(varying, k)):
        share, fraction = part.as_independent(k, as_Add=False)
        base, power = fraction.as_base_exp()
        if part.is_polynomial(k):
            polynomial += weight * part
            continue
        if not (line := coefficients(base, k, 1)):
            raise GaveUp("the denominator has no rational roots")
        share, a = weight * share * line[1] ** power, line[0] / line[1]
        if ratio == 1 and power == -1:
            uses.append(Use(-share, standard.digamma, (a + low,), -low))
        elif ratio == 1:
            uses.append(_powers(share, -power, a + low, low))
        elif ratio == -1 and power < -1:
            uses.append(Use(share * ratio ** (a - 1), standard.alternating_zeta, (-power,), a - 1))
        elif (a - sp.S.Half).is_Integer:
            x, shift = _root(-ratio), a - sp.S.Half
            uses.append(Use(2 * share / (ratio**shift * x), standard.arctangent, (x,), shift))
        else:
            uses.append(Use(sp.powsimp(share * ratio**-a), standard.logarithmic, (ratio,), a - 1))
    moments = _moments(substitute(polynomial, {k: k + low}), k)
    return uses + [
        Use(sp.powsimp(c * ratio**low), standard.geometric, (ratio, j), -low) for j, c in moments
    ]


def _powers(weight: sp.Expr, s: sp.Expr, a: sp.Expr, low: sp.Expr) -> Use:
    """``(k − low + a)⁻ˢ``, by the formula that has the plainest value."""
    if a.is_Integer and s.is_Integer and s.is_even:
        return Use(weight, standard.even_zeta, (s / 2,), a - 1 - low)
    if a.is_Integer:
        return Use(weight, standard.riemann, (s,), a - 1 - low)
    if (a - sp.S.Half).is_Integer and a > 0:
        return Use(weight, standard.odd_terms, (s,), a - sp.S.Half - low)
    if s.is_Integer:
        return Use(weight, standard.polygamma, (s - 1, a), -low)
    return Use(weight, standard.hurwitz, (s, a), -low)


def _moments(polynomial: sp.Expr, k: sp.Symbol) -> list[tuple[int, sp.Expr]]:
    """The coefficients of 1, k, k(k − 1), …, by dividing by k, k − 1, … in turn."""
    weight, varying = sp.factor_terms(polynomial).as_independent(k, as_Add=False)
    left = sp.Poly(sp.cancel(varying), k)
    found: list = []
    while not left.is_zero:
        left, remainder = left.div(sp.Poly(k - len(found), k))
        found.append(weight * sp.factor(remainder.as_expr()))
    return [(j, c) for j, c in enumerate(found) if c != 0]


def _root(square: sp.Expr) -> sp.Expr:
    """A square root, of either sign."""
    return sp.Mul(*(base ** (power / sp.S(2)) for base, power in square.as_powers_dict().items()))


def _antidifferences(body: sp.Expr, k: sp.Symbol, case: Case) -> Iterator[sp.Expr]:
    if k not in free_variables(body):
        yield k * body
    if body.is_Add and len(body.args) == 2:
        for part in body.args:
            if sp.expand(part - substitute(part, {k: k + 1}) - body) == 0:
                yield -part
    if isinstance(body, sp.log) and body.args[0].is_rational_function(k):
        weight, varying = sp.factor(body.args[0]).as_independent(k, as_Add=False)
        lines = [(coefficients(base, k, 1), n) for base, n in varying.as_powers_dict().items()]
        gammas = [n * (sp.loggamma(k + l[0] / l[1]) + k * sp.log(l[1])) for l, n in lines if l]
        yield sp.Add(k * sp.log(weight), *gammas)
    elif not body.has(AppliedUndef, sp.Indexed) and (
        multiple := bounded(lambda: gosper_term(body, k), case.budget)
    ):
        yield multiple * body
