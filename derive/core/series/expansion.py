"""The asymptotic series of a term, built up from the series of its parts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial, reduce
from itertools import count
from math import factorial, floor, inf, prod
from typing import Any, TypeVar

from flint import fmpq

from derive.core import terms
from derive.core.algebra import leaves
from derive.core.algebra.bits import ANY, sign_of
from derive.core.algebra.calls import call as unknown
from derive.core.algebra.calls import special
from derive.core.algebra.change import derivative, substitute
from derive.core.algebra.forms import NIL, ONE, Atom, Form, number
from derive.core.algebra.reading import SIGNS
from derive.core.algebra.sums import Sum
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp, obstacles_ignored
from derive.core.domain import Condition, comparisons, conditions, is_analytic, smoothness
from derive.core.functions import DEFINITIONS, FUNCTIONS, GAMMA_RATIOS, KINKS
from derive.core.notation import EULER_GAMMA, HALF, PI, call, exp, gamma, implies, inside, log, sqrt
from derive.core.series.arithmetic import Arithmetic, Imprecise, Series, constant, scaled
from derive.core.series.scales import Scale, times
from derive.core.series.setting import NoValue, Setting, Undecided, Unsupported
from derive.core.sorts import INTEGER, REAL
from derive.core.terms import ZERO, Term, abstract, node

Answer = TypeVar("Answer")
TAYLOR, ASYMPTOTIC = "Taylor's theorem", "the standard asymptotic series"
LEIBNIZ = "Leibniz's integral rule"
_LAST_POLE = -5


def refining(
    read: Callable[[Expansion], Answer],
    setting: Setting,
    x: Term,
    endless: bool = False,
    sizes: Sequence[int] = (1, 2, 3, 6, 12, 24),
) -> Answer:
    """Keep more and more terms until ``read`` has its answer."""
    for size in sizes:
        with suppress(Imprecise):
            return read(Expansion(setting, size, x, endless))
    raise Imprecise


class Expansion(Arithmetic):
    """Series of terms in which ``x`` is t or, if ``endless``, 1/t.

    A term that has a series has a value for all small enough t.
    """

    def __init__(self, setting: Setting, size: int, x: Term, endless: bool) -> None:
        super().__init__(setting, size)
        self.x, self.endless = x, endless
        self._known = {x: Series(((-1 if endless else 1, ONE),))}

    def of(self, term: Term) -> Series:
        if term not in self._known:
            spend(20)
            self._known[term] = self._expand(term)
        return self._known[term]

    def _fixed(self, *parts: Term) -> bool:
        return not any(self.x in part.free for part in parts)

    def _expand(self, term: Term) -> Series:
        op, args = term.op, term.args
        if op == "undefined":
            raise NoValue("no branch applies")
        if self._fixed(term):
            return constant(self.setting.value(term))
        match op:
            case "add":
                return self.add(*map(self.of, args))
            case "multiply":
                return reduce(self.multiply, map(self.of, args))
            case "power":
                return self._raised(*args)
            case "if":
                for test in comparisons(args[0]):  # Each must have a value.
                    self.of(test.args[0] - test.args[1])
                return self.of(args[1] if self.true(args[0]) else args[2])
            case "call":
                return self._call(term.data, *args)
            case "apply" if args[0].sort.kind == "function" and {*args[0].sort.arguments} == {REAL}:
                return self._unknown(*args)
            case "sum" if self._fixed(*args[1:]) and not is_analytic(term):
                return self._sum(term)
            case "integral" if self._fixed(args[0]):
                return self._integral(*args)
            case "integral" if self._fixed(*args[1:]) and not self.endless:
                return self.compose(self._under_integral(*args), self.of(self.x))
        return self._smooth(term)

    def true(self, fact: Term) -> bool:
        """Whether a statement is true for all small enough t. If not, it is false for all."""
        op, args = fact.op, fact.args
        if op in ("and", "or"):
            return (all if op == "and" else any)(map(self.true, args))
        if op in ("not", "implies"):
            return not self.true(args[0]) or any(map(self.true, args[1:]))
        if op not in (*SIGNS, "defined") or args[0].sort.shape:
            raise GaveUp("only comparisons of numbers are decided near a point")
        try:
            gap = self.of(args[0] if op == "defined" else args[0] - args[1])
        except NoValue:
            return False
        if op != "defined" and self._fixed(fact):
            return self.setting.which(self.limit(gap)[0], SIGNS[op], ANY - SIGNS[op]) == SIGNS[op]
        return op == "defined" or bool(SIGNS[op] & sign_of(self.sign(gap)))

    def _raised(self, base: Term, power: Term) -> Series:
        if self._fixed(power):
            return self.power(self.of(base), self.setting.value(power))
        if self._fixed(base) and not power.sort.whole and not self.of(power).bound < 0:
            # It is usual to take such a base to be positive.
            self.setting.need([] if self.setting.known.sees(base >= 0) else [Condition(base > 0)])
        sign = self.sign(self.of(base))
        if sign == 0:
            return self.power(Series(), number(self.sign(self.of(power))))
        if sign < 0 and not power.sort.whole:
            raise Unsupported("the base is negative")
        size = self.exp(self.multiply(self.of(power), self.log(self.of(sign * base))))
        return size if sign > 0 else Series((), size.bound)

    def _call(self, name: str, *args: Term) -> Series:
        if name in ("exp", "log"):
            return (self.exp if name == "exp" else self.log)(self.of(*args))
        if name in DEFINITIONS:
            return self.of(DEFINITIONS[name](*args))
        if name in KINKS or name == "floor":
            return self._branch(name, args, [*map(self.of, args)])
        if name in GAMMA_RATIOS and all(self.true(u > 0) for u in GAMMA_RATIOS[name](*args)):
            top, *bottom = map(gamma, GAMMA_RATIOS[name](*args))
            return self.of(top / node("multiply", *bottom))
        if name == "harmonic" and len(args) == 1 and self.true(args[0] >= 0):
            return self.of(call("polygamma", 0, args[0] + 1) + EULER_GAMMA)
        natural = (n.op == "number" and n.sort.whole and n.data >= 0 for n in args[:-1])
        if name in FUNCTIONS and len(args) == 1 + (name == "polygamma") and all(natural):
            return self._tabulated(name, args[:-1], args[-1])
        return self._smooth(call(name, *args))

    def _branch(self, name: str, args: tuple[Term, ...], series: list[Series]) -> Series:
        """What a function with kinks or jumps is, for all small enough t."""
        if name in ("max", "min"):
            beats = ">" if name == "max" else "<"
            return self.of(reduce(lambda a, b: a if self.true(node(beats, a, b)) else b, args))
        if name == "delta":
            return constant(ONE if self.true(node("==", *args)) else NIL)
        if name == "floor":
            centre, small = self.limit(series[0])
            if not isinstance(centre, Form) or centre.constant is None:
                return self.add(series[0], Series((), 0))
            below = centre.is_integer and self.sign(small) < 0
            return constant(number(floor(centre.constant) - below))
        if name == "abs":
            return scaled(series[0], number(self.sign(series[0]))) if series[0].terms else series[0]
        sign = self.sign(series[0])
        if name == "sign":
            return constant(number(sign))
        return constant(number(int(sign > 0))) if sign else series[1]

    def _tabulated(self, name: str, orders: tuple[Term, ...], u: Term) -> Series:
        """A function from the table: by Taylor's theorem inside its domain, or else at an end."""
        if name in ("sin", "cos"):
            argument = self.of(u)
            if not argument.error > 0 or argument.bound < 0:
                return Series((), 0)
        facts, (centre, small) = FUNCTIONS[name], self.limit(self.of(u))
        for end, side in zip(facts.domain, (-1, 1), strict=True):
            if end.op == "infinity" or not isinstance(centre, Form):
                reached = centre == side * inf
            else:
                reached = self.setting.sign(centre - self.scope.read(end)) != -side
            if (
                reached
                and not facts.beyond
                and end.op != "infinity"
                and self.true(side * (u - end) > 0)
            ):
                raise NoValue(f"the argument of {name} is outside its domain")
            if reached:
                return (self._near_top if side > 0 else self._near_bottom)(name, orders, u, centre)
        new = leaves.fresh()
        value = special(name, [*map(self.scope.read, orders), new.form], self.scope)
        return self.compose(self._taylor(value, new, centre), small)

    def _near_top(self, name: str, orders: tuple[Term, ...], u: Term, centre: Any) -> Series:
        if name == "atan":
            return self.of(PI / 2 - call("atan", 1 / u))
        if name == "asin":
            return self.of(PI / 2 - 2 * call("asin", sqrt((1 - u) / 2)))
        if name not in ("erf", "gamma", "polygamma"):
            raise Unsupported(f"{name} is not expanded at the end of its domain")
        self.setting.cited.add(ASYMPTOTIC)
        if name == "erf":
            odd = (number(prod(range(1, 2 * k, 2)) * Fraction(-1, 2) ** k) for k in count())
            tail = self.compose(odd, self.of(u**-2))
            return self.add(
                constant(ONE), self.multiply(self.of(-exp(-(u**2)) / u / sqrt(PI)), tail)
            )
        # Stirling's series for the n-th derivative of log Γ.
        n = orders[0].data + 1 if orders else 0
        head = ((u - HALF) * log(u) - u + log(2 * PI) / 2, log(u), ZERO)[min(n, 2)]
        spend(n * n)
        tail = self.compose(_stirling(n), self.of(1 / u))
        value = self.add(self.of(head), self.multiply(self.of(u ** (1 - n)), tail))
        return value if orders else self.exp(value)

    def _near_bottom(self, name: str, orders: tuple[Term, ...], u: Term, centre: Any) -> Series:
        if FUNCTIONS[name].parity == -1:
            return self.of(-call(name, -u))
        near = isinstance(centre, Form) and centre.constant is not None
        if name == "gamma" and near and centre.constant > _LAST_POLE:
            return self.of(gamma(u + 1) / u)
        if name == "polygamma" and near and centre.constant > _LAST_POLE:
            n = orders[0].data
            spend(n * n)
            return self.of(call(name, n, u + 1) - (-1) ** n * factorial(n) / u ** (n + 1))
        raise Unsupported(f"{name} is not expanded there")

    def _taylor(self, value: Form, u: Atom, centre: Form) -> Iterator[Form]:
        """The Taylor coefficients of a form that is smooth in ``u``."""
        for k in count(1):
            yield substitute(value, {u: centre}, self.scope)
            value = derivative(value, u, self.scope) * Fraction(1, k)

    def _unknown(self, function: Term, *args: Term) -> Series:
        """An undefined function, by Taylor's theorem in all of its arguments."""
        centres, smalls = zip(*(self.limit(self.of(arg)) for arg in args), strict=True)
        if not all(isinstance(centre, Form) for centre in centres):
            raise GaveUp(f"nothing is known of {function.data.name} at infinity")
        self.setting.cited.add(TAYLOR)
        new = [leaves.fresh() for _ in args]

        def polynomial(value: Form, place: int, length: int) -> Series:
            if place == len(args):
                return constant(value)
            power, parts = constant(ONE), []
            slopes = self._taylor(value, new[place], centres[place])
            for k in range(1 if smalls[place] == Series() else length):
                parts.append(self.multiply(power, polynomial(next(slopes), place + 1, length - k)))
                power = self.multiply(power, smalls[place])
            return self.add(*parts)

        error = times(min(small.bound for small in smalls), self.size, self.setting)
        value = unknown(function, [u.form for u in new])
        return self.add(polynomial(value, 0, self.size), Series((), error))

    def _smooth(self, term: Term) -> Series:
        """Anything else, by Taylor's theorem in t."""
        if self.endless:
            raise GaveUp("there is no series at infinity for a part of the formula")
        return self.compose(self._slopes(abstract([self.x], term), ZERO), self.of(self.x))

    def _slopes(self, function: Term, point: Term) -> Iterator[Form]:
        """The Taylor coefficients of a function, which must be smooth at the point."""
        centre = self.setting.value(point)
        self.setting.need(smoothness(function, [point]))
        self.setting.cited.add(TAYLOR)
        x, new = self.setting.unused(REAL, function), leaves.fresh()
        orders = count()
        with obstacles_ignored():
            for slope in self._taylor(self.scope.read(function(x), {x: new.form}), new, centre):
                next(orders)
                yield slope
        for k in orders:  # The table may have no formula for a high derivative.
            value = self.scope.read(node("derivative", function, point, k))
            yield value * Fraction(1, factorial(k))

    def _integral(self, function: Term, *ends: Term) -> Series:
        """An integral whose ends alone move: its value at t = 0, and the piece at each end."""
        starts = [terms.substitute(end, {self.x: ZERO}) for end in ends]
        parts = []
        for end, start, sign in zip(ends, starts, (-1, 1), strict=True):
            if not self._fixed(end):
                small = self.limit(self._smooth(end))[1]
                slopes = enumerate(self._slopes(function, start), 1)
                area = self.compose((c * Fraction(sign, k) for k, c in slopes), small)
                parts.append(self.multiply(small, area))
        finite = all(end.op != "infinity" for end in ends)
        empty = finite and not self.setting.value(starts[1] - starts[0])
        return self.add(*parts, self.of(ZERO if empty else node("integral", function, *starts)))

    def _under_integral(self, function: Term, low: Term, high: Term) -> Iterator[Form]:
        """The Taylor coefficients of the integral of a smooth function over a bounded interval."""
        self.setting.need(conditions(low <= high))
        y = self.setting.unused(REAL, function, low, high)
        between = ((y >= low) & (y <= high)) | ((y >= high) & (y <= low))
        needed = smoothness(abstract([y, self.x], function(y)), [y, ZERO])
        self.setting.need(c.changed(partial(_everywhere, y, between)) for c in needed)
        self.setting.cited.add(LEIBNIZ)
        body = abstract([self.x], function(y))
        for k in count():
            slope = abstract([y], node("derivative", body, ZERO, k) if k else body(ZERO))
            yield self.scope.read(node("integral", slope, low, high)) * Fraction(1, factorial(k))

    def _sum(self, term: Term) -> Series:
        """A finite sum, term by term. Where its terms need different cases, it must be smooth."""
        setting = _Within(self.setting, term)
        try:
            found = Expansion(setting, self.size, self.x, self.endless).of(
                term.args[0](setting.index)
            )
        except Undecided as undecided:
            if setting.limit[0] not in undecided.form.inner:
                raise
            return self._smooth(term)
        except NoValue as missing:  # The sum may be empty.
            raise Unsupported(str(missing)) from None
        if any(isinstance(order, Scale) for order in (*dict(found.terms), found.error)):
            raise GaveUp("the terms of the sum may differ in size")
        sums = ((order, Sum.over([setting.limit], c, self.scope)) for order, c in found.terms)
        return self.collect(sums, found.error)


