"""What it takes for a product to be positive, and its logarithm when it is."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.tactics.context import Context
from derive.terms.binding import free_variables, over, peeled
from derive.terms.logic import ForAll, between

# Most questions here have the answer no, which a deep search takes long to give.
_DEPTH = 1
INEQUALITIES = (sp.Lt, sp.Le, sp.Gt, sp.Ge)
Power = tuple[sp.Expr, sp.Expr]


class Signs:
    """Facts that are known, and the further ones that have had to be assumed.

    Args:
        known: Hypotheses.
        data: Variables that are not taken to be positive merely because their square must be.

    Attributes:
        signed: Further variables of that kind, which are not data.
    """

    def __init__(self, known: Iterable[Boolean], data: Iterable[sp.Basic] = ()) -> None:
        self.known = list(known)
        self.data = frozenset(data)
        self.signed: frozenset[sp.Basic] = frozenset()
        self.assumed: list[Boolean] = []
        self._context = Context(self.known)

    def shows(self, fact: Boolean, *without: sp.Basic) -> bool:
        """Whether ``fact`` follows from the facts that mention none of ``without``."""
        if fact in (sp.true, sp.false):
            return bool(fact)
        try:
            return self._context.without(*without).evidently(fact, _DEPTH)
        except GaveUp:
            return False

    def assume(self, fact: Boolean) -> None:
        """Add ``fact`` unless it is known. Data may not vouch for a fact that is free of them."""
        general = self.data.isdisjoint(free_variables(fact))
        if not self.shows(fact, *(self.data if general else ())):
            self.assumed.append(fact)
            self._context = self._context.assuming(fact)

    def logarithm(self, expr: sp.Expr) -> sp.Expr:
        """``log(expr)`` as a sum, assuming that each factor is positive."""
        terms, number = [], sp.S.One
        for base, exponent in self.powers(expr):
            if base is sp.E:
                terms.append(exponent)
            elif base.is_number and exponent.is_number:
                number *= base**exponent
            elif isinstance(base, sp.Product):
                terms.append(exponent * self._of_product(base))
            else:
                self._positive(base)
                terms.append(exponent * sp.log(base))
        return sp.Add(*terms, sp.log(number) if number >= 1 else -sp.log(1 / number))

    def factored(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` as a product, in which each sum of known sign is written the positive way."""
        number, rest = sp.factor(expr).as_coeff_Mul()
        parts = [list(factor.as_base_exp()) for factor in sp.Mul.make_args(rest)]
        sums = [part for part in parts if part[0].is_Add and part[1].is_Integer]
        turned = [part for part in sums if self.shows(positive(-part[0]))]
        number *= sp.Mul(*((-1) ** exponent for _, exponent in turned))
        if number < 0:
            unknown = (p for p in sums if p[1].is_odd and p not in turned)
            last = [part for part in unknown if not self.shows(positive(part[0]))][:1]
            turned, number = turned + last, -number if last else number
        for part in turned:
            part[0] = -part[0]
        return sp.Mul(*(base**exponent for base, exponent in parts), number)

    def _of_product(self, product: sp.Product) -> sp.Expr:
        body, (index, low, high) = peeled(product)
        inside = Signs([*self.known, *self.assumed], self.data)
        inside.signed = self.signed
        logarithm = inside.logarithm(body)
        for fact in inside.assumed:
            each = index in free_variables(fact)
            self.assume(for_each(fact, (index, low, high)) if each else fact)
        moving, fixed = sp.sift(
            sp.Add.make_args(logarithm), lambda term: index in free_variables(term), binary=True
        )
        scale, summand = sp.Add(*moving).as_independent(index, as_Add=False)
        total = scale * over(sp.Sum, summand, (index, low, high)) if moving else 0
        return total + sp.Add(*((high - low + 1) * term for term in fixed))

    def _positive(self, base: sp.Expr) -> None:
        """Assume the plainest conditions under which ``base`` is positive."""
        if isinstance(base, sp.factorial):
            self.assume(base.args[0] >= 0)
        elif isinstance(base, sp.gamma | sp.beta):
            for argument in base.args:
                self.logarithm(argument)
        elif isinstance(base, sp.Abs) or (base.is_Pow and base.exp.is_even):
            self.assume(sp.Ne(base.args[0], 0))
        elif isinstance(base + 1, sp.exp) or isinstance(1 - base, sp.exp):
            self.logarithm((base + 1).exp if isinstance(base + 1, sp.exp) else -(1 - base).exp)
        else:
            self.assume(positive(base))

    def powers(self, expr: sp.Expr) -> list[Power]:
        """``expr`` as a product of powers, with each base turned the way that is positive."""
        number, rest = _factored(expr).as_coeff_Mul()
        parts = [factor.as_base_exp() for factor in sp.Mul.make_args(rest) if factor != 1]
        negative = bool(number < 0)
        for position, (base, exponent) in enumerate(parts):
            if exponent.is_Integer and not base.is_positive and self.shows(positive(-base)):
                parts[position], negative = (-base, exponent), negative ^ bool(exponent % 2)
        if negative:
            odd = [part for part in parts if part[1].is_odd and not self.shows(positive(part[0]))]
            if not odd:
                raise ValueError(f"{expr} must be positive, and under the hypotheses it is not")
            base, exponent = min(odd, key=lambda part: (part[0].is_Symbol, self._plain(part[0])))
            parts[parts.index((base, exponent))] = -base, exponent
        found = [(abs(number), sp.S.One)] if abs(number) != 1 else []
        return found + [power for part in parts for power in self._inner(*part)]

    def _plain(self, base: sp.Expr) -> bool:
        """Whether ``base`` is a sum of terms with plus signs, and so likely to be positive."""
        return base.is_Add and not any(term.could_extract_minus_sign() for term in base.args)

    def _inner(self, base: sp.Expr, exponent: sp.Expr) -> list[Power]:
        scale = base.is_Symbol and base not in self.data | self.signed
        even = exponent.is_Integer and exponent.is_even
        if even and not scale and not self.shows(positive(base)):
            return [(base**2, exponent / 2)]
        number, rest = _factored(base).as_coeff_Mul()
        if not base.is_Number and (abs(number) != 1 or isinstance(rest, sp.Mul | sp.Pow | sp.exp)):
            return [(inner, power * exponent) for inner, power in self.powers(base)]
        return [(base, exponent)]


