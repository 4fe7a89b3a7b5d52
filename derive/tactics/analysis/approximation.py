"""Orders of approximation, and Lagrange's form of the remainder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.core.budget import GaveUp
from derive.tactics.analysis.cases import INFINITIES, Case, Undefined, tentatively
from derive.tactics.analysis.coefficients import ONE
from derive.tactics.analysis.expansion import Expansion, T, partial, refining
from derive.tactics.analysis.limits import NEAR
from derive.tactics.analysis.moves import outermost
from derive.tactics.analysis.scales import Exponent, exponent
from derive.tactics.analysis.series import Imprecise
from derive.tactics.analysis.smoothness import any_entry, entry, for_all, regular_at, regularity
from derive.tactics.analysis.totals import total
from derive.tactics.theorems import Theorem
from derive.terms.between import Between
from derive.terms.binding import free_variables, fresh, substitute
from derive.terms.calculus import LittleO

MAX_ORDER = 100
_SIGNS = {"positive", "negative", "zero", "integer", "rational"}


class Excess(GaveUp):
    """The error of an approximation has a term that is not shown to vanish."""

    def __init__(self, term: sp.Expr, power: Exponent, series: Expansion) -> None:
        super().__init__("the error is not shown to be of that order")
        self.term, self.power, self.series = term, power, series


def centre(order: LittleO) -> dict[sp.Basic, sp.Basic]:
    """The point that the variables tend to."""
    used = free_variables(sp.Tuple(order.at, order.power))
    if order.at.has(*INFINITIES) or not used.isdisjoint(order.variables):
        raise GaveUp("the point and the power must be finite and free of the variables")
    return {
        x: sp.ZeroMatrix(*x.shape) if x.is_Matrix and a == 0 else a
        for x, a in zip(order.variables, order.at, strict=True)
    }


def close(lhs: sp.Expr, rhs: sp.Expr, order: LittleO, allowed: list[int], case: Case) -> None:
    """Return only if ``lhs − rhs`` is of this order, on the ``allowed`` sides of the point."""
    point, both = centre(order), sp.Tuple(lhs, rhs)
    case.context.note("both sides have the same series to this order")
    if lhs.is_Matrix or rhs.is_Matrix:
        for left, right, facts in _entries(lhs, rhs):
            close(left, right, order, allowed, case.assuming(*facts))
    elif not order.power.is_number and isinstance(rhs, sp.Sum):
        _general(lhs, rhs, order, case)
    elif len(point) > 1 or order.variables[0].is_Matrix:
        # Smooth functions agree to an order if they do so along every ray.
        case.need(*regular_at(both, point))
        case.context.cite(Theorem.TAYLOR)
        rays = {
            x: a + T * _direction(x, [both, order, *case.context.given]) for x, a in point.items()
        }
        small(lhs, rhs, order.power, rays, case)
    else:
        ((x, a),) = point.items()
        with suppress(GaveUp):
            if all(map(case.holds, regular_at(both, point))):
                allowed = allowed[:1]
        defined = False
        for side in allowed:
            with suppress(Undefined):
                small(lhs, rhs, order.power, {x: a + side * T}, case)
                defined = defined or side != 0
        if not defined:
            raise Undefined("the two sides are not both defined near the point")


def _direction(x: sp.Basic, avoid: list[sp.Basic]) -> sp.Basic:
    return fresh(x, avoid) if x.is_Matrix else sp.Dummy(f"Δ{x.name}", real=True)


def _entries(lhs: sp.Expr, rhs: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr, list[sp.Basic]]]:
    shape, other = (getattr(side, "shape", (1, 1)) for side in (lhs, rhs))
    if shape != other:
        raise GaveUp("the two sides differ in shape")
    if isinstance(lhs, sp.MatrixBase) and isinstance(rhs, sp.MatrixBase):
        yield from ((left, right, []) for left, right in zip(lhs, rhs, strict=True))
        return
    indices, inside = any_entry(shape)
    yield entry(lhs, indices), entry(rhs, indices), inside


def small(lhs: sp.Expr, rhs: sp.Expr, power: sp.Expr, paths: dict, case: Case) -> None:
    size = max(int(power), 0) + 1 if power.is_Rational else 1
    if size > MAX_ORDER + 1:
        raise GaveUp(f"orders above {MAX_ORDER} are not checked")
    order = exponent([(1, power)], case)

    def read(series: Expansion) -> None:
        error = series.add(series.of(lhs), series.scale(series.of(rhs), -ONE))
        for degree, coefficient in error.terms:
            if degree > order:
                return
            if not case.holds(sp.Eq(value := series.value(coefficient), 0, evaluate=False)):
                raise Excess(value, degree, series)
        if not error.error > order:
            raise Imprecise

    refining(read, paths, case, (size, size + 2, 2 * size + 6))


def taylor_term(function: sp.Expr, order: LittleO, k: sp.Expr, where: list[sp.Basic]) -> sp.Expr:
    """The k-th term of the Taylor polynomial, with its derivative taken at ``where``."""
    point = centre(order)
    moved = dict(zip(point, where, strict=True))
    if len(point) > 1 or order.variables[0].is_Matrix:
        t = sp.Dummy("t", real=True)
        ray = substitute(function, {x: moved[x] + t * (x - a) for x, a in point.items()})
        return substitute(sp.Derivative(ray, (t, k)), {t: 0}) / sp.factorial(k)
    ((x, a),) = point.items()
    slope = substitute(sp.Derivative(function, (x, k)), moved)
    shifted = isinstance(function, AppliedUndef) and len(function.args) == 1
    if shifted and x not in free_variables(function.args[0] - x):
        slope = partial(function.func, (k,), (substitute(function.args[0], moved),))
    return slope * (x - a) ** k / sp.factorial(k)


def _general(lhs: sp.Expr, rhs: sp.Sum, order: LittleO, case: Case) -> None:
    """Taylor's theorem itself, for an order that is a symbol."""
    span, point = outermost(rhs), centre(order)
    others = free_variables(sp.Tuple(lhs, span.body, span.low))
    if span.high != order.power or free_variables(span.high) & others:
        raise GaveUp("for a symbolic order, the approximation must be a sum up to that order")
    case.need(*regular_at(lhs, point), order.power >= 0)
    case.context.cite(Theorem.TAYLOR)
    inside = case.context.assuming(*span.facts)
    term = taylor_term(lhs, order, span.x, [*point.values()])
    same = term == span.body or (lhs.has(AppliedUndef) and inside.equal(term, span.body))
    if same and span.low == 0:
        return
    # Or the sum is the start of a power series that converges to the function, just right of a.
    (x, a), r = next(iter(point.items())), sp.Dummy("r", positive=True)
    monomial = substitute(span.body, {x: a + 1}) * (x - a) ** span.x
    if len(point) > 1 or span.low not in (0, 1) or not inside.equal(span.body, monomial):
        raise GaveUp("the terms are not those of a power series")
    near, body = case.assuming(r < NEAR), substitute(span.body, {x: a + r})
    with tentatively():
        value = total(span._replace(body=body, high=sp.oo).node, near)
    if value in INFINITIES or not near.context.equal(value, substitute(lhs, {x: a + r})):
        raise GaveUp("the terms are not shown to be those of the Taylor polynomial")


