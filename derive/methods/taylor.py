"""Taylor polynomials, with their remainders."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement as combinations
from math import comb, inf
from numbers import Integral
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean
from sympy.utilities.iterables import iterable

from derive.conclusion import Goal, Statement
from derive.core.budget import GaveUp
from derive.core.series.rules import MAX_ORDER
from derive.derivation import Derivation, by_method, chain, stating
from derive.methods.differentiation import differentiate
from derive.methods.differentiation.tidy import tidy
from derive.methods.gradient import gradient
from derive.methods.hessian import hessian
from derive.methods.polynomials import Index, Polynomial, expand, repeats, smooth_if
from derive.render.formula import text
from derive.search.premises import context_of
from derive.tactics.context import Context
from derive.terms.between import Between
from derive.terms.binding import at as evaluated
from derive.terms.binding import free_variables, fresh, substitute
from derive.terms.calculus import Gradient, Hessian, LittleO, Variables, as_tuple
from derive.terms.claim import hypotheses, state, term

# Beyond these, a table of derivatives is longer than expanding the parts and multiplying out.
_HIGHEST_TABULATED = 4
_MOST_TABULATED = 10


@dataclass(frozen=True, repr=False, kw_only=True)
class Taylor(Derivation):
    """A Taylor polynomial, as ``result``, and what it leaves out.

    Attributes:
        function: The formula that was expanded.
        remainder: The order of the error, ``o(‖x − a‖ⁿ)``.
    """

    function: sp.Expr
    remainder: LittleO

    @cached_property
    def lagrange(self) -> Derivation:
        """Lagrange's form: the error is the next term, taken at some ξ between a and x.

        Its ``result`` is that term. Its conditions say that the function is smooth on the way.
        """
        order, point = self.remainder, self.remainder.point
        if order.variables[0].is_Matrix:
            raise ValueError("Lagrange's form is given for scalar variables only")
        taken = [self.function, order, *self.given]
        names = ["xi"] if len(point) == 1 else [f"xi_{x.name}" for x in point]
        where = [fresh(sp.Symbol(name, real=True), taken) for name in names]
        moved = dict(zip(point, where, strict=True))
        slopes = {
            index: substitute(_partial(self.function, index, self.given), moved) / repeats(index)
            for index in combinations(point, order.power + 1)
        }
        last = Polynomial(slopes, point)
        terms = (*sp.Add.make_args(self.steps[-1].rhs), *sp.Add.make_args(last.shown))
        value = Between(self.unfold(sp.Add(*terms, evaluate=False)), where, order)
        start = by_method(chain(self.function, given=self.given))
        start = start.require(*self.requires, *self._reach())
        statement = _Remainder(self.function, self.result, tuple(where), order)
        line = start.step("in", value, "Lagrange's form of the remainder")
        return stating(line, statement, last.plain)

    def _reach(self) -> Iterator[Boolean]:
        """Conditions that keep x on the point's side of every pole and kink."""
        point = self.remainder.point
        context = context_of(state(self.function, 0, given=(*self.given, *self.requires)))
        if smooth_if(context.without(*point), self.function, self.remainder) is None:
            raise ValueError(f"{text(self.function)} is not smooth at the point as it is written")
        anywhere = [sp.Dummy(real=True) for _ in point]
        back = dict(zip(anywhere, point, strict=True))
        for needed in smooth_if(context, self.function, LittleO([*point], 0, anywhere)) or ():
            fact = substitute(needed, back)
            kinds = (sp.Gt, sp.Lt) if isinstance(fact, sp.Ne) else ()
            sides = (kind(*fact.args, evaluate=False) for kind in kinds)
            if not context.holds(fact):
                yield next((side for side in sides if context.holds(substitute(side, point))), fact)


@dataclass(frozen=True)
class _Expands(Statement):
    """The result is a polynomial of at most that degree, and near the function to that order."""

    function: sp.Expr
    order: LittleO
    shown: sp.Expr

    def about(self, result: Any) -> Goal:
        polynomial = term(result, "the result")
        if Counter(sp.Add.make_args(polynomial)) == Counter(sp.Add.make_args(self.shown)):
            polynomial = self.shown  # With its terms in that order, a step may be this very claim.
        if _degree(polynomial, frozenset(self.order.variables)) > self.order.power:
            raise TypeError(f"it must be a polynomial of degree at most {self.order.power}")
        return Goal(self.function, "~", polynomial, self.order)


def _degree(expr: sp.Basic, variables: frozenset[sp.Basic]) -> float:
    """A bound on the degree in ``variables``; infinite if ``expr`` is written as no polynomial."""
    if expr in variables or variables.isdisjoint(free_variables(expr)):
        return int(expr in variables)
    if isinstance(expr, sp.Add | sp.Mul):
        return (max if isinstance(expr, sp.Add) else sum)(_degree(a, variables) for a in expr.args)
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return int(expr.exp) * _degree(expr.base, variables)
    return _degree(expr.args[0], variables) if isinstance(expr, sp.Trace | sp.Transpose) else inf


