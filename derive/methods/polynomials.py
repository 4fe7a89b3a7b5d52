"""Taylor polynomials from series arithmetic, and how to write them in rising order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, cmp_to_key, partial
from math import factorial, prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.algebra import leaves
from derive.core.algebra.bits import NONZERO, ZERO
from derive.core.algebra.forms import Form
from derive.core.algebra.quotients import factor
from derive.core.budget import GaveUp, Refused
from derive.core.domain import smoothness
from derive.core.notation import opposite
from derive.core.proof import working_in
from derive.core.series.arithmetic import Imprecise
from derive.core.series.expansion import Expansion, refining
from derive.core.series.rules import rays
from derive.core.series.scales import Scale
from derive.core.series.setting import NoValue
from derive.core.terms import TRUE, Term, abstract, fresh, node
from derive.render.formula import text
from derive.tactics.context import Context
from derive.tactics.definedness import worded
from derive.tactics.limits.asking import setting_of, supplied
from derive.tactics.limits.writing import formula, magnitude
from derive.tactics.prover import Prover
from derive.tactics.splits import Split
from derive.terms.binding import mentions, substitute
from derive.terms.calculus import LittleO
from derive.translation.orders import centre

# The variables of a monomial, each as often as its power: (x, x, y) is x²y.
Index = tuple[sp.Symbol, ...]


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


def smooth_if(context: Context, function: sp.Expr, order: LittleO) -> list[Boolean] | None:
    """What makes the function smooth at the point; ``None`` if, as it is written, it cannot be."""
    prover, translate = context.prover, context.translate
    needed: list[Term] = []
    with working_in(prover.session.workspace):
        over = translate.bind([*order.variables], translate.number(function))
        try:
            found = [*smoothness(over, centre(translate, order))]
        except Refused:
            return None
        for condition in (c for c in found if c.usual or not c.opaque):
            for fact in condition.usual or [condition.fact]:
                if not prover.prove(fact):
                    if prover.prove(opposite(fact)):
                        return None
                    alone = context.prover.assuming(fact)
                    needed = [*(old for old in needed if not alone.sees(old)), fact]
                    prover = prover.assuming(fact)
        return [context.write(worded(context.prover, fact)) for fact in needed]


def expand(
    formulas: list[sp.Expr], order: LittleO, context: Context
) -> tuple[dict[sp.Expr, Polynomial], list[Boolean]]:
    """The polynomial of the last formula and of those others that have one, and what they need."""
    needed: list[Boolean] = []
    prover = context.prover
    with working_in(prover.session.workspace):
        while True:
            try:
                return supplied(prover, partial(_expand, formulas, order)), needed
            except Split as split:
                fact = next(fact for fact in split.facts if fact.op != "==")
                prover, needed = prover.assuming(fact), [*needed, context.write(fact)]
            except GaveUp as failure:
                where = ", ".join(f"{text(x)} = {text(a)}" for x, a in order.point.items())
                raise ValueError(
                    f"found no Taylor polynomial of order {order.power} for {text(formulas[-1])} "
                    f"at {where}: {failure}"
                ) from None


def _expand(formulas: list[sp.Expr], order: LittleO, prover: Prover) -> dict[sp.Expr, Polynomial]:
    translate, setting, n = prover.session.translate, setting_of(prover), int(order.power)
    symbols, whole = [*order.variables], formulas[-1]
    functions = {f: _closed(prover, translate.bind(symbols, translate.number(f))) for f in formulas}
    point = centre(translate, order)
    t, paths, _ = rays(
        setting, node("negligible", functions[whole], translate.bind(symbols, TRUE), n, *point)
    )

    def read(path: list[Term], series: Expansion) -> dict[sp.Expr, Polynomial]:
        found = {}
        for f, function in functions.items():
            try:
                terms = _whole_powers(prover, series, function(*path), n)
                found[f] = Polynomial(dict(indexed(path, terms)), order.point)
            except GaveUp:
                if f == whole:
                    raise
        return found

    def indexed(path: list[Term], terms: list[tuple[int, Form]]) -> Iterator[tuple[Index, sp.Expr]]:
        if len(symbols) == 1:
            side = 1 if path is paths[0] else -1
            return (((symbols[0],) * k, _factored(prover, c * side**k)) for k, c in terms)
        directions = [leaves.variable(step.args[1].args[1]) for step in path]
        monomials = (part for _, c in terms for part in _monomials(c, directions, symbols))
        return ((index, formula(prover, c)) for index, c in monomials)

    sides = []
    for path in paths:
        try:
            sides.append(refining(partial(read, path), setting, t, sizes=(n + 1, n + 3, 2 * n + 8)))
        except NoValue:
            continue
    if not sides:
        raise GaveUp("it is not defined near that point")
    right, left = sides[0], sides[-1]
    agreed = {f: p for f, p in right.items() if f in left and _agree(prover, p, left[f])}
    if whole not in agreed:
        first, second = (text(side[whole].shown) for side in sides)
        raise GaveUp(
            f"it has a kink or a jump, being {first} on the right and {second} on the left"
        )
    return agreed


def _closed(prover: Prover, function: Term) -> Term:
    """The function, with closed forms put in."""
    if not prover.has_work(function):
        return function
    variables = [fresh(sort) for sort in function.sort.arguments]
    return abstract(variables, prover.rewritten(function(*variables))[0])


def _agree(prover: Prover, right: Polynomial, left: Polynomial) -> bool:
    if right.coefficients == left.coefficients:
        return True
    return bool(prover.prove(node("==", *map(prover.session.translate, (right.plain, left.plain)))))


def _whole_powers(
    prover: Prover, series: Expansion, term: Term, order: int
) -> list[tuple[int, Form]]:
    """The terms of the series up to an order, which must be those of a polynomial."""
    found: list[tuple[int, Form]] = []
    terms, error = series.of(term)
    for power, coefficient in terms:
        if power > order:
            return found
        if not isinstance(power, Scale) and power >= 0 and power.denominator == 1:
            found.append((int(power), coefficient))
        elif series.setting.which(coefficient, NONZERO, ZERO) != ZERO:
            size = formula(prover, coefficient) * magnitude(
                prover, power, sp.Symbol("t", positive=True)
            )
            raise GaveUp(f"at a distance t from that point it has a term {text(size)}")
    if not error > order:
        raise Imprecise
    return found


def _monomials(
    value: Form, directions: Sequence[leaves.Variable], symbols: Sequence[sp.Symbol]
) -> Iterator[tuple[Index, Form]]:
    """The coefficient of each product of directions, with the variables that it stands for."""
    if not directions:
        yield (), value
        return
    for count, part in sorted(value.powers_of(directions[0]).items(), reverse=True):
        for index, coefficient in _monomials(part, directions[1:], symbols[1:]):
            yield (symbols[0],) * int(count) + index, coefficient


def _factored(prover: Prover, coefficient: Form) -> sp.Expr:
    """The coefficient as a product."""
    if len(coefficient.terms) < 2:
        return formula(prover, coefficient)
    content, powers = factor(coefficient)
    parts = [sp.Rational(content)]
    for atom, count in powers.items():
        base = formula(prover, atom.base())
        parts.append(base if count == 1 else base ** sp.Rational(count))
    apart = len(parts) > 2 and all(part.is_Add or part.is_Symbol for part in parts[1:])
    return _assembled(sp.Mul, parts) if apart else sp.Mul(*parts)
