"""The asymptotic series of a formula as t → 0⁺, built up from the series of its parts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, reduce
from itertools import combinations_with_replacement
from math import factorial, inf
from typing import Any, TypeVar

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp, OutOfWork
from derive.tactics.analysis.cases import INFINITIES, Case, Excluded, Undefined, tentatively
from derive.tactics.analysis.coefficients import ONE, Coefficient, Constants, Crowded
from derive.tactics.analysis.moves import outermost
from derive.tactics.analysis.scales import Scale, times
from derive.tactics.analysis.series import UNIT, Arithmetic, Imprecise, Series
from derive.tactics.analysis.smoothness import regular_at
from derive.tactics.theorems import Theorem
from derive.terms.binding import free_variables, substitute
from derive.terms.calculus import KINKS
from derive.terms.logic import comparison
from derive.translation.table import DEFINITIONS, FUNCTIONS, TOTAL

Answer = TypeVar("Answer")
# The small quantity, the argument of a known expansion, and anything that stays bounded.
T, _U, _BOUNDED = (sp.Dummy(name, real=True) for name in "tuB")
_MOST_DERIVATIVES = 5
_KINKS = (*KINKS, sp.floor)
_THROUGH_GAMMA: dict[type, Any] = {
    sp.binomial: lambda n, k: sp.gamma(n + 1) / sp.gamma(k + 1) / sp.gamma(n - k + 1),
    sp.FallingFactorial: lambda n, k: sp.gamma(n + 1) / sp.gamma(n - k + 1),
    sp.harmonic: lambda n, *m: sp.nan if m else sp.polygamma(0, n + 1) + sp.EulerGamma,
}


def refining(
    read: Callable[[Expansion], Answer],
    paths: Mapping[sp.Basic, sp.Basic],
    case: Case,
    sizes: Sequence[int] = (1, 2, 3, 6, 12, 24),
) -> Answer:
    """Keep more and more terms until ``read`` has its answer."""
    for width in (4, 32, 256, 2048):  # Arithmetic is quickest in the smallest ring that will do.
        with suppress(Crowded):
            for size in sizes:
                with suppress(Imprecise):
                    return read(Expansion(paths, case, size, Constants(width, case.context.budget)))
            raise Imprecise
    raise GaveUp("the series has too many different constants")


class Expansion(Arithmetic):
    """Series of formulas whose variables move along ``paths``, which are formulas in ``T``."""

    def __init__(
        self, paths: Mapping[sp.Basic, sp.Basic], case: Case, size: int, constants: Constants
    ) -> None:
        super().__init__(case, size, constants)
        self.paths, self.moving = paths, {T, _U, _BOUNDED, *paths}
        self.known: dict[sp.Basic, Series] = {T: Series(((1, ONE),)), _BOUNDED: Series((), 0)}

    def of(self, expr: sp.Expr) -> Series:
        if expr not in self.known:
            self.case.context.spend(20)
            self.known[expr] = self._expand(expr)
        return self.known[expr]

    def _fixed(self, *exprs: sp.Basic) -> bool:
        return all(self.moving.isdisjoint(free_variables(expr)) for expr in exprs)

    def _expand(self, expr: sp.Expr) -> Series:
        kind, args = type(expr), expr.args
        if self._fixed(expr):
            self.case.defined(expr)
            return self.constant(expr)
        if expr in self.paths:
            return self.of(self.paths[expr])
        if kind is sp.Add:
            return self.add(*map(self.of, args))
        if kind is sp.Mul:
            return reduce(self.multiply, map(self.of, args))
        if kind is sp.Pow:
            return self._raised(*args)
        if kind in (sp.exp, sp.log):
            return (self.exp if kind is sp.exp else self.log)(self.of(args[0]))
        if kind in DEFINITIONS:
            if kind in TOTAL:  # Its definition is built once, and SymPy is slow to build.
                return self._put(_in_u(expr.func), self.of(args[0]))
            return self.of(DEFINITIONS[kind](*args))
        if kind in _THROUGH_GAMMA:
            with tentatively():
                return self.of(_THROUGH_GAMMA[kind](*args))
        if kind in FUNCTIONS and self._fixed(*args[:-1]):
            return self._call(expr.func, args[:-1], self.of(args[-1]))
        if kind in _KINKS:
            return self.of(self._branch(expr))
        if isinstance(expr, AppliedUndef) and not any(arg.is_Matrix for arg in args):
            return self._unknown(expr)
        if kind is sp.Sum and self._fixed(*expr.limits[-1][1:]):
            try:
                return self._sum(expr)
            except (OutOfWork, Imprecise):
                raise
            except GaveUp:
                # Each term may be on its own side of a kink.
                if not expr.has(*_KINKS):
                    raise
        return self._smooth(expr)

    def _raised(self, base: sp.Expr, power: sp.Expr) -> Series:
        if self._fixed(power):
            self.case.defined(power)
            return self.power(self.of(base), power)
        unsigned = self._fixed(base) and not self.case.context.sees(comparison(base, ">="))
        if unsigned and not self.of(power).bound < 0:  # The power passes through fractions.
            self.case.need(comparison(base, ">"))
        sign = self.sign(self.of(base))
        if sign == 0:
            return self.power(Series(), sp.Integer(self.sign(self.of(power))))
        size = self.exp(self.multiply(self.of(power), self.log(self.of(sign * base))))
        # A negative base has only whole powers, which alternate.
        return size if sign > 0 else Series((), size.bound)

    def _branch(self, expr: sp.Expr) -> sp.Expr:
        """What a function with kinks or jumps is, for all small enough t."""
        kind, first = type(expr), expr.args[0]
        if kind is sp.Piecewise:
            for value, condition in expr.args:
                if self.true(condition):
                    return value
            raise Undefined("no branch applies")
        if kind in (sp.Max, sp.Min):
            beats = sp.Gt if kind is sp.Max else sp.Lt
            return reduce(
                lambda a, b: a if self.true(beats(a, b, evaluate=False)) else b, expr.args
            )
        if kind is sp.floor:
            centre, small = self.limit(self.of(first))
            if centre.is_Rational:
                return sp.floor(centre) - int(centre.is_Integer and self.sign(small) < 0)
            return first + _BOUNDED
        sign = self.sign(self.of(first))
        if kind is sp.Heaviside:
            return sp.Integer(sign > 0) if sign else expr.args[1]
        return sign * first if kind is sp.Abs else sp.Integer(sign)

    def true(self, condition: Boolean) -> bool:
        if self._fixed(condition):
            return self.case.decide(condition)
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(map(self.true, condition.args))
        if not condition.is_Relational:
            raise GaveUp(f"the condition {condition} is not a comparison")
        gap = self.add(self.of(condition.lhs), self.scale(self.of(condition.rhs), -ONE))
        return bool(condition.func(self.sign(gap), 0))

    def _put(self, formula: sp.Expr, argument: Series, size: int | None = None) -> Series:
        inner = Expansion({}, self.case, size or self.size, self.constants)
        inner.known[_U] = argument
        return inner.of(formula)

    def _call(self, function: type, orders: tuple[sp.Expr, ...], argument: Series) -> Series:
        """A function from the table: by Taylor's theorem inside its domain, or else at an end."""
        centre, small = self.limit(argument)
        low, high = FUNCTIONS[function].domain
        if FUNCTIONS[function].beyond:  # SymPy writes out the factorial of a rational number.
            self.case.context.spend(sum(int(n) ** 2 for n in (centre, *orders) if n.is_Rational))
        if centre == sp.oo or (high.is_finite and self.case.sign(centre - high) >= 0):
            return self._put(self._near_top(function, orders, centre), argument)
        if centre == -sp.oo or (low.is_finite and self.case.sign(centre - low) <= 0):
            return self._put(_near_bottom(function, orders, centre), argument)
        return self.compose(self._taylor(function, orders, centre, self.reach(small)), small)

    def _taylor(
        self, function: type, orders: tuple[sp.Expr, ...], centre: sp.Expr, length: int
    ) -> Iterator[Coefficient]:
        """Taylor coefficients: from the table while it lasts, then from a derivative's series."""
        weight, k = ONE, 0
        while True:
            yield weight * self.lift(function(*orders, centre)) / factorial(k)
            k += 1
            sign, derivative = _slope(function, orders).as_coeff_Mul()
            weight *= self.lift(sign)
            if type(derivative) not in FUNCTIONS or derivative.args[-1] != _U:
                break
            function, orders = type(derivative), derivative.args[:-1]
        slope = self._put(derivative, self.add(self.constant(centre), self.known[T]), length - k)
        if slope.error < length - k:
            raise Imprecise
        terms = dict(slope.terms)
        for j in range(length - k):
            yield weight * terms.get(j, 0) * factorial(j) / factorial(j + k)

    def _near_top(self, function: type, orders: tuple[sp.Expr, ...], centre: sp.Expr) -> sp.Expr:
        u, length = _U, self.size // 2 + 1
        if function in (sp.sin, sp.cos):
            return _BOUNDED
        if function is sp.atan:
            return sp.pi / 2 - sp.atan(1 / u)
        if function is sp.asin and self.case.vanishes(centre - 1):
            return sp.pi / 2 - 2 * sp.asin(sp.sqrt((1 - u) / 2))
        self.case.context.cite(Theorem.ASYMPTOTIC)
        if function is sp.erf:
            tail = (sp.factorial2(2 * k - 1) / (-2) ** k / u ** (2 * k + 1) for k in range(length))
            left_out = _BOUNDED / u ** (2 * length)
            return 1 - sp.exp(-(u**2)) * sp.Add(*tail, left_out) / sp.sqrt(sp.pi)
        evens = range(2, 2 * length, 2)
        tail = (sp.bernoulli(k) / (k * (k - 1)) / u ** (k - 1) for k in evens)
        stirling = sp.Add((u - sp.S.Half) * sp.log(u) - u + sp.log(2 * sp.pi) / 2, *tail)
        left_out = _BOUNDED / u ** (2 * length - 1)
        if function is sp.gamma:
            return sp.exp(stirling + left_out, evaluate=False)
        if function is sp.polygamma and orders[0].is_Integer and 0 <= orders[0] <= self.size:
            return stirling.diff(u, orders[0] + 1) + left_out / u ** (orders[0] + 1)
        raise Imprecise if function is sp.polygamma else Excluded(f"{centre} is outside the domain")

    def _unknown(self, call: AppliedUndef) -> Series:
        """An undefined function, by Taylor's theorem in all of its arguments."""
        centres, smalls = zip(*(self.limit(self.of(arg)) for arg in call.args), strict=True)
        if {*centres} & {*INFINITIES}:
            raise GaveUp(f"nothing is known of {call.func} at infinity")
        self.case.context.cite(Theorem.TAYLOR)
        moving = [place for place, small in enumerate(smalls) if small.bound != inf]
        monomials: dict[tuple[int, ...], Series] = {(): UNIT}
        parts = [Series((), times(min(small.bound for small in smalls), self.size, self.case))]
        for degree in range(self.size):
            for index in combinations_with_replacement(moving, degree):
                self.case.context.spend(100)
                counts = tuple(map(index.count, range(len(smalls))))
                if index:
                    last = self.scale(smalls[index[-1]], ONE / counts[index[-1]])
                    monomials[index] = self.multiply(monomials[index[:-1]], last)
                slope = self.lift(partial(call.func, counts, centres))
                parts.append(self.scale(monomials[index], slope))
        return self.add(*parts)

    def _sum(self, expr: sp.Sum) -> Series:
        """A finite sum, term by term."""
        span = outermost(expr)
        if {span.low, span.high} & {*INFINITIES}:
            raise GaveUp("a limit may not pass under an infinite sum")
        with tentatively(), self.case.within(span.x, span.facts) as case:
            inner = Expansion(self.paths, case, self.size, self.constants)
            terms, error = inner.of(span.body)
        if any(isinstance(order, Scale) for order in (*dict(terms), error)):
            raise GaveUp("the terms of the sum may differ in size")
        sums = ((order, span._replace(body=inner.value(c)).node) for order, c in terms)
        return self.collect(((order, self.lift(total)) for order, total in sums), error)

    def _smooth(self, expr: sp.Expr) -> Series:
        """Anything else, by Taylor's theorem in t."""
        t = sp.Dummy("t", real=True)  # The prover may come back here, and use T for its own limit.
        moved = substitute(substitute(expr, self.paths), {T: t})
        self.case.need(*regular_at(moved, {t: sp.S.Zero}))
        self.case.context.cite(Theorem.TAYLOR)
        length = min(self.size, _MOST_DERIVATIVES)
        slopes = [sp.Derivative(moved, (t, k)) if k else moved for k in range(length)]
        values = [self.case.context.normal(substitute(slope, {t: 0})) for slope in slopes]
        return self.collect(
            ((k, self.lift(v) / factorial(k)) for k, v in enumerate(values)), length
        )


