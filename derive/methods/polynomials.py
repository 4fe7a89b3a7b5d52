"""Taylor polynomials from series arithmetic, and how to write them in rising order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, cmp_to_key
from math import factorial, prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.render.formula import text
from derive.search.approximation import magnitude
from derive.tactics.analysis.approximation import centre
from derive.tactics.analysis.cases import Case, Split, Undefined
from derive.tactics.analysis.coefficients import Coefficient, length
from derive.tactics.analysis.expansion import Expansion, T, refining
from derive.tactics.analysis.series import Imprecise
from derive.terms.binding import mentions, substitute
from derive.terms.calculus import LittleO

# The variables of a monomial, each as often as its power: (x, x, y) is x²y.
Index = tuple[sp.Symbol, ...]
# Irreducible factors of coefficients, each with its formula.
Factors = list[tuple[Coefficient, sp.Expr]]


def repeats(index: Index) -> int:
    """The factorials by which Taylor's formula divides this derivative."""
    return prod(map(factorial, Counter(index).values()))


def _at_symbols(expr: sp.Expr, variables: sp.Tuple, point: sp.Tuple) -> sp.Expr:
    """``f′(u)`` at ``u = x`` is plain ``Derivative(f(x), x)``."""
    return substitute(expr, dict(zip(variables, point, strict=True)))


@dataclass
class Polynomial:
    """A polynomial in the distances of the variables from ``point``."""

    coefficients: Mapping[Index, sp.Expr]
    point: Mapping[sp.Basic, sp.Basic]

    @cached_property
    def _terms(self) -> list[sp.Expr]:
        distances = {x: x if a == 0 else x - a for x, a in self.point.items()}
        terms = []
        for index, coefficient in self.coefficients.items():
            if mentions(coefficient, sp.Subs):
                coefficient = coefficient.replace(sp.Subs, _at_symbols)
            counts = Counter(index).items()
            powers = [_power(distances[x], n) for x, n in counts]
            if coefficient is not sp.S.Zero:
                terms.append(_assembled(sp.Mul, [*sp.Mul.make_args(coefficient), *powers]))
        return terms

    @property
    def shown(self) -> sp.Expr:
        """With the terms in rising order."""
        return sp.Add._from_args(self._terms)

    @property
    def plain(self) -> sp.Expr:
        """As SymPy would build it: away from 0 it multiplies out terms such as 2(x − 1)."""
        if all(a == 0 for a in self.point.values()):
            return _assembled(sp.Add, [t for term in self._terms for t in sp.Add.make_args(term)])
        return sp.Add(*(sp.Mul(*sp.Mul.make_args(term)) for term in self._terms))


def _power(base: sp.Expr, count: int) -> sp.Expr:
    return base if count == 1 else sp.Pow(base, count, evaluate=False)


def _assembled(kind: type[sp.Add | sp.Mul], parts: list[sp.Expr]) -> sp.Expr:
    """A sum or product of parts that do not combine. SymPy is slow to find that they do not."""
    numbers = [part for part in parts if part.is_Rational and part is not kind.identity]
    others = sorted(
        (part for part in parts if not part.is_Rational), key=cmp_to_key(sp.Basic.compare)
    )
    return kind._from_args([*numbers, *others])


def expand(
    formulas: list[sp.Expr], order: LittleO, case: Case, *, both_sides: bool
) -> tuple[dict[sp.Expr, Polynomial], list[Boolean]]:
    """The polynomial of the last formula and of those others that have one, and what they need."""
    needed: list[Boolean] = []
    while True:
        try:
            return _expand(
                formulas, order, case.assuming(*needed) if needed else case, both_sides
            ), needed
        except Split as split:
            needed.append(next(fact for fact in split.facts if not isinstance(fact, sp.Eq)))
        except GaveUp as failure:
            where = ", ".join(f"{text(x)} = {text(a)}" for x, a in centre(order).items())
            raise ValueError(
                f"found no Taylor polynomial of order {order.power} for {text(formulas[-1])} "
                f"at {where}: {failure}"
            ) from None


def _expand(
    formulas: list[sp.Expr], order: LittleO, case: Case, both_sides: bool
) -> dict[sp.Expr, Polynomial]:
    point, n = centre(order), int(order.power)
    if len(point) > 1 and both_sides:
        raise GaveUp("it has a kink or a singularity there")
    directions = {x: sp.Dummy(real=True) if len(point) > 1 else sp.S.One for x in point}

    def read(series: Expansion) -> dict[sp.Expr, Polynomial]:
        found = {}
        for formula in formulas:
            try:
                found[formula] = Polynomial(_coefficients(formula, series, n, directions), point)
            except GaveUp:
                if formula == formulas[-1]:
                    raise
        return found

    def along() -> dict[sp.Expr, Polynomial]:
        paths = {x: a + T * directions[x] for x, a in point.items()}
        return refining(read, paths, case, (n + 1, n + 3, 2 * n + 8))

    if not both_sides:
        return along()
    sides = []
    for side in (sp.S.One, sp.S.NegativeOne):
        directions = dict.fromkeys(point, side)
        try:
            sides.append(along())
        except Undefined:
            continue
    if not sides:
        raise GaveUp("it is not defined near that point")
    right, left = sides[0], sides[-1]
    agreed = {
        f: p for f, p in right.items() if f in left and case.context.equal(p.plain, left[f].plain)
    }
    if formulas[-1] not in agreed:
        first, second = (text(side[formulas[-1]].shown) for side in sides)
        raise GaveUp(
            f"it has a kink or a jump, being {first} on the right and {second} on the left"
        )
    return agreed


def _coefficients(
    formula: sp.Expr, series: Expansion, order: int, directions: Mapping[sp.Symbol, sp.Expr]
) -> dict[Index, sp.Expr]:
    terms, error = series.of(formula)
    found: dict[Index, sp.Expr] = {}
    factors: Factors = []
    for power, coefficient in terms:
        if power > order:
            return found
        value = (
            _factored(coefficient, series, factors)
            if len(directions) == 1
            else series.value(coefficient)
        )
        if not isinstance(power, int) or power < 0:
            if not series.case.vanishes(value):
                size = text(value * magnitude(power, sp.Symbol("t", positive=True)))
                raise GaveUp(f"at a distance t from that point it has a term {size}")
        elif len(directions) == 1:
            ((x, side),) = directions.items()
            found[(x,) * power] = value if side == 1 or power % 2 == 0 else -value
        else:
            for part in sp.Add.make_args(value):
                share, monomial = part.as_independent(*directions.values(), as_Add=False)
                powers = monomial.as_powers_dict()
                index = tuple(x for x, d in directions.items() for _ in range(powers.get(d, 0)))
                found[index] = found.get(index, sp.S.Zero) + share
    if not error > order:
        raise Imprecise
    return found


def _factored(coefficient: Coefficient, series: Expansion, known: Factors) -> sp.Expr:
    """The coefficient as a product. Successive ones share most factors, which ``known`` keeps."""
    if length(coefficient) == 1:
        return series.value(coefficient)
    counts: Counter[sp.Expr] = Counter()
    for factor, formula in known:
        while not coefficient % factor:
            coefficient /= factor
            counts[formula] += 1
    content, new = coefficient.factor()
    for factor, count in new:
        known.append((factor, series.value(factor)))
        counts[known[-1][1]] += int(count)
    parts = [series.value(content), *(f if n == 1 else f**n for f, n in counts.items())]
    apart = len(parts) > 2 and all(part.is_Add or part.is_Symbol for part in parts[1:])
    return _assembled(sp.Mul, parts) if apart else sp.Mul(*parts)
