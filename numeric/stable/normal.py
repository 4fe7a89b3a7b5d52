"""Rewrite a formula so that what cancels on paper has cancelled before any float is computed.

Given the sign of an exponent ``u``, every ``exp(k·u)`` is a power of ``t = exp(−|u|)``, which
cannot overflow. The formula becomes a quotient of polynomials in ``t`` and other atoms, logs and
powers are split over its factors, and each factor is written out in a way that keeps its digits.
Nothing here is trusted: a result is used only once it is proved equal to the formula.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import add, mul

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from numeric.program.functions import alike, erfcx, erfcx_remainder, held
from numeric.stable.rational import (
    LONGEST,
    ONE,
    Atoms,
    Polynomial,
    Ratio,
    Unwieldy,
    coefficients,
    monomials,
)
from numeric.stable.series import near_zero
from numeric.stable.trees import length

_MOST_FACTORS = 120
_ZERO, _UNIT = Ratio.number(0), Ratio.number(1)


@dataclass(frozen=True)
class Style:
    """Choices of which none is best everywhere.

    Attributes:
        whole_logs: Keep the log of a product in one piece, which is better where it is near 1.
        centred: Write ``t`` as ``1 + expm1(−|u|)``, which is better where ``u`` is near 0.
        series: Near a root of a sum, use its Taylor polynomial.
        tails: Write ``erfcx`` by its continued fraction, whose first term may then cancel on paper.
    """

    whole_logs: bool = False
    centred: bool = False
    series: bool = False
    tails: bool = False


@lru_cache(maxsize=4096)
def direction(exponent: sp.Expr) -> tuple[sp.Rational, sp.Expr]:
    """``exponent`` as a rational multiple of an expression that all its multiples share."""
    multiple, core = exponent.as_content_primitive()
    factors = [-f if f.could_extract_minus_sign() else f for f in sp.Mul.make_args(core)]
    flips = sum(f != g for f, g in zip(factors, sp.Mul.make_args(core), strict=True))
    return multiple * (-1) ** flips, sp.Mul(*factors)


def without_numbers(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """``expr`` as a number times an expression whose sign is then all that matters."""
    multiple, core = direction(expr)
    number, rest = core.as_independent(*core.free_symbols, as_Add=False)
    return multiple * number, rest


class Normaliser:
    """The rewriting for one case.

    Args:
        principal: The variable in whose tails and roots accuracy is at stake.
        signs: The sign, 1 or −1, of some exponents.
        steps: For each exponent, the rational of which all its multiples are whole multiples.
    """

    def __init__(
        self,
        principal: sp.Expr,
        signs: Mapping[sp.Expr, int],
        steps: Mapping[sp.Expr, sp.Rational],
        style: Style,
    ) -> None:
        self._principal, self._signs, self._steps, self._style = principal, signs, steps, style
        self._moving = principal.free_symbols
        self._atoms = Atoms()
        self._read: dict[sp.Expr, Ratio] = {}
        self._written: dict[str, sp.Expr] = {}
        # For atoms that are exponentials or roots: the log, worked out when it is wanted.
        self._logs: dict[sp.Expr, tuple[Ratio, Ratio | None]] = {}
        self._unsigned: set[sp.Expr] = {principal}

    def rewrite(self, expr: sp.Expr) -> sp.Expr:
        return self._write(self._ratio(expr))

    def _ratio(self, expr: sp.Expr) -> Ratio:
        if expr not in self._read:
            self._read[expr] = self._translate(expr)
        return self._read[expr]

    def _translate(self, expr: sp.Expr) -> Ratio:
        if expr.is_Rational:
            return Ratio.number(expr)
        if expr.is_Atom or isinstance(expr, held):
            sign = self._signs.get(expr)
            return self._atoms(sp.Abs(expr)) * Ratio.number(sign) if sign else self._atoms(expr)
        if expr.is_Add or expr.is_Mul:
            return reduce(add if expr.is_Add else mul, map(self._ratio, expr.args))
        match expr:
            case sp.exp():
                return self._exponential(expr.exp)
            case sp.Pow():
                return self._power(self._ratio(expr.base), expr.exp)
            case sp.log():
                return self._log(self._ratio(expr.args[0]))
            case sp.erf() | sp.erfc() if sign := self._sign(expr.args[0]):
                size = sign * expr.args[0]
                tail = self._erfcx(size) * self._exponential(-(size**2))
                value = (_UNIT - tail) * Ratio.number(sign)
                return value if isinstance(expr, sp.erf) else _UNIT - value
            case sp.Abs() if sign := self._sign(expr.args[0]):
                return self._ratio(sign * expr.args[0])
            case sp.sign() | sp.Heaviside() if sign := self._side(expr.args[0]):
                return self._ratio(expr.func(sign))
            case sp.Max(args=(a, b)) | sp.Min(args=(a, b)) if sign := self._side(a - b):
                return self._ratio(a if (sign > 0) == isinstance(expr, sp.Max) else b)
            case sp.Piecewise():
                return self._pieces(expr)
        return self._opaque(expr.func(*map(self.rewrite, expr.args), evaluate=False))

    def _erfcx(self, size: sp.Expr) -> Ratio:
        written = self.rewrite(size)
        if not self._style.tails:
            return self._atoms(erfcx(written))
        whole = self._ratio(size) + self._atoms(erfcx_remainder(written))
        return (self._ratio(sp.sqrt(sp.pi)) * whole) ** -1

    def _pieces(self, expr: sp.Piecewise) -> Ratio:
        pieces: list[tuple[sp.Expr, sp.Basic]] = []
        for value, condition in expr.args:
            if isinstance(condition, sp.Rel) and (
                side := self._side(condition.lhs - condition.rhs)
            ):
                condition = condition.func(side, 0)
            if condition is sp.true and not pieces:
                return self._ratio(value)
            if condition is not sp.false:
                pieces.append((self.rewrite(value), condition))
            if condition is sp.true:
                break
        if not pieces:
            raise Unwieldy
        return self._opaque(sp.Piecewise(*pieces, evaluate=False))

    def _side(self, expr: sp.Expr) -> int:
        """The sign of ``expr`` if this case fixes it. A case with kinks leaves out their joins."""
        return self._sign(expr) if without_numbers(expr)[1] in self._signs else 0

    def _opaque(self, expr: sp.Expr) -> Ratio:
        if not isinstance(expr, sp.Abs | sp.gamma):
            self._unsigned.add(expr)
        return self._atoms(expr)

    def _sign(self, expr: sp.Expr) -> int:
        """The sign of ``expr`` in this case, or 0 if it is not known."""
        number, core = without_numbers(expr)
        sign = self._signs.get(core) or int(bool(core.is_nonnegative))
        return sign if number.is_positive else -sign

    def _exponential(self, exponent: sp.Expr) -> Ratio:
        multiple, core = direction(exponent)
        step = self._steps.get(core, multiple)
        if sign := self._sign(core):
            step = -abs(step) * sign
        logarithm = self._ratio(step * core)
        written = self._write(logarithm)
        if core in self._signs and not core.is_Atom:
            # Both cases then share the one exponential.
            written = -abs(step) * sp.Abs(core)
        return self._with_log(held(sp.exp(written)), logarithm) ** int(multiple / step)

    def _with_log(self, expr: sp.Expr, multiple: Ratio, base: Ratio | None = None) -> Ratio:
        """The atom ``expr``, whose log is ``multiple``, times ``log(base)`` if there is a base."""
        self._logs[expr] = multiple, base
        return self._atoms(expr)

    def _positive(self, polynomial: Polynomial) -> bool:
        """Whether it is positive, presuming that parameters are. A wrong guess only gives NaN."""
        unsigned = [j for j, atom in enumerate(self._atoms.exprs) if atom in self._unsigned]
        return all(c > 0 and not any(k[j] % 2 for j in unsigned) for k, c in polynomial.terms())

    def _never_negative(self, ratio: Ratio) -> bool:
        coefficient, factors = ratio.factors()
        return coefficient > 0 and all(k % 2 == 0 or self._positive(f) for f, k in factors)

    def _split(self, ratio: Ratio) -> tuple[list[tuple[Ratio, int]], Ratio]:
        """The positive factors of ``ratio`` with their powers, and the product of the others."""
        coefficient, factors = ratio.factors()
        positive, rest = [], Ratio.number(coefficient)
        for factor, power in factors:
            atom = self._atom(factor)
            if atom is not None and atom not in self._logs and power % 2 == 0:
                positive.append((self._opaque(sp.Abs(atom)), power))
            elif self._positive(factor):
                positive.append((Ratio(factor, ONE), power))
            else:
                rest *= Ratio(factor, ONE) ** power
        return positive, rest

    def _atom(self, polynomial: Polynomial) -> sp.Expr | None:
        """The atom that an irreducible polynomial is, if it is one."""
        single = len(polynomial) == 1 and polynomial.total_degree() == 1
        return self._atoms.exprs[self._atoms.within(polynomial)[0]] if single else None

    def _power(self, base: Ratio, exponent: sp.Expr) -> Ratio:
        constant, _ = exponent.as_coeff_Add(rational=True)
        whole = constant.p // constant.q
        result = base**whole
        if exponent == whole:
            return result
        positive, rest = self._split(base)
        for factor, power in positive:
            result *= self._root(factor, (exponent - whole) * power)
        if rest.above != rest.below:
            written = self._write(rest) ** self.rewrite(exponent - whole)
            result *= self._with_log(held(written), self._ratio(exponent - whole), rest)
        return result

    def _root(self, base: Ratio, exponent: sp.Expr) -> Ratio:
        """A positive factor to a power, as whole powers of as few atoms as may be."""
        multiple, core = direction(exponent)
        if exponent.is_Integer:
            return base ** int(exponent)
        step = core / multiple.q
        if step == sp.S.Half and self._atom(base.above) not in self._logs:
            root = self._with_log(sp.sqrt(self._write(base)), self._ratio(step), base)
            return base ** (multiple.p // 2) * root
        step, count = (core * abs(multiple), sp.sign(multiple))
        logarithm = self._ratio(step) * self._factor_log(base)
        # The smaller of the atom and its reciprocal, so that it underflows and does not overflow.
        if self._never_negative(logarithm):
            logarithm, count = -logarithm, -count
        return self._with_log(held(sp.exp(self._write(logarithm))), logarithm) ** int(count)

    def _log(self, ratio: Ratio) -> Ratio:
        if self._style.whole_logs and len(ratio.above) + len(ratio.below) > 2:
            return self._whole_log(ratio)
        return self._split_log(ratio)

    def _split_log(self, ratio: Ratio) -> Ratio:
        positive, rest = self._split(ratio)
        terms = (self._factor_log(factor) * Ratio.number(power) for factor, power in positive)
        return reduce(add, terms, self._whole_log(rest))

    def _factor_log(self, factor: Ratio) -> Ratio:
        """The log of a positive, irreducible polynomial."""
        atom = self._atom(factor.above)
        if atom in self._logs:
            multiple, base = self._logs[atom]
            return multiple if base is None else multiple * self._split_log(base)
        if isinstance(atom, sp.gamma):
            return self._opaque(sp.loggamma(*atom.args, evaluate=False))
        steady = factor.above
        for position in self._atoms.within(steady):
            if self._moves(position):
                steady = steady.subs({position: 0})
        if steady.is_zero() or steady == factor.above:
            return self._whole_log(factor)
        return self._split_log(Ratio(steady, ONE)) + self._whole_log(Ratio.of(factor.above, steady))

    def _whole_log(self, ratio: Ratio) -> Ratio:
        if ratio.above == ratio.below:
            return _ZERO
        if len(ratio.above) == len(ratio.below) == 1:
            logarithm = sp.log(self._write(ratio))
            return self._ratio(logarithm) if logarithm.is_Mul else self._opaque(logarithm)
        for sign in (1, -1):
            excess = ratio**sign - _UNIT
            if self._never_negative(excess):
                return self._atoms(log1p(self._write(excess), evaluate=False)) * Ratio.number(sign)
        value, excess = self._write(ratio), self._write(ratio - _UNIT)
        if value.has(sp.Piecewise):
            # SymPy would multiply out the cases of a condition that has cases of its own.
            return self._opaque(sp.log(value))
        # Both forms are good around the threshold, which is odd so that no input lands on it.
        near_one = sp.Gt(value, sp.Rational(4099, 10007), evaluate=False)
        either = [(log1p(excess, evaluate=False), near_one), (sp.log(value), True)]
        return self._opaque(alike(sp.log(value), sp.Piecewise(*either, evaluate=False)))

    def _moves(self, position: int) -> bool:
        atom = self._atoms.exprs[position]
        return atom.has(self._principal) or self._moving <= atom.free_symbols

    def _write(self, ratio: Ratio) -> sp.Expr:
        coefficient, factors = ratio.factors()
        parts = [coefficient]
        for factor, power in factors:
            key = str(factor)
            if key not in self._written:
                self._written[key] = self._irreducible(factor)
                if len(self._written) > _MOST_FACTORS or length(self._written[key]) > LONGEST:
                    raise Unwieldy
            parts.append(self._written[key] ** power)
        return sp.Mul(*parts)

    def _irreducible(self, polynomial: Polynomial) -> sp.Expr:
        if (atom := self._atom(polynomial)) is not None:
            return atom
        if len(polynomial) == 2 and (difference := self._difference(polynomial)) is not None:
            return difference
        collected = self._collected(
            self._centred(polynomial) if self._style.centred else polynomial
        )
        if self._style.series:
            variables = [*self._logs, sp.Abs(self._principal), self._principal]
            signed = {
                sp.Abs(u): sign * u for u, sign in self._signs.items() if u != self._principal
            }
            expr = self._atoms.expanded(polynomial).xreplace(signed)
            return near_zero(expr, collected, variables, self._principal)
        return held(collected)

    def _difference(self, polynomial: Polynomial) -> sp.Expr | None:
        """``a − b`` for exponentials or square roots, which may be nearly equal."""
        terms = sorted(monomials(polynomial), key=lambda term: term.leading_coefficient())
        atoms = [self._atoms.exprs[j] for j in self._atoms.within(polynomial)]
        special = [atom for atom in atoms if atom in self._logs]
        if not (special and self._positive(-terms[0]) and self._positive(terms[1])):
            return None
        a, b = Ratio(terms[1], ONE), Ratio(-terms[0], ONE)
        if all(atom.is_Pow for atom in special):
            return self._write(self._square(terms[1]) - self._square(terms[0])) / self._write(a + b)
        gap = self._split_log(a * b**-1)
        if any(isinstance(self._atoms.exprs[j], sp.log) for j in self._atoms.within(gap.above)):
            return None
        if self._never_negative(gap):
            return -self._write(a) * expm1(self._write(-gap), evaluate=False)
        return self._write(b) * expm1(self._write(gap), evaluate=False)

    def _square(self, monomial: Polynomial) -> Ratio:
        square = Ratio(monomial**2, ONE)
        for position in self._atoms.within(monomial):
            atom = self._atoms.exprs[position]
            if isinstance(atom, sp.Abs) and atom.args[0] not in self._signs:
                exact = self._atoms(atom.args[0]) ** 2
            else:
                exact = self._logs.get(atom, (None, None))[1] or self._atoms(atom) ** 2
            square *= (exact * self._atoms(atom) ** -2) ** int(monomial.degrees()[position])
        return square

    def _centred(self, polynomial: Polynomial) -> Polynomial:
        for position in self._atoms.within(polynomial):
            atom = self._atoms.exprs[position]
            if isinstance(atom, held) and isinstance(atom.args[0], sp.exp):
                shifted = self._opaque(expm1(atom.args[0].exp, evaluate=False)).above + 1
                parts = coefficients(polynomial, position).items()
                polynomial = reduce(add, (part * shifted**power for power, part in parts))
        return polynomial

    def _collected(self, polynomial: Polynomial) -> sp.Expr:
        """Collect by moving atoms first, so that a coefficient such as 1 − y is computed whole."""
        position = max(self._atoms.within(polynomial), key=lambda j: (self._moves(j), j))
        atom, parts = self._atoms.exprs[position], coefficients(polynomial, position)
        return sp.Add(
            *(self._write(Ratio(part, ONE)) * atom**power for power, part in parts.items())
        )