class _Within(Setting):
    """The setting inside a finite sum. What is needed at an index is needed at every one."""

    def __init__(self, outer: Setting, term: Term) -> None:
        self.outer, self.index = outer, outer.unused(INTEGER, term)
        self.guard = inside(self.index, *term.args[1:])
        low, high = map(outer.value, term.args[1:])
        if not (low.is_integer and high.is_integer):
            raise GaveUp("the ends of a sum must be whole")
        self.limit = leaves.variable(self.index), low, high
        super().__init__(outer.known._replace(scope=outer.scope.within([self.limit])), outer.ask)
        self.cited = outer.cited

    def unmet(self, condition: Condition) -> None:
        self.outer.need([condition.changed(partial(_everywhere, self.index, self.guard))])


def _everywhere(x: Term, guard: Term, fact: Term) -> Term:
    return node("forall", abstract([x], implies(guard, fact)))


def _stirling(n: int) -> Iterator[Form]:
    """The coefficients of u⁻ᵏ in the n-th derivative of log Γ(u), times uⁿ⁻¹, logarithms aside."""
    for k in count():
        bernoulli = fmpq.bernoulli(k) * (-1) ** (k + n)
        weight = Fraction(factorial(k + n - 2), factorial(k)) if k + n >= 2 else 0
        yield number(Fraction(int(bernoulli.p), int(bernoulli.q)) * weight)