@dataclass(frozen=True)
class _Remainder(Statement):
    """The function is its polynomial plus the result, at some ``points`` on the way."""

    function: sp.Expr
    polynomial: sp.Expr
    points: tuple[sp.Symbol, ...]
    order: LittleO

    def about(self, result: Any) -> Goal:
        value = sp.Add(self.polynomial, term(result, "the result"), evaluate=False)
        return Goal(self.function, "in", Between(value, self.points, self.order))


def _ended(derivation: Taylor, polynomial: sp.Expr) -> Taylor:
    statement = _Expands(
        _scalar(derivation.function), derivation.remainder, derivation.steps[-1].rhs
    )
    return stating(derivation, statement, polynomial)


def taylor(
    expr: sp.Expr,
    var: Variables,
    *,
    at: Variables = 0,
    order: int = 2,
    given: Iterable[Boolean] = (),
) -> Taylor:
    """The Taylor polynomial of ``expr`` around ``at``, derived and checked.

    Args:
        expr: A scalar formula. It may hold undefined functions, which are taken to be smooth.
        var: A symbol, several symbols, or a column ``MatrixSymbol`` (up to order 2).
        at: The point: one value for all variables, or one for each.
        order: The highest power that is kept.
        given: Hypotheses.

    Returns:
        A derivation whose ``result`` is the polynomial. ``remainder`` is the order of the error,
        and ``lagrange`` derives Lagrange's form of it.

    Raises:
        ValueError: If there is no such polynomial, as at a kink or a pole.
    """
    function, facts = term(expr, "expr"), hypotheses(given)
    remainder = _order(function, var, at, order)
    point = remainder.point
    context = context_of(state(function, 0, "~", facts, remainder)).without(*point)
    derivation = by_method(Taylor(function=function, remainder=remainder, given=facts))
    try:
        needed = smooth_if(context, function, remainder)
    except GaveUp as failure:
        raise ValueError(f"cannot expand {text(function)}: {failure}") from None
    singular = needed is None
    if needed:
        derivation, context = derivation.require(*needed), context.assuming(*needed)
    if remainder.variables[0].is_Matrix:
        if singular:
            raise ValueError(f"{text(function)} is not smooth at the point")
        return _in_a_vector(derivation)
    if singular or order > _HIGHEST_TABULATED or comb(order + len(point), order) > _MOST_TABULATED:
        return _by_parts(derivation, context, singular=singular)
    return _by_derivatives(derivation)


def _order(function: sp.Expr, var: Variables, at: Variables, order: int) -> LittleO:
    if isinstance(order, bool) or not isinstance(order, Integral) or not 0 <= order <= MAX_ORDER:
        raise ValueError(f"order must be a whole number from 0 to {MAX_ORDER}: got {order!r}")
    if not isinstance(function, sp.Expr) or (function.is_Matrix and function.shape != (1, 1)):
        raise ValueError(f"expr must be a scalar formula: got {text(function)}")
    variables = as_tuple(var)
    vector = len(variables) == 1 and isinstance(variables[0], sp.MatrixSymbol)
    if not variables or not (vector or all(isinstance(x, sp.Symbol) for x in variables)):
        raise TypeError(f"var must be a symbol, several symbols or one MatrixSymbol: got {var!r}")
    if len({*variables}) < len(variables):
        raise ValueError(f"var names a symbol twice: {var}")
    several = not vector and iterable(at)
    point = [term(value, "at") for value in (at if several else [at])]
    if several and len(point) != len(variables):
        raise ValueError(f"at has {len(point)} coordinates for {len(variables)} variables")
    if free_variables(sp.Tuple(*point)) & {*variables} or sp.Tuple(*point).has(sp.oo, -sp.oo):
        raise ValueError(f"at must be finite and must not contain the variable: got {at}")
    if vector and point[0] != 0 and getattr(point[0], "shape", None) != variables[0].shape:
        raise ValueError(f"at must be 0 or have the shape of {variables[0]}: got {at}")
    if vector and (order > 2 or variables[0].cols != 1):
        raise ValueError("a MatrixSymbol must be a column, and is expanded up to order 2")
    origin = vector and point[0] == 0
    return LittleO(variables, order, sp.ZeroMatrix(*variables[0].shape) if origin else point)


def _named(derivation: Taylor) -> tuple[Taylor, sp.Expr]:
    """A short name for the function, unless it has one."""
    function, variables = derivation.function, derivation.remainder.variables
    if isinstance(function, AppliedUndef) and function.args == variables.args:
        return derivation, function
    parts = sp.Tuple(function, derivation.remainder, *derivation.given)
    taken = {node.name for node in parts.atoms(AppliedUndef, sp.Symbol, sp.MatrixSymbol)}
    names = ("f", "g", "F", *(f"f_{count}" for count in range(len(taken))))
    name = sp.Function(next(name for name in names if name not in taken), real=True)(*variables)
    return derivation.define({name: _scalar(function)}), name