def _factored(expr: sp.Expr) -> sp.Expr:
    """A sum as a product where it is one. Powers and exponentials stay as they were written."""
    if not expr.is_Add or expr.has(sp.Sum, sp.Product, sp.Piecewise):
        return expr
    product = sp.factor(expr)
    if not product.as_coeff_Mul()[1].is_Add:
        return product
    content, primitive = expr.primitive()
    return expr if content == 1 else sp.Mul(content, primitive, evaluate=False)


def positive(expr: sp.Expr) -> Boolean:
    """``expr > 0``, with subtracted terms moved across: ``p < 1`` for ``1 − p``."""
    lost, kept = sp.sift(
        sp.Add.make_args(expr), lambda t: t.could_extract_minus_sign(), binary=True
    )
    larger, smaller = sp.Add(*kept), -sp.Add(*lost)
    return smaller < larger if larger.is_number else larger > smaller


def bounds(variable: sp.Symbol, facts: Iterable[Boolean]) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The lower and the upper bounds that inequalities, linear in ``variable``, put on it."""
    lows: list[sp.Expr] = []
    highs: list[sp.Expr] = []
    for fact in facts:
        if isinstance(fact, INEQUALITIES) and variable.is_Symbol:
            gap = fact.gts - fact.lts
            slope = gap.diff(variable)
            if slope.is_number and slope != 0:
                (lows if slope > 0 else highs).append(sp.expand(variable - gap / slope))
    return lows, highs


def for_each(fact: Boolean, limit: Iterable[sp.Expr]) -> ForAll:
    """``fact`` at every index of a sum."""
    index, low, high = limit
    return ForAll(index, fact, between(index, low, high))


def fewest(known: list[Boolean], facts: list[Boolean]) -> list[Boolean]:
    """The facts, without those that the rest imply."""
    for fact in sorted(facts, key=sp.count_ops, reverse=True):
        rest = [other for other in facts if other != fact]
        if rest and Signs([*known, *rest]).shows(fact):
            facts = rest
    return facts