def split_remainder(between: Between) -> tuple[sp.Expr, sp.Expr]:
    """The terms without and with the intermediate point."""
    parts = sp.Add.make_args(between.expr)
    moving = [part for part in parts if free_variables(part) & {*between.bound_symbols}]
    return sp.Add(*(part for part in parts if part not in moving)), sp.Add(*moving)


def next_term(sides: sp.Tuple, case: Case) -> None:
    """Return only if the approximation is the Taylor polynomial, and the rest its next term."""
    function, between = sides
    order, where = between.order, between.bound_symbols
    point, (polynomial, term) = centre(order), split_remainder(between)
    if free_variables(sp.Tuple(function, order, *case.context.given)) & {*where}:
        raise GaveUp("the intermediate point needs a name of its own")
    if not order.power.is_integer or any(w.assumptions0.keys() & _SIGNS for w in where):
        raise GaveUp("the order must be whole, and the intermediate point any real number")
    moved = dict(zip(point, where, strict=True))
    smooth = [*regular_at(sp.Tuple(function, polynomial), moved), *regularity(term, {*where})]
    share = sp.Dummy("θ", real=True)
    segment = {moved[x]: a + share * (x - a) for x, a in point.items()}
    along = [substitute(fact, segment) for fact in smooth]
    case.need(order.power >= 0, *for_all([share], along, (share >= 0) & (share <= 1)))
    context = case.context.assuming(*smooth)
    general = isinstance(polynomial, sp.Sum) and not order.power.is_number
    if not (general or context.equal(taylor_term(polynomial, order, order.power + 1, where), 0)):
        raise GaveUp("the approximation is not a polynomial of that order")
    if not context.equal(term, taylor_term(function, order, order.power + 1, where)):
        raise GaveUp("the remainder is not shown to be the next term")
    case.context.cite(Theorem.TAYLOR)