def _scalar(expr: sp.Expr) -> sp.Expr:
    return sp.Trace(expr) if expr.is_Matrix else expr


@lru_cache(maxsize=256)
def _partial(function: sp.Expr, variables: Index, given: tuple[Boolean, ...]) -> sp.Expr:
    if not variables:
        return _scalar(function)
    return differentiate(_partial(function, variables[:-1], given), variables[-1], given=given)


def _by_derivatives(derivation: Taylor) -> Taylor:
    """Tabulate the derivatives at the point, and put them into Taylor's formula."""
    remainder, function = derivation.remainder, derivation.function
    point = remainder.point
    derivation, name = _named(derivation)
    general, values = {}, {}
    for index in (i for k in range(remainder.power + 1) for i in combinations(point, k)):
        general[index] = substitute(sp.Derivative(name, *index) if index else name, point)
        if name == function:
            continue
        formula = _partial(function, index, derivation.given)
        values[index] = tidy(substitute(formula, point))
        derivation = derivation.then(general[index], "" if index else "Derivatives at the point")
        if index and free_variables(formula) & {*point} and not _renames(point):
            there = evaluated(formula, [*point], [*point.values()])
            derivation = derivation.eq(there, "differentiate")
            derivation = derivation.eq(values[index], "put in the point")
        else:
            derivation = derivation.eq(values[index], "differentiate" if index else "")
    theorem, polynomial = (
        Polynomial({i: c / repeats(i) for i, c in slopes.items()}, point)
        for slopes in (general, values or general)
    )
    derivation = derivation.then(name, "The polynomial" if values else "")
    derivation = derivation.approx(theorem.shown, remainder, "Taylor's theorem")
    if values:
        derivation = derivation.eq(polynomial.shown, "put in the derivatives")
    return _ended(derivation, polynomial.plain)


def _renames(point: dict[sp.Basic, sp.Basic]) -> bool:
    return all(value.is_Symbol for value in point.values())


def _by_parts(derivation: Taylor, context: Context, *, singular: bool) -> Taylor:
    """Expand the inner functions first, and then the whole."""
    remainder, function = derivation.remainder, _scalar(derivation.function)
    # Across a singularity the parts are needed to a higher order than the whole, so are left out.
    inner = dict.fromkeys([] if singular else _inner_calls(function, {*remainder.variables}))
    parts = [part for part in inner if part != function]
    polynomials, needed = expand([*parts, function], remainder, context)
    derivation = derivation.require(*needed)
    heading = "The parts"
    for part in parts:
        if part in polynomials:
            derivation = derivation.then(part, heading).approx(polynomials[part].shown, remainder)
            heading = ""
    note = "put in the parts, and collect the powers" if derivation.steps else "Taylor's theorem"
    derivation = derivation.then(function, "The polynomial" if derivation.steps else "")
    whole = polynomials[function]
    return _ended(derivation.approx(whole.shown, remainder, note), whole.plain)


def _inner_calls(expr: sp.Expr, variables: set[sp.Basic]) -> Iterator[sp.Expr]:
    if (
        isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Function)
        and free_variables(expr) & variables
    ):
        for arg in expr.args:
            yield from _inner_calls(arg, variables)
        if expr.is_Function or (expr.is_Pow and not expr.exp.is_Integer):
            yield expr


def _in_a_vector(derivation: Taylor) -> Taylor:
    """``f(a) + ∇fᵀd + ½ dᵀ∇²f d``, where ``d = w − a``."""
    remainder, function = derivation.remainder, _scalar(derivation.function)
    point = remainder.point
    ((w, a),) = point.items()
    step = w if a.is_ZeroMatrix else w - a
    derivation, name = _named(derivation)
    general, values = [substitute(name, point)], [substitute(function, point)]
    for kind, method in [(Gradient, gradient), (Hessian, hessian)][: remainder.power]:
        slope = formula = kind(name, w)
        if name != function:
            formula = method(function, w, given=derivation.given).result
            derivation = derivation.then(substitute(slope, point)).eq(
                substitute(formula, point), "differentiate"
            )
        for terms, matrix in ((general, slope), (values, formula)):
            there = substitute(matrix, point)
            weight, there = there.as_coeff_mmul() if there.is_MatMul else (1, there)
            product = there.T * step if kind is Gradient else step.T * there * step
            terms.append(weight * sp.Trace(product) / (1 if kind is Gradient else 2))
    derivation = derivation.then(name, "The polynomial" if derivation.steps else "")
    derivation = derivation.approx(sp.Add(*general, evaluate=False), remainder, "Taylor's theorem")
    if name != function:
        derivation = derivation.eq(sp.Add(*values, evaluate=False), "put in the derivatives")
    return _ended(derivation, sp.Add(*values))