@cache
def _in_u(function: type) -> sp.Expr:
    return DEFINITIONS[function](_U)


@lru_cache
def _slope(function: type, orders: tuple[sp.Expr, ...]) -> sp.Expr:
    return FUNCTIONS[function].derivative(*orders, _U)


def _near_bottom(function: type, orders: tuple[sp.Expr, ...], centre: sp.Expr) -> sp.Expr:
    if parity := FUNCTIONS[function].parity:
        return parity * function(-_U, evaluate=False)
    if centre.is_Rational and centre > -_MOST_DERIVATIVES:
        if function is sp.gamma:
            return sp.gamma(_U + 1) / _U
        if function is sp.polygamma and (n := orders[0]).is_integer and n.is_nonnegative:
            return sp.polygamma(n, _U + 1) - (-1) ** n * sp.factorial(n) / _U ** (n + 1)
    raise Excluded(f"{function.__name__} is not expanded at {centre}")


def partial(
    function: type, counts: tuple[int | sp.Expr, ...], point: tuple[sp.Expr, ...]
) -> sp.Expr:
    """A partial derivative of an undefined function, at ``point``."""
    if not any(counts):
        return function(*point)
    taken = [
        sp.Dummy("u", real=True) if count else p for count, p in zip(counts, point, strict=True)
    ]
    orders = [(u, count) for u, count in zip(taken, counts, strict=True) if count]
    moved = {u: p for u, p in zip(taken, point, strict=True) if u != p}
    return substitute(sp.Derivative(function(*taken), *orders), moved)
